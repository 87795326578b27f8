"""The ways to split itemsets into an antecedent and a consequent."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import comb
from typing import NamedTuple

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.model.packed import Packing, gather
from gpufpm.rules.measures import Counts
from gpufpm.rules.sides import Sides
from gpufpm.rules.subset_walk import Block
from gpufpm.rules.subsets import Sets


@dataclass(frozen=True, kw_only=True)
class Splits(Block):
    """Candidate rules whose sides have the same two lengths."""

    consequent_length: int
    consequents: Array
    counts: Array
    """The three rows of `Counts`."""
    numbers: Array | None = None
    """Once the sides are counted, a row for each with the numbers that `SubsetCounts` gave them."""
    weights: Array | None = None
    """In a sample, how many splits each stands for."""

    @property
    def all_counts(self) -> Counts:
        return Counts(*self.counts)


def sample(blocks: list[Splits], size: int, rng: np.random.Generator) -> list[Splits]:
    """About `size` of these weighted splits, which stand for all.

    A few splits lead to most of the later ones, so half of the places go by that promise.
    """
    weights = np.concatenate([block.weights for block in blocks if block.weights is not None])
    free = np.concatenate([block.length - block.first_free for block in blocks])
    promise = weights * np.exp2(free - free.max())
    probabilities = np.minimum(size / 2 * (weights / weights.sum() + promise / promise.sum()), 1)
    ends = np.cumsum([len(block) for block in blocks[:-1]], dtype=np.int64)
    drawn = np.split(rng.random(len(probabilities)) < probabilities, ends)
    parts = zip(blocks, np.split(weights / probabilities, ends), drawn, strict=True)
    return [replace(block, weights=standing).where(flags) for block, standing, flags in parts]


class _Kind(NamedTuple):
    """Itemsets that split in the same number of ways."""

    sets: Sets
    counts: Array
    ways: dict[int, int]
    """For one of them, by the length of the consequent."""


class AllSplits:
    """Every split of some itemsets that the sides allow, whatever its measures."""

    def __init__(self, itemsets: Iterable[tuple[Sets, Array]], sides: Sides, packing: Packing):
        self._sides = sides
        self._packing = packing
        self._kinds: list[_Kind] = []
        self.roots: list[Splits] = []
        """The itemsets that have a split, each with all its items in the antecedent."""
        self.without_splits = 0
        """How many itemsets have none."""
        for sets, counts in itemsets:
            self.without_splits += len(counts)
            if kinds := list(self._kinds_of(sets, counts)):
                self._kinds += kinds
                self.roots.append(_unsplit(kinds))
                self.without_splits -= len(self.roots[-1])

    def size(self, consequent_length: int | None = None) -> int:
        """How many splits there are, in all or with consequents of one length."""
        return sum(
            len(kind.counts) * ways
            for kind in self._kinds
            for length, ways in kind.ways.items()
            if consequent_length in (None, length)
        )

    def draw(self, consequent_length: int, draws: int) -> Iterator[Splits]:
        """Splits drawn evenly and independently, whose sides are still to be counted."""
        rng = np.random.default_rng(consequent_length)
        size, packing = self.size(consequent_length), self._packing
        kinds = [kind for kind in self._kinds if consequent_length in kind.ways]
        shares = [len(kind.counts) * kind.ways[consequent_length] / size for kind in kinds]
        for kind, drawn in zip(kinds, rng.multinomial(draws, shares), strict=True):
            columns = rng.integers(len(kind.counts), size=drawn)
            items = packing.unpack(kind.sets.words[:, columns], kind.sets.length)
            # Items that only the consequent may hold go first, and those that it may not, last.
            lots = rng.random(items.shape) + self._sides.in_antecedent[items]
            lots -= self._sides.in_consequent[items]
            items = np.take_along_axis(items, lots.argsort(axis=1), axis=1)
            yield Splits(
                length=kind.sets.length - consequent_length,
                antecedents=packing.pack(np.sort(items[:, consequent_length:])),
                first_free=np.zeros(drawn, np.int64),
                consequent_length=consequent_length,
                consequents=packing.pack(np.sort(items[:, :consequent_length])),
                counts=np.tile(kind.counts[columns], (3, 1)),
            )

    def _kinds_of(self, sets: Sets, counts: Array) -> Iterator[_Kind]:
        length, sides = sets.length, self._sides
        if not len(counts):
            return
        if not sides.limited:
            if ways := self._ways(length, 0, length):
                yield _Kind(sets, counts, ways)
            return
        items = self._packing.unpack(sets.words, length)
        left, right = sides.in_antecedent[items], sides.in_consequent[items]
        kinds = (~left).sum(axis=1) * (length + 1) + (left & right).sum(axis=1)
        kinds[~(left | right).all(axis=1)] = -1
        kinds[np.isin(items, sides.required).sum(axis=1) < len(sides.required)] = -1
        for kind in np.unique(kinds[kinds >= 0]).tolist():
            if ways := self._ways(length, *divmod(kind, length + 1)):
                columns = np.flatnonzero(kinds == kind)
                yield _Kind(Sets(length, gather(sets.words, columns)), counts[columns], ways)

    def _ways(self, length: int, bound: int, free: int) -> dict[int, int]:
        """`bound` items must be in the consequent, and `free` ones may be."""
        longest = min(bound + free, length - 1, self._sides.max_consequent_len)
        shortest = max(bound, 1, length - self._sides.max_antecedent_len)
        return {size: comb(free, size - bound) for size in range(shortest, longest + 1)}


def _unsplit(kinds: list[_Kind]) -> Splits:
    counts = np.concatenate([kind.counts for kind in kinds])
    return Splits(
        length=kinds[0].sets.length,
        antecedents=np.hstack([kind.sets.words for kind in kinds]),
        first_free=np.zeros(len(counts), np.int64),
        consequent_length=0,
        consequents=np.empty((0, len(counts)), np.uint64),
        counts=np.broadcast_to(counts, (3, len(counts))),
    )
