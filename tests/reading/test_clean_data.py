"""Clean data of every layout is read rightly, and without a word."""

import csv
import random

import pandas as pd
import pytest

SYLLABLES = ["ba", "ko", "mi", "ru", "te", "lan", "sö", "茶"]
STYLES = [
    str,
    str.title,
    "{0} {0}s".format,
    lambda word: f"{word[:2]}-{len(word)}{word[2:]}",
    lambda word: f"{word}, {len(word)} kg",
]


def random_baskets(rng):
    size = rng.choice([4, 8, 20, 100, 3000])
    if rng.random() < 0.4:
        first = rng.choice([0, 1, 1000])
        items = list(range(first, first + size))
    else:
        words = {"".join(rng.choices(SYLLABLES, k=rng.randint(2, 5))) for _ in range(size + 2)}
        items = list(map(rng.choice(STYLES), sorted(words)))
    skew = rng.choice([0, 1])
    weights = [1 / (rank + 1) ** skew for rank in range(len(items))]
    most = rng.choice([2, 3, 5, 12])
    least = rng.choice([1, 1, 2, most])
    arrange = rng.choice([list, sorted])
    return [
        arrange(dict.fromkeys(rng.choices(items, weights, k=rng.randint(least, most))))
        for _ in range(rng.choice([10, 25, 60, 150]))
    ]


def random_table(rng):
    """Rows, the options that they need, and their baskets."""
    baskets = [list(map(str, basket)) for basket in random_baskets(rng)]
    layout = rng.choice(["long", "onehot", "cells", "table"])
    if layout == "long":
        key = rng.choice([str, "R{:04}".format])
        rows = [[key(n), item, rng.randint(1, 5)] for n, row in enumerate(baskets) for item in row]
        options = {"transaction_column": "key", "item_column": "item"}
        return [["key", "item", "amount"], *rows], options, baskets
    if layout == "onehot":
        names = sorted({f"i{item}" for basket in baskets[:8] for item in basket})
        baskets = [[name for name in names if name[1:] in basket] for basket in baskets]
        options = rng.choice([{}, {"layout": "onehot"}])
        amount = 4 if options else 1
        rows = [[(name in row) * rng.randint(1, amount) for name in names] for row in baskets]
        return [names, *rows], options, baskets
    if layout == "cells":
        rows = [[n, repr(basket)] for n, basket in enumerate(baskets)]
        return [["key", "items"], *rows], {"item_column": "items"}, baskets
    values = {name: rng.choice(["ab", "abcdef", range(9)]) for name in "wxyz"[: rng.randint(2, 4)]}
    rows = [list(map(rng.choice, values.values())) for _ in baskets]
    baskets = [[f"{name}={cell}" for name, cell in zip(values, row, strict=True)] for row in rows]
    return [list(values), *rows], {"layout": "table"}, baskets


def saved(rows, path, separator):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


@pytest.mark.parametrize(
    "hundred", [0, *(pytest.param(each, marks=pytest.mark.slow) for each in range(1, 20))]
)
def test_clean_data_is_quiet(tmp_path, outcome, hundred):
    for seed in range(100 * hundred, 100 * hundred + 100):
        rng = random.Random(seed)
        if seed % 2:
            rows, options, baskets = random_table(rng)
            in_memory = pd.DataFrame(rows[1:], columns=rows[0])
        else:
            in_memory = rows = baskets = random_baskets(rng)
            options = {}
        spaced = not seed % 2 and isinstance(rows[0][0], int) and rng.random() < 0.5
        path = saved(rows, tmp_path / ("a.dat" if spaced else "a.csv"), " " if spaced else ",")
        for source in path, in_memory:
            found, said = outcome(source, **options)
            assert not said, seed
            assert [set(map(str, row)) for row in found] == [set(map(str, row)) for row in baskets]
