"""What both level-wise miners promise, on the host and in every shape."""

import random
import threading
import time
import tracemalloc
from functools import partial
from itertools import product
from math import comb

import numpy as np
import oracle
import pytest

from gpufpm.counting import pacing, vertical
from gpufpm.engines.job import NO_LIMIT, Query, Share
from gpufpm.engines.levelwise import miner as levelwise
from gpufpm.engines.levelwise.apriori import Apriori
from gpufpm.engines.levelwise.gnvdf import Gnvdf
from gpufpm.engines.levelwise.miner import LevelwiseMiner
from gpufpm.engines.levelwise.subtrees import Subtrees, is_divisible
from gpufpm.errors import AllocationError, DeviceError, TooLargeError
from gpufpm.model.jagged import Jagged
from gpufpm.model.weighted import weighted
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.program import CLProgram
from gpufpm.options.targets import TARGETS
from gpufpm.reading.reader import read
from gpufpm.workspace import Method, Workspace

FORMS = ("auto", "tidlists", "bitmaps")
GB = 10**9


@pytest.fixture(params=[Apriori, Gnvdf])
def algorithm(request):
    return request.param


@pytest.fixture
def device():
    return choose_one(None)


def miner(algorithm, baskets, devices=(), *, verify="auto", memory=GB, max_len=None, **query):
    rows = baskets if isinstance(baskets, Jagged) else Jagged.from_lists(baskets)
    query["target"] = TARGETS[query.get("target", "frequent")]
    query = Query(max_len=max_len or NO_LIMIT, **query)
    workspace = Workspace(devices=list(devices), memory=memory)
    codes = int(rows.values.max(initial=0)) + 1
    return algorithm(rows, codes, query, Method(verify=verify), workspace)


def listed(*batches):
    sets = [items for batch in batches for items in batch.sets.tuples()]
    assert all(list(items) == sorted(items) for items in sets)
    counts = [count for batch in batches for count in batch.counts.tolist()]
    return oracle.as_dict(zip(sets, counts, strict=True))


def check(algorithm, baskets, devices=(), *, verify="auto", memory=GB, **query):
    found = miner(algorithm, baskets, devices, verify=verify, memory=memory, **query).collect(GB)
    assert listed(found) == oracle.itemsets(baskets, **query), (verify, query)


def random_case(seed):
    """Small baskets and a query. Some have items in every basket, or baskets with every item."""
    rng = random.Random(seed)
    items = rng.randint(1, 8)
    baskets = oracle.random_baskets(seed, rng.randint(0, 25), items, longest=6)
    baskets += [list(range(items))] * rng.choice([0, 0, 1, 3])
    everywhere = list(range(items, items + rng.choice([0, 0, 1, 3])))
    baskets = [basket + everywhere for basket in baskets] + [[]] * rng.choice([0, 0, 1])
    names = rng.sample(range(11), 11)
    query = {
        "min_count": rng.randint(1, 4),
        "target": rng.choice(list(TARGETS)),
        "min_len": rng.choice([1, 1, 2, 3]),
        "max_len": rng.choice([None, None, 3, 4]),
    }
    return [[names[item] for item in basket] for basket in baskets], query


@pytest.mark.parametrize("top_k", [None, 1, 6])
def test_any_query_equals_brute_force(algorithm, top_k):
    for seed in range(120):
        baskets, query = random_case(seed)
        expected = oracle.itemsets(baskets, top_k=top_k, **query)
        ours = miner(algorithm, baskets, verify=FORMS[seed % 3], top_k=top_k, **query)
        assert listed(*ours.stream()) == expected, seed
        assert ours.count() == oracle.sizes(expected), seed
        cut = min(expected.values()) if top_k and len(expected) >= top_k else 0
        assert ours.workspace.kth_count == cut, seed


def test_any_query_on_a_device(algorithm, device, every_shape):
    for seed in range(40):
        baskets, query = random_case(seed)
        top_k = 5 if seed % 4 == 0 else None
        check(algorithm, baskets, [device], verify=FORMS[seed % 3], top_k=top_k, **query)


def test_a_share_holds_the_sets_that_start_at_its_roots(algorithm):
    for seed in range(120):
        baskets, query = random_case(seed)
        rng = np.random.default_rng(seed)
        share = Share(rng.permutation(11) * 3, rng.random(11) < 0.5)
        expected = {
            items: count
            for items, count in oracle.itemsets(baskets, **query).items()
            if share.roots[min(items, key=share.order.__getitem__)]
        }
        ours = miner(algorithm, baskets, share=share, **query)
        assert listed(ours.collect(GB)) == expected, seed
        assert ours.count() == oracle.sizes(expected), seed


