import sys
import xml.etree.ElementTree as ElementTree

import oracle
import pytest

import gpufpm

D = oracle.letters("abc", "abc", "ab", "ac", "bd", "d")


def mine(baskets=D):
    return gpufpm.mine(baskets, min_count=2, device="host").sorted()


def rules():
    return gpufpm.find_rules(mine(), min_confidence=0.5)


@pytest.mark.parametrize("baskets", [D, [[7, 2**40]] * 2, [["007", "NA", "crème"]] * 2])
def test_itemsets_as_frames(baskets):
    itemsets = mine(baskets)
    expected = [(items, count, count / len(baskets)) for items, count in itemsets]
    assert list(itemsets.to_pandas().itertuples(index=False, name=None)) == expected
    assert [(tuple(items), *rest) for items, *rest in itemsets.to_polars().rows()] == expected


def test_rules_as_frames():
    expected = [rule[:14] for rule in rules()]
    assert list(rules().to_pandas().itertuples(index=False, name=None)) == expected
    assert [(tuple(a), tuple(c), *rest) for a, c, *rest in rules().to_polars().rows()] == expected


@pytest.mark.parametrize("make", [mine, rules])
def test_an_empty_frame_keeps_its_columns_and_types(make):
    full, empty = make(), make().head(0)
    assert empty.to_pandas().dtypes.to_dict() == full.to_pandas().dtypes.to_dict()
    assert empty.to_polars().schema == full.to_polars().schema


def test_a_missing_library_names_its_extra(monkeypatch):
    itemsets = mine()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(gpufpm.Error, match=r"gpufpm\[pandas\]"):
        itemsets.to_pandas()


def notebook(result):
    return ElementTree.fromstring(f"<div>{result._repr_html_()}</div>")


def test_a_notebook_shows_labels_as_text():
    label = "<script>$1 & $2</script>"
    page = notebook(mine([[label]] * 2 + [[]]))
    assert ["".join(cell.itertext()) for cell in page.iter("td")] == [label, "2", "0.6667"]
    assert page.find(".//script") is None
    assert all(text.count("$") <= 1 for text in page.itertext())


def test_a_notebook_shows_the_first_rows_and_the_total():
    page = notebook(mine([range(8)] * 2))
    assert len(page.findall(".//tbody/tr")) == 20
    assert "255" in page.find("p").text
    assert [cell.text for cell in notebook(rules()).iter("th")] == list(rules().to_pandas())
