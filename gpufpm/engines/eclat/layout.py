"""The types and constants that the host shares with kernels/node.cl, and so with both searches."""

from __future__ import annotations

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gpufpm.engines.job import Query
from gpufpm.errors import AllocationError
from gpufpm.model.jagged import Array
from gpufpm.options.targets import CLOSED, FREQUENT, GENERATORS, MAXIMAL

TALLY_SIDE = 64
WIDE, WEIGHTED = 1, 2
"""The bits of a variant of the search's program."""
TARGETS = (FREQUENT, CLOSED, MAXIMAL, GENERATORS)

Tally = Counter[tuple[int, int]]
"""Nodes by their numbers of required and optional members."""


class Report(IntEnum):
    """What the search tells of each node."""

    TALLY = 0
    HEADERS = 1
    """Records without their members."""
    RECORDS = 2


class Costs(NamedTuple):
    """What decides between bitmaps and lists. A word of a pair of bitmaps costs one."""

    per_pair: int
    per_row: int
    per_entry: int

    @property
    def defines(self) -> dict[str, int]:
        return {f"COST_{name.upper()}": cost for name, cost in self._asdict().items()}

    def suit_bitmaps(self, column_rows: Array, rows: int, words: int, planes: int) -> bool:
        """As `suits_bitmaps` in kernels/node.cl decides for every node but the root."""
        entries = int(column_rows.sum())
        with_bitmaps = len(column_rows) ** 2 * (words * (1 + planes // 2) + self.per_pair)
        return with_bitmaps <= entries * (self.per_row + self.per_entry * entries // rows)


def fields(names: str, kind: str = "u4") -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


QUERY = np.dtype(fields("target report min_count min_len max_len least_wanted planes apart"))
COLUMN = np.dtype(fields("code count first extra"))
RECORD = np.dtype(fields("count required optional first_member first_set first_value"))


def query_fields(query: Query, report: Report, planes: int) -> tuple[int, ...]:
    limits = query.min_count, query.min_len, query.max_len
    return TARGETS.index(query.target), report, *limits, 0, planes, query.apart is not None


def intervals_of(query: Query) -> Array:
    """A row for each code, or none."""
    return np.column_stack(query.apart or [()]).astype(np.uint32)


def tally_of(cells: Array) -> Tally:
    used = np.flatnonzero(cells).tolist()
    return Counter({divmod(cell, TALLY_SIDE): int(cells[cell]) for cell in used})


def require_addressable(positions: int) -> None:
    if positions >= 2**32:
        raise AllocationError("the frequent items of this data pass the device's 32-bit index")
