"""Association rules with their counts."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result, Run
from gpufpm.options import positive_integer
from gpufpm.rules.measures import MEASURES, Counts, measure_name, measures

if TYPE_CHECKING:
    from gpufpm.rules.recommending import Offers, Recommendations

_ROWS_AT_ONCE = 1 << 14


class Rule(NamedTuple):
    """One row of `Rules`."""

    antecedent: tuple[Hashable, ...]
    consequent: tuple[Hashable, ...]
    count: int  # type: ignore[assignment]
    antecedent_count: int
    consequent_count: int
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float
    zhangs_metric: float
    jaccard: float
    certainty: float
    kulczynski: float
    p_value: float | None = None
    adjusted_p_value: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Result):
    """Association rules. Iterates as named tuples with a field for each column."""

    antecedents: Jagged
    consequents: Jagged
    """Both sides are rows of ascending codes."""
    counts: Array
    antecedent_counts: Array
    consequent_counts: Array
    labels: Labels
    run: Run
    p_value: Array | None = None
    adjusted_p_value: Array | None = None

    @staticmethod
    def concatenate(parts: Sequence[Rules]) -> Rules:
        """One or more batches of one run, joined."""
        if len(parts) == 1:
            return parts[0]
        stored = [part._stored() for part in parts]
        joined: dict[str, Any] = {
            name: (Jagged if isinstance(column, Jagged) else np).concatenate(
                [columns[name] for columns in stored]
            )
            for name, column in stored[0].items()
        }
        return replace(parts[-1], **joined)

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Rule]:
        for start in range(0, len(self), _ROWS_AT_ONCE):
            part = self.take(np.arange(start, min(start + _ROWS_AT_ONCE, len(self))))
            columns = [
                self.labels.decode(column) if isinstance(column, Jagged) else column.tolist()
                for column in part._columns().values()
            ]
            yield from map(Rule, *columns)

    def __repr__(self) -> str:
        return f"<Rules: {len(self):,} from {self.run.transactions:,} transactions>"

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self._stored().values())

    def measure(self, name: str) -> Array:
        """One measure of every rule, such as "lift"."""
        name = measure_name(name, "name")
        return measures([name], self._tallies, self.run.transactions)[name]

    def recommend(self, baskets: Any, *, top: int = 10, by: str = "confidence") -> Recommendations:
        """For each basket, up to `top` items that it lacks, ranked by their best rule's `by`."""
        from gpufpm.rules.recommending import Offers

        top, by = positive_integer("top", top), measure_name(by, "by")
        if by not in self._offers:
            self._offers[by] = Offers(self, by)
        return self._offers[by].recommend(self, baskets, top)

    def take(self, rows: Array) -> Rules:
        taken: dict[str, Any] = {
            name: column.take(rows) if isinstance(column, Jagged) else column[rows]
            for name, column in self._stored().items()
        }
        return replace(self, **taken)

    def sorted(self, by: str = "confidence") -> Rules:
        """Highest `by` first, then by confidence, lift and count, then the shortest sides."""
        return self.take(self._order(measure_name(by, "by")))

    @property
    def _tallies(self) -> Counts:
        return Counts(self.counts, self.antecedent_counts, self.consequent_counts)

    @cached_property
    def _offers(self) -> dict[str, Offers]:
        """Kept by measure, since a service asks about one basket after another."""
        return {}

    def _order(self, by: str) -> Array:
        keys = [-self.measure(name) for name in dict.fromkeys([by, "confidence", "lift"])]
        keys += [-self.counts, _ranks(self.antecedents), _ranks(self.consequents)]
        return np.lexsort(keys[::-1])

    def _tests(self) -> dict[str, Array]:
        columns = {"p_value": self.p_value, "adjusted_p_value": self.adjusted_p_value}
        return {name: column for name, column in columns.items() if column is not None}

    def _stored(self) -> dict[str, Any]:
        """The fields that have a row for each rule."""
        names = ("antecedents", "consequents", "counts", "antecedent_counts", "consequent_counts")
        return {name: getattr(self, name) for name in names} | self._tests()

    def _columns(self) -> dict[str, Jagged | Array]:
        return {
            "antecedent": self.antecedents,
            "consequent": self.consequents,
            "count": self.counts,
            "antecedent_count": self.antecedent_counts,
            "consequent_count": self.consequent_counts,
            **measures(MEASURES, self._tallies, self.run.transactions),
            **self._tests(),
        }


def _ranks(sets: Jagged) -> Array:
    """Numbers in the order of the rows by length, then code by code; equal for equal rows."""
    ranks = np.empty(len(sets), np.int64)
    first = 0
    for rows, matrix in sets.by_length():
        order = np.lexsort(matrix.T[::-1]) if matrix.size else np.arange(len(rows))
        ordered = matrix[order]
        ranks[rows[order]] = first + offsets_of((ordered[1:] != ordered[:-1]).any(axis=1))
        first += len(rows)
    return ranks
