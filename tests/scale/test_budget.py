"""The `memory` option on real files, and what becomes of the spill folder."""

import errno
import gzip
import io
import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import oracle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpufpm
from gpufpm.mining import itemsets_of
from gpufpm.query import open_query
from gpufpm.reading.scan import scan
from gpufpm.scale.spill import SpillFile

pytestmark = pytest.mark.usefixtures("spill")
TINY = {"memory": "100kB", "min_count": 20}
BASKETS = [basket for basket in oracle.random_baskets(3, 4000, 60, longest=6) if basket]
WORDS = [[f"item{item}" for item in basket] for basket in BASKETS]


def lines(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def fimi(tmp_path):
    path = tmp_path / "baskets.dat"
    path.write_text(lines(BASKETS, " "))
    return path


def mined_in_groups(data, **options):
    with open_query(data, TINY | options) as query:
        found = itemsets_of(query)
        assert len(query.database.backend.mined) > 2
    return found


@pytest.mark.parametrize("target", ["frequent", "closed", "maximal", "generators"])
def test_a_file_in_pieces(fimi, target):
    found = mined_in_groups(fimi, target=target)
    assert oracle.as_dict(found) == oracle.itemsets(BASKETS, 20, target=target)
    assert found.run.transactions == len(BASKETS)


def test_sorted_empty_and_uneven_files_are_one_database(tmp_path):
    ordered = sorted(WORDS)
    paths = [tmp_path / name for name in ("a.csv", "b.csv", "c.csv.gz")]
    paths[0].write_text(lines(ordered[:50], ","))
    paths[1].write_text("")
    paths[2].write_bytes(gzip.compress(lines(ordered[50:], ",").encode()))
    found = mined_in_groups(scan(paths, layout="baskets", header=False))
    assert oracle.as_dict(found) == oracle.itemsets(WORDS, 20)


def test_one_late_padded_number_makes_every_label_text(fimi):
    fimi.write_text(fimi.read_text() + "007 1\n")
    expected = oracle.itemsets([map(str, basket) for basket in [*BASKETS, ["007", 1]]], 20)
    assert oracle.as_dict(mined_in_groups(fimi)) == expected


def test_long_rows_in_any_order_with_repeats(tmp_path):
    pairs = [(key, item) for key, basket in enumerate(WORDS[:1500]) for item in basket]
    pairs += [*pairs[::7], (9999, "")]
    random.Random(0).shuffle(pairs)
    path = tmp_path / "till.csv"
    path.write_text(lines([("order", "product"), *pairs], ","))
    found = mined_in_groups(scan(path, transaction_column="order", item_column="product"))
    assert oracle.as_dict(found) == oracle.itemsets(WORDS[:1500], 20)
    assert found.run.transactions == 1501


def test_baskets_in_memory_past_the_budget():
    assert oracle.as_dict(mined_in_groups(BASKETS)) == oracle.itemsets(BASKETS, 20)


def test_baskets_past_one_device_buffer(monkeypatch):
    baskets = BASKETS * 40
    for device in gpufpm.devices():
        monkeypatch.setattr(device, "max_allocation", 1 << 20)
    found = mined_in_groups(baskets, memory=None, min_count=800)
    assert oracle.as_dict(found) == oracle.itemsets(baskets, 800)


def test_two_devices_share_each_group(fimi):
    found = mined_in_groups(fimi, device="all", memory="200kB")
    assert oracle.as_dict(found) == oracle.itemsets(BASKETS, 20)


def test_dense_data_is_summed_over_parts():
    rng = random.Random(0)
    baskets = [[item for item in range(8) if rng.random() < 0.9] for _ in range(2000)]
    with open_query(baskets, TINY) as query:
        assert oracle.as_dict(itemsets_of(query)) == oracle.itemsets(baskets, 20)
        assert not query.database.backend.mined


@pytest.mark.parametrize("source", ["file", "standard input"])
def test_rules_count_their_missing_subsets_after_the_spill_is_gone(
    fimi, spill, monkeypatch, source
):
    def rules(itemsets):
        return gpufpm.find_rules(itemsets, min_confidence=0.6).sorted().to_arrow().to_pylist()

    options = {"target": "maximal", "exclude": [3]}
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(fimi.read_bytes())))
    found = mined_in_groups(fimi if source == "file" else "-", **options)
    assert not list(spill.glob("gpufpm-spill-*"))
    expected = rules(gpufpm.mine(BASKETS, min_count=20, **options))
    assert expected
    assert rules(found) == expected


