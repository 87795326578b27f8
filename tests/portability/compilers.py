"""Machine code from the GPU vendors' compilers, for every program that the workload builds.

As a script it prints what each kernel of the GPU shape takes, and fails if one does not compile.
Its arguments name the programs to show, such as eclat.cl; .ci/run installs the compilers.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

CLANG = "clang-19 -x cl -cl-std=CL1.2 -O3"
AMD_LIBRARY = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"
NVIDIA_LIBRARY = "/usr/lib/clc/nvptx64--nvidiacl.bc"
# Headers are pasted into a program, where clang would want each of their functions used.
WARNINGS = "-Wall -Werror -Wno-unused-function -Wno-linker-warnings"


class CompileError(Exception):
    pass


class Usage(NamedTuple):
    """What one kernel takes."""

    registers: int
    """For a work-item. Intel fixes those of a thread, and fits fewer work-items into it."""
    scratch_bytes: int
    """Spilled vector registers and private arrays, which lie in slow memory."""
    local_bytes: int


def run(command, folder):
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise CompileError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def total(pattern, text):
    return sum(map(int, re.findall(pattern, text)))


def sections(heading, text):
    """The text after each heading, by the name in it."""
    _, *parts = re.split(heading, text)
    return zip(parts[::2], parts[1::2], strict=True)


def intel(chip, folder):
    run(f"ocloc compile -file k.cl -device {chip} -options -cl-std=CL1.2 --format zebin", folder)
    binary = next(folder.glob("*.bin")).read_text("latin-1")
    kernels = re.search(r"(?s)\nkernels: *(\n  .*?)\n\w", binary)[1]
    return {
        name: Usage(
            # A register has 32 bytes, of which a work-item takes 4 at a time.
            8 * total(r"grf_count: +(\d+)", text) // total(r"simd_size: +(\d+)", text),
            total(r"usage: +\w+_space\s+size: +(\d+)", text),
            total(r"slm_size: +(\d+)", text),
        )
        for name, text in sections(r"\n  - name: +(\w+)", kernels)
    }


def amd(chip, folder):
    target = f"-target amdgcn-amd-amdhsa -mcpu={chip} --rocm-device-lib-path={AMD_LIBRARY}"
    log = run(f"{CLANG} {WARNINGS} {target} -Rpass-analysis=kernel-resource-usage k.cl", folder)
    return {
        name: Usage(
            total(r" VGPRs: (\d+)", text),
            total(r"ScratchSize \S+ (\d+)", text) + 4 * total(r"VGPRs Spill: (\d+)", text),
            total(r"LDS Size \S+ (\d+)", text),
        )
        for name, text in sections(r"Function Name: (\w+)", log)
    }


def nvidia(chip, folder):
    target = "-target nvptx64-nvidia-nvcl -march=sm_75 -Xclang -target-feature -Xclang +ptx78"
    library = f"-nogpulib -Xclang -mlink-builtin-bitcode -Xclang {NVIDIA_LIBRARY}"
    run(f"{CLANG} {WARNINGS} {target} {library} -S k.cl -o k.ptx", folder)
    return {
        name: Usage(
            total(r"Used (\d+) registers", text),
            total(r"(\d+) bytes (?:stack frame|spill stores)", text),
            total(r"(\d+) bytes smem", text),
        )
        for name, text in sections(
            r"Compiling entry function '(\w+)'", run(f"ptxas -v -arch={chip} k.ptx", folder)
        )
    }


class Chip(NamedTuple):
    name: str
    compiler: Callable
    tools: tuple[str, ...]

    def compile(self, source):
        """The usage of each kernel, or `CompileError`."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "k.cl").write_text(source, "utf-8")
            return self.compiler(self.name, Path(folder))


CHIPS = [
    *(Chip(name, intel, ("ocloc",)) for name in ("skl", "tgllp", "dg2")),
    *(Chip(name, amd, ("clang-19", "ld.lld-19", AMD_LIBRARY)) for name in ("gfx90a", "gfx1030")),
    *(Chip(name, nvidia, ("clang-19", "ptxas", NVIDIA_LIBRARY)) for name in ("sm_80", "sm_90")),
]


def programs(shape):
    """The source of each file with each set of defines, by a title that names both."""
    from portability import workload

    with patch.dict(os.environ, GPUFPM_SHAPE=shape, GPUFPM_GROUP_SIZE="32"):
        return dict(sorted((title(each), each.source) for each in workload.run_all()[1]))


def title(program):
    defines = re.findall(r"#define (\w+) (\S+)", program.source.partition("#line")[0])
    return " ".join([program.path.name, *map("=".join, defines)])


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    os.environ["GPUFPM_SKIP_SELFTEST"] = "1"
    for name, source in programs("gpu").items():
        if name.startswith(tuple(sys.argv[1:]) or ""):
            usages = {chip.name: chip.compile(source) for chip in CHIPS}
            print(f"\n{name}\n{'registers/scratch/local':24}", *(f"{c:>13}" for c in usages))
            for kernel in usages["sm_90"]:
                cells = ("/".join(map(str, usage[kernel])) for usage in usages.values())
                print(f"{kernel:24}", *(f"{cell:>13}" for cell in cells))
