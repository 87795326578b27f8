"""Batches of plain columns, joined into one table. facts.py is the other end."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from itertools import chain, count, groupby
from typing import Any

import numpy as np

from gpufpm.columns import (
    COUNTS,
    OF_COMPARISONS,
    RULES,
    RUN_COLUMN,
    SEQUENCES,
    STATED_ELSEWHERE,
    VERSION,
    Schema,
    check_versions,
)
from gpufpm.errors import InputError
from gpufpm.files.facts import Columns, parse_facts
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Run

_NUMBER_TYPES = {bool: np.bool_, int: np.int64, float: np.float64}
IF_YOURS = "if that column is your own, rename it"
_OF_NUMPY = np.ndarray, np.number, np.bool_


class LoadedTable:
    """The columns of a file or a frame, with their labels coded.

    `facts` are what it says outside its rows: a version if it is a file, and perhaps fields of
    `Run`. Columns may give more of them.
    """

    def __init__(
        self, batches: Iterable[Columns], schema: Schema, facts: Mapping[str, Any] | None = None
    ) -> None:
        self.facts = dict(facts or {})
        self.schema = schema
        self.rows = 0
        self._parts: dict[str, list[Any]] = defaultdict(list)
        self._added: dict[str, dict[int, Array]] = defaultdict(dict)
        """The parts of each, by their first row."""
        self.event_counts: list[Array] = []
        """Of each row of sequences, whose sets are those of all rows one after another."""
        self._indices: dict[Hashable, int] = defaultdict(count().__next__)
        self._runs = [self.facts.pop(RUN_COLUMN)] if RUN_COLUMN in self.facts else []
        for batch in batches:
            self._add(batch)
        self.facts = _agreed(list(map(parse_facts, self._runs))) | self.facts
        self.labels, self._codes = Labels.sort(list(self._indices))

    @property
    def names(self) -> Collection[str]:
        """Of the columns that the schema knows."""
        return self._parts.keys()

    @property
    def added_names(self) -> Collection[str]:
        return self._added.keys()

    def sets(self, name: str) -> Jagged:
        codes = self._codes.astype(self.labels.code_dtype)
        sets = Jagged.concatenate([part.map(codes).sort_rows() for part in self._parts[name]])
        repeats = sets.values[1:] == sets.values[:-1]
        repeats[sets.offsets[1:-1] - 1] = False
        if repeats.any():
            label = self.labels[sets.values[repeats.argmax()]]
            raise InputError(f"a set in {name} holds {label!r} twice")
        return sets

    def numbers(self, name: str) -> Array:
        return np.concatenate([np.empty(0), *self._parts[name]])

    def whole(self, name: str, run: Run | None) -> Array:
        numbers = self.numbers(name)
        # Rules may have covered the baskets of other data.
        most = run.transactions if run and name in COUNTS else 2**53
        wrong = ~((numbers >= 0) & (numbers <= most) & (numbers == np.floor(numbers)))
        if wrong.any():
            row = wrong.argmax() + 1
            raise InputError(f"the {name} of row {row} is not a whole number from 0 to {most}")
        return numbers.astype(np.int64)

    def added_columns(self) -> dict[str, Array]:
        return {name: _whole_column(parts, self.rows) for name, parts in self._added.items()}

    def listed(self, name: str) -> list[Any]:
        """A fact that is a list, which a cell of text holds as JSON."""
        fact = self.facts.get(name, [])
        with suppress(ValueError, RecursionError):
            fact = json.loads(fact) if isinstance(fact, str) else fact
        if not isinstance(fact, list):
            raise InputError(f"{name} holds {fact!r:.80}, which is no list")
        return fact

    def _add(self, batch: Columns) -> None:
        schema = self.schema
        version = self._version(batch) if schema.facts else 0
        for name in (*schema.sets, *schema.required):
            if name not in batch:
                raise InputError(_missing_column(name, batch))
        tells_size = "support" in schema.derived  # where the number of baskets is not stated
        for name, column in batch.items():
            if name in schema.sets:
                if schema is SEQUENCES:
                    lengths, column = _unnested(name, column)
                    self.event_counts.append(lengths)
                self._parts[name].append(self._indexed(name, column))
            elif schema.holds_numbers(name, batch) or (name == "support" and tells_size):
                self._parts[name].append(_floats(name, column))
            elif name == RUN_COLUMN:
                self._runs += [text for text in _distinct(column) if text != STATED_ELSEWHERE]
            elif schema.facts.get(name, VERSION + 1) <= version:
                self._note(name, [] if name == "version" else column)
            elif name not in schema.derived:
                self._added[name][self.rows] = cells_of(column)
        self.rows += len(batch[schema.sets[0]])

    def _version(self, batch: Columns) -> int:
        """A column that later versions have as a fact is a user's own in an earlier one.

        It is 0 for a frame that was not read from a file, and so has no facts.
        """
        if "version" not in self.facts and "transactions" not in batch:
            return 0
        return latest_version(batch.get("version", []), self.facts.get("version", VERSION))

    def _indexed(self, name: str, column: Any) -> Jagged:
        """Rows of labels as rows of indices, numbered as they are first met."""
        problem = InputError(f"each cell of {name} must be a list of one or more labels")
        try:
            if isinstance(column, list):
                kinds = set(map(type, column))
                if not kinds <= {list, tuple, set, frozenset, np.ndarray}:
                    raise problem
                if np.ndarray in kinds:  # what pandas makes of Arrow's lists
                    column = [np.asarray(cell).tolist() for cell in column]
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

    def _note(self, name: str, column: Any) -> None:
        # A rule that states no tests is of another run than one that does.
        for value in _distinct(column, skips_empty=name != "tests"):
            if self.facts.setdefault(name, value) == value:
                continue
            if name == "transactions" or self.schema is not RULES:
                raise InputError(
                    f"its rows come from different runs: {name} is both "
                    f"{self.facts[name]} and {value}"
                )
            self.facts[name] = None  # rows of several searches have no one family of tests


def _unnested(name: str, column: Any) -> tuple[Array, Any]:
    """For a column of lists of sets, the length of each list, and a column of all the sets."""
    problem = InputError(f'each cell of {name} must be a list such as [["tea"], ["jam", "rye"]]')
    if isinstance(column, list) and set(map(type, column)) <= {list, tuple, np.ndarray}:
        lengths = np.fromiter(map(len, column), np.int64, len(column))
        sets = list(chain.from_iterable(column))
    elif hasattr(column, "value_lengths"):
        lengths, sets = column.value_lengths().fill_null(0).to_numpy(), column.flatten()
    else:
        raise problem
    if not lengths.all():
        raise problem
    return lengths, sets


def _agreed(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """Files that were appended to each other state a run each."""
    first, *others = runs or [{}]
    return {
        name: first[name] for name in first if all(run.get(name) == first[name] for run in others)
    }


def latest_version(column: Any, default: int = VERSION) -> int:
    versions = _distinct(column) or [default]
    check_versions(versions)
    return max(int(float(version)) for version in versions)


def cells_of(column: Any) -> Array:
    """A user's column as an array of numbers or flags if it is one, and otherwise of objects."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        # 0.1 is meant, not 0.100000001
        return column.astype(str).astype(float) if column.dtype in ("f2", "f4") else column
    if hasattr(column, "to_pylist"):
        if str(column.type) in ("halffloat", "float", "double"):
            return cells_of(column.to_numpy(zero_copy_only=False))
        column = column.to_pylist()
    values = list(column)
    if any(issubclass(kind, _OF_NUMPY) for kind in set(map(type, values))):
        values = [cell.tolist() if isinstance(cell, _OF_NUMPY) else cell for cell in values]
    kinds = set(map(type, values))
    if kinds == {float, type(None)}:
        return np.array(values, float)
    with suppress(OverflowError):
        if len(kinds) == 1 and (dtype := _NUMBER_TYPES.get(kinds.pop())):
            return np.array(values, dtype)
    return np.fromiter(values, object, len(values))


