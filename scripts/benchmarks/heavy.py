"""The heavy suite: jobs that take two CPU cores 3 seconds or more, on which a GPU could pay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import gpufpm
from benchmarks import large
from benchmarks.harness import Bench, Over, best_of, require_equal
from benchmarks.pyfim import MINERS, Pyfim

_PEER_SECONDS = 120
_LOADING_SECONDS = 30  # to start pyfim and time its loading


class Job(NamedTuple):
    data: str
    rows: int | None
    """To resample a public file to."""
    min_count: int
    kind: str
    """'counted' or 'listed', after 'closed, ' for that target."""

    def __str__(self) -> str:
        name = f"{self.data} x {self.rows:,}" if self.rows else self.data
        return f"{name}, {self.min_count}, {self.kind}"

    @property
    def target(self) -> str:
        return "closed" if self.kind.startswith("closed") else "frequent"

    def load(self, bench: Bench) -> gpufpm.Transactions:
        if not self.rows and bench.public_path(self.data).exists():
            return bench.public(self.data)
        return large.load(bench, self.data, self.rows)

    def run(self, data: gpufpm.Transactions, **options: Any) -> Counter[int]:
        """The itemsets by size. A listing hands over every itemset, in batches."""
        options |= {"min_count": self.min_count, "target": self.target}
        if self.kind.endswith("counted"):
            return Counter(gpufpm.count(data, **options))
        sizes: Counter[int] = Counter()
        for batch in gpufpm.stream(data, **options):
            sizes.update(dict(enumerate(np.bincount(batch.sets.lengths).tolist())))
        return +sizes


SUITE = (
    Job("chess", None, 640, "listed"),
    Job("chess", None, 450, "closed, listed"),
    Job("T40I10D100K", None, 20, "counted"),
    Job("T10I4D1M", None, 3, "counted"),
    Job("T40I10D100K", None, 60, "closed, counted"),
    Job("T10I4D1M", None, 5, "listed"),
    Job("chess", None, 50, "closed, counted"),
    Job("chess", 50_000, 5500, "counted"),
)


def cases(bench: Bench) -> Iterator[tuple[Job, gpufpm.Transactions]]:
    return ((job, job.load(bench)) for job in SUITE if bench.wants(str(job)))


def run(bench: Bench) -> None:
    rows = []
    for job, data in cases(bench):
        ours, sizes = best_of(partial(job.run, data))
        row = {"Job": str(job), "Itemsets": sizes.total(), "gpufpm": ours}
        if bench.peers:
            theirs = _pyfim_seconds(job, data, sizes)
            row |= {"pyfim": theirs, "Ratio": theirs / ours}
        rows.append(row)
    bench.table("Heavy jobs", rows, "pyfim counts the listed jobs too, and lists nothing.")


def _pyfim_seconds(job: Job, data: gpufpm.Transactions, sizes: Counter[int]) -> float:
    """Each miner runs in a process of its own, which is stopped once it cannot be the quicker."""
    from multiprocessing import TimeoutError, get_context

    best: float = Over(_PEER_SECONDS)
    for miner in MINERS:
        with get_context("spawn").Pool(1) as pool, suppress(TimeoutError):
            running = pool.apply_async(_pyfim_sizes, (miner, job, data))
            seconds, their_sizes = running.get(best + _LOADING_SECONDS)
            require_equal(f"{job}, {miner}", sizes, their_sizes)
            best = min(best, seconds)
    return best


def _pyfim_sizes(miner: str, job: Job, data: gpufpm.Transactions) -> tuple[float, Counter[int]]:
    return Pyfim(data, [miner]).sizes(job.min_count, job.target)
