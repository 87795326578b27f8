"""Recommendations and evaluations as csv, jsonl or parquet, for other programs to read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from gpufpm.files.cells import csv_cell, json_text
from gpufpm.files.files import write_all
from gpufpm.files.numerals import Numerals
from gpufpm.model.column_types import Held, as_list
from gpufpm.model.jagged import Array
from gpufpm.model.records import Records

_ROWS_AT_ONCE = 1 << 16


def write_records(first: Records, batches: Iterable[Records], file: BinaryIO, format: str) -> None:
    """Write `batches`, of which `first` is one."""
    names, parts = first._names(), _parts(batches)
    if format == "parquet":
        _write_parquet(first, parts, file)
    elif format == "csv":
        write_all([f"{','.join(map(csv_cell, names))}\n".encode()], file)
        line = ",".join(["%b"] * len(names))
        write_all((_lines(part, line, csv_cell, Numerals) for part in parts), file)
    else:
        line = "{" + ",".join(f"{json_text(name)}:%b" for name in names) + "}"
        numerals = partial(Numerals, infinite=b"null", undefined=b"null")
        write_all((_lines(part, line, json_text, numerals) for part in parts), file)


def _parts(batches: Iterable[Records]) -> Iterator[Records]:
    for batch in batches:
        for start in range(0, len(batch), _ROWS_AT_ONCE):
            yield batch[start : start + _ROWS_AT_ONCE]


def _lines(
    part: Records, line: str, spell: Callable[[Any], str], numerals: Callable[[Array], Numerals]
) -> bytes:
    def texts(column: Held) -> Iterable[bytes]:
        if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
            return list(numerals(column).texts().tolist())
        cells = as_list(column, part.labels)
        spelled = {cell: spell(cell).encode() for cell in set(cells)}  # carts share their rules
        return map(spelled.__getitem__, cells)

    rows = zip(*map(texts, part._held_columns().values()), strict=True)
    return b"".join(map(f"{line}\n".encode().__mod__, rows))


def _write_parquet(first: Records, parts: Iterable[Records], file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from gpufpm.files.parquet import stored_schema

    # Arrow's dictionaries would put every label in every row group.
    schema = pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in stored_schema(first)
    )
    with pq.ParquetWriter(file, schema) as writer:
        for part in parts:
            writer.write_table(part.to_arrow().cast(schema))
