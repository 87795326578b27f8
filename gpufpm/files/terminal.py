"""The best rows of a result as a table on a terminal."""

from __future__ import annotations

from collections.abc import Iterable

from gpufpm.model.display import text_table
from gpufpm.model.result import Result, best_of


def table(result: Result | Iterable[Result], rows: int = 20, by: str | None = None) -> str:
    """The first rows of `sorted(by)`, and how many more there are."""
    sizes = []

    def counted() -> Iterable[Result]:
        for batch in [result] if isinstance(result, Result) else result:
            sizes.append(len(batch))
            yield batch

    best = best_of(counted(), rows, by)
    return text_table(best, sum(sizes), best._ranking(by))
