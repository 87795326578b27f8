"""Each kind of check ends in the baskets of a clean file or in a refusal, on every source."""

import random
import re
import sqlite3
from itertools import zip_longest

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpufpm

pytestmark = pytest.mark.filterwarnings("error")
KEYS = {"transaction_column": "bon", "item_column": "vara"}
WORDS = {
    "latin": ["ost", "sill", "dill", "lax", "kex", "mos", "korv", "saft"],
    "han": ["茶", "米饭", "豆腐", "鸡蛋", "面条", "牛奶", "苹果", "饺子"],
}


def draw(items, count=50, least=1, most=4):
    rng = random.Random(0)
    return [rng.sample(list(items), rng.randint(least, most)) for _ in range(count)]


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


def ragged_frame(rows):
    return pd.DataFrame(zip(*zip_longest(*rows), strict=True))


@pytest.fixture(params=["csv", "fimi", "frame"])
def typed_rows(request, save):
    """Rows of cells, as each source in which a person may have put more than baskets."""
    return {
        "csv": lambda rows: save(text(rows)),
        "fimi": lambda rows: save(text(rows, " "), "data.txt"),
        "frame": ragged_frame,
    }[request.param]


@pytest.fixture(params=["csv", "lists", "frame"])
def any_rows(request, save):
    return {
        "csv": lambda rows: save(text(rows, ";")),
        "lists": list,
        "frame": ragged_frame,
    }[request.param]


