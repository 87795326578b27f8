"""The first pass: from pieces with their own labels to parts of coded baskets, counted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gpufpm.engines.budget import part_entries
from gpufpm.engines.job import Workspace
from gpufpm.model.amounts import decimals_from, survey
from gpufpm.model.arrow import from_numpy
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions, require_total_weight
from gpufpm.model.weighted import (
    Weighted,
    baskets_in,
    item_counts,
    unweighted,
    weighted,
    weights_of,
)
from gpufpm.reading.batches import Coded
from gpufpm.reading.cargo import too_long
from gpufpm.reading.entries import Entries
from gpufpm.reading.pieces import Piece, Settle, gather
from gpufpm.reading.source import Source
from gpufpm.scale.backend import Backend, Parts, Reader
from gpufpm.scale.fingerprints import fingerprint
from gpufpm.scale.laden import Laden
from gpufpm.scale.numbering import Numbered, recode


class Input(NamedTuple):
    """Data that is yet to be read."""

    readers: Sequence[Reader]
    keyed: bool
    settle: Settle
    has_values: bool = False
    has_groups: bool = False
    longest: int | None = None
    """The option `max_basket_len`."""

    @classmethod
    def of(cls, source: Source, readers: Sequence[Reader]) -> Input:
        plans = [part.plan for part in source.parts]
        return cls(
            readers,
            source.keyed,
            source.settle,
            any(plan.values for plan in plans),
            any(plan.group is not None for plan in plans),
            source.settings.max_basket_len,
        )


@dataclass(frozen=True)
class Counted:
    """Parts whose rows are baskets of distinct codes."""

    parts: Parts
    transactions: int
    """How many baskets the rows stand for."""
    item_counts: Array
    has_weights: bool
    fingerprint: int = 0
    """Of the baskets, if they were counted here."""

    @classmethod
    def of(cls, parts: Parts, codes: int) -> Counted:
        totals = parts.total(partial(_tally, codes), np.zeros(codes + 3, np.int64))
        transactions, weighted_parts, of_rows = totals[codes:].tolist()
        if weighted_parts:
            require_total_weight(transactions)
        return cls(parts, transactions, totals[:codes], weighted_parts > 0, of_rows)


class Loaded(NamedTuple):
    whole: Counted
    labels: Labels
    laden: Laden
    doubts: tuple[str, ...] = ()


def load(data: Input | Transactions, backend: Backend) -> Loaded:
    most = part_entries(backend.memory)
    if isinstance(data, Transactions):
        rows, runs = weighted(data.baskets, data.weights), list(_runs(data.baskets, most))
        parts = backend.hold(lambda: (rows.slice(*run) for run in runs))
        whole = Counted(parts, data.total_weight, data.item_counts(), data.weights is not None)
        return Loaded(whole, data.labels, Laden.held(data, runs, backend))
    numbered, distinct = backend.read(data.readers)
    labels, codes = Labels.sort(data.settle(distinct))
    decimals = None
    if data.has_values:
        decimals = decimals_from(numbered.total(_survey, survey(np.empty(0), None)))
    unite = partial(_unite, len(labels), decimals)
    if data.keyed:
        size = int(numbered.total(_size, np.zeros(1, np.int64))[0])
        buckets = size // most + 1
        dealt = numbered.shuffle(partial(_deal_by_key, buckets), buckets, unite)
        numbered.discard()
        numbered = dealt.parts().stored()
        dealt.discard()
    elif data.has_values:
        numbered = numbered.map(_alone).map(unite)
    doubts = []
    if data.longest is not None:
        sizes = numbered.total(partial(_long_and_all, data.longest), np.zeros(2, np.int64)).tolist()
        doubts += [too_long(sizes[0], sizes[1], data.longest)] if sizes[0] else []
        numbered = numbered.map(partial(_without_long, data.longest))
    whole = Counted.of(numbered.map(partial(_coded, codes)), len(labels))
    laden = Laden.read(numbered, codes, decimals, data.has_groups)
    return Loaded(whole, labels, laden, tuple(doubts))


def _runs(baskets: Jagged, most: int) -> Iterator[tuple[int, int]]:
    for first in range(0, len(baskets), most):  # empty rows take room too
        for start, stop in spans(baskets.offsets[first : first + most + 1], most):
            yield first + start, first + stop


def _survey(part: Numbered, _: Workspace) -> Array:
    assert part.values is not None
    weights = weights_of(part.rows)
    return survey(
        part.values.values, None if weights is None else weights.repeat(part.rows.lengths)
    )


def _alone(part: Numbered) -> list[Numbered]:
    return [part]


def _long_and_all(longest: int, part: Numbered, _: Workspace) -> Array:
    rows = part.rows
    return np.array([baskets_in(rows.take(rows.lengths > longest)), baskets_in(rows)])


def _without_long(longest: int, part: Numbered) -> Numbered:
    return part.take(np.flatnonzero(part.rows.lengths <= longest))


def _tally(codes: int, rows: Jagged, _: Workspace) -> Array:
    facts = [baskets_in(rows), isinstance(rows, Weighted)]
    return np.concatenate([item_counts(rows, codes), facts, fingerprint(rows)])


def _coded(codes: Array, part: Numbered) -> Jagged:
    return recode(codes, part.rows)


def _size(part: Numbered, _: Workspace) -> Array:
    entries = len(part.rows) + len(part.rows.values)
    return np.array([entries if part.values is None else 2 * entries])


def _deal_by_key(buckets: int, part: Numbered, _: Workspace) -> Iterator[tuple[int, Numbered]]:
    """All rows of one basket go to one bucket."""
    assert part.keys
    owners = (part.keys.hashes() % np.uint64(buckets)).astype(np.min_scalar_type(buckets))
    order = np.argsort(owners, kind="stable")
    found, starts = np.unique(owners[order], return_index=True)
    for bucket, rows in zip(found.tolist(), np.split(order, starts)[1:], strict=True):
        yield bucket, part.take(rows)


def _unite(numbers: int, decimals: int | None, blocks: Iterable[Numbered]) -> Numbered:
    """One row for each key of a bucket."""
    from gpufpm.reading.keys import Keys, number_keys

    blocks = list(blocks)
    rows, units, groups = Jagged.concatenate([block.rows for block in blocks]), None, None
    if decimals is not None or any(isinstance(b.rows, Weighted) or b.groups for b in blocks):
        # With their real keys, so that a basket of two weights or groups can be named.
        pieces = (
            Piece(Entries(unweighted(lines), range(numbers)), keys, weights_of(lines), worth, group)
            for lines, keys, worth, group in blocks
        )
        whole = gather(pieces, decimals=decimals)
        rows = weighted(whole.baskets, whole.weights)
        units = whole.amounts.units if whole.amounts else None
        if whole.group_codes is not None:
            groups = Coded(whole.group_codes, whole.group_labels)
    elif len(rows):
        keys = Keys((from_numpy(number_keys([block.keys for block in blocks if block.keys])),))
        rows = gather([Piece(Entries(rows, range(numbers)), keys)]).baskets
    narrow = replace(rows, values=rows.values.astype(np.min_scalar_type(numbers)))
    return Numbered(narrow, None, units, groups)
