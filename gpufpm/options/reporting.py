"""The options of `write` that only the formats for people have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.options.checks import several
from gpufpm.options.declaring import Heading, checked, declared, option

FOR_PEOPLE = ("xlsx", "html")
EVERY_COLUMN = ("all",)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise OptionError(f"`{name}` is text, not {value!r}")
    return value.strip()


def _names(name: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, several(name, value))))


@frozen
class Report:
    title: str = option(_text, "TEXT", Heading.OUTPUT, "A heading for html and xlsx.", default="")
    note: str = option(_text, "TEXT", Heading.OUTPUT, "A line of text under it.", default="")
    columns: tuple[str, ...] | None = option(
        _names, "COLUMN...", Heading.OUTPUT, "A column to show there, or all."
    )


REPORTING = declared(Report)


def check_report(keywords: Mapping[str, Any], format: str) -> Report:
    given = checked(keywords, REPORTING, "for writing")
    if given and format not in FOR_PEOPLE:
        raise OptionError(f"`{next(iter(given))}` is for html and xlsx, not for {format}")
    return Report(**given)
