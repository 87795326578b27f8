"""Growth with the data, mining within a budget, and a cluster against Spark.

`--only growth`, `--only budget` or `--only spark` runs one part. The files take 5 GB of the cache,
and the run within a budget spills about 15 GB to the temporary folder.
"""

from __future__ import annotations

import json
import logging
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import gpufpm
from benchmarks.harness import Bench, Usage, require_equal, whole_process
from gpufpm.mining import itemsets_of
from gpufpm.query import open_query
from gpufpm.quest import generate_batches
from gpufpm.scale.backend import Mined

SUPPORT = 0.001
SMALL, LARGE, HUGE = "T10I4D1M", "T10I4D10M", "T10I4D100M"
BUDGETS = {LARGE: "200MB", HUGE: "2GB"}
WORKERS = 2
SPARK_PATIENCE = 600  # seconds
_PARQUET_FILES = 8
_MINE = """
import json, sys
from gpufpm import write
from gpufpm.mining import itemsets_of
from gpufpm.query import open_query

data, support, memory, result, facts = sys.argv[1:]
with open_query(data, {"min_support": float(support), "memory": memory or None}) as query:
    write(itemsets_of(query), result)
backend = getattr(query.database, "backend", None)
with open(facts, "w") as file:
    json.dump(backend.mined if backend else [], file)
"""

Found = dict[frozenset[Any], int]
Groups = list[Mined]


def run(bench: Bench) -> None:
    if bench.wants("growth"):
        _growth(bench)
    if bench.wants("budget"):
        bench.table("Shuffles on one machine", _budget(bench))
    if bench.wants("spark"):
        bench.table("The shuffle on a cluster", _spark(bench))


def _growth(bench: Bench) -> None:
    _file_to_result(text_file(bench, SMALL))  # builds the kernels
    small, large = (_file_to_result(text_file(bench, name))[0] for name in (SMALL, LARGE))
    rows = [
        {"Data": name, "Seconds": usage.seconds, "Peak MB": usage.peak_bytes / 1e6}
        for name, usage in ((SMALL, small), (LARGE, large))
    ]
    note = (
        f"Time grows {large.seconds / small.seconds:.1f}-fold and memory "
        f"{large.peak_bytes / small.peak_bytes:.1f}-fold; the target is at most 12."
    )
    bench.table(f"Growth: whole process, file to result at support {SUPPORT}", rows, note)


def _budget(bench: Bench) -> list[dict[str, Any]]:
    _file_to_result(text_file(bench, SMALL))
    usage, expected, _ = _file_to_result(text_file(bench, LARGE))
    per_row = usage.seconds / expected.run.transactions
    rows, shuffles = [_budget_row(LARGE, "default", usage, expected, per_row)], []
    for name, memory in BUDGETS.items():
        usage, found, groups = _file_to_result(text_file(bench, name), memory)
        if name == LARGE:
            require_equal(f"{name} in {memory}", _as_dict(found) == _as_dict(expected), True)
        rows.append(_budget_row(name, memory, usage, found, per_row))
        shuffles.append(_shuffle_row(f"{name} in {memory}", found.run.transactions, groups))
    note = f"The targets for {HUGE} are a peak under 2,500 MB and at most 3 times the time a row."
    bench.table("Within a budget: whole process, file to result", rows, note)
    return shuffles


def _budget_row(
    name: str, memory: str, usage: Usage, found: gpufpm.Itemsets, per_row: float
) -> dict[str, Any]:
    return {
        "Data": name,
        "Budget": memory,
        "Itemsets": len(found),
        "Seconds": usage.seconds,
        "Peak MB": usage.peak_bytes / 1e6,
        "Time a row, against in memory": usage.seconds / found.run.transactions / per_row,
    }


