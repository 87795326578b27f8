"""The worked example of Sumathi and Murugan, table by table, and the inputs that it would lose."""

import numpy as np
import oracle
import pytest

import gpufpm
from gpufpm.engines.job import Query
from gpufpm.engines.levelwise.gnvdf import Gnvdf
from gpufpm.engines.levelwise.prefix_tree import Level
from gpufpm.opencl.choice import choose_one
from gpufpm.options.targets import TARGETS
from gpufpm.workspace import Method, Workspace

FIGURE_1 = oracle.letters(
    *("cdeghikpm", "befghipm", "cem", "abcdefgip", "abcdep"),
    *("abcdfhp", "befhipm", "acdekpm", "acdefipm", "acdefhipm"),
)
EXAMPLE = gpufpm.read(FIGURE_1)

# An entry is an itemset and its transactions. The paper misprints dm and mc, and omits dcep.
TABLES = {
    1: "a:345789 b:13456 c:02345789 d:0345789 e:012346789 f:135689 g:013 h:01569 i:013689 k:07 "
    "m:0126789 p:013456789",
    2: "a:345789 f:135689 i:013689 d:0345789 m:0126789 c:02345789 e:012346789 p:013456789",
    4: "a:3457 f:1356 i:0136 d:03457 m:01267 c:023457 e:0123467 p:0134567",
    5: "a:3457 f:1356 i:0136",
    6: "d:03457 m:01267 c:023457 e:0123467 p:0134567",
    7: "ad:3457 am:7 ac:3457 ae:347 fd:35 fm:16 fc:35 fe:136 id:03 im:016 ic:03 ie:0136 dm:07 "
    "dc:03457 de:0347 mc:027 me:01267 ce:02347",
    8: "ap:3457 fp:1356 ip:0136 dp:03457 mp:0167 cp:03457 ep:013467",
    9: "ad:3457 ac:3457 ie:0136 dc:03457 de:0347 me:01267 ce:02347",
    10: "ap:3457 fp:1356 ip:0136 dp:03457 mp:0167 cp:03457 ep:013467",
    11: "adm:7 adc:3457 ade:347 ace:347 dce:0347",
    12: "adp:3457 acp:3457 iep:0136 dep:0347 mep:0167 dcp:03457 cep:0347",
    13: "adc:3457 dce:0347",
    14: "adp:3457 acp:3457 iep:0136 dcp:03457 dep:0347 mep:0167 cep:0347",
    15: "adce:347",
    16: "adcp:3457 dcep:0347",
    17: "adcp:3457 dcep:0347",
    None: "",
}


def table(number):
    return dict(entry.split(":") for entry in TABLES[number].split())


def counts_in(number, added=0):
    return {name: len(tids) + added for name, tids in table(number).items()}


def miner(devices=(), verify="auto", **query):
    workspace = Workspace(devices=devices, memory=10**9)
    query["target"] = TARGETS[query.get("target", "frequent")]
    query, method = Query(min_count=6, **query), Method(verify=verify)
    return Gnvdf(EXAMPLE.baskets, len(EXAMPLE.labels), query, method, workspace)


@pytest.fixture(params=["tidlists", "bitmaps"])
def form(request):
    return request.param


@pytest.fixture(params=["host", "device"])
def growth(request, form, shape):
    return miner([choose_one(None)] if request.param == "device" else [], form).growth(6)


def names(growth, sets):
    return ["".join(EXAMPLE.labels[code] for code in growth.ranking.codes[row]) for row in sets]


def digits(tids):
    return "".join(map(str, sorted(tids)))


def stored(growth, sets):
    """The transactions that are kept for these sets, read back from where they are."""
    ((store,),) = (stores.values() for stores in growth.stores._stores)
    found = {}
    for nodes, (values, starts, lengths) in store.segments:
        flat = (values.device2host() if isinstance(values, gpufpm.MemPack) else values).ravel()
        for name, start, length in zip(names(growth, sets[nodes]), starts, lengths, strict=True):
            tids = flat[start : start + length]
            if growth.method.verify == "bitmaps":
                tids = [tid for tid in range(64) if int(tids[0]) >> tid & 1]
            found[name] = digits(tids)
    return found


def level_of(growth, size):
    level = Level.first(growth.ranking.counts, apart=None)
    while level.size < size:
        level = growth.below(level)
    return level


