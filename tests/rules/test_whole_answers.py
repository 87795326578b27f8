"""Options that together could drop rules give every rule, or an error that says what to do."""

import oracle
import pytest
import rule_oracle
from rule_oracle import arrows, as_dict

import gpufpm

pytestmark = pytest.mark.filterwarnings("error")

BASKETS = oracle.random_baskets(2, 80, 9, longest=6)
TWINS = oracle.letters(*["abc"] * 5, *["z"] * 5)


def rules_of(data, **options):
    return gpufpm.find_rules(data, **{"min_confidence": 0, **options})


@pytest.mark.parametrize(
    ("mining", "options", "message"),
    [
        ({"target": "closed"}, {"prune": True, "max_consequent_len": 1}, "`prune` drops.*closed"),
        ({"target": "closed"}, {"significant": 0.1, "consequent": "a"}, "`target='frequent'`"),
        ({"target": "maximal"}, {"min_improvement": 0.1}, "`min_improvement` drops.*maximal"),
        ({"min_len": 3}, {"significant": 0.1}, "`significant` drops.*`min_len=3`.*`filter`"),
        ({"target": "generators"}, {}, "no rule of confidence 1.*`max_confidence`"),
        ({"target": "maximal"}, {"antecedent": "a", "consequent": "b"}, "within longer sets"),
        ({"target": "closed"}, {"max_antecedent_len": 1, "max_consequent_len": 1}, "both sides"),
        ({"top_k": 2, "min_len": 2}, {"consequent": ["z", "c"]}, "took the places.*`top`"),
        ({"max_len": 1}, {}, "a rule has two items"),
    ],
)
def test_a_part_of_the_answer_is_refused(mining, options, message):
    mining, options = {"min_count": 2, **mining}, {"min_confidence": 0.5, **options}
    for finder in gpufpm.find_rules, gpufpm.stream_rules:
        for source, how in (TWINS, mining), (gpufpm.mine(TWINS, **mining), {}):
            with pytest.raises(gpufpm.OptionError, match=message):
                finder(source, **how, **options)


@pytest.mark.parametrize("mining", [{"target": "maximal"}, {"target": "closed"}, {"min_len": 3}])
def test_a_filter_does_not_drop_rules_for_shorter_ones_that_are_not_listed(mining):
    with pytest.raises(gpufpm.OptionError, match="in favour of shorter ones"):
        rules_of(TWINS, min_count=1, **mining).filter(prune=True)


@pytest.mark.parametrize("options", [{"prune": True}, {"min_improvement": 0.05}])
def test_closed_sets_give_each_pruned_rule_with_all_that_it_implies(options):
    baskets = [[*basket, *[20] * (0 in basket)] for basket in BASKETS]
    closed = rules_of(baskets, min_count=3, target="closed", **options)
    every = rules_of(baskets, min_count=3, **options)
    assert 0 < len(closed) < len(every)
    for rule in every:
        assert any(
            (other.antecedent, other.count) == (rule.antecedent, rule.count)
            and set(other.consequent) >= set(rule.consequent)
            for other in closed
        )


@pytest.mark.parametrize("threshold", [{"min_count": 4}, {"min_support": 0.05}])
def test_itemsets_give_no_rules_below_their_own_support(threshold):
    with pytest.raises(gpufpm.OptionError, match=r"mined down to a count of 5.*down to 4"):
        rules_of(gpufpm.mine(BASKETS, min_count=5), **threshold)
    listed = gpufpm.count_itemsets([["a", "b"]], TWINS)
    assert arrows(rules_of(listed, **threshold)) == {"a>b", "b>a"}


@pytest.mark.parametrize("ties", [True, False])
@pytest.mark.parametrize("device", [None, "host"])
@pytest.mark.parametrize(
    "sides",
    [
        {},
        {"consequent": [7]},
        {"antecedent": [8], "max_consequent_len": 1},
        {"antecedent": [5, 6, 8], "consequent": [7]},
        {"antecedent_includes": [1, 4]},
        {"max_antecedent_len": 1, "max_consequent_len": 1},
    ],
    ids=str,
)
def test_every_place_of_top_k_goes_to_an_itemset_with_a_wanted_rule(sides, device, ties):
    options = {"top_k": 4, "ties": ties, "device": device, "min_confidence": 0, **sides}
    found = as_dict(gpufpm.find_rules(BASKETS, **options))
    expected = rule_oracle.rules(BASKETS, {"top_k": 4}, **sides)
    assert found.items() <= expected.items() and (found == expected or not ties)
    places = [len({left | right for left, right in rules}) for rules in (found, expected)]
    assert ties or places[0] == min(places[1], 4)
    assert (
        as_dict(rule for part in gpufpm.stream_rules(BASKETS, **options) for rule in part) == found
    )


def test_mined_itemsets_whose_places_went_to_single_items_are_refused():
    itemsets = gpufpm.mine(BASKETS, top_k=10)
    with pytest.raises(gpufpm.OptionError, match="give `top_k` to `find_rules`"):
        rules_of(itemsets)
    assert len(rules_of(itemsets.filter(min_len=2)))
    assert len(rules_of(gpufpm.mine(TWINS, top_k=99))) == 12  # no itemset was cut


def test_the_lengths_that_top_k_implies_are_not_the_user_s():
    options = {"top_k": 4, "antecedent_includes": [1, 4]}
    pruned = rules_of(BASKETS, **options, prune=True)
    assert rules_of(BASKETS, **options).filter(prune=True).equals(pruned)
    with pytest.raises(gpufpm.OptionError, match="has 3 or more, which exceeds `max_len`"):
        rules_of(BASKETS, **options, max_len=2)
