"""The long layout: a row holds part of a basket, and its key says of which."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Jagged
from gpufpm.reading.batches import Batch
from gpufpm.reading.entries import Entries
from gpufpm.reading.keys import key_runs
from gpufpm.reading.layouts.baskets import basket_entries
from gpufpm.reading.layouts.carried import with_carried
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.pieces import Piece


def long_piece(batch: Batch, plan: Plan) -> Piece:
    """A row for each run of rows with one key."""
    entries = basket_entries(batch, plan)
    # What a row carries is compared with the others of its basket once all are known.
    runs = plan.weight is None and plan.group is None
    bounds, keys = key_runs([batch.column(at) for at in plan.keys], runs)
    rows = entries.rows
    if len(bounds) <= len(rows):
        rows = Jagged(rows.values, rows.offsets[bounds])
    void = np.zeros(len(rows), bool)
    for column, blank in zip(plan.keys, keys.blanks(), strict=True):
        for row in np.flatnonzero(blank & (rows.lengths > 0))[:1] if blank.any() else ():
            raise InputError(
                f"a row with the item {entries.labels[rows[row][0]]!r} has nothing in column "
                f"{plan.reference(column)!r}, so its basket is unknown; fill in or remove such rows"
            )
        void |= blank
    piece = Piece(entries, keys)
    if plan.carried:
        piece = with_carried(piece, batch, plan, ~void)
    values = None if piece.values is None else Jagged(piece.values.values, rows.offsets)
    piece = replace(piece, entries=Entries(rows, entries.labels), values=values)
    return piece.take(np.flatnonzero(~void)) if void.any() else piece
