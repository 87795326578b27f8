"""A saved file as batches of named columns, whichever format it has."""

from __future__ import annotations

import codecs
import csv
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import pyarrow.parquet as pq

from gpufpm.columns import COUNTS, FURTHER, OF_COMPARISONS, column_named, is_of_a_group
from gpufpm.errors import InputError
from gpufpm.model.arrow import from_strings
from gpufpm.output.parquet import FOUND_KEY, METADATA_KEY
from gpufpm.output.syntax import VERSION
from gpufpm.reading.arrow_columns import ArrowColumn, joined, take
from gpufpm.reading.batches import Column
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.odd_rows import require_width
from gpufpm.reading.patterns import SEPARATORS
from gpufpm.reading.sources.delimited import Delimited
from gpufpm.reading.sources.files import File
from gpufpm.rules.from_columns import FACT_COLUMNS, NUMBER_COLUMNS, SET_COLUMNS, Columns, distinct

_ROWS_AT_ONCE = 1 << 16
_CSV_BLOCK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 16
_QUOTED_CHARACTERS = 80


class Saved(NamedTuple):
    facts: dict[str, Any]
    """What the file says outside its rows."""
    batches: Iterator[Columns]
    """There is at least one, except in an empty jsonl file."""


def open_saved(path: Path) -> Saved:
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
        return Saved({}, _jsonl_batches(path))
    if not text.strip() and path.suffix.lower() not in (".csv", ".parquet", ".pq"):
        return Saved({}, iter(()))
    return Saved({}, _csv_batches(path))


def _check_versions(column: Any) -> None:
    for version in distinct(column):
        if str(version).removesuffix(".0") not in map(str, range(1, VERSION + 1)):
            raise InputError(
                f"it has format version {version}, and this release reads up to {VERSION}: "
                "upgrade gpufpm"
            )


def _open_parquet(path: Path) -> Saved:
    file = pq.ParquetFile(path)
    metadata = file.metadata.metadata or {}
    facts = json.loads(metadata.get(METADATA_KEY, b"{}"))
    _check_versions([facts.get("version")])
    if FOUND_KEY in metadata:
        facts["found"] = int(metadata[FOUND_KEY])

    def batches() -> Iterator[Columns]:
        with file:
            yield {name: [] for name in file.schema_arrow.names}
            # Older versions of pyarrow fail on a file without row groups.
            for batch in file.iter_batches(_ROWS_AT_ONCE) if file.num_row_groups else ():
                yield dict(zip(batch.schema.names, batch.columns, strict=True))

    return Saved(facts, batches())


def _jsonl_batches(path: Path) -> Iterator[Columns]:
    with path.open(encoding="utf-8-sig") as file:
        lines = filter(None, map(str.strip, file))
        while texts := list(islice(lines, _ROWS_AT_ONCE)):
            columns = _json_columns(texts)
            _check_versions(columns.get("version", []))
            yield columns


def _json_columns(lines: list[str]) -> Columns:
    # The columns of groups are not known beforehand, so Python parses them.
    table = None if '"leader":' in lines[0] else _typed_json("\n".join(lines), len(lines))
    rows = _json_values(
        lines[:1] if table else lines, dict, lambda line: f"the line {line!r} is no JSON object"
    )
    names = set().union(*rows)
    if not table:
        ordered = dict.fromkeys([*rows[0], *names])
        return {name: [row.get(name) for row in rows] for name in ordered}
    return {
        name: column.combine_chunks()
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name in names or column.null_count < len(column)
    }


def _typed_json(text: str, rows: int) -> pa.Table | None:
    """JSON lines whose labels are all text or all integers. Python parses others, more slowly."""
    others = dict.fromkeys(NUMBER_COLUMNS, pa.float64())
    others |= dict.fromkeys((*FACT_COLUMNS, "version"), pa.int64()) | {"target": pa.string()}
    for label in (pa.string(), pa.int64()):
        schema = pa.schema(dict.fromkeys(SET_COLUMNS, pa.list_(label)) | others)
        options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
        with suppress(pa.ArrowInvalid):
            table = pyarrow.json.read_json(pa.BufferReader(text.encode()), parse_options=options)
            return table if len(table) == rows else None
    return None


def _csv_batches(path: Path) -> Iterator[Columns]:
    text, line, names = _find_header(File(path, str(path)))
    known = (*SET_COLUMNS, *COUNTS, *FURTHER | OF_COMPARISONS, *FACT_COLUMNS, "version")
    wanted = [name for name in known if name in names]
    wanted += filter(is_of_a_group, names) if "difference" in names else ()
    for name in wanted:
        if names.count(name) > 1:
            raise InputError(f"two columns are named {name}")
    yield {name: [] for name in wanted}
    plan = Plan("long", names, start=line, keys=tuple(map(names.index, wanted)))
    for batch in filter(len, text.batches(plan, _CSV_BLOCK_BYTES)):
        require_width(batch, plan)
        columns = {name: batch.column(names.index(name)) for name in wanted}
        cells = {name: pc.utf8_trim_whitespace(_as_typed(each)) for name, each in columns.items()}
        # The header goes here, with those of appended files.
        kept = pc.not_equal(pc.utf8_lower(cells[wanted[0]]), wanted[0])
        kept = pc.and_(kept, pc.not_equal(pc.binary_join_element_wise(*cells.values(), ""), ""))
        cells = {name: column.filter(kept) for name, column in cells.items()}
        _check_versions(cells.get("version", []))  # first: a later version may spell cells anew
        yield {name: _parse_cells(name, column) for name, column in cells.items()}


def _as_typed(column: Column) -> pa.Array:
    if isinstance(column, ArrowColumn):
        return joined(column.array)
    coded = column.coded()
    return take(from_strings([cell or "" for cell in coded.values]), coded.codes)


def _find_header(file: File) -> tuple[Delimited, int, list[str]]:
    """The text with its separator, the line of its header, and the column names."""
    for block in islice(file.blocks(_HEAD_BYTES), 1):
        for number, line in enumerate(block.lines(), 1):
            for separator in SEPARATORS:
                top = [line[:_HEAD_BYTES].strip()]
                cells = next(csv.reader(top, delimiter=separator, skipinitialspace=True), [])
                names = list(map(str.strip, cells))
                names = [name if is_of_a_group(name) else name.lower() for name in names]
                if {"count", "difference"} & {*names} and {*SET_COLUMNS} & {*names}:
                    return Delimited(file, separator), number, names
    raise InputError(
        "no header names the columns count and items (or antecedent); "
        "only csv, jsonl and parquet from gpufpm can be loaded"
    )


def _parse_cells(name: str, cells: pa.Array) -> Any:
    if name == "target":
        return pc.utf8_lower(cells)
    if name in SET_COLUMNS:
        texts = cells.to_pylist()
        lines = "".join([f'{{"items":{text}}}\n' for text in texts])
        if table := _typed_json(lines, len(texts)):
            return table["items"].combine_chunks()
        return _json_values(
            texts, list, lambda cell: f'{name} holds {cell!r}, not a list such as ["tea"]'
        )
    if name not in (*FACT_COLUMNS, "version") and not (
        column_named(name).whole or name.startswith("count_")
    ):  # a spreadsheet may have written a decimal comma
        return [float(cell.replace(",", ".") or "nan") for cell in cells.to_pylist()]
    # In 1.000 or 1,000 the mark may be a decimal point or group thousands, so it is refused.
    for cell in cells.filter(pc.invert(pc.match_substring_regex(cells, r"^(\d+(\.0)?)?$")))[:1]:
        raise InputError(f"{name} holds {cell.as_py()!r}, which is not a plain whole number")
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
