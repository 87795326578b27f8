"""The p-values of rules, and their correction for the family of tests of their run."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from gpufpm.errors import InputError, OptionError
from gpufpm.model.families import Family, ListFamily, SearchFamily
from gpufpm.model.jagged import Array
from gpufpm.model.result import R, Result, Run
from gpufpm.rules import from_baskets
from gpufpm.rules.measures import Counts
from gpufpm.statistics.corrections import BenjaminiHochberg, adjusted, bonferroni
from gpufpm.statistics.fisher import fisher


def counts_of(rules: Result) -> Counts:
    return Counts(*map(rules._numbers, ("count", "antecedent_count", "consequent_count")))


def with_p_values(rules: R) -> R:
    if "p_value" in rules.further:
        return rules
    if from_baskets.needs_baskets_to_test(rules):
        return rules._with(p_value=from_baskets.p_values(rules))
    return rules._with(p_value=fisher(*counts_of(rules), rules.run.transactions))


def require_family(run: Run) -> Family:
    if run.tests is None:
        raise InputError(
            "these rules do not say how many tests there were, so they take no new correction: "
            "find them again, or give them to `measure_rules` with their baskets or with new ones"
        )
    return run.tests


def levels(rules: Result, level: float) -> Array:
    """Each rule's share of a level, for the tests of the items of its antecedent."""
    # Only between two single items are those tests the same for a rule and its reverse.
    left, right = rules._sets()
    copies = np.where(left.lengths + right.lengths == 2, 1, _directions(rules))
    shares: Array = level / (_multipliers(rules) * copies)
    return shares


def needs_every_rule(rules: Result, method: str) -> bool:
    """Whether an adjusted p-value depends on the other rules of the run.

    In a search, Holm's method stops at its first step. The later ones would add little, and would
    make a rule's value depend on which others are at hand.
    """
    return method == "bh" or isinstance(rules.run.tests, ListFamily)


def ranking(batches: Iterable[Result], family: SearchFamily) -> BenjaminiHochberg:
    """For the rules of a search that come in batches."""
    products = (with_p_values(rules).further["p_value"] * _multipliers(rules) for rules in batches)
    return BenjaminiHochberg(products, family.directions)


def is_whole(rules: Result) -> bool:
    return len(rules) in (0, rules.run.found)


def corrected(
    rules: R, method: str, rank_all: Callable[[], BenjaminiHochberg | None] | None = None
) -> R:
    """With `p_value` and `adjusted_p_value`. `rank_all` stands in for the run's other rules."""
    if rules.run.correction == method and "adjusted_p_value" in rules.further:
        return rules
    multipliers, family = _multipliers(rules), rules.run.tests
    ranked = rank_all() if rank_all and method == "bh" else None
    if needs_every_rule(rules, method) and not (ranked or is_whole(rules)):
        raise OptionError(
            f"`correction='{method}'` ranks each rule among all those of its run, and these may "
            "be only a part of them: give it to the call that finds or measures the rules, or to "
            "their first `filter`"
        )
    rules = with_p_values(rules)
    p_values = rules.further["p_value"]
    if not isinstance(family, SearchFamily):
        values = adjusted(method, p_values, multipliers)
    elif method == "bh":
        values = (ranked or ranking([rules], family))(p_values, multipliers)
    else:
        values = bonferroni(p_values, multipliers)
    return rules._with(adjusted_p_value=values)._with_run(correction=method)


def _multipliers(rules: Result) -> Array:
    """Of the test of each rule's two sides, which has the share of its reverse too."""
    if not len(rules):
        return np.empty(0)
    family = require_family(rules.run)
    if isinstance(family, ListFamily):
        return np.full(len(rules), float(max(family.rules, len(rules))))
    (left, right), counts = rules._sets(), counts_of(rules)
    lengths = left.lengths, right.lengths
    return family.of_rules(lengths, (counts.antecedent, counts.consequent)) / family.directions


def _directions(rules: Result) -> int:
    return rules.run.tests.directions if isinstance(rules.run.tests, SearchFamily) else 1
