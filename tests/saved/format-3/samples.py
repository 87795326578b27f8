"""Files of format version 3, and what the code that wrote them saw when it opened them.

`python samples.py` in this folder made the other files here. Never write a sample again: for a new
column or fact, add one to `things`, and run this to make the files that are missing.
"""

import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd

import gpufpm

FOODS = ["tea", "=1+1", "007", "crème", 'figs, "dried"']
BASKETS = [[food for at, food in enumerate(FOODS) if row * row % (at + 4) < 2] for row in range(30)]
ADDED = {"owner": ["=me", "two\nlines", None], "postcode": ["10115"] * 3, "@margin": [0.5, -1, 2]}


def opened(path):
    """All that the public names tell of a sample, as plain JSON."""
    result = getattr(gpufpm, f"read_{path.stem.partition('-')[0]}")(path)
    facts = {
        "columns": {name: result[name].tolist() for name in result.to_arrow().column_names},
        "run": asdict(result.run) | {"tests": str(result.run.tests)},
        "groups": list(getattr(result, "groups", {}).items()),
    }
    return json.loads(json.dumps(facts))


def things():
    options = {"min_count": 4, "device": "host"}
    itemsets = gpufpm.mine(BASKETS, max_len=3, include="tea", exclude="007", **options).sorted()
    rules = gpufpm.find_rules(BASKETS, min_confidence=0.7, correction="bh", **options).sorted()
    groups = {"2025": BASKETS, "\t=b": [["jam"]] * 4, "c\n": [["rye"]] * 5}
    comparison = gpufpm.compare(groups, **options).filter(include="tea").sorted()
    lines = [(row, food, row % 11, row % 2) for row, own in enumerate(BASKETS) for food in own]
    columns = {f"{name}_column": name for name in ("transaction", "item", "customer", "group")}
    known = gpufpm.read(pd.DataFrame(lines, columns=[*columns.values()]), **columns)
    tested = {"min_customers": 3, "control_for": "size", "correction": "holm", **options}
    aisles = pd.DataFrame({"food": FOODS, "aisle": ["=a", "b", "b", "c", "c"]})
    shelved = gpufpm.read(BASKETS, catalog=aisles, catalog_key="food", levels="aisle")
    levels = {"level": "all", "across": "aisle", **options}
    visits = [[set(basket) for basket in BASKETS[row : row + 3]] for row in range(9)]
    sequences = gpufpm.find_sequences(visits, max_gap=1, max_len=3, exclude="007", **options)
    return {
        "sequences-gapped": sequences.sorted()[:: len(sequences) // 4],
        "sequences-empty": sequences[:0],
        "rules-levels": gpufpm.find_rules(shelved, min_confidence=0.7, **levels).sorted()[:3],
        "itemsets-customers": gpufpm.mine(known, min_customers=3, **options).sorted()[:3],
        "rules-customers": gpufpm.find_rules(known, min_confidence=0.7, **tested).sorted()[:3],
        "comparison-customers": gpufpm.compare(known, **tested).sorted()[:3],
        "itemsets-limited": itemsets[:3],
        "rules-corrected": rules[:3],
        "rules-steps": rules.filter(min_lift=1.1, search="e")[:3],
        "rules-added": rules[:3].to_pandas().assign(**ADDED),
        "comparison-absent": comparison[:2],
        "comparison-empty": comparison[:0],
    }


def make():
    record = Path("opened.json")
    known = json.loads(record.read_text()) if record.exists() else {}
    for name, thing in things().items():
        for format in ["csv", "parquet"] + (["jsonl"] if len(thing) else []):
            if (path := Path(f"{name}.{format}")).name not in known:
                gpufpm.write(thing, path)
                known[path.name] = opened(path)
    lines = [f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in known.items()]
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    make()
