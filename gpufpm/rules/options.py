"""The options of `find_rules` and `stream_rules`, and what makes them wrong."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from gpufpm.errors import OptionError
from gpufpm.options import Keywords, label_tuple, positive_integer
from gpufpm.rules.measures import MEASURES, measure_name

CORRECTIONS = ("holm", "bh")
# No rule's measure lies above these, so a higher threshold is a slip, such as 80 for 80%.
_HIGHEST = {"lift": math.inf, "conviction": math.inf, "leverage": 0.25}


class RuleKeywords(Keywords, total=False):
    """The options beside `min_confidence`, as a caller gives them. None means the default."""

    min_lift: float | None
    min_leverage: float | None
    min_conviction: float | None
    min_zhangs_metric: float | None
    min_jaccard: float | None
    min_certainty: float | None
    min_kulczynski: float | None
    antecedent: Iterable[Hashable] | Hashable
    consequent: Iterable[Hashable] | Hashable
    max_consequent_len: int | None
    prune: bool | None
    p_values: bool | None
    correction: str | None
    max_p_value: float | None
    top: int | None
    by: str | None
    data: Any


@dataclass(frozen=True, kw_only=True)
class RuleOptions:
    """Options that are right, alone and together."""

    floors: Mapping[str, float]
    """The lowest value that is wanted, by measure."""
    antecedent: tuple[Hashable, ...] | None = None
    consequent: tuple[Hashable, ...] | None = None
    max_consequent_len: int | None = None
    prune: bool = False
    p_values: bool = False
    correction: str | None = None
    max_p_value: float | None = None
    top: int | None = None
    by: str = "confidence"
    data: Any = None


def check_rule_options(keywords: Mapping[str, Any]) -> tuple[RuleOptions, dict[str, Any]]:
    """Check all that can be checked without the data. Also returns the mining options."""
    known = ["min_confidence", *RuleKeywords.__annotations__]
    for name in keywords.keys() - known:
        from difflib import get_close_matches

        hints = [f"; did you mean `{near}`?" for near in get_close_matches(name, known, n=1)]
        raise OptionError(f"`{name}` is not an option for rules{''.join(hints)}")
    given = {name: value for name, value in keywords.items() if value is not None}
    mining = {name: given.pop(name) for name in Keywords.__annotations__ if name in given}
    if "min_confidence" not in given:
        raise OptionError("give `min_confidence`; 0 keeps every rule")
    floors = {
        name: _floor(name, given.pop(f"min_{name}")) for name in MEASURES if f"min_{name}" in given
    }
    checked = {name: _checked(name, value) for name, value in given.items()}
    if "by" in checked and "top" not in checked:
        raise OptionError("`by` names the measure for `top`: give `top` too")
    if "correction" in checked or "max_p_value" in checked:
        checked["p_values"] = True
    return RuleOptions(floors=floors, **checked), mining


def _floor(name: str, value: Any) -> float:
    if name == "confidence":
        return _fraction("min_confidence", value)
    highest = _HIGHEST.get(name, 1)
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) <= highest:
        bound = "" if highest == math.inf else f" up to {highest}"
        raise OptionError(f"`min_{name}` is a number{bound}, not {value!r}")
    return float(value)


def _fraction(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise OptionError(f"`{name}` is a fraction from 0 to 1, such as 0.5 for 50%, not {value!r}")
    return float(value)


def _checked(name: str, value: Any) -> Any:
    if name in ("max_consequent_len", "top"):
        return positive_integer(name, value)
    if name in ("antecedent", "consequent"):
        if not (labels := label_tuple(value)):
            raise OptionError(f"`{name}` names no item, so no rule is possible; leave it out")
        return labels
    if name == "correction":
        if (choice := str(value).strip().lower()) not in CORRECTIONS:
            raise OptionError(f"`correction` is 'holm' or 'bh' (Benjamini-Hochberg), not {value!r}")
        return choice
    if name in ("prune", "p_values") and value not in (True, False):
        raise OptionError(f"`{name}` is True or False, not {value!r}")
    if name == "max_p_value":
        return _fraction(name, value)
    return measure_name(value, "by") if name == "by" else value
