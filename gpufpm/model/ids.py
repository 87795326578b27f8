"""What baskets are called: their keys in the long layout, or else their positions."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.arrow import from_numpy, from_objects
from gpufpm.model.jagged import Array
from gpufpm.pickles import stable_pickle

if TYPE_CHECKING:
    import pyarrow as pa


@stable_pickle
@frozen(eq=False)
class Positions:
    """Where baskets stood in the data that was read. A range takes no memory."""

    places: range | Array

    def __getitem__(self, rows: slice) -> Positions:
        return Positions(self.places[rows])

    @property
    def nbytes(self) -> int:
        return 0 if isinstance(self.places, range) else self.places.nbytes

    def take(self, rows: Array) -> Positions:
        places = self.places
        if isinstance(places, range):
            return Positions(np.where(rows < 0, places.stop, places.start) + rows.astype(np.int64))
        return Positions(places.take(rows))

    def to_numpy(self) -> Array:
        places = self.places
        return np.arange(places.start, places.stop) if isinstance(places, range) else places.copy()

    def to_arrow(self) -> pa.Array:
        return from_numpy(self.to_numpy())


@stable_pickle
@frozen(eq=False)
class KeyColumns:
    """Keys stay in Arrow until they are asked for. Several columns are the fields of a struct."""

    keys: pa.Array

    def __getitem__(self, rows: slice) -> KeyColumns:
        return KeyColumns(self.keys[rows])

    @property
    def nbytes(self) -> int:
        return int(self.keys.nbytes)

    def take(self, rows: Array) -> KeyColumns:
        return KeyColumns(self.keys.take(from_numpy(rows % max(len(self.keys), 1))))

    def to_numpy(self) -> Array:
        keys = self.keys.to_pylist()
        if self.keys.type.num_fields:
            return np.fromiter((tuple(key.values()) for key in keys), object, len(keys))
        whole = self.keys.type == "int64" and not self.keys.null_count
        return np.fromiter(keys, np.int64 if whole else object, len(keys))

    def to_arrow(self) -> pa.Array:
        return self.keys


Ids = Positions | KeyColumns


def joined_ids(parts: Sequence[Ids]) -> Ids:
    places = [part.places for part in parts if isinstance(part, Positions)]
    if len(places) == len(parts):
        runs = [each for each in places if isinstance(each, range)]
        if len(runs) == len(parts) and all(
            one.stop == other.start for one, other in pairwise(runs)
        ):
            return Positions(range(runs[0].start, runs[-1].stop))
        return Positions(np.concatenate([part.to_numpy() for part in parts]))
    import pyarrow as pa

    keys = [part.to_arrow() for part in parts]
    if len({each.type for each in keys}) > 1:
        return KeyColumns(from_objects([str(key) for part in parts for key in part.to_numpy()]))
    return KeyColumns(pa.concat_arrays(keys))
