"""The options of `read` and `scan`, and what makes them wrong."""

from __future__ import annotations

import codecs
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import fields
from itertools import pairwise
from numbers import Real
from typing import Any, TypedDict

from gpufpm.columns import kinds_of_basket_columns
from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.options.catalog import CATALOG, check_catalog_options, without_catalog
from gpufpm.options.checks import (
    one_column,
    one_of,
    positive_integer,
    several,
    switch,
    whole_number,
)
from gpufpm.options.declaring import NO_FLAG, ON_OFF, Heading, Option, checked, declared, option

LAYOUTS = ("baskets", "long", "onehot", "table", "sequences")
TIME_UNITS = ("minute", "hour", "day", "week", "month")
INPUT_FORMATS = ("csv", "tsv", "fimi", "spmf", "arff", "parquet", "xlsx")
DEFAULT_MAX_VALUES = 50
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}

Columns = str | int | Sequence[str | int]
Bins = int | tuple[float, ...]
OF_WHOLE_BASKETS = ("weights", "max_basket_len")
"""The options that apply to baskets in memory of any kind."""


class Quantiles(int):
    """A number of bins with about equal counts, where a plain number means equal widths."""


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`. None always stands for the default."""

    layout: str | None
    transaction_column: Columns | None
    item_column: str | int | None
    item_separator: str | None
    drop_columns: Columns | None
    bins: Mapping[Any, int | Sequence[float]] | None
    quantiles: Mapping[Any, int] | None
    weight_column: str | int | None
    weights: Iterable[int] | None
    value_column: Columns | None
    decimal: str | None
    group_column: str | int | None
    customer_column: str | int | None
    time_column: Columns | None
    time_format: str | None
    time_unit: str | None
    max_basket_len: int | None
    max_values: int | None
    missing: Hashable | Sequence[Hashable] | None
    header: bool | None
    skip_rows: int | None
    skip_footer: int | None
    fold_labels: bool | None
    shared_keys: bool | None
    check: bool | None
    separator: str | None
    encoding: str | None
    sheet: str | int | None
    input_format: str | None
    catalog: Any
    catalog_key: str | int | None
    catalog_sheet: str | int | None
    catalog_encoding: str | None
    name_column: Columns | None
    levels: Columns | None


def _list(name: str, value: Any) -> tuple[Hashable, ...]:
    if isinstance(value, Mapping):
        raise OptionError(f"`{name}` is one value or a list of them, not a mapping")
    return several(name, value)


def _time_columns(name: str, value: Any) -> tuple[Hashable, ...]:
    if len(columns := _list(name, value)) > 2:
        raise OptionError(f"`{name}` is one column, or that of the date and that of the time")
    return columns


def _time_format(name: str, value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(
        r"[^%]*(%[aAbBcdfHIjmMpsSxXyYzZGuVUWw%][^%]*)+", value
    ):
        raise OptionError(f"`{name}` is a format of `strptime`, such as '%d/%m/%Y', not {value!r}")
    return value


def _weights(name: str, value: Any) -> Any:
    """Iterating over these would give keys, characters, or numbers in no order."""
    if isinstance(value, Mapping | Set | str | bytes):
        hint = ": give its `values()`" if isinstance(value, Mapping) else ""
        kind = type(value).__name__
        raise OptionError(f"`{name}` is a list in the order of the baskets, not a {kind}{hint}")
    return value


def _item_separator(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise OptionError(f"`{name}` is text such as ',', not {value!r}")
    return _SEPARATOR_NAMES.get(value, value)


def _separator(name: str, value: Any) -> str:
    separator = _item_separator(name, value)
    if len(separator) > 1 or separator in '"\r\n':
        raise OptionError(f"`{name}` is one character, 'tab' or 'space', not {value!r}")
    return separator


def _encoding(name: str, value: Any) -> str:
    try:
        "".encode(value)
    except (LookupError, TypeError, ValueError):
        raise OptionError(f"`{name}`: no text encoding is named {value!r}") from None
    return codecs.lookup(value).name


def _bins(name: str, value: Any) -> dict[Hashable, Bins]:
    if not isinstance(value, Mapping):
        raise OptionError(f"`{name}` maps columns to a number of bins or to edges, not {value!r}")
    return {column: _bins_of_column(name, cuts) for column, cuts in value.items()}


def _quantiles(name: str, value: Any) -> dict[Hashable, Bins]:
    if not isinstance(value, Mapping):
        raise OptionError(f"`{name}` maps columns to a number of bins, not {value!r}")
    return {column: Quantiles(whole_number(name, bins, least=2)) for column, bins in value.items()}


def _decimal(name: str, value: Any) -> str:
    if value not in (".", ","):
        raise OptionError(f"`{name}` is '.' or ',', not {value!r}")
    return str(value)


def _bins_of_column(name: str, cuts: Any) -> Bins:
    if not isinstance(cuts, Iterable):
        return whole_number(name, cuts, least=2)
    edges = tuple(cuts)
    numeric = all(isinstance(edge, Real) for edge in edges)
    if not numeric or not all(low < high for low, high in pairwise(edges)):
        raise OptionError(f"`{name}`: edges are numbers in ascending order, not {cuts!r}")
    return tuple(map(float, edges))


@frozen
class Settings:
    layout: str | None = option(
        one_of(LAYOUTS), LAYOUTS, Heading.LAYOUT, "How the rows hold baskets."
    )
    transaction_column: tuple[Hashable, ...] = option(
        _list, "COLUMN...", Heading.LAYOUT, "The columns that identify a row's basket.", default=()
    )
    item_column: Hashable | None = option(
        one_column, "COLUMN", Heading.LAYOUT, "The column with an item, or a whole basket."
    )
    item_separator: str | None = option(
        _item_separator, "TEXT", Heading.LAYOUT, "What separates the items within a cell."
    )
    drop_columns: tuple[Hashable, ...] = option(
        _list, "COLUMN...", Heading.LAYOUT, "Columns to ignore.", default=()
    )
    bins: Mapping[Hashable, Bins] = option(
        _bins,
        "COLUMN=CUTS...",
        Heading.TABLES,
        "Cut numbers: `bins={'age': 4}` into 4 bins, `bins={'age': [18, 65]}` at these edges.",
        default_factory=dict,
    )
    """With those of `quantiles`."""
    weight_column: Hashable | None = option(
        one_column, "COLUMN", Heading.CARRIED, "How many baskets a row stands for."
    )
    weights: Any = option(
        _weights, NO_FLAG, Heading.CARRIED, "A weight for each basket in memory.", compare=False
    )
    value_column: tuple[Hashable, ...] = option(
        _list,
        "COLUMN...",
        Heading.CARRIED,
        "What a row is worth; columns are multiplied.",
        default=(),
    )
    decimal: str | None = option(
        _decimal, "MARK", Heading.FILE, "The decimal mark: a point or a comma."
    )
    group_column: Hashable | None = option(
        one_column, "COLUMN", Heading.CARRIED, "The group of a basket, such as its store."
    )
    customer_column: Hashable | None = option(
        one_column, "COLUMN", Heading.CARRIED, "Whose basket it is."
    )
    time_column: tuple[Hashable, ...] = option(
        _time_columns, "COLUMN...", Heading.CARRIED, "When: a number, a date or a time.", default=()
    )
    time_format: str | None = option(
        _time_format, "FORMAT", Heading.CARRIED, "How dates are written, such as %d/%m/%Y."
    )
    time_unit: str | None = option(
        one_of(TIME_UNITS), TIME_UNITS, Heading.CARRIED, "Round times down to this."
    )
    max_basket_len: int | None = option(
        positive_integer,
        "N",
        Heading.ITEMS,
        "Leave out the baskets with more items.",
        compare=False,
    )
    max_values: int | None = option(
        whole_number,
        "N",
        Heading.TABLES,
        f"The most values in a column (default: {DEFAULT_MAX_VALUES}).",
    )
    missing: tuple[Hashable, ...] | None = option(
        _list, "TEXT...", Heading.CHECKS, "Cells that stand for no item, or no key."
    )
    header: bool | None = option(
        switch, ON_OFF, Heading.FILE, "Whether the first row names the columns."
    )
    skip_rows: int | None = option(
        whole_number, "N", Heading.FILE, "Skip so many lines at the top."
    )
    skip_footer: int | None = option(
        whole_number, "N", Heading.FILE, "Skip so many lines at the end."
    )
    fold_labels: bool | None = option(
        switch, ON_OFF, Heading.CHECKS, "Merge labels that differ in case or spaces.", compare=False
    )
    shared_keys: bool | None = option(
        switch, ON_OFF, Heading.CHECKS, "Whether a key in two files is one basket."
    )
    check: bool | None = option(
        switch, ON_OFF, Heading.CHECKS, "Refuse data that seems misread (default).", compare=False
    )
    separator: str | None = option(
        _separator, "CHARACTER", Heading.FILE, "What separates cells: a character, tab or space."
    )
    encoding: str | None = option(
        _encoding, "NAME", Heading.FILE, "The encoding of text (default: UTF-8)."
    )
    sheet: str | int | None = option(
        one_column, "NAME", Heading.FILE, "The sheet of a workbook, by name or number."
    )
    input_format: str | None = option(
        one_of(INPUT_FORMATS),
        INPUT_FORMATS,
        Heading.FILE,
        "The kind of file, if its name does not tell.",
    )

    @property
    def checks(self) -> bool:
        return self.check is not False

    @property
    def basket_columns(self) -> dict[str, tuple[Hashable, ...]]:
        """For each column of the baskets that is asked for, the columns of the input it is in."""
        given = {name: getattr(self, f"{name}_column") for name in kinds_of_basket_columns()}
        listed = {
            name: each if isinstance(each, tuple) else (each,) for name, each in given.items()
        }
        return {name: each for name, each in listed.items() if each not in ((), (None,))}

    def allow_only(self, subject: str, *allowed: str) -> None:
        """Refuse every other option, since it would have no effect on `subject`."""
        allowed += ("check",) if self.fold_labels else ("check", "fold_labels")
        self.forbid(subject, *(each.name for each in fields(self) if each.name not in allowed))

    def forbid(self, subject: str, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if value is not None and not (isinstance(value, tuple | dict) and not value):
                option = option_for(*value.values()) if name == "bins" else name
                raise OptionError(f"`{option}` does not apply to {subject}")


READING = declared(Settings) | {
    "quantiles": Option(
        _quantiles, "COLUMN=N...", Heading.TABLES, "Cut numbers into bins of equal counts."
    ),
    **CATALOG,
}


def check_settings(options: Mapping[str, Any]) -> Settings:
    given = without_catalog(checked(options, READING, "for reading"))
    check_catalog_options(options)
    bins, quantiles = given.pop("bins", {}), given.pop("quantiles", {})
    if both := bins.keys() & quantiles.keys():
        raise OptionError(f"column {both.pop()!r} is in both `bins` and `quantiles`")
    if "weights" in given and "weight_column" in given:
        raise OptionError("give `weights` or `weight_column`, not both")
    if "weights" in given and "transaction_column" in given:
        raise OptionError("in the long layout a basket has several rows: give `weight_column`")
    return Settings(**given, bins=bins | quantiles)


def option_for(*cuts: Bins) -> str:
    return "quantiles" if any(isinstance(each, Quantiles) for each in cuts) else "bins"
