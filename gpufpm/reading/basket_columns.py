"""The columns that have one cell for each basket, from the cells of a batch to `Transactions`.

`columns.py` declares of which kind each is. A kind reads its cells into a piece, tallies what can
be decided only for all pieces together, and then turns the cells into numbers that can be compared.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, ClassVar, Self

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.categories import ABSENT, Categories
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import MOST_WEIGHT, Transactions
from gpufpm.reading.batches import Column
from gpufpm.reading.entries import cell_text, clean_labels, indices_in, new_index
from gpufpm.reading.messages import AS_TYPED, RowError, spelled
from gpufpm.reading.numbers import first_rounded, readings, why_no_number, why_rounded
from gpufpm.reading.patterns import WORDS_FOR_NO_KEY, has_digit
from gpufpm.reading.pieces import NO_LABELS
from gpufpm.reading.plan import Plan
from gpufpm.reading.spellings import WHOLE_NUMBER, Folding

_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)


@frozen
class BasketColumn:
    """By itself, a column of whole numbers that a layout makes, such as positions."""

    name: str
    plan: Plan

    required: ClassVar[bool] = True
    """Whether every basket must have one."""

    @property
    def option(self) -> str:
        return f"{self.name}_column"

    @property
    def places(self) -> tuple[int, ...]:
        return self.plan.carries[self.name]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64)

    @property
    def leeway(self) -> Any:
        """By less than this the rows of a basket may differ, which then takes the lowest."""
        return None

    def read(self, *cells: Column) -> Any:
        """The cells of its `places`, in the form in which a piece holds them."""
        raise NotImplementedError

    def tally(self, piece: Transactions) -> Counter[Any]:
        return Counter()

    def settled(self, tally: Counter[Any], folding: Folding, warn: Callable[[str], None]) -> Self:
        """With what the tally of all pieces decides."""
        return self

    def numbers(self, cells: Any) -> Array:
        return np.asarray(cells)

    def is_stated(self, numbers: Array) -> Array:
        return np.ones(len(numbers), bool)

    def shown(self, number: Any) -> object:
        return number.item()

    def concatenated(self, pieces: Sequence[Transactions]) -> Array:
        parts = [piece.further[self.option] for piece in pieces]
        return np.concatenate([np.empty(0, self.dtype), *parts])

    def given_to(self, baskets: Transactions, numbers: Array) -> Transactions:
        return baskets._with(**{self.name: numbers})

    def _where(self) -> str:
        return f"column {self.plan.reference(self.places[0])!r}"

    def _require(self, stated: Array) -> None:
        """With keys, another row of the basket may state it."""
        if not self.plan.keys and not stated.all():
            problem = f"has no {self.name} in {self._where()}; fill in or remove such rows"
            raise RowError(problem, row=int(stated.argmin()))


class Weights(BasketColumn):
    def read(self, *cells: Column) -> Array:
        numbers = column_numbers(cells[0], self.places[0], self.plan)
        if not (sound := are_weights(numbers)).all():
            row = int(sound.argmin())
            held = "no weight" if np.isnan(numbers[row]) else f"the weight {numbers[row]:.15g}"
            rule = f"a weight is a whole number from 0 to {MOST_WEIGHT:,}"
            raise RowError(f"has {held} in {self._where()}; {rule}", row=row)
        return numbers.astype(np.int64)

    def given_to(self, baskets: Transactions, numbers: Array) -> Transactions:
        return replace(baskets, weights=numbers)


@frozen
class Labelled(BasketColumn):
    """Each basket has one of some labels, such as its group."""

    labels: Labels = NO_LABELS
    codes: Mapping[Hashable, int] = field(default_factory=dict)
    """Of each label that a piece may have."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int32)

    def read(self, *cells: Column) -> Categories:
        coded, index = cells[0].coded(), new_index()
        index[None] = ABSENT
        labels = clean_labels(coded.values, self.plan.missing)
        codes = indices_in(index, labels, len(labels)).take(coded.codes)
        del index[None]
        if self.required or self.plan.sequences:
            self._require(codes != ABSENT)
        return Categories(codes, Labels(index))

    def tally(self, piece: Transactions) -> Counter[Any]:
        """How many lines have each label."""
        return self._tally(piece, piece.baskets.lengths.clip(1))

    def settled(self, tally: Counter[Any], folding: Folding, warn: Callable[[str], None]) -> Self:
        spellings = folding.spellings(tally, lambda: tally.__getitem__, f"{self.name}s", warn)
        labels, codes = self._sorted([spellings.get(label, label) for label in tally], folding)
        return replace(self, labels=labels, codes=dict(zip(tally, codes.tolist(), strict=True)))

    def numbers(self, cells: Categories) -> Array:
        table = np.array([self.codes.get(label, ABSENT) for label in cells.labels], np.int32)
        return cells.recoded(table, self.labels).codes

    def is_stated(self, numbers: Array) -> Array:
        stated: Array = numbers != ABSENT
        return stated

    def shown(self, number: Any) -> object:
        return self.labels[number]

    def given_to(self, baskets: Transactions, numbers: Array) -> Transactions:
        if self.name == "group":  # which has fields of its own
            return replace(baskets, group_codes=numbers, group_labels=self.labels)
        return baskets._with(**{self.name: Categories(numbers, self.labels)})

    def _tally(self, piece: Transactions, counts: Array) -> Counter[Any]:
        cells = piece.further[self.option]
        sums = np.bincount(cells.codes - ABSENT, counts, len(cells.labels) + 1)[1:].astype(int)
        pairs = zip(cells.labels, sums.tolist(), strict=True)
        return Counter({label: count for label, count in pairs if count})

    def _sorted(self, given: Sequence[Hashable], folding: Folding) -> tuple[Labels, Array]:
        """Saved labels have their types. Others may be text that stands for numbers."""
        return Labels.sort(given) if self.plan.has_saved_ids else settled_groups(given)


