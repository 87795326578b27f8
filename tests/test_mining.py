"""`mine`, `stream` and `count`: the cases that other miners get wrong, and wrong options."""

import pickle

import oracle
import pytest
from oracle import letters

import gpufpm

D = letters("abc", "abc", "ab", "ac", "bd", "d")
WAYS = {name: {"algorithm": name} for name in ("eclat", "apriori", "gnvdf")}
WAYS["host"] = {"device": "host"}


@pytest.fixture(params=WAYS)
def way(request):
    return WAYS[request.param]


def words(result):
    return {"".join(items): count for items, count in result}


def test_every_target(way):
    def found(**options):
        return words(gpufpm.mine(D, **options, **way))

    assert found(min_count=2) == dict(a=4, b=4, c=3, d=2, ab=3, ac=3, bc=2, abc=2)  # noqa: C408
    assert set(found(min_count=2, target="closed")) == {"a", "b", "d", "ab", "ac", "abc"}
    assert set(found(min_count=2, target="maximal")) == {"d", "abc"}
    assert set(found(min_count=2, target="generators")) == {"a", "b", "c", "d", "ab", "bc"}
    assert set(found(top_k=3)) == {"a", "b", "c", "ab", "ac"}
    assert set(found(min_count=2, include="c", exclude="b")) == {"c", "ac"}


def test_a_support_on_the_threshold_is_frequent(way):
    baskets = letters(*["ab"] * 7, *["a"] * 20, *["b"] * 20, *["z"] * 53)
    assert words(gpufpm.mine(baskets, min_support=0.07, **way))["ab"] == 7
    assert words(gpufpm.mine(letters(*"xxxxxy"), min_support=5 / 6, **way)) == {"x": 5}


def test_items_in_every_basket(way):
    baskets = letters("pq", "pq", "pq")
    assert words(gpufpm.mine(baskets, min_support=1, **way)) == {"p": 3, "q": 3, "pq": 3}
    for target in ("closed", "maximal"):
        assert words(gpufpm.mine(baskets, min_support=1, target=target, **way)) == {"pq": 3}


def test_a_hub_among_many_rare_items(way):
    baskets = [[-1, own] for own in range(200_000)]
    assert list(gpufpm.mine(baskets, min_count=2, **way)) == [((-1,), 200_000)]


def test_one_long_basket_twice(way):
    baskets, options = [range(40)] * 2, {"min_count": 2, **way}
    assert sum(gpufpm.count(baskets, **options).values()) == 2**40 - 1
    with pytest.raises(gpufpm.TooLargeError, match=r"set `max_len`, set `target=.*count.*stream"):
        gpufpm.mine(baskets, **options)
    assert len(gpufpm.mine(baskets, max_len=2, **options)) == 820
    assert len(gpufpm.mine(baskets, target="closed", **options)) == 1
    assert len(gpufpm.mine([range(12)] * 2, **options)) == 4095


def test_huge_item_ids(way):
    baskets = [[2**62, 7], [2**62]]
    assert dict(gpufpm.mine(baskets, min_count=1, **way)) == {(7,): 1, (2**62,): 2, (7, 2**62): 1}


@pytest.mark.parametrize("baskets", [[], [[], []]])
def test_empty_data(way, baskets):
    for options in {"min_support": 0.5}, {"top_k": 3}:
        assert gpufpm.count(baskets, **options, **way) == {}
        result = gpufpm.mine(baskets, **options, **way)
        assert (len(result), result.run.transactions) == (0, len(baskets))
        assert [len(batch) for batch in gpufpm.stream(baskets, **options, **way)] == [0]


def test_an_empty_result_has_its_columns_and_a_hint(way):
    with pytest.warns(gpufpm.GpufpmWarning, match="is in 4 of 6"):
        result = gpufpm.mine(D, min_support=0.9, **way)
    assert result.to_arrow().column_names == ["items", "count", "support"]


