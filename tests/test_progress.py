"""The progress bar."""

import re
import threading
import time

import pytest

from gpufpm import progress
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
