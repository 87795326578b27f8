"""The options of `mine`, `stream` and `count`, and what makes them wrong."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypedDict

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.memory import budget_bytes
from gpufpm.options.catalog import ALL_LEVELS, require_plain_target
from gpufpm.options.checks import (
    anything,
    is_number,
    number_within,
    one_of,
    positive_integer,
    several,
    switch,
)
from gpufpm.options.declaring import (
    NO_FLAG,
    ON_OFF,
    Heading,
    Table,
    checked,
    declared,
    option,
    without,
)
from gpufpm.options.reading import READING
from gpufpm.options.targets import TARGETS, TargetName

Items = Iterable[Hashable] | Hashable
ALGORITHMS = ("auto", "eclat", "apriori", "gnvdf")
VERIFIERS = ("auto", "tidlists", "bitmaps")


class Keywords(TypedDict, total=False):
    """The options as a caller gives them. None means the default."""

    min_support: float | None
    min_count: int | None
    min_customers: int | None
    top_k: int | None
    ties: bool | None
    target: str | None
    min_len: int | None
    max_len: int | None
    include: Items
    exclude: Items
    level: str | None
    across: str | None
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


def _support(name: str, value: Any) -> float:
    if not is_number(value) or not 0 < value <= 1:
        raise OptionError(
            f"`{name}` is a fraction above 0 and up to 1, such as 0.05 for 5%, not "
            f"{value!r}; for a number of baskets use `min_count`"
        )
    return float(value)


def _level(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise OptionError(f"`{name}` is the name of one of the catalog's `levels`, not {value!r}")
    return ALL_LEVELS if value.strip().lower() == ALL_LEVELS else value


@frozen(kw_only=True)
class Resources:
    """The options that say where a call runs, and with what."""

    device: Any = option(
        anything, "DEVICE...", Heading.RUNNING, "gpu, cpu, all, host, an index or part of a name."
    )
    memory: int | None = option(
        lambda _, size: budget_bytes(size),
        "SIZE",
        Heading.RUNNING,
        "A budget for working memory, such as 2GB.",
    )
    client: Any = option(
        anything, NO_FLAG, Heading.RUNNING, "A Dask client, to run on its cluster."
    )
    progress: bool = option(
        lambda _, shown: bool(shown),
        ON_OFF,
        Heading.RUNNING,
        "Whether a long run shows a bar.",
        default=False,
    )


@frozen(kw_only=True)
class Options(Resources):
    """The options of mining. `check_options` gives those that are right, alone and together."""

    min_support: float | None = option(
        _support, "X", Heading.THRESHOLD, "The least share of baskets, such as 0.01."
    )
    min_count: int | None = option(
        positive_integer, "N", Heading.THRESHOLD, "The least number of baskets."
    )
    min_customers: int | None = option(
        positive_integer, "N", Heading.THRESHOLD, "The least number of different customers."
    )
    top_k: int | None = option(
        positive_integer, "N", Heading.THRESHOLD, "Keep so many of the most frequent itemsets."
    )
    ties: bool = option(
        switch,
        ON_OFF,
        Heading.THRESHOLD,
        "Keep ties for the last place (default).",
        default=True,
    )
    min_value: float | None = option(
        number_within(-math.inf, math.inf), "X", Heading.THRESHOLD, "The least value of an itemset."
    )
    by: str | None = option(
        one_of(("count", "support", "value")),
        ("count", "value"),
        Heading.THRESHOLD,
        "What to rank by (default: count).",
    )
    target: TargetName = option(
        one_of(tuple(TARGETS)),
        tuple(TARGETS),
        Heading.ITEMS,
        "The kind of itemsets (default: frequent).",
        default="frequent",
    )
    min_len: int = option(
        positive_integer, "N", Heading.ITEMS, "The fewest items in an itemset.", default=1
    )
    max_len: int | None = option(
        positive_integer, "N", Heading.ITEMS, "The most items in an itemset."
    )
    include: tuple[Hashable, ...] = option(
        several, "ITEM...", Heading.ITEMS, "Items that every itemset must hold.", default=()
    )
    exclude: tuple[Hashable, ...] = option(
        several, "ITEM...", Heading.ITEMS, "Items to remove from the data.", default=()
    )
    level: str | None = option(
        _level, "LEVEL", Heading.ITEMS, "Mine the categories of one of `levels`, or all levels."
    )
    across: str | None = option(
        _level, "LEVEL", Heading.ITEMS, "No two items lie in one category of this level."
    )
    algorithm: str = option(
        one_of(ALGORITHMS),
        ALGORITHMS,
        Heading.ALGORITHM,
        "All give one answer; auto is the fastest.",
        default="auto",
    )
    threads: int | None = option(
        positive_integer, "N", Heading.ALGORITHM, "The threads in a launch of apriori."
    )
    block_size: int | None = option(
        positive_integer, "N", Heading.ALGORITHM, "The candidates for each thread of apriori."
    )
    verify: str = option(
        one_of(VERIFIERS),
        VERIFIERS,
        Heading.ALGORITHM,
        "What apriori and gnvdf count candidates on.",
        default="auto",
    )

    @property
    def selects_by_value(self) -> bool:
        return self.min_value is not None or self.by == "value"


RESOURCES = declared(Resources)
FOR_MINE = declared(Options)
MINING = without(FOR_MINE, "min_value", "by")
"""Those that rules and comparisons take too."""


def checked_for_a_run(keywords: Mapping[str, Any], table: Table, what: str) -> dict[str, Any]:
    """`checked`, for a call that takes data, to which users also give the options for reading."""
    if misplaced := [name for name in keywords if name in READING]:
        raise OptionError(
            f"`{misplaced[0]}` is an option for reading: give it to `gpufpm.read` or "
            "`gpufpm.scan`, and pass the result as the data"
        )
    return checked(keywords, table, what)


def check_resources(keywords: Mapping[str, Any]) -> Resources:
    return Resources(**checked(keywords, RESOURCES, "for running"))


def check_options(keywords: Mapping[str, Any]) -> Options:
    """Check all that can be checked without the data, with `auto` resolved."""
    options = Options(**checked_for_a_run(keywords, FOR_MINE, "for mining"))
    _check_together(options)
    return replace(options, algorithm="eclat") if options.algorithm == "auto" else options


def _check_together(options: Options) -> None:
    thresholds = (options.min_support is not None) + (options.min_count is not None)
    if thresholds == 2:
        raise OptionError("give `min_support` or `min_count`, not both")
    thresholds += options.min_customers is not None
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
    require_plain_target(options.target, options.level, options.across)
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
