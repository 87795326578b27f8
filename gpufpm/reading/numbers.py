"""The one parser of numbers: weights, values, quantities and the columns that are cut into bins."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from functools import cache
from numbers import Number
from typing import Any

OTHER_MARK = {".": ",", ",": "."}
_CURRENCY = (
    r"[A-Z]{0,2}[$\u00a2-\u00a5\u20a0-\u20c0\u0e3f\uffe5\u5143\u5186]"
    r"|EUR|USD|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|z\u0142|K\u010d|Rp|Rs\.?"
)
_BLANKS = " \u00a0\u202f"
_GROUP_MARKS = _BLANKS + "'\u2019"  # these group thousands under either decimal mark
# A spreadsheet shows a number of 12 digits or more in this form, and saves it so.
_ROUNDED = r"\d(?:[.,](\d+))?[Ee]\+(1[1-9]|[2-9]\d)"


@cache
def _pattern(decimal: str) -> re.Pattern[str]:
    group = f"[{OTHER_MARK[decimal]}{_GROUP_MARKS}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    gap, sign = f"[{_BLANKS}]*", "[-+\u2212]"
    return re.compile(
        rf"(?:(?P<outer>{sign})?(?:{_CURRENCY}){gap})?(?(outer)|(?P<sign>{sign})?)"
        rf"(?P<digits>{digits})(?P<power>[eE][-+]?\d+)?(?:{gap}(?:{_CURRENCY}))?",
        re.ASCII,
    )


def _under(text: str, decimal: str) -> float | None:
    bracketed = text.startswith("(") and text.endswith(")")  # as accountants write a loss
    match = _pattern(decimal).fullmatch(text[1:-1] if bracketed else text)
    if not match:
        return None
    digits = match["digits"]
    if not digits.replace(decimal, "").isdigit():
        digits = re.sub(rf"[^\d{decimal}]", "", digits)
    number = float(digits.replace(",", ".") + (match["power"] or ""))
    negative = bracketed or (match["outer"] or match["sign"] or "+") != "+"
    return -number if negative else number


def readings(cell: Any, decimal: str | None = None) -> list[float]:
    """The finite numbers that a cell may stand for. Without a `decimal` mark, `1,200` has two."""
    found: list[float | None]
    if isinstance(cell, Number) and not isinstance(cell, complex):
        found = [float(cell)]  # type: ignore[arg-type]
    else:
        found = [_under(str(cell), mark) for mark in decimal or ".,"]
    return [each for each in dict.fromkeys(found) if each is not None and math.isfinite(each)]


def number_in(cell: Any) -> float:
    """For a glance at a cell: its first reading, or zero if it is no number."""
    return next(iter(readings(cell)), 0)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the first telling cell of a column has, such as `2,5` or `1,200,000`."""
    for cell in cells:
        if "." in cell or "," in cell:
            fitting = [mark for mark in OTHER_MARK if readings(cell, mark)]
            if len(fitting) == 1:
                return fitting[0]
    return None


def why_no_number(cell: Any, decimal: str | None) -> str:
    """For a cell without exactly one reading: the rest of a sentence that has quoted it."""
    if len(both := readings(cell, decimal)) > 1:
        return (
            f"which may be {both[0]:.15g} or {both[1]:.15g}; give `decimal='.'` for the first, or "
            "`decimal=','` for the second"
        )
    if decimal and readings(cell, other := OTHER_MARK[decimal]):
        return (
            f"which is no number with the decimal mark {decimal!r}; give `decimal={other!r}` if "
            "that is the mark of the whole column"
        )
    return "which is no number"


def first_rounded(texts: Iterable[str]) -> str | None:
    """An id that a spreadsheet has cut to its first digits, such as `7.3E+14`."""
    for text in texts:
        match = re.fullmatch(_ROUNDED, text)
        if match and len(match[1] or "") < int(match[2]):
            return text
    return None


def why_rounded(text: str) -> str:
    return (
        f"{text!r} has been rounded by a spreadsheet, so different ones have become equal; export "
        "the column as text, or give `check=False` to read it as it is"
    )
