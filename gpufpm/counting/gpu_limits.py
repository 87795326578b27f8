"""Keeps each task of the level-wise kernels short enough for a GPU.

A task is never split: one group reads all its rows in a part, a row for each lane. A driver resets
the GPU after about 2 seconds, so the parts must be small enough.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gpufpm.counting.pacing import WorkerPool
from gpufpm.counting.vertical import Vertical
from gpufpm.errors import DeviceError
from gpufpm.model.jagged import Jagged, offsets_of, spans

_LANES = 64
_ENTRIES_A_LANE = 1 << 17
MOST_IN_A_BASKET = 1 << 19


def runs_for_gpus(rows: Jagged, pool: WorkerPool, entries_a_lane: int) -> list[tuple[int, int]]:
    """The rows in runs that the pool's GPUs can take.

    Small runs would slow a CPU, so a GPU that has not joined yet is left out instead.
    """
    whole = [(0, len(rows))]
    gpus = [each.device for each in pool.workers if each.device and each.device.shape == "gpu"]
    if len(rows.values) <= entries_a_lane or not (gpus or pool.workspace.spare_devices):
        return whole
    # Lanes wait for the longest row among them, so a row far longer than most counts in full.
    lengths = rows.lengths
    usual = int(np.quantile(lengths, 1 - 1 / _LANES, method="lower"))
    loads = offsets_of(usual + _LANES * np.maximum(lengths - usual, 0))
    runs, longest = list(spans(loads, _LANES * entries_a_lane)), int(lengths.max())
    if not gpus:
        if runs != whole or longest > MOST_IN_A_BASKET:
            pool.dismiss_spares()
        return whole
    if longest > MOST_IN_A_BASKET:
        raise DeviceError(
            f"a basket holds {longest:,} items, and {gpus[0].name} takes at most "
            f"{MOST_IN_A_BASKET:,} in one: use `device='cpu'`"
        )
    return runs


def parts_for_gpus(parts: Iterable[Vertical], pool: WorkerPool) -> list[Vertical]:
    return [
        part.cut(*run) for part in parts for run in runs_for_gpus(part.rows, pool, _ENTRIES_A_LANE)
    ]
