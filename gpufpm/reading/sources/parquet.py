"""Parquet files, and folders of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpufpm.errors import InputError
from gpufpm.model.jagged import offsets_of, spans
from gpufpm.reading.arrow_columns import column_of_arrow
from gpufpm.reading.batches import Coded, Columns
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.sources.files import File
from gpufpm.reading.sources.grid import Grid, Sample, sample_rows

_BYTES_PER_VALUE = 8  # encoded sizes say little, since a value may take a few bits
_BUFFER_BYTES = 1 << 20
# These keep the files of old versions, which only their logs tell from the current ones.
_LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


@dataclass(frozen=True)
class Parquet(Grid):
    file: File
    partition_is_data: bool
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

    def sample(self) -> Sample:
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
            batches = self._read(parquet, dict(enumerate(names)), sample_rows(len(names)))
            if not (first := next(batches, None)):
                return Sample(Columns({}, 0), True, unfilled=names)
        aside = tuple(at for at, name in enumerate(names) if name in index)
        return Sample(first, len(first) == rows, names, aside, unit="row")

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Columns]:
        with self._open() as parquet:
            groups = self.groups or range(parquet.num_row_groups)
            rows = sum(parquet.metadata.row_group(group).num_rows for group in groups)
            step = max(1, min(rows, rows * piece_bytes // max(sum(self._group_sizes(parquet)), 1)))
            yield from self._read(parquet, {at: str(plan.names[at]) for at in plan.used}, step)

    def _read(
        self, parquet: pq.ParquetFile, wanted: dict[int, str], step: int
    ) -> Iterator[Columns]:
        stored = set(parquet.schema_arrow.names)
        fetched = [name for name in wanted.values() if name in stored]
        # Given several groups, Arrow holds on to those that it has read.
        for group in self.groups or range(parquet.num_row_groups):
            for batch in filter(len, parquet.iter_batches(step, [group], fetched)):
                columns = {
                    at: column_of_arrow(batch.column(name))
                    if name in stored
                    else Coded(np.zeros(len(batch), np.int32), [dict(self.file.partition)[name]])
                    for at, name in wanted.items()
                }
                yield Columns(columns, len(batch))


def files_in(folder: Path, name: str) -> list[File]:
    """The Parquet files below a folder, with the values that Hive's folder names give them."""
    import pyarrow.dataset as ds

    for pattern, kind in _LOGS.items():
        if any(folder.rglob(pattern)):
            raise InputError(
                f"this is {kind} table, whose old versions would be read too; load it with its "
                "own library and give the dataframe"
            )
    try:
        parts = list(ds.dataset(folder, format="parquet", partitioning="hive").get_fragments())
    except pa.ArrowException as error:
        reason = " ".join(str(error).split())
        raise InputError(f"a folder must hold only Parquet files ({reason})") from None
    if not parts:
        raise InputError("a folder must hold only Parquet files, and this one is empty")
    files = []
    for part in sorted(parts, key=lambda part: Path(part.path)):
        path, values = Path(part.path), ds.get_partition_keys(part.partition_expression)
        shown, size = str(name / path.relative_to(folder)), path.stat().st_size
        files.append(File(path, shown, partition=tuple(sorted(values.items())), found_size=size))
        if not files[-1].magic.startswith(b"PAR1"):
            raise InputError(f"a folder must hold only Parquet files, and {path.name} is none")
    return files
