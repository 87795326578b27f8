"""What to do when a device has no room. Some drivers say so only at a launch or a copy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from gpufpm.errors import AllocationError

T = TypeVar("T")


def in_halves(work: Callable[[slice], T], start: int, stop: int) -> Iterator[T]:
    """Do the tasks from `start` to `stop` at once or, where the device has no room, in halves.

    `work` allocates, launches and copies back, and must leave no trace if it fails.
    """
    try:
        done = work(slice(start, stop))
    except AllocationError:
        if stop - start <= 1:
            raise
    else:
        yield done
        return
    # Outside the handler, whose traceback would keep the failed buffers alive.
    middle = (start + stop) // 2
    yield from in_halves(work, start, middle)
    yield from in_halves(work, middle, stop)
