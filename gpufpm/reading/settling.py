"""What can be decided only once every label is known."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from unicodedata import normalize

from gpufpm.errors import GpufpmWarning, InputError
from gpufpm.reading.entries import check_limits
from gpufpm.reading.plan import show


@dataclass(frozen=True)
class LabelRules:
    numerals: bool = False  # whether integers are tokens, which one text label turns into text
    attributes: tuple[Hashable, ...] = ()  # the columns of a table that are not cut into bins
    max_values: int = 0

    def settle(self, labels: Sequence[Hashable]) -> list[Hashable]:
        """The final form of each distinct label."""
        self.check(labels)
        texts = [label for label in labels if isinstance(label, str)]
        _warn_about_lookalikes(texts)
        return list(map(str, labels) if self.numerals and texts else labels)

    def check(self, labels: Sequence[Hashable]) -> None:
        """Refuse labels past a limit. This holds for any part of the labels too."""
        check_limits(labels)
        if not self.attributes or len(labels) <= self.max_values:
            return
        names = {str(name): name for name in self.attributes}
        counts = Counter(_column_of(str(label), names) for label in labels)
        crowded = [name for text, name in names.items() if counts[text] > self.max_values]
        if crowded:
            raise InputError(
                f"more than {self.max_values} distinct values in column {show(crowded)}; give "
                f"`drop_columns={crowded if crowded[1:] else crowded[0]!r}`, cut numbers into "
                f"ranges with `bins={dict.fromkeys(crowded, 5)}`, or raise `max_values`"
            )


def _column_of(label: str, names: dict[str, Hashable]) -> str:
    """The column of a `column=value` label. Both parts may hold an equals sign."""
    while label and label not in names:
        label = label.rpartition("=")[0]
    return label


def _warn_about_lookalikes(texts: Sequence[str]) -> None:
    folded = [" ".join(normalize("NFKC", text).casefold().split()) for text in texts]
    if len(set(folded)) == len(texts):
        return
    clashes = sorted(text for text, count in Counter(folded).items() if count > 1)
    first, second, *_ = sorted(compress(texts, (text == clashes[0] for text in folded)))
    how = "case" if first.casefold() == second.casefold() else "case, spacing or letter forms"
    more = f" ({len(clashes) - 1:,} more groups of items look alike)" if len(clashes) > 1 else ""
    message = f"the items {first!r} and {second!r} differ only in {how}{more}; they stay distinct"
    warnings.warn(message, GpufpmWarning, stacklevel=2)
