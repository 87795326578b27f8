"""What a refusal of too many itemsets suggests, and the cause that it names."""

from __future__ import annotations

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gpufpm.database import Database, InMemory
from gpufpm.engines.job import Batch
from gpufpm.errors import LevelTooLargeError, TooLargeError, TooManyItemsetsError, alternatives
from gpufpm.explosions import FACTOR, PLENTY, Cause, Trials
from gpufpm.memory import budget_bytes
from gpufpm.progress import Deadline
from gpufpm.query import MiningQuery

_BYTES_AN_ITEMSET = 100
_SECONDS_FOR_A_CAUSE = 10.0
"""After a refusal; or as long as the run took, if that is more."""


@contextmanager
def advising(query: MiningQuery, other_ways: Sequence[str] = ()) -> Iterator[None]:
    """Gives a refusal its cause, and the suggestions that suit the query, before `other_ways`."""
    try:
        yield
    except TooManyItemsetsError as error:
        _free_search(error)
        if isinstance(error, LevelTooLargeError):  # whatever the target, and whatever is kept
            room, ways = query.workspace.memory, [*narrower(query), *_roomier(query)]
        else:
            room, ways = budget_bytes(None), [*suggestions(query), *other_ways]
        error.advice = alternatives(ways)
        _add_cause(error, query, room // _BYTES_AN_ITEMSET)
        raise


@contextmanager
def explaining(query: MiningQuery, itemsets: int) -> Iterator[None]:
    """Adds its cause to a refusal of at least so many itemsets, or of their rules."""
    try:
        yield
    except TooLargeError as error:
        _free_search(error)
        _add_cause(error, query, itemsets)
        raise


def cause_of(query: MiningQuery, most: int, seconds: float, proven: bool = True) -> Cause | None:
    """What makes the itemsets `FACTOR` times `most` or more, if trials tell it in `seconds`.

    If it is not `proven` that they are so many, a trial checks. The run is over afterwards.
    """
    if not (query.data.is_open or isinstance(query.baskets, InMemory)):
        return None
    query.workspace.progress = deadline = Deadline(seconds)

    def stream(database: Database) -> Iterator[Batch]:
        deadline.update(0)
        least = min(query.min_count_of(len(database)), query.search.min_count)
        search = replace(query.search, min_count=least)
        yield from database.miner(search, query.data.method, query.workspace).stream()

    trials = Trials(query.baskets, stream, query.include, query.exclude)
    cause = trials.cause(min(most, PLENTY), proven)
    if cause and not query.options.ties:
        return cause._replace(itemsets=min(cause.itemsets, query.options.top_k or 0))
    return cause


def suggestions(query: MiningQuery) -> list[str]:
    """The ways to fewer itemsets that are still open."""
    may_condense = query.search.target.keeps_all and query.apart is None
    closed = ["set `target='closed'`"] if may_condense else []
    return [*narrower(query), *closed]


def narrower(query: MiningQuery) -> list[str]:
    """Those of them that keep the target."""
    options = query.options
    shorter = f"{'lower' if options.max_len else 'set'} `max_len`"
    ways = [] if options.max_len == options.min_len else [shorter]
    if options.top_k is not None:
        return [*ways, "lower `top_k`", *(["set `ties=False`"] if options.ties else [])]
    if query.min_count < len(query.baskets):
        ways.append("choose a higher threshold")
    return ways or ["`exclude` some items"]


def _add_cause(error: TooLargeError, query: MiningQuery, itemsets: int) -> None:
    seconds = max(_SECONDS_FOR_A_CAUSE, query.data.seconds)
    if cause := cause_of(query, itemsets // FACTOR, seconds):
        error.cause, error.tried = cause.description, cause.suggestion


def _roomier(query: MiningQuery) -> list[str]:
    """The ways to a search that holds no whole level, or has room for it."""
    ways = ["raise `memory`"] if query.options.memory else []
    on_host = query.baskets.place(query.workspace).endswith("host")
    if query.options.algorithm != "eclat":
        return [*ways, "use `algorithm='eclat'`" + (" on an OpenCL device" if on_host else "")]
    return [*ways, "use an OpenCL device"] if on_host else ways


def _free_search(error: BaseException) -> None:
    """The frames of a traceback hold the miner that was refused, with all that it found."""
    traceback.clear_frames(error.__traceback__)
