"""The options that select rows, for `find_rules` and `filter` alike."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import field, fields
from typing import Any

from gpufpm.columns import COUNTS, MEASURES, column_named
from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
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
    SWITCH,
    Heading,
    Option,
    Table,
    checked,
    declared,
    only,
    option,
    without,
)
from gpufpm.options.mining import MINING, Items, Keywords, checked_for_a_run
from gpufpm.options.targets import TargetName

CORRECTIONS = ("holm", "bh")
TEST_COLUMNS = ("p_value", "adjusted_p_value")
RULE_COLUMNS = (*MEASURES, *COUNTS, *TEST_COLUMNS, "improvement", "adjusted_lift")
"""The columns of numbers that rules have, or gain when an option names them."""
VALUE_COLUMNS = ("value", "consequent_value")
"""Those that rules have if their baskets have values."""
_OF_BASKETS = (*VALUE_COLUMNS, "customers")
CONTROLS = ("size", "group")


class RuleKeywords(Keywords, total=False):
    """The options beside `min_confidence`, as a caller gives them. None means the default."""

    max_count: int | None
    max_support: float | None
    max_confidence: float | None
    min_lift: float | None
    max_lift: float | None
    min_leverage: float | None
    max_leverage: float | None
    min_conviction: float | None
    max_conviction: float | None
    min_zhangs_metric: float | None
    max_zhangs_metric: float | None
    min_jaccard: float | None
    max_jaccard: float | None
    min_certainty: float | None
    max_certainty: float | None
    min_kulczynski: float | None
    max_kulczynski: float | None
    min_adjusted_lift: float | None
    max_adjusted_lift: float | None
    max_customers: int | None
    min_value: float | None
    max_value: float | None
    min_consequent_value: float | None
    max_consequent_value: float | None
    antecedent: Items
    consequent: Items
    antecedent_includes: Items
    consequent_includes: Items
    max_antecedent_len: int | None
    max_consequent_len: int | None
    prune: bool | None
    min_improvement: float | None
    significant: float | None
    control_for: str | None
    p_values: bool | None
    correction: str | None
    max_p_value: float | None
    top: int | None
    by: str | None
    data: Any


def _side(name: str, value: Any) -> tuple[Hashable, ...]:
    if not (labels := several(name, value)):
        raise OptionError(f"`{name}` names no item, so no rule is possible; leave it out")
    return labels


def _correction(name: str, value: Any) -> str:
    if (choice := str(value).strip().lower()) not in CORRECTIONS:
        raise OptionError(f"`{name}` is 'holm' or 'bh' (Benjamini-Hochberg), not {value!r}")
    return choice


def _level(name: str, value: Any) -> float:
    if not is_number(value) or not 0 < value < 1:
        raise OptionError(f"`{name}` is a level between 0 and 1, such as 0.05, not {value!r}")
    return float(value)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise OptionError(f"`{name}` is text to look for in the labels, not {value!r}")
    return value


@frozen(kw_only=True)
class Criteria:
    """Which rows are wanted. The options declared here are those of rules alone."""

    floors: Mapping[str, float] = field(default_factory=dict)
    ceilings: Mapping[str, float] = field(default_factory=dict)
    """The lowest and highest values, by column."""
    min_len: int = 1
    max_len: int | None = None
    include: tuple[Hashable, ...] = ()
    exclude: tuple[Hashable, ...] = ()
    search: str | None = None
    target: TargetName | None = None
    starts_with: tuple[Hashable, ...] = ()
    ends_with: tuple[Hashable, ...] = ()
    max_event_len: int | None = None
    repeats: bool = True
    antecedent: tuple[Hashable, ...] | None = option(
        _side, "ITEM...", Heading.SIDES, "The items that may stand on the left."
    )
    consequent: tuple[Hashable, ...] | None = option(
        _side, "ITEM...", Heading.SIDES, "The items that may stand on the right."
    )
    antecedent_includes: tuple[Hashable, ...] = option(
        several, "ITEM...", Heading.SIDES, "Items that must stand on the left.", default=()
    )
    consequent_includes: tuple[Hashable, ...] = option(
        several, "ITEM...", Heading.SIDES, "Items that must stand on the right.", default=()
    )
    max_antecedent_len: int | None = option(
        positive_integer, "N", Heading.SIDES, "The most items on the left."
    )
    max_consequent_len: int | None = option(
        positive_integer, "N", Heading.SIDES, "The most items on the right."
    )
    prune: bool = option(
        switch,
        SWITCH,
        Heading.RANKING,
        "Keep the rules that beat every shorter rule.",
        default=False,
    )
    significant: float | None = option(
        _level,
        "X",
        Heading.TESTS,
        "Keep rules in which each item on the left is significant at this level, such as 0.05.",
    )
    control_for: str | None = option(
        one_of(CONTROLS), CONTROLS, Heading.TESTS, "Compare only baskets of one size or group."
    )
    p_values: bool = option(
        switch, SWITCH, Heading.TESTS, "Add a p-value to each rule.", default=False
    )
    correction: str | None = option(
        _correction, CORRECTIONS, Heading.TESTS, "Adjust the p-values: Holm or Benjamini-Hochberg."
    )
    max_p_value: float | None = None
    """Apart from the ceilings, since it applies to the adjusted value if there is one."""
    top: int | None = None
    by: str | None = None
    ties: bool = True
    data: Any = option(
        anything, NO_FLAG, Heading.RUNNING, "The baskets that loaded itemsets came from."
    )

    def names(self, column: str) -> bool:
        return column in (*self.floors, *self.ceilings, self.by)

    def require_control(self, is_controlled: bool) -> None:
        if self.names("adjusted_lift") and not is_controlled:
            raise OptionError("there is no adjusted_lift without `control_for`")

    @property
    def names_a_value(self) -> bool:
        return any(map(self.names, VALUE_COLUMNS))

    @property
    def names_a_column_of_baskets(self) -> bool:
        """Whether it selects by a column that takes a pass over the baskets."""
        return any(map(self.names, (*_OF_BASKETS, "adjusted_lift")))

    @property
    def corrects(self) -> bool:
        """Whether it needs to know how many tests there were."""
        return self.correction is not None or self.significant is not None

    @property
    def ranks_rules(self) -> bool:
        """Whether a rule's fate depends on the other rules that are found."""
        return self.top is not None or self.correction == "bh"

    @property
    def keeps_every_test(self) -> bool:
        """Whether the result holds all the rules that a correction would rank."""
        bounds_a_test = self.max_p_value is not None or any(map(self.names, TEST_COLUMNS))
        return self.top is None and not bounds_a_test

    @property
    def least_improvement(self) -> float:
        """`prune` asks for one above 0."""
        above_zero = math.ulp(0.0) if self.prune else -math.inf
        return max(self.floors.get("improvement", -math.inf), above_zero)

    @property
    def against_shorter(self) -> list[str]:
        """The options that drop a rule which is no better than one with a shorter antecedent."""
        given = {
            "prune": self.prune,
            "min_improvement": self.floors.get("improvement", 0) > 0,
            "significant": self.significant is not None,
        }
        return [name for name, is_given in given.items() if is_given]


