"""What itemsets and rules have in common: the facts of a run, and an order from best to worst."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from gpufpm.columns import COLUMNS, column_named
from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.memory import require_memory
from gpufpm.model.collection import Collection, Row
from gpufpm.model.column_types import Held
from gpufpm.model.families import Family
from gpufpm.model.filtering import meeting, on_items, within
from gpufpm.model.jagged import Array
from gpufpm.model.ordering import order_by
from gpufpm.model.packed import computed
from gpufpm.model.shared_sets import SetColumn
from gpufpm.model.steps import Step, Steps, shared_steps, step
from gpufpm.options.checks import one_of, switch
from gpufpm.options.declaring import Table
from gpufpm.options.selecting import Criteria, check_filter
from gpufpm.options.targets import TargetName
from gpufpm.pickles import stable_pickle

_SORTING_BYTES_PER_ROW = 56
_ROWS_RANKED_AT_ONCE = 1 << 16
_FACTS_OF_A_BATCH = ("found", "device", "seconds", "launches", "steps")


@stable_pickle
class Launch(NamedTuple):
    """One launch of the search kernel or, in the GPU shape, the rounds of about as long."""

    tasks: int
    """Tasks that were started or resumed. In the GPU shape, each node is one."""
    largest_share: float
    """The busiest work-group's share of the work; in the GPU shape, an even share."""
    seconds: float


@stable_pickle
@frozen(kw_only=True)
class Run:
    """The facts of the run that gave a result."""

    transactions: int
    min_count: int
    target: TargetName = "frequent"
    min_len: int = 1
    max_len: int | None = None
    top_k: int | None = None
    min_customers: int | None = None
    include: tuple[Hashable, ...] = ()
    exclude: tuple[Hashable, ...] = ()
    level: str | None = None
    across: str | None = None
    found: int | None = None
    """How many rows the whole run found. Of a stream, only the last batch may know."""
    tests: Family | None = None
    """What the run could have reported, which a correction must allow for."""
    correction: str | None = None
    """The method that gave the column `adjusted_p_value`."""
    steps: Steps = field(default=(), repr=False)
    """The calls that read the data and made the result, each with its options."""
    control_for: str | None = None
    """What defines the strata of `adjusted_lift` and of the tests: "size" or "group"."""
    algorithm: str = ""
    device: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list, repr=False)


