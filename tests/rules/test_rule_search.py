"""Every rule option against brute force, and the limits of the search."""

import json
import math
import random
import sys
from dataclasses import replace
from itertools import chain, count
from subprocess import PIPE, Popen

import numpy as np
import oracle
import pytest
import rule_oracle
from rule_oracle import MEASURES, as_dict

import gpufpm
from gpufpm import finding
from gpufpm.options.mining import Keywords
from gpufpm.options.selecting import RuleKeywords
from gpufpm.rules import search, selection, subset_walk

DEVICE_SEEDS = [*range(30), 80, 95]
FURTHER_SEEDS = range(300, 400)
WIDE_BASKETS = [list(range(40))] * 2

pytestmark = pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")


def random_case(seed):
    """Baskets, mining options and rule options. The labels take 8 or 16 bits."""
    rng = random.Random(seed)
    baskets = oracle.random_baskets(seed, rng.randint(15, 60), rng.randint(5, 12), longest=6)
    items = sorted({item for basket in baskets for item in basket})
    if seed % 3 == 0:
        baskets += [[-item] for item in range(1, 200)]

    def some(chance, **options):
        return {name: value for name, value in options.items() if rng.random() < chance}

    mining = {"min_count": rng.randint(1, 4)} | some(
        0.2, min_len=rng.randint(2, 3), max_len=rng.randint(3, 4), top_k=rng.randint(10, 40)
    )
    mining |= some(0.6, target=rng.choice(["closed", "maximal", "generators"]))
    mining |= some(0.15, include=items[:1], exclude=items[-1:])
    options = {"min_confidence": rng.choice([0, 0.25, 0.5, 2 / 3, 1])} | some(
        0.3,
        antecedent=[items[0], *rng.sample(items[1:], rng.randint(0, len(items) - 1))],
        consequent=[items[1], *rng.sample(items[2:], rng.randint(0, 2))],
        max_consequent_len=rng.randint(1, 2),
        prune=True,
    )
    options |= some(
        0.08,
        min_lift=1.2,
        min_leverage=0.01,
        min_conviction=1.25,
        min_zhangs_metric=0.2,
        min_jaccard=0.25,
        min_certainty=-0.1,
        min_kulczynski=0.5,
    )
    if rng.random() < 0.25:
        options |= {"max_p_value": 0.3717, "correction": rng.choice([None, "holm", "bh"])}
    if rng.random() < 0.3:
        options |= {"top": rng.randint(1, 20), "by": rng.choice(MEASURES)}
    return baskets, answerable(mining, options, rng), options


def answerable(mining, options, rng):
    """Most options that would be refused together are made to agree."""
    if mining.get("target") == "generators" and rng.random() < 0.8:
        options["max_confidence"] = options["min_confidence"] / 2 + 0.49
        options["min_confidence"] /= 2
    if rule_oracle.refusal(mining, options) and rng.random() < 0.8:
        return {name: mining[name] for name in mining.keys() - {"target", "min_len"}}
    return mining


def further_case(seed):
    """The same with limits from above, required items and short lists, on related items."""
    rng = random.Random(seed)
    baskets, mining, options = random_case(seed)
    baskets = [
        [*{*basket, *([2] * (1 in basket and rng.random() < 0.9))}] for basket in baskets
    ] * 3
    mining = {name: mining[name] for name in mining.keys() - {"include", "exclude", "top_k"}}
    options["min_confidence"] /= 2
    choices = {
        "max_count": 12,
        "max_support": 0.15,
        "max_confidence": 0.75,
        "max_lift": 2,
        "max_leverage": 0.05,
        "max_conviction": 1.5,
        "max_zhangs_metric": 0.6,
        "max_jaccard": 0.4,
        "max_certainty": 0.5,
        "max_kulczynski": 0.6,
    }
    options |= {name: value for name, value in choices.items() if rng.random() < 0.08}
    choices = {
        "max_antecedent_len": rng.randint(1, 3),
        "min_improvement": rng.choice([-1, -0.1, 0, 0.01, 0.125]),
        "significant": rng.choice([0.0513, 0.9371]),
    }
    if "antecedent" not in options and "consequent" not in options:
        choices |= {"antecedent_includes": [1, 3][: rng.randint(1, 2)], "consequent_includes": [2]}
        choices["max_antecedent_len"] += 1
    options |= {name: value for name, value in choices.items() if rng.random() < 0.3}
    if "top" in options:
        columns = [options["by"], "count", "antecedent_count", "improvement"]
        options |= {"ties": rng.random() < 0.4, "by": rng.choice(columns)}
    return baskets, answerable(mining, options, rng), options


