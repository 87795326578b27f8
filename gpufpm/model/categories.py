"""A column in which each row has one of some labels, such as the group of a basket."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from gpufpm.model.arrow import from_numpy, from_objects
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.pickles import stable_pickle

if TYPE_CHECKING:
    import pyarrow as pa


@stable_pickle
@dataclass(frozen=True, eq=False)
class Categories:
    codes: Array
    """For each row, an int32 index into `labels`."""
    labels: Labels

    @classmethod
    def of(cls, values: Iterable[Hashable]) -> Self:
        numbers: dict[Hashable, int] = {}
        rows = np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.intp)
        labels, codes = Labels.sort(list(numbers))
        return cls(codes[rows], labels)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        labels, tables = Labels.unite([part.labels for part in parts])
        codes = [table[part.codes] for part, table in zip(parts, tables, strict=True)]
        return cls(np.concatenate(codes), labels)

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, codes=self.codes[rows])

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes

    def take(self, rows: Array) -> Self:
        return replace(self, codes=self.codes.take(rows))

    def to_numpy(self) -> Array:
        objects: Array = self.labels.objects[self.codes]
        return objects

    def to_arrow(self) -> pa.Array:
        return from_objects(list(self.labels)).take(from_numpy(self.codes))
