"""Results as the explorer: a page in a file, or in a notebook."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import field, replace
from decimal import Decimal
from html import escape
from numbers import Real
from typing import Any

import numpy as np

from gpufpm.columns import Column, column_named
from gpufpm.explorer import page
from gpufpm.files.cells import csv_cell, json_text, shown
from gpufpm.files.csv import Csv
from gpufpm.files.facts import repeated, schema_of
from gpufpm.files.people import CAVEAT, Table, require_columns
from gpufpm.files.phrases import BRIEF, SPANS, capitalized, in_words, phrases
from gpufpm.files.provenance import last_option
from gpufpm.frozen import frozen
from gpufpm.model.events import Events
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result
from gpufpm.options.reporting import Report
from gpufpm.pickles import stable_pickle

MOST_ROWS = 250_000
_LARGEST_EXACT = 2**53  # of the whole numbers in JavaScript
_HEADINGS = {"antecedent": "If", "consequent": "Then", "leader": "Commonest in"}


@stable_pickle
@frozen
class Explorer:
    """A page that a notebook shows inline."""

    html: str = field(repr=False)
    height: int

    def _repr_html_(self) -> str:
        # The sandbox keeps the page's scripts and styles apart from the notebook's.
        return (
            '<iframe title="gpufpm explorer" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: {self.height}px; border: 0" '
            f'srcdoc="{escape(self.html)}"></iframe>'
        )


def html_of(batches: Iterable[Result], report: Report) -> str:
    """The page gets each text twice: as it shows it, and as the CSV that loads again has it."""
    table = Table.gather(batches, MOST_ROWS, "the explorer")
    require_columns(report.columns, [table])
    chosen = table.chosen(report.columns)
    if report.columns is not None:
        table = _without_withheld(table, chosen)
    packed = [_packed(table, name) for name in table.columns]
    run, csv = table.last.run, Csv()
    facts = csv.facts(table.last)
    spans = {name: span for name in SPANS if (span := last_option(run, name)) is not None}
    description = {
        "kind": table.kind,
        "rows": len(table),
        "total": int(run.transactions),
        "groups": [[shown(name), int(size)] for name, size in table.groups.items()],
        "controlFor": run.control_for or last_option(run, "control_for"),
        "timing": " and ".join(phrases(spans, BRIEF)),
        "isOrdered": table.last.ordered,
        "rankedBy": last_option(run, "by"),
        "title": shown(report.title),
        "note": [shown(line) for line in report.note.splitlines()],
        "summary": table.summary(),
        "caveat": CAVEAT,
        "facts": table.facts(),
        "columns": [about for about, _ in packed],
        "chosen": [list(table.columns).index(name) for name in chosen],
        "areNamed": report.columns is not None,
        "labels": _distinct_texts(table.labels),
        "jsonLabels": [
            json_text(label if csv.label(label) else str(label)) for label in table.labels
        ],
        "csvHeader": ",".join(map(csv_cell, [*table.columns, *facts])),
        "csvFacts": [",".join(map(csv_cell, row.values())) for row in (facts, repeated(facts))],
    }
    return page(description, [array for _, arrays in packed for array in arrays])


def _without_withheld(table: Table, chosen: list[str]) -> Table:
    """A column that `columns` leaves out, such as a margin, must not travel in the page unseen.

    What stays are the counts, and what follows from them.
    """
    optional = {*table.last.added, *schema_of(table.last).optional}
    withheld = optional - set(chosen)
    kept = {name: column for name, column in table.columns.items() if name not in withheld}
    return replace(table, columns=kept)


def _packed(table: Table, name: str) -> tuple[dict[str, Any], list[Array]]:
    """What data.js needs to know of a column, and its arrays."""
    column, is_added = table.columns[name], name in table.last.added
    about: dict[str, Any] = {"name": shown(name), "isAdded": is_added}
    about |= {"heading": _heading(name, is_added), "meaning": table.meaning(name)}
    if isinstance(column, Jagged):
        arrays = [column.offsets.astype("<u4"), column.values.astype("<u4")]
        arrays += [column.opens] if isinstance(column, Events) else []
        return about | {"kind": "sets", "hasEvents": isinstance(column, Events)}, arrays
    if not _are_exact_numbers(column):
        texts, cells, picks = _coded(column)
        return about | {"kind": "texts", "texts": texts, "csvTexts": cells}, [picks]
    known = Column() if is_added else column_named(name)
    about |= {"kind": "numbers" if column.dtype.kind == "f" else "counts"}
    about |= {"isPValue": known.low_is_best, "isShare": known.highest == 1}
    return about, [column.astype("<f8")]


def _heading(name: str, is_added: bool) -> str:
    return shown(name if is_added else _HEADINGS.get(name) or capitalized(in_words(name)))


def _distinct_texts(labels: Labels) -> list[str]:
    """The page knows an item by its text, so 7 and '7' must look different."""
    texts = [shown(label) for label in labels]
    uses = Counter(texts)
    pairs = zip(texts, labels, strict=True)
    return [text if uses[text] == 1 else shown(repr(label)) for text, label in pairs]


def _are_exact_numbers(column: Array) -> bool:
    if column.dtype.kind in "iu":
        return bool(((column >= -_LARGEST_EXACT) & (column <= _LARGEST_EXACT)).all())
    return column.dtype.kind == "f"


def _coded(column: Array) -> tuple[list[str], list[str], Array]:
    """The distinct cells in order, as shown and as CSV, and the position of each row's."""
    values = column.tolist()
    cells = list(map(csv_cell, values))
    distinct = dict(zip(cells, values, strict=True))
    ordered = sorted(distinct, key=lambda cell: _place(distinct[cell]))
    texts = [shown(distinct[cell]) if cell else "" for cell in ordered]
    positions = {cell: position for position, cell in enumerate(ordered)}
    return texts, ordered, np.fromiter(map(positions.__getitem__, cells), "<u4", len(cells))


def _place(value: object) -> tuple[bool, Any]:
    """Numbers come first, in their own order."""
    is_number = isinstance(value, Real | Decimal) and value == value
    return not is_number, value if is_number else str(value)
