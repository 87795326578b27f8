"""Errors for data whose layout is in doubt, with the options that would read it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from itertools import filterfalse

from gpufpm.errors import InputError
from gpufpm.reading.clues import MANY_ROWS, is_id_name, is_index_name, is_number, numbered_stem
from gpufpm.reading.flags import is_plain_flag, presence
from gpufpm.reading.plan import Row, column_of, fold, show
from gpufpm.reading.separators import holds_baskets

# Patterns for column names, best first.
_BASKET_NAMES = ("trans|txn|^tid$", "invoice|receipt|ticket|bill", "order|basket|cart|session")
_PERSON_NAMES = ("member|customer|user|client",)
_ITEM_NAMES = ("descr", "(item|product|article).*name", "item|product|article|sku")


def reference(names: Sequence[Hashable], column: int) -> Hashable:
    """How an option would point at a column."""
    name = names[column]
    return name if name != "" and list(names).count(name) == 1 else column + 1


def stray_row(line: int, row: Row) -> InputError:
    return InputError(
        f"line {line} ({show(row)}) looks like a title or a header; give `skip_rows={line}`, or "
        "`header=False` if it is a basket"
    )


def unclear_layout(names: Sequence[Hashable], rows: Sequence[Row], named: bool) -> InputError:
    """`names` is the first row. Unless `named`, it may be data."""
    columns = [column_of(rows, column) for column in range(len(names))]
    if named:
        subject, header = f"the columns are {show(names)}", ""
    else:
        subject, header = f"the first row is {show(names)}", " `header=False`"
        names = range(1, len(names) + 1)

    if named and (odd := _odd_flag(names, columns)):
        name, cell = odd
        cure = "" if presence(cell, quantities=True) is not None else f" `missing={cell!r}`"
        meaning = "a quantity" if presence(cell, quantities=True) else "no value"
        return InputError(
            f"column {name!r} holds {cell!r} among zeros and ones; correct it, or give "
            f"`layout='onehot'`{cure} if it is {meaning}"
        )
    flags = [
        _holds_flags(cells) and not is_id_name(name)
        for name, cells in zip(names, columns, strict=True)
    ]
    others = [reference(names, column) for column, flag in enumerate(flags) if not flag]
    joined = [column for column, cells in enumerate(columns) if holds_baskets(cells)]
    if joined:
        item = reference(names, joined[-1])
        best = f"a whole basket in a cell, give `item_column={item!r}`{header}"
    elif sum(flags) > len(others):
        drop = f" `drop_columns={_one_or_list(others)!r}`" if others else ""
        best = f"a column for each item, give `layout='onehot'`{drop}{header}"
    elif len(set(map(len, rows))) > 2 and header:
        best = "a label in front of each basket, give `drop_columns=1`"
    else:
        best = f"one item a row, give {long_options(names, columns)}{header}"
    basket_header = "" if named and numbered_stem(names) is not None else " `header=False`"
    return InputError(
        f"the layout is unclear: {subject}. For {best}; for column=value items, "
        f"`layout='table'`{header}; for a basket a row, `layout='baskets'`{basket_header}"
    )


def _odd_flag(
    names: Sequence[Hashable], columns: Sequence[Sequence[str]]
) -> tuple[Hashable, str] | None:
    """The column and the text of a rare cell that spoils a one-hot table."""
    odd = []
    for name, cells in zip(names, columns, strict=True):
        others = [] if is_index_name(name) else list(filterfalse(is_plain_flag, cells))
        if MANY_ROWS * len(others) > sum(map(bool, cells)):
            return None
        odd += [(name, cell) for cell in others]
    return odd[0] if odd else None


def _holds_flags(cells: Sequence[str]) -> bool:
    """Whether a column holds flags, or quantities of which many are zero."""
    quantities = 4 * cells.count("0") >= len(cells)
    return all(presence(cell, quantities) is not None for cell in set(cells))


def long_options(names: Sequence[Hashable], columns: Sequence[Sequence[str]]) -> str:
    """The likeliest key and item columns."""
    everything = list(range(len(names)))
    undated = [column for column in everything if not re.search("date|time", fold(names[column]))]
    key = _best(names, undated, _BASKET_NAMES)
    keys = [key]
    if key is None:
        person = _best(names, undated, _PERSON_NAMES)
        keys = [0] if person is None else [person, _best(names, everything, ("date",))]
    rest = [column for column in everything if column not in keys] or everything
    item = _best(names, rest, _ITEM_NAMES)
    if item is None:
        texts = [column for column in rest if not all(map(is_number, columns[column]))]
        item = max(texts, key=lambda column: len(set(columns[column])), default=rest[0])
    wanted = _one_or_list([reference(names, key) for key in keys if key is not None])
    return f"`transaction_column={wanted!r}` `item_column={reference(names, item)!r}`"


def _best(names: Sequence[Hashable], among: Sequence[int], patterns: Sequence[str]) -> int | None:
    found = (at for pattern in patterns for at in among if re.search(pattern, fold(names[at])))
    return next(found, None)


def _one_or_list(references: list[Hashable]) -> object:
    return references[0] if len(references) == 1 else references
