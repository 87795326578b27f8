"""`read_itemsets` and `read_rules`: saved results, ready for use again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from gpufpm.errors import InputError
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Run, Target
from gpufpm.output.files import FilePath
from gpufpm.output.parquet import LABEL_FACTS, RUN_FACTS
from gpufpm.output.tables import (
    COUNT_COLUMNS,
    FACT_COLUMNS,
    SET_COLUMNS,
    TEST_COLUMNS,
    Columns,
    distinct,
    open_saved,
)
from gpufpm.rules.table import Rules

_RULE_COLUMNS = ("antecedent", "consequent", *COUNT_COLUMNS)


def read_itemsets(path: FilePath) -> Itemsets:
    """Load itemsets that `write` saved as csv, jsonl or parquet."""
    with _reporting(path):
        table = _Table(Path(path).expanduser(), ("items", "count"))
        return Itemsets(table.sets("items"), table.counts("count"), table.labels, table.run)


def read_rules(path: FilePath) -> Rules:
    """Load rules that `write` saved as csv, jsonl or parquet. Measures follow from the counts."""
    with _reporting(path):
        table = _Table(Path(path).expanduser(), _RULE_COLUMNS)
        both, antecedent, consequent = map(table.counts, COUNT_COLUMNS)
        if (both > np.minimum(antecedent, consequent)).any():
            raise InputError("the count of a rule exceeds that of one of its sides")
        left, right = table.sets("antecedent"), table.sets("consequent")
        tests = {name: table.numbers(name) for name in TEST_COLUMNS if name in table.parts}
        for name, column in tests.items():
            if len(column) != len(both):
                raise InputError(f"only some of its rows have {name}")
        return Rules(left, right, both, antecedent, consequent, table.labels, table.run, **tests)


@contextmanager
def _reporting(path: FilePath) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"cannot load {path}: it is not UTF-8; save it as CSV UTF-8") from error
    except (OSError, ValueError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"cannot load {path}: {cause}") from error


class _Table:
    """The columns of a saved file, with its labels coded."""

    def __init__(self, path: Path, required: tuple[str, ...]) -> None:
        self.parts: dict[str, list[Any]] = defaultdict(list)
        self._required = required
        self._indices: dict[Hashable, int] = defaultdict(count().__next__)
        self._facts, batches = open_saved(path)
        for batch in batches:
            self._add(batch)
        self.labels, self._codes = Labels.sort(list(self._indices))
        self.run = self._run()

    def sets(self, name: str) -> Jagged:
        codes = self._codes.astype(self.labels.code_dtype)
        sets = Jagged.concatenate([part.map(codes).sort_rows() for part in self.parts[name]])
        repeats = sets.values[1:] == sets.values[:-1]
        repeats[sets.offsets[1:-1] - 1] = False
        for code in sets.values[1:][repeats][:1]:
            raise InputError(f"a set in {name} holds {self.labels[code]!r} twice")
        return sets

    def numbers(self, name: str) -> Array:
        return np.concatenate([np.empty(0), *self.parts[name]])

    def counts(self, name: str) -> Array:
        numbers, most = self.numbers(name), self.run.transactions
        wrong = ~((numbers >= 0) & (numbers <= most) & (numbers == np.floor(numbers)))
        for row in np.flatnonzero(wrong)[:1]:
            raise InputError(f"the {name} of row {row + 1} is not a whole number from 0 to {most}")
        return numbers.astype(np.int64)

    def _add(self, batch: Columns) -> None:
        for name in self._required:
            if name not in batch:
                raise InputError(_missing_column(name, batch))
        for name, column in batch.items():
            if name in SET_COLUMNS and name in self._required:
                self.parts[name].append(self._indexed(name, column))
            elif name in (*COUNT_COLUMNS, *TEST_COLUMNS, "support"):
                self.parts[name].append(_floats(name, column))
            elif name in FACT_COLUMNS:
                self._note(name, distinct(column))

    def _indexed(self, name: str, column: Any) -> Jagged:
        """Rows of labels as rows of indices, numbered as they are first met."""
        problem = InputError(f"each cell of {name} must be a list of one or more labels")
        try:
            if isinstance(column, list):
                if not set(map(type, column)) <= {list}:
                    raise problem
                lengths = np.fromiter(map(len, column), np.int64, len(column))
                indices = self._indices_of(chain.from_iterable(column))
            else:
                lengths = column.value_lengths().fill_null(0).to_numpy()
                coded = column.flatten().dictionary_encode()
                if coded.null_count:
                    raise problem
                indices = self._indices_of(coded.dictionary.to_pylist())[coded.indices.to_numpy()]
        except (TypeError, AttributeError):
            raise problem from None
        if None in self._indices or not lengths.all():
            raise problem
        return Jagged.from_lengths(indices, lengths)

    def _indices_of(self, labels: Any) -> Array:
        return np.fromiter(map(self._indices.__getitem__, labels), np.int32)

    def _note(self, name: str, values: list[Any]) -> None:
        for value in values:
            if self._facts.setdefault(name, value) != value:
                raise InputError(
                    f"its rows come from different runs: {name} is both "
                    f"{self._facts[name]} and {value}"
                )

    def _run(self) -> Run:
        facts = {name: self._facts[name] for name in RUN_FACTS if name in self._facts}
        facts |= {name: tuple(self._facts.get(name, ())) for name in LABEL_FACTS}
        counts = self.numbers("count")
        if "transactions" not in facts:
            facts["transactions"] = self._transactions_from_support(counts)
        if not isinstance(facts["transactions"], int):
            raise InputError(f"transactions is {facts['transactions']!r}, not a whole number")
        if facts.get("target", "frequent") not in get_args(Target):
            raise InputError(f"no target is named {facts['target']!r}")
        known = counts[np.isfinite(counts)]
        facts.setdefault("min_count", int(known.min()) if len(known) else 1)
        return Run(**facts, found=self._facts.get("found"))

    def _transactions_from_support(self, counts: Array) -> int:
        """For Parquet that another tool rewrote without its metadata. CSV may have been rounded."""
        if not len(counts):
            return 0
        supports = self.numbers("support")
        if len(supports) == len(counts) and supports.max() > 0:
            transactions = round(float(counts.max() / supports.max()))
            if transactions and (counts / transactions == supports).all():
                return transactions
        raise InputError("it lacks the column transactions, the number of baskets that were mined")


def _floats(name: str, column: Any) -> Array:
    """NaN for an empty cell. Counts lie far below 2**53, so they stay whole."""
    try:
        values = column if isinstance(column, list) else column.to_numpy(zero_copy_only=False)
        return np.array(values, np.float64).reshape(len(column))
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} holds something other than numbers") from None


def _missing_column(name: str, batch: Columns) -> str:
    if name == "items" and "antecedent" in batch:
        return "it holds rules, which read_rules loads"
    if name == "antecedent" and "items" in batch:
        return "it holds itemsets, which read_itemsets loads"
    return f"it lacks the column {name}"
