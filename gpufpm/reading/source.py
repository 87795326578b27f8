"""Inputs with their layout resolved, which can be pickled and read piece by piece."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.errors import InputError, warn
from gpufpm.frozen import frozen
from gpufpm.model.amounts import decimals_from
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions, count_codes
from gpufpm.options.reading import Quantiles, Settings
from gpufpm.reading.basket_columns import BasketColumn
from gpufpm.reading.joining import Joiner, Survey, merged_labels, respelled, survey
from gpufpm.reading.label_rules import LabelRules
from gpufpm.reading.layouts.carried import basket_columns
from gpufpm.reading.layouts.choosing import plan_for_nothing
from gpufpm.reading.layouts.table import even_edges, numbers_in, quantile_edges
from gpufpm.reading.messages import AS_TYPED
from gpufpm.reading.part import Part, Warn
from gpufpm.reading.patterns import MANY_ROWS
from gpufpm.reading.pieces import PIECE_BYTES, Numbering
from gpufpm.reading.plan import Plan
from gpufpm.reading.sources.files import File, naming
from gpufpm.reading.sources.fimi import Fimi
from gpufpm.reading.sources.grid import Grid
from gpufpm.reading.spellings import KeyRules, Spellings
from gpufpm.reading.whole_baskets import with_weights, without_long

if TYPE_CHECKING:
    from gpufpm.model.catalog import Catalog
    from gpufpm.opencl.device import Device

_WHOLE_PIECE_BYTES = 24 << 20  # each piece cleans its labels again, so fewer are faster
_FILES_QUOTED = 3


@frozen
class Source:
    """One database in one or more parts."""

    parts: tuple[Part, ...]
    settings: Settings
    notes: tuple[str, ...] = ()  # the warnings about its samples
    origins: tuple[str, ...] = ()  # the files or partitions, if it matters which has which keys
    unfilled: Hashable = None  # the item column, if it is empty in the first of several chunks

    @property
    def size(self) -> int:
        """About how many bytes its files hold once decompressed."""
        return sum(part.size for part in self.parts)

    @property
    def keyed(self) -> bool:
        """Whether pieces have keys, so that a basket may span pieces and parts."""
        return bool(self.plan.keys)

    @property
    def plan(self) -> Plan:
        """That of the first part. The others may differ in where their columns stand."""
        return self.parts[0].plan if self.parts else plan_for_nothing(self.settings)

    @property
    def columns(self) -> list[BasketColumn]:
        return basket_columns(replace(self.plan, device=None))

    def split(self, part_bytes: int) -> Source:
        """The same database in parts of about this size, as far as its formats allow."""
        return replace(self, parts=_placed(chain(*(part.split(part_bytes) for part in self.parts))))

    def pieces(self, piece_bytes: int = PIECE_BYTES, warn: Warn = warn) -> Iterator[Transactions]:
        for part in self.parts:
            yield from part.pieces(piece_bytes, warn)

    def joiner(
        self, distinct: Sequence[Hashable], surveyed: Survey, warn: Warn
    ) -> tuple[Joiner, Labels]:
        """From the labels and the survey of all pieces. Also gives the final labels."""
        plan, folding, settled = self.plan, self._rules.folding, self._settle(distinct)
        labels, codes = Labels.sort(settled)
        with naming(self._name):
            labels.catalog = self._saved_catalog() if plan.layout == "saved" else None
            columns = [
                column.settled(surveyed.tallies.get(column.name, Counter()), folding, warn)
                for column in self.columns
            ]
        decimals = None if surveyed.values is None else decimals_from(surveyed.values)
        names, apart = (
            [str(plan.reference(at)) for at in plan.keys],
            self.settings.shared_keys is False,
        )
        keys = KeyRules(names, folding, self.origins, apart, plan.implied_keys) if names else None
        return Joiner(codes, settled != distinct, columns, decimals, keys), labels

    def _saved_catalog(self) -> Catalog | None:
        """As when baskets are joined, it stays unless the files have different ones."""
        from gpufpm.model.catalog import Catalog

        one_of_each = {part.name: part.grid for part in self.parts}.values()
        saved = set(filter(None, (grid.saved_catalog() for grid in one_of_each)))
        return Catalog.from_json(saved.pop()) if len(saved) == 1 else None

    def tracking(self, origins: Sequence[str]) -> Source:
        """With these names for its files or partitions, if keys that recur in them matter."""
        shared, orders = self.settings.shared_keys, [part.plan.key_order for part in self.parts]
        grouped = "scattered" not in orders and 2 * orders.count("grouped") >= len(orders)
        suspect = shared is None and self.settings.checks and grouped and not self.plan.implied_keys
        if len(origins) < 2 or not self.keyed or not (shared is False or suspect):
            return self
        return replace(self, origins=tuple(origins))

    def _settle(self, labels: Sequence[Hashable]) -> list[Hashable]:
        """The final form of each of the distinct labels of all pieces, one to one."""
        several = len({part.name for part in self.parts}) > 1
        with naming(self._name):
            if self.unfilled is not None and not labels:
                raise _empty_column(self.unfilled)
            mixed = several and len({isinstance(label, str) for label in labels}) > 1
            if mixed and not self._rules.numerals:  # 7 in one file and '7' in another
                raise InputError(
                    "items are text in some and typed values in others; save them alike"
                )
            return self._rules.settle(labels)

    def spellings(
        self, labels: Sequence[Hashable], counts: Callable[[], Array], warn: Warn
    ) -> Spellings:
        with naming(self._name):
            return self._rules.spellings(labels, counts, warn)

    @property
    def _name(self) -> str:
        names = list(dict.fromkeys(part.name for part in self.parts)) or [""]
        return f"{len(names)} files" if names[1:] else names[0]

    @property
    def _rules(self) -> LabelRules:
        every = [part.rules for part in self.parts] or [LabelRules()]
        return max(every, key=lambda rules: rules.folding.case)

    def on(self, devices: Sequence[Device] | None, window_bytes: int = Plan.window_bytes) -> Source:
        """To be read with one of a run's devices or, for None, with the default one."""
        large = [part.suits_device for part in self.parts]
        if not any(large):
            return self
        from gpufpm.reading.device_text import reading_device

        device = reading_device(self.size, devices)
        parts = (
            replace(part, plan=replace(part.plan, device=device, window_bytes=window_bytes))
            if suits
            else part
            for part, suits in zip(self.parts, large, strict=True)
        )
        return replace(self, parts=tuple(parts))

    def join(self, pieces: Iterable[Transactions], warn: Warn = warn) -> Transactions:
        """In memory. scale/first_pass.py takes the same steps for data in parts."""
        numbering = Numbering()
        numbered = deque(map(numbering.number, pieces))
        surveyed = sum(map(partial(survey, self.columns), numbered), Survey())
        joiner, labels = self.joiner(numbering.labels, surveyed, warn)
        found = joiner.joined(joiner.conformed(numbered.popleft()) for _ in range(len(numbered)))
        for message in found.doubts:
            warn(message)
        return replace(found, labels=labels)

    def read(
        self, more: Callable[[int, Warn], Iterable[Transactions]] | None = None
    ) -> Transactions:
        """`more` gives the pieces, if the parts only stand for them."""
        notes = list(self.notes)

        def note(message: str) -> None:
            notes.append(message)
            warn(message)

        pieces = (more or self.pieces)(_WHOLE_PIECE_BYTES if self.keyed else PIECE_BYTES, note)
        found, plan = self.join(pieces, note), self.plan
        if self.settings.weights is not None:
            found = with_weights(found, self.settings.weights)
        if spellings := self.spellings(found.labels, found.item_counts, note):
            labels, table = merged_labels(found.labels, spellings)
            found = replace(respelled(table, found), labels=labels)
        bins = {plan.reference(at): list(edges) for at, edges in plan.edges.items()}
        found = replace(found, doubts=tuple(notes), bins=bins)
        return without_long(found, self.settings.max_basket_len, warn)


