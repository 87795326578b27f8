"""The carts that `recommend` is given, in the codes of the rules."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.arrow import from_objects
from gpufpm.model.catalog import NONE, Catalog
from gpufpm.model.ids import Ids, KeyColumns
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result
from gpufpm.model.steps import Steps
from gpufpm.options.catalog import ALL_LEVELS
from gpufpm.reading.entries import Entries, clean_label
from gpufpm.reading.reader import read

if TYPE_CHECKING:
    import pandas as pd

_PLAIN = (str, int, np.integer)


class Carts(NamedTuple):
    rows: Jagged
    """Of indices into `labels`."""
    labels: Sequence[Hashable]
    catalog: Catalog | None
    origins: Ids | None = None
    steps: Steps = ()
    are_plain: bool = False
    """Whether they came as lists of text or integers."""

    @classmethod
    def of(cls, data: Any, rules: Result) -> Carts:
        """If they have no catalog, that of the rules serves."""
        if _are_plain(data):
            entries = Entries.from_lists(data)
            labels = list(map(clean_label, entries.labels))
            carts = cls(entries.rows, labels, rules.labels.catalog, are_plain=True)
        else:
            carts = _read(data, rules.labels.catalog)
        if rules.run.level is not None:
            carts._require_level(rules.run.level)
        elif carts.catalog is None:
            require_names(rules, carts.labels, "the carts", may_be_names=not carts.steps)
        return carts

    def coded(self, labels: Labels) -> Jagged:
        """The codes among `labels` of each cart's items and of the categories that hold them."""
        return in_codes(self.rows, implied_codes(self.labels, self.catalog, labels))

    def _require_level(self, level: str) -> None:
        if self.catalog and self.catalog.levels:
            if level != ALL_LEVELS:
                self.catalog.level(level, "level")
        elif self.labels and not any("=" in str(label) for label in self.labels):
            raise InputError(
                f"these rules were found with `level={level!r}`, and the categories of items such "
                f"as {self.labels[0]!r} are unknown: read the carts with `catalog` and `levels`"
            )


def require_names(
    rules: Result, labels: Sequence[Hashable], what: str, may_be_names: bool = False
) -> None:
    """Saved rules keep the names from a catalog and not its keys, so keys would match nothing.

    With `may_be_names` only numbers are refused: a service's one cart often holds no known item.
    """
    if not labels or not any("name_column" in options for _, options in rules.run.steps):
        return
    if may_be_names and not all(str(label).isdecimal() for label in labels):
        return
    if len(rules.labels) and (rules.labels.find(labels) == NONE).all():
        raise InputError(
            f"these rules have names from a catalog, such as {rules.labels[0]!r}, and {what} have "
            f"none of them, but {labels[0]!r}: read {what} with `catalog` and `name_column`"
        )


def implied_codes(given: Sequence[Hashable], catalog: Catalog | None, labels: Labels) -> Array:
    """A row for each given label: its code among `labels`, then those of its ancestors, or -1."""
    own = labels.find(given)
    if catalog is None:
        return own[:, None]
    nodes = catalog.nodes(given)
    # Rules may know an item by its name and a cart by its key, or the other way round.
    lacking = np.flatnonzero((own == NONE) & (nodes != NONE) & (nodes < len(catalog.keys)))
    if catalog.names and len(lacking):
        by_key = labels.find(map(catalog.keys.__getitem__, nodes[lacking].tolist()))
        by_name = labels.find(catalog.labels[nodes[lacking]])
        own[lacking] = np.where(by_name == NONE, by_key, by_name)
    above = catalog.above(nodes).T
    used, places = np.unique(above, return_inverse=True)
    codes = np.where(used == NONE, NONE, labels.find(catalog.labels[used]))
    return np.column_stack([own, codes[places].reshape(above.shape)])


def in_codes(rows: Jagged, implied: Array) -> Jagged:
    """Each item replaced by its row of `implied_codes`. A row may repeat a code."""
    codes = Jagged(implied.take(rows.values, axis=0).ravel(), rows.offsets * implied.shape[1])
    known = codes.values != NONE
    return codes if known.all() else codes.keep(known)


def _are_plain(data: Any) -> bool:
    """These need no `read`, whose search for titles and totals is slow and beside the point."""
    return (
        isinstance(data, list | tuple)
        and len(data) > 0
        and all(isinstance(cart, list | tuple | set | frozenset) for cart in data)
        and all(issubclass(kind, _PLAIN) for kind in set(map(type, chain.from_iterable(data))))
    )


def _read(data: Any, catalog: Catalog | None) -> Carts:
    is_list = isinstance(data, list | tuple | set | frozenset)
    if is_list and data and all(isinstance(one, str) for one in data):  # `read` would see files
        raise InputError(f"`recommend` takes a list of baskets; for one, give {[list(data)]}")
    given = read(data)
    is_indexed = hasattr(data, "iloc") and not given.origins and len(data) == len(given)
    origins = _keys_of(data.index) if is_indexed else given.origins
    return Carts(given.baskets, given.labels, given.labels.catalog or catalog, origins, given.steps)


def _keys_of(index: pd.Index) -> KeyColumns:
    """In pandas, a row for each basket has its id in the index, as `crosstab` leaves it."""
    import pyarrow as pa

    levels = [from_objects(index.get_level_values(at).tolist()) for at in range(index.nlevels)]
    names = [str(name or at) for at, name in enumerate(index.names)]
    return KeyColumns(pa.StructArray.from_arrays(levels, names) if levels[1:] else levels[0])
