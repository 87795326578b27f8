"""mlxtend's four miners. They differ in their arguments; one search serves them all."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpufpm.compat.frames import OneHot, pd
from gpufpm.errors import TooManyItemsetsError
from gpufpm.files.mlxtend import itemset_bytes
from gpufpm.memory import budget_bytes, require_memory
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions
from gpufpm.options.mining import check_options
from gpufpm.query import open_query

_BYTES_A_ROW = 128  # beside its frozenset: the tuple that it is made from, and its places in arrays


def apriori(
    df: Any,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> Any:
    """A frame of the frequent `itemsets` of a one-hot frame, with their `support`.

    `verbose` shows a progress bar on long runs. `low_memory` and `n_jobs` change nothing.
    """
    return _mine(df, "frequent", min_support, False, use_colnames, max_len, verbose)


def fpgrowth(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    """As `apriori`. With `null_values`, a support leaves out rows that miss one of its items."""
    return _mine(df, "frequent", min_support, null_values, use_colnames, max_len, verbose)


def fpmax(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    """As `fpgrowth`, but only the maximal itemsets."""
    return _mine(df, "maximal", min_support, null_values, use_colnames, max_len, verbose)


def hmine(
    df: Any,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    """As `apriori`."""
    return _mine(df, "frequent", min_support, False, use_colnames, max_len, verbose)


def _mine(
    frame: Any,
    target: str,
    min_support: float,
    null_values: bool,
    use_colnames: bool,
    max_len: int | None,
    verbose: int,
) -> Any:
    options = {
        "min_support": float(min_support),
        "target": target,
        "max_len": None if not max_len or max_len >= frame.shape[1] else int(max_len),
        "progress": bool(verbose),
    }
    check_options(options)
    table = OneHot(frame, null_values)
    data = Transactions(table.possible_baskets(), Labels(range(table.width)))
    if null_values:
        # mlxtend's candidates are frequent with missing cells taken as present, and hold only items
        # that are frequent among their known cells. It then measures them on known cells alone.
        counter = table.counter()
        items = Jagged.from_matrix(np.arange(table.width, dtype=np.int32)[:, None])
        options["exclude"] = np.flatnonzero(counter.support(items) < min_support).tolist()
    with open_query(data, options) as query:
        try:
            found = query.miner().collect(budget_bytes(None))
        except TooManyItemsetsError as error:  # mlxtend's functions have no other option for it
            error.advice = "set `max_len`, or choose a higher `min_support`"
            raise
    sizes = enumerate(np.bincount(found.sets.lengths).tolist())
    require_memory(
        sum(sets * (itemset_bytes(size) + 24 * size + _BYTES_A_ROW) for size, sets in sizes),
        f"a frame of {len(found.counts):,} itemsets",
        "set `max_len` or a higher `min_support`, or use `gpufpm.mine`, which takes far less",
    )
    supports = counter.support(found.sets) if null_values else found.counts / max(table.rows, 1)
    order = found.sets.shortlex_order()
    order = order[supports[order] >= float(min_support)]
    names = Labels(frame.columns) if use_colnames else data.labels
    itemsets = list(map(frozenset, names.decode(found.sets.take(order))))
    return pd.DataFrame({"support": supports[order], "itemsets": pd.Series(itemsets, dtype=object)})
