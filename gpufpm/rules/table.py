"""Association rules with their counts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from gpufpm.columns import COUNTS, MEASURES
from gpufpm.frozen import frozen
from gpufpm.memory import require_memory
from gpufpm.model.column_types import Held
from gpufpm.model.filtering import meeting, on_items
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged, Rows
from gpufpm.model.labels import Labels
from gpufpm.model.levels import recoding_for
from gpufpm.model.packed import computed
from gpufpm.model.result import Result, Run
from gpufpm.model.set_index import SetIndex
from gpufpm.model.shared_sets import SharedSets
from gpufpm.model.steps import step
from gpufpm.options.checks import positive_integer
from gpufpm.options.selecting import OF_RULES, RULE_COLUMNS, TEST_COLUMNS, Criteria
from gpufpm.reading.reader import read
from gpufpm.rules.advice import require_shorter_rules
from gpufpm.rules.filters import RuleFilter, on_measures
from gpufpm.rules.from_baskets import with_adjusted_lift
from gpufpm.rules.measures import Counts, measures
from gpufpm.rules.recommending import Recommendations, Recommender
from gpufpm.rules.rule import Rule, rules_from
from gpufpm.rules.sides import Sides
from gpufpm.rules.significance import corrected, is_whole, needs_every_rule, require_family
from gpufpm.rules.subsets import index_of
from gpufpm.statistics.corrections import BenjaminiHochberg

_BYTES_TO_TEST_A_RULE = 350  # with Fisher's test, or against shorter rules


@frozen(eq=False, repr=False)
class Rules(Result[Rule]):
    """Association rules. Iterates as named tuples with a field for each column."""

    antecedents: SharedSets
    consequents: SharedSets
    """Each side is an index into a table of sets, which also has its count."""
    counts: Array
    labels: Labels
    run: Run
    source: Itemsets | None = None
    """The itemsets that they came from, which give `filter` the counts of shorter rules."""
    ranking: Callable[[], BenjaminiHochberg | None] | None = None
    """Ranks the p-values of all the rules of their run, by searching again."""

    _stored: ClassVar[Mapping[str, str]] = {
        "antecedent": "antecedents",
        "consequent": "consequents",
        "count": "counts",
    }
    _sort_keys = ("confidence", "lift", "count", "antecedent", "consequent")
    _unsaved = ("source", "ranking")
    _own_options = OF_RULES
    _gained_columns = RULE_COLUMNS

    def __contains__(self, wanted: object) -> bool:
        """Whether a pair `(antecedent, consequent)` is listed, or a whole row."""
        match wanted:
            case (antecedent, consequent, *numbers):
                listed = self.take(self._rows_of(self.antecedents, antecedent))
                listed = listed.take(self._rows_of(listed.consequents, consequent))
                return any(not numbers or list(rule[2:]) == numbers for rule in listed)
        return False

    def __repr__(self) -> str:
        return f"<Rules: {len(self):,} from {self.run.transactions:,} transactions>"

    def measure(self, name: str) -> Array:
        """One column of numbers, such as "lift"."""
        return self[self._ranking(str(name), "name")]

    def sorted(self, by: str | None = "confidence", ascending: bool | None = None) -> Rules:
        """The best in the column `by` first, then by confidence, lift, count and shortest sides.

        The best is the highest, but the lowest of p-values. `ascending` overrides that.
        """
        return super().sorted(by, ascending)

    def recommend(
        self, baskets: Any, *, top: int = 10, by: str = "confidence", fill: Any = None
    ) -> Recommendations:
        """For each basket, up to `top` items that it lacks, ranked by their best rule's `by`.

        `fill` takes baskets, whose commonest items end the lists that the rules leave short.
        """
        top, known = positive_integer("top", top), self._recommenders
        if str(by) not in known and (by := self._ranking(by)) not in known:
            known[by] = Recommender(self, by)
        return known[by].recommend(self, baskets, top, fill)

    def cover(self, data: Any, top: int | None = None) -> Rules:
        """A short list of up to `top` rules that explain the baskets of `data`.

        Each in turn is the rule that holds in most baskets which no earlier rule with its
        consequent holds in. The column `newly_covered` has their number.
        """
        from gpufpm.rules.covering import greedy_cover

        top = None if top is None else positive_integer("top", top)
        ranked, baskets = self.sorted(), read(data)
        baskets = recoding_for(baskets.labels, self.labels, self.run.level).applied(baskets)
        rows, gains = greedy_cover(ranked.antecedents, ranked.consequents, self.labels, baskets)
        chosen = ranked.take(rows[:top])._with(newly_covered=gains[:top])
        return chosen._after(step("cover", {"top": top}))

    def _filtered(self, criteria: Criteria) -> Rules:
        if len(self) and criteria.corrects:
            require_family(self.run)
        require_shorter_rules(self.run, criteria)
        sides = Sides(self.labels, criteria).conditions()
        conditions = [*on_measures(criteria), *sides, *on_items(self.labels, criteria)]
        method, rules = criteria.correction, self._controlled(criteria)
        criteria.require_control("adjusted_lift" in rules.further)
        if method and needs_every_rule(self, method):
            _require_room_to_test(len(self))
            rules = corrected(rules, method, None if is_whole(rules) else rules.ranking)
        kept = rules.take(meeting(rules, conditions))
        if criteria.p_values or criteria.against_shorter or criteria.names("improvement"):
            _require_room_to_test(len(kept))
        rule_filter = RuleFilter(criteria, partial(rules._set_index, criteria.data))
        kept = rule_filter.without_weak(kept)
        return rule_filter.tested(corrected(kept, method) if method else kept)

    def _controlled(self, criteria: Criteria) -> Rules:
        """With their baskets at hand for tests, and measured anew if `control_for` changes."""
        rules = self
        if criteria.data is not None and len(self):
            from gpufpm.rules.recounting import counter_of_source

            known = self._known()
            counter = counter_of_source(
                known, criteria.data, device="host", memory=None, client=None
            )
            rules = replace(self, source=replace(known, counter=counter))
        elif self.source and self.source.counter and (on_host := self.source.counter.on_host()):
            rules = replace(self, source=replace(self.source, counter=on_host))
        if criteria.control_for in (None, self.run.control_for):
            return rules
        outdated = ("adjusted_lift", *TEST_COLUMNS)
        further = {name: cells for name, cells in self.further.items() if name not in outdated}
        run = replace(self.run, control_for=criteria.control_for, correction=None)
        return with_adjusted_lift(replace(rules, further=further, run=run, ranking=None))

    def _known(self) -> Itemsets:
        """Their itemsets, or else the sets whose counts they tell themselves."""
        if self.source is not None:
            return self.source
        require_memory(8 * self._expanded_bytes, "the filter", "give its options to `find_rules`")
        left, right = self.antecedents.trimmed(), self.consequents.trimmed()
        wholes = left.expanded().beside(right.expanded()).sort_rows()
        sets = Jagged.concatenate([wholes, left.table, right.table])
        counts = np.concatenate([self.counts, left.table_counts, right.table_counts])
        return Itemsets(sets, counts, self.labels, replace(self.run, found=None))

    def _set_index(self, data: Any) -> SetIndex:
        """From what is at hand, and else from the baskets, counted on the host."""
        known = self._known()
        counter = known.counter and (known.counter.on_host() if data is None else known.counter)
        return index_of(known, counter)

    def _all_counts(self, rows: Rows = slice(None)) -> Counts:
        return Counts(
            self.counts[rows], self.antecedents.counts(rows), self.consequents.counts(rows)
        )

    @cached_property
    def _recommenders(self) -> dict[str, Recommender]:
        """Kept by measure, since a service asks about one basket after another."""
        return {}

    def _rows(self) -> Iterator[Rule]:
        return rules_from(self._held_columns(), self.labels)

    def _names(self) -> list[str]:
        return ["antecedent", "consequent", *COUNTS, *MEASURES, *self.further]

    def _numbers(self, name: str, rows: Rows = slice(None)) -> Array:
        def measured(rows: Rows) -> Array:
            return measures([name], self._all_counts(rows), self.run.transactions)[name]

        if name in MEASURES:  # a whole column in pieces, whose counts then stay in the cache
            of_all = isinstance(rows, slice) and rows == slice(None)
            return computed(measured, len(self)) if of_all else measured(rows)
        if name == "antecedent_count":
            return self.antecedents.counts(rows)
        if name == "consequent_count":
            return self.consequents.counts(rows)
        return super()._numbers(name, rows)

    def _held_columns(self) -> dict[str, Held]:
        # Measures share their terms, so they are computed together.
        counts = self._all_counts()
        columns = self._kept() | dict(zip(COUNTS, counts, strict=True))
        columns |= measures(MEASURES, counts, self.run.transactions)
        return {name: columns[name] for name in self._names()}


def _require_room_to_test(rules: int) -> None:
    require_memory(_BYTES_TO_TEST_A_RULE * rules, "the filter", "give its options to `find_rules`")
