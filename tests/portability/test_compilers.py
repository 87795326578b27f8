"""Every program that the engines build becomes machine code for each vendor's GPUs."""

import re
from functools import cache
from pathlib import Path

import pytest
from portability import compilers, workload

MOST_LOCAL_BYTES = 16 << 10
PLANTED = Path(__file__).with_name("planted.cl").read_text()
programs = cache(compilers.programs)

pytestmark = pytest.mark.slow


@pytest.fixture(params=compilers.CHIPS, ids=lambda chip: chip.name)
def chip(request, tool):
    for name in request.param.tools:
        tool(name)
    return request.param


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_every_program_becomes_machine_code(chip, shape):
    for title, source in programs(shape).items():
        usages = chip.compile(source)
        assert usages and all(usage.registers for usage in usages.values()), title
        for kernel, usage in usages.items():
            assert usage.local_bytes <= MOST_LOCAL_BYTES, (title, kernel)
            if shape == "gpu" and '#line 1 "sweep' in source:
                assert not usage.scratch_bytes, (title, kernel)


def test_the_programs_hold_every_kernel():
    sources = [*programs("cpu").values(), *programs("gpu").values()]
    assert workload.kernel_names("".join(sources)) == workload.all_kernels()
    assert any('#line 1 "sweep' in source for source in sources)


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_no_program_needs_an_extension(tool, tmp_path, shape):
    tool("clang-19")
    for title, source in programs(shape).items():
        (tmp_path / "k.cl").write_text(source, "utf-8")
        command = f"{compilers.CLANG} {compilers.WARNINGS} -target spir64 -emit-llvm -S k.cl -o -"
        code = compilers.run(command, tmp_path)
        assert not re.findall(r"\bdouble\b|sub_group|_Z\d+atom_", code), title


def test_planted_scratch_and_local_memory_are_seen(chip):
    usages = chip.compile(PLANTED.replace("int unused;", ""))
    assert usages["private_array"].scratch_bytes and not usages["past_the_end"].scratch_bytes
    assert usages["too_many_registers"].scratch_bytes
    assert usages["too_much_local_memory"].local_bytes > MOST_LOCAL_BYTES


def test_a_planted_mistake_is_an_error(chip):
    """Intel's compiler is the one that gives no warnings."""
    mistake = "unused;" if chip.compiler is compilers.intel else "int unused;"
    with pytest.raises(compilers.CompileError, match="unused"):
        chip.compile(PLANTED.replace("int unused;", mistake))
