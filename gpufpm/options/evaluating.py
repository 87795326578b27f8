"""The options of `recommend` and `evaluate`."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from typing import Any

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.options.checks import Check, positive_integer, several
from gpufpm.options.declaring import Heading, Option, without
from gpufpm.options.mining import MINING, check_options, checked_for_a_run
from gpufpm.options.selecting import RULES, check_rule_options

LISTED = ("min_support", "min_count", "min_confidence")
"""The thresholds of which `evaluate` tries several values."""


def _each(check: Check) -> Check:
    def check_each(name: str, given: Any) -> list[Any]:
        if not (values := several(name, given)):
            raise OptionError(f"`{name}` is an empty list: give one value or more")
        return list(dict.fromkeys(check(name, value) for value in values))

    return check_each


def _repeatable(option: Option) -> Option:
    return option._replace(check=_each(option.check), takes=f"{option.takes}...")


OFFERS = {
    "top": Option(positive_integer, "N", Heading.RANKING, "The most items to offer a cart."),
    "by": RULES["by"],
}
_OF_RULES = without(MINING | RULES, "data")
EVALUATING = _OF_RULES | {name: _repeatable(_OF_RULES[name]) for name in LISTED} | OFFERS


@frozen
class Grid:
    """The calls of `find_rules` that an evaluation stands for."""

    settings: list[dict[str, Any]]
    """The thresholds of each. Those of one support follow each other."""
    shared: dict[str, Any]
    """The other options."""
    top: int
    by: str
    is_nested: bool
    """Whether higher thresholds give just those rules of lower ones that meet them."""

    @property
    def lowest(self) -> dict[str, Any]:
        return {name: min(each[name] for each in self.settings) for name in self.settings[0]}


def check_evaluate_options(keywords: Mapping[str, Any]) -> Grid:
    shared = checked_for_a_run(keywords, EVALUATING, "for evaluating")
    top, by = shared.pop("top", 5), shared.pop("by", "confidence")
    lists = {name: shared.pop(name) for name in LISTED if name in shared}
    settings = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    for setting in settings:
        criteria, for_mining = check_rule_options(shared | setting)
        mining = check_options(for_mining)
    is_nested = not (criteria.ranks_rules or mining.top_k or mining.target == "maximal")
    return Grid(settings, shared, top, by, is_nested)
