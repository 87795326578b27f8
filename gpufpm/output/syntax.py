"""How each text format spells labels, sets and numbers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpufpm.columns import STATED_ELSEWHERE
from gpufpm.model.comparison import Comparison
from gpufpm.model.jagged import Array
from gpufpm.model.result import Result
from gpufpm.output.cells import csv_cell, json_text
from gpufpm.output.facts import row_facts
from gpufpm.output.numerals import Numerals

FACTS_HEADING = "gpufpm="
"""Opens the last heading of a CSV that has facts to keep, and no row to hold them."""

_WHOLE_OR_TEXT = str, int, np.integer, np.bool_

Facts = Mapping[str, Any]


class Words(NamedTuple):
    """A column of any values."""

    column: Array
    spell: Callable[[object], str]

    def texts(self) -> list[bytes]:
        cells = self.column.tolist()
        if not set(map(type, cells)) <= {str, int, type(None)}:  # lists are no keys, and 1.0 is 1
            return [self.spell(cell).encode() for cell in cells]
        spelled = {cell: self.spell(cell).encode() for cell in set(cells)}
        return list(map(spelled.__getitem__, cells))


Parts = list[bytes | Numerals | Words]
"""Texts to be joined: each the same for every line, or a cell for each."""


class Syntax(ABC):
    """A line is one or two sets, each opened and never closed, and then an ending."""

    name: str
    separator: bytes
    holds: str
    """Which labels the format can hold, and what to do about others."""

    @abstractmethod
    def label(self, label: Hashable) -> bytes | None:
        """None if the format cannot hold the label."""

    @abstractmethod
    def opening(self, column: str, first: bool) -> bytes:
        """What stands before the first label of a set, closing any set before it."""

    @abstractmethod
    def ending(self, numbers: dict[str, Array], added: Mapping[str, Array], facts: Facts) -> Parts:
        """What follows the last label of a line."""

    def facts(self, batch: Result) -> Facts:
        return {}

    def header(self, batch: Result) -> bytes:
        return b""


class JsonLines(Syntax):
    name = "jsonl"
    separator = b","
    holds = "its labels are text, finite numbers or booleans; give them as text"
    _spell = staticmethod(json_text)
    _odd_numbers = b"null", b"null"

    def label(self, label: Hashable) -> bytes | None:
        fits = isinstance(label, _WHOLE_OR_TEXT) or (
            isinstance(label, float | np.floating) and math.isfinite(label)
        )
        return json_text(label).encode() if fits else None

    def opening(self, column: str, first: bool) -> bytes:
        return (b"{" if first else b"],") + b'"%s":[' % column.encode()

    def ending(self, numbers: dict[str, Array], added: Mapping[str, Array], facts: Facts) -> Parts:
        parts: Parts = [b"]"]
        for name, cells in self._cells(numbers, added).items():
            parts += f",{json_text(name)}:".encode(), cells
        stated = {name: fact for name, fact in facts.items() if fact != STATED_ELSEWHERE}
        return [*parts, f",{json_text(stated)[1:]}\n".encode()]

    def facts(self, batch: Result) -> Facts:
        return row_facts(batch)

    def _cells(
        self, numbers: Mapping[str, Array], added: Mapping[str, Array]
    ) -> dict[str, Numerals | Words]:
        """Only in our own columns is it known what an infinite number may be written as."""
        cells: dict[str, Numerals | Words] = {}
        for name, column in {**numbers, **added}.items():
            if column.dtype.kind in "iuf" and (name in numbers or not np.isinf(column).any()):
                cells[name] = Numerals(column, *self._odd_numbers)
            else:
                cells[name] = Words(column, self._spell)
        return cells


class Csv(JsonLines):
    """A set is a JSON array in one cell. Its bracket keeps a spreadsheet from evaluating it."""

    name = "csv"
    _spell = staticmethod(csv_cell)
    _odd_numbers = b"inf", b""

    def label(self, label: Hashable) -> bytes | None:
        text = super().label(label)
        return text and text.replace(b'"', b'""')

    def opening(self, column: str, first: bool) -> bytes:
        return b'"[' if first else b']","['

    def ending(self, numbers: dict[str, Array], added: Mapping[str, Array], facts: Facts) -> Parts:
        parts: Parts = [b']"']
        for cells in self._cells(numbers, added).values():
            parts += b",", cells
        return [*parts, f",{','.join(map(csv_cell, facts.values()))}\n".encode()]

    def facts(self, batch: Result) -> Facts:
        return row_facts(batch, typed=False)

    def header(self, batch: Result) -> bytes:
        facts = self.facts(batch)
        names = [*batch._names(), *batch.added, *facts]
        if isinstance(batch, Comparison) and not len(batch):
            names.append(FACTS_HEADING + json_text(facts))
        return f"{','.join(map(csv_cell, names))}\n".encode()


class Fimi(Syntax):
    name = "fimi"
    separator = b" "
    holds = "its labels are single words, no two alike; use csv, jsonl or parquet"

    def label(self, label: Hashable) -> bytes | None:
        text = str(label)
        return text.encode() if text.isprintable() and text and " " not in text else None

    def opening(self, column: str, first: bool) -> bytes:
        return b""

    def ending(self, numbers: dict[str, Array], added: Mapping[str, Array], facts: Facts) -> Parts:
        return [b" (", Numerals(numbers["count"]), b")\n"]


class Spmf(Fimi):
    name = "spmf"
    holds = "its labels are single words, and # and ==> are its own; use csv, jsonl or parquet"
    _TAGS = (("count", b" #SUP: "), ("confidence", b" #CONF: "), ("lift", b" #LIFT: "))

    def label(self, label: Hashable) -> bytes | None:
        return None if "#" in str(label) or "==>" in str(label) else super().label(label)

    def opening(self, column: str, first: bool) -> bytes:
        return b"" if first else b" ==> "

    def ending(self, numbers: dict[str, Array], added: Mapping[str, Array], facts: Facts) -> Parts:
        parts: Parts = []
        for name, tag in self._TAGS:
            if name in numbers:
                parts += tag, Numerals(numbers[name])
        return [*parts, b"\n"]


SYNTAXES = {syntax.name: syntax for syntax in (Csv(), JsonLines(), Fimi(), Spmf())}
