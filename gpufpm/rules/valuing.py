"""The values of rules, from those of the items of their itemsets."""

from __future__ import annotations

import numpy as np

from gpufpm.model.counter import SetCounter
from gpufpm.model.distinct import distinct_rows
from gpufpm.model.jagged import Jagged
from gpufpm.rules.table import Rules


def with_values(rules: Rules, counter: SetCounter | None) -> Rules:
    """With the columns `value` and `consequent_value`, if their data has values."""
    if counter is None or not counter.has_values or "value" in rules.further:
        return rules
    # The lowest bit tells an item's side through the sort.
    left, right = (
        Jagged(side.values.astype(np.int32) << 1 | bit, side.offsets)
        for bit, side in enumerate((rules.antecedents.expanded(), rules.consequents.expanded()))
    )
    marked = left.beside(right).sort_rows()
    wholes = Jagged(marked.values >> 1, marked.offsets)
    itemsets, numbers = distinct_rows(wholes, len(rules.labels))
    amounts = counter.values(itemsets).take(numbers)
    on_the_right = marked.row_sums(amounts.units.values * (marked.values & 1))
    return rules._with(value=amounts.totals(), consequent_value=amounts.worth(on_the_right))