def source_of(
    origins: Sequence[tuple[str, File | Grid]], settings: Settings, complete: bool = True
) -> Source:
    """Plan and check the reading of files or of data in memory, or of a first chunk of it."""
    parts: list[Part] = []
    notes: dict[str, list[str]] = {}
    blank: list[tuple[Part, int, int]] = []
    for name, origin in origins:
        if part := Part.open(name, origin, settings):
            blank += [(part, at, len(part.preview().sample.batch)) for at in _blank_columns(part)]
            for kind, message in part.check().items():
                notes.setdefault(kind, []).append(f"{name}: {message}" if name else message)
            parts.append(replace(part, seen=None) if origins[1:] else part)
    unfilled = None
    for part, at, rows in blank:
        # One small file among several may lack a value by chance.
        telling = rows >= MANY_ROWS or len({id(each) for each, _, _ in blank}) == len(parts)
        if not complete:
            unfilled = part.plan.reference(at) if at in part.plan.items else unfilled
        elif telling and part.is_empty_in(at):
            with naming(part.name):
                raise _empty_column(part.plan.reference(at))
    kinds = {_kind(part): part.name for part in reversed(parts)}
    if len(kinds) > 1:
        (one, first), (other, second), *_ = kinds.items()
        raise InputError(
            f"{first} reads as {one} but {second} as {other}; to be one database they need one "
            "`layout` and `separator`"
        )
    if len({_carrying(part.plan) for part in parts}) > 1:
        raise InputError(
            "only some of the saved baskets have weights, values, groups, customers or times"
        )
    messages = []
    for alike in notes.values():
        messages += alike[:_FILES_QUOTED]
        if more := len(alike[_FILES_QUOTED:]):
            messages[-1] += f" (and so in {more:,} more files)"
    for message in messages:
        warn(message)
    source = Source(
        _placed(_with_bins(parts, settings)), settings, tuple(messages), unfilled=unfilled
    )
    source = source.tracking([part.name for part in parts])
    if not source.origins:
        return source
    numbered = (replace(part, number=number) for number, part in enumerate(source.parts))
    return replace(source, parts=tuple(numbered))


