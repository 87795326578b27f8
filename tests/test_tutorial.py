"""The pages' code runs, and prints what the pages show."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import oracle
import pytest

import gpufpm

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")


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
    rules = run_page("tutorial.md", capsys)["short"]
    assert {path.name for path in Path().glob("rules.*")} == {
        "rules.csv",
        "rules.html",
        "rules.xlsx",
    }
    Path("rules.csv").unlink()
    command = shlex.split(blocks("tutorial.md", "sh").replace("\\\n", ""))
    subprocess.run([sys.executable, "-m", *command], check=True)
    assert gpufpm.read_rules("rules.csv").equals(rules)


def test_the_tutorial_needs_no_extra():
    for name in "pandas", "matplotlib", "scipy":  # the working folder comes first on the path
        Path(f"{name}.py").write_text("raise ImportError")
    script = blocks("tutorial.md", "python")
    done = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True)
    assert done.stdout.decode() == blocks("tutorial.md", "text")


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal")
def test_the_readme_s_run_on_a_terminal():
    line, shown = blocks("../README.md", "console").replace("\\\n", "").split("\n", 1)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", *shlex.split(line.removeprefix("$ .venv/bin/"))]
    subprocess.run(command, stdout=theirs, check=True)
    os.close(theirs)
    assert os.read(ours, 4096).decode().replace("\r\n", "\n") == shown
    os.close(ours)


def test_the_readme(capsys):
    exec(blocks("../README.md", "python"), {})
    suggestion = capsys.readouterr().out.strip()
    saved = gpufpm.read_rules("rules.csv")
    assert (("jam",), (suggestion,)) in [(rule.antecedent, rule.consequent) for rule in saved]


def test_the_page_on_what_baskets_carry(capsys):
    run_page("baskets.md", capsys)


def test_the_mlxtend_page(capsys):
    run_page("mlxtend.md", capsys)


def test_the_small_example_needs_no_options():
    baskets = [line.split(",") for line in Path("examples/baskets.csv").read_text().splitlines()]
    found = gpufpm.mine("examples/baskets.csv", min_support=0.2)
    assert oracle.as_dict(found) == oracle.itemsets(baskets, 3)
