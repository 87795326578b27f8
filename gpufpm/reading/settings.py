"""The options of `read`, checked."""

from __future__ import annotations

import codecs
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, TypedDict

from gpufpm.errors import OptionError

LAYOUTS = ("baskets", "long", "onehot", "table")
INPUT_FORMATS = ("csv", "tsv", "fimi", "spmf", "arff", "parquet", "xlsx")
DEFAULT_MAX_VALUES = 50
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}

Columns = str | int | Sequence[str | int]
Bins = int | tuple[float, ...]


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`. None always stands for the default."""

    layout: str | None
    transaction_column: Columns | None
    item_column: str | int | None
    item_separator: str | None
    drop_columns: Columns | None
    bins: Mapping[Any, int | Sequence[float]] | None
    max_values: int | None
    missing: Hashable | Sequence[Hashable] | None
    header: bool | None
    skip_rows: int | None
    separator: str | None
    encoding: str | None
    sheet: str | int | None
    input_format: str | None


@dataclass(frozen=True)
class Settings:
    layout: str | None = None
    transaction_column: tuple[Hashable, ...] = ()
    item_column: Hashable | None = None
    item_separator: str | None = None
    drop_columns: tuple[Hashable, ...] = ()
    bins: Mapping[Hashable, Bins] = field(default_factory=dict)
    max_values: int | None = None
    missing: tuple[Hashable, ...] | None = None
    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    input_format: str | None = None

    def allow_only(self, subject: str, *allowed: str) -> None:
        """Refuse every other option, since it would have no effect on `subject`."""
        self.forbid(subject, *(each.name for each in fields(self) if each.name not in allowed))

    def forbid(self, subject: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) not in (None, (), {}):
                raise OptionError(f"`{name}` does not apply to {subject}")


def check_settings(options: Mapping[str, Any]) -> Settings:
    for name in options:
        if name not in _CHECKS:
            raise OptionError(f"`read` has no option {name!r}; it takes {', '.join(_CHECKS)}")
    given = {name: value for name, value in options.items() if value is not None}
    return Settings(**{name: _CHECKS[name](name, value) for name, value in given.items()})


def _choice(choices: Sequence[str]) -> Any:
    def check(name: str, value: Any) -> str:
        if str(value).lower() not in choices:
            raise OptionError(f"`{name}` is one of {', '.join(choices)}, not {value!r}")
        return str(value).lower()

    return check


def _one(name: str, value: Any) -> Any:
    if not isinstance(value, str | Integral):
        raise OptionError(f"`{name}` is one name or number, not {value!r}")
    return value


def _several(name: str, value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _count(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"`{name}` takes a whole number from {least} up, not {value!r}")
    return int(value)


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise OptionError(f"`{name}` is True or False, not {value!r}")
    return value


def _item_separator(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise OptionError(f"`{name}` is text such as ',', not {value!r}")
    return _SEPARATOR_NAMES.get(value, value)


def _separator(name: str, value: Any) -> str:
    separator = _item_separator(name, value)
    if len(separator) > 1 or not separator.isascii() or separator in '"\r\n':
        raise OptionError(f"`{name}` is one ASCII character, 'tab' or 'space', not {value!r}")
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


def _bins_of_column(name: str, cuts: Any) -> Bins:
    if not isinstance(cuts, Iterable):
        return _count(name, cuts, least=2)
    edges = tuple(cuts)
    numeric = bool(edges) and all(isinstance(edge, Real) for edge in edges)
    if not numeric or not all(low < high for low, high in pairwise(edges)):
        raise OptionError(f"`{name}`: edges are numbers in ascending order, not {cuts!r}")
    return tuple(map(float, edges))


_CHECKS: dict[str, Any] = {
    "layout": _choice(LAYOUTS),
    "transaction_column": _several,
    "item_column": _one,
    "item_separator": _item_separator,
    "drop_columns": _several,
    "bins": _bins,
    "max_values": _count,
    "missing": _several,
    "header": _flag,
    "skip_rows": _count,
    "separator": _separator,
    "encoding": _encoding,
    "sheet": _one,
    "input_format": _choice(INPUT_FORMATS),
}
