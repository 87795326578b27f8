import inspect
import io

import numpy as np
import oracle
import pandas as pd
import pytest
from mlxtend import frequent_patterns as mlxtend
from mlxtend.preprocessing import TransactionEncoder

from gpufpm import Error, InputError, TooLargeError, compat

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


@pytest.mark.parametrize("name", sorted(set(compat.__all__) - {"TransactionEncoder"}))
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


@pytest.mark.slow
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


def test_a_sparse_frame_may_have_product_numbers_for_columns():
    frame = one_hot(1).set_axis(range(501, 509), axis=1)
    found = compat.apriori(frame.astype("Sparse[bool]"), 0.1, use_colnames=True)
    assert_same(found, mlxtend.apriori(frame, 0.1, use_colnames=True))


@pytest.mark.parametrize("use_colnames", [False, True])
def test_numbered_columns_are_not_taken_for_positions(use_colnames):
    def confidences(frame):
        found = compat.fpgrowth(frame, 0.01, True, use_colnames, max_len=2)
        rules = compat.association_rules(found, len(frame), frame, True, min_threshold=0)
        return sorted(rules["confidence"])

    frame = with_nulls(1)
    assert confidences(frame.set_axis(range(4, -1, -1), axis=1)) == confidences(frame)


@pytest.mark.parametrize("use_colnames", [False, True])
@pytest.mark.parametrize("kind", [frozenset, set, tuple, list])
def test_itemsets_come_back_from_csv(use_colnames, kind):
    frame = one_hot(1, 97, 5).set_axis(["tea, green", "it's", '12"', np.str_("茶"), "{}"], axis=1)
    found = mlxtend.apriori(frame, 0.02, use_colnames=use_colnames)
    saved = found.assign(itemsets=found["itemsets"].map(kind)).to_csv()
    wanted = compat.association_rules(found, min_threshold=2 / 3)
    rules = compat.association_rules(pd.read_csv(io.StringIO(saved)), min_threshold=2 / 3)
    assert (wanted["confidence"] == 2 / 3).any()
    assert_same(rules, wanted)


@pytest.mark.parametrize("cell", ["tea", "tea, jam", "{print(1)}", "'tea'", "{[1]}", np.nan])
def test_a_cell_that_tells_no_items_is_refused(cell):
    with pytest.raises(InputError, match="the column itemsets holds"):
        compat.association_rules(pd.DataFrame({"support": [1.0], "itemsets": [cell]}))


@pytest.mark.parametrize("support_only", [False, True])
def test_too_many_rules_are_refused(support_only, monkeypatch):
    found = compat.fpgrowth(pd.DataFrame([[True] * 15]))
    monkeypatch.setattr("gpufpm.memory._room_in_machine", lambda: 10**8)
    with pytest.raises(TooLargeError, match=r"the rules would take .* `min_threshold`"):
        compat.association_rules(found, support_only=support_only)
    assert len(compat.association_rules(found[:120], support_only=support_only)) == 210
    with pytest.raises(TooLargeError, match="a frame of 262,143 itemsets"):
        compat.fpgrowth(pd.DataFrame([[True] * 18]))


def test_the_encoder_matches():
    baskets = pd.Series([["tea", "jam", "tea"], [], ["rye"], ["jam"]], list("wxyz"))
    ours, theirs = compat.TransactionEncoder(), TransactionEncoder()
    array = theirs.fit(baskets).transform(baskets)
    np.testing.assert_array_equal(ours.fit_transform(iter(baskets)), array, strict=True)
    assert (ours.columns_, ours.columns_mapping_) == (theirs.columns_, theirs.columns_mapping_)
    sparse = ours.transform(baskets, sparse=True)
    assert type(sparse) is type(theirs.transform(baskets, sparse=True))
    np.testing.assert_array_equal(sparse.toarray(), array, strict=True)
    frames = [each.set_output(transform="pandas").transform(baskets) for each in (ours, theirs)]
    pd.testing.assert_frame_equal(*frames)
    for encoded in array, sparse, frames[0]:
        assert ours.inverse_transform(encoded) == theirs.inverse_transform(array)
    with pytest.raises(KeyError, match="no item 'figs'"):
        ours.transform([["figs"]])
    with pytest.raises(TypeError, match="float and str"):
        ours.fit([["tea", np.nan]])
    with pytest.raises(AttributeError, match="call `fit`"):
        compat.TransactionEncoder().transform(baskets)


def test_groceries_match(data_folder):
    frame = pd.read_csv(data_folder / "wild" / "grocery_basket_int.csv").astype(bool)
    itemsets = compat.fpgrowth(frame, 0.01, use_colnames=True)
    assert_same(itemsets, mlxtend.fpgrowth(frame, 0.01, use_colnames=True))
    assert len(compat.association_rules(itemsets, min_threshold=0.5)) == 15
