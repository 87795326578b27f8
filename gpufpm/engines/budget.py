"""How a memory budget is shared out."""

from __future__ import annotations

from typing import TypeVar

from gpufpm.errors import OptionError
from gpufpm.memory import format_bytes
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import Weighted
from gpufpm.workspace import Workspace

LEAST_MEMORY = 100_000
# The rows themselves, and what a miner builds from them.
_BYTES_AN_ENTRY = 4 + 16
_BYTES_A_ROW = 8 + 16
_ROWS_SHARE = 0.75
"""Of the budget. The rest is for the search and its output."""
_BUFFERS = 3
"""No one buffer takes more than a third of the weight of its rows."""
_MOST_PIECE_BYTES = 1 << 22
_LEAST_WINDOW_BYTES, _MOST_WINDOW_BYTES = 1 << 18, 1 << 23

Number = TypeVar("Number", int, Array)


def require_workable(memory: int, shares: int = 1) -> None:
    """Refuse a budget that leaves too little to each of `shares` tasks that run at once."""
    if memory < LEAST_MEMORY * shares:
        raise OptionError(
            f"`memory` of {format_bytes(memory)} is too little to work with: "
            f"the least that would do is {format_bytes(LEAST_MEMORY * shares)}"
        )


def weight(rows: Number, entries: Number) -> Number:
    """The bytes that it takes to mine so many rows at once."""
    total: Number = _BYTES_A_ROW * rows + _BYTES_AN_ENTRY * entries
    return total


def weight_of(rows: Jagged) -> int:
    if isinstance(rows, Weighted):
        return weight(int((copies := rows.copies).sum()), int(copies @ rows.lengths))
    return weight(len(rows), len(rows.values))


def device_capacity(workspace: Workspace) -> int:
    """The greatest weight that every device can take."""
    limits = (
        min(memory_capacity(device.memory), _BUFFERS * device.max_allocation)
        for device in workspace.devices
    )
    return min([*limits, weight(0, 2**31 - 1)])


def memory_capacity(memory: int) -> int:
    return int(memory * _ROWS_SHARE)


def capacity(workspace: Workspace) -> int:
    """The greatest weight that can be mined at once."""
    return min(memory_capacity(workspace.memory), device_capacity(workspace))


def memory_for(heaviest: int) -> int:
    """The least budget whose capacity is this weight."""
    return int(heaviest / _ROWS_SHARE) + 1


def piece_bytes(memory: int) -> int:
    """How much input is read, ranked or routed at a time."""
    return min(memory // 32, _MOST_PIECE_BYTES)


def window_bytes(memory: int) -> int:
    """How much text kernels read at a time. Zero where launches would cost more than they save."""
    window = min(memory // 64, _MOST_WINDOW_BYTES)
    return window if window >= _LEAST_WINDOW_BYTES else 0


def part_entries(memory: int) -> int:
    """The entries that a piece holds at most: as text, each takes two bytes or more."""
    return piece_bytes(memory) // 2
