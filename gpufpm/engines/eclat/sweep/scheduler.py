"""Which tasks each round of the sweep takes, and how many.

Taking the newest tasks first bounds the memory, as in a depth-first search. Taking very many at
once fills the device. When the newest are too few for that, older ones are built on top of them.
"""

from __future__ import annotations

import time
from collections import Counter

import numpy as np

from gpufpm.engines.eclat.layout import Report, Tally, intervals_of, query_fields
from gpufpm.engines.eclat.records import Records
from gpufpm.engines.eclat.searcher import BYTES_PER_VALUE, Memory, Root, Searcher, Turn
from gpufpm.engines.eclat.sweep import layout
from gpufpm.engines.eclat.sweep.layout import Channel
from gpufpm.engines.eclat.sweep.stacks import Source, Stack
from gpufpm.engines.eclat.sweep.stages import VISIT_BYTES, Cut, Stages
from gpufpm.engines.job import Query
from gpufpm.errors import AllocationError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.result import Launch
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.queueing import wait_for_queued, without_waiting
from gpufpm.opencl.shaped import LAUNCH_SECONDS, ShapedProgram, busy_groups, paced, upload

# The pace is the parts that a round gives each lane in a stage. A device is taken to be slow until
# it has been timed. Past the highest pace, a longer round would only take more memory.
FIRST_PACE, HIGHEST_PACE = 32, 256
_PARTS_PER_VISIT = 32
_NO_LIMIT = 2**31 - 1
_BATCH_VALUES = 1 << 27
_LEVELS_AHEAD = 8  # a round takes this share of a stack's room, so that its children find some
_MARGIN = 0.9  # by which a round aims below a limit that shows only after counting
_MOST_BLOCKS = 1 << 26  # so that the tally of a round fits 32 bits
_LATE = (Channel.UNITS, Channel.BLOCKS, Channel.HEADS, Channel.VALUES, Channel.MEMBERS)


@frozen(eq=False)
class SweepRoot(Root):
    """A frame whose rows lie in a buffer of their own."""

    device: Device
    program: ShapedProgram
    planes: int
    frame: MemPack
    rows: MemPack
    longest_row: int

    def searcher(self, query: Query, report: Report, memory: Memory) -> Scheduler:
        return Scheduler(self, query, report, memory)


