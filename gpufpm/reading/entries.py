"""Rows of items on their way to becoming Transactions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import Any
from unicodedata import normalize

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged


class Event(tuple[Any, ...]):
    """A list or a set that stood in the place of an item. Only a sequence may hold one."""


@frozen(eq=False)
class Entries:
    """Rows of int32 indices into `labels`. A row may repeat an item."""

    rows: Jagged
    labels: Sequence[Any]
    all_used: bool = False  # whether every label is known to be in some row
    ascending: bool = False  # whether each row is known to be, and so repeats nothing

    @classmethod
    def from_lists(cls, rows: Sequence[Collection[Any]]) -> Entries:
        return cls.from_chunks([rows])

    @classmethod
    def from_chunks(cls, chunks: Iterable[Sequence[Collection[Any]]]) -> Entries:
        """Rows that come in lists of some at a time. A list within a row becomes an `Event`."""
        index = new_index()
        return cls(Jagged.concatenate([_numbered(rows, index) for rows in chunks]), list(index))

    def take(self, rows: Array) -> Entries:
        """These rows, with only the labels that they hold."""
        taken = self.rows.take(rows)
        used, values = np.unique(taken.values, return_inverse=True)
        labels = [self.labels[index] for index in used.tolist()]
        return Entries(Jagged(values.astype(np.int32), taken.offsets), labels)

    def texts(self) -> list[list[str]]:
        texts = np.array(cell_texts(self.labels), object)
        return list(map(list, self.rows.map(texts).tuples()))

    def relabel(self, labels: Iterable[Hashable]) -> Entries:
        """Replace each label. Equal ones merge; None, and those that no row holds, go."""
        used = np.full(len(self.labels), self.all_used)
        if not self.all_used:
            used[self.rows.values] = True
        kept = list(labels)
        for unused in np.flatnonzero(~used).tolist():
            kept[unused] = None
        if len({None, *kept}) > len(kept):
            return Entries(self.rows, kept)
        index = new_index()
        index[None] = -1
        rows = self.rows.map(indices_in(index, kept, len(kept)))
        del index[None]
        present = rows.values >= 0
        return Entries(rows if present.all() else rows.keep(present), list(index))

    def cleaned(self, missing: Collection[Hashable] = ()) -> Entries:
        """With labels trimmed and normalised, and without blank or `missing` ones."""
        return self.relabel(clean_labels(self.labels, missing))

    def without_columns(self, columns: Collection[int]) -> Entries:
        """Without the values at these positions in each row."""
        if not columns:
            return self
        keep = np.ones(len(self.rows.values), bool)
        for column in columns:
            keep[self.rows.offsets[:-1][self.rows.lengths > column] + column] = False
        return Entries(self.rows.keep(keep), self.labels)


def _numbered(rows: Sequence[Collection[Any]], index: defaultdict[Any, int]) -> Jagged:
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    with suppress(TypeError):
        values = indices_in(index, chain.from_iterable(rows), int(lengths.sum()))
        return Jagged.from_lengths(values, lengths)
    cells = chain.from_iterable(rows)
    frozen = (Event(each) if isinstance(each, list | set | np.ndarray) else each for each in cells)
    try:
        return Jagged.from_lengths(indices_in(index, frozen, int(lengths.sum())), lengths)
    except TypeError as error:
        raise InputError(f"values that are not hashable cannot be items ({error})") from None


def side_by_side(columns: Sequence[Entries], rows: int) -> Entries:
    if len(columns) == 1:
        return columns[0]
    labels: list[Hashable] = []
    values = []
    for column in columns:
        values.append(column.rows.values + np.int32(len(labels)))
        labels += column.labels
    return by_row([column.rows.row_ids(np.int32) for column in columns], values, labels, rows)


def by_row(
    row_ids: Sequence[Array], values: Sequence[Array], labels: Sequence[Any], rows: int
) -> Entries:
    """Rows from the row and the value of each entry, given column by column."""
    owners = np.concatenate([np.empty(0, np.int32), *row_ids])
    pairs = owners.astype(np.int64) << 32
    pairs |= np.concatenate([np.empty(0, np.int32), *values])
    pairs.sort()
    joined = Jagged.from_lengths(pairs.astype(np.int32), np.bincount(owners, minlength=rows))
    return Entries(joined, labels).relabel(labels)


def new_index() -> defaultdict[Any, int]:
    """A mapping that numbers each new key."""
    return defaultdict(count().__next__)


def indices_in(index: defaultdict[Any, int], labels: Iterable[Any], size: int) -> Array:
    return np.fromiter(map(index.__getitem__, labels), np.int32, size)


def clean_label(label: Any) -> Any:
    """Text trimmed and in NFC, a NumPy scalar as a Python one, and None for a blank or a NaN."""
    if isinstance(label, str):
        return normalize("NFC", label.replace("\ufeff", "").strip()) or None
    if isinstance(label, np.generic) and label.dtype.kind in "biuf":
        label = label.item()
    try:
        return label if label == label else None
    except TypeError:  # pandas.NA
        return None


def clean_labels(labels: Sequence[Any], missing: Collection[Hashable] = ()) -> list[Any]:
    cleaned: list[Any] | None = _trimmed_ascii(labels)
    if cleaned is None:
        cleaned = list(labels if are_integers(labels) else map(clean_label, labels))
    elif not all(cleaned):
        cleaned = [label or None for label in cleaned]
    if not missing:
        return cleaned
    # The command line gives every value as text.
    absent = {*missing, *(clean_label(str(value)) for value in missing)}
    return [None if absent & {label, str(label), cell_text(label)} else label for label in cleaned]


def cell_texts(values: Sequence[Any]) -> list[str]:
    if are_integers(values):
        return list(map(str, values))
    return _trimmed_ascii(values) or list(map(cell_text, map(clean_label, values)))


def are_integers(values: Sequence[Any]) -> bool:
    return len(values) > 0 and type(values[0]) is int and set(map(type, values)) == {int}


def _trimmed_ascii(values: Sequence[Any]) -> list[str] | None:
    """The usual labels need no more cleaning than this, and no call in Python for each."""
    try:
        return list(map(str.strip, values)) if "".join(values).isascii() else None
    except TypeError:
        return None


def cell_text(value: Any) -> str:
    """A typed cell as a spreadsheet shows it. Missing values turn integers into floats."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
