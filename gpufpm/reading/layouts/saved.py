"""Baskets as `write` saves them: a row each, with its id and whatever it carries.

In text, each cell is JSON, so that 7 and "7" stay apart.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gpufpm.columns import BASKET_COLUMNS, BASKETS_VERSION
from gpufpm.errors import InputError
from gpufpm.model.arrow import from_objects
from gpufpm.model.ids import KeyColumns
from gpufpm.model.jagged import Jagged
from gpufpm.reading.arrow_columns import ArrowColumn, is_text, joined
from gpufpm.reading.batches import Batch, Coded, Column
from gpufpm.reading.doubts import RowDoubt
from gpufpm.reading.entries import Entries
from gpufpm.reading.layouts.carried import with_carried
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.pieces import Piece


def saved_piece(batch: Batch, plan: Plan) -> Piece:
    columns = {name: batch.column(at) for at, name in enumerate(plan.names)}
    for version in set(columns[BASKET_COLUMNS[-1]].coded().value_texts) - {str(BASKETS_VERSION)}:
        raise InputError(
            f"it has format version {version}, and this release reads {BASKETS_VERSION}: "
            "upgrade gpufpm"
        )
    in_text = not columns["items"].holds_lists
    piece = Piece(_lists(columns["items"]), ids=_ids(columns["id"], in_text))
    piece = with_carried(piece, batch, replace(plan, values=(), group=None))
    if "values" in columns:
        piece = replace(piece, values=_values(_lists(columns["values"]), piece.entries.rows))
    if "group" in columns:
        groups = Coded.of(_parsed(columns["group"])) if in_text else columns["group"].coded()
        piece = replace(piece, groups=groups)
    return piece


def _parsed(column: Column) -> list[Any]:
    coded = column.coded()
    cells = []
    for code, text in enumerate(coded.values):
        try:
            cells.append(json.loads(text))
        except (ValueError, TypeError, RecursionError):
            row = int(np.argmax(coded.codes == code))
            raise RowDoubt(f"has {text!r:.40}, which is not as it was saved", row=row) from None
    return [cells[code] for code in coded.codes.tolist()]


def _lists(column: Column) -> Entries:
    if column.holds_lists:
        return column.entries()
    cells = _parsed(column)
    for row in (row for row, cell in enumerate(cells) if not isinstance(cell, list)):
        raise RowDoubt(f"has {cells[row]!r:.40} in the place of a list", row=row)
    return Entries.from_lists(cells)


def _values(values: Entries, items: Jagged) -> Jagged:
    numbers = [each if isinstance(each, int | float) else np.nan for each in values.labels]
    rows = values.rows.map(np.array(numbers, float))
    unsound = (rows.row_sums(~np.isfinite(rows.values)) > 0) | (rows.lengths != items.lengths)
    for row in np.flatnonzero(unsound)[:1]:
        raise RowDoubt("does not have a number in `values` for each item", row=row)
    return rows


def _ids(column: Column, in_text: bool) -> KeyColumns:
    if not in_text and isinstance(column, ArrowColumn):
        keys = joined(column.array)
        return KeyColumns(keys.cast(pa.string()) if is_text(keys.type) else keys)
    if in_text:
        return KeyColumns(_typed(_parsed(column)))
    coded = column.coded()
    return KeyColumns(_typed([coded.values[code] for code in coded.codes.tolist()]))


def _typed(keys: Sequence[Any]) -> pa.Array:
    """A key of several columns is a mapping."""
    if not keys or not all(isinstance(key, dict) and key for key in keys):
        return from_objects(keys)
    fields = [from_objects([key.get(name) for key in keys]) for name in keys[0]]
    return pa.StructArray.from_arrays(fields, list(keys[0]))
