"""The calls that made a table, with their options, in a form that JSON holds.

Nothing here knows one option from another, so a new one is recorded and saved without more code.
files/provenance.py puts them into words.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from gpufpm.errors import InputError

Step = tuple[str, dict[str, Any]]
"""The name of a call, and the options that it was given."""
Steps = tuple[Step, ...]

SOME_BASKETS: Step = "take", {}
JOINED: Step = "concatenate", {}

_NOT_RECORDED = {"algorithm", "block_size", "client", "data", "device", "memory", "progress"}
_NOT_RECORDED |= {"threads", "verify"}
"""They change how a run goes, and never its answer."""
_FILES = ("source", "catalog")


def step(call: str, keywords: Mapping[str, Any], checked: object = None) -> Step:
    """`checked` has the options as attributes, for an iterator that checking has used up."""
    options = {}
    for name, value in sorted(keywords.items()):
        if value is None or name in _NOT_RECORDED:
            continue
        if name == "weights":  # they are data
            value = True
        elif name in _FILES:
            value = _file_names(value)
        elif isinstance(value, Iterator):
            value = getattr(checked, name, "an iterator")
        plain = _plain(value)
        if plain != []:
            options[name] = plain[0] if isinstance(plain, list) and len(plain) == 1 else plain
    return call, options


def shared_steps(each: Iterable[Steps]) -> Steps:
    """Of results that are joined: the steps with which all began."""
    first, *others = each
    if all(other == first for other in others):
        return first
    shared = 0
    while shared < len(first) and all(
        other[: shared + 1] == first[: shared + 1] for other in others
    ):
        shared += 1
    return (*first[:shared], JOINED)


def parse_steps(saved: Any) -> Steps:
    steps = []
    for each in saved if isinstance(saved, list | tuple) else [saved]:
        match each:
            case [str() as call, dict() as options]:
                steps.append((call, options))
            case _:
                raise InputError(f"steps holds {each!r:.40}, not a call with its options")
    return tuple(steps)


def _file_names(given: Any) -> Any:
    """Without their folders, which a file that is sent on should not give away."""
    if isinstance(given, list | tuple):
        return list(map(_file_names, given))
    if isinstance(given, str | os.PathLike):
        return "standard input" if given == "-" else Path(given).name or str(given)
    if hasattr(given, "read"):
        name = getattr(given, "name", None)
        return Path(name).name if isinstance(name, str) else "an open file"
    return "a table in memory"


def _plain(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return int(float(value)) if float(value).is_integer() else float(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(map(_plain, sorted(value, key=str) if isinstance(value, Set) else value))
    return str(value)
