"""Fisher's test and its corrections against SciPy and the definitions."""

from functools import partial

import numpy as np
import oracle
import pytest
import rule_oracle
from scipy import stats

import gpufpm
from gpufpm.model.families import Scope, SearchFamily
from gpufpm.statistics.fisher import fisher, within_levels

BASKETS = oracle.random_baskets(5, 150, 9, longest=5)


ADJUST = {"holm": partial(rule_oracle.adjusted, "holm"), "bh": stats.false_discovery_control}


def test_every_small_table_is_exact():
    n = 14
    sides = [(a, c) for a in range(n + 1) for c in range(n + 1)]
    tables = [(x, a, c) for a, c in sides for x in range(max(a + c - n, 0), min(a, c) + 1)]
    expected = [rule_oracle.fisher(*table, n) for table in tables]
    np.testing.assert_allclose(fisher(*np.array(tables).T, n), expected, rtol=1e-12)


@pytest.mark.parametrize(("n", "tolerance"), [(1_000, 1e-10), (100_000, 1e-8), (10**7, 1e-6)])
def test_large_tables_match_scipy(n, tolerance):
    rng = np.random.default_rng(n)
    a, c = (n * rng.random((2, 100)) ** 3).astype(np.int64) + 1
    law = stats.hypergeom(n, a, c)
    mean = a * c / n
    spread = np.sqrt(mean * (1 - a / n) * (1 - c / n))
    x = np.clip((mean + spread * rng.uniform(-8, 25, 100)).astype(np.int64), *law.support())
    np.testing.assert_allclose(fisher(x, a, c, n), law.sf(x - 1), rtol=tolerance)


@pytest.mark.parametrize(("a", "c"), [(2**30, 2**30), (3, 2**30), (90, 2**31 - 9), (10**5, 10**8)])
def test_tables_of_the_greatest_total_weight_keep_their_digits(a, c):
    """Against the probabilities relative to that of the mean, which need no factorial."""
    n, mean = 2**31 - 1, a * c // (2**31 - 1)
    x = np.arange(max(a + c - n, mean - 200_000, 0), min(a, mean + 200_000) + 1)
    ratios = (a - x[:-1]) * (c - x[:-1]) / ((x[:-1] + 1) * (n - a - c + x[:-1] + 1))
    below, above = np.split(ratios, [mean - x[0]])
    probabilities = np.concatenate([(1 / below[::-1]).cumprod()[::-1], [1], above.cumprod()])
    tails = probabilities[::-1].cumsum()[::-1] / probabilities.sum()
    some = np.flatnonzero(tails > (1e-30 if len(x) > 100 else 0))
    some = some[:: len(some) // 40 + 1]
    found = fisher(*np.broadcast_arrays(x[some], a, c), n)
    np.testing.assert_allclose(found, tails[some], rtol=1e-9)


def test_p_values_are_those_of_scipys_one_sided_test():
    rules = gpufpm.find_rules(BASKETS, min_count=8, min_confidence=0.3, p_values=True)
    assert len(rules) > 20
    assert rules.to_arrow().column_names[-1] == "p_value"
    for rule in rules:
        x, a, c = rule.count, rule.antecedent_count, rule.consequent_count
        table = [[x, a - x], [c - x, len(BASKETS) - a - c + x]]
        expected = stats.fisher_exact(table, alternative="greater").pvalue
        assert rule.p_value == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("correction", ADJUST)
@pytest.mark.parametrize("filters", [{}, {"min_confidence": 0.5}, {"prune": True}])
@pytest.mark.parametrize(
    "sides",
    [
        {},
        {"max_consequent_len": 1},
        {"antecedent": range(6), "consequent": range(3, 8)},
        {"consequent_includes": [1]},
    ],
)
def test_corrections_follow_their_definitions(monkeypatch, correction, filters, sides):
    monkeypatch.setattr("gpufpm.rules.subset_walk._STEP_SETS", range(30, 30))
    options = {"min_confidence": 0, "correction": correction, **filters, **sides}
    rules = gpufpm.find_rules(BASKETS * 2, min_count=6, device="host", **options)
    for level in 1e-6, 0.001, 0.05, 0.7:
        expected = rule_oracle.rules(BASKETS * 2, {"min_count": 6}, max_p_value=level, **options)
        assert rule_oracle.as_dict(rules.filter(max_p_value=level)) == expected
    assert 0 < len(expected) < len(rules)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("named", "required"), [(None, []), (None, [0]), ([1], []), (range(6), []), (range(5), [0, 2])]
)
def test_the_shares_of_all_sets_add_up_to_one_at_most(seed, named, required):
    baskets = oracle.random_baskets(seed, 40, 10, longest=7)
    counts = oracle.all_counts(baskets)
    sets = [s for s in counts if s and set(required) <= s <= set(named or s)]
    family = SearchFamily.of_baskets(np.bincount(list(map(len, baskets))))
    scope = Scope(len(named or ()), len(required))
    lengths, held = np.array([(len(s), counts[s]) for s in sets]).T
    least = 0.01 if required else 0.7  # little goes to waste
    assert least < (1 / family.of_sets(lengths, held, scope)).sum() <= 1 + 1e-12


@pytest.mark.parametrize("correction", [None, "holm"])
def test_top_chooses_among_the_significant_rules(correction):
    options = {"min_count": 3, "min_confidence": 0, "correction": correction, "max_p_value": 0.001}
    significant = list(gpufpm.find_rules(BASKETS, **options).sorted("support"))
    best = gpufpm.find_rules(BASKETS, top=5, by="support", **options)
    assert list(best) == [rule for rule in significant if rule.count >= significant[4].count]
    assert max(rule.adjusted_p_value or rule.p_value for rule in significant) <= 0.001


@pytest.mark.parametrize("correction", ADJUST)
def test_given_rules_are_their_own_family(correction):
    rules = gpufpm.find_rules(BASKETS[:75], min_count=4, min_confidence=0.5)
    held_out = gpufpm.measure_rules(rules, BASKETS[75:], correction=correction)
    raw = [rule_oracle.fisher(*rule[2:5], 75) for rule in held_out]
    np.testing.assert_allclose(held_out["p_value"], raw, rtol=1e-10)
    np.testing.assert_allclose(held_out["adjusted_p_value"], ADJUST[correction](raw), rtol=1e-10)


@pytest.mark.parametrize("most", [5, 3_000, 1_000_000])
def test_bounds_decide_as_the_p_value_does(most):
    rng = np.random.default_rng(most)
    total = rng.integers(1, most + 1, 500)
    first, second = rng.integers(0, total + 1, (2, 500))
    mean = first * second / total
    spread = np.sqrt(mean * (1 - first / total) * (1 - second / total))
    both = (mean + spread * rng.normal(2, 4, 500)).round().astype(np.int64)
    both = both.clip(np.maximum(first + second - total, 0), np.minimum(first, second))
    p_values = fisher(both, first, second, total)
    for levels in (p_values * factor for factor in (0.01, 0.99, 1 - 1e-9, 1, 1.01, 100)):
        assert np.array_equal(within_levels(both, first, second, total, levels), p_values <= levels)
