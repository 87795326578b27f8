"""Results as Parquet, with the facts of their run in the file's metadata."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from gpufpm.columns import MEASURES
from gpufpm.errors import OutputError
from gpufpm.files.cells import json_text
from gpufpm.files.facts import Saved, all_facts, shared_facts, stated_facts
from gpufpm.files.files import write_all
from gpufpm.files.lines import pieces
from gpufpm.files.row_groups import JoinedFile
from gpufpm.model.arrow import from_objects
from gpufpm.model.collection import Collection
from gpufpm.model.result import Result
from gpufpm.threads import in_advance

_METADATA_KEY = b"gpufpm"
_FOUND_KEY = b"gpufpm.found"  # apart, since a stream knows it only at its end
_ROWS_A_GROUP = 1 << 17
_VALUES_AT_ONCE = 1 << 14
_ROWS_AT_ONCE = 1 << 16
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")  # as pandas and Dask store one


def write_parquet(first: Result, batches: Iterable[Result], file: BinaryIO) -> None:
    """Write `batches`, of which `first` is one."""
    facts = opening = all_facts(first)
    # Arrow encodes a column a sixth faster if it cannot have missing values.
    fields = stored_schema(first)
    schema = pa.schema(each if each.name in first.added else _required(each) for each in fields)
    found = None

    def groups() -> Iterator[Result]:
        nonlocal facts, found
        for batch in batches:
            facts = shared_facts(facts, all_facts(batch))
            found = found if batch.run.found is None else batch.run.found
            yield from pieces(batch, _ROWS_A_GROUP)

    joined = JoinedFile()
    with _refusing_odd_types():
        encode = partial(_encoded, schema, _with_dictionaries(schema))
        with closing(in_advance(encode, groups())) as files:
            write_all(map(joined.pages, files), file)
    is_one_run = facts == opening
    later = {_FOUND_KEY: str(found)} if is_one_run and found is not None else {}
    empty = _without_rows(schema.with_metadata({_METADATA_KEY: json_text(facts)}), later)
    write_all([joined.ending(memoryview(empty))], file)


def _required(field: pa.Field) -> pa.Field:
    if pa.types.is_list(field.type):
        field = field.with_type(pa.list_(_required(field.type.value_field)))
    return field.with_nullable(False)


def _with_dictionaries(schema: pa.Schema) -> list[str]:
    """Not the measures: they have so many values that one saves little and costs much."""
    leaves = pq.read_metadata(pa.BufferReader(_without_rows(schema, {}))).schema
    return [leaf.path for leaf in leaves if leaf.path == "support" or leaf.path not in MEASURES]


def _encoded(schema: pa.Schema, with_dictionaries: list[str], rows: Result) -> memoryview:
    """A file of these rows alone."""
    pq.write_table(
        rows.to_arrow().cast(schema),
        file := pa.BufferOutputStream(),
        use_dictionary=with_dictionaries,
        write_batch_size=_VALUES_AT_ONCE,
        store_schema=False,
        write_statistics=False,
        write_page_index=False,
    )
    return memoryview(file.getvalue())


def _without_rows(schema: pa.Schema, metadata: dict[bytes, str]) -> pa.Buffer:
    with pq.ParquetWriter(file := pa.BufferOutputStream(), schema) as writer:
        writer.add_key_value_metadata(metadata)
    return file.getvalue()


def stored_schema(table: Collection) -> pa.Schema:
    kind = table.labels.array.type
    if pa.types.is_nested(kind):
        raise OutputError(f"parquet cannot hold the label {table.labels[0]!r}: give it as text")
    # Parquet makes its own dictionaries; Arrow's would put every label in every row group.
    types = {name: from_objects(cells).type for name, cells in table.added.items()}
    return pa.schema(
        field.with_type(types.get(field.name) or _with_labels_as(kind, field.type))
        for field in table.head(0).to_arrow().schema
    )


def _with_labels_as(label: pa.DataType, kind: pa.DataType) -> pa.DataType:
    if not pa.types.is_list(kind):
        return kind
    is_nested = pa.types.is_list(kind.value_type)
    return pa.list_(pa.list_(label) if is_nested else label)


@contextmanager
def _refusing_odd_types() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise OutputError(f"parquet cannot hold a column; give it as text ({error})") from None


def open_parquet(path: Path) -> Saved:
    file = pq.ParquetFile(path)
    metadata = file.metadata.metadata or {}
    facts = stated_facts(metadata.get(_METADATA_KEY, b"{}"))
    if _FOUND_KEY in metadata:
        facts["found"] = int(metadata[_FOUND_KEY])
    names = [name for name in file.schema_arrow.names if not name.startswith(_UNNAMED_INDEX)]

    def batches() -> Iterator[dict[str, Any]]:
        with file:
            if not file.metadata.num_rows:  # older versions of pyarrow fail without row groups
                yield {name: [] for name in names}
                return
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                yield {name: batch.column(name) for name in names}

    return Saved(facts, batches())
