"""What the tutorial says besides its output, which test_manual.py checks."""

import shlex
import subprocess
import sys
from pathlib import Path

import oracle
import pytest
from test_manual import blocks, code_of, copy_of_the_examples  # noqa: F401 (a fixture)

import gpufpm

PAGE = "docs/tutorial.md"


def test_it_quotes_the_examples():
    for name, (_, rows) in zip(["orders", "products"], blocks(PAGE, "csv"), strict=True):
        assert Path(f"examples/{name}.csv").read_text().startswith(rows)


@pytest.mark.slow
def test_it_needs_no_extra_and_its_command_gives_the_same_rules():
    workbook = pytest.importorskip("openpyxl").load_workbook
    for name in "pandas", "matplotlib", "scipy":  # the working folder comes first on the path
        Path(f"{name}.py").write_text("raise ImportError")
    subprocess.run([sys.executable, "-c", code_of(PAGE, "python")], check=True)
    command = shlex.split(code_of(PAGE, "sh").replace("\\\n", ""))
    subprocess.run([sys.executable, "-m", *command], check=True)
    rows = list(workbook("products.xlsx").active.values)
    assert list(workbook("rules.xlsx")["Products"].values)[-len(rows) :] == rows
    assert [row[:2] for row in rows[1:]] == [
        (*rule.antecedent, *rule.consequent) for rule in gpufpm.read_rules("rules.csv")
    ]


def test_the_small_example_needs_no_options():
    baskets = [line.split(",") for line in Path("examples/baskets.csv").read_text().splitlines()]
    found = gpufpm.mine("examples/baskets.csv", min_support=0.2)
    assert oracle.as_dict(found) == oracle.itemsets(baskets, 3)
