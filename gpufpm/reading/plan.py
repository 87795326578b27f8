"""The resolved way to read a source, and how options point at its columns."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.options.reading import Settings
from gpufpm.reading.entries import clean_label
from gpufpm.reading.messages import one_or_list, show
from gpufpm.reading.patterns import Row

if TYPE_CHECKING:
    from gpufpm.opencl.device import Device


@frozen
class Plan:
    """Columns are indices into `names`."""

    layout: str = "baskets"
    names: Sequence[Hashable] = ()  # numbers unless `named`
    named: bool = False
    header: Row | None = None  # as found in the file, which may repeat it
    start: int = 1  # the first line that may hold data
    keys: tuple[int, ...] = ()
    items: tuple[int, ...] = ()
    dropped: tuple[int, ...] = ()  # by `drop_columns`, or as an index
    in_one_column: bool = False  # whether the items of a row are all in `items[0]`
    item_separator: str | None = None
    missing: tuple[Hashable, ...] = ()
    keeps_brackets: bool = False  # whether a separator inside brackets is part of an item
    checks_keys: bool = False  # and ids
    whole_keys: tuple[int, ...] = ()  # the key columns that hold whole numbers
    key_shapes: frozenset[tuple[bool, int]] = frozenset()  # of the sample; a subtotal has another
    key_order: Literal["grouped", "scattered", "unknown"] = "unknown"
    counts_blank_rows: bool = False  # whether a row of bare separators is a basket without a tick
    own_names: bool = False  # whether a one-hot cell may hold the name of its column
    quantities: bool = False  # whether a one-hot cell may hold a number above 1
    mark: str | None = None  # a word of the file's own for "present"
    edges: Mapping[int, tuple[float, ...]] = field(default_factory=dict)
    values: tuple[int, ...] = ()  # to be multiplied
    carries: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # such as "group"
    time_format: str | None = None
    time_unit: str | None = None
    implied_keys: tuple[str, ...] = ()  # those of `carries` that are the keys, if none are named
    sequences: bool = False  # whether the cells of a "basket" are events, each a basket itself
    marks_events: bool = False  # whether -1 ends an event, as in SPMF
    decimals: Mapping[int, str | None] = field(default_factory=dict)  # of each column of numbers
    device: Device | None = None  # for large text
    window_bytes: int = sys.maxsize  # the most text that the memory allows it at once

    @property
    def carried(self) -> tuple[int, ...]:
        """The columns that stay with the baskets, and are no items."""
        return tuple(chain(self.values, *self.carries.values()))

    @property
    def has_saved_ids(self) -> bool:
        return self.layout == "saved" and any(self.names[at] == "id" for at in self.items)

    @property
    def ragged(self) -> bool:
        """Whether a row is a basket, however many cells it has."""
        return self.layout == "baskets" and not self.in_one_column

    @property
    def needed(self) -> tuple[int, ...]:
        """The columns to fetch from text. Without keys, any may be what makes a row count."""
        return tuple(sorted(self.used) if self.keys else range(len(self.names)))

    @property
    def used(self) -> tuple[int, ...]:
        named = self.keys + self.items + self.carried
        return tuple(dict.fromkeys(named)) if named else self.needed

    def name_of(self, column: int) -> Hashable:
        """As an item has it."""
        name: Hashable = clean_label(self.names[column])
        if name is None:
            raise InputError(f"column {column + 1} has no name; give `drop_columns={column + 1}`")
        return name

    def find(self, wanted: Hashable, option: str) -> int:
        """The column with this name, or else with this number, counted from 1."""
        names = self.names if self.named else range(1, len(self.names) + 1)
        found = [index for index, name in enumerate(names) if name == wanted]
        if not found and (isinstance(wanted, str) or not is_position(wanted)):
            found = [index for index, name in enumerate(names) if fold(name) == fold(wanted)]
        if len(found) > 1:
            numbers = " and ".join(str(index + 1) for index in found)
            raise InputError(f"`{option}`: columns {numbers} are named {wanted!r}; give a number")
        if found:
            return found[0]
        # A frame's own integer names would be mistaken for numbers.
        by_name = self.named and self.header is None and any(isinstance(n, Integral) for n in names)
        if is_position(wanted) and not by_name and 1 <= int(str(wanted)) <= len(names):
            return int(str(wanted)) - 1
        hint = ", and numbers count from 1" if str(wanted) == "0" else ""
        raise InputError(
            f"`{option}`: there is no column {wanted!r}; the columns are {show(names)}{hint}"
        )

    def reference(self, column: int) -> Hashable:
        """How an option would point at a column."""
        name = self.names[column]
        return name if self.named and name != "" and self.names.count(name) == 1 else column + 1

    def dropping(self, columns: Iterable[int]) -> dict[str, Any]:
        """The option that leaves out these columns as well."""
        wanted = sorted({*self.dropped, *columns} - ({0} if self.has_index else set()))
        return {"drop_columns": one_or_list(list(map(self.reference, wanted)))} if wanted else {}

    def lacking(self, values: Iterable[Hashable]) -> dict[str, Any]:
        """The option that takes these values for missing as well."""
        wanted = list(dict.fromkeys([*self.missing, *values]))
        return {"missing": one_or_list(wanted)} if wanted else {}

    @property
    def has_index(self) -> bool:
        """Whether the first column is named as pandas and R name their row labels."""
        return self.named and bool(self.names) and fold(self.names[0]) in ("", "unnamed: 0")


def fold(name: Hashable) -> str:
    """A column name without its case and padding."""
    return " ".join(str(clean_label(str(name)) or "").split()).casefold()


def is_position(wanted: Hashable) -> bool:
    return str(wanted).isascii() and str(wanted).isdigit() and len(str(wanted)) < 19


def given_columns(settings: Settings) -> list[Hashable]:
    columns = (*settings.transaction_column, *settings.drop_columns, *settings.bins)
    columns += (
        settings.item_column,
        *settings.value_column,
        *chain(*settings.basket_columns.values()),
    )
    return [column for column in columns if column is not None]


def wanted_names(settings: Settings) -> set[str]:
    return {fold(column) for column in given_columns(settings) if not is_position(column)}


def columns_in_use(names: Sequence[Hashable], settings: Settings) -> list[int]:
    """Of a source that names its columns, those that the options leave any use for."""
    plan = Plan(names=names, named=not isinstance(names, range))
    try:
        given = {plan.find(each, "") for each in given_columns(replace(settings, drop_columns=()))}
        dropped = {plan.find(each, "") for each in settings.drop_columns}
    except InputError:  # choosing the plan will say so
        return list(range(len(names)))
    if settings.item_column is not None:
        return sorted(given)
    return [at for at in range(len(names)) if at in given or at not in dropped]
