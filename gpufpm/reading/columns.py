"""The columns of a table, as Arrow arrays or as coded Python objects."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.errors import InputError
from gpufpm.model.arrow import from_numpy
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.entries import Entries, cell_text, clean_label
from gpufpm.reading.plan import Head, trim_row

# Entries stand in for what Arrow cannot hold: mixed types, and any Python object.
Column: TypeAlias = "pa.Array | pa.ChunkedArray | Entries"


class ListEntries(Entries):
    """A column whose cells are whole baskets."""


@dataclass(frozen=True)
class Coded:
    """Cell i is `values[codes[i]]`."""

    codes: Array
    values: Sequence[Any]


def joined(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks <= 1:  # Arrow would copy one chunk, and import pandas for none
        return array.chunk(0) if array.num_chunks else pa.nulls(0, array.type)
    return array.combine_chunks()


def to_numpy(array: pa.Array | pa.ChunkedArray) -> Array:
    """Numbers or flags without nulls. Unlike Arrow's own method, this does not import pandas."""
    array = joined(array)
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    dtype = np.dtype(str(array.type).replace("double", "float64"))
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def take(array: pa.Array | pa.ChunkedArray, rows: Array) -> Any:
    """The cells at these indices, or where this mask is true."""
    return array.take(from_numpy(np.flatnonzero(rows) if rows.dtype == bool else rows))


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_type")


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def plain(column: pa.Array | pa.ChunkedArray) -> Any:
    """The same cells in a type that every Arrow function takes."""
    if pa.types.is_dictionary(column.type):
        values = plain(pa.nulls(0, column.type.value_type)).type
        return column.cast(pa.dictionary(pa.int32(), values)).cast(values)
    if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.large_string())
    return column


def encode(column: Column) -> Coded:
    """A column of single values. A null is None."""
    if isinstance(column, Entries):
        codes = np.full(len(column.rows), len(column.labels), np.int32)
        codes[column.rows.lengths > 0] = column.rows.values
        return Coded(codes, [*column.labels, None])
    try:
        if not pa.types.is_dictionary(column.type) or not is_text(column.type.value_type):
            column = plain(column).dictionary_encode()
        column = joined(column)
    except pa.ArrowNotImplementedError:
        raise InputError(f"values of type {column.type} cannot be items or keys") from None
    values, indices = column.dictionary.to_pylist(), column.indices.cast(pa.int32())
    if indices.null_count:
        indices = pc.coalesce(indices, from_numpy(np.array([len(values)], np.int32))[0])
        values.append(None)
    return Coded(to_numpy(indices), values)


def entries_of(column: Column) -> Entries:
    """A row for each cell: its value, or the values of its list."""
    if isinstance(column, Entries):
        return column
    if not is_list(column.type):
        coded = encode(column)
        return Entries(Jagged(coded.codes, np.arange(len(coded.codes) + 1)), coded.values)
    zero = from_numpy(np.zeros(1, np.int64))[0]
    lengths = pc.coalesce(pc.list_value_length(column).cast(pa.int64()), zero)
    coded = encode(pc.list_flatten(column))
    return Entries(Jagged.from_lengths(coded.codes, to_numpy(lengths)), coded.values)


def is_blank(texts: pa.Array | pa.ChunkedArray) -> Array:
    return ~to_numpy(pc.binary_length(pc.utf8_trim_whitespace(texts))).astype(bool)


def typed_head(names: Sequence[Hashable], columns: Sequence[Column]) -> Head:
    """The head of a table that names its own columns, from their first rows."""
    lists = [at for at, column in enumerate(columns) if holds_lists(column)]
    texts = list(map(_texts, columns))
    rows = [row for row in map(trim_row, zip(*texts, strict=True)) if row]
    return Head(rows, names=names, list_columns=lists)


def holds_lists(column: Column) -> bool:
    return isinstance(column, ListEntries) if isinstance(column, Entries) else is_list(column.type)


def _texts(column: Column) -> list[str]:
    if isinstance(column, Entries):
        cells = [column.labels[row[0]] if row else None for row in column.rows.tuples()]
    else:
        cells = column.to_pylist()
    return [cell_text(clean_label(cell)) for cell in cells]
