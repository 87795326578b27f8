"""Results from frames, such as those that a result gave."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpufpm.columns import COMPARISONS, ITEMSETS, RULES, SEQUENCES, Schema
from gpufpm.errors import InputError, OptionError, OutputError
from gpufpm.files.facts import Columns
from gpufpm.files.loaded_results import result_of
from gpufpm.files.loaded_table import LoadedTable, cells_of
from gpufpm.files.mlxtend import our_names, with_counts, with_our_sets
from gpufpm.model.collection import Collection
from gpufpm.model.comparison import GROUPS_KEY, Comparison
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result
from gpufpm.options.checks import positive_integer

SIDES = RULES.sets
_LAST_DIGITS = 1e-12  # parsers of text, such as that of pandas, may miss them


def as_result(given: Any, unchanged: bool = False, transactions: int | None = None) -> Any:
    """The result in a frame of ours or of mlxtend's; else `given`.

    With `unchanged`, no number of the frame may differ from the result's. `transactions` is the
    number of baskets, which mlxtend's frames do not tell.
    """
    names = frame_names(given)
    if our_names(_given_names(given)):
        return from_frame(given, RULES if names >= {*SIDES} else ITEMSETS, False, transactions)
    require_no_total(transactions)
    if names >= {*SIDES, "support"} or names >= {*SIDES, *RULES.required}:
        return from_frame(given, RULES, unchanged)
    for schema in COMPARISONS, ITEMSETS, SEQUENCES:
        if names >= {*schema.sets, *schema.required, *schema.derived}:
            return from_frame(given, schema, unchanged)
    return given


def from_frame(
    frame: Any, schema: Schema, unchanged: bool = False, transactions: int | None = None
) -> Any:
    if transactions is not None:
        transactions = positive_integer("transactions", transactions)
    if not (is_of_mlxtend := bool(our_names(_given_names(frame)))):
        require_no_total(transactions)
    with loading(frame):
        columns, facts = _columns_of(frame)
        if is_of_mlxtend:
            columns, facts = with_counts(columns, transactions), {"transactions": transactions}
        renamed = any(f"count_{group}" not in columns for group in facts.get("groups", ()))
        result = result_of(LoadedTable([columns], schema, {} if renamed else facts))
        if isinstance(result, Comparison):
            _require_sizes(result)
    if unchanged:
        _require_unchanged(result, columns)
    return result


def require_no_total(transactions: int | None) -> None:
    if transactions is not None:
        raise OptionError("`transactions` is for a frame from mlxtend: other results tell theirs")


def sets_of_frame(frame: Any, names: tuple[str, ...]) -> tuple[list[Jagged], Labels]:
    """These columns of sets, whatever else the frame holds."""
    with loading(frame):
        every = with_our_sets(_columns_of(frame)[0])
        columns = {name: cells for name, cells in every.items() if name in names}
        table = LoadedTable([columns], Schema(names, (), (), (), {}))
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
    """Our names for a frame's columns; none for anything else. A stream of rows is not read."""
    names = _given_names(given)
    return names | set(our_names(names).values())


def _given_names(given: Any) -> set[Hashable]:
    if is_frame(given) and hasattr(given, "iloc") and given.ndim == 2:
        return {*given.columns, *given.index.names}
    if not is_frame(given):
        return set()
    for attribute in "column_names", "columns":
        if hasattr(type(given), attribute):
            return set(getattr(given, attribute))
    return set()


def _columns_of(frame: Any) -> tuple[Columns, dict[str, Any]]:
    """Its columns, and the facts that it notes beside them."""
    if hasattr(frame, "iloc"):  # pandas, whose labels need not be of one Arrow type
        named = [level for level in frame.index.names if level not in (None, *frame.columns)]
        whole = frame.reset_index(named) if named else frame
        pairs = [(str(name), _of_pandas(cells)) for name, cells in whole.items()]
        noted = frame.attrs.get(GROUPS_KEY)
    else:
        import pyarrow as pa

        table = pa.table(frame)
        pairs = list(zip(table.column_names, map(_of_arrow, table.columns), strict=True))
        noted = (table.schema.metadata or {}).get(GROUPS_KEY.encode())
    for name, uses in Counter(name for name, _ in pairs).items():
        if uses > 1:
            raise InputError(f"two columns are named {name}")
    return dict(pairs), json.loads(noted or "{}")


def _of_pandas(cells: Any) -> Any:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return cells.to_numpy()
    objects = cells.to_numpy(object, copy=True)
    objects[cells.isna().to_numpy()] = None
    return objects.tolist()


def _of_arrow(cells: Any) -> Any:
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def _require_sizes(found: Comparison) -> None:
    for group, size in found.groups.items():
        if len(found) and not size:
            raise InputError(
                f"the group {group!r} has a count in none of its rows, so its size is unknown; "
                "use the comparison itself, or a frame from `to_pandas` or `to_arrow`"
            )


def _require_unchanged(result: Result, columns: Columns) -> None:
    """A file or chart has what follows from the counts, and no other numbers in their place."""
    for name, own in result._columns().items():
        if isinstance(own, Jagged) or name not in columns:
            continue
        given = cells_of(columns[name])
        if np.array_equal(given, own):
            continue
        if own.dtype == object or given.dtype == object:
            same = np.array([_are_alike(*pair) for pair in zip(given, own, strict=True)], bool)
        else:
            same = np.isclose(given, own, _LAST_DIGITS, 0, equal_nan=True)
        if not same.all():
            row = int(same.argmin())
            raise OutputError(
                f"row {row + 1:,} of the frame has the {name} {given[row]}, where its counts give "
                f"{own[row]}: put your numbers in a column of another name, or leave {name} out"
            )


def _are_alike(given: object, own: object) -> bool:
    return given == own or str(given) == str(own) or (given is None and own != own)
