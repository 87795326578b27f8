"""Sequential patterns by brute force. It shares no code with the package.

A sequence is a list of `(time, items)`, in any order, and a pattern is a tuple of frozensets.
"""

import random
from collections import Counter, defaultdict
from itertools import combinations, pairwise
from math import inf

import pyarrow as pa

COLUMNS = {"customer_column": "customer", "time_column": "time", "item_column": "item"}


def random_sequences(seed, customers=9, items=5, events=5, event_len=3, times=9):
    """Times come unsorted, and may be equal."""
    rng = random.Random(seed)
    return [
        [
            (rng.randrange(times), rng.sample(range(items), rng.randint(1, event_len)))
            for _ in range(rng.randint(1, events))
        ]
        for _ in range(customers)
    ]


def counts(sequences, min_gap=0, max_gap=inf, window=inf, exclude=(), longest=inf):
    """Every pattern that anyone has, by trying each choice of events and of items in them."""
    found = Counter()
    for sequence in sequences:
        at = defaultdict(set)
        for time, items in sequence:
            at[time] |= set(items) - set(exclude)
        own = set()
        for size in range(1, min(len(at), longest) + 1):
            for times in combinations(sorted(at), size):
                gaps = (later - earlier for earlier, later in pairwise(times))
                if times[-1] - times[0] <= window and all(min_gap <= g <= max_gap for g in gaps):
                    own.update(_choices([at[time] for time in times], longest))
        found.update(own)
    return found


def patterns(sequences, min_count=1, target="frequent", top_k=None, **options):
    """The count, confidence and lift of each pattern that meets the options; None if undefined."""
    timing = {name: options.pop(name) for name in _OF_COUNTS if name in options}
    longest = options.get("max_len", inf) if target == "frequent" else inf
    every = counts(sequences, longest=longest, **timing)
    frequent = {pattern: count for pattern, count in every.items() if count >= min_count}
    absorbed = {
        shorter
        for pattern, count in frequent.items()
        for shorter in _one_item_shorter(pattern)
        if target == "maximal" or (target == "closed" and every[shorter] == count)
    }
    rows = {}
    for pattern, count in frequent.items():
        confidence = lift = None
        if len(pattern) > 1:
            confidence = count / every[pattern[:-1]]
            lift = count * len(sequences) / (every[pattern[:-1]] * every[pattern[-1:]])
        if pattern not in absorbed and _meets(pattern, confidence, lift, **options):
            rows[pattern] = count, confidence, lift
    ranked = sorted((row[0] for row in rows.values()), reverse=True)
    least = ranked[top_k - 1] if top_k and len(ranked) >= top_k else 0
    return {pattern: row for pattern, row in rows.items() if row[0] >= least}


def as_dict(found):
    """A result of gpufpm in the form of `patterns`."""
    rows = {
        tuple(map(frozenset, row.events)): (row.count, *map(_defined, (row.confidence, row.lift)))
        for row in found
    }
    assert len(rows) == len(found), "a pattern is listed twice"
    return rows


def order_lines(sequences):
    """A table of shuffled rows, to be read with `COLUMNS`."""
    lines = [
        (customer, time, item)
        for customer, sequence in enumerate(sequences)
        for time, items in sequence
        for item in items
    ]
    random.Random(0).shuffle(lines)
    return pa.table(dict(zip(COLUMNS.values(), zip(*lines, strict=True), strict=True)))


_OF_COUNTS = "min_gap", "max_gap", "window", "exclude"


def _defined(number):
    return number if number == number else None


def _choices(events, longest):
    if not events:
        yield ()
        return
    for size in range(1, min(len(events[0]), longest - len(events) + 1) + 1):
        for items in combinations(events[0], size):
            for rest in _choices(events[1:], longest - size):
                yield frozenset(items), *rest


def _one_item_shorter(pattern):
    for place, event in enumerate(pattern):
        for item in event:
            rest = (event - {item},) if len(event) > 1 else ()
            yield pattern[:place] + rest + pattern[place + 1 :]


def _meets(
    pattern,
    confidence,
    lift,
    min_len=1,
    max_len=inf,
    max_event_len=inf,
    repeats=True,
    include=(),
    starts_with=(),
    ends_with=(),
    min_confidence=None,
    min_lift=None,
):
    items = [item for event in pattern for item in event]
    bounded = (confidence, min_confidence), (lift, min_lift)
    return (
        min_len <= len(items) <= max_len
        and max(map(len, pattern)) <= max_event_len
        and (repeats or len(set(items)) == len(items))
        and set(include) <= set(items)
        and set(starts_with) <= pattern[0]
        and set(ends_with) <= pattern[-1]
        and all(low is None or (value is not None and value >= low) for value, low in bounded)
    )
