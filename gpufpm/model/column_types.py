"""The forms in which a table holds a column, and what the table does with any of them.

A column is an array of numbers or objects, sets of items (`Jagged` or `SharedSets`), or an object
that follows `Encoded`: `Categories`, `Amounts` or ids. Every form has `take` and `nbytes`.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from gpufpm.model.amounts import Amounts
from gpufpm.model.arrow import from_numpy, row_taker
from gpufpm.model.events import Events
from gpufpm.model.ids import Ids, joined_ids
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.labels import Labels
from gpufpm.model.packed import computed, concatenated
from gpufpm.model.shared_sets import SetColumn, SharedSets, each_set, expanded, item_total
from gpufpm.threads import in_pieces

if TYPE_CHECKING:
    import pyarrow as pa

_VALUES_AT_ONCE = 1 << 16
_NESTED_VALUES_A_CHUNK = 1 << 22
_SHARING_ROWS_A_CHUNK = 1 << 17
_TUPLE_BYTES = 80  # with its place in a list and in a frame, and without its labels


class Encoded(Protocol):
    """Values in a form of their own. To be joined, the class also has `concatenate(parts)`."""

    def __getitem__(self, rows: slice) -> Self: ...
    @property
    def nbytes(self) -> int: ...
    def take(self, rows: Array) -> Self: ...
    def to_numpy(self) -> Array: ...
    def to_arrow(self) -> pa.Array: ...


Held = Array | SetColumn | Encoded
"""A column as a table holds it."""
Cells = Jagged | Array
"""A column as files and displays take it: rows of codes, or an array."""


def sliced(column: Held, start: int, stop: int) -> Held:
    return column.slice(start, stop) if isinstance(column, SetColumn) else column[start:stop]


def taken(column: Held, rows: Array) -> Held:
    if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype != object:
        return computed(lambda piece: column.take(rows[piece]), len(rows))
    return column.take(rows)


def joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return concatenated(parts)
    return joined_ids(parts) if isinstance(parts[0], Ids) else parts[0].concatenate(parts)


def plain(column: Held) -> Cells:
    if isinstance(column, SetColumn):
        return expanded(column)
    return column if isinstance(column, np.ndarray) else column.to_numpy()


def same(first: Held, second: Held) -> bool:
    mine, theirs = (
        column.floats() if isinstance(column, Amounts) else plain(column)
        for column in (first, second)
    )
    if isinstance(mine, Events) and isinstance(theirs, Events):
        mine, theirs = mine.marked(), theirs.marked()
    if isinstance(mine, Jagged) or isinstance(theirs, Jagged):
        assert isinstance(mine, Jagged) and isinstance(theirs, Jagged)
        return same(mine.offsets, theirs.offsets) and same(mine.values, theirs.values)
    return np.array_equal(mine, theirs, equal_nan=mine.dtype.kind == theirs.dtype.kind == "f")


def as_arrow(column: Held, labels: Labels) -> pa.Array | pa.ChunkedArray:
    """Sets are lists of dictionary-encoded labels, and events are lists of those."""
    if isinstance(column, Events):
        return _nested_lists(column, labels)
    if isinstance(column, SharedSets):
        return _copied_lists(column, labels)
    if isinstance(column, Jagged):
        return labels.list_column(column)
    return from_numpy(column) if isinstance(column, np.ndarray) else column.to_arrow()


def _copied_lists(column: SharedSets, labels: Labels) -> pa.ChunkedArray:
    import pyarrow as pa

    take = column.table.take if column.are_few else row_taker(column.table)

    def chunks(rows: slice) -> list[pa.Array]:
        return [*labels.list_column(take(column.indices[rows])).chunks]

    labels.array  # noqa: B018  all chunks are to share one dictionary
    return pa.chunked_array([*chain(*in_pieces(chunks, len(column), _SHARING_ROWS_A_CHUNK))])


def _nested_lists(column: Events, labels: Labels) -> pa.ChunkedArray:
    import pyarrow as pa

    chunks = []
    for start, stop in list(spans(column.offsets, _NESTED_VALUES_A_CHUNK)) or [(0, 0)]:
        part = column.slice(start, stop)
        offsets = from_numpy(part.event_offsets.astype(np.int32))
        chunks.append(pa.ListArray.from_arrays(offsets, labels.list_column(part.sets).chunk(0)))
    return pa.chunked_array(chunks)


def arrow_bytes(column: Held, labels: Labels) -> int:
    """What `as_arrow` copies of the items of the rows."""
    if isinstance(column, Amounts):
        return column.nbytes
    if isinstance(column, Events):
        return 4 * (len(column) + len(column.values))
    if isinstance(column, SharedSets):
        return 16 * len(column) + labels.code_dtype.itemsize * item_total(column)
    if isinstance(column, Jagged) and column.values.dtype != labels.code_dtype:
        return labels.code_dtype.itemsize * len(column.values)
    return 0


def as_numpy(column: Held, labels: Labels) -> Array:
    """Sets are tuples of labels. Rows that share a set share its tuple."""

    def tuples(sets: Jagged) -> Array:
        runs = spans(sets.offsets, _VALUES_AT_ONCE)
        rows = chain.from_iterable(labels.decode(sets.slice(*run)) for run in runs)
        return np.fromiter(rows, object, len(sets))

    if isinstance(column, SetColumn):
        return each_set(column, tuples)
    return column if isinstance(column, np.ndarray) else column.to_numpy()


def as_list(column: Held, labels: Labels) -> list[Any]:
    """The same as Python objects."""
    if isinstance(column, Jagged):
        return labels.decode(column)
    if isinstance(column, SharedSets) and column.are_few:
        return labels.decode(column.expanded())
    values: list[Any] = as_numpy(column, labels).tolist()
    return values


def tuple_bytes(sets: SetColumn) -> int:
    """What `as_numpy` takes."""
    if isinstance(sets, SharedSets):  # a table with fewer sets than rows hardly matters
        table = sets.table if len(sets.table) < len(sets) else sets.trimmed().table
        return 16 * len(sets) + tuple_bytes(table)
    events = int(sets.opens.sum()) if isinstance(sets, Events) else 0
    return _TUPLE_BYTES * (len(sets) + events) + 8 * len(sets.values)
