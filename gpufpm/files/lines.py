"""Batches of results as the lines of a text format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.columns import RUN_COLUMN
from gpufpm.errors import OutputError
from gpufpm.files.facts import repeated
from gpufpm.files.syntax import Facts, Parts, Syntax
from gpufpm.files.texts import LabelTexts, Texts, join_lines
from gpufpm.model.column_types import as_numpy
from gpufpm.model.comparison import Comparison
from gpufpm.model.events import Events
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result
from gpufpm.model.sequences import Sequences
from gpufpm.model.shared_sets import SetColumn, expanded
from gpufpm.model.transactions import Transactions
from gpufpm.threads import in_advance

if TYPE_CHECKING:
    from gpufpm.opencl.device import Device

_ENDINGS_AT_ONCE = 1 << 12
_DEVICE_ROWS_AT_ONCE = 30_000  # at a power of two, all columns would share their cache lines
_HOST_VALUES = 1 << 21  # the host writes this many in about the time that a kernel takes to load
_LAUNCHES_A_LOAD = 128
_SHORT_WORD = 64  # bytes; in an array, every row takes the room of the longest
_LONGEST_GPU_LINE = 1 << 14  # bytes: one lane writes whole lines, and a driver resets a slow launch
_VALUES_A_NUMBER = 8  # it takes the host as long as so many labels
_values_seen = Counter[str]()  # by the whole process, which loads a kernel only once


class Lines:
    """Spells one batch after another."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._spell(Labels(()))
        self._stated_run: str | None = None

    def of(self, batch: Result | Transactions) -> Iterator[bytes | memoryview]:
        """The lines of a batch that has rows."""
        if batch.labels is not self._labels:
            self._spell(batch.labels)
            if isinstance(batch, Sequences):
                self._spell_in_events()
        if isinstance(batch, Transactions):
            self._require_whole(batch)
            column = self._items(batch.baskets)
            yield from join_lines([column], Texts.from_list([b"\n"]), np.zeros(len(batch), np.intp))
            return
        facts = self._syntax.facts(batch)
        texts = self._of_result(batch, brief := repeated(facts))
        if facts.get(RUN_COLUMN) != self._stated_run:
            self._stated_run = facts[RUN_COLUMN]
            # Its first line is replaced, since slicing off a row would copy the others' offsets.
            yield from self._of_result(batch[:1], facts)
            yield next(texts)[sum(map(len, self._of_result(batch[:1], brief))) :]
        yield from texts

    def _of_result(self, batch: Result, facts: Facts) -> Iterator[bytes | memoryview]:
        if isinstance(batch, Itemsets) and not (batch.further or batch.added):
            return self._of_itemsets(batch, facts)
        return self._of_rows(batch, facts)

    def _spell(self, labels: Labels) -> None:
        self._labels = labels
        if set(map(type, labels)) == {int}:  # every format spells them as Python does
            self._spelled = repr(list(labels))[1:-1].encode().split(b", ")
            self._unfit = np.zeros(len(labels), bool)
        else:
            spelled = list(map(self._syntax.label, labels))
            uses = Counter(spelled)  # 7 and "7" would become one item
            self._unfit = np.array([text is None or uses[text] > 1 for text in spelled], bool)
            self._spelled = [text or b"?" for text in spelled]
        self._by_opening: dict[bytes, LabelTexts] = {}

    def _spell_in_events(self) -> None:
        """Each label in the four forms that `Events.marked` tells apart."""
        before, after = self._syntax.around_event
        self._unfit |= np.array([text == after.strip() for text in self._spelled], bool)
        self._spelled = [
            opening + text + closing
            for text in self._spelled
            for opening in (b"", before)
            for closing in (b"", after)
        ]

    def _of_itemsets(self, batch: Itemsets, facts: Facts) -> Iterator[bytes | memoryview]:
        labels, sets = self._items(batch.sets)
        counts, picks, first_pick = _distinct(batch.counts)  # the count settles the rest of a line
        support = counts / max(batch.run.transactions, 1)
        numbers = {"count": counts, "support": support}
        endings = _joined(self._syntax.ending(numbers, {}, facts), len(counts))
        device = _device_for(batch, "text", labels.code_dtype.itemsize, len(sets.values))
        if device and _suits(device, labels, [sets]):
            from gpufpm.files.device_lines import join_lines_on

            return join_lines_on(device, labels, sets, endings, picks, first_pick)
        return join_lines([(labels, sets)], endings, picks - first_pick)

    def _of_rows(self, batch: Result, facts: Facts) -> Iterator[bytes | memoryview]:
        values = _VALUES_A_NUMBER * len(batch) * len(batch._names())
        only_numbers = not (isinstance(batch, Comparison) or batch.added)
        device = _device_for(batch, "rows", 0, values) if only_numbers else None
        size = _DEVICE_ROWS_AT_ONCE if device else _ENDINGS_AT_ONCE
        # Measures and sets are made ready while the kernel spells the piece before.
        for sets, ending in in_advance(partial(self._cells, facts), pieces(batch, size)):
            if device and _suits(device, self._texts(b""), sets.values()):
                from gpufpm.files.device_rows import spell_rows_on

                parts: list[Any] = [*chain(*sets.items()), *ending]
                yield from spell_rows_on(device, self._texts(b""), parts)
            else:
                columns = [(self._texts(opening), each) for opening, each in sets.items()]
                rows = len(columns[0][1])
                yield from join_lines(columns, _joined(ending, rows), np.arange(rows))

    def _cells(self, facts: Facts, rows: Result) -> tuple[dict[bytes, Jagged], Parts]:
        """The sets by what opens them, and the rest of each line."""
        sets: dict[bytes, Jagged] = {}
        numbers = {}
        for name, column in rows._held_columns().items():
            if isinstance(column, SetColumn):
                fitting = self._fit(expanded(column))
                shown = fitting.marked() if isinstance(fitting, Events) else fitting
                sets[self._syntax.opening(name, first=not sets)] = shown
            else:
                numbers[name] = as_numpy(column, rows.labels)
        return sets, self._syntax.ending(numbers, rows.added, facts)

    def _require_whole(self, batch: Transactions) -> None:
        """Readers of FIMI skip blank lines and comments, which would raise every support."""
        baskets, advice = batch.baskets, "write csv or parquet"
        if not baskets.lengths.all():
            raise OutputError(f"fimi has no form for an empty basket, and they count: {advice}")
        marked = np.array([text.startswith((b"#", b"%", b"@")) for text in self._spelled])
        firsts = baskets.values[baskets.offsets[:-1]] if marked.any() else baskets.values[:0]
        if marked[firsts].any():
            label = self._labels[firsts[marked[firsts].argmax()]]
            raise OutputError(f"in fimi, a basket that opens with {label!r} is a comment: {advice}")

    def _items(self, sets: Jagged) -> tuple[LabelTexts, Jagged]:
        return self._texts(self._syntax.opening("items", first=True)), self._fit(sets)

    def _fit(self, sets: Jagged) -> Jagged:
        """These sets, if the format can hold their labels."""
        syntax = self._syntax
        if self._unfit.any() and len(unfit := sets.values[self._unfit[sets.values]]):
            label = self._labels[unfit[0]]
            raise OutputError(f"{syntax.name} cannot hold the label {label!r}: {syntax.holds}")
        return sets

    def _texts(self, opening: bytes) -> LabelTexts:
        if opening not in self._by_opening:
            self._by_opening[opening] = LabelTexts(self._spelled, opening, self._syntax.separator)
        return self._by_opening[opening]


