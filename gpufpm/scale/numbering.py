"""The codes of parts, which refer to labels that are kept elsewhere."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpufpm.model.categories import Categories
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import Transactions
from gpufpm.reading.pieces import NO_LABELS, recode


def spillable(part: Transactions) -> Transactions:
    """Without its ids, and with its codes in the narrowest type."""
    codes = part.baskets.values
    narrow = codes.astype(np.min_scalar_type(codes.max(initial=0)), copy=False)
    return replace(part, baskets=Jagged(narrow, part.baskets.offsets), origins=None, steps=())


def widened(part: Transactions) -> Transactions:
    codes = part.baskets.values.astype(np.int32, copy=False)
    return replace(part, baskets=Jagged(codes, part.baskets.offsets))


def unlabelled(part: Transactions) -> Transactions:
    further = {
        name: replace(column, labels=NO_LABELS) if isinstance(column, Categories) else column
        for name, column in part.further.items()
    }
    return replace(part, labels=NO_LABELS, group_labels=NO_LABELS, origins=None, further=further)


def recode_kept(table: Array, rows: Jagged) -> Jagged:
    """Recode, and drop the values that the table sends to -1."""
    rows = recode(table, rows)
    dropped = np.flatnonzero(rows.values < 0)
    if len(dropped) > len(rows):
        return rows.keep(rows.values >= 0)
    offsets = rows.offsets - dropped.searchsorted(rows.offsets)
    return replace(rows, values=rows.values[rows.values >= 0], offsets=offsets)
