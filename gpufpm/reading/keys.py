"""The keys that say which rows of a long table are one basket."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.frozen import frozen
from gpufpm.model.arrow import from_numpy, from_strings
from gpufpm.model.jagged import Array, offsets_of
from gpufpm.reading.arrow_columns import ArrowColumn, Runs, is_text, joined, plain, take, to_numpy
from gpufpm.reading.batches import Column
from gpufpm.reading.spellings import INVISIBLE

_SAMPLE_ROWS = 10_000
_JOINER = "\x1f"
_ODD = np.uint64(0x9E3779B97F4A7C15)


@frozen(eq=False)
class Keys:
    """For each key column, cleaned text, or int64 where that prints as the same text."""

    columns: tuple[pa.Array, ...]

    origins: Array | None = None
    """For each row, its file or partition, as `with_origin` marks it."""

    def take(self, rows: Array) -> Keys:
        origins = None if self.origins is None else self.origins[rows]
        return Keys(tuple(take(column, rows) for column in self.columns), origins)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns)

    @property
    def has_text(self) -> bool:
        return any(is_text(column.type) for column in self.columns)

    def among(self, place: int, texts: Collection[str]) -> Array:
        """Which rows have one of these in a column."""
        column = self.columns[place]
        found = np.zeros(len(column), bool)
        if not is_text(column.type):
            numbers = [int(text) for text in texts if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text)]
            return np.isin(to_numpy(column), numbers) if numbers else found
        longest = max((len(text.encode()) for text in texts), default=-1)
        rows = np.flatnonzero(to_numpy(pc.binary_length(column)) <= longest)
        if len(rows):
            found[rows] = to_numpy(pc.is_in(take(column, rows), from_strings(list(texts))))
        return found

    def holding(self, place: int, character: str) -> list[str]:
        """The distinct keys of a column that have this character."""
        column = self.columns[place]
        if not _has_byte(column, character):
            return []
        found: list[str] = column.filter(pc.match_substring(column, character)).unique().to_pylist()
        return found

    def as_whole_numbers(self, wanted: Sequence[bool]) -> Keys:
        """With 1039.0 as 1039 in these columns. Joined exports often hold both."""
        columns = [
            _as_numbers(pc.replace_substring_regex(column, r"^(-?[0-9]+)\.00?$", r"\1"))
            if is_whole and _has_byte(column, ".")
            else column
            for column, is_whole in zip(self.columns, wanted, strict=True)
        ]
        return replace(self, columns=tuple(columns))

    def _text(self) -> pa.Array:
        texts = [folded(column).cast(pa.string()) for column in self.columns]
        return pc.binary_join_element_wise(*texts, from_strings([_JOINER])[0])

    def hashes(self) -> Array:
        """Equal for keys that may be merged."""
        offsets, text = _buffers(self._text())
        lengths = np.diff(offsets)
        places = np.arange(len(text)) - np.repeat(offsets[:-1], lengths)
        powers = np.cumprod(np.full(int(lengths.max(initial=0)), _ODD))
        sums = offsets_of((powers[places] * text).view(np.int64))
        hashes: Array = np.diff(sums[offsets]).view(np.uint64)
        for _ in range(2):  # so that every bit depends on every byte
            hashes ^= hashes >> np.uint64(32)
            hashes *= _ODD
        hashes ^= hashes >> np.uint64(29)
        return hashes


def folded(column: pa.Array) -> pa.Array:
    """Keys in lower case, and with single spaces for their white space."""
    if not is_text(column.type):
        return column
    if not _has_odd_spaces(_buffers(column)[1]):
        return pc.ascii_lower(column)
    visible = pc.replace_substring_regex(pc.utf8_lower(column), f"[{INVISIBLE}]", "")
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(visible, r"[\s\p{Z}]+", " "))


def may_have_twins(column: pa.Array) -> bool:
    """False if the bytes alone show that no two keys fold alike."""
    if not is_text(column.type):
        return False
    text = _buffers(column)[1]
    cases = (((text >= ord(first)) & (text < ord(first) + 26)).any() for first in "aA")
    return all(cases) or _has_odd_spaces(text)


def _has_odd_spaces(text: Array) -> bool:
    if not len(text) or (text.min() > ord(" ") and text.max() < 128):
        return False
    spaces = text == ord(" ")
    return bool(text.min() < ord(" ") or text.max() > 127 or (spaces[1:] & spaces[:-1]).any())


def _has_byte(column: pa.Array, character: str) -> bool:
    return is_text(column.type) and bool((_buffers(column)[1] == ord(character)).any())


def keys_of_numbers(columns: Sequence[Array], origins: Array | None) -> Keys:
    """From codes, times or any other numbers."""
    wide = (each.astype(np.int64) if each.itemsize < 8 else each.view(np.int64) for each in columns)
    return Keys(tuple(map(from_numpy, wide)), origins)


def keys_in(columns: Sequence[Column]) -> Keys:
    return Keys(tuple(_cleaned(_comparable(column)) for column in columns))


def run_bounds(columns: Sequence[Column], rows: int) -> Array:
    """Where each run of rows starts that are alike in all these columns, followed by the end.

    With hardly any runs, copying would not pay, and each row is one.
    """
    if len(columns) == 1 and isinstance(columns[0], Runs):
        return columns[0].bounds
    sample = _run_starts(columns, min(rows, _SAMPLE_ROWS))
    if 2 * np.count_nonzero(sample) > len(sample):
        return np.arange(rows + 1)
    return np.flatnonzero(_run_starts(columns, rows))


def _run_starts(columns: Sequence[Column], rows: int) -> Array:
    """Among the first so many rows."""
    starts = np.zeros(rows + 1, bool)
    starts[[0, -1]] = True
    for column in columns:
        if isinstance(column, Runs):
            starts[column.bounds[column.bounds < rows]] = True
        else:
            starts[1:-1] |= _changes(column, rows)
    return starts


def _changes(column: Column, rows: int) -> Array | bool:
    """Whether each row after the first may differ from the one before."""
    if column.holds_lists:
        return True
    if isinstance(column, ArrowColumn):
        array = plain(column.array[:rows])
        with suppress(pa.ArrowException):
            differs = pc.not_equal(array[1:], array[:-1])
            if differs.null_count:
                either = pc.or_(array[1:].is_valid(), array[:-1].is_valid())
                differs = pc.coalesce(differs, either)
            return to_numpy(differs)
    codes = column.coded().codes[:rows]
    changes: Array = codes[1:] != codes[:-1]
    return changes


def _comparable(column: Column) -> Any:
    """Integers or text in Arrow, without nulls."""
    column = column.spelled_out() if isinstance(column, Runs) else column
    if isinstance(column, ArrowColumn):
        array = plain(column.array)
        if pa.types.is_signed_integer(array.type) and not array.null_count:
            return array.cast(pa.int64())
        if not re.search("float|double|binary|extension", str(array.type)):
            with suppress(pa.ArrowException):
                text = array.cast(pa.string())
                return pc.coalesce(text, from_strings([""])[0]) if text.null_count else text
    return _cleaned_one_by_one(column)


def _cleaned_one_by_one(column: Column) -> pa.Array:
    coded = column.coded()
    texts = [text.encode(errors="backslashreplace").decode() for text in coded.value_texts]
    return take(from_strings(texts), coded.codes)


def _cleaned(array: Any) -> pa.Array:
    array = _as_numbers(array)
    if not is_text(array.type) or not len(text := _buffers(array)[1]):
        return array
    if text.max() > 127:
        return _cleaned_one_by_one(ArrowColumn(array))
    return pc.utf8_trim_whitespace(array) if text.min() <= ord(" ") else array


def _as_numbers(array: Any) -> pa.Array:
    """As int64, if every key is the usual spelling of one."""
    array = joined(array)
    if not is_text(array.type) or not len(array):
        return array
    offsets, text = _buffers(array)
    lengths = np.diff(offsets)
    if not lengths.min() or text.min() < ord("-") or text.max() > ord("9"):
        return array
    firsts = text.take(offsets[:-1])
    padded = (firsts == ord("0")) & (lengths > 1)
    negative_zeros = text.take(offsets[:-1][firsts == ord("-")] + 1, mode="clip") == ord("0")
    if not padded.any() and not negative_zeros.any():
        with suppress(pa.ArrowInvalid):  # such as 2026-03-02, or a number of over 63 bits
            array[:1].cast(pa.int64())  # Arrow is slow to fail on every key of a long column
            return array.cast(pa.int64())
    return array


def _buffers(texts: pa.Array) -> tuple[Array, Array]:
    """The offsets, from zero, and the bytes of an array of strings."""
    _, offsets_buffer, text = texts.buffers()
    offsets = np.frombuffer(offsets_buffer, np.int32, len(texts) + 1, 4 * texts.offset)
    return offsets - offsets[0], np.frombuffer(text or b"", np.uint8)[offsets[0] : offsets[-1]]


def number_keys(parts: Sequence[Keys]) -> Array:
    """For each row of all parts, the number of its key in order of first appearance."""
    numbers = None
    for column in _joined_columns(parts, pa.large_string()):
        codes = _number(column)
        if numbers is not None:
            codes = _number(pa.chunked_array([from_numpy(numbers.astype(np.int64) << 32 | codes)]))
        numbers = codes
    assert numbers is not None
    return numbers


def first_keys(parts: Sequence[Keys], numbers: Array) -> Keys:
    """The key of each of the `numbers` that `number_keys` gave."""
    highest, firsts = -1, []
    starts = offsets_of([len(part.columns[0]) for part in parts]).tolist()
    for part, rows in zip(parts, pairwise(starts), strict=True):
        so_far = np.maximum.accumulate(np.append(np.int32(highest), numbers[slice(*rows)]))
        fresh, highest = so_far[1:] > so_far[:-1], so_far[-1]
        firsts.append(part if fresh.all() else part.take(fresh))
    return Keys(tuple(map(_as_numbers, _joined_columns(firsts, pa.string()))))


def _joined_columns(parts: Sequence[Keys], text: pa.DataType) -> Iterator[pa.ChunkedArray]:
    """A column that is text in any part is so in all."""
    for chunks in zip(*(part.columns for part in parts), strict=True):
        if any(is_text(chunk.type) for chunk in chunks):
            chunks = tuple(chunk.cast(text) for chunk in chunks)
        yield pa.chunked_array(chunks)


def _number(keys: pa.ChunkedArray) -> Array:
    if _ascend(keys[:_SAMPLE_ROWS]) and _ascend(keys):
        return np.arange(len(keys), dtype=np.int32)
    if not is_text(keys.type):
        low, high = (extreme.as_py() for extreme in pc.min_max(keys).values())
        if high - low < min(len(keys), 2**31):
            return _number_dense(list(map(to_numpy, keys.chunks)), low, high)
    return np.concatenate([to_numpy(chunk.indices) for chunk in keys.dictionary_encode().chunks])


def _ascend(keys: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.less(keys[:-1], keys[1:])).as_py())


def _number_dense(chunks: Sequence[Array], low: int, high: int) -> Array:
    """Receipt numbers leave few gaps, and then a table is several times as fast as hashing."""
    bounds = offsets_of(list(map(len, chunks))).tolist()
    first_rows = np.full(high - low + 1, bounds[-1], np.min_scalar_type(bounds[-1]))
    for chunk, rows in zip(chunks, pairwise(bounds), strict=True):
        np.minimum.at(first_rows, chunk - low, np.arange(*rows, dtype=first_rows.dtype))
    numbers = np.empty(len(first_rows), np.int32)
    numbers[np.argsort(first_rows)] = np.arange(len(numbers))
    return np.concatenate([numbers.take(chunk - low) for chunk in chunks])
