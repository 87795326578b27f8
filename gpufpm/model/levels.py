"""Baskets at a level of their catalog, and the items that may not share an itemset.

Mining all levels together is the method of Srikant and Agrawal, "Mining Generalized Association
Rules": each basket is extended by the ancestors of its items.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from operator import eq
from typing import NamedTuple

import numpy as np

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.model.catalog import NONE, Catalog
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.lookup import spellings
from gpufpm.model.merging import merge_items
from gpufpm.model.shared_sets import renumbered
from gpufpm.model.transactions import Transactions
from gpufpm.options.catalog import ALL_LEVELS


@frozen(eq=False)
class Replacements:
    """What stands in the place of each item. Without labels, it is cheap to send to workers."""

    table: Array
    """A column of new codes for each old one. A short one is filled up by repeating its first."""

    @property
    def width(self) -> int:
        """The most items that take the place of one."""
        return len(self.table)

    def in_rows(self, rows: Jagged) -> Jagged:
        """Weights stay."""
        merged, _ = merge_items(rows, self.table, None)
        return replace(rows, values=merged.values, offsets=merged.offsets)

    def in_baskets(self, data: Transactions) -> Transactions:
        """Values add up, and all else that the baskets carry stays."""
        units = data.amounts.units if data.amounts else None
        baskets, units = merge_items(data.baskets, self.table, units)
        return replace(data, baskets=baskets, amounts=data._in_units(units))


class Recoding(NamedTuple):
    """From some labels to others."""

    labels: Labels
    replacements: Replacements | None
    """None if every item keeps its code."""

    def applied(self, data: Transactions) -> Transactions:
        data = self.replacements.in_baskets(data) if self.replacements else data
        return data if data.labels is self.labels else replace(data, labels=self.labels)


Recode = Callable[[Labels], Recoding]
"""Chooses the level of data, once its labels are known."""


def recoding(labels: Labels, level: str | None = None, fallback: Catalog | None = None) -> Recoding:
    """From these labels to those of a level, in which items have their names and not their keys.

    `fallback` serves if the labels have no catalog of their own.
    """
    if fallback and not labels.catalog:
        labels = labels.with_catalog(fallback)
    if level is None and not _awaits_names(labels):
        return Recoding(labels, None)
    catalog, nodes = require_catalog(labels, "level"), labels.nodes
    # What may stand for an item is numbered: first the items themselves, and then the categories.
    own, above = np.arange(len(labels)), catalog.above(nodes)
    above = np.where(above == NONE, own, above + (len(labels) - len(catalog.keys)))
    if level is None:
        wanted = own[None]
    elif level == ALL_LEVELS:
        catalog.require_levels("level", level)
        wanted = np.vstack([own, above])
    else:
        wanted = above[None, catalog.level(level, "level")]
    used, places = renumbered(wanted.ravel(), len(labels) + len(catalog.categories))

    items = labels.objects  # without a name, an item keeps the spelling that the data has
    if catalog.names:
        items = np.where(nodes == NONE, items, catalog.labels[nodes])
    texts = np.concatenate([items, np.array(catalog.categories, object)])
    ordered, codes = _as_labels(texts[used].tolist())
    of_codes = np.empty(len(ordered), np.int32)
    of_codes[codes] = np.append(nodes, np.arange(len(catalog.keys), catalog.ancestors.shape[1]))[
        used
    ]
    table = codes.take(places).reshape(wanted.shape)
    return Recoding(ordered.with_catalog(catalog, of_codes), Replacements(table))


def recoding_for(labels: Labels, wanted: Labels, level: str | None) -> Recoding:
    """From the labels of data to the `level` of given sets, whose labels are `wanted`."""
    level = level or _level_of(wanted, labels.catalog or wanted.catalog)
    return recoding(labels, level, wanted.catalog)


def _level_of(labels: Labels, catalog: Catalog | None) -> str | None:
    """For sets that do not say how they were found, as those of a list or a frame."""
    if catalog is None or (labels.find(catalog.categories) == NONE).all():
        return None
    nodes = catalog.nodes(labels)
    for level, holders in zip(catalog.levels, catalog.above(nodes), strict=True):
        if (holders == nodes).all():
            return level
    return ALL_LEVELS


def flag_ancestors(labels: Labels) -> Array:
    """For each code, whether it is a category above another of these labels, as at all levels."""
    if labels.catalog is None:
        return np.zeros(len(labels), bool)
    above = labels.catalog.above(labels.nodes)
    return np.isin(labels.nodes, above[(above != labels.nodes) & (above != NONE)])


def of_items(level: str | None) -> str | None:
    """The level of what is bought. Of all levels, that is the items and not their ancestors."""
    return None if level == ALL_LEVELS else level


def require_catalog(labels: Labels, option: str) -> Catalog:
    if labels.catalog is None:
        raise OptionError(
            f"`{option}` needs the items' categories: read the baskets with `catalog` and `levels`"
        )
    return labels.catalog


def spans_apart(labels: Labels, level: str | None, across: str | None) -> tuple[Array, Array]:
    """For each code, the start and stop of an interval. Items whose intervals overlap stay apart.

    The codes are put in the order of the tree, so that all those under a category lie side by side.
    """
    catalog = require_catalog(labels, "across")
    row = None if across is None else catalog.level(across, "across")
    nodes, above = labels.nodes, catalog.above(labels.nodes)
    places = np.empty(len(labels), np.int32)
    places[np.lexsort(above)] = np.arange(len(labels))

    # The category whose whole span an item takes.
    spanned = np.where(nodes >= len(catalog.keys), nodes, NONE)
    if row is not None:
        if level is not None and level != ALL_LEVELS and row < catalog.level(level, "level"):
            raise OptionError(
                f"`across={across!r}` is narrower than `level={level!r}`, so it would have no "
                "effect: name a wider level, or list `levels` with the narrowest first"
            )
        spanned = np.where(above[row] == NONE, spanned, above[row])
    firsts = np.full(catalog.ancestors.shape[1] + 1, len(labels), np.int32)
    lasts = np.zeros_like(firsts)
    for holders in above:
        np.minimum.at(firsts, holders, places)
        np.maximum.at(lasts, holders, places)
    is_alone = spanned == NONE
    starts = np.where(is_alone, places, firsts[spanned])
    return starts, np.where(is_alone, places, lasts[spanned]) + 1


def _awaits_names(labels: Labels) -> bool:
    if not (labels.catalog and labels.catalog.names):
        return False
    listed = labels.nodes != NONE
    return bool((labels.catalog.labels[labels.nodes[listed]] != labels.objects[listed]).any())


def _as_labels(labels: Sequence[Hashable]) -> tuple[Labels, Array]:
    """Beside names and categories, keys become text, since Arrow holds labels of one type."""
    if set(map(type, labels)) <= {str, int}:
        texts = [f"{label}" for label in labels]
    else:
        texts = [label if isinstance(label, str) else spellings(label)[-1] for label in labels]
    ordered, codes = Labels.sort(texts)
    if not any(map(eq, ordered, ordered[1:])):
        return ordered, codes
    ordered = Labels(dict.fromkeys(ordered))  # the data has both 7 and '7'
    return ordered, ordered.find(texts)
