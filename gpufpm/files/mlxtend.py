"""The frames of mlxtend and `gpufpm.compat`, which hold frozensets and supports but no counts."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from gpufpm.columns import MEASURES
from gpufpm.errors import InputError
from gpufpm.model.jagged import Array
from gpufpm.rules.measures import Counts, measures

Itemset = frozenset[Hashable]

_SIDE_SUPPORTS = {
    "antecedent support": "antecedent_count",
    "consequent support": "consequent_count",
}
_MEASURES = [name for name in MEASURES if name != "support"]
_SUPPORT_ERROR = 1e-12  # of a division and of a parser, far below the share of one basket
_MEASURE_ERROR = 1e-6  # mlxtend subtracts rounded supports, which loses digits


def our_names(names: Collection[Hashable]) -> dict[str, str]:
    """What we call the columns of sets, if these are the names of such a frame."""
    if {"antecedents", "consequents"} <= set(names) and "antecedent" not in names:
        return {"antecedents": "antecedent", "consequents": "consequent"}
    is_of_itemsets = {"itemsets", "support"} <= set(names) and "items" not in names
    return {"itemsets": "items"} if is_of_itemsets else {}


def with_our_sets(columns: Mapping[str, Any]) -> dict[str, Any]:
    ours = our_names(columns)

    def sets(name: str, cells: Any) -> list[Itemset]:
        listed = cells.to_pylist() if hasattr(cells, "to_pylist") else cells
        return [itemset_of(cell, name) for cell in listed]

    return {
        ours.get(name, name): sets(name, cells) if name in ours else cells
        for name, cells in columns.items()
    }


def with_counts(columns: Mapping[str, Any], transactions: int | None) -> dict[str, Any]:
    """With our sets, and with counts in place of the numbers that follow from them."""
    columns = with_our_sets(columns)
    if transactions is None:
        raise InputError(
            "a frame from mlxtend has supports but no counts: give the number of baskets as "
            "`transactions` to `write`, a chart, `read_rules` or `read_itemsets`"
        )
    known = ("support", *_SIDE_SUPPORTS, *_MEASURES) if "antecedent" in columns else ("support",)
    numbers = {name: np.asarray(columns.pop(name), float) for name in known if name in columns}
    counts = {"count": _counts("support", numbers, transactions)}
    if "antecedent" in columns:
        if {"confidence", "lift"} <= numbers.keys():  # `return_metrics` may have left the sides out
            numbers.setdefault("antecedent support", numbers["support"] / numbers["confidence"])
            numbers.setdefault("consequent support", numbers["confidence"] / numbers["lift"])
        counts |= {
            our: _counts(name, numbers, transactions) for name, our in _SIDE_SUPPORTS.items()
        }
        _require_same_measures(numbers, Counts(*counts.values()), transactions)
        if (np.asarray(columns.get("representativity", 1)) == 1).all():
            columns.pop("representativity", None)
    if taken := counts.keys() & columns.keys():
        raise InputError(f"its column {min(taken)} would be replaced by a count: rename it")
    return columns | counts


def _counts(name: str, numbers: Mapping[str, Array], transactions: int) -> Array:
    if name not in numbers or np.isnan(numbers[name]).any():
        raise InputError(f"it lacks the {name}; `measure_rules` counts rules in their baskets")
    counts: Array = np.rint(numbers[name] * transactions)
    odd = np.abs(counts / transactions - numbers[name]) > _SUPPORT_ERROR
    if odd.any():
        raise InputError(
            f"the {name} {numbers[name][odd][0]} is no whole number of {transactions:,} baskets: "
            "check `transactions`, and leave the supports unrounded"
        )
    return counts


def _require_same_measures(numbers: Mapping[str, Array], counts: Counts, transactions: int) -> None:
    given = [name for name in _MEASURES if name in numbers]
    for name, own in measures(given, counts, transactions).items():
        same = np.isclose(numbers[name], own, _MEASURE_ERROR, _MEASURE_ERROR, equal_nan=True)
        if not same.all():
            row = int(same.argmin())
            raise InputError(
                f"row {row + 1:,} has the {name} {numbers[name][row]}, where its supports give "
                f"{own[row]}: put your numbers in a column of another name, or leave {name} out"
            )


@cache
def itemset_bytes(size: int) -> int:
    return sys.getsizeof(frozenset(range(size)))


def itemset_of(cell: Any, column: str = "itemsets") -> Itemset:
    """A collection of items, or the text that `to_csv` makes of one. The text is never run."""
    if not isinstance(cell, str):
        with suppress(TypeError):
            return frozenset(cell)
        raise InputError(f"the column {column} holds {cell!r}, which is no set of items")
    with suppress(SyntaxError, ValueError, RecursionError):
        items = _unwrapped(ast.parse(cell.strip(), mode="eval").body)
        if isinstance(items, ast.Set | ast.Tuple | ast.List):
            with suppress(TypeError):
                return frozenset(ast.literal_eval(_unwrapped(item)) for item in items.elts)
    raise InputError(
        f"the column {column} holds the text {cell[:60]!r}, which does not tell its items: "
        "write it as frozenset({'tea', 'jam'}), or split it into lists first"
    )


def _unwrapped(node: ast.expr) -> ast.expr:
    """What stands inside `frozenset(...)`, or inside NumPy's `np.int64(...)` or `np.str_(...)`."""
    match node:
        case ast.Call(ast.Name("frozenset") | ast.Attribute(ast.Name("np")), [inside], []):
            return inside
    return node
