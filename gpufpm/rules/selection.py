"""The rules of some itemsets, tested and ranked, and kept if they fit in memory."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property

import numpy as np

from gpufpm.errors import TooLargeError
from gpufpm.memory import budget_bytes, format_bytes
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Jagged
from gpufpm.progress import Progress
from gpufpm.rules.measures import Counts
from gpufpm.rules.options import RuleOptions
from gpufpm.rules.search import RuleSearch
from gpufpm.rules.significance import Correction, bonferroni, fisher
from gpufpm.rules.splits import Sides
from gpufpm.rules.table import Rules

_FEWEST_BYTES_PER_RULE = 42  # three counts, two offsets and two items
_MANY_ITEMSETS = 1 << 20
_LONGEST_TRIED = 1 << 17


class Selection:
    """One run over itemsets that are at hand: ask for one form of the answer."""

    def __init__(
        self,
        itemsets: Itemsets,
        options: RuleOptions,
        memory: int,
        progress: bool,
        min_count: int = 1,
    ) -> None:
        self._start = time.perf_counter()
        self._itemsets = itemsets
        self._options = options
        self._sides = Sides(itemsets.labels, options)
        self._memory = memory
        self._progress = Progress(progress)
        self._min_count = min_count
        self._correction: Correction | None = None

    def collect(self) -> Rules:
        # `memory` bounds the work, not the result, which may take what the machine can spare.
        limit = budget_bytes(None)
        room = limit // 2  # joining the batches copies them
        with closing(self._progress):
            if self._options.top is not None:
                self._correct()
                self._raise_floor(self._options.top)
            if self._surely_more_than(room // _FEWEST_BYTES_PER_RULE):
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

    @cached_property
    def _search(self) -> RuleSearch:
        return self._search_of(self._itemsets)

    def _search_of(self, itemsets: Itemsets) -> RuleSearch:
        return RuleSearch(itemsets, self._sides, self._options, self._min_count, self._memory)

    def _surely_more_than(self, rules: int) -> bool:
        itemsets, options = self._itemsets, self._options
        independent = options.top is None and options.correction is None
        if independent and itemsets.recount and len(itemsets) > _MANY_ITEMSETS:
            # Indexing them all takes long, and the longest alone often have too many rules.
            lengths = itemsets.sets.lengths
            at_least = np.bincount(lengths)[::-1].cumsum()[::-1]
            rows = np.flatnonzero(lengths >= np.flatnonzero(at_least >= _LONGEST_TRIED)[-1])
            longest = self._search_of(itemsets.take(rows[:_LONGEST_TRIED]))
            if longest.surely_more_than(rules, self._surely_kept):
                return True
        return self._search.surely_more_than(rules, self._surely_kept)

    def _correct(self) -> None:
        """A correction depends on every p-value, so it takes a search that keeps no rules."""
        if (method := self._options.correction) and not self._correction:
            search, n = self._search, self._itemsets.run.transactions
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
        rules = rules._with(p_value=p_value)
        if self._correction:
            deciding = self._correction(p_value)
            rules = rules._with(adjusted_p_value=deciding)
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
