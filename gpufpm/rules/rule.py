"""One rule as a named tuple."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple

from gpufpm.model.column_types import Held, as_list
from gpufpm.model.labels import Labels
from gpufpm.pickles import stable_pickle


@stable_pickle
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


def rules_from(table: Mapping[str, Held], labels: Labels) -> Iterator[Rule]:
    columns = {name: as_list(column, labels) for name, column in table.items()}
    fields = tuple(dict.fromkeys([*Rule._fields, *columns]))
    return map(_kind(fields), *(columns.get(name, repeat(None)) for name in fields))


@cache
def _kind(fields: tuple[str, ...]) -> type[Rule]:
    if fields == Rule._fields:
        return Rule
    return stable_pickle(type("Rule", (namedtuple("Rule", fields), Rule), {"__slots__": ()}))


def rule_with(**fields: Any) -> Rule:
    return _rule(tuple(fields), tuple(fields.values()))


def _rule(fields: tuple[str, ...], values: tuple[Any, ...]) -> Rule:
    """Pickles of version 0 call this by its name."""
    return _kind(fields)(*values)
