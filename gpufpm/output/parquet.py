"""Results as Parquet, with the facts of their run in the file's metadata."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from gpufpm.errors import OutputError
from gpufpm.model.arrow import from_objects
from gpufpm.model.collection import Collection
from gpufpm.model.result import Result
from gpufpm.output.cells import json_text
from gpufpm.output.facts import all_facts, shared_facts
from gpufpm.output.lines import pieces

METADATA_KEY = b"gpufpm"
FOUND_KEY = b"gpufpm.found"  # apart, since a stream knows it only at its end
_ROWS_A_GROUP = 1 << 18


def write_parquet(first: Result, batches: Iterable[Result], file: BinaryIO) -> None:
    """Write `batches`, of which `first` is one."""
    facts = opening = all_facts(first)
    schema = stored_schema(first).with_metadata({METADATA_KEY: json_text(opening)})
    with _refusing_odd_types(), pq.ParquetWriter(file, schema, write_statistics=False) as writer:
        found: int | None = None
        for batch in batches:
            facts = shared_facts(facts, all_facts(batch))
            found = found if batch.run.found is None else batch.run.found
            for part in pieces(batch, _ROWS_A_GROUP):
                writer.write_table(part.to_arrow().cast(schema))
        if facts != opening:  # they are of several runs
            writer.add_key_value_metadata({METADATA_KEY: json_text(facts)})
        elif found is not None:
            writer.add_key_value_metadata({FOUND_KEY: str(found)})


def stored_schema(table: Collection) -> pa.Schema:
    kind = table.labels.array.type
    if pa.types.is_nested(kind):
        raise OutputError(f"parquet cannot hold the label {table.labels[0]!r}: give it as text")
    # Parquet makes its own dictionaries; Arrow's would put every label in every row group.
    types = {name: from_objects(cells).type for name, cells in table.added.items()}
    return pa.schema(
        field.with_type(
            types.get(field.name, pa.list_(kind) if pa.types.is_list(field.type) else field.type)
        )
        for field in table.head(0).to_arrow().schema
    )


@contextmanager
def _refusing_odd_types() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise OutputError(f"parquet cannot hold a column; give it as text ({error})") from None