@pytest.fixture
def workbook(tmp_path):
    def write(rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(list(row))
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


@pytest.fixture(params=["csv", "frame", "xlsx"])
def table_as(request, save, workbook):
    """A frame, as each source of tables."""
    return {
        "csv": lambda frame: save(frame.to_csv(index=False)),
        "frame": lambda frame: frame,
        "xlsx": lambda frame: workbook([frame.columns, *frame.astype(object).values.tolist()]),
    }[request.param]


def with_row(frame, at, row):
    rows = frame.values.tolist()
    rows.insert(at % (len(rows) + 1), row)
    return pd.DataFrame(rows, columns=frame.columns)


# 1. An unclear layout


@pytest.mark.parametrize("order", ["bon", "vara"])
def test_an_unclear_table_is_shown_and_no_column_is_picked(table_as, refusal, order):
    lines = lines_of(draw(ITEMS, 600)).sort_values(order, kind="stable").assign(butik="Lund")
    message = refusal(table_as(lines))
    assert re.search(r"\n +3 +'butik' +1 +'Lund'\n", message)
    assert all(f"'{name}'" in message for name in lines.columns)
    assert re.findall(r"_columns?=([^`]*)", message) == ["..."] * 4


def test_an_export_with_an_orders_cells_on_its_first_line(table_as, refusal, sets):
    lines = lines_of([basket if n % 5 == 0 else basket[:1] for n, basket in enumerate(BASKETS)])
    lines.insert(1, "status", np.where(lines.bon.duplicated(), "", "betald, skickad"))
    assert "'status'" in refusal(table_as(lines))
    assert len(sets(table_as(lines), **KEYS)) == len(BASKETS)


def test_a_table_stays_one_without_its_missing_cells(save, refusal):
    lines = lines_of(BASKETS).sample(frac=1, random_state=0)
    lines["not"] = ["NULL", "rea"] * (len(lines) // 2) + ["NULL"] * (len(lines) % 2)
    for missing in None, "NULL":
        assert "unclear" in refusal(save(lines.to_csv(index=False)), missing=missing)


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
def test_columns_that_are_no_items(typed_rows, sets, refusal, front):
    source = typed_rows([front(n, basket) + basket for n, basket in enumerate(BASKETS)])
    for layout in None, "baskets":
        assert "`drop_columns=...`" in refusal(source, layout=layout)
    first = 0 if isinstance(source, pd.DataFrame) else 1
    columns = list(range(first, first + len(front(0, []))))
    assert sets(source, drop_columns=columns) == EXPECTED


def test_a_size_at_the_end(typed_rows, refusal):
    assert "number of items" in refusal(typed_rows([[*each, len(each)] for each in BASKETS]))


@pytest.mark.parametrize("shuffled", [False, True])
def test_pairs_of_a_key_and_an_item(any_rows, refusal, shuffled):
    lines = lines_of(BASKETS).sample(frac=1, random_state=0) if shuffled else lines_of(BASKETS)
    assert "`transaction_column=...`" in refusal(any_rows(lines.values.tolist()))


def test_a_list_is_taken_at_its_word(sets):
    numbered = [[f"K{n}", *basket] for n, basket in enumerate(BASKETS)]
    for rows in numbered, [["Veckorapport"], *BASKETS, ["Summa", 127]], [["Ost"], *BASKETS]:
        assert sets(rows) == sets(pd.Series(rows)) == list(map(set, rows))


# 2. Rows that are no data


@pytest.mark.parametrize("language", WORDS)
@pytest.mark.parametrize("title", ["Veckorapport", "本周销售报表第三页", "2031:Q1"])
def test_a_title_in_any_language(typed_rows, sets, refusal, language, title):
    baskets = draw(WORDS[language])
    source = typed_rows([[title], *baskets])
    assert re.search(f"{title!r}.*`skip_rows=1`", refusal(source))
    assert sets(source, skip_rows=1) == list(map(set, baskets))
    assert sets(source, check=False)[0] == {title}


@pytest.mark.parametrize("note", ["Vecka 12, 2031", "Källa: kassan", "(600 rader)"])
def test_a_note_among_many_rare_items(save, refusal, sets, note):
    rng = random.Random(1)
    items = [one + other + third for one in ITEMS for other in ITEMS for third in ITEMS[:3]]
    weights = [1 / rank for rank in range(1, len(items) + 1)]
    baskets = [rng.choices(items, weights, k=rng.randint(1, 4)) for _ in range(600)]
    assert "`skip_rows=1`" in refusal(save(text([[note], *baskets], ";")))
    assert "`skip_footer=1`" in refusal(save(text([*baskets, [note]], ";")))
    assert sets(save(text(baskets, ";"))) == list(map(set, baskets))


def rare_items(spell, least):
    rng = random.Random(1)
    items = [spell(one + other + third) for one in ITEMS for other in ITEMS for third in ITEMS]
    return [rng.sample(items, rng.randint(least, 4)) for _ in range(150)]


@pytest.mark.parametrize(
    ("spell", "least", "word"), [(str.title, 1, "Total"), (str, 1, "sum"), (str, 2, "kassa")]
)
def test_one_word_that_looks_like_the_rare_items(typed_rows, refusal, sets, spell, least, word):
    baskets = rare_items(spell, least)
    assert "`skip_rows=1`" in refusal(typed_rows([[word], *baskets]))
    assert "`skip_footer=1`" in refusal(typed_rows([*baskets, [word]]))
    assert sets(typed_rows(baskets)) == list(map(set, baskets))


def test_comments_above_words(save, sets, advice):
    path = save("# ost and lax\n# from the till\n\n" + text(BASKETS, " "), "data.txt")
    assert sets(path, **advice(path)) == EXPECTED


def test_column_numbers_above_numbers(save, sets, advice):
    baskets = draw(range(40, 52), least=2)
    path = save(ragged_frame(baskets).astype("Int64").to_csv(index=False))
    assert sets(path, **advice(path)) == as_text(baskets)
    assert sets(save(ragged_frame(baskets).astype("Int64").to_csv())) == as_text(baskets)


@pytest.mark.parametrize("count", [50, 3000])
@pytest.mark.parametrize(
    "end", [[["Summa", 127]], [["SLUT"]], [["Summa", 127], ["Sida:", 1]], [["127"]]]
)
def test_an_odd_last_row(typed_rows, sets, refusal, count, end):
    source = typed_rows(draw(ITEMS, count) + end)
    assert re.search(f"{end[-1][0]!r}.*`skip_footer=", refusal(source))
    assert sets(source, skip_footer=len(end)) == list(map(set, draw(ITEMS, count)))
    assert len(sets(source, check=False)) == count + len(end)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_footer_may_be_malformed_and_end_in_blank_lines(save, sets, end):
    content = lines_of(BASKETS).to_csv(index=False) + '\n"127 rader\nav,en,fil\n,\n\n'
    assert sets(save(content.replace("\n", end)), skip_footer=2, **KEYS) == EXPECTED


def test_rows_are_skipped_in_every_source(tmp_path, workbook, sets):
    rows = [["x"], *BASKETS, ["y"], ["z"]]
    pq.write_table(pa.table({"varor": rows}), tmp_path / "a.parquet", row_group_size=13)
    for source in rows, iter(rows), workbook(rows), pl.Series(rows), tmp_path / "a.parquet":
        assert sets(source, skip_rows=1, skip_footer=2) == EXPECTED
    assert sets(rows, skip_footer=99) == []


@pytest.mark.parametrize(("at", "key"), [(0, "nr"), (-1, "nr"), (-1, "50 kvitton")])
def test_a_row_of_units_or_counts(table_as, refusal, sets, at, key):
    source = table_as(with_row(lines_of(BASKETS).assign(antal=2), at, [key, "namn", "st"]))
    assert f"({key!r}, 'namn'" in refusal(source, **KEYS)
    assert len(sets(source, check=False, **KEYS)) == len(BASKETS) + 1


def test_a_total_without_a_key(table_as, refusal, sets):
    source = table_as(with_row(lines_of(BASKETS).assign(antal=2), -1, ["", "Summa", 254]))
    assert "`skip_footer" in refusal(source, **KEYS)
    assert sets(source, skip_footer=1, **KEYS) == EXPECTED


@pytest.mark.parametrize("key", ["{}", "K-{}", "bon {}"])
@pytest.mark.parametrize("subtotal", ["{} Summa", "Summa: {}", "Delsumma"])
def test_subtotals_are_left_out(table_as, outcome, key, subtotal):
    rows = []
    for n, basket in enumerate(BASKETS):
        rows += [[key.format(n), item, 1] for item in basket]
        rows.append([subtotal.format(key.format(n)), None, len(basket)])
    found, (said,) = outcome(table_as(pd.DataFrame(rows, columns=["bon", "vara", "n"])), **KEYS)
    assert found == EXPECTED
    assert "left out, with 49 more" in said


def test_a_basket_without_items_is_no_subtotal(table_as, sets):
    source = table_as(with_row(lines_of(BASKETS), -1, ["C999", None]))
    assert sets(source, **KEYS) == [*EXPECTED, set()]


def test_a_repeated_header_is_left_out(table_as, outcome, sets):
    source = table_as(with_row(lines_of(BASKETS).astype(str), 60, ["bon", "vara"]))
    found, (said,) = outcome(source, **KEYS)
    assert (found, "repeats the header" in said) == (EXPECTED, True)
    assert {"vara"} in sets(source, check=False, **KEYS)


@pytest.mark.parametrize("count", [50, 2500])
def test_the_margins_of_a_pivot_table(save, sets, refusal, count):
    lines = lines_of(baskets := draw(ITEMS, count))
    pivot = pd.crosstab(lines.bon, lines.vara, margins=True, margins_name="Summa")
    for source, columns in (save(pivot.to_csv()), ["bon", "Summa"]), (pivot, "Summa"):
        options = {"layout": "onehot", "drop_columns": columns}
        assert "`skip_footer=1`" in refusal(source, **options)
        assert sets(source, skip_footer=1, **options) == list(map(set, baskets))
    assert "'Summa' seems to hold the total" in refusal(pivot, layout="onehot")


def test_margins_among_flags(refusal):
    flags = flags_of(BASKETS)
    for parts in [flags.sum().to_frame().T, flags], [flags, flags.mean().to_frame().T]:
        assert "is unlike the rows" in refusal(pd.concat(parts), layout="onehot")
    assert "totals" in refusal(np.vstack([flags, flags.sum()]), layout="onehot")


def test_a_last_customer_with_a_name_and_every_item(save, sets):
    path = save(flags_of([*BASKETS, ITEMS]).rename(index={50: "gäst"}).to_csv())
    assert sets(path, layout="onehot") == [*EXPECTED, set(ITEMS)]


def test_a_total_below_a_table_of_categories(save, refusal):
    rows = [[basket[0], len(basket)] for basket in BASKETS]
    path = save(text([["vara", "antal"], *rows, ["Summa", sum(map(len, BASKETS))]]))
    assert "('Summa', " in refusal(path, bins={"antal": 2})


@pytest.mark.parametrize("count", [50, 1500])
def test_a_row_without_a_tick_is_a_basket(table_as, sets, count):
    baskets = [[], *draw(ITEMS, count, least=0), ["ost"]]
    ticks = flags_of(baskets).map(["", "x"].__getitem__)
    assert sets(table_as(ticks), layout="onehot") == list(map(set, baskets))


def test_many_files_with_a_title_give_few_warnings(save, outcome):
    paths = [save(f"Rapport\nbon,vara,n\n{n},ost,1\n", f"{n}.csv") for n in range(9)]
    _, said = outcome(paths, **KEYS)
    assert len(said) == 3
    assert "6 more files" in said[-1]


# 3. Words for nothing


@pytest.mark.parametrize("filler", ["nan", "None", "leer", 0])
@pytest.mark.parametrize("side", [1, -1])
def test_padding(any_rows, sets, advice, filler, side):
    source = any_rows([(basket + [filler] * 4)[:4][::side] for basket in BASKETS])
    assert advice(source) == {"missing": str(filler)}
    assert sets(source, missing=str(filler)) == EXPECTED
    assert any(str(filler) in basket for basket in as_text(sets(source, check=False)))


@pytest.mark.parametrize("word", ["NA", "NULL", "nan", "None"])
def test_padding_by_one_cell(any_rows, sets, advice, word):
    baskets = draw(ITEMS, least=3)
    source = any_rows([[*basket, word][:4] for basket in baskets])
    assert sets(source, **advice(source)) == list(map(set, baskets))


def test_an_array_that_is_padded_with_zeros(sets, advice):
    array = np.array([[*basket, 0, 0, 0][:4] for basket in NUMBERS])
    assert sets(array, layout="baskets", **advice(array)) == list(map(set, NUMBERS))


@pytest.mark.parametrize("word", ["NA", "NULL", "nan", "None", ""])
def test_keys_that_stand_for_nothing(table_as, outcome, refusal, word):
    lines = lines_of(BASKETS).astype(str)
    lines.loc[lines.bon.str.endswith("3"), "bon"] = word
    source = table_as(lines)
    assert f"`missing={word!r}`" in refusal(source, **KEYS)
    found, (said,) = outcome(source, missing=word, **KEYS)
    assert found == [basket for n, basket in enumerate(EXPECTED) if n % 10 != 3]
    assert f"left out {(lines.bon == word).sum()} of {len(lines)} rows" in said


# 4. Labels that are not single items


@pytest.mark.parametrize("form", ["{} x2", "3x {}", "2*{}", "{}=2", "{}:6", "{} (2)"])
def test_some_items_with_a_quantity(any_rows, refusal, form):
    rows = [[form.format(item) for item in row] if n % 3 else row for n, row in enumerate(BASKETS)]
    assert "with their quantities" in refusal(any_rows(rows))


@pytest.mark.parametrize("form", ["{1} x {0}", "{0}={1}", "1 x {0}", "{1} {0}", "{0} (Qty: {1})"])
def test_every_item_with_a_quantity(table_as, refusal, form):
    cells = [
        "; ".join(form.format(item, 1 + n % 3) for item in row) for n, row in enumerate(BASKETS)
    ]
    assert "quantities" in refusal(table_as(pd.DataFrame({"n": 1, "v": cells})), item_column="v")


@pytest.mark.parametrize("baskets", [BASKETS, NUMBERS])
def test_pairs_of_an_item_and_a_quantity(refusal, sets, baskets):
    pairs = [[(item, 1 + n % 3) for item in row] for n, row in enumerate(baskets)]
    assert "quantities" in refusal(pairs)
    assert sets(pairs, check=False) == list(map(set, pairs))


def test_other_pairs_are_items(sets):
    attributes = [[(item, n % 3) for item in ITEMS] for n in range(50)]
    edges = draw([(one, other) for one in range(12) for other in range(one)])
    for baskets in attributes, edges:
        assert sets(baskets) == list(map(set, baskets))


@pytest.mark.parametrize("mark", ",|")
def test_words_that_all_hold_a_separator(save, sets, advice, mark):
    baskets = draw([f"{item}{mark}{len(item)}" for item in ITEMS])
    path = save(text(baskets, " "), "data.dat")
    assert sets(path, **advice(path)) == list(map(set, baskets))


def test_attributes_are_no_quantities(sets):
    assert len(sets([[f"{item}={n % 3}" for item in ITEMS] for n in range(50)])) == 50


@pytest.mark.parametrize("mark", ["\uff0c", "\u3001", "+", " / ", "^", " > ", "\u3000"])
def test_baskets_that_are_one_label(save, sets, advice, mark):
    cells = [mark.join(basket) for basket in BASKETS]
    quoted = save("".join(f'"{cell}"\n' for cell in cells))
    for source in quoted, [[cell] for cell in cells]:
        assert sets(source, **advice(source)) == EXPECTED
    keyed = pd.DataFrame({"bon": range(50), "vara": cells})
    assert sets(keyed, **advice(keyed, **KEYS)) == EXPECTED


def test_cells_of_which_most_hold_one_item(table_as, sets):
    baskets = [basket[: 1 if n % 4 else None] for n, basket in enumerate(BASKETS)]
    cells = pd.DataFrame({"n": range(50), "varor": map(";".join, baskets)})
    assert sets(table_as(cells), item_column="varor") == list(map(set, baskets))


def test_collections_as_items(sets, refusal, advice):
    for kind in tuple, frozenset:
        assert "collection" in refusal([(kind(basket),) for basket in BASKETS])
    printed = pd.DataFrame({"bon": range(50), "vara": map(repr, BASKETS)})
    assert sets(printed, **advice(printed, **KEYS)) == EXPECTED
    pairs = [[("vara", item) for item in basket] for basket in BASKETS]
    assert sets(pairs) == list(map(set, pairs))


def test_a_separator_inside_brackets(save, table_as, sets, refusal):
    baskets = draw([*ITEMS, "fisk (färsk, fryst)"])
    cells = pd.DataFrame({"n": range(50), "svar": map(", ".join, baskets)})
    assert sets(table_as(cells), item_column="svar") == list(map(set, baskets))
    assert "inside its brackets" in refusal(save(text(baskets)))


@pytest.mark.parametrize("order", ["bon", "vara"])
def test_names_with_a_mark_are_items(table_as, sets, order):
    baskets = draw(["Ost", "Ost, lagrad", "Ost, mild", "Sill", "Sill, inlagd", "Kex, salta"], 600)
    lines = lines_of(baskets).sort_values(order, kind="stable")
    assert sorted(map(sorted, sets(table_as(lines), **KEYS))) == sorted(map(sorted, baskets))


# 5. Two spellings


@pytest.mark.parametrize("spell", [str.upper, str.title, lambda item: item.replace(" ", "\xa0 ")])
def test_spellings_merge_under_the_commonest(save, workbook, outcome, sets, spell):
    baskets = [[f"god {item}" for item in basket] for basket in BASKETS]
    rows = [row if n % 6 else [*map(spell, row), row[0]] for n, row in enumerate(baskets)]
    for source, options in (
        (save(text(rows)), {}),
        (workbook(rows), {}),
        (rows, {"fold_labels": True}),
    ):
        found, (said,) = outcome(source, **options)
        assert (found, "`fold_labels=False`" in said) == (list(map(set, baskets)), True)
    assert sets(save(text(rows)), fold_labels=False) == sets(rows) == list(map(set, rows))


def test_short_labels_that_differ_in_case_are_ambiguous(save, sets, refusal, outcome):
    path = save(text(rows := draw("KkDdTt")))
    assert "`fold_labels=False`" in refusal(path)
    assert sets(path, fold_labels=False) == sets(path, check=False) == list(map(set, rows))
    assert len(set().union(*outcome(path, fold_labels=True)[0])) == 3


def test_values_of_a_table_merge_within_their_column(save, outcome):
    path = save("Färg,färg,n\nröd,Röd,1\nRöd,Röd,1.0\nröd,blå,2\n")
    found, _ = outcome(path, layout="table", header=True)
    assert found[:2] == [{"Färg=röd", "färg=Röd", "n=1"}] * 2


def test_whole_numbers_that_pandas_wrote_as_floats(save, outcome):
    path = save(ragged_frame(NUMBERS).to_csv(index=False, header=False))
    assert outcome(path)[0] == as_text(NUMBERS)


def test_codes_are_no_numbers(table_as, sets):
    baskets = draw(["041", "41", "401.0", "401.00", "401", "V10.3"])
    assert sets(table_as(lines_of(baskets)), **KEYS) == list(map(set, baskets))


# 6. Numbers


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["$2.50", "-$1", "$1,200", "(3.00)"], None, [2.5, -1, 1200, -3]),
        (["2,5 €", "1.200", "1 200,50", "\u22124 kr"], None, [2.5, 1200, 1200.5, -4]),
        (["1,200", "1,200,000", "1,20,000"], None, [1200, 1200000, 120000]),
        (["0.125", "15.000", "1e3", "CHF 1'000"], None, [0.125, 15, 1000, 1000]),
        (["15.000", "500"], ",", [15000, 500]),
        (["15.000", "1,200"], ".", [15, 1200]),
    ],
)
def test_numbers_as_people_write_them(table_as, cells, decimal, numbers):
    source = table_as(pd.DataFrame({"bon": range(len(cells)), "vara": "ost", "pris": cells}))
    found = gpufpm.read(source, value_column="pris", decimal=decimal, **KEYS)
    assert [value for (value,) in found.values] == numbers
    cut = gpufpm.read(source, bins={"pris": [100]}, drop_columns=["bon", "vara"], decimal=decimal)
    assert [label.endswith("inf)") for (label,) in cut] == [each >= 100 for each in numbers]


