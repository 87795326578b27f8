"""Dates as shops export them give the times that ISO dates give, or an error that says why not."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gpufpm

OPTIONS = {"transaction_column": "id", "item_column": "item", "time_column": "when"}
MOMENTS = [datetime(2010, 12, 1, 8, 26), datetime(2011, 1, 31, 0, 5), datetime(2011, 3, 2, 12, 0)]
MOMENTS += [datetime(1999, 11, 30, 23, 59)]


def table(cells, first=0):
    return pd.DataFrame({"id": range(first, first + len(cells)), "item": "tea", "when": cells})


def times(source, **options):
    return gpufpm.read(source, **OPTIONS | options).times.tolist()


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y/%m/%d %H:%M",
        "%m/%d/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%Y, %H:%M",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %I:%M:%S %p",
        "%d %b %Y %H:%M:%S UTC",
    ],
)
@pytest.mark.parametrize("zeros", [True, False])
def test_forms_of_dates(save, form, zeros):
    cells = [moment.strftime(form) for moment in MOMENTS]
    if not zeros:
        cells = [re.sub(r"(?<![\d:])0(?=[1-9][/.\- :,]|0:)", "", cell) for cell in cells]
    assert times(table(cells)) == times(save(table(cells).to_csv(index=False))) == MOMENTS


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (["12/1/2010 8:26"], {"%d/%m/%Y": (2010, 1, 12, 8, 26), "%m/%d/%Y": (2010, 12, 1, 8, 26)}),
        (["01.12.2010"], {"%d.%m.%Y": (2010, 12, 1), "%m.%d.%Y": (2010, 1, 12)}),
        (["24/03/15"], {"%y/%m/%d": (2024, 3, 15), "%d/%m/%y": (2015, 3, 24)}),
        ([20101201], {"%Y%m%d": (2010, 12, 1)}),
    ],
)
def test_each_reading_of_an_ambiguous_date_is_named(refusal, cells, readings):
    named = re.findall("`time_format='(.*?)'`", refusal(table(cells), **OPTIONS))
    assert named == list(readings)
    for form, moment in readings.items():
        assert times(table(cells), time_format=form) == [datetime(*moment)]


def test_readings_that_agree_are_not_ambiguous():
    assert times(table(["1/1/2020", "2/2/2020"])) == [datetime(2020, 1, 1), datetime(2020, 2, 2)]


def test_the_whole_column_decides(save, refusal, same_in_parts, client):
    unclear, telling = table(["1/2/2020"] * 3000), table(["1/13/2020"], 3000)
    files = [save(each.to_csv(index=False), f"{len(each)}.csv") for each in (unclear, telling)]
    expected = gpufpm.read(files, **OPTIONS)
    assert expected.times.tolist() == [datetime(2020, 1, 2)] * 3000 + [datetime(2020, 1, 13)]
    assert gpufpm.read(iter([unclear, telling]), **OPTIONS).equals(expected)
    same_in_parts(expected, files, OPTIONS)
    partitions = pytest.importorskip("dask.dataframe").from_map(
        lambda each: each, [unclear, telling]
    )
    same_in_parts(expected, partitions, OPTIONS, client=client)
    files.append(save(table(["13/1/2020"], 4000).to_csv(index=False), "other.csv"))
    assert "no one reading fits all of column 'when'" in refusal(files, **OPTIONS)


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (["13/1/2020", "1/13/2020"], {}, "has '1/13/2020' in column 'when'.*`time_format`"),
        (["2020-01-13", "2020-02-30"], {}, "row 2 .* has '2020-02-30'"),
        (["2020-01-13", "13/1/2020"], {}, "has '13/1/2020'"),
        (["13/1/2020 25:00"], {}, "has '13/1/2020 25:00'"),
        (["2020-01-13", "unknown"], {}, "`missing='unknown'`"),
        (["1", "soon"], {}, "has 'soon' in column 'when', which is no number"),
        (["2020-01-13"], {"time_format": "%d/%m/%Y"}, "does not fit `time_format='%d/%m/%Y'`"),
        (["2020-01-13 10:00Z", "2020-01-13 11:00"], {}, "with a zone.* and without"),
        ([1, 2], {"time_unit": "day"}, "`time_unit` rounds dates"),
        ([True], {}, "not a time"),
        ([1], {"time_format": "dd/mm/yyyy"}, "a format of `strptime`"),
        ([1], {"time_column": None, "time_unit": "day"}, "without `time_column`"),
    ],
)
def test_refusals(refusal, cells, options, words):
    assert re.search(words, refusal(table(cells), **OPTIONS | options))


def test_zones_give_utc_but_a_day_is_that_of_the_place():
    late = datetime(2024, 3, 1, 23, 30, 15, tzinfo=timezone(timedelta(hours=-5)))
    in_utc = late.astimezone(UTC).replace(tzinfo=None)
    zoned = table([late]).assign(when=lambda frame: frame["when"].dt.tz_convert("America/New_York"))
    for source, form in [
        (table(["2024-03-01 23:30:15 -0500"]), None),
        (table(["2024-03-01T23:30:15-05:00"]), None),
        (table(["1 3 24 23h30m15 -0500"]), "%d %m %y %Hh%Mm%S %z"),
        (zoned, None),
        (pl.from_pandas(zoned), None),
    ]:
        assert times(source, time_format=form) == [in_utc]
        assert times(source, time_format=form, time_unit="hour") == [datetime(2024, 3, 2, 4)]
        assert times(source, time_format=form, time_unit="day") == [datetime(2024, 3, 1)]


def test_units():
    source = table([datetime(2024, 3, 17, 9, 45, 30)])  # a Sunday
    rounded = {"minute": (17, 9, 45), "hour": (17, 9), "day": (17,), "week": (11,), "month": (1,)}
    for unit, expected in rounded.items():
        assert times(source, time_unit=unit) == [datetime(2024, 3, *expected)]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([3, 2**60], {}, [3, 2**60]),
        (["3", "-1"], {}, [3, -1]),
        ([3.0, 1.0], {}, [3, 1]),
        (["0,5", "2"], {}, [0.5, 2.0]),
        ([20101201], {"check": False}, [20101201]),
        ([86_400], {"time_format": "%s"}, [datetime(1970, 1, 2)]),
        ([date(2024, 3, 1)], {}, [datetime(2024, 3, 1)]),
        ([time(9, 30)], {}, [datetime(1970, 1, 1, 9, 30)]),
        (["9:30"], {}, [datetime(1970, 1, 1, 9, 30)]),
        ([timedelta(hours=25)], {}, [datetime(1970, 1, 2, 1)]),
    ],
)
def test_numbers_and_typed_cells(cells, options, expected):
    frame = table(cells)
    for source in frame, pa.table(frame):
        assert repr(times(source, **options)) == repr(expected)


def test_a_date_and_a_time_of_day_in_two_columns(save):
    frame = table([each.date() for each in MOMENTS]).assign(at=[each.time() for each in MOMENTS])
    for source in frame, pa.table(frame), save(frame.to_csv(index=False)):
        assert times(source, time_column=["when", "at"]) == MOMENTS
