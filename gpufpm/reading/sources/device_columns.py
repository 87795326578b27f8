"""The columns of a long CSV, cut and coded on a device."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.arrow_columns import Runs, take, to_numpy
from gpufpm.reading.batches import Coded, Column, Columns
from gpufpm.reading.device_text import Slots, Text
from gpufpm.reading.plan import Plan


def columns_on_device(separator: str, plan: Plan, text: Text) -> Columns:
    """Keys, and what their baskets carry, tend to run. Items and values tend to recur."""
    found = text.columns(separator, len(plan.names), plan.needed)
    columns: dict[int, Column] = {}
    for at, cells in zip(plan.needed, found, strict=True):
        if at in plan.keys or at not in plan.items + plan.values:
            starts, texts = text.runs(cells)
            columns[at] = Runs(_unquoted(texts), np.append(starts, text.lines))
        else:
            columns[at] = _coded(text.slots(cells, separator))
    return Columns(columns, text.lines)


def _coded(slots: Slots) -> Coded:
    """With its values in order, which Arrow finds sooner than Python."""
    texts = _unquoted(slots.texts)
    order = to_numpy(pc.sort_indices(texts)).astype(np.int64)
    return Coded(slots.coded(_places(order)), take(texts, order).to_pylist(), all_used=True)


def _places(order: Array) -> Array:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def _unquoted(cells: Jagged) -> pa.Array:
    buffers = [None, *map(pa.py_buffer, (cells.offsets.astype(np.int32), cells.values))]
    texts = pa.Array.from_buffers(pa.string(), len(cells), buffers)
    if not (cells.values == ord('"')).any():
        return texts
    inner = pc.replace_substring(pc.utf8_slice_codeunits(texts, 1, -1), '""', '"')
    return pc.if_else(pc.starts_with(texts, '"'), inner, texts)
