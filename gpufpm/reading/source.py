"""Inputs with their layout resolved, which can be pickled and read piece by piece."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.errors import InputError, warn
from gpufpm.model.jagged import Array
from gpufpm.model.transactions import Transactions, count_codes
from gpufpm.options.reading import Quantiles, Settings
from gpufpm.reading.cargo import with_weights, without_long
from gpufpm.reading.doubts import show
from gpufpm.reading.label_rules import LabelRules, twin_labels
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.layouts.table import even_edges, numbers_in, quantile_edges
from gpufpm.reading.part import Part, Warn
from gpufpm.reading.pieces import PIECE_BYTES, Piece, gather
from gpufpm.reading.sources.files import File, naming
from gpufpm.reading.sources.fimi import Fimi
from gpufpm.reading.sources.grid import Grid

if TYPE_CHECKING:
    from gpufpm.opencl.device import Device

_WHOLE_PIECE_BYTES = 24 << 20  # each piece cleans its labels again, so fewer are faster
_FILES_QUOTED = 3


@dataclass(frozen=True)
class Source:
    """One database in one or more parts."""

    parts: tuple[Part, ...]
    settings: Settings
    doubts: tuple[str, ...] = ()  # those that the samples raised

    @property
    def size(self) -> int:
        """About how many bytes its files hold once decompressed."""
        return sum(part.size for part in self.parts)

    @property
    def keyed(self) -> bool:
        """Whether pieces have keys, so that a basket may span pieces and parts."""
        return any(part.plan.keys for part in self.parts)

    def split(self, part_bytes: int) -> Source:
        """The same database in parts of about this size, as far as its formats allow."""
        return replace(self, parts=tuple(chain(*(part.split(part_bytes) for part in self.parts))))

    def pieces(self, piece_bytes: int = PIECE_BYTES, warn: Warn = warn) -> Iterator[Piece]:
        for part in self.parts:
            yield from part.pieces(piece_bytes, warn)

    def settle(self, labels: Sequence[Hashable], warn: Warn = warn) -> list[Hashable]:
        """The final form of each of the distinct labels of all pieces, one to one."""
        names = list(dict.fromkeys(part.name for part in self.parts)) or [""]
        rules = self.parts[0].rules if self.parts else LabelRules()
        with naming(f"{len(names)} files" if names[1:] else names[0]):
            mixed = len({isinstance(label, str) for label in labels}) > 1 if names[1:] else False
            if mixed and not rules.numerals:  # 7 in one file and '7' in another
                raise InputError(
                    "items are text in some and typed values in others; save them alike"
                )
            labels = rules.settle(labels)
        for message in twin_labels(labels):
            warn(message)
        return labels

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

    def read(self, more: Callable[[int, Warn], Iterable[Piece]] | None = None) -> Transactions:
        """`more` gives the pieces, if the parts only stand for them."""
        doubts = list(self.doubts)

        def note(message: str) -> None:
            doubts.append(message)
            warn(message)

        pieces = (more or self.pieces)(_WHOLE_PIECE_BYTES if self.keyed else PIECE_BYTES, note)
        plan = self.parts[0].plan if self.parts else Plan()
        key_names = [str(plan.reference(at)) for at in plan.keys]
        settle = partial(self.settle, warn=note)
        found = gather(pieces, settle, key_names, device=plan.device, warn=note)
        bins = {plan.reference(at): list(edges) for at, edges in plan.edges.items()}
        found = replace(found, doubts=tuple(doubts), bins=bins)
        if self.settings.weights is not None:
            found = with_weights(found, self.settings.weights)
        return without_long(found, self.settings.max_basket_len, warn)


def source_of(origins: Sequence[tuple[str, File | Grid]], settings: Settings) -> Source:
    """Plan the reading of files, or of data in memory, and warn of what their samples show."""
    parts: list[Part] = []
    doubts: dict[object, list[str]] = {}
    partitions: dict[tuple[str, ...], File] = {}
    for name, origin in origins:
        if part := Part.open(name, origin, settings):
            for check, message in chain(part.doubts(), _shared_key(part, partitions)):
                doubts.setdefault(check, []).append(f"{name}: {message}" if name else message)
            parts.append(replace(part, seen=None) if origins[1:] else part)
    kinds = {_kind(part): part.name for part in reversed(parts)}
    if len(kinds) > 1:
        (one, first), (other, second), *_ = kinds.items()
        raise InputError(
            f"{first} reads as {one} but {second} as {other}; to be one database they need one "
            "`layout` and `separator`"
        )
    if len({_carrying(part.plan) for part in parts}) > 1:
        raise InputError("only some of the saved baskets have weights, values or groups")
    messages = []
    for alike in doubts.values():
        messages += alike[:_FILES_QUOTED]
        if more := len(alike[_FILES_QUOTED:]):
            messages[-1] += f" (and so in {more:,} more files)"
    for message in messages:
        warn(message)
    return Source(_with_bins(parts, settings), settings, tuple(messages))


def _kind(part: Part) -> str:
    return "FIMI" if isinstance(part.grid, Fimi) else f"the {part.plan.layout} layout"


def _carrying(plan: Plan) -> tuple[bool, ...]:
    return plan.weight is not None, bool(plan.values), plan.group is not None


def _shared_key(part: Part, partitions: dict[tuple[str, ...], File]) -> Iterator[tuple[str, str]]:
    """Stores often number their receipts alike, and their folders' names tell them apart."""
    file, plan = part.origin, part.plan
    if not isinstance(file, File) or not file.partition or not plan.keys:
        return
    for key in zip(*map(part.preview().column, plan.keys), strict=True):
        first = partitions.setdefault(key, file)
        if others := [name for name, _ in set(file.partition) - set(first.partition)]:
            wanted = [*map(plan.reference, plan.keys), *sorted(others)]
            problem = f"the key {show(key)} is in the partition {first.name} too"
            cure = f"For a basket in each, give `transaction_column={wanted}`"
            yield "key", f"{problem}, and is read as one basket. {cure}"
            return


def _tallies(part: Part, wanted: Hashable) -> Iterator[tuple[Array, Array]]:
    """Piece by piece, the numbers in a column and how many baskets hold each."""
    column = part.plan.find(wanted, "bins")
    alone = replace(part.plan, layout="baskets", items=(column,), in_one_column=True)
    for piece in replace(part, plan=alone, ends=False).pieces(warn=lambda _: None):
        with part.reporting():
            numbers = np.array(numbers_in(piece.entries.labels, column, alone))
        counts = count_codes(piece.entries.rows, len(numbers), piece.weights)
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
