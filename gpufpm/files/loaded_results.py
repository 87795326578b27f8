"""Each kind of result, built from a loaded table and checked against the facts of its run."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from gpufpm.columns import (
    COMPARISONS,
    COUNTS,
    FURTHER,
    OF_COMPARISONS,
    RULES,
    SEQUENCES,
    is_of_a_group,
)
from gpufpm.errors import InputError
from gpufpm.files.loaded_table import IF_YOURS, LoadedTable
from gpufpm.model.comparison import Comparison
from gpufpm.model.events import Events
from gpufpm.model.families import parse_family
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, offsets_of
from gpufpm.model.result import Run
from gpufpm.model.sequences import Sequences
from gpufpm.model.shared_sets import SharedSets
from gpufpm.model.steps import parse_steps
from gpufpm.options.targets import TargetName
from gpufpm.reading.basket_columns import settled_groups
from gpufpm.rules.table import Rules

_WHOLE_FACTS = "transactions", "min_count", "min_len", "max_len", "top_k", "found", "min_customers"
_SUPPORT_TOLERANCE = 1e-8  # a spreadsheet keeps nine digits


def result_of(table: LoadedTable) -> Any:
    if table.schema is COMPARISONS:
        return _comparison(table)
    if table.schema is SEQUENCES:
        return _sequences(table)
    return _rules(table) if table.schema is RULES else _itemsets(table)


def _itemsets(table: LoadedTable) -> Itemsets:
    run = _run(table)
    sets, counts = table.sets("items"), table.whole("count", run)
    return Itemsets(sets, counts, table.labels, run, **_other_columns(table, run))


def _rules(table: LoadedTable) -> Rules:
    """Measures follow from the counts."""
    run = _run(table)
    both, antecedent, consequent = (table.whole(name, run) for name in COUNTS)
    if (both > np.minimum(antecedent, consequent)).any():
        raise InputError("the count of a rule exceeds that of one of its sides")
    left, right = map(table.sets, RULES.sets)
    others = _other_columns(table, run)
    sides = SharedSets.of(left, antecedent), SharedSets.of(right, consequent)
    return Rules(*sides, both, table.labels, run, **others)


def _sequences(table: LoadedTable) -> Sequences:
    run = _run(table)
    lengths = np.concatenate([np.empty(0, np.int64), *table.event_counts])
    events = Events.from_sets(table.sets("events"), offsets_of(lengths))
    numbers = table.whole("count", run), table.numbers("confidence"), table.numbers("lift")
    return Sequences(events, *numbers, table.labels, run, **_other_columns(table, run))


def _other_columns(table: LoadedTable, run: Run) -> dict[str, Any]:
    further = {name: _further(table, name, run) for name in FURTHER if name in table.names}
    return {"further": further, "added": table.added_columns()}


def _further(table: LoadedTable, name: str, run: Run | None) -> Array:
    cells = table.whole(name, run) if FURTHER[name].whole else table.numbers(name)
    if len(cells) != table.rows:
        raise InputError(f"only some of its rows have {name}")
    if np.isinf(cells).any():
        raise InputError(f"{name} holds an infinite number; {IF_YOURS}")
    return cells


def _comparison(table: LoadedTable) -> Comparison:
    """A group whose size is neither stated nor follows from its rows has the size 0."""
    groups = _stated_groups(table) or _derived_groups(table)
    if any(f"count_{group}" not in table.names for group in groups):
        raise InputError("it lacks the counts or the supports of some groups")
    further = {f"count_{group}": table.whole(f"count_{group}", None) for group in groups}
    supports = {f"support_{group}": table.numbers(f"support_{group}") for group in groups}
    if any(len(cells) != table.rows for cells in (further | supports).values()):
        raise InputError("it lacks the counts or the supports of some groups")
    shares = np.array([*further.values()]) / np.maximum([[*groups.values()]], 1).T
    agree = np.allclose(shares, [*supports.values()], _SUPPORT_TOLERANCE, 0)
    if not agree and "groups" not in table.facts:
        raise InputError("its supports are rounded, and do not tell the sizes of the groups")
    if (shares > 1).any():
        raise InputError("the count of an itemset exceeds the size of its group")
    if "customers" in table.names:
        further["customers"] = _further(table, "customers", None)
    further["leader"] = shares.argmax(axis=0).astype(np.int16)
    further |= {name: table.numbers(name) for name in OF_COMPARISONS}
    further["ratio"][np.isnan(further["ratio"])] = np.inf  # which JSON has no form for
    others = [name for name in table.names if name not in ("items", *further, *supports)]
    added = {name: table.numbers(name) for name in others} | table.added_columns()
    run = _run_of({"transactions": sum(groups.values()), "min_count": 1} | table.facts)
    sets = table.sets("items")
    return Comparison(sets, groups, table.labels, run, further=further, added=added)


def _stated_groups(table: LoadedTable) -> dict[Hashable, int]:
    names, sizes = (table.listed(name) for name in ("groups", "group_sizes"))
    sound = all(type(size) is int and 0 <= size < 2**53 for size in sizes)
    sound &= all(isinstance(name, Hashable) for name in names)
    if not sound or len(names) != len(sizes) or len(set(map(str, names))) < len(names):
        raise InputError("groups and group_sizes do not give a size for each group")
    return dict(zip(names, sizes, strict=True))


def _derived_groups(table: LoadedTable) -> dict[Hashable, int]:
    """For version 2 and for frames: a group's size follows from its counts and supports."""
    texts = [name.removeprefix("count_") for name in table.names if name.startswith("count_")]
    if len(texts) < 2 or any(map(is_of_a_group, table.added_names)):
        raise InputError(
            "it lacks the counts or the supports of some groups; an empty comparison keeps "
            "its groups in csv and parquet"
        )
    sizes = []
    for text in texts:
        most = table.whole(f"count_{text}", None).max(initial=0)
        share = table.numbers(f"support_{text}").max(initial=0)
        sizes.append(round(most / share) if most / 2**53 < share <= 1 else 0)
    transactions = table.facts.get("transactions")
    if sizes.count(0) == 1 and isinstance(transactions, int):
        sizes[sizes.index(0)] = max(transactions - sum(sizes), 0)
    labels, codes = settled_groups(texts)
    return {labels[code]: size for code, size in zip(codes.tolist(), sizes, strict=True)}


