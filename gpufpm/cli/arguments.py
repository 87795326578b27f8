"""What the command line itself does with arguments, before the library sees them."""

from __future__ import annotations

import glob
import os
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import click

from gpufpm.errors import InputError, OptionError

_NAMING = ("COLUMN", "NAME")


def _show_all_help(ctx: click.Context, option: click.Parameter, is_given: bool) -> None:
    if is_given:
        ctx.meta[str(option.name)] = True
        click.echo(ctx.get_help())
        ctx.exit()


_HELP_ALL = click.Option(
    ["--help-all"], is_flag=True, is_eager=True, expose_value=False, callback=_show_all_help
)


class Command(click.Command):
    def __init__(self, *arguments: Any, common: Sequence[str] = (), **settings: Any) -> None:
        """`common` names the flags with which the help begins."""
        super().__init__(*arguments, **settings)
        self._common = common

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), _HELP_ALL]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from gpufpm.cli.help import write_flags

        write_flags(self.params, self._common, _HELP_ALL.name in ctx.meta, formatter)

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
