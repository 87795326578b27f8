"""Recommendations and evaluations as csv, jsonl or parquet, for other programs to read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from gpufpm.files.cells import csv_cell, json_text
from gpufpm.files.files import write_all
from gpufpm.model.column_types import as_list
from gpufpm.model.records import Records

_ROWS_AT_ONCE = 1 << 16


def write_records(first: Records, batches: Iterable[Records], file: BinaryIO, format: str) -> None:
    """Write `batches`, of which `first` is one."""
    names, parts = first._names(), _parts(batches)
    if format == "parquet":
        _write_parquet(first, parts, file)
    elif format == "csv":
        write_all([f"{','.join(map(csv_cell, names))}\n".encode()], file)
        write_all((_lines(part, csv_cell, ",".join(["{}"] * len(names))) for part in parts), file)
    else:
        line = "{{" + ",".join(f"{json_text(name)}:{{}}" for name in names) + "}}"
        write_all((_lines(part, json_text, line) for part in parts), file)


def _parts(batches: Iterable[Records]) -> Iterator[Records]:
    for batch in batches:
        for start in range(0, len(batch), _ROWS_AT_ONCE):
            yield batch[start : start + _ROWS_AT_ONCE]


def _lines(part: Records, spell: Any, line: str) -> bytes:
    """Carts share their rules, so most cells repeat, and each is spelled once."""
    columns = []
    for column in part._held_columns().values():
        cells = as_list(column, part.labels)
        texts = {cell: spell(cell) for cell in set(cells)}
        columns.append(map(texts.__getitem__, cells))
    return "".join(map(f"{line}\n".format, *columns)).encode()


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