@pytest.mark.parametrize("cell", ["1,200", "15.000"])
@pytest.mark.parametrize("role", ["value_column", "weight_column"])
def test_a_mark_that_the_column_does_not_settle(table_as, refusal, cell, role):
    source = table_as(pd.DataFrame({"bon": [1, 2], "vara": "ost", "n": ["500", cell]}))
    assert re.search(f"{cell!r}.*`decimal=','`", refusal(source, **{role: "n"}, **KEYS))


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_typed_number_needs_no_mark(workbook, decimal):
    lines = pd.DataFrame({"bon": [1, 2], "vara": "ost", "pris": [2.125, -500.0]})
    for source in lines, workbook([lines.columns, *lines.values.tolist()]):
        found = gpufpm.read(source, value_column="pris", decimal=decimal, **KEYS)
        assert list(found.values) == [(2.125,), (-500,)]


@pytest.mark.parametrize("column", ["bon", "vara"])
def test_ids_that_a_spreadsheet_has_rounded(table_as, refusal, sets, column):
    lines = lines_of(NUMBERS)
    lines[column] = [f"{7.3e12 + 2e7 * number:.5E}" for number in lines[column]]
    assert "E+12' has been rounded" in refusal(table_as(lines), **KEYS)
    assert len(sets(table_as(lines), check=False, **KEYS)) == len(NUMBERS)


