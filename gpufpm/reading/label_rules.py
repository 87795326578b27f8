"""What can be decided only once every label is known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import field
from typing import Any

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.reading.messages import one_or_list, show
from gpufpm.reading.numbers import first_rounded, why_rounded
from gpufpm.reading.spellings import Folding, Spellings

MAX_ITEMS = 50_000_000
MAX_LABEL_LENGTH = 10_000


@frozen
class LabelRules:
    numerals: bool = False  # whether integers are tokens, which one text label turns into text
    attributes: tuple[Hashable, ...] = ()  # the columns of a table that are not cut into bins
    max_values: int = 0
    folding: Folding = field(default_factory=Folding)
    refuses_rounded: bool = False

    def settle(self, labels: Sequence[Hashable]) -> list[Hashable]:
        """The final form of each distinct label."""
        self.check(labels)
        texts = _texts(labels) if self.refuses_rounded else []
        if "+" in "".join(texts) and (rounded := first_rounded(t for t in texts if "+" in t)):
            raise InputError(f"the item {why_rounded(rounded)}")
        return list(map(str, labels) if self.numerals and str in map(type, labels) else labels)

    def spellings(
        self, labels: Sequence[Hashable], counts: Callable[[], Array], warn: Callable[[str], None]
    ) -> Spellings:
        """`counts` gives the number of baskets with each of the settled labels."""
        names = {str(name): name for name in self.attributes}

        def count() -> Callable[[Hashable], int]:
            return dict(zip(labels, counts().tolist(), strict=True)).__getitem__

        def prefix_of(label: str) -> str:
            column = _column_of(label, names)
            return f"{column}=" if column else label

        return self.folding.spellings(labels, count, "items", warn, prefix_of if names else None)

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
