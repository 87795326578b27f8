"""Data that is named now and read while it is mined."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Unpack

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.options.reading import ReadOptions, check_settings
from gpufpm.pickles import stable_pickle


@stable_pickle
@frozen(eq=False)
class Scan:
    """A source with its reading options, as `gpufpm.scan` returns it."""

    source: Any
    options: Mapping[str, Any]

    @property
    def is_dask_frame(self) -> bool:
        return hasattr(self.source, "to_delayed") and hasattr(self.source, "npartitions")


class Once:
    """An iterator, which a second run would take for no baskets."""

    def __init__(self, rows: Iterator[Any]) -> None:
        self._rows: Iterator[Any] | None = rows

    def __iter__(self) -> Iterator[Any]:
        if self._rows is None:
            raise InputError("an earlier run used up this iterator: `read` it once, or give a list")
        rows, self._rows = self._rows, None
        return rows


def scan(source: Any, **options: Unpack[ReadOptions]) -> Scan:
    """Like `read`, but leaves the reading to the run, in pieces or on a cluster's workers."""
    check_settings(options)
    is_used_up_by_a_run = isinstance(source, Iterator) and not hasattr(source, "readline")
    return Scan(Once(source) if is_used_up_by_a_run else source, options)
