"""The steps that select among rules at hand. `find_rules` and `filter` both go through them."""

from __future__ import annotations

import math
from collections.abc import Callable

from gpufpm.errors import OptionError
from gpufpm.model.filtering import Condition, meeting, within
from gpufpm.model.result import R
from gpufpm.model.set_index import SetIndex
from gpufpm.options.selecting import TEST_COLUMNS, Criteria
from gpufpm.rules.from_baskets import needs_baskets_to_test, weakest_items
from gpufpm.rules.shorter_rules import ShorterRules
from gpufpm.rules.significance import counts_of, levels, with_p_values

_ADDED = (*TEST_COLUMNS, "improvement")


class RuleFilter:
    """`subsets` is asked only if an option needs it."""

    def __init__(self, criteria: Criteria, subsets: Callable[[], SetIndex]) -> None:
        self._criteria, self._subsets = criteria, subsets

    def without_weak(self, rules: R) -> R:
        """The rules that hold their own against shorter ones."""
        criteria, least = self._criteria, self._criteria.least_improvement
        is_known = "improvement" in rules.further
        if is_known and least > -math.inf:
            rules = rules.take(rules.further["improvement"] >= least)
        measuring = criteria.names("improvement") and not is_known
        comparing = measuring or (criteria.prune and not is_known)
        # Allowing for customers only raises Fisher's p-values, but strata may lower them.
        level = criteria.significant
        by_fisher = level if rules.run.control_for is None else None
        if comparing or by_fisher is not None:
            sides, n = rules._sets(), rules.run.transactions
            shorter = ShorterRules(sides, counts_of(rules), n, self._subsets())
            if by_fisher is not None:
                shorter.test(levels(rules, by_fisher))
            if comparing:
                improvement = shorter.compare(least, measuring)
                rules = rules._with(improvement=improvement) if measuring else rules
            rules = rules.take(shorter.standing)
        if level is not None and needs_baskets_to_test(rules):
            rules = rules.take(weakest_items(rules) <= levels(rules, level))
        return self._bounded(rules, ("improvement",))

    def tested(self, rules: R) -> R:
        """With their p-values, and without those whose p-value is out of bounds."""
        criteria = self._criteria
        if not criteria.p_values:
            return rules
        rules = with_p_values(rules)
        deciding = "adjusted_p_value" if "adjusted_p_value" in rules.further else "p_value"
        if criteria.names("adjusted_p_value") and deciding == "p_value":
            raise OptionError("there is no adjusted_p_value without a `correction`")
        if criteria.max_p_value is not None:
            rules = rules.take(rules.further[deciding] <= criteria.max_p_value)
        return self._bounded(rules, TEST_COLUMNS)

    def _bounded(self, rules: R, columns: tuple[str, ...]) -> R:
        floors, ceilings = (
            {name: bounds[name] for name in columns if name in bounds}
            for bounds in (self._criteria.floors, self._criteria.ceilings)
        )
        return rules.take(meeting(rules, within(floors, ceilings))) if floors or ceilings else rules


def on_measures(criteria: Criteria) -> list[Condition]:
    """The bounds on every column but those that a `RuleFilter` adds and sees to."""
    floors, ceilings = (
        {name: bound for name, bound in bounds.items() if name not in _ADDED}
        for bounds in (criteria.floors, criteria.ceilings)
    )
    return within(floors, ceilings)
