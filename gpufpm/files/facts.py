"""What a file says of the run that gave its rows. loaded_table.py is the other end.

A loader ignores a fact that it does not know, and keeps a column that it does not know as an added
one. So a new fact or column needs no new format version, unless it changes what others mean.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any, NamedTuple

from gpufpm.columns import (
    COMPARISONS,
    ITEMSETS,
    RULES,
    RUN_COLUMN,
    SEQUENCES,
    STATED_ELSEWHERE,
    VERSION,
    Schema,
    check_versions,
)
from gpufpm.errors import InputError, OutputError
from gpufpm.files.cells import json_text, looks_typed
from gpufpm.model.comparison import Comparison
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.result import Result, Run
from gpufpm.model.sequences import Sequences
from gpufpm.options.targets import TARGETS

Columns = dict[str, Any]
"""Each is a list of Python values, or an Arrow or NumPy array."""

WHOLE_FACTS = ("transactions", "found", "version")
WORD_FACTS = ("target", "tests", "correction")
_LEFT_OUT = ("device", "seconds", "launches", "found")
"""The fields of `Run` that say how it ran, and one that a stream knows only at its end."""
_DEFAULTS = {each.name: each.default for each in fields(Run) if each.name not in _LEFT_OUT}


class Saved(NamedTuple):
    facts: dict[str, Any]
    """What the file says outside its rows."""
    batches: Iterator[Columns]
    """There is at least one, except in an empty jsonl file."""
    is_typed: bool = True
    """If not, the columns that a user added are the text of their cells."""


def parse_facts(text: Any) -> dict[str, Any]:
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(facts := json.loads(text), dict):
            return facts
    raise InputError(f"the facts of its run are {text!r:.80}, which is no JSON object")


def stated_facts(text: str | bytes) -> dict[str, Any]:
    facts = parse_facts(text)
    check_versions([facts["version"]] if "version" in facts else [])
    return facts


def schema_of(result: Result) -> Schema:
    if isinstance(result, Comparison):
        return COMPARISONS
    if isinstance(result, Sequences):
        return SEQUENCES
    return ITEMSETS if isinstance(result, Itemsets) else RULES


def all_facts(result: Result) -> dict[str, Any]:
    """For a format that states them once."""
    facts = {name: getattr(result.run, name) for name in _DEFAULTS}
    return {"version": VERSION, **facts, **_of_groups(result)}


def row_facts(batch: Result, typed: bool = True) -> dict[str, Any]:
    """What the first row of text says. Any rows of a file, in any order, still load.

    `typed` is whether the format tells the text 7 from the number.
    """
    run, schema = batch.run, schema_of(batch)
    facts: dict[str, Any] = {"transactions": int(run.transactions)}
    if schema is ITEMSETS:
        facts["target"] = run.target
        # All the closed sets give the count of any subset; `found` shows that none is missing.
        unfiltered = run.min_len == 1 and not (run.max_len or run.include)
        if unfiltered and TARGETS[run.target].gives_every_count:
            facts["found"] = run.found
    if schema is RULES and run.tests:
        facts |= {"tests": str(run.tests), "found": run.found}
    if schema is RULES and run.correction:
        facts["correction"] = run.correction
    facts |= _of_groups(batch)
    # Without the algorithm, the same answer is the same text.
    stated = {*facts, "algorithm", "version"}
    others = {
        name: fact
        for name, fact in all_facts(batch).items()
        if name not in stated and fact != _DEFAULTS[name]
    }
    if texts := [name for name, cells in batch.added.items() if not typed and looks_typed(cells)]:
        others["text_columns"] = texts
    return facts | {RUN_COLUMN: json_text(others), "version": VERSION}


def repeated(facts: Mapping[str, Any]) -> dict[str, Any]:
    """What the later rows say. With all the facts, the short lines of itemsets would double."""
    return {name: STATED_ELSEWHERE if name == RUN_COLUMN else fact for name, fact in facts.items()}


def shared_facts(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """What holds for the batches of both. Supports and groups must mean the same in all."""
    for name in "transactions", "groups", "group_sizes":
        if one.get(name) != other.get(name):
            raise OutputError(
                f"the batches come from different data, with {name} of {one.get(name)} and "
                f"{other.get(name)}: write a file for each"
            )
    return {name: fact for name, fact in one.items() if other.get(name) == fact}


def _of_groups(result: Result) -> dict[str, Any]:
    """A size of 0 is one that the result's source did not tell."""
    if not isinstance(result, Comparison) or not all(result.groups.values()):
        return {}
    return {"groups": list(result.groups), "group_sizes": [*map(int, result.groups.values())]}
