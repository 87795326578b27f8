"""The options of `compare`, and what makes them wrong."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gpufpm.columns import OF_COMPARISONS, is_of_a_group
from gpufpm.options.checks import anything, one_of
from gpufpm.options.declaring import Heading, Option
from gpufpm.options.mining import MINING, Keywords, check_options, checked_for_a_run
from gpufpm.options.selecting import MAX_P_VALUE, OF_RULES, bound, check_filter, ranking

_SELECTING = {
    **bound("min_difference", help="The least lead in support over the other groups."),
    **bound("min_ratio", help="The least ratio of the leader's support to theirs."),
    **MAX_P_VALUE,
    **ranking((), "itemsets", "difference"),
    # The columns depend on the groups, so `check_filter` checks this one.
    "by": Option(anything, "COLUMN", Heading.RANKING, "What to rank by (default: difference)."),
}
"""Those that go to the result's `filter`."""
COMPARING = _SELECTING | {
    "correction": OF_RULES["correction"]._replace(help="Holm (default) or Benjamini-Hochberg."),
    "control_for": Option(
        one_of(("size",)), ("size",), Heading.TESTS, "Compare only baskets of one size."
    ),
}
"""The options of `compare` beside those of mining."""


class CompareKeywords(Keywords, total=False):
    """The options as a caller gives them. None means the default."""

    min_difference: float | None
    min_ratio: float | None
    max_p_value: float | None
    correction: str | None
    control_for: str | None
    top: int | None
    by: str | None


def check_compare_options(
    keywords: Mapping[str, Any],
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The options for `filter`, for the tests and for mining, checked."""
    given = checked_for_a_run(keywords, MINING | COMPARING, "for comparing")
    selecting = {name: given.pop(name) for name in _SELECTING if name in given}
    if "ties" in given and ("top" in selecting or "top_k" not in given):
        selecting["ties"] = given["ties"] if "top_k" in given else given.pop("ties")
    by = selecting.get("by")
    of_a_group = [str(by)] if is_of_a_group(by) else []
    check_filter(selecting, [*OF_COMPARISONS, "customers", *of_a_group], {}, "comparisons")
    testing = {
        "correction": given.pop("correction", "holm"),
        "control_for": given.pop("control_for", None),
    }
    check_options(given)
    return selecting, testing, given
