"""Itemsets with their counts in each group."""

from __future__ import annotations

import json
from collections import namedtuple
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from gpufpm.columns import OF_COMPARISONS
from gpufpm.frozen import frozen
from gpufpm.model.categories import Categories
from gpufpm.model.column_types import Held
from gpufpm.model.jagged import Array, Jagged, Rows
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result, Run
from gpufpm.options.selecting import Criteria
from gpufpm.pickles import stable_pickle

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

GROUPS_KEY = "gpufpm.groups"
"""Under it a frame has the groups' sizes, which the rows of a group without a count cannot tell."""


@stable_pickle
class Contrast(NamedTuple):
    """A row of a comparison."""

    items: tuple[Hashable, ...]
    counts: dict[Hashable, int]
    supports: dict[Hashable, float]
    leader: Hashable
    difference: float
    ratio: float
    p_value: float
    adjusted_p_value: float


@stable_pickle
class CustomerContrast(namedtuple("Fields", (*Contrast._fields, "customers")), Contrast):  # type: ignore[misc]
    """The same, where the baskets have customers."""

    __slots__ = ()


@frozen(eq=False, repr=False)
class Comparison(Result[Contrast]):
    """The itemsets that are frequent in some group, as `gpufpm.compare` returns them.

    `further` has each `count_<group>`, the position of the `leader`, and the measures.
    """

    sets: Jagged
    """Rows of ascending codes."""
    groups: Mapping[Hashable, int]
    """The number of baskets in each group, in the order of the columns."""
    labels: Labels
    run: Run

    _stored: ClassVar[Mapping[str, str]] = {"items": "sets"}
    _sort_keys = ("difference", "ratio", "items")

    def __contains__(self, wanted: object) -> bool:
        """Whether a set of labels is listed, in any order. A row stands for its items."""
        items = wanted.items if isinstance(wanted, Contrast) else wanted
        return len(self._rows_of(self.sets, items)) > 0

    def __repr__(self) -> str:
        return (
            f"<Comparison: {len(self):,} itemsets in {len(self.groups):,} groups of "
            f"{self.run.transactions:,} transactions>"
        )

    def to_arrow(self) -> pa.Table:
        return super().to_arrow().replace_schema_metadata({GROUPS_KEY: self._group_facts()})

    def to_pandas(self) -> pd.DataFrame:
        frame = super().to_pandas()
        frame.attrs[GROUPS_KEY] = self._group_facts()
        return frame

    def _group_facts(self) -> str:
        names = [name.item() if isinstance(name, np.generic) else name for name in self.groups]
        facts = {"groups": names, "group_sizes": [*map(int, self.groups.values())]}
        return json.dumps(facts, default=str)

    def _filtered(self, criteria: Criteria) -> Comparison:
        if (highest := criteria.max_p_value) is not None:
            highest = min(highest, criteria.ceilings.get("adjusted_p_value", 1))
            criteria = replace(
                criteria, ceilings={**criteria.ceilings, "adjusted_p_value": highest}
            )
        return super()._filtered(criteria)

    def _obstacle_to_joining(self, other: Comparison) -> str | None:
        if isinstance(other, Comparison) and [*other.groups.items()] != [*self.groups.items()]:
            return "their groups differ"
        return super()._obstacle_to_joining(other)

    def _rows(self) -> Iterator[Contrast]:
        def by_group(kind: str) -> list[dict[Hashable, object]]:
            columns = (self._numbers(f"{kind}_{group}").tolist() for group in self.groups)
            return [dict(zip(self.groups, row, strict=True)) for row in zip(*columns, strict=True)]

        kind = CustomerContrast if "customers" in self.further else Contrast
        others = (self[name].tolist() for name in kind._fields[3:])
        items = self.labels.decode(self.sets)
        return map(kind, items, by_group("count"), by_group("support"), *others)

    def _names(self) -> list[str]:
        by_group = [f"{kind}_{group}" for kind in ("count", "support") for group in self.groups]
        customers = ["customers"] if "customers" in self.further else []
        return ["items", *by_group, *customers, "leader", *OF_COMPARISONS]

    def _number_names(self, *gained: str) -> list[str]:
        return [name for name in super()._number_names(*gained) if name != "leader"]

    def _held(self, name: str) -> Held:
        if name == "leader":
            return Categories(self.further[name], Labels(self.groups))
        return super()._held(name)

    def _numbers(self, name: str, rows: Rows = slice(None)) -> Array:
        if name in self.further:
            return super()._numbers(name, rows)
        group = next(group for group in self.groups if name == f"support_{group}")
        return self._numbers(f"count_{group}", rows) / max(self.groups[group], 1)

    def _comparable(self, codes: dict[Hashable, int]) -> Comparison:
        """A file knows a group only by its text."""
        groups: dict[Hashable, int] = {str(group): size for group, size in self.groups.items()}
        return replace(super()._comparable(codes), groups=groups)
