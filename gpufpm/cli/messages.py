"""Standard error and the exit status: the library's errors and warnings, spelled for a shell."""

from __future__ import annotations

import re
import warnings
from ast import literal_eval
from typing import Any

import click

from gpufpm.cli.arguments import Command
from gpufpm.errors import Error, OptionError, for_shell
from gpufpm.model.display import harmless

_FAILED, _WRONG_USAGE = 1, 2
_MENTION = re.compile(r"""`(\w+)(?:=((?:'[^']*'|"[^"]*"|[^`'"])*))?`""")  # a column may hold a `
_STREAMED = "streamed output (no --plot)"
_COUNTERPARTS = {"client": "--scheduler", "stream": _STREAMED, "stream_rules": _STREAMED}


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
        """`max_len` becomes --max-len, and `layout='long'` becomes --layout long."""
        options = (option for command in self.commands.values() for option in command.params)
        # Where two commands have a switch of one name, the one that can be turned off is meant.
        flags = {
            option.name: option
            for option in sorted(options, key=lambda option: bool(option.secondary_opts))
            if isinstance(option, click.Option)
        }

        def spelled(mention: re.Match[str]) -> str:
            name, value = mention.groups()
            if name not in flags:
                return _COUNTERPARTS.get(name, mention[0])
            return flags[name].opts[-1] if value is None else _setting(flags[name], value)

        return _MENTION.sub(spelled, message)

    def _show_warning(self, message: Warning | str, *_: Any, **__: Any) -> None:
        say(f"warning: {self.respell(' '.join(str(message).splitlines()))}")

    def _fail(self, message: str, status: int) -> None:
        say(f"error: {self.respell(message)}")
        raise click.exceptions.Exit(status)


def say(message: str) -> None:
    """Print on standard error. A message may quote a file, so it is made harmless."""
    click.echo("gpufpm: " + "\n".join(map(harmless, message.split("\n"))), err=True)


def _setting(option: click.Option, literal: str) -> str:
    flag = option.opts[-1]
    try:
        value = literal_eval(literal)
    except (ValueError, SyntaxError):  # a placeholder, such as NAME
        return f"{flag} {literal}"
    if isinstance(value, bool) and option.is_flag:
        return flag if value else next(iter(option.secondary_opts), f"no {flag}")
    if isinstance(value, dict):
        value = [f"{key}={','.join(map(str, _listed(each)))}" for key, each in value.items()]
    words = ("tab" if each == "\t" else "..." if each is ... else each for each in _listed(value))
    return " ".join(f"{flag} {for_shell(str(word))}" for word in words)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]
