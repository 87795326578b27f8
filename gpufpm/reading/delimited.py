"""CSV and its relatives. Arrow parses the regular blocks, and the csv module the rest."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np

from gpufpm.errors import InputError
from gpufpm.reading.files import MAX_LINE_BYTES, Block, File
from gpufpm.reading.grid import RowGrid, basket_piece, row_batches, row_pieces
from gpufpm.reading.pieces import Piece
from gpufpm.reading.plan import HEAD_BYTES, Head, Plan, Row

if TYPE_CHECKING:
    from gpufpm.reading.layouts import Batch

_QUOTE = ord('"')
_WORTH_IMPORTING_ARROW = 1 << 20
_LEAST_HEAD_ROWS = 50


@dataclass(frozen=True)
class Delimited(RowGrid):
    file: File
    separator: str
    start: int

    @property
    def size(self) -> int:
        return self.file.size

    def head(self) -> Head:
        return Head.of(self._first_rows())

    def _first_rows(self) -> Iterator[tuple[int, Row]]:
        size = filled = 0
        for line, row in self.rows(self.start, HEAD_BYTES):
            yield line, row
            size += len(row)
            filled += any(row)
            if size > HEAD_BYTES // 4 and filled > _LEAST_HEAD_ROWS:
                return

    def split(self, part_bytes: int) -> Sequence[Self]:
        return [replace(self, file=part) for part in self.file.split(part_bytes, self._is_regular)]

    def rows(self, start: int, piece_bytes: int) -> Iterator[tuple[int, Row]]:
        blocks = self.file.blocks(piece_bytes, start)
        for block in blocks:
            yield from self._parse(block, blocks)

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        from gpufpm.reading.arrow_text import parse_columns

        blocks = self.file.blocks(piece_bytes, plan.start)
        for block in blocks:
            regular = self.separator != " " and self._is_regular(block.text)
            batch = parse_columns(block.text, self.separator, plan) if regular else None
            if batch is None:
                yield from row_batches(self._parse(block, blocks), plan, piece_bytes)
            elif batch:
                yield batch

    def basket_pieces(self, plan: Plan, piece_bytes: int) -> Iterator[Piece]:
        fast = self.size > _WORTH_IMPORTING_ARROW and self.separator != " " and not plan.header
        blocks = self.file.blocks(piece_bytes, plan.start)
        for block in blocks:
            if fast and b'"' not in block.text:
                from gpufpm.reading.arrow_text import split_lines

                yield basket_piece(split_lines(block.text, self.separator), plan)
            else:
                yield from row_pieces(self._parse(block, blocks), plan, piece_bytes)

    def _is_regular(self, text: bytes) -> bool:
        """Whether every quote opens or closes a cell, or doubles another, and all are closed."""
        if b'"' not in text:
            return True
        characters = np.frombuffer(text, np.uint8)
        quotes = np.flatnonzero(characters == _QUOTE)
        # Before the first character comes the last, which is a line feed.
        beside = np.concatenate([characters[quotes[::2] - 1], characters[quotes[1::2] + 1]])
        allowed = np.frombuffer(f'"\r\n{self.separator}'.encode(), np.uint8)
        return len(quotes) % 2 == 0 and bool(np.isin(beside, allowed).all())

    def _parse(self, block: Block, following: Iterator[Block]) -> Iterator[tuple[int, Row]]:
        """The rows of a block, and of as many following ones as it takes to close a quote."""
        line = block.line
        last = line - 1
        # The csv module takes spaces before a quoted cell, but none after it.
        mark = re.escape(self.separator)
        padded = re.compile(rf'((?:^|(?<={mark})) *"(?:[^"]|"")*+")(?: +(?={mark}|$))?')

        def lines() -> Iterator[str]:
            nonlocal last
            for each in chain([block], following):
                texts = each.lines()
                last += len(texts)
                for text in texts:
                    yield (padded.sub(r"\1", text) if '" ' in text else text) + "\n"

        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        reader = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                yield line, row
                line = block.line + reader.line_num
                if line > last:
                    return
        except csv.Error:
            raise InputError(
                f"line {line} opens a quote that does not close at the end of a cell; put quotes "
                "around such a cell and double those inside it"
            ) from None
