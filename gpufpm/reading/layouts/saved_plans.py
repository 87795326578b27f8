"""Recognising baskets that gpufpm gave out, as a file or a frame. saved.py reads their rows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from itertools import dropwhile

from gpufpm.columns import BASKET_COLUMNS, FURTHER_OF_BASKETS, kinds_of_basket_columns
from gpufpm.errors import InputError
from gpufpm.options.reading import OF_WHOLE_BASKETS, Settings
from gpufpm.reading.layouts.headers import find_header
from gpufpm.reading.plan import Plan
from gpufpm.reading.sample import Sample


def saved_file(sample: Sample, settings: Settings) -> Plan | None:
    """The plan for baskets that `write` saved, unless the options ask for another reading."""
    if settings.layout or settings.item_column is not None:
        return None
    line, names = (0, sample.names) if sample.names else next(iter(sample.rows.items()), (0, ()))
    if BASKET_COLUMNS[-1] not in names:
        return None
    of_files = "separator", "encoding", "input_format", "sheet", "skip_rows", "skip_footer"
    settings.allow_only("saved baskets", *of_files, *OF_WHOLE_BASKETS)
    known = *BASKET_COLUMNS[:-1], *FURTHER_OF_BASKETS, BASKET_COLUMNS[-1]
    if set(names) - set(known) or not {"id", "items"} <= set(names):
        raise InputError(f"saved baskets have only the columns {', '.join(known)}")
    plan = Plan(names=list(names), named=True, start=line + 1)
    return _with_columns(plan, {name: at for at, name in enumerate(names)})


def frame_of_baskets(sample: Sample, settings: Settings) -> Plan | None:
    """The plan for a frame as `to_arrow` and its kin give it, perhaps with columns added."""
    names = list(sample.names or ())
    if "items" not in names or settings.item_column is not None:
        return None
    lists = {names[at] for at in sample.list_columns} if len(sample.batch) else {"items", "values"}
    if "items" not in lists:
        return None
    plan = find_header(sample, settings, None)
    free = {name: at for at, name in enumerate(names) if at not in (*plan.dropped, *plan.carried)}
    if "values" not in lists:
        free.pop("values", None)
    columns = [names[at] for at in plan.items]
    added = list(dropwhile(BASKET_COLUMNS.__contains__, columns))
    if not added or ("id" in free and set(added).isdisjoint(BASKET_COLUMNS)):
        return _with_columns(plan, free)
    if "weight" in free and "weight" not in plan.carries and settings.weights is None:
        raise InputError(
            "the column 'weight' may say how many baskets a row stands for: give "
            "`weight_column='weight'` if it does, and `drop_columns='weight'` if not"
        )
    return None


def _with_columns(plan: Plan, places: dict[Hashable, int]) -> Plan:
    """A column that an option has named keeps its role."""
    saved = {name: (places[name],) for name in kinds_of_basket_columns() if name in places}
    return replace(
        plan,
        layout="saved",
        items=tuple(places[name] for name in ("id", "items", BASKET_COLUMNS[-1]) if name in places),
        values=(places["values"],) if "values" in places else (),
        carries={**saved, **plan.carries},
    )
