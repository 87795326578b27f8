"""Results as an aligned table for people to read."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.result import Result
from gpufpm.rules.measures import MEASURES
from gpufpm.rules.table import Rules

_WIDEST_PADDING = 60  # a longer cell is shown whole, but does not widen the other rows


def harmless(text: str) -> str:
    """Text in which whatever a terminal would obey is spelled as an escape."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def table(result: Result | Iterable[Result], rows: int = 20, by: str = "confidence") -> str:
    """The commonest itemsets or the rules highest in `by`, and how many more there are."""
    total, top = 0, None
    for batch in [result] if isinstance(result, Result) else result:
        total += len(batch)
        best = _top(batch, rows, by)
        top = best if top is None else _top(_joined(top, best), rows, by)
    assert top is not None, "there is at least one batch"
    cells = top._cell_texts()
    if isinstance(top, Rules):  # every measure would not fit across a terminal
        hidden = set(MEASURES) - {"support", "confidence", "lift", by}
        hidden |= {"antecedent_count", "consequent_count"}
        cells = {name: column for name, column in cells.items() if name not in hidden}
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


def _top(batch: Result, rows: int, by: str) -> Result:
    if isinstance(batch, Rules):
        return batch.take(_contenders(batch.measure(by), rows)).sorted(by).head(rows)
    assert isinstance(batch, Itemsets)
    return batch.take(_contenders(batch.counts, rows)).sorted().head(rows)


def _contenders(scores: Array, rows: int) -> Array:
    """Which scores may be among the highest `rows`. Only those need sorting."""
    if len(scores) <= rows:
        return np.ones(len(scores), bool)
    beaten: Array = -scores > np.partition(-scores, rows)[rows]
    return ~beaten


def _joined(first: Result, second: Result) -> Result:
    if isinstance(first, Itemsets) and isinstance(second, Itemsets):
        sets = Jagged.concatenate([first.sets, second.sets])
        return replace(first, sets=sets, counts=np.concatenate([first.counts, second.counts]))
    assert isinstance(first, Rules) and isinstance(second, Rules), "batches are of one kind"
    return Rules.concatenate([first, second])
