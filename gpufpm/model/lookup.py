"""Finding labels in a list of them, whether they are given as numbers or as text."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from unicodedata import normalize

import numpy as np

from gpufpm.model.jagged import Array

_MANY = 1 << 12
"""So many integers are found sooner in a sorted array than in a dict that must be built."""


def spellings(label: Hashable) -> tuple[str, ...]:
    """The texts that stand for a label in data that has only text, such as a CSV file."""
    text = normalize("NFC", str(label).strip())
    is_whole = isinstance(label, float | np.floating) and label.is_integer()
    return (text, f"{label:.0f}") if is_whole else (text,)


class Lookup:
    """The positions of distinct labels."""

    def __init__(self, labels: Sequence[Hashable]) -> None:
        self._labels = labels

    @cached_property
    def exact(self) -> dict[Hashable, int]:
        return dict(zip(self._labels, range(len(self._labels)), strict=True))

    def find(self, labels: Iterable[Hashable]) -> Array:
        """The position of each, or -1. Failing an exact match, 7 and ' 7' find each other."""
        labels = list(labels)
        if not labels:
            return np.empty(0, np.int32)
        if len(labels) >= _MANY and (places := self._of_numbers(labels)) is not None:
            return places
        places = np.fromiter(map(self.exact.get, labels, repeat(-1)), np.int32, len(labels))
        for at in np.flatnonzero(places < 0).tolist():
            places[at] = self._as_text(labels[at])
        return places

    def _of_numbers(self, labels: Sequence[Hashable]) -> Array | None:
        """If all are integers, as the ids of products often are, and so are all that are known."""
        if (wanted := _as_int64(labels)) is None or (known := _as_int64(self._labels)) is None:
            return None
        order = known.argsort()
        places = order.take(known[order].searchsorted(wanted), mode="clip")
        return np.where(known[places] == wanted, places, -1).astype(np.int32)

    def _as_text(self, label: Hashable) -> int:
        texts = spellings(label)
        if len(texts) == 1 and self._has_only_integers:  # spares spelling them all
            return self.exact.get(_integer(texts[0]), -1)
        return max(self._by_text.get(text, -1) for text in texts)

    @cached_property
    def _has_only_integers(self) -> bool:
        return set(map(type, self._labels)) == {int}

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {text: place for label, place in self.exact.items() for text in spellings(label)}


def _as_int64(labels: Sequence[Hashable]) -> Array | None:
    with suppress(OverflowError):
        if set(map(type, labels)) == {int}:
            return np.fromiter(labels, np.int64, len(labels))
    return None


def _integer(text: str) -> int | None:
    """The integer that prints as this text."""
    try:
        return int(text) if str(int(text)) == text else None
    except ValueError:
        return None
