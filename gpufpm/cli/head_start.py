"""Work for the second core while the first imports modules, which is most of a short run.

The arguments are not parsed yet. A wrong guess from them only wastes that core's time.
"""

import os
import sys
from functools import partial

_MINING_COMMANDS = (["mine"], ["rules"], ["compare"], ["sequences"])
_NEEDS_NO_DEVICE = ("-h", "--help", "--help-all", "--scheduler", "host", "--device=host")
_NOT_THE_DEFAULT_SEARCH = ("--device", "--algorithm", "sequences")
_LARGE_BYTES = 1 << 20  # kernels read such a file
_SWITCH_SECONDS = 0.0002
"""A thread that returns from the driver waits so long for the interpreter, at every call."""


def begin(arguments: list[str]) -> None:
    # Nothing here needs BLAS, whose threads would spin on the other cores for a tenth of a second.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYOPENCL_NO_CACHE", "1")  # opening it takes longer than what it saves
    if arguments[:1] not in _MINING_COMMANDS or _has(arguments, _NEEDS_NO_DEVICE):
        return
    from gpufpm.cores import core_limit
    from gpufpm.opencl.drivers import load_early

    if _is_read_whole_by_kernels(arguments):
        from gpufpm import read_ahead

        read_ahead.begin(arguments[1])
    if cores := core_limit():  # Arrow would start a thread for every core of the machine
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))
    load_early()
    if not _has(arguments, _NOT_THE_DEFAULT_SEARCH):
        from gpufpm.engines.dispatch import search_program
        from gpufpm.opencl.ahead import build_ahead
        from gpufpm.opencl.shaped import shaped_program

        sys.setswitchinterval(_SWITCH_SECONDS)
        reading = {"cells": partial(shaped_program, "text/cells.cl")}
        has_large_file = any(map(_is_large_file, arguments))
        build_ahead(None, (reading if has_large_file else {}) | {"search": search_program})


def _is_read_whole_by_kernels(arguments: list[str]) -> bool:
    """Whether the first argument seems to be a FIMI file or a long CSV."""
    if len(arguments) < 2 or _has(arguments, ("--memory", *_NOT_THE_DEFAULT_SEARCH)):
        return False
    is_long = _has(arguments, ("--transaction-column",))
    return arguments[1].endswith((".csv", ".tsv") if is_long else (".dat", ".fimi", ".txt"))


def _is_large_file(argument: str) -> bool:
    try:
        return os.stat(argument).st_size >= _LARGE_BYTES  # noqa: PTH116 (pathlib is slow to import)
    except (OSError, ValueError):
        return False


def _has(arguments: list[str], words: tuple[str, ...]) -> bool:
    return any(word in words for each in arguments for word in (each, each.partition("=")[0]))
