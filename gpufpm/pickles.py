"""Pickles that fix no module's path.

A pickle calls `gpufpm._unpickle` with the name of a kind, the version of the pickle format, and the
names and values of the fields. So a class may move, and `migrations.py` sees to changed fields.
"""

from __future__ import annotations

import copyreg
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

VERSION = 1
"""Raise it, and add a migration, when a field of a kind is renamed or changes its meaning."""

Reduced = tuple[Any, tuple[str, int, tuple[str, ...], tuple[Any, ...]]]
T = TypeVar("T", bound=type)


def unpickle(kind: str, version: int, names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    """Every pickle calls this. Its parameters, and the name given below, must never change."""
    state = dict(zip(names, values, strict=True))
    return import_module("gpufpm.migrations").restored(kind, version, state)


unpickle.__module__, unpickle.__qualname__ = "gpufpm", "_unpickle"


def reduced(kind: str, names: tuple[str, ...], values: Iterable[Any]) -> Reduced:
    """What `__reduce__` returns. `migrations.BUILDERS` has a line for each kind."""
    return unpickle, (kind, VERSION, names, tuple(values))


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
