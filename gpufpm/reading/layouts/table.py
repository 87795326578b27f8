"""The table layout: a record a row, whose items are `column=value`. Numbers may be binned."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Hashable, Iterable
from itertools import pairwise

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array
from gpufpm.reading.batches import Batch
from gpufpm.reading.entries import Entries, cell_text, side_by_side
from gpufpm.reading.messages import spelled
from gpufpm.reading.numbers import readings, why_no_number
from gpufpm.reading.patterns import has_digit
from gpufpm.reading.plan import Plan

_LEAST_DIGITS = 3


def table_entries(batch: Batch, plan: Plan) -> Entries:
    return side_by_side([_attribute(batch, at, plan) for at in plan.items], len(batch))


def _attribute(batch: Batch, at: int, plan: Plan) -> Entries:
    entries = batch.column(at).entries().cleaned(plan.missing)
    name = plan.name_of(at) if entries.labels else ""
    if at not in plan.edges:
        return entries.relabel([f"{name}={cell_text(value)}" for value in entries.labels])
    edges = plan.edges[at]
    bounds = ["-inf", *map(cell_text, edges), "inf"]
    bins = [f"{name}=[{low}, {high})" for low, high in pairwise(bounds)]
    numbers = numbers_in(entries.labels, at, plan)
    return entries.relabel([bins[bisect_right(edges, number)] for number in numbers])


def numbers_in(cells: Iterable[Hashable], column: int, plan: Plan) -> list[float]:
    decimal = plan.decimals.get(column)
    found = {cell: readings(cell, decimal) for cell in cells}
    if odd := [cell for cell, numbers in found.items() if len(numbers) != 1]:
        why = why_no_number(odd[0], decimal)
        if not any(has_digit(text) and text[0] != "#" for text in map(str, odd)):  # as in #DIV/0!
            why += f"; give {spelled(plan.lacking(odd[:5]))} if it stands for no value"
        raise InputError(f"`bins`: column {plan.reference(column)!r} holds {odd[0]!r}, {why}")
    return [number for (number,) in found.values()]


def quantile_edges(numbers: Array, counts: Array, bins: int) -> tuple[float, ...]:
    """The inner edges that come nearest to equal counts. Each is one of the ascending numbers."""
    below = np.cumsum(counts)[:-1]  # of each number but the first
    wanted = np.linspace(0, counts.sum(), min(bins, counts.sum()) + 1)[1:-1]
    nearest = np.searchsorted((below[1:] + below[:-1]) / 2, wanted)
    return tuple(numbers[1:][np.unique(nearest)].tolist()) if len(below) else ()


def even_edges(low: float, high: float, bins: int) -> tuple[float, ...]:
    """The inner edges of bins of equal width, rounded so that their names state them exactly."""
    if not low < high:
        return ()
    decimals = _LEAST_DIGITS - 1 - math.floor(math.log10((high - low) / bins))
    inner = np.linspace(low, high, bins + 1)[1:-1].tolist()
    return tuple(sorted({round(edge, decimals) for edge in inner}))
