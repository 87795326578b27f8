import subprocess
import sys
import tempfile

import oracle
import pytest

import gpufpm
from gpufpm.files import sorting


@pytest.fixture
def tiny_budget(monkeypatch):
    monkeypatch.setattr(sorting, "_LEAST_BUDGET", 0)
    monkeypatch.setattr(sorting, "_LEAST_BLOCK_ROWS", 3)
    return 10_000


@pytest.fixture(scope="module")
def itemsets():
    return gpufpm.mine(oracle.random_baskets(3, 60, 11), min_count=2, device="host")


def batches_of(result):
    return [result[start : start + 37] for start in range(0, len(result), 37)]


def test_itemsets_are_merged_in_order(itemsets, tiny_budget):
    merged = list(sorting.in_order(batches_of(itemsets), None, tiny_budget))
    assert len(merged) > 5
    wanted = sorted(itemsets, key=lambda row: (-row[1], len(row[0]), row[0]))
    assert [row for batch in merged for row in batch] == wanted


@pytest.mark.parametrize("by", ["confidence", "conviction", "p_value"])
def test_rules_are_merged_in_order(itemsets, tiny_budget, by):
    rules = gpufpm.find_rules(itemsets, min_confidence=0.7, p_values=True)[:2000]
    merged = list(sorting.in_order(batches_of(rules), by, tiny_budget))
    assert len(merged) > 5
    assert [rule for batch in merged for rule in batch] == list(rules.sorted(by))


def test_the_temporary_folder_is_named_only_when_it_is_needed(itemsets, tiny_budget, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/absent")
    assert next(sorting.in_order(batches_of(itemsets), None, "1GB")).equals(itemsets)
    with pytest.raises(gpufpm.OutputError, match="temporary folder /absent"):
        list(sorting.in_order(batches_of(itemsets), None, tiny_budget))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_the_command_sorts_within_the_memory_that_there_is(tmp_path, monkeypatch):
    # The self-test compiles in a child. Skipped, it leaves the compiler inside the limit.
    monkeypatch.delenv("GPUFPM_SKIP_SELFTEST")
    (tmp_path / "one.dat").write_text(" ".join(map(str, range(21))))
    script = """
import resource, sys, psutil, gpufpm
from gpufpm.cli.main import main
gpufpm.mine([[1]], min_count=1)
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 200_000_000, -1))
sys.argv[1:] = "mine one.dat --min-count 1 --sort -o out.fimi".split()
main()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    lines = (tmp_path / "out.fimi").read_bytes().splitlines()
    assert len(lines) == 2**21 - 1
    sample = [list(map(int, line.split()[:-1])) for line in lines[::101]]
    assert sample == sorted(sample, key=lambda items: (len(items), items))
