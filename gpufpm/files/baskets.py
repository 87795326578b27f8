"""Baskets as a table that `read` takes back whole. reading/layouts/saved.py is the other end."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpufpm.columns import BASKET_COLUMNS, BASKETS_VERSION, CATALOG_METADATA
from gpufpm.errors import OutputError
from gpufpm.files.cells import json_text
from gpufpm.files.files import write_all
from gpufpm.files.jsonl import JsonLines
from gpufpm.files.parquet import stored_schema
from gpufpm.model.arrow import from_numpy
from gpufpm.model.jagged import spans
from gpufpm.model.transactions import Transactions

_ITEMS_AT_ONCE = 1 << 20


def write_baskets(
    first: Transactions, batches: Iterable[Transactions], file: BinaryIO, format: str
) -> None:
    """Write `batches`, of which `first` is one, as csv or parquet."""
    parts, names = _parts(batches), [*first._names(), BASKET_COLUMNS[-1]]
    if format == "csv":
        write_all([f"{','.join(names)}\n".encode()], file)
        write_all(map(_lines, parts), file)
        return
    schema = stored_schema(first).append(pa.field(names[-1], pa.int8()))
    if catalog := first.labels.catalog:
        schema = schema.with_metadata({CATALOG_METADATA: json_text(catalog.as_json())})
    with pq.ParquetWriter(file, schema, write_statistics=False) as writer:
        for part in parts:
            if catalog and not catalog.equals(part.labels.catalog):
                raise OutputError("the batches of one file must have one catalog: write several")
            version = from_numpy(np.full(len(part), BASKETS_VERSION, np.int8))
            writer.write_table(part.to_arrow().append_column(names[-1], version).cast(schema))


def _parts(batches: Iterable[Transactions]) -> Iterator[Transactions]:
    for batch in batches:
        for start, stop in spans(batch.baskets.offsets, _ITEMS_AT_ONCE):
            yield batch[start:stop]


def _lines(part: Transactions) -> bytes:
    """Each cell is JSON, whose quote or bracket keeps a spreadsheet from evaluating it."""
    syntax, spelled = JsonLines(), np.empty(len(part.labels), object)
    for code in np.unique(part.baskets.values).tolist():
        if (text := syntax.label(label := part.labels[code])) is None:
            raise OutputError(f"csv cannot hold the label {label!r}: {syntax.holds}")
        spelled[code] = text.decode()
    carried = (part._column(name) for name in part._names()[2:])
    columns = [
        map(json_text, part._ids.to_arrow().to_pylist()),
        (f"[{','.join(items)}]" for items in part.baskets.map(spelled).tuples()),
        *(map(json_text, np.asarray(cells).tolist()) for cells in carried),
        [BASKETS_VERSION] * len(part),
    ]
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows(zip(*columns, strict=True))
    return lines.getvalue().encode()
