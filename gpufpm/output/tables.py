"""A saved file as batches of named columns, whichever format it has."""

from __future__ import annotations

import codecs
import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import pyarrow.parquet as pq

from gpufpm.columns import RUN_COLUMN, VERSION, Schema, check_versions, column_named, is_of_a_group
from gpufpm.errors import InputError
from gpufpm.model.arrow import from_strings
from gpufpm.output.cells import csv_text
from gpufpm.output.parquet import FOUND_KEY, METADATA_KEY
from gpufpm.output.syntax import FACTS_HEADING
from gpufpm.reading.arrow_columns import ArrowColumn, joined, take
from gpufpm.reading.batches import Column
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.odd_rows import require_width
from gpufpm.reading.patterns import SEPARATORS
from gpufpm.reading.sources.delimited import Delimited
from gpufpm.reading.sources.files import File
from gpufpm.rules.loaded_table import Columns, latest_version, parse_facts

_ROWS_AT_ONCE = 1 << 16
_CSV_BLOCK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 16
_QUOTED_CHARACTERS = 80
_WHOLE_FACTS = ("transactions", "found", "version")
_WORDS = ("target", "tests", "correction")
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")  # as pandas and Dask store one


class Saved(NamedTuple):
    facts: dict[str, Any]
    """What the file says outside its rows."""
    batches: Iterator[Columns]
    """There is at least one, except in an empty jsonl file."""
    is_typed: bool = True
    """If not, the columns that a user added are the text of their cells."""


def open_saved(path: Path, schema: Schema) -> Saved:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return _open_parquet(path)
    if head.startswith((b"PK\3\4", b"<!doctype html>")):
        raise InputError(
            "xlsx and html are for people, and do not load: use csv, jsonl or parquet, "
            "or the explorer's download"
        )
    # The head may end inside a character.
    text = codecs.getincrementaldecoder("utf-8-sig")().decode(head)
    if text.lstrip().startswith("{"):
        return Saved({"version": VERSION}, _jsonl_batches(path, schema))
    if not text.strip() and path.suffix.lower() not in (".csv", ".parquet", ".pq"):
        return Saved({}, iter(()))
    return _open_csv(File(path, str(path)), schema)


def _open_parquet(path: Path) -> Saved:
    file = pq.ParquetFile(path)
    metadata = file.metadata.metadata or {}
    facts = _facts(metadata.get(METADATA_KEY, b"{}"))
    if FOUND_KEY in metadata:
        facts["found"] = int(metadata[FOUND_KEY])
    names = [name for name in file.schema_arrow.names if not name.startswith(_UNNAMED_INDEX)]

    def batches() -> Iterator[Columns]:
        with file:
            if not file.metadata.num_rows:  # older versions of pyarrow fail without row groups
                yield {name: [] for name in names}
                return
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                yield {name: batch.column(name) for name in names}

    return Saved(facts, batches())


def _facts(text: str | bytes) -> dict[str, Any]:
    facts = parse_facts(text)
    check_versions([facts["version"]] if "version" in facts else [])
    return facts


def _jsonl_batches(path: Path, schema: Schema) -> Iterator[Columns]:
    with path.open(encoding="utf-8-sig") as file:
        lines = filter(None, map(str.strip, file))
        while texts := list(islice(lines, _ROWS_AT_ONCE)):
            yield _json_columns(texts, schema)


def _json_columns(lines: list[str], schema: Schema) -> Columns:
    numbers = (*schema.required, *schema.optional, *schema.derived)
    types = dict.fromkeys(numbers, pa.float64())
    types |= {name: pa.int64() for name in _WHOLE_FACTS if name in schema.facts}
    types |= {name: pa.string() for name in (*_WORDS, RUN_COLUMN) if name in schema.facts}
    table = _typed_json("\n".join(lines), len(lines), schema.sets, types)
    rows = _json_values(
        lines[:1] if table else lines, dict, lambda line: f"the line {line!r} is no JSON object"
    )
    names = dict.fromkeys(chain.from_iterable(rows))
    if not table:
        return {name: [row.get(name) for row in rows] for name in names}
    return {
        name: column.combine_chunks()
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name in names or column.null_count < len(column)
    }


