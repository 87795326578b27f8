"""Results as the explorer: a page in a file, or in a notebook."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from html import escape
from numbers import Real
from typing import Any

import numpy as np

from gpufpm.columns import column_named
from gpufpm.explorer import page
from gpufpm.files.cells import csv_cell, json_text, shown
from gpufpm.files.csv import Csv
from gpufpm.files.facts import repeated
from gpufpm.files.people import Table
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.result import Result
from gpufpm.pickles import stable_pickle

MOST_ROWS = 250_000
_LARGEST_EXACT = 2**53  # of the whole numbers in JavaScript


@stable_pickle
@dataclass(frozen=True)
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


def html_of(batches: Iterable[Result]) -> str:
    """The page gets each text twice: as it shows it, and as the CSV of its download has it."""
    table = Table.gather(batches, MOST_ROWS, "the explorer")
    arrays: list[Array] = []
    columns = []
    for name, column in table.columns.items():
        about: dict[str, Any] = {"name": shown(name), "isAdded": name in table.last.added}
        about |= {"meaning": table.meaning(name), "lowIsBest": column_named(name).low_is_best}
        if isinstance(column, Jagged):
            about["kind"] = "sets"
            arrays += column.offsets.astype("<u4"), column.values.astype("<u4")
        elif _are_exact_numbers(column):
            about["kind"] = "numbers" if column.dtype.kind == "f" else "counts"
            arrays.append(column.astype("<f8"))
        else:
            texts, cells, picks = _coded(column)
            about |= {"kind": "texts", "texts": texts, "csvTexts": cells}
            arrays.append(picks)
        columns.append(about)
    csv = Csv()
    facts = csv.facts(table.last)
    description = {
        "kind": table.kind,
        "rows": len(table),
        "facts": table.facts(),
        "columns": columns,
        "labels": [shown(label) for label in table.labels],
        "jsonLabels": [
            json_text(label if csv.label(label) else str(label)) for label in table.labels
        ],
        "csvHeader": ",".join(map(csv_cell, [*table.columns, *facts])),
        "csvFacts": [",".join(map(csv_cell, row.values())) for row in (facts, repeated(facts))],
    }
    return page(description, arrays)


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
