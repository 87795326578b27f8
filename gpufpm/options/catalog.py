"""The options that give a catalog of the items, and those that mine by it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.options.checks import anything, one_column, several
from gpufpm.options.declaring import Heading, checked, declared, option

ALL_LEVELS = "all"


def _columns(name: str, value: Any) -> tuple[Hashable, ...]:
    if not isinstance(value, str | Integral | Sequence) and not hasattr(value, "tolist"):
        raise OptionError(f"`{name}` is a column or a list of them in order, not {value!r}")
    return tuple(one_column(name, each) for each in several(name, value))


@frozen
class CatalogOptions:
    """Apart from the other settings, which are sent to every worker of a cluster."""

    catalog: Any = option(anything, "FILE", Heading.CATALOG, "A table with a row for each item.")
    catalog_key: Hashable | None = option(
        one_column, "COLUMN", Heading.CATALOG, "Its column of items (default: `item_column`)."
    )
    name_column: tuple[Hashable, ...] = option(
        _columns, "COLUMN...", Heading.CATALOG, "Its columns of names to show.", default=()
    )
    levels: tuple[Hashable, ...] = option(
        _columns,
        "COLUMN...",
        Heading.CATALOG,
        "Its columns of categories, narrowest first.",
        default=(),
    )
    # The reader checks these two as it checks `sheet` and `encoding`.
    catalog_sheet: str | int | None = option(
        anything, "NAME", Heading.CATALOG, "Its sheet in a workbook, by name or number."
    )
    catalog_encoding: str | None = option(
        anything, "NAME", Heading.CATALOG, "The encoding of its text (default: UTF-8)."
    )


CATALOG = declared(CatalogOptions)


def check_catalog_options(keywords: Mapping[str, Any]) -> CatalogOptions:
    """Those among the keywords of `read`."""
    given = checked({name: keywords.get(name) for name in CATALOG}, CATALOG, "for reading")
    if given and "catalog" not in given:
        raise OptionError(f"`{next(iter(given))}` is about `catalog`: give that too")
    return CatalogOptions(**given)


def keeps_items_apart(level: str | None, across: str | None) -> bool:
    """Whether these options forbid some pairs of items."""
    return level == ALL_LEVELS or across is not None


def require_plain_target(target: str, level: str | None, across: str | None) -> None:
    if target != "frequent" and keeps_items_apart(level, across):
        option = "`level='all'`" if across is None else "`across`"
        raise OptionError(
            f"`target='{target}'` is not defined with {option}, which forbids some sets of "
            "items: use `target='frequent'`"
        )


def without_catalog(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name not in CATALOG}
