"""`mine`, `stream` and `count`: check the options, choose a miner, and label what it finds."""

from __future__ import annotations

import math
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self, Unpack

import numpy as np

from gpufpm.database import Database, InMemory
from gpufpm.engines.job import NO_LIMIT, Batch, Miner, Pooled, Query
from gpufpm.errors import (
    LevelTooLargeError,
    OptionError,
    TooLargeError,
    TooManyItemsetsError,
    warn,
)
from gpufpm.explosions import FACTOR, PLENTY, Cause, Inquiry
from gpufpm.memory import budget_bytes
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array
from gpufpm.model.result import Run, best_of
from gpufpm.model.steps import step
from gpufpm.model.threshold import count_for_support
from gpufpm.options.declaring import documenting
from gpufpm.options.mining import FOR_MINE, MineKeywords, Options, check_options
from gpufpm.options.targets import TARGETS
from gpufpm.placement import open_database
from gpufpm.progress import Deadline, Progress
from gpufpm.reading.reader import reading_steps
from gpufpm.statistics.families import SearchFamily
from gpufpm.workspace import Method, Workspace

_KEEPING_NONE = ("use `count` or `stream`, which keep none",)
_BYTES_AN_ITEMSET = 100
_POOL_SHARE, _MOST_POOL_BYTES = 32, 1 << 24
_SECONDS_FOR_A_CAUSE = 10.0
"""After a refusal; or as long as the run took, if that is more."""


@documenting(FOR_MINE)
def mine(data: Any, **options: Unpack[MineKeywords]) -> Itemsets:
    """The itemsets of `data` that meet the options, with their counts.

    `data` is `Transactions`, what `scan` returns, or whatever `read` takes.
    """
    with Mining(data, options) as mining:
        return mining.collect()


def stream(data: Any, **options: Unpack[MineKeywords]) -> Iterator[Itemsets]:
    """The itemsets of `mine` in batches, in bounded memory. There is at least one batch.

    It takes the options of `mine`.
    """
    return Mining(data, options).stream()


