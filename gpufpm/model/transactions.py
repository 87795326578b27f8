"""A database of baskets, with what they carry: ids, weights, values and groups."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gpufpm.errors import InputError, OptionError
from gpufpm.memory import require_memory
from gpufpm.model.amounts import Amounts
from gpufpm.model.arrow import from_numpy, from_objects
from gpufpm.model.collection import Cells, Collection
from gpufpm.model.ids import Ids, KeyColumns, Positions, joined_ids
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.labels import Labels
from gpufpm.options.checks import several, whole_number

if TYPE_CHECKING:
    import pyarrow as pa

MOST_WEIGHT = 2**31 - 1
"""Of all baskets together, since devices count in 32 bits."""
_VALUES_AT_ONCE = 1 << 18
_NO_GROUPS = Labels(())
_CARRIED = {"weight": "weights", "values": "amounts", "group": "group_codes"}


@dataclass(frozen=True, eq=False, repr=False)
class Transactions(Collection[tuple[Hashable, ...]]):
    """Baskets of coded items, as `gpufpm.read` returns them.

    Each row of `baskets` holds distinct int32 codes, in any order. What the baskets do not carry
    is None.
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
    origins: Ids | None = None
    """What `ids` gives, unless that is 0, 1, 2 and so on."""
    bins: Mapping[Hashable, list[float]] = field(default_factory=dict)
    """The edges of each column that was cut into bins, as the option `bins` takes them."""

    _stored: ClassVar[Mapping[str, str]] = {"items": "baskets"}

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
        runs = spans(entries.offsets, _VALUES_AT_ONCE)
        parts = [_without_repeats(entries.slice(*run).map(codes)) for run in runs]
        return cls(Jagged.concatenate(parts), labels)

    @classmethod
    def concatenate(cls, parts: Sequence[Transactions]) -> Transactions:
        """Several databases as one. A row without a weight counts once."""
        if len(parts) == 1:
            return parts[0]
        labels, tables = Labels.unite([part.labels for part in parts])
        baskets = [part.baskets.map(table) for part, table in zip(parts, tables, strict=True)]
        whole = cls(Jagged.concatenate(baskets), labels)
        if any(part.origins for part in parts):
            everywhere, starts = whole._ids, np.cumsum([0, *map(len, parts)]).tolist()
            places = (everywhere[at : at + len(p)] for at, p in zip(starts, parts, strict=False))
            ids = [part.origins or own for part, own in zip(parts, places, strict=True)]
            whole = replace(whole, origins=joined_ids(ids))
        if any(part.weights is not None for part in parts):
            whole = replace(whole, weights=np.concatenate([part._repeats() for part in parts]))
        if amounts := _of_all([part.amounts for part in parts], "values"):
            whole = replace(whole, amounts=Amounts.concatenate(amounts, whole.weights))
        if codes := _of_all([part.group_codes for part in parts], "groups"):
            groups, tables = Labels.unite([part.group_labels for part in parts])
            codes = [table[own] for table, own in zip(tables, codes, strict=True)]
            whole = replace(whole, group_codes=np.concatenate(codes), group_labels=groups)
        alike = parts and all(part.bins == parts[0].bins for part in parts)
        return replace(whole, bins=parts[0].bins) if alike else whole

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
        return f"<Transactions: {', '.join(facts)}>"

    @property
    def ids(self) -> Array:
        """Each basket's key in the long layout (a tuple for several columns), or its position."""
        return self._ids.to_numpy()

    @property
    def groups(self) -> Array | None:
        """Each basket's group."""
        return None if self.group_codes is None else self.group_labels.objects[self.group_codes]

    @property
    def values(self) -> Array | None:
        """For each basket, a tuple of the values of its items."""
        if self.amounts is None:
            return None
        return np.fromiter(self.amounts.floats().tuples(), object, len(self))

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
        """The baskets that hold all of these labels, this one, or both sides of this rule."""
        if hasattr(items, "antecedent"):
            items = (*items.antecedent, *items.consequent)
        codes = self.labels.require(several("items", items), "items")
        places = np.flatnonzero(np.isin(self.baskets.values, codes))
        holders = self.baskets.offsets.searchsorted(places, side="right") - 1
        return self.take(np.bincount(holders, minlength=len(self)) == len(codes))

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
        one, other = (replace(self, weights=share).take(share > 0) for share in shares)
        return one, other

    def equals(self, other: object) -> bool:
        """Whether both hold the same baskets in the same order, with all that they carry.

        Ids are compared where both have keys: a position is no part of a basket.
        """
        if not isinstance(other, Transactions) or self._names() != other._names():
            return False
        if len(self) != len(other):
            return False
        require_memory(4 * self.nbytes, "comparing the rows", "take a part first, with a slice")
        keyed = isinstance(self.origins, KeyColumns) and isinstance(other.origins, KeyColumns)
        codes: dict[Hashable, int] = {}
        pairs = zip(self._contents(codes, keyed), other._contents(codes, keyed), strict=True)
        return all(np.array_equal(mine, theirs) for mine, theirs in pairs)

    def to_arrow(self) -> pa.Table:
        """The columns `id` and `items`, and `weight`, `values` and `group` if it has them."""
        import pyarrow as pa

        require_memory(self.nbytes, "the table", "take a part first, with a slice")
        columns = {"id": self._ids.to_arrow(), "items": self.labels.list_column(self.baskets)}
        if self.weights is not None:
            columns["weight"] = from_numpy(self.weights)
        if self.amounts:
            floats = self.amounts.floats()
            offsets, values = from_numpy(floats.offsets), from_numpy(floats.values)
            columns["values"] = pa.LargeListArray.from_arrays(offsets, values)
        if self.group_codes is not None:
            groups = from_objects(list(self.group_labels))
            columns["group"] = groups.take(from_numpy(self.group_codes))
        return pa.Table.from_arrays(list(columns.values()), names=list(columns))

    @property
    def _ids(self) -> Ids:
        return self.origins or Positions(range(len(self)))

    def _repeats(self) -> Array:
        return np.ones(len(self), np.int64) if self.weights is None else self.weights

    def _contents(self, codes: dict[Hashable, int], keyed: bool) -> Iterator[Array]:
        """What equal databases have in common, with items in `codes`, to which new ones go."""
        table = np.array([codes.setdefault(label, len(codes)) for label in self.labels], np.int32)
        coded = self.baskets.map(table)
        yield coded.offsets
        yield coded.sort_rows().values
        if self.amounts:
            yield self.amounts.floats().values[np.lexsort((coded.values, coded.row_ids()))]
        carried = self.weights, self.groups, self.ids if keyed else None
        yield from (column for column in carried if column is not None)

    def _rows(self) -> Iterator[tuple[Hashable, ...]]:
        return iter(self.labels.decode(self.baskets))

    def _names(self) -> list[str]:
        return list(self._kept())

    def _column(self, name: str) -> Cells:
        if name == "items":
            return self.baskets
        cells: Array = getattr(self, name.removesuffix("s") + "s")
        return cells

    def _kept(self) -> dict[str, Any]:
        carried = {name: getattr(self, home) for name, home in _CARRIED.items()}
        present = {name: cells for name, cells in carried.items() if cells is not None}
        return {"id": self._ids, "items": self.baskets} | present

    def _holding(self, kept: Mapping[str, Any]) -> Transactions:
        carried: dict[str, Any] = {home: kept.get(name) for name, home in _CARRIED.items()}
        return replace(self, baskets=kept["items"], origins=kept["id"], **carried)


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


def _of_all(carried: Sequence[Any], what: str) -> list[Any]:
    """What every part carries, or nothing."""
    present = [each for each in carried if each is not None]
    if 0 < len(present) < len(carried):
        raise InputError(f"only some of the baskets to be joined have {what}")
    return present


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


def _without_repeats(rows: Jagged) -> Jagged:
    if _ascents(rows).all():
        return rows
    rows = rows.sort_rows()
    fresh = _ascents(rows)
    return rows if fresh.all() else rows.keep(fresh)


def _ascents(rows: Jagged) -> Array:
    """Which values open a row or exceed the one before."""
    ascents = np.ones(len(rows.values) + 1, bool)
    np.greater(rows.values[1:], rows.values[:-1], out=ascents[1 : len(rows.values)])
    ascents[rows.offsets] = True
    return ascents[:-1]
