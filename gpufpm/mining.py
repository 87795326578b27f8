"""`mine`, `stream` and `count`: check the options, choose a miner, and label what it finds."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np

from gpufpm.engines.job import NO_LIMIT, Batch, Method, Miner, Query, Workspace
from gpufpm.engines.targets import TARGETS
from gpufpm.errors import GpufpmWarning, OptionError
from gpufpm.memory import budget_bytes
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.result import Run
from gpufpm.model.threshold import count_for_support
from gpufpm.options import Keywords, check_options
from gpufpm.placement import open_database
from gpufpm.progress import Progress


def mine(data: Any, **options: Unpack[Keywords]) -> Itemsets:
    """The itemsets of `data` that meet the options, with their counts."""
    with Mining(data, options) as mining:
        return mining.collect()


def stream(data: Any, **options: Unpack[Keywords]) -> Iterator[Itemsets]:
    """The itemsets of `mine` in batches, in bounded memory. There is at least one batch."""
    return Mining(data, options).stream()


def count(data: Any, **options: Unpack[Keywords]) -> dict[int, int]:
    """How many itemsets of each size `mine` would find, without listing them."""
    with Mining(data, options) as mining:
        return mining.count()


class Mining:
    """One run: the data is read and the device chosen; then ask for one form of the answer."""

    def __init__(self, data: Any, keywords: Mapping[str, Any], progress: Progress | None = None):
        self.options = options = check_options(keywords)
        self.method = Method(
            algorithm=options.algorithm,
            threads=options.threads,
            block_size=options.block_size,
            verify=options.verify,
        )
        self.workspace = Workspace(
            devices=[],
            memory=budget_bytes(options.memory),
            progress=progress or Progress(options.progress),
        )
        with ExitStack() as cleanup:
            cleanup.callback(self.workspace.progress.close)
            database = open_database(
                data, options.device, options.client, self.method, self.workspace, options.memory
            )
            cleanup.callback(database.close)
            self.labels = database.labels
            self._include = self.labels.require(options.include, "include")
            self._exclude = self.labels.require(options.exclude, "exclude")
            for code in self._include[np.isin(self._include, self._exclude)]:
                raise OptionError(f"{self.labels[code]!r} is in both `include` and `exclude`")
            self.database = database.without(self._exclude) if len(self._exclude) else database
            self.query = self._query()
            self._recount = self.database.set_counter(self.workspace)
            self._start = time.perf_counter()
            self._phases_before = sum(self.workspace.seconds.values())
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def miner(self) -> Miner:
        return self.database.miner(self.query, self.method, self.workspace)

    def collect(self) -> Itemsets:
        # `memory` bounds the work, not the result, which may take what the machine can spare.
        batch = self.miner.collect(budget_bytes(None))
        if not len(batch.counts):
            self._explain_nothing()
        return self._labelled(batch, found=len(batch.counts))

    def stream(self) -> Iterator[Itemsets]:
        with self:
            found, held = 0, None
            for batch in self.miner.stream():
                if not len(batch.counts):
                    continue
                found += len(batch.counts)
                if not self.query.target.gives_every_count:
                    yield self._labelled(batch)
                    continue
                # Closed sets give every other count once they are known to be complete,
                # so the last batch is held back to say how many there were.
                if held is not None:
                    yield self._labelled(held)
                held = batch
            if not found:
                self._explain_nothing()
                held = Batch.concatenate([])
            if held is not None:
                yield self._labelled(held, found)

    def count(self) -> dict[int, int]:
        sizes = self.miner.count()
        if not sizes:
            self._explain_nothing()
        return sizes

    @property
    def run(self) -> Run:
        """The facts of the run so far."""
        options, workspace = self.options, self.workspace
        seconds = dict(workspace.seconds)
        in_phases = sum(seconds.values()) - self._phases_before
        seconds["other"] = max(time.perf_counter() - self._start - in_phases, 0.0)
        return Run(
            transactions=len(self.database),
            min_count=max(self._min_count, workspace.kth_count),
            target=options.target,
            min_len=options.min_len,
            max_len=options.max_len,
            top_k=options.top_k,
            include=tuple(self.labels[code] for code in self._include),
            exclude=tuple(self.labels[code] for code in self._exclude),
            algorithm=options.algorithm,
            device=self.database.place(workspace),
            seconds=seconds,
            launches=workspace.launches,
        )

    @property
    def _min_count(self) -> int:
        if self.options.min_support is None:
            return self.options.min_count or 1
        return count_for_support(self.options.min_support, len(self.database))

    def _query(self) -> Query:
        options = self.options
        return Query(
            min_count=min(self._min_count, len(self.database) + 1),
            min_len=min(options.min_len, NO_LIMIT),
            max_len=min(options.max_len or NO_LIMIT, NO_LIMIT),
            target=TARGETS[options.target],
            top_k=options.top_k,
            include=tuple(self._include.tolist()),
        )

    def _labelled(self, batch: Batch, found: int | None = None) -> Itemsets:
        run = replace(self.run, found=found)
        return Itemsets(batch.sets, batch.counts, self.labels, run, self._recount)

    def _explain_nothing(self) -> None:
        counts = self.database.item_counts()
        if counts.any() and counts.max() < self._min_count:
            warnings.warn(
                f"no item reaches a count of {self._min_count:,}: the commonest, "
                f"{self.labels[int(counts.argmax())]!r}, is in {counts.max():,} of "
                f"{len(self.database):,} transactions",
                GpufpmWarning,
                stacklevel=4,
            )
