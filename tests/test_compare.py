"""`compare` against brute force and SciPy."""

import pickle
from fractions import Fraction
from itertools import product
from math import comb, prod
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rule_oracle
from click.testing import CliRunner
from sales_oracle import COLUMNS, Sales, by_group, possible_p_values
from scipy import stats

import gpufpm
from gpufpm import InputError, OptionError
from gpufpm.cli.commands import program
from gpufpm.statistics.groups import p_values

TWO, FIVE = Sales(), Sales(1, 200, shops=(3, 10, 11, 20, 7))
SAVED = Path(__file__).parent / "saved"
TARGETS = ["frequent", "closed", "maximal", "generators"]
LEVEL_WISE = [pytest.param(name, marks=pytest.mark.slow) for name in ("apriori", "gnvdf")]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("algorithm", ["eclat", *LEVEL_WISE])
def test_counts_are_exact_in_every_group(shape, algorithm, target):
    found = gpufpm.compare(TWO.data, min_support=0.1, target=target, algorithm=algorithm)
    assert by_group(found) == TWO.counts(min_support=0.1, target=target)


@pytest.mark.parametrize(
    "query",
    [{}, {"top_k": 4, "min_len": 2}, {"include": ["i1"]}, {"exclude": ["i0"], "max_len": 2}],
)
@pytest.mark.parametrize("device", [None, "host"])
def test_the_options_of_mine_apply_within_each_group(query, device):
    found = gpufpm.compare(FIVE.data, min_count=9, device=device, **query)
    assert by_group(found) == FIVE.counts(9, **query)
    assert found.groups == {shop: len(FIVE.repeated(shop)) for shop in (3, 7, 10, 11, 20)}


@pytest.mark.parametrize("target", ["frequent", "generators"])
def test_under_a_memory_budget(tmp_path, target):
    sales = Sales(2, 2500, shops=(1, 2, "x"))
    sales.frame.to_csv(path := tmp_path / "lines.csv", index=False)
    options = {"min_support": 0.15, "target": target, "exclude": "i2"}
    expected = gpufpm.compare(sales.data, **options)
    for data, memory in (sales.data, "100KB"), (gpufpm.scan(path, **COLUMNS), "600KB"):
        found = gpufpm.compare(data, memory=memory, **options)
        assert "shuffle" in found.run.seconds
        assert found.equals(expected)


@pytest.mark.parametrize("sales", [TWO, FIVE])
def test_the_measures_follow_their_definitions(sales):
    found = gpufpm.compare(sales.data, min_support=0.1)
    sizes, total = found.groups, found.run.transactions
    for row in found:
        supports = {shop: Fraction(row.counts[shop], size) for shop, size in sizes.items()}
        leader, held = max(sorted(sizes), key=supports.get), sum(row.counts.values())
        rest = Fraction(held - row.counts[leader], total - sizes[leader])
        assert row.supports == {shop: float(share) for shop, share in supports.items()}
        assert row.leader == leader
        assert row.difference == float(supports[leader] - rest)
        assert row.ratio == (float(supports[leader] / rest) if rest else np.inf)
        assert any(
            row.p_value == pytest.approx(each, rel=1e-9)
            for each in possible_p_values(list(row.counts.values()), list(sizes.values()))
        )
    assert np.isinf(found["ratio"]).any()


@pytest.mark.parametrize("include", [[], ["i1"]])
def test_the_corrections_allow_for_every_itemset(include):
    options = {"min_support": 0.05, "include": include}
    found, lengths = gpufpm.compare(TWO.data, **options), list(map(len, TWO.repeated()))
    held = found["count_east"] + found["count_west"]
    pairs = zip(found["items"], held.tolist(), strict=True)
    shares = [rule_oracle.share(len(s), n, lengths, required=len(include)) for s, n in pairs]
    raw = found["p_value"]
    products, holm, bound, left = raw / np.array(shares, float), np.empty(len(raw)), 0, 1
    for row in products.argsort():
        holm[row] = bound = max(bound, products[row] * left)
        left -= shares[row]
    assert found["adjusted_p_value"] == pytest.approx(holm.clip(raw, 1))
    assert 0 < (holm < 0.5).sum() < len(found)
    by_rate = gpufpm.compare(TWO.data, correction="bh", **options)
    expected = zip(found["items"], np.maximum(raw, rule_oracle.step_up(products)), strict=True)
    assert {row.items: row.adjusted_p_value for row in by_rate} == pytest.approx(dict(expected))


