"""`compare`: mine each group, and count in the others what any has found."""

from __future__ import annotations

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from gpufpm.comparing.chances import p_values
from gpufpm.errors import InputError, TooLargeError, warn
from gpufpm.memory import require_memory
from gpufpm.mining import Mining
from gpufpm.model.comparison import Comparison
from gpufpm.model.distinct import distinct_rows
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions
from gpufpm.options.comparing import CompareKeywords, check_compare_options
from gpufpm.reading.reader import read
from gpufpm.rules.significance import Correction

MOST_GROUPS = 1000
_UNKNOWN = -1
_BYTES_A_COUNT = 24


def compare(data: Any, **options: Unpack[CompareKeywords]) -> Comparison:
    """The itemsets that are frequent in at least one group, with their counts in every group.

    `data` was read with `group_column`, or is a mapping from each group's name to its baskets.
    It takes the options of `mine`, which apply within each group.

    Options:
        min_difference, min_ratio: of the leader's support against that of all other groups.
        correction: "holm" (the default) or "bh", over all itemsets.
        max_p_value: the highest adjusted p-value.
        top, by, ties: the best rows in a column ("difference"), with ties for the last or not.
    """
    selecting, correction, for_mining = check_compare_options(options)
    start = time.perf_counter()
    with Mining(_joined(data) if isinstance(data, Mapping) else data, for_mining) as mining:
        mined = _mined_groups(mining)
        sets, counts = _counted(list(mined.values()), mining.labels)
        run = mining.run
    sizes = {group: found.run.transactions for group, found in mined.items()}
    if not len(sets):
        warn("no itemset meets the options in any group")
    columns = {f"count_{group}": own for group, own in zip(sizes, counts, strict=True)}
    columns |= _measures(counts, np.array([*sizes.values()]), correction)
    seconds = {**run.seconds, "other": 0.0}
    seconds["other"] = max(time.perf_counter() - start - sum(seconds.values()), 0.0)
    run = replace(
        run, min_count=min(each.run.min_count for each in mined.values()), seconds=seconds
    )
    whole = Comparison(sets, sizes, mining.labels, replace(run, tested=len(sets)), further=columns)
    kept = whole.filter(**selecting) if selecting else whole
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
    bare = [Transactions(part.baskets, part.labels, weights=part.weights) for part in parts]
    codes = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    return replace(Transactions.concatenate(bare), group_codes=codes, group_labels=groups)


def _mined_groups(mining: Mining) -> dict[Hashable, Itemsets]:
    """Of the groups that have baskets."""
    sizes = mining.database.group_sizes()
    if sizes is None:
        raise InputError(
            "the data has no groups: read it with `group_column`, or give a mapping from each "
            "group's name to its baskets"
        )
    filled = {group: code for code, (group, size) in enumerate(sizes.items()) if size}
    if not 2 <= len(filled) <= MOST_GROUPS:
        raise InputError(
            f"`compare` takes from 2 to {MOST_GROUPS:,} groups, and the data has {len(filled):,}"
        )
    mined = {}
    for group, code in filled.items():
        try:
            mined[group] = mining.within(code).collect(["leave out that group"])
        except TooLargeError as error:
            place = f"in the group {group!r}, which has {sizes[group]:,} of the baskets"
            raise TooLargeError(f"{place}, {error}") from None
    return mined


def _counted(mined: Sequence[Itemsets], labels: Labels) -> tuple[Jagged, Array]:
    """The sets of all groups, each once, and a row for each group with their counts."""
    cure = "choose a higher threshold, or set `max_len`"
    require_memory(6 * sum(each.nbytes for each in mined), "joining the groups", cure)
    sets, numbers = distinct_rows(Jagged.concatenate([each.sets for each in mined]), len(labels))
    what = f"{len(sets):,} itemsets in {len(mined):,} groups"
    require_memory(_BYTES_A_COUNT * len(sets) * len(mined), what, cure)
    counts = np.full((len(mined), len(sets)), _UNKNOWN, np.int64)
    own_numbers = np.split(numbers, offsets_of(list(map(len, mined)))[1:-1])
    for row, found, own in zip(counts, mined, own_numbers, strict=True):
        assert found.recount
        row[own] = found.counts
        if len(others := np.flatnonzero(row == _UNKNOWN)):
            row[others] = found.recount(sets.take(others))
    return sets, counts


def _measures(counts: Array, sizes: Array, correction: str) -> dict[str, Array]:
    leader = (counts / sizes[:, None]).argmax(axis=0)
    own, size = counts[leader, np.arange(len(leader))], sizes[leader]
    support, elsewhere = own / size, (counts.sum(axis=0) - own) / (sizes.sum() - size)
    raw = p_values(counts, sizes)
    distinct, numbers = np.unique(raw, return_inverse=True)
    with np.errstate(divide="ignore"):
        return {
            "leader": leader.astype(np.int16),
            "difference": support - elsewhere,
            "ratio": support / elsewhere,
            "p_value": raw,
            "adjusted_p_value": Correction(correction, [raw], len(raw))(distinct).take(numbers),
        }
