"""A column in which each row has one of some labels, such as the group of a basket."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.arrow import from_objects
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.pickles import stable_pickle

if TYPE_CHECKING:
    import pyarrow as pa

ABSENT = -1
"""The code of a row that has no label."""


@stable_pickle
@frozen(eq=False)
class Categories:
    codes: Array
    """For each row, an int32 index into `labels`, or `ABSENT`."""
    labels: Labels

    @classmethod
    def of(cls, values: Iterable[Hashable]) -> Self:
        """None is no label."""
        numbers: dict[Hashable, int] = {None: 0}
        rows = np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.intp)
        labels, codes = Labels.sort(list(numbers)[1:])
        return cls(np.append(np.int32(ABSENT), codes)[rows], labels)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if not any(part.labels for part in parts):  # data in parts shares labels that it lacks
            return replace(parts[0], codes=np.concatenate([part.codes for part in parts]))
        labels, tables = Labels.unite([part.labels for part in parts])
        codes = [
            part.recoded(table, labels).codes for part, table in zip(parts, tables, strict=True)
        ]
        return cls(np.concatenate(codes), labels)

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, codes=self.codes[rows])

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes

    def take(self, rows: Array) -> Self:
        return replace(self, codes=self.codes.take(rows))

    def recoded(self, table: Array, labels: Labels) -> Self:
        """With `table[code]` for each code."""
        codes = np.append(table, ABSENT).astype(np.int32).take(self.codes)
        return replace(self, codes=codes, labels=labels)

    def dense_codes(self) -> Array:
        """Codes from 0 without gaps, of which each row without a label gets a further one."""
        used = np.zeros(self.codes.max(initial=ABSENT) + 2, bool)
        used[self.codes] = True
        used[ABSENT] = False
        codes: Array = (used.cumsum(dtype=np.int32) - 1).take(self.codes)
        absent = np.flatnonzero(self.codes == ABSENT)
        codes[absent] = used.sum() + np.arange(len(absent))
        return codes

    def to_numpy(self) -> Array:
        objects: Array = np.append(self.labels.objects, np.full(1, None))[self.codes]
        return objects

    def to_arrow(self) -> pa.Array:
        import pyarrow as pa

        present = pa.py_buffer(np.packbits(self.codes != ABSENT, bitorder="little"))
        buffers = [present, pa.py_buffer(np.ascontiguousarray(self.codes, np.int32))]
        codes = pa.Array.from_buffers(pa.int32(), len(self.codes), buffers)
        return from_objects(list(self.labels)).take(codes)
