"""The explorer in headless Chromium: the time to open it, and to answer a filter or a sort."""

from __future__ import annotations

import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import sync_playwright

import gpufpm
from benchmarks.harness import Bench
from gpufpm.files.html import MOST_ROWS

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
_PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
_TYPE = f"""async (field, text) => {{
    const start = performance.now();
    field.value = text;
    field.dispatchEvent(new Event("input", {{ bubbles: true }}));
    {_PAINTED};
    return performance.now() - start;
}}"""
_CLICK = f"""async button => {{
    const start = performance.now();
    button.click();
    {_PAINTED};
    return performance.now() - start;
}}"""
_TYPED = {
    "#search": ("1", "12", "3", ""),
    "#search-consequent": ("4", '"40"', ""),
    "#min-lift": ("1", "1.0", "1.01", "2", ""),
    "#max-confidence": ("0.99", "0.7", ""),
}


def run(bench: Bench) -> None:
    found = {
        "retail": lambda data: gpufpm.find_rules(data, min_count=12, min_confidence=0.05),
        "chess": lambda data: gpufpm.find_rules(data, min_count=2600, min_confidence=0.9),
    }
    rows = []
    with sync_playwright() as driver, TemporaryDirectory(dir=bench.cache) as folder:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)
        for name in filter(bench.wants, found):
            rules = found[name](bench.public(name))
            for size in (50_000, MOST_ROWS):
                path = Path(folder, "rules.html")
                written = gpufpm.write(rules.head(size), path)
                rows.append({"Case": name, "Rules": written, **_measure(browser, path)})
    bench.table("The explorer, until the next frame is drawn", rows)


def _measure(browser: Any, path: Path) -> dict[str, float]:
    page = browser.new_page()
    page.goto(path.as_uri())
    page.wait_for_selector("#rows tr")
    opening = page.evaluate(f"async () => {{ {_PAINTED}; return performance.now(); }}")
    filters = [
        page.eval_on_selector(field, _TYPE, text)
        for field, texts in _TYPED.items()
        for text in texts
    ]
    sorts = [button.evaluate(_CLICK) for button in page.locator("th button").all()]
    page.close()
    return {
        "MiB": path.stat().st_size / 2**20,
        "Open, s": opening / 1000,
        "Filter, median ms": statistics.median(filters),
        "Filter, slowest ms": max(filters),
        "Sort, slowest ms": max(sorts),
    }
