"""A sample as a plan reads it, which is what the checks look at."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from gpufpm.options.reading import Settings
from gpufpm.reading.doubts import show
from gpufpm.reading.layouts.baskets import basket_entries
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.patterns import Row, column_of, trim_row
from gpufpm.reading.sources.grid import Sample


@dataclass(frozen=True, eq=False)
class Preview:
    sample: Sample
    plan: Plan
    settings: Settings

    @cached_property
    def lines(self) -> list[int]:
        return list(self.sample.below(self.plan))

    @cached_property
    def rows(self) -> list[Row]:
        return list(map(self.sample.rows.__getitem__, self.lines))

    def column(self, at: int) -> list[str]:
        return column_of(self.rows, at)

    @cached_property
    def baskets(self) -> list[Row]:
        """The items of each row, in order and with repeats. Blanks hold the place of a cell."""
        plan, sample = self.plan, self.sample
        if plan.in_one_column and self.rows:
            data = sample.batch.take(np.searchsorted(sample.lines, self.lines))
            return basket_entries(data, plan).texts()
        if not plan.ragged:
            return []
        if len(plan.items) == len(plan.names) and not plan.missing:
            return self.rows
        missing = set(map(str, plan.missing))
        cells = ([row[at] for at in plan.items if at < len(row)] for row in self.rows)
        return [trim_row(cell for cell in row if cell not in missing) for row in cells]

    @cached_property
    def counts(self) -> Counter[str]:
        """How many cells hold each item."""
        return Counter(filter(None, chain.from_iterable(self.baskets)))

    @property
    def undecided(self) -> bool:
        """Whether neither an option nor the kind of source says that rows are baskets."""
        lists = self.sample.holds == "baskets" and self.sample.unit == "row"
        return not (self.settings.layout or lists or self.settings.input_format in ("fimi", "spmf"))

    def quote(self, row: int) -> str:
        return f"{self.sample.unit} {self.lines[row]} ({show(self.rows[row])})"
