"""Lines of text put together from tables of short texts, with no Python object per line."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged, offsets_of, ranges

WORD = 8
_SHORT_LABEL = 64
_BYTES_AT_ONCE = 1 << 20  # the temporary arrays of a piece stay in the cache

Bound = Callable[[Any], Any]
"""Gives the most bytes that the rows before a row can take, for one row or an array of them."""


@frozen
class Texts:
    """Texts without a NUL, each padded with NULs to whole 64-bit words. The last is not empty."""

    words: Jagged
    lengths: Array
    """In bytes, without the padding."""

    @classmethod
    def from_list(cls, texts: Sequence[bytes], prefixes: Sequence[bytes] = (b"",)) -> Texts:
        """All the texts behind the first prefix, then all behind the next."""
        bare = np.fromiter(map(len, texts), np.int64, len(texts))
        lengths = np.concatenate([bare + len(prefix) for prefix in prefixes])
        offsets = offsets_of(-(-lengths // WORD))
        padded = np.zeros(offsets[-1] * WORD, np.uint8)
        joined = b"".join(prefix.join([b"", *texts]) for prefix in prefixes)
        padded[ranges(offsets[:-1] * WORD, lengths)] = np.frombuffer(joined, np.uint8)
        return cls(Jagged(padded.view(np.uint64), offsets), lengths)

    @classmethod
    def from_array(cls, texts: Array) -> Texts:
        """From NumPy's fixed-width bytes."""
        lengths = np.strings.str_len(texts).astype(np.int64)
        width = -(-int(lengths.max(initial=1)) // WORD)
        words = texts.astype(f"S{width * WORD}").view(np.uint64).reshape(-1, width)
        return cls(Jagged.from_matrix(words), lengths)

    def __len__(self) -> int:
        return len(self.lengths)


class Field(NamedTuple):
    """A stretch of each line: the texts that a row of `picks` names, one after another."""

    texts: Texts
    picks: Jagged


class LabelTexts:
    """Writes rows of codes as `opening label separator label ...`."""

    def __init__(self, labels: Sequence[bytes], opening: bytes, separator: bytes) -> None:
        self.codes = len(labels)
        self.code_dtype = np.min_scalar_type(-self.codes)
        self.texts = Texts.from_list(labels, (separator, opening))
        """At `code`, a label that follows another; at `codes + code`, one that opens its row."""
        self._widest = int(self.texts.lengths[: self.codes].max(initial=1))
        self._opening = len(opening)

    def bound(self, sets: Jagged) -> Bound:
        if self._widest <= _SHORT_LABEL:
            return lambda rows: sets.offsets[rows] * self._widest + rows * self._opening
        ends = offsets_of(self.texts.lengths[sets.values])
        return lambda rows: ends[sets.offsets[rows]] + rows * self._opening

    def field(self, sets: Jagged) -> Field:
        picks = sets.values.astype(np.intp)
        picks[sets.offsets[:-1][sets.lengths > 0]] += self.codes
        return Field(self.texts, Jagged(picks, sets.offsets))


def join_lines(
    columns: Sequence[tuple[LabelTexts, Jagged]], endings: Texts, picks: Array
) -> Iterator[bytes]:
    """Each line is a row of every column, and then the ending that `picks` names."""
    for start, stop in line_spans(line_bound(columns, endings), len(picks), _BYTES_AT_ONCE):
        fields = [labels.field(sets.slice(start, stop)) for labels, sets in columns]
        yield _interleave([*fields, Field(endings, Jagged.from_matrix(picks[start:stop, None]))])


def line_bound(columns: Sequence[tuple[LabelTexts, Jagged]], endings: Texts) -> Bound:
    bounds = [labels.bound(sets) for labels, sets in columns]
    widest_ending = int(endings.lengths.max())
    return lambda rows: rows * widest_ending + sum(bound(rows) for bound in bounds)


def line_spans(before: Bound, rows: int, most: int) -> Iterator[tuple[int, int]]:
    """Runs of lines that take up to `most` bytes, or single longer lines."""
    start = 0
    while start < rows:
        fitting = bisect(range(rows + 1), before(start) + most, key=before) - 1
        stop = max(fitting, start + 1)
        yield start, stop
        start = stop


def _interleave(fields: Sequence[Field]) -> bytes:
    parts = [_words_of(field) for field in fields]
    lengths = np.stack([part.lengths for part in parts], axis=1)
    sources = np.tile(np.arange(len(parts), dtype=np.uint8), len(lengths)).repeat(lengths.ravel())
    words = np.empty(len(sources), np.uint64)
    for source, part in enumerate(parts):
        words[sources == source] = part.values
    return words.tobytes().translate(None, b"\0")


def _words_of(field: Field) -> Jagged:
    table, picks = field.texts.words, field.picks
    if len(table.values) == len(table):  # one word each
        return Jagged(table.values.take(picks.values), picks.offsets)
    picked = table.take(picks.values)
    return Jagged(picked.values, picked.offsets[picks.offsets])
