"""What itemsets and rules have in common: the facts of a run, and an order from best to worst."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from gpufpm.columns import COLUMNS, column_named
from gpufpm.memory import require_memory
from gpufpm.model.collection import Cells, Collection, Row
from gpufpm.model.filtering import meeting, on_items, within
from gpufpm.model.jagged import Array, Jagged
from gpufpm.options.checks import Check, one_of, switch
from gpufpm.options.mining import Target as Target
from gpufpm.options.selecting import Criteria, check_filter

if TYPE_CHECKING:
    from gpufpm.statistics.families import Family

_SORTING_BYTES_PER_ROW = 56


class Launch(NamedTuple):
    """One launch of the search kernel or, in the GPU shape, the rounds of about as long."""

    tasks: int
    """Tasks that were started or resumed. In the GPU shape, each node is one."""
    largest_share: float
    """The busiest work-group's share of the work; in the GPU shape, an even share."""
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Run:
    """The facts of the run that gave a result."""

    transactions: int
    min_count: int
    target: Target = "frequent"
    min_len: int = 1
    max_len: int | None = None
    top_k: int | None = None
    include: tuple[Hashable, ...] = ()
    exclude: tuple[Hashable, ...] = ()
    found: int | None = None
    """How many rows the whole run found. Of a stream, only the last batch may know."""
    tested: int | None = None
    tests: Family | None = None
    """What the run could have reported, which a correction must allow for."""
    correction: str | None = None
    """The method that gave the column `adjusted_p_value`."""
    algorithm: str = ""
    device: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list, repr=False)


class Result(Collection[Row]):
    """A collection that a run found. A subclass has the field `run`."""

    _sort_keys: ClassVar[tuple[str, ...]]
    """The columns of the canonical order. The last is of sets."""
    _own_options: ClassVar[Mapping[str, Check]] = {}
    _gained_columns: ClassVar[tuple[str, ...]] = ()
    """The options of `filter` for this kind alone, and the columns that it can add."""

    if TYPE_CHECKING:

        @property
        def run(self) -> Run: ...

    def filter(self, **options: Any) -> Self:
        """The rows that meet the options, in their order. No device is used.

        Options:
            min_count, max_count, min_support, max_support: inclusive; so for every column.
            min_len, max_len: the number of items, on both sides of a rule together.
            include: labels that a row must all hold.
            exclude: labels of which a row may hold none.
            search: text that one of a row's labels must contain, in any letter case.
            top, by, ties: the best rows in a column, with all that tie for the last place or not.

        Itemsets also take `top_k` and `target` of `mine`, and rules the options of `find_rules`.
        """
        columns, kind = self._number_names(*self._gained_columns), type(self).__name__.lower()
        criteria = check_filter(options, columns, self._own_options, kind)
        kept = self._filtered(criteria)
        if criteria.top is None:
            return kept
        return kept.take(kept._best(criteria.top, kept._ranking(criteria.by), criteria.ties))

    def sorted(self, by: str | None = None, ascending: bool | None = None) -> Self:
        """The best in the column `by` first: the highest, but the lowest of p-values.

        `ascending` puts the lowest first if it is True, and the highest if it is False. Ties go
        by one canonical order, the same on every device and algorithm.
        """
        ascending = None if ascending is None else switch("ascending", ascending)
        needed = self.nbytes + _SORTING_BYTES_PER_ROW * len(self)
        require_memory(needed, f"sorting {len(self):,} rows", "keep fewer first, with `filter`")
        return self.take(self._order(self._ranking(by), ascending))

    @cached_property
    def _remembered_columns(self) -> dict[str, Cells]:
        """For a caller that wants a few rows again and again: computing theirs takes longer."""
        return self._columns()

    def _ranking(self, by: object = None, option: str = "by") -> str:
        """The column of numbers that a user named; by default the first of the canonical order."""
        if by is None:
            return self._sort_keys[0]
        ranking: str = one_of(self._number_names())(option, by)
        return ranking

    def _number_names(self, *gained: str) -> list[str]:
        """Measures first, as messages list them."""
        kept = self._kept()
        names = [
            name for name in (*self._names(), *gained) if not isinstance(kept.get(name), Jagged)
        ]
        return [name for name in dict.fromkeys([*COLUMNS, *names]) if name in names]

    def _filtered(self, criteria: Criteria) -> Self:
        """The rows that meet all but `top`."""
        conditions = within(criteria.floors, criteria.ceilings)
        return self.take(meeting(self, [*conditions, *on_items(self.labels, criteria)]))

    def _key(self, name: str, ascending: bool | None = None) -> Array:
        """Numbers that are lowest for the rows that come first. NaN comes last."""
        cells = self._column(name)
        if isinstance(cells, Jagged):
            return cells.shortlex_ranks()
        lowest_first = column_named(name).low_is_best if ascending is None else ascending
        return cells if lowest_first else -cells

    def _order(self, by: str, ascending: bool | None = None) -> Array:
        *names, last = dict.fromkeys([by, *self._sort_keys])
        sets = self._column(last)
        assert isinstance(sets, Jagged)
        order = sets.shortlex_order()
        for name in reversed(names):
            key = self._key(name, ascending if name == by else None)[order]
            order = order[np.argsort(key, kind="stable")]
        return order

    def _best(self, rows: int, by: str, ties: bool) -> Array:
        """Flags for the first `rows` of `sorted(by)`, and with `ties` for all equal to the last.

        Nothing is sorted: each column decides only among the rows that tie in those before it.
        """
        best = np.zeros(len(self), bool)
        tied, contest = np.arange(len(self)), self
        for name in [by] if ties else dict.fromkeys([by, *self._sort_keys]):
            if len(tied) <= rows:
                break
            key = contest._key(name)
            last = np.partition(key, rows - 1)[rows - 1]
            undefined = np.isnan(key)
            ahead, level = (~undefined, undefined) if np.isnan(last) else (key < last, key == last)
            best[tied[ahead]] = True
            rows -= int(ahead.sum())
            tied = tied[level]
            if not ties and len(tied) < len(contest):
                contest = self.take(tied)
        best[tied if ties else tied[:rows]] = True
        return best

    def _comparable(self, codes: dict[Hashable, int]) -> Self:
        return super()._comparable(codes).sorted()


R = TypeVar("R", bound=Result)


def best_of(batches: Iterable[R], rows: int, by: str | None = None) -> R:
    """The first rows of `sorted(by)` of one or more batches, which are never held together."""
    best: list[R] = []
    for batch in batches:
        ranking = batch._ranking(by)
        joined = batch.concatenate([*best, batch.take(batch._best(rows, ranking, ties=False))])
        best = [joined.take(joined._best(rows, ranking, ties=False))]
    return best[0].sorted(by)
