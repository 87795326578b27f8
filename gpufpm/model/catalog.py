"""What is known about items: their names, and the categories that they lie in.

A catalog is a forest. Its *nodes* are the items, followed by the categories of each level.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpufpm.errors import InputError, OptionError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.model.lookup import Lookup, spellings
from gpufpm.pickles import stable_pickle

NONE = -1
"""In the place of a node."""


@stable_pickle
@frozen(eq=False, repr=False)
class Catalog:
    keys: tuple[Hashable, ...]
    """Of the items."""
    names: tuple[str, ...]
    """A distinct one for each item, or none at all."""
    levels: tuple[str, ...]
    """The narrowest first."""
    categories: tuple[str, ...]
    """The labels of the other nodes, such as `category=Cheese`."""
    ancestors: Array
    """A row for each level. For each node, it has the node of that level which is or holds it."""
    folds: bool = False
    """Whether a key also matches a label that differs from it in case or white space."""

    def __repr__(self) -> str:
        return f"<Catalog: {', '.join([f'{len(self.keys):,} items', *self.levels])}>"

    def equals(self, other: Catalog | None) -> bool:
        return self is other or (other is not None and self.as_json() == other.as_json())

    def as_json(self) -> dict[str, Any]:
        texts = {name: list(getattr(self, name)) for name in _LISTS}
        return {**texts, "ancestors": self.ancestors.tolist(), "folds": self.folds}

    @classmethod
    def from_json(cls, text: bytes) -> Catalog:
        import json

        try:
            saved = json.loads(text)
            keys, names, levels, categories = (tuple(saved[name]) for name in _LISTS)
            nodes = len(keys) + len(categories)
            ancestors = np.array(saved["ancestors"], np.int32).reshape(len(levels), nodes)
            is_sound = (
                len(set(keys)) == len(keys)
                and len(names) in (0, len(keys))
                and all(isinstance(text, str) for text in (*names, *levels, *categories))
                and ((ancestors == NONE) | ((ancestors >= len(keys)) & (ancestors < nodes))).all()
            )
            if is_sound:
                return cls(keys, names, levels, categories, ancestors, bool(saved["folds"]))
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
            pass
        raise InputError("the catalog of these baskets is not as it was saved")

    def level(self, name: str, option: str) -> int:
        """The row of `ancestors` for a level that a user named, in any letter case."""
        for spelled in str, _loosely:
            known = list(map(spelled, self.levels))
            if spelled(name) in known:
                return known.index(spelled(name))
        self.require_levels(option, name)
        listed = ", ".join(map(repr, self.levels))
        raise OptionError(f"`{option}`: there is no level {name!r}; the levels are {listed}")

    def require_levels(self, option: str, name: str) -> None:
        if not self.levels:
            raise OptionError(
                f"`{option}={name!r}` needs the items' categories: name the catalog's columns of "
                "them in `levels`"
            )

    def nodes(self, labels: Sequence[Hashable]) -> Array:
        """The node of each key, name or category."""
        first, second = self._by_key.find, self._named
        if (
            self.names and (second(labels[:1]) != NONE).all()
        ):  # a miss is slow, and no label is both
            first, second = second, first
        nodes = first(labels)
        lacking = np.flatnonzero(nodes == NONE)
        nodes[lacking] = second([labels[place] for place in lacking.tolist()])
        return self._with_loose_matches(labels, nodes)

    def items(self, keys: Sequence[Hashable]) -> Array:
        """The node of each key."""
        return self._with_loose_matches(keys, self._by_key.find(keys))

    def above(self, nodes: Array) -> Array:
        """`ancestors` for these nodes. `NONE` has none."""
        above = self.ancestors.take(nodes, axis=1)
        above[:, nodes == NONE] = NONE
        return above

    @cached_property
    def labels(self) -> Array:
        """Of each node."""
        labels = (self.names or self.keys) + self.categories
        return np.fromiter(labels, object, len(labels))

    def _named(self, labels: Iterable[Hashable]) -> Array:
        """The node of each name or category."""
        places = self._by_label.find(labels)
        return np.where(places == NONE, NONE, places + (len(self.keys) - len(self.names)))

    def _with_loose_matches(self, labels: Sequence[Hashable], nodes: Array) -> Array:
        """Two labels never share a key this way, since the data holds them to be two items."""
        if not self.folds or (nodes != NONE).all():
            return nodes
        taken = set(nodes.tolist())
        for place in np.flatnonzero(nodes == NONE).tolist():
            node = self._by_loose_key.get(_loosely(labels[place]), NONE)
            if node not in taken:
                nodes[place] = node
                taken.add(node)
        return nodes

    @cached_property
    def _by_key(self) -> Lookup:
        return Lookup(self.keys)

    @cached_property
    def _by_label(self) -> Lookup:
        return Lookup(self.names + self.categories)

    @cached_property
    def _by_loose_key(self) -> dict[str, int]:
        """Without those that several keys have."""
        texts = list(map(_loosely, self.keys))
        counts = Counter(texts)
        return {text: node for node, text in enumerate(texts) if counts[text] == 1}


_LISTS = ("keys", "names", "levels", "categories")
_WHOLE_AS_FLOAT = re.compile(r"^(\d+)\.00?$")


def _loosely(label: Hashable) -> str:
    text = " ".join(spellings(label)[-1].lower().split())
    return _WHOLE_AS_FLOAT.sub(r"\1", text) if text.endswith((".0", ".00")) else text
