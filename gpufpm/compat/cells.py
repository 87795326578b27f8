"""The frozensets in the cells of mlxtend's frames."""

from __future__ import annotations

import ast
import sys
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from typing import Any

from gpufpm.errors import InputError

Itemset = frozenset[Hashable]


@cache
def itemset_bytes(size: int) -> int:
    return sys.getsizeof(frozenset(range(size)))


def itemset_of(cell: Any) -> Itemset:
    """A collection of items, or the text that `to_csv` makes of one. The text is never run."""
    if not isinstance(cell, str):
        with suppress(TypeError):
            return frozenset(cell)
        raise InputError(f"the column itemsets holds {cell!r}, which is no set of items")
    with suppress(SyntaxError, ValueError, RecursionError):
        items = _unwrapped(ast.parse(cell.strip(), mode="eval").body)
        if isinstance(items, ast.Set | ast.Tuple | ast.List):
            with suppress(TypeError):
                return frozenset(ast.literal_eval(_unwrapped(item)) for item in items.elts)
    raise InputError(
        f"the column itemsets holds the text {cell[:60]!r}, which does not tell its items: "
        "write it as frozenset({'tea', 'jam'}), or split it into lists first"
    )


def _unwrapped(node: ast.expr) -> ast.expr:
    """What stands inside `frozenset(...)`, or inside NumPy's `np.int64(...)` or `np.str_(...)`."""
    match node:
        case ast.Call(ast.Name("frozenset") | ast.Attribute(ast.Name("np")), [inside], []):
            return inside
    return node
