"""A progress bar that appears only once a run has lasted a while."""

import math
import threading
import time
from collections import deque
from typing import Any

_QUIET_SECONDS = 1.0
_TICK_SECONDS = 0.25
_RECENT_SHARE = 0.5  # of a stage's time: work is uneven, so its early pace is forgotten
_LOOKS: dict[str, Any] = {
    "bar_format": "{percentage:5.1f}%|{bar}| {desc}",
    "dynamic_ncols": True,
    "leave": False,
}


class Progress:
    """Shows the finished share of a stage and its time left on standard error.

    A thread draws it, so that its clock runs on through a step that reports nothing.
    """

    def __init__(self, enabled: bool = False) -> None:
        self.enabled = enabled
        self._start = time.monotonic()
        self._done, self._note = 0.0, ""
        self._marks: deque[tuple[float, float]] = deque()
        """The time and the finished share at each recent tick of this stage."""
        self._stage_start = self._start
        self._closing = threading.Event()
        self._drawer: threading.Thread | None = None

    def update(self, done: float, note: str = "") -> None:
        """Report that the share `done`, from 0 to 1, of the stage named `note` has finished."""
        self._done, self._note = min(done, 1.0), note
        if self.enabled and self._drawer is None:
            self._drawer = threading.Thread(target=self._draw, daemon=True)
            self._drawer.start()

    def close(self) -> None:
        """Remove the bar for good: a result may count in its data long after its run."""
        self.enabled = False
        self._closing.set()
        # The collector may close an abandoned stream on any thread.
        if self._drawer is not None and self._drawer is not threading.current_thread():
            self._drawer.join()

    def _draw(self) -> None:
        bar: Any = None
        while not self._closing.wait(_TICK_SECONDS):
            now, done = time.monotonic(), self._done
            left = self._seconds_left(now, done)
            if now - self._start < _QUIET_SECONDS:
                continue
            from tqdm import tqdm

            clock = tqdm.format_interval(now - self._start)
            if left is not None:
                clock += f", about {tqdm.format_interval(left)} left"
            text = f"{clock}: {self._note}"
            if bar is None:
                bar = tqdm(desc=text, initial=done, total=1.0, **_LOOKS)
            bar.n = done
            bar.set_description_str(text)
        if bar is not None:
            bar.close()

    def _seconds_left(self, now: float, done: float) -> float | None:
        """At the recent pace; None if there is none to go by."""
        marks = self._marks
        if marks and done < 0.99 * marks[-1][1]:  # a new stage, and no mere rounding
            marks.clear()
            self._stage_start = now
        marks.append((now, done))
        while len(marks) > 2 and now - marks[1][0] > _RECENT_SHARE * (now - self._stage_start):
            marks.popleft()
        then, before = marks[0]
        return (1 - done) * (now - then) / (done - before) if before < done < 1 else None


class OutOfTime(Exception):
    """A `Deadline` has passed."""


class Deadline(Progress):
    """Abandons a run at its first report after so many seconds."""

    def __init__(self, seconds: float = math.inf) -> None:
        super().__init__()
        self._end = time.monotonic() + seconds

    def update(self, done: float, note: str = "") -> None:
        if done < 1 and time.monotonic() > self._end:
            raise OutOfTime


class Aside(Progress):
    """Work that holds up another stage. Its share shows in the note of that stage's bar."""

    def __init__(self, stage: Progress) -> None:
        super().__init__()
        self._stage = stage

    def update(self, done: float, note: str = "") -> None:
        self._stage.update(self._stage._done, f"{note} of the latest itemsets, {done:.0%}")
