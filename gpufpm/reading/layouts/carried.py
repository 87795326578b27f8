"""The cells that are no items and stay with the baskets, such as values, groups and customers."""

from __future__ import annotations

from collections import Counter

import numpy as np

from gpufpm.columns import kinds_of_basket_columns
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import Transactions
from gpufpm.reading.basket_columns import (
    BasketColumn,
    Ids,
    Labelled,
    RowsOfSequences,
    Weights,
    column_numbers,
)
from gpufpm.reading.batches import Batch
from gpufpm.reading.messages import RowError
from gpufpm.reading.plan import Plan

BLANK_VALUES, MISSING_KEYS = "blank values", "missing keys"
"""The rows that a layout counts, for the warnings at the end of its input."""


def basket_columns(plan: Plan) -> list[BasketColumn]:
    """Those that a plan carries."""
    return [_class_of(name, plan)(name, plan) for name in plan.carries]


def _class_of(name: str, plan: Plan) -> type[BasketColumn]:
    if plan.sequences and name in ("customer", "time"):
        return RowsOfSequences if name == "customer" else BasketColumn
    kind = kinds_of_basket_columns()[name]
    if kind == "times":
        from gpufpm.reading.times import Times  # which needs Arrow

        return Times
    return {"weights": Weights, "labels": Labelled, "ids": Ids}[kind]


def with_carried(
    piece: Transactions, batch: Batch, plan: Plan, rows: Array | None = None
) -> Transactions:
    """With the columns of its baskets. Its rows stand for these of the batch, or else for all."""
    found = {}
    for column in basket_columns(plan):
        if not column.places:  # the layout makes it
            continue
        cells = [
            batch.column(at) if rows is None else batch.column(at).take(rows)
            for at in column.places
        ]
        try:
            found[column.option] = column.read(*cells)
        except RowError as error:
            raise RowError(error.problem, error.row if rows is None else rows[error.row]) from None
    return piece._with(**found)


def line_values(
    batch: Batch, plan: Plan, items: Jagged, wanted: Array, counts: Counter[str]
) -> Array:
    """What each of the `items` of the batch is worth. Only the `wanted` rows need numbers."""
    if (several := items.lengths > 1).any():
        row = int(several.argmax())
        raise RowError("has several items, and `value_column` needs one in each row", row=row)
    filled = items.lengths > 0
    factors = [column_numbers(batch.column(at), at, plan, filled & wanted) for at in plan.values]
    with np.errstate(over="ignore", invalid="ignore"):  # the limit on their sum then refuses it
        values: Array = np.prod(factors, axis=0)[filled]
    blank = np.isnan(values) & wanted[filled]
    values[blank] = 0
    counts[BLANK_VALUES] += int(blank.sum())
    return values
