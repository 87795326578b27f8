"""Each check, on each source that can show its fault, and the advice that it gives."""

import random
from itertools import zip_longest

import numpy as np
import openpyxl
import pandas as pd
import pytest

import gpufpm

pytestmark = pytest.mark.filterwarnings("error")
KEYS = {"transaction_column": "bon", "item_column": "vara"}
WORDS = {
    "latin": ["ost", "sill", "dill", "lax", "kex", "mos", "korv", "saft"],
    "han": ["茶", "米饭", "豆腐", "鸡蛋", "面条", "牛奶", "苹果", "饺子"],
}


def draw(items, count=50, seed=0):
    rng = random.Random(seed)
    return [rng.sample(list(items), rng.randint(1, 4)) for _ in range(count)]


ITEMS = WORDS["latin"]
BASKETS, NUMBERS = draw(ITEMS), draw(range(1, 13))
EXPECTED = list(map(set, BASKETS))


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def lines_of(baskets):
    pairs = [(700 + number, item) for number, basket in enumerate(baskets) for item in basket]
    return pd.DataFrame(pairs, columns=["bon", "vara"])


def flags_of(baskets):
    return pd.DataFrame([{item: int(item in basket) for item in ITEMS} for basket in baskets])


def as_text(baskets):
    return [set(map(str, basket)) for basket in baskets]


@pytest.fixture(params=["csv", "fimi", "lists", "frame"])
def rows_as(request, save):
    """Rows of cells, as each source that takes a basket a row."""
    return {
        "csv": lambda rows: save(text(rows)),
        "fimi": lambda rows: save(text(rows, " "), "data.txt"),
        "lists": list,
        "frame": lambda rows: pd.DataFrame(zip(*zip_longest(*rows), strict=True)),
    }[request.param]


@pytest.mark.parametrize("filler", ["nan", "None", "leer", 0])
@pytest.mark.parametrize("side", [1, -1])
def test_filler(rows_as, sets, advice, filler, side):
    source = rows_as([(basket + [filler] * 4)[:4][::side] for basket in BASKETS])
    assert advice(source) == {"missing": str(filler)}
    assert sets(source, missing=str(filler)) == EXPECTED


