"""What may be wrong with a reading. Each check looks at structure, so it works in any language."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, dropwhile

from gpufpm.reading import column_roles as roles
from gpufpm.reading.doubts import Cure, Doubt, show
from gpufpm.reading.layouts.baskets import holds_baskets
from gpufpm.reading.layouts.candidates import other_readings
from gpufpm.reading.layouts.headers import given_columns, names_column, wanted_names
from gpufpm.reading.layouts.onehot import is_plain_flag, presence
from gpufpm.reading.odd_rows import is_odd_record, odd_top_baskets
from gpufpm.reading.patterns import (
    MANY_ROWS,
    SEPARATORS,
    counts_rows,
    is_even,
    is_number,
    numbered_columns,
    stands_out,
)
from gpufpm.reading.preview import Preview

_AS_BASKETS = Cure("for a basket a row as it is", {"layout": "baskets"}, insists=True)
_MARK = re.compile(r"[^\w\s.'\u2019&%+/-]")
_WORD_MARKS = " \u3000/+&"  # these join words too, so they count only where a row is one label
_AMOUNT = re.compile(r"^\d{1,3} ?(x |[*\u00d7] ?)(?=\D)|(?<=\D)( x| ?[*\u00d7:=]) ?\d{1,3}$")
_OTHER_FORMATS = {
    r" -1 -2$": "SPMF sequences",
    r"^[\d ]+:\d+:[\d ]+$": "SPMF baskets with utilities",
    r" \d+:[\d.]+$": "items with their values",
    r" (\(\d+\)|#SUP: \d+)$": "itemsets with their counts",
}


def other_format(seen: Preview) -> Doubt | None:
    for form, what in _OTHER_FORMATS.items() if seen.sample.holds == "baskets" else ():
        if seen.rows and all(re.search(form, " ".join(row)) for row in seen.rows):
            return _unless_stated(seen, f"the rows, such as {seen.quote(0)}, seem to be {what}")
    return None


def filler(seen: Preview) -> Doubt | None:
    """A label that repeats at one end of rows of one length, or -1 at the end of each row."""
    baskets = [row for row in seen.baskets if row and seen.settings.missing != ()]
    for rows in (baskets, [row[::-1] for row in baskets]) if len(baskets) > 1 else ():
        ends = Counter(row[-1] for row in rows if row[2:] and row[-1] == row[-2] != "")
        label, doubled = max(ends.items(), key=lambda end: end[1], default=("-1", 0))
        pads = 8 * doubled > max(len(rows), 8) and is_even(rows) and len(seen.counts) > 2
        if (pads or all(row[-1] == label == "-1" for row in baskets)) and all(
            set(row[row.index(label) :]) == {label} for row in rows if label in row
        ):
            lacking = seen.plan.lacking([label])
            cures = [
                Cure("to leave it out", {**lacking, **more}) for more in ({}, _AS_BASKETS.options)
            ]
            return _unless_stated(seen, f"the rows seem to be padded with {label!r}", *cures)
    return None


def other_layout(seen: Preview) -> Doubt | None:
    """Rows that are a table."""
    plan, sample = seen.plan, seen.sample
    if not plan.ragged or seen.settings.layout:
        return None
    rows = list(dropwhile(lambda row: len(row) < 2, filter(None, seen.baskets)))
    loose = sample.holds == "baskets"
    named = sample.names and list(sample.names) != [0] and not numbered_columns(plan.names)
    flags = roles.are_flags(rows, strictly=loose)
    tabular = flags or roles.are_keyed(rows) or (not loose and roles.are_records(rows))
    if not (tabular or named or sample.holds == "numbers"):
        return None
    top = f"columns are {show(plan.names)}" if plan.named else f"first row is {show(seen.rows[0])}"
    if seen.undecided or (flags and all(map(is_plain_flag, seen.counts))):
        cures = chain(other_readings(sample, seen.settings), _dropping_ids(seen), [_AS_BASKETS])
        return Doubt(f"the layout is unclear: the {top}", cures, fatal=True)
    others = other_readings(sample, seen.settings) if flags else _long_readings(seen)
    return Doubt(f"the rows are read as baskets, but the {top}", others, needs_cure=True)


def columns_of_no_items(seen: Preview) -> Doubt | None:
    """A column that is unique, or runs in blocks, or counts its row's items."""
    plan = seen.plan
    if plan.in_one_column or not (found := _ids(seen) if plan.ragged else _id_attributes(seen)):
        return None
    at, held = max(found.items())
    if at < 0:
        return Doubt(f"the last cell, as in {seen.quote(0)}, seems to be {held}; remove it")
    problem = f"column {plan.reference(at)!r} seems to hold {held}, such as {seen.column(at)[0]!r}"
    return _unless_stated(seen, problem, Cure("to leave it out", plan.dropping(found)))


