"""Lines of whole numbers, parsed without a Python object for each."""

from __future__ import annotations

import numpy as np

from gpufpm.formats.entries import Entries
from gpufpm.model.jagged import Array, Jagged

_WORD = 8
_MOST_DIGITS = 18  # any such number fits int64
_BYTES_AT_ONCE = 1 << 17  # keeps the work arrays in cache
# For each length, the low nibbles of that many bytes at the top of a little-endian word.
_DIGIT_MASKS = np.array(
    [0x0F0F0F0F0F0F0F0F >> 8 * (_WORD - n) << 8 * (_WORD - n) for n in range(_WORD + 1)], np.uint64
)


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
    numbers = Jagged.concatenate(parts)
    distinct, indices = factorize(numbers.values)
    return Entries(Jagged(indices, numbers.offsets), distinct.tolist())


def _parse_lines(lines: bytes) -> Jagged | None:
    padded = b" " * _WORD + lines
    text = np.frombuffer(padded, np.uint8)
    is_digit = text - np.uint8(ord("0")) < 10
    line_ends = np.flatnonzero(text == ord("\n"))
    blanks = np.count_nonzero((text == ord(" ")) | (text == ord("\t")))
    if np.count_nonzero(is_digit) + blanks + len(line_ends) != len(text):
        return None
    if ((text[1:-1] == ord("0")) & is_digit[2:] & ~is_digit[:-2]).any():  # a leading zero
        return None
    edges = np.flatnonzero(is_digit[1:] != is_digit[:-1])
    lasts = edges[1::2]
    lengths = lasts - edges[::2]
    longest = int(lengths.max(initial=0))
    if longest > _MOST_DIGITS:
        return None

    words = np.ndarray(len(text) - _WORD + 1, "<u8", padded, strides=(1,))
    numbers = _eight_digits(words, lasts, lengths)
    for done in range(_WORD, longest, _WORD):
        longer = np.flatnonzero(lengths > done)
        numbers[longer] += 10**done * _eight_digits(
            words, lasts[longer] - done, lengths[longer] - done
        )
    sizes = np.diff(np.searchsorted(lasts, line_ends), prepend=0)
    return Jagged.from_lengths(numbers, sizes[sizes > 0])


def _eight_digits(words: Array, lasts: Array, lengths: Array) -> Array:
    """The value of up to eight digits that end at each of `lasts`: pairs, then fours, then all."""
    digits: Array = words[lasts - (_WORD - 1)]
    digits &= _DIGIT_MASKS.take(lengths, mode="clip")
    for width, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
        digits *= np.uint64((10**width << 8 * width) + 1)
        digits >>= np.uint64(8 * width)
        digits &= np.uint64(mask)
    return digits.view(np.int64)


def factorize(numbers: Array) -> tuple[Array, Array]:
    """The distinct non-negative numbers, ascending, and the int32 index of each among them."""
    top = int(numbers.max(initial=0))
    if top > 8 * len(numbers) + (1 << 16):
        distinct, indices = np.unique(numbers, return_inverse=True)
        return distinct, indices.astype(np.int32)
    seen = np.zeros(top + 1, bool)
    seen[numbers] = True
    distinct = np.flatnonzero(seen)
    table = np.empty(top + 1, np.int32)
    table[distinct] = np.arange(len(distinct))
    return distinct, table.take(numbers)
