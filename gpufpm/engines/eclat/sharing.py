"""One search on several devices, in which none waits for a slower one.

The children of the root are dealt in pieces, the lightest first, so a device is measured before it
meets a heavy one. Each piece is sized by how long the device took over its last. Once all are
dealt, an idle device starts on a piece that another has not finished, and the first to finish
counts. That is possible until some of a piece's itemsets have been handed on, so a slow device
holds them back until its piece is whole.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from gpufpm.engines.eclat.layout import Tally
from gpufpm.engines.eclat.records import Found, Listed
from gpufpm.engines.eclat.search import Search
from gpufpm.errors import DeviceError, TooLargeError, warn
from gpufpm.model.jagged import Array
from gpufpm.opencl.device import Device
from gpufpm.opencl.shaped import LAUNCH_SECONDS
from gpufpm.opencl.spares import Spares
from gpufpm.workspace import Workspace

_FIRST_SHARE = 1 / 256
"""Of the search, in the first piece of a device that is not measured yet."""
_PIECE_TIME = 1 / 4
"""A piece should last this share of the time so far, which keeps the pieces few."""
_MOST_GROWTH = 4
"""From one piece to the next, since the shares are only guesses."""
_SLOW = 1.5
"""A device is slow if another finds itemsets so many times as fast."""
_LEAST_SECONDS = 0.1
"""A rate is taken over at least this long, so that one lucky launch proves nothing."""
_FAR_BEHIND = 8
_TRIAL_TIME = 1 / 20
"""A device that is so many times slower than another adds little, and takes the power and the
memory bandwidth of a laptop. It runs for only this share of the time, in case it was misjudged."""
_FEW_VALUES = 1 << 22
"""Any device holds back so many items, since a faster one may be about to join."""
_HELD_SHARE = 4
"""A slow device stops when what it holds back fills one part in so many of its memory."""


@dataclass(eq=False)
class _Piece:
    children: Array
    share: float
    share_left: float
    tally: Tally = field(default_factory=Counter)
    owner: _Worker | None = None
    """The one that has finished it or handed on some of it. Any other drops it."""
    is_done: bool = False


class _Step(NamedTuple):
    """The outcome of one launch."""

    found: Found | None
    seconds: float
    tally: Tally
    share_left: float


class _Worker:
    """A device, its thread and the piece that it is on."""

    def __init__(self, device: Device, new_search: Callable[[], Search], share: float) -> None:
        self.device, self._new_search = device, new_search
        self.thread = ThreadPoolExecutor(1, "gpufpm-search")
        self.running: Future[_Step] | None = None
        self.search = new_search()
        self.next_share = share
        self.piece: _Piece | None = None
        self.last_pace: float | None = None
        """The share of the search for each second, in the last piece that it finished."""
        self.held: list[Found] = []
        self._tally_before: Tally = Counter()
        self.seconds = self._piece_seconds = 0.0
        self._values = 0

    @property
    def rate(self) -> float:
        """Items in all its itemsets, for each second."""
        return self._values / max(self.seconds, _LEAST_SECONDS)

    @property
    def pace(self) -> float:
        """The last, or a lower one if its present piece is taking longer than that allows."""
        pace = self.last_pace or np.inf
        if self.piece and self._piece_seconds:
            return min(pace, self.piece.share / self._piece_seconds)
        return pace

    def begin(self, piece: _Piece) -> None:
        self.piece, self._piece_seconds = piece, 0.0
        self.search.take(piece.children)

    def step(self, code_dtype: np.dtype[np.generic] | None) -> _Step:
        """With a `code_dtype` it lists the itemsets too, so that no other thread waits for that."""
        start = time.perf_counter()
        records = self.search.launch()
        seconds = time.perf_counter() - start
        found = records if not records or code_dtype is None else Listed.of(records, code_dtype)
        tally = self.search.tally() - self._tally_before
        return _Step(found, seconds, tally, self.search.share_left())

    def note(self, step: _Step) -> None:
        self._piece_seconds += step.seconds
        self.seconds += step.seconds
        if step.found:
            self.held.append(step.found)
            self._values += step.found.values

    def finish(self, piece: _Piece, next_seconds: float) -> None:
        self.piece, self.last_pace = None, piece.share / max(self._piece_seconds, 1e-6)
        self.next_share = min(self.last_pace * next_seconds, _MOST_GROWTH * piece.share)
        self._tally_before += piece.tally

    def drop_if_beaten(self) -> None:
        if self.piece and self.piece.owner not in (None, self):
            self.piece, self.held = None, []
            self.search, self._tally_before = self._new_search(), Counter()


class SharedSearch:
    """Searches under `children`, on the devices of the workspace and on `spares` as they open."""

    def __init__(
        self,
        search_on: Callable[[Device], Search],
        children: Array,
        shares: Array,
        spares: Spares,
        code_dtype: np.dtype[np.generic],
        workspace: Workspace,
    ) -> None:
        self._search_on, self._shares, self._spares = search_on, shares, spares
        self._code_dtype, self._workspace = code_dtype, workspace
        self._undealt = children[np.argsort(shares[children], kind="stable")]
        self._pieces: list[_Piece] = []
        self._workers: list[_Worker] = []
        self._start = time.perf_counter()

    def rounds(self) -> Iterator[Found | None]:
        """Run to the end, and yield at least once for each launch."""
        devices = self._workspace.devices
        for device in devices:  # one that is alone takes all, and returns some when another comes
            self._add(device, _FIRST_SHARE if devices[1:] else np.inf)
        try:
            while len(self._undealt) or self._unfinished():
                with self._workspace.phase("search"):
                    ready = self._advance()
                yield None
                yield from ready
            for worker in self._workers:  # the fault of a device that was asked for must show
                if worker.running and not self._workspace.spare_devices:
                    worker.running.result()
        finally:
            for worker in self._workers:
                worker.thread.shutdown(wait=False)

    def tally(self) -> Tally:
        """The nodes so far, if they are what it reports."""
        return sum((piece.tally for piece in self._pieces), Counter())

    def _unfinished(self) -> list[_Piece]:
        return [piece for piece in self._pieces if not piece.is_done]

    def _add(self, device: Device, share: float) -> None:
        self._workers.append(_Worker(device, partial(self._search_on, device), share))

    def _advance(self) -> list[Found]:
        """Keep every device at work until one ends a launch. Returns what can be handed on."""
        left = self._shares[self._undealt].sum() + sum(p.share_left for p in self._unfinished())
        done = max(1 - float(left), 0)
        self._workspace.progress.update(done, "searching")
        for device in self._spares.newly_open(done):
            self._take_back_unbegun()
            self._add(device, max(done * _PIECE_TIME, _FIRST_SHARE))
        for worker in self._workers:
            if not worker.running:
                worker.drop_if_beaten()
                if not self._should_wait(worker):
                    self._launch(worker)
        if not any(worker.running for worker in self._workers):  # each waits for another
            self._launch(max(self._workers, key=lambda worker: worker.rate))
        running = {worker.running: worker for worker in self._workers if worker.running}
        ended = wait(running, return_when=FIRST_COMPLETED).done
        return [found for future in ended for found in self._settle(running[future])]

    def _take_back_unbegun(self) -> None:
        """From the device that has been alone so far."""
        worker = self._workers[0]
        if worker.next_share < np.inf:
            return
        worker.next_share = _FIRST_SHARE
        if piece := worker.piece:
            self._undealt = worker.search.withdraw()
            piece.children = np.setdiff1d(piece.children, self._undealt)
            piece.share = float(self._shares[piece.children].sum())
            piece.share_left = worker.search.share_left()

    def _should_wait(self, worker: _Worker) -> bool:
        if worker.piece and worker.piece.owner is worker:
            return False
        if self._is_slow(worker) and self._is_full(worker):
            return True
        measured = (other for other in self._workers if other.last_pace)
        is_far_behind = any(other.pace > _FAR_BEHIND * worker.pace for other in measured)
        return is_far_behind and worker.seconds > _TRIAL_TIME * self._elapsed

    def _launch(self, worker: _Worker) -> None:
        if not worker.piece:
            if not (piece := self._deal(worker.next_share)):
                return
            worker.begin(piece)
        step = partial(worker.step, self._code_dtype if self._is_slow(worker) else None)
        if worker.next_share == np.inf:  # it is alone, and a thread would only add delay
            worker.running = Future()
            worker.running.set_result(step())
        else:
            worker.running = worker.thread.submit(step)

    def _deal(self, share: float) -> _Piece | None:
        """A new piece of about this share or, when all are dealt, one that can be done again."""
        if not len(self._undealt):
            unowned = [piece for piece in self._pieces if piece.owner is None]
            return max(unowned, key=lambda piece: piece.share_left, default=None)
        sums = self._shares[self._undealt].cumsum()
        size = max(int(sums.searchsorted(share, "right")), 1)
        share = float(sums[size - 1])
        self._pieces.append(_Piece(self._undealt[:size], share, share))
        self._undealt = self._undealt[size:]
        return self._pieces[-1]

    def _is_slow(self, worker: _Worker) -> bool:
        return any(other.rate > _SLOW * worker.rate for other in self._workers)

    def _is_full(self, worker: _Worker) -> bool:
        most = self._workspace.memory_a_device // _HELD_SHARE
        return sum(each.nbytes for each in worker.held) > most

    def _holds_back(self, worker: _Worker) -> bool:
        has_few = sum(each.values for each in worker.held) < _FEW_VALUES
        return self._is_slow(worker) or (has_few and not self._is_full(worker))

    def _settle(self, worker: _Worker) -> list[Found]:
        """Take the outcome of a launch. Returns what can be handed on."""
        running, piece, worker.running = worker.running, worker.piece, None
        assert running and piece
        try:
            step = running.result()
        except (DeviceError, TooLargeError) as error:
            if piece.owner is worker or worker.device in self._workspace.devices:
                raise
            warn(f"{error}; going on without it")
            worker.thread.shutdown(wait=False)
            self._workers.remove(worker)
            return []
        if piece.owner not in (None, worker):
            return []
        worker.note(step)
        piece.tally, piece.share_left = step.tally, min(piece.share_left, step.share_left)
        if worker.search.is_over:
            piece.is_done = True
            worker.finish(piece, max(self._elapsed * _PIECE_TIME, LAUNCH_SECONDS))
        elif piece.owner is None and self._holds_back(worker):
            return []
        piece.owner = worker
        self._workspace.devices_used.add(worker.device)
        ready, worker.held = worker.held, []
        return ready

    @property
    def _elapsed(self) -> float:
        return time.perf_counter() - self._start
