"""A database of baskets, with what they carry: ids, weights, values, groups and more."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, field, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from gpufpm.errors import InputError, OptionError
from gpufpm.frozen import frozen
from gpufpm.model.amounts import Amounts
from gpufpm.model.categories import ABSENT, Categories
from gpufpm.model.column_types import Held
from gpufpm.model.ids import KeyColumns
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.labels import Labels
from gpufpm.model.merging import merge_items, merge_rows
from gpufpm.model.per_basket import PerBasket
from gpufpm.model.steps import SOME_BASKETS, Steps, step
from gpufpm.options.checks import several, whole_number

MOST_WEIGHT = 2**31 - 1
"""Of all baskets together, since devices count in 32 bits."""
_VALUES_AT_ONCE = 1 << 18
_NO_GROUPS = Labels(())


@frozen(eq=False, repr=False)
class Transactions(PerBasket[tuple[Hashable, ...]]):
    """Baskets of coded items, as `gpufpm.read` returns them.

    Each row of `baskets` holds distinct int32 codes, in any order. What the baskets do not carry
    is None. Any other column, as `columns.FURTHER_OF_BASKETS` declares it, is in `further`.
    """

    baskets: Jagged
    labels: Labels
    doubts: tuple[str, ...] = ()
    """The warnings of its reading."""
    _: KW_ONLY
    weights: Array | None = None
    """For each row, how many baskets it stands for, as int64 from 0."""
    amounts: Amounts | None = None
    """The value of each item of `baskets`."""
    group_codes: Array | None = None
    """For each row, its group as an int32 index into `group_labels`."""
    group_labels: Labels = _NO_GROUPS
    bins: Mapping[Hashable, list[float]] = field(default_factory=dict)
    """The edges of each column that was cut into bins, as the option `bins` takes them."""
    steps: Steps = ()
    """The calls that made these baskets, each with its options."""

    _stored: ClassVar[Mapping[str, str]] = {
        "items": "baskets",
        "id": "origins",
        "weight": "weights",
        "values": "amounts",
        "group": "group_codes",
    }

    def __post_init__(self) -> None:
        if self.weights is not None:
            require_total_weight(self.total_weight)

    @classmethod
    def from_entries(cls, entries: Jagged, distinct: Sequence[Hashable]) -> Transactions:
        """Build from rows of indices into `distinct`. A row may repeat an item."""
        return cls.from_indices(entries, *Labels.sort(distinct))

    @classmethod
    def from_indices(cls, entries: Jagged, labels: Labels, codes: Array) -> Transactions:
        """The same from indices into `codes`. Each basket is in ascending order."""
        return cls(merge_items(entries, codes, None)[0], labels)

    @classmethod
    def concatenate(cls, parts: Sequence[Transactions]) -> Transactions:
        """Several databases as one. A row without a weight counts once."""
        if len(parts) <= 1:
            return parts[0] if parts else cls(Jagged.empty(), Labels(()))
        if any(part.weights is not None for part in parts):
            parts = [replace(part, weights=part._repeats()) for part in parts]
        for part in parts:
            mine, first = part._kept(), parts[0]._kept()
            if odd := [name for name in mine | first if (name in mine) != (name in first)]:
                what = f"{odd[0].removesuffix('s')}s"
                raise InputError(f"only some of the baskets to be joined have {what}")
        # The unit of the values depends on the weights of the whole, so they are joined last.
        whole = super().concatenate([replace(part, amounts=None) for part in parts])
        values = [part.amounts for part in parts if part.amounts]
        amounts = Amounts.concatenate(values, whole.weights) if values else None
        bins = whole.bins if all(part.bins == whole.bins for part in parts) else {}
        steps = {repr(done): done for part in parts for done in part.steps}
        return replace(whole, amounts=amounts, bins=bins, doubts=(), steps=tuple(steps.values()))

    def __contains__(self, basket: object) -> bool:
        """Whether some basket is just these labels, in any order."""
        return len(self._rows_of(self.baskets, basket)) > 0

    def __repr__(self) -> str:
        facts = [f"{len(self):,} baskets", f"{len(self.labels):,} items"]
        if self.weights is not None:
            facts.append(f"total weight {self.total_weight:,}")
        if self.amounts:
            facts.append("with values")
        if self.group_codes is not None:
            facts.append(f"{len(self.group_labels):,} groups")
        if (customers := self.customer_codes) is not None:
            facts.append(f"{customers.max(initial=-1) + 1:,} customers")
        if self.times is not None:
            facts.append("with times")
        return f"<Transactions: {', '.join(facts)}>"

    @property
    def groups(self) -> Array | None:
        """Each basket's group."""
        return None if self.group_codes is None else self.group_labels.objects[self.group_codes]

    @property
    def customers(self) -> Array | None:
        """Each basket's customer, or None for a basket that has none."""
        return self["customer"] if "customer" in self.further else None

    @property
    def customer_codes(self) -> Array | None:
        """The same as int32 from 0, without gaps. A basket that has none gets a code of its own."""
        customers: Categories | None = self.further.get("customer")
        return None if customers is None else customers.dense_codes()

    @property
    def times(self) -> Array | None:
        """Each basket's time, as int64, float64 or datetime64[us]."""
        return self.further.get("time")

    @property
    def values(self) -> Array | None:
        """For each basket, a tuple of the values of its items."""
        return None if self.amounts is None else self.amounts.to_numpy()

    @property
    def total_weight(self) -> int:
        """The number of baskets that the rows stand for."""
        return len(self) if self.weights is None else int(self.weights.sum())

    def item_counts(self) -> Array:
        """For each code, the number of baskets that hold it."""
        return count_codes(self.baskets, len(self.labels), self.weights)

    def group_sizes(self) -> Array:
        """For each of `group_labels`, the number of baskets in it."""
        if self.group_codes is None:
            return np.zeros(0, np.int64)
        return np.bincount(self.group_codes, self.weights, len(self.group_labels)).astype(np.int64)

    def containing(self, items: Any) -> Transactions:
        """The baskets that hold all of these labels, this one, or both sides of this rule.

        A basket holds a category of its catalog if it holds any item of it.
        """
        if hasattr(items, "antecedent"):
            items = (*items.antecedent, *items.consequent)
        members = {label: self.labels.in_category(label) for label in several("items", items)}
        codes = self.labels.require([each for each in members if members[each] is None], "items")
        places = np.flatnonzero(np.isin(self.baskets.values, codes))
        holders = self.baskets.offsets.searchsorted(places, side="right") - 1
        holds = np.bincount(holders, minlength=len(self)) == len(codes)
        for flags in members.values():
            if flags is not None:
                holds &= self.baskets.row_sums(flags.take(self.baskets.values)) > 0
        return self.take(holds)

    def split(self, fraction: float, seed: int = 0) -> tuple[Transactions, Transactions]:
        """That share of the baskets, drawn at random, and the others. Both keep their order.

        The baskets that a row with a weight stands for are drawn one by one, so it may be in both.
        """
        if not isinstance(fraction, Real) or not 0 <= float(fraction) <= 1:
            raise OptionError(f"`fraction` is a share from 0 to 1, not {fraction!r}")
        random = np.random.default_rng(whole_number("seed", seed, least=0))
        wanted = round(fraction * self.total_weight)
        if self.weights is None:
            drawn = random.permutation(len(self)) < wanted
            return self.take(drawn), self.take(~drawn)
        first = _draw(self.weights, wanted, random)
        shares = first, self.weights - first
        part = replace(self, steps=self._steps_of_a_part)
        one, other = (replace(part, weights=share).take(share > 0) for share in shares)
        return one, other

    @property
    def _steps_of_a_part(self) -> Steps:
        return self.steps if SOME_BASKETS in self.steps else (*self.steps, SOME_BASKETS)

    def by_customer(self) -> Transactions:
        """One basket for each customer, with all that they bought. Values add up.

        Groups stay if each customer has just one. A basket without a customer stays as it is.
        """
        if "customer" not in self.further:
            raise OptionError("the baskets have no customers: read them with `customer_column`")
        bought = self if self.weights is None else self.take(self.weights > 0)
        owners = bought.further["customer"].dense_codes()
        some_row = np.empty(owners.max(initial=-1) + 1, np.intp)
        some_row[owners] = np.arange(len(owners))
        customers = bought.further["customer"].take(some_row)
        weights, units = None, bought.amounts.units if bought.amounts else None
        if bought.weights is not None:  # a row stands for so many baskets of its customer
            weights = np.where(customers.codes == ABSENT, bought.weights[some_row], 1)
            if units is not None:
                repeats = np.repeat(bought.weights // weights[owners], units.lengths)
                units = Jagged(units.values * repeats, units.offsets)
        baskets, units = merge_rows(bought.baskets, owners, len(some_row), units)
        groups = None if bought.group_codes is None else bought.group_codes[some_row]
        if groups is not None and (groups[owners] != bought.group_codes).any():
            groups = None
        return replace(
            bought,
            baskets=baskets,
            origins=KeyColumns(customers.to_arrow()),
            weights=weights if weights is not None and (weights > 1).any() else None,
            amounts=bought._in_units(units),
            group_codes=groups,
            group_labels=_NO_GROUPS if groups is None else bought.group_labels,
            further={"customer": customers},
            steps=(*self.steps, step("by_customer", {})),
        )

    def _in_units(self, units: Jagged | None) -> Amounts | None:
        """Other values, in the unit of its own."""
        return None if units is None or not self.amounts else Amounts(units, self.amounts.decimals)

    def _repeats(self) -> Array:
        return np.ones(len(self), np.int64) if self.weights is None else self.weights

    def _rows(self) -> Iterator[tuple[Hashable, ...]]:
        return iter(self.labels.decode(self.baskets))

    def _kept(self) -> dict[str, Held]:
        kept = super()._kept()
        if self.group_codes is not None:
            kept["group"] = Categories(self.group_codes, self.group_labels)
        return kept

    def _fields(self, kept: Mapping[str, Any]) -> dict[str, Any]:
        changes = super()._fields(kept)
        if groups := kept.get("group"):
            changes |= {"group_codes": groups.codes, "group_labels": groups.labels}
        if len(kept["items"]) < len(self):
            changes["steps"] = self._steps_of_a_part
        return changes

    def _comparable(self, codes: dict[Hashable, int]) -> Transactions:
        """The order of the items in a basket is no part of it."""
        coded = super()._comparable(codes)
        baskets, amounts = coded.baskets, coded.amounts
        if amounts:
            units = amounts.units.values[np.lexsort((baskets.values, baskets.row_ids()))]
            amounts = replace(amounts, units=Jagged(units, baskets.offsets))
        return replace(coded, baskets=baskets.sort_rows(), amounts=amounts)


def count_codes(baskets: Jagged, codes: int, weights: Array | None = None) -> Array:
    """How often each code below `codes` occurs. `weights` are those of the rows."""
    counts = np.zeros(codes, np.int64)
    step = max(_VALUES_AT_ONCE, codes)  # bincount widens its input, so feed it in pieces
    if weights is None:
        for start in range(0, len(baskets.values), step):
            counts += np.bincount(baskets.values[start : start + step], minlength=codes)
        return counts
    for start, stop in spans(baskets.offsets, step):
        rows = baskets.slice(start, stop)
        repeats = np.repeat(weights[start:stop], rows.lengths)
        counts += np.bincount(rows.values, repeats, codes).astype(np.int64)
    return counts


def require_total_weight(total: int) -> None:
    if total > MOST_WEIGHT:
        raise InputError(
            f"the weights add up to {total:,}, and the limit is {MOST_WEIGHT:,}; give them in "
            "a larger unit, such as thousands"
        )


def _draw(weights: Array, wanted: int, random: np.random.Generator) -> Array:
    """How many baskets of each row a sample of `wanted` takes.

    NumPy's hypergeometric samplers stop at 10**9. Binomial draws are as fair, and what they take
    too much or too little is made up from single baskets.
    """
    drawn: Array = random.binomial(weights, wanted / max(int(weights.sum()), 1))
    excess = int(drawn.sum()) - wanted
    ends = np.cumsum(drawn if excess > 0 else weights - drawn)
    if excess:
        rows = ends.searchsorted(random.choice(ends[-1], abs(excess), replace=False), side="right")
        drawn -= np.sign(excess) * np.bincount(rows, minlength=len(weights))
    return drawn
