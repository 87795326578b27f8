"""Results from plain columns: those of a saved file, or of a frame that a result gave."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, count, groupby
from typing import Any, get_args

import numpy as np

from gpufpm.columns import COUNTS, FURTHER, OF_COMPARISONS, is_of_a_group
from gpufpm.errors import InputError
from gpufpm.model.collection import Collection
from gpufpm.model.comparison import Comparison
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Run, Target
from gpufpm.reading.cargo import settled_groups
from gpufpm.rules.table import Rules

ITEMSET_COLUMNS = ("items", "count")
SIDES = ("antecedent", "consequent")
RULE_COLUMNS = (*SIDES, *COUNTS)
SET_COLUMNS = ("items", *SIDES)
COMPARISON_COLUMNS = ("items", *OF_COMPARISONS)
NUMBER_COLUMNS = (*COUNTS, *(FURTHER | OF_COMPARISONS), "support")
FACT_COLUMNS = ("transactions", "target", "found")

Columns = dict[str, Any]
"""Each is a list of Python values, or an Arrow or NumPy array."""


def as_result(given: Any) -> Any:
    """The result in a frame that `to_pandas`, `to_polars` or `to_arrow` made; else `given`."""
    names = frame_names(given)
    if names >= {*SIDES, "support"} or names >= set(RULE_COLUMNS):
        with loading(given):
            return Table(frame_batches(given), RULE_COLUMNS).rules()
    if names >= {*COMPARISON_COLUMNS, "leader"}:
        with loading(given):
            return Table(frame_batches(given), COMPARISON_COLUMNS).comparison()
    if names >= {*ITEMSET_COLUMNS, "support"}:
        with loading(given):
            return Table(frame_batches(given), ITEMSET_COLUMNS).itemsets()
    return given


def sets_of_frame(frame: Any, names: tuple[str, ...]) -> tuple[list[Jagged], Labels]:
    """These columns of sets, whatever else the frame holds."""
    with loading(frame):
        table = Table(frame_batches(frame), names)
        return [table.sets(name) for name in names], table.labels


@contextmanager
def loading(source: Any) -> Iterator[None]:
    """Whatever goes wrong in the block is an `InputError` that names the file or frame."""
    import pyarrow as pa

    name = "the frame" if is_frame(source) else source
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"cannot load {name}: it is not UTF-8; save it as CSV UTF-8") from error
    except (OSError, ValueError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"cannot load {name}: {cause}") from error


def is_frame(given: Any) -> bool:
    return hasattr(given, "__arrow_c_stream__") and not isinstance(given, Collection)


def frame_names(given: Any) -> set[Hashable]:
    """The names of a frame's columns; none for anything else. A stream of rows is not read."""
    for attribute in ("column_names", "columns") if is_frame(given) else ():
        if hasattr(type(given), attribute):  # pandas answers to the names of its columns too
            return set(getattr(given, attribute))
    return set()


def frame_batches(frame: Any) -> Iterator[Columns]:
    if hasattr(frame, "iloc"):  # pandas, whose labels need not be of one Arrow type
        yield {
            name: cells.tolist() if name in (*SET_COLUMNS, *FACT_COLUMNS) else cells.to_numpy()
            for name, cells in frame.items()
        }
        return
    import pyarrow as pa

    table = pa.table(frame)
    yield {name: [] for name in table.column_names}
    for batch in table.to_batches():
        yield dict(zip(batch.schema.names, batch.columns, strict=True))


def distinct(column: Any) -> list[Any]:
    """The values of a column other than empty cells, once for each stretch of equal ones."""
    values = column if isinstance(column, list) else column.unique().to_pylist()
    return [value for value, _ in groupby(values) if value not in (None, "") and value == value]