@pytest.mark.parametrize(
    "front",
    [
        lambda n, basket: [n],
        lambda n, basket: [f"K{n * 7919 % 1000}"],
        lambda n, basket: [f"2031-05-{n // 4 + 10}"],
        lambda n, basket: ["".join(random.Random(n).choices("QWRTZP", k=9))],
        lambda n, basket: [len(basket)],
        lambda n, basket: [n // 3, 5 * (n % 3), len(basket)],
    ],
    ids=["row number", "code", "date", "name", "size", "three"],
)
def test_columns_that_are_no_items(rows_as, sets, advice, front):
    source = rows_as([front(n, basket) + basket for n, basket in enumerate(BASKETS)])
    assert sets(source, **advice(source)) == EXPECTED


def test_no_missing_value_ends_the_doubt_about_padding(rows_as, sets):
    padded = [(basket + ["leer"] * 4)[:4] for basket in BASKETS]
    assert sets(rows_as(padded), layout="baskets", missing=[]) == list(map(set, padded))


def test_a_size_at_the_end(rows_as, outcome):
    _, said = outcome(rows_as([[*basket, len(basket)] for basket in BASKETS]))
    assert "number of items" in said[0]


@pytest.mark.parametrize("language", WORDS)
@pytest.mark.parametrize("title", ["Veckorapport", "本周销售报表第三页", "2031:Q1"])
def test_a_title_is_named_in_any_language(rows_as, outcome, language, title):
    baskets = draw(WORDS[language])
    found, (said,) = outcome(rows_as([[title], *baskets]))
    assert found == list(map(set, [[title], *baskets]))
    assert repr(title) in said


def test_a_stated_top_row_is_not_doubted(save, sets):
    path = save(text([["Veckorapport"], *BASKETS]))
    assert sets(path, header=False)[0] == {"Veckorapport"}
    assert sets(path, skip_rows=1) == EXPECTED


@pytest.mark.parametrize("count", [50, 3000])
@pytest.mark.parametrize(
    "end", [[["Summa", 127]], [["SLUT"]], [["Summa", 127], ["Sida:", 1]], [["127"]]]
)
def test_an_odd_last_row_is_named(rows_as, outcome, count, end):
    found, (said,) = outcome(rows_as(draw(ITEMS, count) + end))
    assert len(found) == count + len(end)
    assert repr(end[-1][0]) in said


@pytest.mark.parametrize("row", [0, -1])
def test_a_word_in_a_column_of_numbers(save, outcome, row):
    rows = lines_of(BASKETS).assign(antal=2).values.tolist()
    rows.insert(row % (len(rows) + 1), ["nr", "namn", "st"])
    for source in save(text([["bon", "vara", "antal"], *rows])), pd.DataFrame(rows):
        found, said = outcome(source, **(KEYS if hasattr(source, "stem") else BY_NAME))
        assert len(found) == len(BASKETS) + 1
        assert "('nr', 'namn', 'st')" in said[0]


BY_NAME = {"transaction_column": 0, "item_column": 1}


@pytest.mark.parametrize("count", [50, 2500])
@pytest.mark.parametrize("label", [int, "kund {}".format, lambda n: str(n).translate(LETTERS)])
def test_the_margin_of_a_pivot_table_is_left_out(save, outcome, count, label):
    baskets = draw(ITEMS, count)
    lines = lines_of(baskets)
    pivot = pd.crosstab(lines.bon.map(label), lines.vara, margins=True, margins_name="Summa")
    for source, columns in (save(pivot.to_csv()), ["bon", "Summa"]), (pivot, "Summa"):
        found, (said,) = outcome(source, layout="onehot", drop_columns=columns)
        assert sorted(map(sorted, found)) == sorted(map(sorted, baskets))
        assert "totals of the rows above: left out" in said
    assert "'Summa' seems to hold the total" in outcome(pivot, layout="onehot")[1][0]


LETTERS = str.maketrans("0123456789", "abcdefghij")


def test_a_total_below_a_table_of_categories(save, outcome):
    rows = [[basket[0], len(basket)] for basket in BASKETS]
    path = save(text([["vara", "antal"], *rows, ["Summa", sum(map(len, BASKETS))]]))
    assert "('Summa', " in outcome(path, bins={"antal": 2})[1][0]


def test_subtotals_of_a_long_file_are_left_out(save, outcome):
    rows = lines_of(BASKETS).assign(antal=2).values.tolist()
    rows = [["bon", "vara", "antal"], *rows[:9], ["Delsumma", "", 18], *rows[9:], ["Summa", "", 9]]
    found, (said,) = outcome(save(text(rows)), **KEYS)
    assert found == EXPECTED
    assert "'Delsumma'" in said
    assert "1 more" in said


def test_a_first_line_that_counts_the_others(save, outcome, advice):
    path = save(text([[50], *NUMBERS], " "), "data.dat")
    assert outcome(path, **advice(path)) == (list(map(set, NUMBERS)), [])


@pytest.mark.parametrize("form", ["{}=2", "{}:6:3", "{}*2", "{}(2)", "{}#1"])
def test_items_with_their_values(rows_as, outcome, form):
    rows = [[form.format(item) for item in row] if n % 3 else row for n, row in enumerate(BASKETS)]
    assert f"unsplit at {form[2]!r}" in outcome(rows_as(rows))[1][0]


@pytest.mark.parametrize("form", ["{} x2", "3x {}", "2*{}"])
def test_items_with_a_quantity_in_words(save, outcome, form):
    rows = [[form.format(item) for item in row] if n % 3 else row for n, row in enumerate(BASKETS)]
    assert "with their quantities" in outcome(save(text(rows)))[1][0]


def test_quantities_on_every_item_are_told_from_columns(outcome):
    rows = [[f"{item}={1 + n % 3}" for item in row] for n, row in enumerate(BASKETS)]
    assert "with their quantities" in outcome(rows)[1][0]
    assert not outcome([[f"{item}={n % 3}" for item in ITEMS] for n in range(50)])[1]


def test_labels_in_single_quotes(save, outcome):
    assert "keep their quotes" in outcome(save(text([map(repr, row) for row in BASKETS])))[1][0]


def test_margins_among_flags(outcome):
    flags = flags_of(BASKETS)
    for parts in [flags.sum().to_frame().T, flags], [flags, flags.mean().to_frame().T]:
        assert "is unlike the rows" in outcome(pd.concat(parts), layout="onehot")[1][0]
    assert "totals" in outcome(np.vstack([flags, flags.sum()]), layout="onehot")[1][0]


def test_an_array_that_is_padded_with_zeros(sets, advice):
    array = np.array([[*basket, 0, 0, 0][:4] for basket in NUMBERS])
    assert sets(array, **advice(array)) == list(map(set, NUMBERS))


@pytest.mark.parametrize("mark", ["\uff0c", "\u3001", "+", "/", "^", "\u3000"])
def test_an_unusual_separator(save, sets, advice, outcome, mark):
    path = save(text(BASKETS, mark))
    assert sets(path, **advice(path)) == EXPECTED
    assert f"unsplit at {mark!r}" in outcome([[mark.join(basket)] for basket in BASKETS])[1][0]


def test_whole_lines_in_quotes(save, sets, advice):
    path = save("".join(f'"{",".join(basket)}"\n' for basket in BASKETS))
    assert sets(path, **advice(path)) == EXPECTED


@pytest.mark.parametrize(
    "twins",
    [
        *(("8", "8.0"), (8, "8"), ("007", "7"), ("8,0", "8"), ("n=1.5", "n=1.50")),
        *(("1e3", "1000"), ("4.0064E+12", "4006400000000"), ("-2", "-2.0")),
    ],
)
def test_labels_that_are_equal_as_numbers(outcome, twins):
    _, (said,) = outcome([["a", twins[0]], ["a"], [twins[1]]])
    assert all(repr(twin) in said for twin in twins)


@pytest.mark.parametrize("key", ["bon", ["butik", "bon"]])
def test_keys_that_are_equal_as_numbers(save, outcome, key):
    lines = lines_of(BASKETS).assign(butik="Lund")
    paths = [save(lines[:41].to_csv()), save(lines[41:].astype({"bon": float}).to_csv(), "b.csv")]
    assert lines.bon[40] == lines.bon[41]
    _, (said,) = outcome(paths, transaction_column=key, item_column="vara")
    assert f"'{lines.bon[41]}' and '{lines.bon[41]}.0'" in said
    assert outcome(paths[1], transaction_column=key, item_column="vara")[1] == []


def test_text_that_fell_into_characters(outcome):
    assert "one character" in outcome([list(",".join(basket)) for basket in BASKETS])[1][0]


def test_labels_that_differ_in_a_full_stop(outcome):
    assert "'ost' and 'ost.'" in outcome([["lax", "ost"], ["lax"], ["ost."]])[1][0]


@pytest.mark.parametrize("shuffled", [False, True])
def test_pairs_of_a_key_and_an_item(rows_as, sets, advice, shuffled):
    lines = lines_of(BASKETS).sample(frac=1, random_state=0) if shuffled else lines_of(BASKETS)
    source = rows_as(lines.values.tolist())
    assert sorted(map(sorted, sets(source, **advice(source)))) == sorted(map(sorted, BASKETS))


def test_the_three_columns_of_the_quest_generator(save, sets, advice):
    rows = [f"{n:>9} {n:>9} {item:>9}\n" for n, basket in enumerate(NUMBERS, 1) for item in basket]
    path = save("".join(rows), "ibm.data")
    assert sets(path, **advice(path)) == as_text(NUMBERS)


def test_advice_passes_over_row_ids_line_numbers_and_amounts(save, sets, advice):
    lines = lines_of(BASKETS)
    lines.insert(0, "rad", lines.groupby("bon").cumcount() + 1)
    lines = lines.assign(pris=lambda d: d.index % 17 + 0.5, butik="Lund").rename_axis("order_id")
    for source in save(lines.to_csv()), lines.reset_index():
        assert advice(source) == KEYS
        assert advice(source, transaction_column="order_id", item_column="vara") == KEYS


def test_categories_are_advised_as_a_table(save, advice):
    rng = random.Random(1)
    rows = [[rng.choice(ITEMS[at : at + 2]) for at in (0, 2, 4, 6)] for _ in range(90)]
    for order in rows, sorted(rows):
        assert advice(save(text([["A", "B", "C", "D"], *order]))) == {"layout": "table"}
        assert advice(save(text(order))) == {"layout": "table", "header": False}


@pytest.mark.parametrize("words", [("FALSKT", "SANT"), ("否", "是"), ("", "✓"), ("no", "sí")])
def test_flags_in_any_language(save, sets, advice, words):
    flags = flags_of(BASKETS).map(words.__getitem__)
    for source in save(flags.to_csv(index=False, sep=";")), flags:
        assert sets(source, **advice(source)) == EXPECTED


@pytest.mark.parametrize("layout", [None, "onehot"])
@pytest.mark.parametrize("cell", ["saknas", "-2"])
def test_an_odd_cell_among_flags(save, sets, advice, layout, cell):
    flags = flags_of(BASKETS).astype(str)
    flags.loc[7, min(set(ITEMS) - EXPECTED[7])] = cell
    path = save(flags.to_csv(index=False))
    assert advice(path, layout=layout) == {"layout": "onehot", "missing": cell}
    assert sets(path, layout="onehot", missing=cell) == EXPECTED


def test_a_negative_quantity_is_called_so(refusal):
    for source in pd.DataFrame({"a": [2, -1], "b": [0, 1]}), np.array([[2, 0], [-1, 1]]):
        assert "negative" in refusal(source, layout="onehot")


def test_a_pivot_table_with_empty_cells(save, sets, advice):
    lines = lines_of(BASKETS).assign(antal=lambda d: d.index % 4 + 1)
    path = save(lines.pivot_table(index="bon", columns="vara", values="antal").to_csv())
    assert sets(path, **advice(path)) == EXPECTED


def test_flags_in_arff(save, sets, advice):
    top = "@relation r\n" + "".join(f"@attribute {item} {{0,1}}\n" for item in ITEMS) + "@data\n"
    path = save(top + text(flags_of(BASKETS).values), "data.arff")
    assert sets(path, **advice(path)) == EXPECTED
    assert len(sets(path, layout="table")[0]) == len(ITEMS)


def test_a_basket_that_pandas_took_for_the_header(save, outcome):
    path = save(text([ITEMS[:4], *BASKETS]))
    cells = pd.read_csv(path, sep=";")
    assert "header" in outcome(cells, item_column=cells.columns[0])[1][0]
    assert "header" in outcome(pd.read_csv(path), layout="baskets")[1][0]


def test_columns_of_an_array_count_from_one_unless_one_is_zero(sets, outcome):
    pairs = lines_of(NUMBERS).values
    array = np.column_stack([pairs, np.ones(len(pairs), int)])
    expected = list(map(set, NUMBERS))
    assert sets(array, transaction_column=1, item_column=2) == expected
    assert sets(array, transaction_column=0, item_column=1) == expected
    assert sets(pd.DataFrame(pairs), transaction_column=1, item_column=2) == expected
    _, said = outcome(np.roll(array, 1, axis=1), transaction_column=1, item_column=2)
    assert "count from 1" in said[0]


def test_error_cells_of_a_workbook(tmp_path, outcome):
    book = openpyxl.Workbook()
    for row in ["bon", "vara"], [1, "ost"], [2, "#REF!"]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    found, (said,) = outcome(tmp_path / "a.xlsx", **KEYS)
    assert found == [{"ost"}, set()]
    assert "B3" in said


def test_many_files_with_one_fault_give_few_warnings(save, outcome):
    paths = [save(f"Rapport\nbon,vara,n\n{n},ost,1\n", f"{n}.csv") for n in range(9)]
    _, said = outcome(paths, **KEYS)
    assert len(said) == 3
    assert "6 more files" in said[-1]


def test_info_shows_the_doubts(save):
    with pytest.warns(gpufpm.GpufpmWarning) as caught:
        data = gpufpm.read(save(text([["Veckorapport"], *BASKETS, ["Ost"], ["ost"]])))
    overview = gpufpm.info(data, device="host")
    assert overview.doubts == tuple(str(warning.message) for warning in caught)
    assert "'Veckorapport'" in str(overview)
