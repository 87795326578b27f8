"""The baskets layout: the cells of a row, or the parts of one cell, which may be a printed list."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from gpufpm.errors import InputError
from gpufpm.model.jagged import Jagged
from gpufpm.reading.batches import Batch
from gpufpm.reading.entries import Entries, cell_texts
from gpufpm.reading.patterns import SEPARATORS, dominant_separator
from gpufpm.reading.plan import Plan

PRINTED = "[]"  # the separator of cells such as ['a', 'b'], {a,b} and frozenset({'a'})
_PRINTED = re.compile(
    r"\[(.*)\]|\{(.*)\}|\((.*)\)|[a-z]+\((?:[\[{](.*)[\]}](?:,\s*dtype=.*)?|(\".*|))\)", re.DOTALL
)
_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BARE = r"""(?!['"])(?:[\[(][^\[\]()]*+[\])]|[^,])*+"""  # an interval may hold a comma
_ELEMENT = re.compile(rf"\s*+(?:np\.\w+\()?({_TEXT}|(?<=\()[^(),]*+(?=\)))\)?\s*+(?:,|$|(?<=\s))")
_BARE_ELEMENT = re.compile(rf"\s*+({_BARE})(?:,|$)")
_SPACED_NUMBERS = re.compile(r"[-\d][\d.]*+(\s++([-\d][\d.]*+|\.\.\.))*+")
_UNCLOSED = r"\([^()\0]*\0|\[[^\[\]\0]*\0"  # in labels that each end in a NUL
_LEAST_UNSPLIT = 3  # fewer show no pattern
_NULLS = ("None", "null", "NULL", "nan", "NaN", "<NA>")


def basket_entries(batch: Batch, plan: Plan) -> Entries:
    """The items of each row, which in the long layout is part of a basket."""
    if not plan.in_one_column:
        cells = batch.cells(plan)
        if not plan.item_separator:
            return cells
        parts = split_cells(cell_texts(cells.labels), plan.item_separator, plan)
        items = parts.rows.take(cells.rows.values)
        rows = Jagged(items.values, items.offsets[cells.rows.offsets])
        return Entries(rows, parts.labels).cleaned(plan.missing)
    column = batch.column(plan.items[0])
    if not plan.item_separator or column.holds_lists:
        return column.entries().cleaned(plan.missing)
    coded = column.coded()
    parts = split_cells(coded.value_texts, plan.item_separator, plan)
    return Entries(parts.rows.take(coded.codes), parts.labels).cleaned(plan.missing)


def split_cells(cells: Sequence[str], mark: str, plan: Plan) -> Entries:
    if mark == PRINTED:
        return Entries.from_lists(list(map(_split_printed, cells)))
    parts = Entries.from_lists([cell.split(mark) for cell in cells])
    if plan.keeps_brackets and re.search(_UNCLOSED, "\0".join([*parts.labels, ""])):
        return Entries.from_lists([_split_outside_brackets(cell, mark) for cell in cells])
    return parts


def _split_outside_brackets(cell: str, mark: str) -> list[str]:
    """`Online (web, app)` is one item. Brackets that open a cell or do not close are plain text."""
    hidden = re.sub(
        r"(?<=.)(\(\w[^()]*\)|\[\w[^\[\]]*\])", lambda inside: inside[0].replace(mark, "\0"), cell
    )
    return [part.replace("\0", mark) for part in hidden.split(mark)]


def holds_baskets(cells: Sequence[str]) -> bool:
    """Whether most cells of a column look like lists, and are more than decimal numbers."""
    filled = [cell for cell in cells if cell and not re.fullmatch(r"-?\d+,\d\d?", cell)]
    lists = sum(not set(cell).isdisjoint(SEPARATORS) or is_printed(cell) for cell in filled)
    return 5 * lists > 2 * sum(map(bool, cells))


def unsplit(labels: Collection[str], mark: str) -> list[str]:
    """Those with the mark, if most of them are several items.

    In a basket any item may come first. In `Milk, whole`, the second part never does.
    """
    cut = {label: list(map(str.strip, label.split(mark))) for label in labels if mark in label}
    openers = {*labels, *(first for first, *_ in cut.values())} - {""}
    found = [label for label, (_, *rest) in cut.items() if not openers.isdisjoint(rest)]
    return list(cut) if len(found) >= max(_LEAST_UNSPLIT, len(cut) / 2) else []


def find_item_separator(cells: Sequence[str]) -> str | None:
    """What separates the items in cells that hold whole baskets, or None if each holds one."""
    filled = [cell for cell in cells if cell]
    if filled and all(map(is_printed, filled)):
        return PRINTED
    separator = dominant_separator(filled, "item_separator")
    if separator or not any(" " in cell for cell in filled):
        return separator
    if all(map(_SPACED_NUMBERS.fullmatch, filled)):
        return " "
    raise InputError(
        "only spaces could separate the items in a cell; give `item_separator='space'`, or "
        "`item_separator=','` if each cell is one item"
    )


def is_printed(cell: str) -> bool:
    return bool(_PRINTED.fullmatch(cell)) and not re.match(r"\([^(]*\).", cell)


def _split_printed(cell: str) -> list[str]:
    """The items of a collection as Python, NumPy, JSON, PostgreSQL, Spark or R print it."""
    printed = _PRINTED.fullmatch(cell or "[]")
    inner = printed[printed.lastindex or 0].strip() if printed else "'"
    if cell.startswith("[") and _SPACED_NUMBERS.fullmatch(inner):
        inner = ",".join(number.removesuffix(".") for number in inner.split())
    items, at = [], 0
    while at < len(inner):
        found = _ELEMENT.match(inner, at) or _BARE_ELEMENT.match(inner, at)
        if not found or re.match(r"\.\.\.?(\s|$)", found[1]):
            raise InputError(
                f"the cell {cell[:40]!r} is no whole printed list; give `item_separator` to cut "
                "it as plain text"
            )
        if found[1].strip() not in _NULLS:
            items.append(_unquoted(found[1]))
        at = found.end()
    return items


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    if "\\" in text:
        from ast import literal_eval

        for parse in json.loads, literal_eval:
            with suppress(ValueError, SyntaxError):
                return str(parse(text))
    return text[1:-1]
