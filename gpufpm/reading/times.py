"""The times of baskets: numbers, or dates and times in any one reading.

Whether `1/12/2010` has the day or the month first may show only in another file or partition. So a
piece keeps every reading that fits its cells, and the tally of all pieces chooses.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from numbers import Real
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.errors import InputError, alternatives
from gpufpm.frozen import frozen
from gpufpm.model.arrow import from_numpy, from_objects, from_strings
from gpufpm.model.jagged import Array
from gpufpm.model.transactions import Transactions
from gpufpm.reading.arrow_columns import ArrowColumn, Runs, is_text, joined, plain, take, to_numpy
from gpufpm.reading.basket_columns import BasketColumn, column_numbers
from gpufpm.reading.batches import Column
from gpufpm.reading.dates import MOMENT, SPAN, YEAR_FIRST, Moments, format_of, read_dates
from gpufpm.reading.entries import cell_texts, clean_labels
from gpufpm.reading.messages import AS_TYPED, RowError, spelled
from gpufpm.reading.numbers import readings
from gpufpm.reading.patterns import has_digit
from gpufpm.reading.spellings import Folding

_NUMBERS = "numbers"
_NO_WHOLE_NUMBER = np.iinfo(np.int64).min
_EXACT_FLOATS = 2**53
_UNITS = {"minute": "m", "hour": "h", "day": "D", "week": "W", "month": "M"}
_MONDAY_TO_THURSDAY = np.timedelta64(3, "D")  # NumPy's weeks begin as 1970 did
_COMPACT_DATES = 1900_01_01, 2100_12_31

Fact = tuple[str, ...]
"""What a piece has found, with any cell that shows it."""


@frozen(eq=False)
class Readings:
    """The times of a piece in each reading that fits them. Without any time there is none."""

    times: Mapping[str, Array]
    facts: frozenset[Fact]
    rows: int


@frozen
class Times(BasketColumn):
    reading: str = _NUMBERS
    has_fractions: bool = False

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.reading != _NUMBERS:
            return MOMENT
        return np.dtype(np.float64 if self.has_fractions else np.int64)

    @property
    def leeway(self) -> Any:
        """A till may stamp each line of a receipt as it is scanned."""
        return None if self.reading == _NUMBERS else np.timedelta64(1, "D")

    def read(self, *cells: Column) -> Readings:
        array = self._filled(list(map(self._in_arrow, cells)))
        stated = to_numpy(array.is_valid())
        self._require(stated)
        if not stated.any():
            return Readings({}, frozenset(), len(stated))
        rows = np.flatnonzero(stated)
        try:
            times, facts = self._readings(array.drop_null())
        except RowError as error:
            raise RowError(error.problem, row=int(rows[error.row])) from None
        example = str(array[rows[0]])
        facts |= {("fits", example, *times)}
        spread = {name: _spread(each, stated) for name, each in times.items()}
        return Readings(spread, frozenset(facts), len(stated))

    def tally(self, piece: Transactions) -> Counter[Any]:
        return Counter(piece.further[self.option].facts)

    def settled(self, tally: Counter[Any], folding: Folding, warn: Callable[[str], None]) -> Self:
        facts: dict[str, list[Fact]] = {}
        for kind, *details in sorted(tally):
            facts.setdefault(kind, []).append(tuple(details))
        if not facts:
            return self
        fitting = self._fitting_all(facts["fits"])
        if "zone" in facts and "no zone" in facts:
            raise InputError(
                f"{self._where()} has times with a zone, such as {facts['zone'][0][0]!r}, and "
                f"without, such as {facts['no zone'][0][0]!r}; export them alike"
            )
        for cell, one, other in facts.get("differ", ()):
            if one in fitting and other in fitting:
                ways = [f"`time_format={format_of(cell, each)!r}` for {each}" for each in fitting]
                raise InputError(
                    f"no date in {self._where()} tells how to read {cell!r}; give "
                    f"{alternatives(ways)}"
                )
        if fitting == [_NUMBERS]:
            self._require_plain_numbers(facts["fits"][0][0], "no compact dates" not in facts)
        return replace(self, reading=fitting[0], has_fractions="fractions" in facts)

    def numbers(self, cells: Readings) -> Array:
        times = cells.times.get(self.reading)
        if times is None:
            return _spread(np.empty(0, self.dtype), np.zeros(cells.rows, bool))
        if times.dtype == self.dtype:
            return times
        return np.where(times == _NO_WHOLE_NUMBER, np.nan, times)  # others have fractions

    def is_stated(self, numbers: Array) -> Array:
        stated: Array = (
            numbers != _NO_WHOLE_NUMBER if numbers.dtype == np.int64 else numbers == numbers
        )
        return stated

    def shown(self, number: Any) -> object:
        if self.reading == _NUMBERS:
            return number.item()
        return str(number.item()).removesuffix(" 00:00:00")

    def _in_arrow(self, column: Column) -> pa.Array:
        column = column.spelled_out() if isinstance(column, Runs) else column
        if column.holds_lists:
            raise RowError(f"has a list in {self._where()}, not a time")
        if isinstance(column, ArrowColumn):
            return joined(plain(column.array))
        coded = column.coded()
        values = clean_labels(coded.values)
        if not all(isinstance(value, Real | None) for value in values):
            values = cell_texts(values)
        return take(from_objects(values), coded.codes)

    def _filled(self, arrays: Sequence[pa.Array]) -> pa.Array:
        """One array, in which a cell that is blank or `missing` is null."""
        array, absent = arrays[0], ["", *cell_texts(self.plan.missing)]
        if arrays[1:]:  # the date and the time of day
            texts = [self._filled([each]).cast(pa.string()) for each in arrays]
            texts[0] = pc.replace_substring_regex(texts[0], r" 00:00:00(\.0+)?$", "")
            clock = pc.coalesce(texts[1], from_strings([""])[0])
            array = pc.binary_join_element_wise(texts[0], clock, from_strings([" "])[0])
        if pa.types.is_floating(array.type):
            array = _without(array, pc.is_nan(array))
        if is_text(array.type):
            array = pc.utf8_trim_whitespace(array.cast(pa.string()))
        elif not absent[1:] or pa.types.is_nested(array.type):
            return array
        return _without(array, pc.is_in(array.cast(pa.string()), from_strings(absent)))

    def _readings(self, array: pa.Array) -> tuple[dict[str, Array], set[Fact]]:
        kind = array.type
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            moments = _typed_moments(array, self.plan.time_unit is not None)
            return self._rounded({YEAR_FIRST: moments}, array)
        if not (is_text(kind) or _is_number(kind)):
            raise RowError(f"has a cell of type {kind} in {self._where()}, not a time")
        if not self.plan.time_format and (_is_number(kind) or readings(array[0].as_py())):
            return self._as_numbers(array)
        coded = array.cast(pa.string()).dictionary_encode()
        texts, places = coded.dictionary, to_numpy(coded.indices)
        found, misfit = read_dates(texts, self.plan.time_format)
        if not found:
            raise RowError(
                self._why_no_time(texts[misfit].as_py()), int(np.argmax(places == misfit))
            )
        times, facts = self._rounded(found, texts)
        return {name: each.take(places) for name, each in times.items()}, facts

    def _as_numbers(self, array: pa.Array) -> tuple[dict[str, Array], set[Fact]]:
        with suppress(pa.ArrowInvalid):
            array[:1].cast(pa.int64())  # Arrow is slow to fail on every cell
            array = array.cast(pa.int64())
        if array.type == pa.int64():
            numbers = to_numpy(array)
        else:
            numbers = column_numbers(ArrowColumn(array), self.places[0], self.plan)
            if (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < _EXACT_FLOATS:
                numbers = numbers.astype(np.int64)
        facts: set[Fact] = set() if _are_compact_dates(numbers) else {("no compact dates",)}
        return {_NUMBERS: numbers}, facts | (
            {("fractions",)} if numbers.dtype.kind == "f" else set()
        )

    def _rounded(
        self, found: Mapping[str, Moments], cells: pa.Array
    ) -> tuple[dict[str, Array], set[Fact]]:
        """In UTC. But a day, a week and a month are those of the place."""
        facts, unit = set[Fact](), self.plan.time_unit
        for one, other in combinations(found, 2):
            if (differs := found[one].local != found[other].local).any():
                facts.add(("differ", cells[differs.argmax()].as_py(), one, other))
        offsets = next(iter(found.values())).offsets
        if unit in ("day", "week", "month"):
            offsets = None
        elif offsets is None:
            facts.add(("no zone", str(cells[0])))
        else:
            unzoned = np.isnat(offsets)
            facts.add(("zone", str(cells[unzoned.argmin()])))
            if unzoned.any():
                facts.add(("no zone", str(cells[unzoned.argmax()])))
        times = {name: _floor(each.local, unit) for name, each in found.items()}
        if offsets is not None:
            times = {name: local - offsets for name, local in times.items()}
        return times, facts

    def _fitting_all(self, fits: Sequence[Fact]) -> list[str]:
        """Each of `fits` is a cell of a piece, and then the readings that fit that piece."""
        first, *fitting = fits[0]
        for cell, *theirs in fits:
            if not set(fitting) & set(theirs):
                raise InputError(
                    f"no one reading fits all of {self._where()}: the rows around {first!r} have "
                    f"{fitting[0]}, and those around {cell!r} {theirs[0]}; export them alike, or "
                    "give `time_format` to find the odd ones"
                )
            if not set(fitting) <= set(theirs):
                first, fitting = cell, [each for each in fitting if each in theirs]
        return fitting

    def _require_plain_numbers(self, cell: str, are_compact_dates: bool) -> None:
        if are_compact_dates and (self.plan.checks_keys or self.plan.time_unit):
            raise InputError(
                f"{self._where()} holds numbers such as {cell} that could be dates; give "
                f"`time_format='%Y%m%d'` if they are, or {AS_TYPED}"
            )
        if self.plan.time_unit:
            raise InputError(
                f"`time_unit` rounds dates, and {self._where()} holds numbers such as {cell}; give "
                "`time_format='%s'` if they are seconds since 1970"
            )

    def _why_no_time(self, cell: str) -> str:
        form = self.plan.time_format
        why = "which is no date in the form of those above; give `time_format`, as for `strptime`"
        if form:
            why = f"which does not fit `time_format={form!r}`"
        if not has_digit(cell):
            why += f", or {spelled(self.plan.lacking([cell]))} if it stands for no time"
        return f"has {cell[:40]!r} in {self._where()}, {why}"


def _is_number(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(test(kind) for test in tests)


def _without(array: pa.Array, unwanted: pa.Array) -> pa.Array:
    return pc.if_else(unwanted, pa.nulls(1, array.type)[0], array)


def _typed_moments(array: pa.Array, need_local: bool) -> Moments:
    """A time of day or a duration counts from the first day of 1970."""

    def microseconds(cells: pa.Array, kind: pa.DataType) -> Array:
        return to_numpy(cells.cast(kind, safe=False).cast(pa.int64())).view(MOMENT)

    if pa.types.is_time(array.type):
        return Moments(microseconds(array, pa.time64("us")))
    if pa.types.is_duration(array.type):
        return Moments(microseconds(array, pa.duration("us")))
    times = microseconds(array, pa.timestamp("us"))
    if not getattr(array.type, "tz", None):
        return Moments(times)
    local = microseconds(pc.local_timestamp(array), pa.timestamp("us")) if need_local else times
    return Moments(local, (local - times).astype(SPAN))


def _floor(times: Array, unit: str | None) -> Array:
    if unit is None:
        return times
    shift = _MONDAY_TO_THURSDAY * (unit == "week")
    rounded: Array = (times + shift).astype(f"datetime64[{_UNITS[unit]}]").astype(MOMENT) - shift
    return rounded


def _are_compact_dates(numbers: Array) -> bool:
    """Such as 20101201. As numbers they would have the right order, and wrong gaps."""
    if (
        numbers.dtype.kind == "f"
        or not _COMPACT_DATES[0] <= numbers.min() <= numbers.max() <= _COMPACT_DATES[1]
    ):
        return False
    return bool(read_dates(from_numpy(np.unique(numbers)).cast(pa.string()), "%Y%m%d")[0])


def _spread(times: Array, stated: Array) -> Array:
    """With a place for each row that states none."""
    if stated.all():
        return times
    spread = np.full(len(stated), np.nan if times.dtype.kind == "f" else _NO_WHOLE_NUMBER)
    spread = spread.view(times.dtype)
    spread[stated] = times
    return spread
