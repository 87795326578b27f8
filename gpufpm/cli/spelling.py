"""The options that a message or a help text mentions, spelled as flags."""

from __future__ import annotations

import re
from ast import literal_eval
from collections.abc import Iterable
from typing import Any

import click

from gpufpm.errors import for_shell

_MENTION = re.compile(r"""`(\w+)(?:=((?:'[^']*'|"[^"]*"|[^`'"])*))?`""")  # a column may hold a `
_STREAMED = "streamed output (no --plot)"
_COUNTERPARTS = {"client": "--scheduler", "stream": _STREAMED, "stream_rules": _STREAMED}


def with_flags(text: str, parameters: Iterable[click.Parameter]) -> str:
    """`max_len` becomes --max-len, and `layout='long'` becomes --layout long."""
    # Where two commands have a switch of one name, the one that can be turned off is meant.
    flags = {
        option.name: option
        for option in sorted(parameters, key=lambda option: bool(option.secondary_opts))
        if isinstance(option, click.Option)
    }

    def spelled(mention: re.Match[str]) -> str:
        name, value = mention.groups()
        if name not in flags:
            return _COUNTERPARTS.get(name, mention[0])
        return flags[name].opts[-1] if value is None else _setting(flags[name], value)

    return _MENTION.sub(spelled, text)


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
