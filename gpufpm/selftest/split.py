"""The kernel that splits itemsets into the sides of rules."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.set_index import SetIndex
from gpufpm.opencl.device import Device
from gpufpm.options.selecting import Criteria
from gpufpm.rules.device_splits import Splitter
from gpufpm.rules.sides import Sides
from gpufpm.selftest import expect

_ITEMS = 7


def check(device: Device, _: int) -> None:
    """Every subset of some items, whose count falls with each item by a factor of its own."""
    sets = [items for size in range(1, _ITEMS + 1) for items in combinations(range(_ITEMS), size)]
    counts = np.array([2 ** (30 - sum(items) - len(items)) for items in sets])
    index = SetIndex(Jagged.from_lists(sets), counts, 2**30, _ITEMS)
    sides = Sides(Labels(range(_ITEMS)), Criteria(max_antecedent_len=4))
    splitter = Splitter(device, index, sides, only_generators=False)
    shares, floors = np.array_split(np.arange(_ITEMS, len(sets)), 3), {"confidence": 2.0**-9}
    found = [
        (count, sets[antecedent], sets[consequent])
        for splits in splitter.splits(shares, lambda: floors, quota=50)
        for count, antecedent, consequent in zip(*splits[:3], strict=True)
    ]
    known = [
        (count, antecedent, consequent)
        for whole, count in zip(sets, counts, strict=True)
        for size in range(1, min(len(whole), 5))
        for antecedent in combinations(whole, size)
        for consequent in [tuple(item for item in whole if item not in antecedent)]
        if sum(consequent) + len(consequent) <= 9
    ]
    expect(sorted(found) == sorted(known), "wrong rules were found")
