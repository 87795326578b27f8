import csv
import datetime
import io
import json
from dataclasses import replace
from pathlib import Path

import oracle
import pandas as pd
import pyarrow.parquet as pq
import pytest

import gpufpm
from gpufpm.files import facts, jsonl, parquet
from gpufpm.model.labels import Labels

SAVED = Path(__file__).parents[1] / "saved"
D = oracle.letters("abc", "abc", "ab", "ac", "bd", "d")
stored_formats = pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])


def mine(baskets=D, **options):
    return gpufpm.mine(baskets, **{"min_count": 2, "device": "host", **options}).sorted()


def rules_of(itemsets, **options):
    return gpufpm.find_rules(itemsets, min_confidence=0.5, **options).sorted()


@pytest.fixture
def save(tmp_path):
    def save(result, format):
        gpufpm.write(result, path := tmp_path / f"saved.{format}")
        return path

    return save


@stored_formats
@pytest.mark.parametrize(
    "labels",
    [
        ["007", "7", "=1+1", "NA", "baker's", "crème", "tea, green"],
        ["", " a ", '"', "2020-01-01", "\\", "a\nb\r\0\x1b\u2028", "null"],
        [-(2**63), -7, 0, 7, 2**53 + 1, 2**62, 2**63 - 1],
        [-0.5, 0.1, 1.0, 2.0, 2.5, 1e20, 1e300],
    ],
)
def test_labels_and_counts_load_whole(format, labels, save, monkeypatch):
    monkeypatch.setattr(jsonl, "_CHARACTERS_AT_ONCE", 2000)
    monkeypatch.setattr(parquet, "_ROWS_AT_ONCE", 16)
    monkeypatch.setattr(parquet, "_ROWS_A_GROUP", 10)
    itemsets = replace(mine(oracle.random_baskets(3, 60, 7)), labels=Labels(labels))
    loaded = gpufpm.read_itemsets(save(itemsets, format))
    assert repr(list(loaded)) == repr(list(itemsets))
    assert loaded.run.transactions == 60
    rules = rules_of(itemsets, p_values=True, correction="holm")
    assert list(rules_of(loaded, p_values=True, correction="holm")) == list(rules) != []
    assert repr(list(gpufpm.read_rules(save(rules, format)))) == repr(list(rules))


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_text_formats_keep_numbers_and_text_apart(format, save):
    itemsets = mine([[7, "7", 10**30, True]] * 2)
    assert repr(list(gpufpm.read_itemsets(save(itemsets, format)))) == repr(list(itemsets))


def test_parquet_keeps_dates(save):
    days = [datetime.date(2026, 1, day) for day in (1, 2)]
    assert list(gpufpm.read_itemsets(save(mine([days] * 2), "parquet"))) == list(mine([days] * 2))


@stored_formats
def test_every_option_of_the_run_is_kept(format, save):
    itemsets = mine(target="closed", top_k=2, min_len=2, max_len=3, include="a", exclude="d")
    groups = gpufpm.compare({"x": D[:3], "y": D[3:]}, min_count=2, max_len=2, device="host")
    rules = gpufpm.find_rules(D, min_count=2, min_confidence=0, correction="bh", include="a")
    for kind, result in {"itemsets": itemsets, "comparison": groups, "rules": rules}.items():
        run = getattr(gpufpm, f"read_{kind}")(save(result, format)).run
        unsaved = {"device": "", "seconds": {}, "launches": []}
        if format != "parquet":
            unsaved |= {"algorithm": "", "found": run.found}
        assert run == replace(result.run, **unsaved)


@stored_formats
def test_loaded_itemsets_give_rules_down_to_the_count_that_was_mined(format, save):
    itemsets = mine(D * 3, min_count=5)
    assert itemsets.counts.min() == 6
    loaded = gpufpm.read_itemsets(save(itemsets, format))
    assert list(rules_of(loaded, min_count=5)) == list(rules_of(itemsets))


@stored_formats
def test_a_file_of_several_runs_states_only_what_holds_for_all(format, save):
    runs = [mine(min_len=2, max_len=2), mine(min_len=2, min_count=3)]
    run = gpufpm.read_itemsets(save(runs, format)).run
    assert (run.min_len, run.max_len, run.min_count, run.found) == (2, None, 2, None)
    sides = [rules_of(mine(), consequent=item) for item in ("a", ["b", "c"])]
    assert gpufpm.read_rules(save(sides, format)).run.tests is None


