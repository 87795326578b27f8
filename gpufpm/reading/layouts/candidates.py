"""The ways in which a table might be meant, likeliest first. Each is tried before it is advised."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gpufpm.options.reading import DEFAULT_MAX_VALUES, Settings
from gpufpm.reading.doubts import Cure, one_or_list, show
from gpufpm.reading.layouts.baskets import holds_baskets
from gpufpm.reading.layouts.headers import find_header, header_vote, wanted_names
from gpufpm.reading.layouts.onehot import presence
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.patterns import (
    MANY_ROWS,
    column_of,
    counts_rows,
    in_blocks,
    is_number,
    whole_numbers,
)
from gpufpm.reading.sources.grid import Sample

_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}([ T][\d:.]+)?")
_KEYS_TRIED = 3

Cells = dict[int, list[str]]
"""The columns that may hold items, by position."""


def other_readings(sample: Sample, settings: Settings) -> Iterator[Cure]:
    first, *below = sample.rows.values() or [[]]
    named = settings.header
    if named is None and sample.names is None:
        top = find_header(sample, replace(settings, header=True), None)
        first, below = list(map(str, top.names)), list(sample.below(top).values())
        named = bool(wanted_names(settings)) or header_vote(first, below) is not False
    plan = find_header(sample, replace(settings, header=named), None)
    rows = sample.below(plan).values()
    cells = {at: column_of(rows, at) for at in plan.items}
    lists = [at for at in cells if at in sample.list_columns or holds_baskets(cells[at])]
    whole = [
        Cure("for a whole basket in a cell", {"item_column": plan.reference(at)})
        for at in reversed(lists)
    ]
    long, table = list(_as_long(cells, plan, settings)), _as_table(cells, plan)
    records = len(cells) > 4 and not any(map(in_blocks, cells.values())) and not _dates(cells)
    for cure in (
        *whole,
        *_as_onehot(cells, plan),
        *([table, *long] if records else [*long, table]),
    ):
        if named is not False:
            yield cure
        if named is not None and settings.header is None:
            yield cure._replace(options={**cure.options, "header": named})
        elif named is False:
            yield cure


def _as_onehot(cells: Cells, plan: Plan) -> Iterator[Cure]:
    """Flags are the values that most columns share, whatever they are called."""
    spread = Counter(cell for column in cells.values() for cell in set(column))
    counts = Counter(cell for column in cells.values() for cell in column)
    pair = [cell for cell, _ in counts.most_common(2) if 2 * spread[cell] > len(cells)]
    words = [cell for cell in pair if presence(cell, True) is None and not is_number(cell)]
    absent = words[:1] if words == pair and len(pair) == 2 else []
    others = []
    for at, column in cells.items():
        held = Counter(column)
        gaps = sum(count for cell, count in held.items() if presence(cell, True) is False)
        odd = [cell for cell in held if presence(cell, 4 * gaps >= len(column)) is None]
        odd = [cell for cell in odd if cell not in words]
        if MANY_ROWS * sum(map(held.__getitem__, odd)) > len(column) or (
            column[2:] and counts_rows(column)
        ):
            others.append(at)
        else:
            absent += [cell for cell in odd if presence(cell, True) is None]
    if 2 * len(others) < len(cells):
        meaning = f" in which {show(list(dict.fromkeys(absent)))} means absent" if absent else ""
        options = {"layout": "onehot", **plan.lacking(absent), **plan.dropping(others)}
        yield Cure(f"for a column for each item{meaning}", options)


def _as_long(cells: Cells, plan: Plan, settings: Settings) -> Iterator[Cure]:
    """A key repeats, best in blocks. With a date, a customer's number is the key of a visit."""
    named = [] if settings.item_column is None else [plan.find(settings.item_column, "item_column")]
    distinct = {at: len(set(column)) for at, column in cells.items() if at not in named}
    rows, dates = max(map(len, cells.values()), default=0), _dates(cells)

    def as_key(at: int) -> tuple[Any, ...]:
        blocks, numbered = in_blocks(cells[at]), bool(whole_numbers(set(cells[at])))
        many = distinct[at] * (1.2 if numbered else 1)
        return blocks, at not in dates, many if blocks or len(cells) > 2 else -at

    keys = [at for at, count in distinct.items() if count < rows or rows < 3]
    for key in sorted(keys, key=as_key, reverse=True)[:_KEYS_TRIED]:
        pairs = [[key, at] for at in cells if _groups(cells, [key, at]) > distinct[key] * 1.01]
        visits = [pair for pair in pairs if pair[1] in dates]
        runs = [
            pair
            for pair in pairs
            if in_blocks(list(zip(*map(cells.__getitem__, pair), strict=True)))
        ]
        for columns in [*visits[:1], [key], *runs[:1]]:
            if rest := named or [at for at in cells if at not in columns]:
                item = max(rest, key=lambda at: _as_item(cells, columns, at))
                options = {"transaction_column": one_or_list(list(map(plan.reference, columns)))}
                yield Cure("for one item a row", {**options, "item_column": plan.reference(item)})


def _as_item(cells: Cells, key: Sequence[int], at: int) -> tuple[Any, ...]:
    """An item varies within a basket and comes back in others. A name says more than a code."""
    values, baskets = set(cells[at]), _groups(cells, key)
    varies = _groups(cells, [*key, at]) - baskets >= 0.6 * (len(cells[at]) - baskets)
    worded = 2 * sum(cell[:1].isalpha() for cell in values) > len(values)
    amounts = any(is_number(cell) and not cell.isdigit() for cell in values)
    return varies, len(values) < len(cells[at]), worded, not amounts, len(values)


def _groups(cells: Cells, columns: Sequence[int]) -> int:
    return len(set(zip(*map(cells.__getitem__, columns), strict=True)))


def _dates(cells: Cells) -> list[int]:
    return [at for at, column in cells.items() if all(map(_DATE.fullmatch, column))]


def _as_table(cells: Cells, plan: Plan) -> Cure:
    values = {at: set(column) - {""} for at, column in cells.items()}
    unique = [at for at in cells if len(values[at]) == len(cells[at]) >= MANY_ROWS]
    crowded = [at for at in cells if len(values[at]) > DEFAULT_MAX_VALUES and at not in unique]
    bins = {plan.reference(at): 5 for at in crowded if all(map(is_number, values[at] - {"?"}))}
    dropping = plan.dropping([*unique, *(at for at in crowded if plan.reference(at) not in bins)])
    options = {"layout": "table", **dropping, **({"bins": bins} if bins else {})}
    return Cure("for column=value items", options)
