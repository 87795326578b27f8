"""The first pass: from pieces with their own labels to parts of coded baskets, counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gpufpm.engines.budget import part_entries
from gpufpm.model.amounts import decimals_from, survey
from gpufpm.model.arrow import from_numpy
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.labels import Labels
from gpufpm.model.merging import merge_items
from gpufpm.model.transactions import Transactions, require_total_weight
from gpufpm.model.weighted import (
    Weighted,
    baskets_in,
    item_counts,
    weighted,
    weights_of,
)
from gpufpm.reading.batches import Coded
from gpufpm.reading.carrying import too_long
from gpufpm.reading.entries import Entries
from gpufpm.reading.pieces import KeyRules, Piece, gather, merged_labels
from gpufpm.reading.source import Source
from gpufpm.reading.spellings import Folding, Spellings
from gpufpm.scale.backend import Backend, Join, Parts, Reader
from gpufpm.scale.carried import Carried, groups_in, tallied
from gpufpm.scale.fingerprints import fingerprint
from gpufpm.scale.numbering import Numbered, recode
from gpufpm.workspace import Workspace


class Input(NamedTuple):
    """Data that is yet to be read."""

    source: Source
    readers: Sequence[Reader]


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
    carried: Carried
    notes: tuple[str, ...] = ()


def load(data: Input | Transactions, backend: Backend) -> Loaded:
    most = part_entries(backend.memory)
    if isinstance(data, Transactions):
        rows, runs = weighted(data.baskets, data.weights), list(_runs(data.baskets, most))
        parts = backend.hold(lambda: (rows.slice(*run) for run in runs))
        whole = Counted(parts, data.total_weight, data.item_counts(), data.weights is not None)
        return Loaded(whole, data.labels, Carried.held(data, runs, backend))
    source, notes = data.source, list[str]()
    numbered, distinct = backend.read(data.readers)
    settled = source.settle(distinct)
    plans, rules, decimals = [part.plan for part in source.parts], source.key_rules, None
    has_groups = any(plan.group is not None for plan in plans)
    if any(plan.values for plan in plans):
        decimals = decimals_from(numbered.total(_survey, survey(np.empty(0), None)))
    baskets = _with_groups_folded(numbered, rules.folding, notes) if has_groups else numbered
    unite = partial(_unite, len(settled), decimals, rules)
    if source.keyed:
        baskets = _joined_by_key(baskets, unite, most, rules.folding, notes)
    elif decimals is not None:
        baskets = baskets.map(_alone).map(unite)

    def counts() -> Array:
        return baskets.total(partial(_item_counts, len(settled)), np.zeros(len(settled), np.int64))

    if spellings := source.spellings(settled, counts, notes.append):
        labels, table = merged_labels(settled, spellings)
        baskets = baskets.map(partial(_merged, table))
        codes = np.arange(len(labels), dtype=np.int32)
    else:
        labels, codes = Labels.sort(settled)
    if (longest := source.settings.max_basket_len) is not None:
        sizes = baskets.total(partial(_long_and_all, longest), np.zeros(2, np.int64)).tolist()
        if sizes[0]:
            notes.append(too_long(sizes[0], sizes[1], longest))
        baskets = baskets.map(partial(_without_long, longest))
    whole = Counted.of(baskets.map(partial(_coded, codes)), len(labels))
    carried = Carried.read(baskets, codes, decimals, has_groups)
    return Loaded(whole, labels, carried, tuple(notes))


def _joined_by_key(
    rows: Parts, unite: Join, most: int, folding: Folding, notes: list[str]
) -> Parts:
    """The rows are dealt into buckets that each fit in memory, and joined there."""
    size, text_keys = rows.total(_size, np.zeros(2, np.int64)).tolist()
    buckets = size // most + 1
    dealt = rows.shuffle(partial(_deal_by_key, buckets), buckets, unite)
    rows.discard()
    baskets = dealt.parts().stored()
    dealt.discard()
    if folding.case and text_keys:
        notes += sorted(tallied(baskets, _notes))[:1]
    return baskets


def _notes(part: Numbered) -> Counter[Hashable]:
    return Counter(part.notes)


def _with_groups_folded(rows: Parts, folding: Folding, notes: list[str]) -> Parts:
    counts = +tallied(rows, groups_in)  # without those whose rows were all left out
    spellings = folding.spellings(counts, lambda: counts.__getitem__, "groups", notes.append)
    return rows.map(partial(_respell_groups, spellings)) if spellings else rows


def _respell_groups(spellings: Spellings, part: Numbered) -> Numbered:
    if not part.groups:
        return part
    labels = [spellings.get(label, label) for label in part.groups.values]
    return part._replace(groups=Coded(part.groups.codes, labels))


def _item_counts(numbers: int, part: Numbered, _: Workspace) -> Array:
    return item_counts(part.rows, numbers)


def _merged(table: Array, part: Numbered) -> Numbered:
    rows, units = merge_items(part.rows, table, part.values)
    return part._replace(rows=weighted(rows, weights_of(part.rows)), values=units)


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
    """Its entries, and whether its keys are text."""
    entries = len(part.rows) + len(part.rows.values)
    has_text = part.keys is not None and part.keys.has_text
    return np.array([entries if part.values is None else 2 * entries, has_text])


def _deal_by_key(buckets: int, part: Numbered, _: Workspace) -> Iterator[tuple[int, Numbered]]:
    """All rows of one basket go to one bucket."""
    assert part.keys
    owners = (part.keys.hashes() % np.uint64(buckets)).astype(np.min_scalar_type(buckets))
    order = np.argsort(owners, kind="stable")
    found, starts = np.unique(owners[order], return_index=True)
    for bucket, rows in zip(found.tolist(), np.split(order, starts)[1:], strict=True):
        yield bucket, part.take(rows)


def _unite(
    numbers: int, decimals: int | None, rules: KeyRules, blocks: Iterable[Numbered]
) -> Numbered:
    """One row for each key of a bucket, by the same join as in memory."""
    blocks, notes = list(blocks), list[str]()
    plain = (not (isinstance(b.rows, Weighted) or b.groups or b.further) for b in blocks)
    if decimals is None and all(plain):
        pieces = _as_one_piece(numbers, rules, blocks, notes)
        rules = KeyRules()
    else:  # with their real keys, so that a basket of two weights or groups can be named
        pieces = [block.as_piece(numbers) for block in blocks]
    whole = gather(pieces, rules=rules, decimals=decimals, warn=notes.append)
    rows = weighted(whole.baskets, whole.weights)
    narrow = replace(rows, values=rows.values.astype(np.min_scalar_type(numbers)))
    units = whole.amounts.units if whole.amounts else None
    groups = None if whole.group_codes is None else Coded(whole.group_codes, whole.group_labels)
    return Numbered(narrow, None, units, groups, whole.further, tuple(notes))


def _as_one_piece(
    numbers: int, rules: KeyRules, blocks: Sequence[Numbered], notes: list[str]
) -> list[Piece]:
    """The blocks share their labels, which `gather` would look up again for each of them."""
    from gpufpm.reading.key_joining import join_keys
    from gpufpm.reading.keys import Keys

    rows = Jagged.concatenate([block.rows for block in blocks])
    if not len(rows):
        return []
    owners, _ = join_keys([b.keys for b in blocks if b.keys], [rows], rules, notes.append)
    return [Piece(Entries(rows, range(numbers)), Keys((from_numpy(owners),)))]
