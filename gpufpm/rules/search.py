"""The search for the rules of some itemsets.

Each itemset starts with all its items in the antecedent, and they cross to the consequent one at
a time. That can only raise the antecedent's count, so a branch ends once no consequent could
bring it to the thresholds: Agrawal and Srikant's pruning by confidence, for every measure.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpufpm.columns import MEASURES
from gpufpm.errors import InputError, TooLargeError
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array
from gpufpm.model.packed import gather
from gpufpm.options.selecting import Criteria
from gpufpm.progress import Progress
from gpufpm.rules.measures import Counts, measures
from gpufpm.rules.sides import Sides
from gpufpm.rules.splits import AllSplits, Splits, sample
from gpufpm.rules.subset_walk import walk
from gpufpm.rules.subsets import Sets, SubsetCounts, counter_without_data
from gpufpm.rules.table import Rules

_STEP_WORDS = range(1 << 10, 1 << 19)
_BYTES_PER_WORD_AND_LEVEL = 200
_DRAWS = 2048
_LONGEST_DRAWN = 32
_PROBES = 512
_FEW_ITEMS = 10  # their splits take less time than telling which antecedents are generators
MOST_SPLITS = 10**10
"""A search that would try more, which takes an hour or so, is refused unless it streams rules."""


def endless(suggestions: str) -> TooLargeError:
    return TooLargeError(f"the search would try over {MOST_SPLITS:,} rules, for hours", suggestions)


class RuleSearch:
    """The splits of itemsets that meet `floors`, less some that `options` would drop later."""

    def __init__(
        self,
        itemsets: Itemsets,
        sides: Sides,
        options: Criteria,
        min_count: int,
        memory: int,
    ) -> None:
        self._itemsets, self._run = itemsets, itemsets.run
        self._needs_generators = bool(options.against_shorter)
        self.floors = {name: floor for name, floor in options.floors.items() if name in MEASURES}
        """May be raised while the search runs."""
        if itemsets.counts.max(initial=0) > self._run.transactions:
            raise InputError(
                f"an itemset has a count of {itemsets.counts.max():,}, "
                f"but there are only {self._run.transactions:,} transactions"
            )
        self._sides = sides
        self.tried = 0
        """How many splits the latest walk has come through."""
        recount = itemsets.counter or counter_without_data(itemsets)
        self.subsets = SubsetCounts(itemsets.labels, recount, memory // 2)
        self.subsets.give(itemsets)
        self._packing = self.subsets.packing
        wanted = (
            (Sets(sets.length, sets.words[:, counts >= min_count]), counts[counts >= min_count])
            for sets, counts in self.subsets.given()
        )
        self.splits = AllSplits(wanted, self._sides, self._packing)
        levels = max((root.length for root in self.splits.roots), default=1)
        fitting = memory // (_BYTES_PER_WORD_AND_LEVEL * levels)
        self._step_words = min(max(fitting, _STEP_WORDS.start), _STEP_WORDS.stop)

    def steps(self, progress: Progress, note: str) -> Iterator[list[Splits]]:
        """Every rule once, a bounded number at a time."""
        self.tried = 0
        for blocks, done in walk(self.splits.roots, self._step, self._step_words):
            progress.update(done, note)
            self.tried += sum(map(len, blocks))
            yield self._accepted(blocks)

    def require_an_end(self, suggestions: str) -> None:
        """Refuse a search that is out of reach, by a walk over a sample of each level."""
        if self.splits.size() <= MOST_SPLITS:
            return
        rng, total = np.random.default_rng(0), 0.0
        blocks = [replace(root, weights=np.ones(len(root))) for root in self.splits.roots]
        while blocks := [block for block in blocks if block.length > 1 and len(block)]:
            blocks = self._step(sample(blocks, _PROBES, rng))
            total += sum(block.weights.sum() for block in blocks if block.weights is not None)
            if total > MOST_SPLITS:
                raise endless(suggestions)

    def surely_more_than(self, rules: int, kept: Callable[[Rules], int]) -> bool:
        """Whether a sample shows that many rules to be `kept`. It errs once in 10**7, at most."""
        if self.splits.size() <= rules:
            return False
        sizes = {length: self.splits.size(length) for length in range(1, _LONGEST_DRAWN + 1)}
        sizes = {length: size for length, size in sizes.items() if size}
        drawn = [block for length in sizes for block in self.splits.draw(length, _DRAWS)]
        hits = dict.fromkeys(sizes, 0)
        for block in self._accepted(self._counted(drawn)):
            hits[block.consequent_length] += kept(self.rules(block))
        # The root of a number of hits has a standard deviation of at most a half: allow six.
        fewest = {length: int(max(math.sqrt(hits[length]) - 3, 0) ** 2) for length in sizes}
        return sum(sizes[length] * fewest[length] for length in sizes) > rules * _DRAWS

    def rules(self, splits: Splits) -> Rules:
        assert splits.numbers is not None
        counts, (left, right) = splits.all_counts, splits.numbers
        antecedents = Sets(splits.length, splits.antecedents)
        consequents = Sets(splits.consequent_length, splits.consequents)
        return Rules(
            self.subsets.shared(antecedents, left, counts.antecedent),
            self.subsets.shared(consequents, right, counts.consequent),
            counts.both.copy(),  # a view would keep the counts of the sides
            self._itemsets.labels,
            self._run,
        )

    def _step(self, group: list[Splits]) -> list[Splits]:
        most = self._sides.max_consequent_len
        blocks = [self._cross(one) for one in group if one.consequent_length < most]
        blocks = self._counted(self._with_generators(blocks) if self._needs_generators else blocks)
        # The best case: a consequent that occurs only with the antecedent.
        best = [block.all_counts._replace(consequent=block.all_counts.both) for block in blocks]
        return [
            block.where(self._meets(counts)) for block, counts in zip(blocks, best, strict=True)
        ]

    def _cross(self, splits: Splits) -> Splits:
        """The splits with one more item in the consequent, their sides still to be counted."""
        packing, sides = self._packing, self._sides
        columns, positions = splits.departures()
        items = packing.items(splits.antecedents, columns, positions)
        # An item stays for good once a later one has crossed.
        if sides.max_antecedent_len < splits.length - 1:
            allowed = positions <= sides.max_antecedent_len
            columns, positions, items = columns[allowed], positions[allowed], items[allowed]
        if sides.limited:
            may_stay = sides.in_antecedent[packing.unpack(splits.antecedents, splits.length)]
            staying = np.logical_and.accumulate(may_stay, axis=1).sum(axis=1)
            allowed = sides.in_consequent[items] & (positions <= staying[columns])
            columns, positions, items = columns[allowed], positions[allowed], items[allowed]
        antecedents = gather(splits.antecedents, columns)
        consequents = gather(splits.consequents, columns)
        return Splits(
            length=splits.length - 1,
            antecedents=packing.without(antecedents, splits.length, positions),
            first_free=positions,
            consequent_length=splits.consequent_length + 1,
            consequents=packing.appended(consequents, splits.consequent_length, items),
            counts=np.broadcast_to(gather(splits.all_counts.both, columns), (3, len(columns))),
            weights=None if splits.weights is None else splits.weights[columns],
        )

    def _with_generators(self, blocks: list[Splits]) -> list[Splits]:
        """Those whose antecedents can still become generators: each item must lower the count.

        If one does not, the rule without it is as confident. That stays so whatever else joins
        the items that stay for good, so they decide for the whole branch.
        """
        packing, wanted, places = self._packing, [], []
        for number, block in enumerate(blocks):
            if block.length + block.consequent_length <= _FEW_ITEMS:
                continue
            items = packing.unpack(block.antecedents, block.length)
            for staying in range(2, int(block.first_free.max(initial=0)) + 1):
                rows = np.flatnonzero(block.first_free == staying)
                sets = packing.pack(items[rows, :staying])
                positions = np.arange(staying).repeat(len(rows))
                parts = packing.without(np.tile(sets, staying), staying, positions)
                wanted += [Sets(staying, sets), Sets(staying - 1, parts)]
                places.append((number, rows, staying))
        counts = self.subsets.of(wanted)
        kept = [np.ones(len(block), bool) for block in blocks]
        for (number, rows, staying), whole, less in zip(
            places, counts[::2], counts[1::2], strict=True
        ):
            kept[number][rows] = (less.reshape(staying, -1) > whole).all(axis=0)
        return [block.where(flags) for block, flags in zip(blocks, kept, strict=True)]

    def _counted(self, blocks: Sequence[Splits]) -> list[Splits]:
        wanted = [Sets(block.length, block.antecedents) for block in blocks]
        wanted += [Sets(block.consequent_length, block.consequents) for block in blocks]
        found = self.subsets.numbers(wanted)
        counted = []
        for block, left, right in zip(blocks, found, found[len(blocks) :], strict=False):
            counts = np.empty((3, len(block)), np.int64)
            counts[0] = block.all_counts.both
            self.subsets.counts(block.length, left, out=counts[1])
            self.subsets.counts(block.consequent_length, right, out=counts[2])
            if (counts[1:] < counts[0]).any():
                raise InputError(
                    "these counts cannot come from one database: "
                    "an itemset is more frequent than a part of it"
                )
            numbers = np.stack([left, right], dtype=np.int32)
            counted.append(replace(block, counts=counts, numbers=numbers))
        return counted

    def _accepted(self, blocks: Sequence[Splits]) -> list[Splits]:
        accepted = []
        for block in blocks:
            if block.length > self._sides.max_antecedent_len:
                continue
            wanted = self._meets(block.all_counts)
            if self._sides.limited:
                items = self._packing.unpack(block.antecedents, block.length)
                wanted &= self._sides.in_antecedent[items].all(axis=1)
            accepted.append(block.where(wanted))
        return [block for block in accepted if len(block)]

    def _meets(self, counts: Counts) -> Array:
        meets = np.ones(len(counts.both), bool)
        for name, values in measures(self.floors, counts, self._run.transactions).items():
            meets &= values >= self.floors[name]
        return meets
