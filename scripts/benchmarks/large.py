"""The large suite: generated and resampled data, at counts that take pyfim 1 to 10 seconds."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import gpufpm
from benchmarks.harness import Bench
from benchmarks.pyfim import counted
from gpufpm.model.jagged import Jagged

# A name, the rows to resample it to (none for generated data), and the count.
SUITE = (
    ("T40I10D100K", None, 500),
    ("T10I4D1M", None, 100),
    ("chess", 50_000, 13_000),
    ("mushrooms", 200_000, 4_000),
    ("retail", 1_000_000, 100),
)
TALL = (("covtype", 100), ("census-income", 20_000))
_NOISE = 0.05


def run(bench: Bench) -> None:
    from benchmarks.real_files import fimi_file

    bench.table("Counting in large data", counted(cases(bench)))
    wanted = (case for case in TALL if bench.wants(case[0]))
    tall = ((name, gpufpm.read(fimi_file(bench, name)), count) for name, count in wanted)
    bench.table("Counting in tall real data", counted(tall))


def cases(bench: Bench) -> Iterator[tuple[str, gpufpm.Transactions, int]]:
    return (
        (f"{name} x {rows:,}" if rows else name, load(bench, name, rows), min_count)
        for name, rows, min_count in SUITE
        if bench.wants(name)
    )


def load(bench: Bench, name: str, rows: int | None) -> gpufpm.Transactions:
    return resampled(bench.public(name), rows) if rows else gpufpm.generate(name, seed=1)


def resampled(data: gpufpm.Transactions, rows: int) -> gpufpm.Transactions:
    """Random rows, in which a share of the items is replaced by random entries of the data."""
    random = np.random.default_rng(1)
    drawn = data.baskets.take(random.integers(len(data), size=rows))
    others = random.choice(data.baskets.values, len(drawn.values))
    values = np.where(random.random(len(others)) < _NOISE, others, drawn.values)
    return gpufpm.Transactions.from_entries(Jagged(values, drawn.offsets), list(data.labels))
