"""Itemsets with their counts."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import ClassVar

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.memory import require_memory
from gpufpm.model.counter import SetCounter
from gpufpm.model.jagged import Array, Jagged, Rows
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result, Run
from gpufpm.options.catalog import require_plain_target
from gpufpm.options.selecting import OF_ITEMSETS, Criteria
from gpufpm.options.targets import TARGETS

CountSets = Callable[[Jagged], Array]
"""Gives the int64 count, in some database, of each row of codes."""


@frozen(eq=False, repr=False)
class Itemsets(Result[tuple[tuple[Hashable, ...], int]]):
    """Mined itemsets. Iterates as `(items, count)`, with the labels of `items` in order."""

    sets: Jagged
    """Rows of ascending codes."""
    counts: Array
    labels: Labels
    run: Run
    counter: SetCounter | None = None
    """Counts other sets in the data that was mined; None once that is out of reach."""

    _stored: ClassVar[Mapping[str, str]] = {"items": "sets", "count": "counts"}
    _unsaved = ("counter",)
    _sort_keys = ("count", "items")
    _own_options = OF_ITEMSETS

    def __contains__(self, wanted: object) -> bool:
        """Whether a set of labels is listed, in any order; or a pair `(items, count)`."""
        match wanted:
            case (tuple() | list() | set() | frozenset() as items, Real() as count):
                if (self.counts[self._rows_of(self.sets, items)] == count).any():
                    return True
        return len(self._rows_of(self.sets, wanted)) > 0

    def __repr__(self) -> str:
        run = self.run
        return (
            f"<Itemsets: {len(self):,} {run.target}, "
            f"count >= {run.min_count:,} of {run.transactions:,} transactions>"
        )

    def _with_columns(self) -> Itemsets:
        """With `customers` and `value`, if their data has such."""
        counter, columns = self.counter, {}
        if counter and counter.has_customers:
            columns["customers"] = counter.breakdown.customers(self.sets)
        if counter and counter.has_values:
            columns["value"] = counter.values(self.sets).totals()
        return self._with(**columns)

    def _filtered(self, criteria: Criteria) -> Itemsets:
        if criteria.target in (None, self.run.target):
            return super()._filtered(criteria)
        from gpufpm.model.condensing import of_target
        from gpufpm.model.set_index import SetIndex

        run, target = self.run, criteria.target
        assert target is not None
        require_plain_target(target, run.level, run.across)
        limited = run.min_len > 1 or run.max_len or run.include or run.top_k
        if limited or not TARGETS[run.target].keeps_all or run.found != len(self):
            raise OptionError(
                f"only all the frequent itemsets of a run tell which are {target}: "
                "give `target` to `mine`"
            )
        require_memory(4 * self.nbytes + 64 * len(self), "the filter", "give `target` to `mine`")
        # Whether a set is maximal depends on the threshold, so a higher one comes first.
        thresholds = criteria.floors.keys() & {"count", "support", "customers"}
        floors = {name: criteria.floors[name] for name in thresholds}
        frequent = super()._filtered(Criteria(floors=floors))
        index = SetIndex(frequent.sets, frequent.counts, run.transactions, len(self.labels))
        kept = frequent.take(of_target(TARGETS[target], index))
        kept = replace(kept, run=replace(run, target=target, found=len(kept)))
        return kept._filtered(criteria)

    def _rows(self) -> Iterator[tuple[tuple[Hashable, ...], int]]:
        return zip(self.labels.decode(self.sets), self.counts.tolist(), strict=True)

    def _names(self) -> list[str]:
        return [*self._stored, "support", *self.further]

    def _numbers(self, name: str, rows: Rows = slice(None)) -> Array:
        if name == "support":
            return self.counts[rows] / max(self.run.transactions, 1)
        return super()._numbers(name, rows)
