"""Results to a file in each format, and back."""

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


def run(bench: Bench) -> None:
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
    def fresh(write: Callable[[], object]) -> float:
        """Some file systems flush a file to the disk when it replaces another."""
        return best_of(lambda: (path.unlink(missing_ok=True), write()), most=3)[0]

    frame = result.to_pandas()
    theirs = fresh(lambda: _PANDAS_WRITERS[path.suffix[1:]](frame, path))
    ours = fresh(lambda: gpufpm.write(result, path))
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
