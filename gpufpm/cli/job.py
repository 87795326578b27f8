"""What the commands that mine have in common."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpufpm.errors import OptionError
from gpufpm.options.reading import READING


class Job:
    """The files and flags of a command that mines, as the library's data and keywords."""

    def __init__(self, files: tuple[str, ...], flags: dict[str, Any]) -> None:
        self._files = source_of(files)
        self._reading = {name: flags.pop(name, None) for name in READING}
        self._scheduler = flags.pop("scheduler")
        if flags["progress"] is None:
            flags["progress"] = sys.stderr.isatty()
        self.keywords = flags

    def refuse(self, reading_option: str, reason: str) -> None:
        if self._reading[reading_option] is not None:
            raise OptionError(f"`{reading_option}` would have no effect: {reason}")

    def refuse_unused_groups(self) -> None:
        reason = (
            "this command takes all baskets together. To mine each group use 'gpufpm compare', "
            "and to ignore the column use `drop_columns`"
        )
        if "control_for" not in self.keywords:
            self.refuse("group_column", reason)
        elif str(self.keywords["control_for"]).strip().lower() != "group":
            self.refuse("group_column", f"{reason}. `control_for='group'` tests within groups")

    @contextmanager
    def opened(self) -> Iterator[tuple[Any, dict[str, Any]]]:
        from gpufpm.reading.scan import scan

        data = scan(self._files, **self._reading)
        if self._scheduler is None:
            yield data, self.keywords
            return
        from gpufpm.scale.cluster import connect

        with connect(self._scheduler) as client:
            yield data, {**self.keywords, "client": client}


def source_of(files: tuple[str, ...]) -> str | list[str]:
    """An error about a list of bare words would add that they are no baskets."""
    return list(files) if files[1:] else files[0]
