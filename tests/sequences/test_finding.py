"""Times, long sequences, levels, refusals and the options that go wrong."""

import itertools
import random
from collections import Counter
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import sequence_oracle as oracle

import gpufpm
from gpufpm import find_sequences
from gpufpm.errors import AllocationError
from gpufpm.sequences import on_device

VISITS = [["tea", "jam", "rye"], [{"tea", "milk"}, "rye", "jam"], ["jam"], []]
ENDLESS = [list(range(50))] * 2


def counts(data, **options):
    return {row.events: row.count for row in find_sequences(data, **options)}


def timed(times, items="ab"):
    lines = pd.DataFrame({"customer": 1, "time": times, "item": list(items)})
    return gpufpm.read(lines, **oracle.COLUMNS)


def follows(data, **timing):
    return ["a", "b"] in find_sequences(data, min_count=1, **timing)


def test_a_list_is_a_customer_and_a_pattern_may_skip_events():
    found = find_sequences(VISITS, min_support=0.5, min_len=2).sorted()
    assert list(found) == [
        ((("tea",), ("jam",)), 2, 0.5, 1.0, 4 / 3),
        ((("tea",), ("rye",)), 2, 0.5, 1.0, 2.0),
    ]
    assert "tea → jam" in str(found) and found.run.transactions == 4
    assert found.to_arrow()["events"].to_pylist()[0] == [["tea"], ["jam"]]


def test_an_event_of_rare_or_excluded_items_still_takes_its_time():
    data = [["a", "x", "b"], ["a", "y", "b"]]
    assert counts(data, min_count=2, min_len=2, max_gap=1) == {}
    assert counts(data, min_count=1, min_len=2, max_gap=1, exclude=["x", "y"]) == {}
    assert counts(data, min_count=2, min_len=2, max_gap=2) == {(("a",), ("b",)): 2}


def test_under_a_gap_a_later_match_extends_and_a_subpattern_may_be_rare():
    found = counts([list("axxabc")], min_count=1, max_gap=1)
    assert (("a",), ("b",), ("c",)) in found and (("a",), ("c",)) not in found


@pytest.mark.parametrize(
    "gap",
    ["14d", "2 weeks", "336H", timedelta(14), pd.Timedelta(days=14), np.timedelta64(14, "D")],
    ids=repr,
)
def test_durations_are_inclusive(gap):
    start = pd.Timestamp("2024-03-01 09:00")
    for seconds in -1, 0, 1:
        data = timed([start, start + timedelta(14, seconds)])
        assert follows(data, max_gap=gap) == follows(data, window=gap) == (seconds <= 0)
        assert follows(data, min_gap=gap) == (seconds >= 0)


def test_time_zones_are_compared_as_instants():
    data = timed(["2024-03-01T12:00:00+02:00", "2024-03-01T10:30:00Z"])
    assert follows(data, max_gap="30min") and not follows(data, max_gap="29min")


def test_fractions_and_the_largest_whole_numbers():
    assert follows(timed([0.1, 0.3]), min_gap=0.2, max_gap=0.2)
    assert follows(timed([1, 3]), min_gap=1.5) and not follows(timed([1, 3]), max_gap=1.5)
    wide = timed([-(2**62), 2**62, 2**62 + 1], "xab")
    assert follows(wide, max_gap=1) and not follows(wide, min_gap=2)
    assert follows(wide, max_gap=10**30) and not follows(wide, min_gap=10**30)


def test_a_gap_is_in_the_unit_of_the_times():
    with pytest.raises(gpufpm.OptionError, match="dates, so `max_gap` needs a unit, as in '3d'"):
        follows(timed(["2024-03-01", "2024-03-02"]), max_gap=3)
    with pytest.raises(gpufpm.OptionError, match="`window` is a number without a unit"):
        follows(VISITS, window="3d")


@pytest.mark.parametrize("device", ["host", None])
def test_one_very_long_sequence(device):
    clicks = np.random.default_rng(0).geometric(0.5, 100_000).tolist()
    triples = Counter(zip(clicks, clicks[1:], clicks[2:], strict=False))
    found = counts([clicks], min_count=1, min_len=3, max_len=3, max_gap=1, device=device)
    assert found == {tuple((item,) for item in triple): 1 for triple in triples}
    pairs = itertools.product(set(clicks), repeat=2)
    last = {item: place for place, item in enumerate(clicks)}
    found = counts([clicks], min_count=1, min_len=2, max_len=2, device=device)
    assert set(found) == {((a,), (b,)) for a, b in pairs if clicks.index(a) < last[b]}


def test_length_has_no_cap():
    found = find_sequences([["a"] * 300, ["a"] * 270], min_count=2, min_len=269)
    assert sorted(len(row.events) for row in found) == [269, 270]


