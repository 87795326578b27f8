"""`read_itemsets`, `read_rules` and `read_comparison`: saved results, ready for use again."""

from __future__ import annotations

from typing import Any

from gpufpm.model.comparison import Comparison
from gpufpm.model.itemsets import Itemsets
from gpufpm.output.files import expanded
from gpufpm.output.parquet import LABEL_FACTS, RUN_FACTS
from gpufpm.output.tables import open_saved
from gpufpm.rules.from_columns import (
    COMPARISON_COLUMNS,
    ITEMSET_COLUMNS,
    RULE_COLUMNS,
    Table,
    frame_batches,
    is_frame,
    loading,
)
from gpufpm.rules.table import Rules


def read_itemsets(path: Any) -> Itemsets:
    """Load itemsets that `write` saved as csv, jsonl or parquet, or take them from their frame."""
    with loading(path):
        return _table(path, ITEMSET_COLUMNS).itemsets()


def read_rules(path: Any) -> Rules:
    """Load rules that `write` saved as csv, jsonl or parquet, or take them from their frame.

    Measures follow from the counts.
    """
    with loading(path):
        return _table(path, RULE_COLUMNS).rules()


def read_comparison(path: Any) -> Comparison:
    """Load a comparison that `write` saved as csv, jsonl or parquet, or take it from its frame."""
    with loading(path):
        return _table(path, COMPARISON_COLUMNS).comparison()


def _table(source: Any, required: tuple[str, ...]) -> Table:
    if is_frame(source):
        return Table(frame_batches(source), required)
    saved, batches = open_saved(expanded(source))
    facts = {name: saved[name] for name in (*RUN_FACTS, "found") if name in saved}
    facts |= {name: tuple(saved.get(name, ())) for name in LABEL_FACTS}
    return Table(batches, required, facts)
