"""Every example in the manual runs, and prints what its page shows.

A page's `python` and `sh` blocks run in order, and its `text` blocks hold what the first print.
An example that needs something else, such as a GPU or the network, has another fence.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpufpm
from gpufpm.cli.commands import program
from gpufpm.columns import COLUMNS
from gpufpm.options.comparing import COMPARING
from gpufpm.options.evaluating import EVALUATING
from gpufpm.options.mining import FOR_MINE
from gpufpm.options.reading import READING
from gpufpm.options.reporting import REPORTING
from gpufpm.options.selecting import RULES
from gpufpm.options.sequences import SEQUENCES

ROOT = Path(__file__).parents[1]
RUN = ("python", "sh")


def blocks(page, *languages):
    text = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


def code_of(page, language):
    return "".join(code for _, code in blocks(page, language))


PAGES = [path.relative_to(ROOT) for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))]


@pytest.fixture(autouse=True)
def copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize("page", sorted(str(page) for page in PAGES if blocks(page, *RUN)))
def test_a_page(page, capsys):
    names = {"__name__": "__main__"}
    for language, code in blocks(page, *RUN):
        if language == "python":
            exec(code, names)
        else:
            subprocess.run(["sh", "-ec", code], check=True, stdout=subprocess.DEVNULL)
    assert capsys.readouterr().out == code_of(page, "text")


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal")
def test_the_readme_s_run_on_a_terminal():
    line, shown = code_of("README.md", "console").replace("\\\n", "").split("\n", 1)
    ours, theirs = os.openpty()
    subprocess.run(shlex.split(line.removeprefix("$ ")), stdout=theirs, check=True)
    os.close(theirs)
    assert os.read(ours, 4096).decode().replace("\r\n", "\n") == shown
    os.close(ours)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [ROOT / name for name in (*PAGES, "CHANGELOG.md", "CONTRIBUTING.md")]:
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"]({page.as_posix()})" not in readme] == []


def test_the_manual_names_every_public_name_option_and_flag():
    text = "\n".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
    prose = re.sub(r"^```.*?^```", "", text, flags=re.DOTALL | re.MULTILINE)
    code = " ".join(re.findall(r"`([^`\n]+)`", prose))
    named = {word.lstrip("-").replace("-", "_") for word in re.findall(r"[\w-]+", code)}
    bounds = {f"{end}_{column}" for column in COLUMNS.keys() & named for end in ("min", "max")}
    flags = [each for command in program.commands.values() for each in command.params]
    wanted = {
        *gpufpm.__all__,
        *gpufpm.compat.__all__,
        *gpufpm.plots.__all__,
        *program.commands,
        *(each.name for each in flags if each.param_type_name == "option"),
        *(READING | FOR_MINE | RULES | COMPARING | SEQUENCES | EVALUATING | REPORTING),
    }
    assert sorted(wanted - named - bounds) == []
