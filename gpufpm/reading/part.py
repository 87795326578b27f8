"""One input with its plan. Advice about it is tried on its first rows before it is given."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import numpy as np

from gpufpm.errors import Error, InputError, warn
from gpufpm.options.reading import DEFAULT_MAX_VALUES, Settings, check_settings
from gpufpm.reading.batches import Batch
from gpufpm.reading.checks import CHECKS
from gpufpm.reading.doubts import Cure, Doubt, RowDoubt, show
from gpufpm.reading.label_rules import LabelRules
from gpufpm.reading.layouts.choosing import choose, piece_of
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.odd_rows import odd_last_row, require_width, strays
from gpufpm.reading.pieces import PIECE_BYTES, Piece, gather
from gpufpm.reading.preview import Preview
from gpufpm.reading.sources.delimited import Delimited
from gpufpm.reading.sources.detection import open_file
from gpufpm.reading.sources.files import File, naming
from gpufpm.reading.sources.fimi import Fimi
from gpufpm.reading.sources.grid import Grid

_TRIAL_BYTES = 1 << 20
_LEAST_DEVICE_BYTES = 1 << 20

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Part:
    """A file, a stretch of one or data in memory, which can be read without the others."""

    name: str
    origin: File | Grid
    settings: Settings
    grid: Grid
    plan: Plan = field(default_factory=Plan)
    rules: LabelRules = field(default_factory=LabelRules)
    seen: Preview | None = None  # kept to save taking the sample again
    ends: bool = True  # whether its last row is the last of its origin
    opens: bool = True  # whether its first row is the first

    @classmethod
    def open(cls, name: str, origin: File | Grid, settings: Settings) -> Part | None:
        """None for an input with neither rows nor columns."""
        with naming(name):
            grid = open_file(origin, settings) if isinstance(origin, File) else origin
        part = cls(name, origin, settings, grid)
        with part.reporting():
            return part._planned()

    def _planned(self) -> Part | None:
        sample = self.grid.sample()
        plan = choose(sample, self.settings)
        if not sample.names and (sample.names is not None or (sample.whole and not sample.batch)):
            return None
        attributes = [plan.names[at] for at in plan.items if at not in plan.edges]
        most = self.settings.max_values
        rules = LabelRules(
            numerals=isinstance(self.grid, Fimi),
            attributes=tuple(attributes) if plan.layout == "table" else (),
            max_values=DEFAULT_MAX_VALUES if most is None else most,
        )
        return replace(self, plan=plan, rules=rules, seen=Preview(sample, plan, self.settings))

    def preview(self) -> Preview:
        if self.seen:
            return self.seen
        grid = open_file(self.origin, self.settings) if isinstance(self.origin, File) else self.grid
        return Preview(grid.sample(), self.plan, self.settings)

    @property
    def size(self) -> int:
        with naming(self.name):
            return self.grid.size

    @property
    def suits_device(self) -> bool:
        text = isinstance(self.grid, Fimi) or (isinstance(self.grid, Delimited) and self.plan.keys)
        return bool(text) and self.size >= _LEAST_DEVICE_BYTES

    def split(self, part_bytes: int) -> list[Part]:
        with naming(self.name):
            grids = self.grid.split(part_bytes)
        return [
            replace(self, grid=each, seen=None, opens=each is grids[0], ends=each is grids[-1])
            for each in grids
        ]

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Errors get the name of the input, and the advice that works."""
        watch = self.origin.unchanged() if isinstance(self.origin, File) else nullcontext()
        with naming(self.name), watch:
            try:
                yield
            except Doubt as doubt:
                raise InputError(doubt.message(self._works) or doubt.problem) from None

    def doubts(self) -> list[tuple[object, str]]:
        """The warnings about the sample, each with its check. A fatal doubt is raised."""
        found: list[tuple[object, str]] = []
        with self.reporting():
            for check in CHECKS if self.plan.layout != "saved" else ():
                if (doubt := check(self.preview())) and doubt.fatal:
                    raise doubt
                if doubt and (message := doubt.message(self._works)):
                    found.append((check, message))
        return found

    def pieces(self, piece_bytes: int = PIECE_BYTES, warn: Warn = warn) -> Iterator[Piece]:
        with self.reporting():
            yield from self._pieces(piece_bytes, warn)

    def _pieces(self, piece_bytes: int, warn: Warn) -> Iterator[Piece]:
        prefix, rows = f"{self.name}: " if self.name else "", 0
        blanks, ends = 0, self.ends and self.plan.layout != "saved"
        left_out: dict[str, list[str]] = {}
        batches = filter(len, self.grid.batches(self.plan, piece_bytes))
        for batch, following in pairwise(chain(batches, [None])):
            assert batch
            require_width(batch, self.plan)
            rows += len(batch)
            first, unwanted = rows - len(batch), []
            for index, row, why in strays(batch, self.plan):
                unwanted.append(index)
                left_out.setdefault(why, []).append(show(row))
            batch = _without(batch, unwanted)
            if ends and not following and (odd := odd_last_row(self.preview(), batch, rows)):
                batch = _without(batch, odd[0])
                warn(prefix + odd[1])
            if batch:
                piece = self._piece_of(batch, first, unwanted)
                blanks += piece.blank_values
                if self.rules.attributes:
                    self.rules.check(piece.entries.labels)
                yield piece
        for why, quotes in left_out.items():
            more = f", with {len(quotes) - 1:,} more like it" if quotes[1:] else ""
            warn(f"{prefix}a row ({quotes[0]}) {why}: left out{more}")
        if blanks:
            counted = (
                f"{blanks:,} rows have no value, and count"
                if blanks > 1
                else "a row has no value, and counts"
            )
            warn(f"{prefix}{counted} as 0")

    def _piece_of(self, batch: Batch, first: int, left_out: list[int]) -> Piece:
        """`first` rows came before the batch, and it has lost those at `left_out`."""
        try:
            return piece_of(batch, self.plan)
        except RowDoubt as doubt:
            row = batch.take(np.array([doubt.row]))
            place = np.delete(np.arange(len(batch) + len(left_out)), left_out)[doubt.row]
            name = f"row {first + place + 1:,} of the data" if self.opens else "a row"
            if (lines := getattr(row, "lines", None)) is not None and self.opens:
                name = f"{self.preview().sample.unit} {lines[0]}"
            if self.plan.layout != "saved":
                name += f" ({show([cell for cell in row.texts()[0] if cell])})"
            raise Doubt(f"{name} {doubt.problem}", doubt.cures) from None

    def _works(self, cure: Cure) -> bool:
        """Whether the options are accepted, and give plausible baskets from the first rows."""
        try:
            given = check_settings(cure.options)
            settings = replace(
                self.settings, **{name: getattr(given, name) for name in cure.options}
            )
            file = self.origin if isinstance(self.origin, File) else None
            grid = open_file(file, settings) if file else self.grid.under(settings)
            trial = replace(self, settings=settings, grid=grid, ends=True)._planned()
            if not trial or any(
                (doubt := check(trial.preview())) and doubt.fatal for check in CHECKS
            ):
                return False
            if cure.insists:
                return True
            piece = next(trial._pieces(_TRIAL_BYTES, lambda _: None), None)
        except Error:
            return False
        return piece is not None and _is_plausible(piece)


def _without(batch: Batch, rows: list[int]) -> Batch:
    return batch.take(np.delete(np.arange(len(batch)), rows)) if rows else batch


def _is_plausible(piece: Piece) -> bool:
    """Whether there are baskets of several items, which seldom repeat one and often share one."""
    found, entries = gather([piece]), len(piece.entries.rows.values)
    if entries < 3:
        return True
    shared = len(found) < 8 or found.item_counts().max() > 1
    return shared and found.baskets.lengths.max() > 1 and len(found.baskets.values) > 0.6 * entries