def titles(seen: Preview) -> Doubt | None:
    """The rows above a header."""
    sample = seen.sample
    if not (above := [line for line in sample.rows if line < seen.plan.start][:-1]):
        return None
    rows = f"{sample.unit} {above[0]} ({show(sample.rows[above[0]])})"
    rows += f" and {len(above) - 1} more" if above[1:] else ""
    cure = Cure("for no warning", {"skip_rows": above[-1]}, insists=True)
    return Doubt(f"left out {rows}, above the header", [cure])


def odd_first_rows(seen: Preview) -> Doubt | None:
    """Rows whose items occur nowhere else, or whose cells differ in kind from their columns."""
    if not seen.plan.ragged:
        odd = seen.rows and is_odd_record(seen.rows[0], seen.rows[1:], seen.plan)
        problem = "is unlike the rows below it; remove it if it holds units, names or totals"
        return Doubt(f"{seen.quote(0)} {problem}") if odd else None
    if (
        seen.plan.header is not None
        or seen.settings.header is False
        or not (top := odd_top_baskets(seen))
    ):
        return None
    cures = [
        Cure("to leave it out", {"skip_rows": seen.lines[top - 1]}, insists=True),
        Cure("for a basket", {"header": False}, insists=True),
    ]
    # Among the numbers of a FIMI file, a word cannot be read at all.
    fatal = seen.undecided and seen.sample.holds == "baskets"
    fatal &= all(map(is_number, chain(*seen.rows[top:])))
    outcome = "" if fatal else ", and is read as a basket"
    return Doubt(f"{seen.quote(top - 1)} looks like a title or a header{outcome}", cures, fatal)


def unsure_header(seen: Preview) -> Doubt | None:
    """Column names that may be a row of data."""
    plan, settings = seen.plan, seen.settings
    if not plan.named or numbered_columns(plan.names) or 0 in plan.names:
        return None
    if seen.sample.names is not None:
        names = [str(plan.names[at]) for at in plan.items[:3]]
        parts = [part.strip() for name in names for part in name.split(plan.item_separator or "\n")]
        problem = f"the column names ({show(names)}) are items too: was a basket read as a header?"
        return Doubt(problem) if parts and all(part in seen.counts for part in parts) else None
    stated = not plan.in_one_column or settings.header or wanted_names(settings)
    if stated or any(
        names_column(str(name), seen.column(at)) for at, name in enumerate(plan.names)
    ):
        return None
    cures = [
        Cure("for data", {"header": False}, True),
        Cure("for a header", {"header": True}, True),
    ]
    return Doubt(f"the first row ({show(plan.names)}) is read as the header", cures)


