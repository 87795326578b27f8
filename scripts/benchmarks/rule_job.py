"""One job on rules, for any release: `rule_job.py JOB FILE MIN_COUNT CONFIDENCE FOLDER`.

It leaves its times, its peak memory and a digest of its answer in FOLDER/report.json.
"""

import json
import resource
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import gpufpm

OPTIONS = {
    "find_rules": {},
    "top 100 by lift": {"top": 100, "by": "lift"},
    "significant": {"significant": 0.05},
    "min_improvement": {"min_improvement": 0.01},
}
_MOST_ROUNDS = 5
_ENOUGH_SECONDS = 1.0
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def prepared(job: str, path: Path, min_count: int, confidence: float, output: Path):
    """The call to time."""
    data = gpufpm.read(path)
    if job.startswith("stream"):
        format = job.removeprefix("stream ")

        def stream() -> int:
            return gpufpm.write(gpufpm.stream(data, min_count=min_count), output, format)

        stream()  # it may have to compile kernels
        return stream
    itemsets = gpufpm.mine(data, min_count=min_count)
    find = partial(gpufpm.find_rules, itemsets, min_confidence=confidence)
    if job in OPTIONS:
        return partial(find, **OPTIONS[job])
    if job == "to_pandas":
        import pandas  # noqa: F401
    rules = find()
    write = partial(gpufpm.write, rules, output, "parquet")
    return {"sorted": rules.sorted, "to_pandas": rules.to_pandas, "Parquet": write}[job]


def row_hashes(table) -> np.ndarray:
    """Of every cell of each row of an Arrow table whose labels are whole numbers."""
    hashes = np.zeros(len(table), np.uint64)
    for name in table.column_names:
        column = table[name].combine_chunks()
        if name in ("antecedent", "consequent"):
            items = _mixed(column.flatten().cast("uint64").to_numpy() + np.uint64(1))
            cells = np.add.reduceat(items, column.offsets.to_numpy()[:-1])
        else:
            cells = column.to_numpy().view(np.uint64)
        hashes = _mixed(hashes + cells)
    return hashes


def frame_hashes(frame) -> np.ndarray:
    hashes = np.zeros(len(frame), np.uint64)
    for name in frame:
        cells = frame[name].to_numpy()
        if cells.dtype == object:
            cells = np.fromiter(map(hash, cells), np.int64, len(cells))
        hashes = _mixed(hashes + cells.view(np.uint64))
    return hashes


def _mixed(words: np.ndarray) -> np.ndarray:
    words = words * _MIXER
    return (words ^ words >> np.uint64(29)) * _MIXER


def digest(job: str, answer, output: Path) -> tuple[int, int]:
    """The rows, and a sum of their hashes. Only for `sorted` does their order enter it."""
    if job.startswith("stream"):
        return answer, 0
    if job == "to_pandas":
        hashes = frame_hashes(answer)
    else:
        hashes = row_hashes(pq.read_table(output) if job == "Parquet" else answer.to_arrow())
    if job == "sorted":
        hashes = _mixed(hashes + np.arange(len(hashes), dtype=np.uint64))
    return len(hashes), int(hashes.sum())


def main(job: str, path: str, min_count: str, confidence: str, folder: str) -> None:
    output = Path(folder, "output")
    call = prepared(job, Path(path), int(min_count), float(confidence), output)
    rounds = []
    while len(rounds) < _MOST_ROUNDS and sum(seconds for seconds, _ in rounds) < _ENOUGH_SECONDS:
        answer = None
        output.unlink(missing_ok=True)
        start, processor_start = time.perf_counter(), time.process_time()
        answer = call()
        rounds.append((time.perf_counter() - start, time.process_time() - processor_start))
        if len(rounds) == 1:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak * (1 if sys.platform == "darwin" else 1024)
    report = [*min(rounds), peak_bytes, *digest(job, answer, output)]
    Path(folder, "report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
