"""Where the time of the list suite goes, beside what the device's measured rates allow."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal
from benchmarks.listing import SUITE
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.shaped import ShapedProgram, busy_groups, upload

_BITMAPS, _WORDS = 64, 64  # 32 KiB, which stays in the nearest cache
_ROUNDS = 1 << 13
_COPIED_WORDS = 1 << 25  # 256 MiB, which stays in none
_RUNS = 7


def run(bench: Bench) -> None:
    device = choose_one(None)
    shape = {"GPU_SHAPE": device.shape == "gpu"}
    program = ShapedProgram(Path(__file__).with_name("floors.cl"), device, shape)
    words, bandwidth = _words_a_second(program), _bytes_a_second(program)
    rows = [_row(bench, *case, words, bandwidth) for case in SUITE if bench.wants(case[0])]
    note = (
        f"The device ANDs and counts {words / 1e9:.3g} billion 64-bit words a second, "
        f"and reads or writes {bandwidth / 1e9:.3g} GB a second."
    )
    bench.table("Phases of listing: milliseconds (floor)", rows, note)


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


def _row(bench: Bench, name: str, min_count: int, words: float, bandwidth: float) -> dict[str, Any]:
    reading, data = best_of(partial(bench.public, name))
    runs = [gpufpm.mine(data, min_count=min_count).run.seconds for _ in range(_RUNS)]
    seconds = min(runs, key=lambda phases: sum(phases.values()))
    found = gpufpm.mine(data, min_count=min_count)
    output, table = best_of(found.to_arrow)

    text = bench.public_path(name).stat().st_size
    baskets = data.baskets.values.nbytes + data.baskets.offsets.nbytes
    result = found.sets.values.nbytes + found.sets.offsets.nbytes + found.counts.nbytes
    new_columns = table["support"].nbytes + 4 * len(table)  # and Arrow's 32-bit offsets
    phases = {
        "Read": (reading, (text + baskets) / bandwidth),
        "Prepare": (seconds["prepare"], 3 * baskets / bandwidth),  # counted, read and written
        "Search": (seconds["search"], len(found) * -(-len(data) // 64) / words),
        "Expand": (seconds["expand"], result / bandwidth),
        "Output": (output, (new_columns + 16 * len(table)) / bandwidth),
    }
    cells = {
        name: f"{1e3 * took:.1f} ({1e3 * floor:.1f})" for name, (took, floor) in phases.items()
    }
    return {
        "Data, count": f"{name}, {min_count}",
        **cells,
        "Other": f"{1e3 * seconds['other']:.1f}",
    }
