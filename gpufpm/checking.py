"""Given itemsets and rules, counted in other data."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpufpm.errors import InputError
from gpufpm.files.frames import SIDES, frame_names, is_frame, sets_of_frame
from gpufpm.model.comparison import Comparison
from gpufpm.model.distinct import distinct_rows
from gpufpm.model.families import Family, ListFamily
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result
from gpufpm.model.shared_sets import SharedSets
from gpufpm.model.steps import step
from gpufpm.model.transactions import Transactions
from gpufpm.options.checks import several
from gpufpm.options.selecting import check_rule_options
from gpufpm.rules.from_baskets import with_columns
from gpufpm.rules.recounting import Counter
from gpufpm.rules.rule import Rule
from gpufpm.rules.significance import corrected, with_p_values
from gpufpm.rules.table import Rules


def count_itemsets(
    itemsets: Itemsets | Comparison | Iterable[Iterable[Hashable]],
    data: Any,
    *,
    device: Any = None,
    memory: int | str | None = None,
    client: Any = None,
) -> Itemsets:
    """The given itemsets, in their order, with their counts in `data`."""
    if isinstance(itemsets, Itemsets | Comparison):
        sets, labels = itemsets.sets, itemsets.labels
    elif "items" in frame_names(itemsets):
        (sets,), labels = sets_of_frame(itemsets, ("items",))
    else:
        sets, labels = _coded([_itemset(items) for items in _listed(itemsets, "itemsets")])
    counter = Counter(labels, data, device, memory, client, itemsets)
    counter.warn_of_absent(sets)
    counts = counter(sets)
    run = counter.run(counts, itemsets, step("count_itemsets", {}))
    counted = Itemsets(sets, counts, labels, run, counter, ordered=True)
    return counted._with_columns()


def measure_rules(
    rules: Rules | Iterable[Sequence[Any]],
    data: Any,
    *,
    p_values: bool = False,
    correction: str | None = None,
    device: Any = None,
    memory: int | str | None = None,
    client: Any = None,
    control_for: str | None = None,
) -> Rules:
    """The given rules, or `(antecedent, consequent)` pairs, in their order, measured on `data`."""
    keywords = {"control_for": control_for, "p_values": p_values or None, "correction": correction}
    tests, _ = check_rule_options({"min_confidence": 0, **keywords})
    if isinstance(rules, Rules):
        left, right = rules.antecedents.expanded(), rules.consequents.expanded()
        labels = rules.labels
    elif is_frame(rules):
        (left, right), labels = sets_of_frame(rules, SIDES)
    else:
        sides, labels = _coded([side for rule in _listed(rules, "rules") for side in _sides(rule)])
        left, right = (sides.take(np.arange(first, len(sides), 2)) for first in (0, 1))
    wholes = left.beside(right).sort_rows()
    counter = Counter(labels, data, device, memory, client, rules)
    counter.warn_of_absent(wholes)
    # Rules share their sides, so count each distinct set once.
    distinct, numbers = distinct_rows(Jagged.concatenate([wholes, left, right]), len(labels))
    counts = counter(distinct)
    both, before, after = np.split(counts[numbers], 3)
    counted = SharedSets.of(left, before), SharedSets.of(right, after)
    done = step("measure_rules", keywords)
    measured = Rules(*counted, both, labels, counter.run(both, rules, done), ordered=True)
    measured = measured._with_run(
        found=len(both), tests=_family(rules, measured), control_for=tests.control_for
    )
    source = Itemsets(distinct, counts, labels, replace(measured.run, found=None), counter)
    measured = with_columns(replace(measured, source=source))
    if tests.correction:
        return corrected(measured, tests.correction)
    return with_p_values(measured) if tests.p_values else measured


def _family(given: Any, measured: Rules) -> Family | None:
    """The given rules are the family, unless these are the very baskets that chose them."""
    if (
        isinstance(given, Rules)
        and not isinstance(given.run.tests, ListFamily)
        and given.run.transactions == measured.run.transactions
        and all(map(np.array_equal, given._all_counts(), measured._all_counts()))
    ):
        return given.run.tests or measured.run.tests
    return ListFamily(len(measured))


def _listed(given: Any, what: str) -> Iterable[Any]:
    if isinstance(given, Result):
        raise InputError(f"give {what}, not {type(given).__name__}")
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
    pair = rule[:2] if isinstance(rule, Rule) else several("rule", rule)
    sides = [several("rule", side) for side in pair]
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
