"""From a tally of nodes to the number of itemsets of each size."""

from __future__ import annotations

from collections import Counter
from math import comb

from gpufpm.engines.eclat.layout import TALLY_SIDE, Tally
from gpufpm.engines.job import Query
from gpufpm.memory import require_memory


def sizes_of(nodes: Tally, query: Query) -> dict[int, int]:
    """A node has an itemset for each choice among its optional members."""
    most = max((optional for _, optional in nodes), default=0)
    digits = min(most, query.max_len) * min(most, query.max_len * most.bit_length())
    require_memory(digits // 8, "the numbers of itemsets", "set `max_len`")
    sizes: Counter[int] = Counter()
    for (required, optional), number in _telescoped(nodes).items():
        least = max(query.min_len - required, 0)
        ways = number * comb(optional, least)
        for taken in range(least, min(query.max_len - required, optional) + 1):
            sizes[required + taken] += ways
            ways = ways * (optional - taken) // (taken + 1)
    return dict(sorted((+sizes).items()))


def _telescoped(nodes: Tally) -> dict[tuple[int, int], int]:
    """The same itemsets in fewer terms, of which some are negative.

    Requiring a member gives the sets in which it is optional, less those without it. A basket of
    n items gives a node for each number of optional members up to n, and those terms cancel.
    """
    terms: Tally = Counter()
    for (required, optional), number in nodes.items():
        if optional < TALLY_SIDE:
            terms[required, optional] += number
        else:
            terms[required - 1, optional + 1] += number
            terms[required - 1, optional] -= number
    return {term: number for term, number in terms.items() if number}
