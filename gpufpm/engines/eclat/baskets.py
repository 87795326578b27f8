"""The database on a device, and the items that become the children of the root."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpufpm.counting.ranking import Ranking
from gpufpm.engines.eclat import layout
from gpufpm.engines.eclat.searcher import Root
from gpufpm.engines.job import Share
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.weighted import weights_of
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, upload

WINDOW = 1 << 22  # baskets and entries in one launch


class Children(NamedTuple):
    """The children of the root."""

    codes: Array
    """In the order of the search."""
    tasks: Array
    """The positions, ascending, of those whose subtrees are wanted."""

    @classmethod
    def choose(cls, counts: Array, min_count: int, share: Share | None) -> Children:
        codes = Ranking.of(counts, min_count).codes
        if share is None:
            return cls(codes, np.arange(len(codes)))
        codes = codes[np.argsort(share.order[codes])]
        return cls(codes, np.flatnonzero(share.roots[codes]))

    def columns(self, counts: Array) -> Array:
        columns = np.zeros(len(self.codes), layout.COLUMN)
        columns["code"], columns["count"] = self.codes, counts[self.codes]
        return columns


class _Window(NamedTuple):
    codes: MemPack
    offsets: MemPack
    weights: MemPack
    first_row: int
    rows: int


class Baskets(ABC):
    """The database on one device, in windows that each take one launch."""

    counts: Array
    """For each code, the baskets that hold it."""
    row_counts: Array
    """The same in rows, which are fewer if they have weights."""

    def __init__(self, baskets: Jagged, device: Device) -> None:
        """No weight is zero."""
        self.host = baskets
        self.device = device
        self._weights = weights = weights_of(baskets)
        self.planes = 0 if weights is None else int(weights.max(initial=0)).bit_length()
        """The bits in a weight, or zero without weights."""
        self._windows = list(self._upload())

    @abstractmethod
    def root(self, children: Children, whole_rows: bool) -> Root:
        """With `whole_rows`, a child can also count the columns before its own."""

    def launch(self, program: ShapedProgram, kernel: str, groups: int, *arguments: object) -> None:
        for window in self._windows:
            program.launch_groups(kernel, groups, *window, *arguments)

    def _upload(self) -> Iterator[_Window]:
        offsets, total = self.host.offsets, len(self.host)
        values = self.host.values.astype(np.int32, copy=False)
        edges = np.append(np.arange(0, total, 64), total)  # so that no word spans two windows
        for start, stop in spans(offsets[edges] + edges, WINDOW):
            first, last = int(edges[start]), int(edges[stop])
            codes = upload(values[offsets[first] : offsets[last]], self.device)
            starts = weights = upload(offsets[first : last + 1], self.device)
            if self._weights is not None:  # otherwise no kernel reads them
                weights = upload(self._weights[first:last].astype(np.uint32), self.device)
            yield _Window(codes, starts, weights, first, last - first)
