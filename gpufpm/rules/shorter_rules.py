"""Rules against their *subrules*: the rules with the same consequent and a part of the antecedent.

Each rule looks down its own antecedent's subsets, and stops at the first that does too well. No
rule is compared with the others, so the rules may come in any batches.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

from gpufpm.errors import TooLargeError
from gpufpm.model.jagged import Array
from gpufpm.model.packed import gather
from gpufpm.model.set_index import SetIndex
from gpufpm.model.shared_sets import SetColumn, expanded
from gpufpm.rules.measures import Counts, exact, quotient
from gpufpm.rules.subset_walk import Moves, walk
from gpufpm.statistics.fisher import within_levels
from gpufpm.threads import in_pieces

_MOST_SUBRULES = 1 << 22  # of one rule: all that an antecedent of 22 items has
_RULES_AT_ONCE = 1 << 18  # few of them outlast the first steps, and each step has a fixed cost
_MEMORY = 1 << 28  # for the counts of subrules that the itemsets lack

_Judge = Callable[[Array, Array, Array], Array | None]
"""Takes rules, and the counts of a subrule of each and of its antecedent. It may flag those
subrules whose own subrules it wants to see."""


class ShorterRules:
    """Judges some rules. `standing` flags those that have passed every test so far."""

    def __init__(
        self, sides: list[SetColumn], counts: Counts, transactions: int, index: SetIndex
    ) -> None:
        self._counts, self._transactions, self._index = counts, transactions, index
        self._antecedents, self._consequents = map(index.numbers, sides)
        if index.is_complete and not all(map(index.has_table_of, sides)):
            # Rules of other itemsets may need sets that these lack, and the index must know that.
            index.numbers(expanded(sides[0]).beside(expanded(sides[1])).sort_rows())
        self.standing: Array = np.ones(len(counts.both), bool)

    def test(self, levels: Array) -> None:
        """Webb's test: each item of the antecedent must make the consequent more likely.

        Among the baskets with the rest of the antecedent, that is Fisher's test of the item.
        """
        both, antecedent, _ = self._counts

        def judge(rules: Array, wholes: Array, antecedents: Array) -> None:
            tables = gather(both, rules), gather(antecedent, rules), wholes, antecedents
            self.standing[rules] = within_levels(*tables, gather(levels, rules))

        self._show(judge, self.standing)

    def compare(self, least: float, measuring: bool) -> Array:
        """Leaves standing the rules whose improvement, their least lead, is `least` or more.

        With `measuring` it gives their improvements; without, it stops once their fate is clear.
        """
        consequent, everyone = self._counts.consequent, np.arange(len(self.standing))
        improvement = self._lead(everyone, consequent, np.full(len(everyone), self._transactions))
        self.standing &= improvement >= least
        seen = np.zeros(len(everyone), np.int64)

        def judge(rules: Array, wholes: Array, antecedents: Array) -> None:
            lead = self._lead(rules, wholes, antecedents)
            self.standing[rules[lead < least]] = False
            np.minimum.at(improvement, rules, lead)

        def judge_further(rules: Array, wholes: Array, antecedents: Array) -> Array:
            judge(rules, wholes, antecedents)
            np.add.at(seen, rules, 1)
            if gather(seen, rules).max(initial=0) > _MOST_SUBRULES:
                raise TooLargeError(
                    f"a rule has over {_MOST_SUBRULES:,} shorter ones to be compared with",
                    "set `max_antecedent_len` to 22 or less",
                )
            # Shorter ones miss as often or more, and hit at most whenever the consequent is.
            hits = gather(consequent, rules)
            at_worst = self._lead(rules, hits, hits + antecedents - wholes)
            matters: Array = at_worst < (gather(improvement, rules) if measuring else least)
            return matters

        # Most rules fall to a subrule that lacks just one item, so those come first.
        lengths = self._index.lengths(self._antecedents)
        self._show(judge, self.standing & (lengths > 1))
        self._show(judge_further, self.standing & (lengths > 2))
        return improvement

    def _lead(self, rules: Array, wholes: Array, antecedents: Array) -> Array:
        """Each rule's confidence less a subrule's, as one division of whole numbers."""
        both, antecedent, wholes, antecedents = (
            exact(counts, self._transactions)
            for counts in (*(gather(own, rules) for own in self._counts[:2]), wholes, antecedents)
        )
        with np.errstate(invalid="ignore"):
            return quotient(both * antecedents - wholes * antecedent, antecedent * antecedents)

    def _show(self, judge: _Judge, flags: Array) -> None:
        """Show it the subrules that lack one item of the flagged rules, while these stand."""
        index, flagged = self._index, np.flatnonzero(flags)

        def step(position: int, rules: Array, antecedents: Array) -> Moves:
            rows = np.flatnonzero(gather(self.standing, rules))
            rules, shorter = gather(rules, rows), index.without(gather(antecedents, rows), position)
            wholes = index.union(shorter, gather(self._consequents, rules))
            wanted = judge(rules, index.counts(wholes), index.counts(shorter))
            further = rows[:0] if wanted is None else np.flatnonzero(wanted)
            return Moves(rows, gather(rows, further), gather(shorter, further))

        def look_down(piece: slice) -> None:
            rules = flagged[piece]
            deque(walk(index, rules, gather(self._antecedents, rules), step, _MEMORY), maxlen=0)

        in_pieces(look_down, len(flagged), _RULES_AT_ONCE if index.is_complete else len(flags) + 1)
