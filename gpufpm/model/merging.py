"""Making one basket of several rows, or one item of several. Values add up."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpufpm.model.jagged import Array, Jagged, offsets_of, spans

_VALUES_AT_ONCE = 1 << 18  # their sort stays in the cache


def merge_items(rows: Jagged, table: Array, units: Jagged | None) -> tuple[Jagged, Jagged | None]:
    """Each row's distinct entries in `table`, ascending, and the sum of the `units` of each."""
    if units is not None:
        return _with_sums(rows.row_ids(), table.take(rows.values), units.values, len(rows))
    runs = spans(rows.offsets, _VALUES_AT_ONCE)
    parts = [_without_repeats(rows.slice(*run), table) for run in runs]
    return Jagged.concatenate(parts), None


def merge_rows(
    rows: Jagged, owners: Array, baskets: int, units: Jagged | None
) -> tuple[Jagged, Jagged | None]:
    """The same for each of so many `baskets`, from all the rows that it owns."""
    if units is not None:
        return _with_sums(np.repeat(owners, rows.lengths), rows.values, units.values, baskets)
    if (owners[1:] >= owners[:-1]).all():  # as in a file whose baskets' lines stand together
        offsets = rows.offsets[offsets_of(np.bincount(owners, minlength=baskets))]
        rows = Jagged(rows.values, offsets)
        runs = spans(offsets, _VALUES_AT_ONCE)
        return Jagged.concatenate([_without_repeats(rows.slice(*run)) for run in runs]), None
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


def _without_repeats(rows: Jagged, table: Array | None = None) -> Jagged:
    if table is not None:
        rows = Jagged(table.take(rows.values), rows.offsets)
    if _ascents(rows).all():
        return rows
    # One sort of (row, code) pairs, in 32 bits where they fit.
    bits = int(rows.values.max()).bit_length()
    kind = np.uint32 if bits + len(rows).bit_length() <= 32 else np.uint64
    starts = np.arange(len(rows) + 1, dtype=kind) << bits
    pairs = starts[:-1].repeat(rows.lengths)
    pairs |= rows.values.astype(kind)
    pairs.sort()
    pairs = pairs.compress(_differing(pairs))
    offsets = pairs.searchsorted(starts).astype(np.int64, copy=False)
    pairs &= (1 << bits) - 1
    return Jagged(pairs.astype(rows.values.dtype), offsets)


def _ascents(rows: Jagged) -> Array:
    """Which values open a row or exceed the one before."""
    ascents = np.ones(len(rows.values) + 1, bool)
    np.greater(rows.values[1:], rows.values[:-1], out=ascents[1 : len(rows.values)])
    ascents[rows.offsets] = True
    return ascents[:-1]
