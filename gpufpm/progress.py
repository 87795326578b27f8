"""A progress bar that appears only once a run has lasted a while."""

import time
from typing import Any

_QUIET_SECONDS = 1.0


class Progress:
    """Shows the finished share of a run on standard error."""

    def __init__(self, enabled: bool = False) -> None:
        self._enabled = enabled
        self._start = time.monotonic()
        self._bar: Any = None

    def update(self, done: float, note: str = "") -> None:
        """Report that the share `done`, from 0 to 1, of the stage named `note` has finished."""
        if not self._enabled or time.monotonic() - self._start < _QUIET_SECONDS:
            return
        if self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {elapsed} {desc}"
            self._bar = tqdm(total=1.0, desc=note, leave=False, bar_format=layout, miniters=0)
        self._bar.set_description_str(note, refresh=False)
        self._bar.update(min(done, 1.0) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
