"""One chart of every table that has a ratio for each case."""

from __future__ import annotations

import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def draw(tables: list[dict[str, Any]], hardware: str, path: Path) -> None:
    suites = {
        table["title"]: [row["Ratio"] for row in table["rows"]]
        for table in tables
        if {"Ratio", "pyfim"} <= table["rows"][0].keys()
    }
    if not suites:
        raise SystemExit("the chart needs a group that is timed against pyfim")
    figure = Figure((8, 1.3 + 0.42 * len(suites)), layout="constrained")
    ax = figure.subplots()
    means = [statistics.geometric_mean(ratios) for ratios in suites.values()]
    names = [f"{title}: {mean:.1f}x" for title, mean in zip(suites, means, strict=True)]
    bars = ax.barh(names, means, 0.6, color="#9ecae1", label="geometric mean")
    places = [place for place, ratios in enumerate(suites.values()) for _ in ratios]
    cases = [ratio for ratios in suites.values() for ratio in ratios]
    dots = ax.scatter(cases, places, 16, "#08306b", label="one case")
    peer = ax.axvline(1, color="#cb181d", linewidth=1, label="the peer")
    ax.invert_yaxis()
    ax.set_xlabel("times as fast as the best of pyfim's miners and, in listing, rusket")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(handles=[bars, dots, peer], loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel(hardware, fontsize="small")
    figure.savefig(path, dpi=100)
