"""The modelled cards, and how long a launch takes on them. Every number here is an assumption."""

from __future__ import annotations

import heapq
from typing import NamedTuple

from gpufpm.model.jagged import Array

WAVE, GROUP_SIZE = 32, 64
RESIDENT_GROUPS_PER_UNIT = 16
RAMP_SECONDS = 5e-6
"""From the start of a launch to its first step."""
HOST_SECONDS = 60e-6
"""What the host and the driver take for each launch or copy."""
COPY_BYTES_PER_SECOND = 5e9


class Card(NamedTuple):
    multiprocessors: int
    memory: int
    step_seconds: float
    """For one step of a wave, on a full card."""
    bytes_per_second: float
    atomics_per_second: float

    @property
    def resident_groups(self) -> int:
        return self.multiprocessors * RESIDENT_GROUPS_PER_UNIT

    def span(self, group_steps: Array) -> float:
        """The steps until the last group ends, if each starts when a place is free."""
        ends = group_steps[: self.resident_groups].tolist()
        heapq.heapify(ends)
        for steps in group_steps[self.resident_groups :].tolist():
            heapq.heapreplace(ends, ends[0] + steps)
        return float(max(ends))


CARDS = {
    "large": Card(132, 80 << 30, 20e-9, 2000e9, 200e9),
    "mid-range": Card(36, 8 << 30, 20e-9, 300e9, 50e9),
    "built-in": Card(3, 4 << 30, 60e-9, 25e9, 2e9),  # 24 of Intel's execution units
}
THIRTY_TWO_GROUPS = CARDS["large"]._replace(multiprocessors=1)
"""The yardstick for work."""
