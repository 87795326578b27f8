"""Every program that the engines build, compiled for each vendor with warnings as errors."""

import re
import subprocess
from pathlib import Path

import pytest
from portability import workload

TARGETS = {
    "amdgcn": "-target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -S",
    "nvptx64": "-target nvptx64-nvidia-nvcl -S",
    "spir64": "-target spir64 -emit-llvm -S",
}
# Headers are pasted into a program, where clang would want each of their functions used.
WARNINGS = "-Wall -Werror -Wno-unused-function"
MOST_LOCAL_BYTES = 16 << 10


@pytest.fixture(scope="module")
def compile_for(tool):
    clang = tool("clang")

    def run(target, source):
        options = f"-x cl -cl-std=CL1.2 -O2 {WARNINGS} {TARGETS[target]} -o - -".split()
        return subprocess.run([clang, *options], input=source, capture_output=True, text=True)

    return run


@pytest.fixture(scope="module")
def sources():
    """Each file with each set of defines, in both shapes."""
    found = set()
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("GPUFPM_GROUP_SIZE", "32")
        for shape in ("cpu", "gpu"):
            environment.setenv("GPUFPM_SHAPE", shape)
            found |= {program.source for program in workload.run_all()[1]}
    return found


@pytest.mark.parametrize("target", TARGETS)
def test_every_program_compiles(compile_for, sources, target):
    assert workload.kernel_names("".join(sources)) == workload.all_kernels()
    for source in sources:
        done = compile_for(target, source)
        assert done.returncode == 0, done.stderr
        if target == "amdgcn":
            local_bytes = re.findall(r"\.group_segment_fixed_size: +(\d+)", done.stdout)
            assert max(map(int, local_bytes)) <= MOST_LOCAL_BYTES
        if target == "spir64":  # what OpenCL 1.2 leaves to extensions
            assert not re.findall(r"\bdouble\b|sub_group|_Z\d+atom_", done.stdout)


@pytest.mark.parametrize("target", TARGETS)
def test_a_planted_warning_is_an_error(compile_for, target):
    done = compile_for(target, Path(__file__).with_name("planted.cl").read_text())
    assert done.returncode and "unused variable" in done.stderr
