"""From a fraction to a count."""

import math


def count_for_support(support: float, transactions: int) -> int:
    """The smallest count k >= 1 with `k / transactions >= support` in float64.

    >>> count_for_support(0.07, 100)  # the product is 7.000000000000001
    7
    """
    count = max(math.floor(support * transactions) - 1, 1)
    while transactions and count / transactions < support:
        count += 1
    return count
