"""What a refusal shows where the layout is unclear. It picks no column."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from gpufpm.options.reading import Settings
from gpufpm.reading.layouts.headers import find_header
from gpufpm.reading.patterns import column_of
from gpufpm.reading.sample import Sample

_MOST_COLUMNS = 200  # a web shop's export has up to 100; a one-hot table may have thousands
_MOST_UNNAMED = 12  # further cells of a basket a row tell nothing new
_VALUES_SHOWN = 3
_LONGEST_VALUE = 24
_CALLS = {
    "one item a row": "`transaction_column=...` `item_column=...`",
    "a whole basket in a cell": "`item_column=...`, perhaps with `item_separator=...`",
    "a column for each item": "`layout='onehot'`, perhaps with `missing=...` for the absent",
    "column=value items": "`layout='table'`",
    "a basket a row": "`layout='baskets'`",
}
_CALLS_FOR_SEQUENCES = {
    "one item a row": "`customer_column=...` `time_column=...` `item_column=...`",
    "a sequence in a cell": "`layout='sequences'` `item_column=...` `item_separator=...`",
    "a sequence a row": "`layout='sequences'`",
}


def columns_and_calls(sample: Sample, settings: Settings) -> str:
    """A line for each column, and a line for each layout."""
    plan = find_header(sample, Settings(header=settings.header is not False), None)
    rows = list(sample.below(replace(plan, header=None)).values())
    width = max([len(plan.names), *map(len, rows)])
    shown = min(width, max(min(len(plan.names), _MOST_COLUMNS), _MOST_UNNAMED))
    top = "name" if sample.names is not None else "top cell"
    table = [["column", top, "distinct", "such as"]]
    for at in range(shown):
        name = repr(plan.names[at]) if plan.named and at < len(plan.names) else ""
        values = Counter(filter(None, column_of(rows, at)))
        examples = ", ".join(_cut(value) for value in list(values)[:_VALUES_SHOWN])
        table.append([str(at + 1), name, f"{len(values):,}", examples])
    names = max(len(row[1]) for row in table)
    lines = [f"  {at:>6}  {name:{names}}  {count:>8}  {some}" for at, name, count, some in table]
    if shown < width:
        lines.append(f"  and {width - shown:,} more columns")
    calls = _CALLS_FOR_SEQUENCES if settings.layout == "sequences" else _CALLS
    purposes = max(map(len, calls))
    return "\n".join(
        [
            f"In the {'' if sample.whole else 'first '}{len(rows):,} rows:",
            *map(str.rstrip, lines),
            "Say how the rows hold baskets:",
            *(f"  {purpose:{purposes}}  {call}" for purpose, call in calls.items()),
            "`drop_columns=...` leaves out a column of ids, and `check=False` reads all as it is.",
        ]
    )


def _cut(value: str) -> str:
    return repr(value if len(value) <= _LONGEST_VALUE else value[: _LONGEST_VALUE - 3] + "...")