# 7. Flags


@pytest.mark.parametrize(("absent", "present"), [("T", "Y"), ("2", "1")])
def test_two_flags_that_would_both_mean_present(table_as, sets, refusal, absent, present):
    source = table_as(flags_of(BASKETS).map([absent, present].__getitem__))
    assert "`missing=...`" in refusal(source, layout="onehot")
    assert sets(source, layout="onehot", missing=absent) == EXPECTED


@pytest.mark.parametrize("words", [("FALSKT", "SANT"), ("否", "是"), ("", "✓"), ("no", "sí")])
def test_flags_in_any_language(table_as, sets, refusal, words):
    source = table_as(flags_of(BASKETS).map(words.__getitem__))
    assert "`layout='onehot'`" in refusal(source)
    assert sets(source, layout="onehot", missing=words[0]) == EXPECTED


def test_a_zero_in_the_column_0_is_absent(save, sets):
    path = save("0,1,2\n0,1,1\n1,0,0\n")
    assert sets(path, layout="onehot", header=True) == [{"1", "2"}, {"0"}]


def test_answers_that_are_their_own_flags(table_as, sets):
    baskets = [*BASKETS, ITEMS, ["ost"]]
    ticks = pd.DataFrame({item: [item * (item in row) for row in baskets] for item in ITEMS})
    assert sets(table_as(ticks), layout="onehot") == list(map(set, baskets))


