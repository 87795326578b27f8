"""The result of a database query, with the names of its columns."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from gpufpm.errors import InputError

_ARROW_METHODS = ("to_arrow_table", "fetch_arrow_table")  # of DuckDB and ADBC


def is_query_result(source: Any) -> bool:
    """Whether this is a cursor as PEP 249 has it, or a result of DuckDB or SQLAlchemy."""
    return hasattr(type(source), "fetchall")


def fetched(result: Any) -> Any:
    """Its remaining rows, as a table."""
    from gpufpm.reading.sources.frames import Frame

    if hasattr(type(result), "keys"):
        names = list(result.keys())
    else:
        names = [column[0] for column in getattr(result, "description", None) or ()]
    if not names:
        raise InputError("the cursor has no result; execute a query first")
    for method in _ARROW_METHODS:
        if hasattr(type(result), method):
            with warnings.catch_warnings():  # DuckDB would advise another of its own calls
                warnings.simplefilter("ignore", UserWarning)
                return getattr(result, method)()
    rows = result.fetchall()
    places = names if rows and isinstance(rows[0], Mapping) else range(len(names))
    columns = [np.fromiter(map(itemgetter(at), rows), object, len(rows)) for at in places]
    return Frame(names, columns, len(rows))
