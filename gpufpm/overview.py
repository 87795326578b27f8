"""`info`: what a database holds, and which support to try on it."""

from __future__ import annotations

from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gpufpm.errors import OptionError, TooLargeError
from gpufpm.explosions import FACTOR, PLENTY, Cause
from gpufpm.frozen import frozen
from gpufpm.model.display import aligned, fitted, harmless
from gpufpm.model.threshold import count_for_support
from gpufpm.model.transactions import Transactions
from gpufpm.pickles import stable_pickle
from gpufpm.progress import Deadline, OutOfTime
from gpufpm.query import open_query
from gpufpm.reading.reader import read
from gpufpm.refusals import cause_of

_SUPPORTS = (
    *(1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1),
    *(0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001),
)
_COMMONEST = 20


@stable_pickle
class Rung(NamedTuple):
    """How many itemsets are frequent at one support."""

    min_support: float
    min_count: int
    itemsets: int


@stable_pickle
@frozen(kw_only=True, repr=False)
class Overview:
    """What `info` found. It prints as a report."""

    transactions: int
    items: int
    entries: int
    """Items in baskets, summed over the baskets."""
    longest_basket: int
    commonest: tuple[tuple[Hashable, int], ...]
    """The 20 commonest labels with their counts."""
    ladder: tuple[Rung, ...]
    """From the highest support that an item reaches, downwards."""
    stopped: str
    """Where and why the ladder ends."""
    doubts: tuple[str, ...] = ()
    """The warnings that the reading gave."""
    cause: Cause | None = None
    """What makes the itemsets too many at the support where the ladder stops."""
    customers: int | None = None
    times: tuple[Any, Any] | None = None
    """The first and the last."""

    @property
    def density(self) -> float:
        """The share of a one-hot table that would be true."""
        return self.entries / max(self.transactions * self.items, 1)

    def __repr__(self) -> str:
        baskets = max(self.transactions, 1)
        facts = [
            f"{self.transactions:,} transactions, {self.items:,} items, {self.entries:,} entries",
            f"density {self.density:.3g}; {self.entries / baskets:.1f} items a transaction on "
            f"average, {self.longest_basket:,} at most",
        ]
        if self.customers is not None:
            facts.append(f"{self.customers:,} customers")
        if self.times:
            first, last = (str(time).removesuffix(" 00:00:00") for time in self.times)
            facts.append(f"times from {first} to {last}")
        items = {
            "commonest items": [str(label) for label, _ in self.commonest[:10]],
            "count": [f"{count:,}" for _, count in self.commonest[:10]],
            "support": [f"{count / baskets:.4f}" for _, count in self.commonest[:10]],
        }
        ladder = {
            "support": [f"{rung.min_support:g}" for rung in self.ladder],
            "count": [f"{rung.min_count:,}" for rung in self.ladder],
            "itemsets": [_brief(rung.itemsets) for rung in self.ladder],
        }
        sections = [
            facts,
            [f"Note: {harmless(doubt)}" for doubt in self.doubts],
            fitted(items, ["commonest items"], "commonest items") if self.commonest else [],
            [*(aligned(ladder) if self.ladder else []), f"The ladder {self.stopped}."],
            [harmless(f"The size there comes from {cause.description}: {cause.suggestion}.")]
            if (cause := self.cause)
            else [],
        ]
        return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _brief(number: int) -> str:
    """One long basket can give a count of hundreds of digits."""
    return f"{number:,}" if number < 10**18 else f"about {Decimal(number):.1e}"


def info(data: Any, *, seconds: float = 2.0, device: Any = None) -> Overview:
    """The size of `data`, its commonest items, and the itemsets at each of a ladder of supports.

    The ladder stops once it has taken `seconds`, and so does the search for the cause of an
    explosion. Every count is exact.
    """
    if not isinstance(seconds, Real) or not float(seconds) > 0:
        raise OptionError(f"`seconds` is a number above 0, not {seconds!r}")
    transactions = read(data)
    counts = transactions.item_counts()
    seconds = float(seconds)
    ladder, stopped, support = _descend(transactions, int(counts.max(initial=0)), seconds, device)
    weights = transactions.weights
    bought = transactions if weights is None else transactions.take(weights > 0)
    times = bought.times
    return Overview(
        transactions=transactions.total_weight,
        items=len(counts) if transactions.weights is None else int(np.count_nonzero(counts)),
        entries=int(counts.sum()),
        longest_basket=int(bought.baskets.lengths.max(initial=0)),
        commonest=commonest(transactions, _COMMONEST),
        ladder=tuple(ladder),
        stopped=stopped,
        doubts=transactions.doubts,
        cause=_cause(transactions, support, ladder, seconds, device) if support else None,
        customers=None if bought.customer_codes is None else bought.by_customer().total_weight,
        times=(times.min().item(), times.max().item())
        if times is not None and len(times)
        else None,
    )


def commonest(transactions: Transactions, top: int) -> tuple[tuple[Hashable, int], ...]:
    counts = transactions.item_counts()
    codes = np.argsort(-counts, kind="stable")[:top]
    if transactions.weights is not None:  # items of weightless rows alone are in no basket
        codes = codes[counts[codes] > 0]
    return tuple((transactions.labels[code], int(counts[code])) for code in codes)


def _descend(
    transactions: Transactions, top_count: int, seconds: float, device: Any
) -> tuple[list[Rung], str, float | None]:
    """The ladder, why it ends, and the support that was too much for it, if any."""
    ladder: list[Rung] = []
    if top_count:  # build the kernels before the clock starts
        _count(read([[0, 1], [0, 2], [1, 2]]), 1, device, Deadline())
    deadline = Deadline(seconds)
    for support in _SUPPORTS:
        min_count = count_for_support(support, transactions.total_weight)
        if min_count > top_count or (ladder and min_count == ladder[-1].min_count):
            continue
        before = f"stops before support {support:g}, which"
        try:
            deadline.update(0)
            ladder.append(
                Rung(support, min_count, _count(transactions, min_count, device, deadline))
            )
        except OutOfTime:
            return ladder, f"{before} was not counted in {seconds:g} s", support
        except TooLargeError:
            return ladder, f"{before} does not fit in memory", support
        if ladder[-1].itemsets > PLENTY:
            return ladder, f"stops at support {support:g}, past {PLENTY:,} itemsets", support
        if min_count == 1:
            return ladder, f"ends at support {support:g}, which takes in every itemset", None
    if not ladder:
        return ladder, f"is empty: no item reaches support {_SUPPORTS[-1]:g}", None
    return ladder, f"ends at support {ladder[-1].min_support:g}, its lowest", None


def _count(transactions: Transactions, min_count: int, device: Any, deadline: Deadline) -> int:
    with open_query(transactions, {"min_count": min_count, "device": device}, deadline) as query:
        return sum(query.miner().count().values())


def _cause(
    transactions: Transactions, support: float, ladder: list[Rung], seconds: float, device: Any
) -> Cause | None:
    counted = bool(ladder) and ladder[-1].min_support == support
    most = (ladder[-1].itemsets if counted else PLENTY) // FACTOR
    with open_query(transactions, {"min_support": support, "device": device}) as query:
        return cause_of(query, most, seconds, proven=counted)
