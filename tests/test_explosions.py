"""Too many itemsets: the refusal names their cause, and its suggestion gives what it says."""

import math
import re
import warnings
from ast import literal_eval

import oracle
import pytest
from click.testing import CliRunner

import gpufpm
from gpufpm import mining, open_data, overview, refusals
from gpufpm.cli.commands import program
from gpufpm.engines import budget
from gpufpm.rules import selection

USUAL = oracle.random_baskets(1, 196, 12, longest=5)
LONG = [*USUAL, *[list(range(50, 90))] * 4]
COMMON = [[*basket, *range(50, 90)] for basket in USUAL]
BOTH = [*COMMON, *[list(range(50, 130))] * 4]


@pytest.fixture(autouse=True)
def little_memory_and_much_time(monkeypatch):
    given = mining.budget_bytes
    for module in mining, open_data, refusals:
        monkeypatch.setattr(module, "budget_bytes", lambda memory: given(memory or "20MB"))
    monkeypatch.setattr(refusals, "_SECONDS_FOR_A_CAUSE", math.inf)


def refusal(call, data, **options):
    with pytest.raises(gpufpm.TooLargeError) as caught:
        list(call(data, **options))
    return str(caught.value)


def assert_the_suggestion_holds(message, baskets, support, **options):
    """By brute force, with the options as the message spells them."""
    suggestion = {
        name: literal_eval(value)
        for name, value in re.findall(r"`(max_basket_len|exclude)=([^`]*)`", message)
    }
    longest = suggestion.pop("max_basket_len", math.inf)
    kept = [basket for basket in baskets if len(basket) <= longest]
    expected = oracle.itemsets(kept, math.ceil(support * len(kept)), **options | suggestion)
    assert f"which gives {len(expected):,} itemsets" in message


@pytest.mark.parametrize(
    ("baskets", "cause"),
    [
        (LONG, "4 baskets of over 30 items:"),
        (COMMON, "40 items in nearly every basket:"),
        (BOTH, "4 baskets of over 50 items and 40 items in nearly every basket:"),
    ],
    ids=["long", "common", "both"],
)
@pytest.mark.parametrize("way", ["device", "host", "in parts"])
def test_a_refusal_names_the_cause(monkeypatch, baskets, cause, way):
    if way == "in parts":
        room = budget.weight(len(baskets), sum(map(len, baskets))) - 1
        monkeypatch.setattr(budget, "capacity", lambda _: room)
    means = {"device": "host"} if way == "host" else {}
    message = refusal(gpufpm.mine, baskets, min_support=0.02, **means)
    assert f"because of {cause}" in message
    assert_the_suggestion_holds(message, baskets, 0.02)


def test_the_suggestion_keeps_the_options_of_the_call():
    options = {"include": [50], "exclude": [0], "min_len": 2}
    message = refusal(gpufpm.mine, COMMON, min_support=0.02, **options)
    assert "39 items in nearly every basket: mine with `exclude=[0, 51, 52," in message
    assert_the_suggestion_holds(message, COMMON, 0.02, **options)


def test_long_baskets_count_by_their_weight():
    data = gpufpm.read(LONG[:197], weights=[1] * 196 + [4])
    assert refusal(gpufpm.mine, data, min_support=0.02) == refusal(
        gpufpm.mine, LONG, min_support=0.02
    )


def test_no_cause_is_named_where_none_is():
    """Leaving out the one longer basket, or the one common item, suggestions nothing."""
    baskets = [[0, *range(start, start + 40)] for start in (1, 41, 81)] * 9 + [range(50)]
    assert "because" not in refusal(gpufpm.mine, baskets, min_count=2)
    assert gpufpm.info(baskets, seconds=60).cause is None


def test_too_many_rules_name_it_too(monkeypatch):
    monkeypatch.setattr(selection, "spare_bytes", lambda: 10**7)
    baskets = [*USUAL, *[list(range(50, 65))] * 4]
    message = refusal(gpufpm.find_rules, baskets, min_support=0.02, min_confidence=0.5)
    assert message.startswith("the rules do not fit")
    assert "because of 4 baskets of over 10 items" in message
    assert_the_suggestion_holds(message, baskets, 0.02)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (
            {"algorithm": "gnvdf"},
            "set `max_len`, choose a higher threshold, or use `algorithm='eclat'`",
        ),
        (
            {"device": "host", "max_len": 9},
            "lower `max_len`, choose a higher threshold, or use an OpenCL device",
        ),
        ({"device": "host", "memory": "1MB"}, "raise `memory`, or use an OpenCL device"),
    ],
)
@pytest.mark.parametrize("call", [gpufpm.count, gpufpm.stream])
def test_a_level_too_large_names_only_what_the_call_can_use(call, options, named):
    message = refusal(call, LONG, min_support=0.02, **options)
    assert "because of 4 baskets" in message
    assert message.endswith(named)


def test_the_command_line_spells_the_suggestion_as_a_flag_that_works(tmp_path):
    def run(*words):
        return CliRunner().invoke(program, [*words, str(tmp_path / "a.dat")]).stdout

    gpufpm.write(gpufpm.read([basket for basket in LONG if basket]), tmp_path / "a.dat")
    *flag, itemsets = re.search(r"(--\S+) (\d+), which gives (\d+)", run("info")).groups()
    assert len(run("mine", "--min-support", "0.02", "--format", "fimi", *flag).splitlines()) == int(
        itemsets
    )


def test_wholesale_receipts_in_a_real_export(data_folder):
    columns = {"transaction_column": "InvoiceNo", "item_column": "StockCode", "fold_labels": False}
    path = data_folder / "wild" / "OnlineRetail_latin1.csv"
    with warnings.catch_warnings(action="ignore"):
        baskets = gpufpm.read(path, encoding="latin-1", **columns)
    message = refusal(gpufpm.mine, baskets, min_support=0.008)
    number, longest = map(int, re.search(r"(\d+) baskets of over (\d+)", message).groups())
    assert number == sum(len(basket) > longest for basket in baskets) <= 56
    with pytest.warns(gpufpm.GpufpmWarning, match=f"left out {number} "):
        suggestiond = gpufpm.read(baskets, max_basket_len=longest)
    assert f"gives {len(gpufpm.mine(suggestiond, min_support=0.008)):,} itemsets" in message


@pytest.mark.parametrize(
    ("baskets", "cause"), [(LONG, "4 baskets of over 30 items"), (COMMON, "40 items in nearly")]
)
def test_info_names_the_cause(baskets, cause):
    found = gpufpm.info(baskets, seconds=60)
    assert f"The size there comes from {cause}" in str(found)
    assert_the_suggestion_holds(str(found), baskets, found.ladder[-1].min_support)


def test_a_ladder_out_of_time_names_a_cause_only_for_an_explosion(monkeypatch):
    monkeypatch.setattr(overview, "_descend", lambda *_: ([], "stops", 0.02))
    for baskets, long_baskets in (LONG, 4), ([*USUAL, *[list(range(50, 65))] * 4], None):
        cause = gpufpm.info(baskets, seconds=60).cause
        assert (cause and cause.long_baskets) == long_baskets
