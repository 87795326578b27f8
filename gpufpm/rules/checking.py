"""Given itemsets and rules, counted in other data."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from gpufpm.engines.job import Method, Workspace
from gpufpm.errors import GpufpmWarning, InputError
from gpufpm.memory import budget_bytes
from gpufpm.model.itemsets import CountSets, Itemsets
from gpufpm.model.jagged import Array, Jagged, ranges
from gpufpm.model.labels import Labels
from gpufpm.model.result import Run
from gpufpm.model.transactions import Transactions
from gpufpm.options import label_tuple
from gpufpm.placement import open_database
from gpufpm.rules.from_columns import SIDES, frame_names, is_frame, sets_of_frame
from gpufpm.rules.options import check_rule_options
from gpufpm.rules.significance import Correction, fisher
from gpufpm.rules.subsets import SubsetCounts
from gpufpm.rules.table import Rule, Rules


def count_itemsets(
    itemsets: Itemsets | Iterable[Iterable[Hashable]],
    data: Any,
    *,
    device: Any = None,
    memory: int | str | None = None,
    client: Any = None,
) -> Itemsets:
    """The given itemsets, in their order, with their counts in `data`."""
    if isinstance(itemsets, Itemsets):
        sets, labels = itemsets.sets, itemsets.labels
    elif "items" in frame_names(itemsets):
        (sets,), labels = sets_of_frame(itemsets, ("items",))
    else:
        sets, labels = _coded([_itemset(items) for items in _listed(itemsets, "itemsets")])
    counter = _Counter(labels, data, device, memory, client)
    counter.warn_of_absent(sets)
    counts = counter(sets)
    return Itemsets(sets, counts, labels, counter.run(counts), counter)


def measure_rules(
    rules: Rules | Iterable[Sequence[Any]],
    data: Any,
    *,
    p_values: bool = False,
    correction: str | None = None,
    device: Any = None,
    memory: int | str | None = None,
    client: Any = None,
) -> Rules:
    """The given rules, or `(antecedent, consequent)` pairs, in their order, measured on `data`."""
    tests, _ = check_rule_options(
        {"min_confidence": 0, "p_values": p_values, "correction": correction}
    )
    if isinstance(rules, Rules):
        left, right, labels = rules.antecedents, rules.consequents, rules.labels
    elif is_frame(rules):
        (left, right), labels = sets_of_frame(rules, SIDES)
    else:
        sides, labels = _coded([side for rule in _listed(rules, "rules") for side in _sides(rule)])
        left, right = (sides.take(np.arange(first, len(sides), 2)) for first in (0, 1))
    wholes = _unions(left, right)
    counter = _Counter(labels, data, device, memory, client)
    counter.warn_of_absent(wholes)
    # Rules share their sides, so count each distinct set once.
    distinct = SubsetCounts(labels, counter, 0)
    both, before, after = np.split(distinct.of_rows(Jagged.concatenate([wholes, left, right])), 3)
    measured = Rules(left, right, both, before, after, labels, counter.run(both))
    if not tests.p_values:
        return measured
    raw = fisher(measured._tallies, counter.transactions)
    measured = measured._with(p_value=raw)
    if tests.correction:
        return measured._with(adjusted_p_value=Correction(tests.correction, [raw], len(raw))(raw))
    return measured


def counter_of_source(
    itemsets: Itemsets, data: Any, *, device: Any, memory: int | str | None, client: Any
) -> CountSets:
    """Counts sets in `data`, once that proves to be where `itemsets` came from."""
    counter = _Counter(itemsets.labels, data, device, memory, client)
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


class _Counter:
    """Counts rows of codes of `labels` in data that has labels of its own."""

    def __init__(
        self, labels: Labels, data: Any, device: Any, memory: int | str | None, client: Any
    ) -> None:
        self._labels = labels
        self._workspace = workspace = Workspace(devices=[], memory=budget_bytes(memory))
        method = Method(algorithm="apriori")
        with closing(open_database(data, device, client, method, workspace)) as database:
            self._count = database.set_counter(workspace)
            self._codes = database.labels.find(labels)
            self._place = database.place(workspace)
            self.transactions = len(database)

    def __call__(self, sets: Jagged) -> Array:
        theirs = sets.map(self._codes)
        present = theirs.row_sums(theirs.values < 0) == 0
        counts = np.zeros(len(sets), np.int64)
        if present.any():
            with self._workspace.phase("count"):
                counts[present] = self._count(_distinct(theirs.take(present)))
        return counts

    def warn_of_absent(self, sets: Jagged) -> None:
        absent = np.unique(sets.values[self._codes[sets.values] < 0])
        if len(absent):
            others = f" and {len(absent) - 1:,} more" if len(absent) > 1 else ""
            warnings.warn(
                f"the data lacks the item {self._labels[absent[0]]!r}{others}, "
                "so some counts are 0",
                GpufpmWarning,
                stacklevel=3,
            )

    def run(self, counts: Array) -> Run:
        return Run(
            transactions=self.transactions,
            min_count=int(counts.min()) if len(counts) else 0,
            device=self._place,
            seconds=dict(self._workspace.seconds),
        )


def _distinct(sets: Jagged) -> Jagged:
    """Ascending rows without repeats: 7 and '7' may be one item of the other data."""
    sets = sets.sort_rows()
    fresh = np.diff(sets.values, prepend=-1) != 0
    fresh[sets.offsets[:-1]] = True
    return sets.keep(fresh)


def _unions(left: Jagged, right: Jagged) -> Jagged:
    values = np.empty(len(left.values) + len(right.values), np.int32)
    offsets = left.offsets + right.offsets
    values[ranges(offsets[:-1], left.lengths)] = left.values
    values[ranges(offsets[:-1] + left.lengths, right.lengths)] = right.values
    return Jagged(values, offsets).sort_rows()


def _listed(given: Any, what: str) -> Iterable[Any]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(
            f"give the {what} as a result or as a list, not {given!r}; `read_{what}` loads a file"
        )
    return given


def _itemset(items: Any) -> tuple[Hashable, ...]:
    is_list = isinstance(items, Iterable) and not isinstance(items, str | bytes)
    if not (is_list and (labels := tuple(items))):
        raise InputError(f"an itemset is a list of one or more labels, not {items!r}")
    return labels


def _sides(rule: Any) -> list[tuple[Hashable, ...]]:
    pair = rule[:2] if isinstance(rule, Rule) else label_tuple(rule)
    sides = [label_tuple(side) for side in pair]
    if len(sides) != 2 or not all(sides) or isinstance(rule, set | frozenset | dict):
        raise InputError(
            f"a rule is a pair (antecedent, consequent) with labels on both sides, not {rule!r}"
        )
    if any(label in sides[1] for label in sides[0]):
        raise InputError(f"the rule {rule!r} has an item on both sides")
    return sides


def _coded(rows: Sequence[tuple[Hashable, ...]]) -> tuple[Jagged, Labels]:
    numbers: dict[Hashable, int] = {}
    try:
        entries = [[numbers.setdefault(label, len(numbers)) for label in row] for row in rows]
    except TypeError as error:
        raise InputError(f"a label is text, a number or another hashable value: {error}") from error
    coded = Transactions.from_entries(Jagged.from_lists(entries), list(numbers))
    return coded.baskets, coded.labels
