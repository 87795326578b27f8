"""The rules of some itemsets, tested and ranked, and kept if they fit in memory."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from gpufpm.columns import MEASURES
from gpufpm.errors import TooLargeError
from gpufpm.memory import format_bytes, spare_bytes
from gpufpm.model.families import SearchFamily
from gpufpm.model.filtering import meeting
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Jagged
from gpufpm.model.result import best_of
from gpufpm.model.shared_sets import SharedSets
from gpufpm.options.selecting import Criteria
from gpufpm.progress import Progress
from gpufpm.rules.advice import for_a_long_search, for_too_many_rules, wasted_places
from gpufpm.rules.filters import RuleFilter, on_measures
from gpufpm.rules.from_baskets import knows_customers, with_columns
from gpufpm.rules.search import RuleSearch
from gpufpm.rules.sides import Sides
from gpufpm.rules.significance import corrected, ranking, with_p_values
from gpufpm.rules.table import Rules
from gpufpm.statistics.corrections import BenjaminiHochberg

_FEWEST_BYTES_PER_RULE = 16  # a count, and the indices of two sides
_MANY_ITEMSETS = 1 << 20
_LONGEST_TRIED = 1 << 17
_MOST_TIED = 1 << 20  # rules held at the last place of `top`, while better ones may still come
_SECONDS_BEFORE_A_CHECK = 1.0  # by then `top` has raised its threshold, and a stream is flowing
SPLITS_A_STREAMED_RULE = 1000
"""A stream that gives a rule for so many that it tries may go on for as long as it is read."""


class Selection:
    """One run over itemsets that are at hand: ask for one form of the answer."""

    def __init__(
        self,
        itemsets: Itemsets,
        criteria: Criteria,
        memory: int,
        progress: Progress,
        min_count: int = 1,
        explaining: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """`explaining` adds to a refusal what the run that mined the itemsets can tell."""
        self._explaining = explaining
        self._start = time.perf_counter()
        self._criteria = criteria
        self._by = criteria.by or "confidence"
        self._sides = Sides(itemsets.labels, criteria)
        run = itemsets.run
        if isinstance(run.tests, SearchFamily):
            antecedent, consequent = self._sides.scopes
            tests = replace(run.tests, antecedent=antecedent, consequent=consequent)
            itemsets = itemsets._with_run(tests=tests)
        self._itemsets = itemsets._with_run(control_for=criteria.control_for)
        self._memory = memory
        self._progress = progress
        self._min_count = min_count
        self._ranked: BenjaminiHochberg | None = None
        self._ranking = partial(_ranked_anew, itemsets, criteria, memory, min_count)
        self._cutoff = math.inf
        """The worst that `top` lets in, as a sort key."""
        self._holds_ties = True
        """If not, `top` looks only for rules that are better than the one at its last place."""
        self._found = 0
        """Rules that were streamed or are held for `top`, which show that a search is of use."""
        was_cut = run.top_k is not None and (run.found or len(itemsets)) >= run.top_k
        if was_cut and self._search.without_splits:
            raise wasted_places(self._search.without_splits, run.top_k or 0)

    def collect(self) -> Rules:
        top, ties = self._criteria.top, self._criteria.ties
        with self._explaining(), closing(self._progress):
            if top is None:
                return self._joined(self._all_that_fit())
            self._rank()
            if ties:
                return self._joined(self._top_with_ties(top)).sorted(self._by)
            candidates = chain([self._no_rules()], self._top_candidates(top))
            return self._joined([best_of(candidates, top, self._by)])

    def stream(self) -> Generator[Rules]:
        if self._criteria.top is not None:  # the best come first
            yield self.collect()
            return
        with self._explaining(), closing(self._progress):
            self._rank()
            for batch in self._batches("rules", self._kept):
                self._found += len(batch)
                yield self._joined([batch])
            if not self._found:
                yield self._joined([])

    @cached_property
    def _search(self) -> RuleSearch:
        return self._search_of(self._itemsets)

    @cached_property
    def _asks_baskets(self) -> bool:
        """Whether the counts of the itemsets are not enough to select the rules."""
        criteria = self._criteria
        tests = criteria.p_values or criteria.significant is not None
        is_beyond_counts = criteria.control_for is not None or knows_customers(self._itemsets)
        return criteria.names_a_column_of_baskets or (tests and is_beyond_counts)

    def _search_of(self, itemsets: Itemsets) -> RuleSearch:
        return RuleSearch(itemsets, self._sides, self._criteria, self._min_count, self._memory)

    def _filter(self, search: RuleSearch) -> RuleFilter:
        return RuleFilter(self._criteria, lambda: search.index)

    def _all_that_fit(self) -> list[Rules]:
        # `memory` bounds the work, not the result, which may take what the machine can spare.
        limit = spare_bytes()
        room = limit // 2  # joining the batches copies them
        if self._surely_more_than(room // _FEWEST_BYTES_PER_RULE):
            raise self._too_many(limit)
        self._rank()
        parts = []
        for batch in self._batches("rules", self._kept):
            parts.append(batch)
            room -= batch.nbytes
            if room < 0:
                raise self._too_many(limit)
        return parts

    def _surely_more_than(self, rules: int) -> bool:
        itemsets, criteria = self._itemsets, self._criteria
        if not criteria.ranks_rules and itemsets.counter and len(itemsets) > _MANY_ITEMSETS:
            # Indexing them all takes long, and the longest alone often have too many rules.
            lengths = itemsets.sets.lengths
            at_least = np.bincount(lengths)[::-1].cumsum()[::-1]
            rows = np.flatnonzero(lengths >= np.flatnonzero(at_least >= _LONGEST_TRIED)[-1])
            longest = self._search_of(itemsets.take(rows[:_LONGEST_TRIED]))
            if longest.surely_more_than(rules, partial(self._surely_kept, longest)):
                return True
        return self._search.surely_more_than(rules, partial(self._surely_kept, self._search))

    def _surely_kept(self, search: RuleSearch, rules: Rules) -> Rules:
        """Those of these rules that are kept, whatever the other p-values are."""
        method = self._criteria.correction
        # Until the rules are ranked, Bonferroni's bound stands in: no adjusted value is higher.
        return self._kept(search, rules, "holm" if method and not self._ranked else None)

    def _rank(self) -> None:
        """Benjamini and Hochberg rank every p-value, which takes a search that keeps no rules."""
        tests = self._itemsets.run.tests
        if self._criteria.correction == "bh" and isinstance(tests, SearchFamily):
            tested = self._batches("tests", lambda *found: with_p_values(self._strong(*found)))
            self._ranked = self._ranked or ranking(tested, tests)

    def _top_with_ties(self, top: int) -> list[Rules]:
        """Where very many tie on the way, one search finds the last place and another the rules."""
        held: list[Rules] = []
        for batch in self._top_candidates(top):
            if self._holds_ties:
                held.append(batch)
                if sum(map(len, held)) > 2 * self._found:  # so that few rules are copied twice
                    held = [self._within_cutoff(Rules.concatenate(held))]
                    self._holds_ties = len(held[0]) <= top + _MOST_TIED
                    self._found = len(held[0]) if self._holds_ties else 0
        return list(map(self._within_cutoff, held)) if self._holds_ties else self._all_that_fit()

    def _top_candidates(self, top: int) -> Iterator[Rules]:
        """The rules, less more and more of those that cannot be among the first `top`."""

        def best_kept(search: RuleSearch, rules: Rules) -> Rules:
            kept = self._kept(search, rules)
            return kept.take(kept._best(top, self._by, self._criteria.ties))

        best = np.empty(0)
        for batch in self._batches("top rules", best_kept):
            if len(best := np.concatenate([best, batch._key(self._by)])) >= top:
                best = np.partition(best, top - 1)[:top]
                self._cut_at(best[-1])
            yield batch
            if not self._holds_ties:
                if best[-1] == -math.inf:
                    break
                self._cut_at(math.nextafter(best[-1], -math.inf))  # ties cannot change the value
        if len(best) == top:
            self._cut_at(best.max())

    def _cut_at(self, key: float) -> None:
        self._cutoff = key
        if self._by in MEASURES:
            self._search.floors = {**self._search.floors, self._by: -key}

    def _within_cutoff(self, rules: Rules) -> Rules:
        cutoff = self._cutoff
        if cutoff == math.inf or (within := rules._key(self._by) <= cutoff).all():
            return rules
        return rules.take(within)

    def _batches(self, note: str, finish: Callable[[RuleSearch, Rules], Rules]) -> Iterator[Rules]:
        """What `finish` leaves of the search's rules, unless the search proves to be endless."""
        search, checked = self._search, False
        due = time.perf_counter() + _SECONDS_BEFORE_A_CHECK
        in_threads = not self._asks_baskets  # they are asked by one at a time
        batches = search.batches(partial(finish, search), in_threads, self._progress, note)
        with closing(batches):
            for batch in batches:
                if len(batch):
                    yield batch
                fruitless = search.tried > self._found * SPLITS_A_STREAMED_RULE
                if not checked and fruitless and time.perf_counter() > due:
                    search.require_an_end(for_a_long_search(self._criteria))
                    checked = True

    def _strong(self, search: RuleSearch, rules: Rules) -> Rules:
        rules = replace(rules, source=self._itemsets)
        if asks := self._criteria.names_a_column_of_baskets:
            rules = with_columns(rules)
        if asks or self._criteria.ceilings:  # the search has seen to the floors of measures
            rules = rules.take(meeting(rules, on_measures(self._criteria)))
        return self._filter(search).without_weak(rules)

    def _kept(self, search: RuleSearch, rules: Rules, method: str | None = None) -> Rules:
        rules = self._strong(search, rules)
        if method := method or self._criteria.correction:
            rules = corrected(rules, method, lambda: self._ranked)
        return self._within_cutoff(self._filter(search).tested(rules))

    def _no_rules(self) -> Rules:
        """With the columns of a batch."""
        labels, run = self._itemsets.labels, self._itemsets.run
        sets, counts = Jagged.empty(labels.code_dtype), np.empty(0, np.int64)
        side = SharedSets.of(sets, counts)
        return self._kept(self._search, Rules(side, side, counts, labels, run))

    def _joined(self, parts: list[Rules]) -> Rules:
        parts, run = parts or [self._no_rules()], self._itemsets.run
        rules = with_columns(replace(Rules.concatenate(parts), source=self._itemsets))
        seconds = {**run.seconds, "rules": time.perf_counter() - self._start}
        run = replace(run, seconds=seconds, found=None, correction=self._criteria.correction)
        return replace(rules, run=run, ranking=self._ranking, ordered=False)

    def _too_many(self, limit: int) -> TooLargeError:
        problem = f"the rules do not fit in {format_bytes(limit)} of memory"
        if self._criteria.top is not None:
            problem += ", with all that tie at the last place of `top`"
        return TooLargeError(problem, for_too_many_rules(self._criteria))


def _ranked_anew(
    itemsets: Itemsets, criteria: Criteria, memory: int, min_count: int
) -> BenjaminiHochberg | None:
    """For a filter of a part of these rules. Keeping them all for that would take their memory."""
    counter = itemsets.counter
    on_host = replace(itemsets, counter=counter and (counter.on_host() or counter))
    on_host = on_host._with_run(device="host")
    again = Selection(on_host, replace(criteria, correction="bh"), memory, Progress(), min_count)
    again._rank()
    return again._ranked
