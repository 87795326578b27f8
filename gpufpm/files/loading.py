"""`read_itemsets`, `read_rules` and their like: saved results, ready for use again."""

from __future__ import annotations

import codecs
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpufpm.columns import COMPARISONS, ITEMSETS, RULES, SEQUENCES, Schema
from gpufpm.errors import InputError, warn
from gpufpm.files.cells import csv_values
from gpufpm.files.csv import open_csv
from gpufpm.files.facts import Saved
from gpufpm.files.files import expanded
from gpufpm.files.frames import from_frame, is_frame, loading, require_no_total
from gpufpm.files.jsonl import open_jsonl
from gpufpm.files.loaded_results import result_of
from gpufpm.files.loaded_table import LoadedTable, cells_of
from gpufpm.files.parquet import open_parquet
from gpufpm.model.comparison import Comparison
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.sequences import Sequences
from gpufpm.rules.table import Rules

_HEAD_BYTES = 1 << 16


def read_itemsets(path: Any, *, transactions: int | None = None) -> Itemsets:
    """Load itemsets that `write` saved as csv, jsonl or parquet, or take them from their frame.

    `transactions` is the number of baskets, which a frame from mlxtend does not tell.
    """
    itemsets: Itemsets = _load(path, ITEMSETS, transactions)
    return itemsets


def read_rules(path: Any, *, transactions: int | None = None) -> Rules:
    """Load rules that `write` saved as csv, jsonl or parquet, or take them from their frame.

    Measures follow from the counts. `transactions` is as in `read_itemsets`.
    """
    rules: Rules = _load(path, RULES, transactions)
    return rules


def read_comparison(path: Any) -> Comparison:
    """Load a comparison that `write` saved as csv, jsonl or parquet, or take it from its frame."""
    found: Comparison = _load(path, COMPARISONS)
    if unknown := [group for group, size in found.groups.items() if not size]:
        warn(f"the sizes of the groups {unknown} were not saved, and are given as 0")
    return found


def read_sequences(path: Any) -> Sequences:
    """Load sequences that `write` saved as csv, jsonl or parquet, or take them from their frame."""
    sequences: Sequences = _load(path, SEQUENCES)
    return sequences


def _load(source: Any, schema: Schema, transactions: int | None = None) -> Any:
    if is_frame(source):
        return from_frame(source, schema, transactions=transactions)
    require_no_total(transactions)
    with loading(source):
        saved = _opened(expanded(source), schema)
        table = LoadedTable(saved.batches, schema, saved.facts)
        result = result_of(table)
        if saved.is_typed or not len(result):
            return result
        # Only the whole of a column tells whether it holds numbers.
        texts = table.listed("text_columns")
        typed = {
            name: cells_of(csv_values(cells.tolist(), is_text=name in texts))
            for name, cells in result.added.items()
            if cells.dtype == object
        }
        return replace(result, added={**result.added, **typed})


def _opened(path: Path, schema: Schema) -> Saved:
    """The first bytes of a file tell its format."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return open_parquet(path)
    if head.startswith((b"PK\3\4", b"<!doctype html>")):
        raise InputError(
            "xlsx and html are for people, and do not load: use csv, jsonl or parquet, "
            "or the explorer's download"
        )
    # The head may end inside a character.
    text = codecs.getincrementaldecoder("utf-8-sig")().decode(head)
    if text.lstrip().startswith("{"):
        return open_jsonl(path, schema)
    if not text.strip() and path.suffix.lower() not in (".csv", ".parquet", ".pq"):
        return Saved({}, iter(()))
    return open_csv(path, schema)
