"""Where the time of each suite goes, beside what the device's measured rates allow."""

from __future__ import annotations

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpufpm
from benchmarks import condensed, counting, large, listing
from benchmarks.harness import Bench, best_of, require_equal
from gpufpm.mining import sizes_of
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.shaped import ShapedProgram, busy_groups, upload
from gpufpm.query import open_query

_BITMAPS, _WORDS = 64, 64  # 32 KiB, which stays in the nearest cache
_ROUNDS = 1 << 13
_COPIED_WORDS = 1 << 25  # 256 MiB, which stays in none
_RUNS = 7


class Rates(NamedTuple):
    """What the device ANDs and counts, and what it reads or writes, in a second."""

    words: float
    bytes: float


def run(bench: Bench) -> None:
    device = choose_one(None)
    shape = {"GPU_SHAPE": device.shape == "gpu"}
    program = ShapedProgram(Path(__file__).with_name("floors.cl"), device, shape)
    rates = Rates(_words_a_second(program), _bytes_a_second(program))
    rows = [_listed(bench, *case, rates) for case in listing.SUITE if bench.wants(case[0])]
    note = (
        f"The device ANDs and counts {rates.words / 1e9:.3g} billion 64-bit words a second, "
        f"and reads or writes {rates.bytes / 1e9:.3g} GB a second."
    )
    bench.table("Phases of listing: milliseconds (floor)", rows, note)
    suites = (
        ("frequent", bench.public_cases(counting.SUITE)),
        ("frequent", large.cases(bench)),
        ("closed", bench.public_cases(condensed.SUITE)),
        ("maximal", bench.public_cases(condensed.SUITE)),
    )
    rows = [_counted(*case, target, rates) for target, cases in suites for case in cases]
    bench.table("Phases of counting: milliseconds (floor)", rows)


def _words_a_second(program: ShapedProgram) -> float:
    device, groups = program.device, busy_groups(program.device)
    bitmaps = upload(np.full(_BITMAPS * _WORDS, 1, np.uint64), device)
    totals = gpufpm.MemPack.empty(groups * program.lanes("and_popcount"), np.uint32, device)
    arguments = bitmaps, _WORDS, _BITMAPS, _ROUNDS, totals
    seconds, _ = best_of(partial(program.launch_groups, "and_popcount", groups, *arguments))
    words = groups * _ROUNDS * _BITMAPS * _WORDS
    require_equal("AND and popcount", int(totals.device2host().sum()), words)
    return words / seconds


def _bytes_a_second(program: ShapedProgram) -> float:
    device, groups = program.device, busy_groups(program.device)
    share = _COPIED_WORDS // groups
    source = np.arange(groups * share, dtype=np.uint64)
    target = gpufpm.MemPack.empty(len(source), np.uint64, device)
    arguments = upload(source, device), target, share
    seconds, _ = best_of(partial(program.launch_groups, "copy_words", groups, *arguments))
    require_equal("copy", np.array_equal(target.device2host(), source), True)
    return 2 * source.nbytes / seconds


def _listed(bench: Bench, name: str, min_count: int, rates: Rates) -> dict[str, str]:
    reading, data = best_of(partial(bench.public, name))
    runs = [gpufpm.mine(data, min_count=min_count).run.seconds for _ in range(_RUNS)]
    seconds = min(runs, key=lambda phases: sum(phases.values()))
    found = gpufpm.mine(data, min_count=min_count)
    output, table = best_of(found.to_arrow)

    text = bench.public_path(name).stat().st_size
    result = found.sets.nbytes + found.counts.nbytes
    new_columns = table["support"].nbytes + 4 * len(table)  # and Arrow's 32-bit offsets
    return {
        "Data, count": f"{name}, {min_count}",
        "Read": _cell(reading, (text + data.baskets.nbytes) / rates.bytes),
        **_mining_cells(data, len(found), seconds, rates),
        "Expand": _cell(seconds["expand"], result / rates.bytes),
        "Output": _cell(output, (new_columns + 16 * len(table)) / rates.bytes),
        "Other": f"{1e3 * seconds['other']:.1f}",
    }


def _counted(
    name: str, data: gpufpm.Transactions, min_count: int, target: str, rates: Rates
) -> dict[str, str]:
    runs = []
    for _ in range(_RUNS):
        start = time.perf_counter()
        with open_query(data, {"min_count": min_count, "target": target}) as query:
            itemsets = sum(sizes_of(query).values())
        runs.append((time.perf_counter() - start, query.workspace.seconds))
    total, seconds = min(runs, key=lambda timed: timed[0])
    return {
        "Target": target,
        "Data, count": f"{name}, {min_count}",
        **_mining_cells(data, itemsets, seconds, rates),
        "Other": f"{1e3 * (total - seconds['prepare'] - seconds['search']):.1f}",
    }


def _mining_cells(
    data: gpufpm.Transactions, itemsets: int, seconds: Mapping[str, float], rates: Rates
) -> dict[str, str]:
    prepared = 3 * data.baskets.nbytes  # counted, read and written
    return {
        "Prepare": _cell(seconds["prepare"], prepared / rates.bytes),
        "Search": _cell(seconds["search"], itemsets * -(-len(data) // 64) / rates.words),
    }


def _cell(seconds: float, floor: float) -> str:
    return f"{1e3 * seconds:,.1f} ({1e3 * floor:,.1f})"
