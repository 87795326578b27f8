"""Blocks of delimited text, parsed by Arrow."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpufpm.model.jagged import Array
from gpufpm.reading.arrow_columns import ArrowColumn, column_of_arrow, to_numpy
from gpufpm.reading.batches import Columns, Rows
from gpufpm.reading.plan import Plan
from gpufpm.reading.sources.files import Block

_TASKS_PER_CORE = 2
_LEAST_TASK_BYTES = 1 << 20


def split_lines(block: Block, separator: str) -> Rows:
    """The cells of each line that is not blank. The text holds no quote."""
    text = block.with_line_feeds()
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    buffers = [None, pa.py_buffer(np.concatenate([[0], ends])), pa.py_buffer(text)]
    lines = pa.Array.from_buffers(pa.large_string(), len(ends), buffers)
    cells = column_of_arrow(pc.split_pattern(lines, separator)).entries()
    filled = np.array([bool(label.strip()) for label in cells.labels])[cells.rows.values]
    kept = np.logical_or.reduceat(filled, cells.rows.offsets[:-1])
    return Rows(cells if kept.all() else cells.take(kept))


def parse_columns(text: bytes, separator: str, plan: Plan) -> Columns | None:
    """The needed columns of the rows with data. None unless all rows have the table's width."""
    first_line = text[: re.search(b"[\r\n]|$", text).start()]  # type: ignore[union-attr]
    width = len(plan.names)
    padded = width if b'"' in first_line else max(width, first_line.count(separator.encode()) + 1)
    wanted = [*plan.needed, *range(width, padded)]
    task_bytes = max(len(text) // (_TASKS_PER_CORE * pa.cpu_count()) + 1, _LEAST_TASK_BYTES)
    types = dict.fromkeys(wanted, pa.string())
    if plan.keys and plan.items:  # so that Arrow codes the items on every core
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
    # pyarrow up to 25 crashes on the columns of a table without rows.
    if not len(table) or not all(_is_blank(columns.pop(at)).all() for at in range(width, padded)):
        return None
    batch = Columns({at: ArrowColumn(column) for at, column in columns.items()}, len(table))
    # Rows without a key are for the layout to judge.
    blank = np.full(len(table), not (plan.keys or plan.counts_blank_rows))
    for column in columns.values():
        if blank.any():
            blank &= _is_blank(column)
    return batch.take(np.flatnonzero(~blank)) if blank.any() else batch


def _is_blank(texts: pa.ChunkedArray) -> Array:
    return ~to_numpy(pc.binary_length(pc.utf8_trim_whitespace(texts))).astype(bool)
