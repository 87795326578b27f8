"""The published figures of the public data sets."""

import csv
from functools import cache

import pytest

import gpufpm

FILES = ["chess", "mushrooms", "t25i10d10k", "c20d10k", "T10I4D100K", "retail", "connect"]
FILES += ["BMS-WebView-2"]
MOST_LISTED = 10_000_000
read = cache(gpufpm.read)

pytestmark = pytest.mark.filterwarnings("ignore:no item reaches")


def expected(data_folder):
    with (data_folder / "fimi" / "expected.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert {row["file"] for row in rows} == {f"{name}.dat" for name in FILES}
    return rows


def check(data_folder, row):
    data, min_count = read(data_folder / "fimi" / row["file"]), int(row["min_count"])
    sizes = gpufpm.count(data, min_count=min_count)
    assert (sum(sizes.values()), max(sizes, default=0)) == (
        int(row["frequent"]),
        int(row["longest"]),
    )
    if int(row["frequent"]) <= MOST_LISTED:
        counts = gpufpm.mine(data, min_count=min_count).counts
        assert (len(counts), counts.sum()) == (int(row["frequent"]), int(row["sum_of_counts"]))
    for target in ("closed", "maximal"):
        if row[target]:
            options = {"min_count": min_count, "target": target}
            assert sum(gpufpm.count(data, **options).values()) == int(row[target])
            assert len(gpufpm.mine(data, **options)) == int(row[target])


@pytest.mark.parametrize("name", FILES)
def test_every_figure(data_folder, name):
    for row in expected(data_folder):
        if row["file"] == f"{name}.dat":
            check(data_folder, row)


@pytest.mark.parametrize("name", FILES)
def test_the_smaller_figures_in_the_gpu_shape(data_folder, name, monkeypatch):
    monkeypatch.setenv("GPUFPM_SHAPE", "gpu")
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "32")
    for row in expected(data_folder):
        if row["file"] == f"{name}.dat" and int(row["frequent"]) < 600_000:
            check(data_folder, row)
