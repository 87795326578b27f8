"""A sample as a plan reads it, which is what the checks look at."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from itertools import chain

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.options.reading import Settings
from gpufpm.reading.layouts.baskets import basket_entries
from gpufpm.reading.messages import show
from gpufpm.reading.patterns import Row, column_of, trim_row
from gpufpm.reading.plan import Plan
from gpufpm.reading.sample import Sample


@frozen(eq=False)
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
        if plan.item_separator:
            data = sample.batch.take(np.searchsorted(sample.lines, self.lines))
            return basket_entries(data, plan).texts()
        if len(plan.items) == len(plan.names) and not plan.missing:
            return self.rows
        missing = set(map(str, plan.missing))
        cells = ([row[at] for at in plan.items if at < len(row)] for row in self.rows)
        return [trim_row(cell for cell in row if cell not in missing) for row in cells]

    @cached_property
    def counts(self) -> Counter[str]:
        """How many cells hold each item."""
        return Counter(filter(None, chain.from_iterable(self.baskets)))

    @cached_property
    def basket_count(self) -> int:
        return len(set(zip(*map(self.column, self.plan.keys), strict=True))) or len(self.rows)

    @cached_property
    def has_one_label_a_basket(self) -> bool:
        return self.basket_count == len(self.rows) and all(len(row) < 2 for row in self.baskets)

    @property
    def is_list(self) -> bool:
        """Whether a program has made the baskets, as lists or as a column of them."""
        sample, plan = self.sample, self.plan
        if plan.in_one_column:
            return not plan.keys and plan.items[0] in sample.list_columns
        return plan.ragged and sample.holds == "baskets" and sample.unit == "row"

    @property
    def undecided(self) -> bool:
        """Whether neither an option nor the kind of source says that rows are baskets."""
        stated = self.settings.layout or self.settings.input_format in ("fimi", "spmf")
        return not (stated or self.is_list)

    def quote(self, row: int) -> str:
        return f"{self.sample.unit} {self.lines[row]} ({show(self.rows[row])})"
