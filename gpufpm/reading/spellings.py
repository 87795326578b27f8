"""Labels that are one thing spelled in two ways."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.options.reading import Settings

LONGEST_AMBIGUOUS = 2
"""In so few characters, case often carries the meaning, as in chess or in genotypes."""
WHOLE_NUMBER = r"(0|-?[1-9][0-9]*)(\.00?)?"
"""Also as a column of floats prints it. `15.000` may be fifteen thousand."""
INVISIBLE = "\u200b\u2060"

Spellings = dict[Hashable, Hashable]
"""The labels that are to be replaced, each with the one that stands for it."""


@frozen
class Folding:
    """Which differences between labels do not count."""

    case: bool = False  # with white space
    numbers: bool = False  # 8 and 8.0, among whole numbers
    short: Literal["merge", "refuse", "keep"] = "merge"  # for 'p' and 'P'

    @classmethod
    def of(cls, settings: Settings, typed: bool) -> Folding:
        """`typed` says whether the source is of a kind that people type."""
        if settings.fold_labels is not None:
            return cls(settings.fold_labels, settings.fold_labels)
        return cls(typed, True, "refuse" if settings.checks else "keep")

    def spellings(
        self,
        labels: Iterable[Hashable],
        count: Callable[[], Callable[[Hashable], int]],
        what: str,
        warn: Callable[[str], None],
        prefix_of: Callable[[str], str] | None = None,
    ) -> Spellings:
        """`count` is called only if there are twins. `prefix_of` finds a table's `column=`."""
        texts: list[str] = list(filter(str.__instancecheck__, labels))  # type: ignore[arg-type]
        columns = {"": texts}
        if prefix_of:
            columns = defaultdict(list)
            for text in texts:
                prefix = prefix_of(text)
                columns[prefix].append(text[len(prefix) :])
        found: Spellings = {}
        twins = []
        for prefix, values in columns.items():
            if self.numbers:
                found |= {prefix + old: prefix + new for old, new in _whole(values).items()}
            if self.case:
                alike = self._twins(values, what, prefix)
                twins += [[prefix + value for value in each] for each in alike]
        if twins:
            count_of = count()
            for alike_labels in twins:
                commonest = max(sorted(alike_labels), key=count_of)
                found |= {label: commonest for label in alike_labels if label != commonest}
        if found:
            first = min(found, key=str)
            warn(merged(what, first, found[first]))
        return found

    def _twins(self, texts: Sequence[str], what: str, prefix: str) -> list[list[str]]:
        joined = "\0".join(texts)  # most labels need no work of their own
        spaced = not joined.isascii() or any(gap in joined for gap in ("  ", "\t", "\n", "\r"))
        if not spaced and joined in (joined.lower(), joined.upper()):
            return []
        forms = list(map(_form if spaced else str.lower, texts))
        if len(set(forms)) == len(forms):
            return []
        by_form = defaultdict(list)
        for text, form in zip(texts, forms, strict=True):
            by_form[form].append(text)
        twins = sorted(sorted(alike) for alike in by_form.values() if len(alike) > 1)
        short = [alike for alike in twins if max(map(len, alike)) <= LONGEST_AMBIGUOUS]
        if short and self.short == "refuse":
            raise ambiguous(what, prefix + short[0][0], prefix + short[0][1])
        if self.short == "keep":
            return [alike for alike in twins if max(map(len, alike)) > LONGEST_AMBIGUOUS]
        return twins


@frozen
class KeyRules:
    """When rows are one basket."""

    names: Sequence[str]  # of the columns
    folding: Folding
    origins: Sequence[str]  # the names of the files or partitions that rows are marked with
    apart: bool  # whether equal keys in two of those are two baskets, and not an error
    implied: Sequence[str]  # the columns of the baskets that are their key, if none is named


def _form(text: str) -> str:
    if not text.isascii():
        text = re.sub(f"[{INVISIBLE}]", "", text)
    return " ".join(text.lower().split())


def _whole(texts: Sequence[str]) -> dict[str, str]:
    """If all are whole numbers and only some are written as floats, the plain form of those."""
    if ".0" not in "".join(texts) or not all(map(re.compile(WHOLE_NUMBER).fullmatch, texts)):
        return {}
    floats = {text: text.partition(".")[0] for text in texts if "." in text}
    return floats if len(floats) < len(texts) else {}


def merged(what: str, old: Hashable, new: Hashable) -> str:
    return (
        f"merged {what} that are spelled in two ways, such as {old!r} into {new!r}; give "
        "`fold_labels=False` to keep them apart"
    )


def ambiguous(what: str, one: str, other: str) -> InputError:
    return InputError(
        f"the {what} {one!r} and {other!r} differ only in case; give `fold_labels=True` if they "
        "are one, or `fold_labels=False` if they are two"
    )