@pytest.mark.parametrize("cell", ["saknas", "-2"])
def test_an_odd_cell_among_flags(save, sets, advice, cell):
    flags = flags_of(BASKETS).astype(str)
    flags.loc[7, min(set(ITEMS) - EXPECTED[7])] = cell
    path = save(flags.to_csv(index=False))
    assert sets(path, **advice(path, layout="onehot")) == EXPECTED


def test_an_array_of_ones_and_twos(refusal):
    assert "all mean present" in refusal(2 - flags_of(BASKETS).values, layout="onehot")


def test_a_negative_quantity_is_called_so(refusal):
    for source in pd.DataFrame({"a": [2, -1], "b": [0, 1]}), np.array([[2, 0], [-1, 1]]):
        assert "negative" in refusal(source, layout="onehot")


@pytest.mark.parametrize("words", [("0", "1"), ("no", "yes")])
def test_absences_do_not_become_items(save, sets, advice, refusal, words):
    rows = flags_of(BASKETS).map(words.__getitem__).values.tolist()
    top = "".join(f"@attribute {item} {{{','.join(words)}}}\n" for item in ITEMS)
    path = save(f"@relation r\n{top}@data\n{text(rows)}", "data.arff")
    assert sets(path, **advice(path)) == EXPECTED
    assert len(sets(path, layout="table")[0]) == len(ITEMS)
    assert "`layout='onehot'`" in refusal(rows)