def _run(table: LoadedTable) -> Run:
    facts, counts = dict(table.facts), table.numbers("count")
    if "transactions" not in facts:
        facts["transactions"] = _transactions_from_support(table, counts)
    known = counts[np.isfinite(counts)]
    facts.setdefault("min_count", int(known.min()) if len(known) else 1)
    return _run_of(facts)


def _transactions_from_support(table: LoadedTable, counts: Array) -> int:
    """For frames, and Parquet that another tool rewrote. Rounded supports prove nothing."""
    if not len(counts):
        return 0
    supports = table.numbers("support")
    if len(supports) == len(counts) and supports.max() > 0:
        transactions = np.rint(counts.max() / supports.max())
        if 0 < transactions < 2**53 and (counts / transactions == supports).all():
            return int(transactions)
    raise InputError(
        "it lacks the column transactions, the number of baskets that were mined, "
        "and unrounded supports to tell it from"
    )


def _run_of(facts: Mapping[str, Any]) -> Run:
    stored = (each.name for each in fields(Run) if each.name not in ("seconds", "launches"))
    known = {name: facts[name] for name in stored if facts.get(name) is not None}
    for name, fact in known.items():
        if name in _WHOLE_FACTS:
            if not isinstance(fact, int | float) or not (0 <= fact < 2**63 and fact % 1 == 0):
                raise InputError(f"{name} is {fact!r:.40}, not a whole number")
            known[name] = int(fact)  # pandas has floats in a column with gaps
        elif name in ("include", "exclude"):
            if not isinstance(fact, list):
                raise InputError(f"{name} is {fact!r:.40}, not a list of labels")
            known[name] = tuple(each if isinstance(each, Hashable) else str(each) for each in fact)
    if not known.keys() >= {"transactions", "min_count"}:
        raise InputError("it does not say how many baskets were mined, and to which count")
    if known.get("target", "frequent") not in get_args(TargetName):
        raise InputError(f"no target is named {known['target']!r}")
    if known.get("correction") not in (None, "holm", "bh"):
        raise InputError(f"no correction is named {known['correction']!r}")
    if known.get("control_for") not in (None, "size", "group"):
        raise InputError(f"control_for is {known['control_for']!r:.40}, not 'size' or 'group'")
    if "tests" in known:
        known["tests"] = parse_family(known["tests"])
    known["steps"] = parse_steps(known.get("steps", ()))
    return Run(**known)
