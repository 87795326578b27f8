"""A rule's corrected p-value is the same however the rule came to hand."""

import pickle

import oracle
import pytest
from rule_oracle import sides

import gpufpm
from gpufpm import finding

pytestmark = pytest.mark.filterwarnings("error")

BASKETS = oracle.random_baskets(5, 400, 10, longest=6)
RUN = {"min_count": 5, "min_confidence": 0.3, "device": "host"}
methods = pytest.mark.parametrize("method", ["holm", "bh"])
formats = pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "pickle"])


def values(*batches):
    found = {sides(rule): rule.adjusted_p_value for batch in batches for rule in batch}
    assert sum(value < 1 for value in found.values()) > 0
    return found


def reloaded(result, path, load=gpufpm.read_rules):
    if path.suffix == ".pickle":
        return pickle.loads(pickle.dumps(result))
    gpufpm.write(result, path)
    return load(path)


@pytest.fixture
def many_batches(monkeypatch):
    monkeypatch.setattr("gpufpm.rules.subset_walk._STEP_SETS", range(30, 30))
    monkeypatch.setattr(finding, "_MOST_ITEMSETS_AT_ONCE", 30)
    monkeypatch.setattr("gpufpm.statistics.corrections._VALUES_BEFORE_A_MERGE", 20)


@methods
@pytest.mark.parametrize("limits", [{}, {"consequent": [0, 1, 2]}, {"antecedent_includes": 1}])
def test_streams_and_filters_give_the_same(method, limits, many_batches):
    plain = gpufpm.find_rules(BASKETS, **RUN, **limits)
    whole = gpufpm.find_rules(BASKETS, **RUN, **limits, correction=method)
    batches = list(gpufpm.stream_rules(BASKETS, **RUN, **limits, correction=method))
    joined = gpufpm.Rules.concatenate(list(gpufpm.stream_rules(BASKETS, **RUN, **limits)))
    assert len(batches) > 1
    for same in batches, [plain.filter(correction=method)], [joined.filter(correction=method)]:
        assert values(*same) == values(whole)
    for part in (
        plain.filter(min_lift=1.5, correction=method),
        plain.filter(min_lift=1.5).filter(correction=method),
        whole.filter(min_lift=1.5).filter(correction=method),
        gpufpm.find_rules(BASKETS, **RUN, **limits, top=9, by="leverage").filter(correction=method),
        gpufpm.find_rules(BASKETS, **RUN, **limits, correction=method, top=9, by="leverage"),
    ):
        assert values(part).items() < values(whole).items()


def test_holm_depends_on_no_threshold_target_or_other_rule(many_batches):
    every = values(gpufpm.find_rules(BASKETS, min_count=1, min_confidence=0, correction="holm"))
    runs = [RUN, RUN | {"target": "maximal"}, RUN | {"top_k": 20}, RUN | {"memory": "100kB"}]
    parts = [gpufpm.find_rules(BASKETS, **run)[::2] for run in runs]
    found = [part.filter(correction="holm") for part in parts]
    found += (batch.filter(correction="holm") for batch in gpufpm.stream_rules(BASKETS, **RUN))
    for part in found:
        assert {sides(rule): rule.adjusted_p_value for rule in part}.items() < every.items()


def test_a_part_is_refused_a_correction_that_ranks_a_whole_out_of_reach(many_batches):
    rules = gpufpm.find_rules(BASKETS, **RUN)
    measured = gpufpm.measure_rules(rules, BASKETS[:200])
    batch = next(gpufpm.stream_rules(BASKETS, **RUN))
    saved = pickle.loads(pickle.dumps(rules[1:]))
    for part, method in (saved, "bh"), (batch, "bh"), (measured[1:], "holm"):
        with pytest.raises(gpufpm.OptionError, match=r"only a part.*their first `filter`"):
            part.filter(correction=method)
    whole = gpufpm.measure_rules(rules, BASKETS[:200], correction="holm")
    assert measured.filter(min_lift=1.5, correction="holm").equals(whole.filter(min_lift=1.5))


@methods
def test_the_baskets_that_chose_the_rules_are_no_second_test_of_them(method):
    rules = gpufpm.find_rules(BASKETS, **RUN, correction=method)
    assert values(gpufpm.measure_rules(rules, BASKETS, correction=method)) == values(rules)


@methods
@formats
def test_saved_rules_give_the_same(method, format, tmp_path, many_batches):
    path, run = tmp_path / f"rules.{format}", RUN | {"consequent": [0, 1, 2]}
    whole = gpufpm.find_rules(BASKETS, **run, correction=method)
    plain = gpufpm.find_rules(BASKETS, **run)
    for saved in plain, *[gpufpm.stream_rules(BASKETS, **run)] * (format != "pickle"):
        assert values(reloaded(saved, path).filter(correction=method)) == values(whole)
    part = reloaded(whole.filter(min_lift=1.5), path)
    assert values(part.filter(correction=method)) == values(whole.filter(min_lift=1.5))
    measured = gpufpm.measure_rules(plain, BASKETS[:200])
    again = reloaded(measured, path).filter(correction=method)
    assert values(again) == values(measured.filter(correction=method))


@formats
def test_saved_itemsets_give_the_same(format, tmp_path):
    itemsets = gpufpm.mine(BASKETS, min_count=5, device="host")
    loaded = reloaded(itemsets, tmp_path / f"itemsets.{format}", gpufpm.read_itemsets)
    expected = gpufpm.find_rules(BASKETS, **RUN, correction="holm")
    found = gpufpm.find_rules(loaded, min_confidence=0.3, correction="holm")
    assert values(found) == values(expected)


def test_a_frame_of_itemsets_needs_its_baskets_for_a_correction():
    frame = gpufpm.mine(BASKETS, min_count=5, device="host").to_pandas()
    options = {"min_confidence": 0.3, "correction": "holm"}
    with pytest.raises(gpufpm.InputError, match=r"how many tests.*as `data`"):
        gpufpm.find_rules(frame, **options)
    found = gpufpm.find_rules(frame, **options, data=BASKETS, device="host")
    assert values(found) == values(gpufpm.find_rules(BASKETS, **RUN, correction="holm"))


@pytest.mark.parametrize("options", [{"correction": "holm"}, {"significant": 0.05}])
@pytest.mark.parametrize("name", ["rules.csv", "rules.jsonl", "rules.parquet", "rules.pickle"])
def test_what_does_not_say_how_many_tests_there_were_takes_no_new_correction(
    name, options, request
):
    path = request.config.rootpath / "tests" / "saved" / "1.0.0" / name
    old = pickle.loads(path.read_bytes()) if "pickle" in name else gpufpm.read_rules(path)
    assert len(old.filter(max_p_value=1)) == len(old) > 0
    assert (old["adjusted_p_value"] >= old["p_value"]).all()
    with pytest.raises(gpufpm.InputError, match="do not say how many tests there were"):
        old.filter(**options)
