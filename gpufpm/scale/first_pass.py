"""The first pass: from pieces with their own labels to parts of coded baskets, counted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gpufpm.engines.budget import part_entries
from gpufpm.engines.job import Workspace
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
from gpufpm.reading.entries import Entries
from gpufpm.reading.pieces import Piece, Settle, gather
from gpufpm.scale.backend import Backend, Parts, Reader
from gpufpm.scale.fingerprints import fingerprint
from gpufpm.scale.numbering import Numbered, recode


class Input(NamedTuple):
    """Data that is yet to be read."""

    readers: Sequence[Reader]
    keyed: bool
    settle: Settle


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


def load(data: Input | Transactions, backend: Backend) -> tuple[Counted, Labels]:
    most = part_entries(backend.memory)
    if isinstance(data, Transactions):
        parts = backend.hold(partial(_slices, weighted(data.baskets, data.weights), most))
        has_weights = data.weights is not None
        return Counted(parts, data.total_weight, data.item_counts(), has_weights), data.labels
    numbered, distinct = backend.read(data.readers)
    labels, codes = Labels.sort(data.settle(distinct))
    if data.keyed:
        size = int(numbered.total(_size, np.zeros(1, np.int64))[0])
        buckets = size // most + 1
        deal, unite = partial(_deal_by_key, buckets), partial(_unite, len(labels))
        dealt = numbered.shuffle(deal, buckets, unite)
        numbered.discard()
        numbered = dealt.parts().stored()
        dealt.discard()
    return Counted.of(numbered.map(partial(_coded, codes)), len(labels)), labels


def _slices(baskets: Jagged, most: int) -> Iterator[Jagged]:
    for first in range(0, len(baskets), most):  # empty rows take room too
        rows = baskets.slice(first, first + most)
        yield from (rows.slice(*run) for run in spans(rows.offsets, most))


def _tally(codes: int, rows: Jagged, _: Workspace) -> Array:
    facts = [baskets_in(rows), isinstance(rows, Weighted)]
    return np.concatenate([item_counts(rows, codes), facts, fingerprint(rows)])


def _coded(codes: Array, part: Numbered) -> Jagged:
    return recode(codes, part.rows)


def _size(part: Numbered, _: Workspace) -> Array:
    return np.array([len(part.rows) + len(part.rows.values)])


def _deal_by_key(buckets: int, part: Numbered, _: Workspace) -> Iterator[tuple[int, Numbered]]:
    """All rows of one basket go to one bucket."""
    assert part.keys
    owners = (part.keys.hashes() % np.uint64(buckets)).astype(np.min_scalar_type(buckets))
    order = np.argsort(owners, kind="stable")
    found, starts = np.unique(owners[order], return_index=True)
    for bucket, rows in zip(found.tolist(), np.split(order, starts)[1:], strict=True):
        yield bucket, Numbered(part.rows.take(rows), part.keys.take(rows))


def _unite(numbers: int, blocks: Iterable[Numbered]) -> Numbered:
    """One row for each key of a bucket."""
    from gpufpm.reading.keys import Keys, number_keys

    blocks = list(blocks)
    rows = Jagged.concatenate([block.rows for block in blocks])
    if any(isinstance(block.rows, Weighted) for block in blocks):
        # With their real keys, so that a basket of two weights can be named.
        whole = gather(
            Piece(Entries(unweighted(lines), range(numbers)), keys, weights_of(lines))
            for lines, keys in blocks
        )
        rows = weighted(whole.baskets, whole.weights)
    elif len(rows):
        keys = Keys((from_numpy(number_keys([block.keys for block in blocks if block.keys])),))
        rows = gather([Piece(Entries(rows, range(numbers)), keys)]).baskets
    return Numbered(replace(rows, values=rows.values.astype(np.min_scalar_type(numbers))), None)
