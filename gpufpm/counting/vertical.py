"""The database as the level-wise kernels read it, in parts that each fit one allocation."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpufpm.errors import TooLargeError
from gpufpm.memory import format_bytes
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.weighted import baskets_in, layers
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, busy_groups, shaped_program, upload
from gpufpm.workspace import Workspace

PART_BYTES = 1 << 27
"""No task reads more than one part, so this also bounds the time of the longest task."""
HIT = np.dtype([("parent", np.uint32), ("item", np.uint32), ("count", np.uint32)])
ROUND = 64
"""Candidates that a group counts against one load of a tile."""
ROWS_A_DENSE_ENTRY = 256
"""An item in one row of so many gets a bitmap, which then takes at most 32 bytes an entry."""
_ENTRIES_AT_ONCE = 1 << 18


class Vertical:
    """A run of rows of ranks, with the transactions of each item in the forms that are asked for.

    Only the items from `first_dense` on have a bitmap. Each row stands for `worth` baskets.
    """

    def __init__(
        self, rows: Jagged, items: int, first_dense: int, database_bytes: int, worth: int = 1
    ) -> None:
        self.rows = rows
        self.worth = np.int64(worth)
        self.items = items
        self.first_dense = first_dense
        self.words = -(-len(rows) // 64)
        self._database_bytes = database_bytes
        self._uploaded: dict[tuple[Device, str], MemPack] = {}

    def cut(self, start: int, stop: int) -> Vertical:
        """These rows as a part of their own."""
        rows = self.rows if stop - start == len(self.rows) else self.rows.slice(start, stop)
        return Vertical(rows, self.items, self.first_dense, self._database_bytes, int(self.worth))

    @cached_property
    def tids(self) -> Jagged:
        """For each item, the rows that hold it."""
        return self.rows.transpose(self.items)

    @cached_property
    def bitmaps(self) -> Array:
        bitmaps = np.zeros((self.items - self.first_dense, self.words), np.uint64)
        if not bitmaps.size:
            return bitmaps
        for start, stop in spans(self.rows.offsets, _ENTRIES_AT_ONCE):
            piece = self.rows.slice(start, stop)
            dense = piece.values >= self.first_dense
            rows = piece.row_ids()[dense] + start
            words = (piece.values[dense] - self.first_dense) * np.int64(self.words) + (rows >> 6)
            np.add.at(bitmaps.reshape(-1), words, (1 << (rows & 63)).view(np.uint64))
        return bitmaps

    @cached_property
    def _entries(self) -> Array:
        entries: Array = self.tids.row_ids() * len(self.rows) + self.tids.values
        return entries

    def holds(self, rows: Array, items: Array) -> Array:
        """Whether each row holds the item beside it."""
        present = np.empty(len(rows), bool)
        dense = items >= self.first_dense
        words = self.bitmaps[items[dense] - self.first_dense, rows[dense] >> 6]
        present[dense] = words >> (rows[dense] & 63) & 1
        if not dense.all():
            wanted = items[~dense] * np.int64(len(self.rows)) + rows[~dense]
            places = np.searchsorted(self._entries, wanted)
            present[~dense] = self._entries.take(places, mode="clip") == wanted
        return present

    @property
    def tid_value(self) -> Array:
        """GPU-FPM's TidValue."""
        return self.tids.values

    @property
    def tid_index(self) -> Array:
        """GPU-FPM's TidIndex, in which a list ends where the next one starts."""
        return self.tids.offsets.astype(np.uint32)

    @property
    def row_items(self) -> Array:
        """The rows, each in ascending order."""
        return self.rows.sort_rows().values.astype(np.int32, copy=False)

    @property
    def row_offsets(self) -> Array:
        return self.rows.offsets.astype(np.uint32)

    def on(self, device: Device, *names: str) -> list[MemPack]:
        """The arrays of these names on the device, uploaded once."""
        for name in names:
            if (device, name) not in self._uploaded:
                self._uploaded[device, name] = upload(getattr(self, name), device)
        return [self._uploaded[device, name] for name in names]

    def lookup_on(self, device: Device) -> tuple[MemPack | int, ...]:
        """The kernel arguments that tell whether a row holds an item."""
        # Where every item has a bitmap the lists are never read, so they are not built.
        lists = ("tid_value", "tid_index") if self.first_dense else ("bitmaps", "bitmaps")
        return *self.on(device, *lists, "bitmaps"), self.first_dense, self.words

    def make_room(self, device: Device | None) -> None:
        """Leave the device to the next part, if it cannot hold all parts at once."""
        if device is not None and self._database_bytes > device.memory // 2:
            for key in [key for key in list(self._uploaded) if key[0] is device]:
                self._uploaded.pop(key).release()


def split_rows(
    rows: Jagged, item_counts: Array, verify: str, workspace: Workspace
) -> list[Vertical]:
    """The rows in parts of which every array fits one allocation on every device.

    `verify` says which items get a bitmap. Their `item_counts` ascend.
    """
    items = len(item_counts)
    suitable = int(np.searchsorted(item_counts, baskets_in(rows) / ROWS_A_DENSE_ENTRY))
    first_dense = {"auto": suitable, "tidlists": items, "bitmaps": 0}[verify]
    bitmap_bytes_a_row = -(-(items - first_dense) // 8)
    plain = list(layers(rows))
    held = sum(len(layer) for layer, _ in plain)
    if first_dense < suitable and bitmap_bytes_a_row * held > workspace.memory:
        raise TooLargeError(
            f"bitmaps of {items:,} items do not fit in {format_bytes(workspace.memory)} of memory",
            "use `verify='auto'` or choose a higher threshold",
        )
    most = min([PART_BYTES, *(device.max_allocation // 2 for device in workspace.devices)])
    row_bytes = 4 + bitmap_bytes_a_row
    total = 4 * sum(len(layer.values) for layer, _ in plain) + row_bytes * held
    return [
        Vertical(layer.slice(*run), items, first_dense, total, worth)
        for layer, worth in plain
        for run in spans(4 * layer.offsets + row_bytes * np.arange(len(layer) + 1), most)
    ]


def least_in_a_part(parts: list[Vertical], min_count: int) -> int:
    """The fewest rows of one part that can help an itemset to reach `min_count`."""
    return max(-(-min_count // int(parts[0].worth)), 1) if len(parts) == 1 else 1


def kernels_on(device: Device) -> ShapedProgram:
    return shaped_program("counting/levelwise.cl", device, ROUND=ROUND)


def most_groups(device: Device) -> int:
    """More groups than run at once, so that the driver can even out unequal tasks."""
    return 16 * busy_groups(device)


def gather_hits(device: Device, room: int, launch: Callable[[MemPack, MemPack], None]) -> Array:
    """The hits that kernels append to a buffer with this much room, given it and its length."""
    with (
        MemPack.empty(room, HIT, device, share=True) as hits,
        upload(np.zeros(1, np.uint32), device) as length,
    ):
        launch(hits, length)
        return hits.device2host(int(length.device2host()[0])).copy()
