"""Errors and warnings.

A message is one line that names the cause and what to do. It marks options with backticks, as
`max_len` or `layout='long'`, so that the command line can spell them as flags. Code that knows
more than the code that raised an error sets its fields, and never takes its text apart.
"""

import re
import shlex
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

_PASSED = ("gpufpm", "contextlib", "functools")


class Error(Exception):
    """The base of every error that gpufpm raises on purpose."""


class OptionError(Error, ValueError):
    """An option, or a combination of options, is wrong."""


class NoColumnError(OptionError, KeyError):
    """A result is asked for a column that it lacks."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes


class InputError(Error, ValueError):
    """The data is missing, malformed, ambiguous or past a limit."""


class OutputError(Error):
    """A result cannot be written, or cannot take the form that was asked for."""


class TooLargeError(Error):
    """A result, or the work to find it, does not fit in memory."""

    place = ""
    """Where it happened, such as in one group."""
    cause = ""
    """What in the data makes it so large."""
    tried = ""
    """A suggestion against that cause, which a trial has shown to work."""

    def __init__(self, problem: str, advice: str = "") -> None:
        super().__init__(problem)
        self.problem, self.advice = problem, advice

    def __str__(self) -> str:
        because = self.cause and f"because of {self.cause}"
        problem = ", ".join(filter(None, [self.place, self.problem, because]))
        advice = "; or ".join(filter(None, [self.tried, self.advice]))
        return f"{problem}: {advice}" if advice else problem


class TooManyItemsetsError(TooLargeError):
    """Its advice depends on the call that was made, which sets it."""


class LevelTooLargeError(TooManyItemsetsError):
    """The itemsets of one size do not fit in the working memory."""


class DeviceError(Error, RuntimeError):
    """An OpenCL device is missing, broken or misused."""


class AllocationError(DeviceError):
    """A device has no room for a buffer. A smaller one may still fit."""


class GpufpmWarning(UserWarning):
    """The answer is exact, but something deserves a look."""


def warn(message: str) -> None:
    """A `GpufpmWarning` that points at the caller's own line, however deep it arises."""
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, GpufpmWarning, stacklevel=level)


def alternatives(suggestions: Sequence[str]) -> str:
    return ", or ".join(filter(None, [", ".join(suggestions[:-1]), suggestions[-1]]))


def for_shell(word: str) -> str:
    """The word as it must be typed in a command on this system."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w./-]+", word):
        return word
    if re.search(r'[$`"\u201c-\u201e]|\\$', word):  # PowerShell would act on these in double quotes
        return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'  # cmd.exe knows no other quotes


def optional_module(name: str, requirement: str) -> Any:
    """Import a module that gpufpm does not install by default, or say how to get it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise Error(f"this needs {name}: pip install {for_shell(requirement)}") from error
