import numpy as np
import oracle
import pytest

import gpufpm
from gpufpm.files.terminal import table


def mine(baskets):
    return gpufpm.mine(baskets, min_count=2, device="host")


def test_columns_line_up_whatever_the_script():
    assert table(mine([["緑茶", "tea"]] * 2 + [["tea"]] * 2 + [[]] * 3), rows=2).splitlines() == [
        "items  count  support",
        "tea        4   0.5714",
        "緑茶       2   0.2857",
        "... and 1 more",
    ]


def test_labels_cannot_command_the_terminal():
    text = table(mine([["a\x1b[2Jb\nc\x9b\u202ed"]] * 2))
    assert text.splitlines()[1].startswith(r"a\x1b[2Jb\nc\x9b\u202ed")


@pytest.mark.parametrize("by", [None, "confidence", "leverage"])
def test_the_top_of_batches_is_the_top_of_the_whole(by):
    result = mine(oracle.random_baskets(2, 100, 12))
    options = {"by": by} if by else {}
    if by:
        result = gpufpm.find_rules(result, min_confidence=0.6)
    batches = map(result.take, np.array_split(np.arange(len(result)), 5))
    *rows, last = table(batches, 7, **options).splitlines()
    assert rows == table(result.sorted(**options).head(7), **options).splitlines()
    assert (by or "support") in rows[0]
    assert last == f"... and {len(result) - 7:,} more"


def test_an_empty_result_has_a_header():
    assert table(mine([[1]] * 2).head(0)) == "items  count  support"
