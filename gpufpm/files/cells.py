"""Users' text and values in each format. All of it passes through one of these functions.

Arrow's is `arrow_text`, and a workbook's is in excel.py.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from gpufpm.model.jagged import Array

# Control characters, marks of lines and of writing direction, and what UTF-8 or XML cannot hold.
_UNSHOWABLE = "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
# A spreadsheet evaluates text that opens with such a sign, also a wide one, and readers trim cells.
_NEEDS_MARK = rf"^['=+\-@\uff1d\uff0b\uff0d\uff20\s]|\s\Z|{_UNSHOWABLE}"
_ESCAPED_BEHIND_MARK = rf"\\|\s\Z|{_UNSHOWABLE}"
"""These three are slow to compile, so `re` does that on first use."""
_NEEDS_NO_QUOTES = re.compile(r"[\w .-]*")
_WHOLE = re.compile(r"0|-?[1-9]\d{0,18}", re.ASCII)
_NUMBER = re.compile(r"-?(inf|(0|[1-9]\d{0,18})(\.\d+)?([eE][-+]?\d+)?)", re.ASCII)
_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_ASCII_JSON = json.JSONEncoder(separators=(",", ":"))


def shown(value: object) -> str:
    """For people: as text, with whatever would not show spelled as an escape."""
    return re.sub(_UNSHOWABLE, _escape, str(value))


def json_text(value: object) -> str:
    """Escaped, it cannot break a line or command a terminal. What JSON lacks becomes text."""
    if type(value) is int:  # the commonest kind is spared the encoder
        return str(value)
    try:
        text = _JSON.encode(value)
    except (TypeError, ValueError):
        text = _JSON.encode(_plain(value))
    return text if text.isprintable() else _ASCII_JSON.encode(_plain(value))


def csv_cell(value: object) -> str:
    """With its quotes. Lists and mappings are JSON, which a spreadsheet leaves alone."""
    plain = _plain(value)
    if plain is None:
        return ""
    if isinstance(plain, str):
        is_number = isinstance(value, Real | Decimal)  # one that JSON lacks, such as inf
        text = plain if is_number else _marked(plain)
    else:
        text = json_text(plain)
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else '"{}"'.format(text.replace('"', '""'))


def csv_text(cell: str) -> str:
    """The text that `csv_cell` was given. An apostrophe that it would not have written stays."""
    if cell.startswith("'") and re.fullmatch(r"(?:[^\\]|\\[\\nrtxu])*+", cell):
        with suppress(UnicodeError):
            text = cell[1:].encode("latin-1", "backslashreplace").decode("unicode_escape")
            if _marked(text) == cell:
                return text
    return cell


def csv_values(cells: Sequence[str | None], is_text: bool) -> list[Any]:
    """A column of CSV as numbers or flags if all its cells are such, and else as text."""
    filled = set(filter(None, cells))
    parse = csv_text if is_text else _parser(filled)
    values = {cell: parse(cell) for cell in filled}
    return [values.get(cell or "") for cell in cells]


def looks_typed(cells: Array) -> bool:
    """Whether this is text, such as postcodes, that `csv_values` would take for something else."""
    if cells.dtype != object:
        return False
    texts = {cell for cell in cells if isinstance(cell, str) and cell}
    return bool(texts) and _parser(list(map(_marked, texts))) is not csv_text


def _parser(cells: Collection[str]) -> Callable[[str], Any]:
    if all(map(_WHOLE.fullmatch, cells)):
        return int
    if all(map(_NUMBER.fullmatch, cells)):
        return float
    if all(cell.lower() in ("true", "false") for cell in cells):
        return lambda cell: cell.lower() == "true"
    return csv_text


def _marked(text: str) -> str:
    """Text that is not safe as it is stands behind an apostrophe, with backslash escapes."""
    if re.search(_NEEDS_MARK, text):
        return "'" + re.sub(_ESCAPED_BEHIND_MARK, _escape, text)
    return text


def _escape(found: re.Match[str]) -> str:
    return r"\x20" if found[0] == " " else ascii(found[0])[1:-1]


def _plain(value: Any) -> Any:
    """In the types of JSON."""
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    return value if isinstance(value, str | int | float | None) else str(value)
