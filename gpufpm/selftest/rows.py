"""The kernels that write rules as text."""

from __future__ import annotations

import numpy as np

from gpufpm.files.device_rows import spell_rows_on
from gpufpm.files.numerals import Numerals
from gpufpm.files.texts import LabelTexts
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.device import Device
from gpufpm.selftest import expect

_ROWS = 10_000
_LABELS = [b"%d" % code * (1 + code % 7) for code in range(300)]


def check(device: Device, _: int) -> None:
    """Doubles of every size and length, against the host's spelling."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 5, _ROWS)
    sets = Jagged.from_lengths(rng.integers(len(_LABELS), size=lengths.sum()), lengths)
    wholes = rng.integers(-(2**63), 2**63, _ROWS)
    quotients = rng.integers(-9, 999, _ROWS) / rng.integers(1, 99, _ROWS)
    quotients *= 10.0 ** rng.integers(-8, 18, _ROWS)
    quotients[:4] = np.inf, np.nan, 5e-324, 2.0**70
    columns = wholes >> rng.integers(64, size=_ROWS), wholes.view(np.float64), quotients
    first, second, third = numerals = [*map(Numerals, columns)]
    known = b"".join(
        b"[%b] %b,%b and a long literal %b\n" % (b",".join(_LABELS[code] for code in row), *texts)
        for row, *texts in zip(sets.tuples(), *(each.texts() for each in numerals), strict=True)
    )
    parts = b"[", sets, b"] ", first, b",", second, b" and a long literal ", third, b"\n"
    written = b"".join(map(bytes, spell_rows_on(device, LabelTexts(_LABELS, b"", b","), parts)))
    expect(written == known, "wrong text was written")
