"""How an option is declared: as a field, made by `option`, of the class that holds its value.

`declared` gives the table of such a class, from which calls check their keywords and write their
docstrings, and commands make their flags. Beside each class a `TypedDict` repeats the names for
editors, and tests/test_options.py holds the two together.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field, fields
from enum import Enum
from inspect import cleandoc
from typing import Any, NamedTuple, TypeVar

from gpufpm.errors import OptionError
from gpufpm.options.checks import Check

Function = TypeVar("Function", bound=Callable[..., Any])


class Heading(Enum):
    """The sections of a command's help, in their order."""

    THRESHOLD = "How frequent"
    ITEMS = "Which items"
    SEQUENCES = "Which sequences"
    SIDES = "The sides of a rule"
    MEASURES = "Measures"
    RANKING = "Short lists"
    TESTS = "Significance"
    MODEL = "The Quest model"
    OUTPUT = "Output"
    LAYOUT = "Layout"
    CARRIED = "What baskets carry"
    CATALOG = "Catalog of items"
    TABLES = "Tables of records"
    FILE = "Input file"
    CHECKS = "Input checks"
    RUNNING = "Devices and memory"
    ALGORITHM = "Algorithm"


SWITCH = ""
"""For `takes`: a flag that only turns something on."""
ON_OFF = "on/off"
"""For `takes`: a pair of flags such as --ties and --no-ties."""
NO_FLAG = None
"""For `takes`: an option whose value only a program can give."""


class Option(NamedTuple):
    check: Check
    takes: str | tuple[str, ...] | None
    """What follows the flag: "N" for a whole number, "X" for any number, another word for text,
    or the choices. A word that ends in "..." can be repeated, and gives a list."""
    heading: Heading
    help: str
    """One short sentence for programs and shells alike. It names other options in backticks."""


Table = Mapping[str, Option]
"""Options by name."""


def option(
    check: Check,
    takes: str | tuple[str, ...] | None,
    heading: Heading,
    help: str,
    default: Any = None,
    **of_field: Any,
) -> Any:
    """The field of a dataclass for the option of its name."""
    if "default_factory" not in of_field:
        of_field["default"] = default
    return field(metadata={"option": Option(check, takes, heading, help)}, **of_field)


def declared(holder: Any) -> dict[str, Option]:
    """The table of the fields of this dataclass that were made by `option`."""
    return {each.name: each.metadata["option"] for each in fields(holder) if each.metadata}


def only(table: Table, *names: str) -> dict[str, Option]:
    return {name: table[name] for name in names}


def without(table: Table, *names: str) -> dict[str, Option]:
    return {name: each for name, each in table.items() if name not in names}


def checked(keywords: Mapping[str, Any], table: Table, what: str) -> dict[str, Any]:
    """The options that are given, clean. None stands for the default; other names are refused."""
    for name in keywords:
        if name not in table:
            from difflib import get_close_matches

            near = get_close_matches(name, table, n=1)
            hint = f"did you mean `{near[0]}`?" if near else f"there are {', '.join(table)}"
            raise OptionError(f"`{name}` is not an option {what}; {hint}")
    return {
        name: table[name].check(name, value)
        for name, value in keywords.items()
        if value is not None
    }


def documenting(table: Table) -> Callable[[Function], Function]:
    """Ends the docstring of a call with the help of its options."""

    def document(function: Function) -> Function:
        lines = (f"    {name}: {_described(each)}" for name, each in table.items())
        function.__doc__ = "\n".join([cleandoc(function.__doc__ or ""), "", "Options:", *lines])
        return function

    return document


def _described(option: Option) -> str:
    if isinstance(option.takes, tuple):
        return f"{option.help} One of {', '.join(map(repr, option.takes))}."
    return option.help
