"""The kernels that turn text into codes."""

from __future__ import annotations

import random
from itertools import groupby

import numpy as np

from gpufpm.model.jagged import Jagged
from gpufpm.opencl.device import Device
from gpufpm.reading.device_text import PADDING, Irregular, Text, ordered_rows
from gpufpm.selftest import expect

_LINES = 20_000


def check(device: Device, _variant: int) -> None:
    """Cells of every length and alignment, which many work-items first meet at once."""
    rng = random.Random(0)
    words = sorted(b"%d" % number * (1 + number % 7) + b"\xc3\xa9" for number in range(1000))
    rows = [rng.choices(words[: 2 + line // 20], k=rng.randrange(6)) for line in range(_LINES)]
    try:
        slots, offsets = _text([b" ".join(row) for row in rows], device).words()
        table = slots.table(np.array([words.index(word[:-1]) for word in _cells(slots.texts)]))
        baskets = ordered_rows(Jagged(slots.found, offsets), table, device).tuples()
        read = [[words[code] for code in basket] for basket in baskets]
        expect(read == [sorted(set(row)) for row in rows], "words were read wrongly")

        quoted = [b'"%s"' % b',""'.join(row) if row[1:] else b"".join(row) for row in rows]
        text = _text([b"1,%s,2,3\r" % cell for cell in quoted], device)
        _, column = text.columns(",", 4, [0, 1])
        slots, (starts, runs) = text.slots(column, ","), text.runs(column)
        cells, codes = _cells(slots.texts), slots.coded(np.arange(len(slots.used)))
        right = [cells[code] for code in codes] == quoted and len(cells) == len(set(quoted))
        expect(right, "cells were read wrongly")
        known = [cell for cell, _ in groupby(quoted)]
        expect(_cells(runs) == [quoted[at] for at in starts] == known, "runs were read wrongly")
    except (Irregular, IndexError, ValueError):
        expect(False, "regular text was read wrongly")


def _text(lines: list[bytes], device: Device) -> Text:
    return Text(np.frombuffer(b"\n".join(lines) + b"\n" * (1 + PADDING), np.uint8), device)


def _cells(cells: Jagged) -> list[bytes]:
    return list(map(bytes, cells.tuples()))
