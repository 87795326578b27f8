"""A row is a customer and its cells are events, from lines, lists and SPMF's format."""

import random

import pandas as pd
import pyarrow as pa
import pytest

import gpufpm

LAYOUT = {"layout": "sequences"}


def invent(customers, most_items):
    rng = random.Random(2)
    return [
        [
            sorted(rng.sample(range(1, 9), rng.randint(1, most_items)))
            for _ in range(rng.randint(1, 6))
        ]
        for _ in range(customers)
    ]


def events(source, **options):
    baskets = gpufpm.read(source, **options)
    items = [list(map(int, basket)) for basket in baskets]
    return list(zip(baskets.customers, baskets.times, items, strict=True))


def expected(sequences):
    return [(who, *event) for who, each in enumerate(sequences) for event in enumerate(each)]


def spmf(sequences):
    lines = ("".join(f"{' '.join(map(str, event))} -1 " for event in each) for each in sequences)
    return "".join(f"{line}-2\n" for line in lines)


def test_one_item_an_event(save):
    sequences = invent(50, 1)
    flat = [[item for (item,) in each] for each in sequences]

    def text(mark):
        return "".join(mark.join(map(str, each)) + "\n" for each in flat)

    sources = flat, save(text(" "), "a.txt"), save(text(",")), pa.table({"clicks": flat})
    for source in *sources, pd.DataFrame(map(pd.Series, flat)):
        assert events(source, **LAYOUT) == expected(sequences)
    in_cells = pd.DataFrame({"path": text(">").split()})
    assert events(in_cells, **LAYOUT, item_column="path", item_separator=">") == expected(sequences)


def test_events_of_several_items(save):
    sequences = invent(50, 3)
    mixed = [[event[0] if len(event) == 1 else set(event) for event in each] for each in sequences]
    frame = pd.DataFrame({"events": sequences})
    for source in sequences, mixed, frame, pa.table(frame):
        assert events(source, **LAYOUT) == expected(sequences)
    printed = save(frame.to_csv(index=False))
    assert events(printed, **LAYOUT, item_column="events") == expected(sequences)
    lines = (",".join("+".join(map(str, event)) for event in each) for each in sequences)
    assert events(save("\n".join(lines)), **LAYOUT, item_separator="+") == expected(sequences)


@pytest.mark.parametrize("options", [{}, LAYOUT, {"input_format": "spmf"}])
def test_spmf_is_recognised(save, options):
    sequences = invent(50, 3)
    assert events(save("# a comment\n" + spmf(sequences), "a.txt"), **options) == expected(
        sequences
    )
    names = "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=jam\n@ITEM=-1=|\n"
    named = gpufpm.read(save(names + "1 2 -1 1 -1 -2\n2 -2\n", "b.txt"), **options)
    assert list(named) == [("jam", "tea"), ("tea",), ("jam",)]


def test_an_empty_event_keeps_its_time_and_an_empty_sequence_counts(save):
    assert events([[1, None, 9, 2], [], [[], 3]], **LAYOUT, missing=9) == [
        (0, 0, [1]),
        (0, 3, [2]),
        (1, 0, []),
        (2, 0, []),
        (2, 1, [3]),
    ]
    assert events(save("1 9 2\n", "a.txt"), **LAYOUT, missing=9) == [(0, 0, [1]), (0, 2, [2])]
    assert events([], **LAYOUT) == events(save("", "empty.txt"), **LAYOUT) == []


def test_a_column_may_name_the_customers(save, refusal):
    options = {**LAYOUT, "customer_column": "user", "group_column": "plan"}
    text = "user,plan,first,second\nbob,free,1,2\nann,paid,2\n"
    assert events(save(text), **options) == [("bob", 0, [1]), ("bob", 1, [2]), ("ann", 0, [2])]
    assert gpufpm.read(save(text), **options).groups.tolist() == ["free", "free", "paid"]
    assert "'bob' has several rows" in refusal(save(text + "bob,free,3\n"), **options)


def test_what_does_not_apply_is_refused(refusal):
    assert "`layout='sequences'`" in refusal([[["a", "b"], ["c"]], [["a"], ["b"]]])
    assert "`time_column` does not apply" in refusal([["a"]], **LAYOUT, time_column=1)


def test_customers_are_numbered_through_files_and_parts(save, same_in_parts, client):
    sequences = invent(1200, 3)
    files = [save(spmf(sequences[:700]), "a.txt"), save(spmf(sequences[700:]), "b.txt")]
    assert events(files) == expected(sequences)
    whole = gpufpm.read(files)
    same_in_parts(whole, files, {})
    same_in_parts(whole, files, {}, client=client)
    bag = pytest.importorskip("dask.bag").from_sequence(sequences, npartitions=3)
    same_in_parts(whole, bag, LAYOUT, client=client)
