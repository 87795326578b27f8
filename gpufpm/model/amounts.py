"""What items are worth, in whole numbers of a unit, so that sums are the same in any order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.arrow import from_numpy
from gpufpm.model.jagged import Array, Jagged
from gpufpm.pickles import stable_pickle

if TYPE_CHECKING:
    import pyarrow as pa

_DIGITS = 15  # those that a float keeps
_MOST_DECIMALS = 22  # a float holds no higher power of ten exactly
_MOST_UNITS = 2.0**62
_NOISE = 2.0**-50  # relative: the error of a product of a few floats
_SAMPLE = 1000


@stable_pickle
@frozen(eq=False)
class Amounts:
    """For each item in each basket, its value as int64 units of `10 ** -decimals`."""

    units: Jagged
    decimals: int

    @classmethod
    def of(cls, values: Jagged, weights: Array | None) -> Amounts:
        """From floats. `weights` are those of the rows."""
        repeats = None if weights is None else np.repeat(weights, values.lengths)
        decimals = decimals_for(values.values, repeats)
        return cls(Jagged(in_units(values.values, decimals), values.offsets), decimals)

    @classmethod
    def concatenate(cls, parts: Sequence[Amounts], weights: Array | None) -> Amounts:
        return cls.of(Jagged.concatenate([part.floats() for part in parts]), weights)

    def __getitem__(self, rows: slice) -> Amounts:
        return Amounts(self.units.slice(rows.start, rows.stop), self.decimals)

    @property
    def nbytes(self) -> int:
        return self.units.nbytes

    def take(self, rows: Array) -> Amounts:
        return Amounts(self.units.take(rows), self.decimals)

    def floats(self) -> Jagged:
        return Jagged(self.worth(self.units.values), self.units.offsets)

    def to_numpy(self) -> Array:
        """For each row, a tuple of floats."""
        return np.fromiter(self.floats().tuples(), object, len(self.units))

    def to_arrow(self) -> pa.Array:
        import pyarrow as pa

        floats = self.floats()
        return pa.LargeListArray.from_arrays(from_numpy(floats.offsets), from_numpy(floats.values))

    def totals(self) -> Array:
        """Of each row, as floats."""
        return self.worth(self.units.row_sums(self.units.values))

    def worth(self, units: Array) -> Array:
        """Sums of units as floats."""
        return units / 10.0**self.decimals


SumValues = Callable[[Jagged], Amounts]
"""For each item of each row of codes, its value in all the baskets that hold the whole row."""


def decimals_for(values: Array, repeats: Array | None) -> int:
    """The fewest that state every value, or else the most with which no sum can overflow."""
    return decimals_from(survey(values, repeats))


def survey(values: Array, repeats: Array | None) -> Array:
    """What decides the unit, in a form that adds up over the parts of the data.

    It is the sum of the sizes, then a flag for each number of decimals that is too small to state
    the values, and one for each that is too large for a float.
    """
    sizes = np.abs(values)
    total = sizes.sum() if repeats is None else (sizes * np.maximum(repeats, 1)).sum()
    if not total < _MOST_UNITS:
        sizes = sizes[:0]
    needed, choices = 0, np.arange(_MOST_DECIMALS)
    for some in sizes[:_SAMPLE], sizes:
        while needed < _MOST_DECIMALS and not _are_whole(some * 10.0**needed):
            needed += 1
    too_large = sizes.max(initial=0) * 10.0 ** (choices + 1) > 10.0**_DIGITS
    return np.concatenate([[total], choices < needed, too_large])


def decimals_from(surveyed: Array) -> int:
    total, (too_small, too_large) = surveyed[0], np.split(surveyed[1:] > 0, 2)
    if not total < _MOST_UNITS:
        raise InputError(
            f"the values add up to more than {_MOST_UNITS:.1e}, which is the limit; give them in "
            "a larger unit"
        )
    fitting = total * 10.0 ** np.arange(1, _MOST_DECIMALS + 1) < _MOST_UNITS
    return int((too_small & ~too_large & fitting).sum())


def in_units(values: Array, decimals: int) -> Array:
    units: Array = np.rint(values * 10.0**decimals).astype(np.int64)
    return units


def _are_whole(sizes: Array) -> bool:
    return bool((np.abs(sizes - np.rint(sizes)) <= _NOISE * sizes).all())
