"""`find_rules` and `stream_rules`: check the options, and get the itemsets to search."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Unpack, cast

from gpufpm.errors import GpufpmWarning, OptionError
from gpufpm.memory import budget_bytes
from gpufpm.mining import Mining
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.threshold import count_for_support
from gpufpm.options import check_options
from gpufpm.rules.checking import counter_of_source
from gpufpm.rules.from_columns import as_result
from gpufpm.rules.options import RuleKeywords, RuleOptions, check_rule_options
from gpufpm.rules.selection import Selection
from gpufpm.rules.side_constraints import narrow
from gpufpm.rules.splits import Sides
from gpufpm.rules.table import Rules

_THRESHOLDS = ("min_support", "min_count")
_FOR_COUNTING = ("device", "client")
_FOR_ITEMSETS = (*_THRESHOLDS, "memory", "progress")
_MOST_ITEMSETS_AT_ONCE = 1 << 21
_BYTES_PER_ITEMSET = 400  # in the tables of a search, with room left for its steps


def find_rules(itemsets: Any, *, min_confidence: float, **options: Unpack[RuleKeywords]) -> Rules:
    """The association rules that meet the options.

    `itemsets` is an `Itemsets`, or data to mine with the options of `mine`.
    """
    checked, mining = check_rule_options({"min_confidence": min_confidence, **options})
    return _selection(as_result(itemsets), checked, mining).collect()


def stream_rules(
    itemsets: Any, *, min_confidence: float, **options: Unpack[RuleKeywords]
) -> Iterator[Rules]:
    """The rules of `find_rules` in batches, in bounded memory. There is at least one batch."""
    checked, mining = check_rule_options({"min_confidence": min_confidence, **options})
    itemsets = as_result(itemsets)
    if isinstance(itemsets, Itemsets) or checked.top or checked.correction:
        return _selection(itemsets, checked, mining).stream()
    return _stream_while_mining(_narrowed_mining(itemsets, checked, mining), checked)


def _stream_while_mining(run: Mining, options: RuleOptions) -> Iterator[Rules]:
    """Where no rule depends on the others, the itemsets need not be held at once."""
    memory = run.workspace.memory
    with closing(cast(Generator[Itemsets, None, None], run.stream())) as batches:
        for group in _joined(batches, min(memory // _BYTES_PER_ITEMSET, _MOST_ITEMSETS_AT_ONCE)):
            yield from Selection(group, options, memory, run.options.progress).stream()


def _selection(source: Any, options: RuleOptions, mining: Mapping[str, Any]) -> Selection:
    if isinstance(source, Itemsets):
        itemsets = _given(source, options.data, mining)
        min_count = _min_count(itemsets, mining)
    else:
        with _narrowed_mining(source, options, mining) as run:
            itemsets, min_count = run.collect(), 1
    memory = budget_bytes(mining.get("memory"))
    return Selection(itemsets, options, memory, bool(mining.get("progress")), min_count)


def _narrowed_mining(data: Any, options: RuleOptions, mining: Mapping[str, Any]) -> Mining:
    if isinstance(data, Rules):
        raise OptionError("these are rules already: `filter` selects among them")
    if options.data is not None:
        raise OptionError("`data` goes with itemsets; here the first argument is the data")
    with ExitStack() as on_failure:
        run = on_failure.enter_context(Mining(data, mining))
        sides = Sides(run.labels, options)
        sides.check_against(run.options)
        narrow(run, sides)
        on_failure.pop_all()
    return run


def _joined(batches: Iterator[Itemsets], size: int) -> Iterator[Itemsets]:
    """Batches joined up to about `size` itemsets: what a group lists needs no counting."""
    for first in batches:
        group, room = [first], size - len(first)
        while room > 0 and (batch := next(batches, None)) is not None:
            group.append(batch)
            room -= len(batch)
        yield Itemsets.concatenate(group)


def _given(itemsets: Itemsets, data: Any, mining: Mapping[str, Any]) -> Itemsets:
    """Itemsets that count in `data`, if there is any. Options without an effect are refused."""
    for name in mining.keys() - {*_FOR_ITEMSETS, *(() if data is None else _FOR_COUNTING)}:
        raise OptionError(
            f"`{name}` is for mining, and these itemsets are mined already: "
            "give it to `mine`, or pass the data in their place"
        )
    if data is None or not len(itemsets):  # an empty CSV does not tell where it came from
        return itemsets
    place = {name: mining.get(name) for name in (*_FOR_COUNTING, "memory")}
    return replace(itemsets, recount=counter_of_source(itemsets, data, **place))


def _min_count(itemsets: Itemsets, mining: Mapping[str, Any]) -> int:
    """The count that a rule of given itemsets needs."""
    if not (given := {name: mining[name] for name in _THRESHOLDS if name in mining}):
        return 1
    options, run = check_options(given), itemsets.run
    count = options.min_count or count_for_support(options.min_support or 0, run.transactions)
    if count < run.min_count:
        warnings.warn(
            f"these itemsets have a count of {run.min_count:,} or more, and so have their rules; "
            f"mine again to go down to {count:,}",
            GpufpmWarning,
            stacklevel=4,
        )
    return count
