"""`read_itemsets` and `read_rules`: saved results, ready for use again."""

from __future__ import annotations

from typing import Any

from gpufpm.model.itemsets import Itemsets
from gpufpm.output.files import expanded
from gpufpm.output.parquet import LABEL_FACTS, RUN_FACTS
from gpufpm.output.tables import open_saved
from gpufpm.rules.from_columns import (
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


def _table(source: Any, required: tuple[str, ...]) -> Table:
    if is_frame(source):
        return Table(frame_batches(source), required)
    saved, batches = open_saved(expanded(source))
    facts = {name: saved[name] for name in (*RUN_FACTS, "found") if name in saved}
    facts |= {name: tuple(saved.get(name, ())) for name in LABEL_FACTS}
    return Table(batches, required, facts)