def test_facts_and_columns_of_a_later_release_need_no_new_version(save):
    path = save(itemsets := mine(), "csv")
    frame = pd.read_csv(path).assign(customers=1)
    frame.loc[0, "gpufpm_run"] = frame["gpufpm_run"][0].replace("{", '{"level":"aisle",')
    frame.to_csv(path, index=False)
    loaded = gpufpm.read_itemsets(path)
    assert (list(loaded), loaded.run.tests) == (list(itemsets), itemsets.run.tests)
    assert set(loaded["customers"]) == {1}
    frame[1:].to_csv(path, index=False)
    assert list(gpufpm.read_itemsets(path)) == list(itemsets[1:])


@stored_formats
def test_loaded_rules_recommend(format, save):
    rules = gpufpm.read_rules(save(gpufpm.find_rules(mine(), min_confidence=0.7), format))
    carts = oracle.letters("bc", "a", "abc")
    assert [[offer.item for offer in offers] for offers in rules.recommend(carts)] == [
        ["a"],
        ["c", "b"],
        [],
    ]


@stored_formats
def test_an_empty_result_loads_empty(format, save):
    loaded = gpufpm.read_itemsets(save(mine().head(0), format))
    assert list(loaded) == []
    rules = gpufpm.read_rules(save(rules_of(loaded), format))
    assert list(rules) == []
    assert list(rules.recommend([["a"]])) == [[]]


@stored_formats
def test_all_the_closed_sets_give_rules_without_the_data(format, save):
    expected = list(rules_of(mine(target="closed")))
    for result in (mine(target="closed"), gpufpm.stream(D, min_count=2, target="closed")):
        assert list(rules_of(gpufpm.read_itemsets(save(result, format)))) == expected


@stored_formats
@pytest.mark.parametrize(
    "options", [{}, {"min_len": 2}, {"include": "b"}, {"target": "maximal"}, {"target": "frequent"}]
)
def test_missing_subsets_are_refused_and_never_guessed(format, options, save):
    itemsets = mine(**{"target": "closed", **options})
    if options in ({}, {"target": "frequent"}):
        itemsets = itemsets.take(itemsets.counts < 4)
    loaded = gpufpm.read_itemsets(save(itemsets, format))
    with pytest.raises(gpufpm.InputError, match="`data`"):
        rules_of(loaded)
    assert list(rules_of(loaded, data=D)) == list(rules_of(itemsets))


def resave(path, change=list, encoding="utf-8", **dialect):
    rows = list(csv.reader(io.StringIO(path.read_text(encoding="utf-8"))))
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(change(rows))
    return path


def with_cell(column, text):
    def change(rows):
        rows[2][rows[0].index(column)] = text
        return rows

    return change


def with_decimal_commas(rows):
    return [[cell if "{" in cell else cell.replace(".", ",") for cell in row] for row in rows]


@pytest.mark.parametrize(
    "how",
    [
        {"delimiter": ";", "change": with_decimal_commas},
        {"delimiter": "\t", "lineterminator": "\r"},
        {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
        {"change": lambda rows: [[f" {name.upper()}" for name in rows[0]], *rows[1:]]},
        {"change": lambda rows: [*rows[:3], [], [""] * len(rows[0]), ["", ""], *rows[3:], [" "]]},
        {"change": lambda rows: [["March basket analysis"], [], *rows]},
        {"change": lambda rows: [["", *row[::-1], "note", ""] for row in rows]},
        {"change": lambda rows: [rows[0], *rows[:0:-1]]},
    ],
)
def test_a_resaved_csv_loads_the_same(how, save):
    itemsets = mine([[f"{item}, é;" for item in basket] for basket in D])
    assert list(gpufpm.read_itemsets(resave(save(itemsets, "csv"), **how)).sorted()) == list(
        itemsets
    )
    rules = rules_of(itemsets, p_values=True)
    assert list(gpufpm.read_rules(resave(save(rules, "csv"), **how)).sorted()) == list(rules)


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"encoding": "utf-16"}, "not UTF-8"),
        ({"encoding": "cp1252", "change": with_cell("items", '["é"]')}, "not UTF-8"),
        ({"change": with_cell("count", "1.000")}, "'1.000', which is not a plain whole number"),
        ({"change": with_cell("count", "")}, "count of row 2"),
        ({"change": with_cell("count", "7")}, "from 0 to 6"),
        ({"change": with_cell("items", "a, b")}, "not a list such as"),
        ({"change": with_cell("items", '"ab"')}, "not a list such as"),
        ({"change": with_cell("items", "[]")}, "list of one or more labels"),
        ({"change": with_cell("items", "[null]")}, "list of one or more labels"),
        ({"change": with_cell("items", "[[1]]")}, "list of one or more labels"),
        ({"change": with_cell("items", "[1,1]")}, "holds 1 twice"),
        ({"change": with_cell("gpufpm_run", "{")}, "no JSON object"),
        ({"change": with_cell("transactions", "9")}, "different runs"),
        ({"change": lambda rows: [row[:3] for row in rows]}, "lacks the column transactions"),
        ({"change": lambda rows: [*rows, rows[1][:2]]}, "has 2 cells where the table has 7"),
        ({"change": lambda rows: rows[1:]}, "no header"),
        ({"change": lambda rows: []}, "no header"),
    ],
)
def test_a_damaged_csv_names_the_cause(how, cause, save):
    with pytest.raises(gpufpm.InputError, match=cause):
        gpufpm.read_itemsets(resave(save(mine(), "csv"), **how))