def count(data: Any, **options: Unpack[MineKeywords]) -> dict[int, int]:
    """How many itemsets of each size `mine` would find with these options, without listing them."""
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
            self._steps = (*reading_steps(data, {}), step("mine", keywords, options))
            self._include = self.labels.require(options.include, "include")
            self._exclude = self.labels.require(options.exclude, "exclude")
            if len(both := self._include[np.isin(self._include, self._exclude)]):
                raise OptionError(f"{self.labels[both[0]]!r} is in both `include` and `exclude`")
            self._turn_to(database)
            self.values_of = database.valuer(self.workspace)
            if options.selects_by_value and not self.values_of:
                raise OptionError("the baskets have no values: read them with `value_column`")
            self.adds_values = self.values_of is not None
            """May be turned off by a caller that has no use for the column."""
            self._is_whole = True
            self.is_over = False
            """Whether a stream has found all its itemsets."""
            self._is_open = True
            self._start = time.perf_counter()
            self._phases_before = sum(self.workspace.seconds.values())
            self._cleanup = cleanup.pop_all()

    def _turn_to(self, database: Database) -> None:
        self._whole = database
        self.database = database.without(self._exclude) if len(self._exclude) else database
        self.query = self._query()
        self.new_miner: Callable[[], Miner] = partial(
            self.database.miner, self.query, self.method, self.workspace
        )
        """May be replaced by one that leaves out what the caller has no use for."""
        self._recount = self.database.set_counter(self.workspace)
        self._recount_on_host = None
        if isinstance(self.database, InMemory):
            self._recount_on_host = self.database.set_counter(replace(self.workspace, devices=[]))

    def within(self, group: int) -> Mining:
        """The same run on the baskets of one group, without values. It ends when this one does."""
        part = copy(self)
        part.workspace = replace(self.workspace, kth_count=0)
        part.values_of, part.adds_values, part._is_whole = None, False, False
        part._turn_to(self._whole.within(group))
        return part

    def restrict(self, min_len: int, max_len: int, include: Array) -> None:
        """Before the search: narrow it as if the options had said so too."""
        options = self.options
        min_len = max(min_len, options.min_len)
        max_len = min(max_len, options.max_len or NO_LIMIT)
        if max_len < NO_LIMIT:
            options = replace(options, max_len=max(max_len, min_len))
        self.options = replace(options, min_len=min_len)
        self._include = np.union1d(self._include, include).astype(np.int32)
        self._turn_to(self._whole)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        self._is_open = False
        vars(self).pop("miner", None)

    @cached_property
    def miner(self) -> Miner:
        if not (self.values_of and self.options.selects_by_value):
            return self.new_miner()
        from gpufpm.engines.selecting_by_value import ByValue

        return ByValue(self._pooled(self.new_miner()), self.values_of, self.options)

    def collect(self, other_ways: Sequence[str] = _KEEPING_NONE) -> Itemsets:
        """If they are too many, the error gives `suggestions` and then `other_ways`."""
        with self._advising(other_ways):
            if not self.options.ties:
                return self._first_k()
            # `memory` bounds the work, not the result, which may take what the machine can spare.
            batch = self.miner.collect(budget_bytes(None))
        if not len(batch.counts):
            self._explain_nothing()
        return self._labelled(batch, found=len(batch.counts))

    def stream(self) -> Iterator[Itemsets]:
        with self, self._advising():
            if not self.options.ties:
                self.is_over = True
                yield self._first_k()
                return
            found, held = 0, None
            for batch in (self._pooled(self.miner) if self.adds_values else self.miner).stream():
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
            self.is_over = True
            if not found:
                self._explain_nothing()
                held = Batch.concatenate([])
            if held is not None:
                yield self._labelled(held, found)

    def count(self) -> dict[int, int]:
        with self._advising():
            if not self.options.ties:
                return dict(sorted(Counter(self._first_k().sets.lengths.tolist()).items()))
            sizes = self.miner.count()
        if not sizes:
            self._explain_nothing()
        return sizes

    def suggestions(self) -> list[str]:
        """The ways to fewer itemsets that are still open."""
        closed = ["set `target='closed'`"] if self.query.target.keeps_all else []
        return [*self._narrower(), *closed]

    def cause(self, most: int, seconds: float, proven: bool = True) -> Cause | None:
        """What makes the itemsets `FACTOR` times `most` or more, if trials tell it in `seconds`.

        If it is not `proven` that they are so many, a trial checks. The run is over afterwards.
        """
        if not (self._is_open or isinstance(self._whole, InMemory)):
            return None
        self.workspace.progress = deadline = Deadline(seconds)

        def stream(database: Database) -> Iterator[Batch]:
            deadline.update(0)
            least = min(self._least_of(len(database)), self.query.min_count)
            query = replace(self.query, min_count=least)
            yield from database.miner(query, self.method, self.workspace).stream()

        inquiry = Inquiry(self._whole, stream, self._include, self._exclude)
        cause = inquiry.cause(min(most, PLENTY), proven)
        if cause and not self.options.ties:
            return cause._replace(itemsets=min(cause.itemsets, self.options.top_k or 0))
        return cause

    @contextmanager
    def explaining(self, itemsets: int) -> Iterator[None]:
        """Adds its cause to a refusal of at least so many itemsets, or of their rules."""
        try:
            yield
        except TooLargeError as error:
            self._make_room(error)
            seconds = max(_SECONDS_FOR_A_CAUSE, time.perf_counter() - self._start)
            if not (cause := self.cause(itemsets // FACTOR, seconds)):
                raise
            problem = f"{error.problem}, because of {cause.culprits}"
            raise type(error)(problem, f"{cause.cure}; or {error.advice}") from None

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
            steps=self._steps,
            algorithm=options.algorithm,
            device=self.database.place(workspace),
            seconds=seconds,
            launches=workspace.launches,
        )

    @cached_property
    def tests(self) -> SearchFamily:
        """What a correction must allow for, whatever the options of this run."""
        return SearchFamily.of_baskets(self._whole.length_counts())

    @property
    def _min_count(self) -> int:
        return self._least_of(len(self.database))

    def _least_of(self, transactions: int) -> int:
        if self.options.min_support is None:
            return self.options.min_count or 1
        return count_for_support(self.options.min_support, transactions)

    @contextmanager
    def _advising(self, other_ways: Sequence[str] = ()) -> Iterator[None]:
        """Gives a refusal the suggestions that suit this call, and its cause."""
        try:
            yield
        except LevelTooLargeError as error:  # whatever the target, and whatever is kept
            self._make_room(error)
            with self.explaining(self.workspace.memory // _BYTES_AN_ITEMSET):
                raise error.advising([*self._narrower(), *self._roomier()]) from None
        except TooManyItemsetsError as error:
            self._make_room(error)
            with self.explaining(budget_bytes(None) // _BYTES_AN_ITEMSET):
                raise error.advising([*self.suggestions(), *other_ways]) from None

    def _make_room(self, error: TooLargeError) -> None:
        """Free what a refused search holds."""
        traceback.clear_frames(error.__traceback__)
        vars(self).pop("miner", None)

    def _narrower(self) -> list[str]:
        options = self.options
        shorter = f"{'lower' if options.max_len else 'set'} `max_len`"
        suggestions = [] if options.max_len == options.min_len else [shorter]
        if options.top_k is not None:
            return [*suggestions, "lower `top_k`", *(["set `ties=False`"] if options.ties else [])]
        if self._min_count < len(self.database):
            suggestions.append("choose a higher threshold")
        return suggestions or ["`exclude` some items"]

    def _roomier(self) -> list[str]:
        """The ways to a search that holds no whole level, or has room for it."""
        suggestions = ["raise `memory`"] if self.options.memory else []
        on_host = self.database.place(self.workspace).endswith("host")
        if self.method.algorithm != "eclat":
            return [*suggestions, "use `algorithm='eclat'`" + " on an OpenCL device" * on_host]
        return [*suggestions, "use an OpenCL device"] if on_host else suggestions

    def _query(self) -> Query:
        options = self.options
        longest = options.max_len or NO_LIMIT
        top_k = None if options.selects_by_value else options.top_k
        if top_k and not options.ties and not TARGETS[options.target].condensed:
            longest = min(longest, _longest_of_first(options, len(self._include)))
        return Query(
            min_count=min(self._min_count, len(self.database) + 1),
            min_len=min(options.min_len, NO_LIMIT),
            max_len=min(longest, NO_LIMIT),
            target=TARGETS[options.target],
            top_k=top_k,
            ties=options.ties,
            include=tuple(self._include.tolist()),
        )

    def _first_k(self) -> Itemsets:
        """Without ties, which may be far too many to hold."""
        assert self.options.top_k is not None
        batches = chain([Batch.concatenate([])], self.miner.stream())
        first = best_of(map(self._labelled, batches), self.options.top_k, self.options.by)
        if not len(first):
            self._explain_nothing()
        return self._labelled(Batch(first.sets, first.counts), found=len(first))

    def _labelled(self, batch: Batch, found: int | None = None) -> Itemsets:
        # Those that were chosen by value are not all, so they imply no counts of others.
        found = None if self.options.selects_by_value else found
        run = replace(self.run, found=found, tests=self.tests if self._is_whole else None)
        reaching = self._recount, self._recount_on_host, self.values_of
        itemsets = Itemsets(batch.sets, batch.counts, self.labels, run, *reaching)
        if not self.adds_values:
            return itemsets
        with self.workspace.phase("values"):
            itemsets = itemsets._valued()
        return replace(itemsets, run=replace(run, seconds=self.run.seconds))

    def _pooled(self, miner: Miner) -> Miner:
        return Pooled(miner, min(self.workspace.memory // _POOL_SHARE, _MOST_POOL_BYTES))

    def _explain_nothing(self) -> None:
        if not self._is_whole:
            return
        counts = self.database.item_counts()
        if counts.any() and counts.max() < self._min_count:
            warn(
                f"no item reaches a count of {self._min_count:,}: the commonest, "
                f"{self.labels[int(counts.argmax())]!r}, is in {counts.max():,} of "
                f"{len(self.database):,} transactions"
            )
        elif counts.any() and self.query.target.condensed and self.options.max_len:
            warn(
                f"`max_len` does not shorten a {self.query.target.noun}, and none is that short: "
                "use `target='frequent'`"
            )


def _longest_of_first(options: Options, included: int) -> int:
    """The most items in any of the first `top_k` itemsets, where subsets are wanted too.

    Those come before a set in the canonical order, so it cannot have k of them.
    """
    shortest = max(options.min_len - included, 0)
    free = shortest + 1
    while sum(math.comb(free, left_out) for left_out in range(free - shortest + 1)) <= (
        options.top_k or 0
    ):
        free += 1
    return included + free - 1