# 8. Keys and columns; see also test_same_verdict.py


@pytest.mark.parametrize("count", [3, 600])
@pytest.mark.parametrize("role", ["item_column", "value_column"])
def test_a_named_column_that_is_empty(table_as, refusal, count, role):
    source = table_as(lines_of(draw(ITEMS, count)).assign(kod=None))
    assert "column 'kod' is empty" in refusal(source, **{**KEYS, role: "kod"})


def test_a_column_that_is_empty_only_at_first(table_as, sets):
    lines = pd.DataFrame({"bon": range(1200), "vara": [None] * 1199 + ["ost"]})
    assert sets(table_as(lines), **KEYS)[-2:] == [set(), {"ost"}]


def test_orders_of_one_line_that_restart_in_each_file(save, refusal, sets):
    lines = lines_of([basket[:1] for basket in BASKETS]).to_csv(index=False)
    paths = [save(lines, "a.csv"), save(lines, "b.csv")]
    assert "`shared_keys=False`" in refusal(paths, **KEYS)
    assert len(sets(paths, shared_keys=False, **KEYS)) == 100


def test_orders_of_one_line(table_as, sets):
    assert len(sets(table_as(lines_of([basket[:1] for basket in BASKETS])), **KEYS)) == 50


def test_numbers_count_from_one_and_a_frames_integers_are_names(sets, refusal):
    pairs, expected = lines_of(NUMBERS).values, list(map(set, NUMBERS))
    assert sets(pairs, transaction_column=1, item_column=2) == expected
    assert "count from 1" in refusal(pairs, transaction_column=0, item_column=1)
    assert sets(pd.DataFrame(pairs), transaction_column=0, item_column=1) == expected
    assert "no column 2" in refusal(pd.DataFrame(pairs), transaction_column=1, item_column=2)


