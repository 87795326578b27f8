"""The options of `find_sequences` and `stream_sequences`, and what makes them wrong."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypedDict

import numpy as np

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.options.checks import (
    is_number,
    number_within,
    one_of,
    positive_integer,
    several,
    switch,
)
from gpufpm.options.declaring import ON_OFF, Heading, declared, only, option
from gpufpm.options.mining import MINING, Items, Options, check_options, checked_for_a_run

Span = int | float | timedelta
"""A gap or a window: a number for times that are numbers, and a duration for dates."""

SPANS = "min_gap", "max_gap", "window"

_UNITS = {
    "milliseconds": ("ms", "millisecond"),
    "seconds": ("s", "sec", "second"),
    "minutes": ("min", "minute"),
    "hours": ("h", "hr", "hour"),
    "days": ("d", "day"),
    "weeks": ("w", "wk", "week"),
}
_SPAN = r"\s*(\d+\.?\d*|\.\d+)\s*([A-Za-z]*)\s*"
_TARGETS = ("frequent", "closed", "maximal")
_IN_SEQUENCES = {
    "min_support": "The least share of customers, such as 0.01.",
    "min_count": "The least number of customers.",
    "top_k": "Keep so many of the most frequent patterns.",
    "target": "The kind of patterns (default: frequent).",
    "min_len": "The fewest items in a pattern.",
    "max_len": "The most items in a pattern.",
    "include": "Items that every pattern must hold.",
}


class SequenceKeywords(TypedDict, total=False):
    """The options as a caller gives them. None means the default."""

    min_support: float | None
    min_count: int | None
    top_k: int | None
    ties: bool | None
    target: str | None
    min_len: int | None
    max_len: int | None
    include: Items
    exclude: Items
    level: str | None
    min_gap: Span | str | None
    max_gap: Span | str | None
    window: Span | str | None
    max_event_len: int | None
    repeats: bool | None
    starts_with: Items
    ends_with: Items
    min_confidence: float | None
    min_lift: float | None
    device: Any
    memory: int | str | None
    client: Any
    progress: bool | None


def _span(name: str, value: Any) -> Span:
    span = value
    with suppress(OverflowError):
        if isinstance(value, str) and (match := re.fullmatch(_SPAN, value)):
            span = _parsed(match[1], match[2].lower())
        elif isinstance(value, np.timedelta64):
            is_fixed = np.datetime_data(value.dtype)[0] not in ("generic", "M", "Y")
            span = value.astype("m8[us]").item() if is_fixed else None
    if isinstance(span, timedelta) and span >= timedelta(0):
        return timedelta(span.days, span.seconds, span.microseconds)  # pandas has a subclass
    if is_number(span) and 0 <= span < math.inf:
        return int(span) if span == int(span) else float(span)
    raise OptionError(
        f"`{name}` is a number of 0 or more, or a duration in s, min, h, d or w such as '14d', "
        f"not {value!r}"
    )


def _parsed(digits: str, unit: str) -> Span | None:
    number = int(digits) if digits.isdecimal() else float(digits)
    if not unit:
        return number
    for name, spellings in _UNITS.items():
        if unit in spellings or unit.removesuffix("s") in spellings:
            return timedelta(**{name: number})
    return None


@frozen(kw_only=True)
class SequenceOptions(Options):
    """Those of mining that `SEQUENCES` lacks keep their defaults."""

    min_gap: Span | None = option(
        _span, "TIME", Heading.SEQUENCES, "The least time between events."
    )
    max_gap: Span | None = option(
        _span, "TIME", Heading.SEQUENCES, "The most time between events, such as 14d."
    )
    window: Span | None = option(
        _span, "TIME", Heading.SEQUENCES, "The most time from first event to last."
    )
    max_event_len: int | None = option(
        positive_integer, "N", Heading.SEQUENCES, "The most items in one event."
    )
    repeats: bool = option(
        switch, ON_OFF, Heading.SEQUENCES, "Let an item occur twice (default).", default=True
    )
    starts_with: tuple[Hashable, ...] = option(
        several, "ITEM...", Heading.SEQUENCES, "Items that the first event must hold.", default=()
    )
    ends_with: tuple[Hashable, ...] = option(
        several, "ITEM...", Heading.SEQUENCES, "Items that the last event must hold.", default=()
    )
    min_confidence: float | None = option(
        number_within(0, 1), "X", Heading.MEASURES, "The least share who go on to the last event."
    )
    min_lift: float | None = option(
        number_within(0, math.inf), "X", Heading.MEASURES, "The least lift of the last event."
    )


SEQUENCES = only(declared(SequenceOptions), *SequenceKeywords.__annotations__)
SEQUENCES |= {name: MINING[name]._replace(help=help) for name, help in _IN_SEQUENCES.items()}
SEQUENCES["target"] = SEQUENCES["target"]._replace(check=one_of(_TARGETS), takes=_TARGETS)


def check_sequence_options(keywords: Mapping[str, Any]) -> SequenceOptions:
    """Check all that can be checked without the data."""
    given = checked_for_a_run(keywords, SEQUENCES, "for sequences")
    check_options({name: value for name, value in given.items() if name in MINING})
    options = SequenceOptions(**given)
    spans: dict[str, Any] = {
        name: span for name in SPANS if (span := getattr(options, name)) is not None
    }
    if spans and options.target != "frequent":
        raise OptionError(
            f"`target='{options.target}'` is defined only without gaps and windows: "
            f"leave out `target` or `{next(iter(spans))}`"
        )
    if len({isinstance(span, timedelta) for span in spans.values()}) > 1:
        raise OptionError(f"give {' and '.join(f'`{name}`' for name in spans)} all a unit, or none")
    for name in "max_gap", "window":
        if {name, "min_gap"} <= spans.keys() and spans["min_gap"] > spans[name]:
            raise OptionError(f"`min_gap` exceeds `{name}`, so no event could follow another")
    for name in "starts_with", "ends_with":
        for most in "max_event_len", "max_len":
            if len(set(getattr(options, name))) > (getattr(options, most) or math.inf):
                raise OptionError(
                    f"`{name}` names the items of one event, and more of them than `{most}`"
                )
    return options
