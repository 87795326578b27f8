"""The long layout: a row holds part of a basket, and its key says of which."""

from __future__ import annotations

from collections import Counter
from itertools import chain

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import Transactions
from gpufpm.reading.batches import Batch
from gpufpm.reading.entries import Entries, cell_texts
from gpufpm.reading.keys import Keys, keys_in, run_bounds
from gpufpm.reading.layouts.baskets import basket_entries
from gpufpm.reading.layouts.carried import MISSING_KEYS, line_values, with_carried
from gpufpm.reading.messages import AS_TYPED, spelled
from gpufpm.reading.numbers import first_rounded, why_rounded
from gpufpm.reading.patterns import WORDS_FOR_NO_KEY
from gpufpm.reading.pieces import piece_from, with_keys
from gpufpm.reading.plan import Plan


def long_piece(batch: Batch, plan: Plan, counts: Counter[str]) -> Transactions:
    """A row for each run of lines with one key, which also agree in what their basket carries."""
    entries = basket_entries(batch, plan)
    columns = {at: batch.column(at) for at in chain(plan.keys, *plan.carries.values())}
    bounds = run_bounds(list(columns.values()), len(batch))
    firsts, rows = bounds[:-1], entries.rows
    key_cells = [columns[at] for at in plan.keys]
    if len(firsts) < len(batch):
        rows = Jagged(rows.values, rows.offsets[bounds])
        key_cells = [cells.take(firsts) for cells in key_cells]
    keys = keys_in(key_cells).as_whole_numbers([at in plan.whole_keys for at in plan.keys])
    missing, void = _without_key(keys, Entries(rows, entries.labels), plan)
    if missing.any():
        counts[MISSING_KEYS] += int(np.diff(bounds)[missing].sum())
    values = None
    if plan.values:
        values = line_values(batch, plan, entries.rows, np.repeat(~void, np.diff(bounds)), counts)
    piece = with_keys(piece_from(Entries(rows, entries.labels), plan, values), keys)
    if void.any():
        piece, firsts = piece.take(~void), firsts[~void]
    return with_carried(piece, batch, plan, firsts if len(firsts) < len(batch) else None)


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
