"""Making one basket of several rows, or one item of several. Values add up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.threads import in_parallel

_LONG_ROW = 4
"""From so many values a row, it is quicker to move whole rows than to sort their values."""
_VALUES_AT_ONCE = 1 << 18  # their sort stays in the cache


def merge_items(rows: Jagged, table: Array, units: Jagged | None) -> tuple[Jagged, Jagged | None]:
    """Each row's distinct entries in `table`, ascending, and the sum of the `units` of each.

    A table of several lines has an entry for the item in each. Repeats of its first add nothing.
    """
    lines = np.atleast_2d(table)

    def of_run(run: tuple[int, int]) -> tuple[Jagged, Jagged | None]:
        some = rows.slice(*run)
        codes = lines.take(some.values, axis=1)
        if units is None:
            return _without_repeats(codes, some.offsets), None
        adds = codes != codes[0]
        adds[0] = True
        owners, values = np.tile(some.row_ids(), len(lines)), units.slice(*run).values * adds
        return _with_sums(owners, codes.ravel(), values.ravel(), len(some))

    runs = list(spans(rows.offsets, _VALUES_AT_ONCE // len(lines))) or [(0, 0)]
    baskets, sums = zip(*in_parallel(of_run, runs), strict=True)
    return Jagged.concatenate(baskets), None if units is None else Jagged.concatenate(sums)


def merge_rows(
    rows: Jagged, owners: Array, baskets: int, units: Jagged | None
) -> tuple[Jagged, Jagged | None]:
    """The same for each of so many `baskets`, from all the rows that it owns."""
    if units is not None:
        return _with_sums(np.repeat(owners, rows.lengths), rows.values, units.values, baskets)
    are_in_order = not np.any(owners[1:] < owners[:-1])  # as where a basket's lines stand together
    if not are_in_order and len(rows.values) > _LONG_ROW * len(rows):
        rows, are_in_order = rows.take(owners.argsort(kind="stable")), True
    if are_in_order:
        offsets = rows.offsets[offsets_of(np.bincount(owners, minlength=baskets))]
        rows = Jagged(rows.values, offsets)
        runs = (rows.slice(*run) for run in spans(offsets, _VALUES_AT_ONCE))
        parts = [_without_repeats(run.values[None], run.offsets) for run in runs]
        return Jagged.concatenate(parts), None
    pairs = _packed(np.repeat(owners, rows.lengths), rows.values)
    pairs.sort()
    return _unpacked(pairs, baskets).without(np.flatnonzero(pairs[1:] == pairs[:-1])), None


def _with_sums(owners: Array, codes: Array, units: Array, baskets: int) -> tuple[Jagged, Jagged]:
    pairs = _packed(owners, codes)
    order = pairs.argsort()
    pairs = pairs.take(order)
    firsts = np.flatnonzero(_differing(pairs))
    merged = _unpacked(pairs.take(firsts), baskets)
    sums = np.add.reduceat(units.take(order), firsts) if len(firsts) else units
    return Jagged(np.ascontiguousarray(merged.values), merged.offsets), Jagged(sums, merged.offsets)


def _packed(owners: Array, codes: Array) -> Array:
    """Numbers that sort by owner, and then by code."""
    pairs = np.empty(len(codes), "<u8")
    low, high = _halves(pairs)
    low[:], high[:] = codes, owners
    return pairs


def _unpacked(pairs: Array, baskets: int) -> Jagged:
    codes, owners = _halves(pairs)
    firsts = np.flatnonzero(_differing(owners))
    lengths = np.zeros(baskets, np.int64)
    lengths[owners[firsts]] = np.diff(firsts, append=len(pairs))
    return Jagged.from_lengths(codes, lengths)


def _halves(pairs: Array) -> Sequence[Array]:
    return list(pairs.view("<i4").reshape(-1, 2).T)


def _differing(values: Array) -> Array:
    """Which values differ from the one before."""
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def _without_repeats(codes: Array, offsets: Array) -> Jagged:
    """`offsets` cut each line of `codes` into the same rows."""
    first = Jagged(codes[0], offsets)
    if not codes.size or (len(codes) == 1 and _ascents(first).all()):
        return first
    # One sort of (row, code) pairs, in 32 bits where they fit.
    bits = int(codes.max()).bit_length()
    kind: Any = np.uint32 if bits + len(first).bit_length() <= 32 else np.uint64
    starts = np.arange(len(offsets), dtype=kind) << bits
    pairs = codes.astype(kind)
    pairs |= starts[:-1].repeat(first.lengths)
    pairs = pairs.ravel()
    pairs.sort()
    pairs = pairs.compress(_differing(pairs))
    offsets = pairs.searchsorted(starts).astype(np.int64, copy=False)
    pairs &= (1 << bits) - 1
    return Jagged(pairs.astype(codes.dtype), offsets)


def _ascents(rows: Jagged) -> Array:
    """Which values open a row or exceed the one before."""
    ascents = np.ones(len(rows.values) + 1, bool)
    np.greater(rows.values[1:], rows.values[:-1], out=ascents[1 : len(rows.values)])
    ascents[rows.offsets] = True
    return ascents[:-1]
