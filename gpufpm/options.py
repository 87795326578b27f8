"""The options of `mine`, `stream` and `count`, and what makes them wrong."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, TypedDict

from gpufpm.engines.targets import TARGETS
from gpufpm.errors import OptionError
from gpufpm.memory import budget_bytes
from gpufpm.model.result import Target

ALGORITHMS = ("auto", "eclat", "apriori", "gnvdf")
VERIFIERS = ("auto", "tidlists", "bitmaps")
_CHOICES = {"target": tuple(TARGETS), "algorithm": ALGORITHMS, "verify": VERIFIERS}
_COUNTS = ("min_count", "top_k", "min_len", "max_len", "threads", "block_size")


class Keywords(TypedDict, total=False):
    """The options as a caller gives them. None means the default."""

    min_support: float | None
    min_count: int | None
    top_k: int | None
    target: str | None
    min_len: int | None
    max_len: int | None
    include: Iterable[Hashable] | Hashable
    exclude: Iterable[Hashable] | Hashable
    algorithm: str | None
    threads: int | None
    block_size: int | None
    verify: str | None
    device: Any
    memory: int | str | None
    client: Any
    progress: bool | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """Options that are right, alone and together."""

    min_support: float | None = None
    min_count: int | None = None
    top_k: int | None = None
    target: Target = "frequent"
    min_len: int = 1
    max_len: int | None = None
    include: tuple[Hashable, ...] = ()
    exclude: tuple[Hashable, ...] = ()
    algorithm: str = "auto"
    threads: int | None = None
    block_size: int | None = None
    verify: str = "auto"
    device: Any = None
    memory: int | str | None = None
    client: Any = None
    progress: bool = False


def check_options(keywords: Mapping[str, Any]) -> Options:
    """Check all that can be checked without the data, with `auto` resolved."""
    known = [option.name for option in fields(Options)]
    for name in keywords.keys() - known:
        from difflib import get_close_matches

        hints = [f"; did you mean `{near}`?" for near in get_close_matches(name, known, n=1)]
        raise OptionError(f"`{name}` is not a mining option{''.join(hints)}")
    given = {name: _checked(name, value) for name, value in keywords.items() if value is not None}
    options = Options(**given)
    _check_together(options)
    return replace(options, algorithm="eclat") if options.algorithm == "auto" else options


def positive_integer(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise OptionError(f"`{name}` is a whole number of 1 or more, not {value!r}")
    return int(value)


def label_tuple(value: Any) -> tuple[Hashable, ...]:
    """Several labels, or one: a string is never a sequence of labels."""
    single = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    return (value,) if single else tuple(value)


def _checked(name: str, value: Any) -> Any:
    if name in _COUNTS:
        return positive_integer(name, value)
    if name in ("include", "exclude"):
        return label_tuple(value)
    if name in _CHOICES:
        if (choice := str(value).strip().lower()) not in _CHOICES[name]:
            raise OptionError(f"`{name}` is one of {', '.join(_CHOICES[name])}, not {value!r}")
        return choice
    if name == "min_support":
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
            raise OptionError(
                f"`min_support` is a fraction above 0 and up to 1, such as 0.05 for 5%, not "
                f"{value!r}; for a number of baskets use `min_count`"
            )
        return float(value)
    if name == "memory":
        return budget_bytes(value)
    return value


def _check_together(options: Options) -> None:
    thresholds = (options.min_support is not None) + (options.min_count is not None)
    if thresholds == 2:
        raise OptionError("give `min_support` or `min_count`, not both")
    if not thresholds and options.top_k is None:
        raise OptionError("give `min_support`, `min_count` or `top_k`")
    if not thresholds and TARGETS[options.target].depends_on_threshold:
        raise OptionError(
            "an itemset is maximal only at a threshold: give `min_support` or `min_count` "
            "beside `top_k`, or use `target='closed'`"
        )
    if options.max_len is not None:
        if options.min_len > options.max_len:
            raise OptionError(
                f"`min_len` ({options.min_len}) exceeds `max_len` ({options.max_len})"
            )
        if len(set(options.include)) > options.max_len:
            raise OptionError(f"`include` names more items than `max_len` ({options.max_len})")
    if options.algorithm not in ("apriori", "gnvdf") and options.verify != "auto":
        raise OptionError("`verify` needs `algorithm='apriori'` or `algorithm='gnvdf'`")
    if options.algorithm != "apriori" and (options.threads or options.block_size):
        raise OptionError("`threads` and `block_size` need `algorithm='apriori'`")
