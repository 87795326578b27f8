"""The sequences layout: a row is a customer, and its cells are events in order."""

from __future__ import annotations

import numpy as np

from gpufpm.model.categories import Categories
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions
from gpufpm.reading.batches import Batch, Rows
from gpufpm.reading.entries import Entries, cell_text
from gpufpm.reading.layouts.baskets import PRINTED, is_printed, split_cells
from gpufpm.reading.layouts.carried import with_carried
from gpufpm.reading.patterns import SPMF_MARKS
from gpufpm.reading.pieces import piece_from
from gpufpm.reading.plan import Plan


def sequence_piece(batch: Batch, plan: Plan, first_row: int) -> Transactions:
    """A basket for each event. An empty one keeps its time, but only a row's first is kept."""
    cells = _cells(batch, plan)
    events, lengths = _marked_events(cells) if plan.marks_events else _events(cells, plan)
    events = events.cleaned(plan.missing)
    owners = np.repeat(np.arange(len(batch), dtype=np.int32), lengths)
    times = np.arange(len(owners)) - offsets_of(lengths)[owners]
    rows = events.rows
    if not (kept := (rows.lengths > 0) | (times == 0)).all():
        rows = Jagged(rows.values, rows.offsets[np.append(True, kept)])
        owners, times = owners[kept], times[kept]
    customers = Categories(owners, Labels(range(first_row, first_row + len(batch))))
    piece = piece_from(Entries(rows, events.labels), plan)
    piece = piece._with(customer_column=customers, time_column=times)
    return with_carried(piece, batch, plan, owners)


def _cells(batch: Batch, plan: Plan) -> Entries:
    """Each row's cells in order, blank ones too."""
    if plan.in_one_column:
        column = batch.column(plan.items[0])
        if column.holds_lists or not plan.item_separator:
            return column.entries()
        coded = column.coded()
        parts = split_cells(coded.value_texts, plan.item_separator, plan)
        return Entries(parts.rows.take(coded.codes), parts.labels)
    if isinstance(batch, Rows):
        return batch.entries.without_columns(plan.dropped + plan.carried)
    columns = [batch.column(at).coded() for at in plan.items]
    firsts = offsets_of([len(column.values) for column in columns]).astype(np.int32)
    codes = np.empty((len(batch), len(columns)), np.int32)
    for place, column in enumerate(columns):
        codes[:, place] = column.codes + firsts[place]
    return Entries(Jagged.from_matrix(codes), [cell for each in columns for cell in each.values])


def _events(cells: Entries, plan: Plan) -> tuple[Entries, Array]:
    """A row for each cell, and the number of cells in each sequence. An empty one gets one."""
    labels, mark = [*cells.labels, None], plan.item_separator
    if mark and not plan.in_one_column:
        items = split_cells(list(map(cell_text, labels)), mark, plan)
    elif mark == PRINTED:
        texts = map(cell_text, labels)
        items = split_cells(
            [text if is_printed(text) else repr([text]) for text in texts], mark, plan
        )
    else:
        several = tuple, frozenset
        items = Entries.from_lists(
            [each if isinstance(each, several) else [each] for each in labels]
        )
    rows, lengths = cells.rows, cells.rows.lengths
    codes = np.insert(rows.values, rows.offsets[:-1][lengths == 0], len(labels) - 1)
    return Entries(items.rows.take(codes), items.labels), lengths.clip(1)


def _marked_events(words: Entries) -> tuple[Entries, Array]:
    is_mark = np.array([label in SPMF_MARKS for label in words.labels])
    ends = is_mark.take(words.rows.values)
    ends[words.rows.offsets[1:] - 1] = True
    events = Entries(
        Jagged(words.rows.values, np.append(0, np.flatnonzero(ends) + 1)), words.labels
    )
    items = (None if label in SPMF_MARKS else label for label in words.labels)
    return events.relabel(items), words.rows.row_sums(ends)
