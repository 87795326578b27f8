"""Tables for people to read, on a terminal and in a notebook."""

from __future__ import annotations

import shutil
import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from gpufpm.columns import COUNTS, MEASURES
from gpufpm.model.events import Events
from gpufpm.model.jagged import Array, Jagged

_GAP = "  "
_NARROWEST_SETS = 10
_EASY_SETS = 20  # numbers give way before sets are wrapped more tightly than this
_MOST_LINES = 8  # of one set
RARELY_USED = {*MEASURES, *COUNTS} - {"count", "support", "confidence", "lift"}
"""The columns that a terminal or a report shows only if they are asked for."""
# A name that ends in _ stands for the columns of all groups, which may be a thousand.
_FIRST_TO_GO = ("support", "p_value", "consequent_value", "support_", "lift", "count_")
_MONEY = ("value", "consequent_value")

_Sets = dict[str, list[list[str]]]
"""Each cell as its labels with their punctuation, between which a line may break."""


class Table(Protocol):
    @property
    def labels(self) -> Any: ...
    def __len__(self) -> int: ...
    def _columns(self) -> dict[str, Jagged | Array]: ...


def harmless(text: str) -> str:
    """Text in which whatever a terminal would obey is spelled as an escape."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def text_table(table: Table, total: int, by: str = "") -> str:
    """Every row, within the terminal's width, and how many more there are of `total`.

    The column `by` is always shown.
    """
    sets, numbers = _texts(table)
    sets = {name: [[*map(harmless, row)] for row in rows] for name, rows in sets.items()}
    numbers = {
        name: cells for name, cells in numbers.items() if name not in RARELY_USED or name == by
    }
    wanted = _wanted(sets)
    for name in _FIRST_TO_GO:
        cramped = _room(sets, numbers) < sum(min(width, _EASY_SETS) for width in wanted.values())
        if not cramped:
            break
        for each in list(numbers):
            goes = each.startswith(name) if name.endswith("_") else each == name
            if goes and each != by and len(numbers) > 1:
                del numbers[each]
    more = [f"... and {total - len(table):,} more"] if total > len(table) else []
    return "\n".join(_laid_out(sets, numbers, [*sets, *numbers], sets) + more)


def fitted(columns: Mapping[str, Sequence[str]], left: Container[str], *wrap: str) -> list[str]:
    """`aligned`, with the columns named in `wrap` wrapped to the terminal's width."""
    texts = {name: [[harmless(text)] for text in columns[name]] for name in wrap}
    rest = {name: cells for name, cells in columns.items() if name not in wrap}
    return _laid_out(texts, rest, columns, left)


def _laid_out(
    sets: _Sets, rest: Mapping[str, Sequence[str]], order: Iterable[str], left: Container[str]
) -> list[str]:
    widths = _shared(_room(sets, rest), _wanted(sets))
    cells = {name: [_wrapped(row, widths[name]) for row in rows] for name, rows in sets.items()}
    cells |= {name: [[text] for text in texts] for name, texts in rest.items()}
    heights = [max(map(len, row)) for row in zip(*cells.values(), strict=True)]
    columns = {
        name: [
            line
            for lines, height in zip(cells[name], heights, strict=True)
            for line in lines + [""] * (height - len(lines))
        ]
        for name in order
    }
    return aligned(columns, left)


def _wanted(sets: _Sets) -> dict[str, int]:
    return {name: _widest([name, *map(" ".join, rows)]) for name, rows in sets.items()}


def _room(sets: _Sets, rest: Mapping[str, Sequence[str]]) -> int:
    """The width that the other columns leave to the sets."""
    taken = sum(_widest([name, *cells]) for name, cells in rest.items())
    return shutil.get_terminal_size().columns - taken - len(_GAP) * (len(sets) + len(rest) - 1)