def _blank_columns(part: Part) -> list[int]:
    """The columns that options name, and that are empty in the sample."""
    plan, seen = part.plan, part.preview()
    if not part.is_checked or not any(line >= plan.start for line in seen.sample.lines):
        return []
    named = [*plan.values, *plan.edges, *plan.carries.get("customer", ())]
    if plan.in_one_column and plan.items[0] not in seen.sample.list_columns:
        named.insert(0, plan.items[0])
    return [at for at in named if not any(seen.column(at))]


def _empty_column(name: Hashable) -> InputError:
    return InputError(f"column {name!r} is empty in every row; name another, or give {AS_TYPED}")


def _kind(part: Part) -> str:
    if part.plan.marks_events:
        return "SPMF sequences"
    return "FIMI" if isinstance(part.grid, Fimi) else f"the {part.plan.layout} layout"


def _carrying(plan: Plan) -> tuple[bool, frozenset[str]]:
    return bool(plan.values), frozenset(plan.carries)


def _placed(parts: Iterable[Part]) -> tuple[Part, ...]:
    return tuple(replace(part, place=place) for place, part in enumerate(parts))


def _tallies(part: Part, wanted: Hashable) -> Iterator[tuple[Array, Array]]:
    """Piece by piece, the numbers in a column and how many baskets hold each."""
    column = part.plan.find(wanted, "bins")
    alone = replace(part.plan, layout="baskets", items=(column,), in_one_column=True)
    for piece in replace(part, plan=alone, ends=False).pieces(warn=lambda _: None):
        with part.reporting():
            numbers = np.array(numbers_in(piece.labels, column, alone))
        counts = count_codes(piece.baskets, len(numbers), piece.further.get("weight_column"))
        yield numbers[counts > 0], counts[counts > 0]


def _edges(tallies: Iterable[tuple[Array, Array]], bins: int) -> tuple[float, ...]:
    numbers, counts = np.empty(0), np.empty(0, np.int64)
    for more, theirs in tallies:
        numbers, places = np.unique(np.append(numbers, more), return_inverse=True)
        counts = np.bincount(places, np.append(counts, theirs)).astype(np.int64)
        if len(numbers) and not isinstance(bins, Quantiles):  # widths need only the extremes
            numbers, counts = numbers[[0, -1]], counts[[0, -1]]
    if isinstance(bins, Quantiles):
        return quantile_edges(numbers, counts, bins)
    return even_edges(float(numbers[0]), float(numbers[-1]), bins) if len(numbers) else ()


def _with_bins(parts: Sequence[Part], settings: Settings) -> tuple[Part, ...]:
    """Fix the edges of bins over all parts, and the rules for labels."""
    for wanted, cuts in settings.bins.items():
        if isinstance(cuts, int):
            edges = _edges(chain(*(_tallies(part, wanted) for part in parts)), cuts)
            parts = [
                replace(
                    part,
                    plan=replace(
                        part.plan, edges={**part.plan.edges, part.plan.find(wanted, "bins"): edges}
                    ),
                )
                for part in parts
            ]
    attributes = dict.fromkeys(chain(*(part.rules.attributes for part in parts)))
    return tuple(
        replace(part, rules=replace(part.rules, attributes=tuple(attributes))) for part in parts
    )
