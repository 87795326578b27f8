"""A known-answer test of the real kernels: `python -m gpufpm.selftest INDEX search|verify`.

Plain Python integers supply the answers. The data has rows enough for the widest vectors, and
items common and rare enough for both the bitmap and the transaction-list paths.
"""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Iterator

from gpufpm.engines.dispatch import miner_for
from gpufpm.engines.job import Method, Query, Workspace
from gpufpm.errors import DeviceError, Error
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.device import Device, devices

_ROWS = 2500
_SHARES = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.04, 0.03, 0.001)
_MIN_COUNT = 25
_MEMORY = 256 << 20
_METHODS = {
    "search": [Method(algorithm="eclat")],
    "verify": [
        Method(algorithm="apriori", verify="tidlists"),
        Method(algorithm="apriori", verify="bitmaps"),
        Method(algorithm="gnvdf"),
    ],
}


def check(device: Device, suite: str) -> None:
    """Raise `DeviceError` unless every kernel of the suite gives the known answer."""
    draw = random.Random(0).random
    rows = [[item for item, share in enumerate(_SHARES) if draw() < share] for _ in range(_ROWS)]
    known = dict(_frequent(rows))
    baskets = Jagged.from_lists(rows)
    workspace = Workspace(devices=[device], memory=_MEMORY)
    query = Query(min_count=_MIN_COUNT)
    for method in _METHODS[suite]:
        listed = [
            pair
            for batch in miner_for(baskets, len(_SHARES), query, method, workspace).stream()
            for pair in zip(batch.sets.tuples(), batch.counts.tolist(), strict=True)
        ]
        _expect(sorted(listed) == sorted(known.items()), f"{method.algorithm} listed")
        sizes = miner_for(baskets, len(_SHARES), query, method, workspace).count()
        _expect(sizes == Counter(map(len, known)), f"{method.algorithm} counted")
    if suite == "verify":
        from gpufpm.engines.verify import set_counter

        counts = set_counter(baskets, len(_SHARES), workspace)(Jagged.from_lists(list(known)))
        _expect(counts.tolist() == list(known.values()), "verification counted")


def _frequent(rows: list[list[int]]) -> Iterator[tuple[tuple[int, ...], int]]:
    columns = [
        sum(1 << number for number, row in enumerate(rows) if item in row)
        for item in range(len(_SHARES))
    ]
    pending: list[tuple[tuple[int, ...], int]]
    pending = [((item,), column) for item, column in enumerate(columns)]
    while pending:
        items, holders = pending.pop()
        if holders.bit_count() >= _MIN_COUNT:
            yield items, holders.bit_count()
            later = range(items[-1] + 1, len(columns))
            pending += [((*items, item), holders & columns[item]) for item in later]


def _expect(right: bool, what: str) -> None:
    if not right:
        raise DeviceError(f"{what} wrong itemsets")


if __name__ == "__main__":
    try:
        check(devices()[int(sys.argv[1])], sys.argv[2])
    except Error as error:
        sys.exit(str(error))