@pytest.mark.parametrize(
    "later",
    [
        [[1, 2, 3], [1, 4], [2, 3], [1, 5]],  # the same rows and totals
        [[1, 2, 3], [1, 2], [3, 4], [1, 6]],
        [[1, 2, 3], [1, 2], [3, 4]],
    ],
)
def test_rules_refuse_a_file_that_has_changed(fimi, later):
    fimi.write_text(lines([[1, 2, 3], [1, 2], [3, 4], [1, 5]] * 2000, " "))
    found = gpufpm.mine(fimi, target="maximal", **TINY)
    expected = list(gpufpm.find_rules(found, min_confidence=0.1).sorted())
    fimi.write_text(lines([[5, 1], [3, 4], [1, 2], [1, 2, 3]] * 2000, " "))
    assert list(gpufpm.find_rules(found, min_confidence=0.1).sorted()) == expected
    fimi.write_text(lines(later * 2000, " "))
    with pytest.raises(gpufpm.InputError, match="changed"):
        gpufpm.find_rules(found, min_confidence=0.1)


def weighted_lines(path, weights, baskets=BASKETS):
    """The long layout, with each basket spread over the file."""
    rows = [(key, item, weights[key]) for key, basket in enumerate(baskets) for item in basket]
    random.Random(0).shuffle(rows)
    path.write_text(lines([("order", "product", "times"), *rows], ","))
    return gpufpm.scan(
        path, transaction_column="order", item_column="product", weight_column="times"
    )


def test_weights_go_through_spill_files(tmp_path):
    weights = random.Random(0).choices([0, 1, 2, 700], k=len(BASKETS))
    found = mined_in_groups(weighted_lines(tmp_path / "a.csv", weights), min_count=4000)
    texts = [list(map(str, basket)) for basket in BASKETS]
    assert oracle.as_dict(found) == oracle.itemsets(texts, 4000, weights=weights)
    assert found.run.transactions == sum(w for w, row in zip(weights, BASKETS, strict=True) if row)


