"""Dataframes: pandas, and anything that exports Arrow."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.baskets import basket_entries, is_basket
from gpufpm.reading.columns import Column, ListEntries, is_list, typed_head
from gpufpm.reading.entries import Entries, clean_label
from gpufpm.reading.grid import Grid
from gpufpm.reading.layouts import Batch, are_present, onehot_entries
from gpufpm.reading.pieces import Piece
from gpufpm.reading.plan import HEAD_ROWS, Head, Plan, fold, head_rows
from gpufpm.reading.settings import Settings

_BYTES_PER_CELL = 4
_LEAST_ROWS = 1024  # below this, a batch costs more in calls than in cells


@dataclass(frozen=True)
class Frame(Grid):
    names: Sequence[Hashable]
    columns: Sequence[Any]  # Arrow arrays, NumPy arrays or pandas arrays
    rows: int

    @property
    def size(self) -> int:
        return _BYTES_PER_CELL * self.rows * len(self.names)

    def head(self) -> Head:
        if all(_numpy_kind(cells) == "b" for cells in self.columns):
            return Head([], names=self.names)  # nothing to look at, in what may be many columns
        stop = head_rows(len(self.names))
        return typed_head(self.names, [_column(column[:stop]) for column in self.columns])

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        wanted = plan.keys + plan.items or plan.needed
        step = max(_LEAST_ROWS, piece_bytes // (_BYTES_PER_CELL * len(wanted)))
        for start in range(0, self.rows, step):
            yield {at: _column(self.columns[at][start : start + step]) for at in wanted}

    def pieces(self, plan: Plan, piece_bytes: int) -> Iterator[Piece]:
        columns = {at: self.columns[at] for at in plan.items}
        if plan.layout == "onehot" and all(
            _numpy_kind(cells) in "biuf" for cells in columns.values()
        ):
            present = [_present_rows(column, at, plan) for at, column in columns.items()]
            return iter([Piece(onehot_entries(present, plan, self.rows))])
        return super().pieces(plan, piece_bytes)


def frame_of(source: Any, settings: Settings) -> Frame:
    if isinstance(source, np.ndarray):
        return Frame(range(source.shape[1]), list(source.T), len(source))
    if hasattr(source, "iloc"):
        return _pandas_frame(source, settings)
    try:
        array = _exported(source)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"Arrow cannot take this {type(source).__name__}: {error}") from None
    if not pa.types.is_struct(array.type):
        if not is_list(array.type):
            raise InputError(
                f"its values are of type {array.type}, not lists, and a string is never a basket"
            )
        return Frame(["items"], [array], len(array))
    return Frame([field.name for field in array.type], array.flatten(), len(array))


def _exported(source: Any) -> pa.ChunkedArray:
    if hasattr(source, "__arrow_c_stream__"):
        return pa.chunked_array(source)
    return pa.chunked_array([pa.array(source)])


def _pandas_frame(frame: Any, settings: Settings) -> Frame:
    if frame.ndim == 1:
        if any(isinstance(cell, str) for cell in frame.head(HEAD_ROWS)):
            raise InputError("a string is never a basket; split each into a list of items")
        frame = frame.to_frame("items")
    names = list(frame.columns)
    columns = [
        column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        for _, column in frame.items()
    ]
    wanted = set(map(fold, (*settings.transaction_column, settings.item_column)))
    for level, name in enumerate(frame.index.names):
        if name is not None and fold(name) in wanted - set(map(fold, names)):
            names.append(name)
            columns.append(frame.index.get_level_values(level).array)
    return Frame(names, columns, len(frame))


def _column(cells: Any) -> Column:
    if isinstance(cells, pa.ChunkedArray):
        return cells
    if hasattr(cells, "sp_index"):
        cells = cells.to_numpy()
    if cells.dtype != object:
        try:
            return pa.array(cells, from_pandas=True)
        except (pa.ArrowException, UnicodeError):
            pass  # such as categories of mixed types
    objects = np.asarray(cells, object).tolist()
    if any(map(is_basket, {type(cell): cell for cell in objects}.values())):
        lists = basket_entries(
            cell if is_basket(cell) or clean_label(cell) else () for cell in objects
        )
        return ListEntries(lists.rows, lists.labels)
    single = Entries.from_lists([objects])
    return Entries(Jagged(single.rows.values, np.arange(len(objects) + 1)), single.labels)


def _numpy_kind(cells: Any) -> str:
    """The kind of the values of a NumPy array or a sparse pandas array, or else "O"."""
    stored = getattr(cells, "sp_values", cells)
    return stored.dtype.kind if isinstance(stored, np.ndarray) else "O"


def _present_rows(cells: Any, column: int, plan: Plan) -> Array:
    """The rows that hold an item. For a sparse column, in time proportional to their number."""
    if hasattr(cells, "sp_index"):
        if not are_present([cells.fill_value], column, plan)[0]:
            return np.asarray(cells.sp_index.indices[_present_rows(cells.sp_values, column, plan)])
        cells = cells.to_numpy()
    rows = np.flatnonzero(cells)
    if cells.dtype == bool:
        return rows
    values, codes = np.unique(cells[rows], return_inverse=True)
    return np.asarray(rows[are_present(values.tolist(), column, plan)[codes]])
