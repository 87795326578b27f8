"""FIMI files, with a basket a line and blanks between items, and SPMF's item names for them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from typing import TYPE_CHECKING, Self

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels
from gpufpm.reading.batches import Batch, Rows
from gpufpm.reading.entries import Entries, clean_label, clean_labels
from gpufpm.reading.label_rules import check_number_of_items
from gpufpm.reading.patterns import SPMF_MARKS
from gpufpm.reading.plan import Plan
from gpufpm.reading.sample import Sample
from gpufpm.reading.sources.files import Block, File
from gpufpm.reading.sources.grid import SAMPLE_BYTES, Grid, first_rows
from gpufpm.reading.sources.numerals import parse_numerals

if TYPE_CHECKING:
    from gpufpm.reading.device_text import Text

_WINDOW_BYTES = 1 << 30  # its codes take more room than the text
_COMMENT_MARKS = ("#", "%", "@")
_SAMPLE_ROWS = 100
_INTEGER = re.compile(r"0|-?[1-9]\d{0,18}", re.ASCII)
_DIGITS = re.compile(r"-?\d+", re.ASCII)
_ITEM_NAME = re.compile(rb"@ITEM=(-?\d{1,18})=([^\r\n]*)", re.IGNORECASE)
_COMMENT_LINE = re.compile(rb"^[ \t]*[#%@].*", re.MULTILINE)


@frozen
class Fimi(Grid):
    """Until labels are settled, a token is an integer if it prints as one and fits int64."""

    file: File
    start: int
    numeric: bool  # whether the first lines hold numbers; only then can there be comments
    names: Mapping[int, str]
    marks_events: bool  # whether its lines are sequences

    @property
    def size(self) -> int:
        return self.file.size

    def split(self, part_bytes: int) -> Sequence[Self]:
        return [replace(self, file=part) for part in self.file.split(part_bytes, lambda _: True)]

    def sample(self) -> Sample:
        rows = (
            (number, line.split())
            for block in self.file.blocks(SAMPLE_BYTES, self.start)
            for number, line in enumerate(block.lines(), block.line)
            if not (self.numeric and line.lstrip().startswith(_COMMENT_MARKS))
        )
        return Sample(
            *first_rows(rows, _SAMPLE_ROWS), holds="baskets", marks_events=self.marks_events
        )

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        if plan.carried and self.names:
            raise InputError("a file with @ITEM names has no columns, such as one of weights")
        start: int | None = plan.start
        plain = not (plan.carries or plan.dropped or plan.missing or self.names)
        if plan.device and plain:
            from gpufpm.reading.sources.windows import device_batches

            start = yield from device_batches(self.file, plan, _WINDOW_BYTES, self._on_device)
        if start is None:
            return
        for block in self.file.blocks(piece_bytes, start):
            block = Block(block.with_line_feeds(), block.line)
            entries = parse_numerals(block.text)
            if entries is None and self.numeric:
                block = Block(_COMMENT_LINE.sub(b"", block.text), block.line)
                entries = parse_numerals(block.text)
            entries = entries or _parse_tokens(block)
            if plan.carried:
                yield Rows(entries)
                continue
            if (plan.dropped or plan.missing) and not plan.sequences:
                entries = Rows(entries).cells(plan)
            if self.names:
                entries = entries.relabel([self._name(item, block) for item in entries.labels])
            elif self.numeric and str in map(type, entries.labels):
                _require_numbers(entries.labels, block)
            yield Rows(entries, final=not plan.sequences)

    def _on_device(self, text: Text) -> Rows | None:
        """Only the distinct words are parsed here, each as a line."""
        from gpufpm.reading.device_text import ordered_rows

        words, offsets = text.words()
        check_number_of_items(len(words.used))
        words.texts.values[words.texts.offsets[1:] - 1] = ord("\n")
        block = Block(words.texts.values.tobytes(), 1)
        if not (distinct := parse_numerals(block.text) if block.text else None):
            distinct = _parse_tokens(block)
            if self.numeric or not np.array_equal(distinct.rows.lengths, np.ones(len(words.used))):
                return None  # there are comments, or blanks beyond ASCII
            labels, codes = Labels.sort(distinct.labels)
            distinct = Entries(distinct.rows.map(codes), list(labels))
        if (blank := offsets[1:] == offsets[:-1]).any():
            offsets = offsets[np.append(True, ~blank)]
        table = words.table(distinct.rows.values)
        rows = ordered_rows(Jagged(words.found, offsets), table, text.device, overwrite=True)
        return Rows(Entries(rows, distinct.labels, ascending=True), final=True)

    def _name(self, item: int, block: Block) -> str | int:
        if self.marks_events and item in SPMF_MARKS:
            return item
        if item not in self.names:
            raise InputError(f"line {_line_of(str(item), block)}: no @ITEM line names {item!r}")
        return self.names[item]


def open_fimi(file: File, start: int, lines: Sequence[str], marks_events: bool) -> Fimi:
    """`lines` are the first."""
    names = _item_names(file, start) if is_spmf(lines) else {}
    return Fimi(file, start, bool(names) or is_numeric(lines), names, marks_events)


def _item_names(file: File, start: int) -> dict[int, str]:
    """SPMF's converter names an item where it first occurs."""
    names: dict[int, str] = {}
    for block in file.blocks(1 << 20, start):
        for number, text in _ITEM_NAME.findall(block.text):
            name = clean_label(text.decode()) or number.decode()
            if (first := names.setdefault(int(number), name)) != name:
                raise InputError(f"item {int(number)} is named both {first!r} and {name!r}")
    return names


def is_spmf(lines: Sequence[str]) -> bool:
    return any(
        line.lstrip()[:15].upper().startswith(("@ITEM=", "@CONVERTED_FROM")) for line in lines
    )


def is_numeric(lines: Sequence[str]) -> bool:
    """Whether most of the first lines that are no comments hold only numbers."""
    data = (line for line in map(str.strip, lines) if line and not line.startswith(_COMMENT_MARKS))
    rows = list(islice(data, _SAMPLE_ROWS))
    numeric = sum(not re.search(r"[^0-9\s-]|-(?![0-9])|[0-9]-", row) for row in rows)
    return 2 * numeric > len(rows) or not lines or (not rows and len(lines) > _SAMPLE_ROWS)


def _parse_tokens(block: Block) -> Entries:
    entries = Entries.from_lists([row for row in map(str.split, block.lines()) if row])
    return entries.relabel(token and _typed(token) for token in clean_labels(entries.labels))


def _require_numbers(labels: Sequence[Hashable], block: Block) -> None:
    if token := next(filterfalse(_DIGITS.fullmatch, map(str, labels)), None):
        raise InputError(
            f"line {_line_of(token, block)}: {token[:40]!r} is no item number; correct it, or "
            "give `separator='space'` to read every item as text"
        )


def _typed(token: str) -> int | str:
    return int(token) if _INTEGER.fullmatch(token) and -(2**63) <= int(token) < 2**63 else token


def _line_of(token: str, block: Block) -> int:
    lines = enumerate(block.lines(), block.line)
    return next((number for number, line in lines if token in line.split()), block.line)
