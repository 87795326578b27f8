"""Large text files, read through a device as far as they are regular."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from gpufpm import read_ahead
from gpufpm.errors import AllocationError
from gpufpm.model.jagged import Array
from gpufpm.opencl.device import Device
from gpufpm.reading.batches import Batch
from gpufpm.reading.device_text import PADDING, Irregular, Text
from gpufpm.reading.plan import Plan
from gpufpm.reading.sources.files import File

_LINE = rb"[^\r\n]*+(?:\r\n?|\n)"
_LAST_BYTES = 1 << 16


def device_batches(
    file: File, plan: Plan, most_bytes: int, batch_of: Callable[[Text], Batch | None]
) -> Generator[Batch, None, int | None]:
    """Returns the line at which the host is to go on, if any is left."""
    line, most_bytes = plan.start, min(most_bytes, plan.window_bytes)
    if plan.device and file.encoding in (None, "utf-8") and not file.footer:
        with suppress(Irregular, AllocationError):
            for window in _windows(file, line, most_bytes, plan.device):
                text = Text(window, plan.device)
                if (batch := batch_of(text)) is None:
                    return line
                yield batch
                line += text.lines
                del text, window, batch  # before the next are read
            return None
    return line


def _windows(file: File, start: int, most_bytes: int, device: Device) -> Iterator[Array]:
    """Whole lines from `start` on, padded, in arrays that the file is read straight into."""
    size = min(file.size + 1, most_bytes, device.max_allocation // 4)
    skipped = re.compile(rb"(?:\xef\xbb\xbf)?(?:%s){%d}" % (_LINE, start - 1))
    rest, count = b"", 1
    with file.open() as stream:
        while count:
            window, stop = _next_window(file, stream, size, rest)
            while count and (room := window[stop:-PADDING].data):
                count = file.read_into(stream, room)
                stop += count
            if not count and stop and window[stop - 1] != ord("\n"):
                window[stop], stop = ord("\n"), stop + 1
            _, feed, rest = window[max(stop - _LAST_BYTES, 0) : stop].tobytes().rpartition(b"\n")
            stop -= len(rest)
            if not (top := skipped.match(window[:stop].data)) or (rest and not feed):
                raise Irregular
            window[stop : stop + PADDING], skipped = ord("\n"), re.compile(b"")
            if top.end() < stop:
                yield window[top.end() : stop + PADDING]


def _next_window(file: File, stream: Any, size: int, rest: bytes) -> tuple[Array, int]:
    """Room for `size` more bytes after `rest`, and how many it already holds."""
    is_whole = size > file.size and not file.compression
    if is_whole and (text := read_ahead.take(file.path)):
        return np.frombuffer(text, np.uint8, size + PADDING), stream.seek(file.size)
    window = np.empty(len(rest) + size + PADDING, np.uint8)
    window.data[: len(rest)] = rest
    return window, len(rest)
