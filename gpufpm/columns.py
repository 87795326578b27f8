"""The columns of numbers that results can have.

A further column needs a line in `FURTHER` and an array in a result's `further`. Sorting, filters,
frames, files and the terminal then pick it up.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from gpufpm.errors import InputError

VERSION = 3
"""The latest format of csv, jsonl and parquet."""


class Column(NamedTuple):
    lowest: float = -math.inf
    highest: float = math.inf
    """A threshold outside these is a slip, such as 80 for 80%."""
    whole: bool = False
    low_is_best: bool = False
    version: int = 1
    """The first format version that stores it."""


_FRACTION = Column(0, 1)
_COUNT = Column(lowest=1, whole=True)
_P_VALUE = Column(0, 1, low_is_best=True)

MEASURES = {
    "support": _FRACTION,
    "confidence": _FRACTION,
    "lift": Column(),
    "leverage": Column(highest=0.25),
    "conviction": Column(),
    "zhangs_metric": Column(highest=1),
    "jaccard": Column(highest=1),
    "certainty": Column(highest=1),
    "kulczynski": Column(highest=1),
}
COUNTS = {"count": _COUNT, "antecedent_count": _COUNT, "consequent_count": _COUNT}
FURTHER = {
    "value": Column(version=2),
    "consequent_value": Column(version=2),
    "p_value": _P_VALUE,
    "adjusted_p_value": _P_VALUE,
    "improvement": Column(-1, 1, version=2),
    "newly_covered": Column(lowest=1, whole=True, version=2),
}
"""Those that only some results have, in their order in a table."""
OF_COMPARISONS = {
    "difference": Column(0, 1, version=2),
    "ratio": Column(lowest=0, version=2),
    "p_value": _P_VALUE,
    "adjusted_p_value": _P_VALUE,
}
"""Beside a count and a support for each group."""
COLUMNS = MEASURES | COUNTS | FURTHER | OF_COMPARISONS

BASKET_COLUMNS = ("id", "items", "weight", "values", "group", "gpufpm_baskets")
"""Of saved baskets. The last tells them from other tables, and holds the format version."""
BASKETS_VERSION = 2


def check_versions(versions: Iterable[object]) -> None:
    for version in versions:
        if str(version).removesuffix(".0") not in map(str, range(1, VERSION + 1)):
            raise InputError(
                f"it has format version {version}, and this release reads up to {VERSION}: "
                "upgrade gpufpm"
            )


def column_named(name: str) -> Column:
    """A column that is not listed is any number."""
    if is_of_a_group(name):
        return _FRACTION if name.startswith("support_") else Column(lowest=0)
    return COLUMNS.get(name, Column())


def is_of_a_group(name: object) -> bool:
    return isinstance(name, str) and name.startswith(("count_", "support_"))