def wastes_places(baskets, mining, options):
    """Whether `top_k` of `mine` keeps an itemset that gives no wanted rule, and cuts others."""
    itemsets, sides = oracle.itemsets(baskets, **mining), rule_oracle.side_options(options)
    is_cut = len(itemsets) >= mining.get("top_k", math.inf)
    return is_cut and not all(rule_oracle.splits([items], **sides) for items in itemsets)


def answered_case(seed):
    """The first case from this seed on whose itemsets give the whole answer."""
    cases = map(random_case, count(seed, 1000))
    return next(c for c in cases if not (rule_oracle.refusal(*c[1:]) or wastes_places(*c)))


def check(seed, case=random_case, **how):
    baskets, mining, options = case(seed)
    of_data = [
        lambda: gpufpm.find_rules(baskets, **mining, **options, **how),
        lambda: chain(*gpufpm.stream_rules(baskets, **mining, **options, **how)),
    ]
    of_itemsets = [lambda: gpufpm.find_rules(gpufpm.mine(baskets, **mining, **how), **options)]
    refusal = rule_oracle.refusal(mining, options)
    expected = None if refusal else rule_oracle.rules(baskets, mining, **options)
    names_several = any(len(options.get(side, ())) > 1 for side in ("antecedent", "consequent"))
    for call in *of_data, *of_itemsets:
        try:
            found = as_dict(call())
        except gpufpm.OptionError as error:
            assert (refusal or "took the places") in str(error)
            assert refusal or wastes_places(baskets, mining, options)
            assert refusal or names_several or call in of_itemsets
        else:
            assert found == expected


@pytest.fixture
def tiny_steps(monkeypatch):
    monkeypatch.setattr(subset_walk, "_STEP_SETS", range(4, 4))


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["eclat", "apriori", "gnvdf"])
def test_random_options_on_the_device(shape, algorithm):
    for seed in DEVICE_SEEDS:
        check(seed, algorithm=algorithm)


def test_the_seeds_give_rules_for_every_option():
    used = set()
    cases = chain(map(random_case, DEVICE_SEEDS), map(further_case, FURTHER_SEEDS))
    for baskets, mining, options in cases:
        if not rule_oracle.refusal(mining, options) and rule_oracle.rules(
            baskets, mining, **options
        ):
            used |= {*mining, *options, mining.get("target"), options.get("correction")}
    wanted = RuleKeywords.__annotations__.keys() - Keywords.__annotations__ - {"data", "p_values"}
    # These baskets have no values: test_values.py has the limits on those.
    wanted -= {name for name in wanted if name.endswith("value") and "p_value" not in name}
    # Nor have they customers or strata, which have tests of their own.
    wanted -= {"max_customers", "control_for", "min_adjusted_lift", "max_adjusted_lift"}
    assert used >= wanted | {"closed", "maximal", "generators", "holm", "bh"}
    assert used >= {"top_k", "min_len", "max_len", "include", "exclude"}


@pytest.mark.parametrize("seed", range(100, 160))
def test_random_options_on_the_host(seed):
    check(seed, device="host")


@pytest.mark.parametrize("seed", FURTHER_SEEDS)
def test_random_limits_and_short_lists(seed, monkeypatch):
    monkeypatch.setattr(search, "_FEW_ITEMS", seed % 2 * 10)
    monkeypatch.setattr(search, "_SHARE_ITEMSETS", range(20, 20))
    monkeypatch.setattr(search, "_NEIGHBOURS", 3)
    monkeypatch.setattr(selection, "_MOST_TIED", seed % 3 * 5)
    check(seed, further_case, device="host" if seed % 5 else None)


