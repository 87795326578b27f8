"""How often the corrections call chance a finding, and how much of what is real they find."""

from functools import cache

import numpy as np
import pytest

import gpufpm

LEVEL = 0.05
SEEDS = range(20)
MOST_ERRING = 3  # of twenty data sets: at the level itself, more would happen once in 60
FREQUENCIES = {"even": np.full(60, 0.03), "skewed": 0.5 / np.arange(1, 61)}
CORRECTIONS = {
    "significant": {"significant": LEVEL},
    "holm": {"correction": "holm", "max_p_value": LEVEL},
    "bh": {"correction": "bh", "max_p_value": LEVEL},
}
shapes = pytest.mark.parametrize("frequencies", FREQUENCIES)


def independent(frequencies, seed, rows=800):
    probabilities = FREQUENCIES[frequencies]
    return np.random.default_rng(seed).random((rows, len(probabilities))) < probabilities


@cache
def noise(frequencies, seed):
    return gpufpm.read(independent(frequencies, seed))


def findings(data, **options):
    return gpufpm.find_rules(data, device="host", **{"min_confidence": 0, **options})


@pytest.mark.slow
@shapes
@pytest.mark.parametrize(
    "options",
    [
        {"min_count": 4},
        {"min_count": 2, "min_confidence": 0.5, "min_lift": 5},
        {"top_k": 5},
        {"min_count": 3, "target": "closed"},
        {"min_count": 3, "target": "maximal"},
        {"min_count": 2, "min_len": 3},
        {"min_count": 3, "include": [20]},
        {"min_count": 3, "consequent": [20]},
        {"min_count": 3, "antecedent": range(30), "consequent": range(20, 50)},
        {"min_count": 2, "antecedent_includes": [20], "max_consequent_len": 1},
    ],
    ids=lambda options: "-".join(options),
)
def test_independent_items_rarely_give_a_rule(frequencies, options):
    erring = dict.fromkeys(CORRECTIONS, 0)
    if options.get("target") == "maximal" or "min_len" in options:
        del erring["significant"]  # it is refused there
    uncorrected = 0
    for seed in SEEDS:
        data = noise(frequencies, seed)
        rules = findings(data, **options)  # test_corrected_values.py: a filter gives the same
        uncorrected += bool(rules.filter(max_p_value=LEVEL))
        erring["holm"] += bool(rules.filter(**CORRECTIONS["holm"]))
        erring["bh"] += bool(rules.filter(**CORRECTIONS["bh"]))
        if "significant" in erring:
            erring["significant"] += bool(findings(data, **options, significant=LEVEL))
    assert max(erring.values()) <= MOST_ERRING, erring
    assert uncorrected > MOST_ERRING or "top_k" in options


@shapes
@pytest.mark.parametrize("name", CORRECTIONS)
def test_nor_do_counted_rows_that_are_filtered_afterwards(frequencies, name):
    erring = 0
    for seed in SEEDS:
        rows, repeats = np.unique(independent(frequencies, seed), axis=0, return_counts=True)
        rules = findings(gpufpm.read(rows, weights=repeats), min_count=4)
        erring += bool(rules.filter(min_lift=3, top=1, by="lift", **CORRECTIONS[name]))
    assert erring <= MOST_ERRING


def planted(frequencies, seed):
    """Five pairs, of which the first item brings the second in half of its baskets."""
    cells, pairs = independent(frequencies, seed, 2000), [(i, i + 30) for i in range(4, 14, 2)]
    brings = np.random.default_rng([seed, 1]).random(cells.shape) < 0.5
    for first, second in pairs:
        cells[:, second] |= cells[:, first] & brings[:, first]
    return gpufpm.read(cells), pairs


@shapes
@pytest.mark.parametrize("name", CORRECTIONS)
def test_planted_rules_are_found_and_false_ones_stay_rare(frequencies, name):
    false_shares = []
    for seed in SEEDS[:10]:
        data, pairs = planted(frequencies, seed)
        rules = findings(data, min_count=4, **CORRECTIONS[name])
        assert all(([first], [second]) in rules for first, second in pairs)
        links = {*pairs, *((second, first) for first, second in pairs)}
        false = [
            not any((left, right) in links for left in rule.antecedent for right in rule.consequent)
            for rule in rules
        ]
        false_shares.append(np.mean(false) if name == "bh" else any(false))
    assert np.mean(false_shares) <= (LEVEL if name == "bh" else 0.2)


@shapes
def test_weak_rules_are_found_more_often_than_with_equal_shares_for_all_pairs_of_sides(frequencies):
    ours = theirs = 0
    for seed in SEEDS:
        cells = independent(frequencies, seed, 2000)
        brings = np.random.default_rng([seed, 1]).random((2000, 10)) < 0.13
        cells[:, 30:40] |= cells[:, 10:20] & brings
        itemsets = gpufpm.mine(cells, min_count=3, device="host")
        rules = gpufpm.find_rules(itemsets, min_confidence=0, correction="holm").filter(max_len=2)
        real = rules[[rule.consequent[0] - rule.antecedent[0] == 20 for rule in rules]]
        ours += (real["adjusted_p_value"] <= LEVEL).sum()
        theirs += (real["p_value"] * len(itemsets) ** 2 <= LEVEL).sum()
    assert ours >= 1.5 * theirs > 0


def test_most_of_the_rules_of_real_baskets_survive(data_folder):
    rules = findings(data_folder / "wild" / "groceries.csv", min_count=50)
    kept = [len(rules.filter(**options)) for options in CORRECTIONS.values()]
    assert (len(rules), kept) == (2962, [1128, 1804, 2482])


def in_groups(cells, sizes):
    parts = np.split(cells, np.cumsum(sizes)[:-1])
    return {f"g{number:02}": gpufpm.read(part) for number, part in enumerate(parts)}


@pytest.mark.slow
@shapes
@pytest.mark.parametrize(
    ("sizes", "threshold"),
    [
        ((400, 400), {"min_count": 6}),
        ((780, 20), {"min_support": 0.1}),
        ((399, 399, 2), {"min_support": 0.2}),
        ((200, 200, 200, 200), {"top_k": 3, "min_len": 2}),
        ((700, 60, 20, 10, 7, 3), {"min_count": 2, "max_len": 2}),
    ],
    ids=str,
)
def test_groups_that_are_alike_rarely_differ(frequencies, sizes, threshold):
    erring = {"holm": 0, "bh": 0}
    for seed in SEEDS:
        groups = in_groups(independent(frequencies, seed), sizes)
        for name in erring:
            found = gpufpm.compare(groups, device="host", correction=name, **threshold)
            erring[name] += (found["adjusted_p_value"] <= LEVEL).any()
    assert max(erring.values()) <= MOST_ERRING, erring


@shapes
@pytest.mark.parametrize("sizes", [(1000, 1000), (600, 700, 700), (200, 1797, 3)], ids=str)
def test_a_real_difference_is_found(frequencies, sizes):
    for seed in SEEDS[:5]:
        cells = independent(frequencies, seed, 2000)
        cells[: sizes[0], 9] |= np.random.default_rng([seed, 1]).random(sizes[0]) < 0.2
        groups = in_groups(cells, sizes)
        assert [9] in gpufpm.compare(groups, min_count=5, max_p_value=LEVEL, device="host")
