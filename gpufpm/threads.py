"""Work spread over a thread for each core. It pays where NumPy or Arrow release Python's lock.

On one of these threads, every function here simply does the work itself.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count, islice
from typing import TYPE_CHECKING, Any, TypeVar

from gpufpm.cores import usable_cores

if TYPE_CHECKING:
    from concurrent.futures import Executor

Task = TypeVar("Task")
Answer = TypeVar("Answer")

ROWS_AT_ONCE = 1 << 16
"""A few columns of so many fit in a core's cache, and outweigh handing the lock to and fro."""
_NAME = "gpufpm-worker"
_END: Any = object()


def in_parallel(work: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
    """`list(map(work, tasks))`."""
    if len(tasks) < 2 or thread_count() == 1:
        return list(map(work, tasks))
    # The threads draw the tasks. With a future for each, the caller would wake up for each.
    numbers, stopped = count(), threading.Event()
    answers: dict[int, Answer] = {}

    def draw() -> None:
        try:
            while not stopped.is_set() and (number := next(numbers)) < len(tasks):
                answers[number] = work(tasks[number])
        except BaseException:
            stopped.set()
            raise

    with _pool() as pool:
        try:
            for thread in [pool.submit(draw) for _ in range(min(thread_count(), len(tasks)))]:
                thread.result()
        finally:
            stopped.set()
    return [answers[number] for number in range(len(tasks))]


def in_pieces(work: Callable[[slice], Answer], size: int, most: int = ROWS_AT_ONCE) -> list[Answer]:
    """`work` of one or more slices that together cover `size` rows."""
    starts = range(0, max(size, 1), most)
    return in_parallel(work, [slice(start, min(start + most, size)) for start in starts])


def in_advance(work: Callable[[Task], Answer], tasks: Iterable[Task]) -> Generator[Answer]:
    """`map(work, tasks)`, with a few answers in the making. The caller's thread draws the tasks."""
    return interleaved(map(work, [task]) for task in tasks)


def interleaved(sources: Iterable[Iterator[Answer]]) -> Generator[Answer]:
    """What the sources give, a few of them in turns. Each prepares its next answer meanwhile."""
    sources = iter(sources)
    firsts = list(islice(sources, 2))
    if len(firsts) < 2 or thread_count() == 1:
        yield from chain.from_iterable(chain(firsts, sources))
        return
    sources, most = chain(firsts, sources), 2 * thread_count()
    with _pool() as pool:
        turns: deque[tuple[Iterator[Answer], Any]] = deque()
        while True:
            for source in islice(sources, most - len(turns)):
                turns.append((source, pool.submit(next, source, _END)))
            if not turns:
                return
            source, prepared = turns.popleft()
            if (answer := prepared.result()) is not _END:
                turns.append((source, pool.submit(next, source, _END)))
                yield answer


def thread_count() -> int:
    """How many threads the functions here would use."""
    return 1 if threading.current_thread().name.startswith(_NAME) else usable_cores()


@contextmanager
def _pool() -> Iterator[Executor]:
    """New threads cost little, and a forked process would lack old ones."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(thread_count(), _NAME)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
