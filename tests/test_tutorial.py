"""The pages' code runs, and prints what the pages show."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import oracle
import pytest

import gpufpm

ROOT = Path(__file__).parents[1]
matplotlib.use("agg")


@pytest.fixture(autouse=True)
def copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def run_page(page, capsys):
    names = {}
    exec(blocks(page, "python"), names)
    assert capsys.readouterr().out == blocks(page, "text")
    return names


def test_the_tutorial(capsys):
    assert Path("examples/till.csv").read_text().startswith(blocks("tutorial.md", "csv"))
    rules = run_page("tutorial.md", capsys)["rules"]
    for made in ("rules.csv", "rules.png"):
        Path(made).unlink()
    command = shlex.split(blocks("tutorial.md", "sh").replace("\\\n", ""))
    subprocess.run([sys.executable, "-m", *command], check=True)
    assert list(gpufpm.read_rules("rules.csv").sorted()) == list(rules.sorted())
    assert Path("rules.png").stat().st_size


def test_the_readme(capsys):
    exec(blocks("../README.md", "python"), {})
    suggestion = capsys.readouterr().out.strip()
    saved = gpufpm.read_rules("rules.csv")
    assert (("jam",), (suggestion,)) in [(rule.antecedent, rule.consequent) for rule in saved]


def test_the_mlxtend_page(capsys):
    run_page("mlxtend.md", capsys)


def test_the_small_example_needs_no_options():
    baskets = [line.split(",") for line in Path("examples/baskets.csv").read_text().splitlines()]
    found = gpufpm.mine("examples/baskets.csv", min_support=0.2)
    assert oracle.as_dict(found) == oracle.itemsets(baskets, 3)
