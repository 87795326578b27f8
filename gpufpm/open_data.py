"""The data of one call, from when it is read until the call ends."""

from __future__ import annotations

import time
from contextlib import ExitStack
from typing import Any, Self

from gpufpm.memory import budget_bytes
from gpufpm.model.levels import Recode, recoding
from gpufpm.model.result import Run
from gpufpm.options.mining import Resources
from gpufpm.placement import open_database
from gpufpm.progress import Progress
from gpufpm.reading.reader import reading_steps
from gpufpm.workspace import Method, Workspace


class OpenData:
    """Reads the data and chooses the devices. Closing it removes the bar and any spill files."""

    def __init__(
        self,
        data: Any,
        resources: Resources,
        method: Method,
        progress: Progress | None = None,
        recode: Recode = recoding,
    ) -> None:
        """`recode` chooses the level of the catalog at which the database has its baskets."""
        self.method = method
        self.workspace = workspace = Workspace(
            devices=[],
            memory=budget_bytes(resources.memory),
            progress=progress or Progress(resources.progress),
        )
        with ExitStack() as cleanup:
            cleanup.callback(workspace.progress.close)
            self.database = open_database(
                data,
                resources.device,
                resources.client,
                method,
                workspace,
                resources.memory,
                recode,
            )
            cleanup.callback(self.database.close)
            self.steps = reading_steps(data, {})
            self._cleanup = cleanup.pop_all()
        self.is_open = True
        self._start = time.perf_counter()
        self._phases_before = sum(workspace.seconds.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()
        self.is_open = False

    @property
    def seconds(self) -> float:
        """Since the data was read."""
        return time.perf_counter() - self._start

    def run(self, **facts: Any) -> Run:
        """These facts, with where the run has worked so far and for how long."""
        seconds = dict(self.workspace.seconds)
        in_phases = sum(seconds.values()) - self._phases_before
        seconds["other"] = max(self.seconds - in_phases, 0.0)
        device = self.database.place(self.workspace)
        return Run(**facts, device=device, seconds=seconds, launches=self.workspace.launches)
