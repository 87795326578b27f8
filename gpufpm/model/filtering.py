"""Which rows meet the criteria that look at one row at a time."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from unicodedata import normalize

import numpy as np

from gpufpm.errors import GpufpmWarning, OptionError
from gpufpm.model.collection import Collection
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.options.selecting import Criteria

Condition = Callable[[Collection], Array]
"""Gives a flag for each row."""

_ROWS_AT_ONCE = 1 << 15  # their columns stay in the cache
_FEW_CODES = 6  # comparing with each is then faster than a look-up
_SPARSE = 8  # when one row in so many is left, gathering those is faster than testing all


def meeting(table: Collection, conditions: Sequence[Condition]) -> Array:
    """The indices of the rows that meet every condition."""
    found = [np.empty(0, np.intp)]
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table[start : start + _ROWS_AT_ONCE]
        rows, flags = np.arange(start, start + len(part)), np.ones(len(part), bool)
        for condition in conditions:
            if _SPARSE * (left := np.count_nonzero(flags)) < len(flags):
                rows, part, flags = rows[flags], part.take(flags), np.ones(left, bool)
            if left:
                flags &= condition(part)
        found.append(rows.compress(flags))
    return np.concatenate(found)


def within(floors: Mapping[str, float], ceilings: Mapping[str, float]) -> list[Condition]:
    """Inclusive bounds on columns of numbers. NaN is within none."""

    def bounded(name: str, table: Collection) -> Array:
        numbers = table._numbers(name)
        flags: Array = numbers >= floors[name] if name in floors else numbers <= ceilings[name]
        return flags & (numbers <= ceilings[name]) if name in floors and name in ceilings else flags

    return [partial(bounded, name) for name in {**floors, **ceilings}]


def on_items(labels: Labels, criteria: Criteria) -> Iterator[Condition]:
    """The conditions on all the items of a row, whichever side they are on."""
    if criteria.min_len > 1:
        yield lambda table: _lengths(table) >= criteria.min_len
    if (longest := criteria.max_len) is not None:
        yield lambda table: _lengths(table) <= longest
    included = labels.require(criteria.include, "include")
    excluded = _known(labels, criteria.exclude)
    for code in set(included) & set(excluded):
        raise OptionError(f"{labels[code]!r} is in both `include` and `exclude`")
    for code in included:
        yield partial(_row_holds, np.array([code]))
    if len(excluded):
        yield lambda table: ~_row_holds(excluded, table)
    if criteria.search is not None:
        text = _folded(criteria.search)
        yield partial(_row_holds, np.flatnonzero([text in _folded(label) for label in labels]))


def holds_any(sets: Jagged, codes: Array) -> Array:
    """Which rows hold one or more of these codes."""
    if len(codes) > _FEW_CODES:
        hits = np.isin(sets.values, codes, kind="table")
    else:
        hits = np.zeros(len(sets.values), bool)
        for code in codes.tolist():
            hits |= sets.values == code
    return sets.row_any(hits)


def _row_holds(codes: Array, table: Collection) -> Array:
    flags: Array = np.logical_or.reduce([holds_any(sets, codes) for sets in table._sets()])
    return flags


def _lengths(table: Collection) -> Array:
    lengths: Array = np.add.reduce([sets.lengths for sets in table._sets()])
    return lengths


def _known(labels: Labels, excluded: Sequence[Hashable]) -> Array:
    for label in excluded:
        try:
            labels.require([label], "exclude")
        except OptionError as error:
            warnings.warn(str(error), GpufpmWarning, stacklevel=6)
    codes = labels.find(excluded)
    known: Array = codes[codes >= 0]
    return known


def _folded(label: Hashable) -> str:
    return normalize("NFC", str(label)).casefold()