def html_table(table: Table, caption: str) -> str:
    from html import escape

    def row(tag: str, cells: Iterable[str]) -> str:
        # Notebooks typeset text between dollar signs unless each stands in its own element.
        texts = (escape(harmless(cell)).replace("$", "<span>$</span>") for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    sets, numbers = _texts(table)
    shown = {name: [*map(" ".join, rows)] for name, rows in sets.items()} | numbers
    body = "".join(row("td", cells) for cells in zip(*shown.values(), strict=True))
    return (
        f"<table><thead>{row('th', shown)}</thead><tbody>{body}</tbody></table>"
        f"<p>{escape(caption)}</p>"
    )


def aligned(columns: Mapping[str, Sequence[str]], left: Container[str] = ()) -> list[str]:
    """A header and rows. Columns are set right, except those named in `left`."""
    padded = []
    for name, cells in columns.items():
        texts = [harmless(text) for text in (name, *cells)]
        widest = _widest(texts)
        pairs = ((text, " " * (widest - _width(text))) for text in texts)
        padded.append([text + gap if name in left else gap + text for text, gap in pairs])
    return [_GAP.join(row).rstrip() for row in zip(*padded, strict=True)]


def _texts(table: Table) -> tuple[_Sets, dict[str, list[str]]]:
    """The labels of each set, and each number."""
    sets, numbers = {}, {}
    for name, cells in table._columns().items():
        if isinstance(cells, Events):
            sets[name] = [*map(_in_sequence, table.labels.decode(cells))]
        elif isinstance(cells, Jagged):
            sets[name] = [*map(_listed, table.labels.decode(cells))]
        elif name in _MONEY and (cells == cells.round(2)).all():
            numbers[name] = [f"{amount:,.2f}" for amount in cells.tolist()]
        else:
            numbers[name] = number_texts(cells.astype(object) if name == "id" else cells)
    return sets, numbers


def _listed(items: Sequence[object]) -> list[str]:
    return [*(f"{item!s}," for item in items[:-1]), *map(str, items[-1:])]


def _in_sequence(events: Sequence[Sequence[object]]) -> list[str]:
    words = _listed(events[0])
    for first, *others in map(_listed, events[1:]):
        words += f"\u2192 {first}", *others
    return words


def number_texts(column: Array) -> list[str]:
    """One format for the whole column, so that its decimal points line up."""
    if column.dtype == object:
        return [str(cell) for cell in column]
    if column.dtype.kind == "M":
        days = column.astype("datetime64[D]")
        return [str(time) for time in (days if (days == column).all() else column).tolist()]
    if column.dtype.kind in "iu":
        layout = ",d"
    else:
        layout = ".2e" if (np.abs(column[column != 0]) < 0.001).any() else ".4f"
    return [format(number, layout) for number in column.tolist()]


def _shared(room: int, wanted: Mapping[str, int]) -> dict[str, int]:
    """Equal shares of `room`, except that what a narrow column leaves goes to the others."""
    widths: dict[str, int] = {}
    for name in sorted(wanted, key=wanted.__getitem__):
        share = (room - sum(widths.values())) // (len(wanted) - len(widths))
        widths[name] = min(wanted[name], max(share, _NARROWEST_SETS))
    return widths


def _wrapped(words: list[str], width: int) -> list[str]:
    """A set as lines that break between labels where they can. Later lines are indented."""
    lines = [""]
    for place, text in enumerate(words):
        if place and _width(f"{lines[-1]} {text}") > width:
            lines.append("")
        lines[-1] += f" {text}" if place else text
        while _width(lines[-1]) > width and len(lines) <= _MOST_LINES:
            last = lines.pop()
            cut = next(end for end in range(len(last)) if _width(last[: end + 1]) > width)
            if (space := last.rfind(" ", 2, cut + 1)) > 0:
                cut = space
            lines += last[:cut], f" {last[cut:].lstrip()}"
        if len(lines) > _MOST_LINES:
            return [*lines[: _MOST_LINES - 1], " ..."]
    return lines


def _widest(texts: Iterable[str]) -> int:
    return max(map(_width, texts))


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    return len(text) + wide - sum(unicodedata.category(each) == "Mn" for each in text)
