"""Mine only the itemsets that can give a rule with the wanted sides."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpufpm.engines.job import NO_LIMIT
from gpufpm.errors import OptionError
from gpufpm.model.jagged import Array
from gpufpm.query import MiningQuery, Search
from gpufpm.rules.sides import Sides

_MOST_PIVOTS = 8  # each is a search of its own


def narrowed(query: MiningQuery, sides: Sides) -> MiningQuery:
    """Without what no rule can come from."""
    left, right = np.flatnonzero(sides.in_antecedent), np.flatnonzero(sides.in_consequent)
    longest = min(len(left), sides.max_antecedent_len) + min(len(right), sides.max_consequent_len)
    if query.search.top_k is not None:
        query = _with_spared_places(query, sides, longest)
    whole = query.search
    include = np.union1d(whole.include, sides.required)
    max_len = max(min(whole.max_len, longest), whole.min_len)
    if len(include) > max_len or (not sides.limited and longest >= len(left)):
        return query

    # Whether a set is closed or maximal depends on the items that it lacks, so those must stay.
    may_remove = not whole.target.condensed
    useless = np.flatnonzero(~(sides.in_antecedent | sides.in_consequent) & may_remove)

    def search(holding: Array, without: Array) -> Search:
        held = tuple(np.union1d(holding, include).astype(int).tolist())
        return Search(replace(whole, max_len=max_len, include=held), np.union1d(useless, without))

    # A rule holds an item of the smaller side: search for those with the first, then the second...
    pivots = min(left, right, key=len)
    if (
        not 0 < len(pivots) <= (_MOST_PIVOTS if may_remove else 1)
        or not sides.limited
        or len(sides.required)
        or whole.top_k is not None
    ):
        return query.answered_by(search(pivots[:0], pivots[:0]))
    turns = range(len(pivots))
    return query.answered_by(*(search(pivots[turn : turn + 1], pivots[:turn]) for turn in turns))


def _with_spared_places(query: MiningQuery, sides: Sides, longest: int) -> MiningQuery:
    """Keep `top_k` from itemsets that are too short or too long, or lack an item of every rule."""
    allowed = map(np.flatnonzero, (sides.in_antecedent, sides.in_consequent))
    needed = np.concatenate([sides.required, *(side for side in allowed if len(side) == 1)])
    shortest = sum(max(scope.required, 1) for scope in sides.scopes)
    fewest = max(shortest, len({*query.search.include, *needed.tolist()}))
    if fewest > (query.options.max_len or NO_LIMIT):
        raise OptionError(f"a rule with these items has {fewest} or more, which exceeds `max_len`")
    return query.restricted(shortest, longest if longest < len(query.labels) else NO_LIMIT, needed)
