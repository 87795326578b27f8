"""Results as an aligned table for people to read."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Jagged
from gpufpm.model.result import Result

_RULE_COLUMNS = ("antecedent", "consequent", "count", "support", "confidence", "lift")
_WIDEST_PADDING = 60  # a longer cell is shown whole, but does not widen the other rows


def harmless(text: str) -> str:
    """Text in which whatever a terminal would obey is spelled as an escape."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def table(result: Result | Iterable[Result], rows: int = 20) -> str:
    """The first rows in canonical order, and a line that says how many more there are."""
    total, top = 0, None
    for batch in [result] if isinstance(result, Result) else result:
        total += len(batch)
        best = _top(batch, rows)
        top = best if top is None else _top(_joined(top, best), rows)
    assert top is not None, "there is at least one batch"
    cells = top._cell_texts()
    if not isinstance(top, Itemsets):
        cells = {name: cells[name] for name in _RULE_COLUMNS}
    lines = aligned(cells, left=("items", "antecedent", "consequent"))
    if total > len(top):
        lines.append(f"... and {total - len(top):,} more")
    return "\n".join(lines)


def aligned(columns: Mapping[str, Sequence[str]], left: Collection[str] = ()) -> list[str]:
    """A header and rows. Columns are set right, except those named in `left`."""
    padded = []
    for name, cells in columns.items():
        texts = [harmless(text) for text in (name, *cells)]
        widths = [_width(text) for text in texts]
        widest = min(max(widths), _WIDEST_PADDING)
        gaps = [" " * (widest - width) for width in widths]
        pairs = zip(texts, gaps, strict=True)
        padded.append([text + gap if name in left else gap + text for text, gap in pairs])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    return len(text) + wide - sum(unicodedata.category(each) == "Mn" for each in text)


def _top(batch: Result, rows: int) -> Result:
    if isinstance(batch, Itemsets) and len(batch) > rows > 0:  # sort only the contenders
        batch = batch.take(batch.counts >= np.partition(batch.counts, -rows)[-rows])
    return batch.sorted().head(rows)


def _joined(first: Result, second: Result) -> Result:
    from dataclasses import replace

    assert isinstance(first, Itemsets) and isinstance(second, Itemsets)
    return replace(
        first,
        sets=Jagged.concatenate([first.sets, second.sets]),
        counts=np.concatenate([first.counts, second.counts]),
    )