def _joined(parts: Parts, rows: int) -> Texts:
    texts: list[Any] = [part if isinstance(part, bytes) else part.texts() for part in parts]
    words = chain.from_iterable(text for text in texts if isinstance(text, list))
    if max(map(len, words), default=0) <= _SHORT_WORD:
        return Texts.from_array(_side_by_side(texts))
    columns = (repeat(text, rows) if isinstance(text, bytes) else text for text in texts)
    return Texts.from_list(list(map(b"".join, zip(*columns, strict=True))))


def _side_by_side(texts: list[Any]) -> Array:
    """By halves: one after another, the time would grow with the square of the columns."""
    if len(texts) == 1:
        return np.asarray(texts[0], "S")
    half = len(texts) // 2
    return np.strings.add(_side_by_side(texts[:half]), _side_by_side(texts[half:]))


def pieces(result: Result, rows: int) -> Iterator[Result]:
    for start in range(0, len(result), rows):
        yield result[start : start + rows]


def _device_for(batch: Result, suite: str, variant: int, values: int) -> Device | None:
    """Where a batch's text is made, if its run's device is at hand and kernels are worth it."""
    _values_seen[suite] += values
    worth_it = _values_seen[suite] > _HOST_VALUES and values > _HOST_VALUES // _LAUNCHES_A_LOAD
    if not worth_it or batch.run.device in ("", "host"):
        return None
    from gpufpm.opencl.choice import result_device, trusted

    device = result_device(batch.run.device)
    return device if device and trusted(device, suite, variant) else None


def _suits(device: Device, labels: LabelTexts, columns: Iterable[Jagged]) -> bool:
    longest = (np.diff(labels.bound(sets)(np.arange(len(sets) + 1))).max() for sets in columns)
    return device.shape == "cpu" or sum(longest) <= _LONGEST_GPU_LINE


def _distinct(counts: Array) -> tuple[Array, Array, int]:
    """Values that include every count, a number for each count, and that of the first value."""
    low, high = int(counts.min()), int(counts.max())
    if high - low < len(counts) // 16:  # spelling unused counts is then cheaper than sorting
        return np.arange(low, high + 1), counts, low
    return *np.unique(counts, return_inverse=True), 0
