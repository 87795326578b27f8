"""Arrow arrays built straight from buffers.

`pyarrow.array`, `pyarrow.scalar` and `Array.to_numpy` import pandas where it is installed,
which takes longer than most runs.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.model.jagged import Array, offsets_of

if TYPE_CHECKING:
    import pyarrow as pa


def from_numpy(numbers: Array) -> pa.Array:
    """Integers or floats, without a copy."""
    import pyarrow as pa

    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def from_strings(texts: Sequence[str]) -> pa.Array:
    import pyarrow as pa

    encoded = [text.encode() for text in texts]
    offsets = offsets_of([len(text) for text in encoded]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def from_objects(values: Sequence[Any]) -> pa.Array:
    """Values of one type in that type, and otherwise as text."""
    import pyarrow as pa

    types = set(map(type, values))
    if len(types) == 1 and types != {str}:
        with suppress(OverflowError, pa.ArrowException):
            return from_numpy(np.array(values, np.int64)) if types == {int} else pa.array(values)
    return from_strings([str(value).encode(errors="backslashreplace").decode() for value in values])
