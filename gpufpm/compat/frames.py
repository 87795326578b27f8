"""One-hot frames as mlxtend takes them: true or false, 1 or 0, and perhaps missing."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpufpm.engines.dispatch import lazy_set_counter
from gpufpm.errors import InputError, optional_module
from gpufpm.memory import budget_bytes
from gpufpm.model.jagged import Array, Jagged
from gpufpm.opencl.choice import choose
from gpufpm.workspace import Workspace

pd = optional_module("pandas", "gpufpm[pandas]")


class OneHot:
    """A checked frame. The code of an item is the position of its column."""

    def __init__(self, frame: Any, null_values: bool) -> None:
        self.rows, self.width = frame.shape
        cells = [_cells(name, column, null_values) for name, column in frame.items()]
        self._present = [present for present, _ in cells]
        self._missing = [missing for _, missing in cells]

    def possible_baskets(self) -> Jagged:
        """For each row, the items that are present or missing."""
        pairs = zip(self._present, self._missing, strict=True)
        return self._baskets([np.concatenate(pair) for pair in pairs])

    def counter(self) -> Counter:
        everyone = np.arange(self.rows)
        known = [np.delete(everyone, missing) for missing in self._missing]
        return Counter(self._baskets(self._present + known), self.width)

    def _baskets(self, columns: list[Array]) -> Jagged:
        rows = np.concatenate([np.empty(0, np.intp), *columns])
        baskets = Jagged.from_lengths(rows, list(map(len, columns))).transpose(self.rows)
        return Jagged(baskets.values.astype(np.int32), baskets.offsets)


class Counter:
    """Counts rows in a frame with missing cells."""

    def __init__(self, baskets: Jagged, width: int) -> None:
        """In `baskets`, `code` says that an item is present, `width + code` that it is known."""
        workspace = Workspace(devices=choose(None, "verify"), memory=budget_bytes(None))
        self._count = lazy_set_counter(baskets, 2 * width, workspace)
        self._width = width

    def present(self, sets: Jagged) -> Array:
        """For each set, the rows that hold all of it."""
        return self._count(sets)

    def known(self, sets: Jagged) -> Array:
        """For each set, the rows in which none of it is missing."""
        return self._count(Jagged(sets.values.astype(np.int32) + self._width, sets.offsets))

    def support(self, sets: Jagged) -> Array:
        """For each set, the share of its known rows that hold all of it."""
        return np.asarray(self.present(sets) / np.maximum(self.known(sets), 1))

    def present_and_known(self, present: Jagged, known: Jagged) -> Array:
        """For each pair, the rows that hold all of the first set and miss none of the second."""
        rows = np.concatenate([present.row_ids(), known.row_ids()])
        codes = np.concatenate([present.values, known.values.astype(np.int32) + self._width])
        lengths = present.lengths + known.lengths
        return self._count(Jagged.from_lengths(codes[np.argsort(rows, kind="stable")], lengths))


def _cells(name: Any, column: Any, null_values: bool) -> tuple[Array, Array]:
    """The rows in which an item is present, and those in which it is missing."""
    rows = None
    if isinstance(column.dtype, pd.SparseDtype) and column.dtype.fill_value in (0, False):
        rows, values = column.array.sp_index.indices, column.array.sp_values
    else:
        values = column.to_numpy()
    missing = np.empty(0, np.intp)
    if values.dtype != bool:
        absent = pd.isna(values)
        missing = np.flatnonzero(absent)
        if len(missing) and not null_values:
            raise InputError(f"column {name!r} has missing values, which need `null_values=True`")
        values = np.where(absent, 0, values.astype(object) if values.dtype.kind in "mM" else values)
        if len(odd := values[(values != 0) & (values != 1)]):
            raise InputError(f"column {name!r} holds {odd[0]}, but only True, False, 1 and 0 fit")
    present = np.flatnonzero(values)
    return (present, missing) if rows is None else (rows[present], rows[missing])
