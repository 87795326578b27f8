"""The columns that results can have, in memory and in files.

A further column needs a line in `FURTHER` and an array in a result's `further`. Sorting, filters,
frames, files and the terminal then pick it up.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from gpufpm.errors import InputError

VERSION = 3
"""The format in which results are saved as csv, jsonl and parquet."""


class Column(NamedTuple):
    lowest: float = -math.inf
    highest: float = math.inf
    """A threshold outside these is a slip, such as 80 for 80%."""
    whole: bool = False
    low_is_best: bool = False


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
    "customers": _COUNT,
    "adjusted_lift": Column(),
    "value": Column(),
    "consequent_value": Column(),
    "p_value": _P_VALUE,
    "adjusted_p_value": _P_VALUE,
    "improvement": Column(-1, 1),
    "newly_covered": Column(lowest=1, whole=True),
}
"""Those that only some results have, in their order in a table."""
OF_COMPARISONS = {
    "difference": Column(0, 1),
    "ratio": Column(lowest=0),
    "p_value": _P_VALUE,
    "adjusted_p_value": _P_VALUE,
}
"""Beside a count and a support for each group."""
COLUMNS = MEASURES | COUNTS | FURTHER | OF_COMPARISONS


class Schema(NamedTuple):
    """The columns of a saved result. Any other is one that a user added."""

    sets: tuple[str, ...]
    required: tuple[str, ...]
    """The numbers that it always has."""
    optional: tuple[str, ...]
    derived: tuple[str, ...]
    """These follow from the others, and loading computes them again."""
    facts: Mapping[str, int]
    """What the rows of text say of the run, with the first format version that has it."""

    def holds_numbers(self, name: str, names: Collection[str]) -> bool:
        """Whether this column, among these `names`, is one of numbers that loading needs."""
        if self is COMPARISONS and is_of_a_group(name):
            group = name.partition("_")[2]
            return f"count_{group}" in names and f"support_{group}" in names
        return name in (*self.required, *self.optional)


RUN_COLUMN = "gpufpm_run"
"""In the first row of text, the facts that have no column of their own, as a JSON object."""
STATED_ELSEWHERE = "_"
"""In its other rows. Were they empty, pandas would warn of mixed types."""
_FACTS = {"transactions": 1, RUN_COLUMN: 3, "version": 1}
ITEMSETS = Schema(
    sets=("items",),
    required=("count",),
    optional=tuple(FURTHER),
    derived=("support",),
    facts=_FACTS | {"target": 1, "found": 1},
)
RULES = Schema(
    sets=("antecedent", "consequent"),
    required=tuple(COUNTS),
    optional=tuple(FURTHER),
    derived=tuple(MEASURES),
    facts=_FACTS | {"tests": 3, "found": 3, "correction": 3},
)
COMPARISONS = Schema(
    sets=("items",),
    required=tuple(OF_COMPARISONS),
    optional=("customers",),
    derived=("leader",),
    facts=_FACTS | {"groups": 3, "group_sizes": 3},
)
SEQUENCES = Schema(
    sets=("events",),
    required=("count", "confidence", "lift"),
    optional=(),
    derived=("support",),
    facts=_FACTS,
)

BASKET_COLUMNS = ("id", "items", "weight", "values", "group", "gpufpm_baskets")
"""Of saved baskets. The last tells them from other tables, and holds the format version."""
BasketKind = Literal["weights", "labels", "ids", "times"]
"""How a column with one cell for each basket is read; see reading/basket_columns.py."""
FURTHER_OF_BASKETS: dict[str, BasketKind] = {"customer": "ids", "time": "times"}
"""Those that `Transactions.further` may hold. The option `<name>_column` reads each."""
BASKETS_VERSION = 2
CATALOG_METADATA = b"gpufpm_catalog"
"""Under this key, the schema of saved baskets in Parquet has their catalog as JSON."""


def kinds_of_basket_columns() -> dict[str, BasketKind]:
    return {"weight": "weights", "group": "labels", **FURTHER_OF_BASKETS}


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
