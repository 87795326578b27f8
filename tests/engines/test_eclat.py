"""Both searches against brute force, and at the limits of their launches and memory."""

import random
from math import comb

import numpy as np
import oracle
import pytest

import gpufpm
from gpufpm.engines.eclat import baskets as windows
from gpufpm.engines.eclat.depth_first import layout, workers
from gpufpm.engines.eclat.layout import Costs
from gpufpm.engines.eclat.sweep import layout as sweep_layout
from gpufpm.engines.eclat.sweep import scheduler

TARGETS = ["frequent", "closed", "maximal", "generators"]
EDGES = [1, 2, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 513, 1023, 1025, 2049]


def check(baskets, min_count, **options):
    wanted = oracle.itemsets(baskets, min_count, **options)
    data = gpufpm.read(baskets)
    options |= {"min_count": min_count, "algorithm": "eclat"}
    assert oracle.as_dict(gpufpm.mine(data, **options)) == wanted
    assert gpufpm.count(data, **options) == oracle.sizes(wanted)
    return wanted


def dense_baskets(seed, rows, items):
    rng = random.Random(seed)
    shares = [rng.choice([0.3, 0.6, 0.8, 0.95, 0.99, 1]) for _ in range(items)]
    return [[item for item in range(items) if rng.random() < shares[item]] for _ in range(rows)]


pytestmark = pytest.mark.filterwarnings("ignore:no item reaches")


