"""The options of `mine`, `stream` and `count`, and what makes them wrong."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypedDict, get_args

from gpufpm.errors import OptionError
from gpufpm.memory import budget_bytes
from gpufpm.options.checks import (
    Check,
    anything,
    checked,
    is_number,
    number_within,
    one_of,
    positive_integer,
    several,
    switch,
)
from gpufpm.options.targets import TARGETS, TargetName

Items = Iterable[Hashable] | Hashable
ALGORITHMS = ("auto", "eclat", "apriori", "gnvdf")
VERIFIERS = ("auto", "tidlists", "bitmaps")


class Keywords(TypedDict, total=False):
    """The options as a caller gives them. None means the default."""

    min_support: float | None
    min_count: int | None
    top_k: int | None
    ties: bool | None
    target: str | None
    min_len: int | None
    max_len: int | None
    include: Items
    exclude: Items
    algorithm: str | None
    threads: int | None
    block_size: int | None
    verify: str | None
    device: Any
    memory: int | str | None
    client: Any
    progress: bool | None


class MineKeywords(Keywords, total=False):
    """With the options that mean something else for rules and comparisons."""

    min_value: float | None
    by: str | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """Options that are right, alone and together."""

    min_support: float | None = None
    min_count: int | None = None
    top_k: int | None = None
    ties: bool = True
    target: TargetName = "frequent"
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
    min_value: float | None = None
    by: str | None = None

    @property
    def selects_by_value(self) -> bool:
        return self.min_value is not None or self.by == "value"


def check_options(keywords: Mapping[str, Any]) -> Options:
    """Check all that can be checked without the data, with `auto` resolved."""
    options = Options(**checked(keywords, CHECKS | _BY_VALUE, "for mining"))
    _check_together(options)
    return replace(options, algorithm="eclat") if options.algorithm == "auto" else options


def _support(name: str, value: Any) -> float:
    if not is_number(value) or not 0 < value <= 1:
        raise OptionError(
            f"`{name}` is a fraction above 0 and up to 1, such as 0.05 for 5%, not "
            f"{value!r}; for a number of baskets use `min_count`"
        )
    return float(value)


CHECKS: dict[str, Check] = {
    "min_support": _support,
    "min_count": positive_integer,
    "top_k": positive_integer,
    "ties": switch,
    "target": one_of(get_args(TargetName)),
    "min_len": positive_integer,
    "max_len": positive_integer,
    "include": several,
    "exclude": several,
    "algorithm": one_of(ALGORITHMS),
    "threads": positive_integer,
    "block_size": positive_integer,
    "verify": one_of(VERIFIERS),
    "device": anything,
    "memory": lambda _, size: budget_bytes(size),
    "client": anything,
    "progress": lambda _, shown: bool(shown),
}


_BY_VALUE: dict[str, Check] = {
    "min_value": number_within(-math.inf, math.inf),
    "by": one_of(("count", "support", "value")),
}


def _check_together(options: Options) -> None:
    thresholds = (options.min_support is not None) + (options.min_count is not None)
    if thresholds == 2:
        raise OptionError("give `min_support` or `min_count`, not both")
    if not thresholds and options.top_k is None:
        raise OptionError("give `min_support`, `min_count` or `top_k`")
    if not options.ties and options.top_k is None:
        raise OptionError("`ties` settles the last place of `top_k`: give that too")
    if options.by and options.top_k is None:
        raise OptionError("`by` names the column for `top_k`: give `top_k` too")
    if not thresholds and options.selects_by_value:
        raise OptionError(
            "a value tells nothing of a set's subsets, so selecting by it needs a threshold: give "
            "`min_support` or `min_count` too"
        )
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
