"""What the formats for people share: one bounded table, its labels as text, and its facts."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import reduce

import numpy as np

from gpufpm.columns import is_of_a_group
from gpufpm.errors import OptionError, OutputError
from gpufpm.files.cells import shown
from gpufpm.files.facts import all_facts, shared_facts
from gpufpm.files.provenance import named_columns, options_in_brief, options_in_full, source_of
from gpufpm.frozen import frozen
from gpufpm.memory import require_memory
from gpufpm.model.column_types import joined, plain
from gpufpm.model.display import RARELY_USED
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.records import Records
from gpufpm.model.result import Result
from gpufpm.options.reporting import EVERY_COLUMN
from gpufpm.version import __version__

MEANINGS = {
    "antecedent": "If a basket has these items",
    "consequent": "Then it tends to have these too",
    "count": "Baskets with all of the row's items",
    "antecedent_count": "Baskets with the antecedent",
    "consequent_count": "Baskets with the consequent",
    "support": "The share of all baskets that have all of the row's items",
    "confidence": "The share of the baskets with the antecedent that also have the consequent",
    "lift": "How many times as often the consequent occurs with the antecedent as in all baskets",
    "customers": "The different customers behind the count",
    "adjusted_lift": "The lift among baskets that are alike in what the run controlled for",
    "leverage": "The support, less what it would be if the sides were unrelated",
    "conviction": "How many times as often the rule would fail if the sides were unrelated",
    "zhangs_metric": "From -1 (the sides avoid each other) through 0 (unrelated) to 1",
    "jaccard": "Baskets with both sides, as a share of those with either",
    "certainty": "How much of the way from the consequent's support to 1 the confidence goes",
    "kulczynski": "The mean of the confidences in both directions",
    "value": "What the row's items are worth in the baskets that have all of them",
    "consequent_value": "The consequent's part of that value",
    "leader": "The group in which the items have the highest support",
    "difference": "The leader's support, less that of all other groups together",
    "ratio": "The leader's support, over that of all other groups together",
    "p_value": "How likely so strong a link would be by chance, allowing for any known customers",
    "adjusted_p_value": "The p-value, corrected for the number of tests",
    "improvement": "How far the confidence exceeds that of every simpler rule",
    "newly_covered": "Baskets that this rule explains and no rule before it did",
}
_OF_A_GROUP = {
    "count": "Baskets in {} with all of the row's items",
    "support": "The share of the baskets in {} that have all of the row's items",
}
_OF_OFFERS = {
    "basket": "The cart that gets the offer",
    "rank": "The offer's place in the cart's list, from 1",
    "item": "The item on offer",
    "score": "What the offers are ranked by, of the best rule for the item",
    "antecedent": "The items of the cart that led to the offer; empty for a best seller",
    "consequent": "What that rule expects",
    "count": "Baskets with all of the rule's items; 0 for a best seller",
    "support": "The share of all baskets that have all of the rule's items",
}
_OF_AN_EVALUATION = {
    "min_support": "The least support of the rules that were tried",
    "min_count": "The least count of the rules that were tried",
    "min_confidence": "The least confidence of the rules that were tried",
    "rules": "How many rules met these thresholds",
    "trials": "How many items were hidden, one at a time, from the test baskets",
    "hit_rate": "The share of the trials in which the rules offered the hidden item",
    "filled_hit_rate": "The same, with best sellers added to lists that were short",
    "best_seller_hit_rate": "The same with best sellers alone, which the rules have to beat",
}
_OF_SEQUENCES = {
    "events": "What a customer had, in this order, perhaps with other baskets in between. "
    "The items of one event came together",
    "count": "Customers who had these events in this order",
    "support": "The share of all customers who had them",
    "confidence": "Of the customers who had all but the last event, the share who went on to it",
    "lift": "The confidence, over the share of all customers who ever had the last event",
}
_BY_KIND = {
    "Recommendations": _OF_OFFERS,
    "Evaluation": _OF_AN_EVALUATION,
    "Sequences": _OF_SEQUENCES,
}
_KEYS_OF_RECORDS = ("basket", "item", "min_support", "min_count", "min_confidence")
CAVEAT = (
    "Only what met the options of the run is listed, so a missing row does not rule out a link."
)
_CORRECTIONS = {"holm": "Holm", "bh": "Benjamini and Hochberg"}
_COPIES = 4  # of a table's numbers, on their way into a file


@frozen
class Table:
    """The columns of a result's batches, joined. It has only the labels that occur in them."""

    columns: dict[str, Jagged | Array]
    labels: Labels
    last: Result
    """The last batch, which knows most about the run."""

    @classmethod
    def gather(cls, batches: Iterable[Result], most_rows: int, holder: str) -> Table:
        """Stops at the first batch past `most_rows`, so that a long stream is refused early."""
        kept: list[Result] = []
        rows = 0
        for batch in batches:
            option = "top_k" if isinstance(batch, Itemsets) else "top"
            advice = f"set `{option}` or a higher threshold, or write csv or parquet"
            if (rows := rows + len(batch)) > most_rows:
                raise OutputError(f"{holder} holds up to {most_rows:,} rows: {advice}")
            kept.append(batch)
        require_memory(_COPIES * 8 * rows * len(kept[0]._names()), holder, advice)
        last = kept[-1]
        if reduce(shared_facts, map(all_facts, kept)) != all_facts(last):  # of several runs
            last = last.concatenate([batch[:0] for batch in kept])
        parts = [{**batch._columns(), **batch.added} for batch in kept]
        labels = _recode(parts, [batch.labels for batch in kept])
        columns = {name: plain(joined([part[name] for part in parts])) for name in parts[0]}
        return cls(columns, labels, last)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def kind(self) -> str:
        return kind_of(self.last)

    @property
    def unit(self) -> str:
        """What its counts count."""
        return "customer" if self.kind == "Sequences" else "basket"

    @property
    def groups(self) -> Mapping[Hashable, int]:
        return getattr(self.last, "groups", {})

    def chosen(self, wanted: Sequence[str] | None) -> list[str]:
        """The columns to show. Those that tell the rows apart come first, unless they are named."""
        if wanted is None:
            asked = {*named_columns(self.last.run), self.last.shown_by, *self.last.added}
            return [name for name in self.columns if name not in RARELY_USED or name in asked]
        if wanted == EVERY_COLUMN:
            return list(self.columns)
        if isinstance(self.last, Records):
            keys = [name for name in self.columns if name in _KEYS_OF_RECORDS]
        else:
            keys = [name for name, column in self.columns.items() if isinstance(column, Jagged)]
        given = [name for name in wanted if name in self.columns]
        return [name for name in keys if name not in given] + given

    def is_users(self, name: str) -> bool:
        """Whether a column holds a user's own values, of which a number may be a year or an id."""
        return name in self.last.added or name in ("basket", "item")

    def meaning(self, name: str) -> str:
        if name in self.last.added:
            return ""
        if is_of_a_group(name):
            column, _, group = name.partition("_")
            return _OF_A_GROUP[column].format(shown(group))
        return (MEANINGS | _BY_KIND.get(self.kind, {})).get(name, "")

    def summary(self) -> str:
        """The data and the options, in two sentences."""
        run = self.last.run
        data = f"{run.transactions:,} {self.unit}{'' if run.transactions == 1 else 's'}"
        source = f" in {shown(source_of(run))}" if source_of(run) else ""
        is_explained = any(call in ("filter", "recommend") for call, _ in run.steps)
        is_a_part = (run.found or 0) > len(self) and not is_explained
        part = f"{len(self):,} of the {run.found:,} found in" if is_a_part else "From"
        return f"{part} {data}{source}. {options_in_brief(run)}".rstrip()

    def facts(self) -> list[tuple[str, int | str]]:
        """All that is known of the run."""
        run = self.last.run
        facts: list[tuple[str, int | str]] = [
            (self.kind if self.kind.endswith("s") else "Rows", len(self)),
            (f"{self.unit.title()}s", int(run.transactions)),
            *((f"Baskets in {shown(group)}", int(size)) for group, size in self.groups.items()),
            *options_in_full(run),
            ("Not listed", "" if isinstance(self.last, Records) else CAVEAT),
            ("Least count", int(run.min_count)),
            ("Correction of p-values", _CORRECTIONS.get(run.correction or "", "")),
            ("Algorithm", run.algorithm),
            ("Device", run.device),
            ("Written by", f"gpufpm {__version__}"),
        ]
        return [(name, fact) for name, fact in facts if fact != ""]


def kind_of(result: Result) -> str:
    return result._kind if isinstance(result, Records) else type(result).__name__


def require_columns(wanted: Sequence[str] | None, tables: Sequence[Table]) -> None:
    """Of several sheets, one that has the column is enough."""
    known = list(dict.fromkeys(name for table in tables for name in table.columns))
    if wanted not in (None, EVERY_COLUMN):
        for name in wanted or ():
            if name not in known:
                raise OptionError(f"`columns` names {name!r}, but there are {', '.join(known)}")


def _recode(parts: list[dict[str, Jagged | Array]], labels: list[Labels]) -> Labels:
    """Give the sets of every part the codes of one list of labels, which is returned."""
    sets = [
        (part, name, column, own, np.flatnonzero(np.bincount(column.values)))
        for part, own in zip(parts, labels, strict=True)
        for name, column in part.items()
        if isinstance(column, Jagged)
    ]
    common, _ = Labels.sort(list({label for *_, own, used in sets for label in own.objects[used]}))
    for part, name, column, own, used in sets:
        codes = np.zeros(len(own), common.code_dtype)
        codes[used] = common.find(own.objects[used])
        part[name] = column.map(codes)
    return common
