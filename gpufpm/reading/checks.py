"""The checks of a sample. Each passes or refuses; docs/input.md lists their kinds."""

from __future__ import annotations

from collections import Counter
from itertools import dropwhile

from gpufpm.errors import InputError
from gpufpm.reading import column_roles as roles
from gpufpm.reading.compound_labels import require_single_items
from gpufpm.reading.layouts.headers import names_column
from gpufpm.reading.layouts.onehot import is_flag, is_plain_flag, presence
from gpufpm.reading.messages import AS_TYPED, UnclearLayout, show, spelled
from gpufpm.reading.numbers import readings
from gpufpm.reading.odd_rows import require_usual_first_row
from gpufpm.reading.patterns import (
    FEW_ROWS,
    MANY_ROWS,
    WORDS_FOR_NOTHING,
    Row,
    counts_rows,
    is_even,
    numbered_columns,
    stands_out,
)
from gpufpm.reading.plan import wanted_names
from gpufpm.reading.preview import Preview

_PADDED_SHARE = 1 / 8  # of the rows; fewer may repeat their last item by chance
_UNANSWERED_SHARE = 0.1  # of the cells; where more are empty, that is how absence is written
_FLAG_SHARE = 0.8  # of the columns of a table; a class or an id may stand beside the flags


def check_sample(seen: Preview) -> None:
    if seen.sample.fault:
        raise InputError(f"{seen.sample.fault}, or give {AS_TYPED}")
    padding = _padding(seen)
    _require_clear_layout(seen, padded=padding is not None)
    if padding is not None:
        raise InputError(
            f"the rows seem to be padded with {padding!r}; give "
            f"{spelled(seen.plan.lacking([padding]))} to leave it out, or {AS_TYPED}"
        )
    if not seen.is_list:
        _require_no_ids(seen)
        require_usual_first_row(seen)
        _require_clear_header(seen)
    if not (seen.is_list and seen.plan.sequences):  # whose events may be collections
        require_single_items(seen)
    _require_clear_flags(seen)
    _require_no_absences_as_items(seen)


def notes_on(seen: Preview) -> dict[str, str]:
    """Warnings of what the reading leaves out, by their kind."""
    sample, plan, notes = seen.sample, seen.plan, {}
    if above := [line for line in sample.rows if line < plan.start][:-1]:
        rows = f"{sample.unit} {above[0]} ({show(sample.rows[above[0]])})"
        rows += f" and {len(above) - 1} more" if above[1:] else ""
        notes["titles"] = (
            f"left out {rows}, above the header; give `skip_rows={above[-1]}` for no warning"
        )
    if errors := [cell for at, cell in sample.error_cells.items() if at in plan.used]:
        notes["errors"] = f"cells with an error such as #N/A, first {errors[0]}, are read as empty"
    return notes


def _padding(seen: Preview) -> str | None:
    baskets = list(filter(None, seen.baskets))
    if seen.settings.missing == () or len(baskets) < 2 or len(seen.counts) < 3:
        return None
    label = _closer(baskets, seen.counts) or _closer([row[::-1] for row in baskets], seen.counts)
    # Sequences may well end in a state that lasts.
    return label if label in WORDS_FOR_NOTHING or not seen.plan.sequences else None


def _closer(rows: list[Row], counts: Counter[str]) -> str | None:
    """A label that only ever closes rows: a word for nothing, or any that keeps repeating there."""
    suspects = sorted(WORDS_FOR_NOTHING & counts.keys())
    doubled = Counter(row[-1] for row in rows if row[2:] and row[-1] == row[-2] != "")
    if is_even(rows):
        often = max(_PADDED_SHARE * len(rows), 1)
        for label, count in doubled.most_common(1):
            if count > often and len({row.count(label) for row in rows}) > 1:  # it fills gaps
                suspects.append(label)
    else:
        suspects = [word for word in suspects if doubled[word] > 1]
    for label in suspects:
        if all(set(row[row.index(label) :]) == {label} for row in rows if label in row):
            return label
    return None


def _require_clear_layout(seen: Preview, padded: bool) -> None:
    """Refuse to read the rows of a table as baskets."""
    plan, sample = seen.plan, seen.sample
    if not plan.ragged or seen.settings.layout:
        return
    rows = list(dropwhile(lambda row: len(row) < 2, filter(None, seen.baskets)))
    loose = sample.holds == "baskets"
    flags = not padded and roles.are_flags(rows, strictly=loose)
    if seen.undecided:
        named = sample.names and list(sample.names) != [0] and not numbered_columns(plan.names)
        tabular = flags or roles.are_keyed(rows) or (not loose and roles.are_records(rows))
        if plan.missing and not (tabular or loose):  # a table is none the less one for its gaps
            cells = [[row[at] for at in plan.items if at < len(row)] for row in seen.rows]
            tabular = is_even(cells) and (roles.are_keyed(cells) or roles.are_records(cells))
        unclear = bool(tabular or named or (sample.holds == "numbers" and not padded))
    else:
        unclear = (flags and all(map(is_flag, seen.counts))) or roles.are_plainly_keyed(rows)
    if unclear:
        raise UnclearLayout("the layout is unclear")


