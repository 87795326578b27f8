"""A stream of batches in canonical order, within a budget of memory.

What fits is sorted at once. Otherwise sorted runs go to a temporary file in blocks, which are read
back in the order of their first rows: every row before the next block's first row is then final.
"""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import BinaryIO, NamedTuple

import numpy as np

from gpufpm.files.files import in_temporary_folder, write_all
from gpufpm.memory import budget_bytes
from gpufpm.model.result import Result
from gpufpm.model.shared_sets import item_total

_LEAST_BUDGET = 1 << 25
_BLOCKS_A_RUN = 1024  # a merge holds up to a block of each run, so it can merge as many runs
_LEAST_BLOCK_ROWS = 256


class _Block(NamedTuple):
    head: Result
    """Its first row."""
    position: int


def in_order(
    batches: Iterable[Result], by: str | None, memory: int | str | None
) -> Iterator[Result]:
    """The rows of `sorted(by)` of one or more batches of a run."""
    held: list[Result] = []
    blocks: list[_Block] = []
    budget = needed = 0
    with ExitStack() as cleanup:
        spill = cache(lambda: cleanup.enter_context(_temporary_file()))
        for batch in batches:
            by = batch._ranking(by)  # a wrong one is refused before the whole run is over
            # Asked anew, since the search takes more memory as it goes.
            budget = max(budget_bytes(memory), _LEAST_BUDGET)
            if held and needed + _sorting_bytes(batch) > budget:
                blocks += _spilled(_sorted(held, by), spill())
                needed = 0
            held.append(batch)
            needed += _sorting_bytes(batch)
        if not blocks:
            yield _sorted(held, by)
            return
        run = held[-1].run  # the last batch knows most
        blocks += _spilled(_sorted(held, by), spill())
        for merged in _merged(blocks, spill(), by, budget // 2):
            yield replace(merged, run=run)  # type: ignore[call-arg]


def _temporary_file() -> BinaryIO:
    """It has no name, so nothing can leave it behind. Unbuffered, it cannot fail on closing."""
    with in_temporary_folder():
        return tempfile.TemporaryFile(buffering=0)


def _sorting_bytes(batch: Result) -> int:
    """The rows before and after, their keys and order, and an index for each of their items."""
    return 2 * batch.nbytes + 64 * len(batch) + 10 * sum(map(item_total, batch._sets()))


def _taken(held: list[Result]) -> Result:
    """The batches joined. The list is emptied, so that they are freed."""
    joined = held[0].concatenate(held)
    held.clear()
    return joined


def _sorted(held: list[Result], by: str | None) -> Result:
    return _taken(held).sorted(by)


def _spilled(run: Result, file: BinaryIO) -> list[_Block]:
    blocks = []
    step = max(len(run) // _BLOCKS_A_RUN, _LEAST_BLOCK_ROWS)
    with in_temporary_folder():
        for start in range(0, len(run), step):
            blocks.append(_Block(run.take([start])._trimmed(), file.tell()))
            write_all([pickle.dumps(run[start : start + step]._kept())], file)
    return blocks


def _merged(blocks: list[_Block], file: BinaryIO, by: str | None, budget: int) -> Iterator[Result]:
    heads = _taken([block.head for block in blocks])
    by = heads._ranking(by)
    held: list[Result] = []
    needed = 0
    for block in map(blocks.__getitem__, heads._order(by)):
        if needed > budget:
            held.append(block.head)
            pool = _taken(held)
            order = pool._order(by)
            cut = int(np.argmax(order))  # where that first row of the next block belongs
            held, needed = [pool.take(order[cut + 1 :])], 0
            yield pool.take(order[:cut])
        file.seek(block.position)
        held.append(heads._holding(pickle.load(file)))
        needed += _sorting_bytes(held[-1])
    yield _sorted(held, by)
