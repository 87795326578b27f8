"""Which rules are more confident than every rule with a part of their antecedent.

Each rule looks down its own antecedent's subsets, the largest first, and stops at the first that
does as well. No rule is compared with the others, so the rules may come in any batches.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpufpm.model.jagged import Array, offsets_of
from gpufpm.rules.packed import Packing, gather
from gpufpm.rules.splits import Splits
from gpufpm.rules.subset_walk import Block, walk
from gpufpm.rules.subsets import Sets, SubsetCounts


@dataclass(frozen=True, kw_only=True)
class _Rivals(Block):
    """Rules with the consequent of another rule and a part of its antecedent."""

    whole_length: int
    wholes: Array
    """Both sides together."""
    rules: Array
    """The number of the rule that each challenges."""


def without_redundant(
    blocks: Sequence[Splits], subsets: SubsetCounts, step_words: int
) -> list[Splits]:
    if not blocks:
        return []
    packing = subsets.packing
    firsts = offsets_of([len(block) for block in blocks])
    # Unsigned, so that the product of two counts is exact for up to 2**32 baskets.
    both, antecedent, _ = np.hstack([block.counts for block in blocks]).view(np.uint64)
    standing = np.ones(len(both), bool)

    def challenge(group: list[_Rivals]) -> list[_Rivals]:
        rivals = [_shortened(block.where(standing[block.rules]), packing) for block in group]
        wanted = [Sets(block.whole_length, block.wholes) for block in rivals]
        wanted += [Sets(block.length, block.antecedents) for block in rivals]
        counts = [found.view(np.uint64) for found in subsets.of(wanted)]
        for block, above, below in zip(rivals, counts, counts[len(rivals) :], strict=False):
            as_good = above * antecedent[block.rules] >= both[block.rules] * below
            standing[block.rules[as_good]] = False
        return [block.where(standing[block.rules]) for block in rivals]

    roots = [_itself(block, first, packing) for block, first in zip(blocks, firsts, strict=False)]
    for _ in walk(roots, challenge, step_words):
        pass
    masks = np.split(standing, firsts[1:-1])
    return [block.where(mask) for block, mask in zip(blocks, masks, strict=True)]


def _itself(splits: Splits, first: int, packing: Packing) -> _Rivals:
    antecedents = packing.unpack(splits.antecedents, splits.length)
    wholes = np.hstack([antecedents, packing.unpack(splits.consequents, splits.consequent_length)])
    wholes.sort()
    return _Rivals(
        length=splits.length,
        antecedents=splits.antecedents,
        first_free=np.zeros(len(splits), np.int64),
        whole_length=wholes.shape[1],
        wholes=packing.pack(wholes),
        rules=first + np.arange(len(splits)),
    )


def _shortened(rivals: _Rivals, packing: Packing) -> _Rivals:
    columns, positions = rivals.departures()
    items = packing.items(rivals.antecedents, columns, positions)
    antecedents = gather(rivals.antecedents, columns)
    wholes = gather(rivals.wholes, columns)
    in_whole = (packing.unpack(wholes, rivals.whole_length) == items[:, None]).argmax(axis=1)
    return _Rivals(
        length=rivals.length - 1,
        antecedents=packing.without(antecedents, rivals.length, positions),
        first_free=positions,
        whole_length=rivals.whole_length - 1,
        wholes=packing.without(wholes, rivals.whole_length, in_whole),
        rules=rivals.rules[columns],
    )
