"""Lines of whole numbers, parsed without a Python object for each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.entries import Entries

_MOST_DIGITS = 18  # any such number fits int64
_BYTES_AT_ONCE = 1 << 17  # keeps the work arrays in cache
_MARGIN = b"\n" * 4


def parse_numerals(text: bytes) -> Entries | None:
    """A row for each line that is not blank, or None unless every token is a plain number."""
    parts = []
    start = 0
    while start < len(text):
        stop = text.find(b"\n", start + _BYTES_AT_ONCE) + 1 or len(text)
        part = _parse_lines(text[start:stop])
        if part is None:
            return None
        parts.append(part)
        start = stop
    return entries_of_numbers(parts)


def _parse_lines(lines: bytes) -> Jagged | None:
    """Works on every byte at once, which NumPy does far faster than on every token."""
    text = np.frombuffer(b"".join([_MARGIN, lines, _MARGIN]), np.uint8)
    digits = text - np.uint8(ord("0"))
    is_digit = digits < 10
    is_end = text == ord("\n")
    is_blank = (text == ord(" ")) | (text == ord("\t"))
    if not (is_digit | is_end | is_blank).all():
        return None
    if ((digits[1:-1] == 0) & (is_digit[2:] > is_digit[:-2])).any():  # a leading zero
        return None
    if (is_blank[:-2] & is_blank[1:-1] & is_end[2:]).any():  # below, a line ends in one at most
        return _parse_lines(b"\n".join(map(bytes.rstrip, lines.split(b"\n"))))

    lasts = np.flatnonzero(is_digit[:-1] > is_digit[1:])
    numbers = _numbers_ending_at(lasts, digits, is_digit)
    if numbers is None:
        return None
    ends_line = is_end[1:-1] | is_end[2:]
    return Jagged(numbers, np.append(0, np.flatnonzero(ends_line.take(lasts)) + 1))


def _numbers_ending_at(lasts: Array, digits: Array, is_digit: Array) -> Array | None:
    """Finds the value of the two, then of the four, digits that end at each byte."""
    ones = is_digit.view(np.uint8)
    digits *= ones
    digits[1:] += digits[:-1] * (ones[1:] * np.uint8(10))
    two_digits = ones[1:] & ones[:-1]
    fours = np.zeros(len(digits), np.uint16)
    fours[2:] = digits[:-2] * two_digits[1:]
    fours *= np.uint16(100)
    fours += digits
    numbers = fours.take(lasts)

    goes_on = np.zeros(len(digits), np.uint8)  # whether a fifth digit stands before those four
    goes_on[4:] = two_digits[3:] & two_digits[1:-2] & ones[:-4]
    if not goes_on.any():
        return numbers
    numbers = numbers.astype(np.int64)
    longer = np.flatnonzero(goes_on.take(lasts).view(bool))
    for done in range(4, _MOST_DIGITS, 4):
        places = lasts.take(longer) - done
        higher = fours.take(places).astype(np.int64)
        numbers[longer] += higher * 10**done
        longer = longer[goes_on.take(places).view(bool)]
        if not len(longer):
            return numbers if higher.max() < 10 ** (_MOST_DIGITS - done) else None
    return None


def entries_of_numbers(parts: Sequence[Jagged]) -> Entries:
    """Rows of non-negative numbers, which become their own labels."""
    top = max(int(part.values.max(initial=0)) for part in parts)
    if top > 8 * sum(len(part.values) for part in parts) + (1 << 16):
        rows = Jagged.concatenate(parts)
        distinct, indices = np.unique(rows.values, return_inverse=True)
        return Entries(Jagged(indices.astype(np.int32), rows.offsets), distinct.tolist())
    seen = np.zeros(top + 1, bool)
    for part in parts:
        seen[part.values.astype(np.intp)] = True
    distinct = np.flatnonzero(seen)
    table = np.empty(top + 1, np.int32)
    table[distinct] = np.arange(len(distinct))
    coded = [Jagged(table.take(part.values), part.offsets) for part in parts]
    return Entries(Jagged.concatenate(coded), distinct.tolist())
