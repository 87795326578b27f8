"""FIMI files, with a basket a line and blanks between items, and SPMF's item names for them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, islice
from typing import Self

from gpufpm.errors import GpufpmWarning, InputError
from gpufpm.reading import clues
from gpufpm.reading.advice import stray_row
from gpufpm.reading.entries import Entries, clean_labels
from gpufpm.reading.files import Block, File
from gpufpm.reading.numerals import parse_numerals
from gpufpm.reading.pieces import Piece
from gpufpm.reading.plan import HEAD_BYTES, Row, find_column
from gpufpm.reading.settings import Settings

COMMENT_MARKS = ("#", "%", "@")
_HEAD_ROWS = 100
_INTEGER = re.compile(r"0|-?[1-9]\d{0,18}", re.ASCII)
_DIGITS = re.compile(r"-?\d+", re.ASCII)
_ITEM_NAME = re.compile(r"@ITEM=(-?\d{1,18})=(.*)", re.IGNORECASE)
_COMMENT_LINE = re.compile(rb"^[ \t]*[#%@].*", re.MULTILINE)
_OTHER_FORMS = {
    r" -1 -2$": "SPMF sequences",
    r"^[\d ]+:\d+:[\d ]+$": "SPMF baskets with utilities",
    r" \d+:[\d.]+$": "items with their values",
    r" (\(\d+\)|#SUP: \d+)$": "itemsets with their counts",
}


@dataclass(frozen=True)
class Fimi:
    """Until labels are settled, a token is an integer if it prints as one and fits int64."""

    file: File
    start: int
    numeric: bool  # whether the first lines hold numbers; only then can there be comments
    names: Mapping[int, str]
    dropped: tuple[int, ...]
    missing: tuple[Hashable, ...]
    has_rows: bool

    @property
    def size(self) -> int:
        return self.file.size

    def split(self, part_bytes: int) -> Sequence[Self]:
        return [replace(self, file=part) for part in self.file.split(part_bytes, lambda _: True)]

    def pieces(self, piece_bytes: int) -> Iterator[Piece]:
        for block in self.file.blocks(piece_bytes, self.start):
            entries = parse_numerals(block.text)
            if entries is None and self.numeric:
                block = Block(_COMMENT_LINE.sub(b"", block.text), block.line)
                entries = parse_numerals(block.text)
            entries = entries or _parse_tokens(block)
            if self.dropped or self.missing:
                entries = entries.without_columns(self.dropped).cleaned(self.missing)
            if self.names:
                entries = entries.relabel([self._name(item, block) for item in entries.labels])
            elif self.numeric and str in map(type, entries.labels):
                _require_numbers(entries.labels, block)
            yield Piece(entries)

    def _name(self, item: int, block: Block) -> str:
        if item not in self.names:
            raise InputError(f"line {_line_of(str(item), block)}: no @ITEM line names {item!r}")
        return self.names[item]


def _parse_tokens(block: Block) -> Entries:
    entries = Entries.from_lists([row for row in map(str.split, block.lines()) if row])
    return entries.relabel(map(_typed, clean_labels(entries.labels)))


def _require_numbers(labels: Sequence[Hashable], block: Block) -> None:
    for token in filterfalse(_DIGITS.fullmatch, map(str, labels)):
        raise InputError(
            f"line {_line_of(token, block)}: {token[:40]!r} is no item number; correct it, or "
            "give `separator='space'` to read every item as text"
        )


def _typed(token: str) -> int | str:
    return int(token) if _INTEGER.fullmatch(token) and -(2**63) <= int(token) < 2**63 else token


def _line_of(token: str, block: Block) -> int:
    lines = enumerate(block.lines(), block.line)
    return next((number for number, line in lines if token in line.split()), block.line)


def is_numeric(lines: Sequence[str]) -> bool:
    """Whether most of the first lines that are no comments hold only numbers."""
    data = (row for row in map(str.split, lines) if row and not row[0].startswith(COMMENT_MARKS))
    rows = list(islice(data, _HEAD_ROWS))
    numeric = sum(all(map(_DIGITS.fullmatch, row)) for row in rows)
    return 2 * numeric > len(rows) or not (rows or any(map(str.strip, lines)))


def open_fimi(file: File, settings: Settings) -> Fimi:
    settings.forbid("a FIMI file", "sheet", "item_separator")
    start = 1 + (settings.skip_rows or 0)
    names: dict[int, str] = {}
    top: list[tuple[int, str]] = []
    data_lines = 0
    blocks = file.blocks(HEAD_BYTES // 8, start)
    for number, line in (each for block in blocks for each in enumerate(block.lines(), block.line)):
        line = line.strip()
        if named := _ITEM_NAME.fullmatch(line):
            names[int(named[1])] = clean_labels([named[2]])[0] or named[1]
        elif line:
            top.append((number, line))
            data_lines += not line.startswith(COMMENT_MARKS)
            if data_lines == _HEAD_ROWS or len(top) == 100 * _HEAD_ROWS:
                break
    numeric = bool(names) or is_numeric([line for _, line in top])
    top = [
        (number, line) for number, line in top if not (numeric and line.startswith(COMMENT_MARKS))
    ]
    rows = [line.split() for _, line in top]

    positions = range(1, max(map(len, rows), default=0) + 1)
    dropped = sorted(
        {find_column(each, positions, "drop_columns") for each in settings.drop_columns if rows}
    )
    if settings.header is None:
        _refuse_title(rows, [number for number, _ in top], numeric)
        if numeric and rows and _states_size(file, rows, top[0][0]):
            raise stray_row(top[0][0], [top[0][1]])
    absent = set(map(str, settings.missing or ()))
    if doubt := _doubt([[token for token in row if token not in absent] for row in rows], dropped):
        if settings.layout is None and settings.input_format is None:
            raise InputError(f"{doubt}, or `layout='baskets'` to read each line as a basket")
        warnings.warn(f"{file.name}: {doubt}", GpufpmWarning, stacklevel=2)
    return Fimi(file, start, numeric, names, tuple(dropped), settings.missing or (), bool(rows))


def _refuse_title(rows: Sequence[Row], lines: Sequence[int], numeric: bool) -> None:
    titles = 0
    if numeric and len(rows) > 2:
        titles = next((at for at, row in enumerate(rows) if _DIGITS.fullmatch(row[0])), 0)
    elif not numeric:
        titles = clues.stray_top_rows(rows, lines)
    if titles:
        raise stray_row(lines[titles - 1], [" ".join(rows[titles - 1])])


def _states_size(file: File, rows: Sequence[Row], line: int) -> bool:
    """Whether the top line holds the number of lines below it, as some miners require."""
    first, *below = rows
    if len(first) > 3 or len(below) < clues.MANY_ROWS:
        return False
    sizes = clues.whole_numbers(list(set(first).difference(*below)))
    count = 0
    for block in file.blocks(HEAD_BYTES, line) if sizes else ():
        if text := block.text.rstrip():
            count = block.line + text.count(b"\n") - line
        if count > max(sizes):
            break
    return count in sizes


def _doubt(rows: Sequence[Row], dropped: Sequence[int]) -> str | None:
    rows = [[token for at, token in enumerate(row) if at not in dropped] for row in rows]
    for form, what in _OTHER_FORMS.items():
        if rows and all(re.search(form, " ".join(row)) for row in rows):
            return f"these lines seem to be {what}; give a file of plain baskets"
    if len(rows) > 2 and all(row[-1:] == ["-1"] for row in rows):
        return "-1 seems to mark the end of each line; give `missing=-1`"
    if clues.looks_long(rows):
        return (
            "each line seems to be a key and an item; give `transaction_column=1` `item_column=2`"
        )
    if foreign := clues.foreign_column(rows):
        place, held = foreign
        if place < 0:
            return f"the last number of each line seems to be {held}; remove it"
        number = [at + 1 for at in range(place + len(dropped) + 1) if at not in dropped][place]
        wanted = sorted([number, *(at + 1 for at in dropped)]) if dropped else number
        return f"column {number} seems to hold {held}; give `drop_columns={wanted}`"
    if len(rows) > 2 and clues.looks_like_matrix(rows) and len(rows[0]) > 2:
        return "the lines seem to be a table; give `layout='onehot'` or `layout='table'`"
    return None
