"""Data that is named now and read while it is mined."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from gpufpm.options.reading import ReadOptions, check_settings


@dataclass(frozen=True, eq=False)
class Scan:
    """A source with its reading options, as `gpufpm.scan` returns it."""

    source: Any
    options: Mapping[str, Any]

    @property
    def is_dask_frame(self) -> bool:
        return hasattr(self.source, "to_delayed") and hasattr(self.source, "npartitions")


def scan(source: Any, **options: Unpack[ReadOptions]) -> Scan:
    """Like `read`, but leaves the reading to the run, in pieces or on a cluster's workers."""
    check_settings(options)
    return Scan(source, options)
