"""Pickles that fix no module's path.

A pickle calls `gpufpm._unpickle` with the name of a kind, the version of the pickle format, and the
names and values of the fields. So a class may move, and `migrations.py` sees to changed fields.
"""

from __future__ import annotations

import copyreg
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

from gpufpm import _unpickle

VERSION = 1
"""Raise it, and add a migration, when a field of a kind is renamed or changes its meaning."""

Reduced = tuple[Any, tuple[str, int, tuple[str, ...], tuple[Any, ...]]]
T = TypeVar("T", bound=type)


def reduced(kind: str, names: tuple[str, ...], values: Iterable[Any]) -> Reduced:
    """What `__reduce__` returns. `migrations.BUILDERS` has a line for each kind."""
    return _unpickle, (kind, VERSION, names, tuple(values))


def stable_pickle(kind: T) -> T:
    """For a dataclass or a named tuple that is pickled with all its fields."""
    copyreg.pickle(kind, _with_all_fields)
    return kind


def _with_all_fields(thing: Any) -> Reduced:
    names = _field_names(thing.__class__)
    return reduced(type(thing).__name__, names, (getattr(thing, name) for name in names))


@cache  # a pickle then holds the names once for all objects of a kind
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind)) if is_dataclass(kind) else kind._fields
