"""The one table, of which baskets, itemsets, rules, comparisons and recommendations are kinds.

Taking rows, joining, printing, frames and pickling are written here, against the forms of
column_types.py. A kind names its columns, and says what a row is to someone who iterates.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import field, fields, replace
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

import numpy as np

from gpufpm.columns import FURTHER
from gpufpm.errors import NoColumnError, optional_module
from gpufpm.frozen import frozen
from gpufpm.memory import require_memory
from gpufpm.model.arrow import arrow_text, from_objects
from gpufpm.model.column_types import (
    Cells,
    Held,
    arrow_bytes,
    as_arrow,
    as_numpy,
    joined,
    plain,
    same,
    sliced,
    taken,
    tuple_bytes,
)
from gpufpm.model.jagged import Array, Jagged, Rows, spans
from gpufpm.model.labels import Labels
from gpufpm.model.packed import copied
from gpufpm.model.shared_sets import SetColumn, SharedSets, each_set, item_total
from gpufpm.pickles import Reduced, reduced, unpickle

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    import typing_extensions

    Row = typing_extensions.TypeVar("Row", default=Any)
else:
    Row = TypeVar("Row")

_VALUES_AT_ONCE = 1 << 16
_SHARING_ROWS_AT_ONCE = 1 << 13
_PRINTED_ROWS = 10
_NOTEBOOK_ROWS = 20
_IN_PARTS = "take a part first, with a slice or `filter`"


@frozen(eq=False, repr=False)
class Collection(ABC, Generic[Row]):
    """A table whose columns hold numbers or sets of items.

    A subclass is a dataclass with the field `labels`. It names its columns in `_stored`, and
    overrides `_names` and `_numbers` if it computes others from them.
    """

    further: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """The columns that only some tables of this kind have, in any form of `Held`."""
    added: Mapping[str, Array] = field(default_factory=dict, kw_only=True)
    """Those that a user added to a frame or a file. They follow their rows into frames and files,
    and play no part in anything else."""

    _stored: ClassVar[Mapping[str, str]]
    """For each column that is kept, the field that holds it or None. Sets of items come first."""
    _sorts_items: ClassVar[bool] = True
    """Whether the codes of a set ascend. If not, their order is kept, and they are int32."""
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
        """The rows of one or more tables with the same columns. The rest is as in the last."""
        if len(parts) == 1:
            return parts[0]
        last, labels = parts[-1], parts[-1].labels
        if any(part.labels is not labels for part in parts):
            labels, tables = Labels.unite([part.labels for part in parts])
            dtype = labels.code_dtype if cls._sorts_items else np.int32
            pairs = zip(parts, tables, strict=True)
            parts = [part._recoded(table.astype(dtype)) for part, table in pairs]
        kept = [part._kept() for part in parts]
        whole = {name: joined([columns[name] for columns in kept]) for name in kept[0]}
        changes: dict[str, Any] = {**last._fields(whole), "labels": labels}
        return replace(last, **changes)

    def __len__(self) -> int:
        return len(self._leading)

    def __iter__(self) -> Iterator[Row]:
        if isinstance(self._leading, Jagged):
            runs = spans(self._leading.offsets, _VALUES_AT_ONCE)
        else:
            runs = pairwise([*range(0, len(self), _SHARING_ROWS_AT_ONCE), len(self)])
        for start, stop in runs:
            yield from self._slice(start, stop)._rows()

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
            return next(self._slice(row, row + 1)._rows())
        if not isinstance(key, slice):
            return self.take(key)
        start, stop, step = key.indices(len(self))
        if step != 1:
            return self.take(np.arange(start, stop, step))
        return self._slice(start, max(start, stop))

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
        migrated = unpickle(type(self).__name__, 0, tuple(state), tuple(state.values()))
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
        return self._holding({name: taken(cells, indices) for name, cells in self._kept().items()})

    def equals(self, other: object) -> bool:
        """Whether both have the same columns and rows: in order for baskets, else in any order."""
        if not isinstance(other, type(self)) or len(self) != len(other):
            return False
        if set(self._names()) != set(other._names()):
            return False
        require_memory(4 * self._expanded_bytes + 48 * len(self), "comparing the rows", _IN_PARTS)
        codes: dict[Hashable, int] = {}
        mine, theirs = self._comparable(codes), other._comparable(codes)
        return all(same(mine._held(name), theirs._held(name)) for name in self._names())

    def to_arrow(self) -> pa.Table:
        """A table in which sets are lists of dictionary-encoded labels."""
        import pyarrow as pa

        lists = sum(arrow_bytes(column, self.labels) for column in self._kept().values())
        require_memory(lists + 8 * len(self) * len(self._names()), "the table", _IN_PARTS)
        columns = [as_arrow(column, self.labels) for column in self._held_columns().values()]
        columns += map(from_objects, self.added.values())
        return pa.Table.from_arrays(columns, list(map(arrow_text, [*self._names(), *self.added])))

    def to_pandas(self) -> pd.DataFrame:
        """A frame in which sets are tuples of labels."""
        pandas = optional_module("pandas", "gpufpm[pandas]")
        needed = sum(map(tuple_bytes, self._sets())) + 16 * len(self) * len(self._names())
        require_memory(needed, "the frame", f"use `to_arrow`, or {_IN_PARTS}")
        held = {**self._held_columns(), **self.added}
        arrays = {name: self._for_a_user(name, column) for name, column in held.items()}
        try:
            return pandas.DataFrame(arrays, copy=False)
        except UnicodeError:  # pandas keeps text in Arrow, which has no lone surrogates
            series = {name: pandas.Series(each, dtype=each.dtype) for name, each in arrays.items()}
            return pandas.DataFrame(series)

    def to_polars(self) -> pl.DataFrame:
        """A frame in which sets are lists of labels."""
        polars = optional_module("polars", "polars")
        values = sum(map(item_total, self._sets()))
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
        return [name for name in self._kept() if name not in self.added]

    def _held(self, name: str) -> Held:
        """A column as it is kept, or else computed."""
        column = self._kept().get(name)
        return self._numbers(name) if column is None or isinstance(column, np.ndarray) else column

    def _held_columns(self) -> dict[str, Held]:
        return {name: self._held(name) for name in self._names()}

    def _column(self, name: str) -> Cells:
        return plain(self._held(name))

    def _columns(self) -> dict[str, Cells]:
        return {name: plain(column) for name, column in self._held_columns().items()}

    def _numbers(self, name: str, rows: Rows = slice(None)) -> Array:
        stored = self.further[name] if name in self.further else getattr(self, self._stored[name])
        numbers: Array = stored[rows]
        return numbers

    def _with(self, **columns: Held) -> Self:
        """With these further columns too, in an order that does not depend on their history."""
        further = {**self.further, **columns}
        return replace(self, further={n: further[n] for n in (*FURTHER, *further) if n in further})

    def _kept(self) -> dict[str, Held]:
        """The columns that take memory."""
        stored = {name: getattr(self, home) for name, home in self._stored.items()}
        present = {name: column for name, column in stored.items() if column is not None}
        return {**present, **self.further, **self.added}

    def _fields(self, kept: Mapping[str, Any]) -> dict[str, Any]:
        """The reverse of `_kept`."""
        changes = {home: kept.get(name) for name, home in self._stored.items()}
        changes["further"] = {name: kept[name] for name in self.further}
        changes["added"] = {name: kept[name] for name in self.added}
        return changes

    def _holding(self, kept: Mapping[str, Held]) -> Self:
        """The same kind of table with other rows."""
        return replace(self, **self._fields(kept))

    def _slice(self, start: int, stop: int) -> Self:
        kept = self._kept()
        return self._holding({name: sliced(column, start, stop) for name, column in kept.items()})

    def _trimmed(self) -> Self:
        """The same rows, which no longer keep the sets of other rows in memory."""
        return self._holding(
            {
                name: column.trimmed() if isinstance(column, SharedSets) else column
                for name, column in self._kept().items()
            }
        )

    @property
    def _leading(self) -> SetColumn:
        sets: SetColumn = getattr(self, next(iter(self._stored.values())))
        return sets

    def _sets(self) -> list[SetColumn]:
        return [column for column in self._kept().values() if isinstance(column, SetColumn)]

    @property
    def _expanded_bytes(self) -> int:
        """`nbytes`, once each row has copies of its sets."""
        shared = (sets for sets in self._sets() if isinstance(sets, SharedSets))
        return self.nbytes + sum(arrow_bytes(sets, self.labels) for sets in shared)

    def _array(self, name: str) -> Array:
        if name in self.added:
            return self.added[name].copy()
        if name not in self._names():
            names = ", ".join(self._names())
            raise NoColumnError(f"no column is named {name!r}; there are {names}")
        column = self._held(name)
        if isinstance(column, SetColumn):
            require_memory(tuple_bytes(column), f"the column {name}", _IN_PARTS)
        return self._for_a_user(name, column)

    def _for_a_user(self, name: str, column: Held) -> Array:
        """An array that may be changed without changing the table."""
        array = as_numpy(column, self.labels)
        is_new = name not in self._kept() or isinstance(column, SetColumn)
        return array if is_new else copied(array)

    def _comparable(self, codes: dict[Hashable, int]) -> Self:
        """With sets in `codes`, to which new labels are added. Its own labels no longer apply."""
        table = [codes.setdefault(label, len(codes)) for label in self.labels]
        return self._recoded(np.array(table, np.int32))

    def _recoded(self, table: Array) -> Self:
        """With `table[code]` for each code."""
        kept = self._kept()
        for name, sets in kept.items():
            if isinstance(sets, SharedSets):
                kept[name] = sets.recoded(table)
            elif isinstance(sets, Jagged):
                kept[name] = sets.map(table).sort_rows() if self._sorts_items else sets.map(table)
        return self._holding(kept)

    def _rows_of(self, column: SetColumn, items: object) -> Array:
        """The indices of the rows of `column` that are these labels, or this one, in any order."""
        several = isinstance(items, tuple | list | set | frozenset)
        labels: Any = items if several else [items]
        if not all(isinstance(label, Hashable) for label in labels):
            return np.empty(0, np.int64)
        codes = set(self.labels.find(labels).tolist())
        wanted = np.zeros(len(self.labels) + 1, bool)
        wanted[list(codes)] = True

        def matches(sets: Jagged) -> Array:
            rows = np.flatnonzero(sets.lengths == len(codes))
            for position in range(len(codes)):
                rows = rows[wanted[sets.values[sets.offsets[rows] + position]]]
            flags = np.zeros(len(sets), bool)
            flags[rows] = True
            return flags

        return np.flatnonzero(each_set(column, matches))


def _indices(rows: Any, size: int) -> Array:
    given = np.asarray(rows)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "biu"):
        raise TypeError("rows are chosen by a position, a slice, or a list of indices or flags")
    if given.dtype == bool:
        if len(given) != size:
            raise IndexError(f"there are {len(given):,} flags for {size:,} rows")
        return np.flatnonzero(given)
    return given.astype(np.intp, copy=False)
