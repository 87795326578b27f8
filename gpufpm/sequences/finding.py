"""`find_sequences` and `stream_sequences`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any, Self, Unpack

import numpy as np

from gpufpm.engines.job import NO_LIMIT, Intervals
from gpufpm.engines.top_k import Leaders, descend, steep_steps
from gpufpm.errors import OptionError, TooManyItemsetsError, alternatives, warn
from gpufpm.memory import budget_bytes, format_bytes
from gpufpm.model.levels import recoding, spans_apart
from gpufpm.model.result import Run, best_of
from gpufpm.model.sequences import Sequences
from gpufpm.model.steps import step
from gpufpm.model.threshold import count_for_support
from gpufpm.model.transactions import Transactions
from gpufpm.open_data import OpenData
from gpufpm.options.catalog import ALL_LEVELS
from gpufpm.options.declaring import documenting
from gpufpm.options.sequences import SEQUENCES, SPANS, SequenceKeywords, check_sequence_options
from gpufpm.options.targets import TARGETS
from gpufpm.reading.scan import Scan
from gpufpm.sequences.job import Batch, SequenceQuery
from gpufpm.sequences.miner import Miner
from gpufpm.sequences.placing import placed
from gpufpm.workspace import Method

_LAYOUT_OPTIONS = "layout", "customer_column", "time_column", "transaction_column", "item_column"


@documenting(SEQUENCES)
def find_sequences(data: Any, **options: Unpack[SequenceKeywords]) -> Sequences:
    """The sequential patterns that enough customers have. A pattern may skip events.

    `data` is baskets with customers and times, from `read` or `scan`. Anything else that `read`
    takes is read with `layout="sequences"`.
    """
    with SequenceRun(data, options) as run:
        return run.collect()


def stream_sequences(data: Any, **options: Unpack[SequenceKeywords]) -> Iterator[Sequences]:
    """The patterns of `find_sequences` in batches, in bounded memory. There is at least one batch.

    It takes the options of `find_sequences`.
    """
    return SequenceRun(data, options).stream()


class SequenceRun:
    """Reads the data and checks the options against it. Then ask for one form of the answer."""

    def __init__(self, data: Any, keywords: Mapping[str, Any]) -> None:
        self._options = options = check_sequence_options(keywords)
        data, recode = _as_sequences(data), partial(recoding, level=options.level)
        with ExitStack() as cleanup:
            opened = OpenData(data, options, Method(algorithm="sequences"), recode=recode)
            self._opened = cleanup.enter_context(opened)
            self.labels, self._workspace = opened.database.labels, opened.workspace
            self._excluded = self.labels.require(options.exclude, "exclude")
            required = {name: self._codes(name) for name in ("include", "starts_with", "ends_with")}
            self._data = placed(
                opened.database, self._excluded, self._min_count, self._workspace, cleanup
            )
            apart = None
            if options.level == ALL_LEVELS:
                apart = Intervals(*spans_apart(self.labels, options.level, None))
            self._query = SequenceQuery(
                min_count=min(self._min_count(self._data.customers), self._data.customers + 1),
                min_len=min(options.min_len, NO_LIMIT),
                max_len=min(options.max_len or NO_LIMIT, NO_LIMIT),
                max_event_len=min(options.max_event_len or NO_LIMIT, NO_LIMIT),
                target=TARGETS[options.target],
                top_k=options.top_k,
                apart=apart,
                repeats=options.repeats,
                min_confidence=options.min_confidence,
                min_lift=options.min_lift,
                **required,
                **{name: getattr(options, name) for name in SPANS},
            )
            self._cleanup = cleanup.pop_all()
        # A duration is recorded as it was typed, or else as Python spells it.
        spans = {n: getattr(options, n) for n in SPANS if not isinstance(keywords.get(n), str)}
        self._step = step("find_sequences", {**keywords, **spans}, options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def collect(self) -> Sequences:
        # `memory` bounds the work, not the result, which may take what the machine can spare.
        limit, batches, nbytes = budget_bytes(None), [], 0
        with self._advising("use `stream_sequences`, which keeps none"):
            for batch in self._batches(limit):
                nbytes += batch.nbytes
                if 2 * nbytes > limit:  # joining the batches copies them
                    raise TooManyItemsetsError(
                        f"the patterns do not fit in {format_bytes(limit)} of memory"
                    )
                batches.append(batch)
        whole = Batch.concatenate(batches)
        return self._labelled(whole, found=len(whole.counts))

    def stream(self) -> Generator[Sequences]:
        """There is at least one batch. The data is closed after the last."""
        with self, self._advising():
            yield from map(self._labelled, self._batches(math.inf))

    def count(self) -> dict[int, int]:
        """The number of patterns of each length."""
        if not self._options.ties:
            return dict(sorted(Counter(self.collect().events.lengths.tolist()).items()))
        sizes = Counter[int]()
        with self._advising():
            for rows in self._answers(self._cut(), Miner.sizes):
                sizes.update(dict(rows.tolist()))
        if not sizes:
            self._explain_nothing()
        return dict(sorted(sizes.items()))

    def facts(self, found: int | None = None) -> Run:
        """Of the run so far."""
        options, customers = self._options, self._data.customers
        return self._opened.run(
            transactions=customers,
            min_count=max(self._min_count(customers), self._workspace.kth_count),
            target=options.target,
            min_len=options.min_len,
            max_len=options.max_len,
            top_k=options.top_k,
            include=tuple(self.labels[code] for code in self._query.include),
            exclude=tuple(self.labels[code] for code in self._excluded),
            level=options.level,
            found=found,
            steps=(*self._opened.steps, self._step),
        )

    def _min_count(self, customers: int) -> int:
        if self._options.min_support is None:
            return self._options.min_count or 1
        return count_for_support(self._options.min_support, customers)

    def _codes(self, option: str) -> Any:
        codes = self.labels.require(getattr(self._options, option), option)
        if len(both := codes[np.isin(codes, self._excluded)]):
            raise OptionError(f"{self.labels[both[0]]!r} is in both `{option}` and `exclude`")
        return tuple(codes.tolist())

    def _answers(self, query: SequenceQuery, ask: Any) -> Iterator[Any]:
        return self._data.answers(query, ask, self._workspace)

    def _listed(self, query: SequenceQuery, most_bytes: float) -> Iterator[Batch]:
        batches = self._answers(query, partial(Miner.batches, most_bytes=most_bytes))
        return (batch for batch in batches if len(batch.counts))

    def _batches(self, most_bytes: float) -> Iterator[Batch]:
        query = self._cut()
        if self._options.ties or not self._workspace.kth_count:
            batches = self._listed(query, most_bytes)
        else:
            batches = self._first_k(query, most_bytes)
        if (first := next(batches, None)) is None:
            self._explain_nothing()
        yield first or Batch.concatenate([])
        yield from batches

    def _cut(self) -> SequenceQuery:
        """The query with a threshold in the place of `top_k`."""

        def kth_count(trial: Any, k: int) -> int:
            leaders = Leaders(k)
            for rows in self._answers(trial, partial(Miner.leading, k=k)):
                leaders.add(*rows.T)
            return leaders.kth

        thresholds = steep_steps(int(self._data.item_counts.max(initial=0)) // 2)
        query, least = descend(self._query, thresholds, kth_count, self._workspace)
        assert isinstance(query, SequenceQuery)
        return replace(query, least=least)

    def _first_k(self, query: SequenceQuery, most_bytes: float) -> Iterator[Batch]:
        """The ties for the last place may be far too many, so the shortest are sought first."""
        wanted = self._options.top_k or 0
        for batch in self._listed(replace(query, least=query.least + 1), most_bytes):
            wanted -= len(batch.counts)
            yield batch
        lengths = count(query.min_len)
        while wanted:
            length = next(lengths)
            batches = self._listed(replace(query, min_len=length, max_len=length), most_bytes)
            ties = (batch.take(batch.counts == query.least) for batch in batches)
            best = best_of(map(self._labelled, chain([Batch.concatenate([])], ties)), wanted)
            if len(best):
                wanted -= len(best)
                yield Batch(best.events, best.counts, best.confidences, best.lifts)

    def _labelled(self, batch: Batch, found: int | None = None) -> Sequences:
        events = replace(
            batch.events, values=batch.events.values.astype(self.labels.code_dtype, copy=False)
        )
        return Sequences(events, *batch[1:], self.labels, self.facts(found))

    @contextmanager
    def _advising(self, *other_ways: str) -> Iterator[None]:
        try:
            yield
        except TooManyItemsetsError as error:
            error.advice = alternatives([*self._narrower(), *other_ways])
            raise

    def _narrower(self) -> list[str]:
        options = self._options
        ways = [f"{'lower' if options.max_len else 'set'} `max_len`"]
        if options.top_k is None:
            ways.append("choose a higher threshold")
        else:
            ways += ["lower `top_k`", *(["set `ties=False`"] if options.ties else [])]
        if options.target == "frequent":
            ways.append(f"{'set' if options.max_gap is None else 'lower'} `max_gap`")
        return [*ways, "set `repeats=False`"] if options.repeats else ways

    def _explain_nothing(self) -> None:
        counts, least = self._data.item_counts, self._min_count(self._data.customers)
        if counts.any() and counts.max() < least:
            warn(
                f"no item reaches a count of {least:,}: the commonest, "
                f"{self.labels[int(counts.argmax())]!r}, occurs for {counts.max():,} of "
                f"{self._data.customers:,} customers"
            )


def _as_sequences(data: Any) -> Any:
    """Unless a caller says otherwise, each row of the input is a sequence."""
    scan = data if isinstance(data, Scan) else Scan(data, {})
    is_told = any(scan.options.get(name) is not None for name in _LAYOUT_OPTIONS)
    if is_told or isinstance(scan.source, Transactions):
        return data
    return Scan(scan.source, {**scan.options, "layout": "sequences"})
