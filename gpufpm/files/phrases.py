"""Each option in the words of a report.

Every declared option has a line here, but for plain bounds such as `min_lift`. One that a later
release saved is shown by its name.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from gpufpm.columns import is_of_a_group
from gpufpm.files.cells import shown

# A key is an option's name, or its name and a value. `{s}` makes a plural.
_OF_THE_FILE = {
    "source": "{}",
    "input_format": "read as {}",
    "sheet": "the sheet {}",
    "encoding": "in the encoding {}",
    "separator": "cells separated by {}",
    "decimal": "the decimal mark {}",
    "header": "the first row names the columns",
    "header=False": "no row names the columns",
    "skip_rows": "{} line{s} skipped at the top",
    "skip_footer": "{} line{s} skipped at the end",
    "layout=baskets": "a row for each basket",
    "layout=long": "a row for each item of a basket",
    "layout=onehot": "a column for each item",
    "layout=table": "each cell of a row as an item",
    "layout=sequences": "a row for each customer, with the events in order",
    "transaction_column": "a basket for each {}",
    "shared_keys": "equal keys in different files are one basket",
    "shared_keys=False": "equal keys in different files are different baskets",
    "item_column": "items from the column {}",
    "item_separator": "items separated by {}",
    "value_column": "values from the column{s} {}",
    "group_column": "groups from the column {}",
    "customer_column": "customers from the column {}",
    "time_column": "times from the column{s} {}",
    "time_format": "times in the format {}",
    "fold_labels": "labels that differ in case or spaces merged",
    "fold_labels=False": "labels that differ in case or spaces kept apart",
    "check": "checked for signs of misreading",
    "check=False": "not checked for signs of misreading",
    "catalog": "items described by {}",
    "catalog_sheet": "the catalog's sheet {}",
    "catalog_encoding": "the catalog in the encoding {}",
    "catalog_key": "matched by the catalog's column {}",
    "name_column": "names from the catalog's column{s} {}",
    "levels": "the catalog's level{s} {}",
}
"""They say how a file is laid out, so a summary does without them."""
_OF_THE_ROWS = {
    "weight_column": "baskets weighted by the column {}",
    "weights": "baskets with weights",
    "time_unit": "times rounded down to the {}",
    "drop_columns": "without the column{s} {}",
    "missing": "{} read as missing",
    "bins": "numbers cut into equal ranges or at given edges for {}",
    "quantiles": "numbers cut into equally full ranges for {}",
    "max_values": "columns of at most {} different value{s}",
    "max_basket_len": "only baskets of at most {} item{s}",
    "level=all": "items together with their categories",
    "level": "each item replaced by its {}",
    "across": "no two items from one {}",
    "min_customers": "from at least {} different customer{s}",
    "max_customers": "from at most {} different customer{s}",
    "min_len": "at least {} item{s}",
    "max_len=1": "single items only",
    "max_len": "at most {} items",
    "target=generators": "generators only",
    "target": "only those that are {}",
    "top_k": "only the top {}",
    "top": "only the best {}",
    "offers": "at most {} offer{s} for each cart",
    "by": "ranked by {}",
    "ties": "with ties for the last place",
    "ties=False": "without ties for the last place",
    "fill": "short lists filled with best sellers",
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
    "min_gap": "a gap of at least {} between events",
    "max_gap": "a gap of at most {} between events",
    "window": "a span of at most {} from the first event to the last",
    "max_event_len=1": "one item in each event",
    "max_event_len": "at most {} items in an event",
    "repeats": "items may recur",
    "repeats=False": "no item twice",
    "starts_with": "starting with {}",
    "ends_with": "ending with {}",
}
_PHRASES = _OF_THE_FILE | _OF_THE_ROWS
_ORDER = [key.partition("=")[0] for key in _PHRASES]
_SHARES = ("support", "confidence")
_UNITS = {"s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week"}
SPANS = ("min_gap", "max_gap", "window")
BRIEF, FULL = 80, 10_000  # characters of a list; a spreadsheet's cell holds 32,767


def in_words(name: str) -> str:
    """A column or an option, as it stands inside a sentence."""
    if is_of_a_group(name):
        return name.replace("_", " in ", 1)
    return name.replace("p_value", "p-value").replace("zhangs", "Zhang's").replace("_", " ")


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def phrases(options: Mapping[str, Any], room: int) -> Iterator[str]:
    """Thresholds come first. `room` is `BRIEF`, for a summary, or `FULL`."""
    for name in sorted(options, key=_place):
        is_of_the_file = name in _ORDER[: len(_OF_THE_FILE)]
        if (room == FULL or not is_of_the_file) and (text := _phrase(name, options[name], room)):
            yield shown(text)


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def listed(texts: list[str], room: int, last: str = "and") -> str:
    """As "a, b and c". Those past `room` characters are counted."""
    kept: list[str] = []
    for text in texts:
        if room < 0:
            kept.append(f"{len(texts) - len(kept):,} more")
            break
        kept.append(text)
        room -= len(text) + 2
    return f" {last} ".join(filter(None, [", ".join(kept[:-1]), *kept[-1:]]))


def _place(name: str) -> int:
    if name in _ORDER:
        return _ORDER.index(name)
    return -1 if name.startswith(("min_", "max_")) else len(_ORDER)


def _phrase(name: str, value: Any, room: int) -> str:
    if (exact := f"{name}={value}") in _PHRASES:
        return _PHRASES[exact]
    if name in _PHRASES and value is False:  # a switch that was left off
        return ""
    bound, _, column = name.partition("_")
    is_bound = bound in ("min", "max")
    if isinstance(value, dict):
        texts = [f"{key} ({', '.join(map(str, as_list(cuts)))})" for key, cuts in value.items()]
    else:
        texts = [_spelled(name, each) for each in as_list(value)]
    text = listed(texts, room, "or" if is_bound else "and")
    if name in _PHRASES:
        is_one = len(texts) == 1 if name.endswith(("_column", "_columns", "levels")) else value == 1
        return _PHRASES[name].format(text, s="" if is_one else "s")
    if is_bound:
        return f"{in_words(column)} at {'least' if bound == 'min' else 'most'} {text}"
    return f"{in_words(name)}: {text}"


def _spelled(name: str, value: Any) -> str:
    bound, _, column = name.partition("_")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float) and column.startswith(_SHARES):
        return f"{(Decimal(repr(value)) * 100).normalize():f}%"
    if isinstance(value, int) and bound in ("min", "max", "top", "skip"):  # a label has no commas
        return f"{value:,}"
    text = str(value)
    if name == "by":
        return in_words(text)
    if name in SPANS:
        return _duration(text)
    is_plain = isinstance(value, int | float) or (text[:1].isalnum() and "," not in text)
    return text if is_plain else f'"{text}"'


def _duration(text: str) -> str:
    """It was typed, as in "14d", or Python spelled it, as in "14 days, 0:00:00"."""
    typed = re.fullmatch(r"([\d.]+) ?([a-z]+)", text)
    if typed and typed[2] in _UNITS:
        return f"{typed[1]} {_UNITS[typed[2]]}{'' if typed[1] == '1' else 's'}"
    return text.removesuffix(", 0:00:00").replace(",", " and")
