"""Results as CSV. Only loading imports Arrow and the readers, which would slow a short run."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpufpm.columns import (
    VERSION,
    Schema,
    column_named,
    is_of_a_group,
)
from gpufpm.errors import InputError
from gpufpm.files.cells import csv_cell, csv_text, json_text
from gpufpm.files.facts import WHOLE_FACTS, WORD_FACTS, Columns, Saved, row_facts, stated_facts
from gpufpm.files.jsonl import JsonLines, json_values, typed_json
from gpufpm.files.syntax import Facts, Parts
from gpufpm.model.arrow import from_strings
from gpufpm.model.comparison import Comparison
from gpufpm.model.jagged import Array
from gpufpm.model.result import Result

if TYPE_CHECKING:
    import pyarrow as pa

    from gpufpm.reading.batches import Column
    from gpufpm.reading.plan import Plan
    from gpufpm.reading.sources.delimited import Delimited

FACTS_HEADING = "gpufpm="
"""Opens the last heading of a CSV that has facts to keep, and no row to hold them."""
_CSV_BLOCK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 16
_FIRST_SETS = {"items", "antecedent", "events"}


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


def open_csv(path: Path, schema: Schema) -> Saved:
    from gpufpm.reading.plan import Plan

    text, line, headings = _find_header(path)
    facts = {"version": VERSION}
    if headings[-1].startswith(FACTS_HEADING):
        facts |= stated_facts(headings[-1].removeprefix(FACTS_HEADING))
        headings[-1] = ""
    plan = Plan("long", _names(headings, schema), start=line)
    return Saved(facts, _csv_batches(text, plan, schema), is_typed=False)


def _names(headings: list[str], schema: Schema) -> list[str]:
    """Ours in any case, and the others apart from each other.

    Where ours are as they were saved, a heading such as Value is a user's own.
    """
    always = (*schema.sets, *schema.required, "transactions", "version")
    ours = (*always, *schema.optional, *schema.derived, *schema.facts)
    recased = ours if not set(schema.sets) <= set(headings) else always
    names, uses = [], Counter[str]()
    for heading in headings:
        lower = heading.lower()
        name = lower if lower in recased and lower not in headings else heading
        uses[name] += 1
        if uses[name] > 1 and (name in ours or is_of_a_group(name)) and name not in schema.derived:
            raise InputError(f"two columns are named {name}")
        names.append(f"{name} ({uses[name]})" if name and uses[name] > 1 else name)
    return names


def _csv_batches(text: Delimited, plan: Plan, schema: Schema) -> Iterator[Columns]:
    import pyarrow.compute as pc

    from gpufpm.files.loaded_table import latest_version
    from gpufpm.reading.odd_rows import require_width

    places = {str(name): at for at, name in enumerate(plan.names) if name}
    if not set(schema.sets) <= set(places):
        yield {name: [] for name in places}  # which tells what it holds instead
        return
    ours = [*schema.sets, *(name for name in places if schema.holds_numbers(name, places))]
    facts = [name for name in schema.facts if name in places]
    # A row may lack the last cells only in columns that were added by hand.
    filled = [*ours, *(name for name in facts if schema.facts[name] == 1)]
    needed = replace(plan, keys=tuple(places[name] for name in filled))
    wanted = [name for name in places if name not in schema.derived]
    yield {name: [] for name in wanted}
    fetched = replace(plan, keys=tuple(places[name] for name in wanted))
    for batch in filter(len, text.batches(fetched, _CSV_BLOCK_BYTES)):
        require_width(batch, needed)
        cells = {name: _as_typed(batch.column(places[name])) for name in wanted}
        cells |= {name: pc.utf8_trim_whitespace(cells[name]) for name in (*ours, *facts)}
        # The header goes here, with those of appended files.
        kept = pc.not_equal(pc.utf8_lower(cells[ours[0]]), ours[0])
        row_texts = pc.binary_join_element_wise(*map(cells.get, filled), "")
        kept = pc.and_(kept, pc.not_equal(row_texts, ""))
        cells = {name: column.filter(kept) for name, column in cells.items()}
        version = latest_version(cells.get("version", []))  # first: a later one may spell anew
        parsed = [*ours, *(name for name in facts if schema.facts[name] <= version)]
        yield cells | {name: _parse_cells(name, cells[name], schema) for name in parsed}


def _as_typed(column: Column) -> pa.Array:
    from gpufpm.reading.arrow_columns import ArrowColumn, joined, take

    if isinstance(column, ArrowColumn):
        return joined(column.array)
    coded = column.coded()
    return take(from_strings([cell or "" for cell in coded.values]), coded.codes)


def _find_header(path: Path) -> tuple[Delimited, int, list[str]]:
    """The text with its separator, the line of its header, and the column names."""
    from gpufpm.reading.patterns import SEPARATORS
    from gpufpm.reading.sources.delimited import Delimited
    from gpufpm.reading.sources.files import File

    file = File(path, str(path))
    head = next(file.blocks(_HEAD_BYTES), None)
    lines = [] if head is None else head.lines()
    for number, line in enumerate(lines, 1):
        if not re.search("|".join(_FIRST_SETS), line, re.IGNORECASE):
            continue
        for separator in SEPARATORS:
            # Version 2 left a line feed in the name of a group as it was.
            rest = chain([line.lstrip()], islice(lines, number, None))
            with suppress(csv.Error):
                cells = next(csv.reader(rest, delimiter=separator, skipinitialspace=True))
                folded = {cell.strip().lower() for cell in cells}
                if {"count", "difference"} & folded and _FIRST_SETS & folded:
                    headings = [csv_text(cell.strip()) for cell in cells]
                    return Delimited(file, separator), number, headings
    raise InputError(
        "no header names the columns count and items (or antecedent, or events); "
        "only csv, jsonl and parquet from gpufpm can be loaded"
    )


def _parse_cells(name: str, cells: pa.Array, schema: Schema) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    if name in schema.facts and name not in WHOLE_FACTS:
        return pc.utf8_lower(cells) if name in WORD_FACTS else cells
    if name in schema.sets:
        texts = cells.to_pylist()
        lines = "".join([f'{{"items":{text}}}\n' for text in texts])
        if table := typed_json(lines, len(texts), ("items",), {}):
            return table["items"].combine_chunks()
        return json_values(
            texts, list, lambda cell: f'{name} holds {cell!r}, not a list such as ["tea"]'
        )
    if name not in WHOLE_FACTS and not (
        column_named(name).whole or name.startswith("count_")
    ):  # a spreadsheet may have written a decimal comma
        return [float(cell.replace(",", ".") or "nan") for cell in cells.to_pylist()]
    # In 1.000 or 1,000 the mark may be a decimal point or group thousands, so it is refused.
    unclear = cells.filter(pc.invert(pc.match_substring_regex(cells, r"^(\d+(\.0)?)?$")))
    if len(unclear):
        raise InputError(f"{name} holds {unclear[0].as_py()!r}, which is not a plain whole number")
    digits = pc.replace_substring(cells, ".0", "")
    return pc.if_else(pc.equal(digits, ""), None, digits).cast(pa.int64())
