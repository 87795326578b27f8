"""A known-answer test of the real kernels: `python -m gpufpm.selftest INDEX search|verify`.

Plain Python integers supply the answers. The dense data has rows enough for the widest vectors,
and the sparse data takes the paths over transaction lists.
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

_ROWS = 1300
_DENSE_SHARES = (1.0, 0.9, 0.8, 0.8, 0.7, 0.6, 0.5, 0.5, 0.4, 0.3, 0.2, 0.05, 0.03, 0.001)
_SPARSE_ITEMS = 600
# So little that a listing of the dense data takes several launches, each resuming the last.
_MEMORY = {"search": 1 << 20, "verify": 256 << 20}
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
    rng = random.Random(0)
    dense = [
        [item for item, share in enumerate(_DENSE_SHARES) if rng.random() < share]
        for _ in range(_ROWS)
    ]
    patterns = [rng.sample(range(_SPARSE_ITEMS), 5) for _ in range(_ROWS // 8)]
    sparse = [rng.sample(rng.choice(patterns), 4) for _ in range(_ROWS)]
    workspace = Workspace(devices=[device], memory=_MEMORY[suite])
    _check_on(dense, len(_DENSE_SHARES), 2, suite, workspace)
    _check_on(sparse, _SPARSE_ITEMS, 2, suite, workspace)


def _check_on(
    rows: list[list[int]], items: int, min_count: int, suite: str, workspace: Workspace
) -> None:
    columns = [0] * items
    for number, row in enumerate(rows):
        for item in row:
            columns[item] |= 1 << number
    known = dict(_frequent((), list(enumerate(columns)), min_count))
    baskets, query = Jagged.from_lists(rows), Query(min_count=min_count)
    for method in _METHODS[suite]:
        listed = [
            pair
            for batch in miner_for(baskets, items, query, method, workspace).stream()
            for pair in zip(batch.sets.tuples(), batch.counts.tolist(), strict=True)
        ]
        _expect(sorted(listed) == sorted(known.items()), f"{method.algorithm} listed")
        sizes = miner_for(baskets, items, query, method, workspace).count()
        _expect(sizes == Counter(map(len, known)), f"{method.algorithm} counted")
    if suite == "verify":
        from gpufpm.engines.levelwise.verify import set_counter

        counts = set_counter(baskets, items, workspace)(Jagged.from_lists(list(known)))
        _expect(counts.tolist() == list(known.values()), "verification counted")


def _frequent(
    prefix: tuple[int, ...], columns: list[tuple[int, int]], min_count: int
) -> Iterator[tuple[tuple[int, ...], int]]:
    """`columns` pairs each item with the rows that hold both it and the prefix, as bits."""
    columns = [(item, rows) for item, rows in columns if rows.bit_count() >= min_count]
    for place, (item, rows) in enumerate(columns):
        yield (*prefix, item), rows.bit_count()
        later = [(other, rows & its_rows) for other, its_rows in columns[place + 1 :]]
        yield from _frequent((*prefix, item), later, min_count)


def _expect(right: bool, what: str) -> None:
    if not right:
        raise DeviceError(f"{what} wrong itemsets")


if __name__ == "__main__":
    try:
        check(devices()[int(sys.argv[1])], sys.argv[2])
    except Error as error:
        sys.exit(str(error))
