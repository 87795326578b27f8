"""Order lines get one verdict: whole, as a frame, through kernels, in spill files and on Dask."""

import random
import re
import warnings
from collections import Counter
from itertools import combinations, product

import pandas as pd
import pytest

import gpufpm
from gpufpm.reading import part
from gpufpm.reading.sources import delimited

KEYS = {"transaction_column": "bon", "item_column": "vara"}
ITEMS = ["ost", "sill", "dill", "lax", "kex", "mos"]
RNG = random.Random(2)
BASKETS = [RNG.sample(ITEMS, RNG.randint(2, 4)) for _ in range(900)]
LINES = pd.DataFrame(
    [
        (f"bon-{n}", item, "1.50", ["Lund", "Visby"][n % 2])
        for n, basket in enumerate(BASKETS)
        for item in basket
    ],
    columns=["bon", "vara", "pris", "butik"],
)
FIRST_LINES = ~LINES.bon.duplicated()
SEAM = int(LINES.index[FIRST_LINES][450])
CARRIED = {"value_column": "pris", "group_column": "butik"}


def counts_of(baskets):
    sets = (
        subset for row in baskets for size in (1, 2) for subset in combinations(sorted(row), size)
    )
    return dict(Counter(sets))


def changed(column, change, rows=LINES.index % 7 == 3):
    return LINES.assign(**{column: LINES[column].mask(rows, LINES[column].map(change))})


def restarting():
    later = LINES[SEAM:].assign(bon=lambda f: [f"bon-{int(key[4:]) - 450}" for key in f.bon])
    return [LINES[:SEAM], later]


NUMBERED = LINES.assign(bon=LINES.bon.str[4:])
NO_KEY = LINES.bon.str.endswith("77")
KNOWN = [basket for n, basket in enumerate(BASKETS) if n % 100 != 77]
JOINED = [{*one, *other} for one, other in zip(BASKETS[:450], BASKETS[450:], strict=True)]
# The files and the options; the baskets or None; and what must be said.
CASES = {
    "clean": ([LINES], CARRIED, BASKETS, ""),
    "items": ([changed("vara", str.upper)], {"fold_labels": True}, BASKETS, "merged items"),
    "items with values": (
        [pd.concat([LINES.assign(pris="1"), changed("vara", str.title).assign(pris="0.5")])],
        {"fold_labels": True, **CARRIED},
        BASKETS,
        "merged items",
    ),
    "keys": ([changed("bon", str.upper)], {"fold_labels": True}, BASKETS, "merged keys"),
    "groups": (
        [changed("butik", str.lower)],
        {"fold_labels": True, **CARRIED},
        BASKETS,
        "merged groups .* 'lund' into 'Lund'",
    ),
    "float keys": (
        [NUMBERED[: SEAM + 1], NUMBERED[SEAM + 1 :].assign(bon=lambda f: f.bon + ".0")],
        {},
        BASKETS,
        "",
    ),
    "group once": ([changed("butik", lambda _: "", ~FIRST_LINES)], CARRIED, BASKETS, ""),
    "no group": ([changed("butik", lambda _: "", NO_KEY)], CARRIED, None, "has no group"),
    "null keys": ([changed("bon", lambda _: "NULL", NO_KEY)], {}, None, "`missing='NULL'`"),
    "missing keys": (
        [changed("bon", lambda _: "NULL", NO_KEY)],
        {"missing": "NULL", **CARRIED},
        KNOWN,
        "left out",
    ),
    "rounded keys": ([changed("bon", lambda _: "7.3E+14", NO_KEY)], {}, None, "rounded"),
    "empty column": ([LINES.assign(vara="")], {}, None, "'vara' is empty"),
    "units": (
        [changed("bon", lambda _: "nr", LINES.index == 0).assign(vara=["namn", *LINES.vara[1:]])],
        {},
        None,
        "is unlike the rows below",
    ),
    "seam": ([LINES[: SEAM + 1], LINES[SEAM + 1 :]], CARRIED, BASKETS, ""),
    "scattered": ([LINES[::2].sample(frac=1, random_state=0), LINES[1::2]], {}, BASKETS, ""),
    "restart": (restarting(), {}, None, "`shared_keys=False`"),
    "restart, apart": (restarting(), {"shared_keys": False, **CARRIED}, BASKETS, ""),
    "restart, shared": (restarting(), {"shared_keys": True}, JOINED, ""),
}


WAYS = ["file", "frame", "kernels", "budget", "cluster", "partitions"]


def pairs():
    for case, way in product(CASES, WAYS):
        if way == "frame" and "restart" in case:  # one frame does not tell where one file ended
            continue
        is_slow = way in ("cluster", "partitions") and case != "seam"
        yield pytest.param(case, way, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize(("case", "way"), list(pairs()))
def test_one_verdict(save, monkeypatch, request, case, way):
    frames, options, baskets, words = CASES[case]
    source = [save(frame.to_csv(index=False), f"{at}.csv") for at, frame in enumerate(frames)]
    mining = {"min_count": 1, "max_len": 2, "device": "host"}
    if way == "frame":
        source = pd.concat(frames)
    elif way == "kernels":
        gpufpm.devices()
        monkeypatch.setattr(part, "_LEAST_DEVICE_BYTES", 0)
        monkeypatch.setattr(delimited, "_WORTH_IMPORTING_ARROW", 0)
    elif way == "budget":
        mining["memory"] = "200KB"
    elif way != "file":
        mining["client"] = request.getfixturevalue("client")
    if way == "partitions":
        source = pytest.importorskip("dask.dataframe").from_map(
            lambda at: frames[at], range(len(frames))
        )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", gpufpm.GpufpmWarning)
        try:
            data = (gpufpm.read if way == "kernels" else gpufpm.scan)(source, **KEYS, **options)
            found, said = gpufpm.mine(data, **mining), ""
        except gpufpm.InputError as error:
            found, said = None, str(error)
    said += "".join(str(each.message) for each in caught if each.category is gpufpm.GpufpmWarning)
    if not (case == "missing keys" and "client" in mining):  # a worker's warning may come later
        assert re.search(words, said) if words else "merged" not in said
    if baskets is None:
        assert found is None
        return
    assert (dict(found), found.run.transactions) == (counts_of(baskets), len(baskets))
    if "value_column" in options:
        table = found.to_pandas()
        assert (table["value"] == 1.5 * table["count"] * table["items"].map(len)).all()