def test_tables_1_to_6_the_items_the_common_transactions_and_the_buckets():
    ours = miner()
    assert dict(zip(EXAMPLE.labels, ours.item_counts, strict=True)) == counts_in(1)
    growth = ours.growth(6)
    items = names(growth, np.arange(8)[:, None])

    def vertical(rows):
        return list(zip(items, map(digits, rows.transpose(8).tuples()), strict=True))

    assert vertical(growth.rows) == list(table(2).items())
    assert (growth.common.tolist(), growth.threshold) == ([8, 9], 4)
    final = vertical(growth.reduced_rows)
    assert dict(final) == table(4)
    assert (dict(final[: growth.bucket1]), dict(final[growth.bucket1 :])) == (table(5), table(6))


@pytest.mark.parametrize(("size", "part1", "part2"), [(2, 7, 8), (3, 11, 12), (4, 15, 16)])
def test_the_tables_of_candidates(growth, size, part1, part2):
    parents = level_of(growth, size - 1)
    growth.below(parents)
    children = growth.extend(parents, growth.stores, growth.firsts(parents), min_count=1)
    candidates = parents.below(children)
    labels = names(growth, candidates.sets)
    assert dict(zip(labels, candidates.counts, strict=True)) == counts_in(part1) | counts_in(part2)
    assert {labels[node] for node in growth.part1(candidates)} == table(part1).keys()
    growth.stores.advance(np.arange(len(candidates)), children)
    assert stored(growth, candidates.sets) == table(part1) | table(part2)


@pytest.mark.parametrize(("size", "part1", "part2"), [(2, 9, 10), (3, 13, 14), (4, None, 17)])
def test_the_tables_of_frequent_itemsets(growth, size, part1, part2):
    level = level_of(growth, size)
    found = dict(zip(names(growth, level.sets), level.counts, strict=True))
    assert found == counts_in(part1, added=2) | counts_in(part2, added=2)
    growth.below(level)
    assert stored(growth, level.sets) == table(part1)


def test_the_memory_equations():
    assert miner().footprint(tid_bytes=2, item_bytes=1) == (503, 132, 371)
    by_size = [miner(min_len=size, max_len=size).footprint(2, 1) for size in (1, 2, 3, 4)]
    assert [each.total for each in by_size] == [124, 210, 137, 32]
    assert [each.saved for each in by_size] == [32, 56, 36, 8]


@pytest.fixture(params=[None, "host"])
def mine(request):
    def mine(baskets, min_count, **options):
        options |= {"min_count": min_count, "algorithm": "gnvdf", "device": request.param}
        return oracle.as_dict(gpufpm.mine(baskets, **options))

    return mine


def test_the_example_at_every_count_and_for_every_target(mine):
    totals = [len(mine(EXAMPLE, min_count)) for min_count in range(1, 10)]
    assert totals == [1427, 575, 263, 121, 57, 33, 12, 4, 2]
    with pytest.warns(gpufpm.errors.GpufpmWarning, match="9 of 10"):
        assert not mine(EXAMPLE, 10)
    assert len(mine(EXAMPLE, 6, target="closed")) == 12
    maximal = mine(EXAMPLE, 6, target="maximal")
    assert maximal == dict.fromkeys(map(frozenset, ["fp", "iep", "mep", "adcp", "dcep"]), 6)


@pytest.mark.parametrize(
    "baskets",
    ["a", "a ab", "ab cd", "ab ab", "ab abc", "ab", "abc abc a b c", "abcd ab cd", "abc de de"],
)
def test_what_the_printed_steps_lose(mine, baskets):
    # An item of every basket is set aside before GNVDF starts, so add one that keeps them all in.
    for rows in oracle.letters(*baskets.split()), oracle.letters(*baskets.split(), "z"):
        assert mine(rows, 1) == oracle.itemsets(rows, 1)


@pytest.mark.parametrize(("min_count", "threshold"), [(4, 1), (3, 0), (2, -1)])
def test_common_transactions_that_reach_the_threshold_alone(mine, min_count, threshold):
    baskets = oracle.letters("abcd", "abcd", "abcd", "ab", "c", "d")
    workspace, query = Workspace(devices=[], memory=10**9), Query(min_count=min_count)
    ours = Gnvdf(gpufpm.read(baskets).baskets, 4, query, Method(), workspace)
    assert ours.growth(min_count).threshold == threshold
    assert mine(baskets, min_count) == oracle.itemsets(baskets, min_count)
