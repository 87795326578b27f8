"""The first pass: from pieces with their own labels to parts of coded baskets, counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpufpm.engines.budget import part_entries
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions, require_total_weight
from gpufpm.model.weighted import Weighted, baskets_in, item_counts, weighted
from gpufpm.reading.basket_columns import BasketColumn
from gpufpm.reading.joining import Joiner, Survey, merged_labels, respelled, survey
from gpufpm.reading.pieces import KEYS
from gpufpm.reading.source import Source
from gpufpm.reading.whole_baskets import too_long
from gpufpm.scale.backend import Backend, Parts, Reader
from gpufpm.scale.carried import Carried, deal
from gpufpm.scale.fingerprints import fingerprint
from gpufpm.scale.numbering import spillable, unlabelled, widened
from gpufpm.workspace import Workspace


class Input(NamedTuple):
    """Data that is yet to be read."""

    source: Source
    readers: Sequence[Reader]


@frozen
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
    if isinstance(data, Transactions):
        most = part_entries(backend.memory)
        rows, runs = weighted(data.baskets, data.weights), list(_runs(data.baskets, most))
        parts = backend.hold(lambda: (rows.slice(*run) for run in runs))
        whole = Counted(parts, data.total_weight, data.item_counts(), data.weights is not None)
        return Loaded(whole, data.labels, Carried.held(data, runs, backend))
    source, notes = data.source, list[str]()
    baskets, labels, joiner = _joined(source, data.readers, backend, notes)

    def counts() -> Array:
        return baskets.total(partial(_item_counts, len(labels)), np.zeros(len(labels), np.int64))

    if spellings := source.spellings(labels, counts, notes.append):
        labels, table = merged_labels(labels, spellings)
        baskets = baskets.map(partial(respelled, table))
    if (longest := source.settings.max_basket_len) is not None:
        sizes = baskets.total(partial(_long_and_all, longest), np.zeros(2, np.int64)).tolist()
        if sizes[0]:
            notes.append(too_long(sizes[0], sizes[1], longest))
        baskets = baskets.map(partial(_without_long, longest))
    whole = Counted.of(baskets.map(_rows), len(labels))
    return Loaded(whole, labels, Carried.read(baskets, joiner.joined([])), tuple(notes))


def _joined(
    source: Source, readers: Sequence[Reader], backend: Backend, notes: list[str]
) -> tuple[Parts, Labels, Joiner]:
    """The steps of `Source.join`, with the pieces in the backend."""
    pieces, distinct = backend.read(readers)
    carries = source.columns or source.plan.values
    surveyed: Any = Survey()
    if carries:
        surveyed = pieces.total(partial(_survey, source.columns), surveyed)
    joiner, labels = source.joiner(distinct, surveyed, notes.append)
    baskets = pieces.map(joiner.conformed)
    if joiner.keys:  # the rows are dealt into buckets that each fit in memory
        size, text_keys = pieces.total(_size, np.zeros(2, np.int64)).tolist()
        buckets = size // part_entries(backend.memory) + 1
        dealt = baskets.shuffle(partial(_deal_by_key, buckets), buckets, partial(_join, joiner))
        pieces.discard()
        baskets = dealt.parts().stored()
        dealt.discard()
        if joiner.keys.folding.case and text_keys:
            nothing: Any = Survey()
            told: Any = baskets.total(_warnings, nothing)
            notes += sorted(told.tallies.get("warnings", ()))[:1]
    elif carries:
        baskets = baskets.map(partial(_join_alone, joiner)).stored()
        pieces.discard()
    return baskets.map(widened), labels, joiner


def _survey(columns: Sequence[BasketColumn], piece: Transactions, _: Workspace) -> Any:
    return survey(columns, piece)


def _warnings(part: Transactions, _: Workspace) -> Any:
    return Survey({"warnings": Counter(part.doubts)})


def _size(piece: Transactions, _: Workspace) -> Array:
    """Its entries, and whether its keys are text."""
    entries = len(piece) + len(piece.baskets.values)
    return np.array([2 * entries if piece.amounts else entries, piece.further[KEYS].has_text])


def _deal_by_key(
    buckets: int, piece: Transactions, _: Workspace
) -> Iterator[tuple[int, Transactions]]:
    """All rows of one basket go to one bucket."""
    owners = piece.further[KEYS].hashes() % np.uint64(buckets)
    return deal(spillable(piece), owners.astype(np.min_scalar_type(buckets)))


def _join(joiner: Joiner, pieces: Iterable[Transactions]) -> Transactions:
    return spillable(unlabelled(joiner.joined(map(widened, pieces))))


def _join_alone(joiner: Joiner, piece: Transactions) -> Transactions:
    return _join(joiner, [piece])


def _rows(part: Transactions) -> Jagged:
    return weighted(part.baskets, part.weights)


def _item_counts(codes: int, part: Transactions, _: Workspace) -> Array:
    return item_counts(_rows(part), codes)


def _runs(baskets: Jagged, most: int) -> Iterator[tuple[int, int]]:
    for first in range(0, len(baskets), most):  # empty rows take room too
        for start, stop in spans(baskets.offsets[first : first + most + 1], most):
            yield first + start, first + stop


def _long_and_all(longest: int, part: Transactions, _: Workspace) -> Array:
    rows = _rows(part)
    return np.array([baskets_in(rows.take(rows.lengths > longest)), baskets_in(rows)])


def _without_long(longest: int, part: Transactions) -> Transactions:
    return part.take(part.baskets.lengths <= longest)


def _tally(codes: int, rows: Jagged, _: Workspace) -> Array:
    facts = [baskets_in(rows), isinstance(rows, Weighted)]
    return np.concatenate([item_counts(rows, codes), facts, fingerprint(rows)])
