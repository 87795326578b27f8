"""The one-hot layout: a basket a row, and a column for each item."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array
from gpufpm.reading.batches import Batch
from gpufpm.reading.entries import Entries, by_row, clean_labels
from gpufpm.reading.messages import bad_flags, spelled
from gpufpm.reading.numbers import number_in, readings
from gpufpm.reading.plan import Plan, fold

_PLAIN = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False, "": False}
_PRESENT = ("t", "y", "yes", "x")
_ABSENT = ("f", "n", "no", "?", "-", "na", "nan")
_MOST_MISSING = 3  # a column with more kinds of odd cells holds something else


def is_plain_flag(cell: str) -> bool:
    """Whether a cell could hardly be anything but a flag."""
    return cell.casefold() in _PLAIN


def is_flag(cell: str) -> bool:
    return presence(cell, quantities=False) is not None


def presence(cell: Any, quantities: bool) -> bool | None:
    """Whether a cleaned cell says that its item is there; None if it says neither."""
    text = "" if cell is None else str(cell).casefold()
    if text in _PLAIN:
        return _PLAIN[text]
    if text in _PRESENT + _ABSENT:
        return text in _PRESENT
    if not (numbers := readings(cell)):
        return None
    return numbers[0] > 0 if numbers[0] in (0, 1) or (quantities and numbers[0] > 0) else None


def is_own_name(cell: Hashable, name: Hashable) -> bool:
    """Whether a cell repeats the name of its column. A 0 in the column `0` is still a flag."""
    return fold(cell) == fold(name) and not is_plain_flag(fold(cell))


def own_mark(cells: Iterable[str]) -> str | None:
    """The one word, such as WAHR or a tick, in a table whose other cells all mean absent."""
    meanings = {cell: presence(cell, quantities=True) for cell in cells}
    marks = [cell for cell, meaning in meanings.items() if meaning is not False]
    alone = len(meanings) > len(marks) == 1 and meanings[marks[0]] is None
    return marks[0] if alone and not readings(marks[0]) else None


def onehot_entries(batch: Batch, plan: Plan) -> Entries:
    present = [_present_rows(batch, at, plan) for at in plan.items]
    pairs = zip(plan.items, present, strict=True)
    labels = [plan.name_of(at) if len(held) else None for at, held in pairs]
    values = [np.full(len(held), index, np.int32) for index, held in enumerate(present)]
    return by_row(present, values, labels, len(batch))


def _present_rows(batch: Batch, column: int, plan: Plan) -> Array:
    rows, coded = batch.column(column).marked()
    cells = clean_labels(coded.values, plan.missing)
    answers = [_means_present(cell, column, plan) for cell in cells]
    if odd := [cell for cell, answer in zip(cells, answers, strict=True) if answer is None]:
        ways = ["`drop_columns=...` for a column that is no item"]
        if presence(odd[0], quantities=True):
            ways.insert(0, "`layout='onehot'` for quantities")
        elif len(odd) > 1 and not any(answers):  # one of them must mean present
            ways.insert(0, "the word that means absent as `missing=...`")
        elif len(odd) <= _MOST_MISSING or all(number_in(cell) < 0 for cell in odd):
            ways.insert(0, f"{spelled(plan.lacking(odd))} to count such a cell as absent")
        raise InputError(f"{bad_flags(plan.reference(column), odd[0])}; give {', or '.join(ways)}")
    held = np.array(answers, bool)[coded.codes]
    return np.flatnonzero(held) if rows is None else rows[held]


def _means_present(cell: Any, column: int, plan: Plan) -> bool | None:
    if cell is not None and cell == plan.mark:
        return True
    if cell is not None and plan.own_names and is_own_name(cell, plan.names[column]):
        return True
    return presence(cell, plan.quantities)
