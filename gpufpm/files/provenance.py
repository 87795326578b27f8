"""Which data and options made a result, in words.

An option needs a line in `_PHRASES` only where its name alone would not tell a reader.
"""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from gpufpm.files.cells import shown
from gpufpm.model.result import Run
from gpufpm.model.steps import Steps

_COUNTING = ("mine", "find_sequences", "measure_rules", "count_itemsets")
_CALLS = {
    "read": "Data",
    "take": "Baskets used",
    "mine": "Itemsets searched",
    "find_rules": "Rules kept",
    "find_sequences": "Sequences searched",
    "compare": "Comparison",
    "filter": "Filter",
    "concatenate": "Joined",
}
_OPENINGS = {
    "take": "only some of the baskets that were read",
    "by_customer": "one basket for each customer, with all that they bought",
    "compare": "thresholds apply within each group",
    "cover": "a short list of the rules that cover the most baskets",
    "measure_rules": "given rules, measured on these baskets",
    "count_itemsets": "given itemsets, counted in these baskets",
    "concatenate": "several results, whose further options differ",
}
"""What a call did, whatever its options."""
_PHRASES = {
    "source": "{}",
    "transaction_column": "a basket for each {}",
    "item_column": "items from the column {}",
    "weight_column": "baskets weighted by the column {}",
    "weights": "baskets with weights",
    "value_column": "values from the column {}",
    "group_column": "groups from the column {}",
    "customer_column": "customers from the column {}",
    "time_column": "times from the column {}",
    "time_unit": "times rounded down to the {}",
    "name_column": "names from the column {}",
    "drop_columns": "without the columns {}",
    "missing": "{} read as missing",
    "max_basket_len": "only baskets of at most {} items",
    "skip_rows": "the first {} lines skipped",
    "skip_footer": "the last {} lines skipped",
    "level=all": "items together with their categories",
    "level": "each item replaced by its {}",
    "across": "no two items from one {}",
    "min_customers": "from at least {} different customers",
    "min_len": "at least {} items",
    "max_len=1": "single items only",
    "max_len": "at most {} items",
    "target": "{} itemsets",
    "target=generators": "generators only",
    "top_k": "only the top {}",
    "top": "only the best {}",
    "by": "ranked by {}",
    "ties": "with ties for the last place",
    "ties=False": "without ties for the last place",
    "include": "with {}",
    "exclude": "without {}",
    "search": "with an item whose name contains {}",
    "antecedent": "antecedents made only of {}",
    "consequent": "consequents made only of {}",
    "antecedent_includes": "with {} in the antecedent",
    "consequent_includes": "with {} in the consequent",
    "max_antecedent_len=1": "one item in the antecedent",
    "max_antecedent_len": "at most {} items in the antecedent",
    "max_consequent_len=1": "one item in the consequent",
    "max_consequent_len": "at most {} items in the consequent",
    "prune": "only rules that beat every shorter rule",
    "significant": "each item of the antecedent significant at the level {}",
    "p_values": "with p-values",
    "correction=holm": "p-values corrected by Holm's method",
    "correction=bh": "p-values corrected by the method of Benjamini and Hochberg",
    "control_for=size": "controlling for basket size",
    "control_for": "controlling for the {}",
    "min_gap": "at least {} between events",
    "max_gap": "at most {} between events",
    "window": "at most {} from the first event to the last",
    "max_event_len=1": "one item in each event",
    "max_event_len": "at most {} items in an event",
    "repeats=False": "no item twice",
    "starts_with": "starting with {}",
    "ends_with": "ending with {}",
}
"""By an option's name, or by its name and value. Their order is that of a report."""
_SHARES = ("support", "confidence")
_OF_THE_FILE = {"source", "layout", "separator", "item_separator", "encoding", "input_format"}
_OF_THE_FILE |= {"header", "decimal", "catalog_key", "name_column", "levels", "time_format"}
_OF_THE_FILE |= {f"{what}_column" for what in ("transaction", "item", "customer", "time")}
"""They say how a file is laid out, so a summary does without them."""
_BRIEF, _FULL = 80, 10_000  # characters of a list; a spreadsheet's cell holds 32,767


