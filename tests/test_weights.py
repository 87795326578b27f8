"""A row with a weight is so many baskets: every answer equals that of the repeated rows."""

import random
from fractions import Fraction

import numpy as np
import oracle
import pytest
import rule_oracle

import gpufpm
from gpufpm.engines import budget
from gpufpm.model.weighted import weighted
from gpufpm.rules.measures import Counts, measures

pytestmark = pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")
LIMIT = 2**31 - 1
TARGETS = ["frequent", "closed", "maximal", "generators"]
WAYS = [
    {},
    {"algorithm": "apriori"},
    {"algorithm": "gnvdf"},
    {"device": "host"},
    {"algorithm": "apriori", "verify": "tidlists"},
    {"algorithm": "gnvdf", "verify": "tidlists"},
    {"algorithm": "gnvdf", "device": "host"},
]
ROWS = oracle.random_baskets(3, 70, 8, longest=5)
WEIGHTS = random.Random(3).choices([0, 1, 1, 2, 5, 12], k=len(ROWS))
REPEATED = [row for row, weight in zip(ROWS, WEIGHTS, strict=True) for _ in range(weight)]


def weigh(rows, weights):
    return gpufpm.read(rows, weights=weights)


def random_job(seed, target):
    """Weights that are small, all alike, or add up to the limit."""
    rng = random.Random(f"{target}{seed}")
    rows = oracle.random_baskets(seed, rng.choice([12, 70, 150]), rng.choice([5, 12]), longest=6)
    if rng.random() < 0.3:
        rows = [[*row, 99] for row in rows]
    kinds = [0, 0, 1, 2, 3, 7], [0, 4], range(1, 1001), [0, 1, *range(2**23, 2**23 + 9)]
    weights = rng.choices(kinds[seed % 4], k=len(rows))
    if seed % 4 == 3:
        weights[rng.randrange(len(rows))] += LIMIT - sum(weights)
    counts = sorted(oracle.all_counts(rows, weights).values())
    options = {"target": target, "min_count": max(rng.choice(counts[: len(counts) * 9 // 10]), 1)}
    wanted, unwanted = rng.sample(sorted({item for row in rows for item in row}), 2)
    extras = {"top_k": rng.choice([1, 8, 60]), "min_len": 2, "max_len": 3}
    extras |= {"include": [wanted], "exclude": [unwanted]}
    return rows, weights, options | {k: value for k, value in extras.items() if rng.random() < 0.3}


def check(rows, weights, options, **means):
    expected, data = oracle.itemsets(rows, weights=weights, **options), weigh(rows, weights)
    found = gpufpm.mine(data, **options, **means)
    assert oracle.as_dict(found) == expected
    assert found.run.transactions == sum(weights)
    assert gpufpm.count(data, **options, **means) == oracle.sizes(expected)


@pytest.mark.parametrize("target", TARGETS)
def test_the_search(shape, target):
    for seed in range(8):
        check(*random_job(seed, target))


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS[1:], ids=lambda way: "-".join(way.values()))
def test_the_level_wise_miners(shape, way):
    for seed in range(4 * WAYS.index(way), 4 * WAYS.index(way) + 4):
        for target in TARGETS:
            check(*random_job(seed, target), **way)


@pytest.mark.parametrize("way", WAYS[:3], ids=["eclat", "apriori", "gnvdf"])
def test_two_devices(way):
    device = gpufpm.devices()[0]
    for seed, target in enumerate(TARGETS):
        pair = [device, gpufpm.Device(device.handle, device.index)]
        check(*random_job(seed, target), device=pair, **way)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("share", [0.3, 0.8])
def test_data_in_parts(monkeypatch, target, share):
    """From roots that must all be summed to a few large groups."""
    for seed in range(4):
        rows, weights, options = random_job(int(100 * share) + seed, target)
        room = int(share * budget.weight_of(weighted(gpufpm.read(rows).baskets, np.array(weights))))
        monkeypatch.setattr(budget, "capacity", lambda _, room=room: max(room, 400))
        check(rows, weights, options, **WAYS[(seed + TARGETS.index(target)) % 4])


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS[:4], ids=["eclat", "apriori", "gnvdf", "host"])
def test_counts_at_the_limit(shape, way):
    rows = oracle.letters("abc", "ab", "ac", "abcd")
    for weights in [LIMIT - 2, 1, 1, 0], [0, LIMIT, 0, 0], [2**30, 2**29, 2**29 - 2, 1]:
        for target in TARGETS:
            for least in 1, 2**30 + 1, LIMIT, LIMIT + 1:
                check(rows, weights, {"min_count": least, "target": target}, **way)
        check(rows, weights, {"top_k": 3}, **way)


def test_weights_past_the_limit_are_refused():
    with pytest.raises(gpufpm.InputError, match="2,147,483,648, and the limit is 2,147,483,647"):
        weigh([[1], [2]], [LIMIT, 1])


@pytest.mark.parametrize("way", WAYS[:4], ids=["eclat", "apriori", "gnvdf", "host"])
def test_rows_without_weight_are_no_baskets(way):
    for target in TARGETS:
        check([[1, 2], [2, 3]], [0, 0], {"min_count": 1, "target": target}, **way)
        check([[1, 2], [], [3]], [4, 0, 0], {"min_count": 1, "target": target}, **way)
    wide = weigh([range(60), range(60), [0, 1]], [0, 0, 3])
    assert gpufpm.count(wide, min_support=0.1, **way) == {1: 2, 2: 1}


@pytest.mark.parametrize(
    "options",
    [
        {"correction": "holm"},
        {"target": "closed", "min_improvement": 0.01},
        {"target": "maximal", "p_values": True},
        {"significant": 0.2},
        {"prune": True, "consequent": [0, 1], "top": 9, "by": "lift"},
    ],
)
def test_rules(options):
    options = {"min_support": 0.03, "min_confidence": 0.2, **options}
    found, expected = (gpufpm.find_rules(d, **options) for d in (weigh(ROWS, WEIGHTS), REPEATED))
    assert len(expected)
    assert list(found.sorted()) == list(expected.sorted())


def test_rules_are_measured_and_covered_as_by_brute_force():
    data = weigh(ROWS, WEIGHTS)
    rules = gpufpm.find_rules(data, min_count=9, min_confidence=0.4)
    expected = rule_oracle.rules(REPEATED, {"min_count": 9}, min_confidence=0.4)
    assert rule_oracle.as_dict(rules) == expected
    pairs = [(rule.antecedent, rule.consequent) for rule in rules]
    measured = gpufpm.measure_rules(pairs, data, p_values=True)
    assert rule_oracle.as_dict(measured) == expected
    for rule in measured:
        table = rule.count, rule.antecedent_count, rule.consequent_count, len(REPEATED)
        assert rule.p_value == pytest.approx(rule_oracle.fisher(*table), rel=1e-9)
    cover = [(rule_oracle.sides(rule), rule.newly_covered) for rule in rules.cover(data)]
    assert cover == rule_oracle.cover(expected, REPEATED)


def test_measures_of_huge_counts_are_rounded_once():
    rng = random.Random(0)
    sides = [
        [rng.choice([rng.randint(1, LIMIT), LIMIT - 1, LIMIT]) for _ in "ac"] for _ in range(300)
    ]
    tables = [(rng.randint(max(a + c - LIMIT, 1), min(a, c)), a, c) for a, c in sides]
    found = measures(rule_oracle.MEASURES, Counts(*np.array(tables).T), LIMIT)
    for name, column in found.items():
        assert column.tolist() == [rule_oracle.measures(*each, LIMIT)[name] for each in tables]


def test_improvement_and_saved_results_at_the_limit(tmp_path):
    rows = oracle.letters("abc", "ab", "ac", "bc", "a", "")
    weights = [500_000_003, 400_000_009, 300_000_007, 200_000_033, 700_000_001]
    data = weigh(rows, [*weights, LIMIT - sum(weights)])
    rules = gpufpm.find_rules(data, min_count=1, min_confidence=0, min_improvement=-1)
    counts = oracle.all_counts(rows, data.weights.tolist())
    assert len(rules) == 12
    for rule in rules:
        left, right = rule_oracle.sides(rule)
        parts = left, frozenset(), *rule_oracle.proper_subsets(left)
        own, *rivals = (Fraction(counts[part | right], counts[part]) for part in parts)
        assert rule.improvement == float(own - max(rivals))
    itemsets = gpufpm.mine(data, min_count=1)
    for suffix in "csv", "jsonl", "parquet":
        gpufpm.write(rules, tmp_path / f"rules.{suffix}")
        assert gpufpm.read_rules(tmp_path / f"rules.{suffix}").equals(rules)
        gpufpm.write(itemsets, tmp_path / f"sets.{suffix}")
        loaded = gpufpm.read_itemsets(tmp_path / f"sets.{suffix}")
        assert loaded.equals(itemsets)
        assert loaded.run.transactions == LIMIT


def test_info_and_its_plot():
    data = weigh([*ROWS, range(30)], [*WEIGHTS, 0])
    assert gpufpm.info(data, seconds=60) == gpufpm.info(REPEATED, seconds=60)
    pytest.importorskip("matplotlib")
    bars = (gpufpm.plots.item_frequencies(each).patches for each in (data, REPEATED))
    found, expected = ([bar.get_width() for bar in each] for each in bars)
    assert found == expected