def test_one_order_on_every_algorithm(way):
    baskets = oracle.random_baskets(0, 200, 20)
    wanted = [(tuple(sorted(s)), count) for s, count in oracle.itemsets(baskets, 3).items()]
    wanted.sort(key=lambda pair: (-pair[1], len(pair[0]), pair[0]))
    assert list(gpufpm.mine(baskets, min_count=3, **way).sorted()) == wanted
    batches = gpufpm.stream(baskets, min_count=3, **way)
    assert sorted(pair for batch in batches for pair in batch) == sorted(wanted)


def test_the_facts_of_a_run():
    result = gpufpm.mine([*D, []], top_k=3)
    run = result.run
    assert (run.transactions, run.min_count, run.algorithm, run.found) == (7, 3, "eclat", 5)
    assert run.seconds["search"] > 0
    assert repr(result) == "<Itemsets: 5 frequent, count >= 3 of 7 transactions>"
    assert result.sorted().to_arrow().to_pylist()[0] == dict(items=["a"], count=4, support=4 / 7)  # noqa: C408
    assert list(pickle.loads(pickle.dumps(result))) == list(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give `min_support`, `min_count` or `top_k`"),
        ({"min_support": 5}, "fraction.*`min_count`"),
        ({"min_support": 0}, "fraction"),
        ({"min_support": float("nan")}, "fraction"),
        ({"min_count": 0.5}, "whole number"),
        ({"min_count": True}, "whole number"),
        ({"min_count": 1, "min_support": 0.5}, "not both"),
        ({"min_suport": 0.5}, "did you mean `min_support`"),
        ({"min_count": 1, "target": "close"}, "one of frequent, closed"),
        ({"min_count": 1, "min_len": 3, "max_len": 2}, "exceeds"),
        ({"top_k": 2, "target": "maximal"}, "only at a threshold"),
        ({"min_count": 1, "include": ["a", "b"], "max_len": 1}, "more items than"),
        ({"min_count": 1, "include": "a", "exclude": "a"}, "in both"),
        ({"min_count": 1, "include": "A"}, "the nearest is 'a'"),
        ({"min_count": 1, "threads": 8}, "need `algorithm="),
        ({"min_count": 1, "memory": "lots"}, "such as '2GB'"),
    ],
)
def test_wrong_options_name_their_cause(options, message):
    for call in gpufpm.mine, gpufpm.stream, gpufpm.count:
        with pytest.raises(gpufpm.OptionError, match=message):
            call(D, **options)


def test_a_warning_points_at_the_caller_from_any_depth():
    with pytest.warns(gpufpm.GpufpmWarning) as caught:
        gpufpm.mine(gpufpm.scan([["tea", "Tea"]], fold_labels=True), min_count=2, device="host")
    assert [each.filename for each in caught] == [__file__] * 2


def test_a_stream_can_be_joined_as_it_comes():
    baskets = oracle.random_baskets(1, 40, 7)
    whole = gpufpm.Itemsets.concatenate(gpufpm.stream(baskets, min_count=3))
    assert len(whole) and whole.equals(gpufpm.mine(baskets, min_count=3))


def test_a_result_is_not_taken_for_baskets_or_for_another_kind():
    baskets = [["jam", "tea"], ["jam", "tea"], ["tea"]]
    comparison = gpufpm.compare({"a": baskets, "b": baskets}, min_count=1)
    rules = gpufpm.find_rules(baskets, min_count=1, min_confidence=0)
    for result in comparison, rules:
        with pytest.raises(gpufpm.InputError, match="baskets are needed here"):
            gpufpm.mine(result, min_count=1)
    with pytest.raises(gpufpm.InputError, match="give itemsets, not Rules"):
        gpufpm.count_itemsets(rules, baskets)
    assert sorted(gpufpm.count_itemsets(comparison, baskets).counts) == [2, 2, 3]
