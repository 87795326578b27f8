"""The self-test launches every kernel before a run does, and notices when one goes wrong."""

from functools import cache
from importlib import import_module

import pytest
from portability import workload
from portability.compilers import title

import gpufpm
from gpufpm.opencl import choice, health
from gpufpm.opencl.choice import choose_one
from gpufpm.rules.device_splits import Splitter

TESTS = [(suite, variant) for suite, variants in health.SUITES.items() for variant in variants]


def check(suite, variant):
    import_module(f"gpufpm.selftest.{suite}").check(choose_one(None), variant)


@cache
def launches_of(test, _shape):
    """The most groups in one launch, by program and kernel."""
    groups = {}

    def note(program, name, size):
        key = title(program), name
        groups[key] = max(size // program.lanes(name), groups.get(key, 0))

    with workload.watching(note):
        check(*test)
    return groups


@pytest.mark.slow
def test_no_kernel_is_used_before_its_self_test(shape, monkeypatch):
    covered = {test: launches_of(test, shape) for test in TESTS}
    tested = set()

    def fault_of(_device, suite, variant=0):
        tested.update(covered[suite, variant])

    def require_tested(program, name, _size):
        assert (title(program), name) in tested

    monkeypatch.setattr(health, "fault_of", fault_of)
    monkeypatch.setattr(choice, "fault_of", fault_of)
    with workload.watching(require_tested):
        for job in workload.JOBS:
            tested.clear()
            job()


def test_the_search_is_tested_with_as_many_groups_as_a_card_runs(monkeypatch):
    monkeypatch.setenv("GPUFPM_SHAPE", "gpu")
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "32")
    monkeypatch.setattr(choose_one(None), "compute_units", 36)
    groups = launches_of(("search", 0), "a card")
    assert {name for (_, name), most in groups.items() if most >= 36 * 16} >= {
        *("count_words", "count_rows", "file_cells", "order_columns")
    }


@pytest.mark.parametrize(
    ("suite", "variant", "owner", "function"),
    [
        ("search", 0, "engines.eclat.miner", "expand"),
        ("verify", 0, "counting.verify", "gather_hits"),
        ("route", 1, "selftest.route", "joined"),
    ],
)
def test_one_wrong_number_is_noticed(monkeypatch, suite, variant, owner, function):
    module = import_module(f"gpufpm.{owner}")
    real = getattr(module, function)

    def off_by_one(*arguments):
        found = real(*arguments)
        numbers = {"search": lambda: found.counts, "verify": lambda: found["count"]}
        numbers.get(suite, lambda: found.values)()[-1:] += 1
        return found

    monkeypatch.setattr(module, function, off_by_one)
    with pytest.raises(gpufpm.DeviceError, match="wrong"):
        check(suite, variant)


@pytest.mark.parametrize(
    ("suite", "function"), [("text", "join_lines_on"), ("rows", "spell_rows_on")]
)
def test_one_wrong_byte_is_noticed(monkeypatch, suite, function):
    module = import_module(f"gpufpm.selftest.{suite}")
    real = getattr(module, function)
    monkeypatch.setattr(module, function, lambda *given: [b"".join(real(*given))[:-1], b" "])
    with pytest.raises(gpufpm.DeviceError, match="wrong text"):
        check(suite, health.SUITES[suite][0])


def test_one_wrong_rule_is_noticed(monkeypatch):
    real = Splitter.splits

    def with_a_wrong_count(*arguments, **options):
        found = list(real(*arguments, **options))
        found[0].counts[-1] += 1
        return found

    monkeypatch.setattr(Splitter, "splits", with_a_wrong_count)
    with pytest.raises(gpufpm.DeviceError, match="wrong rules"):
        check("split", 0)


@pytest.mark.parametrize("job", [workload.write_text, workload.write_rules, workload.route])
def test_the_host_takes_over_from_kernels_that_fail(monkeypatch, job):
    def fault_of(_device, suite, _variant=0):
        return None if suite == "search" else "it failed"

    def require_search(program, *_):
        assert program.path.name not in ("text.cl", "rows.cl", "route.cl")

    monkeypatch.setattr(choice, "fault_of", fault_of)
    with workload.watching(require_search), pytest.warns(gpufpm.GpufpmWarning, match="the host"):
        job(10)
