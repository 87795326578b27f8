"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpufpm.errors import InputError
from gpufpm.model.jagged import offsets_of, spans
from gpufpm.reading.columns import typed_head
from gpufpm.reading.files import File
from gpufpm.reading.grid import Grid
from gpufpm.reading.layouts import Batch
from gpufpm.reading.plan import Head, Plan, head_rows

_BYTES_PER_VALUE = 8  # encoded sizes say little, since a value may take a few bits
_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class Parquet(Grid):
    file: File
    groups: range | None = None

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(
                self.file.path, buffer_size=_BUFFER_BYTES, pre_buffer=False
            ) as opened:
                yield opened
        except pa.ArrowException as error:
            reason = " ".join(str(error).split())
            raise InputError(f"this is no readable Parquet file ({reason})") from None

    def _group_sizes(self, parquet: pq.ParquetFile) -> list[int]:
        sizes = []
        for group in map(parquet.metadata.row_group, self.groups or range(parquet.num_row_groups)):
            values = sum(group.column(at).num_values for at in range(group.num_columns))
            sizes.append(max(group.total_byte_size, _BYTES_PER_VALUE * values))
        return sizes

    @property
    def size(self) -> int:
        with self._open() as parquet:
            return sum(self._group_sizes(parquet))

    def split(self, part_bytes: int) -> Sequence[Self]:
        with self._open() as parquet:
            offsets = offsets_of(np.array(self._group_sizes(parquet), np.int64))
        first = self.groups.start if self.groups else 0
        runs = spans(offsets, part_bytes)
        return [replace(self, groups=range(first + low, first + high)) for low, high in runs] or [
            self
        ]

    def head(self) -> Head:
        with self._open() as parquet:
            if not parquet.metadata.num_rows:
                return Head([])
            names = _names(parquet)
            batches = parquet.iter_batches(head_rows(len(names)), columns=names)
            first = next(batch for batch in batches if len(batch))
            return typed_head(names, [first.column(name) for name in names])

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        with self._open() as parquet:
            groups = self.groups or range(parquet.num_row_groups)
            rows = sum(parquet.metadata.row_group(group).num_rows for group in groups)
            step = max(1, min(rows, rows * piece_bytes // max(sum(self._group_sizes(parquet)), 1)))
            wanted = {at: plan.names[at] for at in plan.keys + plan.items or plan.needed}
            for group in groups:  # given several, Arrow holds on to those that it has read
                for batch in parquet.iter_batches(step, [group], list(wanted.values())):
                    if len(batch):
                        yield {at: batch.column(name) for at, name in wanted.items()}


def _names(parquet: pq.ParquetFile) -> list[str]:
    """The columns, without those that hold an unnamed pandas index."""
    names: list[str] = parquet.schema_arrow.names
    if len(set(names)) < len(names):
        raise InputError("two columns have the same name")
    return [
        name
        for name in names
        if name != "__null_dask_index__" and not name.startswith("__index_level_")
    ]
