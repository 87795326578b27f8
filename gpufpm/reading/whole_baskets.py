"""The options that apply to whole baskets: `weights` and `max_basket_len`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpufpm.errors import InputError, OptionError
from gpufpm.model.amounts import Amounts
from gpufpm.model.transactions import MOST_WEIGHT, Transactions
from gpufpm.reading.basket_columns import are_weights


def require_aligned(weights: Any, source: Any) -> None:
    """Weights go by position. A pandas Series must not say otherwise through its index."""
    if weights is not None and isinstance(source, set | frozenset):
        raise OptionError("`weights` follow the order of the baskets, and a set has none")
    if not hasattr(weights, "iloc"):
        return
    index, positions = weights.index.tolist(), list(range(len(weights)))
    if hasattr(source, "iloc"):
        misleads = index != source.index.tolist()
    elif isinstance(source, Transactions) and index != positions:
        ids = source.ids.tolist()
        misleads = index != ids and not set(ids).isdisjoint(index)
    else:
        misleads = index != positions and set(index) == set(positions)
    if misleads:
        raise OptionError(
            "`weights` is a Series whose index does not match the baskets: put it in their order "
            "with `reindex`, or give its `to_numpy()` to go by position"
        )


def with_weights(found: Transactions, weights: Any) -> Transactions:
    """With the option `weights`, which has one for each basket."""
    try:
        if hasattr(weights, "filled"):  # a masked weight is missing
            weights = weights.astype(float).filled(np.nan)
        numbers = np.asarray(weights if hasattr(weights, "__array__") else list(weights), float)
    except (TypeError, ValueError, OverflowError) as error:
        raise OptionError(f"`weights` is a list of whole numbers: {error}") from None
    if numbers.ndim != 1:
        raise OptionError(f"`weights` is one list of numbers, not of shape {numbers.shape}")
    if len(numbers) != len(found):
        raise OptionError(f"`weights` has {numbers.size:,} numbers for {len(found):,} baskets")
    if not (sound := are_weights(numbers)).all():
        row = int(sound.argmin())
        raise InputError(
            f"`weights` has {numbers[row]:.15g} for row {row + 1:,}; a weight is a whole number "
            f"from 0 to {MOST_WEIGHT:,}"
        )
    whole = numbers.astype(np.int64)
    amounts = found.amounts and Amounts.of(found.amounts.floats(), whole)
    return replace(found, weights=whole, amounts=amounts)


def without_long(
    found: Transactions, most: int | None, warn: Callable[[str], None]
) -> Transactions:
    """With the option `max_basket_len`."""
    if most is None or (short := found.baskets.lengths <= most).all():
        return found
    kept = found.take(short)
    message = too_long(found.total_weight - kept.total_weight, found.total_weight, most)
    warn(message)
    return replace(kept, doubts=(*kept.doubts, message))


def too_long(left_out: int, baskets: int, most: int) -> str:
    return f"left out {left_out:,} of {baskets:,} baskets, which have more than {most:,} items"
