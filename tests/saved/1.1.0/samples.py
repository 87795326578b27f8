"""Pickles and files of release 1.1.0, and what that release saw when it opened them.

That release (commit 311cb0a) ran `python samples.py` in this folder, which made the other files
here. Never run it again: tests/test_earlier_releases.py uses `opened` alone.
"""

import json
import pickle
import warnings
from dataclasses import asdict
from pathlib import Path

import pandas as pd

import gpufpm

FOODS = ["tea", "milk", "jam", "crème", "figs, dried"]
BASKETS = [[food for at, food in enumerate(FOODS) if row * row % (at + 4) < 2] for row in range(30)]
CARTS = [["tea"], ["jam", "milk"], []]
LOADERS = {
    "baskets": gpufpm.read,
    "itemsets": gpufpm.read_itemsets,
    "rules": gpufpm.read_rules,
    "comparison": gpufpm.read_comparison,
}


def opened(path):
    """All that the public names tell of a sample, as plain JSON."""
    if path.suffix == ".pickle":
        thing = pickle.loads(path.read_bytes())
    else:
        thing = LOADERS[path.stem.partition("-")[0]](path)
    return json.loads(json.dumps(described(thing), default=str))


def described(thing):
    if isinstance(thing, gpufpm.Scan):
        return described(gpufpm.read(thing))
    if isinstance(thing, gpufpm.Explorer):
        return {"frame": thing._repr_html_()}
    if isinstance(thing, gpufpm.Run):
        return {name: fact for name, fact in asdict(thing).items() if name != "tested"}
    if isinstance(thing, gpufpm.Overview):
        return asdict(thing) | {"prints": bool(str(thing))}
    if isinstance(thing, list):
        return {str(at): described(each) for at, each in enumerate(thing)}
    if isinstance(thing, tuple):
        return {name: getattr(thing, name) for name in thing._fields}
    facts = {"columns": thing.to_pandas().to_dict("list"), "prints": bool(str(thing))}
    facts["arrow"] = dict.fromkeys(thing.to_arrow().column_names, True)
    facts["last"] = thing[-1]
    if isinstance(thing, gpufpm.Transactions):
        mined = gpufpm.mine(thing, min_count=3, device="host").sorted()
        facts |= {"bins": thing.bins, "sizes": thing.group_sizes().tolist()}
        return facts | {"labels": list(thing.labels), "mined": mined.to_pandas().to_dict("list")}
    if isinstance(thing, gpufpm.Comparison):
        facts["groups"] = list(thing.groups.items())
    if isinstance(thing, gpufpm.Rules):
        facts["offers"] = [[offer.item for offer in cart] for cart in thing.recommend(CARTS)]
    if not isinstance(thing, gpufpm.Recommendations):
        facts |= {"run": described(thing.run), "best": thing.sorted()[0]}
    return facts


def things():
    lines = pd.DataFrame(
        (f"R{row}", row % 2, food, 1 + row % 3, (1 + row + at) / 4, ("north", "south")[row % 4 > 0])
        for row, basket in enumerate(BASKETS)
        for at, food in enumerate(basket)
    ).set_axis(["receipt", "till", "food", "times", "price", "shop"], axis=1)
    keys = {"transaction_column": "receipt", "item_column": "food"}
    carried = {"weight_column": "times", "value_column": "price", "group_column": "shop"}
    plain, full = gpufpm.read(BASKETS), gpufpm.read(lines, **keys, **carried)
    options = {"min_count": 4, "device": "host"}
    rules = gpufpm.find_rules(plain, min_confidence=0.7, **options).sorted()
    valued = gpufpm.find_rules(full, min_confidence=0.9, correction="bh", **options).sorted()[:6]
    comparison = gpufpm.compare(full, top=6, **options)
    offers = rules.recommend(CARTS, top=2, by="lift")
    itemsets = gpufpm.mine(plain, min_count=4, target="closed").sorted()
    return {
        "baskets-plain": plain,
        "baskets-sliced": plain[3:20:2],
        "baskets-full": full,
        "baskets-two-keys": gpufpm.read(
            lines, transaction_column=["till", "receipt"], item_column="food", group_column="till"
        ),
        "baskets-binned": gpufpm.read(lines[["shop", "price"]][:12], bins={"price": 2}),
        "itemsets-plain": itemsets,
        "itemsets-valued": gpufpm.mine(full, include="tea", exclude="jam", **options).sorted(),
        "rules-plain": rules[:8],
        "rules-p-values": rules.filter(p_values=True)[:6],
        "rules-holm": rules.filter(correction="holm")[:6],
        "rules-valued-bh": valued,
        "rules-covering": rules.filter(min_improvement=0.01).cover(plain),
        "rules-measured": gpufpm.measure_rules(rules[:6], BASKETS[1:4], device="host"),
        "comparison-two": comparison,
        "comparison-three": gpufpm.compare({n: BASKETS[n::3] for n in range(3)}, top=4, **options),
        "offers": offers,
        "overview": gpufpm.info(plain, seconds=60, device="host"),
        "rows": [rules[0], valued[0], comparison[0], offers[0][0]],
        "run": itemsets.run,
        "scan": gpufpm.scan(BASKETS, max_basket_len=4),
        "explorer": gpufpm.Explorer("<p>tea</p>", 300),
    }


def make():
    filed = "baskets-full", "baskets-two-keys", "rules-valued-bh", "rules-covering"
    paths = []
    for name, thing in things().items():
        paths.append(Path(f"{name}.pickle"))
        paths[-1].write_bytes(pickle.dumps(thing))
        formats = ["csv", "parquet"] + ([] if "baskets" in name else ["jsonl"])
        if name in (*filed, "comparison-three"):
            for format in formats:
                paths.append(Path(f"{name}.{format}"))
                gpufpm.write(thing, paths[-1])
    lines = [f"{json.dumps(path.name)}: {json.dumps(opened(path))}" for path in paths]
    Path("opened.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", gpufpm.GpufpmWarning)
    make()