@pytest.mark.parametrize("sizes", [(200, 200, 2), (1, 1, 1), (3, 30, 9, 1), (12, 12, 12)])
def test_tiny_groups_keep_every_level(sizes):
    """Over all the tables of each total, a p-value of p or less has a chance of p at most."""
    for held in range(1, min(sum(sizes), 15)):
        counts = product(*(range(min(size, held) + 1) for size in sizes))
        tables = [table for table in counts if sum(table) == held]
        probabilities = np.array(
            [prod(map(comb, sizes, t)) / comb(sum(sizes), held) for t in tables]
        )
        found = p_values(np.array(tables).T, np.array(sizes))
        assert all(probabilities[found <= p].sum() <= p * (1 + 1e-9) for p in found)


def test_one_basket_in_a_group_of_two_is_no_finding():
    groups = {"north": [["tea"]] * 200, "south": [["tea"]] * 200, "isle": [["tea"], ["tea", "jam"]]}
    (row,) = gpufpm.compare(groups, min_count=1, device="host").filter(exclude="tea")
    assert row.p_value == pytest.approx(3 * 2 / 402)
    assert row.adjusted_p_value == 1


@pytest.mark.parametrize("unit", [1, 10**7])
def test_a_row_on_a_threshold_meets_it(unit):
    for ahead, behind in product(range(2, 11), range(1, 10)):
        parts = {
            name: gpufpm.read([["x"], ["y"]], weights=[own * unit, (10 - own) * unit])
            for name, own in (("a", ahead), ("b", behind))
        }
        if ahead > behind:
            bounds = {"min_ratio": ahead / behind, "min_difference": (ahead - behind) / 10}
            assert "x" in gpufpm.compare(parts, min_count=1, device="host", **bounds)
            assert len(gpufpm.compare(parts, min_count=1, device="host", top=1)) == 2