def keys_that_group_nothing(seen: Preview) -> Doubt | None:
    plan = seen.plan
    if not plan.keys or plan.item_separator or seen.settings.layout or seen.sample.list_columns:
        return None
    if len(set(zip(*map(seen.column, plan.keys), strict=True))) < len(seen.rows):
        return None
    key, item = plan.reference(plan.keys[0]), plan.reference(plan.items[0])
    if holds_baskets(seen.column(plan.items[0])):
        single = Cure("for one item in each", {"layout": "long"}, insists=True)
        cures = [Cure("to split its cells", {"layout": "baskets"}), single]
        return Doubt(f"column {item!r} seems to hold whole baskets", cures, fatal=True)
    if len(seen.rows) < MANY_ROWS:
        return None
    problem = f"column {key!r} differs in each of the first rows, so it groups none of them"
    return Doubt(problem, _long_readings(seen), needs_cure=True)


def unsplit_labels(seen: Preview) -> Doubt | None:
    """Many labels that fall apart at one mark into pieces that other labels share."""
    plan, settings, labels = seen.plan, seen.settings, seen.counts
    worded = [] if settings.item_separator else [label for label in labels if not label.isalnum()]
    marks = Counter(mark for label in worded for mark in set(_MARK.findall(label)))
    single = all(len(row) < 2 for row in seen.baskets)
    if single and not (plan.keys or settings.separator or settings.layout):
        marks.update(mark for label in worded for mark in _WORD_MARKS if mark in label)
    for mark, count in marks.most_common(4):
        cut = {each: list(map(str.strip, each.split(mark))) for each in worded if mark in each}
        later = {piece for _, *rest in cut.values() for piece in rest if piece}
        later = later if single and mark not in ":=" else {*filter(str.isalpha, later)}
        qualifies = mark in "([" and any(map(str.isalpha, "".join(later)))  # as in "tea (green)"
        shared = [label for label, (stem, *_) in cut.items() if stem in later or stem in labels]
        if (
            len(shared) >= max(2, count / 2, len(labels) / (2 if mark in _WORD_MARKS else 5))
            and not qualifies
        ):
            lines = {"item_column": 1, "item_separator": mark, "header": False}
            ways = [{"item_separator": mark}, *([{"separator": mark}, lines] if single else [])]
            cures = [Cure("to split them", way) for way in ways if later & {*labels}]
            problem = f"seem to be several items, or an item with its values, unsplit at {mark!r}"
            return Doubt(f"labels such as {shared[0]!r} {problem}", cures)
    return None


def dressed_labels(seen: Preview) -> Doubt | None:
    """Labels with an amount, as `2x tea` beside `tea`, or in quotes, or that are mere letters."""
    labels = seen.counts
    bare = {label: stem for label in labels if (stem := _AMOUNT.sub("", label)) != label}
    stems = Counter(bare.values())
    # As a column of a table, a stem would be in most rows.
    rare = len(stems) > 3 and 2 * sum(labels[each] for each in bare) < len(stems) * len(
        seen.baskets
    )
    shared = [
        label
        for label, stem in bare.items()
        if stem in labels or (rare and stems[stem] > 1 and label[len(stem)] in ":=")
    ]
    if len(shared) >= max(3, len(labels) / 5) and not unsplit_labels(seen):
        return Doubt(f"labels such as {shared[0]!r} seem to be items with their quantities")
    if len(labels) > 1 and all(label[0] == label[-1] == "'" for label in labels):
        return Doubt(f"labels such as {next(iter(labels))!r} keep their quotes")
    if len(labels) > 3 and max(map(len, labels)) == 1 and (marks := labels.keys() & SEPARATORS):
        return Doubt(f"every item is one character, even {min(marks)!r}: was text left unsplit?")
    return None


def flags_as_categories(seen: Preview) -> Doubt | None:
    """ARFF is read as a table, in which the lack of an item is an item too."""
    plan = seen.plan
    if plan.layout != "table" or seen.settings.layout:
        return None
    values = {at: set(seen.column(at)) - {"?", ""} for at in plan.items}
    flags = [at for at in values if all(map(is_plain_flag, values[at]))]
    absent = [at for at in flags if not all(presence(cell, False) for cell in values[at])]
    if len(flags) < 0.8 * len(values) or not absent:
        return None
    options = {"layout": "onehot", **plan.dropping(values.keys() - flags)}
    problem = f"columns such as {plan.reference(absent[0])!r} hold flags; both values become items"
    return Doubt(problem, [Cure("for the items that are present", options)], needs_cure=True)


