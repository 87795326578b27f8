"""Baskets, itemsets and rules as collections, and their further columns."""

import copy
import pickle

import numpy as np
import oracle
import polars as pl
import pyarrow as pa
import pytest
from rule_oracle import as_dict

import gpufpm

NAMES = ["tea", "jam", "whole milk", "rolls/buns", "other vegetables", "緑茶", "curd", "yogurt"]
BASKETS = [[NAMES[item] for item in row] for row in oracle.random_baskets(5, 60, 8, longest=6)]


def baskets():
    return gpufpm.read(BASKETS)


def itemsets(**options):
    return gpufpm.mine(BASKETS, min_count=3, device="host", **options)


def rules(**options):
    return gpufpm.find_rules(itemsets(), min_confidence=0.4, **options)


def with_further(result):
    rng = np.random.default_rng(0)
    improvement = rng.integers(-2, 5, len(result)) / 7
    return result._with(newly_covered=rng.integers(1, 9, len(result)), improvement=improvement)


every_kind = pytest.mark.parametrize("make", [baskets, itemsets, rules])
results = pytest.mark.parametrize("make", [itemsets, rules])
frames = pytest.mark.parametrize("form", ["to_pandas", "to_polars", "to_arrow"])


@every_kind
def test_indexing_is_that_of_a_list(make):
    table = make()
    rows = list(table)
    assert [table[row] for row in (0, 3, -1, np.int8(2))] == [rows[row] for row in (0, 3, -1, 2)]
    for part in np.s_[:10, 5:, -3:, 7:2, ::-1, 3:40:7, 10_000:]:
        assert type(table[part]) is type(table)
        assert list(table[part]) == rows[part]
    assert (
        list(table[[4, -1, 4]]) == list(table[np.array([4, -1, 4])]) == [rows[4], rows[-1], rows[4]]
    )
    flags = np.arange(len(rows)) % 3 == 0
    assert list(table[flags]) == list(table[flags.tolist()]) == rows[::3]
    assert list(table[[]]) == []
    for wrong in (len(rows), -len(rows) - 1, [len(rows)], flags[1:]):
        with pytest.raises(IndexError):
            table[wrong]
    for wrong in (0.5, ["count"], None):
        with pytest.raises(TypeError, match="rows are chosen by"):
            table[wrong]


def test_columns_are_arrays_of_their_own():
    found = rules()
    assert list(found[found["lift"] > 1.2]) == [rule for rule in found if rule.lift > 1.2] != []
    assert found["antecedent"].tolist() == [rule.antecedent for rule in found]
    assert itemsets()["support"].tolist() == [count / 60 for _, count in itemsets()]
    found["count"][:] = 0
    assert found["count"].all()
    with pytest.raises(KeyError, match=r"^no column is named 'lyft'; there are antecedent, cons"):
        found["lyft"]


def test_membership_takes_labels_in_any_order():
    found = itemsets()
    for items, count in found:
        assert items[::-1] in found and set(items) in found and (items, count) in found
        assert (items, count + 1) not in found
    assert "jam" in found
    assert not any(each in found for each in [(), ("jam", "ham"), tuple(NAMES), [["jam"]], None])
    assert (("jam",), 2) in gpufpm.mine([[("jam",), 2]], min_count=1, device="host")

    kept, dropped = rules()[:20], rules()[20:]
    assert all(rule in kept and (rule.antecedent[::-1], rule.consequent) in kept for rule in kept)
    assert not any(rule in kept for rule in [*dropped, kept[0]._replace(count=0), "tea"])
    assert all(basket[::-1] in baskets() for basket in BASKETS)
    assert ["ham"] not in baskets()


@results
def test_results_are_equal_in_any_order_and_with_other_labels(make, tmp_path):
    result = make()
    assert result.equals(result[::-1]) and result[:0].equals(result[:0])
    part = result[-3:]
    gpufpm.write(part, tmp_path / "part.csv")
    loaded = getattr(gpufpm, f"read_{make.__name__}")(tmp_path / "part.csv")
    assert loaded.equals(part) and part.equals(loaded)
    others = [result[:3], result[-4:], result[[-1, -1, -2]], with_further(part), baskets(), None]
    assert not any(part.equals(other) for other in others)
    assert not with_further(part).equals(with_further(part[::-1]))


def test_other_counts_or_totals_are_not_equal():
    def mined(*rows):
        return gpufpm.mine(rows, min_count=1, device="host")

    assert not mined(["a"], []).equals(mined(["a"], ["a"]))
    assert not mined(["a"], []).equals(mined(["a"]))
    assert not mined([7]).equals(mined(["7"]))


