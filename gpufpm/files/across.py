"""For a run with `across`, columns that tell a reader which categories each row links."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpufpm.files.people import Table
from gpufpm.model.catalog import NONE
from gpufpm.model.jagged import Jagged


def with_categories(table: Table) -> Table:
    """Such as `antecedent_department`. Rules that were loaded have no catalog, and gain none."""
    run, catalog = table.last.run, table.last.labels.catalog
    if run.across is None or run.across == run.level or catalog is None:
        return table
    row = catalog.level(run.across, "across")
    level, holders = catalog.levels[row], catalog.above(catalog.nodes(table.labels))[row]
    names = [
        "(none)" if node == NONE else catalog.labels[node].removeprefix(f"{level}=")
        for node in holders.tolist()
    ]
    added = {
        f"{name}_{level}": np.array(
            [", ".join(each) for each in sets.map(np.array(names, object)).tuples()], object
        )
        for name, sets in table.columns.items()
        if isinstance(sets, Jagged)
    }
    return replace(table, columns={**table.columns, **added, **table.columns})  # a user's own stay
