"""A peer's way to a short list: `peer_rules.py PEER FILE MIN_COUNT CONFIDENCE CONSEQUENTS OUTPUT`.

It reads a FIMI file and writes the 100 rules of the highest lift as CSV. CONSEQUENTS is the most
items in a consequent, `one` or `any`.
"""

import csv
import heapq
import sys
from operator import itemgetter
from pathlib import Path

from peer_command import baskets_of, rusket_itemsets

_TOP = 100
_COLUMNS = ["antecedents", "consequents", "confidence", "lift"]


def with_pyfim(path: Path, min_count: int, confidence: float, _: str):
    import fim

    options = {"supp": -min_count, "conf": 100 * confidence, "mode": "o", "zmin": 2}
    rules = fim.fpgrowth(baskets_of(path), target="r", report="cl", **options)
    best = heapq.nlargest(_TOP, rules, key=itemgetter(3))
    return [(antecedent, [item], *measures) for item, antecedent, *measures in best]


def with_rusket(path: Path, min_count: int, confidence: float, consequents: str):
    import rusket

    itemsets, baskets = rusket_itemsets(path, min_count, "frequent")
    options = {"min_threshold": confidence, "return_metrics": _COLUMNS[2:]}
    return _best(rusket.association_rules(itemsets, baskets, **options), consequents)


def with_mlxtend(path: Path, min_count: int, confidence: float, consequents: str):
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    baskets = baskets_of(path)
    encoder = TransactionEncoder().fit(baskets)
    onehot = pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)
    itemsets = fpgrowth(onehot, (min_count - 0.5) / len(baskets), use_colnames=True)
    options = {"min_threshold": confidence, "return_metrics": _COLUMNS[2:]}
    return _best(association_rules(itemsets, len(baskets), **options), consequents)


def _best(rules, consequents: str):
    if consequents == "one":
        rules = rules[rules["consequents"].map(len) == 1]
    return rules.nlargest(_TOP, "lift")[_COLUMNS].itertuples(index=False)


if __name__ == "__main__":
    peer, source, min_count, confidence, consequents, output = sys.argv[1:]
    finder = {"pyfim": with_pyfim, "rusket": with_rusket, "mlxtend": with_mlxtend}[peer]
    # Their confidences are rounded, which would lose the rules that lie on the threshold.
    best = finder(Path(source), int(min_count), float(confidence) - 1e-9, consequents)
    with Path(output).open("w", newline="") as file:
        csv.writer(file).writerows([_COLUMNS, *best])