# Sources


def test_an_unused_column_may_have_any_type(tmp_path, sets):
    lines = lines_of(BASKETS)
    odd = {
        "karta": pa.array([[("a", 1)]] * len(lines), pa.map_(pa.string(), pa.int8())),
        "datum": pa.array([2**30] * len(lines), pa.date32()),
        "listor": pa.array([[[1]]] * len(lines)),
        "post": pa.array([{"a": [1]}] * len(lines)),
    }
    table = pa.table({**lines, **odd})
    pq.write_table(table, tmp_path / "a.parquet")
    objects = [object()] * len(lines)
    polars = pl.from_pandas(lines).with_columns(pl.Series("sak", objects, pl.Object))
    for source in table, table.to_reader(), tmp_path / "a.parquet", polars, lines.assign(a=objects):
        assert sets(source, **KEYS) == EXPECTED
    lists = pa.table({"varor": BASKETS, "datum": odd["datum"][:50], "karta": odd["karta"][:50]})
    assert sets(lists) == EXPECTED
    assert len(sets(table, layout="table", drop_columns=["bon", *odd])) == len(lines)


def test_error_cells_of_a_workbook_matter_only_in_used_columns(workbook, outcome, sets):
    rows = [[None, "n", "bon", "vara"], [None, "#DIV/0!", 1, "ost"], [None, 1, 2, "#REF!"]]
    found, (said,) = outcome(workbook(rows), **KEYS)
    assert (found, "D3" in said) == ([{"ost"}, set()], True)
    assert sets(workbook(rows[:2]), **KEYS) == [{"ost"}]


