"""The library's options as flags. The library checks their values."""

from __future__ import annotations

from functools import cache
from typing import Any

import click

from gpufpm.files.writing import FORMATS
from gpufpm.options.declaring import ON_OFF, SWITCH, Heading, Table, only
from gpufpm.options.mining import RESOURCES
from gpufpm.options.reporting import REPORTING

_TYPES = {"N": int, "X": float}


class Flag(click.Option):
    """One that is not given is None, which the library reads as its default."""

    def __init__(self, names: list[str], heading: Heading, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.heading = heading


def flags_of(table: Table) -> list[Flag]:
    return [
        flag("--" + name.replace("_", "-"), each.takes, each.heading, each.help)
        for name, each in table.items()
        if each.takes is not None
    ]


@cache  # most flags belong to several commands
def flag(names: str, takes: str | tuple[str, ...], heading: Heading, help: str) -> Flag:
    """`names` are its spellings, with spaces between. `Option` explains the rest."""
    if takes == ON_OFF:
        names += "/--no-" + names.removeprefix("--")
    if takes in (SWITCH, ON_OFF):
        return Flag(names.split(), heading, help=help, is_flag=True, default=None)
    metavar = takes if isinstance(takes, str) else f"[{'|'.join(takes)}]"
    settings: dict[str, Any] = {"type": _TYPES.get(metavar.removesuffix("..."), str)}
    if metavar.endswith("..."):
        settings |= {"multiple": True, "callback": _bins if "=" in metavar else _listed}
    return Flag(names.split(), heading, help=help, metavar=metavar, **settings)


def _listed(_: click.Context, __: click.Parameter, values: tuple[Any, ...]) -> list[Any] | None:
    return list(values) or None


def _bins(_: click.Context, __: click.Parameter, settings: tuple[str, ...]) -> Any:
    bins: dict[str, int | list[float]] = {}
    for setting in settings:
        column, equals, cuts = setting.rpartition("=")
        try:
            edges = [float(edge) for edge in cuts.removesuffix(",").split(",")]
        except ValueError:
            equals = ""
        if not equals:
            raise click.BadParameter(f"write it as age=4 or age=18,30,65, not {setting!r}")
        bins[column] = int(cuts) if cuts.strip().isdecimal() else edges
    return bins or None


(DEVICE,) = flags_of(only(RESOURCES, "device"))
SCHEDULER = flag(
    "--scheduler", "ADDRESS", Heading.RUNNING, "Run on the Dask cluster of this scheduler."
)
PATH = flag("-o --output", "PATH", Heading.OUTPUT, "Write to this file, such as result.csv.")
PLOT = flag("--plot", "PNG", Heading.OUTPUT, "Also draw the result in this picture.")
QUIET = flag("-q --quiet", SWITCH, Heading.OUTPUT, "Print no summary line.")
WRITING = [
    PATH,
    flag(
        "--format", tuple(FORMATS), Heading.OUTPUT, "By default from the extension of -o, or csv."
    ),
    flag("--sort", SWITCH, Heading.OUTPUT, "Write the best rows first; see `by`."),
    *flags_of(REPORTING),
    QUIET,
]
