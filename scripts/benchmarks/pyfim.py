"""Borgelt's miners as a peer: the better of `fpgrowth` and `eclat`, less their loading."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import gpufpm
from benchmarks.harness import best_of, require_equal

MINERS = "fpgrowth", "eclat"


class Pyfim:
    def __init__(self, data: gpufpm.Transactions, miners: Iterable[str] = MINERS) -> None:
        self._miners = miners
        # Without an empty basket, pyfim omits the itemsets that every basket holds.
        rows = [*data.baskets.tuples(), ()]
        self._baskets: Any = list(map(list, rows))
        self._beyond = data.total_weight + 2
        if data.weights is not None:
            self._baskets = weights = Counter[tuple[int, ...]]()
            for row, weight in zip(rows, [*data.weights.tolist(), 1], strict=True):
                weights[row] += weight

    def best(self, min_count: int, target: str, report: str, **more: Any) -> tuple[float, Any]:
        """The seconds and the answer of the quicker miner."""
        import fim  # here, since the model of a card takes its jobs from the suites without it

        runs = []
        for miner in self._miners:
            call = partial(getattr(fim, miner), self._baskets, target=target, report=report, **more)
            loading, _ = best_of(partial(call, supp=-self._beyond), 3)
            seconds, answer = best_of(partial(call, supp=-min_count), 3)
            runs.append((seconds - loading, answer))
        return min(runs, key=lambda run: run[0])

    def sizes(self, min_count: int, target: str) -> tuple[float, Counter[int]]:
        """The same for the pattern spectrum, which lists nothing."""
        seconds, spectrum = self.best(min_count, target, "#")
        sizes: Counter[int] = Counter()
        for (size, _), number in spectrum.items():
            sizes[size] += int(number)
        return seconds, sizes

    def search_seconds(self, min_count: int, target: str, longest: int) -> float:
        """Of a search whose finds all fall short of a border, so that none is even counted."""
        return self.best(min_count, target, "#", border=[self._beyond] * (longest + 1))[0]


def counted(
    cases: Iterable[tuple[str, gpufpm.Transactions, int]], target: str = "frequent"
) -> list[dict[str, Any]]:
    """Table rows for `count` against pyfim."""
    rows = []
    for name, data, min_count in cases:
        case = f"{name}, {min_count}"
        ours, sizes = best_of(partial(gpufpm.count, data, min_count=min_count, target=target))
        theirs, their_sizes = Pyfim(data).sizes(min_count, target)
        require_equal(case, sizes, their_sizes)
        row = {"Data, count": case, "Itemsets": sum(sizes.values())}
        rows.append(row | {"gpufpm": ours, "pyfim": theirs, "Ratio": theirs / ours})
    return rows
