"""Results as JSON Lines. Only loading imports Arrow, which would slow a short run."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.columns import (
    RUN_COLUMN,
    STATED_ELSEWHERE,
    VERSION,
    Schema,
)
from gpufpm.errors import InputError
from gpufpm.files.cells import json_text
from gpufpm.files.facts import WHOLE_FACTS, WORD_FACTS, Columns, Saved, row_facts
from gpufpm.files.numerals import Numerals
from gpufpm.files.syntax import Facts, Parts, Syntax, Words
from gpufpm.model.jagged import Array
from gpufpm.model.result import Result

if TYPE_CHECKING:
    import pyarrow as pa


_CHARACTERS_AT_ONCE = 1 << 23
_QUOTED_CHARACTERS = 80
_WHOLE_OR_TEXT = str, int, np.integer, np.bool_


class JsonLines(Syntax):
    name = "jsonl"
    separator = b","
    around_event = b"[", b"]"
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


def open_jsonl(path: Path, schema: Schema) -> Saved:
    return Saved({"version": VERSION}, _jsonl_batches(path, schema))


def _jsonl_batches(path: Path, schema: Schema) -> Iterator[Columns]:
    with path.open(encoding="utf-8-sig") as file:
        while block := file.read(_CHARACTERS_AT_ONCE) + file.readline():
            if text := block.strip():
                yield _json_columns(text, schema)


def _json_columns(text: str, schema: Schema) -> Columns:
    import pyarrow as pa

    numbers = (*schema.required, *schema.optional, *schema.derived)
    types = dict.fromkeys(numbers, pa.float64())
    types |= {name: pa.int64() for name in WHOLE_FACTS if name in schema.facts}
    types |= {name: pa.string() for name in (*WORD_FACTS, RUN_COLUMN) if name in schema.facts}
    table = typed_json(text, text.count("\n") + 1, schema.sets, types)
    lines = text.split("\n", 1)[:1] if table else text.split("\n")
    lines = list(filter(None, map(str.strip, lines)))
    rows = json_values(lines, dict, lambda line: f"the line {line!r} is no JSON object")
    names = dict.fromkeys(chain.from_iterable(rows))
    if not table:
        return {name: [row.get(name) for row in rows] for name in names}
    return {
        name: column.combine_chunks()
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name in names or column.null_count < len(column)
    }


def typed_json(
    text: str, rows: int, sets: tuple[str, ...], others: dict[str, pa.DataType]
) -> pa.Table | None:
    """JSON lines with only these columns, whose labels are all text or all integers.

    Python parses others, more slowly.
    """
    import pyarrow as pa
    import pyarrow.json

    first = text.find("[")
    is_nested = text.startswith("[[", first)  # as the events of a sequence are
    kind = pa.list_(pa.string() if text.startswith('["', first + is_nested) else pa.int64())
    schema = pa.schema(dict.fromkeys(sets, pa.list_(kind) if is_nested else kind) | others)
    options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error")
    with suppress(pa.ArrowInvalid):
        table = pyarrow.json.read_json(pa.BufferReader(text.encode()), parse_options=options)
        return table if len(table) == rows else None
    return None


def json_values(texts: list[str], kind: type, problem: Callable[[str], str]) -> list[Any]:
    """Parse many texts in one call; on failure, halve them to find the one at fault."""
    with suppress(ValueError, RecursionError):
        values: list[Any] = json.loads(f"[{','.join(texts)}]")
        if len(values) == len(texts) and set(map(type, values)) <= {kind}:
            return values
    if len(texts) == 1:
        raise InputError(problem(texts[0][:_QUOTED_CHARACTERS]))
    half = len(texts) // 2
    return json_values(texts[:half], kind, problem) + json_values(texts[half:], kind, problem)
