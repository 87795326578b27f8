"""The counts of the subsets of some itemsets: from their data, or else from the itemsets."""

from __future__ import annotations

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.itemsets import CountSets, Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.set_index import SetIndex
from gpufpm.options.targets import TARGETS
from gpufpm.rules.bitmaps import ItemBitmaps, lowest_bit

_CLOSED_SETS_AT_ONCE = 1 << 12
_QUERIES_AT_ONCE = 1 << 12


def index_of(itemsets: Itemsets, recount: CountSets | None) -> SetIndex:
    """`recount` counts in their data, if that is at hand."""
    sizes = itemsets.run.transactions, len(itemsets.labels)
    recount = recount or _counter_without_data(itemsets)
    return SetIndex(itemsets.sets, itemsets.counts, *sizes, recount)


def _counter_without_data(itemsets: Itemsets) -> CountSets:
    """Derives the counts that `itemsets` determine, and refuses the others."""
    run = itemsets.run
    # A set has the count of its closure, which must not have been filtered out.
    complete = run.found == len(itemsets) and not run.include
    has_closures = complete and TARGETS[run.target].gives_every_count

    def count(sets: Jagged) -> Array:
        if has_closures and sets.lengths.min() >= run.min_len:
            return _counts_of_closures(itemsets, sets)
        shortest = sets.take(np.array([sets.lengths.argmin()]))
        raise InputError(
            f"the rules need the count of {list(itemsets.labels.decode(shortest)[0])}, which "
            "this result does not give: pass the baskets that it came from as `data`"
        )

    return count


def _counts_of_closures(closed: Itemsets, sets: Jagged) -> Array:
    """For each set, the count of the most frequent closed set that holds it."""
    order = np.argsort(-closed.counts)
    counts = np.zeros(len(sets), np.int64)
    for start in range(0, len(order), _CLOSED_SETS_AT_ONCE):
        open_rows = np.flatnonzero(counts == 0)
        if not len(open_rows):
            break
        block = order[start : start + _CLOSED_SETS_AT_ONCE]
        holders = ItemBitmaps(closed.sets.take(block), len(closed.labels))
        for first in range(0, len(open_rows), _QUERIES_AT_ONCE):
            rows = open_rows[first : first + _QUERIES_AT_ONCE]
            bitmaps = holders.holding(sets.take(rows))
            held = np.flatnonzero(bitmaps.any(axis=1))
            word = (bitmaps != 0).argmax(axis=1)[held]
            counts[rows[held]] = closed.counts[block[64 * word + lowest_bit(bitmaps[held, word])]]
    return counts
