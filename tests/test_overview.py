import time

import oracle
import pytest

import gpufpm

D = oracle.letters("abc", "abc", "ab", "ac", "bd", "d")


def test_the_facts_of_a_database():
    overview = gpufpm.info(D)
    assert (overview.transactions, overview.items, overview.entries) == (6, 4, 13)
    assert (overview.density, overview.longest_basket) == (13 / 24, 3)
    assert overview.commonest == (("a", 4), ("b", 4), ("c", 3), ("d", 2))
    assert overview.ladder == ((0.6, 4, 2), (0.5, 3, 5), (0.3, 2, 8), (0.1, 1, 9))
    assert str(overview).startswith("6 transactions, 4 items, 13 entries\n")
    assert str(overview).endswith("ends at support 0.1, which takes in every itemset.")


@pytest.mark.parametrize("device", [None, "host"])
def test_every_rung_is_exact(device):
    baskets = oracle.random_baskets(4, 300, 15)
    ladder = gpufpm.info(baskets, seconds=60, device=device).ladder
    assert len(ladder) > 6
    for support, count, itemsets in ladder:
        assert (count - 1) / 300 < support <= count / 300
        assert itemsets == len(oracle.itemsets(baskets, count))


def test_the_ladder_stops_at_plenty():
    overview = gpufpm.info([range(40)] * 5 + [[]] * 5)
    assert overview.ladder == ((0.5, 5, 2**40 - 1),)
    assert "stops at support 0.5, past 10,000,000 itemsets" in str(overview)


def test_a_count_that_would_never_end_is_abandoned():
    baskets = [[item for item in range(60) if item != absent] for absent in range(60)]
    overview = gpufpm.info(baskets + [[]] * 240, seconds=0.2)
    assert overview.ladder[1:] == ()
    assert "which was not counted in 0.2 s" in overview.stopped


def test_no_rung_starts_after_the_time_is_up(monkeypatch):
    clock = iter(range(0, 10**9, 10))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    assert gpufpm.info(D).stopped.startswith("stops before support 0.6")


@pytest.mark.parametrize("baskets", [[], [[], []]])
def test_empty_data(baskets):
    overview = gpufpm.info(baskets)
    assert (overview.transactions, overview.density, overview.ladder) == (len(baskets), 0, ())
    assert "is empty" in str(overview)


def test_labels_cannot_command_the_terminal():
    assert r"a\x1b[2J" in str(gpufpm.info([["a\x1b[2J"]]))


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), "2"])
def test_wrong_seconds(seconds):
    with pytest.raises(gpufpm.OptionError, match="`seconds`"):
        gpufpm.info(D, seconds=seconds)


def test_groceries(data_folder):
    overview = gpufpm.info(data_folder / "wild" / "groceries.csv", seconds=30)
    assert overview.commonest[0] == ("whole milk", 2513)
    assert (0.01, 99, 333) in overview.ladder


def test_a_huge_count_is_exact_and_printed_briefly():
    overview = gpufpm.info([range(200)])
    assert overview.ladder[0].itemsets == 2**200 - 1
    assert " about 1.6e+60\n" in str(overview)
