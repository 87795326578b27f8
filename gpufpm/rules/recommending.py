"""For each cart, the items that rules offer it, with the best rule for each."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.arrow import from_numpy
from gpufpm.model.categories import Categories
from gpufpm.model.column_types import Cells, Held
from gpufpm.model.display import fitted, number_texts
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.per_basket import PerBasket
from gpufpm.model.records import Records
from gpufpm.model.result import Result
from gpufpm.model.shared_sets import SetColumn, expanded
from gpufpm.model.steps import Steps
from gpufpm.model.transactions import Transactions
from gpufpm.options.mining import Resources
from gpufpm.pickles import stable_pickle
from gpufpm.rules.carts import Carts, require_names
from gpufpm.rules.offers import Offers
from gpufpm.rules.rule import Rule, rules_from

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

NO_RULE = -1
"""In the place of the rule of a best seller."""
_FEW_CARTS = 32
_PRINTED_ITEMS = 10


@stable_pickle
class Recommendation(NamedTuple):
    item: Hashable
    score: float
    rule: Rule | None
    """None for a best seller that fills the list. Its score is NaN."""


@stable_pickle
@frozen(eq=False)
class Reasons:
    """A column that has, for each item of a list, the rule that offers it."""

    rows: Jagged
    """Indices into `rules`, or `NO_RULE`."""
    rules: Result[Rule]

    @classmethod
    def concatenate(cls, parts: Sequence[Reasons]) -> Reasons:
        rows, rules = Jagged.concatenate([part.rows for part in parts]), parts[0].rules
        if all(part.rules is rules for part in parts):
            return cls(rows, rules)
        used = [part.rules.take(part.rows.values[part.rows.values != NO_RULE]) for part in parts]
        has_rule = rows.values != NO_RULE
        indices = np.where(has_rule, has_rule.cumsum() - 1, NO_RULE)
        return cls(Jagged(indices, rows.offsets), rules.concatenate(used))

    def __getitem__(self, rows: slice) -> Reasons:
        return Reasons(self.rows.slice(rows.start, rows.stop), self.rules)

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def take(self, rows: Array) -> Reasons:
        return Reasons(self.rows.take(rows), self.rules)


class _Items(Categories):
    """In Arrow they are encoded as the items of a set are."""

    def to_arrow(self) -> pa.Array:
        import pyarrow as pa

        return pa.DictionaryArray.from_arrays(from_numpy(self.codes), self.labels.array)


@frozen(eq=False, repr=False)
class Offered(Records):
    """Recommendations with a row for each item, as frames and files have them."""

    by: str

    _kind = "Recommendations"
    _sort_keys = ("score",)

    def _key(self, name: str, ascending: bool | None = None) -> Array:
        return super()._key(self.by if name == "score" else name, ascending)


@frozen(eq=False, repr=False)
class Recommendations(PerBasket[list[Recommendation]], Sequence[list[Recommendation]]):
    """For each basket, a list of `(item, score, rule)`, the best first.

    Its frames and named columns have a row for each item: the `basket`'s id, `rank` from 1, `item`,
    `score`, and the columns of the rule.
    """

    items: Jagged
    reasons: Reasons
    labels: Labels
    by: str
    """The column of the rules that gives the score."""
    steps: Steps = ()
    """The calls that read the carts and made the lists."""

    _stored: ClassVar[Mapping[str, str]] = {"items": "items", "id": "origins", "rules": "reasons"}

    @classmethod
    def concatenate(cls, parts: Sequence[Recommendations]) -> Recommendations:
        if len({part.by for part in parts}) != 1:
            raise InputError("only recommendations with one and the same `by` can be joined")
        return super().concatenate(parts)

    def __repr__(self) -> str:
        return f"<Recommendations: {len(self.items.values):,} items for {len(self):,} baskets>"

    def __str__(self) -> str:
        shown = self._printed(_PRINTED_ITEMS)
        columns = {name: number_texts(cells) for name, cells in shown.items()}
        left, texts = len(self.items.values) - _PRINTED_ITEMS, ("item", "antecedent")
        more = [f"... and {left:,} more"] if left > 0 else []
        return "\n".join([self._summary, *fitted(columns, texts, *texts), *more])

    def __getitem__(self, key: Any) -> Any:
        """As in any table, except that a slice gives a list of lists."""
        if isinstance(key, slice):
            return list(super().__getitem__(key))
        if isinstance(key, int):  # a service asks for one list after another, so slice nothing
            basket = range(len(self))[key]
            return self._lists(basket, basket + 1)[0]
        return super().__getitem__(key)

    def equals(self, other: object) -> bool:
        if not isinstance(other, Recommendations) or len(self) != len(other):
            return False
        return self._by_item().equals(other._by_item())

    def sorted(self, by: str = "score", ascending: bool | None = None) -> Recommendations:
        """First the carts whose first item is best in the column `by`, and last the empty."""
        filled = np.flatnonzero(self.items.lengths)
        firsts = self._by_item().take(self.items.offsets[filled])
        order = filled[firsts._order(firsts._ranking(by), ascending)]
        return self.take(np.append(order, np.flatnonzero(self.items.lengths == 0)))

    def to_arrow(self) -> pa.Table:
        return self._by_item().to_arrow()

    def to_pandas(self) -> pd.DataFrame:
        return self._by_item().to_pandas()

    def _array(self, name: str) -> Array:
        return self._by_item()[name]

    def _columns(self) -> dict[str, Cells]:
        return {**self._printed(len(self.items.values))}

    def _by_item(self, most: int | None = None) -> Offered:
        """A row for each item, or for the first ones."""
        reasons, rules = self.reasons.rows.values[:most], self.reasons.rules
        has_rule = reasons != NO_RULE
        of_rules = rules.take(reasons[has_rule])._held_columns()
        if not has_rule.all():
            of_rules = {name: _spread(column, has_rule) for name, column in of_rules.items()}
        places = np.arange(len(reasons))
        baskets = self.items.offsets.searchsorted(places, side="right") - 1
        leading: dict[str, Held] = {
            "basket": self._ids.take(baskets),
            "rank": places - self.items.offsets[baskets] + 1,
            "item": _Items(self.items.values[:most], self.labels),
            "score": of_rules[self.by],
        }
        run = replace(rules.run, steps=(*rules.run.steps, *self.steps))
        return Offered(rules.labels, run, self.by, further=leading | of_rules, ordered=True)

    def _printed(self, most: int) -> dict[str, Array]:
        table = self._by_item(most)
        sides = table["antecedent"]
        reasons = [", ".join(map(str, side)) if side else "(best seller)" for side in sides]
        scores = np.full(len(table), "", object)
        has_rule = table["count"] > 0
        scores[has_rule] = number_texts(table["score"][has_rule])
        return {
            "basket": table["basket"].astype(object),
            "item": table["item"],
            self.by: scores,
            "antecedent": np.array(reasons, object),
        }

    def _rows(self) -> Iterator[list[Recommendation]]:
        return iter(self._lists(0, len(self)))

    def _lists(self, start: int, stop: int) -> list[list[Recommendation]]:
        offsets = self.items.offsets[start : stop + 1].tolist()
        places = slice(offsets[0], offsets[-1])
        items = self.labels.objects[self.items.values[places]]
        reasons, source = self.reasons.rows.values[places], self.reasons.rules
        used = reasons[reasons != NO_RULE]
        taken = {name: cells.take(used) for name, cells in source._remembered_columns.items()}
        rules = rules_from(taken, source.labels)

        def offer(item: Hashable, reason: int) -> Recommendation:
            if reason == NO_RULE:
                return Recommendation(item, np.nan, None)
            rule = next(rules)
            return Recommendation(item, getattr(rule, self.by), rule)

        flat = map(offer, items, reasons.tolist())
        return [[*islice(flat, end - first)] for first, end in pairwise(offsets)]


class Recommender:
    """What `Rules.recommend` keeps between calls, since a service asks about cart after cart."""

    def __init__(self, rules: Result[Rule], by: str) -> None:
        self._by = by
        self._offers = Offers(rules, by)
        self._fillers = WeakKeyDictionary[Transactions, _Filler]()

    def recommend(self, rules: Result[Rule], data: Any, top: int, fill: Any) -> Recommendations:
        carts, offers = Carts.of(data, rules), self._offers
        is_few = carts.are_plain and len(carts.rows) <= _FEW_CARTS
        best = (offers.best_of_few if is_few else offers.best)(carts.coded(rules.labels), top)
        items, reasons, labels = best.map(offers.items), best.map(offers.reasons), rules.labels
        if fill is not None:
            filler = self._filler(rules, fill)
            items, more = filler.filled(carts, items, top)
            reasons = reasons.beside(Jagged(np.full_like(more.values, NO_RULE), more.offsets))
            labels = filler.labels
        if rules.added:  # their names may be those of an offer's own columns
            rules = replace(rules, added={})
        done = "recommend", {"by": self._by, "top": top} | ({} if fill is None else {"fill": True})
        why, steps = Reasons(reasons, rules), (*carts.steps, done)
        return Recommendations(items, why, labels, self._by, steps, origins=carts.origins)

    def _filler(self, rules: Result[Rule], fill: Any) -> _Filler:
        if not isinstance(fill, Transactions):  # a file or a list may change
            return _Filler(rules, fill)
        if fill not in self._fillers:
            self._fillers[fill] = _Filler(rules, fill)
        return self._fillers[fill]


class _Filler:
    """The best sellers of some baskets, beside some rules."""

    def __init__(self, rules: Result[Rule], data: Any) -> None:
        from gpufpm.rules.best_sellers import BestSellers

        own, on_host = rules.labels, Resources(device="host")
        self._sellers = sellers = BestSellers.of(data, rules.run, own.catalog, on_host)
        if sellers.labels.catalog is None:
            require_names(rules, sellers.labels, "the baskets of `fill`")
        self._among_sellers = sellers.labels.find(own)
        self.labels, (self._of_rules, self._of_sellers) = Labels.unite([own, sellers.labels])

    def filled(self, carts: Carts, offered: Jagged, top: int) -> tuple[Jagged, Jagged]:
        """Each cart's whole list in the codes of `labels`, and the best sellers that end it."""
        sellers = self._sellers
        taken = carts.coded(sellers.labels).beside(offered.map(self._among_sellers))
        wanted = min(top, len(self.labels)) - offered.lengths
        more = sellers.lacking(taken, wanted).map(self._of_sellers)
        return offered.map(self._of_rules).beside(more), more


def _spread(column: Held, has_rule: Array) -> Held:
    """A column of rules with further rows, which have no items, a count of 0 and no measure."""
    if isinstance(column, SetColumn):
        sets, lengths = expanded(column), np.zeros(len(has_rule), np.int64)
        lengths[has_rule] = sets.lengths
        return Jagged.from_lengths(sets.values, lengths)
    assert isinstance(column, np.ndarray)
    cells = np.full(len(has_rule), np.nan if column.dtype.kind == "f" else 0, column.dtype)
    cells[has_rule] = column
    return cells
