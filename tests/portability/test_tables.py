"""The sweep's tables of few children, against brute force."""

import random

import numpy as np
import oracle
import pytest
from portability import workload

import gpufpm


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("target", ["frequent", "closed"])
def test_tables_of_every_size(monkeypatch, target, weighted):
    """Some items imply others, so that many sets are not closed, and for several reasons."""
    monkeypatch.setenv("GPUFPM_SHAPE", "gpu")
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "32")
    rng, names = random.Random(target), set()
    for items, rows in (4, 20), (7, 64), (9, 300), (11, 65), (12, 30):
        shares = [rng.choice([0.5, 0.7, 0.9]) for _ in range(items)]
        baskets = [{at for at in range(items) if rng.random() < shares[at]} for _ in range(rows)]
        baskets = [sorted(row | {3} if {0, 1} <= row else row) for row in baskets]
        weights = [rng.randint(1, 5 if weighted else 1) for _ in baskets]
        copies = [row for row, n in zip(baskets, weights, strict=True) for _ in range(n)]
        data = gpufpm.read(baskets)
        if weighted:
            data = gpufpm.Transactions(data.baskets, data.labels, weights=np.array(weights))
        for min_count, query in (1, {}), (len(copies) // 6, {}), (2, {"min_len": 3, "max_len": 5}):
            with workload.watching(lambda _, name, __: names.add(name)):
                sizes = gpufpm.count(data, min_count=min_count, target=target, **query)
            assert sizes == oracle.sizes(oracle.itemsets(copies, min_count, target=target, **query))
    assert f"tally_{target}" in names
