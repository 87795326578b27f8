"""Blocks of delimited text, parsed by Arrow."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpufpm.model.arrow import from_strings
from gpufpm.model.jagged import Array
from gpufpm.reading.columns import entries_of, is_blank, take, to_numpy
from gpufpm.reading.entries import Entries
from gpufpm.reading.layouts import Batch
from gpufpm.reading.plan import Plan, trim_row

_TASKS_PER_CORE = 2
_LEAST_TASK_BYTES = 1 << 20


def split_lines(text: bytes, separator: str) -> Entries:
    """The cells of each line that is not blank. The text holds no quote."""
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    buffers = [None, pa.py_buffer(np.concatenate([[0], ends])), pa.py_buffer(text)]
    lines = pa.Array.from_buffers(pa.large_string(), len(ends), buffers)
    cells = entries_of(pc.split_pattern(lines, separator))
    filled = np.array([bool(label.strip()) for label in cells.labels])[cells.rows.values]
    kept = np.logical_or.reduceat(filled, cells.rows.offsets[:-1])
    return cells if kept.all() else Entries(cells.rows.take(kept), cells.labels)


def parse_columns(text: bytes, separator: str, plan: Plan) -> Batch | None:
    """The needed columns of the rows with data. None unless all rows have the table's width."""
    first_line = text[: text.find(b"\n")]
    width = len(plan.names)
    padded = width if b'"' in first_line else max(width, first_line.count(separator.encode()) + 1)
    wanted = [*plan.needed, *range(width, padded)]
    task_bytes = max(len(text) // (_TASKS_PER_CORE * pa.cpu_count()) + 1, _LEAST_TASK_BYTES)
    types = dict.fromkeys(wanted, pa.string())
    if plan.keys:  # so that Arrow codes the items on every core
        types[plan.items[0]] = pa.dictionary(pa.int32(), pa.string())
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=list(map(str, range(padded))), block_size=task_bytes),
            csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in text),
            csv.ConvertOptions(
                check_utf8=False,
                column_types={str(at): kind for at, kind in types.items()},
                include_columns=list(map(str, wanted)),
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = dict(zip(wanted, table.columns, strict=True))
    if not all(is_blank(columns.pop(at)).all() for at in range(width, padded)):
        return None

    void = np.zeros(len(table), bool) if plan.keys else _blank_rows(columns)
    void[_repeated_headers(columns, plan)] = True
    if void.all():
        return {}
    return {at: take(column, ~void) for at, column in columns.items()} if void.any() else columns


def _blank_rows(columns: dict[int, pa.ChunkedArray]) -> Array:
    first, *others = columns.values()
    blank = is_blank(first)
    for column in others:
        if blank.any():
            blank &= is_blank(column)
    return blank


def _repeated_headers(columns: dict[int, pa.ChunkedArray], plan: Plan) -> list[int]:
    if not plan.header:
        return []
    header = [plan.header[at] for at in columns]
    telling = plan.keys[0] if plan.keys else max(columns)
    matches = pc.equal(columns[telling], from_strings(plan.header)[telling])
    return [
        row
        for row in to_numpy(pc.indices_nonzero(matches)).tolist()
        if trim_row(column[row].as_py() for column in columns.values()) == header
    ]