def bound(name: str, heading: Heading = Heading.MEASURES, help: str = "") -> dict[str, Option]:
    """The option of this name, which is `min_` or `max_` and a column of numbers."""
    end, _, column_name = name.partition("_")
    column = column_named(column_name)
    help = help or f"{'A lower' if end == 'min' else 'An upper'} bound on that column."
    if column.whole:
        return {name: Option(positive_integer, "N", heading, help)}
    return {name: Option(number_within(column.lowest, column.highest), "X", heading, help)}


def _bounds(columns: Iterable[str]) -> dict[str, Option]:
    table: dict[str, Option] = {}
    for name in columns:
        table |= bound(f"min_{name}") | bound(f"max_{name}")
    return table


def ranking(columns: Sequence[str], rows: str, default: str) -> dict[str, Option]:
    """`top` and `by`, for a result with these columns of numbers."""
    return {
        "top": Option(positive_integer, "N", Heading.RANKING, f"Keep so many of the best {rows}."),
        "by": Option(
            one_of(columns), "COLUMN", Heading.RANKING, f"What to rank by (default: {default})."
        ),
    }


MAX_P_VALUE = bound("max_p_value", Heading.TESTS, "The highest p-value, after any correction.")
_OF_SETS = only(MINING, "min_len", "max_len", "include", "exclude", "ties") | {
    "search": Option(_text, "TEXT", Heading.ITEMS, "Text that one of the labels must contain.")
}
OF_ITEMSETS = only(MINING, "target", "top_k")
OF_RULES = declared(Criteria)
"""What a filter of each kind takes beside the options of all filters."""
RULES = {
    **bound("min_confidence", help="The least confidence; this is required."),
    **without(_bounds([*MEASURES, *VALUE_COLUMNS]), "min_support", "min_confidence"),
    **bound("min_lift", help="The least lift; 1 means no association."),
    **_bounds(["adjusted_lift"]),
    **bound("max_count"),
    **bound("max_customers", help="The most customers."),
    **ranking([*RULE_COLUMNS, *_OF_BASKETS], "rules", "confidence"),
    **OF_RULES,
    **bound("min_improvement", Heading.RANKING, "The least gain in confidence over shorter rules."),
    **MAX_P_VALUE,
}
"""The options of `find_rules` beside those of mining."""


