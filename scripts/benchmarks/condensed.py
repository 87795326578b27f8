"""The condensed suite: closed and maximal itemsets of the public files, counted."""

from benchmarks.harness import Bench
from benchmarks.pyfim import counted

SUITE = (
    *(("chess", 1279), ("mushrooms", 84), ("connect", 27023)),
    *(("T10I4D100K", 5), ("t25i10d10k", 20), ("BMS-WebView-2", 10)),
)


def run(bench: Bench) -> None:
    for target in "closed", "maximal":
        bench.table(f"{target.title()} itemsets", counted(bench.public_cases(SUITE), target))