@frozen(eq=False, repr=False)
class Result(Collection[Row]):
    """A collection that a run found. A subclass has the field `run`."""

    ordered: bool = field(default=False, kw_only=True)
    """Whether someone chose the order of the rows. If not, printing shows the best."""
    shown_by: str | None = field(default=None, kw_only=True)
    """The column that tells the best, if the rows were chosen or sorted by one."""

    _sort_keys: ClassVar[tuple[str, ...]]
    """The columns of the canonical order. The last is of sets."""
    _own_options: ClassVar[Table] = {}
    _gained_columns: ClassVar[tuple[str, ...]] = ()
    """The options of `filter` for this kind alone, and the columns that it can add."""

    if TYPE_CHECKING:

        @property
        def run(self) -> Run: ...

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        """The batches of a run joined, or the results of several runs on equally many baskets."""
        parts = list(parts)
        if not parts:
            raise InputError("there are no results to join")
        last = parts[-1]
        if len(parts) == 1:
            return last
        for part in parts:
            if difference := last._obstacle_to_joining(part):
                raise InputError(f"these results cannot be joined, because {difference}")
        ordered = all(part.ordered for part in parts)
        changes: dict[str, Any] = {"ordered": ordered, "run": _shared([part.run for part in parts])}
        is_one_run = changes["run"] is last.run and all(
            part.labels is last.labels for part in parts
        )
        for name in cls._unsaved:  # they reach into the data of one run, whose batches share them
            own = getattr(last, name)
            differs = callable(own) and any(getattr(part, name) is not own for part in parts)
            if differs or not is_one_run:
                changes[name] = None
        needed = sum(part.nbytes for part in parts)
        require_memory(needed, "joining the batches", "take a part first, with a slice or `filter`")
        if (steps := shared_steps(part.run.steps for part in parts)) != last.run.steps:
            changes["run"] = replace(changes["run"], steps=steps)
        return replace(super().concatenate(parts), **changes)

    def take(self, rows: Array | Sequence[int]) -> Self:
        """The rows at these indices, or where these flags are true."""
        taken = super().take(rows)
        return replace(taken, ordered=self.ordered) if np.asarray(rows).dtype == bool else taken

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
        if criteria.top is not None:
            by = kept._ranking(criteria.by)
            kept = replace(kept.take(kept._best(criteria.top, by, criteria.ties)), shown_by=by)
        kept, done = replace(kept, ordered=self.ordered), step("filter", options, criteria)
        return kept._after(done) if done[1] else kept

    def sorted(self, by: str | None = None, ascending: bool | None = None) -> Self:
        """The best in the column `by` first: the highest, but the lowest of p-values.

        `ascending` puts the lowest first if it is True, and the highest if it is False. Ties go
        by one canonical order, the same on every device and algorithm.
        """
        ascending = None if ascending is None else switch("ascending", ascending)
        needed = self.nbytes + _SORTING_BYTES_PER_ROW * len(self)
        require_memory(needed, f"sorting {len(self):,} rows", "keep fewer first, with `filter`")
        ordered = self.take(self._order(self._ranking(by), ascending))
        return ordered if by is None else replace(ordered, shown_by=by)

    @cached_property
    def _remembered_columns(self) -> dict[str, Held]:
        """For a caller that wants a few rows again and again: computing theirs takes longer."""
        return self._held_columns()

    def _fields(self, kept: Mapping[str, Any]) -> dict[str, Any]:
        return super()._fields(kept) | {"ordered": True}

    def _shown(self, rows: int) -> tuple[Self, str]:
        if self.ordered:
            return super()._shown(rows)
        starts = range(0, max(len(self), 1), _ROWS_RANKED_AT_ONCE)
        parts = (self[start : start + _ROWS_RANKED_AT_ONCE] for start in starts)
        return best_of(parts, rows, self.shown_by), self._ranking(self.shown_by)

    def _obstacle_to_joining(self, other: Self) -> str | None:
        if type(other) is not type(self):
            return f"one is {type(other).__name__} and another {type(self).__name__}"
        if other.run.transactions != self.run.transactions:
            totals = f"{other.run.transactions:,} and of {self.run.transactions:,} transactions"
            return f"their supports are shares of {totals}: join their frames instead"
        if odd := sorted(other._kept().keys() ^ self._kept().keys(), key=str):
            return f"only some have the column {odd[0]}"
        return None

    def _with_run(self, **facts: Any) -> Self:
        changes: dict[str, Any] = {"run": replace(self.run, **facts)}
        return replace(self, **changes)

    def _after(self, done: Step) -> Self:
        return self._with_run(steps=(*self.run.steps, done))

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
            name for name in (*self._names(), *gained) if not isinstance(kept.get(name), SetColumn)
        ]
        return [name for name in dict.fromkeys([*COLUMNS, *names]) if name in names]

    def _filtered(self, criteria: Criteria) -> Self:
        """The rows that meet all but `top`."""
        conditions = within(criteria.floors, criteria.ceilings)
        return self.take(meeting(self, [*conditions, *on_items(self.labels, criteria)]))

    def _key(self, name: str, ascending: bool | None = None) -> Array:
        """Numbers that are lowest for the rows that come first. NaN comes last."""
        cells = self._held(name)
        if isinstance(cells, SetColumn):
            return cells.shortlex_ranks()
        assert isinstance(cells, np.ndarray)
        lowest_first = column_named(name).low_is_best if ascending is None else ascending
        return cells if lowest_first else computed(lambda rows: -cells[rows], len(cells))

    def _order(self, by: str, ascending: bool | None = None) -> Array:
        names = dict.fromkeys([by, *self._sort_keys])
        return order_by([self._key(name, ascending if name == by else None) for name in names])

    def _best(self, rows: int, by: str, ties: bool) -> Array:
        """Flags for the first `rows` of `sorted(by)`, and with `ties` for all equal to the last.

        Nothing is sorted: each column decides only among the rows that tie in those before it.
        """
        best = np.zeros(len(self), bool)
        tied, remaining = np.arange(len(self)), self
        for name in [by] if ties else dict.fromkeys([by, *self._sort_keys]):
            if len(tied) <= rows:
                break
            key = remaining._key(name)
            last = np.partition(key, rows - 1)[rows - 1]
            undefined = np.isnan(key)
            ahead, level = (~undefined, undefined) if np.isnan(last) else (key < last, key == last)
            best[tied[ahead]] = True
            rows -= int(ahead.sum())
            tied = tied[level]
            if not ties and len(tied) < len(remaining):
                remaining = self.take(tied)
        best[tied if ties else tied[:rows]] = True
        return best

    def _comparable(self, codes: dict[Hashable, int]) -> Self:
        return super()._comparable(codes).sorted()


def _shared(runs: Sequence[Run]) -> Run:
    """The last of the runs, less the facts that do not hold for all."""
    last, unknown = runs[-1], {}
    others = [run for run in runs if run is not last]
    for fact in fields(Run):
        values = (getattr(run, fact.name) for run in others)
        is_shared = (value == getattr(last, fact.name) for value in values)
        if fact.name not in _FACTS_OF_A_BATCH and not all(is_shared):
            unknown[fact.name] = fact.default
    if not unknown:
        return last
    lowest = min(run.min_count for run in runs)
    facts: dict[str, Any] = {**unknown, "min_count": lowest, "found": None}
    return replace(last, **facts)


R = TypeVar("R", bound=Result)


def best_of(batches: Iterable[R], rows: int, by: str | None = None) -> R:
    """The first rows of `sorted(by)` of one or more batches, which are never held together."""
    best: list[R] = []
    for batch in batches:
        ranking = batch._ranking(by)
        joined = batch.concatenate([*best, batch.take(batch._best(rows, ranking, ties=False))])
        best = [joined.take(joined._best(rows, ranking, ties=False))]
    return best[0].sorted(by)
