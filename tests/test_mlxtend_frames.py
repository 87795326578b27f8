"""The frames of mlxtend and `gpufpm.compat`, in the calls that take results."""

import io
import random

import pandas as pd
import pytest
from matplotlib.figure import Figure
from mlxtend import frequent_patterns

import gpufpm
from gpufpm import compat

RNG = random.Random(3)
BASKETS = [
    ["bag", *RNG.sample(["tea", "jam", "rye", "figs"], RNG.randint(1, 3))] for _ in range(70)
]
CELLS = pd.DataFrame([dict.fromkeys(basket, 1) for basket in BASKETS]).notna()
ITEMSETS = gpufpm.mine(BASKETS, min_count=4, device="host")
RULES = gpufpm.find_rules(ITEMSETS, min_confidence=0.31)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:mlxtend")


@pytest.fixture(scope="module", params=[frequent_patterns, compat], ids=["mlxtend", "compat"])
def rules_frame(request):
    itemsets = request.param.apriori(CELLS, min_support=0.05, use_colnames=True)
    return lambda **options: request.param.association_rules(
        itemsets, min_threshold=0.31, **options
    )


def test_rules_are_measured_in_their_order_even_from_csv(rules_frame):
    frame = rules_frame()
    for given in frame, pd.read_csv(io.StringIO(frame.to_csv())):
        measured = gpufpm.measure_rules(given, BASKETS, device="host")
        assert measured.equals(RULES)
        assert list(map(frozenset, measured["antecedent"])) == frame["antecedents"].tolist()


def test_with_the_number_of_baskets_they_are_written_and_drawn(rules_frame, tmp_path):
    for frame in rules_frame(), rules_frame(return_metrics=["support", "confidence", "lift"]):
        gpufpm.write(frame.assign(owner="deli"), path := tmp_path / "a.csv", transactions=70)
        loaded = gpufpm.read_rules(path)
        assert loaded.equals(RULES) and list(loaded.to_pandas())[-2:] == ["kulczynski", "owner"]
    assert gpufpm.read_rules(frame, transactions=70).equals(RULES)
    assert "From 70 baskets" in gpufpm.explore(frame, transactions=70).html
    left, right = Figure().subplots(2)
    gpufpm.plots.rule_scatter(frame, transactions=70, ax=left)
    gpufpm.plots.rule_graph(frame, 2, transactions=70, ax=right)
    assert (left.get_title(), right.get_title()) == (f"{len(RULES)} rules", "Top 2 rules by lift")


def test_itemsets_too():
    frame = frequent_patterns.apriori(CELLS, min_support=0.05, use_colnames=True)
    assert gpufpm.read_itemsets(frame, transactions=70).equals(ITEMSETS)
    assert gpufpm.count_itemsets(frame, BASKETS, device="host").equals(ITEMSETS)


def test_counts_are_never_guessed(rules_frame):
    frame = rules_frame()
    for given, transactions, message in [
        (frame, None, "give the number of baskets as `transactions`"),
        (frame, 71, "no whole number of 71 baskets"),
        (frame.round(3), 70, "leave the supports unrounded"),
        (frame.assign(lift=frame["lift"] * 100), 70, "has the lift .* where its supports give"),
        (rules_frame(support_only=True), 70, "it lacks the antecedent support"),
    ]:
        with pytest.raises(gpufpm.InputError, match=message):
            gpufpm.write(given, io.BytesIO(), transactions=transactions)
