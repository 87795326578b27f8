"""Seeded sequences under seeded options, on the host and in both shapes."""

import random
from itertools import product

import pytest
import sequence_oracle as oracle

import gpufpm
from gpufpm.sequences import on_device, tables

pytestmark = pytest.mark.filterwarnings("ignore:no item reaches")
TIMINGS = [
    {name: span for name, span in zip(("min_gap", "max_gap", "window"), each, strict=True) if span}
    for each in product((None, 2), (None, 3), (None, 4))
]
CHOICES = {
    "min_len": [2, 3],
    "max_len": [3, 4],
    "max_event_len": [1, 2],
    "repeats": [False],
    "include": [[0], [1, 3]],
    "exclude": [[4]],
    "starts_with": [[1], [0, 2]],
    "ends_with": [[2], [1, 3]],
    "min_confidence": [0, 0.5],
    "min_lift": [1],
    "top_k": [1, 7, 40],
}


@pytest.fixture(params=["host", "cpu", "gpu"])
def place(request, monkeypatch):
    """The option that says where to run."""
    if request.param == "host":
        return {"device": "host"}
    monkeypatch.setenv("GPUFPM_SHAPE", request.param)
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "32")
    return {"memory": "4MB"}  # fewer workers for a small job


def read(sequences):
    return gpufpm.read(oracle.order_lines(sequences), **oracle.COLUMNS)


def agree(sequences, place, **options):
    expected = oracle.patterns(sequences, **options)
    found = gpufpm.find_sequences(read(sequences), **options, **place)
    assert oracle.as_dict(found) == expected, options
    return found


def drawn(seed):
    """Sequences, and options that go together."""
    rng = random.Random(seed)
    sequences = oracle.random_sequences(seed, event_len=rng.randint(1, 3), times=12)
    sequences.append([(item, [item]) for item in range(5)])
    options = {name: rng.choice(values) for name, values in CHOICES.items() if rng.random() < 0.2}
    if options.get("max_event_len") == 1:
        options = {name: value for name, value in options.items() if not name.endswith("_with")}
    target = rng.choice(["frequent", "frequent", "closed", "maximal"])
    options |= rng.choice(TIMINGS) if target == "frequent" else {"target": target}
    return sequences, {"min_count": rng.randint(1, 3), **options}


@pytest.mark.parametrize("event_len", [1, 3])
def test_every_combination_of_gaps_and_window(place, event_len):
    for seed, timing in enumerate(TIMINGS):
        sequences = oracle.random_sequences(seed, customers=20, event_len=event_len)
        assert len(agree(sequences, place, min_count=2, **timing)) > 5


@pytest.mark.parametrize(
    "seeds", [range(25), pytest.param(range(25, 400), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_options_together(place, seeds):
    found = [agree(sequences, place, **options) for sequences, options in map(drawn, seeds)]
    assert sum(map(bool, found)) > len(seeds) / 2


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 40), marks=pytest.mark.slow)])
def test_workers_that_pause_at_every_step(shape, monkeypatch, seeds):
    monkeypatch.setattr(on_device, "FIRST_BUDGET", {shape: 1})
    monkeypatch.setattr(on_device, "MOST_BUDGET", {shape: 1})
    for seed in seeds:
        sequences = oracle.random_sequences(seed, event_len=1 + seed % 2, events=4)
        timing = TIMINGS[seed // 2 * 3 % len(TIMINGS)]
        options = timing or {"target": ("closed", "maximal")[seed % 2]}
        agree(sequences, {"memory": "1MB"}, min_count=3, **options)
        agree(sequences, {"memory": "1MB"}, min_count=4, **timing)


@pytest.mark.parametrize("target", ["closed", "maximal"])
@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 100), marks=pytest.mark.slow)])
def test_condensed_patterns_of_few_items(place, target, seeds):
    """Here many are absorbed, with their whole subtrees."""
    for seed in seeds:
        shape = {"customers": 2 + seed % 4, "items": 2 + seed % 3, "event_len": 1 + seed % 2}
        sequences = oracle.random_sequences(seed, events=7, times=30, **shape)
        agree(sequences, place, min_count=1 + seed // 3 % 2, target=target)


def test_the_host_probes_sequences_too_long_for_a_launch(shape, monkeypatch):
    monkeypatch.setattr(on_device, "MOST_PROBED_ENTRIES", {shape: 3})
    monkeypatch.setattr(on_device, "_probes", None)
    agree(oracle.random_sequences(0), {"memory": "1MB"}, min_count=2, target="closed")


@pytest.mark.parametrize("event_len", [1, 2])
@pytest.mark.parametrize("timing", [{}, {"min_gap": 2}])
def test_tables_for_only_some_items(shape, monkeypatch, event_len, timing):
    """With more customers than a byte counts."""
    monkeypatch.setattr(tables, "MOST_ITEMS", 35)
    sequences = oracle.random_sequences(1, customers=120, items=45, events=4, event_len=event_len)
    sequences += [[(0, [1]), (3, [2]), (6, [1])]] * 260
    agree(sequences, {"memory": "4MB"}, min_count=1, max_len=4, **timing)


@pytest.mark.parametrize("timing", [{}, {"min_gap": 70}, {"max_gap": 2}, {"window": 90}])
def test_sequences_of_more_events_than_a_word_has_bits(place, timing):
    rng = random.Random(0)
    sequences = [
        [(time, rng.choices(range(6), [99, 99, 2, 1, 1, 1], k=2)) for time in range(length)]
        for length in (63, 64, 65, 140)
    ]
    agree(sequences, place, min_count=2, max_len=2, **timing)


def test_top_k_without_ties_is_the_start_of_the_order(place):
    for seed, (k, target) in enumerate(product((1, 9, 30, 10**4), ("frequent", "closed"))):
        data = read(oracle.random_sequences(seed, events=3))
        every = gpufpm.find_sequences(data, min_count=1, target=target, **place)
        first = gpufpm.find_sequences(data, top_k=k, ties=False, target=target, **place)
        assert first.equals(every.sorted()[:k])


def test_a_filter_selects_as_the_search_does():
    data = read(oracle.random_sequences(0, customers=20))
    every = gpufpm.find_sequences(data, min_count=2, device="host")
    for name in CHOICES.keys() - {"top_k"}:
        for value in CHOICES[name]:
            found = gpufpm.find_sequences(data, min_count=2, device="host", **{name: value})
            assert every.filter(**{name: value}).equals(found) and len(found) < len(every)
            assert len(every[:0].filter(**{name: value})) == 0
