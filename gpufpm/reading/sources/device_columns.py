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

_SAMPLE_ROWS = 10_000


def columns_on_device(separator: str, plan: Plan, text: Text) -> Columns:
    """Keys, and what their baskets carry, tend to run. Items and values tend to recur."""
    cut = text.columns(separator, len(plan.names), plan.needed)
    found = dict(zip(plan.needed, cut, strict=True))
    is_a_pair = len(plan.keys) == len(plan.items) == 1 and len(found) == 2 and not plan.carried
    if is_a_pair and _are_shuffled(text, found[plan.keys[0]]):
        key, item = plan.keys[0], plan.items[0]
        items = _coded(text.slots(found[item], separator))
        keys, items = _grouped(text.slots(found[key], separator), items)
        return Columns({key: keys, item: items}, text.lines)
    columns: dict[int, Column] = {}
    for at, cells in found.items():
        if at in plan.keys or at not in plan.items + plan.values:
            starts, texts = text.runs(cells)
            columns[at] = Runs(_unquoted(texts), np.append(starts, text.lines))
        else:
            columns[at] = _coded(text.slots(cells, separator))
    return Columns(columns, text.lines)


def _are_shuffled(text: Text, cells: Array) -> bool:
    sample = cells[:_SAMPLE_ROWS]
    return 4 * len(text.runs(sample)[0]) > 3 * len(sample)


def _grouped(keys: Slots, items: Coded) -> tuple[Runs, Coded]:
    """The rows of each key together, in the order in which the keys first appear.

    The last row stays last: it may be a total, or a basket may run on from it into the next file.
    """
    numbers = keys.coded(np.arange(len(keys.used)))
    firsts = np.full(len(keys.used), len(numbers), np.int32)
    np.minimum.at(firsts, numbers, np.arange(len(numbers), dtype=np.int32))
    pairs = np.empty(len(numbers), "<u8")
    codes, owners = pairs.view("<i4").reshape(-1, 2).T
    codes[:], owners[:] = items.codes, firsts.take(numbers)
    owners[-1] = len(numbers) - 1
    pairs.sort()
    bounds = np.flatnonzero(np.concatenate([[True], owners[1:] != owners[:-1], [True]]))
    runs = Runs(take(_unquoted(keys.texts), numbers[owners[bounds[:-1]]]), bounds)
    return runs, Coded(codes.copy(), items.values, all_used=True)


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
