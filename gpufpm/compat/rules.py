"""mlxtend's `association_rules`, which works from a frame of supports, not from counts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np

from gpufpm.compat.frames import Counter, OneHot, pd
from gpufpm.compat.subsets import Splits, splits_of
from gpufpm.errors import Error, InputError, OptionError
from gpufpm.files.mlxtend import Itemset, itemset_bytes, itemset_of
from gpufpm.memory import require_memory
from gpufpm.model.jagged import Array, Jagged
from gpufpm.rules.measures import Counts, measures

_METRICS = [
    "antecedent support",
    "consequent support",
    "support",
    "confidence",
    "lift",
    "representativity",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
]
_SUPPORTS = ("support", "antecedent support", "consequent support")  # in the order of Splits
_SIDES = ["antecedents", "consequents"]
_LARGEST_DENOMINATOR = 1 << 26  # up to here, a float64 support gives its fraction back
_PARSING_ERROR = 2.0**-52  # `read_csv` may change a support's last digit
_FEWER_RULES = "set a higher `min_threshold`, or mine with `max_len` or a higher `min_support`"


class MissingArgumentError(Error, TypeError):
    """An option needs another argument."""


class UnknownMetricError(Error, KeyError):
    """`return_metrics` names no metric."""


def association_rules(
    df: Any,
    num_itemsets: int | None = 1,
    df_orig: Any = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: list[str] = _METRICS,
) -> Any:
    """A frame of the rules whose `metric` reaches `min_threshold`, from a frame of itemsets.

    `null_values` needs the mined frame as `df_orig` and its number of rows as `num_itemsets`.
    `support_only` needs no subsets in `df`, and fills in no other metric.
    """
    if null_values and (df_orig is None or num_itemsets in (1, None)):
        raise MissingArgumentError("`null_values=True` needs `df_orig` and `num_itemsets`")
    table = None if df_orig is None else OneHot(df_orig, null_values)
    if not len(df):
        raise InputError("the frame of itemsets is empty: mine at a lower support")
    if "support" not in df.columns or "itemsets" not in df.columns:
        raise InputError("the frame of itemsets needs the columns support and itemsets")
    support_of = dict(zip(map(itemset_of, df["itemsets"]), df["support"], strict=True))
    if support_only:
        return _by_support_alone(support_of, min_threshold, return_metrics)
    if metric not in _METRICS:
        raise OptionError(f"`metric` is one of {', '.join(_METRICS)}, not {metric!r}")
    if unknown := [name for name in return_metrics if name not in _METRICS]:
        raise UnknownMetricError(f"`return_metrics`: no metric is named {unknown[0]!r}")

    itemsets = list(support_of)
    supports = np.array(list(support_of.values()), np.float64)
    if table and null_values and num_itemsets:
        counter = table.counter()
        sets = _column_positions(itemsets, supports, df_orig.columns, counter)
        metrics: _Metrics = _MetricsWithNulls(
            supports, sets, counter, num_itemsets, num_itemsets - table.rows
        )
    else:
        metrics = _Metrics(supports)
    kept, found = [], 0
    for splits in splits_of(itemsets):
        kept.append(splits.take(metrics.of(metric, splits) >= min_threshold))
        found += len(kept[-1].both)
        # The columns of the frame, the rules twice while they are sorted, and a metric's terms.
        require_memory(found * 8 * (len(return_metrics) + 12), "the rules", _FEWER_RULES)
    if not found:
        return pd.DataFrame(columns=[*_SIDES, *return_metrics])
    rules = Splits(*map(np.concatenate, zip(*kept, strict=True)))
    rules = rules.take(np.argsort(rules.both, kind="stable"))
    objects = np.fromiter(itemsets, object, len(itemsets))
    sides = dict(zip(_SIDES, (objects[rules.antecedent], objects[rules.consequent]), strict=True))
    columns = sides | {name: metrics.of(name, rules) for name in return_metrics}
    return pd.DataFrame(columns, copy=False)


class _Metrics:
    """Supports turned back into counts, so that a rule on a threshold meets it exactly."""

    def __init__(self, supports: Array) -> None:
        self._rows = _common_denominator(supports)
        self._counts = np.rint(supports * self._rows) if self._rows > 1 else supports
        self._supports = self._counts / self._rows

    def of(self, name: str, rules: Splits) -> Array:
        if name in _SUPPORTS:
            return np.asarray(self._supports[rules[_SUPPORTS.index(name)]])
        if name == "representativity":
            return np.ones(len(rules.both))
        counts = Counts(*(self._counts[rows] for rows in rules))
        return measures([name], counts, self._rows)[name]


class _MetricsWithNulls(_Metrics):
    """Confidence, and what rests on it, leaves out the rows that miss part of the consequent."""

    def __init__(
        self, supports: Array, sets: Jagged, counter: Counter, rows: int, unseen_rows: int
    ) -> None:
        super().__init__(supports)
        self._sets = sets
        self._counter = counter
        self._known = self._counter.known(sets) + unseen_rows
        self._given_rows = rows
        self._present = self._counter.present(sets)

    def of(self, name: str, rules: Splits) -> Array:
        if name == "representativity":
            return np.asarray(self._known[rules.both] / self._given_rows)
        if name == "kulczynski":
            mirrored = Splits(rules.both, rules.consequent, rules.antecedent)
            return np.asarray((self.of("confidence", rules) + self.of("confidence", mirrored)) / 2)
        if name == "zhangs_metric":  # here a rule's support can exceed that of its sides
            values = super().of(name, rules)
            return np.where(np.isinf(values), 0.0, values)
        if name not in ("confidence", "lift", "conviction", "certainty"):
            return super().of(name, rules)
        sides = self._sets.take(rules.antecedent), self._sets.take(rules.consequent)
        judged = self._counter.present_and_known(*sides)
        counts = Counts(self._present[rules.both], judged, self._supports[rules.consequent])
        return measures([name], counts, 1)[name]


def _common_denominator(supports: Array) -> int:
    """The least n for which every support is a count over n, or 1 if they have none."""
    rows = 1
    while len(odd := supports[~_equal(np.rint(supports * rows) / rows, supports)]):
        if not math.isfinite(odd[0]):
            return 1
        denominator = Fraction(odd[0]).limit_denominator(_LARGEST_DENOMINATOR).denominator
        if rows % denominator == 0 or (rows := math.lcm(rows, denominator)) > _LARGEST_DENOMINATOR:
            return 1
    return rows


def _equal(supports: Array, others: Array) -> Array:
    return np.isclose(supports, others, rtol=0, atol=_PARSING_ERROR)


def _column_positions(
    itemsets: Sequence[Itemset], supports: Array, columns: Any, counter: Counter
) -> Jagged:
    """Itemsets hold names or positions, as `use_colnames` was true or false.

    Where numbers could be either, the reading that gives their supports back is the right one.
    """
    items = frozenset().union(*itemsets)
    readings = [
        Jagged.from_lists([sorted(map(position.__getitem__, each)) for each in itemsets])
        for names in (columns, range(len(columns)))
        if items <= (position := {name: code for code, name in enumerate(names)}).keys()
    ]
    if not readings:
        raise InputError(f"`df_orig` has no column {min(items - set(columns), key=str)!r}")
    return max(readings, key=lambda sets: _equal(counter.support(sets), supports).sum())


def _by_support_alone(
    support_of: dict[Itemset, float], min_support: float, metrics: list[str]
) -> Any:
    sizes = [len(items) for items, support in support_of.items() if support >= min_support]
    needed = sum(
        (2**size - 2) * (2 * itemset_bytes(size * 2 // 3) + 128 + 16 * len(metrics))
        for size in sizes
    )
    require_memory(needed, "the rules", _FEWER_RULES)
    rules = [
        (antecedent, items - antecedent, support)
        for items, support in support_of.items()
        if support >= min_support
        for size in range(len(items) - 1, 0, -1)
        for antecedent in map(frozenset, combinations(items, size))
    ]
    if not rules:
        return pd.DataFrame(columns=[*_SIDES, *metrics])
    frame = pd.DataFrame(rules, columns=[*_SIDES, "support"]).astype({"support": float})
    return frame.reindex(columns=list(dict.fromkeys([*_SIDES, *metrics, "support"])))