def test_baskets_are_equal_only_in_order():
    assert baskets().equals(gpufpm.read([basket[::-1] for basket in BASKETS]))
    assert not baskets().equals(baskets()[::-1])


@every_kind
@pytest.mark.parametrize("width", [50, 80, 200])
def test_printing_shows_rows_within_the_terminal(make, width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    table = make()[::-1]
    summary, header, *lines, last = str(table).splitlines()
    assert f"<{summary}>" == repr(table)
    assert last == f"... and {len(table) - 10:,} more"
    assert max(len(line) + 2 * line.count("緑茶") for line in [header, *lines]) <= width
    assert ("confidence" in header) == (make is rules)
    assert len(lines) == 10 or width < 200
    for label in table["antecedent" if make is rules else "items"][0]:
        assert label.split()[0] in "".join(lines)


@pytest.mark.parametrize("make", [itemsets, rules])
def test_printing_shows_the_best_rows_unless_their_order_was_chosen(make, monkeypatch):
    monkeypatch.setattr("gpufpm.model.result._ROWS_RANKED_AT_ONCE", 7)
    found = make()

    def rows(table):
        return str(table).splitlines()[2:12]

    for unordered in found, found.filter(min_len=2), found[found["count"] < 9]:
        assert rows(unordered) == rows(unordered.sorted()) != rows(unordered[:])
        assert unordered._repr_html_().split("<p>")[0] in unordered.sorted()._repr_html_()
    worst = found.sorted(ascending=True)
    for ordered in worst, worst.filter(min_len=2), worst[worst["count"] < 9], found[::-1]:
        assert rows(ordered) == rows(ordered.head()) != rows(ordered.sorted())
    chosen = found.filter(top=30, by="support")
    assert rows(chosen) == rows(chosen.sorted("support"))


@pytest.mark.parametrize("width", [20, 50, 80])
def test_printing_keeps_the_count_at_any_width(width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    for found in itemsets(), rules(), rules(correction="holm", min_improvement=-1):
        assert "count" in str(found).splitlines()[1].split()


def test_a_long_basket_or_label_is_wrapped_and_then_cut(monkeypatch):
    monkeypatch.setenv("COLUMNS", "16")
    lines = str(
        gpufpm.read([["x" * 20], [*"abcdefghijklmnopqrstuvwxyzßéñøþ", "ψ", "ω"]])
    ).splitlines()
    assert lines[2:] == [
        "x" * 12 + "   0",
        " " + "x" * 8,
        "a, b, c, d,    1",
        " e, f, g, h,",
        " i, j, k, l,",
        " m, n, o, p,",
        " q, r, s, t,",
        " u, v, w, x,",
        " y, z, ß, é,",
        " ...",
    ]


@every_kind
def test_arrow_consumers_take_a_collection(make):
    found = make()
    assert pa.table(found).equals(found.to_arrow())
    assert pl.DataFrame(found).rows() == found.to_polars().rows()
    queried = pytest.importorskip("duckdb").sql("select * from found").fetchall()
    assert queried == found.to_polars().rows()


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda table: table[:]])
def test_a_copy_still_finds_rules_and_recommends(copied):
    maximal = itemsets(target="maximal")
    found = gpufpm.find_rules(maximal, min_confidence=0.4)
    assert gpufpm.find_rules(copied(maximal), min_confidence=0.4).equals(found)
    assert list(copied(found).recommend(BASKETS)) == list(found.recommend(BASKETS))


@results
@pytest.mark.parametrize("by", ["count", "support", "improvement", "newly_covered"])
def test_sorting_by_any_column_breaks_ties_canonically(make, by):
    canonical = with_further(make()).sorted()
    for ascending, sign in (None, -1), (False, -1), (True, 1):
        order = sorted(range(len(canonical)), key=(sign * canonical[by]).__getitem__)
        assert list(canonical[::-1].sorted(by, ascending)) == list(canonical[order])
    with pytest.raises(gpufpm.OptionError, match=r"`by` is one of support, .*improvement"):
        canonical.sorted("items")


def test_the_best_p_value_is_the_lowest():
    tested = rules(p_values=True)
    assert tested.sorted("p_value")["p_value"].tolist() == sorted(tested["p_value"])
    assert tested.sorted("p_value", ascending=False)[0].p_value == tested["p_value"].max()
    for offers in tested.recommend(BASKETS, by="p_value"):
        assert [offer.score for offer in offers] == sorted(offer.rule.p_value for offer in offers)