@pytest.mark.slow
@pytest.mark.parametrize("seed", FURTHER_SEEDS)
def test_a_filter_selects_as_the_search_does_and_uses_no_device(seed, monkeypatch):
    baskets, mining, options = further_case(seed)
    if mining.get("target") == "generators":
        del mining["target"]
    every = gpufpm.find_rules(
        baskets, **mining, min_confidence=0, device="host" if seed % 5 else None
    )
    if refusal := rule_oracle.refusal(mining, options, filtering=True):
        with pytest.raises(gpufpm.OptionError, match=refusal):
            every.filter(**options)
        mining = {"min_count": every.run.min_count}
        every = gpufpm.find_rules(baskets, **mining, min_confidence=0, device="host")
    every = every.sorted("jaccard")
    monkeypatch.setattr(gpufpm.CLProgram, "launch", None)
    kept = every.filter(**options)
    wanted = rule_oracle.rules(baskets, mining, **options, filtering=True)
    assert as_dict(kept) == wanted
    assert list(as_dict(kept)) == [rule for rule in as_dict(every) if rule in wanted]


@pytest.mark.parametrize("seed", range(200, 224))
def test_random_options_on_itemsets_from_a_file(seed, tmp_path):
    baskets, mining, options = answered_case(seed)
    path = tmp_path / f"itemsets.{['csv', 'jsonl', 'parquet', 'csv'][seed % 4]}"
    gpufpm.write(gpufpm.stream(baskets, **mining), path)
    loaded = gpufpm.read_itemsets(path)
    for side in {"antecedent", "consequent"} & options.keys():
        if not set(options[side]) <= set(loaded.labels):  # a file knows the items of its sets
            with pytest.raises(gpufpm.OptionError, match="no item is named"):
                gpufpm.find_rules(loaded, **options)
            return
    plain = mining.get("target") != "maximal" and not {"min_len", "include"} & mining.keys()
    rules = gpufpm.find_rules(loaded, **options, data=None if plain else baskets)
    assert as_dict(rules) == rule_oracle.rules(baskets, mining, **options)


@pytest.mark.parametrize(
    ("target", "sides"),
    [
        ("frequent", {"prune": True}),
        ("frequent", {"prune": True, "consequent": [4, 8]}),
        ("closed", {"prune": True}),
        ("closed", {"consequent": [4, 8]}),
    ],
)
def test_data_and_itemsets_that_exceed_the_budget(monkeypatch, target, sides):
    monkeypatch.setattr(finding, "_MOST_ITEMSETS_AT_ONCE", 50)
    baskets = oracle.random_baskets(7, 3000, 10, longest=6)
    mining, options = {"min_count": 20, "target": target}, {"min_confidence": 0.5}
    batches = gpufpm.stream_rules(baskets, **mining, **options, **sides, memory="150kB")
    expected = rule_oracle.rules(baskets, mining, **options, **sides)
    assert as_dict(chain(*batches)) == expected != {}


def test_the_command_line_streams_more_rules_than_any_memory_holds(tmp_path):
    path = tmp_path / "wide.dat"
    path.write_text((" ".join(map(str, range(40))) + "\n") * 2)
    flags = ["--min-count=2", "--min-confidence=1", "--format=jsonl", "--memory=10MB"]
    with Popen([sys.executable, "-m", "gpufpm", "rules", path, *flags], stdout=PIPE) as process:
        rules = [json.loads(process.stdout.readline()) for _ in range(1000)]
    assert process.returncode == 0
    assert len({str(rule) for rule in rules if rule["count"] == 2}) == 1000


@pytest.mark.parametrize("seed", range(12))
def test_small_steps_and_a_forgetful_cache_stream_the_same_rules(seed, tiny_steps):
    baskets, mining, options = answered_case(seed)
    itemsets = gpufpm.mine(baskets, **mining, device="host")
    batches = list(gpufpm.stream_rules(itemsets, **options, memory=100))
    found = as_dict(rule for batch in batches for rule in batch)
    assert found == rule_oracle.rules(baskets, mining, **options)
    assert "top" in options or max(map(len, batches)) <= 24


