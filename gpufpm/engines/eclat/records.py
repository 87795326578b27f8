"""What a launch found, still on the device, and its expansion into itemsets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpufpm.engines.job import Batch
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, download


@frozen
class Records(ABC):
    """Nodes that each stand for several itemsets: `sets` in all, of `values` items."""

    program: ShapedProgram
    headers: MemPack
    members: MemPack
    sets: int
    values: int

    @property
    def nbytes(self) -> int:
        return self.headers.nbytes + self.members.nbytes

    @abstractmethod
    def read_headers(self) -> Array:
        """As `layout.RECORD`, with `first_set` counted from the first of them."""

    @abstractmethod
    def expand(self, *outputs: MemPack | int) -> None:
        """Fill the codes, ends and counts, given the bytes of a code and the values before."""

    def fill(self, codes: Array, ends: Array, counts: Array, values_before: int) -> None:
        with download(self.program.device, codes, ends, counts) as outputs:
            self.expand(*outputs, codes.itemsize, values_before)

    def counts_and_sets(self) -> tuple[Array, Array]:
        """For each record, its count and the number of itemsets that it stands for."""
        headers = self.read_headers()
        return headers["count"], np.diff(headers["first_set"].astype(np.int64), append=self.sets)


class Listed(NamedTuple):
    """Records that have been expanded already."""

    batch: Batch
    sets: int
    values: int
    nbytes: int

    @classmethod
    def of(cls, records: Records, code_dtype: np.dtype[np.generic]) -> Listed:
        batch = expand([records], code_dtype)
        return cls(batch, records.sets, records.values, batch.nbytes)

    def fill(self, codes: Array, ends: Array, counts: Array, values_before: int) -> None:
        codes[:], counts[:] = self.batch.sets.values, self.batch.counts
        np.add(self.batch.sets.offsets[1:], values_before, out=ends)


Found = Records | Listed


def expand(parts: Sequence[Found], code_dtype: np.dtype[np.generic]) -> Batch:
    """The itemsets of these records, each written once, into its final place."""
    sets = offsets_of([part.sets for part in parts]).tolist()
    values = offsets_of([part.values for part in parts]).tolist()
    codes = np.empty(values[-1], code_dtype)
    offsets = np.empty(sets[-1] + 1, np.int64)
    counts = np.empty(sets[-1], np.int64)
    offsets[0] = 0
    for index, part in enumerate(parts):
        rows = slice(sets[index], sets[index + 1])
        own = codes[values[index] : values[index + 1]], offsets[1:][rows], counts[rows]
        part.fill(*own, values[index])
    return Batch(Jagged(codes, offsets), counts)
