"""Numeric columns of a table, cut into ranges."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from gpufpm.errors import InputError
from gpufpm.reading.entries import cell_text

_LEAST_DIGITS = 3


def numbers_in(name: Hashable, cells: Iterable[object]) -> list[float]:
    numbers = []
    for cell in cells:
        try:
            number = float(str(cell))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(
                f"`bins`: column {name!r} holds {cell!r}, which is no number such as 1234.5; "
                f"give `missing={cell!r}` if it stands for no value"
            )
        numbers.append(number)
    return numbers


def even_edges(low: float, high: float, bins: int) -> tuple[float, ...]:
    """The inner edges of bins of equal width, rounded so that their names state them exactly."""
    if not low < high:
        return ()
    decimals = _LEAST_DIGITS - 1 - math.floor(math.log10((high - low) / bins))
    inner = np.linspace(low, high, bins + 1)[1:-1].tolist()
    return tuple(sorted({round(edge, decimals) for edge in inner}))


def bin_names(name: Hashable, cells: Iterable[object], edges: Sequence[float]) -> list[str]:
    """The item for each cell, such as `age=[18, 30)`."""
    bounds = ["-inf", *map(cell_text, edges), "inf"]
    names = [f"{name}=[{low}, {high})" for low, high in pairwise(bounds)]
    return [names[bisect_right(edges, number)] for number in numbers_in(name, cells)]
