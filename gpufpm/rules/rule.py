"""One rule as a named tuple."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple

from gpufpm.model.collection import Cells
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels


class Rule(NamedTuple):
    """One row of `Rules`. Any further column, such as `improvement`, is a field after these."""

    antecedent: tuple[Hashable, ...]
    consequent: tuple[Hashable, ...]
    count: int  # type: ignore[assignment]
    antecedent_count: int
    consequent_count: int
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float
    zhangs_metric: float
    jaccard: float
    certainty: float
    kulczynski: float
    p_value: float | None = None
    adjusted_p_value: float | None = None


def rules_from(table: Mapping[str, Cells], labels: Labels) -> Iterator[Rule]:
    columns = {
        name: labels.decode(cells) if isinstance(cells, Jagged) else cells.tolist()
        for name, cells in table.items()
    }
    fields = tuple(dict.fromkeys([*Rule._fields, *columns]))
    return map(_kind(fields), *(columns.get(name, repeat(None)) for name in fields))


@cache
def _kind(fields: tuple[str, ...]) -> type[Rule]:
    if fields == Rule._fields:
        return Rule
    members = {"__slots__": (), "__reduce__": lambda rule: (_rule, (fields, tuple(rule)))}
    return type("Rule", (namedtuple("Rule", fields), Rule), members)


def _rule(fields: tuple[str, ...], values: tuple[Any, ...]) -> Rule:
    """Pickles name this function, since their class is made on demand."""
    return _kind(fields)(*values)
