"""A user's program, written against release 1.0.0. Never change what it calls.

That release (commit fe5fe07) ran it in this folder as `python program.py > printed.txt`, which
made the other files here. With the name of a folder, it loads what that folder holds instead.
"""

import hashlib
import io
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import gpufpm
from gpufpm import compat

FOODS = ["tea", "milk", "jam", "rye", "crème", "figs, dried"]
BASKETS = [[food for at, food in enumerate(FOODS) if row * row % (at + 4) < 2] for row in range(40)]
LONG = pd.DataFrame(
    [(number, food) for number, basket in enumerate(BASKETS) for food in basket],
    columns=["receipt", "food"],
)
CARTS = [["tea"], ["jam", "rye"]]
FACTS = ("transactions", "min_count", "target", "min_len", "max_len", "top_k", "include", "exclude")


def show(name, rows):
    rows = list(rows)
    digest = hashlib.sha256(repr(rows).encode()).hexdigest()[:16]
    print(f"{name}: {len(rows)}, {digest}, {ascii(rows[:1])[:100]}")


def rounded(rules):
    """The last digits of a p-value depend on the maths library."""
    return [(*rule[:14], *(p and round(p, 9) for p in rule[14:16])) for rule in rules]


def use_baskets(name, baskets):
    show(name, [*baskets, tuple(baskets.labels), baskets.item_counts().tolist()])
    show(f"{name} mined", gpufpm.mine(baskets, min_count=5).sorted())


def use_itemsets(name, itemsets):
    show(name, itemsets.sorted())
    show(f"{name} run", [getattr(itemsets.run, fact) for fact in FACTS])
    show(f"{name} frame", itemsets.sorted().head(3).to_pandas().to_dict("records"))
    show(f"{name} rules", gpufpm.find_rules(itemsets, min_confidence=0.6).sorted())


def use_rules(name, rules):
    show(name, rounded(rules.sorted("lift")))
    show(f"{name} taken", rounded(rules.take(rules.measure("lift") > 1.1).sorted()))
    show(f"{name} columns", [*rules.to_arrow().column_names, *rules.to_polars().columns])
    use_offers(f"{name} offers", rules.recommend(CARTS, top=2, by="lift"))


def use_offers(name, offers):
    show(name, [[(each.item, each.score, each.rule[:3]) for each in cart] for cart in offers])
    show(f"{name} frame", offers.to_pandas()[["basket", "rank", "item"]].to_dict("records"))


def use_overview(name, overview):
    sizes = overview.transactions, overview.items, overview.entries, overview.longest_basket
    show(name, [sizes, *overview.commonest, *map(tuple, overview.ladder), bool(str(overview))])


def compute():
    baskets = gpufpm.read(BASKETS)
    use_baskets("long", gpufpm.read(LONG, transaction_column="receipt", item_column="food"))
    show("scanned", gpufpm.mine(gpufpm.scan(BASKETS), min_count=9).sorted())
    for target in "frequent", "closed", "maximal", "generators":
        for algorithm in "auto", "apriori", "gnvdf":
            found = gpufpm.mine(baskets, min_support=0.1, target=target, algorithm=algorithm)
            show(f"{target} by {algorithm}", found.sorted())
    options = {"min_len": 2, "max_len": 3, "include": ["tea"], "exclude": ["rye"]}
    show("top", gpufpm.mine(baskets, top_k=3, **options).sorted())
    show("count", gpufpm.count(baskets, min_count=2, memory="100MB", progress=False).items())
    show("stream", sorted(row for part in gpufpm.stream(baskets, min_count=9) for row in part))
    for options in (
        {"prune": True},
        {"top": 3, "by": "lift"},
        {"consequent": ["jam"], "antecedent": ["tea", "milk", "rye"], "min_lift": 1},
        {"max_consequent_len": 1, "correction": "bh", "max_p_value": 1, "min_jaccard": 0.1},
    ):
        rules = gpufpm.find_rules(baskets, min_count=3, min_confidence=0.5, **options)
        show(f"rules with {', '.join(options)}", rounded(rules.sorted()))
    parts = gpufpm.stream_rules(baskets, min_count=9, min_confidence=0.9)
    show("streamed rules", sorted(rule for part in parts for rule in part))
    show("measured", gpufpm.measure_rules(rules, BASKETS[:20]).sorted())
    show("counted", gpufpm.count_itemsets(found, BASKETS[:20]).sorted())
    show("generated", gpufpm.generate("T5I2D100", seed=1, items=20, patterns=10))
    frame = compat.fpgrowth(pd.crosstab(LONG["receipt"], LONG["food"]) > 0, 0.2, use_colnames=True)
    show("compat", sorted(compat.association_rules(frame, min_threshold=0.7)["lift"]))
    with gpufpm.MemPack(np.arange(3)) as pack:
        show("mempack", pack.host2device().device2host().tolist())
    for wrong in {"min_support": 2}, {"min_count": 1, "include": ["coal"]}:
        try:
            gpufpm.mine(baskets, **wrong)
        except gpufpm.OptionError as error:
            show("error", [isinstance(error, ValueError), isinstance(error, gpufpm.Error)])


def command():
    for line in (
        "mine - --min-support 0.2 --target closed --sort",
        "mine - --min-count 2 --count --format jsonl -q",
        "rules - --min-count 5 --min-confidence 0.7 --top 5 --by lift --sort --format spmf",
    ):
        words = [sys.executable, "-m", "gpufpm", *line.split(), "--input-format", "fimi"]
        text = "".join(f"{' '.join(str(FOODS.index(x)) for x in row)}\n" for row in BASKETS)
        done = subprocess.run(words, input=text.encode(), stdout=subprocess.PIPE, check=True)
        show(line, done.stdout.splitlines())


def save_and_load(folder):
    baskets = gpufpm.read(BASKETS)
    itemsets = gpufpm.mine(baskets, min_count=4, target="closed", device="host").sorted()
    plain = gpufpm.find_rules(itemsets, min_confidence=0.9).sorted()
    rules = gpufpm.find_rules(itemsets, min_confidence=0.9, correction="holm").sorted()
    offers = rules.recommend(CARTS)  # the rules now hold a cache
    for format in "csv", "jsonl":
        for name, result in ("itemsets", itemsets), ("rules", plain):
            gpufpm.write(result, file := io.BytesIO(), format)
            show(f"{name} as {format}", file.getvalue().splitlines())
    things = {
        "baskets": (baskets, use_baskets),
        "itemsets": (itemsets, use_itemsets),
        "rules": (rules, use_rules),
        "offers": (offers, use_offers),
        "overview": (gpufpm.info(baskets, seconds=60), use_overview),
        "rows": (list(rules), lambda name, rows: show(name, rounded(rows))),
    }
    for name, (thing, use) in things.items():
        Path(f"{name}.pickle").write_bytes(pickle.dumps(thing))
        use(f"{name}.pickle", pickle.loads((folder / f"{name}.pickle").read_bytes()))
    for name, load in ("itemsets", gpufpm.read_itemsets), ("rules", gpufpm.read_rules):
        result, use = things[name]
        for file_name in f"{name}.csv", f"{name}.jsonl", f"{name}.parquet":
            gpufpm.write(result, file_name)
            use(file_name, load(folder / file_name))


warnings.simplefilter("ignore", gpufpm.GpufpmWarning)
compute()
command()
save_and_load(Path(*sys.argv[1:]))
