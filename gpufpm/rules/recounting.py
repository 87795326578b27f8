"""Sets of a result, counted in data that has labels of its own."""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.database import DatabaseCounter
from gpufpm.errors import InputError, warn
from gpufpm.model.amounts import Amounts
from gpufpm.model.counter import SetCounter
from gpufpm.model.families import SearchFamily
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.levels import recoding_for
from gpufpm.model.result import Result, Run
from gpufpm.model.steps import Step
from gpufpm.open_data import OpenData
from gpufpm.options.mining import check_resources
from gpufpm.workspace import Method

if TYPE_CHECKING:
    from gpufpm.counting.breakdown import Breakdown


def counter_of_source(
    itemsets: Itemsets, data: Any, *, device: Any, memory: int | str | None, client: Any
) -> Counter:
    """Counts sets in `data`, once that proves to be where `itemsets` came from."""
    counter = Counter(itemsets.labels, data, device, memory, client, itemsets)
    if counter.transactions != itemsets.run.transactions:
        difference = f"has {counter.transactions:,} transactions, not {itemsets.run.transactions:,}"
    elif len(wrong := np.flatnonzero(counter(itemsets.sets) != itemsets.counts)):
        items, count = next(iter(itemsets.take(wrong[:1])))
        difference = f"does not hold {list(items)} {count:,} times"
    else:
        return counter
    raise InputError(
        f"these itemsets did not come from `data`, which {difference}; "
        "`count_itemsets` counts them in other data"
    )


class Counter(SetCounter):
    """Counts rows of codes of `labels` in data that has labels of its own."""

    def __init__(
        self,
        labels: Labels,
        data: Any,
        device: Any,
        memory: int | str | None,
        client: Any,
        given: Any = None,
    ) -> None:
        """`given` is what will be counted. If it is a result, the data is taken at its level."""
        self._labels = labels
        self._level = given.run.level if isinstance(given, Result) else None
        recode = partial(recoding_for, wanted=labels, level=self._level)
        resources = check_resources({"device": device, "memory": memory, "client": client})
        with OpenData(data, resources, Method(algorithm="apriori"), recode=recode) as opened:
            database, self._workspace = opened.database, opened.workspace
            self._theirs = DatabaseCounter(database, opened.workspace)
            self._codes = database.labels.find(labels)
            self._place = database.place(opened.workspace)
            self.transactions = len(database)
            self._steps = opened.steps
            self.tests = SearchFamily.of_baskets(database.length_counts())

    def __call__(self, sets: Jagged) -> Array:
        theirs = sets.map(self._codes)
        present = theirs.row_sums(theirs.values < 0) == 0
        counts = np.zeros(len(sets), np.int64)
        if present.any():
            with self._workspace.phase("count"):
                counts[present] = self._theirs(_distinct(theirs.take(present)))
        return counts

    @property
    def has_values(self) -> bool:
        return self._theirs.has_values

    def values(self, sets: Jagged) -> Amounts:
        theirs = sets.map(self._codes)
        present = theirs.row_sums(theirs.values < 0) == 0
        found = self._theirs.values(theirs.take(present))
        units = np.zeros(len(sets.values), np.int64)
        units[np.repeat(present, sets.lengths)] = found.units.values
        return Amounts(Jagged(units, sets.offsets), found.decimals)

    @property
    def has_customers(self) -> bool:
        return self._theirs.has_customers

    @property
    def breakdown(self) -> Breakdown:
        return self._theirs.breakdown.translated(self._codes)

    def on_host(self) -> SetCounter | None:
        if (theirs := self._theirs.on_host()) is None:
            return None
        own = copy(self)
        own._theirs = theirs
        return own

    def warn_of_absent(self, sets: Jagged) -> None:
        absent = np.unique(sets.values[self._codes[sets.values] < 0])
        if len(absent):
            others = f" and {len(absent) - 1:,} more" if len(absent) > 1 else ""
            warn(
                f"the data lacks the item {self._labels[absent[0]]!r}{others}, so some counts are 0"
            )

    def run(self, counts: Array, given: Any, done: Step) -> Run:
        """`given` is what was counted. If it is a result, its own steps come first."""
        earlier = given.run.steps if isinstance(given, Result) else ()
        return Run(
            transactions=self.transactions,
            min_count=int(counts.min()) if len(counts) else 0,
            level=self._level,
            tests=self.tests,
            steps=(*earlier, *self._steps, done),
            device=self._place,
            seconds=dict(self._workspace.seconds),
        )


def _distinct(sets: Jagged) -> Jagged:
    """Ascending rows without repeats: 7 and '7' may be one item of the other data."""
    sets = sets.sort_rows()
    fresh = np.diff(sets.values, prepend=-1) != 0
    fresh[sets.offsets[:-1]] = True
    return sets.keep(fresh)
