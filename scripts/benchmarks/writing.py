"""Results to a file in each format, and back; and a stream of itemsets against its floor."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal

_PANDAS_WRITERS: dict[str, Callable[[Any, Path], object]] = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}
_STREAMS = (
    *(("chess", 1279), ("mushrooms", 421), ("connect", 50668)),
    *(("T10I4D100K", 5), ("retail", 4), ("BMS-WebView-2", 10)),
)
_PLAIN_BYTES_AT_ONCE = 1 << 20


def run(bench: Bench) -> None:
    _formats(bench)
    with TemporaryDirectory(dir=bench.cache) as folder:
        rows = [
            {"Case": case, **_stream(bench.public(name), count, Path(folder) / f"result.{format}")}
            for name, count in _STREAMS
            for format in ("fimi", "csv")
            if bench.wants(case := f"stream of {name} at {count}, {format}")
        ]
    bench.table("Searching and writing, against the search and then a plain write", rows)


def _formats(bench: Bench) -> None:
    chess = gpufpm.read(bench.public_path("chess"))
    results = {
        "itemsets": (gpufpm.mine(chess, min_count=1900), gpufpm.read_itemsets),
        "rules": (gpufpm.find_rules(chess, min_count=2750, min_confidence=0.9), gpufpm.read_rules),
    }
    with TemporaryDirectory(dir=bench.cache) as folder:
        rows = [
            {"Case": case, **_measure(result, load, Path(folder) / f"result.{format}")}
            for kind, (result, load) in results.items()
            for format in _PANDAS_WRITERS
            if bench.wants(case := f"{kind} of chess, {format}")
        ]
    bench.table("Writing results, against pandas writing them from a ready frame", rows)


def _measure(result: Any, load: Callable[[Path], Any], path: Path) -> dict[str, Any]:
    frame = result.to_pandas()
    theirs = _afresh(path, lambda: _PANDAS_WRITERS[path.suffix[1:]](frame, path))
    ours = _afresh(path, lambda: gpufpm.write(result, path))
    loading, loaded = best_of(lambda: load(path), most=1)
    require_equal(path.name, loaded.to_pandas().equals(frame), True)
    return {
        "Rows": len(result),
        "MiB": path.stat().st_size / 2**20,
        "Write, s": ours,
        "pandas, s": theirs,
        "Ratio": theirs / ours,
        "Load, s": loading,
    }


def _stream(data: gpufpm.Transactions, min_count: int, path: Path) -> dict[str, Any]:
    search, found = best_of(lambda: sum(map(len, gpufpm.stream(data, min_count=min_count))), most=5)
    ours = _afresh(path, lambda: gpufpm.write(gpufpm.stream(data, min_count=min_count), path))
    size = path.stat().st_size
    with path.open("rb") as file:
        block = file.read(_PLAIN_BYTES_AT_ONCE)
        lines = block.count(b"\n") + sum(
            rest.count(b"\n") for rest in iter(lambda: file.read(1 << 24), b"")
        )
    require_equal(path.name, lines - (path.suffix == ".csv"), found)

    def write_plainly() -> None:
        with path.open("wb") as file:
            for start in range(0, size, len(block)):
                file.write(block[: size - start])

    plain = _afresh(path, write_plainly)
    row = {"Itemsets": found, "MiB": size / 2**20, "Search, s": search, "Plain write, s": plain}
    return row | {"gpufpm, s": ours, "Times their sum": ours / (search + plain)}


def _afresh(path: Path, write: Callable[[], object]) -> float:
    """The best of five. Some file systems flush a file to the disk when it replaces another."""
    times = []
    for _ in range(5):
        path.unlink(missing_ok=True)
        times.append(best_of(write, most=1)[0])
    return min(times)
