"""A walk over the subsets of many sets at once, in steps of bounded size.

A step decides on one position, from the last to the first: each set goes on with the item there,
without it, or both ways. So each subset is reached once, and the items still to be decided keep
their positions. Where the sets grow too many, half of them wait until the others are done.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gpufpm.model.jagged import Array, Rows
from gpufpm.model.packed import gather
from gpufpm.model.set_index import BYTES_PER_SET, SetIndex

_STEP_SETS = range(1 << 6, 1 << 17)
_STEP_ITEMS = 1 << 21
_BYTES_PER_ITEM = 8


class Moves(NamedTuple):
    """How the sets of a step go on, by their places in it."""

    keeping: Rows
    """With the item."""
    dropping: Array
    """Without it."""
    shorter: Array
    """What is left of each of those."""

    def owners(self, owners: Array) -> Array:
        """Any value for each set, as the next step has them."""
        return np.concatenate([owners[self.keeping], gather(owners, self.dropping)])

    def sets(self, sets: Array) -> Array:
        return np.concatenate([sets[self.keeping], self.shorter])


Step = Callable[[int, Array, Array], Moves]
"""Takes a position, and the owners and the numbers of sets that are longer than that."""


class Stage(NamedTuple):
    done: float
    """A rough share of the walk."""
    may_forget: bool
    """Whether the index may next forget the sets that the steps so far have named."""


def step_size(longest: int, memory: int) -> int:
    """How many sets a step may take, if the steps at every position are to fit in `memory`."""
    fitting = memory // (max(longest, 1) * (2 * BYTES_PER_SET + _BYTES_PER_ITEM * longest))
    fitting = min(fitting, _STEP_ITEMS // max(longest, 1))
    return min(max(fitting, _STEP_SETS.start), _STEP_SETS.stop)


def walk(index: SetIndex, owners: Array, sets: Array, step: Step, memory: int) -> Iterator[Stage]:
    """Pauses after each step. A subset has the owner of the set that it came from."""
    lengths, known = index.lengths(sets), len(index)
    most = step_size(int(lengths.max(initial=0)), memory)
    for start in range(0, len(sets), most):
        rows = slice(start, start + most)
        index.forget(known, memory)
        for done, may_forget in _walk(index, owners[rows], sets[rows], step, most, memory):
            yield Stage((start + done * len(sets[rows])) / len(sets), may_forget)


def _walk(
    index: SetIndex, owners: Array, sets: Array, step: Step, most: int, memory: int
) -> Iterator[tuple[float, bool]]:
    # Each set joins at its last position, which the first way down passes.
    lengths = index.lengths(sets)
    joining = {}
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        rows = np.flatnonzero(lengths == length)
        joining[length - 1] = gather(owners, rows), gather(sets, rows)
    # A waiting half names only the sets that were known when it began to wait.
    waiting = [(max(joining), owners[:0], sets[:0], 1.0, len(index))]
    done = 0.0
    while waiting:
        first, owners, sets, share, known = waiting.pop()
        index.forget(known, memory)
        for position in range(first, -1, -1):
            if position in joining:
                more_owners, more_sets = joining.pop(position)
                owners, sets = np.append(owners, more_owners), np.append(sets, more_sets)
            while len(sets) > most:
                half, share = len(sets) // 2, share / 2
                waiting.append((position, owners[half:], sets[half:], share, len(index)))
                owners, sets = owners[:half], sets[:half]
            if len(sets):
                moves = step(position, owners, sets)
                if position:
                    owners, sets = moves.owners(owners), moves.sets(sets)
                    yield done, False
        done += share
        yield done, True
