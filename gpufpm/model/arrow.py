"""Arrow arrays built straight from buffers.

`pyarrow.array`, `pyarrow.scalar` and `Array.to_numpy` import pandas where it is installed,
which takes longer than most runs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.errors import OutputError
from gpufpm.model.jagged import Array, Jagged, offsets_of

if TYPE_CHECKING:
    import pyarrow as pa


def from_numpy(numbers: Array) -> pa.Array:
    """Integers, floats or times, without a copy."""
    import pyarrow as pa

    buffer = pa.py_buffer(np.ascontiguousarray(numbers).view(np.uint8))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def row_taker(sets: Jagged) -> Callable[[Array], Jagged]:
    """`sets.take`, three times as fast for short rows: Arrow copies each as a string of bytes."""
    import pyarrow as pa

    dtype = sets.values.dtype
    arrays = sets.offsets * dtype.itemsize, np.ascontiguousarray(sets.values)
    buffers = [None, *map(pa.py_buffer, arrays)]
    strings = pa.Array.from_buffers(pa.large_binary(), len(sets), buffers)

    def take(rows: Array) -> Jagged:
        _, offsets, values = strings.take(from_numpy(rows)).buffers()
        ends = np.frombuffer(offsets, np.int64, len(rows) + 1) // dtype.itemsize
        return Jagged(np.frombuffer(values, dtype, ends[-1]), ends)

    return take


def from_strings(texts: Sequence[str]) -> pa.Array:
    import pyarrow as pa

    encoded = [text.encode() for text in texts]
    offsets = offsets_of([len(text) for text in encoded]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def from_objects(values: Sequence[Any] | Array) -> pa.Array:
    """In the type that they have in common, and otherwise as text. None stays missing."""
    import pyarrow as pa

    if isinstance(values, np.ndarray) and values.dtype != object:
        return pa.array(values, from_pandas=True)
    types = set(map(type, values))
    with suppress(OverflowError, TypeError, ValueError, pa.ArrowException):
        if types == {int}:
            return from_numpy(np.array(values, np.int64))
        if not types <= {str}:
            return pa.array(list(values))
    texts = [None if value is None else arrow_text(value) for value in values]
    return pa.array(texts, pa.string()) if None in texts else from_strings(list(map(str, texts)))


def arrow_text(value: object) -> str:
    """A user's text, which Arrow holds as it is or not at all."""
    try:
        return str(value).encode().decode()
    except UnicodeEncodeError:
        raise OutputError(
            f"Arrow and Parquet cannot hold {value!r:.80}, which has a lone surrogate: mend it, "
            "or use csv, jsonl or `to_pandas`"
        ) from None
