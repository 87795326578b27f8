"""What the cells of a one-hot table mean."""

from __future__ import annotations

import math
from typing import Any

_PLAIN = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False, "": False}
_PRESENT = ("t", "y", "yes", "x")
_ABSENT = ("f", "n", "no", "?", "-", "na", "nan")


def is_plain_flag(cell: str) -> bool:
    """Whether a cell could hardly be anything but a flag."""
    return cell.casefold() in _PLAIN


def is_flag(cell: str) -> bool:
    return presence(cell, quantities=False) is not None


def presence(cell: Any, quantities: bool) -> bool | None:
    """Whether a cleaned cell says that its item is there; None if it says neither."""
    text = "" if cell is None else str(cell).casefold()
    if text in _PLAIN:
        return _PLAIN[text]
    if text in _PRESENT + _ABSENT:
        return text in _PRESENT
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number > 0 if number in (0, 1) or (quantities and 0 < number < math.inf) else None
