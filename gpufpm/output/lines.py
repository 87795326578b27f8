"""Batches of results as the lines of a text format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.errors import OutputError
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result
from gpufpm.model.transactions import Transactions
from gpufpm.output.syntax import Syntax
from gpufpm.output.texts import LabelTexts, Texts, join_lines

if TYPE_CHECKING:
    from gpufpm.opencl.device import Device

_ENDINGS_AT_ONCE = 1 << 12
_DEVICE_ROWS_AT_ONCE = 30_000  # at a power of two, all columns would share their cache lines
_HOST_VALUES = 1 << 21  # the host writes this many in about the time that a kernel takes to load
_LAUNCHES_A_LOAD = 128
_VALUES_A_NUMBER = 8  # it takes the host as long as so many labels
_values_seen = Counter[str]()  # by the whole process, which loads a kernel only once


class Lines:
    """Spells one batch after another."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._spell(Labels(()))

    def of(self, batch: Result | Transactions) -> Iterator[bytes | memoryview]:
        if not len(batch):
            return
        if batch.labels is not self._labels:
            self._spell(batch.labels)
        if isinstance(batch, Transactions):
            column = self._items(batch.baskets)
            yield from join_lines([column], Texts.from_list([b"\n"]), np.zeros(len(batch), np.intp))
        elif isinstance(batch, Itemsets) and not batch.further:
            yield from self._of_itemsets(batch)
        else:
            yield from self._of_rows(batch)

    def _spell(self, labels: Labels) -> None:
        self._labels = labels
        if set(map(type, labels)) == {int}:  # every format spells them as Python does
            self._spelled = repr(list(labels))[1:-1].encode().split(b", ")
            self._unfit = np.zeros(len(labels), bool)
        else:
            spelled = list(map(self._syntax.label, labels))
            self._unfit = np.array([text is None for text in spelled], bool)
            self._spelled = [text or b"?" for text in spelled]
        self._by_opening: dict[bytes, LabelTexts] = {}

    def _of_itemsets(self, batch: Itemsets) -> Iterator[bytes | memoryview]:
        labels, sets = self._items(batch.sets)
        counts, picks, first_pick = _distinct(batch.counts)  # the count settles the rest of a line
        support = counts / max(batch.run.transactions, 1)
        endings = self._endings({"count": counts, "support": support}, batch)
        if device := _device_for(batch, "text", labels.code_dtype.itemsize, len(sets.values)):
            from gpufpm.output.device_lines import join_lines_on

            return join_lines_on(device, labels, sets, endings, picks, first_pick)
        return join_lines([(labels, sets)], endings, picks - first_pick)

    def _of_rows(self, batch: Result) -> Iterator[bytes | memoryview]:
        values = _VALUES_A_NUMBER * len(batch) * len(batch._names())
        device = None if "leader" in batch.further else _device_for(batch, "rows", 0, values)
        for part in pieces(batch, _DEVICE_ROWS_AT_ONCE if device else _ENDINGS_AT_ONCE):
            sets: dict[bytes, Jagged] = {}
            numbers = {}
            for name, column in part._columns().items():
                if isinstance(column, Jagged):
                    sets[self._syntax.opening(name, first=not sets)] = self._fit(column)
                else:
                    numbers[name] = column
            if device:
                from gpufpm.output.device_rows import spell_rows_on

                parts: list[Any] = [*chain(*sets.items()), *self._syntax.ending(numbers, batch)]
                yield from spell_rows_on(device, self._texts(b""), parts)
            else:
                columns = [(self._texts(opening), column) for opening, column in sets.items()]
                yield from join_lines(columns, self._endings(numbers, batch), np.arange(len(part)))

    def _items(self, sets: Jagged) -> tuple[LabelTexts, Jagged]:
        return self._texts(self._syntax.opening("items", first=True)), self._fit(sets)

    def _fit(self, sets: Jagged) -> Jagged:
        """These sets, if the format can hold their labels."""
        syntax = self._syntax
        if self._unfit.any():
            for code in sets.values[self._unfit[sets.values]][:1]:
                label = self._labels[code]
                raise OutputError(f"{syntax.name} cannot hold the label {label!r}: {syntax.holds}")
        return sets

    def _texts(self, opening: bytes) -> LabelTexts:
        if opening not in self._by_opening:
            self._by_opening[opening] = LabelTexts(self._spelled, opening, self._syntax.separator)
        return self._by_opening[opening]

    def _endings(self, numbers: dict[str, Array], batch: Result) -> Texts:
        parts = self._syntax.ending(numbers, batch)
        texts: list[Any] = [part if isinstance(part, bytes) else part.texts() for part in parts]
        return Texts.from_array(reduce(np.strings.add, texts))


def pieces(result: Result, rows: int) -> Iterator[Result]:
    for start in range(0, len(result), rows):
        yield result[start : start + rows]


def _device_for(batch: Result, suite: str, variant: int, values: int) -> Device | None:
    """The device that mined a batch, if it is at hand and these kernels are right and worth it."""
    _values_seen[suite] += values
    worth_it = _values_seen[suite] > _HOST_VALUES and values > _HOST_VALUES // _LAUNCHES_A_LOAD
    if not worth_it or batch.run.device in ("", "host"):
        return None
    from gpufpm.opencl.choice import trusted
    from gpufpm.opencl.device import devices

    for device in devices():
        if device.is_open and device.name == batch.run.device:
            return device if trusted(device, suite, variant) else None
    return None


def _distinct(counts: Array) -> tuple[Array, Array, int]:
    """Values that include every count, a number for each count, and that of the first value."""
    low, high = int(counts.min()), int(counts.max())
    if high - low < len(counts) // 16:  # spelling unused counts is then cheaper than sorting
        return np.arange(low, high + 1), counts, low
    return *np.unique(counts, return_inverse=True), 0
