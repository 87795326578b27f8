"""What to tell a user whose rules are too many, or fewer than they would expect."""

from __future__ import annotations

from collections.abc import Iterator

from gpufpm.errors import alternatives, warn
from gpufpm.model.result import Run
from gpufpm.options.selecting import Criteria
from gpufpm.options.targets import TARGETS

_EVERY = "`target='frequent'` has them"


def for_too_many_rules(criteria: Criteria) -> str:
    if criteria.top is not None:
        return alternatives(["set `ties=False`", "rank `by` another measure", *_fewer(criteria)])
    return alternatives([*_fewer(criteria), "set `top`", "use `stream_rules`, which keeps none"])


def for_a_long_search(criteria: Criteria) -> str:
    return alternatives(_fewer(criteria))


def _fewer(criteria: Criteria) -> list[str]:
    """The ways to make a search smaller that are still open, whatever its itemsets came from."""
    lengths = {"consequent": criteria.max_consequent_len, "antecedent": criteria.max_antecedent_len}
    cures = [
        f"{'lower' if longest else 'set'} `max_{side}_len`"
        for side, longest in lengths.items()
        if longest != 1
    ]
    confidence = "`min_confidence` or " if criteria.floors["confidence"] < 1 else ""
    return [*cures, f"choose a higher {confidence}`min_support`"]


def warn_of_losses(run: Run, criteria: Criteria) -> None:
    """Where the choice of itemsets and that of rules together drop what a user would expect."""
    for loss in _losses(run, criteria):
        warn(loss)


def warn_of_lost_rivals(run: Run, criteria: Criteria) -> None:
    """The part of that which concerns a filter too."""
    for loss in _lost_rivals(run, criteria):
        warn(loss)


def _lost_rivals(run: Run, criteria: Criteria) -> Iterator[str]:
    for option in criteria.against_shorter[:1]:
        dropped = f"`{option}` drops rules in favour of shorter ones"
        if TARGETS[run.target].condensed:
            yield f"{dropped}, which `target='{run.target}'` mostly leaves out; {_EVERY}"
        elif run.min_len > 2:
            yield f"{dropped}, which `min_len={run.min_len}` may leave out"


def _losses(run: Run, criteria: Criteria) -> Iterator[str]:
    target, named = TARGETS[run.target], f"`target='{run.target}'`"
    if run.max_len == 1:
        yield "these itemsets were mined with `max_len=1`, and a rule has two items or more"
    if run.top_k and run.min_len == 1 and not run.include:
        yield "single items, which give no rule, take up places of `top_k`: set `min_len=2`"
    if target.minimal:
        yield (
            f"{named} gives no rule of confidence 1, since its two sides together are never a "
            f"generator; {_EVERY}"
        )
    yield from _lost_rivals(run, criteria)
    sides = {
        "antecedent": criteria.antecedent or criteria.max_antecedent_len,
        "consequent": criteria.consequent or criteria.max_consequent_len,
    }
    if target.condensed and all(sides.values()):
        yield (
            f"a rule splits a whole {target.noun}, so with both sides limited, {named} lacks the "
            f"rules within longer sets; {_EVERY}"
        )
    for option in "antecedent", "consequent", "antecedent_includes", "consequent_includes":
        if run.top_k and getattr(criteria, option) and not run.include:
            yield (
                f"`top_k` chooses the commonest itemsets whatever `{option}` says, and few may "
                "suit it: give a threshold and `top` instead, or `include` too"
            )
            break