def _spark(bench: Bench) -> list[dict[str, Any]]:
    """Each side starts its workers and mines a small file before the clock starts."""
    names = SMALL, LARGE
    warm_up, *folders = (parquet_folder(bench, name) for name in ("T10I4D10K", *names))
    ours, theirs = list(_on_dask(warm_up, folders)), list(_on_spark(warm_up, folders))
    rows = []
    for name, folder, (seconds, found, _), spark in zip(names, folders, ours, theirs, strict=True):
        if spark:
            spark_seconds, expected = spark
            cells = {"Spark": spark_seconds, "Times as fast": spark_seconds / seconds}
        else:
            expected = _as_dict(gpufpm.mine(folder, min_support=SUPPORT))
            least = int(SPARK_PATIENCE / seconds)
            cells = {"Spark": f"stopped at {SPARK_PATIENCE}", "Times as fast": f"over {least}"}
        require_equal(f"{name} on a cluster", _as_dict(found) == expected, True)
        rows.append({"Data": name, "Itemsets": len(found), "gpufpm": seconds} | cells)
    title = f"Seconds from Parquet to result on {WORKERS} workers, against Spark MLlib's FPGrowth"
    bench.table(title, rows, "Where Spark is stopped, the result is checked against one machine's.")
    _, found, groups = ours[-1]
    return [_shuffle_row(f"{LARGE} on {WORKERS} workers", found.run.transactions, groups)]


def _on_dask(warm_up: Path, folders: list[Path]) -> Iterator[tuple[float, gpufpm.Itemsets, Groups]]:
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        LocalCluster(n_workers=WORKERS, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        options = {"min_support": SUPPORT, "client": client}
        gpufpm.mine(warm_up, **options)
        for folder in folders:
            start = time.perf_counter()
            with open_query(folder, options) as query:
                found = itemsets_of(query)
            yield time.perf_counter() - start, found, query.database.backend.mined


def spark_session(memory: str) -> Any:
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": f"local[{WORKERS}]",
        "spark.driver.memory": memory,
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",  # Spark is slower with the default
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def _on_spark(warm_up: Path, folders: list[Path]) -> Iterator[tuple[float, Found] | None]:
    """None stands for a run that was stopped."""
    from py4j.protocol import Py4JJavaError
    from pyspark.ml.fpm import FPGrowth

    with spark_session("12g") as spark:

        def mine(folder: Path) -> tuple[float, Found] | None:
            alarm = threading.Timer(SPARK_PATIENCE, spark.sparkContext.cancelAllJobs)
            start = time.perf_counter()
            alarm.start()
            try:
                model = FPGrowth(minSupport=SUPPORT).fit(spark.read.parquet(str(folder)))
                found = model.freqItemsets.collect()
            except Py4JJavaError:
                if time.perf_counter() - start < SPARK_PATIENCE:
                    raise
                return None
            finally:
                alarm.cancel()
            return time.perf_counter() - start, _as_dict(found)

        mine(warm_up)
        yield from map(mine, folders)


def _file_to_result(data: Path, memory: str = "") -> tuple[Usage, gpufpm.Itemsets, Groups]:
    with tempfile.TemporaryDirectory() as folder:
        result, facts = Path(folder, "itemsets.parquet"), Path(folder, "groups.json")
        usage = whole_process(
            sys.executable, "-c", _MINE, data, str(SUPPORT), memory, result, facts
        )
        return usage, gpufpm.read_itemsets(result), json.loads(facts.read_text())


def _shuffle_row(case: str, rows: int, groups: Groups) -> dict[str, Any]:
    sizes, seconds, *_ = zip(*groups, strict=True)
    return {
        "Run": case,
        "Groups": len(groups),
        "MB shuffled": sum(sizes) / 1e6,
        "Bytes a row": sum(sizes) / rows,
        "Largest / mean group": max(sizes) / statistics.fmean(sizes),
        "Slowest / mean group": max(seconds) / statistics.fmean(seconds),
        "Seconds in groups": sum(seconds),
    }


def _as_dict(found: Iterable[Any]) -> Found:
    return {frozenset(items): count for items, count in found}


def text_file(bench: Bench, name: str) -> Path:
    path = bench.cache / f"{name}.dat"
    return _once(path, lambda draft: gpufpm.write(generate_batches(name), draft, "fimi"))


def parquet_folder(bench: Bench, name: str) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        lists = [batch.labels.list_column(batch.baskets) for batch in generate_batches(name)]
        table = pa.concat_tables(
            pa.table({"items": each.cast(pa.list_(pa.int32()))}) for each in lists
        )
        rows = -(-len(table) // _PARQUET_FILES)
        for part in range(_PARQUET_FILES):
            pq.write_table(table.slice(part * rows, rows), folder / f"part-{part}.parquet")

    return _once(bench.cache / f"{name}.parquet", write)


def _once(path: Path, write: Callable[[Path], object]) -> Path:
    """An interrupted run leaves no half of a file under the final name."""
    if not path.exists():
        draft = path.with_suffix(".draft")
        write(draft)
        draft.rename(path)
    return path
