"""One input with its plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import field, replace
from itertools import chain, pairwise

import numpy as np

from gpufpm.errors import InputError, warn
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.model.transactions import Transactions
from gpufpm.options.reading import DEFAULT_MAX_VALUES, Settings
from gpufpm.reading.batches import Batch
from gpufpm.reading.checks import check_sample, notes_on
from gpufpm.reading.label_rules import LabelRules
from gpufpm.reading.layouts.carried import BLANK_VALUES, MISSING_KEYS
from gpufpm.reading.layouts.choosing import choose, piece_of
from gpufpm.reading.layouts.unclear import columns_and_calls
from gpufpm.reading.messages import RowError, UnclearLayout, show
from gpufpm.reading.odd_rows import require_usual_last_row, require_width, strays
from gpufpm.reading.pieces import PIECE_BYTES, with_origin
from gpufpm.reading.plan import Plan
from gpufpm.reading.preview import Preview
from gpufpm.reading.sources.delimited import Delimited
from gpufpm.reading.sources.detection import open_file
from gpufpm.reading.sources.files import File, naming
from gpufpm.reading.sources.fimi import Fimi
from gpufpm.reading.sources.grid import Grid
from gpufpm.reading.spellings import Folding

_LEAST_DEVICE_BYTES = 1 << 20
_MOST_ROWS = 1 << 40  # of a part

Warn = Callable[[str], None]


@frozen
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
    number: int | None = None  # of its origin, where it matters which keys are in which
    place: int = 0  # among all parts

    @classmethod
    def open(cls, name: str, origin: File | Grid, settings: Settings) -> Part | None:
        """None for an input with neither rows nor columns."""
        with naming(name):
            grid = open_file(origin, settings) if isinstance(origin, File) else origin
        part = cls(name, origin, settings, grid)
        with part.reporting():
            return part._planned()

    def _planned(self) -> Part | None:
        sample = self.grid.sample_for(self.settings)
        plan = choose(sample, self.settings)
        if not sample.names and (sample.names is not None or (sample.whole and not sample.batch)):
            return None
        seen = Preview(sample, plan, self.settings)
        attributes = [plan.names[at] for at in plan.items if at not in plan.edges]
        most, saved = self.settings.max_values, plan.layout == "saved"
        rules = LabelRules(
            numerals=isinstance(self.grid, Fimi),
            attributes=tuple(attributes) if plan.layout == "table" else (),
            max_values=DEFAULT_MAX_VALUES if most is None else most,
            folding=Folding() if saved else Folding.of(self.settings, self.grid.typed),
            refuses_rounded=self.settings.checks and not (saved or seen.is_list),
        )
        return replace(self, plan=plan, rules=rules, seen=seen)

    def preview(self) -> Preview:
        if self.seen:
            return self.seen
        grid = open_file(self.origin, self.settings) if isinstance(self.origin, File) else self.grid
        return Preview(grid.sample_for(self.settings), self.plan, self.settings)

    @property
    def size(self) -> int:
        with naming(self.name):
            return self.grid.size

    @property
    def suits_device(self) -> bool:
        text = isinstance(self.grid, Fimi) or (isinstance(self.grid, Delimited) and self.plan.keys)
        return bool(text) and not self.plan.sequences and self.size >= _LEAST_DEVICE_BYTES

    @property
    def is_checked(self) -> bool:
        return self.settings.checks and self.plan.layout != "saved" and not self.plan.marks_events

    def split(self, part_bytes: int) -> list[Part]:
        with naming(self.name):
            grids = self.grid.split(part_bytes)
        return [
            replace(self, grid=each, seen=None, opens=each is grids[0], ends=each is grids[-1])
            for each in grids
        ]

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Errors get the name of the input, and one about its layout gets its columns."""
        watch = self.origin.unchanged() if isinstance(self.origin, File) else nullcontext()
        with naming(self.name), watch:
            try:
                yield
            except UnclearLayout as error:
                table = columns_and_calls(self.grid.sample(), self.settings)
                raise InputError(f"{error}. {table}") from None

    def check(self) -> dict[str, str]:
        """Refuse what the sample shows to be wrong. Returns warnings, by their kind."""
        with self.reporting():
            if self.is_checked:
                check_sample(self.preview())
            return {} if self.plan.layout == "saved" else notes_on(self.preview())

    def is_empty_in(self, column: int) -> bool:
        """Whether no cell of a column is filled. It stops at the first that is."""
        with self.reporting():
            batches = filter(len, self.grid.batches(self.plan, PIECE_BYTES))
            return not any(batch.column(column).entries().cleaned().labels for batch in batches)

    def pieces(self, piece_bytes: int = PIECE_BYTES, warn: Warn = warn) -> Iterator[Transactions]:
        with self.reporting():
            pieces = self._pieces(piece_bytes, warn)
            yield from with_origin(pieces, self.number, self.opens, self.ends)

    def _pieces(self, piece_bytes: int, warn: Warn) -> Iterator[Transactions]:
        rows, counts = 0, Counter[str]()
        left_out, examples = Counter[str](), dict[str, str]()
        batches = filter(len, self.grid.batches(self.plan, piece_bytes))
        for batch, following in pairwise(chain(batches, [None])):
            assert batch
            require_width(batch, self.plan)
            first, rows, unwanted = rows, rows + len(batch), np.empty(0, np.int64)
            for found, why in strays(batch, self.plan):
                if len(found):
                    unwanted = np.append(unwanted, found)
                    left_out[why] += len(found)
                    examples.setdefault(why, self._quote(batch, found[0]))
            if len(unwanted):
                batch = batch.take(np.delete(np.arange(len(batch)), unwanted))
            if not batch:
                continue
            if self.ends and self.is_checked and not following:
                require_usual_last_row(self.preview(), batch)
            piece = self._piece_of(batch, first, unwanted, counts)
            if self.rules.attributes:
                self.rules.check(piece.labels)
            yield piece
        prefix = f"{self.name}: " if self.name else ""
        for why, count in left_out.items():
            more = f", with {count - 1:,} more like it" if count > 1 else ""
            warn(f"{prefix}a row ({examples[why]}) {why}: left out{more}")
        if keyless := counts[MISSING_KEYS]:
            warn(f"{prefix}left out {keyless:,} of {rows:,} rows, whose key is `missing`")
        if (blanks := counts[BLANK_VALUES]) > 1:
            warn(f"{prefix}{blanks:,} rows have no value, and count as 0")
        elif blanks:
            warn(f"{prefix}a row has no value, and counts as 0")

    def _quote(self, batch: Batch, row: int) -> str:
        """The filled cells of a row, in the columns that are used."""
        (cells,) = batch.take(np.array([row])).texts()
        used = range(len(cells)) if self.plan.ragged else set(self.plan.used)
        return show([cell for at, cell in enumerate(cells) if cell and at in used])

    def _piece_of(
        self, batch: Batch, first: int, left_out: Array, counts: Counter[str]
    ) -> Transactions:
        """`first` rows came before the batch, and it has lost those at `left_out`."""
        try:
            return piece_of(batch, self.plan, self.place * _MOST_ROWS + first, counts)
        except RowError as error:
            place = np.delete(np.arange(len(batch) + len(left_out)), left_out)[error.row]
            name = f"row {first + place + 1:,} of the data" if self.opens else "a row"
            if (lines := getattr(batch, "lines", None)) is not None and self.opens:
                name = f"{self.preview().sample.unit} {lines[error.row]}"
            if self.plan.layout != "saved":
                name += f" ({self._quote(batch, error.row)})"
            raise InputError(f"{name} {error.problem}") from None
