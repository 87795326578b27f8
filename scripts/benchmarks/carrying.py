"""Values and `compare`, each against the same mining without them."""

from dataclasses import replace
from functools import partial

import numpy as np

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal
from gpufpm.model.amounts import Amounts
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels

VALUES = (("retail", 10), ("retail", 9), ("T10I4D100K", 16), ("mushrooms", 1700))
GROUPS = (
    ("retail", 2, 0.0002),
    ("retail", 20, 0.002),
    ("T10I4D100K", 2, 0.0002),
    ("T10I4D100K", 20, 0.002),
    ("mushrooms", 2, 0.2),
    ("mushrooms", 20, 0.2),
)
_CHECKED = 100
"""Rows of each result that are worked out again from the baskets."""


def run(bench: Bench) -> None:
    rows = [_values(*case) for case in bench.public_cases(VALUES)]
    bench.table("Values", rows, "Each item of each basket has a random value in cents.")
    rows = [_groups(name, bench.public(name), *case) for name, *case in GROUPS if bench.wants(name)]
    bench.table("Groups", rows, "The baskets are dealt to the groups at random.")


def _values(name: str, plain: gpufpm.Transactions, min_count: int) -> dict[str, object]:
    rows = plain.baskets
    cents = np.random.default_rng(0).integers(1, 10_000, len(rows.values))
    valued = replace(plain, amounts=Amounts(Jagged(cents, rows.offsets), 2))
    mining, expected = best_of(partial(gpufpm.mine, plain, min_count=min_count))
    valuing, found = best_of(partial(gpufpm.mine, valued, min_count=min_count))
    require_equal(name, dict(found), dict(expected))
    some = found[:: len(found) // _CHECKED]
    for (items, _), value in zip(some, some["value"], strict=True):
        holders = valued.containing(items)
        theirs = np.isin(holders.baskets.values, valued.labels.find(items))
        require_equal(name, value, holders.amounts.units.values[theirs].sum() / 100)
    row = {"Data": name, "Count": min_count, "Itemsets": len(found), "Mining": mining}
    return row | {"With values": valuing, "Times as long": valuing / mining}


def _groups(
    name: str, plain: gpufpm.Transactions, groups: int, support: float
) -> dict[str, object]:
    codes = np.random.default_rng(0).integers(0, groups, len(plain), np.int32)
    grouped = replace(plain, group_codes=codes, group_labels=Labels(range(groups)))
    parts = [plain[codes == group] for group in range(groups)]
    alone, each = best_of(lambda: [gpufpm.mine(part, min_support=support) for part in parts])
    comparing, found = best_of(partial(gpufpm.compare, grouped, min_support=support))
    for group, own in enumerate(each):
        counts = found[f"count_{group}"]
        frequent = counts[counts >= own.run.min_count]
        require_equal(name, (len(frequent), frequent.sum()), (len(own), own.counts.sum()))
    for row in found[:: len(found) // _CHECKED]:
        require_equal(name, [*row.counts.values()], [*grouped.containing(row.items).group_sizes()])
    row = {"Data": name, "Groups": groups, "Support": support, "Itemsets": len(found)}
    return row | {"Each alone": alone, "`compare`": comparing, "Times as long": comparing / alone}
