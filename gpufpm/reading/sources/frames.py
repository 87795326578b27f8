"""Dataframes: pandas, two-dimensional arrays, and anything that exports Arrow."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.options.reading import Settings
from gpufpm.reading.arrow_columns import column_of_arrow, is_list, sampled
from gpufpm.reading.batches import Coded, Column, Columns, Lists
from gpufpm.reading.entries import clean_label
from gpufpm.reading.plan import Plan, columns_in_use
from gpufpm.reading.sample import Sample
from gpufpm.reading.sources.grid import Grid, sample_rows
from gpufpm.reading.sources.lists import basket_entries, is_basket

_BYTES_PER_CELL = 4
_LEAST_ROWS = 1024  # below this, a batch costs more in calls than in cells


@frozen
class Frame(Grid):
    names: Sequence[Hashable]
    columns: Sequence[Any]  # Arrow arrays, NumPy arrays, or series of pandas or Polars
    rows: int
    aside: tuple[int, ...] = ()
    is_array: bool = False
    skipped: int = 0

    def under(self, settings: Settings) -> Grid:
        settings.forbid("a dataframe or an array", "header")
        super().under(settings)
        if not (settings.skip_rows or settings.skip_footer):
            return self
        kept = range(settings.skip_rows or 0, max(self.rows - (settings.skip_footer or 0), 0))
        columns = [cells[kept.start : kept.stop] for cells in self.columns]
        return replace(self, columns=columns, rows=len(kept), skipped=kept.start)

    def sample(self) -> Sample:
        return self.sample_for(Settings())

    def sample_for(self, settings: Settings) -> Sample:
        used = columns_in_use(self.names, settings)
        rows = min(sample_rows(len(self.names)), self.rows)
        if all(_numpy_kind(cells) == "b" for cells in self.columns):
            rows = 0  # nothing to look at, in what may be many columns
        fetchers = {at: partial(_column, self.columns[at][:rows]) for at in used if rows}
        batch = sampled(fetchers, len(self.names), rows)
        if self.is_array:
            return Sample(
                batch,
                rows == self.rows,
                self.names,
                holds="numbers",
                unit="row",
                skipped=self.skipped,
            )
        return Sample(
            batch, rows == self.rows, self.names, self.aside, unit="row", skipped=self.skipped
        )

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Columns]:
        columns = {at: self.columns[at] for at in plan.used}
        if plan.layout == "onehot" and all(_numpy_kind(columns[at]) in "biuf" for at in plan.items):
            flags: dict[int, Column] = {at: _Numbers(columns.pop(at)) for at in plan.items}
            yield Columns(flags | {at: _column(cells) for at, cells in columns.items()}, self.rows)
            return
        step = max(_LEAST_ROWS, piece_bytes // (_BYTES_PER_CELL * len(columns)))
        for start in range(0, self.rows, step):
            batch = {at: _column(cells[start : start + step]) for at, cells in columns.items()}
            yield Columns(batch, min(step, self.rows - start))


@frozen(eq=False)
class _Numbers(Column):
    """Flags or quantities. A sparse column takes time in proportion to what it stores."""

    cells: Any

    def take(self, rows: Array) -> Column:
        return _Numbers(self.cells[rows])

    def coded(self) -> Coded:
        return Coded.of(np.asarray(self.cells).tolist())

    def marked(self) -> tuple[Array | None, Coded]:
        sparse = hasattr(self.cells, "sp_index") and not clean_label(self.cells.fill_value)
        cells = self.cells.sp_values if sparse else np.asarray(self.cells)
        if cells.dtype == bool:
            rows = np.flatnonzero(cells)
            values, codes = np.ones(1, bool), np.zeros_like(rows)
        else:
            rows = np.flatnonzero(cells != 0)  # several times as fast as on the numbers
            values, codes = np.unique(cells[rows], return_inverse=True)
        return self.cells.sp_index.indices[rows] if sparse else rows, Coded(codes, values.tolist())


def frame_of(source: Any) -> Frame:
    if isinstance(source, Frame):
        return source
    if isinstance(source, np.ndarray):
        if source.dtype.names:
            return Frame(source.dtype.names, [source[at] for at in source.dtype.names], len(source))
        source = source if np.ma.isMaskedArray(source) else np.asarray(source)
        columns = list(source.T)
        return Frame(range(len(columns)), columns, len(source), (), source.dtype.kind in "biuf")
    if hasattr(source, "iloc"):
        return _pandas_frame(source)
    if hasattr(type(source), "get_columns"):  # Polars would convert every column, used or not
        return Frame(source.columns, source.get_columns(), len(source))
    try:
        streams = hasattr(source, "__arrow_c_stream__")
        array = pa.chunked_array(source if streams else [pa.array(source)])
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"Arrow cannot take this {type(source).__name__}: {error}") from None
    if is_list(array.type):
        return Frame(["items"], [array], len(array))
    if not pa.types.is_struct(array.type):
        raise InputError(f"its values are of type {array.type}, and a string is never a basket")
    names = [field.name for field in array.type]
    stored = getattr(getattr(source, "schema", None), "pandas_metadata", None) or {}
    index = tuple(at for at, name in enumerate(names) if name in stored.get("index_columns", ()))
    return Frame(names, array.flatten(), len(array), index)


def _pandas_frame(frame: Any) -> Frame:
    if frame.ndim == 1:
        if any(isinstance(cell, str) for cell in frame.head(_LEAST_ROWS)):
            raise InputError("a string is never a basket; split each into a list of items")
        frame = frame.to_frame("items")
    names = list(frame.columns)
    columns = [
        column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        for _, column in frame.items()
    ]
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in names:
            names.append(name)
            columns.append(frame.index.get_level_values(level).array)
    return Frame(names, columns, len(frame), tuple(range(frame.shape[1], len(names))))


def _column(cells: Any) -> Column:
    if isinstance(cells, pa.ChunkedArray):
        return column_of_arrow(cells)
    if hasattr(cells, "__arrow_c_stream__") and hasattr(cells, "to_list"):  # of Polars
        if str(cells.dtype) not in ("Object", "Int128", "UInt128"):
            return column_of_arrow(pa.chunked_array(cells))
        cells = np.fromiter(cells.to_list(), object, len(cells))
    if hasattr(cells, "categories"):
        values = [*cells.categories, None]
        return Coded(cells.codes.astype(np.int32) % len(values), values).take(np.arange(len(cells)))
    if hasattr(cells, "sp_index"):
        cells = cells.to_numpy()
    if cells.dtype != object:
        with suppress(pa.ArrowException, UnicodeError):
            array = pa.array(cells, from_pandas=True)
            if not isinstance(array.type, pa.ExtensionType):  # or a period would be a number
                return column_of_arrow(array)
    objects = (cells if isinstance(cells, np.ndarray) else np.asarray(cells, object)).tolist()
    if any(map(is_basket, {type(cell): cell for cell in objects}.values())):
        return Lists(
            basket_entries(cell if is_basket(cell) or clean_label(cell) else () for cell in objects)
        )
    return Coded.of(objects)


def _numpy_kind(cells: Any) -> str:
    """The kind of the values of a plain NumPy array or a sparse pandas array, or else "O"."""
    stored = getattr(cells, "sp_values", cells)
    return stored.dtype.kind if type(stored) is np.ndarray else "O"
