"""The types and constants that the host shares with kernels/search_state.cl."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from gpufpm.engines.targets import CLOSED, FREQUENT, GENERATORS, MAXIMAL
from gpufpm.opencl.device import Device
from gpufpm.opencl.health import require_right
from gpufpm.opencl.shaped import ShapedProgram, shaped_program

TALLY_SIDE = 32
ARENA_SLACK = 256
KEYS_AT_ONCE = 16
MEMBER_SLACK = 24  # what a vector of kernels/expand.cl may read past a record
IN_ROOT = 1
NO_MASK = 2**64 - 1
MOST_NARROW_COLUMNS = 2**16 - 1
TARGETS = (FREQUENT, CLOSED, MAXIMAL, GENERATORS)
# Relative costs, which decide between bitmaps and lists. A word of a pair of bitmaps costs one.
COSTS = {"COST_PER_PAIR": 4, "COST_PER_ROW": 24, "COST_PER_ENTRY": 5}


class Report(IntEnum):
    """What the search tells of each node."""

    TALLY = 0
    HEADERS = 1
    """Records without their members."""
    RECORDS = 2


class Status(IntEnum):
    UNPREPARED = 0
    IDLE = 1
    PAUSED = 2
    OUT_OF_ARENA = 3
    OUT_OF_LEVELS = 4


def _fields(names: str, kind: str = "u4") -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


COLUMN = np.dtype(_fields("code count first extra"))
FRAME = np.dtype(
    _fields("columns rows selection top", "u8") + _fields("words witnesses width members")
)
JOB = np.dtype(
    [
        ("root", FRAME),
        *_fields("arena_bytes budget patience", "u8"),
        *_fields("target report min_count min_len max_len least_wanted longest_row levels"),
        *_fields("worker_bytes most_records most_members most_values"),
        *_fields("member_places", "u8"),
    ]
)
RECORD = np.dtype(_fields("count required optional first_member first_set first_value"))
HARVEST = np.dtype(_fields("first_set first_value", "u8") + _fields("records values"))
_STEP = np.dtype(_fields("taken left"))
_WORKER = _fields("work", "u8") + _fields("status depth floor pending tasks records sets values")


def worker_dtype(levels: int) -> np.dtype[np.void]:
    """A Worker and its trail, padded so that two workers never write to one cache line."""
    return np.dtype([*_WORKER, ("trail", _STEP, (levels,)), ("padding", "V128")])


def scratch_bytes(columns: int, levels: int) -> int:
    """At least what `carve_scratch` takes from the start of an arena."""
    return levels * FRAME.itemsize + 44 * (columns + 1 + KEYS_AT_ONCE) + 9 * 32


def words_for(rows: int) -> int:
    """The length of a bitmap: one word, two, or whole blocks of four."""
    return 1 + (rows > 64) if rows <= 128 else (rows + 255) // 256 * 4


def program_for(device: Device, columns: int = 0) -> ShapedProgram:
    wide = int(columns > MOST_NARROW_COLUMNS)
    require_right(device, "search", wide)
    return shaped_program("eclat.cl", device, WIDE_ENTRIES=wide, **COSTS)
