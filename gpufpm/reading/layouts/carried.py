"""The columns that are no items and stay with the baskets: weights, values and groups."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import MOST_WEIGHT
from gpufpm.reading.batches import Batch, Coded
from gpufpm.reading.entries import clean_labels
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.messages import RowError, spelled
from gpufpm.reading.numbers import readings, why_no_number
from gpufpm.reading.patterns import has_digit
from gpufpm.reading.pieces import Piece


def with_carried(piece: Piece, batch: Batch, plan: Plan, wanted: Array | None = None) -> Piece:
    """`piece` has a row for each of the batch. Only the `wanted` rows need sound cells."""
    wanted = np.ones(len(batch), bool) if wanted is None else wanted
    if plan.weight is not None:
        piece = replace(piece, weights=_weights(batch, plan.weight, plan, wanted))
    if plan.values:
        piece = _with_values(piece, batch, plan, wanted)
    if plan.group is not None:
        coded = batch.column(plan.group).coded()
        groups = Coded(coded.codes, clean_labels(coded.values, plan.missing))
        lacking = np.array([label is None for label in groups.values], bool)[groups.codes]
        if not plan.keys and lacking.any():  # with keys, another row may state it
            row = int(lacking.argmax())
            problem = f"has no group in column {plan.reference(plan.group)!r}"
            raise RowError(f"{problem}; fill in or remove such rows", row=row)
        piece = replace(piece, groups=groups)
    return piece


def _weights(batch: Batch, column: int, plan: Plan, wanted: Array) -> Array:
    numbers = np.where(wanted, _numbers(batch, column, plan, wanted), 0)
    sound = (numbers >= 0) & (numbers <= MOST_WEIGHT) & (numbers == np.floor(numbers))
    if not sound.all():
        row = int(sound.argmin())
        held = "no weight" if np.isnan(numbers[row]) else f"the weight {numbers[row]:.15g}"
        raise RowError(
            f"has {held} in column {plan.reference(column)!r}; a weight is a whole number from 0 "
            f"to {MOST_WEIGHT:,}",
            row=row,
        )
    return numbers.astype(np.int64)


def _with_values(piece: Piece, batch: Batch, plan: Plan, wanted: Array) -> Piece:
    rows = piece.entries.rows
    if (several := rows.lengths > 1).any():
        row = int(several.argmax())
        raise RowError("has several items, and `value_column` needs one in each row", row=row)
    filled = rows.lengths > 0
    with np.errstate(over="ignore", invalid="ignore"):  # the limit on their sum then refuses it
        factors = [_numbers(batch, at, plan, filled & wanted)[filled] for at in plan.values]
        values = np.prod(factors, axis=0)
    blank = np.isnan(values) & wanted[filled]
    values[blank] = 0
    return replace(piece, values=Jagged(values, rows.offsets), blank_values=int(blank.sum()))


def _numbers(batch: Batch, at: int, plan: Plan, wanted: Array) -> Array:
    """As floats, with NaN for a missing one."""
    column = batch.column(at)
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
        if at in plan.values and not has_digit(cell):
            why += f"; give {spelled(plan.lacking([cell]))} if it stands for no value"
        raise RowError(f"has {cell[:40]!r} in column {plan.reference(at)!r}, {why}", row=row)
    return numbers


def _number(cell: Any, decimal: str | None) -> float:
    """NaN for an empty cell, and infinite for one that is not exactly one number."""
    if cell is None:
        return math.nan
    found = readings(cell, decimal)
    return found[0] if len(found) == 1 else math.inf
