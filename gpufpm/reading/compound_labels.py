"""Labels that are not single items: whole baskets, items with a quantity, or halves of an item."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from gpufpm.errors import InputError
from gpufpm.reading.layouts.baskets import PRINTED, is_printed, unsplit
from gpufpm.reading.messages import AS_TYPED
from gpufpm.reading.patterns import has_digit
from gpufpm.reading.preview import Preview

_MARK = r"[\n\t]|[^\w\s.'\u2019&%+/:=()\[\]{}\"-]"
_WORD_MARKS = (" - ", "-", "/", "+", "&", " and ", " ", "\u3000")  # these also stand within names
_QUANTITY = (
    r"^\d{1,3} ?([xX] |[*\u00d7] ?)(?=\D)|(?<=\D)(( [xX]| ?[*\u00d7:=]) ?\d{1,3}| ?\(x?\d{1,3}\))$"
)
# These forms also stand in names, as in `6 eggs`, so they count only if nearly all labels have one.
_LOOSE_QUANTITY = r"(?i)^\d{1,3}( |x)(?=\D)| ?\(?(qty|quantity):? ?\d{1,3}\)?$"
_PAIR = re.compile(r"\((.+), (?:np\.\w+\()?\d{1,3}(?:\.\d+)?\)?\)")  # as a tuple prints
_NEARLY_ALL = 0.8
_LEAST_LABELS = 3  # fewer show no pattern
_QUANTITY_SHARE = 1 / 5  # of the labels, since a quantity of 1 is often left unsaid


def require_single_items(seen: Preview) -> None:
    _require_no_collections(seen)
    _require_no_quantities(seen)
    _require_no_pairs_with_quantities(seen)
    if seen.settings.item_separator is None:
        _require_no_unsplit(seen)
        _require_closed_brackets(seen)


def _require_no_collections(seen: Preview) -> None:
    plan, labels = seen.plan, seen.counts
    if len(labels) < 2 or not seen.has_one_label_a_basket:
        return
    cells = seen.sample.batch.column(plan.items[0]).entries().labels
    nested = [cell for cell in cells if isinstance(cell, tuple | frozenset)]
    if 2 * len(nested) > len(labels):
        raise InputError(
            f"each row holds just one collection, such as {nested[0]!r:.60}, which would be one "
            f"item; give the collections themselves as baskets, or {AS_TYPED}"
        )
    printed = [label for label in labels if is_printed(label)]
    if 2 * len(printed) > len(labels) and any("," in label for label in printed):
        raise InputError(
            f"labels such as {printed[0][:60]!r} seem to be printed lists; give "
            f"`item_separator={PRINTED!r}` to split them, or {AS_TYPED}"
        )


def _require_no_unsplit(seen: Preview) -> None:
    labels = seen.counts
    worded = [label for label in labels if not label.isalnum()]
    if 2 * len(worded) < len(labels):
        return
    found = Counter(re.findall(_MARK, "".join(worded)))
    marks = [mark for mark, _ in found.most_common(4)]
    if seen.has_one_label_a_basket:
        marks += _WORD_MARKS
    for mark in marks:
        cut = unsplit(labels, mark)
        if cut and 2 * len(cut) >= len(labels):
            raise InputError(
                f"labels such as {cut[0][:60]!r} seem to be several items; give "
                f"`item_separator={mark!r}` to split them, or {AS_TYPED}"
            )


def _require_closed_brackets(seen: Preview) -> None:
    """An item such as `Online (web, app)` in a file that does not quote it."""
    opening = {label for label in seen.counts if label.count("(") > label.count(")")}
    if not opening or not seen.plan.ragged:
        return
    for row in seen.baskets:
        for one, other in pairwise(row):
            if one in opening and other.count(")") > other.count("(") and not one.endswith("("):
                raise InputError(
                    f"{one[:40]!r} and {other[:40]!r} seem to be one item, cut inside its "
                    f"brackets; put quotes around it, or give {AS_TYPED}"
                )


def _require_no_quantities(seen: Preview) -> None:
    """`2 x tea` beside `tea` or `3 x tea`."""
    labels = seen.counts
    # With one item a row, a sample that is not grouped shows only a part of each basket.
    partial = seen.plan.keys and not seen.plan.item_separator and seen.plan.key_order != "grouped"
    if not has_digit("".join(labels)):
        return
    bare = _without(_QUANTITY, labels)
    stems, rare = Counter(bare.values()), not partial and _are_rare(bare, seen)
    nearly_all = len(bare) > _NEARLY_ALL * len(labels)
    counted = [
        label
        for label, stem in bare.items()
        if stem in labels
        or (stems[stem] > 1 and rare)
        or ((stems[stem] > 1 or nearly_all) and not re.search("[:=(]", label))
    ]
    loose = _without(_LOOSE_QUANTITY, labels)
    varies = len(set(loose.values())) < _NEARLY_ALL * len(loose)
    if len(loose) > _NEARLY_ALL * len(labels) and varies and not partial and _are_rare(loose, seen):
        counted = list(loose)
    if len(counted) >= max(_LEAST_LABELS, _QUANTITY_SHARE * len(labels)):
        raise InputError(
            f"labels such as {counted[0]!r} seem to be items with their quantities; remove "
            f"those, or give {AS_TYPED}"
        )


def _require_no_pairs_with_quantities(seen: Preview) -> None:
    """`("tea", 2)` beside `("tea", 1)`. The edges of a graph also repeat a stem within a basket."""
    bare = {label: pair[1] for label in seen.counts if (pair := _PAIR.fullmatch(label))}
    if len(bare) <= _NEARLY_ALL * len(seen.counts) or len(set(bare.values())) == len(bare):
        return
    stems = ([bare[label] for label in set(row) if label in bare] for row in seen.baskets)
    if _are_rare(bare, seen) and all(len(set(row)) == len(row) for row in stems):
        raise InputError(
            f"labels such as {next(iter(bare))[:60]} seem to be items with their quantities; give "
            f"the items alone, or {AS_TYPED}"
        )


def _without(quantity: str, labels: Iterable[str]) -> dict[str, str]:
    """The labels with a quantity of this form, and the stem of each."""
    remove = re.compile(quantity).sub
    return {label: stem for label in labels if (stem := remove("", label)) != label}


def _are_rare(bare: dict[str, str], seen: Preview) -> bool:
    """Whether most baskets lack a stem. That of an attribute, as in `age=3`, is in most."""
    stems, uses = len(set(bare.values())), sum(seen.counts[label] for label in bare)
    return stems > _LEAST_LABELS and 2 * uses < stems * seen.basket_count