def test_levels_of_a_catalog():
    catalog = pd.DataFrame({"item": range(4), "kind": list("xxyy")})
    sequences = oracle.random_sequences(3, items=4, events=3, event_len=2)
    data = gpufpm.read(
        oracle.order_lines(sequences), **oracle.COLUMNS, catalog=catalog, levels="kind"
    )
    above = {item: f"kind={kind}" for item, kind in catalog.itertuples(index=False)}

    def expected(labels):
        spelled = [[(time, labels(items)) for time, items in each] for each in sequences]
        return oracle.patterns(spelled, 2, max_len=4)

    kinds = find_sequences(data, min_count=2, max_len=4, level="kind")
    assert oracle.as_dict(kinds) == expected(lambda items: map(above.get, items))
    every = expected(lambda items: [*map(str, items), *map(above.get, items)])
    related = [{str(item), kind} for item, kind in above.items()]
    apart = {
        pattern: row
        for pattern, row in every.items()
        if not any(pair <= event for pair in related for event in pattern)
    }
    found = find_sequences(data, min_count=2, max_len=4, level="all")
    assert oracle.as_dict(found) == apart != every


def test_a_stream_is_the_same_in_small_batches():
    data = [random.Random(seed).choices(range(9), k=12) for seed in range(30)]
    batches = list(gpufpm.stream_sequences(data, min_count=2, memory="1MB"))
    whole = gpufpm.Sequences.concatenate(batches)
    assert whole.equals(find_sequences(data, min_count=2))
    assert max(batch.nbytes for batch in batches) < whole.nbytes / 4


def test_two_devices_share_the_tree(monkeypatch):
    device = gpufpm.devices()[0]
    monkeypatch.setattr("gpufpm.placement.choose", lambda *_: [device, device])
    sequences = oracle.random_sequences(0)
    data = gpufpm.read(oracle.order_lines(sequences), **oracle.COLUMNS)
    for options in {"min_count": 2}, {"top_k": 9, "target": "closed"}:
        found = find_sequences(data, **options)
        assert oracle.as_dict(found) == oracle.patterns(sequences, **options)


def test_a_block_for_which_a_device_has_no_room_is_halved(monkeypatch):
    extend, refused = on_device.DeviceCounter.extend, []

    def cramped(counter, nodes, least):
        if len(nodes) > 2:
            refused.append(len(nodes))
            raise AllocationError("no room")
        return extend(counter, nodes, least)

    expected = counts(VISITS, min_count=1)
    monkeypatch.setattr(on_device.DeviceCounter, "extend", cramped)
    assert counts(VISITS, min_count=1) == expected and refused


@pytest.mark.parametrize(
    "call", [find_sequences, lambda *a, **k: [*gpufpm.stream_sequences(*a, **k)]]
)
def test_an_endless_answer_is_refused_with_what_to_change(call):
    with pytest.raises(gpufpm.TooLargeError, match=r"set `max_len`.*set `max_gap`"):
        call(ENDLESS, min_count=2, memory="200MB")


def test_narrow_questions_of_endless_data_are_answered():
    assert len(find_sequences(ENDLESS, min_count=2, max_gap=1)) == 50 * 51 // 2
    for target in "closed", "maximal":
        (longest,) = find_sequences(ENDLESS, min_count=2, target=target)
        assert len(longest.events) == 50
    assert len(find_sequences(ENDLESS, top_k=100, ties=False)) == 100


def test_progress_rises_to_the_end(monkeypatch):
    shares = []
    monkeypatch.setattr(
        "gpufpm.progress.Progress.update", lambda _, done, note: shares.append(done)
    )
    find_sequences([list(range(12))] * 2, min_count=2, memory="1MB", progress=True)
    assert len(shares) > 12 and shares[0] == 0 and shares[-1] == 1
    assert np.diff(shares).min() > -1e-9


def test_nothing_found_is_explained():
    with pytest.warns(gpufpm.GpufpmWarning, match="'jam', occurs for 3 of 4 customers"):
        assert len(find_sequences(VISITS, min_count=10**20)) == 0
    assert [len(batch) for batch in gpufpm.stream_sequences([[], []], min_count=1)] == [0]
    assert len(find_sequences([], top_k=3)) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_gap": -1}, "a number of 0 or more"),
        ({"window": "3 months"}, "a duration in s, min, h, d or w"),
        ({"min_gap": 3, "max_gap": 2}, "`min_gap` exceeds `max_gap`"),
        ({"min_gap": 3, "window": "9d"}, "all a unit, or none"),
        ({"target": "closed", "max_gap": 1}, "only without gaps and windows"),
        ({"target": "generators"}, "one of frequent, closed, maximal"),
        ({"starts_with": "tee"}, "tee"),
        ({"ends_with": "tea", "exclude": "tea"}, "in both `ends_with` and `exclude`"),
        ({"starts_with": ["tea", "jam"], "max_event_len": 1}, "the items of one event"),
        ({"min_support": 0.5}, "not both"),
        ({"gap": 1}, "not an option for sequences"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(gpufpm.OptionError, match=message):
        find_sequences(VISITS, min_count=1, **options)


def test_baskets_must_have_customers_and_times_and_no_weights():
    with pytest.raises(gpufpm.OptionError, match="no customers: read them with `customer_column`"):
        find_sequences(gpufpm.read([["tea"]]), min_count=1)
    with pytest.raises(gpufpm.OptionError, match="have weights"):
        find_sequences(gpufpm.read(timed([1, 2]), weights=[2, 1]), min_count=1)


def test_order_lines_without_their_columns_are_refused():
    lines = pd.DataFrame({"customer": range(900, 999), "day": "2024-03-01", "item": "tea"})
    with pytest.raises(gpufpm.InputError, match=r"one item a row +`customer_column="):
        find_sequences(lines, min_count=1)
