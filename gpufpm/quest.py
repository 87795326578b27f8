"""Synthetic baskets by the IBM Quest model.

Written from its description in Agrawal and Srikant, "Fast algorithms for mining association
rules" (1994): baskets are filled with damaged copies of weighted patterns.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from numbers import Integral

import numpy as np

from gpufpm.cores import usable_cores
from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.memory import require_memory
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions

_NUMBER = r"(\d{1,15}(?:\.\d{1,15})?)"
_NAME = re.compile(rf"T{_NUMBER}\.?I{_NUMBER}\.?D{_NUMBER}([KMB]?)", re.IGNORECASE)
_FACTORS = {"": 1, "K": 10**3, "M": 10**6, "B": 10**9}
_MOST_ITEMS = 1_000_000
_MOST_PATTERNS = 100_000
_MOST_LENGTH = 500
_CORRELATION = 0.5
"""The mean share of a pattern that it takes from the one before."""
_CORRUPTION_MEAN, _CORRUPTION_DEVIATION, _LEAST_CORRUPTION = 0.5, 0.1, 0.01
_ENTRIES_A_BATCH = 1 << 20
_BASKETS_A_LANE = 64
_SPARE_BASKETS = 3
_MOST_THREADS = 8


def generate(name: str, *, seed: int = 0, items: int = 1000, patterns: int = 2000) -> Transactions:
    """The baskets that a name such as 'T10I4D100K' describes, labelled from 0 to `items` - 1.

    T is the mean length of a basket, I that of the `patterns`, and D the number of baskets.
    """
    model = _Model.named(name, seed, items, patterns)
    needed = 2 * model.baskets * (4 * model.basket_length + 8)  # joining the batches copies them
    require_memory(int(needed), name, "write it to a file with `generate_batches`")
    return Transactions(Jagged.concatenate(list(model.batches())), Labels(range(items)))


def generate_batches(
    name: str, *, seed: int = 0, items: int = 1000, patterns: int = 2000
) -> Iterator[Transactions]:
    """The same baskets as `generate`, in bounded memory. `write` takes them as they come."""
    model = _Model.named(name, seed, items, patterns)
    labels = Labels(range(items))
    return (Transactions(baskets, labels) for baskets in model.batches())


@frozen
class _Model:
    baskets: int
    basket_length: float
    seed: int
    patterns: Jagged
    weights: Array
    corruption: Array
    """For each pattern, the chance that a copy of it loses yet another item."""

    @classmethod
    def named(cls, name: str, seed: int, items: int, patterns: int) -> _Model:
        _check_integer("seed", seed, 0, 2**64 - 1)
        _check_integer("items", items, 2, _MOST_ITEMS)
        _check_integer("patterns", patterns, 1, _MOST_PATTERNS)
        basket_length, pattern_length, baskets = _parse(name, items)
        rng = np.random.default_rng([0, seed])
        drawn = _draw_patterns(rng, patterns, pattern_length, items)
        weights = rng.exponential(size=patterns)
        corruption = rng.normal(_CORRUPTION_MEAN, _CORRUPTION_DEVIATION, patterns)
        corruption = corruption.clip(_LEAST_CORRUPTION, 1 - _LEAST_CORRUPTION)
        return cls(baskets, basket_length, seed, drawn, weights, corruption)

    def batches(self) -> Iterator[Jagged]:
        """Each batch has a seed of its own, so the number of threads changes nothing."""
        size = int(_ENTRIES_A_BATCH / self.basket_length)
        batches = -(-self.baskets // size)
        threads = min(usable_cores(), _MOST_THREADS)
        ahead: deque[Future[Jagged]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for number in range(batches):
                for later in range(number + len(ahead), min(number + threads, batches)):
                    ahead.append(pool.submit(self._batch, later, size))
                yield ahead.popleft().result().slice(0, min(size, self.baskets - number * size))

    def _batch(self, number: int, size: int) -> Jagged:
        rng = np.random.default_rng([1 + number, self.seed])
        lanes = -(-size // _BASKETS_A_LANE)
        copies_a_basket = self.basket_length / self._draw_copies(rng, lanes)[1].mean() + 0.5
        parts: list[Jagged] = []
        while (missing := size - sum(map(len, parts))) > 0:
            rounds = int((missing / lanes + _SPARE_BASKETS) * copies_a_basket)
            chosen, kept = self._draw_copies(rng, rounds * lanes)
            opens = self._deal(rng, kept.reshape(lanes, -1))
            parts.append(_baskets_of(self._corrupted(rng, chosen, kept), opens))
        return Jagged.concatenate(parts)

    def _draw_copies(self, rng: np.random.Generator, copies: int) -> tuple[Array, Array]:
        """Patterns by weight, with how many items each copy keeps, given that it keeps any."""
        lengths = self.patterns.lengths
        survival = 1 - self.corruption**lengths
        probabilities = self.weights * survival / (self.weights @ survival)
        chosen = np.repeat(np.arange(len(probabilities)), rng.multinomial(copies, probabilities))
        rng.shuffle(chosen)
        losses = np.log(1 - rng.random(copies) * survival[chosen]) / np.log(self.corruption)[chosen]
        return chosen, np.maximum(lengths[chosen] - losses.astype(np.int64), 1)

    def _deal(self, rng: np.random.Generator, lengths: Array) -> Array:
        """Which copies open a basket. Each row is a lane that fills one basket after another."""
        lanes, rounds = lengths.shape
        opens = np.empty((rounds, lanes), bool)
        room = np.zeros(lanes, np.int64)
        # A copy that does not fit goes in anyway half of the time, and else to the next basket.
        moves = rng.integers(2, size=opens.shape, dtype=bool)
        for opening, length, moved in zip(opens, lengths.T, moves, strict=True):
            opening[:] = (room <= 0) | ((length > room) & moved)
            room[opening] = rng.poisson(self.basket_length, np.count_nonzero(opening))
            room -= length
        return opens.T

    def _corrupted(self, rng: np.random.Generator, chosen: Array, kept: Array) -> Jagged:
        """The chosen patterns, each with a random `kept` of its items."""
        copies = self.patterns.take(chosen)
        present = np.ones(len(copies.values), bool)
        starts, lengths = copies.offsets[:-1], copies.lengths
        losses = lengths - kept
        while len(losing := np.flatnonzero(losses)):
            starts, lengths, losses = starts[losing], lengths[losing], losses[losing]
            places = starts + (rng.random(len(losing)) * lengths).astype(np.int64)
            losses -= present[places]
            present[places] = False
        return Jagged.from_lengths(copies.values[present], kept)


def _check_integer(option: str, value: int, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
        raise OptionError(f"`{option}` is an integer from {least} to {most:,}, not {value!r}")


def _parse(name: str, items: int) -> tuple[float, float, int]:
    """The mean lengths of a basket and of a pattern, and the number of baskets."""
    match = _NAME.fullmatch(str(name).strip())
    if match is None:
        raise OptionError(
            f"{name!r} is no name such as T10I4D100K, which gives the mean length of a basket, "
            "the mean length of a pattern and the number of baskets (K, M or B)"
        )
    lengths = float(match[1]), float(match[2])
    most = min(items // 2, _MOST_LENGTH)
    if not 1 <= min(lengths) <= max(lengths) <= most:
        raise OptionError(f"{name}: with `items={items}`, T and I lie between 1 and {most:,}")
    baskets = Fraction(match[3]) * _FACTORS[match[4].upper()]
    if baskets < 1 or baskets.denominator != 1:
        raise OptionError(f"{name}: D is a whole number of baskets, at least 1")
    return *lengths, int(baskets)


def _draw_patterns(rng: np.random.Generator, patterns: int, length: float, items: int) -> Jagged:
    """Each pattern takes some items from the one before, and the rest by their popularity."""
    popularity = np.cumsum(rng.exponential(size=items))
    drawn: list[list[int]] = []
    previous: list[int] = []
    for size in np.minimum(1 + rng.poisson(length - 1, patterns), items).tolist():
        inherited = round(size * min(rng.exponential(_CORRELATION), 1))
        pattern = dict.fromkeys(rng.permutation(previous)[:inherited].tolist())
        while len(pattern) < size:
            picks = np.searchsorted(popularity, rng.random(size) * popularity[-1])
            pattern.update(dict.fromkeys(picks.tolist()))
        previous = list(pattern)[:size]
        drawn.append(previous)
    return Jagged.from_lists(drawn)


def _baskets_of(copies: Jagged, opens: Array) -> Jagged:
    """Join the copies into baskets of distinct items, less the unfinished last one of each lane."""
    offsets = copies.offsets[np.append(opens, True)]
    finished = np.ones(len(offsets) - 1, bool)
    finished[np.cumsum(opens.sum(axis=1)) - 1] = False
    rows = Jagged(copies.values, offsets).sort_rows()
    wanted = np.append(True, rows.values[1:] != rows.values[:-1])
    wanted[offsets[:-1]] = True
    wanted &= np.repeat(finished, rows.lengths)
    lengths = np.add.reduceat(wanted, offsets[:-1], dtype=np.int64)
    return Jagged.from_lengths(rows.values[wanted], lengths[finished])
