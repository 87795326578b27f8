"""Parquet files, and folders of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpufpm.columns import CATALOG_METADATA
from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import offsets_of, spans
from gpufpm.options.reading import Settings
from gpufpm.reading.arrow_columns import column_of_arrow, sampled
from gpufpm.reading.batches import Coded, Column, Columns
from gpufpm.reading.plan import Plan, columns_in_use
from gpufpm.reading.sample import Sample
from gpufpm.reading.sources.files import File
from gpufpm.reading.sources.grid import Grid, sample_rows

_BYTES_PER_VALUE = 8  # encoded sizes say little, since a value may take a few bits
_BUFFER_BYTES = 1 << 20


@frozen
class Parquet(Grid):
    file: File
    partition_is_data: bool
    skipped: int = 0
    groups: range | None = None

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(
                self.file.path, buffer_size=_BUFFER_BYTES, pre_buffer=False
            ) as file:
                yield file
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
        runs = [range(first + low, first + high) for low, high in spans(offsets, part_bytes)]
        return [replace(self, groups=run) for run in runs] or [self]

    def saved_catalog(self) -> bytes | None:
        with self._open() as parquet:
            return (parquet.schema_arrow.metadata or {}).get(CATALOG_METADATA)

    def sample(self) -> Sample:
        return self.sample_for(Settings())

    def sample_for(self, settings: Settings) -> Sample:
        with self._open() as parquet:
            schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
            if len(set(schema.names)) < len(schema.names):
                raise InputError("two columns have the same name")
            unnamed = ("__null_dask_index__", "__index_level_")
            names = [name for name in schema.names if not name.startswith(unnamed)]
            folders = [name for name, _ in self.file.partition if name not in names]
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            index += [] if self.partition_is_data else folders
            names += folders
            wanted = {at: names[at] for at in columns_in_use(names, settings)}
            if not (first := next(self._read(parquet, wanted, sample_rows(len(names))), None)):
                return Sample(Columns({}, 0), True, unfilled=names)
            batch = sampled(first[0], len(names), first[1])
        aside = tuple(at for at, name in enumerate(names) if name in index)
        whole = len(batch) == rows - self.skipped - self.file.footer
        return Sample(batch, whole, names, aside, unit="row", skipped=self.skipped)

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Columns]:
        with self._open() as parquet:
            groups = self.groups or range(parquet.num_row_groups)
            rows = sum(parquet.metadata.row_group(group).num_rows for group in groups)
            step = max(1, min(rows, rows * piece_bytes // max(sum(self._group_sizes(parquet)), 1)))
            wanted = {at: str(plan.names[at]) for at in plan.used}
            for fetchers, size in self._read(parquet, wanted, step):
                yield Columns({at: fetch() for at, fetch in fetchers.items()}, size)

    def _read(
        self, parquet: pq.ParquetFile, wanted: dict[int, str], step: int
    ) -> Iterator[tuple[dict[int, Callable[[], Column]], int]]:
        """For each batch, how to get each of its columns, and its number of rows."""
        stored, facts = set(parquet.schema_arrow.names), parquet.metadata
        fetched = [name for name in wanted.values() if name in stored]
        groups = self.groups or range(parquet.num_row_groups)
        row = sum(facts.row_group(group).num_rows for group in range(groups.start))
        stop = facts.num_rows - self.file.footer
        # Given several groups, Arrow holds on to those that it has read.
        for group in groups:
            for batch in parquet.iter_batches(step, [group], fetched):
                kept = batch[max(self.skipped - row, 0) : max(stop - row, 0)]
                row += len(batch)
                if len(kept):
                    yield (
                        {at: partial(self._column, kept, name) for at, name in wanted.items()},
                        len(kept),
                    )

    def _column(self, batch: pa.RecordBatch, name: str) -> Column:
        if name in batch.schema.names:
            return column_of_arrow(batch.column(name))
        return Coded(np.zeros(len(batch), np.int32), [dict(self.file.partition)[name]])
