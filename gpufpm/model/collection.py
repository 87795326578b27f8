"""What baskets, itemsets and rules have in common: they are tables, and behave as collections."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

import numpy as np

from gpufpm import _unpickle
from gpufpm.columns import FURTHER
from gpufpm.errors import NoColumnError, optional_module
from gpufpm.memory import require_memory
from gpufpm.model.arrow import arrow_text, from_numpy, from_objects
from gpufpm.model.jagged import Array, Jagged, Rows, spans
from gpufpm.model.labels import Labels
from gpufpm.pickles import Reduced, reduced

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    import typing_extensions

    Row = typing_extensions.TypeVar("Row", default=Any)
else:
    Row = TypeVar("Row")
Cells = Jagged | Array
"""A column: sets of items as rows of codes, or numbers."""

_VALUES_AT_ONCE = 1 << 16
_PRINTED_ROWS = 10
_NOTEBOOK_ROWS = 20
_TUPLE_BYTES = 80  # with its place in a list and in a frame, and without its labels
_IN_PARTS = "take a part first, with a slice or `filter`"


@dataclass(frozen=True, eq=False, repr=False)
class Collection(ABC, Generic[Row]):
    """A table whose columns hold numbers or sets of items.

    A subclass is a dataclass with the field `labels`. It names its columns in `_stored`, and
    overrides `_names` and `_numbers` if it computes others from them.
    """

    further: Mapping[str, Array] = field(default_factory=dict, kw_only=True)
    """The columns that only some tables of this kind have."""
    added: Mapping[str, Array] = field(default_factory=dict, kw_only=True)
    """Those that a user added to a frame or a file. They follow their rows into frames and files,
    and play no part in anything else."""

    _stored: ClassVar[Mapping[str, str]]
    """For each column that is kept, the field that holds it. A column of sets comes first."""
    _unsaved: ClassVar[tuple[str, ...]] = ()
    """Fields that reach into the data or a device. Copies share them, and pickles lack them."""

    if TYPE_CHECKING:

        @property
        def labels(self) -> Labels: ...

    @abstractmethod
    def _rows(self) -> Iterator[Row]:
        """Every row of a small table."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """One or more batches of one run, joined."""
        if len(parts) == 1:
            return parts[0]
        require_memory(sum(part.nbytes for part in parts), "joining the batches", _IN_PARTS)
        kept = [part._kept() for part in parts]
        joined = {name: _joined([columns[name] for columns in kept]) for name in kept[0]}
        return parts[-1]._holding(joined)

    def __len__(self) -> int:
        return len(self._leading)

    def __iter__(self) -> Iterator[Row]:
        for start, stop in spans(self._leading.offsets, _VALUES_AT_ONCE):
            yield from self[start:stop]._rows()

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: slice | Array | Sequence[int]) -> Self: ...
    def __getitem__(self, key: Any) -> Any:
        """A row by its position, a column by its name, or rows by a slice, flags or indices."""
        if isinstance(key, str):
            return self._array(key)
        if isinstance(key, Integral):
            if not -len(self) <= int(key) < len(self):
                raise IndexError(f"there is no row {key} among {len(self):,}")
            row = int(key) % len(self)
            return next(self[row : row + 1]._rows())
        if not isinstance(key, slice):
            return self.take(key)
        start, stop, step = key.indices(len(self))
        if step != 1:
            return self.take(np.arange(start, stop, step))
        kept, stop = self._kept(), max(start, stop)
        return self._holding({name: _sliced(cells, start, stop) for name, cells in kept.items()})

    def __str__(self) -> str:
        from gpufpm.model.display import text_table

        rows, by = self._shown(_PRINTED_ROWS)
        return f"{self._summary}\n{text_table(rows, len(self), by)}"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __copy__(self) -> Self:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        require_memory(self.nbytes, "the copy", _IN_PARTS)
        return replace(self, **deepcopy(self._saved(), memo))

    def __reduce__(self) -> Reduced:
        saved = self._saved()
        return reduced(type(self).__name__, tuple(saved), saved.values())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only pickles of version 0 call this."""
        migrated = _unpickle(type(self).__name__, 0, tuple(state), tuple(state.values()))
        vars(self).update(vars(migrated))

    @property
    def nbytes(self) -> int:
        return sum(cells.nbytes for cells in self._kept().values())

    def head(self, rows: int = 10) -> Self:
        """The first rows."""
        return self.take(np.arange(min(rows, len(self))))

    def take(self, rows: Array | Sequence[int]) -> Self:
        """The rows at these indices, or where these flags are true."""
        indices = _indices(rows, len(self))
        needed = (self.nbytes // max(len(self), 1) + 24) * len(indices)
        require_memory(needed, f"a copy of {len(indices):,} rows", "take fewer")
        return self._holding({name: cells.take(indices) for name, cells in self._kept().items()})

    def equals(self, other: object) -> bool:
        """Whether both have the same columns and rows: in order for baskets, else in any order."""
        if not isinstance(other, type(self)) or len(self) != len(other):
            return False
        if set(self._names()) != set(other._names()):
            return False
        require_memory(4 * self.nbytes + 48 * len(self), "comparing the rows", _IN_PARTS)
        codes: dict[Hashable, int] = {}
        mine, theirs = self._comparable(codes), other._comparable(codes)
        return all(_same(mine._column(name), theirs._column(name)) for name in self._names())

    def to_arrow(self) -> pa.Table:
        """A table in which sets are lists of dictionary-encoded labels."""
        import pyarrow as pa

        require_memory(8 * len(self) * len(self._names()), "the table", _IN_PARTS)
        columns = [*map(self._arrow, self._names()), *map(from_objects, self.added.values())]
        return pa.Table.from_arrays(columns, list(map(arrow_text, [*self._names(), *self.added])))

    def to_pandas(self) -> pd.DataFrame:
        """A frame in which sets are tuples of labels."""
        pandas = optional_module("pandas", "gpufpm[pandas]")
        needed = sum(map(_object_bytes, self._sets())) + 16 * len(self) * len(self._names())
        require_memory(needed, "the frame", f"use `to_arrow`, or {_IN_PARTS}")
        return pandas.DataFrame(
            {
                name: self._tuples(cells) if isinstance(cells, Jagged) else cells
                for name, cells in {**self._columns(), **self.added}.items()
            }
        )

    def to_polars(self) -> pl.DataFrame:
        """A frame in which sets are lists of labels."""
        polars = optional_module("polars", "polars")
        values = sum(len(sets.values) for sets in self._sets())
        needed = 16 * values + 16 * len(self) * len(self._names())
        require_memory(needed, "the frame", f"use `to_arrow`, or {_IN_PARTS}")
        frame: pl.DataFrame = polars.from_arrow(self.to_arrow())
        return frame

    def _repr_html_(self) -> str:
        from gpufpm.model.display import html_table

        rows, by = self._shown(_NOTEBOOK_ROWS)
        cut = f", the first {len(rows)} shown" + (f" by {by}" if by else "")
        return html_table(rows, self._summary + (cut if len(rows) < len(self) else ""))

    def _saved(self) -> dict[str, Any]:
        names = (each.name for each in fields(self) if each.name not in self._unsaved)
        return {name: getattr(self, name) for name in names}

    def _shown(self, rows: int) -> tuple[Self, str]:
        """The rows to print, and the column that chose them, if any."""
        return self.head(rows), ""

    @property
    def _summary(self) -> str:
        return repr(self)[1:-1]

    def _names(self) -> list[str]:
        """Of every column, in their order."""
        return [*self._stored, *self.further]

    def _column(self, name: str) -> Cells:
        sets = self._kept().get(name)
        return sets if isinstance(sets, Jagged) else self._numbers(name)

    def _numbers(self, name: str, rows: Rows = slice(None)) -> Array:
        stored = self.further[name] if name in self.further else getattr(self, self._stored[name])
        numbers: Array = stored[rows]
        return numbers

    def _arrow(self, name: str) -> pa.Array | pa.ChunkedArray:
        cells = self._column(name)
        return self.labels.list_column(cells) if isinstance(cells, Jagged) else from_numpy(cells)

    def _columns(self) -> dict[str, Cells]:
        return {name: self._column(name) for name in self._names()}

    def _with(self, **columns: Array) -> Self:
        """With these further columns too, in an order that does not depend on their history."""
        further = {**self.further, **columns}
        return replace(self, further={n: further[n] for n in (*FURTHER, *further) if n in further})

    def _kept(self) -> dict[str, Cells]:
        stored = {name: getattr(self, home) for name, home in self._stored.items()}
        return {**stored, **self.further, **self.added}

    def _holding(self, kept: Mapping[str, Cells]) -> Self:
        """The same kind of table with other rows."""
        changes: dict[str, Any] = {home: kept[name] for name, home in self._stored.items()}
        changes["further"] = {name: kept[name] for name in self.further}
        changes["added"] = {name: kept[name] for name in self.added}
        return replace(self, **changes)

    @property
    def _leading(self) -> Jagged:
        sets: Jagged = getattr(self, next(iter(self._stored.values())))
        return sets

    def _sets(self) -> list[Jagged]:
        return [cells for cells in self._kept().values() if isinstance(cells, Jagged)]

    def _array(self, name: str) -> Array:
        if name in self.added:
            return self.added[name].copy()
        if name not in self._names():
            names = ", ".join(self._names())
            raise NoColumnError(f"no column is named {name!r}; there are {names}")
        cells = self._column(name)
        if isinstance(cells, Jagged):
            require_memory(_object_bytes(cells), f"the column {name}", _IN_PARTS)
            return self._tuples(cells)
        return cells.copy() if name in self._kept() else cells

    def _tuples(self, sets: Jagged) -> Array:
        runs = spans(sets.offsets, _VALUES_AT_ONCE)
        rows = chain.from_iterable(self.labels.decode(sets.slice(*run)) for run in runs)
        return np.fromiter(rows, object, len(sets))

    def _comparable(self, codes: dict[Hashable, int]) -> Self:
        """With sets in `codes`, to which new labels are added. Its own labels no longer apply."""
        table = [codes.setdefault(label, len(codes)) for label in self.labels]
        return self._recoded(np.array(table, np.int32))

    def _recoded(self, table: Array) -> Self:
        """With `table[code]` for each code."""
        return self._holding(
            {
                name: cells.map(table).sort_rows() if isinstance(cells, Jagged) else cells
                for name, cells in self._kept().items()
            }
        )

    def _rows_of(self, sets: Jagged, items: object) -> Array:
        """The indices of the rows of `sets` that are these labels, or this one, in any order."""
        several = isinstance(items, tuple | list | set | frozenset)
        labels: Any = items if several else [items]
        if not all(isinstance(label, Hashable) for label in labels):
            return np.empty(0, np.int64)
        codes = set(self.labels.find(labels).tolist())
        rows = np.flatnonzero(sets.lengths == len(codes))
        wanted = np.zeros(len(self.labels) + 1, bool)
        wanted[list(codes)] = True
        for position in range(len(codes)):
            rows = rows[wanted[sets.values[sets.offsets[rows] + position]]]
        return rows


def _indices(rows: Any, size: int) -> Array:
    given = np.asarray(rows)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "biu"):
        raise TypeError("rows are chosen by a position, a slice, or a list of indices or flags")
    if given.dtype == bool:
        if len(given) != size:
            raise IndexError(f"there are {len(given):,} flags for {size:,} rows")
        return np.flatnonzero(given)
    return given.astype(np.intp, copy=False)


def _sliced(cells: Cells, start: int, stop: int) -> Cells:
    return cells.slice(start, stop) if isinstance(cells, Jagged) else cells[start:stop]


def _joined(parts: list[Any]) -> Cells:
    return Jagged.concatenate(parts) if isinstance(parts[0], Jagged) else np.concatenate(parts)


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, Jagged):
        return _same(first.offsets, second.offsets) and _same(first.values, second.values)
    return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")


def _object_bytes(sets: Jagged) -> int:
    return _TUPLE_BYTES * len(sets) + 8 * len(sets.values)
