"""The options of `compare`, and what makes them wrong."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gpufpm.columns import OF_COMPARISONS, is_of_a_group
from gpufpm.options import mining
from gpufpm.options.checks import anything, checked
from gpufpm.options.mining import Keywords
from gpufpm.options.selecting import OF_RULES, check_filter

_SELECTING = ("min_difference", "min_ratio", "max_p_value", "top", "by")


class CompareKeywords(Keywords, total=False):
    """The options as a caller gives them. None means the default."""

    min_difference: float | None
    min_ratio: float | None
    max_p_value: float | None
    correction: str | None
    top: int | None
    by: str | None


def check_compare_options(
    keywords: Mapping[str, Any],
) -> tuple[dict[str, Any], str, dict[str, Any]]:
    """The options for `filter`, the correction, and the options for mining, checked."""
    checks = mining.CHECKS | dict.fromkeys(_SELECTING, anything)
    given = checked(keywords, checks | {"correction": OF_RULES["correction"]}, "for comparing")
    selecting = {name: given.pop(name) for name in _SELECTING if name in given}
    if "ties" in given and ("top" in selecting or "top_k" not in given):
        selecting["ties"] = given["ties"] if "top_k" in given else given.pop("ties")
    by = selecting.get("by")
    of_a_group = [str(by)] if is_of_a_group(by) else []
    check_filter(selecting, [*OF_COMPARISONS, *of_a_group], {}, "comparisons")
    correction = given.pop("correction", "holm")
    mining.check_options(given)
    return selecting, correction, given