class Table:
    """Batches of columns, joined, with their labels coded.

    `facts` are fields of `Run`. Columns may give more of them.
    """

    def __init__(
        self,
        batches: Iterable[Columns],
        required: tuple[str, ...],
        facts: Mapping[str, Any] | None = None,
    ) -> None:
        self._parts: dict[str, list[Any]] = defaultdict(list)
        self._required = required
        self._indices: dict[Hashable, int] = defaultdict(count().__next__)
        self._facts = dict(facts or {})
        for batch in batches:
            self._add(batch)
        self.labels, self._codes = Labels.sort(list(self._indices))

    def itemsets(self) -> Itemsets:
        run = self._run()
        sets, counts = self.sets("items"), self._whole("count", run)
        return Itemsets(sets, counts, self.labels, run, further=self._further(run))

    def rules(self) -> Rules:
        """Measures follow from the counts."""
        run = self._run()
        both, antecedent, consequent = (self._whole(name, run) for name in COUNTS)
        if (both > np.minimum(antecedent, consequent)).any():
            raise InputError("the count of a rule exceeds that of one of its sides")
        left, right = map(self.sets, SIDES)
        further = self._further(run)
        return Rules(left, right, both, antecedent, consequent, self.labels, run, further=further)

    def comparison(self) -> Comparison:
        """A group's size follows from its counts and supports, and the leader from those."""
        texts = [name.removeprefix("count_") for name in self._parts if name.startswith("count_")]
        counts = {f"count_{text}": self._whole(f"count_{text}", None) for text in texts}
        supports = [self._numbers(f"support_{text}") for text in texts]
        further = {name: self._numbers(name) for name in OF_COMPARISONS}
        if len({*map(len, [*counts.values(), *supports, *further.values()])}) > 1 or len(texts) < 2:
            raise InputError("it lacks the counts or the supports of some groups")
        sizes = [
            round(own.max() / shares.max()) if shares.any() else 0
            for own, shares in zip(counts.values(), supports, strict=True)
        ]
        if not all(
            np.allclose(own / max(size, 1), shares, rtol=1e-8, atol=0)
            for own, shares, size in zip(counts.values(), supports, sizes, strict=True)
        ):
            raise InputError("its supports are rounded, and do not tell the sizes of the groups")
        facts: dict[str, Any] = {"transactions": sum(sizes), "min_count": 1}
        run = Run(**facts | self._facts)
        if sizes.count(0) == 1:  # none of these itemsets is in that group
            sizes[sizes.index(0)] = run.transactions - sum(sizes)
        further["ratio"][np.isnan(further["ratio"])] = np.inf  # which JSON has no form for
        leader = {"leader": np.argmax(supports, axis=0).astype(np.int16)}
        labels, codes = settled_groups(texts)
        groups = {labels[code]: size for code, size in zip(codes.tolist(), sizes, strict=True)}
        return Comparison(
            self.sets("items"), groups, self.labels, run, further=counts | leader | further
        )

    def sets(self, name: str) -> Jagged:
        codes = self._codes.astype(self.labels.code_dtype)
        sets = Jagged.concatenate([part.map(codes).sort_rows() for part in self._parts[name]])
        repeats = sets.values[1:] == sets.values[:-1]
        repeats[sets.offsets[1:-1] - 1] = False
        for code in sets.values[1:][repeats][:1]:
            raise InputError(f"a set in {name} holds {self.labels[code]!r} twice")
        return sets

    def _numbers(self, name: str) -> Array:
        return np.concatenate([np.empty(0), *self._parts[name]])

    def _whole(self, name: str, run: Run | None) -> Array:
        numbers = self._numbers(name)
        # Rules may have covered the baskets of other data.
        most = run.transactions if run and name in COUNTS else 2**53
        wrong = ~((numbers >= 0) & (numbers <= most) & (numbers == np.floor(numbers)))
        for row in np.flatnonzero(wrong)[:1]:
            raise InputError(f"the {name} of row {row + 1} is not a whole number from 0 to {most}")
        return numbers.astype(np.int64)

    def _further(self, run: Run) -> dict[str, Array]:
        further = {
            name: self._whole(name, run) if column.whole else self._numbers(name)
            for name, column in FURTHER.items()
            if name in self._parts
        }
        for name, cells in further.items():
            if len(cells) != sum(map(len, self._parts["count"])):
                raise InputError(f"only some of its rows have {name}")
        return further

    def _add(self, batch: Columns) -> None:
        for name in self._required:
            if name not in batch:
                raise InputError(_missing_column(name, batch))
        for name, column in batch.items():
            if name in SET_COLUMNS and name in self._required:
                self._parts[name].append(self._indexed(name, column))
            elif name in NUMBER_COLUMNS or is_of_a_group(name):
                self._parts[name].append(_floats(name, column))
            elif name in FACT_COLUMNS:
                self._note(name, distinct(column))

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

    def _note(self, name: str, values: list[Any]) -> None:
        for value in values:
            if self._facts.setdefault(name, value) != value:
                raise InputError(
                    f"its rows come from different runs: {name} is both "
                    f"{self._facts[name]} and {value}"
                )

    def _run(self) -> Run:
        facts, counts = dict(self._facts), self._numbers("count")
        if "transactions" not in facts:
            facts["transactions"] = self._transactions_from_support(counts)
        if not isinstance(facts["transactions"], int):
            raise InputError(f"transactions is {facts['transactions']!r}, not a whole number")
        if facts.get("target", "frequent") not in get_args(Target):
            raise InputError(f"no target is named {facts['target']!r}")
        known = counts[np.isfinite(counts)]
        facts.setdefault("min_count", int(known.min()) if len(known) else 1)
        return Run(**facts)

    def _transactions_from_support(self, counts: Array) -> int:
        """For frames, and Parquet that another tool rewrote. Rounded supports prove nothing."""
        if not len(counts):
            return 0
        supports = self._numbers("support")
        if len(supports) == len(counts) and supports.max() > 0:
            transactions = np.rint(counts.max() / supports.max())
            if 0 < transactions < 2**53 and (counts / transactions == supports).all():
                return int(transactions)
        raise InputError(
            "it lacks the column transactions, the number of baskets that were mined, "
            "and unrounded supports to tell it from"
        )


def _floats(name: str, column: Any) -> Array:
    """NaN for an empty cell. Counts lie far below 2**53, so they stay whole."""
    try:
        plain = isinstance(column, list | np.ndarray)
        values = column if plain else column.to_numpy(zero_copy_only=False)
        return np.array(values, np.float64).reshape(len(column))
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} holds something other than numbers") from None


def _missing_column(name: str, batch: Columns) -> str:
    if "difference" in batch and name != "items" and name not in OF_COMPARISONS:
        return "it holds a comparison, which read_comparison loads"
    if name == "items" and "antecedent" in batch:
        return "it holds rules, which read_rules loads"
    if name == "antecedent" and "items" in batch:
        return "it holds itemsets, which read_itemsets loads"
    return f"it lacks the column {name}"