@pytest.mark.parametrize("target", TARGETS)
def test_rows_on_both_sides_of_words_and_blocks(every_shape, target):
    for rows in EDGES:
        check(dense_baskets(rows, rows, 9), max(rows // 12, 1), target=target)


@pytest.mark.parametrize("target", TARGETS)
def test_sparse_baskets(every_shape, target):
    for seed, (rows, items) in enumerate([(40, 300), (700, 500), (3000, 900), (2500, 40)]):
        assert check(oracle.random_baskets(seed, rows, items, 7), 1 + seed % 3, target=target)


@pytest.mark.parametrize("target", TARGETS)
def test_lists_below_lists(shape, target):
    """Two hubs over many rare items keep the nodes under them sparse."""
    rng = random.Random(5)
    rows = [[0, 1, *rng.sample(range(2, 900), 3)][rng.randrange(3) :] for _ in range(4000)]
    rows += [[item] for item in range(2, 900) for _ in range(rng.randrange(4))]
    check(rows, 2, target=target)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_random_options(shape, target):
    rng = random.Random(target)
    for seed in range(40):
        items = rng.choice([5, 9, 30, 200])
        make = dense_baskets if items < 10 else oracle.random_baskets
        baskets = make(seed, rng.choice([12, 90, 400]), items)
        present = sorted({item for basket in baskets for item in basket})
        include, exclude = rng.sample(present[:6], 2)
        options = {
            "min_len": rng.randint(1, 4),
            "max_len": rng.randint(4, 6),
            "top_k": rng.choice([1, 2, 7, 60, 10_000]),
            "include": [include],
            "exclude": [exclude],
        }
        chosen = {name: value for name, value in options.items() if rng.random() < 0.4}
        check(baskets, rng.choice([1, 2, 5]), target=target, **chosen)


@pytest.mark.slow
@pytest.mark.parametrize("max_len", [1, 2, 3])
@pytest.mark.parametrize("target", TARGETS)
def test_short_limits(shape, target, max_len):
    check(dense_baskets(1, 300, 9), 20, target=target, max_len=max_len)
    check(oracle.random_baskets(2, 500, 300), 2, target=target, max_len=max_len)


@pytest.mark.parametrize("target", TARGETS)
def test_a_search_that_is_interrupted_and_regrown_all_the_time(shape, target, monkeypatch):
    for name in ("FIRST_BUDGET", "PATIENCE"):
        monkeypatch.setattr(workers, name, 1000)
    monkeypatch.setattr(workers, "paced", lambda *_: 1000)
    monkeypatch.setattr(workers, "FIRST_LEVELS", 1)
    monkeypatch.setattr(workers, "first_arena", lambda _: 128)
    monkeypatch.setattr(scheduler, "LAUNCH_SECONDS", 0)
    monkeypatch.setattr(scheduler.Scheduler, "_parts", 500)
    monkeypatch.setattr(scheduler.Scheduler, "_round_units", lambda *_: 100)
    monkeypatch.setattr(windows, "WINDOW", 500)
    for baskets in dense_baskets(3, 600, 9), oracle.random_baskets(4, 300, 150, 6):
        check(baskets, 2, target=target)
        assert len(gpufpm.mine(baskets, min_count=2, target=target).run.launches) > 3


@pytest.mark.slow
@pytest.mark.parametrize("costs", [Costs(10**6, 0, 0), Costs(0, 10**6, 0)], ids=["lists", "bits"])
@pytest.mark.parametrize("target", TARGETS)
def test_the_sweep_gives_the_same_in_either_form(target, costs, monkeypatch):
    monkeypatch.setenv("GPUFPM_SHAPE", "gpu")
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "32")
    monkeypatch.setattr(sweep_layout, "COSTS", costs)
    check(dense_baskets(6, 1500, 10), 40, target=target)
    check(oracle.random_baskets(7, 900, 600, 7), 2, target=target)
    check([list(range(12))] * 3 + dense_baskets(8, 30, 12), 3, target=target)


@pytest.mark.slow
def test_a_basket_of_thousands_among_short_ones(shape):
    rng = random.Random(0)
    baskets = [[item] for item in range(6000) for _ in range(rng.randrange(1, 4))]
    baskets += [list(range(6000)), [7, 4000], [7, 5000, 5999]]
    found = gpufpm.mine(baskets, min_count=2, min_len=2)
    pairs = [(7, 4000), (7, 5000), (7, 5999), (5000, 5999), (7, 5000, 5999)]
    assert dict(found) == dict.fromkeys(pairs, 2)


@pytest.mark.slow
def test_more_columns_than_sixteen_bits_hold(shape):
    pairs = layout.MOST_NARROW_COLUMNS // 2 + 9
    baskets = [[2 * pair, 2 * pair + 1] for pair in range(pairs)] * 2 + [[0, 2 * pairs - 1]] * 2
    assert gpufpm.count(baskets, min_count=2) == {1: 2 * pairs, 2: pairs + 1}
    closed = gpufpm.mine(baskets, min_count=2, target="closed", min_len=2)
    assert oracle.as_dict(closed) == dict.fromkeys(map(frozenset, baskets), 2)


@pytest.mark.slow
def test_patterns_hundreds_of_items_long(shape):
    baskets = [list(range(length)) for length in range(1, 301)]
    assert gpufpm.count(baskets, min_count=1) == {size: comb(300, size) for size in range(1, 301)}
    closed = gpufpm.mine(baskets, min_count=1, target="closed")
    assert dict(closed) == {tuple(range(size)): 301 - size for size in range(1, 301)}
    assert list(gpufpm.mine(baskets, min_count=2, target="maximal")) == [(tuple(range(299)), 2)]
    longest = gpufpm.mine(baskets, min_count=1, min_len=299)
    assert sorted(len(items) for items, _ in longest) == [299] * 300 + [300]


def test_a_stream_comes_in_bounded_batches(shape):
    baskets = [list(range(18))] * 2
    batches = list(gpufpm.stream(baskets, min_count=2, memory="16MB"))
    masks = np.concatenate([b.sets.row_sums(1 << b.sets.values.astype(int)) for b in batches])
    assert np.array_equal(np.sort(masks), np.arange(1, 2**18))
    assert max(map(len, batches)) < 2**17


def test_few_items_are_split_among_many_workers(monkeypatch):
    monkeypatch.setenv("GPUFPM_SHAPE", "cpu")
    monkeypatch.setattr(workers, "busy_groups", lambda _: 256)
    monkeypatch.setattr(workers, "FIRST_BUDGET", 500_000)
    monkeypatch.setattr(workers, "paced", lambda *_: workers.FIRST_BUDGET)
    baskets = np.random.default_rng(0).random((500, 30)) < 0.7
    result = gpufpm.mine(baskets, min_count=50)
    assert max(launch.tasks for launch in result.run.launches) >= 250
    assert len(result) == len(gpufpm.mine(baskets, min_count=50, device="host"))


def check_weighted(baskets, weights, min_count, **options):
    """Brute force on the repeated rows; large weights share a factor that scales every count."""
    factor = np.gcd.reduce(weights).item()
    repeated = [row for row, n in zip(baskets, weights, strict=True) for _ in range(n // factor)]
    found = oracle.itemsets(repeated, min_count, **options)
    wanted = {items: count * factor for items, count in found.items()}
    plain = gpufpm.read(baskets)
    data = gpufpm.Transactions(plain.baskets, plain.labels, weights=np.array(weights))
    options |= {"min_count": min_count * factor, "algorithm": "eclat"}
    assert oracle.as_dict(gpufpm.mine(data, **options)) == wanted
    assert gpufpm.count(data, **options) == oracle.sizes(wanted)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_weights_count_as_repeated_rows(shape, target):
    rng = random.Random(target)
    hubs = [[0, 1, *rng.sample(range(2, 900), 3)][rng.randrange(3) :] for _ in range(2500)]
    dense = [dense_baskets(rows, rows, 8) for rows in (1, 64, 65, 129, 300, 1100)]
    for baskets in *dense, hubs, oracle.random_baskets(1, 700, 500, 7):
        most, factor = rng.choice([1, 3, 9]), rng.choice([1, 1, 37, 100_003])
        weights = [factor * rng.randint(row == 0, most) for row in range(len(baskets))]
        check_weighted(baskets, weights, rng.choice([1, 2, 12]), target=target)


@pytest.mark.parametrize("target", ["frequent", "closed", "generators"])
def test_tall_dense_data_is_counted_in_tables(target, monkeypatch):
    monkeypatch.setenv("GPUFPM_SHAPE", "cpu")
    rng = random.Random(target)
    distinct = [[item for item in range(12) if rng.random() < 0.4 + item / 21] for _ in range(150)]
    weights = [rng.randint(1, 40) for _ in distinct]
    repeated = [row for row, n in zip(distinct, weights, strict=True) for _ in range(n)]
    rng.shuffle(repeated)
    for min_count, options in (25, {}), (500, {}), (200, {"min_len": 3, "max_len": 6}):
        wanted = check(repeated, min_count, target=target, **options)
        plain = gpufpm.read(distinct)
        data = gpufpm.Transactions(plain.baskets, plain.labels, weights=np.array(weights))
        options |= {"min_count": min_count, "target": target}
        assert oracle.as_dict(gpufpm.mine(data, **options)) == wanted
        assert gpufpm.count(data, **options) == oracle.sizes(wanted)


@pytest.mark.slow
@pytest.mark.parametrize("items", [24, 33, 64, 65])
@pytest.mark.parametrize("target", ["frequent", "closed", "generators"])
def test_the_last_of_many_children_share_a_table(target, items, monkeypatch):
    """Common items imply two rarer ones, so columns far from the table rule out closed sets."""
    monkeypatch.setenv("GPUFPM_SHAPE", "cpu")
    rng = random.Random(items)
    rows = [{*rng.sample(range(items), 3), *rng.sample(range(14), 4)} for _ in range(400)]
    rows = [row | {items - 1} if {0, 1} <= row else row for row in rows]
    rows = [[*row | {items - 2}] if {2, 3, 4} <= row else [*row] for row in rows]
    for options in {}, {"min_len": 2, "max_len": 3}, {"top_k": 300}:
        found = oracle.itemsets(rows, 3, target=target, **options)
        wanted = {itemset: 30 * count for itemset, count in found.items()}
        data = gpufpm.read(rows).take(np.tile(np.arange(len(rows)), 30))
        options |= {"min_count": 3 * 30, "target": target}
        assert oracle.as_dict(gpufpm.mine(data, **options)) == wanted
        assert gpufpm.count(data, **options) == oracle.sizes(wanted)


def test_workers_are_not_cut_for_memory_that_they_never_touch(monkeypatch):
    monkeypatch.setenv("GPUFPM_SHAPE", "cpu")
    monkeypatch.setattr(workers, "busy_groups", lambda _: 32)
    launch, groups = gpufpm.CLProgram.launch, set()

    def watched(program, name, size, *arguments, **options):
        groups.update([size] if name == "search" else [])
        return launch(program, name, size, *arguments, **options)

    monkeypatch.setattr(gpufpm.CLProgram, "launch", watched)
    rng = random.Random(0)
    baskets = [[0, *rng.sample(range(1, 900), 4)] for _ in range(40_000)]
    assert gpufpm.count(baskets, min_count=3, memory="16MB") == gpufpm.count(baskets, min_count=3)
    assert groups == {32}
