"""The records that the workers wrote in one launch, each in its own share of the buffers."""

from __future__ import annotations

import numpy as np

from gpufpm.engines.eclat.depth_first import layout
from gpufpm.engines.eclat.records import Records
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, offsets_of
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import busy_groups, upload

_GROUPS_PER_CORE = 4  # records yield unequal numbers of itemsets


@frozen
class WorkerRecords(Records):
    job: Array
    workers: Array

    def read_headers(self) -> Array:
        shares, used = self.headers.device2host(), self.workers["records"]
        headers = np.concatenate([shares[each, : used[each]] for each in np.flatnonzero(used)])
        before = offsets_of(self.workers["sets"])[:-1].astype(np.uint32)
        headers["first_set"] += np.repeat(before, used)
        return headers

    def expand(self, *outputs: MemPack | int) -> None:
        device = self.program.device
        shares = np.empty(len(self.workers), layout.WORKER_OUTPUT)
        shares["first_set"] = offsets_of(self.workers["sets"])[:-1]
        shares["first_value"] = offsets_of(self.workers["values"])[:-1]
        shares["records"], shares["values"] = self.workers["records"], self.workers["values"]
        groups = busy_groups(device) * _GROUPS_PER_CORE
        self.program.launch_groups(
            "expand",
            len(shares) * groups,
            *(self.job[()], upload(shares, device), groups, self.headers, self.members),
            *outputs,
        )
