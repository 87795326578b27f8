"""What the formats for people share: one bounded table, its labels as text, and its facts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from gpufpm.errors import OutputError
from gpufpm.files.cells import shown
from gpufpm.files.facts import all_facts, shared_facts
from gpufpm.memory import require_memory
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result

MEANINGS = {
    "antecedent": "If a basket has these items",
    "consequent": "Then it tends to have these too",
    "count": "Baskets with all of the row's items",
    "antecedent_count": "Baskets with the antecedent",
    "consequent_count": "Baskets with the consequent",
    "support": "The share of all baskets that have all of the row's items",
    "confidence": "The share of the baskets with the antecedent that also have the consequent",
    "lift": "How many times as often the consequent occurs with the antecedent as in all baskets",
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
    "p_value": "How likely so strong a link would be by chance",
    "adjusted_p_value": "The p-value, corrected for the number of tests",
    "improvement": "How far the confidence exceeds that of every simpler rule",
    "newly_covered": "Baskets that this rule explains and no rule before it did",
}
_COPIES = 4  # of a table's numbers, on their way into a file


@dataclass(frozen=True)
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
        columns = {name: _joined([part[name] for part in parts]) for name in parts[0]}
        return cls(columns, labels, last)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def kind(self) -> str:
        return type(self.last).__name__

    def meaning(self, name: str) -> str:
        return "" if name in self.last.added else MEANINGS.get(name, "")

    def facts(self) -> dict[str, int | str]:
        """The facts of the run that are known and say something."""
        from gpufpm import __version__

        run, groups = self.last.run, getattr(self.last, "groups", {})
        facts = {
            self.kind: len(self),
            "Baskets": int(run.transactions),
            **{f"Baskets in {shown(group)}": size for group, size in groups.items()},
            "Least count": int(run.min_count),
            "Kind of itemsets": run.target,
            "Fewest items": run.min_len if run.min_len > 1 else None,
            "Most items": run.max_len,
            "Most frequent itemsets": run.top_k,
            "Required items": ", ".join(map(shown, run.include)),
            "Excluded items": ", ".join(map(shown, run.exclude)),
            "Correction of p-values": run.correction,
            "Algorithm": run.algorithm,
            "Device": run.device,
            "Written by": f"gpufpm {__version__}",
        }
        return {name: fact for name, fact in facts.items() if fact is not None and fact != ""}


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


def _joined(parts: list[Any]) -> Jagged | Array:
    return Jagged.concatenate(parts) if isinstance(parts[0], Jagged) else np.concatenate(parts)
