"""`find_rules` and `stream_rules`: get the itemsets, search them, and test and rank the rules."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from gpufpm.errors import GpufpmWarning, OptionError, TooLargeError
from gpufpm.memory import budget_bytes, format_bytes
from gpufpm.mining import Mining
from gpufpm.model.itemsets import CountSets, Itemsets
from gpufpm.model.jagged import Jagged
from gpufpm.model.threshold import count_for_support
from gpufpm.options import check_options
from gpufpm.progress import Progress
from gpufpm.rules.checking import counter_of_source
from gpufpm.rules.measures import Counts
from gpufpm.rules.narrowing import narrow
from gpufpm.rules.options import RuleKeywords, check_rule_options
from gpufpm.rules.search import RuleSearch
from gpufpm.rules.significance import Correction, bonferroni, fisher
from gpufpm.rules.splits import Sides
from gpufpm.rules.subsets import counter_without_data
from gpufpm.rules.table import Rules

_FEWEST_BYTES_PER_RULE = 42  # three counts, two offsets and two items
_THRESHOLDS = ("min_support", "min_count")
_FOR_COUNTING = ("device", "client")
_FOR_ITEMSETS = (*_THRESHOLDS, "memory", "progress")


def find_rules(itemsets: Any, *, min_confidence: float, **options: Unpack[RuleKeywords]) -> Rules:
    """The association rules that meet the options.

    `itemsets` is an `Itemsets`, or data to mine with the options of `mine`.
    """
    return _Finding(itemsets, {"min_confidence": min_confidence, **options}).collect()


def stream_rules(
    itemsets: Any, *, min_confidence: float, **options: Unpack[RuleKeywords]
) -> Iterator[Rules]:
    """The rules of `find_rules` in batches, in bounded memory. There is at least one batch."""
    return _Finding(itemsets, {"min_confidence": min_confidence, **options}).stream()


class _Finding:
    """One run: the itemsets are at hand; then ask for one form of the answer."""

    def __init__(self, source: Any, keywords: Mapping[str, Any]) -> None:
        options, mining = check_rule_options(keywords)
        self._options = options
        if isinstance(source, Itemsets):
            _check_for_itemsets(mining, with_data=options.data is not None)
            itemsets, min_count = source, _min_count(source, mining)
        elif options.data is not None:
            raise OptionError("`data` goes with itemsets; here the first argument is the data")
        else:
            with Mining(source, mining) as run:
                sides = Sides(run.labels, options)
                sides.check_against(run.options)
                narrow(run, sides)
                itemsets, min_count = run.collect(), 1
        self._itemsets = itemsets
        self._start = time.perf_counter()
        self._progress = Progress(bool(mining.get("progress")))
        memory = budget_bytes(mining.get("memory"))
        self._search = RuleSearch(itemsets, self._counter(mining), options, min_count, memory)
        self._correction: Correction | None = None

    def collect(self) -> Rules:
        # `memory` bounds the work, not the result, which may take what the machine can spare.
        limit = budget_bytes(None)
        room = limit // 2  # joining the batches copies them
        with closing(self._progress):
            if self._options.top is not None:
                self._correct()
                self._raise_floor(self._options.top)
            if self._search.surely_more_than(room // _FEWEST_BYTES_PER_RULE, self._surely_kept):
                raise self._too_many(limit)
            self._correct()
            parts = []
            for step in self._steps("rules"):
                parts += step
                room -= sum(part.nbytes for part in step)
                if room < 0:
                    raise self._too_many(limit)
        rules = self._joined(parts)
        return rules if self._options.top is None else rules.sorted(self._options.by)

    def stream(self) -> Iterator[Rules]:
        if self._options.top is not None:  # the best come first
            yield self.collect()
            return
        with closing(self._progress):
            self._correct()
            found = False
            for step in self._steps("rules"):
                if len(batch := self._joined(step)):
                    found = True
                    yield batch
            if not found:
                yield self._joined([])

    def _counter(self, mining: Mapping[str, Any]) -> CountSets:
        if self._options.data is None:
            return self._itemsets.recount or counter_without_data(self._itemsets)
        place = {name: mining.get(name) for name in (*_FOR_COUNTING, "memory")}
        return counter_of_source(self._itemsets, self._options.data, **place)

    def _correct(self) -> None:
        """A correction depends on every p-value, so it takes a search that keeps no rules."""
        method, search = self._options.correction, self._search
        if method and not self._correction:
            n = self._itemsets.run.transactions
            steps = search.steps(self._progress, "tests")
            p_values = (fisher(block.tallies, n) for step in steps for block in step)
            self._correction = Correction(method, p_values, search.family.size())

    def _raise_floor(self, top: int) -> None:
        """Find the value at place `top`, with another such search, and make it a threshold."""
        by, floors = self._options.by, self._search.floors
        best = np.empty(0)
        for step in self._steps("top rules"):
            best = np.concatenate([best, *(part.measure(by) for part in step)])
            if len(best) >= top:
                best = np.partition(best, -top)[-top:]
                if best[0] == math.inf:
                    break
                floors[by] = math.nextafter(best[0], math.inf)  # ties cannot change the value
        if len(best) == top:
            floors[by] = float(best[0])

    def _surely_kept(self, counts: Counts) -> int:
        """How many of these rules meet `max_p_value`, whatever the other p-values are."""
        if self._options.max_p_value is None:
            return len(counts.both)
        p_values = fisher(counts, self._itemsets.run.transactions)
        if self._options.correction:
            p_values = bonferroni(p_values, self._search.family.size())
        return int((p_values <= self._options.max_p_value).sum())

    def _steps(self, note: str) -> Iterator[list[Rules]]:
        for step in self._search.steps(self._progress, note):
            yield [self._tested(self._search.rules(block)) for block in step]

    def _tested(self, rules: Rules) -> Rules:
        if not self._options.p_values:
            return rules
        deciding = p_value = fisher(rules._tallies, rules.run.transactions)
        rules = replace(rules, p_value=p_value)
        if self._correction:
            deciding = self._correction(p_value)
            rules = replace(rules, adjusted_p_value=deciding)
        highest = self._options.max_p_value
        return rules if highest is None else rules.take(deciding <= highest)

    def _joined(self, parts: list[Rules]) -> Rules:
        labels, run = self._itemsets.labels, self._itemsets.run
        if not parts:
            sets, counts = Jagged.empty(labels.code_dtype), np.empty(0, np.int64)
            parts = [self._tested(Rules(sets, sets, counts, counts, counts, labels, run))]
        rules = Rules.concatenate(parts)
        seconds = {**run.seconds, "rules": time.perf_counter() - self._start}
        return replace(rules, run=replace(run, seconds=seconds))

    def _too_many(self, limit: int) -> TooLargeError:
        problem = f"the rules do not fit in {format_bytes(limit)} of memory"
        if self._options.top is not None:
            return TooLargeError(
                f"{problem}, with all that tie at the last place of `top`: rank `by` another "
                "measure, or set `max_consequent_len` or a higher threshold"
            )
        return TooLargeError(
            f"{problem}: set `max_consequent_len`, `max_len` or `top`, choose a higher "
            "`min_confidence` or `min_support`, or use `stream_rules`, which keeps none"
        )


def _check_for_itemsets(mining: Mapping[str, Any], *, with_data: bool) -> None:
    """Refuse the mining options that would have no effect."""
    for name in mining.keys() - {*_FOR_ITEMSETS, *(_FOR_COUNTING if with_data else ())}:
        raise OptionError(
            f"`{name}` is for mining, and these itemsets are mined already: "
            "give it to `mine`, or pass the data in their place"
        )


def _min_count(itemsets: Itemsets, mining: Mapping[str, Any]) -> int:
    """The count that a rule needs."""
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
