"""Borgelt's miners as a peer: the better of `fpgrowth` and `eclat`, less their loading."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import fim

import gpufpm
from benchmarks.harness import best_of, require_equal


class Pyfim:
    def __init__(self, data: gpufpm.Transactions) -> None:
        # Without an empty basket, pyfim omits the itemsets that every basket holds.
        self._lists = [*map(list, data.baskets.tuples()), []]

    def best(self, min_count: int, target: str, report: str) -> tuple[float, Any]:
        """The seconds and the answer of the quicker miner."""
        runs = []
        for miner in fim.fpgrowth, fim.eclat:
            call = partial(miner, self._lists, target=target, report=report)
            loading, _ = best_of(partial(call, supp=-len(self._lists) - 1), 3)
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