def column_numbers(seen: Preview) -> Doubt | None:
    """Numbers in the options, where the columns are themselves named 0, 1, 2."""
    settings, width = seen.settings, len(seen.plan.names)
    given = set(given_columns(settings))
    if not given or not given <= set(range(1, width)):
        return None
    if list(seen.sample.names or ()) != list(range(width)) or (
        seen.plan.named and not seen.plan.keys
    ):
        return None
    start, step = (0, -1) if seen.plan.named else (1, 1)
    options = {
        name: [column + step for column in value] if isinstance(value, tuple) else value + step
        for name in ("transaction_column", "item_column", "drop_columns")
        if (value := getattr(settings, name))
    }
    cures = [Cure(f"for the columns counted from {1 - start}", options)] if options else []
    return Doubt(f"the numbers of columns count from {start} here", cures, needs_cure=True)


CHECKS: tuple[Callable[[Preview], Doubt | None], ...] = (
    other_format,
    filler,
    other_layout,
    columns_of_no_items,
    titles,
    odd_first_rows,
    unsure_header,
    keys_that_group_nothing,
    unsplit_labels,
    dressed_labels,
    flags_as_categories,
    column_numbers,
    lambda seen: Doubt(seen.sample.remark) if seen.sample.remark else None,
)


def _unless_stated(seen: Preview, problem: str, *cures: Cure) -> Doubt:
    """A refusal, or a warning if the rows are known to be baskets."""
    fatal = seen.plan.ragged and seen.undecided
    return Doubt(problem, [*cures, _AS_BASKETS] if fatal else cures, fatal)


def _long_readings(seen: Preview) -> Iterator[Cure]:
    cures = other_readings(seen.sample, seen.settings)
    return (cure for cure in cures if "transaction_column" in cure.options)


def _dropping_ids(seen: Preview) -> Iterator[Cure]:
    if max(found := _ids(seen), default=-1) >= 0:
        yield Cure("for a basket a row after an id", seen.plan.dropping(found))


def _ids(seen: Preview) -> dict[int, str]:
    """Columns of a basket a row, with what they hold."""
    plan, rows = seen.plan, list(filter(None, seen.baskets))
    first_numbered = min(numbered_columns(plan.names), default=0) if plan.named else 0
    if others := [at for at in plan.items if at < first_numbered]:
        return dict.fromkeys(others, "no items")
    if len(rows) > 4 and stands_out(rows[0][0], [row[0] for row in rows[1:]]):
        del rows[0]  # a header
    enough = 2 if seen.sample.holds == "anything" else 4 if seen.undecided else 8
    if len(rows) < enough or max(map(len, rows)) < 2:
        return {}
    found = roles.places_of_no_items(rows, seen.counts)
    return {plan.items[place] if place >= 0 else place: held for place, held in found.items()}


def _id_attributes(seen: Preview) -> dict[int, str]:
    """Columns of a one-hot table or one of categories, with what they hold."""
    plan, found = seen.plan, {}
    for at in {*plan.items[:2], *plan.items[-1:]} - set(plan.edges):
        cells = seen.column(at)
        if plan.layout == "table":
            unique = len(set(cells)) == len(cells) >= (4 if counts_rows(cells) else MANY_ROWS)
            found[at] = "ids" if unique and at == 0 else None
        elif plan.quantities and not all(map(is_plain_flag, set(cells))):
            others = zip(*(seen.column(each) for each in plan.items if each != at), strict=True)
            found[at] = roles.other_than_quantities(cells, list(map(list, others)) or [[]])
    return {at: held for at, held in found.items() if held}
