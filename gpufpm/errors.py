"""Errors and warnings.

A message is one line that names the cause and the cure. It writes options in backticks, as
`max_len` or `layout='long'`, which the command line respells as flags.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any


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


class TooManyItemsetsError(TooLargeError):
    """What stands before the colon is the problem. The cures depend on the call that was made."""

    def advising(self, cures: Sequence[str]) -> "TooManyItemsetsError":
        return type(self)(f"{str(self).partition(': ')[0]}: {alternatives(cures)}")


class LevelTooLargeError(TooManyItemsetsError):
    """The itemsets of one size do not fit in the working memory."""


class DeviceError(Error, RuntimeError):
    """An OpenCL device is missing, broken or misused."""


class AllocationError(DeviceError):
    """A device has no room for a buffer. A smaller one may still fit."""


class GpufpmWarning(UserWarning):
    """The answer is exact, but something deserves a look."""


def alternatives(cures: Sequence[str]) -> str:
    return ", or ".join(filter(None, [", ".join(cures[:-1]), cures[-1]]))


def optional_module(name: str, requirement: str) -> Any:
    """Import a module that gpufpm does not install by default, or say how to get it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise Error(f"this needs {name}: pip install '{requirement}'") from error
