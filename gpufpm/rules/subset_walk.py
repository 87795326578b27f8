"""A walk over the subsets of many antecedents, in steps of bounded size.

Items leave an antecedent from left to right, so each subset is reached once. The walk goes level
by level while a level fits in a step, which makes few and large requests for counts, and depth
first beyond that, which bounds its memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from gpufpm.model.jagged import Array, offsets_of, ranges, spans
from gpufpm.model.packed import gather


@dataclass(frozen=True, kw_only=True)
class Block:
    """Packed antecedents of one length. The last axis of every array runs over them."""

    length: int
    antecedents: Array
    first_free: Array
    """The items before this position stay."""

    def __len__(self) -> int:
        return len(self.first_free)

    def where(self, mask: Array) -> Self:
        if mask.all():
            return self
        columns = np.flatnonzero(mask)
        return self._mapped(lambda array: gather(array, columns))

    def slice(self, start: int, stop: int) -> Self:
        return self._mapped(lambda array: array[..., start:stop])

    def departures(self) -> tuple[Array, Array]:
        """Each way for one more item to leave: the antecedent's column and the item's position."""
        ways = self.length - self.first_free
        return np.repeat(np.arange(len(self)), ways), ranges(self.first_free, ways)

    def _mapped(self, change: Callable[[Array], Array]) -> Self:
        arrays = {name: value for name, value in vars(self).items() if np.ndim(value)}
        return replace(self, **{name: change(array) for name, array in arrays.items()})  # type: ignore[arg-type]


B = TypeVar("B", bound=Block)


def walk(
    roots: Sequence[B], step: Callable[[list[B]], list[B]], step_words: int
) -> Iterator[tuple[list[B], float]]:
    """What each step leaves of the next level, and a rough share of the walk that is done."""
    stack: list[tuple[list[B], float]] = []
    blocks, share, done = list(roots), 1.0, 0.0
    while True:
        groups = _groups(blocks, step_words)
        stack += [(group, share / len(groups)) for group in reversed(groups)]
        done += 0 if groups else share
        if not stack:
            return
        group, share = stack.pop()
        blocks = [block for block in step(group) if len(block)]
        yield blocks, done


def _groups(blocks: Sequence[B], most: int) -> list[list[B]]:
    """The blocks that can go on, cut into groups whose next level has at most `most` words."""
    blocks = [block for block in blocks if block.length > 1 and len(block)]
    if not blocks:
        return []
    words = [(block.length - block.first_free) * len(block.antecedents) for block in blocks]
    firsts = offsets_of([len(block) for block in blocks]).tolist()
    return [
        [
            block.slice(max(start - first, 0), stop - first)
            for block, first in zip(blocks, firsts, strict=False)
            if start < first + len(block) and first < stop
        ]
        for start, stop in spans(offsets_of(np.concatenate(words)), most)
    ]
