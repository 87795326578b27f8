import inspect

import numpy as np
import oracle
import pandas as pd
import pytest
from mlxtend import frequent_patterns as mlxtend

from gpufpm import Error, compat

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::RuntimeWarning", "ignore:null_values"
)
miners = pytest.mark.parametrize("name", ["apriori", "fpgrowth", "fpmax", "hmine"])
METRICS = inspect.signature(mlxtend.association_rules).parameters["return_metrics"].default


def one_hot(seed, rows=64, items=8):
    baskets = oracle.random_baskets(seed, rows, items)
    cells = [[item in basket for item in range(items)] for basket in baskets]
    return pd.DataFrame(cells, columns=[f"item {items - item}" for item in range(items)])


def with_nulls(seed):
    frame = one_hot(seed, 16, 5).astype(float)
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.15)


def assert_same(ours, theirs):
    """The same columns, dtypes and rows, in any order."""

    def ordered(frame):
        sets = [name for name in ("itemsets", "antecedents", "consequents") if name in frame]
        assert all(type(cell) is frozenset for name in sets for cell in frame[name])
        keys = [[sorted(map(str, cell)) for cell in row] for row in frame[sets].to_numpy()]
        return frame.iloc[sorted(range(len(keys)), key=keys.__getitem__)].reset_index(drop=True)

    pd.testing.assert_frame_equal(ordered(ours), ordered(theirs), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", compat.__all__)
def test_signatures_match(name):
    ours, theirs = (
        [
            (parameter.name, parameter.default, parameter.kind)
            for parameter in inspect.signature(getattr(module, name)).parameters.values()
        ]
        for module in (compat, mlxtend)
    )
    assert ours == theirs


@miners
@pytest.mark.parametrize("dtype", [bool, int, float, "Sparse[bool]", "Sparse[int]"])
@pytest.mark.parametrize(
    "options", [{}, {"use_colnames": True}, {"max_len": 2, "min_support": 0.3}]
)
def test_itemsets_match(name, dtype, options):
    arguments = {"df": one_hot(1).astype(dtype), "min_support": 0.1, **options}
    theirs = getattr(mlxtend, name)(**arguments)
    if name == "hmine":  # its supports are Python objects
        theirs = theirs.astype({"support": float})
    assert len(theirs)
    assert_same(getattr(compat, name)(**arguments), theirs)


def test_apriori_keeps_its_order_and_any_column_names():
    frame = one_hot(2).set_axis([5, "b", (1, 2), 0.5, " a ", "A", "a", 1], axis=1)
    frame.index = frame.index[::-1]
    pd.testing.assert_frame_equal(
        compat.apriori(frame, 0.1, True), mlxtend.apriori(frame, 0.1, True)
    )


def test_nullable_columns_are_read():
    assert_same(compat.apriori(one_hot(1).astype("boolean"), 0.1), mlxtend.apriori(one_hot(1), 0.1))
    frame = with_nulls(1)
    ours = compat.fpgrowth(frame.astype("boolean"), 0.2, null_values=True)
    assert_same(ours, mlxtend.fpgrowth(frame, 0.2, null_values=True))


@miners
@pytest.mark.filterwarnings("error::gpufpm.GpufpmWarning")
@pytest.mark.parametrize(
    "frame", [pd.DataFrame(np.eye(3, dtype=bool)), pd.DataFrame(), one_hot(1)[:0]]
)
def test_nothing_frequent_is_an_empty_frame(name, frame):
    pd.testing.assert_frame_equal(
        getattr(compat, name)(frame, 0.9), mlxtend.apriori(pd.DataFrame([[False]]), 0.9)
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("use_colnames", [False, True])
def test_null_values_match(seed, use_colnames):
    frame = with_nulls(seed)
    for name in ("fpmax", "fpgrowth"):
        itemsets = getattr(mlxtend, name)(frame, 0.3, True, use_colnames)
        assert_same(getattr(compat, name)(frame, 0.3, True, use_colnames), itemsets)
    known = set(itemsets["itemsets"])  # with missing cells, a subset may have been dropped
    whole = [
        all(other in known for other in oracle.all_counts([s]) if other)
        for s in itemsets["itemsets"]
    ]
    arguments = itemsets[whole], len(frame), frame, True, "confidence", 0.41
    theirs = mlxtend.association_rules(*arguments)
    assert len(theirs)
    assert_same(compat.association_rules(*arguments), theirs)


@pytest.mark.parametrize("metric", METRICS)
def test_rules_match_by_every_metric(metric):
    itemsets = mlxtend.fpgrowth(one_hot(3, 61).assign(always=True), 0.2, use_colnames=True)
    threshold = {"lift": 1.013, "conviction": 1.013, "leverage": 0.003}.get(metric, 0.303)
    arguments = {"df": itemsets, "metric": metric, "min_threshold": threshold}
    theirs = mlxtend.association_rules(**arguments)
    assert len(theirs)
    assert_same(compat.association_rules(**arguments), theirs)


@pytest.mark.parametrize(
    "options",
    [
        {"num_itemsets": 64, "min_threshold": 0.61},
        {"return_metrics": ["lift", "support"], "min_threshold": 0.61},
        {"min_threshold": 2},
        {"support_only": True, "min_threshold": 0.2},
        {"support_only": True, "min_threshold": 0.2, "return_metrics": ["lift"]},
        {"support_only": True},
    ],
)
def test_rule_options_match(options):
    miner = mlxtend.fpmax if options.get("support_only") else mlxtend.apriori
    itemsets = miner(one_hot(1), 0.1)
    theirs = mlxtend.association_rules(itemsets, **options)
    assert_same(compat.association_rules(itemsets, **options), theirs)


def test_rules_from_supports_that_are_no_counts():
    itemsets = pd.DataFrame({"itemsets": [[1], [2], [1, 2]], "support": np.sqrt([0.5, 0.3, 0.2])})
    theirs = mlxtend.association_rules(itemsets, min_threshold=0.1)
    assert_same(compat.association_rules(itemsets, min_threshold=0.1), theirs)


def test_what_lies_on_a_threshold_is_kept():
    frame = pd.DataFrame([[1, 1]] * 7 + [[1, 0], [0, 1]] * 20 + [[0, 0]] * 53)
    assert frozenset({0, 1}) in set(compat.fpgrowth(frame, 0.07)["itemsets"])
    itemsets = compat.apriori(pd.DataFrame([[1, 1]] * 4 + [[1, 0], [0, 0]]), 0.1)
    assert list(compat.association_rules(itemsets, min_threshold=0.8)["confidence"]) == [0.8, 1]


def assert_same_error(name, *arguments, **options):
    with pytest.raises((ValueError, TypeError, KeyError)) as theirs:
        getattr(mlxtend, name)(*arguments, **options)
    with pytest.raises(theirs.type) as ours:
        getattr(compat, name)(*arguments, **options)
    assert isinstance(ours.value, Error)


@miners
def test_miners_raise_the_same_errors(name):
    for support in (0, -1, 1.5):
        assert_same_error(name, one_hot(1), support)
    assert_same_error(name, one_hot(1) * 2)
    assert_same_error(name, (one_hot(1) * 2).astype("Sparse[int]"))
    assert_same_error(name, pd.DataFrame({"a": ["yes", "no"]}))
    assert_same_error(name, with_nulls(1))
    assert_same_error(name, one_hot(1).set_axis(range(1, 9), axis=1).astype("Sparse[bool]"))


def test_rules_raise_the_same_errors():
    itemsets = mlxtend.apriori(one_hot(1), 0.1)
    assert_same_error("association_rules", itemsets[:0])
    assert_same_error("association_rules", itemsets[["support"]])
    assert_same_error("association_rules", itemsets[1:])
    assert_same_error("association_rules", itemsets, metric="fun")
    assert_same_error("association_rules", itemsets, min_threshold=0, return_metrics=["fun"])
    assert_same_error("association_rules", itemsets, 64, null_values=True)
    assert_same_error("association_rules", itemsets, df_orig=with_nulls(1), null_values=True)
    assert_same_error("association_rules", itemsets, df_orig=with_nulls(1))


def test_groceries_match(data_folder):
    frame = pd.read_csv(data_folder / "wild" / "grocery_basket_int.csv").astype(bool)
    itemsets = compat.fpgrowth(frame, 0.01, use_colnames=True)
    assert_same(itemsets, mlxtend.fpgrowth(frame, 0.01, use_colnames=True))
    assert len(compat.association_rules(itemsets, min_threshold=0.5)) == 15
