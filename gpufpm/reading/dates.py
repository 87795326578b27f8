"""Dates and times in text. Arrow cuts the cells, and `strptime` reads each distinct date."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.model.jagged import Array
from gpufpm.reading.arrow_columns import to_numpy

MOMENT, SPAN = np.dtype("datetime64[us]"), np.dtype("timedelta64[us]")
YEAR_FIRST, DAY_FIRST, MONTH_FIRST = "the year first", "the day first", "the month first"
_FORMATS = {
    YEAR_FIRST: ("%Y %m %d", "%y %m %d", "%Y %b %d", "%Y %m"),
    DAY_FIRST: ("%d %m %Y", "%d %m %y", "%d %b %Y", "%d %b %y", "%d %B %Y"),
    MONTH_FIRST: ("%m %d %Y", "%m %d %y", "%b %d %Y", "%B %d %Y"),
    "times of day": ("",),
}
"""For each reading, the forms of a date whose parts are set apart by blanks."""
_BETWEEN_PARTS = re.compile(r"[\s./,\-\u5e74\u6708\u65e5]+")
_CELL = (
    r"(?is)^(?P<date>.*?)(?:[\s,T]*(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?[\s\p{Z}]*(?:(?P<half>[AP])\.?M\.?)?\s*"
    r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)?)?$"
)
_OF_THE_CLOCK = re.compile("%[HIMSfpzZXc]")
_EPOCH = datetime(1970, 1, 1)
_SECONDS = "%s"


class Moments(NamedTuple):
    local: Array
    """As the clock of the place showed them."""
    offsets: Array | None = None
    """From UTC, with NaT for a cell that names no zone."""


def read_dates(texts: pa.Array, given: str | None) -> tuple[dict[str, Moments], int]:
    """The readings that fit all these texts. If none does, the first that fits none so far."""
    if given is None:
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(pa.timestamp("us"))  # Arrow is slow to fail on every cell
            iso = texts.cast(pa.timestamp("us")).cast(pa.int64())
            return {YEAR_FIRST: Moments(to_numpy(iso).view(MOMENT))}, 0
    elif given == _SECONDS or _OF_THE_CLOCK.search(given):
        return _in_one_format(texts.to_pylist(), given)

    parts = pc.extract_regex(texts, _CELL)
    fields = {each.name: parts.field(each.name) for each in parts.type}
    clocks, sound = _clocks(fields)
    offsets = _offsets(fields["zone"])
    dates = fields["date"].dictionary_encode()
    distinct, places = dates.dictionary.to_pylist(), to_numpy(dates.indices)
    formats = _FORMATS if given is None else {YEAR_FIRST: (given,)}
    if given is None:
        distinct = [_BETWEEN_PARTS.sub(" ", date).strip() for date in distinct]
    found, furthest = {}, 0
    for reading, forms in formats.items():
        days = _as_far_as_they_fit(distinct, partial(_day, forms))
        if len(days) < len(distinct):
            furthest = max(furthest, int(np.argmax(places == len(days))))
        else:
            found[reading] = Moments(np.array(days, MOMENT).take(places) + clocks, offsets)
    if found and not sound.all():
        return {}, int(sound.argmin())
    return found, furthest


def format_of(cell: str, reading: str) -> str:
    """The `time_format` that gives this reading of the date that opens a cell."""
    date = re.search(r"(\d+)(\D+)(\d+)(\D+)(\d+)(\.?)", cell)
    assert date
    year = "%Y" if len(date[5]) == 4 else "%y"
    first, second, third = {
        YEAR_FIRST: ("%y", "%m", "%d"),
        DAY_FIRST: ("%d", "%m", year),
        MONTH_FIRST: ("%m", "%d", year),
    }[reading]
    return f"{first}{date[2]}{second}{date[4]}{third}{date[6]}"


def _in_one_format(texts: Sequence[str], form: str) -> tuple[dict[str, Moments], int]:
    def parse(text: str) -> datetime:
        if form == _SECONDS:
            return _EPOCH + timedelta(seconds=float(text))
        return datetime.strptime(text, form)

    moments = _as_far_as_they_fit(texts, parse)
    if len(moments) < len(texts):
        return {}, len(moments)
    local = np.array([moment.replace(tzinfo=None) for moment in moments], MOMENT)
    offsets = np.array([moment.utcoffset() for moment in moments], SPAN)
    return {YEAR_FIRST: Moments(local, offsets if "%z" in form else None)}, 0


def _as_far_as_they_fit(texts: Sequence[str], parse: Callable[[str], datetime]) -> list[datetime]:
    parsed = []
    with suppress(ValueError, OverflowError, re.error):
        for text in texts:
            parsed.append(parse(text))
    return parsed


def _day(forms: Sequence[str], text: str) -> datetime:
    for form in forms[:-1]:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    day = datetime.strptime(text, forms[-1])
    return day if text else _EPOCH


def _clocks(fields: dict[str, pa.Array]) -> tuple[Array, Array]:
    """The time since midnight, and whether a clock could show it."""
    hours, minutes, seconds = (
        to_numpy(pc.utf8_lpad(pc.replace_substring(fields[name], ",", "."), 1, "0").cast("double"))
        for name in ("hour", "minute", "second")
    )
    has_half = to_numpy(pc.binary_length(fields["half"])) > 0
    sound = (hours <= np.where(has_half, 12, 23)) & (minutes < 60) & (seconds < 61)
    afternoon = to_numpy(pc.starts_with(pc.ascii_upper(fields["half"]), "P"))
    hours = np.where(has_half, hours % 12 + 12 * afternoon, hours)
    microseconds = np.rint(((hours * 60 + minutes) * 60 + seconds) * 1e6)
    return microseconds.astype(np.int64).view(SPAN), sound


def _offsets(zones: pa.Array) -> Array | None:
    coded = zones.dictionary_encode()
    distinct = coded.dictionary.to_pylist()
    if not any(distinct):
        return None
    return np.array(list(map(_offset, distinct)), SPAN).take(to_numpy(coded.indices))


def _offset(zone: str) -> timedelta | None:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return None if not zone else -offset if "-" in zone else offset
