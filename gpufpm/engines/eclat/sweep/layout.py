"""The types and constants that the host shares with kernels/sweep/state.cl."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from gpufpm.engines.eclat.layout import QUERY, WEIGHTED, Costs, fields
from gpufpm.opencl.device import Device
from gpufpm.opencl.health import require_right
from gpufpm.opencl.shaped import ShapedProgram, shaped_program

TALLY_STRIPES = 16
NO_OCCURRENCES = RARE = 2**32 - 1
COSTS = Costs(per_pair=8, per_row=48, per_entry=20)
MOST_IN_A_BASKET = 1 << 17
"""Frequent items. One lane reads a whole list, and must end long before a driver's reset."""


class Channel(IntEnum):
    """What a visit needs of each thing."""

    SLOTS = 0
    CELLS = 1
    WORD_RUNS = 2
    ROWS = 3
    LONG_LOOPS = 4
    WORDS = 5
    COLUMNS = 6
    SURVEYS = 7
    UNITS = 8
    TASKS = 9
    FILLS = 10
    BLOCKS = 11
    HEADS = 12
    SETS = 13
    VALUES = 14
    MEMBERS = 15


_BY_CHANNEL = ("u4", (len(Channel),))
UNIT = np.dtype(np.uint64)
FRAME = np.dtype(fields("depth members witnesses width words rows end padding"))
TASK = np.dtype(fields("frame column"))
ROUND = np.dtype(
    [
        ("query", QUERY),
        *fields("visits stride source_tasks target_tasks target_units longest_row"),
        *fields("first_part stop_part"),
        ("limits", *_BY_CHANNEL),
    ]
)
CUT = np.dtype([*fields("visits source_units"), ("wanted", *_BY_CHANNEL), ("totals", *_BY_CHANNEL)])
# Only kernels look inside these.
VISIT, SURVEY = np.dtype("V84"), np.dtype("V16")


def cell_dtype(planes: int) -> np.dtype[np.void]:
    return np.dtype("V16" if planes else "V8")


def candidate_dtype(planes: int) -> np.dtype[np.void]:
    return np.dtype("V12" if planes else "V8")


def most_bitmaps(planes: int) -> int:
    """In one frame, as in kernels/sweep/bitmaps.cl."""
    return (1 << 18) // (4 + planes)


def program_for(device: Device, planes: int = 0) -> ShapedProgram:
    weighted = int(planes > 0)
    require_right(device, "search", weighted * WEIGHTED)
    return shaped_program("sweep/sweep.cl", device, WEIGHTED=weighted, **COSTS.defines)