def test_jsonl_that_other_tools_edited_loads(save):
    path = save(rules := rules_of(mine()), "jsonl")
    rows = [
        dict(reversed(json.loads(line).items()), note=[1]) for line in path.read_text().splitlines()
    ]
    path.write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, rows)), encoding="utf-8")
    assert list(gpufpm.read_rules(path)) == list(rules)


def test_rules_with_and_without_p_values_do_not_mix(save, monkeypatch):
    monkeypatch.setattr(jsonl, "_CHARACTERS_AT_ONCE", 1)
    first = save(rules_of(mine()), "jsonl").read_text()
    path = save(rules_of(mine(), p_values=True), "jsonl")
    path.write_text(first + path.read_text())
    with pytest.raises(gpufpm.InputError, match="only some of its rows have p_value"):
        gpufpm.read_rules(path)


def test_parquet_that_lost_its_metadata_loads(save):
    path = save(mine(), "parquet")
    pq.write_table(mine().to_arrow(), path)
    assert list(rules_of(gpufpm.read_itemsets(path))) == list(rules_of(mine()))
    pd.read_parquet(path).round(2).to_parquet(path)
    with pytest.raises(gpufpm.InputError, match="lacks the column transactions"):
        gpufpm.read_itemsets(path)


@pytest.mark.parametrize(
    ("format", "cause"), [("jsonl", "line .*b.*c.* is no JSON object"), ("parquet", "Parquet")]
)
def test_a_file_cut_short_is_refused(format, cause, save):
    path = save(mine(), format)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(gpufpm.InputError, match=cause):
        gpufpm.read_itemsets(path)


@stored_formats
def test_the_wrong_kind_of_result_names_the_right_call(format, save):
    with pytest.raises(gpufpm.InputError, match="read_itemsets"):
        gpufpm.read_rules(save(mine(), format))
    with pytest.raises(gpufpm.InputError, match="read_rules"):
        gpufpm.read_itemsets(save(rules_of(mine()), format))


def test_other_files_are_refused(save, tmp_path):
    with pytest.raises(gpufpm.InputError, match="only csv, jsonl and parquet"):
        gpufpm.read_itemsets(save(mine(), "fimi"))
    with pytest.raises(gpufpm.InputError, match=r"absent\.csv: No such file"):
        gpufpm.read_rules(tmp_path / "absent.csv")


@stored_formats
def test_a_newer_version_is_refused(format, save, monkeypatch):
    monkeypatch.setattr(facts, "VERSION", 4)
    with pytest.raises(gpufpm.InputError, match=r"version 4.*upgrade gpufpm"):
        gpufpm.read_itemsets(save(mine(), format))


# The files in saved/ were written by version 1 of each format. Never write them again: every later
# release must open them. A new version adds files beside them.
PINNED_BASKETS = [["007", "crème", 'tea, "green"']] * 2 + [["007", "=1+1"], ["007"], ["=1+1"]]


@stored_formats
def test_itemsets_of_version_1_open(format):
    loaded = gpufpm.read_itemsets(SAVED / f"itemsets-1.{format}")
    assert list(loaded) == [(("007",), 4), (("=1+1",), 2), (("007", "crème", 'tea, "green"'), 2)]
    assert (loaded.run.transactions, loaded.run.target) == (5, "closed")
    assert list(rules_of(loaded)) == list(rules_of(mine(PINNED_BASKETS, target="closed")))


@stored_formats
def test_rules_of_version_1_open(format):
    first, *others = gpufpm.read_rules(SAVED / f"rules-1.{format}")
    assert first[:8] == (("crème",), ("007", 'tea, "green"'), 2, 2, 2, 0.4, 1.0, 2.5)
    assert (first.p_value, first.adjusted_p_value) == pytest.approx((0.1, 0.6))
    assert len(others) == 5


def test_the_stored_facts_of_parquet_are_plain_json():
    facts = json.loads(pq.read_schema(SAVED / "itemsets-1.parquet").metadata[b"gpufpm"])
    assert (facts["version"], facts["transactions"], facts["min_count"]) == (1, 5, 2)
