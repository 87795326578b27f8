"""Standard error and the exit status: the library's errors and warnings, spelled for a shell."""

from __future__ import annotations

import warnings
from typing import Any

import click

from gpufpm.cli.arguments import Command
from gpufpm.cli.spelling import with_flags
from gpufpm.errors import Error, OptionError
from gpufpm.model.display import harmless

_FAILED, _WRONG_USAGE = 1, 2


class Program(click.Group):
    """Commands that end in one line and a status, never in a traceback."""

    command_class = Command

    def invoke(self, ctx: click.Context) -> None:
        with warnings.catch_warnings():
            warnings.showwarning = self._show_warning
            try:
                super().invoke(ctx)
            except click.UsageError as error:
                self._fail(error.format_message(), _WRONG_USAGE)
            except Error as error:
                self._fail(str(error), _WRONG_USAGE if isinstance(error, OptionError) else _FAILED)
            except MemoryError:
                self._fail("out of memory: set `memory`, or choose a higher threshold", _FAILED)
            except BrokenPipeError:  # the reader has all that it wants
                ctx.exit(0)

    def respell(self, message: str) -> str:
        """With the flags of any command, since a message may point to another."""
        flags = (flag for command in self.commands.values() for flag in command.params)
        return with_flags(message, flags)

    def _show_warning(self, message: Warning | str, *_: Any, **__: Any) -> None:
        say(f"warning: {self.respell(' '.join(str(message).splitlines()))}")

    def _fail(self, message: str, status: int) -> None:
        say(f"error: {self.respell(message)}")
        raise click.exceptions.Exit(status)


def say(message: str) -> None:
    """Print on standard error. A message may quote a file, so it is made harmless."""
    click.echo("gpufpm: " + "\n".join(map(harmless, message.split("\n"))), err=True)
