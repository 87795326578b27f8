"""Inputs with their layout resolved, which can be pickled and read piece by piece."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gpufpm.errors import InputError
from gpufpm.model.transactions import Transactions
from gpufpm.reading.bins import even_edges, numbers_in
from gpufpm.reading.detection import open_file
from gpufpm.reading.files import File, naming
from gpufpm.reading.fimi import Fimi
from gpufpm.reading.grid import Grid
from gpufpm.reading.inference import resolve
from gpufpm.reading.pieces import PIECE_BYTES, Piece, gather
from gpufpm.reading.plan import Plan, find_column
from gpufpm.reading.settings import DEFAULT_MAX_VALUES, Settings
from gpufpm.reading.settling import LabelRules

_WHOLE_PIECE_BYTES = 24 << 20  # each piece cleans its labels again, so fewer are faster


@dataclass(frozen=True)
class Part:
    """A file, a stretch of one or a dataframe, which can be read without the others."""

    name: str
    reader: Fimi | Grid
    plan: Plan
    rules: LabelRules = field(default_factory=LabelRules)

    @property
    def size(self) -> int:
        with naming(self.name):
            return self.reader.size

    def pieces(self, piece_bytes: int = PIECE_BYTES) -> Iterator[Piece]:
        reader = self.reader
        with naming(self.name):
            pieces = (
                reader.pieces(piece_bytes)
                if isinstance(reader, Fimi)
                else reader.pieces(self.plan, piece_bytes)
            )
            for piece in pieces:
                if self.rules.attributes:
                    self.rules.check(piece.entries.labels)
                yield piece


@dataclass(frozen=True)
class Source:
    """One database in one or more parts."""

    parts: tuple[Part, ...]
    rules: LabelRules

    @property
    def size(self) -> int:
        """About how many bytes it holds once decompressed."""
        return sum(part.size for part in self.parts)

    @property
    def keyed(self) -> bool:
        """Whether pieces have keys, so that a basket may span pieces and parts."""
        return any(part.plan.keys for part in self.parts)

    def split(self, part_bytes: int) -> Source:
        """The same database in parts of about this size, as far as its formats allow."""
        parts: list[Part] = []
        for part in self.parts:
            with naming(part.name):
                parts += (replace(part, reader=each) for each in part.reader.split(part_bytes))
        return replace(self, parts=tuple(parts))

    def pieces(self, piece_bytes: int = PIECE_BYTES) -> Iterator[Piece]:
        for part in self.parts:
            yield from part.pieces(piece_bytes)

    def settle(self, labels: Sequence[Hashable]) -> list[Hashable]:
        """The final form of each of the distinct labels of all pieces, one to one."""
        names = list(dict.fromkeys(part.name for part in self.parts))
        with naming(names[0] if len(names) == 1 else f"{len(names)} files"):
            if len(names) > 1 and not self.rules.numerals:
                _require_one_type(labels)
            return self.rules.settle(labels)

    def read(self) -> Transactions:
        return gather(self.pieces(_WHOLE_PIECE_BYTES if self.keyed else PIECE_BYTES), self.settle)


@dataclass(frozen=True)
class Frames:
    """How to read dataframes that all have the same columns."""

    plan: Plan
    rules: LabelRules
    settings: Settings

    @property
    def keyed(self) -> bool:
        return bool(self.plan.keys)

    def settle(self, labels: Sequence[Hashable]) -> list[Hashable]:
        return self.rules.settle(labels)

    def pieces(self, frame: Any, piece_bytes: int = PIECE_BYTES) -> Iterator[Piece]:
        from gpufpm.reading.frames import frame_of

        grid = frame_of(frame, self.settings)
        if list(grid.names) != list(self.plan.names):
            raise InputError("the partitions of the dataframe have different columns")
        return Part("the dataframe", grid, self.plan, self.rules).pieces(piece_bytes)


def source_of_files(files: Sequence[File], settings: Settings) -> Source:
    parts = []
    for file in files:
        with naming(file.name):
            reader, implied = open_file(file, settings)
            if isinstance(reader, Fimi):
                settings.forbid("a FIMI file", "max_values")
                if reader.has_rows:
                    parts.append(Part(file.name, reader, Plan("baskets")))
            elif (head := reader.head()).rows or head.names:
                parts.append(Part(file.name, reader, resolve(head, implied)))
    kinds = {_kind(part): part.name for part in reversed(parts)}
    if len(kinds) > 1:
        (one, first), (other, second), *_ = kinds.items()
        raise InputError(
            f"{first} reads as {one} but {second} as {other}; to be one database they need one "
            "`layout` and `separator`"
        )
    return _with_bins(parts, settings)


def source_of_frame(frame: Any, settings: Settings) -> Source:
    from gpufpm.reading.frames import frame_of

    settings.forbid(
        "data in memory", "header", "skip_rows", "separator", "encoding", "sheet", "input_format"
    )
    name = "the array" if hasattr(frame, "strides") else "the dataframe"
    with naming(name):
        grid = frame_of(frame, settings)
        return _with_bins([Part(name, grid, resolve(grid.head(), settings))], settings)


def _require_one_type(labels: Sequence[Hashable]) -> None:
    """Otherwise 7 in one file and '7' in another would pass as two items."""
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("items are text in some and typed values in others; save them alike")


def _kind(part: Part) -> str:
    return "FIMI" if isinstance(part.reader, Fimi) else f"the {part.plan.layout} layout"


def _with_bins(parts: Sequence[Part], settings: Settings) -> Source:
    """Fix the edges of bins over all parts, and the rules for labels."""
    for wanted, cuts in settings.bins.items():
        columns = [find_column(wanted, part.plan.names, "bins") for part in parts]
        edges = even_edges(*_extremes(parts, columns), cuts) if isinstance(cuts, int) else cuts
        parts = [
            replace(part, plan=replace(part.plan, edges={**part.plan.edges, column: edges}))
            for part, column in zip(parts, columns, strict=True)
        ]
    plans = [part.plan for part in parts if part.plan.layout == "table"]
    attributes = {
        plan.names[at]: None for plan in plans for at in plan.items if at not in plan.edges
    }
    rules = LabelRules(
        numerals=any(isinstance(part.reader, Fimi) for part in parts),
        attributes=tuple(attributes),
        max_values=DEFAULT_MAX_VALUES if settings.max_values is None else settings.max_values,
    )
    return Source(tuple(replace(part, rules=rules) for part in parts), rules)


def _extremes(parts: Sequence[Part], columns: Sequence[int]) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for part, column in zip(parts, columns, strict=True):
        alone = replace(part.plan, layout="baskets", items=(column,))
        for piece in replace(part, plan=alone).pieces():
            with naming(part.name):
                numbers = numbers_in(alone.names[column], piece.entries.labels)
            low, high = min([low, *numbers]), max([high, *numbers])
    return low, high