@pytest.mark.parametrize("sizes", [(1, 1), (7, 7), (3, 12), (9, 5)])
def test_fisher_on_every_small_table(sizes):
    pairs = [(a, b) for a in range(sizes[0] + 1) for b in range(sizes[1] + 1) if a + b]
    expected = [stats.fisher_exact([[a, sizes[0] - a], [b, sizes[1] - b]]).pvalue for a, b in pairs]
    assert p_values(np.array(pairs).T, np.array(sizes)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("groups", [2, 3, 4, 21, 300])
def test_tests_of_large_groups(groups):
    draw = np.random.default_rng(groups)
    sizes = draw.integers(10**5, 10**6, groups)
    counts = draw.binomial(sizes[:, None], draw.uniform(0.0100, 0.0108, (groups, 12)))
    expected = [possible_p_values(own, sizes)[0] for own in counts.T]
    assert p_values(counts, sizes) == pytest.approx(expected, rel=1e-6, abs=1e-300)


def test_a_mapping_names_its_groups_and_a_tie_goes_to_the_first():
    found = gpufpm.compare({"nov": [["a", "b"], ["a"]], "dec": [["a"], ["a", "c"]]}, min_count=1)
    assert list(found.groups) == ["dec", "nov"]
    assert {row.items: (row.leader, row.p_value) for row in found if len(row.items) == 1} == {
        ("a",): ("dec", 1),
        ("b",): ("nov", 1),
        ("c",): ("dec", 1),
    }
    parts = {shop: TWO.data[TWO.data.groups == shop] for shop in ("west", "east")}
    assert gpufpm.compare(parts, min_count=9).equals(gpufpm.compare(TWO.data, min_count=9))


def test_selecting_equals_filtering_and_keeps_the_correction():
    whole = gpufpm.compare(TWO.data, min_count=9)
    frame = whole.to_pandas()
    for options, kept in [
        ({"min_difference": 0.1}, frame.difference >= 0.1),
        ({"min_ratio": 2}, frame.ratio >= 2),
        ({"max_p_value": 0.01}, frame.adjusted_p_value <= 0.01),
        ({"top": 3, "by": "count_west"}, frame.count_west >= frame.count_west.nlargest(3).min()),
    ]:
        assert 0 < kept.sum() < len(whole)
        assert gpufpm.compare(TWO.data, min_count=9, **options).equals(whole[kept.to_numpy()])
    best = gpufpm.compare(TWO.data, min_count=9, top=4, ties=False)
    assert list(best) == list(whole.sorted()[:4])
    assert best["difference"].tolist() == frame.difference.nlargest(4).tolist()
    assert whole.filter(min_support_east=0.3).equals(whole[whole["support_east"] >= 0.3])
    assert best[0].items in best
    assert pickle.loads(pickle.dumps(whole)).equals(whole)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("shops", [("=A1", 'North, "old"', "Süd"), (True, False), (10, 9)])
def test_a_saved_comparison_loads_whole(tmp_path, suffix, shops):
    found = gpufpm.compare(Sales(shops=shops).data, min_support=0.1)
    gpufpm.write(found, path := tmp_path / f"groups.{suffix}")
    again = gpufpm.read_comparison(path)
    assert again.equals(found)
    assert list(again.groups.values()) == list(found.groups.values())
    assert gpufpm.read_comparison(found.to_pandas()).equals(found)
    if suffix == "csv":
        assert not pd.read_csv(path, dtype=str).leader.str.startswith("=").any()
    with pytest.raises(InputError, match="read_comparison"):
        gpufpm.read_itemsets(path)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_saved_samples_still_load(suffix):
    loaded = gpufpm.read_comparison(SAVED / f"comparison-2.{suffix}")
    assert by_group(loaded) == TWO.counts(min_support=0.3)


def test_a_table_fits_the_terminal_and_people_s_formats_take_it(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    found = gpufpm.compare(FIVE.data, min_support=0.2)
    assert max(map(len, str(found).splitlines())) <= 80
    assert "leader" in str(found)
    assert gpufpm.write(found, tmp_path / "a.html") == len(found)
    gpufpm.write(found.to_arrow(), tmp_path / "a.xlsx")
    assert list(pd.read_excel(tmp_path / "a.xlsx", engine="openpyxl").count_10) == list(
        found["count_10"]
    )
    with pytest.raises(OptionError, match="no form for groups"):
        gpufpm.write(found, tmp_path / "a.spmf")


def test_the_command_is_the_same(tmp_path):
    TWO.frame.to_csv(path := tmp_path / "lines.csv", index=False)
    used = {name: column for name, column in COLUMNS.items() if name != "value_column"}
    flags = [f"--{name.replace('_', '-')}={column}" for name, column in used.items()]
    flags += ["--min-count=9", "--min-ratio=1.5", "--sort", f"--output={tmp_path / 'out.csv'}"]
    assert CliRunner().invoke(program, ["compare", str(path), *flags]).exit_code == 0
    expected = gpufpm.compare(TWO.data, min_count=9, min_ratio=1.5).sorted()
    assert list(gpufpm.read_comparison(tmp_path / "out.csv")) == list(expected)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([["a"]], {}, "has no groups"),
        ({"one": [["a"]]}, {}, "from 2 to 1,000 groups, and the data has 1"),
        ({"one": [["a"]], "none": []}, {}, "'none' has no baskets"),
        ({1: [["a"]], "1": [["a"]]}, {}, "same name"),
        (TWO.data, {"min_difference": 20}, "fraction from 0 to 1"),
        (TWO.data, {"top": 1, "by": "count_north"}, "`by` is one of"),
        (TWO.data, {"min_lift": 1}, "not an option for comparing"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(gpufpm.Error, match=message):
        gpufpm.compare(data, min_count=9, **options)


def test_nothing_frequent_is_an_empty_table_and_an_explosion_names_its_group():
    with pytest.warns(gpufpm.GpufpmWarning, match="in any group"):
        nothing = gpufpm.compare(TWO.data, min_count=9999)
    assert (len(nothing), nothing.to_arrow().num_columns) == (0, 10)
    with pytest.raises(gpufpm.TooLargeError, match="group 'Malta', which has 1 of the baskets"):
        gpufpm.compare({"France": [[1], [2]], "Malta": [range(60)]}, min_support=0.5)


def test_a_comparison_holds_its_own_rows():
    found = gpufpm.compare({"a": [["jam", "tea"]], "b": [["tea"]]}, min_count=1)
    assert found[0] in found and found[0] not in found[1:]
