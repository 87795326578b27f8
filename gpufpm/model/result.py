"""What itemsets and rules have in common: the facts of a run, and their forms as tables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from gpufpm.errors import optional_module
from gpufpm.model.arrow import from_numpy
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

Target = Literal["frequent", "closed", "maximal", "generators"]
_NOTEBOOK_ROWS = 20


class Launch(NamedTuple):
    """One launch of the search kernel."""

    tasks: int
    """Tasks that were started or resumed."""
    largest_share: float
    """The busiest work-group's share of the launch's work."""
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Run:
    """The facts of the run that gave a result."""

    transactions: int
    min_count: int
    target: Target = "frequent"
    min_len: int = 1
    max_len: int | None = None
    top_k: int | None = None
    include: tuple[Hashable, ...] = ()
    exclude: tuple[Hashable, ...] = ()
    found: int | None = None
    """How many itemsets the whole run found. Of a stream, only the last closed batch knows."""
    algorithm: str = ""
    device: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list, repr=False)


class Result(ABC):
    """A table whose columns hold numbers or sets of items."""

    labels: Labels
    run: Run

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _columns(self) -> dict[str, Jagged | Array]:
        """Every column by name, with sets of items as rows of codes."""

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """The rows at these indices, or where this mask is true."""

    @abstractmethod
    def sorted(self) -> Self:
        """The rows in one canonical order, the same on every device and algorithm."""

    def head(self, rows: int = 10) -> Self:
        """The first rows."""
        return self.take(np.arange(min(rows, len(self))))

    def to_arrow(self) -> pa.Table:
        """A table in which sets are lists of dictionary-encoded labels."""
        import pyarrow as pa

        columns = self._columns()
        arrays = [
            self.labels.list_column(column) if isinstance(column, Jagged) else from_numpy(column)
            for column in columns.values()
        ]
        return pa.Table.from_arrays(arrays, names=list(columns))

    def to_pandas(self) -> pd.DataFrame:
        """A frame in which sets are tuples of labels."""
        pandas = optional_module("pandas", "gpufpm[pandas]")
        return pandas.DataFrame(
            {
                name: pandas.Series(self.labels.decode(column), dtype=object)
                if isinstance(column, Jagged)
                else column
                for name, column in self._columns().items()
            }
        )

    def to_polars(self) -> pl.DataFrame:
        """A frame in which sets are lists of labels."""
        frame: pl.DataFrame = optional_module("polars", "polars").from_arrow(self.to_arrow())
        return frame

    def _cell_texts(self) -> dict[str, list[str]]:
        """Every column as text for people to read."""
        return {
            name: [", ".join(map(str, items)) for items in self.labels.decode(column)]
            if isinstance(column, Jagged)
            else _number_texts(column)
            for name, column in self._columns().items()
        }

    def _repr_html_(self) -> str:
        from html import escape

        def row(tag: str, cells: Any) -> str:
            # Notebooks typeset text between dollar signs unless each stands in its own element.
            texts = (escape(cell).replace("$", "<span>$</span>") for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        shown = self.head(_NOTEBOOK_ROWS)._cell_texts()
        body = "".join(row("td", cells) for cells in zip(*shown.values(), strict=True))
        cut = f", the first {_NOTEBOOK_ROWS} shown" if len(self) > _NOTEBOOK_ROWS else ""
        return (
            f"<table><thead>{row('th', shown)}</thead><tbody>{body}</tbody></table>"
            f"<p>{escape(repr(self)[1:-1])}{cut}</p>"
        )


def _number_texts(column: Array) -> list[str]:
    """One format for the whole column, so that its decimal points line up."""
    if column.dtype.kind in "iu":
        layout = ",d"
    else:
        layout = ".2e" if (np.abs(column[column != 0]) < 0.001).any() else ".4f"
    return [format(number, layout) for number in column.tolist()]
