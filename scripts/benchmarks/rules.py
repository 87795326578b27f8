"""Rules against mlxtend, their filter, and recommendations."""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal, whole_process
from benchmarks.release import user_environment

_CARTS = _RULES = 100_000
_TOP = 5
_CHECKED_CARTS = 20
_SHOP_RULES = 192_000
_SINGLE_CARTS = 500
_FILTERS: list[dict[str, Any]] = [
    {"min_lift": 1.05, "include": 58},
    {"min_confidence": 0.99, "max_support": 0.75, "consequent_includes": 52, "exclude": [7, 9]},
    {"min_lift": 1.1, "max_antecedent_len": 3, "search": "6"},
    {"min_confidence": 0.92, "include": 58},  # most of its time goes to copying what it keeps
]


def run(bench: Bench) -> None:
    if bench.wants("chess rules"):
        bench.table(
            "Rules",
            [_against_mlxtend(bench, "chess", 2238, 0.9)],
            "Seconds from the itemsets to a table with every measure.",
        )
    if bench.wants("chess to csv"):
        bench.table(
            "Rules, from the file to a CSV",
            [_to_csv(bench, "chess", 2238, 0.9)],
            "A whole process.",
        )
    if bench.wants("chess filter"):
        bench.table("Filters", _filters(bench, "chess", 2230, 0.9), "Seconds, from the itemsets.")
    cases = [("retail", 20), ("T10I4D100K", 150), ("chess", 2557)]
    bench.table(
        "One cart at a time",
        [_one_cart(bench, name, count) for name, count in cases if bench.wants(f"{name} one cart")],
        f"Milliseconds from a list of labels to its top {_TOP} items with their rules.",
    )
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


def _to_csv(bench: Bench, name: str, count: int, confidence: float) -> dict[str, Any]:
    case, path = f"{name}, {count}, {confidence}", bench.public_path(name)
    with tempfile.TemporaryDirectory(dir=bench.cache) as folder:
        output = Path(folder, "rules.csv")
        flags = f"--min-count {count} --min-confidence {confidence} -o".split()
        command = sys.executable, "-P", "-m", "gpufpm", "rules", path, *flags, output
        best = min(whole_process(*command, env=user_environment()) for _ in range(3))
        with output.open("rb") as file:
            rows = sum(1 for _ in file) - 1
        size = output.stat().st_size >> 20
    rules = gpufpm.find_rules(path, min_count=count, min_confidence=confidence)
    require_equal(case, rows, len(rules))
    return {"Data, count, confidence": case, "Rules": rows, "MiB": size, "Seconds": best.seconds}


def _filters(bench: Bench, name: str, count: int, confidence: float) -> list[dict[str, Any]]:
    itemsets = gpufpm.mine(bench.public_path(name), min_count=count)
    finding, rules = best_of(lambda: gpufpm.find_rules(itemsets, min_confidence=confidence))
    rows = []
    for options in _FILTERS:
        seconds, kept = best_of(partial(rules.filter, **options))
        row = {"Filter": ", ".join(f"{key}={value!r}" for key, value in options.items())}
        sizes = {"Rules": len(rules), "Kept": len(kept)}
        times = {"Finding": finding, "Filtering": seconds, "Share": seconds / finding}
        rows.append(row | sizes | times)
    return rows


def _shop(
    bench: Bench, name: str, count: int, rules: int, carts: int
) -> tuple[gpufpm.Rules, gpufpm.Transactions]:
    """The most confident rules of a file, and baskets drawn from it less a fifth of their items."""
    data = bench.public(name)
    best = gpufpm.find_rules(data, min_count=count, min_confidence=0, top=rules, ties=False)
    require_equal(f"{name}, rules", len(best), rules)
    rng = np.random.default_rng(0)
    drawn = data.baskets.take(rng.integers(len(data), size=carts))
    return best, gpufpm.Transactions(drawn.keep(rng.random(len(drawn.values)) < 0.8), data.labels)


def _one_cart(bench: Bench, name: str, count: int) -> dict[str, Any]:
    rules, carts = _shop(bench, name, count, _SHOP_RULES, _SINGLE_CARTS)
    times, offers = [], []
    for cart in carts:
        start = time.perf_counter()
        offers.append(rules.recommend([cart], top=_TOP)[0])
        times.append(1000 * (time.perf_counter() - start))
    require_equal(f"{name}, single carts", offers == list(rules.recommend(carts, top=_TOP)), True)
    return {
        "Data, count": f"{name}, {count}",
        "Rules": len(rules),
        "First call": times[0],
        "Median": statistics.median(times[1:]),
        "95th percentile": statistics.quantiles(times[1:], n=20)[-1],
    }


def _carts(bench: Bench, name: str, count: int) -> dict[str, Any]:
    rules, carts = _shop(bench, name, count, _RULES, _CARTS)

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
