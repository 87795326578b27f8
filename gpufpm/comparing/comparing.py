"""`compare`: mine each group, and count in all what any has found."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from gpufpm.comparing.testing import p_values_by_breakdown
from gpufpm.errors import InputError, TooLargeError, warn
from gpufpm.memory import require_memory
from gpufpm.mining import itemsets_of
from gpufpm.model.categories import ABSENT, Categories
from gpufpm.model.comparison import Comparison
from gpufpm.model.distinct import distinct_rows
from gpufpm.model.families import Scope
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.steps import step
from gpufpm.model.transactions import Transactions
from gpufpm.options.comparing import COMPARING, CompareKeywords, check_compare_options
from gpufpm.options.declaring import documenting
from gpufpm.query import MiningQuery, open_query
from gpufpm.reading.reader import read
from gpufpm.rules.measures import exact, quotient
from gpufpm.statistics.corrections import adjusted
from gpufpm.statistics.groups import p_values

MOST_GROUPS = 1000
_FEWER = "choose a higher threshold, or set `max_len`"
_BYTES_A_COUNT = 24


@documenting(COMPARING)
def compare(data: Any, **options: Unpack[CompareKeywords]) -> Comparison:
    """The itemsets that are frequent in at least one group, with their counts in every group.

    `data` was read with `group_column`, or is a mapping from each group's name to its baskets.
    It takes the options of `mine`, which apply within each group.
    """
    selecting, testing, for_mining = check_compare_options(options)
    with open_query(_joined(data) if isinstance(data, Mapping) else data, for_mining) as query:
        if selecting.get("by") == "customers":
            query.require_customers()
        sizes, codes = _filled_groups(query)
        sets, least = _union(query, sizes, codes)
        what = f"{len(sets):,} itemsets in {len(sizes):,} groups"
        require_memory(_BYTES_A_COUNT * len(sets) * len(codes), what, _FEWER)
        breakdown, baskets = query.counter.breakdown, np.array([*sizes.values()])
        with query.workspace.phase("groups"):
            counts = np.ascontiguousarray(breakdown.counts("group", sets).T)
            if testing["control_for"] or breakdown.has_repeat_customers:
                raw = p_values_by_breakdown(breakdown, testing["control_for"], sets, codes, counts)
            else:
                raw = p_values(counts, baskets)
            columns = {f"count_{group}": own for group, own in zip(sizes, counts, strict=True)}
            if breakdown.has_customers:
                columns["customers"] = breakdown.customers(sets)
        run = query.run(min_count=least, tests=query.tests, **testing)
        scope = Scope(required=len(run.include))
        multipliers = query.tests.of_sets(sets.lengths, counts.sum(axis=0), scope)
    columns |= _measures(counts, baskets)
    columns["p_value"] = raw
    columns["adjusted_p_value"] = adjusted(testing["correction"], raw, multipliers)
    if not len(sets):
        warn("no itemset meets the options in any group")
    whole = Comparison(sets, sizes, query.labels, run, further=columns)
    kept = whole.filter(**selecting) if selecting else whole
    own = {name: value for name, value in options.items() if name not in for_mining}
    kept = kept._with_run(steps=(*run.steps, step("compare", own)))
    return kept.sorted(selecting.get("by")) if "top" in selecting else kept


def _joined(data: Mapping[Hashable, Any]) -> Transactions:
    """One database, whose groups are the keys."""
    groups, _ = Labels.sort(list(data))
    if len(set(map(str, groups))) < len(groups):
        raise InputError(f"two of the groups {list(groups)} have the same name as text")
    parts = [read(data[group]) for group in groups]
    for group, part in zip(groups, parts, strict=True):
        if not part.total_weight:
            raise InputError(f"the group {group!r} has no baskets")
    bare = [
        Transactions(part.baskets, part.labels, weights=part.weights, steps=part.steps)
        for part in parts
    ]
    if any("customer" in part.further for part in parts):
        bare = [own._with(customer=_customers(part)) for own, part in zip(bare, parts, strict=True)]
    codes = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    return replace(Transactions.concatenate(bare), group_codes=codes, group_labels=groups)


def _customers(part: Transactions) -> Categories:
    nobody = Categories(np.full(len(part), ABSENT, np.int32), Labels(()))
    customers: Categories = part.further.get("customer", nobody)
    return customers


def _filled_groups(query: MiningQuery) -> tuple[dict[Hashable, int], list[int]]:
    """The sizes and the codes of the groups that have baskets."""
    if (groups := query.baskets.groups) is None:
        raise InputError(
            "the data has no groups: read it with `group_column`, or give a mapping from each "
            "group's name to its baskets"
        )
    breakdown = query.counter.breakdown
    codes = list(breakdown.strata("group").values) if len(query.baskets) else []
    if not 2 <= len(codes) <= MOST_GROUPS:
        raise InputError(
            f"`compare` takes from 2 to {MOST_GROUPS:,} groups, and the data has {len(codes):,}"
        )
    sizes = breakdown.baskets("group").tolist()
    return {groups[code]: size for code, size in zip(codes, sizes, strict=True)}, codes


def _union(
    query: MiningQuery, sizes: Mapping[Hashable, int], codes: Sequence[int]
) -> tuple[Jagged, int]:
    """The itemsets of all groups, each once, and the lowest count that a group asked for."""
    parts, thresholds = [], []
    for (group, size), code in zip(sizes.items(), codes, strict=True):
        try:
            found = itemsets_of(query.within(code), ["leave out that group"])
        except TooLargeError as error:
            error.place = f"in the group {group!r}, which has {size:,} of the baskets"
            raise
        parts.append(found.sets)
        thresholds.append(found.run.min_count)
    require_memory(8 * sum(part.nbytes for part in parts), "joining the groups", _FEWER)
    return distinct_rows(Jagged.concatenate(parts), len(query.labels))[0], min(thresholds)


def _measures(counts: Array, sizes: Array) -> dict[str, Array]:
    """Each is one division of whole numbers, so a row that lies on a threshold meets it."""
    leader = np.zeros(counts.shape[1], np.int16)
    own, size = counts[0].copy(), np.full(counts.shape[1], sizes[0])
    for group in range(1, len(sizes)):
        ahead = np.flatnonzero(counts[group] * size > own * sizes[group])
        leader[ahead], own[ahead], size[ahead] = group, counts[group, ahead], sizes[group]
    total = int(sizes.sum())
    own, size, held = (exact(each, total) for each in (own, size, counts.sum(axis=0)))
    here, elsewhere = own * (total - size), (held - own) * size
    with np.errstate(divide="ignore"):
        return {
            "leader": leader,
            "difference": quotient(here - elsewhere, size * (total - size)),
            "ratio": quotient(here, elsewhere),
        }
