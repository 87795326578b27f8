"""Batches of results as the lines of a text format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from gpufpm.errors import OutputError
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result
from gpufpm.model.transactions import Transactions
from gpufpm.output.syntax import Syntax
from gpufpm.output.texts import LabelTexts, Texts, join_lines

_ENDINGS_AT_ONCE = 1 << 12
_HOST_VALUES = 1 << 21  # the host writes this many in about the time that a kernel takes to load
_LAUNCHES_A_LOAD = 128


class Lines:
    """Spells one batch after another."""

    _values_seen = 0  # by the whole process, which loads a kernel only once

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._spell(Labels(()))

    def of(self, batch: Result | Transactions) -> Iterator[bytes | memoryview]:
        if not len(batch):
            return
        if batch.labels is not self._labels:
            self._spell(batch.labels)
        if isinstance(batch, Transactions):
            column = self._column("items", batch.baskets)
            yield from join_lines([column], Texts.from_list([b"\n"]), np.zeros(len(batch), np.intp))
        elif isinstance(batch, Itemsets) and not batch.further:
            yield from self._of_itemsets(batch)
        else:
            yield from self._of_rows(batch)

    def _spell(self, labels: Labels) -> None:
        self._labels = labels
        spelled = list(map(self._syntax.label, labels))
        self._unfit = np.array([text is None for text in spelled], bool)
        self._spelled = [text or b"?" for text in spelled]
        self._by_opening: dict[bytes, LabelTexts] = {}

    def _of_itemsets(self, batch: Itemsets) -> Iterator[bytes | memoryview]:
        labels, sets = self._column("items", batch.sets)
        counts, picks, first_pick = _distinct(batch.counts)  # the count settles the rest of a line
        support = counts / max(batch.run.transactions, 1)
        endings = self._endings({"count": counts, "support": support}, batch)
        Lines._values_seen += len(sets.values)
        if (
            Lines._values_seen > _HOST_VALUES
            and len(sets.values) > _HOST_VALUES // _LAUNCHES_A_LOAD
        ):
            from gpufpm.output.device_lines import device_for, join_lines_on

            if device := device_for(batch.run.device, labels):
                return join_lines_on(device, labels, sets, endings, picks, first_pick)
        return join_lines([(labels, sets)], endings, picks - first_pick)

    def _of_rows(self, batch: Result) -> Iterator[bytes]:
        for part in pieces(batch, _ENDINGS_AT_ONCE):
            columns: list[tuple[LabelTexts, Jagged]] = []
            numbers = {}
            for name, column in part._columns().items():
                if isinstance(column, Jagged):
                    columns.append(self._column(name, column, first=not columns))
                else:
                    numbers[name] = column
            yield from join_lines(columns, self._endings(numbers, batch), np.arange(len(part)))

    def _column(self, name: str, sets: Jagged, first: bool = True) -> tuple[LabelTexts, Jagged]:
        syntax = self._syntax
        if self._unfit.any():
            for code in sets.values[self._unfit[sets.values]][:1]:
                label = self._labels[code]
                raise OutputError(f"{syntax.name} cannot hold the label {label!r}: {syntax.holds}")
        opening = syntax.opening(name, first)
        if opening not in self._by_opening:
            self._by_opening[opening] = LabelTexts(self._spelled, opening, syntax.separator)
        return self._by_opening[opening], sets

    def _endings(self, numbers: dict[str, Array], batch: Result) -> Texts:
        return Texts.from_array(_joined(self._syntax.ending(numbers, batch)))


def pieces(result: Result, rows: int) -> Iterator[Result]:
    for start in range(0, len(result), rows):
        yield result[start : start + rows]


def _joined(parts: Sequence[bytes | Array]) -> Array:
    return np.asarray(reduce(np.strings.add, parts))


def _distinct(counts: Array) -> tuple[Array, Array, int]:
    """Values that include every count, a number for each count, and that of the first value."""
    low, high = int(counts.min()), int(counts.max())
    if high - low < len(counts) // 16:  # spelling unused counts is then cheaper than sorting
        return np.arange(low, high + 1), counts, low
    return *np.unique(counts, return_inverse=True), 0