@pytest.mark.parametrize("name", MEASURES[1:])
def test_a_threshold_keeps_its_ties_and_top_puts_the_best_first(name, tiny_steps):
    baskets = oracle.random_baskets(4, 30, 6, longest=5)
    itemsets = gpufpm.mine(baskets, min_count=2, device="host")
    every = rule_oracle.rules(baskets, {"min_count": 2})
    values = sorted((row[name] for row in every.values()), reverse=True)
    for place in (1, len(values) // 3, len(values) - 5):
        floor = values[place - 1]
        expected = {rule: row for rule, row in every.items() if row[name] >= floor}
        kept = gpufpm.find_rules(itemsets, **{"min_confidence": 0, f"min_{name}": floor})
        best = gpufpm.find_rules(itemsets, min_confidence=0, top=place, by=name)
        assert as_dict(kept) == as_dict(best) == expected
        assert best.measure(name).tolist() == values[: len(best)]


@pytest.mark.parametrize("others", [0, 200, 40_000])
def test_sets_that_span_several_words(others):
    long = list(range(others, others + 10))
    baskets = [long, long, long[1:], long[:-3], long[::2], *([item] for item in range(others))]
    for target, options in (
        ("maximal", {"min_confidence": 0.6}),
        ("closed", {"min_confidence": 0, "prune": True}),
    ):
        mining = {"min_count": 2, "target": target}
        found = gpufpm.find_rules(baskets, **mining, **options, device="host")
        assert as_dict(found) == rule_oracle.rules(baskets, mining, **options)


def counting_calls(itemsets):
    calls = []

    def recount(sets):
        calls.append(sets.tuples())
        return itemsets.counter(sets)

    recount.has_values = recount.has_customers = False
    return replace(itemsets, counter=recount), calls


def test_missing_counts_are_asked_for_once_in_a_call_a_level():
    baskets = oracle.random_baskets(1, 200, 14, longest=7)
    itemsets, calls = counting_calls(gpufpm.mine(baskets, min_count=2, target="maximal"))
    gpufpm.find_rules(itemsets, min_confidence=0)
    asked = [items for call in calls for items in call]
    assert 0 < len(calls) <= 8
    assert len(asked) == len(set(asked)) > 100

    itemsets, calls = counting_calls(gpufpm.mine(baskets, min_count=2))
    gpufpm.find_rules(itemsets, min_confidence=0, prune=True)
    assert not calls


@pytest.mark.parametrize(
    ("sides", "rules"),
    [
        ({"antecedent": [0, 1, 2], "consequent": [2, 3]}, 13),
        ({"antecedent": 0, "max_consequent_len": 2}, 39 + 39 * 38 // 2),
    ],
)
def test_sides_narrow_a_search_that_could_not_be_listed(sides, rules):
    found = gpufpm.find_rules(WIDE_BASKETS, min_count=2, min_confidence=1, **sides)
    assert len(found) == rules
    assert (found.run.include, found.run.exclude, found.run.max_len) == ((), (), None)


def test_too_many_rules_are_refused_before_the_search_and_can_be_streamed(monkeypatch):
    monkeypatch.setattr(selection, "_MOST_TIED", 100)
    itemsets, calls = counting_calls(gpufpm.mine(WIDE_BASKETS, min_count=2, target="closed"))
    with pytest.raises(gpufpm.TooLargeError, match=r"`max_consequent_len`.*`stream_rules`"):
        gpufpm.find_rules(itemsets, min_confidence=0.5)
    assert len(calls) == 2
    assert len(next(gpufpm.stream_rules(itemsets, min_confidence=0.5, memory="10MB")))
    assert len(gpufpm.find_rules(itemsets, min_confidence=0.5, max_consequent_len=2)) == 820
    assert len(gpufpm.find_rules(itemsets, min_confidence=0.5, min_lift=1.1)) == 0
    with pytest.raises(gpufpm.TooLargeError, match="tie at the last place"):
        gpufpm.find_rules(itemsets, min_confidence=0.5, top=3, memory="10MB")


@pytest.mark.parametrize(
    "options",
    [{}, {"prune": True}, {"consequent": [0, 1, 2, 3]}, {"max_p_value": 0.5, "correction": "holm"}],
)
def test_rules_are_refused_only_if_they_do_not_fit(monkeypatch, options):
    itemsets = gpufpm.mine(oracle.random_baskets(2, 300, 14), min_count=2, device="host")
    rules = gpufpm.find_rules(itemsets, min_confidence=0.3, **options)
    monkeypatch.setattr(selection, "_MANY_ITEMSETS", 300)
    monkeypatch.setattr(selection, "_LONGEST_TRIED", 300)

    def find_within(share):
        limit = int(2 * rules.nbytes * share)
        monkeypatch.setattr(selection, "spare_bytes", lambda: limit)
        return gpufpm.find_rules(itemsets, min_confidence=0.3, **options)

    assert len(find_within(1.1)) == len(rules)
    for share in (0.9, 0.1):
        with pytest.raises(gpufpm.TooLargeError):
            find_within(share)


class TestItemsetsWithoutTheirData:
    baskets = oracle.random_baskets(3, 80, 10, longest=6)

    def loaded(self, **mining):
        return replace(gpufpm.mine(self.baskets, min_count=2, **mining), counter=None)

    def expected(self, options=None, **mining):
        options = {"min_confidence": 0.2, **(options or {})}
        return rule_oracle.rules(self.baskets, {"min_count": 2, **mining}, **options)

    @pytest.mark.parametrize("target", ["frequent", "closed", "generators"])
    @pytest.mark.parametrize("limit", [{}, {"max_len": 3}])
    def test_some_determine_their_subsets(self, monkeypatch, target, limit):
        monkeypatch.setattr("gpufpm.rules.subsets._CLOSED_SETS_AT_ONCE", 70)
        monkeypatch.setattr("gpufpm.rules.subsets._QUERIES_AT_ONCE", 7)
        options = {"min_confidence": 0.2, "max_confidence": 0.99 if target == "generators" else 1}
        rules = gpufpm.find_rules(self.loaded(target=target, **limit).sorted(), **options)
        assert as_dict(rules) == self.expected(options, target=target, **limit)

    @pytest.mark.parametrize(
        "mining",
        [
            {"target": "maximal"},
            {"min_len": 2},
            {"target": "closed", "min_len": 2},
            {"target": "closed", "include": [1]},
        ],
    )
    def test_others_need_the_data(self, mining):
        with pytest.raises(gpufpm.InputError, match=r"need the count of \[.*as `data`"):
            gpufpm.find_rules(self.loaded(**mining), min_confidence=0.2)
        rules = gpufpm.find_rules(self.loaded(**mining), min_confidence=0.2, data=self.baskets)
        assert as_dict(rules) == self.expected(**mining)

    def test_a_selection_of_closed_sets_determines_nothing(self):
        closed = self.loaded(target="closed")
        with pytest.raises(gpufpm.InputError, match="as `data`"):
            gpufpm.find_rules(closed.take(closed.sets.lengths > 2), min_confidence=0.2)

    def test_other_data_is_refused(self):
        for data, why in [(self.baskets[1:], "79 transactions"), ([[0]] * 80, "does not hold")]:
            with pytest.raises(gpufpm.InputError, match=f"did not come from `data`.*{why}"):
                gpufpm.find_rules(self.loaded(target="maximal"), min_confidence=0.2, data=data)

    def test_repeated_rows_count_once_and_impossible_counts_are_refused(self):
        itemsets = self.loaded()
        twice = itemsets.take(np.tile(np.arange(len(itemsets)), 2))
        assert as_dict(gpufpm.find_rules(twice, min_confidence=0.2)) == self.expected()
        with pytest.raises(gpufpm.InputError, match="listed twice"):
            gpufpm.find_rules(
                replace(twice, counts=1 + np.arange(len(twice)) // len(itemsets)), min_confidence=0
            )
        with pytest.raises(gpufpm.InputError, match="cannot come from one database"):
            gpufpm.find_rules(replace(itemsets, counts=itemsets.sets.lengths), min_confidence=0)
