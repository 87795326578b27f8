"""The columns of a long CSV, cut and coded on a device."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.arrow_columns import Runs, take, to_numpy
from gpufpm.reading.batches import Coded, Column, Columns
from gpufpm.reading.device_text import Slots, Text
from gpufpm.reading.layouts.plan import Plan

_SAMPLE_ROWS = 10_000


def columns_on_device(separator: str, plan: Plan, text: Text) -> Columns:
    found = dict(
        zip(plan.needed, text.columns(separator, len(plan.names), plan.needed), strict=True)
    )
    coded = {at: _coded(text.slots(found[at], separator)) for at in found if at not in plan.keys}
    columns: dict[int, Column] = {**coded}
    for at in plan.keys:
        sample = found[at][:_SAMPLE_ROWS]
        if plan.needed[2:] or 4 * len(text.runs(sample)[0]) < 3 * len(sample):
            starts, texts = text.runs(found[at])
            columns[at] = Runs(_unquoted(texts), np.append(starts, text.lines))
        else:
            ((item, items),) = coded.items()
            columns[at], columns[item] = _grouped(text.slots(found[at], separator), items)
    return Columns(columns, text.lines)


def _coded(slots: Slots) -> Coded:
    """With its values in order, which Arrow finds sooner than Python."""
    texts = _unquoted(slots.texts)
    order = to_numpy(pc.sort_indices(texts)).astype(np.int64)
    return Coded(slots.coded(_places(order)), take(texts, order).to_pylist(), all_used=True)


def _grouped(keys: Slots, items: Coded) -> tuple[Runs, Coded]:
    """The rows of each key together, in the order in which the keys first appear."""
    numbers = keys.coded(np.arange(len(keys.used)))
    firsts = np.full(len(keys.used), len(numbers), np.int32)
    np.minimum.at(firsts, numbers, np.arange(len(numbers), dtype=np.int32))
    pairs = np.empty(len(numbers), "<u8")
    codes, owners = pairs.view("<i4").reshape(-1, 2).T
    codes[:], owners[:] = items.codes, firsts.take(numbers)
    pairs.sort()
    bounds = np.flatnonzero(np.concatenate([[True], owners[1:] != owners[:-1], [True]]))
    runs = Runs(take(_unquoted(keys.texts), numbers[owners[bounds[:-1]]]), bounds)
    return runs, Coded(codes.copy(), items.values, all_used=True)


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
