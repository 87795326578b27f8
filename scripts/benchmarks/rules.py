"""Rules against mlxtend, and recommendations for many carts."""

from __future__ import annotations

import time
import tracemalloc
from typing import Any

import numpy as np

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal

_CARTS = _RULES = 100_000
_TOP = 5
_CHECKED_CARTS = 20


def run(bench: Bench) -> None:
    if bench.wants("chess rules"):
        bench.table(
            "Rules",
            [_against_mlxtend(bench, "chess", 2238, 0.9)],
            "Seconds from the itemsets to a table with every measure.",
        )
    cases = [("retail", 20), ("T10I4D100K", 150), ("chess", 2557)]
    bench.table(
        "Recommendations",
        [_carts(bench, name, count) for name, count in cases if bench.wants(f"{name} carts")],
        f"The top {_TOP} items of each cart, in an Arrow table. One bit for each cart and rule "
        f"would take {_CARTS * _RULES // 8 // 10**6:,} MB.",
    )


def _against_mlxtend(bench: Bench, name: str, count: int, confidence: float) -> dict[str, Any]:
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules

    itemsets = gpufpm.mine(bench.public_path(name), min_count=count)
    ours, table = best_of(lambda: gpufpm.find_rules(itemsets, min_confidence=confidence).to_arrow())

    n, listed = itemsets.run.transactions, itemsets.to_pandas()
    frame = pd.DataFrame({"support": listed["support"], "itemsets": listed["items"].map(frozenset)})
    start = time.perf_counter()
    # mlxtend divides two rounded supports, which loses rules on the threshold.
    peer = association_rules(frame, n, metric="confidence", min_threshold=confidence - 1e-12)
    theirs = time.perf_counter() - start

    case = f"{name}, {count}, {confidence}"
    require_equal(case, len(table), len(peer))
    for column in table.column_names[5:]:
        values = np.sort(table[column].to_numpy()), np.sort(peer[column].to_numpy())
        require_equal(f"{case}, {column}", np.allclose(*values), True)
    return {
        "Data, count, confidence": case,
        "Rules": len(table),
        "gpufpm": ours,
        "mlxtend": theirs,
        "Ratio": theirs / ours,
    }


def _carts(bench: Bench, name: str, count: int) -> dict[str, Any]:
    """The most confident rules of a file, and baskets drawn from it less a fifth of their items."""
    data = bench.public(name)
    rules = gpufpm.find_rules(data, min_count=count, min_confidence=0, top=_RULES).head(_RULES)
    require_equal(f"{name}, rules", len(rules), _RULES)
    rng = np.random.default_rng(0)
    drawn = data.baskets.take(rng.integers(len(data), size=_CARTS))
    carts = gpufpm.Transactions(drawn.keep(rng.random(len(drawn.values)) < 0.8), data.labels)

    def recommend() -> Any:
        return rules.head(_RULES).recommend(carts, top=_TOP).to_arrow()  # a copy has no index yet

    seconds, table = best_of(recommend, most=3)
    tracemalloc.start()
    recommend()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    frame, listed = table.select(["basket", "score"]).to_pandas(), list(rules)
    for number, cart in zip(range(_CHECKED_CARTS), carts, strict=False):
        scores = frame["score"][frame["basket"] == number].tolist()
        require_equal(f"{name}, cart {number}", scores, _scan(listed, set(cart)))
    return {
        "Data, count": f"{name}, {count}",
        "Carts": len(carts),
        "Rules": len(rules),
        "Items offered": len(table),
        "Seconds": seconds,
        "Peak MB": peak / 10**6,
    }


def _scan(rules: list[Any], cart: set[Any]) -> list[float]:
    """The best scores of a cart, from a look at every rule."""
    scores: dict[Any, float] = {}
    for rule in rules:
        if cart.issuperset(rule.antecedent):
            for item in set(rule.consequent) - cart:
                scores[item] = max(scores.get(item, 0.0), rule.confidence)
    return sorted(scores.values(), reverse=True)[:_TOP]
