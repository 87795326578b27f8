"""What a launch found, still on the device, and its expansion into itemsets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpufpm.engines.eclat import layout
from gpufpm.engines.job import Batch
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, busy_groups, download, upload

_GROUPS_PER_CORE = 4  # records yield unequal numbers of itemsets


@dataclass(frozen=True)
class Records:
    """The records that each worker wrote in one launch."""

    program: ShapedProgram
    job: Array
    workers: Array
    headers: MemPack
    members: MemPack

    @property
    def sets(self) -> int:
        return int(self.workers["sets"].sum())

    @property
    def values(self) -> int:
        return int(self.workers["values"].sum())

    @property
    def nbytes(self) -> int:
        return self.headers.nbytes + self.members.nbytes

    def read_headers(self) -> Array:
        headers = self.headers.device2host()
        used = self.workers["records"]
        return np.concatenate([headers[worker, : used[worker]] for worker in np.flatnonzero(used)])

    def counts_and_sets(self) -> tuple[Array, Array]:
        """For each record, its count and the number of itemsets that it stands for."""
        headers = self.read_headers()
        before = np.repeat(offsets_of(self.workers["sets"])[:-1], self.workers["records"])
        return headers["count"], np.diff(headers["first_set"] + before, append=self.sets)

    def expand_into(self, codes: Array, ends: Array, counts: Array, values_before: int) -> None:
        device = self.program.device
        harvests = np.empty(len(self.workers), layout.HARVEST)
        harvests["first_set"] = offsets_of(self.workers["sets"])[:-1]
        harvests["first_value"] = offsets_of(self.workers["values"])[:-1]
        harvests["records"], harvests["values"] = self.workers["records"], self.workers["values"]
        groups = busy_groups(device) * _GROUPS_PER_CORE if device.shape == "cpu" else 1
        with download(device, codes, ends, counts) as outputs:
            self.program.launch_groups(
                "expand",
                len(harvests) * groups,
                *(self.job[()], upload(harvests, device), groups, self.headers, self.members),
                *(*outputs, codes.itemsize, values_before),
            )


def expand(parts: Sequence[Records], code_dtype: np.dtype[np.generic]) -> Batch:
    """The itemsets of these records, each written once, into its final place."""
    sets = offsets_of([part.sets for part in parts]).tolist()
    values = offsets_of([part.values for part in parts]).tolist()
    codes = np.empty(values[-1], code_dtype)
    offsets = np.empty(sets[-1] + 1, np.int64)
    counts = np.empty(sets[-1], np.int64)
    offsets[0] = 0
    for index, part in enumerate(parts):
        rows = slice(sets[index], sets[index + 1])
        own_codes = codes[values[index] : values[index + 1]]
        part.expand_into(own_codes, offsets[1:][rows], counts[rows], values[index])
    return Batch(Jagged(codes, offsets), counts)
