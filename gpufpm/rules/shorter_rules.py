"""Rules against their *subrules*: the rules with the same consequent and a part of the antecedent.

Each rule looks down its own antecedent's subsets, the largest first, and stops at the first that
does too well. No rule is compared with the others, so the rules may come in any batches.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpufpm.errors import TooLargeError
from gpufpm.model.jagged import Array
from gpufpm.model.packed import Packing, gather
from gpufpm.model.shared_sets import SetColumn
from gpufpm.rules.measures import Counts, exact, quotient
from gpufpm.rules.subset_walk import Block, walk
from gpufpm.rules.subsets import Sets, SubsetCounts
from gpufpm.statistics.fisher import fisher

_STEP_WORDS = 1 << 17
_MOST_SUBRULES = 1 << 22  # of one rule: all that an antecedent of 22 items has


@dataclass(frozen=True, kw_only=True)
class _Subrules(Block):
    whole_length: int
    wholes: Array
    """Both sides together."""
    rules: Array
    """The number of the rule that each is compared with."""


class ShorterRules:
    """Judges some rules. `standing` flags those that have passed every test so far."""

    def __init__(
        self, sides: list[SetColumn], counts: Counts, transactions: int, subsets: SubsetCounts
    ) -> None:
        self._counts, self._transactions, self._subsets = counts, transactions, subsets
        self._roots = list(_themselves(sides[0], sides[1], subsets.packing))
        self.standing: Array = np.ones(len(counts.both), bool)

    def test(self, levels: Array) -> None:
        """Webb's test: each item of the antecedent must make the consequent more likely.

        Among the baskets with the rest of the antecedent, that is Fisher's test of the item.
        """
        both, antecedent, consequent = self._counts

        def judge(rules: Array, with_consequent: Array, baskets: Array | int) -> None:
            p_values = fisher(both[rules], antecedent[rules], with_consequent, baskets)
            self.standing[rules[~(p_values <= levels[rules])]] = False

        def step(group: list[_Subrules]) -> list[_Subrules]:
            for subrules, wholes, antecedents in self._next_subrules(group):
                judge(subrules.rules, wholes, antecedents)
            return []

        for root in self._roots:
            if root.length == 1:
                judge(root.rules, consequent[root.rules], self._transactions)
        for _ in walk(self._roots, step, _STEP_WORDS):
            pass

    def compare(self, least: float, measuring: bool) -> Array:
        """Leaves standing the rules whose improvement, their least lead, is `least` or more.

        With `measuring` it gives their improvements; without, it stops once their fate is clear.
        """
        consequent, everyone = self._counts.consequent, np.arange(len(self.standing))
        improvement = self._lead(everyone, consequent, np.full(len(everyone), self._transactions))
        self.standing &= improvement >= least
        seen = np.zeros(len(everyone), np.int64)

        def step(group: list[_Subrules]) -> list[_Subrules]:
            going = []
            for subrules, wholes, antecedents in self._next_subrules(group):
                rules = subrules.rules
                lead = self._lead(rules, wholes, antecedents)
                self.standing[rules[lead < least]] = False
                np.minimum.at(improvement, rules, lead)
                # Shorter ones miss as often or more, and hit at most whenever the consequent is.
                hits = consequent[rules]
                at_worst = self._lead(rules, hits, hits + antecedents - wholes)
                matters = at_worst < (improvement[rules] if measuring else least)
                going.append(subrules.where(self.standing[rules] & matters))
                np.add.at(seen, rules, 1)
                if seen[rules].max(initial=0) > _MOST_SUBRULES:
                    raise TooLargeError(
                        f"a rule has over {_MOST_SUBRULES:,} shorter ones to be compared with",
                        "set `max_antecedent_len` to 22 or less",
                    )
            return going

        for _ in walk(self._roots, step, _STEP_WORDS):
            pass
        return improvement

    def _lead(self, rules: Array, wholes: Array, antecedents: Array) -> Array:
        """Each rule's confidence less a subrule's, as one division of whole numbers."""
        both, antecedent = (exact(own[rules], self._transactions) for own in self._counts[:2])
        with np.errstate(invalid="ignore"):
            return quotient(both * antecedents - wholes * antecedent, antecedent * antecedents)

    def _next_subrules(self, group: list[_Subrules]) -> Iterator[tuple[_Subrules, Array, Array]]:
        """Those with one item less, with their counts and the counts of their antecedents."""
        packing = self._subsets.packing
        subrules = [_shortened(block.where(self.standing[block.rules]), packing) for block in group]
        wanted = [Sets(block.whole_length, block.wholes) for block in subrules]
        wanted += [Sets(block.length, block.antecedents) for block in subrules]
        counts = self._subsets.of(wanted)
        return zip(subrules, counts, counts[len(subrules) :], strict=False)


def _themselves(
    antecedents: SetColumn, consequents: SetColumn, packing: Packing
) -> Iterator[_Subrules]:
    for outer, lefts in antecedents.by_length():
        for inner, right in consequents.take(outer).by_length():
            left = lefts[inner]
            wholes = np.sort(np.hstack([left, right]))
            yield _Subrules(
                length=left.shape[1],
                antecedents=packing.pack(left),
                first_free=np.zeros(len(inner), np.int64),
                whole_length=wholes.shape[1],
                wholes=packing.pack(wholes),
                rules=outer[inner],
            )


def _shortened(subrules: _Subrules, packing: Packing) -> _Subrules:
    columns, positions = subrules.departures()
    items = packing.items(subrules.antecedents, columns, positions)
    antecedents = gather(subrules.antecedents, columns)
    wholes = gather(subrules.wholes, columns)
    in_whole = (packing.unpack(wholes, subrules.whole_length) == items[:, None]).argmax(axis=1)
    return _Subrules(
        length=subrules.length - 1,
        antecedents=packing.without(antecedents, subrules.length, positions),
        first_free=positions,
        whole_length=subrules.whole_length - 1,
        wholes=packing.without(wholes, subrules.whole_length, in_whole),
        rules=subrules.rules[columns],
    )
