"""Every way to split the itemsets of a frame into an antecedent and a consequent."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gpufpm.errors import Error
from gpufpm.memory import require_memory
from gpufpm.model.jagged import Array, Jagged

_SPLITS_AT_ONCE = 1 << 18
_BYTES_A_KEY = 256  # a tuple, its row number and its entries in two dictionaries


class MissingSubsetError(Error, KeyError):
    """A frame of itemsets lacks the support of a rule's side."""


class Splits(NamedTuple):
    """Rules as rows of the frame of itemsets."""

    both: Array
    antecedent: Array
    consequent: Array

    def take(self, rows: Array) -> Splits:
        return Splits(*(column[rows] for column in self))


def splits_of(itemsets: Sequence[frozenset[Hashable]]) -> Iterator[Splits]:
    """In batches. Within an itemset, longer antecedents come first."""
    smaller = _one_item_less(itemsets)
    for rows, matrix in smaller.by_length():
        size = matrix.shape[1]
        if size < 2:
            continue
        # Column c of `subsets` lacks the items that the bits of c name, so its mirror image is
        # its complement. Taking items from the last keeps the positions of the others.
        order = np.argsort(np.bitwise_count(np.arange(1 << size)), kind="stable")[1:-1]
        step = max(_SPLITS_AT_ONCE >> size, 1)
        for start in range(0, len(rows), step):
            subsets = rows[start : start + step, None]
            for position in reversed(range(size)):
                subsets = np.hstack([subsets, smaller.values[smaller.offsets[subsets] + position]])
            sides = subsets[:, order].ravel(), subsets[:, ::-1][:, order].ravel()
            yield Splits(subsets[:, 0].repeat(len(order)), *sides)


def _one_item_less(itemsets: Sequence[frozenset[Hashable]]) -> Jagged:
    """For each itemset and each of its items, in one fixed order, the row without that item."""
    needed = sum(_BYTES_A_KEY + 32 * len(items) for items in itemsets)
    require_memory(needed, "an index of the itemsets", "mine with a higher `min_support`")
    labels = list(frozenset().union(*itemsets))
    codes = {label: code for code, label in enumerate(labels)}
    keys = [tuple(sorted(map(codes.__getitem__, items))) for items in itemsets]
    row_of = {(): 0} | {key: row for row, key in enumerate(keys)}  # no rule reads the empty set
    rows: list[int] = []
    try:
        for key in filter(None, keys):
            rows += reversed([row_of[subset] for subset in combinations(key, len(key) - 1)])
    except KeyError as error:
        raise MissingSubsetError(
            f"the frame lacks the support of {[labels[code] for code in error.args[0]]}: give all "
            "frequent itemsets, or pass `support_only=True`"
        ) from None
    return Jagged.from_lengths(np.array(rows, np.intp), list(map(len, keys)))
