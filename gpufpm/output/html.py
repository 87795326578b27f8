"""Results as the explorer: a page in a file, or in a notebook."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np

from gpufpm.columns import column_named
from gpufpm.explorer import page
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.result import Result
from gpufpm.output.people import MEANINGS, Table, shown
from gpufpm.output.syntax import SYNTAXES, row_facts

MOST_ROWS = 250_000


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
    table = Table.gather(batches, MOST_ROWS, "the explorer")
    arrays: list[Array] = []
    columns = []
    for name, column in table.columns.items():
        about: dict[str, Any] = {"name": name, "heading": shown(name)}
        about |= {"meaning": MEANINGS.get(name, ""), "lowIsBest": column_named(name).low_is_best}
        if isinstance(column, Jagged):
            about["kind"] = "sets"
            arrays += column.offsets.astype("<u4"), column.values.astype("<u4")
        elif column.dtype.kind in "iuf":
            about["kind"] = "numbers" if column.dtype.kind == "f" else "counts"
            arrays.append(column.astype("<f8"))
        else:
            texts, picks = np.unique([shown(cell) for cell in column], return_inverse=True)
            about |= {"kind": "texts", "texts": texts.tolist()}
            arrays.append(picks.astype("<u4"))
        columns.append(about)
    spell = SYNTAXES["jsonl"].label
    description = {
        "kind": table.kind,
        "rows": len(table),
        "facts": table.facts(),
        "columns": columns,
        "labels": [shown(label) for label in table.labels],
        # With these two, a download is the CSV that `write` gives, and loads again.
        "jsonLabels": [(spell(each) or spell(str(each)) or b"").decode() for each in table.labels],
        "rowFacts": row_facts(table.last),
    }
    return page(description, arrays)
