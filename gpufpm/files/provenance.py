"""Which data and calls made a result, in words."""

from __future__ import annotations

from typing import Any

from gpufpm.files.phrases import BRIEF, FULL, as_list, capitalized, in_words, listed, phrases
from gpufpm.model.result import Run
from gpufpm.model.steps import Steps

_COUNTING = ("mine", "find_sequences", "train", "measure_rules", "count_itemsets")
_OF_DATA = ("read", "take", "by_customer")
_HEADINGS = {
    "read": "Data",
    "take": "Baskets used",
    "by_customer": "Baskets used",
    "mine": "Itemsets searched",
    "find_rules": "Rules kept",
    "find_sequences": "Sequences searched",
    "train": "Rules tried",
    "measure_rules": "Measured",
    "count_itemsets": "Counted",
    "compare": "Comparison",
    "concatenate": "Joined",
    "recommend": "Offers",
    "evaluate": "Trials",
}
_LATER_DATA = {
    "measure_rules": "Measured on",
    "count_itemsets": "Counted in",
    "recommend": "Carts",
    "evaluate": "Test data",
}
"""The heading of data that is read for such a call, once other data has given a result."""
_OPENINGS = {
    "take": "only some of the baskets that were read",
    "by_customer": "one basket for each customer, with all that they bought",
    "compare": "thresholds apply within each group",
    "cover": "a short list of the rules that cover the most baskets",
    "measure_rules": "given rules, measured on these baskets",
    "count_itemsets": "given itemsets, counted in these baskets",
    "concatenate": "several results, whose further options differ",
    "evaluate": "each item of each test basket hidden in turn",
}
"""What a call did, whatever its options."""


def source_of(run: Run) -> str:
    """The files in which the rows were counted, or nothing if the data came from a program."""
    steps, _ = _of_the_last_count(_known_steps(run))
    counted = next(place for place, (call, _) in enumerate(steps) if call in _COUNTING)
    names = (name for _, options in steps[:counted] for name in as_list(options.get("source", [])))
    return listed(list(dict.fromkeys(map(str, names))), BRIEF)


def options_in_brief(run: Run) -> str:
    """The options that chose the rows, and then those of an earlier run that gave them."""
    own, earlier = (
        "; ".join(text for step in steps for text in _phrases(*step, BRIEF))
        for steps in _of_the_last_count(_known_steps(run))
    )
    sentences = [capitalized(own), earlier and f"First found with these options: {earlier}"]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def options_in_full(run: Run) -> list[tuple[str, str]]:
    """A heading and a text for each call."""
    steps, entries = _known_steps(run), []
    calls = [call for call, _ in steps]
    for place, (call, options) in enumerate(steps):
        heading = _HEADINGS.get(call, capitalized(in_words(call)))
        if call in _OF_DATA and any(each in _COUNTING for each in calls[:place]):
            user = next((each for each in calls[place:] if each not in _OF_DATA), "")
            heading = _LATER_DATA.get(user, heading)
        if text := "; ".join(_phrases(call, options, FULL)):
            entries.append((heading, text))
    return entries


def named_columns(run: Run) -> set[str]:
    """The names that its options set a bound on, or rank by."""
    given = [option for _, options in run.steps for option in options.items()]
    bounded = {name[4:] for name, _ in given if name.startswith(("min_", "max_"))}
    return bounded | {str(value) for name, value in given if name == "by"}


def last_option(run: Run, name: str) -> Any:
    """Of the calls that gave the present counts."""
    steps, _ = _of_the_last_count(_known_steps(run))
    return next((options[name] for _, options in reversed(steps) if name in options), None)


def _known_steps(run: Run) -> Steps:
    """A frame has no steps, and nor has a file of an earlier release."""
    if any(call in _COUNTING for call, _ in run.steps):
        return run.steps
    known = {
        "min_count": run.min_count,
        "target": run.target if run.target != "frequent" else None,
        "min_len": run.min_len if run.min_len > 1 else None,
        **{name: getattr(run, name) or None for name in ("max_len", "top_k", "include", "exclude")},
        "other_options": "not recorded",
    }
    given = {name: value for name, value in known.items() if value is not None}
    return (("mine", given), *run.steps)


def _of_the_last_count(steps: Steps) -> tuple[Steps, Steps]:
    """The steps from the data that gave the counts on, and those before, if it was counted anew."""
    start = max(place for place, (call, _) in enumerate(steps) if call in _COUNTING)
    while start and steps[start - 1][0] in _OF_DATA:
        start -= 1
    return steps[start:], steps[:start]


def _phrases(call: str, options: dict[str, Any], room: int) -> list[str]:
    if call in ("recommend", "evaluate"):  # their `top` counts offers, not rows
        options = {"offers" if name == "top" else name: value for name, value in options.items()}
    return [*([_OPENINGS[call]] if call in _OPENINGS else []), *phrases(options, room)]
