"""Brute-force answers. Shares no code with the package."""

import random
from collections import Counter
from itertools import combinations, repeat


def all_counts(baskets, weights=None):
    """The count of every itemset that occurs, the empty one included."""
    counts, distinct = Counter(), Counter()
    for basket, weight in zip(baskets, weights or repeat(1), strict=False):
        distinct[frozenset(basket)] += weight
    for basket, copies in distinct.items():
        for size in range(len(basket) + 1):
            for items in combinations(basket, size):
                counts[frozenset(items)] += copies
    return counts


def itemsets(
    baskets,
    min_count=1,
    *,
    target="frequent",
    min_len=1,
    max_len=None,
    top_k=None,
    include=(),
    exclude=(),
    weights=None,
):
    """`{frozenset: count}`, straight from the definitions."""
    counts = all_counts((set(basket) - set(exclude) for basket in baskets), weights)
    frequent = {items: count for items, count in counts.items() if count >= min_count}
    unwanted = set()
    for items, count in frequent.items():
        for subset in (items - {item} for item in items):
            if target == "maximal" or (target == "closed" and counts[subset] == count):
                unwanted.add(subset)
            if target == "generators" and counts[subset] == count:
                unwanted.add(items)
    found = {
        items: count
        for items, count in frequent.items()
        if items not in unwanted
        and min_len <= len(items) <= (max_len or len(items))
        and items >= set(include)
    }
    if top_k is not None and len(found) > top_k:
        least = sorted(found.values(), reverse=True)[top_k - 1]
        found = {items: count for items, count in found.items() if count >= least}
    return found


def sizes(found):
    return dict(Counter(map(len, found)))


def as_dict(result):
    """A result in the oracle's form. Fails if it repeats an itemset."""
    pairs = [(frozenset(items), count) for items, count in result]
    assert len(dict(pairs)) == len(pairs), "an itemset is listed twice"
    return dict(pairs)


def random_baskets(seed, rows, items, longest=9):
    """Skewed baskets around a few shared patterns, so that every target has members."""
    rng = random.Random(seed)
    weights = [1 / (1 + item) ** rng.uniform(0.2, 1) for item in range(items)]

    def draw(most):
        return rng.choices(range(items), weights, k=rng.randint(0, most))

    patterns = [draw(longest) for _ in range(2 + items // 8)]
    baskets = []
    for _ in range(rows):
        kept = [item for item in rng.choice(patterns) if rng.random() < 0.9]
        baskets.append(list(dict.fromkeys(kept + draw(longest // 2)))[:longest])
    return baskets


def letters(*words):
    """`letters("ab", "c")` is two baskets."""
    return [list(word) for word in words]
