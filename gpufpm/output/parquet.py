"""Results as Parquet, with the facts of their run in the file's metadata."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from gpufpm.errors import OutputError
from gpufpm.model.collection import Collection
from gpufpm.model.result import Result
from gpufpm.output.lines import pieces
from gpufpm.output.syntax import version_of

METADATA_KEY = b"gpufpm"
FOUND_KEY = b"gpufpm.found"  # apart, since a stream knows it only at its end
RUN_FACTS = ("transactions", "min_count", "target", "min_len", "max_len", "top_k", "algorithm")
LABEL_FACTS = ("include", "exclude")
_ROWS_A_GROUP = 1 << 18


def write_parquet(first: Result, batches: Iterable[Result], file: BinaryIO) -> None:
    """Write `batches`, of which `first` is one."""
    schema = stored_schema(first).with_metadata({METADATA_KEY: _facts(first)})
    with pq.ParquetWriter(file, schema, write_statistics=False) as writer:
        for batch in batches:
            for part in pieces(batch, _ROWS_A_GROUP):
                writer.write_table(part.to_arrow().cast(schema))
            if batch.run.found is not None:
                writer.add_key_value_metadata({FOUND_KEY: str(batch.run.found)})


def stored_schema(table: Collection) -> pa.Schema:
    kind = table.labels.array.type
    if pa.types.is_nested(kind):
        raise OutputError(f"parquet cannot hold the label {table.labels[0]!r}: give it as text")
    # Parquet makes its own dictionaries; Arrow's would put every label in every row group.
    return pa.schema(
        field.with_type(pa.list_(kind)) if pa.types.is_list(field.type) else field
        for field in table.head(0).to_arrow().schema
    )


def _facts(result: Result) -> str:
    facts = {name: getattr(result.run, name) for name in RUN_FACTS + LABEL_FACTS}
    return json.dumps({"version": version_of(result), **facts}, default=_plain)


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)
