import io
import math

import numpy as np
import openpyxl
import pytest

import gpufpm

LABELS = ["=1+1", "@SUM(A1)", "http://example.org", "007", "<r><t>x</t></r>", "a, b", "绿茶"]


def mined(baskets):
    return gpufpm.mine(baskets, min_count=1, device="host").sorted()


def workbook(result, **options):
    gpufpm.write(result, file := io.BytesIO(), "xlsx", **options)
    return openpyxl.load_workbook(file)


def test_rules_are_text_and_numbers_under_a_frozen_header_with_filters():
    itemsets = mined([["tea", "milk", "jam"], ["tea", "milk"], ["tea"], ["rye"]])
    rules = gpufpm.find_rules(itemsets, min_confidence=0.1, p_values=True)
    book = workbook(rules, columns="all")
    sheet = book["Rules"]
    header, *rows = sheet.values
    assert list(header) == rules.to_arrow().column_names
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", sheet.dimensions)
    assert any(math.isinf(rule.conviction) for rule in rules)
    for row, rule in zip(rows, rules, strict=True):
        assert row[:2] == (", ".join(rule.antecedent), ", ".join(rule.consequent))
        numbers = [getattr(rule, name) for name in header[2:]]
        assert list(row[2:]) == ["inf" if x == math.inf else pytest.approx(x) for x in numbers]
    facts = dict(book["Run"].values)
    assert (facts["Rules"], facts["Baskets"], facts["Device"]) == (len(rules), 4, "host")


def test_labels_stay_text():
    labels = [*LABELS, 7, "a\0\nb", "\ud800"]
    cells = workbook(mined([[label] for label in labels]))["Itemsets"]["A"][1:]
    spelled = {"a, b": '"a, b"'}
    wanted = {spelled.get(label, label) for label in LABELS} | {"7", r"a\x00\nb", r"\ud800"}
    assert {cell.value for cell in cells} == wanted
    assert all(cell.data_type == "s" and cell.quotePrefix and not cell.hyperlink for cell in cells)


def test_batches_may_have_their_own_labels_or_no_rows():
    first, second = mined([["tea"]]), mined([["jam", "rye"]])
    sheet = workbook([first, first.head(0), second])["Itemsets"]
    assert [cell.value for cell in sheet["A"]] == ["items", "tea", "jam", "rye", "jam, rye"]
    assert list(workbook(first.head(0))["Itemsets"].values) == [("items", "count", "support")]


def test_further_columns_of_numbers_and_text_are_picked_up():
    itemsets = mined([["tea"]])._with(gain=np.array([np.nan]), shop=np.array(["=b"], object))
    sheet = workbook(itemsets)["Itemsets"]
    assert [row[3:] for row in sheet.values] == [("gain", "shop"), (None, "=b")]
    assert sheet["E2"].data_type == "s"


@pytest.mark.parametrize("name", ["a.xlsx", "a.html"])
def test_loading_a_format_for_people_names_the_others(tmp_path, name):
    gpufpm.write(mined([["tea"]]), tmp_path / name)
    with pytest.raises(gpufpm.InputError, match="do not load: use csv"):
        gpufpm.read_itemsets(tmp_path / name)


def test_what_excel_would_cut_is_refused(tmp_path):
    one_too_many = [gpufpm.mine([range(10)], min_count=1, device="host")] * 1025 + [mined([[1]])]
    assert sum(map(len, one_too_many)) == 1_048_576
    with pytest.raises(gpufpm.OutputError, match=r"up to 1,048,575 rows: set `top_k`"):
        gpufpm.write(one_too_many, tmp_path / "long.xlsx")
    with pytest.raises(gpufpm.OutputError, match="up to 32,767 characters"):
        gpufpm.write(mined([[letter * 9000 for letter in "abcd"]]), tmp_path / "wide.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("frame", ["to_arrow", "to_pandas", "to_polars"])
def test_a_frame_is_written_as_its_result(frame):
    rules = gpufpm.find_rules(mined([["tea", "jam"], ["tea"]]), min_confidence=0.1)
    sheets = [list(workbook(each)["Rules"].values) for each in (rules, getattr(rules, frame)())]
    assert sheets[0] == sheets[1]