class Ids(Labelled):
    """Labels that are checked as keys are, and that a basket may lack, such as its customer."""

    required = False

    def read(self, *cells: Column) -> Categories:
        ids = super().read(*cells)
        if not self.plan.checks_keys:
            return ids
        texts = [label for label in ids.labels if isinstance(label, str)]
        if word := min(WORDS_FOR_NO_KEY.intersection(texts), default=None):
            why = f"give {spelled(self.plan.lacking([word]))} if it stands for no {self.name}"
            self._refuse(ids, word, f"has {word!r} in {self._where()}; {why}, or {AS_TYPED}")
        if rounded := first_rounded(text for text in texts if "+" in text):
            self._refuse(ids, rounded, f"in {self._where()}: {why_rounded(rounded)}")
        return ids

    def _refuse(self, ids: Categories, label: str, problem: str) -> None:
        rows = np.flatnonzero(ids.codes == ids.labels.index(label))
        if len(rows):
            raise RowError(problem, row=int(rows[0]))

    def _sorted(self, given: Sequence[Hashable], folding: Folding) -> tuple[Labels, Array]:
        """A column of ids with gaps is often exported as floats."""
        is_whole = re.compile(WHOLE_NUMBER).fullmatch
        if folding.numbers and all(isinstance(each, str) and is_whole(each) for each in given):
            given = [str(each).partition(".")[0] for each in given]
        return super()._sorted(given, folding)


class RowsOfSequences(Ids):
    """The customers of `layout='sequences'`, each of whom has one row."""

    def tally(self, piece: Transactions) -> Counter[Any]:
        return self._tally(piece, piece.further["time_column"] == 0)

    def settled(self, tally: Counter[Any], folding: Folding, warn: Callable[[str], None]) -> Self:
        if not self.places:  # the rows' numbers leave gaps between the parts of the data
            codes = {number: code for code, number in enumerate(sorted(tally))}
            return replace(self, labels=Labels(range(len(codes))), codes=codes)
        settled = super().settled(tally, folding, warn)
        rows = np.bincount(list(settled.codes.values()), list(tally.values()), minlength=1)
        if rows.max() > 1:
            raise InputError(
                f"the customer {settled.labels[int(rows.argmax())]!r} has several rows, and in the "
                "'sequences' layout a row is a whole sequence; give `time_column` and no `layout` "
                "if a row is a basket"
            )
        return settled


def settled_groups(given: Sequence[Hashable]) -> tuple[Labels, Array]:
    """The groups in order, and the code of each. Whole numbers are numbers, so 9 precedes 10."""
    named, types = given, set(map(type, given))
    if types != {int}:
        texts = list(map(cell_text, given))
        named = texts if len(types) > 1 else given
        if all(map(_INTEGER.fullmatch, texts)):
            named = list(map(int, texts))
    index = new_index()
    places = indices_in(index, named, len(named))
    labels, codes = Labels.sort(list(index))
    return labels, codes[places]


def are_weights(numbers: Array) -> Array:
    sound: Array = (numbers >= 0) & (numbers <= MOST_WEIGHT) & (numbers == np.floor(numbers))
    return sound


def column_numbers(column: Column, at: int, plan: Plan, wanted: Array | bool = True) -> Array:
    """As floats, with NaN for a missing one. Only the `wanted` rows need to be numbers."""
    if column.holds_lists:
        raise RowError(f"has a list in column {plan.reference(at)!r}, not a number")
    numbers, decimal = None if plan.missing else column.floats(), plan.decimals.get(at)
    if numbers is None:
        coded = column.coded()
        cells = clean_labels(coded.values, plan.missing)
        numbers = np.array([_number(cell, decimal) for cell in cells], float)[coded.codes]
    if (odd := np.isinf(numbers) & wanted).any():
        row = int(odd.argmax())
        (cell,) = column.take(np.array([row])).texts()
        why = why_no_number(cell, decimal)
        if at not in plan.carries.get("weight", ()) and not has_digit(cell):
            why += f"; give {spelled(plan.lacking([cell]))} if it stands for no value"
        raise RowError(f"has {cell[:40]!r} in column {plan.reference(at)!r}, {why}", row=row)
    return numbers


def _number(cell: Any, decimal: str | None) -> float:
    """NaN for an empty cell, and infinite for one that is not exactly one number."""
    if cell is None:
        return math.nan
    found = readings(cell, decimal)
    return found[0] if len(found) == 1 else math.inf
