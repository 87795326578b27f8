"""`python totals.py [--every] COMMAND NAME...` checks a gpufpm command on public data sets.

It checks the frequent itemsets at each threshold of expected.tsv, and the closed and maximal ones
at the lowest. `--every` takes these at each threshold, and lists more results to sum their counts.
"""

import argparse
import csv
import io
import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

FOLDER = Path(os.environ["GPUFPM_DATA"], "fimi")


def mine(command, row, *flags):
    """The rows that the command prints, without their header."""
    line = [command, "mine", FOLDER / row["file"], "--min-count", row["min_count"], *flags]
    with subprocess.Popen([*line, "--device", "cpu", "-q"], stdout=subprocess.PIPE) as process:
        yield from islice(csv.reader(io.TextIOWrapper(process.stdout, "utf-8")), 1, None)
    if process.returncode:
        sys.exit(f"{line} ended with status {process.returncode}")


def count(command, row, *flags):
    """The number of itemsets, and the size of the longest."""
    *_, longest, total = mine(command, row, "--count", *flags)
    return int(total[1]), int(longest[0])


def totals(command, row, most_listed, targets):
    found = {}
    if int(row["frequent"]) <= most_listed:
        counts = [int(itemset[1]) for itemset in mine(command, row)]
        found["frequent"], found["sum_of_counts"] = len(counts), sum(counts)
    else:
        found["frequent"], found["longest"] = count(command, row)
    return found | {target: count(command, row, "--target", target)[0] for target in targets}


def check(command, name, every):
    with (FOLDER / "expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["file"] == f"{name}.dat"]
    condensed = [row for row in rows if row["closed"]]
    lowest = min(condensed, key=lambda row: int(row["min_count"]))
    for row in rows:
        targets = ("closed", "maximal") if row in (condensed if every else [lowest]) else ()
        found = totals(command, row, 10_000_000 if every else 200_000, targets)
        print(name, "at", row["min_count"], found, flush=True)
        if any(total != int(row[column]) for column, total in found.items()):
            sys.exit(f"expected {row}")


parser = argparse.ArgumentParser()
parser.add_argument("--every", action="store_true")
parser.add_argument("command")
parser.add_argument("names", nargs="+")
arguments = parser.parse_args()
for name in arguments.names:
    check(arguments.command, name, arguments.every)
