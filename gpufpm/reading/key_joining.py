"""Which rows of all pieces are one basket."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.errors import InputError
from gpufpm.model.arrow import from_numpy
from gpufpm.model.ids import KeyColumns
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.arrow_columns import is_text, take, to_numpy
from gpufpm.reading.keys import Keys, first_keys, folded, may_have_twins, number_keys
from gpufpm.reading.pieces import FIRST_ROW, LAST_ROW, ORIGIN_SHIFT
from gpufpm.reading.spellings import LONGEST_AMBIGUOUS, KeyRules, ambiguous, merged


def join_keys(
    parts: Sequence[Keys], rows: Jagged, rules: KeyRules, warn: Callable[[str], None]
) -> tuple[Array, KeyColumns]:
    """The basket of each of the `rows`, in order of first appearance, and the key of each."""
    width = len(parts[0].columns)
    marks = [part.origins for part in parts if part.origins is not None]
    if marks and rules.apart:  # the origin becomes a further column of the key
        parts = [
            Keys((*part.columns, from_numpy(origins.astype(np.int64) >> ORIGIN_SHIFT)))
            for part, origins in zip(parts, marks, strict=True)
        ]
    owners = number_keys(parts)
    keys = first_keys(parts, owners)
    if rules.folding.case and any(map(may_have_twins, keys.columns)):
        owners, keys = _merge_twins(owners, keys, rows, rules, warn)
    if marks and not rules.apart:
        _require_own_keys(owners, keys, np.concatenate(marks), rules.origins)
    if width == 1 or rules.implied:
        return owners, KeyColumns(keys.columns[0])
    return owners, KeyColumns(pa.StructArray.from_arrays(keys.columns[:width], rules.names))


def _merge_twins(
    owners: Array, keys: Keys, rows: Jagged, rules: KeyRules, warn: Callable[[str], None]
) -> tuple[Array, Keys]:
    """Keys that differ only in case or white space become the one with the most items."""
    forms = [folded(column) for column in keys.columns]
    if rules.folding.short == "keep":
        forms = [
            pc.if_else(from_numpy(_is_short(column).view(np.uint8)).cast(pa.bool_()), column, form)
            for column, form in zip(keys.columns, forms, strict=True)
        ]
    numbers = number_keys([Keys(tuple(forms))])
    if numbers[-1] == len(numbers) - 1:
        return owners, keys
    sizes = np.bincount(owners, rows.lengths)
    order = np.lexsort((-sizes, numbers))
    kept = keys.take(order[np.diff(numbers[order], prepend=-1) > 0])
    examples = []
    for old, new in zip(keys.columns, kept.take(numbers).columns, strict=True):
        changed = to_numpy(pc.not_equal(old, new))
        short = changed & _is_short(old) & _is_short(new)
        if short.any() and rules.folding.short == "refuse":
            raise ambiguous("keys", *sorted(_least(old, new, short)))
        if changed.any():
            examples.append(_least(old, new, changed))
    warn(merged("keys", *min(examples)))
    return numbers[owners], kept


def _is_short(column: pa.Array) -> Array:
    if not is_text(column.type):
        return np.zeros(len(column), bool)
    return to_numpy(pc.utf8_length(column)) <= LONGEST_AMBIGUOUS


def _least(old: pa.Array, new: pa.Array, rows: Array) -> tuple[str, str]:
    """An example that does not depend on the order of the rows."""
    old, new = take(old, rows), take(new, rows)
    at = pc.index(old, pc.min(old)).as_py()
    return old[at].as_py(), new[at].as_py()


def _require_own_keys(owners: Array, keys: Keys, marks: Array, names: Sequence[str]) -> None:
    """Refuse a key in several origins, unless its rows run on from the end of one into the next."""
    origins = marks >> ORIGIN_SHIFT
    some_origin = np.empty(len(keys.columns[0]), origins.dtype)
    some_origin[owners] = origins
    is_shared = np.zeros(len(some_origin), bool)
    is_shared[owners[some_origin[owners] != origins]] = True
    rows = np.flatnonzero(is_shared[owners])
    if not len(rows):
        return
    pairs, places = np.unique(
        owners[rows].astype(np.int64) << 32 | origins[rows], return_inverse=True
    )
    edges = np.zeros(len(pairs), marks.dtype)
    np.bitwise_or.at(edges, places, marks[rows])
    for edge in FIRST_ROW, LAST_ROW:
        inside = pairs[edges & edge == 0]  # a basket that runs on lacks each edge just once
        twice = np.flatnonzero(np.diff(inside >> 32) == 0)
        if len(twice):
            one, other = inside[twice[0] : twice[0] + 2].tolist()
            key = [column[one >> 32].as_py() for column in keys.columns]
            raise InputError(
                f"the key {', '.join(map(repr, key))} is both in {names[one & 0xFFFFFFFF]} and in "
                f"{names[other & 0xFFFFFFFF]}; give `shared_keys=True` if that is one basket, or "
                "`shared_keys=False` if each numbers its own"
            )
