"""What can be decided only once every label is known."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any
from unicodedata import normalize

from gpufpm.errors import InputError
from gpufpm.reading.doubts import one_or_list, show

MAX_ITEMS = 50_000_000
MAX_LABEL_LENGTH = 10_000
_ALIKE = "differ only in case, spacing, letter forms or a full stop"
# Numbers not in their shortest form, between NULs. A literal start makes each search quick.
_ROUNDABOUT = (r"\x000\d", r"=0\d", r"\+\d", r"\.(\d*0)?\0", r",\d*0\0", r"e-?\d+\0")
_NUMERAL = re.compile(r"(.*=|)([-+]?\d+(?:\.\d*|,(?!000)\d+)?(?:[eE][-+]?\d{1,3})?)")


@dataclass(frozen=True)
class LabelRules:
    numerals: bool = False  # whether integers are tokens, which one text label turns into text
    attributes: tuple[Hashable, ...] = ()  # the columns of a table that are not cut into bins
    max_values: int = 0

    def settle(self, labels: Sequence[Hashable]) -> list[Hashable]:
        """The final form of each distinct label."""
        self.check(labels)
        return list(map(str, labels) if self.numerals and str in map(type, labels) else labels)

    def check(self, labels: Sequence[Hashable]) -> None:
        """Refuse labels past a limit. This holds for any part of the labels too."""
        check_number_of_items(len(labels))
        longest = max(_texts(labels), key=len, default="")
        if len(longest) > MAX_LABEL_LENGTH:
            raise InputError(
                f"the item {longest[:30]!r}... is longer than the limit of {MAX_LABEL_LENGTH:,} "
                "characters; is `separator` or `item_separator` right?"
            )
        if not self.attributes or len(labels) <= self.max_values:
            return
        names = {str(name): name for name in self.attributes}
        counts = Counter(_column_of(str(label), names) for label in labels)
        crowded = [name for text, name in names.items() if counts[text] > self.max_values]
        if crowded:
            raise InputError(
                f"more than {self.max_values} distinct values in column {show(crowded)}; give "
                f"`drop_columns={one_or_list(crowded)!r}`, cut numbers into ranges with "
                f"`bins={dict.fromkeys(crowded, 5)}`, or raise `max_values`"
            )


def _texts(labels: Sequence[Any]) -> list[str]:
    return list(filter(str.__instancecheck__, labels))


def check_number_of_items(items: int) -> None:
    if items > MAX_ITEMS:
        raise InputError(f"more than {MAX_ITEMS:,} distinct items, which is the limit")


def _column_of(label: str, names: dict[str, Hashable]) -> str:
    """The column of a `column=value` label. Both parts may hold an equals sign."""
    while label and label not in names:
        label = label.rpartition("=")[0]
    return label


def twin_labels(labels: Sequence[Hashable]) -> Iterator[str]:
    """Warnings of labels that a reader would take for one."""
    types = set(map(type, labels))
    if str not in types:
        return
    texts = _texts(labels)
    joined = "\0".join(["", *texts, ""])  # most labels need no work of their own
    plain = joined.isascii() and not any(gap in joined for gap in ("  ", "\t", "\n", "\r", ".\0"))
    if (lower := joined.lower()) != joined or not plain:
        words = (normalize("NFKC", text).casefold().removesuffix(".").split() for text in texts)
        yield from _twins(texts, list(map(" ".join, words)), _ALIKE)
    if len(types) > 1 or any(re.search(form, lower) for form in _ROUNDABOUT):
        from decimal import Decimal

        matches = {label: hit for label in labels if (hit := _NUMERAL.fullmatch(str(label)[:100]))}
        values = [(match[1], Decimal(match[2].replace(",", "."))) for match in matches.values()]
        yield from _twins(list(matches), values, "are equal as numbers")


def _twins(labels: Sequence[Hashable], forms: Sequence[Any], how: str) -> Iterator[str]:
    if twins := sorted(form for form, count in Counter(forms).items() if count > 1):
        first, second, *_ = sorted(compress(labels, map(twins[0].__eq__, forms)), key=repr)
        more = f" (as do {len(twins) - 1:,} more groups)" if twins[1:] else ""
        yield f"the items {first!r} and {second!r} {how}{more}; they stay distinct"