def test_weights_that_pass_the_limit_only_together_are_refused(tmp_path):
    data = weighted_lines(tmp_path / "a.csv", [2**31 // 2000 + 1] * 2000, [[1, 2]] * 2000)
    with pytest.raises(gpufpm.InputError, match="the limit is 2,147,483,647"):
        gpufpm.count(data, **TINY)


def test_rules_refuse_a_file_whose_weights_have_changed(tmp_path):
    """The rows, the total weight and the count of each item stay the same."""
    baskets = [[1, 2], [3, 4], [1, 4], [2, 3]] * 500
    data = weighted_lines(tmp_path / "a.csv", [1, 1, 2, 2] * 500, baskets)
    found = gpufpm.mine(data, target="maximal", **TINY)
    assert len(gpufpm.find_rules(found, min_confidence=0.5)) == 4
    weighted_lines(tmp_path / "a.csv", [2, 2, 1, 1] * 500, baskets)
    with pytest.raises(gpufpm.InputError, match="changed"):
        gpufpm.find_rules(found, min_confidence=0.5)


def test_the_limit_on_items_holds_across_pieces_and_refuses_early(fimi, monkeypatch):
    monkeypatch.setattr("gpufpm.reading.label_rules.MAX_ITEMS", 6001)
    fimi.write_text(lines([[0, item] for item in range(1, 6001)], " "))
    assert gpufpm.count(scan(fimi, layout="baskets"), **TINY) == {1: 1}
    fimi.write_text(lines([[0, item] for item in range(1, 90_000)], " "))
    appended = []
    monkeypatch.setattr(SpillFile, "append", lambda _, part: appended.append(len(part)))
    with pytest.raises(gpufpm.InputError, match="more than 6,001 distinct items"):
        gpufpm.count(scan(fimi, layout="baskets"), **TINY)
    assert 0 < sum(appended) <= 6000


def least_named(error):
    return re.search(r"(?:least that would do is |memory=')(\d+\w+)", str(error.value))[1]


def test_a_budget_too_small_names_the_least(fimi):
    with pytest.raises(gpufpm.OptionError, match="too little") as error:
        gpufpm.mine(fimi, min_count=20, memory=99_999)
    assert len(gpufpm.mine(fimi, min_count=20, memory=least_named(error)))


def test_dense_data_that_cannot_be_summed_names_the_least():
    rng = random.Random(0)
    baskets = [[item for item in range(16) if rng.random() < 0.9] for _ in range(1000)]
    with pytest.raises(gpufpm.TooLargeError) as error:
        gpufpm.count(baskets, **TINY)
    sizes = gpufpm.count(baskets, min_count=20, memory=least_named(error))
    assert sum(sizes.values()) == 2**16 - 1


def test_a_full_disk_names_the_spill_file(fimi, spill, monkeypatch):
    opened = Path.open

    def open_on_a_full_disk(path, mode="r", *others, **options):
        if mode == "ab" and path.name.startswith("group") and path.exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return opened(path, mode, *others, **options)

    monkeypatch.setattr(Path, "open", open_on_a_full_disk)
    with pytest.raises(
        gpufpm.Error, match=f"{re.escape(str(spill))}.*group-.*No space left.*TMPDIR"
    ):
        gpufpm.mine(fimi, **TINY)


@pytest.mark.parametrize("harm", ["flip", "cut", "header", "delete"])
def test_a_damaged_spill_file_is_named(fimi, spill, harm):
    with open_query(fimi, TINY) as query:
        (path,) = spill.glob("*/*")
        content = bytearray(path.read_bytes())
        content[{"header": 7}.get(harm, len(content) // 2)] ^= harm != "cut"
        path.write_bytes(content[:-9] if harm == "cut" else content)
        if harm == "delete":
            path.unlink()
        with pytest.raises(gpufpm.Error, match=re.escape(f"spill file {path}")):
            itemsets_of(query)


def test_a_corrupt_file_among_many_is_named(tmp_path):
    paths = [tmp_path / f"part-{part}.parquet" for part in range(3)]
    for path in paths:
        pq.write_table(pa.table({"items": BASKETS}), path, row_group_size=1000)
    content = bytearray(paths[1].read_bytes())
    start = pq.read_metadata(paths[1]).row_group(3).column(0).dictionary_page_offset
    content[start : start + 200] = b"\xff" * 200
    paths[1].write_bytes(content)
    with pytest.raises(gpufpm.InputError, match=r"part-1\.parquet"):
        gpufpm.mine(paths, **TINY)


def test_an_abandoned_stream_removes_the_spill(fimi, spill):
    batches = gpufpm.stream(fimi, **TINY)
    next(batches)
    assert list(spill.glob("*/group-*"))
    batches.close()


def test_a_wrong_label_removes_the_spill(fimi):
    with pytest.raises(gpufpm.OptionError, match="no item is named"):
        gpufpm.mine(fimi, include="tea", **TINY)


@pytest.mark.parametrize("stage", ["baskets", "group"])
def test_ctrl_c_removes_the_spill(fimi, spill, monkeypatch, stage):
    opened = Path.open

    def open_and_interrupt(path, *others, **options):
        if path.name.startswith(stage) and path.exists():
            signal.raise_signal(signal.SIGINT)
        return opened(path, *others, **options)

    monkeypatch.setattr(Path, "open", open_and_interrupt)
    with pytest.raises(KeyboardInterrupt) as interrupt:
        gpufpm.mine(fimi, **TINY)
    assert interrupt.traceback  # which keeps the run alive, so no finalizer has helped
    assert not list(spill.iterdir())


def test_small_data_loads_none_of_this(fimi):
    script = (
        "import sys, gpufpm; "
        "gpufpm.find_rules(sys.argv[1], min_count=20, min_confidence=0.5, target='maximal'); "
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, fimi]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "gpufpm.placement" in loaded
    assert not {"gpufpm.scale", "dask"} & set(loaded)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["fimi", "long"])
@pytest.mark.parametrize("memory", ["17MB", "24MB"])
def test_a_file_past_the_budget_is_read_by_kernels_a_window_at_a_time(
    tmp_path, monkeypatch, layout, memory
):
    baskets = oracle.random_baskets(5, rows=4000, items=150, longest=12)
    baskets = [[item + 10 for item in basket] for basket in baskets if basket] * 35
    if layout == "fimi":
        baskets, options = baskets * 2, {}
        lines = (" ".join(map(str, basket)) for basket in baskets)
    else:
        options = {"transaction_column": "order", "item_column": "item"}
        pairs = (f"{at},{item}" for at, basket in enumerate(baskets) for item in basket)
        lines = ["order,item", *pairs]
    path = tmp_path / ("shop.dat" if layout == "fimi" else "shop.csv")
    path.write_text("\n".join(lines) + "\n")
    launch, kernels = gpufpm.CLProgram.launch, []

    def watched(program, name, *arguments, **options):
        kernels.append(name)
        return launch(program, name, *arguments, **options)

    monkeypatch.setattr(gpufpm.CLProgram, "launch", watched)
    found = gpufpm.mine(gpufpm.scan(path, **options), min_support=0.01, memory=memory)
    assert kernels.count("survey_lines") > 3
    least = -(-len(baskets) // 100)
    copies = 70 if layout == "fimi" else 35
    wanted = oracle.itemsets(baskets[: len(baskets) // copies], -(-least // copies))
    assert {frozenset(map(int, items)): count for items, count in found} == {
        items: count * copies for items, count in wanted.items()
    }
