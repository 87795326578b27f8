"""The types and constants that the host shares with kernels/search/state.cl."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from gpufpm.engines.eclat.layout import QUERY, WEIGHTED, WIDE, Costs, fields
from gpufpm.opencl.device import Device
from gpufpm.opencl.health import require_right
from gpufpm.opencl.shaped import ShapedProgram, shaped_program

ARENA_SLACK = 256
KEYS_AT_ONCE = 16
SHORT_BASKET = 32
_COUNTERS_AT_ONCE = 64
MEMBER_SLACK = 24  # what a vector of kernels/search/expand.cl may read past a record
IN_ROOT = 1
NO_MASK = 2**64 - 1
MOST_NARROW_COLUMNS = 2**16 - 1
COSTS = Costs(per_pair=4, per_row=24, per_entry=5)


class Status(IntEnum):
    UNPREPARED = 0
    IDLE = 1
    PAUSED = 2
    OUT_OF_ARENA = 3
    OUT_OF_LEVELS = 4


FRAME = np.dtype(
    fields("columns rows selection top", "u8")
    + fields("words witnesses width members table_bits tail_bits has_tail count")
)
JOB = np.dtype(
    [
        ("root", FRAME),
        *fields("arena_bytes budget patience", "u8"),
        ("query", QUERY),
        *fields("longest_row levels worker_bytes most_records most_members most_values"),
        *fields("member_places", "u8"),
    ]
)
WORKER_OUTPUT = np.dtype(fields("first_set first_value", "u8") + fields("records values"))
_STEP = np.dtype(fields("taken left"))
_WORKER = fields("work", "u8") + fields("status depth floor pending tasks records sets values")


def worker_dtype(levels: int) -> np.dtype[np.void]:
    """A Worker and its trail, padded so that two workers never write to one cache line."""
    return np.dtype([*_WORKER, ("trail", _STEP, (levels,)), ("padding", "V128")])


def scratch_bytes(columns: int, levels: int, planes: int) -> int:
    """At least what `carve_scratch` takes from the start of an arena."""
    places = columns + 1 + _COUNTERS_AT_ONCE
    return (
        (levels + 1) * (FRAME.itemsize + 4 * KEYS_AT_ONCE)
        + (60 if planes else 44) * places
        + 10 * 32
    )


def words_for(rows: int) -> int:
    """The length of a bitmap: one word, two, or whole blocks of four."""
    return 1 + (rows > 64) if rows <= 128 else (rows + 255) // 256 * 4


def program_for(device: Device, columns: int = 0, planes: int = 0) -> ShapedProgram:
    wide, weighted = int(columns > MOST_NARROW_COLUMNS), int(planes > 0)
    require_right(device, "search", wide * WIDE | weighted * WEIGHTED)
    return shaped_program(
        "search/eclat.cl", device, WIDE_ENTRIES=wide, WEIGHTED=weighted, **COSTS.defines
    )