def test_rows_on_both_sides_of_a_word_and_a_vector(algorithm, device, every_shape):
    for rows, verify in product((63, 64, 65, 511, 513), FORMS[1:]):
        # Every row holds a pair and none holds all, so that GNVDF keeps just as many.
        baskets = oracle.random_baskets(rows, rows, 9, longest=4)
        baskets = [[*basket, 9 + row % 2, 11 + row % 3] for row, basket in enumerate(baskets)]
        check(algorithm, baskets, [device], verify=verify, min_count=1 + rows // 40)


@pytest.mark.parametrize("rows", [64 * 512, 64 * 512 + 1])
def test_rows_on_both_sides_of_a_tile(algorithm, device, shape, rows):
    baskets = [[row % 2, 2 + row % 3, 5 + row % 5] for row in range(rows)]
    for verify in FORMS[1:]:
        check(algorithm, baskets, [device], verify=verify, min_count=2)


def test_a_prefix_whose_words_are_nearly_all_empty(device, every_shape):
    baskets = [[9 + row % 2] for row in range(40_000)]
    baskets[::800] = oracle.random_baskets(6, 50, 9)
    check(Apriori, baskets, [device], verify="bitmaps", min_count=2)


@pytest.mark.slow
@pytest.mark.parametrize("items", [64, 65, 66, 255, 256, 257, 2049, 2051])
def test_items_on_both_sides_of_a_round_a_byte_and_a_tile(algorithm, device, shape, items):
    baskets = [[(row + step) % items for step in (0, 1, 7)] for row in range(items)] * 2
    baskets += [[0, 1 + row % (items - 1)] for row in range(300)]
    for verify in FORMS if items < 100 else FORMS[:2]:
        check(algorithm, baskets, [device], verify=verify, min_count=2)


def test_long_patterns_are_listed_in_ascending_order(algorithm):
    pattern = random.Random(0).sample(range(300), 300)
    baskets = [pattern, pattern, [*pattern[:298], 300], pattern[:297]]
    found = listed(miner(algorithm, baskets, min_count=2, target="closed").collect(GB))
    assert found == {frozenset(pattern[:n]): count for n, count in [(297, 4), (298, 3), (300, 2)]}


@pytest.mark.parametrize("verify", FORMS)
def test_rows_split_over_allocations(algorithm, device, shape, verify, monkeypatch):
    baskets = oracle.random_baskets(1, 300, 10, longest=6)
    monkeypatch.setattr(device, "max_allocation", 2000)
    monkeypatch.setattr(device, "memory", 4000)
    check(algorithm, baskets, [device], verify=verify, min_count=6)


@pytest.mark.parametrize("verify", FORMS)
def test_rows_split_on_the_host_in_small_blocks(algorithm, verify, monkeypatch):
    monkeypatch.setattr(vertical, "PART_BYTES", 2000)
    baskets = oracle.random_baskets(2, 400, 30, longest=6)
    check(algorithm, baskets, verify=verify, memory=200_000, min_count=5, target="closed")


@pytest.fixture
def launches(monkeypatch):
    """The device and the kernel of each launch."""
    seen, launch = [], CLProgram.launch

    def record(self, name, *arguments, **options):
        seen.append((self.device, name))
        launch(self, name, *arguments, **options)

    monkeypatch.setattr(CLProgram, "launch", record)
    return seen


@pytest.fixture(scope="module")
def twin():
    """The default device once more, with a context of its own."""
    return Device(choose_one(None).handle, 99)


@pytest.mark.parametrize("verify", FORMS[1:])
def test_devices_share_the_blocks(algorithm, device, twin, verify, launches, monkeypatch):
    monkeypatch.setattr(pacing, "_LEAST_LAUNCH_BYTES", 1)
    monkeypatch.setattr(pacing, "_MOST_LAUNCH_BYTES", 2000)
    baskets = oracle.random_baskets(3, 200, 16, longest=6)
    check(algorithm, baskets, [device, twin], verify=verify, min_count=3)
    assert {used for used, _ in launches} == {device, twin}


def test_the_database_is_uploaded_once(algorithm, device, monkeypatch):
    uploads, upload = [], vertical.upload
    monkeypatch.setattr(vertical, "upload", lambda *both: uploads.append(both[0]) or upload(*both))
    check(algorithm, oracle.random_baskets(3, 200, 16), [device], verify="bitmaps", min_count=9)
    assert sum(array.dtype == np.uint64 for array in uploads) == 1


@pytest.mark.parametrize("verify", FORMS)
def test_a_failed_allocation_shrinks_the_batch(algorithm, device, verify, monkeypatch):
    refused, empty = [], MemPack.empty

    def scarce(length, *arguments, **options):
        if length > 150:
            refused.append(length)
            raise AllocationError("no room")
        return empty(length, *arguments, **options)

    monkeypatch.setattr(MemPack, "empty", scarce)
    baskets = oracle.random_baskets(4, 130, 20, longest=7)
    check(algorithm, baskets, [device], verify=verify, min_count=2)
    assert refused


@pytest.mark.parametrize("error", [AllocationError, DeviceError])
def test_a_device_that_keeps_failing_ends_the_run(algorithm, device, twin, error, monkeypatch):
    def fail(*_, **__):
        raise error("broken")

    monkeypatch.setattr(CLProgram, "launch", fail)
    for devices in [device], [device, twin]:
        with pytest.raises(error, match="broken"):
            miner(algorithm, oracle.random_baskets(4, 50, 8), devices, min_count=2).count()


def test_launches_settle_at_the_pace_of_the_device(monkeypatch):
    clock, sizes = [0.0], []

    def launch(taken):
        sizes.append(taken.stop - taken.start)
        clock[0] += sizes[-1] * pacing.LAUNCH_SECONDS / 500

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    tasks = pacing.Tasks(np.full(5000, 1 << 20), np.ones(5000, int))
    pacing.Worker(None, Workspace(devices=[], memory=GB), threading.Event(), {}).run(
        "any", tasks, launch
    )
    assert sum(sizes) == 5000
    assert sizes[0] < 10
    assert max(sizes) <= 500
    assert sizes[-2] >= 499


def test_one_wide_basket_twice(algorithm):
    def wide(**query):
        return miner(algorithm, [list(range(40))] * 2 + [[40]], min_count=2, **query)

    assert wide().count() == {size: comb(40, size) for size in range(1, 41)}
    assert len(wide(max_len=2).collect(GB).counts) == 820
    assert listed(wide(target="closed").collect(GB)) == {frozenset(range(40)): 2}
    assert wide(target="generators").count() == {1: 40}
    assert len(next(wide(min_len=20).stream()).counts) > 0
    with pytest.raises(TooLargeError, match=r"`max_len`.*`count` or `stream`"):
        wide().collect(GB)


def test_a_level_too_large_is_refused_long_before_it_is_reached(algorithm, monkeypatch):
    monkeypatch.setattr(levelwise, "_JOINS_WORTH_A_FORECAST", 5000)
    baskets = [list(range(40))] * 2 + [[40]] * 2
    batches = miner(algorithm, baskets, min_count=2, memory=100 * GB).stream()
    sizes = []
    with pytest.raises(TooLargeError, match=r"100GB.*`max_len`.*higher threshold.*eclat"):
        sizes.extend(batch.sets.lengths[0] for batch in batches)
    assert sizes == [1, 2]
    assert miner(algorithm, baskets, min_count=2, max_len=3).count() == {1: 41, 2: 780, 3: 9880}


def test_a_result_too_large_is_refused_though_each_level_fits(algorithm, launches, device):
    baskets = [list(range(28))] * 2 + [[28]] * 2
    ours = miner(algorithm, baskets, [device], min_count=2, memory=1000 * GB)
    with pytest.raises(TooLargeError, match="the itemsets do not fit"):
        ours.collect(4 * GB)
    assert len(launches) < 100


def test_a_level_that_passes_the_budget_is_refused(algorithm):
    baskets = [list(range(14))] * 2 + [[14]] * 2
    with pytest.raises(TooLargeError, match="itemsets of 5 items do not fit in 200kB"):
        list(miner(algorithm, baskets, min_count=2, memory=200_000).stream())
    with pytest.raises(TooLargeError, match="itemsets of 5 items do not fit in 200kB"):
        miner(algorithm, baskets, min_count=2, memory=200_000, target="generators").count()


@pytest.mark.slow
@pytest.mark.parametrize("target", ["frequent", "closed", "maximal"])
@pytest.mark.parametrize("on_device", [False, True])
def test_levels_that_do_not_fit_are_mined_by_subtree(algorithm, device, on_device, target):
    for seed, lengths in enumerate([{}, {"min_len": 7}, {"max_len": 7}, {}]):
        rng = random.Random(seed)
        items = rng.sample(range(1, 13), 12)
        baskets = [[0, *items[:gap], *items[gap + 2 :]] for gap in range(0, 12, 2)] * 2
        baskets += [[0, *rng.sample(items, 5)]] + [[13]] * 2 * (seed % 2)
        weights = np.array([rng.randint(1, 3) if seed == 3 else 1 for _ in baskets])
        repeated = [each for each, n in zip(baskets, weights, strict=True) for _ in range(n)]
        rows = weighted(Jagged.from_lists(baskets), weights if seed == 3 else None)
        query = {"min_count": 2, "target": target, **lengths}
        ours = miner(algorithm, rows, [device] * on_device, memory=40_000, **query)
        with pytest.raises(TooLargeError):
            list(LevelwiseMiner.stream(ours))
        expected = oracle.itemsets(repeated, **query)
        assert ours.count() == oracle.sizes(expected), seed
        if target != "frequent":
            assert listed(ours.collect(GB)) == listed(*ours.stream()) == expected, seed


def test_subtrees_together_equal_brute_force(algorithm):
    for seed in range(150):
        baskets, query = random_case(seed)
        whole = miner(algorithm, baskets, **query)
        if is_divisible(whole.query):
            mine = partial(algorithm, method=Method(), workspace=whole.workspace)
            rows = Jagged.from_lists(baskets)
            ours = Subtrees(rows, whole.item_counts, whole.query, mine, whole.workspace)
            expected = oracle.itemsets(baskets, **query)
            assert listed(*ours.stream()) == expected, seed
            assert ours.count() == oracle.sizes(expected), seed


def test_a_count_of_far_more_than_fits_is_refused(algorithm):
    baskets = [list(range(30))] * 2 + [[30]] * 2
    with pytest.raises(TooLargeError, match="do not fit in 1000kB"):
        miner(algorithm, baskets, min_count=2, memory=10**6).count()


@pytest.mark.parametrize("on_device", [False, True])
def test_a_hub_takes_memory_in_proportion_to_the_entries(algorithm, device, on_device):
    rows = 200_000
    pairs = np.column_stack([np.zeros(rows, np.int32), np.arange(1, rows + 1, dtype=np.int32)])
    baskets = Jagged.from_matrix(pairs)
    unpeeled = Jagged.concatenate([baskets.slice(0, rows // 10), Jagged.from_lists([[1]])])
    devices = [device] * on_device
    tracemalloc.start()
    try:
        assert listed(miner(algorithm, baskets, devices, min_count=2).collect(GB)) == {
            frozenset([0]): rows
        }
        sizes = miner(algorithm, unpeeled, devices, min_count=1).count()
        assert sizes == {1: rows // 10 + 1, 2: rows // 10}
        assert tracemalloc.get_traced_memory()[1] < 300 * len(baskets.values)
    finally:
        tracemalloc.stop()


def test_bitmaps_that_cannot_fit_are_refused(algorithm):
    baskets = [[row, row + 1] for row in range(5000)]
    with pytest.raises(TooLargeError, match="`verify='auto'`"):
        miner(algorithm, baskets, verify="bitmaps", memory=10**6, min_count=1).count()


def test_progress_and_phases_are_reported(algorithm, monkeypatch):
    ours, notes = miner(algorithm, oracle.random_baskets(5, 90, 9), min_count=3), []
    monkeypatch.setattr(ours.workspace.progress, "update", lambda *report: notes.append(report))
    ours.collect(GB)
    assert {"itemsets of 2 items", "itemsets of 3 items"} <= {note for _, note in notes}
    assert all(0 <= done <= 1 for done, _ in notes)
    assert {"prepare", "verify", "list"} <= ours.workspace.seconds.keys()


@pytest.mark.parametrize(
    ("name", "min_count"), [("chess", 2238), ("T10I4D100K", 200), ("retail", 89)]
)
def test_public_data(algorithm, device, data_folder, name, min_count):
    lines = (data_folder / "fimi" / "expected.tsv").read_text().splitlines()
    (line,) = (line for line in lines if line.startswith(f"{name}.dat\t{min_count}\t"))
    frequent, sum_of_counts, _, closed, maximal = map(int, line.split("\t")[2:])
    baskets = read(data_folder / "fimi" / f"{name}.dat").baskets

    def counts(target):
        ours = miner(algorithm, baskets, [device], min_count=min_count, target=target)
        return ours.collect(GB).counts

    everything = counts("frequent")
    assert (len(everything), everything.sum()) == (frequent, sum_of_counts)
    assert (len(counts("closed")), len(counts("maximal"))) == (closed, maximal)
