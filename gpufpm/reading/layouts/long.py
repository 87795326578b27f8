"""The long layout: a row holds part of a basket, and its key says of which."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.batches import Batch
from gpufpm.reading.entries import Entries, cell_texts
from gpufpm.reading.keys import Keys, key_runs
from gpufpm.reading.layouts.baskets import basket_entries
from gpufpm.reading.layouts.carried import with_carried
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.messages import AS_TYPED, spelled
from gpufpm.reading.numbers import first_rounded, why_rounded
from gpufpm.reading.patterns import WORDS_FOR_NO_KEY
from gpufpm.reading.pieces import Piece


def long_piece(batch: Batch, plan: Plan) -> Piece:
    """A row for each run of rows with one key."""
    entries = basket_entries(batch, plan)
    # What a row carries is compared with the others of its basket once all are known.
    runs = plan.weight is None and plan.group is None
    bounds, keys = key_runs([batch.column(at) for at in plan.keys], runs)
    keys = keys.as_whole_numbers([at in plan.whole_keys for at in plan.keys])
    rows = entries.rows
    if len(bounds) <= len(rows):
        rows = Jagged(rows.values, rows.offsets[bounds])
    missing, void = _without_key(keys, Entries(rows, entries.labels), plan)
    piece = Piece(entries, keys)
    if missing.any():
        piece = replace(piece, missing_keys=int(np.diff(bounds)[missing].sum()))
    if plan.carried:
        piece = with_carried(piece, batch, plan, np.repeat(~void, np.diff(bounds)))
    values = None if piece.values is None else Jagged(piece.values.values, rows.offsets)
    piece = replace(piece, entries=Entries(rows, entries.labels), values=values)
    return piece.take(np.flatnonzero(~void)) if void.any() else piece


def _without_key(keys: Keys, entries: Entries, plan: Plan) -> tuple[Array, Array]:
    """The runs whose key is `missing`; and those with the ones that have neither key nor item."""
    rows, absent = entries.rows, set(cell_texts(plan.missing))
    missing = np.zeros(len(rows), bool)
    for place in range(len(plan.keys)):
        missing |= keys.among(place, absent)
    void = missing.copy()
    for place, column in enumerate(plan.keys):
        nothing = keys.among(place, {"", *(WORDS_FOR_NO_KEY if plan.checks_keys else ())})
        if nothing.any():
            unknown = nothing & ~missing & (rows.lengths > 0)
            if unknown.any():
                row = int(unknown.argmax())
                key = keys.columns[place][row].as_py()
                raise InputError(_unknown_basket(entries.labels[rows[row][0]], key, column, plan))
            void |= nothing
        if plan.checks_keys and (rounded := first_rounded(keys.holding(place, "+"))):
            raise InputError(
                f"in column {plan.reference(column)!r}, the key {why_rounded(rounded)}"
            )
    return missing, void


def _unknown_basket(item: object, key: str, column: int, plan: Plan) -> str:
    held, other = (repr(key), f"give {AS_TYPED}") if key else ("nothing", "fill them in")
    return (
        f"a row with the item {item!r} has {held} in column {plan.reference(column)!r}, so its "
        f"basket is unknown; give {spelled(plan.lacking([key]))} to leave such rows out, "
        f"`skip_footer` for a total at the end, or {other}"
    )
