"""From the first rows and the options to a plan. Whatever stays in doubt is an error."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import eq

from gpufpm.errors import GpufpmWarning, InputError
from gpufpm.reading import clues
from gpufpm.reading.advice import long_options, reference, stray_row, unclear_layout
from gpufpm.reading.flags import is_plain_flag, presence
from gpufpm.reading.headers import Table, basket_table, column_table
from gpufpm.reading.plan import Head, Plan, Row, column_of, find_column, show, trim_row
from gpufpm.reading.separators import find_item_separator, holds_baskets
from gpufpm.reading.settings import Settings

_MISSING_IN_TABLES = ("?",)


def resolve(head: Head, settings: Settings) -> Plan:
    layout = settings.layout or _implied_layout(settings)
    if layout != "table":
        settings.forbid("any layout but 'table'", "bins", "max_values")
    if not head.rows and not head.names:
        return Plan("baskets")
    if layout in ("onehot", "table"):
        subject = f"the {layout!r} layout"
        settings.forbid(subject, "transaction_column", "item_column", "item_separator")
        table = column_table(head, settings, layout)
        plan = (_plan_onehot if layout == "onehot" else _plan_table)(table, settings)
        if lists := sorted(set(plan.items) & set(head.list_columns)):
            name = table.names[lists[0]]
            raise InputError(f"column {name!r} holds lists; {_drop(table, plan, lists)}")
        return plan
    if layout == "long" or settings.item_column is not None or head.list_columns:
        return _plan_item_column(head, settings, layout)
    settings.forbid("baskets without `item_column`", "item_separator", "transaction_column")
    return (settings.layout is None and _plain_onehot(head, settings)) or _plan_rows(head, settings)


def _implied_layout(settings: Settings) -> str | None:
    if settings.transaction_column:
        return "long"
    return "table" if settings.bins or settings.max_values is not None else None


def _new_plan(layout: str, table: Table, settings: Settings) -> Plan:
    dropped = {find_column(each, table.names, "drop_columns") for each in settings.drop_columns}
    if table.named and table.names and clues.is_index_name(table.names[0]):
        dropped.add(0)
    items = tuple(column for column in range(len(table.names)) if column not in dropped)
    return Plan(
        layout,
        table.names,
        table.header,
        table.start,
        items=items,
        dropped=tuple(sorted(dropped)),
        missing=settings.missing or (),
    )


def _plan_item_column(head: Head, settings: Settings, layout: str | None) -> Plan:
    """The long layout, or a whole basket in each cell of one column."""
    table = column_table(head, settings, layout)
    plan = _new_plan(layout or "baskets", table, settings)
    names = table.names
    keys = tuple(
        find_column(key, names, "transaction_column") for key in settings.transaction_column
    )
    others = [column for column in plan.items if column not in keys]
    candidates = [column for column in others if column in head.list_columns] or others
    if settings.item_column is not None:
        candidates = [find_column(settings.item_column, names, "item_column")]
    if len(candidates) != 1 or (layout == "long" and not keys):
        raise _needs_columns(table, "name the columns to read")
    (item,) = candidates
    if item in keys:
        raise InputError(f"column {names[item]!r} is both `item_column` and `transaction_column`")

    plan = replace(plan, keys=keys, items=(item,), item_separator=settings.item_separator)
    if plan.item_separator or item in head.list_columns or not table.rows:
        return plan
    return replace(plan, item_separator=_item_separator(table, plan, settings.layout))


def _item_separator(table: Table, plan: Plan, stated_layout: str | None) -> str | None:
    name, cells = table.names[plan.items[0]], column_of(table.rows, plan.items[0])
    if plan.layout == "long":
        keys = set(zip(*(column_of(table.rows, key) for key in plan.keys), strict=True))
        if not stated_layout and len(keys) == len(cells) and holds_baskets(cells):
            raise InputError(
                f"column {name!r} seems to hold whole baskets; give `layout='baskets'` to split "
                "its cells, or `layout='long'` if each is one item"
            )
        return None
    if stated_layout or len(table.names) == 1:
        return find_item_separator(cells) or ","
    plausible = holds_baskets(cells) or clues.all_numbers(cells)
    if plausible and (separator := find_item_separator(cells)):
        return separator
    raise _needs_columns(table, f"column {name!r} seems to hold single items")


def _needs_columns(table: Table, problem: str) -> InputError:
    columns = [column_of(table.rows, column) for column in range(len(table.names))]
    return InputError(
        f"{problem}: the columns are {show(table.names)}. For one item a row, give "
        f"{long_options(table.names, columns)}; for a whole basket in a cell, `layout='baskets'` "
        "and `item_column`"
    )


def _drop(table: Table, plan: Plan, columns: Sequence[int]) -> str:
    wanted = [reference(table.names, column) for column in sorted({*plan.dropped, *columns})]
    return f"give `drop_columns={wanted[0] if len(wanted) == 1 else wanted!r}`"


def _plan_onehot(table: Table, settings: Settings) -> Plan:
    plan = _new_plan("onehot", table, settings)
    for column in sorted({*plan.items[:2], *plan.items[-1:]}):
        if held := _not_flags(table, plan, column):
            name = table.names[column]
            raise InputError(f"column {name!r} holds {held}; {_drop(table, plan, [column])}")
    return replace(plan, quantities=settings.layout == "onehot")


def _not_flags(table: Table, plan: Plan, column: int) -> str | None:
    """What a column of numbers holds, if not quantities of an item."""
    cells = column_of(table.rows, column)
    numbers = clues.whole_numbers(cells)
    if column == len(table.names) - 1 and clues.is_total(table.names[column]):
        return "totals"
    if clues.is_id_name(table.names[column]) and len(set(cells)) == len(cells) > 1:
        return "ids"
    if max(numbers, default=0) < 2:
        return None
    if clues.is_id_name(table.names[column]) or (len(cells) > 2 and clues.counts_rows(cells)):
        return "ids"
    others = set(plan.items) - {column}
    sizes = (
        sum(bool(presence(cell, True)) for at, cell in enumerate(row) if at in others)
        for row in table.rows
    )
    return "the number of items in each row" if all(map(eq, numbers, sizes)) else None


def _plan_table(table: Table, settings: Settings) -> Plan:
    plan = _new_plan("table", table, settings)
    binned = {find_column(column, table.names, "bins") for column in settings.bins}
    for name, count in Counter(table.names[column] for column in plan.items).items():
        if count > 1 and name != "":
            raise InputError(f"{count} columns are named {name!r}; give `drop_columns` a number")
    for column in set(plan.items[:1]) - binned:
        cells = column_of(table.rows, column)
        named_id = clues.is_id_name(table.names[column]) and len(set(cells)) == len(cells) > 1
        if named_id or (len(cells) > 3 and clues.counts_rows(cells)):
            _warn(f"column {table.names[column]!r} seems to hold ids", _drop(table, plan, [column]))
    missing = _MISSING_IN_TABLES if settings.missing is None else settings.missing
    return replace(plan, missing=missing)


def _plan_rows(head: Head, settings: Settings) -> Plan:
    """A basket a row."""
    table = basket_table(head, settings)
    plan = _new_plan("baskets", table, settings)
    kept, missing = set(plan.items), set(map(str, plan.missing))
    rows = [
        trim_row("" if cell in missing else cell for at, cell in enumerate(row) if at in kept)
        for row in table.rows
    ]
    top_is_known = table.named or settings.header is False
    stray = 0 if top_is_known else clues.stray_top_rows(rows, table.lines)

    if settings.layout is None:
        _refuse_joined_or_padded(table, rows, stray)

    foreign = clues.foreign_column(rows[stray:])
    if table.named and plan.items and clues.is_id_name(table.names[plan.items[0]]):
        foreign = 0, "ids"
    if settings.layout is None and _may_be_table(table, rows, stray, foreign is not None):
        raise _unclear(head, settings)
    if stray:
        raise stray_row(table.lines[stray - 1], table.rows[stray - 1])
    if foreign and foreign[0] < 0:
        problem = f"the last cell of each row seems to be {foreign[1]}; remove it"
        if settings.layout is None:
            raise InputError(f"{problem}, or give `layout='baskets'` if it is an item")
        warnings.warn(problem, GpufpmWarning, 2)
    elif foreign:
        column, held = plan.items[foreign[0]], foreign[1]
        problem = f"column {table.names[column]!r} seems to hold {held}"
        cure = _drop(table, plan, [column])
        if settings.layout is None:
            raise InputError(f"{problem}; {cure}, or `layout='baskets'` if they are items")
        _warn(problem, cure)
    if head.names is None:
        return replace(plan, items=())
    if (
        plan.items
        and all(any(name in row for row in rows) for name in head.names[:3])
        and clues.numbered_stem(head.names) is None
    ):
        warnings.warn(
            "the column names are items too: was a basket read as the header?", GpufpmWarning, 2
        )
    return plan


def _refuse_joined_or_padded(table: Table, rows: list[Row], titles: int) -> None:
    if len(table.names) == 1 and not (titles or table.named) and holds_baskets(column_of(rows, 0)):
        raise InputError(
            "each line is one cell, which seems to hold a whole basket; give `item_column=1` "
            "`header=False`, or `layout='baskets'` if each line is one item"
        )
    if filler := clues.filler(rows[titles:]):
        raise InputError(
            f"the rows seem to be padded with {filler!r}; give `missing={filler!r}`, or `layout` "
            "if it is a value"
        )


def _may_be_table(table: Table, rows: list[Row], stray: int, has_ids: bool) -> bool:
    if table.named and clues.numbered_stem(table.names) is None and table.header is None:
        return True
    body = rows[stray:]
    even = len(set(map(len, body))) == 1 and len(body[0]) > 1
    if has_ids and not even and not clues.mostly_flags(body):
        return False
    if even and not table.named and len(body) > 1:
        unshared = set(body[0]).isdisjoint(cell for row in body[1:] for cell in row)
        if unshared or has_ids or (stray and len(rows[stray - 1]) == len(body[0])):
            return True
    return clues.mostly_flags(body) or clues.looks_like_table(body)


def _unclear(head: Head, settings: Settings) -> InputError:
    table = column_table(head, replace(settings, header=True), None)
    named = head.names is not None or settings.header
    if named is None:
        named = clues.header_vote(list(map(str, table.names)), table.rows) is not False
    return unclear_layout(table.names, table.rows, bool(named))


def _plain_onehot(head: Head, settings: Settings) -> Plan | None:
    """The plan for a header above nothing but plain flags."""
    if settings.header is False:
        return None
    table = column_table(head, replace(settings, header=True), None)
    if head.names is None and (not table.rows or all(map(is_plain_flag, table.header or ()))):
        return None
    if any(len(row) > len(table.names) for row in table.rows):
        return None
    plan = _new_plan("onehot", table, settings)
    dropped, missing = set(plan.dropped), set(map(str, plan.missing))
    for row in table.rows:
        cells = {cell for at, cell in enumerate(row) if at not in dropped}
        if not all(map(is_plain_flag, cells - missing)):
            return None
    has_ids = plan.items and _not_flags(table, plan, plan.items[0])
    return None if has_ids else plan


def _warn(problem: str, cure: str) -> None:
    warnings.warn(f"{problem}, which are read as items; to leave it out, {cure}", GpufpmWarning, 2)
