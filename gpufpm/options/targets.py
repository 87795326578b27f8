"""What each target means. Other code asks a target what it needs, and never looks at its name."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpufpm.frozen import frozen

TargetName = Literal["frequent", "closed", "maximal", "generators"]


@frozen
class Target:
    """Which of the frequent itemsets are wanted."""

    name: TargetName
    noun: str
    """One of its itemsets, for people to read."""
    condensed: bool = False
    """A superset can absorb a set. So a search must see whole rows, no item may be left out
    to save work, and an item that is in every row is in every set."""
    depends_on_threshold: bool = False
    """Any frequent superset absorbs, so a search cannot raise its threshold to find the best."""
    minimal: bool = False
    """A subset of the same count rules a set out. A search may find more, to be filtered."""

    @property
    def keeps_all(self) -> bool:
        """Whether it is every frequent set, which can be counted far faster than listed."""
        return not (self.condensed or self.minimal)

    @property
    def gives_every_count(self) -> bool:
        """Whether a complete result tells the counts of the frequent sets that it leaves out."""
        return self.condensed and not self.depends_on_threshold

    def absorbing(self, counts: NDArray[Any], min_count: int) -> NDArray[Any]:
        """For sets of these counts, the least count of a superset that absorbs them."""
        return np.full_like(counts, min_count) if self.depends_on_threshold else counts


FREQUENT = Target("frequent", "frequent itemset")
CLOSED = Target("closed", "closed itemset", condensed=True)
MAXIMAL = Target("maximal", "maximal itemset", condensed=True, depends_on_threshold=True)
GENERATORS = Target("generators", "generator", minimal=True)
TARGETS = {target.name: target for target in (FREQUENT, CLOSED, MAXIMAL, GENERATORS)}
