"""Stands in for a card under gpufpm's own host code, and adds up what the launches do."""

from __future__ import annotations

import ctypes
import os
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from card import cards
from card.cards import Card
from card.compiling import compile_program
from card.timeline import Command, Timeline
from gpufpm.engines.eclat import baskets, miner
from gpufpm.engines.eclat.sweep import scheduler
from gpufpm.engines.eclat.sweep.layout import Channel
from gpufpm.engines.eclat.sweep.stages import Stages
from gpufpm.opencl import program as programs
from gpufpm.opencl import queueing
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram

_COUNTS = np.dtype(
    [(name, "u8") for name in ("steps", "busiest", "atomics", "waves", "slowest", "bytes")]
)
_LEAST_SAMPLED = 4


@cache
def _library(program: ShapedProgram) -> ctypes.CDLL:
    signatures = {name: program._parameters(name) for name in program._signatures}
    return compile_program(program.source, signatures)


@cache
def _device_for(card: Card) -> Device:
    """A CPU device holds the buffers, and gives the kernels' signatures. It runs nothing."""
    real = choose_one("cpu")
    device = Device(real.handle, real.index)
    device.memory, device.max_allocation = card.memory, card.memory // 4
    return device


class Meter:
    """`kernels` holds each kernel's sums. With a `sample_every` of zero, only steps are counted."""

    def __init__(self, card: Card, sample_every: int) -> None:
        self.card, self.device = card, _device_for(card)
        self.kernels: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.timeline, self.idle_busy = Timeline(card), 0.0
        self._commands: list[tuple[Command, int]] = []  # each with the number of its round
        self._room = [float("inf")]  # for each round, how many times its tasks were waiting
        self.copies = self.copied_bytes = self.peak_bytes = 0
        self._sample_every, self._random = sample_every, np.random.default_rng(0)
        self._live_bytes, self._is_payload = 0, False

    def total(self, name: str) -> float:
        return sum(sums[name] for sums in self.kernels.values())

    def on(self, card: Card) -> Timeline:
        """The same work on another card, whose rounds grow or shrink with its units."""
        timeline, ratio = Timeline(card), card.multiprocessors / self.card.multiprocessors
        for command, number in self._commands:
            timeline.add(command, min(ratio, self._room[number]))
        return timeline

    @contextmanager
    def installed(self) -> Iterator[None]:
        variables = {"GPUFPM_SHAPE": "gpu", "GPUFPM_SKIP_SELFTEST": "1"}
        wrappers = [
            (ShapedProgram, "launch", self._launch),
            (programs, "run_kernel", self._run),
            (queueing, "wait_for_queued", lambda *_: self._add(Command(waits=True))),
            (MemPack, "_allocate", self._allocate),
            (MemPack, "host2device", self._copy),
            (MemPack, "device2host", self._copy),
            (baskets, "upload", self._payload),
            (miner, "expand", self._payload),
            (Stages, "open", self._open),
            (Stages, "plan", self._plan),
        ]
        with ExitStack() as patches:
            patches.enter_context(patch.dict(os.environ, variables))
            facts = {"shares_memory": False, "multiprocessors": self.card.multiprocessors}
            patches.enter_context(patch.multiple(Device, **facts))
            patches.enter_context(patch.object(ShapedProgram, "lanes", lambda *_: cards.GROUP_SIZE))
            clock = SimpleNamespace(perf_counter=lambda: self.timeline.host)
            patches.enter_context(patch.object(scheduler, "time", clock))
            for owner, name, wrapper in wrappers:
                patches.enter_context(patch.object(owner, name, _around(owner, name, wrapper)))
            yield

    def _launch(self, launch: Any, program: ShapedProgram, *arguments: Any, **options: Any) -> None:
        self._program = program
        launch(program, *arguments, **options)

    def _run(
        self, _: Any, device: Device, name: str, _kernel: Any, sizes: Any, given: Any, at_once: bool
    ) -> None:
        program, groups = self._program, sizes[0][0] // cards.GROUP_SIZE
        values = [
            np.array(each._backing.ctypes.data if each.nbytes else 0, np.uint64)
            if isinstance(each, MemPack)
            else np.frombuffer(parameter.bind(each, program.device), np.uint8)
            for parameter, each in zip(program._parameters(name), given, strict=True)
        ]
        pointers = np.array([value.ctypes.data for value in values], np.uint64)
        sampled = np.zeros(groups, bool)
        if self._sample_every:
            size = min(max(groups // self._sample_every, _LEAST_SAMPLED), groups)
            sampled[((np.arange(size) + self._random.random()) * groups / size).astype(int)] = True
        counts, library = np.zeros(groups, _COUNTS), _library(program)
        kernels = library[f"plain_{name}"], library[f"traced_{name}"]
        shape = groups, cards.GROUP_SIZE
        library.launch(*kernels, pointers.ctypes, *shape, sampled.ctypes, counts.ctypes)
        if self._sample_every:
            waits = at_once or device not in queueing._backlogs.of
            self._account(name, counts, counts[sampled], waits)
        else:
            self.kernels[name].update(steps=int(counts["steps"].sum()))

    def _account(self, name: str, counts: Any, sample: Any, waits: bool) -> None:
        card, steps = self.card, int(counts["steps"].sum())
        scale = steps / sample["steps"].sum()
        traffic, atomics = sample["bytes"].sum() * scale, int(counts["atomics"].sum())
        # A group lasts as long as its busiest lane, and as much longer as the sampled ones did.
        group_steps = counts["busiest"] * (sample["slowest"].sum() / sample["busiest"].sum())
        span = card.span(group_steps)
        command = Command(waits, span, traffic, atomics)
        running = command.seconds_on(card)
        self.kernels[name].update(
            launches=1,
            steps=steps,
            lane_places=sample["waves"].sum() * scale * cards.WAVE,
            bytes=traffic,
            atomics=atomics,
            seconds=running + cards.RAMP_SECONDS,
            busy=running * group_steps.sum() / (span * card.resident_groups),
        )
        self._add(command)

    def _add(self, command: Command) -> None:
        self.timeline.add(command)
        self._commands.append((command, len(self._room) - 1))

    def _open(self, open_round: Callable[..., Any], stages: Stages, source: Any, *more: Any) -> Any:
        self._room.append(1)
        self._waiting = source.waiting
        return open_round(stages, source, *more)

    def _plan(self, plan: Callable[..., Any], stages: Stages, opened: Any) -> Any:
        """Visits that are counted and then cut from the round keep the card busy, to no use."""
        before = self.total("busy")
        planned = plan(stages, opened)
        self._room[-1] = self._waiting / planned.visits
        kept, counted = (
            cut.visits + cut.totals[Channel.WORD_RUNS] + cut.totals[Channel.ROWS]
            for cut in (planned, opened)
        )
        self.idle_busy += (self.total("busy") - before) * (1 - kept / counted)
        return planned

    def _allocate(self, allocate: Callable[..., None], pack: MemPack) -> None:
        allocate(pack)
        self._add_live(pack.nbytes)
        weakref.finalize(pack, self._add_live, -pack.nbytes)

    def _add_live(self, nbytes: int) -> None:
        self._live_bytes += nbytes
        self.peak_bytes = max(self.peak_bytes, self._live_bytes)

    def _copy(self, copy: Callable[..., Any], pack: MemPack) -> Any:
        self._add(Command(waits=True, copied=pack.nbytes))
        if not self._is_payload:
            self.copies, self.copied_bytes = self.copies + 1, self.copied_bytes + pack.nbytes
        return copy(pack)

    def _payload(self, move: Callable[..., Any], *arguments: Any) -> Any:
        """Moves the data or the result."""
        with patch.object(self, "_is_payload", True):
            return move(*arguments)


def _around(owner: Any, name: str, wrapper: Callable[..., Any]) -> Callable[..., Any]:
    real = getattr(owner, name)
    return lambda *arguments, **options: wrapper(real, *arguments, **options)
