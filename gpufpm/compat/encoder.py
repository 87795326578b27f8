"""mlxtend's `TransactionEncoder`, which needs no scikit-learn here."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from gpufpm.compat.frames import pd
from gpufpm.errors import Error, OptionError, optional_module
from gpufpm.memory import require_memory
from gpufpm.model.jagged import Array, Jagged

Baskets = Iterable[Iterable[Any]]


class UnorderedItemsError(Error, TypeError):
    """Items of several types cannot be put in the order of columns."""


class UnknownItemError(Error, KeyError):
    """A basket holds an item that `fit` did not see."""


class NotFittedError(Error, ValueError, AttributeError):
    """`fit` has not been called."""


class TransactionEncoder:
    """Lists of items to a one-hot array, whose columns are the sorted items in `columns_`."""

    columns_: list[Any]
    columns_mapping_: dict[Any, int]
    _as_frame = False

    def fit(self, X: Baskets) -> Self:
        """Learn the items."""
        items = set().union(*X)
        try:
            self.columns_ = sorted(items)
        except TypeError:
            kinds = " and ".join(sorted({type(item).__name__ for item in items}))
            raise UnorderedItemsError(
                f"items of {kinds} cannot be sorted: drop missing cells, or give all as text"
            ) from None
        self.columns_mapping_ = {item: column for column, item in enumerate(self.columns_)}
        return self

    def transform(self, X: Baskets, sparse: bool = False) -> Any:
        """A NumPy array of booleans, or with `sparse` a SciPy CSR matrix."""
        width = len(self._items())
        try:
            rows = [sorted({self.columns_mapping_[item] for item in basket}) for basket in X]
        except KeyError as error:
            raise UnknownItemError(f"`fit` saw no item {error.args[0]!r}") from None
        baskets, shape = Jagged.from_lists(rows), (len(rows), width)
        if sparse:
            if self._as_frame:
                raise OptionError(
                    "`sparse=True` gives no frame: use `set_output(transform='default')`"
                )
            cells = np.ones(len(baskets.values), bool), baskets.values, baskets.offsets
            return optional_module("scipy.sparse", "scipy").csr_matrix(cells, shape)
        advice = "pass `sparse=True`, or give the baskets to `gpufpm.mine` as they are"
        require_memory(len(rows) * width, "the one-hot array", advice)
        array = np.zeros(shape, bool)
        array[baskets.row_ids(), baskets.values] = True
        if not self._as_frame:
            return array
        index = X.index if isinstance(X, pd.Series) else None
        return pd.DataFrame(array, index, self.get_feature_names_out(), copy=False)

    def fit_transform(self, X: Baskets, sparse: bool = False) -> Any:
        """`fit`, and then `transform`."""
        if iter(X) is X:  # an iterator can be read only once
            X = [list(basket) for basket in X]
        return self.fit(X).transform(X, sparse)

    def inverse_transform(self, array: Any) -> list[list[Any]]:
        """The items of each row of a dense or sparse array, or of a frame."""
        items = self._items()
        if hasattr(array, "tocsr"):
            matrix = (array.tocsr() != 0).sorted_indices()
            rows: Iterable[Any] = Jagged(matrix.indices, matrix.indptr).tuples()
        else:
            rows = map(np.flatnonzero, np.asarray(array))
        return [[items[column] for column in row] for row in rows]

    def get_feature_names_out(self) -> Array:
        """`columns_` as an array."""
        return np.fromiter(self._items(), object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """With "pandas", `transform` gives a frame; with "default", an array."""
        if transform not in (None, "default", "pandas"):
            raise OptionError(f"`transform` is 'default' or 'pandas', not {transform!r}")
        if transform:
            self._as_frame = transform == "pandas"
        return self

    def _items(self) -> list[Any]:
        if not hasattr(self, "columns_"):
            raise NotFittedError("this TransactionEncoder knows no items yet: call `fit` first")
        return self.columns_
