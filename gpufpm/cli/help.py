"""The flags in a command's help: the common ones first, and the others under their headings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest

import click

from gpufpm.cli.flags import Flag
from gpufpm.cli.spelling import with_flags
from gpufpm.options.declaring import Heading

_INDENT = "  "
_FLAG_WIDTH = 30
_FEW_FLAGS = 10
"""So many are read faster without headings."""


def write_flags(
    parameters: Sequence[click.Parameter],
    common: Sequence[str],
    describes_all: bool,
    formatter: click.HelpFormatter,
) -> None:
    """`common` names the flags that come first. Only --help-all describes the others."""
    flags = {each.name: each for each in parameters if isinstance(each, Flag)}
    if len(flags) <= _FEW_FLAGS:
        _describe("Options", list(flags.values()), parameters, formatter)
    else:
        _describe("Common options", [flags.pop(name) for name in common], parameters, formatter)
        sections = {
            heading.value: section
            for heading in Heading
            if (section := [each for each in flags.values() if each.heading is heading])
        }
        if describes_all:
            for title, section in sections.items():
                _describe(title, section, parameters, formatter)
        else:
            _name_only(sections, formatter)
    if any(each.multiple for each in parameters):
        formatter.write_paragraph()
        formatter.write_text("Repeat a flag that ends in ... once for each value.")


def _describe(
    title: str,
    flags: Sequence[Flag],
    parameters: Sequence[click.Parameter],
    formatter: click.HelpFormatter,
) -> None:
    """Flags with one help text, such as the bounds on measures, share a row."""
    spellings = defaultdict(list)
    for flag in flags:
        spellings[with_flags(flag.help or "", parameters)].append(_spelling(flag))
    with formatter.section(title):
        for help, alike in spellings.items():
            *lines, last = _lines(alike, formatter.width - len(_INDENT))
            formatter.write("".join(f"{_INDENT}{line}\n" for line in lines))
            formatter.write_dl([(last.ljust(_FLAG_WIDTH), help)], col_max=_FLAG_WIDTH)


def _name_only(sections: Mapping[str, Sequence[Flag]], formatter: click.HelpFormatter) -> None:
    title_width = max(map(len, sections)) + 2
    with formatter.section("More options, which --help-all describes"):
        for title, flags in sections.items():
            names = [name for flag in flags for name in (*flag.opts, *flag.secondary_opts)]
            lines = _lines(names, formatter.width - len(_INDENT) - title_width)
            for left, line in zip_longest([title], lines, fillvalue=""):
                formatter.write(f"{_INDENT}{left:{title_width}}{line}\n")


def _spelling(flag: Flag) -> str:
    names = ", ".join([*flag.opts, *flag.secondary_opts])
    return f"{names} {flag.metavar}" if flag.metavar else names


def _lines(spellings: Sequence[str], width: int) -> list[str]:
    """Wrapped between the flags, where `textwrap` would also break them at spaces and dashes."""
    lines = [spellings[0]]
    for spelling in spellings[1:]:
        if len(f"{lines[-1]}, {spelling},") <= width:
            lines[-1] += f", {spelling}"
        else:
            lines[-1] += ","
            lines.append(spelling)
    return lines
