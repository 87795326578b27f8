"""The kernels that write itemsets as text. The variant is the bytes of a code."""

from __future__ import annotations

import random

import numpy as np

from gpufpm.files.device_lines import join_lines_on
from gpufpm.files.texts import LabelTexts, Texts
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.device import Device
from gpufpm.selftest import expect

_CODES = {1: 100, 2: 300, 4: 40_000}
_ROWS = 30_000
_ENDINGS = (b"\n", b" (an ending of several words)\n")


def check(device: Device, code_bytes: int) -> None:
    """Neighbouring work-items write into the same words, at every alignment."""
    rng, codes = random.Random(0), range(_CODES[code_bytes])
    rows = [rng.sample(codes, rng.randint(1, 4)) for _ in range(_ROWS)]
    picks = np.array([rng.randrange(len(_ENDINGS)) for _ in rows])
    sets, endings = Jagged.from_lists(rows), Texts.from_list(_ENDINGS)
    for repeats in 1, 7:  # labels of one word have a path of their own
        labels = [b"%d" % code * (1 + code % repeats) for code in codes]
        known = b"".join(
            b"[" + b",".join([labels[code] for code in row]) + _ENDINGS[pick]
            for row, pick in zip(rows, picks.tolist(), strict=True)
        )
        texts = LabelTexts(labels, b"[", b",")
        written = b"".join(map(bytes, join_lines_on(device, texts, sets, endings, picks)))
        expect(written == known, "wrong text was written")
