"""The count suite: all frequent itemsets of the public files, counted."""

from benchmarks.harness import Bench
from benchmarks.pyfim import counted

SUITE = (
    *(("chess", 959), ("mushrooms", 84), ("connect", 27023), ("c20d10k", 100)),
    *(("T10I4D100K", 20), ("T10I4D100K", 5), ("t25i10d10k", 20)),
    *(("retail", 10), ("retail", 4), ("BMS-WebView-2", 10)),
)


def run(bench: Bench) -> None:
    bench.table("Counting", counted(bench.public_cases(SUITE)))