def in_words(name: str) -> str:
    """A column or an option, as it stands inside a sentence."""
    spelled = name.replace("p_value", "p-value").replace("zhangs", "Zhang's")
    return spelled.replace("_", " ")


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def source_of(run: Run) -> str:
    """The files in which the rows were counted, or nothing if the data came from a program."""
    names: list[Any] = []
    read: list[Any] = []
    for call, options in run.steps:
        read += _as_list(options.get("source", []))
        if call in _COUNTING:  # a result may be measured again, on other data
            names, read = read, []
    return _listed(list(dict.fromkeys(names)), _BRIEF)


def options_in_brief(run: Run) -> str:
    """One sentence with all the options that chose the rows."""
    phrases: list[str] = []
    for call, options in _known_steps(run):
        chosen = {name: value for name, value in options.items() if name not in _OF_THE_FILE}
        phrases += _phrases(call, chosen, _BRIEF)
    return capitalized("; ".join(phrases)) + "." if phrases else ""


def options_in_full(run: Run) -> list[tuple[str, str]]:
    """A heading and a text for each call."""
    return [
        (_CALLS.get(call, capitalized(in_words(call))), text)
        for call, options in _known_steps(run)
        if (text := "; ".join(_phrases(call, options, _FULL)))
    ]


def named_columns(run: Run) -> set[str]:
    """The names that its options set a bound on, or rank by."""
    given = [option for _, options in run.steps for option in options.items()]
    bounded = {name[4:] for name, _ in given if name.startswith(("min_", "max_"))}
    return bounded | {str(value) for name, value in given if name == "by"}


def last_option(run: Run, name: str) -> Any:
    return next((options[name] for _, options in reversed(run.steps) if name in options), None)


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


def _phrases(call: str, options: dict[str, Any], room: int) -> Iterator[str]:
    if call in _OPENINGS:
        yield _OPENINGS[call]
    for name in sorted(options, key=_place):
        yield shown(_phrase(name, options[name], room))


def _place(name: str) -> int:
    """Thresholds come first, and then the order is that of `_PHRASES`."""
    names = [each.partition("=")[0] for each in _PHRASES]
    if name in names:
        return names.index(name)
    return -1 if name.startswith(("min_", "max_")) else len(names)


def _phrase(name: str, value: Any, room: int) -> str:
    bound, _, column = name.partition("_")
    if column in _SHARES and isinstance(value, int | float):
        text = f"{(Decimal(repr(value)) * 100).normalize():f}%"
    elif name == "by":
        text = in_words(str(value))
    elif isinstance(value, int) and not isinstance(value, bool) and bound in ("min", "max", "top"):
        text = f"{value:,}"
    else:
        text = _listed(_as_list(value), room)
    if (exact := f"{name}={value}") in _PHRASES:
        return _PHRASES[exact]
    if value is False:
        return f"{in_words(name)}: no"
    if name in _PHRASES:
        return _PHRASES[name].format(text)
    if bound in ("min", "max"):
        return f"{in_words(column)} at {'least' if bound == 'min' else 'most'} {text}"
    return f"{in_words(name)}: {'yes' if value is True else text}"


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [f"{key} ({_listed(_as_list(each), _FULL)})" for key, each in value.items()]
    return list(value) if isinstance(value, list | tuple) else [value]


def _listed(values: list[Any], room: int) -> str:
    """As "a, b and c". Those past `room` characters are counted."""
    texts: list[str] = []
    for value in values:
        if room < 0:
            texts.append(f"{len(values) - len(texts):,} more")
            break
        text = str(value)
        texts.append(text if text[:1].isalnum() and "," not in text else f'"{text}"')
        room -= len(text) + 2
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