def _typed_json(
    text: str, rows: int, sets: tuple[str, ...], others: dict[str, pa.DataType]
) -> pa.Table | None:
    """JSON lines with only these columns, whose labels are all text or all integers.

    Python parses others, more slowly.
    """
    label = pa.string() if text.startswith('["', text.find("[")) else pa.int64()
    schema = pa.schema(dict.fromkeys(sets, pa.list_(label)) | others)
    options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error")
    with suppress(pa.ArrowInvalid):
        table = pyarrow.json.read_json(pa.BufferReader(text.encode()), parse_options=options)
        return table if len(table) == rows else None
    return None


def _open_csv(file: File, schema: Schema) -> Saved:
    text, line, headings = _find_header(file)
    facts = {"version": VERSION}
    if headings[-1].startswith(FACTS_HEADING):
        facts |= _facts(headings[-1].removeprefix(FACTS_HEADING))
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
    if isinstance(column, ArrowColumn):
        return joined(column.array)
    coded = column.coded()
    return take(from_strings([cell or "" for cell in coded.values]), coded.codes)


def _find_header(file: File) -> tuple[Delimited, int, list[str]]:
    """The text with its separator, the line of its header, and the column names."""
    for block in islice(file.blocks(_HEAD_BYTES), 1):
        lines = block.lines()
        for number, line in enumerate(lines, 1):
            if not re.search("items|antecedent", line, re.IGNORECASE):
                continue
            for separator in SEPARATORS:
                # Version 2 left a line feed in the name of a group as it was.
                rest = chain([line.lstrip()], islice(lines, number, None))
                with suppress(csv.Error):
                    cells = next(csv.reader(rest, delimiter=separator, skipinitialspace=True))
                    folded = {cell.strip().lower() for cell in cells}
                    if {"count", "difference"} & folded and {"items", "antecedent"} & folded:
                        headings = [csv_text(cell.strip()) for cell in cells]
                        return Delimited(file, separator), number, headings
    raise InputError(
        "no header names the columns count and items (or antecedent); "
        "only csv, jsonl and parquet from gpufpm can be loaded"
    )


def _parse_cells(name: str, cells: pa.Array, schema: Schema) -> Any:
    if name in schema.facts and name not in _WHOLE_FACTS:
        return pc.utf8_lower(cells) if name in _WORDS else cells
    if name in schema.sets:
        texts = cells.to_pylist()
        lines = "".join([f'{{"items":{text}}}\n' for text in texts])
        if table := _typed_json(lines, len(texts), ("items",), {}):
            return table["items"].combine_chunks()
        return _json_values(
            texts, list, lambda cell: f'{name} holds {cell!r}, not a list such as ["tea"]'
        )
    if name not in _WHOLE_FACTS and not (
        column_named(name).whole or name.startswith("count_")
    ):  # a spreadsheet may have written a decimal comma
        return [float(cell.replace(",", ".") or "nan") for cell in cells.to_pylist()]
    # In 1.000 or 1,000 the mark may be a decimal point or group thousands, so it is refused.
    unclear = cells.filter(pc.invert(pc.match_substring_regex(cells, r"^(\d+(\.0)?)?$")))
    if len(unclear):
        raise InputError(f"{name} holds {unclear[0].as_py()!r}, which is not a plain whole number")
    digits = pc.replace_substring(cells, ".0", "")
    return pc.if_else(pc.equal(digits, ""), None, digits).cast(pa.int64())


def _json_values(texts: list[str], kind: type, problem: Callable[[str], str]) -> list[Any]:
    """Parse many texts in one call; on failure, halve them to find the one at fault."""
    with suppress(ValueError, RecursionError):
        values: list[Any] = json.loads(f"[{','.join(texts)}]")
        if len(values) == len(texts) and set(map(type, values)) <= {kind}:
            return values
    if len(texts) == 1:
        raise InputError(problem(texts[0][:_QUOTED_CHARACTERS]))
    half = len(texts) // 2
    return _json_values(texts[:half], kind, problem) + _json_values(texts[half:], kind, problem)
