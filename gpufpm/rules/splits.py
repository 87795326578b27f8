"""The ways to split itemsets into an antecedent and a consequent."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np

from gpufpm.engines.job import NO_LIMIT
from gpufpm.errors import OptionError
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.options import Options
from gpufpm.rules.measures import Counts
from gpufpm.rules.options import RuleOptions
from gpufpm.rules.packed import Packing, gather
from gpufpm.rules.subset_walk import Block
from gpufpm.rules.subsets import Sets


@dataclass(frozen=True, kw_only=True)
class Splits(Block):
    """Candidate rules whose sides have the same two lengths."""

    consequent_length: int
    consequents: Array
    counts: Array
    """The three rows of `Counts`."""

    @property
    def tallies(self) -> Counts:
        return Counts(*self.counts)


class Sides:
    """What each side of a rule may hold."""

    def __init__(self, labels: Labels, options: RuleOptions) -> None:
        self._labels = labels
        self.in_antecedent = _allowed(labels, options.antecedent, "antecedent")
        self.in_consequent = _allowed(labels, options.consequent, "consequent")
        self.max_consequent_len = min(options.max_consequent_len or NO_LIMIT, NO_LIMIT)
        self.limited = options.antecedent is not None or options.consequent is not None
        either = np.flatnonzero(self.in_antecedent | self.in_consequent)
        if options.antecedent and options.consequent and len(either) == 1:
            raise OptionError(
                f"`antecedent` and `consequent` allow only {labels[either[0]]!r}, "
                "and an item cannot be on both sides of a rule"
            )

    def check_against(self, mining: Options) -> None:
        """Refuse mining options that leave no rule with these sides."""
        if mining.max_len == 1:
            raise OptionError("a rule has two items or more, so `max_len` cannot be 1")
        for code in self._labels.find(mining.include):
            if not (self.in_antecedent[code] or self.in_consequent[code]):
                raise OptionError(
                    f"`include` names {self._labels[code]!r}, which neither side allows: "
                    "add it to `antecedent` or `consequent`"
                )
        excluded = self._labels.find(mining.exclude)
        for name, side in (("antecedent", self.in_antecedent), ("consequent", self.in_consequent)):
            if not side.all() and not np.delete(side, excluded).any():
                raise OptionError(f"`exclude` removes every item of `{name}`")


def _allowed(labels: Labels, named: tuple[Hashable, ...] | None, option: str) -> Array:
    allowed = np.full(len(labels), named is None)
    allowed[labels.require(named or (), option)] = True
    return allowed


class _Kind(NamedTuple):
    """Itemsets that split in the same number of ways."""

    sets: Sets
    counts: Array
    ways: dict[int, int]
    """For one of them, by the length of the consequent."""


class Family:
    """Every split of some itemsets that the sides allow, whatever its measures."""

    def __init__(self, itemsets: Iterable[tuple[Sets, Array]], sides: Sides, packing: Packing):
        self._sides = sides
        self._packing = packing
        self._kinds: list[_Kind] = []
        self.roots: list[Splits] = []
        """The itemsets that have a split, each with all its items in the antecedent."""
        for sets, counts in itemsets:
            if kinds := list(self._kinds_of(sets, counts)):
                self._kinds += kinds
                self.roots.append(_unsplit(kinds))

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
        for kind in np.unique(kinds[kinds >= 0]).tolist():
            if ways := self._ways(length, *divmod(kind, length + 1)):
                columns = np.flatnonzero(kinds == kind)
                yield _Kind(Sets(length, gather(sets.words, columns)), counts[columns], ways)

    def _ways(self, length: int, bound: int, free: int) -> dict[int, int]:
        """`bound` items must be in the consequent, and `free` ones may be."""
        longest = min(bound + free, length - 1, self._sides.max_consequent_len)
        return {size: comb(free, size - bound) for size in range(max(bound, 1), longest + 1)}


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
