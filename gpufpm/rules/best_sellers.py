"""The commonest items, which fill the lists that rules leave short."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpufpm.memory import require_memory
from gpufpm.model.catalog import Catalog
from gpufpm.model.jagged import Array, Jagged, ranges
from gpufpm.model.labels import Labels
from gpufpm.model.levels import of_items, recoding
from gpufpm.model.result import Run
from gpufpm.open_data import OpenData
from gpufpm.options.mining import Resources
from gpufpm.workspace import Method

_BYTES_A_CANDIDATE = 64


class BestSellers(NamedTuple):
    labels: Labels
    order: Array
    """The codes of the items that sell at all, the commonest first. Ties go by label."""
    ranks: Array
    """For each code its place in `order`, or else the length of that. So has the code -1."""

    @classmethod
    def of(cls, data: Any, run: Run, catalog: Catalog | None, resources: Resources) -> BestSellers:
        """At the level of a run, and without the items that it excluded."""
        recode = partial(recoding, level=of_items(run.level), fallback=catalog)
        with OpenData(data, resources, Method(), recode=recode) as opened:
            labels, counts = opened.database.labels, np.append(opened.database.item_counts(), 0)
        counts[labels.find(run.exclude)] = 0
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        ranks = np.full(len(counts), len(order))
        ranks[order] = np.arange(len(order))
        return cls(labels, order, ranks)

    def lacking(self, held: Jagged, wanted: Array) -> Jagged:
        """For each row of codes, the best sellers that it lacks, up to its number in `wanted`."""
        lengths = np.minimum(held.lengths + wanted, len(self.order)) * (wanted > 0)
        require_memory(_BYTES_A_CANDIDATE * int(lengths.sum()), "filling the lists", "lower `top`")
        candidates = Jagged.from_lengths(ranges(np.zeros_like(lengths), lengths), lengths)
        rows, ranks = held.row_ids(), self.ranks[held.values]
        among = ranks < lengths[rows]
        is_free = np.ones(len(candidates.values), bool)
        is_free[candidates.offsets[rows[among]] + ranks[among]] = False
        free = candidates.keep(is_free)
        kept = np.minimum(free.lengths, wanted)
        return Jagged.from_lengths(self.order[free.values[ranges(free.offsets[:-1], kept)]], kept)
