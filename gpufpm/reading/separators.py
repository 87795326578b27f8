"""Which character separates the cells of a file, or the items in a cell."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from gpufpm.errors import InputError

USUAL = (",", ";", "\t", "|")
BRACKETS = "[]"  # stands for cells such as ['a', 'b'] and {a,b}
NONE = "\x1f"  # separates nothing in practice
_QUOTED = re.compile(r'(?:^|(?<=[,;\t| ]))"[^"]*(?:""[^"]*)*"', re.MULTILINE)
_SPACED_NUMBERS = re.compile(r"\d+( +\d+)*")
_BRACKETED = re.compile(r"\[.*\]|\{.*\}", re.DOTALL)


def find_separator(lines: Sequence[str]) -> str | None:
    """The usual separator that splits these lines, or None if none occurs."""
    bare = _QUOTED.sub("q", "\n".join(lines)).split("\n")
    filled = [line for line in bare if line.strip("".join(USUAL) + " ")]
    return _dominant(filled, "separator")


def _dominant(texts: Sequence[str], option: str) -> str | None:
    split = Counter({mark: sum(mark in text for text in texts) for mark in USUAL})
    (best, most), (rival, fewer) = split.most_common(2)
    if not most:
        return None
    regular = max(Counter(text.count(best) for text in texts if best in text).values())
    if 2 * fewer <= most or (
        fewer < most and regular >= 0.8 * len(texts) and option == "separator"
    ):
        return best
    raise InputError(
        f"both {best!r} and {rival!r} could separate items; give `{option}={best!r}` or "
        f"`{option}={rival!r}`"
    )


def holds_baskets(cells: Sequence[str]) -> bool:
    """Whether most cells of a column look like lists, and are more than decimal numbers."""
    filled = [cell for cell in cells if cell and not re.fullmatch(r"-?\d+,\d\d?", cell)]
    lists = sum(any(mark in cell for mark in USUAL) or _is_bracketed(cell) for cell in filled)
    return 5 * lists > 2 * sum(map(bool, cells))


def find_item_separator(cells: Sequence[str]) -> str | None:
    """What separates the items in cells that hold whole baskets, or None if each holds one."""
    filled = [cell for cell in cells if cell]
    if filled and all(map(_is_bracketed, filled)):
        return BRACKETS
    separator = _dominant(filled, "item_separator")
    if separator or not any(" " in cell for cell in filled):
        return separator
    if all(map(_SPACED_NUMBERS.fullmatch, filled)):
        return " "
    raise InputError(
        "only spaces could separate the items in a cell; give `item_separator='space'`, or "
        "`item_separator=','` if each cell is one item"
    )


def _is_bracketed(cell: str) -> bool:
    return bool(_BRACKETED.fullmatch(cell))


def split_bracketed(cell: str) -> list[str]:
    """The items of a list or a set as Python, JSON or R's arules print it."""
    if not cell:
        return []
    from ast import literal_eval

    with suppress(ValueError, SyntaxError):
        if _is_bracketed(cell):
            inner = cell[1:-1].strip()
            if not inner.startswith(("'", '"')):
                return inner.split(",")
            if not re.search(r"'\s+'", inner):  # NumPy prints so, and Python would join them
                parse = json.loads if cell.startswith('["') and "'" not in cell else literal_eval
                return [str(item) for item in parse(f"[{inner}]") if item is not None]
    raise InputError(f"the cell {cell[:40]!r} is no list with commas; give `item_separator`")
