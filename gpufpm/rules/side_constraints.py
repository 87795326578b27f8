"""Mine only the itemsets that can give a rule with the wanted sides."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gpufpm.engines.job import NO_LIMIT, Batch, Miner
from gpufpm.errors import OptionError
from gpufpm.mining import Mining
from gpufpm.model.jagged import Array
from gpufpm.rules.sides import Sides

_MOST_PIVOTS = 8  # each is a search of its own


class _Chain(Miner):
    """Miners of disjoint answers, each made when its turn comes."""

    def __init__(self, makers: Sequence[Callable[[], Miner]]) -> None:
        self._makers = makers

    def stream(self) -> Iterator[Batch]:
        for make in self._makers:
            yield from make().stream()

    def count(self) -> dict[int, int]:
        sizes = sum((Counter(make().count()) for make in self._makers), Counter[int]())
        return dict(sorted(sizes.items()))

    def collect(self, limit: int) -> Batch:
        # Each miner's own `collect` may know early that its answer is too large.
        parts: list[Batch] = []
        for make in self._makers:
            parts.append(make().collect(limit - 2 * sum(part.nbytes for part in parts)))
        return Batch.concatenate(parts)


def narrow(mining: Mining, sides: Sides) -> None:
    """Leave out of `mining` what no rule can come from."""
    left, right = np.flatnonzero(sides.in_antecedent), np.flatnonzero(sides.in_consequent)
    longest = min(len(left), sides.max_antecedent_len) + min(len(right), sides.max_consequent_len)
    if mining.query.top_k is not None:
        _spare_places(mining, sides, longest)
    query = mining.query
    include = tuple(sorted({*query.include, *sides.required.tolist()}))
    max_len = max(min(query.max_len, longest), query.min_len)
    if len(include) > max_len or (not sides.limited and longest >= len(left)):
        return
    query = replace(query, max_len=max_len, include=include)

    # Whether a set is closed or maximal depends on the items that it lacks, so those must stay.
    may_remove = not query.target.condensed
    useless = np.flatnonzero(~(sides.in_antecedent | sides.in_consequent) & may_remove)

    def miner(without: Array, holding: Array) -> Miner:
        database = mining.database.without(without) if len(without) else mining.database
        include = tuple(np.union1d(holding, query.include).astype(int).tolist())
        return database.miner(replace(query, include=include), mining.method, mining.workspace)

    # A rule holds an item of the smaller side: search for those with the first, then the second...
    pivots = min(left, right, key=len)
    if (
        len(pivots) > (_MOST_PIVOTS if may_remove else 1)
        or not sides.limited
        or len(sides.required)
        or query.top_k is not None
    ):
        mining.new_miner = partial(miner, useless, pivots[:0])
        return
    makers = [
        partial(miner, np.union1d(useless, pivots[:turn]), pivots[turn : turn + 1])
        for turn in range(len(pivots))
    ]
    mining.new_miner = partial(_Chain, makers)


def _spare_places(mining: Mining, sides: Sides, longest: int) -> None:
    """Keep `top_k` from itemsets that are too short or too long, or lack an item of every rule."""
    allowed = map(np.flatnonzero, (sides.in_antecedent, sides.in_consequent))
    needed = np.concatenate([sides.required, *(side for side in allowed if len(side) == 1)])
    shortest = sum(max(scope.required, 1) for scope in sides.scopes)
    fewest = max(shortest, len({*mining.query.include, *needed.tolist()}))
    if fewest > (mining.options.max_len or NO_LIMIT):
        raise OptionError(f"a rule with these items has {fewest} or more, which exceeds `max_len`")
    mining.restrict(shortest, longest if longest < len(mining.labels) else NO_LIMIT, needed)
