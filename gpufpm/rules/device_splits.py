"""Itemsets split into the sides of rules by kernels/split.cl."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gpufpm.errors import AllocationError
from gpufpm.model.jagged import Array, offsets_of
from gpufpm.model.packed import gather
from gpufpm.model.set_index import SetIndex
from gpufpm.opencl.choice import result_device, trusted
from gpufpm.opencl.device import Device
from gpufpm.opencl.shaped import download, shaped_program, upload
from gpufpm.rules.measures import Counts, meet_floors
from gpufpm.rules.sides import Sides

LONGEST = 16
"""The items in an itemset that the kernel splits. All its rules must fit in a worker's region."""
_DEVICE_KINDS = ("cpu",)  # each load waits for the one before, and the host needs every rule
_WORTH_A_KERNEL = 1 << 21  # splits, which take the host about as long as the kernel takes to load
_SPLITS_A_CEILING = 64  # finding the ceiling of one count takes about as long as so many
_STEPS_A_LAUNCH = 1 << 22
_WORKER = np.dtype([(name, np.int64) for name in ("next", "stop", "written", "tried")])
_COLUMN_TYPES = np.int64, np.int32, np.int32
_IN_ANTECEDENT, _IN_CONSEQUENT = 1, 2


class Splits(NamedTuple):
    """What one worker found in one launch: the count of each rule, and the numbers of its sides."""

    counts: Array
    antecedents: Array
    consequents: Array
    tried: int
    done: float
    """The share of all workers' itemsets that are split by now."""


def splitter_for(
    place: str, index: SetIndex, sides: Sides, only_generators: bool, splits: int
) -> Splitter | None:
    """On a device of the run that names `place`, if it suits and so many splits are worth it."""
    device = result_device(place) if splits > _WORTH_A_KERNEL and index.is_complete else None
    if not device or device.kind not in _DEVICE_KINDS:
        return None
    if splits > _SPLITS_A_CEILING * len(index.distinct_counts) and trusted(device, "split"):
        with suppress(AllocationError):
            return Splitter(device, index, sides, only_generators)
    return None


class Splitter:
    """A complete index on a device. With `only_generators`, no other set is an antecedent."""

    def __init__(
        self, device: Device, index: SetIndex, sides: Sides, only_generators: bool
    ) -> None:
        assert index.links is not None
        self._device, self._index = device, index
        self._program = shaped_program("split.cl", device)
        self.workers = device.multiprocessors
        sets, counts = index.known
        roles = _IN_ANTECEDENT * sides.in_antecedent + _IN_CONSEQUENT * sides.in_consequent
        every = np.arange(len(index))
        wanted = index.are_generators(every) if only_generators else np.ones(len(index), bool)
        arrays = (
            *(sets.offsets, index.links.astype(np.int32, copy=False)),
            *(counts.astype(np.int64, copy=False), gather(roles.astype(np.uint8), sets.values)),
            *(wanted, index.distinct_counts),
        )
        self._tables = (
            *(upload(array, device) for array in arrays),
            len(index.distinct_counts),
            *(min(sides.max_antecedent_len, LONGEST), min(sides.max_consequent_len, LONGEST)),
        )

    def splits(
        self, shares: Sequence[Array], floors: Callable[[], Mapping[str, float]], quota: int
    ) -> Iterator[Splits]:
        """A worker takes each share of the itemsets, and pauses after about `quota` rules.

        Each rule could meet the `floors`, which may rise, with the best of consequents.
        """
        device, roots = self._device, np.concatenate(shares)
        states, edges = np.zeros(len(shares), _WORKER), offsets_of(list(map(len, shares)))
        states["next"], states["stop"] = edges[:-1], edges[1:]
        workers, given = upload(states, device), upload(roots.astype(np.int32), device)
        room = quota + 2 ** int(self._index.lengths(roots).max(initial=0))
        used_floors, tries_to_wait, left = None, 0, len(roots)
        while left:
            if floors() is not used_floors and tries_to_wait <= 0:
                used_floors = floors()
                ceilings = upload(self._ceilings(used_floors), device)
                tries_to_wait = _SPLITS_A_CEILING * len(ceilings)
            columns = [np.empty((len(shares), room), kind) for kind in _COLUMN_TYPES]
            inputs = workers, len(shares), given, *self._tables, ceilings
            with download(device, *columns) as outputs:
                arguments = *inputs, quota, _STEPS_A_LAUNCH, room, *outputs
                self._program.launch("split_itemsets", len(shares), *arguments, group_size=1)
            states = workers.device2host()
            left = int((states["stop"] - states["next"]).sum())
            for worker, (_, _, written, tried) in enumerate(states.tolist()):
                # A few rules are copied, so that they do not keep their whole region in memory.
                counts, antecedents, consequents = (
                    np.array(column[worker, :written], copy=written < quota) for column in columns
                )
                tries_to_wait -= tried
                yield Splits(counts, antecedents, consequents, tried, 1 - left / len(roots))

    def _ceilings(self, floors: Mapping[str, float]) -> Array:
        """For each distinct count of a rule, the highest of an antecedent, by a binary search."""
        counts = self._index.distinct_counts
        transactions = int(counts[-1])  # the count of the empty set
        highest, step = np.arange(len(counts)) - 1, 1 << len(counts).bit_length()
        while step := step // 2:
            trial = np.minimum(highest + step, len(counts) - 1)
            best_case = Counts(counts, gather(counts, trial), counts)
            highest = np.where(meet_floors(best_case, floors, transactions), trial, highest)
        return np.where(highest < 0, 0, gather(counts, highest))
