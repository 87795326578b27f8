"""The kernels that count sequential patterns."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, groupby, pairwise
from operator import itemgetter

import numpy as np

from gpufpm.model.jagged import Jagged, offsets_of
from gpufpm.opencl.device import Device
from gpufpm.options.targets import CLOSED
from gpufpm.selftest import expect
from gpufpm.sequences.job import Batch, SequenceQuery
from gpufpm.sequences.log import EventLog
from gpufpm.sequences.miner import Miner
from gpufpm.sequences.placing import Placed
from gpufpm.workspace import Workspace

_CUSTOMERS, _ITEMS, _LONGEST, _MIN_COUNT = 400, 70, 3, 2
_SHARES = [1 / (item + 1) for item in range(_ITEMS)]
_Pattern = tuple[tuple[int, ...], ...]


def check(device: Device, _variant: int) -> None:
    """Bitmaps and masks, with one item an event and with two, then lists under a gap."""
    rng, workspace = random.Random(0), Workspace(devices=[device], memory=256 << 20)
    for event_len, max_gap in (1, None), (2, None), (2, 2):
        lengths = [rng.randint(1, 7) for _ in range(_CUSTOMERS)]
        sequences = [
            [sorted({*rng.choices(range(_ITEMS), _SHARES, k=event_len)}) for _ in range(length)]
            for length in lengths
        ]
        events = Jagged.from_lists([event for sequence in sequences for event in sequence])
        log = EventLog(events, np.arange(len(events)), offsets_of(lengths))
        data = Placed(log, _CUSTOMERS, log.item_counts(_ITEMS))
        counts = Counter(each for own in sequences for each in set(_patterns(own, max_gap)))
        frequent = {pattern: count for pattern, count in counts.items() if count >= _MIN_COUNT}
        query = SequenceQuery(min_count=_MIN_COUNT, max_len=_LONGEST, max_gap=max_gap)
        answers = [(query, frequent)]
        if max_gap is None:
            answers += [(replace(query, target=CLOSED, max_len=_LONGEST - 1), _closed(frequent))]
        for query, right in answers:
            found = Batch.concatenate(list(data.answers(query, Miner.batches, workspace)))
            rows = sorted(zip(found.events.tuples(), found.counts.tolist(), strict=True))
            expect(rows == sorted(right.items()), "the sequential patterns were wrong")


def _closed(frequent: dict[_Pattern, int]) -> dict[_Pattern, int]:
    """Of the longest it cannot be told."""
    closed = {each: count for each, count in frequent.items() if sum(map(len, each)) < _LONGEST}
    for pattern, count in frequent.items():
        for part in _patterns(pattern, None):
            if part != pattern and closed.get(part) == count:
                del closed[part]
    return closed


def _patterns(sequence: Sequence[Sequence[int]], max_gap: int | None) -> Iterator[_Pattern]:
    entries = [(time, item) for time, event in enumerate(sequence) for item in event]
    for length in range(1, _LONGEST + 1):
        for chosen in combinations(entries, length):
            if max_gap is None or all(b[0] - a[0] <= max_gap for a, b in pairwise(chosen)):
                events = groupby(chosen, itemgetter(0))
                yield tuple(tuple(item for _, item in event) for _, event in events)
