"""What the command line itself does with arguments, before the library sees them."""

from __future__ import annotations

import glob
import os
import sys
from collections import Counter
from collections.abc import Iterable

import click

from gpufpm.errors import InputError, OptionError

_NAMING = ("COLUMN", "NAME")


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Some flags take several columns. Of the others, only the last would count, in silence."""
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and option.metavar in _NAMING and not option.multiple:
                raise OptionError(f"`{option.name}` takes one name, and is given {times} times")
        return super().parse_args(ctx, args)


def input_files(names: Iterable[str]) -> tuple[str, ...]:
    """The files that the arguments name. The shells of Windows leave wildcards to the program."""
    if sys.platform != "win32":
        return tuple(names)
    return tuple(file for name in names for file in _matching(name))


def _matching(name: str) -> list[str]:
    if os.path.lexists(name):
        return [name]
    pattern = os.path.expandvars(os.path.expanduser(name))  # noqa: PTH111
    if not {"*", "?"} & set(os.path.splitdrive(pattern)[1]):
        return [pattern]
    # Brackets are common in names there, and no wildcard.
    if files := glob.glob(pattern.replace("[", "[[]"), recursive=True):  # noqa: PTH207
        return sorted(files)
    raise InputError(f"no file matches {name}")
