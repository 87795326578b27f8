"""Turns the columns of a batch of rows into a piece, by a plan."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.errors import InputError
from gpufpm.model.arrow import from_strings
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.bins import bin_names
from gpufpm.reading.clues import is_total
from gpufpm.reading.columns import Column, encode, entries_of, holds_lists, take, to_numpy
from gpufpm.reading.entries import Entries, cell_text, clean_label, clean_labels
from gpufpm.reading.flags import presence
from gpufpm.reading.keys import key_runs
from gpufpm.reading.pieces import Piece
from gpufpm.reading.plan import Plan
from gpufpm.reading.separators import BRACKETS, split_bracketed

Batch = Mapping[int, Column]


def piece_of(batch: Batch, plan: Plan) -> Piece:
    """`batch` holds at least one row of the columns that the plan needs."""
    first = next(iter(batch.values()))
    rows = len(first.rows if isinstance(first, Entries) else first)
    if plan.layout == "onehot":
        return Piece(_onehot(batch, plan, rows))
    if plan.layout == "table":
        return Piece(_side_by_side([_attribute(batch[at], at, plan) for at in plan.items], rows))
    entries = _side_by_side([_items(batch[at], plan) for at in plan.items], rows)
    return _keyed(entries, batch, plan) if plan.keys else Piece(entries)


def _items(column: Column, plan: Plan) -> Entries:
    if plan.item_separator and not holds_lists(column):
        coded = encode(column)
        cells = [cell_text(clean_label(value)) for value in coded.values]
        if plan.item_separator == BRACKETS:
            baskets = Entries.from_lists(list(map(split_bracketed, cells)))
        else:
            baskets = entries_of(pc.split_pattern(from_strings(cells), plan.item_separator))
        column = Entries(baskets.rows.take(coded.codes), baskets.labels)
    return entries_of(column).cleaned(plan.missing)


def _keyed(entries: Entries, batch: Batch, plan: Plan) -> Piece:
    bounds, keys = key_runs([batch[at] for at in plan.keys])
    rows = entries.rows
    if len(bounds) <= len(rows):
        rows = Jagged(rows.values, rows.offsets[bounds])
    filled = rows.offsets[1:] > rows.offsets[:-1]
    void = np.zeros(len(rows), bool)
    for column, blank in zip(plan.keys, keys.blanks(), strict=True):
        if (orphans := blank & filled).any():
            item = entries.labels[rows[int(orphans.argmax())][0]]
            raise InputError(
                f"a row with the item {item!r} has nothing in column {plan.names[column]!r}, so "
                "its basket is unknown; fill in or remove such rows"
            )
        void |= blank
    if not filled.all():
        empty = np.flatnonzero(~filled)
        names = take(keys.columns[0], empty).to_pylist()
        void[empty] |= list(map(is_total, names))
    piece = Piece(Entries(rows, entries.labels), keys)
    return piece.take(~void) if void.any() else piece


def _attribute(column: Column, at: int, plan: Plan) -> Entries:
    entries = entries_of(column).cleaned(plan.missing)
    name = _name(plan, at) if entries.labels else ""
    if at in plan.edges:
        return entries.relabel(bin_names(name, entries.labels, plan.edges[at]))
    return entries.relabel([f"{name}={cell_text(value)}" for value in entries.labels])


def _name(plan: Plan, column: int) -> Hashable:
    name: Hashable = clean_label(plan.names[column])
    if name is None:
        raise InputError(f"column {column + 1} has no name; give `drop_columns={column + 1}`")
    return name


def _side_by_side(columns: Sequence[Entries], rows: int) -> Entries:
    if len(columns) == 1:
        return columns[0]
    labels: list[Hashable] = []
    values = []
    for column in columns:
        values.append(column.rows.values + np.int32(len(labels)))
        labels += column.labels
    row_ids = [column.rows.row_ids(np.int32) for column in columns]
    return Entries(_by_row(row_ids, values, rows), labels).relabel(labels)


def _by_row(row_ids: Sequence[Array], values: Sequence[Array], rows: int) -> Jagged:
    """Rows from the row and the value of each entry, given column by column."""
    if not values:
        return Jagged.from_lengths(np.empty(0, np.int32), np.zeros(rows, np.int64))
    owners = np.concatenate(row_ids)
    pairs = owners.astype(np.int64) << 32
    pairs |= np.concatenate(values)
    pairs.sort()
    return Jagged.from_lengths(pairs.astype(np.int32), np.bincount(owners, minlength=rows))


def _onehot(batch: Batch, plan: Plan, rows: int) -> Entries:
    entries = onehot_entries([_present_rows(batch[at], at, plan) for at in plan.items], plan, rows)
    if plan.quantities and plan.header and 0 in plan.dropped:  # a pivot table ends in its totals
        names = encode(batch[0])
        totals = np.array(list(map(is_total, names.values)))[names.codes]
        return Entries(entries.rows.take(~totals), entries.labels).relabel(entries.labels)
    return entries


def onehot_entries(present: Sequence[Array], plan: Plan, rows: int) -> Entries:
    """From the rows that hold each item of the plan."""
    pairs = zip(plan.items, present, strict=True)
    labels = [_name(plan, at) if len(held) else None for at, held in pairs]
    values = [np.full(len(held), index, np.int32) for index, held in enumerate(present)]
    return Entries(_by_row(present, values, rows), labels).relabel(labels)


def _present_rows(column: Column, at: int, plan: Plan) -> Array:
    if not isinstance(column, Entries) and pa.types.is_boolean(column.type):
        return to_numpy(pc.indices_nonzero(column)).astype(np.int64)
    coded = encode(column)
    return np.flatnonzero(are_present(coded.values, at, plan)[coded.codes])


def are_present(cells: Sequence[object], column: int, plan: Plan) -> Array:
    """For each of these cells of a one-hot column, whether it says that the item is there."""
    cleaned = clean_labels(cells, plan.missing)
    answers = [presence(cell, plan.quantities) for cell in cleaned]
    if None in answers:
        cell, name = cleaned[answers.index(None)], plan.names[column]
        cure = f"`drop_columns={name or column + 1!r}` if the column is no item"
        if presence(cell, quantities=True):
            cure = f"`layout='onehot'` if it is a quantity, or {cure}"
        raise InputError(f"column {name!r} holds {cell!r}, which is neither 0 nor 1; give {cure}")
    return np.array(answers, bool)
