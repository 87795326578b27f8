"""From a sample and the options to a plan, and from a batch to a piece by that plan."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import chain

from gpufpm.errors import InputError
from gpufpm.options.reading import Settings, option_for
from gpufpm.reading.batches import Batch
from gpufpm.reading.doubts import Cure, Doubt, show
from gpufpm.reading.layouts.baskets import basket_entries, find_item_separator, holds_baskets
from gpufpm.reading.layouts.candidates import other_readings
from gpufpm.reading.layouts.carried import with_carried
from gpufpm.reading.layouts.headers import find_header, given_columns
from gpufpm.reading.layouts.onehot import is_plain_flag, onehot_entries, own_mark
from gpufpm.reading.layouts.plan import Plan, fold, is_position
from gpufpm.reading.layouts.saved_plans import frame_of_baskets, saved_file
from gpufpm.reading.layouts.table import table_entries
from gpufpm.reading.patterns import column_of, has_digit
from gpufpm.reading.pieces import Piece
from gpufpm.reading.sources.grid import Sample

_MISSING_IN_TABLES = ("?",)
_ENTRIES = {"baskets": basket_entries, "onehot": onehot_entries, "table": table_entries}


def piece_of(batch: Batch, plan: Plan) -> Piece:
    if plan.keys:
        from gpufpm.reading.layouts.long import long_piece  # keys need Arrow

        return long_piece(batch, plan)
    if plan.layout == "saved":
        from gpufpm.reading.layouts.saved import saved_piece

        return saved_piece(batch, plan)
    piece = Piece(_ENTRIES[plan.layout](batch, plan))
    return with_carried(piece, batch, plan) if plan.carried else piece


def choose(sample: Sample, settings: Settings) -> Plan:
    if saved := saved_file(sample, settings):
        return saved
    layout = settings.layout or _implied_layout(sample, settings)
    if layout != "long":
        settings.forbid("any layout but 'long', which `transaction_column` gives", "value_column")
    if settings.weight_column is None and not (settings.value_column or settings.bins):
        settings.forbid("data without `value_column`, `weight_column` or `bins`", "decimal")
    if layout != "table":
        settings.forbid("any layout but 'table'", "bins", "max_values")
    if not sample.names and not sample.rows:
        _require_columns(sample, settings)
        return Plan()
    if layout is None and settings.item_column is None and settings.weight_column is None:
        _refuse_results(sample, settings)
    if layout in (None, "baskets") and (frame := frame_of_baskets(sample, settings)):
        return frame
    if sample.holds == "records":
        settings = replace(settings, missing=(*_MISSING_IN_TABLES, *(settings.missing or ())))
    if layout in ("onehot", "table"):
        settings.forbid(
            f"the {layout!r} layout", "transaction_column", "item_column", "item_separator"
        )
        plan = replace(find_header(sample, settings, layout), layout=layout)
        if lists := sorted(set(plan.items) & set(sample.list_columns)):
            cure = Cure("to leave it out", plan.dropping(lists))
            raise Doubt(f"column {plan.reference(lists[0])!r} holds lists", [cure])
        return _onehot(sample, plan) if layout == "onehot" else _table(plan, settings)
    if layout == "long" or settings.item_column is not None or sample.list_columns:
        return _one_column(sample, settings, layout or "baskets")
    settings.forbid("baskets without `item_column`", "item_separator", "transaction_column")
    flags = None if settings.layout or sample.holds != "anything" else _flags(sample, settings)
    return flags or find_header(sample, settings, "baskets")


def _require_columns(sample: Sample, settings: Settings) -> None:
    """Of a source without rows. A query that failed leaves one without a header too."""
    for column in given_columns(settings):
        if not sample.unfilled:
            raise InputError(
                f"the input is empty, so it has no column {column!r}; check the step that made it"
            )
        if not is_position(column) and fold(column) not in map(fold, sample.unfilled):
            raise InputError(
                f"there is no column {column!r}; the columns are {show(sample.unfilled)}"
            )


def _refuse_results(sample: Sample, settings: Settings) -> None:
    """Itemsets look like baskets, and would be mined as if each had occurred once."""
    names = list(sample.names or ())
    numbers = {"count", "support"}.intersection(names).difference(settings.drop_columns)
    if numbers and settings.weights is None and len(sample.list_columns) == 1:
        items = names[sample.list_columns[0]]
        raise InputError(
            f"with the column {min(numbers)!r}, these seem to be itemsets, which `read_itemsets` "
            f"loads; for baskets, give `item_column={items!r}` and any `weight_column`"
        )


def _implied_layout(sample: Sample, settings: Settings) -> str | None:
    if settings.transaction_column:
        return "long"
    records = sample.holds == "records" and settings.item_column is None
    return "table" if records or settings.bins or settings.max_values is not None else None


def _flags(sample: Sample, settings: Settings) -> Plan | None:
    """The plan for a header above nothing but plain flags."""
    if settings.header is False:
        return None
    try:
        plan = find_header(sample, replace(settings, header=True), None)
    except InputError:  # the first row is too short for the columns to drop
        return None
    rows = sample.below(plan).values()
    if sample.names is None and (not rows or all(map(is_plain_flag, map(str, plan.names)))):
        return None
    kept, missing = set(plan.items), set(map(str, plan.missing))
    for row in rows:
        cells = {cell for at, cell in enumerate(row) if at in kept} - missing
        if len(row) > len(plan.names) or not all(map(is_plain_flag, cells)):
            return None
    return replace(plan, layout="onehot")


def _onehot(sample: Sample, plan: Plan) -> Plan:
    rows, missing = sample.below(plan).values(), set(map(str, plan.missing))
    cells = set(chain.from_iterable(column_of(rows, at) for at in plan.items))
    return replace(
        plan, quantities=True, mark=own_mark("" if cell in missing else cell for cell in cells)
    )


def _table(plan: Plan, settings: Settings) -> Plan:
    for name, count in Counter(plan.names[column] for column in plan.items).items():
        if count > 1 and name != "":
            raise InputError(f"{count} columns are named {name!r}; give `drop_columns` a number")
    missing = _MISSING_IN_TABLES if settings.missing is None else plan.missing
    # A number of bins becomes edges once the whole column has been seen.
    cuts = {plan.find(column, option_for(each)): each for column, each in settings.bins.items()}
    for at in cuts.keys() & plan.carried:
        raise InputError(
            f"column {plan.reference(at)!r} holds weights or groups, so it has no bins"
        )
    edges = {at: () if isinstance(each, int) else each for at, each in cuts.items()}
    return replace(plan, missing=missing, edges=edges)


def _one_column(sample: Sample, settings: Settings, layout: str) -> Plan:
    """The long layout, or a whole basket in each cell of one column."""
    plan = find_header(sample, settings, None)
    names = plan.names
    keys = tuple(plan.find(key, "transaction_column") for key in settings.transaction_column)
    others = [column for column in plan.items if column not in keys]
    candidates = [column for column in others if column in sample.list_columns] or others
    if settings.item_column is not None:
        candidates = [plan.find(settings.item_column, "item_column")]
    if len(candidates) != 1 or (layout == "long" and not keys):
        problem = f"name the columns to read; they are {show(names)}"
        raise Doubt(problem, other_readings(sample, settings))
    (item,) = candidates
    if item in keys:
        raise InputError(
            f"column {plan.reference(item)!r} is both `item_column` and `transaction_column`"
        )

    if item in plan.carried:
        raise InputError(f"column {plan.reference(item)!r} holds the items, and nothing else")

    rows = list(sample.below(plan).values())
    cells, separator = column_of(rows, item), settings.item_separator
    if rows and not (separator or keys or item in sample.list_columns):
        stated = settings.layout or len(names) == 1
        if stated or holds_baskets(cells) or not "".join(cells).strip("0123456789 ,;|\t"):
            separator = find_item_separator(cells) or ("," if stated else None)
        if not separator:
            problem = f"column {plan.reference(item)!r} seems to hold single items"
            insist = Cure("for a whole basket in a cell", {"layout": "baskets"}, insists=True)
            raise Doubt(problem, chain(other_readings(sample, settings), [insist]))
    held = [row for row, cell in zip(rows, cells, strict=True) if cell]
    numbered = bool(keys and held and names[2:]) and all(
        map(has_digit, set(column_of(held, keys[0])))
    )
    return replace(
        plan,
        layout=layout,
        keys=keys,
        items=(item,),
        in_one_column=True,
        item_separator=separator,
        numbered_keys=numbered,
    )
