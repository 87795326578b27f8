"""Columns that Arrow holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.arrow import from_numpy, from_strings
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.batches import Coded, Column, Columns, Lists
from gpufpm.reading.entries import Entries

_ZERO = from_strings(["0"])[0]


@frozen(eq=False)
class ArrowColumn(Column):
    array: pa.Array | pa.ChunkedArray

    def take(self, rows: Array) -> Column:
        if not len(rows):
            return Coded.of([])
        if "_coded" in vars(self) and 64 * len(rows) < len(self.array):
            return self._coded.take(rows)
        first = rows.min()  # Arrow joins the chunks before it takes from them
        cells = plain(self.array[first : rows.max() + 1])
        is_stretch = len(cells) == len(rows) and (rows[1:] > rows[:-1]).all()
        return ArrowColumn(cells if is_stretch else take(cells, rows - first))

    def coded(self) -> Coded:
        return self._coded

    @cached_property
    def _coded(self) -> Coded:
        array = self.array
        try:
            if not pa.types.is_dictionary(array.type) or not is_text(array.type.value_type):
                array = plain(array).dictionary_encode()
            array = joined(array)
        except pa.ArrowNotImplementedError:  # such as UUIDs and intervals
            return Coded.of(array.to_pylist())
        try:
            values, indices = array.dictionary.to_pylist(), array.indices.cast(pa.int32())
        except (OverflowError, ValueError) as error:  # such as a date beyond the year 9999
            raise InputError(f"a column of {self.array.type} cannot be read: {error}") from None
        if indices.null_count:
            indices = pc.coalesce(indices, from_numpy(np.array([len(values)], np.int32))[0])
            values.append(None)
        return Coded(to_numpy(indices), values)

    def floats(self) -> Array | None:
        if not (pa.types.is_integer(self.array.type) or pa.types.is_floating(self.array.type)):
            return None
        if pa.types.is_float32(self.array.type):  # 2.55 is meant, not 2.5499999523
            return ArrowColumn(self.array.cast(pa.string()).cast(pa.float64())).floats()
        floats = self.array.cast(pa.float64(), safe=False)
        return to_numpy(pc.coalesce(floats, from_numpy(np.array([np.nan]))[0]))

    def marked(self) -> tuple[Array | None, Coded]:
        array = self.array
        if pa.types.is_string(array.type):  # comparing is several times as fast as coding
            marks = pc.not_equal(array, _ZERO)
        elif pa.types.is_boolean(array.type) or pa.types.is_integer(array.type):
            marks = array.cast(pa.bool_())
        else:
            return super().marked()
        rows = to_numpy(pc.indices_nonzero(marks)).astype(np.int64)
        return rows, ArrowColumn(array.filter(marks)).coded()


@frozen(eq=False)
class Runs(Column):
    """The rows from `bounds[i]` up to `bounds[i + 1]` all hold `cells[i]`."""

    cells: pa.Array
    bounds: Array

    def take(self, rows: Array) -> Column:
        if np.array_equal(rows, self.bounds[:-1]):
            return ArrowColumn(self.cells)
        return ArrowColumn(take(self.cells, self.bounds.searchsorted(rows, "right") - 1))

    def coded(self) -> Coded:
        return self.spelled_out().coded()

    def spelled_out(self) -> ArrowColumn:
        if len(self.cells) == self.bounds[-1]:
            return ArrowColumn(self.cells)
        runs = np.arange(len(self.cells), dtype=np.int32)
        return ArrowColumn(take(self.cells, np.repeat(runs, np.diff(self.bounds))))


def column_of_arrow(array: pa.Array | pa.ChunkedArray) -> Column:
    if not is_list(array.type):
        return ArrowColumn(array)
    zero = from_numpy(np.zeros(1, np.int64))[0]
    lengths = pc.coalesce(pc.list_value_length(array).cast(pa.int64()), zero)
    coded = ArrowColumn(pc.list_flatten(array)).coded()
    return Lists(Entries(Jagged.from_lengths(coded.codes, to_numpy(lengths)), coded.values))


def sampled(fetchers: Mapping[int, Callable[[], Column]], width: int, rows: int) -> Columns:
    """The first rows of a table. Columns that are not fetched, or fit no use, are blank.

    One that is used after all is refused when its rows are read.
    """
    columns: dict[int, Column] = dict.fromkeys(
        range(width), Coded(np.zeros(rows, np.int32), [None])
    )
    for at, fetch in fetchers.items():
        try:
            column = fetch()
            column.entries()
        except (ValueError, TypeError, OverflowError, pa.ArrowException):
            if len(fetchers) == 1:
                raise
        else:
            columns[at] = column
    return Columns(columns, rows)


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
    return "list" in str(kind).partition("<")[0]


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def plain(column: pa.Array | pa.ChunkedArray) -> Any:
    """The same cells in a type that every Arrow function takes."""
    if pa.types.is_run_end_encoded(column.type):
        return plain(pc.run_end_decode(column))
    if pa.types.is_dictionary(column.type) and "extension" not in str(column.type):
        values = plain(pa.nulls(0, column.type.value_type)).type
        return column.cast(pa.dictionary(pa.int32(), values)).cast(values)
    if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.large_string())
    return column