def check_rule_options(keywords: Mapping[str, Any]) -> tuple[Criteria, dict[str, Any]]:
    """Check all that can be checked without the data. Also returns the mining options."""
    given = checked_for_a_run(keywords, MINING | RULES, "for rules")
    if "min_confidence" not in given:
        raise OptionError("give `min_confidence`; 0 keeps every rule")
    _check_ranges(given)
    if given.get("by") == "adjusted_p_value" and "correction" not in given:
        raise OptionError("there is no adjusted_p_value without a `correction`")
    for_mining = {name: given.pop(name) for name in MINING if name in given}
    if "ties" in for_mining and ("top" in given or "top_k" not in for_mining):
        given["ties"] = for_mining["ties"] if "top_k" in for_mining else for_mining.pop("ties")
    criteria = _criteria(given, [*RULE_COLUMNS, *_OF_BASKETS])
    criteria.require_control(criteria.control_for is not None)
    return criteria, for_mining


def check_filter(
    keywords: Mapping[str, Any], columns: Sequence[str], own: Table, kind: str
) -> Criteria:
    """The options of `filter`, on a result with these columns of numbers and options of its own."""
    table = {**_bounds(columns), **_OF_SETS, **ranking(columns, kind, columns[0]), **own}
    given = checked(keywords, table, f"for a filter of {kind}")
    if "top_k" in given and given.setdefault("top", top_k := given.pop("top_k")) != top_k:
        raise OptionError("give `top_k` or `top`, not both")
    _check_ranges(given)
    return _criteria(given, columns)


def _criteria(given: dict[str, Any], columns: Sequence[str]) -> Criteria:
    if "by" in given and "top" not in given:
        raise OptionError("`by` names the measure for `top`: give `top` too")
    if not given.get("ties", True) and "top" not in given:
        raise OptionError("`ties` settles the last place of `top` or `top_k`: give one of them too")
    plain = {each.name: given.pop(each.name) for each in fields(Criteria) if each.name in given}
    floors, ceilings = (
        {name: given[end + name] for name in columns if end + name in given}
        for end in ("min_", "max_")
    )
    named = {*floors, *ceilings, plain.get("by")}
    if {"correction", "max_p_value"} & plain.keys() or named & {*TEST_COLUMNS}:
        plain["p_values"] = True
    return Criteria(floors=floors, ceilings=ceilings, **plain)


def _check_ranges(given: Mapping[str, Any]) -> None:
    for name, lowest in given.items():
        opposite = "max_" + name.removeprefix("min_")
        if name.startswith("min_") and lowest > given.get(opposite, lowest):
            raise OptionError(f"`{name}` ({lowest}) exceeds `{opposite}` ({given[opposite]})")
