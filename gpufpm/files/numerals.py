"""A column of numbers as text: for each, the shortest that gives it back."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpufpm.model.jagged import Array

LONGEST_NUMERAL = len("-1.2345678901234567e-300")


class Numerals(NamedTuple):
    column: Array
    infinite: bytes = b"inf"
    undefined: bytes = b""
    """These two stand for what is not finite, in four bytes at most."""

    def texts(self) -> Array:
        """As NumPy's fixed-width bytes."""
        import orjson

        text = orjson.dumps(np.ascontiguousarray(self.column), option=orjson.OPT_SERIALIZE_NUMPY)
        characters = np.frombuffer(text + bytes(LONGEST_NUMERAL), np.uint8)
        marks = np.concatenate([[0], np.flatnonzero(characters == ord(",")), [len(text) - 1]])
        lengths = (np.diff(marks) - 1).astype(np.uint8)
        width = lengths.max()
        windows = sliding_window_view(characters, int(width))[marks[:-1] + 1]
        windows *= np.arange(width, dtype=np.uint8) < lengths[:, None]
        texts = np.frombuffer(windows, f"S{width}")
        odd = ~np.isfinite(self.column)
        texts[odd] = np.where(self.column[odd] > 0, self.infinite, self.undefined)
        return texts