@results
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_further_columns_are_saved_and_loaded_whole(make, format, tmp_path):
    result, path = with_further(make()), tmp_path / f"result.{format}"
    gpufpm.write([result[:9], result[9:]], path)
    loaded = getattr(gpufpm, f"read_{make.__name__}")(path)
    assert loaded.to_pandas().equals(result.to_pandas())
    assert list(loaded.to_pandas())[-2:] == ["improvement", "newly_covered"]


def test_a_rule_has_a_field_for_each_further_column():
    found = with_further(rules())
    assert len(rules()[0]) == 16
    for rule in found[4], pickle.loads(pickle.dumps(found[4])):
        assert isinstance(rule, type(rules()[0]))
        assert (rule.improvement, rule.p_value) == (found["improvement"][4], None)
    assert pickle.loads(pickle.dumps(found)).equals(found)


def chosen(frame, form):
    """The rows with a count over 4, the rarest first."""
    if form == "to_pandas":
        return frame[frame["count"] > 4].sort_values("count")
    frame = pl.DataFrame(frame).filter(pl.col("count") > 4).sort("count")
    return frame if form == "to_polars" else frame.to_arrow()


@results
@frames
def test_a_filtered_frame_is_a_result_again(make, form):
    result = with_further(make())
    load = getattr(gpufpm, f"read_{make.__name__}")
    loaded = load(chosen(getattr(result, form)(), form))
    assert loaded.equals(result[result["count"] > 4])
    assert loaded["count"].tolist() == sorted(loaded["count"])
    assert len(load(getattr(result[:0], form)())) == 0


@frames
def test_frames_go_back_into_the_calls_for_rules(form):
    frame = chosen(getattr(itemsets(), form)(), form)
    expected = rules(min_count=5)
    assert gpufpm.find_rules(frame, min_confidence=0.4).equals(expected)
    assert gpufpm.count_itemsets(frame, BASKETS).equals(gpufpm.read_itemsets(frame))
    frame = chosen(getattr(rules(), form)(), form)
    assert as_dict(gpufpm.measure_rules(frame, BASKETS)) == as_dict(expected)
    with pytest.raises(gpufpm.OptionError, match="rules already"):
        gpufpm.find_rules(frame, min_confidence=0.4)


def test_a_frame_that_lost_something_says_what():
    frame = rules().to_pandas()
    assert gpufpm.measure_rules(frame[["antecedent", "consequent"]], BASKETS).equals(rules())
    with pytest.raises(gpufpm.InputError, match="the frame: it lacks the column count"):
        gpufpm.read_rules(frame.drop(columns="count"))
    with pytest.raises(gpufpm.InputError, match="unrounded supports"):
        gpufpm.read_rules(frame.round(3))


@pytest.mark.parametrize(
    "call",
    [
        lambda result: result.sorted(),
        lambda result: result.to_pandas(),
        lambda result: result.to_polars(),
        lambda result: result.to_arrow(),
        lambda result: result[::-1],
        lambda result: result["items"],
        lambda result: result.equals(result),
        lambda result: result.concatenate([result, result]),
        copy.deepcopy,
    ],
)
def test_what_grows_with_a_result_asks_for_memory_first(call, monkeypatch):
    result = gpufpm.mine([range(18)], min_count=1)
    monkeypatch.setattr("gpufpm.memory._room_in_machine", lambda: 10**6)
    with pytest.raises(gpufpm.TooLargeError, match="would take"):
        call(result)
    assert str(result) and result[5:].head() and ((0, 1) in result)


@pytest.mark.parametrize(
    "call",
    [
        lambda rules: rules.sorted(),
        lambda rules: rules.to_pandas(),
        lambda rules: rules.filter(min_len=3),
        lambda rules: rules.filter(max_len=5, p_values=True),
        lambda rules: rules.filter(max_len=5, prune=True),
        lambda rules: rules.recommend([[0]]),
        lambda rules: rules.cover([range(11)]),
    ],
)
def test_so_does_what_grows_with_rules(call, monkeypatch):
    rules = gpufpm.find_rules([range(11)], min_count=1, min_confidence=0, device="host")
    monkeypatch.setattr("gpufpm.memory._room_in_machine", lambda: 10**6)
    with pytest.raises(gpufpm.TooLargeError, match="would take"):
        call(rules)


def test_the_types_that_calls_return_are_public():
    found = gpufpm.find_rules(BASKETS, min_count=2, min_confidence=0.5)
    offers = found.filter(min_improvement=0).recommend([found[0].antecedent])
    things = found.run, found.run.launches[0], offers, offers[0][0], offers[0][0].rule
    for thing in *things, gpufpm.info(BASKETS), gpufpm.scan(BASKETS), gpufpm.explore(found):
        assert isinstance(thing, getattr(gpufpm, type(thing).__name__))
