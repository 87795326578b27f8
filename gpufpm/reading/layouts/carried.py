"""The columns that are no items and stay with the baskets: weights, values and groups."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import MOST_WEIGHT
from gpufpm.reading.batches import Batch, Coded
from gpufpm.reading.doubts import Cure, RowDoubt
from gpufpm.reading.entries import clean_labels
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.patterns import has_digit
from gpufpm.reading.pieces import Piece

_OTHER_MARK = {".": ",", ",": "."}
# Thousands may be grouped only before a decimal mark: alone, 1,234 may be either.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[-+]?\d+)?|\d{{1,3}}([{other}]\d{{3}})+[{mark}]\d+)",
        re.ASCII | re.IGNORECASE,
    )
    for mark, other in _OTHER_MARK.items()
}


def with_carried(piece: Piece, batch: Batch, plan: Plan, wanted: Array | None = None) -> Piece:
    """`piece` has a row for each of the batch. Only the `wanted` rows need sound cells."""
    wanted = np.ones(len(batch), bool) if wanted is None else wanted
    if plan.weight is not None:
        piece = replace(piece, weights=_weights(batch, plan.weight, plan, wanted))
    if plan.values:
        piece = _with_values(piece, batch, plan)
    if plan.group is not None:
        coded = batch.column(plan.group).coded()
        groups = Coded(coded.codes, clean_labels(coded.values, plan.missing))
        lacking = np.array([label is None for label in groups.values], bool)[groups.codes]
        for row in np.flatnonzero(lacking & wanted)[:1]:
            problem = f"has no group in column {plan.reference(plan.group)!r}"
            raise RowDoubt(f"{problem}; fill in or remove such rows", row=row)
        piece = replace(piece, groups=groups)
    return piece


def _weights(batch: Batch, column: int, plan: Plan, wanted: Array) -> Array:
    numbers = np.where(wanted, _numbers(batch, column, plan, wanted), 0)
    sound = (numbers >= 0) & (numbers <= MOST_WEIGHT) & (numbers == np.floor(numbers))
    for row in np.flatnonzero(~sound)[:1]:
        held = "no weight" if np.isnan(numbers[row]) else f"the weight {numbers[row]:.15g}"
        raise RowDoubt(
            f"has {held} in column {plan.reference(column)!r}; a weight is a whole number from 0 "
            f"to {MOST_WEIGHT:,}",
            row=row,
        )
    return numbers.astype(np.int64)


def _with_values(piece: Piece, batch: Batch, plan: Plan) -> Piece:
    rows = piece.entries.rows
    for row in np.flatnonzero(rows.lengths > 1)[:1]:
        raise RowDoubt("has several items, and `value_column` needs one in each row", row=row)
    filled = rows.lengths > 0
    with np.errstate(over="ignore"):  # the limit on their sum then refuses it
        values = np.prod([_numbers(batch, at, plan, filled)[filled] for at in plan.values], axis=0)
    blank = np.isnan(values)
    values[blank] = 0
    return replace(piece, values=Jagged(values, rows.offsets), blank_values=int(blank.sum()))


def _numbers(batch: Batch, at: int, plan: Plan, wanted: Array) -> Array:
    """As floats, with NaN for a missing one."""
    column = batch.column(at)
    if column.holds_lists:
        raise RowDoubt(f"has a list in column {plan.reference(at)!r}, not a number")
    numbers = None if plan.missing else column.floats()
    if numbers is None:
        coded = column.coded()
        cells = clean_labels(coded.values, plan.missing)
        numbers = np.array([_number(cell, plan.decimal) for cell in cells], float)[coded.codes]
    for row in np.flatnonzero(np.isinf(numbers) & wanted)[:1]:
        (cell,) = column.take(np.array([row])).texts()
        other, cures = _OTHER_MARK[plan.decimal], []
        if math.isfinite(_number(cell, other)):
            cures.append(Cure(f"if {other!r} is its decimal mark", {"decimal": other}, True))
        elif plan.values and not has_digit(cell):
            cures.append(Cure("if it stands for no value", plan.lacking([cell]), True))
        problem = f"has {cell[:40]!r} in column {plan.reference(at)!r}, which is no plain number"
        raise RowDoubt(problem, cures, row=row)
    return numbers


def _number(cell: Any, decimal: str) -> float:
    """NaN for an empty cell, and infinite for one that is no number."""
    if cell is None:
        return math.nan
    text = str(int(cell) if isinstance(cell, bool) else cell)
    decimal = "." if isinstance(cell, Number) else decimal
    if not _NUMBER[decimal].fullmatch(text):
        return math.inf
    return float(text.replace(_OTHER_MARK[decimal], "").replace(decimal, "."))
