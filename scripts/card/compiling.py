"""Compiles a program's real text for this machine, with a counter in every basic block.

A step is one instruction of LLVM's optimised code, before any machine is chosen for it.
"""

from __future__ import annotations

import ctypes
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from pathlib import Path

from gpufpm.opencl.arguments import Parameter

CLANG = "clang-19"
_HERE = Path(__file__).parent
_OPENCL = ["-x", "cl", "-cl-std=CL2.0", "-cl-no-stdinc", "-fno-convergent-functions", "-fPIC"]
_SCALAR = ["-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize"]
_FAST = ["-O2", "-march=native"]
_FUNCTION = re.compile(r"^(define [^\n]*@run_[^\n]*\{\n)(.*?)^\}", re.MULTILINE | re.DOTALL)
_FREE = re.compile(r"= (phi|zext|trunc|alloca|freeze) |@llvm\.(lifetime|assume)")
_ACCESS = re.compile(r"(load|store) (\w+|<[^>]+>)(?: \S+)?, ptr (%[\w.-]+)")
_BULK = re.compile(r"@llvm\.mem(?:cpy|move|set)\S*\((.*), i64 (\S+), i1")
_PROCESSOR = re.compile(r'"(target-cpu|target-features|tune-cpu)"="[^"]*"')
_HOOKS = """
@steps = external hidden global i64
declare void @enter(i32, i32, i32)
declare void @touch(ptr, i64, i32)
"""

Graph = Mapping[str, set[str]]


def compile_program(source: str, signatures: Mapping[str, Sequence[Parameter]]) -> ctypes.CDLL:
    """A library with `launch` of lockstep.cl, and each kernel as plain_NAME and traced_NAME."""
    callers = (_caller(name, parameters) for name, parameters in signatures.items())
    text = "\n".join([(_HERE / "builtins.cl").read_text(), source, *callers])
    with tempfile.TemporaryDirectory() as folder:
        names = ["-fno-discard-value-names", "-S", "-emit-llvm", "-o", "-", "-"]
        code = _clang(folder, *_OPENCL, *_SCALAR, *names, text=text)
        for kind in "plain", "traced":
            Path(folder, f"{kind}.ll").write_text(_instrumented(code, kind))
        _clang(folder, *_FAST, "-c", *_OPENCL, str(_HERE / "lockstep.cl"))
        parts = ["plain.ll", "traced.ll", "lockstep.o"]
        _clang(folder, *_FAST, "-shared", "-fPIC", "-Wl,-Bsymbolic", *parts, "-o", "kernels.so")
        return ctypes.CDLL(str(Path(folder, "kernels.so")))


def _clang(folder: str, *arguments: str, text: str = "") -> str:
    done = subprocess.run(
        [CLANG, *arguments], input=text, cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def _caller(name: str, parameters: Sequence[Parameter]) -> str:
    values = (f"*({each.type} *)arguments[{index}]" for index, each in enumerate(parameters))
    return f"void run_{name}(void **arguments) {{ {name}({', '.join(values)}); }}"


def _instrumented(code: str, kind: str) -> str:
    def rewrite(function: re.Match[str]) -> str:
        head = function[1].replace("@run_", f"@{kind}_")
        return "\n".join([head, *_counting(function[2], kind == "traced"), "}"])

    return _FUNCTION.sub(rewrite, _PROCESSOR.sub("", code)) + _HOOKS


def _counting(body: str, traced: bool) -> Iterator[str]:
    _, *parts = re.split(r"^([\w.-]+):.*\n", body, flags=re.MULTILINE)
    blocks = dict(zip(parts[::2], parts[1::2], strict=True))
    graph = {name: set(re.findall(r"label %([\w.-]+)", text)) for name, text in blocks.items()}
    order = list(_in_order(graph, set(graph)))
    for name, text in blocks.items():
        lines = text.strip("\n").split("\n")
        phis = sum(" = phi " in line for line in lines)
        steps = sum(not _FREE.search(line) for line in lines)
        place = order.index(name) + 1
        yield from (f"{name}:", *lines[:phis])
        if place == 1:  # a local counter stays in a register
            yield from ("  %steps.here = alloca i64", "  store i64 0, ptr %steps.here")
        yield f"  %old.{place} = load i64, ptr %steps.here"
        yield f"  %new.{place} = add i64 %old.{place}, {steps}"
        yield f"  store i64 %new.{place}, ptr %steps.here"
        if not graph[name]:
            yield f"  store i64 %new.{place}, ptr @steps"
        if traced:
            loop_end = len(order) - order[::-1].index(name)
            yield f"  call void @enter(i32 {place}, i32 {loop_end}, i32 {steps})"
        for line in lines[phis:]:
            if traced:
                yield from (f"  call void @touch({each})" for each in _touches(line))
            yield line


def _touches(line: str) -> Iterator[str]:
    """The arguments of `touch`. A plain access never crosses a sector, so its size is moot."""
    if access := _ACCESS.search(line):
        yield f"ptr {access[3]}, i64 1, i32 {int(access[1] == 'store')}"
    elif bulk := _BULK.search(line):
        for index, pointer in enumerate(re.findall(r"ptr [^,%]*(%[\w.-]+)", bulk[1])):
            yield f"ptr {pointer}, i64 {bulk[2]}, i32 {int(index == 0)}"


def _in_order(graph: Graph, blocks: set[str]) -> Iterator[str]:
    """Each block after those that lead to it. A loop stays in one piece, and its head comes again
    to mark its end."""
    reached = {block: _reached(graph, blocks, block) for block in blocks}
    loops = {
        block: frozenset({block, *(each for each in reached[block] if block in reached[each])})
        for block in sorted(blocks)
    }
    before = {
        loop: sorted({loops[each] for each in blocks - loop if graph[each] & loop}, key=min)
        for loop in loops.values()
    }
    for loop in TopologicalSorter(before).static_order():
        entered = loop & set().union(*(graph[each] for each in graph.keys() - loop))
        head = min(entered or loop)
        yield head
        if head in reached[head]:
            yield from (*_in_order(graph, set(loop) - {head}), head)


def _reached(graph: Graph, blocks: set[str], start: str) -> set[str]:
    seen: set[str] = set()
    waiting = [start]
    while waiting:
        found = graph[waiting.pop()] & blocks - seen
        seen |= found
        waiting += found
    return seen
