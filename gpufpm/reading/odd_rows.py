"""Rows that are no data: titles, repeated headers and totals."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, filterfalse, takewhile

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array
from gpufpm.reading.batches import Batch, Rows
from gpufpm.reading.layouts.baskets import basket_entries
from gpufpm.reading.layouts.onehot import is_flag
from gpufpm.reading.messages import AS_TYPED, show
from gpufpm.reading.numbers import number_in
from gpufpm.reading.patterns import (
    FEW_ROWS,
    MANY_ROWS,
    WORDS_FOR_NO_KEY,
    WORDS_FOR_TOTAL,
    Row,
    column_of,
    has_digit,
    is_number,
    key_shape,
    kind_of,
    stands_out,
    trim_row,
)
from gpufpm.reading.plan import Plan
from gpufpm.reading.preview import Preview

_LAST_ROWS = 8
_ROWS_THAT_SHOW_A_LEAST_LENGTH = 90  # nearly all of the smallest sample
_ROUNDING = 0.005  # a total of prices is exact to the cent
# A row of new items is odd if its chance is below these: by what else sets it apart.
_CHANCE_IF_OTHER_KIND = 0.06
_CHANCE_IF_ALL_ITEMS_RECUR = 0.025
_CHANCE_IF_ALIKE = 1e-3
# What sets a title apart from items, each with the number of labels presumed to have it too.
_TRAITS = {r"\d": 0.05, r":": 0.05, r"^[^\w]": 0.05, r"^[A-Z\u00c0-\u00de\u0410-\u042f]": 0.5}


def require_usual_first_row(seen: Preview) -> None:
    plan = seen.plan
    if not plan.ragged:
        if seen.rows and _is_odd_record(seen.rows[0], seen.rows[1:], plan):
            way = f"`skip_rows={seen.lines[0]}`"
            if seen.sample.names is None and plan.named:
                way += " `header=False` and the columns by number"
            raise InputError(
                f"{seen.quote(0)} is unlike the rows below it; if it holds units, names or totals, "
                f"remove it or give {way}; or give {AS_TYPED}"
            )
    elif plan.header is None and seen.settings.header is not False and (top := _odd_top(seen)):
        raise InputError(
            f"{seen.quote(top - 1)} looks like a title, a comment or a header; give "
            f"`skip_rows={seen.lines[top - 1]}` to leave it out, or {AS_TYPED}"
        )


def _odd_top(seen: Preview) -> int:
    """How many baskets at the top look like a title or a header."""
    rows, lines, width = seen.baskets, seen.lines, len(seen.plan.names)
    if len(rows) < 3:
        return 0
    numbered = rows[0] == list(map(str, range(width))) and seen.counts["0"] == 1
    if numbered and seen.sample.holds == "anything" and (width > 3 or len(rows) > MANY_ROWS):
        return 1  # as pandas names columns
    comments = sum(1 for _ in takewhile(_is_comment, rows))
    if comments and rows[comments:] and not any(map(_is_comment, rows[comments:])):
        return comments
    words = ([cell for cell in row if cell and not is_number(cell)] for row in rows[:MANY_ROWS])
    lonely = (row and all(seen.counts[word] == 1 for word in row) for row in words)
    top = sum(1 for _ in takewhile(bool, lonely))
    gaps = [at for at in range(1, len(lines)) if lines[at] > lines[at - 1] + 1]
    if len(gaps) == 1 and gaps[0] <= top and gaps[0] + 1 < len(rows) and seen.undecided:
        return gaps[0]
    others = rows[top : -1 if rows[top + FEW_ROWS :] else None]  # the last may be a total
    return top if _are_odd(rows[:top], others, first=True) else 0


def _is_comment(row: Row) -> bool:
    """A hashtag has no blank after its mark."""
    return bool(row) and row[0].split(" ")[0] in ("#", "##", "%", "//", "--")


def _are_odd(rows: Sequence[Row], others: Sequence[Row], first: bool) -> bool:
    """Whether baskets are new in a way that the other rows make unlikely."""
    counts, cells = Counter(filter(None, chain(*others))), set(filter(None, chain(*rows)))
    words = set(filterfalse(is_number, cells)) or (() if any(map(has_digit, counts)) else cells)
    known = {label.lower() for label in counts}
    if not words or not counts or any(word.lower() in known for word in words):
        return False
    kinds = set(map(kind_of, counts))
    if kinds == {"number"}:
        return len(others) > 1
    if len(others) < 5:
        return False
    if len(words) == 1 and min(words).lower().rstrip(":") in WORDS_FOR_TOTAL:
        return True
    if len(cells) == 1 and _are_all_longer(others):
        return True
    new_kinds = set(map(kind_of, cells)) - kinds
    if "number" in new_kinds or (new_kinds & {"code", "marked"} and len(kinds) == 1):
        return len(counts) >= 5
    # Items are new in about as many of their cells as there are items that occur once.
    singles = list(counts.values()).count(1)
    chance = ((singles + 1) / (counts.total() + 1)) ** len(words)
    lonely = sum(all(counts[cell] <= 1 for cell in row) for row in others if row)
    if lonely:  # other baskets hold nothing but new items too
        return max(chance, lonely / len(others)) * _rarity(cells, counts) < _CHANCE_IF_ALIKE
    if (rarity := _rarity(cells, counts)) < 1 and chance * rarity < _CHANCE_IF_ALIKE:
        return True
    if new_kinds or max(map(len, cells)) > 2 * max(map(len, counts)):
        return chance < _CHANCE_IF_OTHER_KIND
    return first and chance < (_CHANCE_IF_ALIKE if singles else _CHANCE_IF_ALL_ITEMS_RECUR)


def _are_all_longer(rows: Sequence[Row]) -> bool:
    """Whether so many baskets have several items that one with a single item stands out."""
    return len(rows) >= _ROWS_THAT_SHOW_A_LEAST_LENGTH and all(len(row) != 1 for row in rows)


def _rarity(cells: Collection[str], labels: Collection[str]) -> float:
    """The share of the labels that have the rarest trait of these cells."""
    shares = [1.0]
    for trait, presumed in _TRAITS.items():
        has_trait = re.compile(trait).search
        if any(map(has_trait, cells)):
            shares.append((sum(map(bool, map(has_trait, labels))) + presumed) / len(labels))
    return min(shares)


def _is_odd_record(row: Row, others: Sequence[Row], plan: Plan) -> bool:
    """Whether a row has amounts among flags, or opens with a word among numbers and is all new."""
    missing = {"", *map(str, plan.missing)}
    cells = {at: row[at] for at in plan.used if at < len(row) and row[at] not in missing}
    if len(others) < FEW_ROWS or not cells:
        return False
    if plan.layout == "onehot":
        amounts = [at for at in plan.items if number_in(cells.get(at, "")) not in (0, 1)]
        rest = (cell for at in amounts for cell in set(column_of(others, at)) - missing)
        return 2 * len(amounts) > len(plan.items) > 2 and all(map(is_flag, rest))
    columns = {at: set(column_of(others, at)) - missing for at in cells}
    if any(cell in columns[at] and not is_number(cell) for at, cell in cells.items()):
        return False
    if plan.keys:
        if plan.items[0] not in cells:  # a subtotal is left out
            return False
        key, shapes = (
            cells.get(plan.keys[0], ""),
            set(map(key_shape, column_of(others, plan.keys[0]))),
        )
        if all(digits for digits, _ in shapes) and _is_other_kind(key, shapes):
            return True
        telling = list(plan.keys)
    elif plan.in_one_column or any(map(has_digit, cells.values())):
        telling = list(plan.used[:1])
    else:
        telling = list(cells)
    words = (at for at in telling if at in cells and cells[at] not in WORDS_FOR_NO_KEY)
    return any(stands_out(cells[at], columns[at]) for at in words)


def require_width(batch: Batch, plan: Plan) -> None:
    """Refuse a row of a table that lacks a needed cell, or has one beyond the last column."""
    if plan.ragged or not isinstance(batch, Rows) or batch.lines is None:
        return
    lengths, width = batch.entries.rows.lengths, len(plan.names)
    suspects = batch.take(np.flatnonzero((lengths > width) | (lengths <= plan.needed[-1])))
    for line, row in zip(np.asarray(suspects.lines), suspects.texts(), strict=True):
        if any(row[width:]) or (any(row) and len(row) < width):
            raise InputError(
                f"line {line} ({show(row)}) has {len(row)} cells where the table has {width}; "
                "quote any cell that holds the separator, or give `skip_footer` for a footer"
            )


def strays(batch: Batch, plan: Plan) -> Iterator[tuple[Array, str]]:
    """Rows anywhere in a batch that are to be left out, with what they are."""
    if plan.header and (compared := [at for at in plan.used if at < len(plan.header)]):
        probe = plan.items[0] if plan.in_one_column else compared[-1]
        rows = _rows_with(batch, probe, column_of([plan.header], probe)[0])
        if len(rows):
            if isinstance(batch, Rows) and not plan.keys:
                compared = list(range(len(plan.header)))
            texts = batch.take(rows).texts()
            for at in compared:
                equal = np.array(column_of(texts, at), object) == plan.header[at]
                rows, texts = rows[equal], [texts[each] for each in np.flatnonzero(equal)]
            yield rows, "repeats the header"
    if plan.key_shapes and not batch.column(plan.items[0]).holds_lists:
        rows = _rows_with(batch, plan.items[0], "")
        if len(rows):
            keys = batch.column(plan.keys[0]).take(rows).coded()
            odd = np.array([_is_other_kind(key, plan.key_shapes) for key in keys.value_texts])
            yield rows[odd[keys.codes]], "has no item, and a key of another kind"


def _is_other_kind(key: str, shapes: Collection[tuple[bool, int]]) -> bool:
    """Whether a key has more words than any other, or lacks the digits that all others have."""
    digits, words = key_shape(key)
    if not key or key in WORDS_FOR_NO_KEY:
        return False
    if all(has_digits for has_digits, _ in shapes):
        return not digits or words > max(most for _, most in shapes)
    return len(shapes) == 1 and words > min(shapes)[1]


def _rows_with(batch: Batch, column: int, text: str) -> Array:
    coded = batch.column(column).coded()
    if text not in coded.value_texts:
        return np.empty(0, np.int64)
    return np.flatnonzero((np.array(coded.value_texts, object) == text)[coded.codes])


def require_usual_last_row(seen: Preview, batch: Batch) -> None:
    """`batch` is the last of its source."""
    plan, whole = seen.plan, seen.sample.whole
    final = isinstance(batch, Rows) and batch.final
    if not seen.rows or seen.is_list or (final and is_number(seen.rows[len(seen.rows) // 2][0])):
        return
    tail = batch.take(np.arange(max(len(batch) - _LAST_ROWS, 0), len(batch)))
    filled = list(filter(None, map(trim_row, tail.texts())))
    if not filled:
        return
    row = sorted(set(filled[-1])) if final else filled[-1]  # a kernel keeps no order or repeats
    others = seen.rows[: -1 if whole else None]
    if plan.layout == "baskets":
        items = list(filter(None, basket_entries(tail, plan).texts()))
        above = seen.baskets[1 : -1 if whole else None]  # the first may be a title
        odd = _are_odd(items[-1:], above, False) or _are_odd(items[-2:], above[:-1], False)
        odd = odd or (
            plan.in_one_column and not any(row[plan.items[0] :]) and _is_named(row, others)
        )
    else:
        odd = _is_odd_record(row, others, plan) or _is_total(row, others, plan, whole)
    if odd:
        if whole and all(cell in ("", own) for cell, own in zip(row, seen.rows[-1], strict=False)):
            row = seen.rows[-1]  # with the columns that are not fetched
        raise InputError(
            f"the last row ({show(row)}) is unlike the rows above; give "
            f"`skip_footer={(seen.settings.skip_footer or 0) + 1}` if it is a total or a note, "
            f"or {AS_TYPED}"
        )


def _is_named(row: Row, others: Sequence[Row]) -> bool:
    """Whether a row opens with a word where the others have their numbers."""
    return len(others) >= FEW_ROWS and stands_out(row[0], column_of(others, 0))


def _is_total(row: Row, others: Sequence[Row], plan: Plan, whole: bool) -> bool:
    """Whether the last row of a one-hot table or one of categories sums the others."""
    if plan.layout == "table":
        words = [at for at in plan.items if at < len(row) and row[at] and not is_number(row[at])]
        if len(others) < FEW_ROWS or any(row[at] in column_of(others, at) for at in words):
            return False
        if not whole and not words:
            return False
        summed = _sums(row, others, plan.items, whole)
        return any(number_in(row[at]) > max(map(number_in, column_of(others, at))) for at in summed)
    if plan.layout != "onehot" or len(others) < (6 if 0 in plan.items else 3):
        return False
    if all(number_in(cell) <= 1 for cell in {row[at] for at in plan.items if at < len(row)}):
        return False
    held = {at for at in plan.items if any(map(number_in, set(column_of(others, at))))}
    return bool(held) and held <= {*_sums(row, others, plan.items, whole)}


def _sums(row: Row, others: Sequence[Row], columns: Sequence[int], whole: bool) -> list[int]:
    """The columns in which a row holds the sum of others, or more if they are a part."""
    found = []
    for at in columns:
        if at < len(row) and (number := number_in(row[at])) > 0:
            cells = Counter(column_of(others, at))
            total = sum(number_in(cell) * count for cell, count in cells.items())
            if total and number - total > -_ROUNDING and (number - total < _ROUNDING or not whole):
                found.append(at)
    return found
