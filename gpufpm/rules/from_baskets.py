"""The columns of rules that no count tells, so that their baskets must be asked.

Rules reach those baskets through the `counter` of their `source`.
"""

from __future__ import annotations

import numpy as np

from gpufpm.errors import OptionError
from gpufpm.model.counter import SetBreakdown, SetCounter
from gpufpm.model.distinct import distinct_rows
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.result import R, Result
from gpufpm.model.shared_sets import SetColumn, SharedSets, expanded

_NO_ITEMS = Jagged.from_lists([[]])


def with_columns(rules: R) -> R:
    """With their values, their customers and their adjusted lift, where these apply."""
    source = source_of(rules)
    if source is None:
        return rules
    counter = source.counter
    if counter and counter.has_values and "value" not in rules.further:
        rules = _with_values(rules, counter)
    if "customers" not in rules.further and knows_customers(source):
        rules = rules._with(customers=_customers(rules, source))
    return with_adjusted_lift(rules)


def with_adjusted_lift(rules: R) -> R:
    if rules.run.control_for is None or "adjusted_lift" in rules.further:
        return rules
    sets, (left, right) = _table_of(rules, *rules._sets())
    expected = _breakdown(rules).expected(rules.run.control_for, sets, left, right)
    with np.errstate(invalid="ignore"):
        return rules._with(adjusted_lift=rules._numbers("count") / expected)


def source_of(rules: Result) -> Itemsets | None:
    source: Itemsets | None = getattr(rules, "source", None)
    return source


def knows_customers(itemsets: Itemsets) -> bool:
    counter = itemsets.counter
    return "customers" in itemsets.further or bool(counter and counter.has_customers)


def needs_baskets_to_test(rules: Result) -> bool:
    """Whether Fisher's test of their counts would be the wrong one."""
    source = source_of(rules)
    is_controlled = rules.run.control_for is not None or "adjusted_lift" in rules.further
    return is_controlled or "customers" in rules.further or bool(source and knows_customers(source))


def p_values(rules: Result) -> Array:
    """Of the test of each rule's two sides."""
    if not len(rules):
        return np.empty(0)
    sets, (everyone, *sides) = _table_of(rules, _NO_ITEMS, *rules._sets())
    given, both = everyone.repeat(len(rules)), rules._numbers("count")
    return _breakdown_to_test(rules).p_values(rules.run.control_for, sets, given, sides, both)


def weakest_items(rules: Result) -> Array:
    """For each rule, the highest p-value of an item of its antecedent.

    That item is tested against the consequent among the baskets with the rest of the antecedent.
    """
    if not len(rules):
        return np.empty(0)
    left, right = map(expanded, rules._sets())
    owners = left.row_ids()
    first = left.take(owners)
    rest = first.without(first.offsets[:-1] + np.arange(len(owners)) - left.offsets[owners])
    second = rest.beside(right.take(owners)).sort_rows()
    sets, (given, *pairs) = _table_of(rules, rest, first, second)
    both = rules._numbers("count")[owners]
    each = _breakdown_to_test(rules).p_values(rules.run.control_for, sets, given, pairs, both)
    return np.maximum.reduceat(each, left.offsets[:-1])


def _breakdown(rules: Result) -> SetBreakdown:
    source = source_of(rules)
    if source is None or source.counter is None:
        raise OptionError(
            "allowing for customers or for `control_for` takes the baskets that these rules or "
            "their itemsets came from: give those as `data`"
        )
    return source.counter.breakdown


def _breakdown_to_test(rules: Result) -> SetBreakdown:
    breakdown, source = _breakdown(rules), source_of(rules)
    has_column = "customers" in rules.further or (source and "customers" in source.further)
    if has_column and not (source and source.counter and source.counter.has_customers):
        raise OptionError(
            "their p-values must allow for customers, which `data` lacks: read it with "
            "`customer_column`"
        )
    if "adjusted_lift" in rules.further and rules.run.control_for is None:
        raise OptionError(
            "these rules have an adjusted_lift, and do not say what it controls for: give "
            "`control_for` too"
        )
    return breakdown


def _table_of(rules: Result, *columns: SetColumn) -> tuple[Jagged, list[Array]]:
    """The distinct sets of some columns, and for each column the indices of its rows there."""
    tables, indices, start = [], [], 0
    for column in columns:
        if isinstance(column, SharedSets):
            shared = column.trimmed()
            table, rows = shared.table, shared.indices.astype(np.intp)
        else:
            table, rows = column, np.arange(len(column))
        tables.append(table)
        indices.append(start + rows)
        start += len(table)
    sets, numbers = distinct_rows(Jagged.concatenate(tables), len(rules.labels))
    return sets, [numbers.take(each) for each in indices]


def _customers(rules: Result, source: Itemsets) -> Array:
    left, right = map(expanded, rules._sets())
    wholes = left.beside(right).sort_rows()
    if source.counter and source.counter.has_customers:
        sets, (numbers,) = _table_of(rules, wholes)
        return source.counter.breakdown.customers(sets).take(numbers)
    sets, (listed, numbers) = _table_of(rules, source.sets, wholes)  # a rule splits an itemset
    customers = np.zeros(len(sets), np.int64)
    customers[listed] = source.further["customers"]
    return customers.take(numbers)


def _with_values(rules: R, counter: SetCounter) -> R:
    """With `value` and `consequent_value`, from the values of the items of their itemsets."""
    # The lowest bit tells an item's side through the sort.
    left, right = (
        Jagged(side.values.astype(np.int32) << 1 | bit, side.offsets)
        for bit, side in enumerate(map(expanded, rules._sets()))
    )
    marked = left.beside(right).sort_rows()
    wholes = Jagged(marked.values >> 1, marked.offsets)
    itemsets, numbers = distinct_rows(wholes, len(rules.labels))
    amounts = counter.values(itemsets).take(numbers)
    on_the_right = marked.row_sums(amounts.units.values * (marked.values & 1))
    return rules._with(value=amounts.totals(), consequent_value=amounts.worth(on_the_right))
