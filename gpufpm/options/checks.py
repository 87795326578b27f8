"""The checks of single values. Each takes an option's name and value, and gives the clean value."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from gpufpm.errors import OptionError

Check = Callable[[str, Any], Any]


def anything(name: str, value: Any) -> Any:
    return value


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"`{name}` is a whole number of {least} or more, not {value!r}")
    return int(value)


def positive_integer(name: str, value: Any) -> int:
    return whole_number(name, value, least=1)


def number_within(lowest: float, highest: float) -> Check:
    if (lowest, highest) == (0, 1):
        kind = "a fraction from 0 to 1, such as 0.5 for 50%"
    else:
        kind = "a number" + (f" from {lowest}" if lowest > -math.inf else "")
        kind += f" up to {highest}" if highest < math.inf else ""

    def check(name: str, value: Any) -> float:
        if not is_number(value) or not lowest <= value <= highest:
            raise OptionError(f"`{name}` is {kind}, not {value!r}")
        return float(value)

    return check


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, Hashable) or value not in (True, False):
        raise OptionError(f"`{name}` is True or False, not {value!r}")
    return bool(value)


def one_of(choices: Sequence[str]) -> Check:
    def check(name: str, value: Any) -> str:
        for choice in str(value), str(value).strip().lower():
            if choice in choices:
                return choice
        raise OptionError(f"`{name}` is one of {', '.join(choices)}, not {value!r}")

    return check


def one_column(name: str, value: Any) -> Any:
    if not isinstance(value, str | Integral):
        raise OptionError(f"`{name}` is one name or number, not {value!r}")
    return value


def several(name: str, value: Any) -> tuple[Hashable, ...]:
    """Several labels or columns, or one: a string is never a sequence of them."""
    single = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    return (value,) if single else tuple(value)
