"""Which itemsets a call asks for, in which baskets."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from gpufpm.database import Database, DatabaseCounter
from gpufpm.engines.chain import Chain
from gpufpm.engines.job import NO_LIMIT, Intervals, Miner, Pooled, Query
from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.model.families import SearchFamily
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.model.levels import recoding, spans_apart
from gpufpm.model.result import Run
from gpufpm.model.steps import Steps, step
from gpufpm.model.threshold import count_for_support
from gpufpm.open_data import OpenData
from gpufpm.options.catalog import keeps_items_apart
from gpufpm.options.mining import Options, check_options
from gpufpm.options.targets import TARGETS
from gpufpm.progress import Progress
from gpufpm.workspace import Method, Workspace

_POOL_SHARE = 32  # of the working memory
_MOST_POOL_BYTES = 1 << 24


class Search(NamedTuple):
    """What an engine is asked, in the baskets without some items."""

    query: Query
    without: Array


def open_query(
    data: Any, keywords: Mapping[str, Any], progress: Progress | None = None
) -> MiningQuery:
    """Check the options, read the data and look up the labels. Use the result in a `with`."""
    options = check_options(keywords)
    method = Method(
        algorithm=options.algorithm,
        threads=options.threads,
        block_size=options.block_size,
        verify=options.verify,
    )
    with ExitStack() as on_failure:
        recode = partial(recoding, level=options.level)
        opened = on_failure.enter_context(OpenData(data, options, method, progress, recode))
        labels = opened.database.labels
        query = MiningQuery(
            data=opened,
            baskets=opened.database,
            workspace=opened.workspace,
            options=options,
            steps=(*opened.steps, step("mine", keywords, options)),
            include=labels.require(options.include, "include"),
            exclude=labels.require(options.exclude, "exclude"),
            apart=_apart(labels, options),
        )
        if len(both := query.include[np.isin(query.include, query.exclude)]):
            raise OptionError(f"{labels[both[0]]!r} is in both `include` and `exclude`")
        query.require_compatible(query.include, "`include` names")
        if options.selects_by_value:
            query.require_values()
        if options.min_customers:
            query.require_customers()
        on_failure.pop_all()
    return query


@frozen(kw_only=True, eq=False)
class MiningQuery:
    """It never changes. A narrower one is a new query that shares its data, and closes with it."""

    data: OpenData
    baskets: Database
    """All of the data or one group of it, with the excluded items still in."""
    workspace: Workspace
    options: Options
    steps: Steps
    include: Array
    exclude: Array
    """The codes of these two options."""
    apart: Intervals | None = None
    """The items that `level` and `across` keep out of one itemset."""
    searches: tuple[Search, ...] = ()
    """If any, they take the place of `search`. Their answers are disjoint."""
    wants_columns: bool = True
    """Whether the itemsets get the columns that take a pass over the baskets."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.data.close()

    def within(self, group: int) -> MiningQuery:
        """The same question of one group's baskets, without further columns."""
        workspace = replace(self.workspace, kth_count=0)
        baskets = self.baskets.within(group)
        return replace(self, baskets=baskets, workspace=workspace, wants_columns=False)

    def restricted(self, min_len: int, max_len: int, include: Array) -> MiningQuery:
        """As if the options had said so too."""
        options = self.options
        min_len = max(min_len, options.min_len)
        max_len = min(max_len, options.max_len or NO_LIMIT)
        longest = max(max_len, min_len) if max_len < NO_LIMIT else options.max_len
        options = replace(options, min_len=min_len, max_len=longest)
        include = np.union1d(self.include, include).astype(np.int32)
        return replace(self, options=options, include=include)

    def answered_by(self, *searches: Search) -> MiningQuery:
        """For a caller that has no use for some itemsets. The facts of the run stay the same."""
        return replace(self, searches=searches)

    def without_columns(self) -> MiningQuery:
        return replace(self, wants_columns=False)

    @property
    def labels(self) -> Labels:
        return self.baskets.labels

    @property
    def is_of_a_group(self) -> bool:
        return self.baskets is not self.data.database

    @cached_property
    def database(self) -> Database:
        """The baskets without the excluded items."""
        return self.baskets.without(self.exclude) if len(self.exclude) else self.baskets

    @cached_property
    def counter(self) -> DatabaseCounter:
        return DatabaseCounter(self.database, self.workspace)

    @property
    def adds_columns(self) -> bool:
        return self.wants_columns and (self.counter.has_values or self.counter.has_customers)

    def require_customers(self) -> None:
        if not self.counter.has_customers:
            raise OptionError("the baskets have no customers: read them with `customer_column`")

    def require_values(self) -> None:
        if not self.counter.has_values:
            raise OptionError("the baskets have no values: read them with `value_column`")

    def require_compatible(self, codes: Array, who: str) -> None:
        """Refuse to ask for items that no itemset may hold together."""
        if self.apart is None:
            return
        clashes = np.argwhere(np.triu(self.apart.overlap(codes[:, None], codes), 1))
        if len(clashes):
            one, other = self.labels.objects[codes[clashes[0]]]
            option = "`level='all'`" if self.options.across is None else "`across`"
            raise OptionError(f"{who} {one!r} and {other!r}, which {option} keeps apart")

    @cached_property
    def tests(self) -> SearchFamily:
        """What a correction must allow for, whatever the options."""
        return SearchFamily.of_baskets(self.baskets.length_counts())

    @property
    def min_count(self) -> int:
        return self.min_count_of(len(self.baskets))

    def min_count_of(self, transactions: int) -> int:
        if self.options.min_support is None:
            return self.options.min_count or self.options.min_customers or 1
        return count_for_support(self.options.min_support, transactions)

    @cached_property
    def search(self) -> Query:
        """What an engine is asked."""
        options = self.options
        longest = options.max_len or NO_LIMIT
        top_k = None if options.selects_by_value else options.top_k
        if top_k and not options.ties and not TARGETS[options.target].condensed:
            longest = min(longest, _longest_of_first(top_k, options.min_len, len(self.include)))
        return Query(
            min_count=min(self.min_count, len(self.baskets) + 1),
            min_len=min(options.min_len, NO_LIMIT),
            max_len=min(longest, NO_LIMIT),
            target=TARGETS[options.target],
            top_k=top_k,
            ties=options.ties,
            include=tuple(self.include.tolist()),
            apart=self.apart,
        )

    def miner(self) -> Miner:
        """A new one. Its memory is freed once the caller lets go of it."""
        searches = self.searches or [Search(self.search, self.exclude[:0])]
        makers = [partial(self._miner_of, search) for search in searches]
        miner = Chain(makers) if len(makers) > 1 else makers[0]()
        if not self.options.selects_by_value:
            return miner
        from gpufpm.engines.selecting_by_value import ByValue

        return ByValue(self.pooled(miner), self.counter.values, self.options)

    def pooled(self, miner: Miner) -> Miner:
        """With batches that are worth a pass over the data."""
        return Pooled(miner, min(self.workspace.memory // _POOL_SHARE, _MOST_POOL_BYTES))

    def run(self, **facts: Any) -> Run:
        """The facts of the run so far, and these besides or instead."""
        options = self.options
        run = self.data.run(
            transactions=len(self.baskets),
            min_count=max(self.min_count, self.workspace.kth_count),
            target=options.target,
            min_len=options.min_len,
            max_len=options.max_len,
            top_k=options.top_k,
            min_customers=options.min_customers,
            include=tuple(self.labels[code] for code in self.include),
            exclude=tuple(self.labels[code] for code in self.exclude),
            level=options.level,
            across=options.across,
            steps=self.steps,
            algorithm=options.algorithm,
        )
        return replace(run, **facts)

    def _miner_of(self, search: Search) -> Miner:
        database = self.database.without(search.without) if len(search.without) else self.database
        mine = partial(database.miner, method=self.data.method, workspace=self.workspace)
        if not (least := self.options.min_customers):
            return mine(search.query)
        from gpufpm.engines.selecting_by_customers import ByCustomers

        def pooled(query: Query) -> Miner:
            return self.pooled(mine(query))

        customers_of = self.counter.breakdown.customers
        return ByCustomers(search.query, pooled, customers_of, least, self.workspace)


def _apart(labels: Labels, options: Options) -> Intervals | None:
    if not keeps_items_apart(options.level, options.across):
        return None
    return Intervals(*spans_apart(labels, options.level, options.across))


def _longest_of_first(top_k: int, min_len: int, included: int) -> int:
    """The most items in any of the first `top_k` itemsets, where subsets are wanted too.

    Those come before a set in the canonical order, so it cannot have k of them.
    """
    shortest = max(min_len - included, 0)
    free = shortest + 1
    while sum(math.comb(free, left_out) for left_out in range(free - shortest + 1)) <= top_k:
        free += 1
    return included + free - 1