def _whole_column(parts: Mapping[int, Array], rows: int) -> Array:
    """Rows that no part covers, as where only some lines of jsonl have the key, are empty."""
    if len({part.dtype for part in parts.values()}) == 1 and sum(map(len, parts.values())) == rows:
        return np.concatenate(list(parts.values()))
    cells = np.full(rows, None)
    for start, part in parts.items():
        cells[start : start + len(part)] = part
    return cells_of(cells)


def _distinct(column: Any, skips_empty: bool = True) -> list[Any]:
    """The values of a column, once for each stretch of equal ones. An empty cell is None."""
    if hasattr(column, "unique") and not column.type.num_fields:
        column = column.unique()
    stretches = (value for value, _ in groupby(cells_of(column).tolist()))
    values = [value if value != "" and value == value else None for value in stretches]
    return [value for value in values if value is not None or not skips_empty]


def _floats(name: str, column: Any) -> Array:
    """NaN for an empty cell. Counts lie far below 2**53, so they stay whole."""
    try:
        plain = isinstance(column, list | np.ndarray)
        values = column if plain else column.to_numpy(zero_copy_only=False)
        return np.array(values, np.float64).reshape(len(column))
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} holds something other than numbers; {IF_YOURS}") from None


def _missing_column(name: str, batch: Columns) -> str:
    if "difference" in batch and name != "items" and name not in OF_COMPARISONS:
        return "it holds a comparison, which read_comparison loads"
    if name in ("items", "antecedent") and "events" in batch:
        return "it holds sequences, which read_sequences loads"
    if name in ("items", "events") and "antecedent" in batch:
        return "it holds rules, which read_rules loads"
    if name in ("antecedent", "events") and "items" in batch:
        return "it holds itemsets, which read_itemsets loads"
    return f"it lacks the column {name}"
