"""Baskets as `write` saves them or as their frame: a row each, with its id and what it carries.

In text, each cell is JSON, so that 7 and "7" stay apart.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from gpufpm.columns import BASKET_COLUMNS, check_versions
from gpufpm.model.arrow import from_objects
from gpufpm.model.ids import KeyColumns
from gpufpm.model.jagged import Jagged
from gpufpm.model.transactions import Transactions
from gpufpm.reading.arrow_columns import ArrowColumn, is_text, joined, plain
from gpufpm.reading.batches import Batch, Coded, Column, Columns
from gpufpm.reading.entries import Entries, clean_labels
from gpufpm.reading.layouts.carried import with_carried
from gpufpm.reading.messages import RowError
from gpufpm.reading.pieces import piece_from
from gpufpm.reading.plan import Plan


def saved_piece(batch: Batch, plan: Plan) -> Transactions:
    columns = {plan.names[at]: batch.column(at) for at in plan.items}
    if BASKET_COLUMNS[-1] in columns:
        check_versions(columns[BASKET_COLUMNS[-1]].coded().value_texts)
    in_text = BASKET_COLUMNS[-1] in columns and not columns["items"].holds_lists
    items = _lists(columns["items"])
    labels, values = clean_labels(items.labels, plan.missing), None
    if plan.values:
        present = np.array([label is not None for label in labels], bool)[items.rows.values]
        values = _values(_lists(batch.column(plan.values[0])), items.rows).values[present]
    piece = piece_from(items.relabel(labels), plan, values)
    if "id" in columns:
        piece = replace(piece, origins=_ids(columns["id"], in_text))
    if in_text:
        carried = chain(*(places for name, places in plan.carries.items() if name != "weight"))
        parsed = {at: Coded.of(_parsed(batch.column(at))) for at in carried}
        batch = Columns({at: parsed.get(at) or batch.column(at) for at in plan.carried}, len(batch))
    return with_carried(piece, batch, plan)


def _parsed(column: Column) -> list[Any]:
    coded = column.coded()
    cells = []
    for code, text in enumerate(coded.values):
        try:
            cells.append(json.loads(text))
        except (ValueError, TypeError, RecursionError):
            row = int(np.argmax(coded.codes == code))
            raise RowError(f"has {text!r:.40}, which is not as it was saved", row=row) from None
    return [cells[code] for code in coded.codes.tolist()]


def _lists(column: Column) -> Entries:
    if column.holds_lists:
        return column.entries()
    cells = _parsed(column)
    for row, cell in enumerate(cells):
        if not isinstance(cell, list):
            raise RowError(f"has {cell!r:.40} in the place of a list", row=row)
    return Entries.from_lists(cells)


def _values(values: Entries, items: Jagged) -> Jagged:
    numbers = [each if isinstance(each, Real) else np.nan for each in values.labels]
    rows = values.rows.map(np.array(numbers, float))
    unsound = (rows.row_sums(~np.isfinite(rows.values)) > 0) | (rows.lengths != items.lengths)
    if unsound.any():
        row = int(unsound.argmax())
        raise RowError("does not have a number in `values` for each item", row=row)
    return rows


def _plain_keys(keys: pa.Array) -> pa.Array:
    """Polars gives text as views, which older releases of Arrow can neither measure nor take."""
    if pa.types.is_struct(keys.type):
        fields = [_plain_keys(joined(plain(each))) for each in keys.flatten()]
        return pa.StructArray.from_arrays(fields, [each.name for each in keys.type])
    return keys.cast(pa.string()) if is_text(keys.type) else keys


def _ids(column: Column, in_text: bool) -> KeyColumns:
    if not in_text and isinstance(column, ArrowColumn):
        return KeyColumns(_plain_keys(joined(plain(column.array))))
    if in_text:
        return KeyColumns(_typed(_parsed(column)))
    if column.holds_lists:  # pandas has a key of several columns as a tuple
        parts = column.entries()
        keys = parts.rows.map(np.fromiter(parts.labels, object)).tuples()
        return KeyColumns(_typed([{str(at): part for at, part in enumerate(key)} for key in keys]))
    coded = column.coded()
    return KeyColumns(_typed([coded.values[code] for code in coded.codes.tolist()]))


def _typed(keys: Sequence[Any]) -> pa.Array:
    """A key of several columns is a mapping."""
    if not keys or not all(isinstance(key, dict) and key for key in keys):
        return from_objects(keys)
    fields = [from_objects([key.get(name) for key in keys]) for name in keys[0]]
    return pa.StructArray.from_arrays(fields, list(keys[0]))
