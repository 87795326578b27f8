"""From a sample and the options to a plan, and from a batch to a piece by that plan."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, groupby, pairwise

from gpufpm.columns import kinds_of_basket_columns
from gpufpm.errors import InputError
from gpufpm.model.transactions import Transactions
from gpufpm.options.reading import Settings, option_for
from gpufpm.reading.batches import Batch
from gpufpm.reading.layouts.baskets import (
    basket_entries,
    find_item_separator,
    holds_baskets,
    unsplit,
)
from gpufpm.reading.layouts.carried import with_carried
from gpufpm.reading.layouts.headers import find_header
from gpufpm.reading.layouts.onehot import (
    is_own_name,
    is_plain_flag,
    onehot_entries,
    own_mark,
    presence,
)
from gpufpm.reading.layouts.saved_plans import frame_of_baskets, saved_file
from gpufpm.reading.layouts.table import table_entries
from gpufpm.reading.messages import UnclearLayout, show, spelled
from gpufpm.reading.numbers import decimal_mark
from gpufpm.reading.patterns import MANY_ROWS, SEPARATORS, Row, column_of, key_shape, whole_numbers
from gpufpm.reading.pieces import piece_from
from gpufpm.reading.plan import Plan, fold, given_columns, is_position
from gpufpm.reading.sample import Sample
from gpufpm.reading.spellings import WHOLE_NUMBER

_MISSING_IN_TABLES = ("?",)
_IMPLIED_KEYS = ("customer", "time")
_STRAY_RUNS = 1.05  # runs for each key, in a file that is grouped but for a few late lines
_FEW_RUNS = 0.9  # of the rows; in a shuffled file, two neighbours may share a key by chance
_ENTRIES = {"baskets": basket_entries, "onehot": onehot_entries, "table": table_entries}


def piece_of(batch: Batch, plan: Plan, first_row: int, counts: Counter[str]) -> Transactions:
    """`first_row` is higher than the number of any earlier row. `counts` is for the warnings."""
    if plan.keys:
        from gpufpm.reading.layouts.long import long_piece  # keys need Arrow

        return long_piece(batch, plan, counts)
    if plan.layout == "saved":
        from gpufpm.reading.layouts.saved import saved_piece

        return saved_piece(batch, plan)
    if plan.sequences:
        from gpufpm.reading.layouts.sequences import sequence_piece

        return sequence_piece(batch, plan, first_row)
    return with_carried(piece_from(_ENTRIES[plan.layout](batch, plan), plan), batch, plan)


def choose(sample: Sample, settings: Settings) -> Plan:
    if saved := saved_file(sample, settings):
        return saved
    plan = replace(
        _with_decimals(_layout(sample, settings), sample, settings),
        time_format=settings.time_format,
        time_unit=settings.time_unit,
    )
    if "time" not in plan.carries or plan.sequences:
        settings.forbid("data without `time_column`", "time_format", "time_unit")
    if not settings.checks:
        return replace(plan, header=plan.header and [])
    if sample.names is not None and _may_repeat_names(sample, plan):
        plan = replace(plan, header=[str(name).strip() for name in plan.names])
    checks_keys = settings.missing != () and not plan.has_saved_ids
    return replace(plan, keeps_brackets=True, checks_keys=checks_keys)


def plan_for_nothing(settings: Settings) -> Plan:
    """No baskets still have the columns that the options ask for."""
    sequences = settings.layout == "sequences"
    names = [*settings.basket_columns, *(_IMPLIED_KEYS if sequences else ())]
    return Plan(carries=dict.fromkeys(names, ()), sequences=sequences)


def _with_decimals(plan: Plan, sample: Sample, settings: Settings) -> Plan:
    """The decimal mark of each column of numbers: as given, or as its sample settles it."""
    decimals, kinds = {}, kinds_of_basket_columns()
    numeric = (each for name, each in plan.carries.items() if kinds[name] in ("weights", "times"))
    for at in chain(plan.values, plan.edges, *numeric):
        stated = settings.decimal or ("." if sample.holds == "records" else None)
        found = stated or decimal_mark(column_of(sample.below(plan).values(), at))
        decimals[at] = found or (None if settings.checks else ".")
    return replace(plan, decimals=decimals)


def _may_repeat_names(sample: Sample, plan: Plan) -> bool:
    """Whether a frame is all text, as it is when files were joined with their headers."""
    if plan.layout == "saved" or plan.own_names or sample.holds != "anything":
        return False
    if len(plan.used) < 2 or not len(sample.batch) or not all(map(_is_word, plan.names)):
        return False
    columns = map(sample.batch.column, plan.used)
    return all(not each.holds_lists and any(map(_is_word, each.coded().values)) for each in columns)


def _is_word(cell: object) -> bool:
    return isinstance(cell, str)


def _layout(sample: Sample, settings: Settings) -> Plan:
    layout = settings.layout or _implied_layout(sample, settings)
    if layout == "sequences":
        return _sequences(sample, settings)
    if layout != "long":
        settings.forbid(
            "any layout but 'long', which `transaction_column` gives", "value_column", "shared_keys"
        )
    numbers = settings.value_column or settings.bins or layout in ("onehot", "table")
    if settings.weight_column is None and not (numbers or settings.time_column):
        settings.forbid("data without `value_column`, `weight_column` or `bins`", "decimal")
    if layout != "table":
        settings.forbid("any layout but 'table'", "bins", "max_values")
    if not sample.names and not sample.rows:
        _require_columns(sample, settings)
        return plan_for_nothing(settings)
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
            problem = f"column {plan.reference(lists[0])!r} holds lists"
            raise InputError(f"{problem}; give {spelled(plan.dropping(lists))} to leave it out")
        return _onehot(sample, plan) if layout == "onehot" else _table(plan, settings)
    if layout == "long" or settings.item_column is not None or sample.list_columns:
        return _one_column(sample, settings, layout or "baskets")
    settings.forbid("baskets without `item_column`", "transaction_column")
    if settings.item_separator:
        plan = find_header(sample, settings, "baskets")
        return replace(plan, item_separator=settings.item_separator)
    flags = None if settings.layout or sample.holds != "anything" else _flags(sample, settings)
    return flags or find_header(sample, settings, "baskets")


def _sequences(sample: Sample, settings: Settings) -> Plan:
    """Their rows are found as those of baskets are."""
    others = "transaction_column", "time_column", "weight_column", "weights", "value_column"
    settings.forbid("the 'sequences' layout", *others, "shared_keys", "bins", "max_values")
    if not sample.names and not sample.rows:
        return plan_for_nothing(settings)
    if settings.item_column is not None or sample.list_columns:
        plan = _one_column(sample, settings, "baskets")
    else:
        plan = find_header(sample, settings, "baskets")
        plan = replace(plan, item_separator=settings.item_separator)
    carries = {"customer": (), **plan.carries, "time": ()}
    return replace(plan, carries=carries, sequences=True, marks_events=sample.marks_events)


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
    if sample.marks_events:
        return "sequences"
    if settings.transaction_column or _are_order_lines(sample, settings):
        return "long"
    records = sample.holds == "records" and settings.item_column is None
    return "table" if records or settings.bins or settings.max_values is not None else None


def _are_order_lines(sample: Sample, settings: Settings) -> bool:
    """Whether a row has a customer, a time and one item, and not a whole basket."""
    if not settings.basket_columns.keys() >= set(_IMPLIED_KEYS) or settings.item_separator:
        return False
    if not sample.names and not sample.rows:
        return True
    plan = find_header(sample, settings, "baskets")
    items = plan.items
    if settings.item_column is not None:
        items = (plan.find(settings.item_column, "item_column"),)
    return len(items) == 1 and items[0] not in sample.list_columns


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
    kept, missing, found = set(plan.items), set(map(str, plan.missing)), set[str]()
    for row in rows:
        cells = {cell for at, cell in enumerate(row) if at in kept} - found
        if len(row) > len(plan.names) or not all(map(is_plain_flag, cells - missing)):
            return None
        found |= cells if len(row) == len(plan.names) else {*cells, ""}
    return _with_blank_rows(sample, replace(plan, layout="onehot"), found)


def _onehot(sample: Sample, plan: Plan) -> Plan:
    # Survey tools write a ticked answer under its own name, so a row may equal the header.
    rows = sample.below(plan).values()
    columns = {at: set(column_of(rows, at)) for at in plan.items}
    named = {at for at in columns if any(is_own_name(cell, plan.names[at]) for cell in columns[at])}
    cells = set[str]().union(*(columns[at] for at in columns.keys() - named))
    if named and plan.named:
        plan = replace(plan, own_names=True, header=plan.header and [])
    missing = set(map(str, plan.missing))
    mark = own_mark("" if cell in missing else cell for cell in cells)
    plan = replace(plan, quantities=True, mark=mark)
    return _with_blank_rows(sample, plan, set[str]().union(*columns.values()))


def _with_blank_rows(sample: Sample, plan: Plan, cells: set[str]) -> Plan:
    """Where only an empty cell says absent, a row of empty cells is a basket."""
    absent = {cell for cell in cells if presence(cell, False) is False or cell in plan.missing}
    if absent != {""} or sample.names is not None or len(plan.items) < len(plan.names):
        return plan
    above = [line for line in sample.rows if line < plan.start]
    breaks = sum(str(name).count("\n") for name in plan.names) if sample.unit == "line" else 0
    start = above[-1] + breaks + 1 if above else plan.start
    return replace(plan, counts_blank_rows=True, start=start)


def _table(plan: Plan, settings: Settings) -> Plan:
    for name, count in Counter(plan.names[column] for column in plan.items).items():
        if count > 1 and name != "":
            raise InputError(f"{count} columns are named {name!r}; give `drop_columns` a number")
    missing = _MISSING_IN_TABLES if settings.missing is None else plan.missing
    # A number of bins becomes edges once the whole column has been seen.
    cuts = {plan.find(column, option_for(each)): each for column, each in settings.bins.items()}
    if carried := cuts.keys() & plan.carried:
        raise InputError(
            f"column {plan.reference(min(carried))!r} stays with the baskets, so it has no bins"
        )
    edges = {at: () if isinstance(each, int) else each for at, each in cuts.items()}
    return replace(plan, missing=missing, edges=edges)


def _one_column(sample: Sample, settings: Settings, layout: str) -> Plan:
    """The long layout, or a whole basket in each cell of one column."""
    plan = find_header(sample, settings, None)
    names = plan.names
    keys = tuple(plan.find(key, "transaction_column") for key in settings.transaction_column)
    if layout == "long" and not keys and plan.carries.keys() >= set(_IMPLIED_KEYS):
        keys = tuple(chain(*map(plan.carries.__getitem__, _IMPLIED_KEYS)))
        plan = replace(plan, implied_keys=_IMPLIED_KEYS)
    others = [column for column in plan.items if column not in keys]
    candidates = [column for column in others if column in sample.list_columns] or others
    if settings.item_column is not None:
        candidates = [plan.find(settings.item_column, "item_column")]
    if len(candidates) != 1 or (layout == "long" and not keys):
        raise UnclearLayout("it is unclear which columns to read")
    (item,) = candidates
    if item in plan.carried:
        raise InputError(f"column {plan.reference(item)!r} holds the items, and nothing else")
    if item in keys:
        raise InputError(
            f"column {plan.reference(item)!r} is both `item_column` and `transaction_column`"
        )

    rows = list(sample.below(plan).values())
    cells, separator = column_of(rows, item), settings.item_separator
    if any(cells) and not (separator or keys or item in sample.list_columns):
        stated = settings.layout or len(names) == 1
        lists = holds_baskets(cells) or any(unsplit(set(cells), mark) for mark in SEPARATORS)
        if stated or lists or not "".join(cells).strip("0123456789 ,;|\t"):
            separator = find_item_separator(cells) or ("," if stated else None)
        if not separator and settings.checks:
            raise UnclearLayout(
                f"column {plan.reference(item)!r} seems to hold single items, and nothing says "
                "which of them are one basket"
            )
    plan = replace(
        plan, layout=layout, keys=keys, items=(item,), in_one_column=True, item_separator=separator
    )
    held = [row for row, cell in zip(rows, cells, strict=True) if cell]
    return _with_keys(plan, held, settings) if keys else plan


def _with_keys(plan: Plan, rows: list[Row], settings: Settings) -> Plan:
    """With what the sample's `rows`, which each have an item, show of the keys."""
    columns = {at: column_of(rows, at) for at in plan.keys}
    absent = {"", *map(str, plan.missing)}
    distinct = {at: set(cells) - absent for at, cells in columns.items()}
    is_whole = re.compile(WHOLE_NUMBER).fullmatch
    whole = [at for at, cells in distinct.items() if all(map(is_whole, cells))]
    keys = list(zip(*columns.values(), strict=True))
    runs = sum(1 for _ in groupby(keys))
    if runs > _STRAY_RUNS * len(set(keys)):
        plan = replace(plan, key_order="scattered")
    elif len(keys) - runs > 1 or runs < _FEW_RUNS * len(keys) or _count_up(keys):
        plan = replace(plan, key_order="grouped")
    return replace(
        plan,
        whole_keys=() if settings.fold_labels is False else tuple(whole),
        key_shapes=frozenset(map(key_shape, distinct[plan.keys[0]] if settings.checks else ())),
    )


def _count_up(keys: list[tuple[str, ...]]) -> bool:
    """Whether the numbers in these keys go up by one, as those of orders of one line do."""
    numbers = whole_numbers([re.sub(r"\D", "", "".join(key))[-9:] for key in keys[:MANY_ROWS]])
    return len(numbers) > 2 and all(high - low == 1 for low, high in pairwise(numbers))
