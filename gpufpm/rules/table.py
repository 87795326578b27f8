"""Association rules with their counts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from gpufpm.model.collection import Cells
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result, Run
from gpufpm.options import positive_integer
from gpufpm.rules.measures import MEASURES, Counts, measures
from gpufpm.rules.recommending import Offers, Recommendations
from gpufpm.rules.rule import Rule as Rule  # pickles of release 1.0.0 look for it here
from gpufpm.rules.rule import rules_from


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Result[Rule]):
    """Association rules. Iterates as named tuples with a field for each column."""

    antecedents: Jagged
    consequents: Jagged
    """Both sides are rows of ascending codes."""
    counts: Array
    antecedent_counts: Array
    consequent_counts: Array
    labels: Labels
    run: Run

    _stored: ClassVar[Mapping[str, str]] = {
        "antecedent": "antecedents",
        "consequent": "consequents",
        "count": "counts",
        "antecedent_count": "antecedent_counts",
        "consequent_count": "consequent_counts",
    }
    _sort_keys = ("confidence", "lift", "count", "antecedent", "consequent")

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

    @property
    def p_value(self) -> Array | None:
        return self.further.get("p_value")

    @property
    def adjusted_p_value(self) -> Array | None:
        return self.further.get("adjusted_p_value")

    def measure(self, name: str) -> Array:
        """One column of numbers, such as "lift"."""
        return self[self._ranking(str(name), "name")]

    def sorted(self, by: str | None = "confidence", ascending: bool | None = None) -> Rules:
        """The best in the column `by` first, then by confidence, lift, count and shortest sides.

        The best is the highest, but the lowest of p-values. `ascending` overrides that.
        """
        return super().sorted(by, ascending)

    def recommend(self, baskets: Any, *, top: int = 10, by: str = "confidence") -> Recommendations:
        """For each basket, up to `top` items that it lacks, ranked by their best rule's `by`."""
        top, by = positive_integer("top", top), self._ranking(by)
        if by not in self._offers:
            self._offers[by] = Offers(self, by)
        return self._offers[by].recommend(self, baskets, top)

    @property
    def _tallies(self) -> Counts:
        return Counts(self.counts, self.antecedent_counts, self.consequent_counts)

    @cached_property
    def _offers(self) -> dict[str, Offers]:
        """Kept by measure, since a service asks about one basket after another."""
        return {}

    def _rows(self) -> Iterator[Rule]:
        return rules_from(
            {
                name: self.labels.decode(cells) if isinstance(cells, Jagged) else cells.tolist()
                for name, cells in self._columns().items()
            }
        )

    def _names(self) -> list[str]:
        return [*self._stored, *MEASURES, *self.further]

    def _column(self, name: str) -> Cells:
        if name in MEASURES:
            return measures([name], self._tallies, self.run.transactions)[name]
        return super()._column(name)

    def _columns(self) -> dict[str, Cells]:
        # Measures share their terms, so they are computed together.
        columns = self._kept() | measures(MEASURES, self._tallies, self.run.transactions)
        return {name: columns[name] for name in self._names()}
