"""What to tell a user whose rules are too many, or would be only a part of the answer."""

from __future__ import annotations

from gpufpm.errors import OptionError, alternatives
from gpufpm.model.result import Run
from gpufpm.options.mining import Options
from gpufpm.options.selecting import Criteria
from gpufpm.options.targets import TARGETS

_EVERY = "use `target='frequent'`"


def for_too_many_rules(criteria: Criteria) -> str:
    if criteria.top is not None:
        return alternatives(["set `ties=False`", "rank `by` another measure", *_fewer(criteria)])
    return alternatives([*_fewer(criteria), "set `top`", "use `stream_rules`, which keeps none"])


def for_a_long_search(criteria: Criteria) -> str:
    return alternatives(_fewer(criteria))


def _fewer(criteria: Criteria) -> list[str]:
    """The ways to make a search smaller that are still open, whatever its itemsets came from."""
    lengths = {"consequent": criteria.max_consequent_len, "antecedent": criteria.max_antecedent_len}
    suggestions = [
        f"{'lower' if longest else 'set'} `max_{side}_len`"
        for side, longest in lengths.items()
        if longest != 1
    ]
    confidence = "`min_confidence` or " if criteria.floors["confidence"] < 1 else ""
    return [*suggestions, f"choose a higher {confidence}`min_support`"]


def require_whole_answer(mining: Run | Options, criteria: Criteria) -> None:
    """Refuse a choice of itemsets that lacks rules which the criteria ask for."""
    target, named = TARGETS[mining.target], f"`target='{mining.target}'`"
    if mining.max_len == 1:
        raise OptionError("a rule has two items or more, so `max_len` cannot be 1")
    if target.minimal and criteria.ceilings.get("confidence", 1) >= 1:
        raise OptionError(
            f"{named} gives no rule of confidence 1, since its two sides together are never a "
            f"generator: {_EVERY}, or set `max_confidence` below 1"
        )
    left = criteria.antecedent or criteria.max_antecedent_len
    right = criteria.consequent or criteria.max_consequent_len
    require_shorter_rules(mining, criteria, free_consequents=not right)
    if target.condensed and left and right:
        raise OptionError(
            f"a rule splits a whole {target.noun}, so with both sides limited, {named} lacks the "
            f"rules within longer sets: {_EVERY}"
        )


def require_shorter_rules(
    mining: Run | Options, criteria: Criteria, free_consequents: bool = False
) -> None:
    """Refuse to drop rules in favour of shorter ones that these itemsets do not give.

    Closed sets do give a shorter rule, with all that it implies added to its consequent. That
    serves only if consequents are free, which a filter cannot tell.
    """
    if not criteria.against_shorter:
        return
    target = TARGETS[mining.target]
    dropped = f"`{criteria.against_shorter[0]}` drops rules in favour of shorter ones"
    if target.condensed and not (target.gives_every_count and free_consequents):
        freely = ", or give it to `find_rules` with no limit on the consequent"
        raise OptionError(
            f"{dropped}, which `target='{mining.target}'` leaves out: {_EVERY}"
            + (freely if target.gives_every_count else "")
        )
    # `top_k` raises `min_len` to that of the shortest rule with the items that the sides require.
    if mining.min_len > max(2, len(mining.include) + 1 if mining.top_k else 0):
        raise OptionError(
            f"{dropped}, which `min_len={mining.min_len}` leaves out: mine without it, and "
            "`filter` the rules by length afterwards"
        )


def wasted_places(itemsets: int, top_k: int) -> OptionError:
    return OptionError(
        f"{itemsets:,} of the itemsets of `top_k={top_k}` give no rule that the options allow, "
        "and took the places of others: use a threshold with `top` and `by='count'` instead, or "
        "give `top_k` to `find_rules` with the data and at most one item named for a side"
    )
