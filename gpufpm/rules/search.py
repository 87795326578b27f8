"""The search for the rules of some itemsets.

Each itemset starts with all its items in the antecedent, and they cross to the consequent one at
a time. That can only raise the antecedent's count, so a branch ends once no consequent could
bring it to the thresholds: Agrawal and Srikant's pruning by confidence, for every measure.

A split is two numbers of a `SetIndex`: those of the whole itemset and of the antecedent. In a large
search of itemsets that hold all their subsets, a kernel splits the short ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import numpy as np

from gpufpm.columns import MEASURES
from gpufpm.errors import InputError, TooLargeError
from gpufpm.model.filtering import meeting
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged, Rows, ranges
from gpufpm.model.packed import gather
from gpufpm.options.selecting import Criteria
from gpufpm.progress import Progress
from gpufpm.rules.device_splits import LONGEST, Splits, Splitter, splitter_for
from gpufpm.rules.measures import Counts, meet_floors
from gpufpm.rules.sides import Sides
from gpufpm.rules.subset_walk import Moves, step_size, walk
from gpufpm.rules.subsets import index_of
from gpufpm.rules.table import Rules
from gpufpm.threads import in_advance, interleaved, thread_count

MOST_SPLITS = 10**10
"""A search that would try more, which takes up to hours, is refused unless it streams rules."""
_SHARE_ITEMSETS = range(1 << 11, 1 << 16)
_SHARES_A_THREAD = 2
_NEIGHBOURS = 64  # itemsets that go to one share together, since they have subsets in common
_MOST_STEPS_A_BATCH = 32  # so that a search which finds little can still be stopped
_DRAWS = 2048
_LONGEST_DRAWN = 32
_PROBES = 512
_FEW_ITEMS = 12  # their splits take less time than telling which branches have generators
_WITHOUT_CONSEQUENT = {"support", "confidence"}  # measures that its count does not enter

Finish = Callable[[Rules], Rules]


def endless(suggestions: str) -> TooLargeError:
    return TooLargeError(f"the search would try over {MOST_SPLITS:,} rules, for hours", suggestions)


class RuleSearch:
    """The splits of itemsets that meet `floors`, less some that `criteria` would drop later."""

    def __init__(
        self, itemsets: Itemsets, sides: Sides, criteria: Criteria, min_count: int, memory: int
    ) -> None:
        self._itemsets, self._sides, self._memory = itemsets, sides, memory // 2
        self._needs_generators = bool(criteria.against_shorter)
        self.floors = {name: floor for name, floor in criteria.floors.items() if name in MEASURES}
        """May be replaced by higher ones while the search runs."""
        self.tried = 0
        """About how many splits the latest search has come through."""
        if itemsets.counts.max(initial=0) > itemsets.run.transactions:
            raise InputError(
                f"an itemset has a count of {itemsets.counts.max():,}, "
                f"but there are only {itemsets.run.transactions:,} transactions"
            )
        self.index = index_of(itemsets, itemsets.counter)
        wanted = itemsets.counts >= min_count
        wanted[self.index.repeats] = False
        self._roots = np.flatnonzero(wanted & sides.can_split(itemsets.sets))
        self.without_splits = int(np.count_nonzero(wanted)) - len(self._roots)
        """How many itemsets have no split that the sides allow."""
        self._lengths = self.index.lengths(self._roots)
        self._of_length = np.bincount(self._lengths, minlength=1).tolist()
        self._longest = len(self._of_length) - 1
        self._on_sides = list(sides.conditions())

    def batches(
        self, finish: Finish, in_threads: bool, progress: Progress, note: str
    ) -> Generator[Rules]:
        """Every rule once, in batches of bounded size that may be empty, each after `finish`."""
        self.tried, roots, share = 0, self._roots, 0.0
        longest = min(_FEW_ITEMS, LONGEST) if self._needs_generators else LONGEST
        place, splits = self._itemsets.run.device, self._splits(longest)
        if splitter := splitter_for(place, self.index, self._sides, self._needs_generators, splits):
            is_short, share = self._lengths <= longest, splits / self._splits()
            with closing(self._on_device(splitter, roots[is_short], finish, in_threads)) as batches:
                for rules, done in batches:
                    progress.update(share * done, note)
                    yield rules
            roots = roots[~is_short]
        with closing(self._on_host(roots, finish, in_threads)) as batches:
            for rules, done in batches:
                progress.update(share + (1 - share) * done, note)
                yield rules

    def require_an_end(self, suggestions: str) -> None:
        """Refuse a search that is out of reach, by a walk over a weighted sample of each step."""
        if self._splits() <= MOST_SPLITS:
            return
        rng, total = np.random.default_rng(0), 0.0
        wholes, antecedents, weights = self._roots[:0], self._roots[:0], np.empty(0)
        for position in reversed(range(self._longest)):
            joining = self._roots[self._lengths == position + 1]
            weights = np.append(weights, np.ones(len(joining)))
            probabilities = np.minimum(_PROBES * weights / max(weights.sum(), 1), 1)
            drawn = rng.random(len(weights)) < probabilities
            wholes, antecedents = (np.append(old, joining)[drawn] for old in (wholes, antecedents))
            weights = (weights / probabilities)[drawn]
            moves = self._moves(position, wholes, antecedents)
            if (total := total + weights[moves.dropping].sum()) > MOST_SPLITS:
                raise endless(suggestions)
            wholes, weights = moves.owners(wholes), moves.owners(weights)
            antecedents = moves.sets(antecedents)

    def surely_more_than(self, rules: int, kept: Finish) -> bool:
        """Whether a sample shows that many rules to be `kept`. It errs once in 10**7, at most."""
        if self._splits() <= rules:
            return False
        sizes = {moved: sum(self._ways(moved)) for moved in range(1, _LONGEST_DRAWN + 1)}
        drawn = [each for moved, size in sizes.items() if size for each in self._drawn(moved)]
        if not drawn:
            return False
        wholes, antecedents = zip(*drawn, strict=True)
        numbers = self.index.numbers(Jagged.concatenate(antecedents))
        found = kept(self._rules(np.concatenate(wholes), numbers, are_hopeful=False))
        hits = np.bincount(found.consequents.lengths, minlength=_LONGEST_DRAWN + 1)
        # The root of a number of hits has a standard deviation of at most a half: allow six.
        fewest = {moved: int(max(math.sqrt(hits[moved]) - 3, 0) ** 2) for moved in sizes}
        return sum(sizes[moved] * fewest[moved] for moved in sizes) > rules * _DRAWS

    def _on_device(
        self, splitter: Splitter, roots: Array, finish: Finish, in_threads: bool
    ) -> Generator[tuple[Rules, float]]:
        """Finished batches of their rules, each with the share of the work that is done."""

        def finished(splits: Splits) -> tuple[Rules, float]:
            self.tried += splits.tried
            rules = self._wanted(splits.counts, splits.antecedents, splits.consequents)
            return finish(rules), splits.done

        quota = step_size(self._longest, self._memory)
        found = splitter.splits(_dealt(roots, splitter.workers), lambda: self.floors, quota)
        yield from in_advance(finished, found) if in_threads else map(finished, found)

    def _on_host(
        self, roots: Array, finish: Finish, in_threads: bool
    ) -> Generator[tuple[Rules, float]]:
        """The same by a walk over the subsets."""
        shares = [roots]
        if in_threads and self.index.is_complete:
            even = len(roots) // (_SHARES_A_THREAD * thread_count()) + 1
            size = min(max(even, _SHARE_ITEMSETS.start), _SHARE_ITEMSETS.stop)
            shares = _dealt(roots, -(-len(roots) // size) or 1)
        done = [0.0] * len(shares)

        def of_share(number: int) -> Iterator[Rules]:
            for rules, part in self._rules_of(shares[number]):
                done[number] = part
                yield finish(rules)

        with closing(interleaved(map(of_share, range(len(shares))))) as batches:
            for rules in batches:
                yield rules, sum(done) / len(done)

    def _rules_of(self, roots: Array) -> Iterator[tuple[Rules, float]]:
        """Batches of their rules, each with a rough share of the walk that is done."""
        found: list[tuple[Array, Array]] = []

        def step(position: int, wholes: Array, antecedents: Array) -> Moves:
            moves = self._moves(position, wholes, antecedents)
            self.tried += len(moves.dropping)
            splitting, shorter = moves.dropping, moves.shorter
            if self._needs_generators and self.index.is_complete:
                rows = np.flatnonzero(self.index.are_generators(shorter))
                splitting, shorter = gather(splitting, rows), gather(shorter, rows)
            found.append((gather(wholes, splitting), shorter))
            return moves

        def batch() -> Rules:
            wholes, antecedents = map(np.concatenate, zip(*found, strict=True))
            found.clear()
            return self._rules(wholes, antecedents)

        enough = step_size(self._longest, self._memory)
        for done, may_forget in walk(self.index, roots, roots, step, self._memory):
            is_due = may_forget and not self.index.is_complete
            is_due |= len(found) >= _MOST_STEPS_A_BATCH
            if found and (is_due or sum(len(wholes) for wholes, _ in found) >= enough):
                yield batch(), done
        if found:
            yield batch(), 1.0

    def _moves(self, position: int, wholes: Array, antecedents: Array) -> Moves:
        """Which splits keep the item at this position in the antecedent, and which let it cross."""
        index = self.index
        keeping, crossing = self._allowed(position, wholes, antecedents)
        shorter = index.without(antecedents[crossing], position)
        both = index.counts(wholes[crossing])
        # The best case: a consequent that occurs only with the antecedent.
        hopeful = self._meets(Counts(both, index.counts(shorter), both), self.floors)
        if not position:
            hopeful &= shorter != index.empty
        rows = np.flatnonzero(hopeful)
        dropping = rows if isinstance(crossing, slice) else gather(crossing, rows)
        return Moves(keeping, dropping, gather(shorter, rows))

    def _allowed(self, position: int, wholes: Array, antecedents: Array) -> tuple[Rows, Rows]:
        """The same, whatever the measures."""
        index, sides = self.index, self._sides
        prunes = self._needs_generators and self._longest > _FEW_ITEMS
        if not (self._on_sides or prunes):
            return slice(None), slice(None)
        lengths, whole_lengths = index.lengths(antecedents), index.lengths(wholes)
        crossing = whole_lengths - lengths < sides.max_consequent_len
        keeping = crossing & (lengths - position <= sides.max_antecedent_len)
        if sides.limited:
            items = index.items(antecedents, position)
            keeping &= gather(sides.in_antecedent, items)
            crossing &= gather(sides.in_consequent, items)
        if prunes and position:
            # If an item that stays does not lower the count of the others that stay, the rule
            # without it is as confident, whatever else joins them.
            rows = np.flatnonzero(keeping & (whole_lengths > _FEW_ITEMS))
            keeping[rows] = index.are_generators(index.tails(antecedents[rows], position))
        return np.flatnonzero(keeping), np.flatnonzero(crossing)

    def _rules(self, wholes: Array, antecedents: Array, are_hopeful: bool = True) -> Rules:
        consequents = self.index.difference(wholes, antecedents)
        return self._wanted(self.index.counts(wholes), antecedents, consequents, are_hopeful)

    def _wanted(
        self, both: Array, antecedents: Array, consequents: Array, are_hopeful: bool = True
    ) -> Rules:
        """The rules with these counts and sides that meet the floors and suit the sides."""
        index = self.index
        settled = _WITHOUT_CONSEQUENT if are_hopeful else ()
        if floors := {name: floor for name, floor in self.floors.items() if name not in settled}:
            counts = Counts(both, index.counts(antecedents), index.counts(consequents))
            rows = np.flatnonzero(self._meets(counts, floors))
            both, antecedents, consequents = (
                gather(each, rows) for each in (both, antecedents, consequents)
            )
        sides = index.column(antecedents), index.column(consequents)
        rules = Rules(*sides, both, self._itemsets.labels, self._itemsets.run)
        return rules.take(meeting(rules, self._on_sides)) if self._on_sides else rules

    def _meets(self, counts: Counts, floors: dict[str, float]) -> Array:
        return meet_floors(counts, floors, self._itemsets.run.transactions)

    def _splits(self, longest: int | None = None) -> int:
        """How many the itemsets up to a length have with sides of allowed lengths."""
        longest = self._longest if longest is None else longest
        return sum(sum(self._ways(moved)[: longest + 1]) for moved in range(1, longest))

    def _ways(self, moved: int) -> list[int]:
        """Those with so many items in the consequent, by the length of the itemset."""
        sides = self._sides
        return [
            itemsets * math.comb(length, moved)
            if itemsets
            and moved <= sides.max_consequent_len
            and 0 < length - moved <= sides.max_antecedent_len
            else 0
            for length, itemsets in enumerate(self._of_length)
        ]

    def _drawn(self, moved: int) -> Iterator[tuple[Array, Jagged]]:
        """`_DRAWS` of those, drawn evenly and independently: itemsets, and their antecedents."""
        rng, ways = np.random.default_rng(moved), self._ways(moved)
        draws = rng.multinomial(_DRAWS, [number / sum(ways) for number in ways])
        for length in np.flatnonzero(draws).tolist():
            wholes = rng.choice(self._roots[self._lengths == length], draws[length])
            items = rng.permuted(self.index.expanded(wholes).values.reshape(-1, length), axis=1)
            yield wholes, Jagged.from_matrix(np.sort(items[:, moved:]))


def _dealt(roots: Array, shares: int) -> list[Array]:
    """In short runs, so that the shares take about equally long."""
    starts = np.arange(0, len(roots), _NEIGHBOURS)
    dealt = (starts[share::shares] for share in range(shares))
    return [roots[ranges(own, np.minimum(len(roots) - own, _NEIGHBOURS))] for own in dealt]
