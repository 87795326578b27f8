"""Small jobs that between them launch every kernel, each checked against the oracle.

As a script it runs them all and prints the kernels that were launched.
"""

import io
import re
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import oracle
import rule_oracle
import sequence_oracle

import gpufpm
from gpufpm.engines.dispatch import miner_for
from gpufpm.engines.eclat.depth_first import layout, workers
from gpufpm.engines.eclat.sweep import scheduler
from gpufpm.engines.job import Intervals, Query
from gpufpm.files import lines
from gpufpm.model.categories import Categories
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.building import read_source
from gpufpm.opencl.choice import choose
from gpufpm.opencl.device import KERNELS
from gpufpm.reading import device_text, part
from gpufpm.reading.sources import delimited
from gpufpm.rules import device_splits
from gpufpm.scale import routing
from gpufpm.sequences import on_device
from gpufpm.workspace import Method, Workspace

ALGORITHMS = ("eclat", "apriori", "gnvdf")
TARGETS = ("frequent", "closed", "maximal", "generators")
DENSE = oracle.random_baskets(1, rows=140, items=10, longest=7)
# Items so rare that the root keeps transaction lists. So does item 0, whose children seldom meet.
SPARSE = [
    *[[1, 2, 3, 4]] * 2,
    *([1, 2, 3], [2, 3, 4, 5], [3, 5]),
    *([100 + row // 2] for row in range(100)),
    *([0, 10 + row // 2] for row in range(36)),
    *[[0, 10, 11]] * 2,
    *([10 + row % 18] for row in range(18 * 37)),
]
DATA = {"dense": (DENSE, 6), "sparse": (SPARSE, 2)}
MEMORY = "2MB"  # Oclgrind keeps a record for every byte of every buffer


@cache
def expected(data, **query):
    return oracle.itemsets(*DATA[data], **query)


def mine(data="dense", query=None, **method):
    baskets, min_count = DATA[data]
    found = gpufpm.mine(baskets, min_count=min_count, memory=MEMORY, **(query or {}), **method)
    assert oracle.as_dict(found) == expected(data, **(query or {}))
    assert found.run.device != "host"
    return found


def count(data="dense", query=None, **method):
    baskets, min_count = DATA[data]
    sizes = gpufpm.count(baskets, min_count=min_count, memory=MEMORY, **(query or {}), **method)
    assert sizes == oracle.sizes(expected(data, **(query or {})))


def weighted(data, target, narrow_columns):
    """Equal rows become one with a weight."""
    baskets, min_count = DATA[data]
    copies = Counter(map(frozenset, baskets))
    rows = replace(gpufpm.read(list(map(list, copies))), weights=np.array([*copies.values()]))
    with patch.object(layout, "MOST_NARROW_COLUMNS", narrow_columns):
        found = gpufpm.mine(rows, min_count=min_count, target=target, memory=MEMORY)
        sizes = gpufpm.count(rows, min_count=min_count, target=target, memory=MEMORY)
    assert sizes == oracle.sizes(expected(data, target=target))
    assert oracle.as_dict(found) == expected(data, target=target)


def tall(target):
    """So many rows that the last children of the root share a table, in the CPU shape."""
    if choose(None, "search")[0].shape == "cpu":
        found = gpufpm.mine(DENSE * 30, min_count=6 * 30, target=target, memory=MEMORY)
        wanted = {items: 30 * count for items, count in expected("dense", target=target).items()}
        assert oracle.as_dict(found) == wanted


def apart(data):
    """No itemset holds two items that are equal modulo 3."""
    baskets, min_count = DATA[data]
    rows = Jagged.from_lists(baskets)
    kinds = np.arange(rows.values.max() + 1) % 3
    query = Query(min_count=min_count, apart=Intervals(kinds, kinds + 1))
    workspace = Workspace(devices=choose(None, "search"), memory=1 << 21)
    miner = miner_for(rows, len(kinds), query, Method(), workspace)
    wanted = [items for items in expected(data) if len(set(kinds[list(items)])) == len(items)]
    assert set(map(frozenset, miner.collect(1 << 30).sets.tuples())) == set(wanted)
    assert miner.count() == oracle.sizes(wanted)


def write_text(labels):
    """The type of a code, and so the kernel, depends on the number of labels."""
    found = gpufpm.mine(DENSE, min_count=25, memory=MEMORY)
    spare = gpufpm.read([[label] for label in range(labels)]).labels
    found = gpufpm.Itemsets(found.sets, found.counts, spare, found.run)
    _write_both_ways(found)


def write_rules(top):
    options = {"min_count": 25, "min_confidence": 0, "p_values": True, "memory": MEMORY}
    _write_both_ways(gpufpm.find_rules(DENSE, top=top, by="p_value", **options))


def _write_both_ways(found):
    on_host, on_device = io.BytesIO(), io.BytesIO()
    with patch.object(lines, "_HOST_VALUES", 2**62):
        gpufpm.write(found, on_host)
    with patch.object(lines, "_HOST_VALUES", 0):
        gpufpm.write(found, on_device)
    assert on_device.getvalue() == on_host.getvalue()


def split(**options):
    """Workers pause after a few rules."""
    always = {"_WORTH_A_KERNEL": 0, "_SPLITS_A_CEILING": 0, "_DEVICE_KINDS": ("cpu", "gpu")}
    mining = {"min_count": 10}
    itemsets = gpufpm.mine(DENSE, **mining, memory=MEMORY)
    with patch.multiple(device_splits, **always):
        rules = gpufpm.find_rules(itemsets, **options, memory=100)
    assert rule_oracle.as_dict(rules) == rule_oracle.rules(DENSE, mining, **options) != {}


def recount():
    known = expected("dense")
    assert oracle.as_dict(gpufpm.count_itemsets(known, DENSE, memory=MEMORY)) == known


def values():
    """Each item is worth its number, so a set's value follows from its count."""
    lines = [(bill, item, item) for bill, basket in enumerate(DENSE) for item in basket]
    table = np.array(lines, [("bill", int), ("item", int), ("paid", int)])
    data = gpufpm.read(table, transaction_column="bill", item_column="item", value_column="paid")
    found = gpufpm.mine(data, min_count=25, memory=MEMORY)
    assert found["value"].tolist() == [sum(items) * count for items, count in found] != []


def groups():
    """The second group is the first with weights."""
    plain = gpufpm.read(DENSE)
    for weight in None, 3:
        again = gpufpm.read(plain, weights=weight and [weight] * len(plain))
        found = gpufpm.compare({"a": plain, "b": again}, min_support=0.2, memory=MEMORY)
        counts = [expected("dense")[frozenset(items)] for items in found["items"]]
        assert found["count_a"].tolist() == counts != []
        assert found["count_b"].tolist() == [count * (weight or 1) for count in counts]


def customers():
    """Each customer has three baskets in a row."""
    data = gpufpm.read(DENSE)
    data = data._with(customer=Categories.of(row // 3 for row in range(len(data))))
    found = gpufpm.mine(data, min_count=25, memory=MEMORY)
    buyers = (
        {row // 3 for row, basket in enumerate(DENSE) if {*items} <= {*basket}}
        for items, _ in found
    )
    assert found["customers"].tolist() == list(map(len, buyers)) != []


def sequences(event_len, steps, **options):
    """Workers pause after so many steps."""
    given = sequence_oracle.random_sequences(0, customers=12, events=4, event_len=event_len)
    data = gpufpm.read(sequence_oracle.order_lines(given), **sequence_oracle.COLUMNS)
    budgets = {"cpu": steps, "gpu": steps}
    with patch.multiple(on_device, FIRST_BUDGET=budgets, MOST_BUDGET=budgets):
        found = gpufpm.find_sequences(data, min_count=2, memory=MEMORY, **options)
    assert sequence_oracle.as_dict(found) == sequence_oracle.patterns(given, 2, **options)
    assert found.run.launches


def route(items):
    """The type of a rank, and so the kernel, depends on the number of items."""
    ranks = np.array([0, 2, items - 1, 1, 2], np.min_scalar_type(-items))
    rows = Jagged.from_lengths(ranks, np.array([3, 2]))
    workspace = Workspace(devices=choose(None, "search"), memory=1 << 20)
    blocks = routing.route([0, 2, items], items, False, rows, workspace)
    dealt = [[], []]
    for group, block in blocks:
        dealt[group] += block.values.tolist()
    assert dealt == [ranks.tolist(), [2, items - 1, 2]]


def read_text():
    lines = [f'{key},"item, {item}"' for key, row in enumerate(DENSE[:30]) for item in row]
    files = {
        "\n".join(" ".join(map(str, row)) for row in DENSE[:30]): {},
        "\n".join(["key,item", *lines]): {"transaction_column": "key", "item_column": "item"},
    }
    for text, options in files.items():
        on_host = gpufpm.read(io.StringIO(text), **options)
        choose(None, "search")
        with (
            patch.object(part, "_LEAST_DEVICE_BYTES", 0),
            patch.object(delimited, "_WORTH_IMPORTING_ARROW", 0),
            patch.object(device_text, "SPANS", {"cpu": 100, "gpu": 100}),
            patch.object(device_text, "_TABLE_BITS", [6]),
        ):
            assert gpufpm.read(io.StringIO(text), **options).equals(on_host)


def interrupted(data, target):
    """The search pauses all the time, outgrows its memory, and has the wide kind of entry."""
    with (
        patch.object(workers, "paced", lambda *_: 1000),
        patch.object(workers, "FIRST_BUDGET", 1000),
        patch.object(scheduler.Scheduler, "_parts", 320),
        patch.object(scheduler, "LAUNCH_SECONDS", 0),
        patch.object(workers, "FIRST_LEVELS", 1),
        patch.object(workers, "first_arena", lambda _: 256),
        patch.object(layout, "MOST_NARROW_COLUMNS", 0),
    ):
        assert len(mine(data, {"target": target}).run.launches) > 1


MINING_JOBS = [
    *(partial(mine, data, {"target": target}) for target in TARGETS for data in DATA),
    *(partial(count, data) for data in DATA),
    *(partial(count, query={"target": target}) for target in ("closed", "maximal")),
    partial(mine, query={"top_k": 5, "min_len": 2, "max_len": 3}),
    *(
        partial(mine, data, algorithm=name, verify=verify)
        for name in ("apriori", "gnvdf")
        for data, verify in [("dense", "bitmaps"), ("sparse", "tidlists"), ("sparse", "bitmaps")]
    ),
]
JOBS = [
    *MINING_JOBS,
    *(partial(apart, data) for data in DATA),
    *(partial(tall, target) for target in ("frequent", "closed")),
    partial(split, min_confidence=0.4, max_antecedent_len=2),
    recount,
    read_text,
    values,
    groups,
    customers,
    partial(sequences, 1, 1000),
    partial(sequences, 2, 100, target="maximal"),
    partial(sequences, 2, 30, min_gap=2),
    partial(sequences, 2, 30, max_gap=3, window=5),
    *(partial(weighted, data, "frequent", 1000) for data in DATA),
    *(partial(weighted, data, "closed", 0) for data in DATA),
    partial(interrupted, "dense", "frequent"),
    partial(interrupted, "sparse", "closed"),
    *(partial(write_text, labels) for labels in (10, 300, 40_000)),
    partial(write_rules, 10),
    *(partial(route, items) for items in (10, 300, 40_000)),
]


def kernel_names(source):
    return set(re.findall(r"^__kernel\b[^;{]*?\bvoid\s+(\w+)", source, re.MULTILINE))


def all_kernels(shape=None):
    """Each shape has a search of its own, and only the GPU shape joins up its text."""
    kernels = kernel_names("".join(path.read_text("utf-8") for path in KERNELS.rglob("*.cl")))
    kernels -= {"measure_blocks", "close_gaps"} if shape == "cpu" else set()
    if not shape:
        return kernels
    cpu, gpu = (
        kernel_names(read_source(KERNELS / name, {}))
        for name in ("search/eclat.cl", "sweep/sweep.cl")
    )
    return kernels - (gpu - cpu if shape == "cpu" else cpu - gpu)


@contextmanager
def watching(note):
    """Calls `note(program, kernel, size)` before each launch in the block."""
    launch = gpufpm.CLProgram.launch

    def recorded(program, name, size, *arguments, **options):
        if size:
            note(program, name, size)
        launch(program, name, size, *arguments, **options)

    with patch.object(gpufpm.CLProgram, "launch", recorded):
        yield


def run_all():
    """Returns the names of the kernels launched, and the programs that they belong to."""
    launches = set()
    with watching(lambda program, name, _: launches.add((name, program))):
        for job in JOBS:
            job()
    return tuple(map(set, zip(*launches, strict=True)))


if __name__ == "__main__":
    print(*run_all()[0])
