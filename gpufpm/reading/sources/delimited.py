"""CSV and its relatives. Arrow parses large regular blocks, and the csv module the rest."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.reading.batches import Batch
from gpufpm.reading.plan import Plan
from gpufpm.reading.sample import Sample
from gpufpm.reading.sources.files import MAX_LINE_BYTES, Block, File
from gpufpm.reading.sources.grid import SAMPLE_BYTES, Grid, Line, first_rows, row_batches

_WINDOW_BYTES = 1 << 28
_WORTH_IMPORTING_ARROW = 1 << 20  # bytes of baskets; far fewer of a table


@frozen
class Delimited(Grid):
    file: File
    separator: str
    start: int = 1
    typed = True

    @property
    def size(self) -> int:
        return self.file.size

    def sample(self) -> Sample:
        blocks = self.file.blocks(SAMPLE_BYTES, self.start)
        return Sample(*first_rows(row for block in blocks for row in self._parse(block, blocks)))

    def split(self, part_bytes: int) -> Sequence[Self]:
        return [replace(self, file=part) for part in self.file.split(part_bytes, self._is_regular)]

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        large = self.size > _WORTH_IMPORTING_ARROW // (1 if plan.ragged else 64)
        suits_arrow = large and self.separator != " " and self.separator.isascii()
        start: int | None = plan.start
        if suits_arrow and plan.device and plan.keys:
            from gpufpm.reading.sources.device_columns import columns_on_device
            from gpufpm.reading.sources.windows import device_batches

            columns = partial(columns_on_device, self.separator, plan)
            start = yield from device_batches(self.file, plan, _WINDOW_BYTES, columns)
        if start is None:
            return
        blocks = self.file.blocks(piece_bytes, start)
        for block in blocks:
            if suits_arrow and (batch := self._with_arrow(block, plan)) is not None:
                yield batch
            else:
                yield from row_batches(
                    self._parse(block, blocks), piece_bytes, plan.counts_blank_rows
                )

    def _with_arrow(self, block: Block, plan: Plan) -> Batch | None:
        from gpufpm.reading.sources.arrow_text import parse_columns, split_lines

        if plan.ragged:
            return None if b'"' in block.text else split_lines(block, self.separator)
        regular = self._is_regular(block.text)
        return parse_columns(block.text, self.separator, plan) if regular else None

    def _is_regular(self, text: bytes) -> bool:
        """Whether every quote opens or closes a cell, or doubles another, and all are closed."""
        if b'"' not in text:
            return True
        characters = np.frombuffer(text, np.uint8)
        quotes = np.flatnonzero(characters == ord('"'))
        # Before the first character comes the last, which ends a line.
        beside = np.concatenate([characters[quotes[::2] - 1], characters[quotes[1::2] + 1]])
        allowed = np.frombuffer(f'"\r\n{self.separator}'.encode()[:4], np.uint8)
        return len(quotes) % 2 == 0 and bool(np.isin(beside, allowed).all())

    def _parse(self, block: Block, following: Iterator[Block]) -> Iterator[Line]:
        """The rows of a block, and of as many following ones as it takes to close a quote."""
        line = block.line
        last = line - 1
        # The csv module takes spaces before a quoted cell, but none after it.
        mark = re.escape(self.separator)
        padded = re.compile(rf'((?:^|(?<={mark})) *+"(?:[^"]|"")*+")(?: +(?={mark}|[\r\n]))?')

        def lines() -> Iterator[str]:
            nonlocal last
            for each in chain([block], following):
                texts = each.lines()
                last += len(texts)
                for text in texts:
                    yield padded.sub(r"\1", text) if '" ' in text else text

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