def test_a_cursor_names_its_columns(sets, refusal):
    database = sqlite3.connect(":memory:")
    lines_of(BASKETS).assign(bild=b"\xff").to_sql("kvitton", database, index=False)
    assert sets(database.execute("select * from kvitton"), **KEYS) == EXPECTED
    assert sets(gpufpm.scan(database.execute("select * from kvitton"), **KEYS)) == EXPECTED
    assert "'vara'" in refusal(database.execute("select * from kvitton"))
    assert sets(database.execute("select * from kvitton where 0"), **KEYS) == []
    assert "execute a query" in refusal(database.cursor())
    database.close()


def test_a_result_of_duckdb(sets):
    duckdb = pytest.importorskip("duckdb")
    with duckdb.connect() as database:
        database.register("kvitton", lines_of(BASKETS))
        query = "select *, interval 1 month as tid, map {'a': 1} as karta from kvitton"
        assert sets(database.sql(query), **KEYS) == EXPECTED
        assert sets(database.execute(query), **KEYS) == EXPECTED


def test_escapes_in_arff(save, sets):
    path = save("@relation r\n@attribute a string\n@data\n'x\\ty\\n\\'z'\n", "data.arff")
    assert sets(path) == [{"a=x\ty\n'z"}]


def test_info_repeats_the_warnings(save):
    with pytest.warns(gpufpm.GpufpmWarning) as caught:
        data = gpufpm.read(save(text([*BASKETS, ["Ost"], ["ost"]])))
    overview = gpufpm.info(data, device="host")
    assert overview.doubts == tuple(str(warning.message) for warning in caught)
    assert "'Ost' into 'ost'" in str(overview)
