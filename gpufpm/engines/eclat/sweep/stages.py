"""One round of kernels/sweep/sweep.cl: its stages in order, and their scratch memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpufpm.engines.eclat.layout import COLUMN, RECORD, TALLY_SIDE, TARGETS, Report, Tally, tally_of
from gpufpm.engines.eclat.records import Records
from gpufpm.engines.eclat.sweep import layout
from gpufpm.engines.eclat.sweep.layout import Channel
from gpufpm.engines.eclat.sweep.spreading import Spreader, stride_for
from gpufpm.engines.eclat.sweep.stacks import Pool, Source, Stack
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, upload
from gpufpm.options.targets import CLOSED

# For each pool after the first two, in the kernels' order, the channel that bounds its size.
_BOUNDS = Channel.CELLS, Channel.SLOTS, Channel.SLOTS, Channel.SLOTS, Channel.WORDS
VISIT_BYTES = layout.VISIT.itemsize + 5 * len(Channel)
_TIMED = Channel.WORD_RUNS, Channel.ROWS, Channel.LONG_LOOPS
_VALUES_A_LANE = 1 << 17  # that one launch may expand, if every set were as long as can be


class Cut(NamedTuple):
    """The first visits of a round, which together stay within its limits."""

    visits: int
    source_units: int
    """What the source still needs without them."""
    wanted: list[int]
    """By channel, for all visits before the cut."""
    totals: list[int]


@frozen
class SweptRecords(Records):
    query: Array
    longest_row: int

    def read_headers(self) -> Array:
        return self.headers.device2host()

    def expand(self, *outputs: MemPack | int) -> None:
        spreader = Spreader(self.program)
        given = self.query[()], self.headers, len(self.headers), self.members, *outputs
        lanes = spreader.lanes("expand_sets")
        launches = -(-self.sets * self.longest_row // (lanes * _VALUES_A_LANE))
        for sets in spreader.slices("expand_sets", self.sets, launches):
            spreader.launch("expand_sets", len(sets), *given, sets.start, sets.stop)


class Stages:
    """A round is `open`, `plan` and `build`. Until the last has ended, it can be begun again."""

    def __init__(
        self, program: ShapedProgram, query: tuple[int, ...], intervals: MemPack, longest_row: int
    ) -> None:
        self._program, device = program, program.device
        self._spreader, self._intervals = Spreader(program), intervals
        self._round = np.zeros((), layout.ROUND)
        self._round["query"], self._round["longest_row"] = query, longest_row
        self._report = Report(int(self._round["query"]["report"]))
        self._sums, self._visits = Pool(device, np.uint32), Pool(device, layout.VISIT)
        planes = int(self._round["query"]["planes"])
        counted = layout.cell_dtype(planes), layout.candidate_dtype(planes)
        self._scratch = [Pool(device, each) for each in (*counted, "u4", COLUMN, layout.SURVEY)]
        self._pools = [self._sums, self._visits, *self._scratch]
        self._last_cut = MemPack.empty(1, layout.CUT, device, share=True)
        cells = TALLY_SIDE**2 * (self._report == Report.TALLY)
        self._round_tally = MemPack.empty((layout.TALLY_STRIPES, cells), "u4", device, share=True)
        self._tally = upload(np.zeros(cells, np.uint64), device)
        self._tabulating = "tally_closed" if query[0] == TARGETS.index(CLOSED) else "tally_frequent"

    @property
    def nbytes(self) -> int:
        return sum(pool.pack.nbytes for pool in self._pools)

    def scratch_bytes(self, channel: Channel) -> int:
        """For each one that a round has of a channel."""
        pools = zip(self._scratch, _BOUNDS, strict=True)
        return sum(pool.dtype.itemsize for pool, bound in pools if bound == channel)

    def free_scratch(self) -> None:
        for pool in self._pools:
            pool.empty()

    def open(
        self, source: Source, target: Stack, most_visits: int, limits: list[int], least_wanted: int
    ) -> Cut:
        """Take as many tasks as can be counted within the limits of the channels."""
        self._source, self._target, facts = source, target, self._round
        facts["query"]["least_wanted"], facts["limits"] = least_wanted, limits
        facts["visits"] = visits = min(source.waiting, most_visits)
        facts["stride"] = stride = stride_for(visits + 1)
        facts["source_tasks"] = source.waiting
        facts["target_tasks"], facts["target_units"] = target.waiting, target.units
        self._sums.fit(stride * len(Channel), stride_for(most_visits + 1) * len(Channel))
        self._visits.fit(visits, most_visits)
        self._slices = 1
        self._stage("open_visits", visits + 1)
        opened = self._cut(range(Channel.COLUMNS))
        # The first visit is taken whatever its size. Its stages may then need several launches.
        self._slices = max(-(-opened.totals[channel] // limits[channel]) for channel in _TIMED)
        return opened

    def plan(self, opened: Cut) -> Cut:
        """Count the visits, and keep as many as can be built within the limits."""
        totals = opened.totals
        for pool, bound in zip(self._scratch, _BOUNDS, strict=True):
            pool.fit(totals[bound], int(self._round["limits"][bound]))
        cell_units = self.scratch_bytes(Channel.CELLS) // layout.UNIT.itemsize
        self._spreader.clear(self._scratch[0].pack, 0, totals[Channel.CELLS] * cell_units)
        self._stage("count_words", totals[Channel.WORD_RUNS])
        self._stage("count_rows", totals[Channel.ROWS])
        self._stage("file_cells", totals[Channel.CELLS])
        self._stage("judge_visits", opened.visits + 1)
        self._run_sums(range(Channel.COLUMNS, Channel.UNITS))
        self._stage("order_columns", totals[Channel.SLOTS])
        self._stage("survey_words", totals[Channel.WORDS])
        self._stage("settle_visits", opened.visits + 1)
        stop = Channel.SETS if self._report == Report.TALLY else len(Channel)
        return self._cut(range(Channel.UNITS, stop))

    def build(self, planned: Cut) -> Records | None:
        """Write the new frames and tasks above the target's top, and report the visits."""
        program, target, totals = self._program, self._target, planned.totals
        heads = MemPack.empty(totals[Channel.HEADS], RECORD, program.device, share=True)
        members = MemPack.empty(totals[Channel.MEMBERS], np.uint32, program.device, share=True)
        if totals[Channel.UNITS]:
            self._spreader.clear(target.heap.pack, target.units, totals[Channel.UNITS])
            self._stage("open_frames", planned.visits)
            self._stage("place_columns", totals[Channel.COLUMNS], target.tasks.pack)
            self._stage("fill_words", totals[Channel.FILLS])
            self._stage("fill_rows", totals[Channel.ROWS])
        self._stage("merge_members", totals[Channel.MEMBERS], members)
        tally = self._round_tally
        self._spreader.clear(tally, 0, tally.nbytes // layout.UNIT.itemsize)
        self._stage(self._tabulating, totals[Channel.BLOCKS], tally)
        self._stage("report_visits", planned.visits, tally, heads)
        self._spreader.launch("sum_tallies", len(self._tally), tally, self._tally)
        if not totals[Channel.HEADS]:
            return None
        found = totals[Channel.SETS], totals[Channel.VALUES]
        query, longest = self._round["query"].copy(), int(self._round["longest_row"])
        return SweptRecords(program, heads, members, *found, query, longest)

    def tally(self) -> Tally:
        return tally_of(self._tally.device2host())

    def _stage(self, kernel: str, parts: int, *more: object) -> None:
        source, scratch = self._source, [pool.pack for pool in self._pools]
        given = self._intervals, source.tasks, source.frames, source.rows
        buffers = *given, *scratch, self._target.heap.pack
        for taken in self._spreader.slices(kernel, parts, self._slices):
            self._round["first_part"], self._round["stop_part"] = taken.start, taken.stop
            self._spreader.launch(kernel, len(taken), self._round[()], *buffers, *more)

    def _run_sums(self, channels: range) -> None:
        stride, size = int(self._round["stride"]), int(self._round["visits"]) + 1
        self._spreader.run_sums(self._sums.pack, stride, channels, size)

    def _cut(self, channels: range) -> Cut:
        self._run_sums(channels)
        self._stage("cut_round", 1, channels.stop, self._last_cut)
        cut = self._last_cut.device2host()[0]
        self._round["visits"] = cut["visits"]
        return Cut(*(cut[name].tolist() for name in Cut._fields))
