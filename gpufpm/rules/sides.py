"""What each side of a rule may hold."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import partial

import numpy as np

from gpufpm.engines.job import NO_LIMIT
from gpufpm.errors import OptionError
from gpufpm.model.families import Scope
from gpufpm.model.filtering import Candidates, Condition
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.options.mining import Options
from gpufpm.options.selecting import Criteria


class Sides:
    """An item that one side must hold is one that the rule must hold, and the other side not."""

    def __init__(self, labels: Labels, criteria: Criteria) -> None:
        self._labels = labels
        self.in_antecedent = _allowed(labels, criteria.antecedent, "antecedent")
        self.in_consequent = _allowed(labels, criteria.consequent, "consequent")
        self.max_antecedent_len = min(criteria.max_antecedent_len or NO_LIMIT, NO_LIMIT)
        self.max_consequent_len = min(criteria.max_consequent_len or NO_LIMIT, NO_LIMIT)
        either = np.flatnonzero(self.in_antecedent | self.in_consequent)
        if criteria.antecedent and criteria.consequent and len(either) == 1:
            raise OptionError(
                f"`antecedent` and `consequent` allow only {labels[either[0]]!r}, "
                "and an item cannot be on both sides of a rule"
            )
        left = self._included("antecedent", criteria.antecedent_includes)
        right = self._included("consequent", criteria.consequent_includes)
        if both := set(left) & set(right):
            raise OptionError(f"{labels[min(both)]!r} cannot be on both sides of a rule")
        self._includes = left, right
        self.in_consequent[left] = self.in_antecedent[right] = False
        self.required = np.concatenate([left, right])
        self.limited = not (self.in_antecedent.all() and self.in_consequent.all())
        self.scopes = (
            Scope(int(self.in_antecedent.sum()) if criteria.antecedent else 0, len(left)),
            Scope(int(self.in_consequent.sum()) if criteria.consequent else 0, len(right)),
        )

    def check_against(self, mining: Options) -> None:
        """Refuse mining options that leave no rule with these sides."""
        for code in self._labels.find(mining.include):
            if not (self.in_antecedent[code] or self.in_consequent[code]):
                raise OptionError(
                    f"`include` names {self._labels[code]!r}, which neither side allows: "
                    "add it to `antecedent` or `consequent`"
                )
        excluded = self._labels.find(mining.exclude)
        if needed := set(excluded) & set(self.required):
            label = self._labels[min(needed)]
            raise OptionError(f"`exclude` removes {label!r}, which a side must hold")
        for name, side in (("antecedent", self.in_antecedent), ("consequent", self.in_consequent)):
            if len(excluded) and not side.all() and not np.delete(side, excluded).any():
                raise OptionError(f"`exclude` removes every item of `{name}`")

    def can_split(self, sets: Jagged) -> Array:
        """Whether each of these itemsets has a rule with such sides."""
        lengths = sets.lengths
        flags: Array = (lengths > 1) & (
            lengths - self.max_antecedent_len <= self.max_consequent_len
        )
        if self.limited:
            left, right = self.in_antecedent[sets.values], self.in_consequent[sets.values]
            flags &= sets.row_sums(left | right) == lengths
            flags &= sets.row_sums(np.isin(sets.values, self.required)) == len(self.required)
            # Each side needs an item that it may hold, and room for those that the other may not.
            for allowed, room in (left, self.max_consequent_len), (right, self.max_antecedent_len):
                held = sets.row_sums(allowed)
                flags &= (held > 0) & (lengths - held <= room)
        return flags

    def conditions(self) -> Iterator[Condition]:
        """The same, for rules that are at hand."""
        allowed = self.in_antecedent, self.in_consequent
        longest = self.max_antecedent_len, self.max_consequent_len
        for side in (1, 0):  # consequents are shorter, and so quicker to test
            if longest[side] < NO_LIMIT:
                yield partial(_no_longer, side, longest[side])
            for code in self._includes[side]:
                yield partial(_holds, side, np.array([code]))
            barred = ~allowed[side]
            barred[self._includes[1 - side]] = False
            if barred.any():
                yield partial(_lacks, side, np.flatnonzero(barred))

    def _included(self, side: str, named: tuple[Hashable, ...]) -> Array:
        codes = self._labels.require(named, f"{side}_includes")
        if len(barred := codes[~getattr(self, f"in_{side}")[codes]]):
            raise OptionError(
                f"`{side}_includes` names {self._labels[barred[0]]!r}, which `{side}` does not "
                "allow"
            )
        if len(codes) > getattr(self, f"max_{side}_len"):
            raise OptionError(f"`{side}_includes` names more items than `max_{side}_len`")
        return codes


def _allowed(labels: Labels, named: tuple[Hashable, ...] | None, option: str) -> Array:
    allowed = np.full(len(labels), named is None)
    allowed[labels.require(named or (), option)] = True
    return allowed


def _no_longer(side: int, longest: int, rules: Candidates) -> Array:
    return rules.lengths(side) <= longest


def _holds(side: int, codes: Array, rules: Candidates) -> Array:
    return rules.hold(side, codes)


def _lacks(side: int, codes: Array, rules: Candidates) -> Array:
    return ~_holds(side, codes, rules)