class Scheduler(Searcher):
    """Runs rounds between two stacks. It takes only children of the root as tasks."""

    def __init__(self, root: SweepRoot, query: Query, report: Report, memory: Memory) -> None:
        self._root, self._report, self._memory = root, report, memory
        fields = query_fields(query, report, root.planes)
        intervals = upload(intervals_of(query), root.device)
        self._stages = Stages(root.program, fields, intervals, root.longest_row)
        self._newer, self._older = Stack(root.device), Stack(root.device)
        self._lanes = self.size * root.program.lanes("count_words")
        self._pace = FIRST_PACE
        # A round ends with its last stages queued, so their time counts towards the next.
        self._carried_seconds = 0.0
        self._likely_visits = self._likely_roots = _NO_LIMIT  # that a round can keep

    @property
    def size(self) -> int:
        return busy_groups(self._root.device)

    @property
    def is_busy(self) -> bool:
        return bool(self._newer.waiting or self._older.waiting)

    def in_hand(self) -> float:
        return self._newer.share + self._older.share

    def tally(self) -> Tally:
        return self._stages.tally() if self._report == Report.TALLY else Counter()

    def launch(self, tasks: Jagged, least_wanted: int, most_values: int) -> Turn:
        start, roots, visits, records = time.perf_counter(), tasks.values, 0, None
        with without_waiting(self._root.device):
            while len(roots) or self.is_busy:
                try:
                    roots, made, records = self._round(roots, least_wanted, most_values)
                except AllocationError as error:
                    self._use_less_memory(error)
                    continue
                visits += made
                if records or time.perf_counter() - start > LAUNCH_SECONDS / 2:
                    break
            queued = time.perf_counter()
        self._carried_seconds = time.perf_counter() - queued
        launch = Launch(visits, 1 / min(max(visits, 1), self.size), time.perf_counter() - start)
        return Turn(tasks.slice(len(tasks) - len(roots), len(tasks)), records, launch)

    def _use_less_memory(self, error: AllocationError) -> None:
        wait_for_queued(self._root.device)
        in_use = self._stages.nbytes + self._newer.nbytes + self._older.nbytes
        self._memory = self._memory.halved(4 * in_use, error)
        self._stages.free_scratch()

    def _round(
        self, roots: Array, least_wanted: int, most_values: int
    ) -> tuple[Array, int, Records | None]:
        """Returns the roots that are still to do, the visits made, and their records."""
        start = time.perf_counter()
        stack, target = self._choose(len(roots))
        source = stack.source if stack else self._root_source(roots[: self._likely_roots])
        most_visits = min(self._most_visits, self._likely_visits if stack else _NO_LIMIT)
        limits = self._limits(target, most_values)
        opened = self._stages.open(source, target, most_visits, limits, least_wanted)
        planned = self._stages.plan(opened)
        tasks, units = planned.totals[Channel.TASKS], planned.totals[Channel.UNITS]
        if units > max(self._fitting(layout.UNIT.itemsize, 2) - target.units, 0):
            raise self._memory.exhausted(self._root.device)
        target.make_room(tasks, units, self._stack_units)
        records = self._stages.build(planned)

        visits = planned.visits
        if stack:
            share = stack.pop(visits, planned.source_units)
        else:
            share = 0 if self.shares is None else float(self.shares[roots[:visits]].sum())
        target.push(tasks, units, share * tasks / (tasks + visits))
        if target is self._older:
            self._newer, self._older = self._older, self._newer
        seconds, self._carried_seconds = time.perf_counter() - start + self._carried_seconds, 0.0
        if seconds > LAUNCH_SECONDS or opened.visits < source.waiting:
            self._pace = min(paced(self._pace, seconds), HIGHEST_PACE)
        likely = _likely_visits(opened, planned, limits)
        if stack:
            self._likely_visits = likely
        else:
            self._likely_roots = min(likely, 4 * visits)  # those that are not kept are sent again
        return roots if stack else roots[visits:], visits, records

    def _choose(self, roots: int) -> tuple[Stack | None, Stack]:
        """The stack to take from, or none for the root; and the stack to build on."""
        newer, older = self._newer, self._older
        few = 2 * newer.waiting < min(self._most_visits, self._likely_visits)
        small = 2 * newer.units < self._round_units(newer)
        if not newer.waiting or (few and small):
            if older.waiting > newer.waiting:
                return older, newer
            if roots:
                return None, newer
        return newer, older

    def _root_source(self, roots: Array) -> Source:
        tasks = np.zeros(len(roots), layout.TASK)
        tasks["column"] = roots[::-1]
        root = self._root
        return Source(len(roots), upload(tasks, root.device), root.frame, root.rows)

    def _fitting(self, nbytes: int, share: int) -> int:
        """How many items of this size fit in one buffer that takes one part in `share`."""
        room = min(self._memory.device // share, self._root.device.max_allocation)
        return min(room // nbytes, _NO_LIMIT)

    @property
    def _parts(self) -> int:
        return min(self._pace * self._lanes, _NO_LIMIT)

    @property
    def _most_visits(self) -> int:
        return max(min(self._parts // _PARTS_PER_VISIT, self._fitting(VISIT_BYTES, 16)), 1)

    @property
    def _stack_units(self) -> int:
        return self._fitting(layout.UNIT.itemsize, 4)

    def _round_units(self, target: Stack) -> int:
        room = max(self._stack_units - target.units, 0)
        return max(min(room // _LEVELS_AHEAD, HIGHEST_PACE * self._lanes), 1)

    def _limits(self, target: Stack, most_values: int) -> list[int]:
        limits = dict.fromkeys(Channel, _NO_LIMIT)
        for channel in Channel.WORD_RUNS, Channel.ROWS, Channel.LONG_LOOPS:
            limits[channel] = self._parts
        for channel in Channel.SLOTS, Channel.CELLS, Channel.WORDS:
            fitting = self._fitting(self._stages.scratch_bytes(channel), 16)
            limits[channel] = min(self._parts // 2, fitting)
        limits[Channel.BLOCKS] = min(self._parts, _MOST_BLOCKS)
        limits[Channel.UNITS] = self._round_units(target)
        values = min(most_values, _BATCH_VALUES, min(self._memory) // BYTES_PER_VALUE)
        values = min(values, self._fitting(BYTES_PER_VALUE // 2, 2))
        limits[Channel.VALUES] = limits[Channel.MEMBERS] = values
        limits[Channel.HEADS] = max(values // 2, 1)
        return list(limits.values())


def _likely_visits(opened: Cut, planned: Cut, limits: list[int]) -> int:
    """Visits past a late limit are counted in vain, so the next round should stop short of it."""
    fullest = max(planned.wanted[channel] / limits[channel] for channel in _LATE)
    return max(int(min(_MARGIN * opened.visits / max(fullest, 1e-9), _NO_LIMIT)), 1)
