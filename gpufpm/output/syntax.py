"""How each text format spells labels, sets and numbers."""

from __future__ import annotations

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from gpufpm.columns import FURTHER, column_named
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array
from gpufpm.model.result import Result
from gpufpm.options.targets import TARGETS
from gpufpm.output.numerals import Numerals

VERSION = max(column.version for column in FURTHER.values())
"""The latest of what csv, jsonl and parquet store."""


class Words(NamedTuple):
    """A column of a few distinct names."""

    column: Array
    spell: Callable[[Hashable], bytes]

    def texts(self) -> Array:
        spelled = {word: self.spell(word) for word in set(self.column)}
        return np.array([spelled[word] for word in self.column], "S")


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
    def ending(self, numbers: dict[str, Array], batch: Result) -> Parts:
        """What follows the last label of a line."""

    def header(self, batch: Result) -> bytes:
        return b""


class JsonLines(Syntax):
    name = "jsonl"
    separator = b","
    holds = "its labels are text, finite numbers or booleans; give them as text"

    def label(self, label: Hashable) -> bytes | None:
        if type(label) is int:  # the commonest kind is spared the slower checks
            return b"%d" % label
        if isinstance(label, str):  # escaped, a label cannot break a line or command a terminal
            return json.dumps(label, ensure_ascii=not label.isprintable()).encode()
        if isinstance(label, bool | np.bool_):
            return b"true" if label else b"false"
        if isinstance(label, Integral):
            return b"%d" % int(label)
        if isinstance(label, float | np.floating) and math.isfinite(label):
            return repr(float(label)).encode()
        return None

    def opening(self, column: str, first: bool) -> bytes:
        return (b"{" if first else b"],") + b'"%s":[' % column.encode()

    def ending(self, numbers: dict[str, Array], batch: Result) -> Parts:
        parts: Parts = [b"]"]
        for name, column in numbers.items():
            parts += b",%s:" % self._word(name), self._cells(Numerals(column, b"null", b"null"))
        facts = json.dumps(row_facts(batch), separators=(",", ":"))
        return [*parts, b",%s\n" % facts[1:].encode()]

    def _cells(self, numerals: Numerals) -> Numerals | Words:
        return Words(numerals.column, self._word) if numerals.column.dtype == object else numerals

    def _word(self, word: Hashable) -> bytes:
        """The name of a column or a group."""
        return self.label(word) or self._word(str(word))


class Csv(JsonLines):
    """A set is a JSON array in one cell. Its bracket keeps a spreadsheet from evaluating it."""

    name = "csv"

    def label(self, label: Hashable) -> bytes | None:
        text = super().label(label)
        return text and text.replace(b'"', b'""')

    def opening(self, column: str, first: bool) -> bytes:
        return b'"[' if first else b']","['

    def ending(self, numbers: dict[str, Array], batch: Result) -> Parts:
        parts: Parts = [b']"']
        for column in numbers.values():
            parts += b",", self._cells(Numerals(column))
        facts = ["" if fact is None else str(fact) for fact in row_facts(batch).values()]
        return [*parts, f",{','.join(facts)}\n".encode()]

    def header(self, batch: Result) -> bytes:
        return b",".join(map(self._word, [*batch._names(), *row_facts(batch)])) + b"\n"

    def _word(self, word: Hashable) -> bytes:
        """An apostrophe keeps a spreadsheet from evaluating text."""
        text = re.sub(r"^[=+\-@]", r"'\g<0>", word) if isinstance(word, str) else str(word)
        quoted = text if re.fullmatch(r"[\w .-]*", text) else '"{}"'.format(text.replace('"', '""'))
        return quoted.encode(errors="backslashreplace")


class Fimi(Syntax):
    name = "fimi"
    separator = b" "
    holds = "its labels are single words; use csv, jsonl or parquet"

    def label(self, label: Hashable) -> bytes | None:
        text = str(label)
        return text.encode() if text.isprintable() and text and " " not in text else None

    def opening(self, column: str, first: bool) -> bytes:
        return b""

    def ending(self, numbers: dict[str, Array], batch: Result) -> Parts:
        return [b" (", Numerals(numbers["count"]), b")\n"]


class Spmf(Fimi):
    name = "spmf"
    holds = "its labels are single words, and # and ==> are its own; use csv, jsonl or parquet"
    _TAGS = (("count", b" #SUP: "), ("confidence", b" #CONF: "), ("lift", b" #LIFT: "))

    def label(self, label: Hashable) -> bytes | None:
        return None if "#" in str(label) or "==>" in str(label) else super().label(label)

    def opening(self, column: str, first: bool) -> bytes:
        return b"" if first else b" ==> "

    def ending(self, numbers: dict[str, Array], batch: Result) -> Parts:
        parts: Parts = []
        for name, tag in self._TAGS:
            if name in numbers:
                parts += tag, Numerals(numbers[name])
        return [*parts, b"\n"]


SYNTAXES = {syntax.name: syntax for syntax in (Csv(), JsonLines(), Fimi(), Spmf())}


def version_of(batch: Result) -> int:
    """The earliest format version that holds it whole, so that older releases open all they can."""
    return max((column_named(name).version for name in batch.further), default=1)


def row_facts(batch: Result) -> dict[str, int | str | None]:
    """Every row repeats these, so that any rows of a file, in any order, still load."""
    run = batch.run
    facts: dict[str, int | str | None] = {"transactions": int(run.transactions)}
    if isinstance(batch, Itemsets):
        facts["target"] = run.target
        # All the closed sets give the count of any subset; `found` shows that none is missing.
        unfiltered = run.min_len == 1 and not (run.max_len or run.include)
        if unfiltered and TARGETS[run.target].gives_every_count:
            facts["found"] = run.found
    return facts | {"version": version_of(batch)}
