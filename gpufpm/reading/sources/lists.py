"""Baskets and one-hot matrices in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.batches import Rows
from gpufpm.reading.entries import Entries
from gpufpm.reading.messages import bad_flags, show
from gpufpm.reading.patterns import FEW_ROWS
from gpufpm.reading.plan import Plan
from gpufpm.reading.sample import Sample
from gpufpm.reading.sources.grid import Grid, sample_rows
from gpufpm.reading.sources.numerals import entries_of_numbers

_BASKETS_AT_ONCE = 1 << 16
_SAMPLE_ROWS = 200
_CELLS_AT_ONCE = 1 << 22
_READY = {list, tuple, set, frozenset}


class Baskets(Grid):
    """Coded at once, since an iterator cannot be read twice."""

    def __init__(self, baskets: Iterable[Any], skipped: int = 0, footer: int = 0) -> None:
        baskets = list(baskets)[:-footer] if footer else baskets
        entries = basket_entries(islice(baskets, skipped, None))
        self._rows = Rows(entries, np.arange(len(entries.rows)) + skipped + 1)

    def sample(self) -> Sample:
        rows = self._rows
        width = len(rows.entries.rows.values) // max(len(rows), 1)
        first = rows.take(np.arange(min(len(rows), _SAMPLE_ROWS, sample_rows(width))))
        return Sample(first, len(first) == len(rows), holds="baskets", unit="row")

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Rows]:
        wanted = np.flatnonzero(np.asarray(self._rows.lines) >= plan.start)
        yield self._rows if len(wanted) == len(self._rows) else self._rows.take(wanted)


def is_basket(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def basket_entries(baskets: Iterable[Any]) -> Entries:
    rows = (row if type(row) in _READY else _as_list(row) for row in baskets)
    return Entries.from_chunks(iter(lambda: list(islice(rows, _BASKETS_AT_ONCE)), []))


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


@frozen
class Matrix(Grid):
    """A one-hot NumPy or SciPy matrix, as baskets of its column numbers, from 0."""

    cells: Any

    def sample(self) -> Sample:
        if self.cells.ndim != 2 or self.cells.dtype.kind not in "biuf":
            raise InputError("a one-hot matrix has two dimensions and real numbers")
        fault = _fault_in(self.cells) if isinstance(self.cells, np.ndarray) else ""
        return Sample(Rows(basket_entries([])), False, holds="baskets", fault=fault)

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Rows]:
        if not isinstance(self.cells, np.ndarray):
            matrix = self.cells.tocsr()
            rows = Jagged(matrix.indices[: matrix.nnz], matrix.indptr.astype(np.int64))
            yield _present(rows, matrix.data[: matrix.nnz])
            return
        matrix = np.ma.filled(self.cells, 0) if hasattr(self.cells, "mask") else self.cells
        width = max(matrix.shape[1], 1)
        step = max(1, _CELLS_AT_ONCE // width)
        for start in range(0, len(matrix), step):
            part = np.asarray(matrix[start : start + step])
            row_ids, columns = np.divmod(np.flatnonzero(part.astype(bool, copy=False)), width)
            rows = Jagged.from_lengths(columns, np.bincount(row_ids, minlength=len(part)))
            yield _present(rows, part[row_ids, columns])


def _fault_in(cells: Array) -> str:
    if len(cells) < FEW_ROWS or not (cells[-1] > 1).any():
        return ""
    if np.array_equal(cells[:-1].sum(axis=0), cells[-1]):
        return "the last row holds the totals of the rows above; remove it"
    values = np.unique(cells[:_SAMPLE_ROWS]).tolist()
    if len(values) == 2 and all(value is not None and value > 0 for value in values):
        return f"the flags {show(values)} would all mean present; make the absent ones 0"
    return ""


def _present(columns: Jagged, cells: Array) -> Rows:
    if (negative := cells < 0).any():
        at = int(negative.argmax())
        raise InputError(bad_flags(columns.values[at].item(), cells[at].item()))
    if not (present := cells > 0).all():
        columns = columns.keep(present)
    return Rows(entries_of_numbers([columns]), final=True)
