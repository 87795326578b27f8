"""The progress bar."""

import re
import threading
import time
from itertools import pairwise

import numpy as np
import pytest

import gpufpm
from gpufpm import progress
from gpufpm.engines.eclat.shares import work_under
from gpufpm.progress import Progress


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.01)


def wait_for(pattern, capsys, meanwhile=lambda: None):
    shown, deadline = "", time.monotonic() + 30
    while not re.search(pattern, shown):
        assert time.monotonic() < deadline, shown
        meanwhile()
        time.sleep(0.01)
        shown += capsys.readouterr().err


def test_the_clock_runs_on_through_a_step_that_reports_nothing(eager, capsys):
    bar = Progress(True)
    bar.update(0.25, "searching")
    wait_for(r"25\.0%.*00:0[1-9]: searching", capsys)
    bar.close()


def test_the_time_left_follows_the_recent_pace_of_the_stage():
    bar = Progress()
    left = [bar._seconds_left(bar._start + second, min(second, 50) / 100) for second in range(40)]
    assert left[0] is None
    assert left[39] == pytest.approx(61)
    slower = [bar._seconds_left(bar._start + 40 + s, 0.4 + s / 1000) for s in range(100)]
    assert slower[-1] == pytest.approx(501)
    assert bar._seconds_left(bar._start + 141, 0.0) is None
    assert bar._seconds_left(bar._start + 142, 0.5) == pytest.approx(1)


def test_a_closed_bar_stays_away(eager, capsys):
    threads, bar, shares = threading.active_count(), Progress(True), iter(range(10**4))
    wait_for(r"about \d\d:\d\d left", capsys, lambda: bar.update(next(shares) / 10**4))
    bar.close()
    bar.update(0.9)
    assert threading.active_count() == threads


def test_a_search_of_years_moves_on_within_its_first_subtrees(shape, monkeypatch):
    """One child of the root would outlast the test, so counting finished children shows nothing."""
    shares = []

    def update(_, done, _note):
        shares.append(done)
        if len(shares) == 12:
            raise TimeoutError

    monkeypatch.setattr(Progress, "update", update)
    flags = np.random.default_rng(0).random((300, 90)) < 0.8
    with pytest.raises(TimeoutError):
        gpufpm.count([np.flatnonzero(row) for row in flags], min_count=3, progress=True)
    assert all(earlier - 1e-9 < later < 0.5 for earlier, later in pairwise(shares)), shares
    assert len(set(shares)) > 4


def test_the_guess_at_work_peaks_inside_dense_data_and_skips_barely_frequent_items():
    work = work_under(np.linspace(500, 990, 50).astype(int), 1000, 500)
    assert work[0] < work.max() / 10 > work[-5:].sum()


def test_rules_that_hold_up_a_search_show_their_own_share(monkeypatch):
    notes = []
    monkeypatch.setattr(Progress, "update", lambda _, done, note: notes.append(note))
    options = {"min_count": 1, "min_confidence": 1, "max_consequent_len": 1, "progress": True}
    next(gpufpm.stream_rules([range(18)], memory="1MB", **options))
    assert re.fullmatch(r"rules of the latest itemsets, \d+%", notes[-1])