def _require_no_ids(seen: Preview) -> None:
    """Refuse a column that is unique, or runs in blocks, or counts its row's items."""
    plan = seen.plan
    if plan.in_one_column or not (found := _ids(seen) if plan.ragged else _id_attributes(seen)):
        return
    at, held = max(found.items())
    if at < 0:
        problem = f"the last cell, as in {seen.quote(0)}, seems to be {held}"
        raise InputError(f"{problem}; remove it, or give {AS_TYPED}")
    problem = f"column {plan.reference(at)!r} seems to hold {held}, such as {seen.column(at)[0]!r}"
    raise UnclearLayout(problem)


def _require_clear_header(seen: Preview) -> None:
    """Where columns are given by number, the first row may be data."""
    plan, settings = seen.plan, seen.settings
    guessed = plan.named and plan.in_one_column and seen.sample.names is None
    if not guessed or settings.header or wanted_names(settings) or numbered_columns(plan.names):
        return
    if not any(names_column(str(name), seen.column(at)) for at, name in enumerate(plan.names)):
        raise InputError(
            f"the first row ({show(plan.names)}) could be a header or data; give `header=True` or "
            "`header=False`"
        )


def _require_clear_flags(seen: Preview) -> None:
    """Refuse two values that would both mean present: Y and T, or a survey's 1 and 2."""
    plan = seen.plan
    if plan.layout != "onehot" or not plan.quantities or seen.settings.missing == ():
        return
    missing = set(map(str, plan.missing))
    columns = [{*seen.column(at)} for at in plan.items]
    values = set[str]().union(*columns)
    present = {cell for cell in values - missing if presence(cell, quantities=True)}
    words = {cell for cell in present if not readings(cell)}
    in_columns = (column & words for column in columns)
    rivals = [both for both in in_columns if len({word[0].lower() for word in both}) > 1]
    meanings = {tuple(readings(cell)) or cell[0].lower() for cell in present}
    if len(meanings) == 2 and values <= {"", *present} and len(seen.rows) >= FEW_ROWS:
        blanks = sum(seen.column(at).count("") for at in plan.items)
        if blanks < _UNANSWERED_SHARE * len(seen.rows) * len(plan.items):
            rivals.append(present)
    if rivals:
        raise InputError(
            f"the flags {show(sorted(rivals[0]))} would all mean present; give the one that means "
            f"absent as `missing=...`, or {AS_TYPED}"
        )


def _require_no_absences_as_items(seen: Preview) -> None:
    """ARFF is read as a table, in which the lack of an item is an item too."""
    plan = seen.plan
    if plan.layout != "table" or seen.settings.layout or seen.sample.holds != "records":
        return
    values = {at: set(seen.column(at)) - {"", *map(str, plan.missing)} for at in plan.items}
    flags = [at for at in values if all(map(is_flag, values[at]))]
    absent = [at for at in flags if not all(presence(cell, False) for cell in values[at])]
    present = any(presence(cell, False) for at in flags for cell in values[at])
    if absent and present and len(flags) >= _FLAG_SHARE * len(values):
        raise InputError(
            f"columns such as {plan.reference(absent[0])!r} hold flags; give `layout='onehot'` for "
            "the items that are present, or `layout='table'` if absences are items too"
        )


def _ids(seen: Preview) -> dict[int, str]:
    """Columns of a basket a row, with what they hold."""
    plan, rows = seen.plan, list(filter(None, seen.baskets))
    first_numbered = min(numbered_columns(plan.names), default=0) if plan.named else 0
    if rows and (others := [at for at in plan.items if at < first_numbered]):
        return dict.fromkeys(others, "no items")
    if len(rows) > 4 and stands_out(rows[0][0], [row[0] for row in rows[1:]]):
        del rows[0]  # a header
    # The more that speaks for baskets, the more rows it takes to speak against them.
    enough = FEW_ROWS if not seen.undecided else 2 if seen.sample.holds == "anything" else 4
    if len(rows) < enough or max(map(len, rows)) < 2 or plan.item_separator:
        return {}
    found = roles.places_of_no_items(rows, seen.counts)
    if not seen.undecided and found.keys().isdisjoint({0, -1}):
        return {}
    return {plan.items[place] if place >= 0 else place: held for place, held in found.items()}


def _id_attributes(seen: Preview) -> dict[int, str]:
    """Columns of a one-hot table or one of categories, with what they hold."""
    plan, found = seen.plan, {}
    for at in {*plan.items[:2], *plan.items[-1:]} - set(plan.edges):
        cells = seen.column(at)
        if plan.layout == "table":
            least = FEW_ROWS if counts_rows(cells) else MANY_ROWS
            found[at] = "ids" if at == 0 and len(set(cells)) == len(cells) >= least else None
        elif plan.quantities and not all(map(is_plain_flag, set(cells))):
            others = zip(*(seen.column(each) for each in plan.items if each != at), strict=True)
            found[at] = roles.other_than_quantities(cells, list(map(list, others)) or [[]])
    return {at: held for at, held in found.items() if held}
