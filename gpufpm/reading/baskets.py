"""Baskets and matrices in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.entries import Entries
from gpufpm.reading.numerals import entries_of_numbers
from gpufpm.reading.pieces import Piece
from gpufpm.reading.settings import Settings

_BASKETS_AT_ONCE = 1 << 16
_CELLS_AT_ONCE = 1 << 22
_READY = {list, tuple, set, frozenset}


def is_basket(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def basket_entries(baskets: Iterable[Any]) -> Entries:
    rows = [basket if type(basket) in _READY else _as_list(basket) for basket in baskets]
    try:
        return Entries.from_lists(rows)
    except TypeError as error:
        raise InputError(f"an item must be hashable, as text and numbers are ({error})") from None


def _as_list(basket: Any) -> list[Any]:
    if isinstance(basket, str | bytes):
        raise InputError(
            f"{basket[:40]!r} is a string, and a string is never a basket; give a list of items"
        )
    if not is_basket(basket):
        raise InputError(f"a basket is a collection of items, not {basket!r:.40}")
    if isinstance(basket, Mapping):
        raise InputError("a mapping is no basket; give its keys, or a dataframe for records")
    return basket.tolist() if isinstance(basket, np.ndarray) else list(basket)


def basket_pieces(baskets: Iterable[Any], settings: Settings) -> Iterator[Piece]:
    settings.allow_only("baskets in memory", "layout", "missing")
    if settings.layout not in (None, "baskets"):
        raise InputError(f"`layout={settings.layout!r}` needs a file, a dataframe or an array")
    remaining = iter(baskets)
    while (entries := basket_entries(islice(remaining, _BASKETS_AT_ONCE))).rows:
        entries = entries.cleaned(settings.missing or ())
        if settings.layout is None and _are_flags(entries):
            raise InputError(
                f"these baskets hold only {' and '.join(map(str, entries.labels))}; give one-hot "
                "rows as a NumPy array or a dataframe, or `layout='baskets'` if those are the items"
            )
        yield Piece(entries)


def _are_flags(entries: Entries) -> bool:
    if set(map(type, entries.labels)) == {bool}:
        return True
    lengths = entries.rows.lengths
    return set(entries.labels) == {0, 1} and len(lengths) > 1 and lengths.max() == lengths.min() > 2


def matrix_pieces(matrix: Any, settings: Settings) -> Iterator[Piece]:
    """A one-hot NumPy or SciPy matrix. Its items are the column numbers, from 0."""
    settings.allow_only("a one-hot matrix", "layout")
    if (
        matrix.ndim != 2
        or matrix.dtype.kind not in "biuf"
        or settings.layout not in (None, "onehot")
    ):
        raise InputError(
            "a sparse matrix is read as one-hot: it needs two dimensions and real numbers"
        )
    if not isinstance(matrix, np.ndarray):
        matrix = matrix.tocsr()
        rows = Jagged(matrix.indices[: matrix.nnz], matrix.indptr.astype(np.int64))
        yield _matrix_piece(rows, matrix.data[: matrix.nnz])
        return
    matrix = np.asarray(matrix)
    step = max(1, _CELLS_AT_ONCE // max(matrix.shape[1], 1))
    for start in range(0, len(matrix), step):
        part = matrix[start : start + step]
        row_ids, columns = np.divmod(np.flatnonzero(part), max(part.shape[1], 1))
        rows = Jagged.from_lengths(columns, np.bincount(row_ids, minlength=len(part)))
        yield _matrix_piece(rows, part[row_ids, columns])


def _matrix_piece(columns: Jagged, cells: Array) -> Piece:
    if (negative := cells < 0).any():
        at = negative.argmax()
        raise InputError(f"column {columns.values[at]} holds {cells[at]}, which is no quantity")
    if not (present := cells > 0).all():
        columns = columns.keep(present)
    return Piece(entries_of_numbers([columns]))


def is_onehot_array(array: Array, settings: Settings) -> bool:
    """Whether a two-dimensional array is one-hot. Numbers other than 0 and 1 leave a doubt."""
    if (
        array.dtype.kind not in "biuf"
        or settings.layout not in (None, "onehot")
        or settings.transaction_column
    ):
        return False
    if settings.layout or array.dtype == bool or not array.size:
        return True
    if np.fmin.reduce(array, None) >= 0 and np.fmax.reduce(array, None) <= 1:
        return True
    raise InputError(
        "this array holds numbers other than 0 and 1; give `layout='onehot'` if they are "
        "quantities, or `layout='baskets'` if they are items"
    )
