"""The names of items.

A *label* is an item as the user wrote it. Its *code* is its position among the sorted labels.
A *rank* is its position among the frequent items, rarest first; only engines see ranks.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from numbers import Real
from operator import lt
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from gpufpm.errors import OptionError, OutputError
from gpufpm.model.arrow import from_numpy, from_strings
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.lookup import Lookup, spellings
from gpufpm.pickles import Reduced, reduced

if TYPE_CHECKING:
    import pyarrow as pa

    from gpufpm.model.catalog import Catalog

_MOST_LIST_VALUES = 2**31 - 1


def _sort_key(label: Hashable) -> tuple[int, Any]:
    if isinstance(label, str):
        return 1, label
    return (0, label) if isinstance(label, Real) else (2, repr(label))


class Labels(Sequence[Hashable]):
    """Distinct labels in canonical order: numbers, then text, then the rest by `repr`.

    They carry the catalog of their items, which thus reaches every table that has them.
    """

    catalog: Catalog | None = None  # also for pickles of version 0

    def __init__(self, ordered: Iterable[Hashable], catalog: Catalog | None = None) -> None:
        self._labels = tuple(ordered)
        self.catalog = catalog

    @classmethod
    def sort(cls, distinct: Sequence[Hashable]) -> tuple[Labels, Array]:
        """Put distinct labels in order. Also returns the code of each, as int32."""
        keys: Sequence[Any] = distinct
        if set(map(type, distinct)) not in ({int}, {str}):
            keys = [_sort_key(label) for label in distinct]
        if all(map(lt, keys, islice(keys, 1, None))):
            return cls(distinct), np.arange(len(distinct), dtype=np.int32)
        order = sorted(range(len(distinct)), key=keys.__getitem__)
        codes = np.empty(len(order), np.int32)
        codes[order] = np.arange(len(order))
        return cls(map(distinct.__getitem__, order)), codes

    @classmethod
    def unite(cls, parts: Sequence[Labels]) -> tuple[Labels, list[Array]]:
        """The labels of several data sets, and for each part the new code of each of its own.

        Labels that `find` each other are one. All then become text, so that they have one type;
        but a part that holds both 7 and '7' keeps them apart. A catalog stays unless the parts
        have different ones.
        """
        distinct = {label for part in parts for label in part}
        texts = {label for label in distinct if isinstance(label, str)}
        names: dict[Hashable, str] = {}
        if texts:
            for label in distinct - texts:
                names[label] = max(spellings(label), key=texts.__contains__)
        for part in parts:
            for label in part._lookup.exact.keys() & names.keys():
                if names[label] in part._lookup.exact:
                    del names[label]
        if texts.isdisjoint(names.values()):
            names = {}
        united, _ = cls.sort(list({names.get(label, label) for label in distinct}))
        tables = [united.find(names.get(label, label) for label in part) for part in parts]
        catalogs = [part.catalog for part in parts if part.catalog]
        if catalogs and all(map(catalogs[0].equals, catalogs)):
            united.catalog = catalogs[0]
        return united, tables

    def with_catalog(self, catalog: Catalog, nodes: Array | None = None) -> Labels:
        """`nodes` spares looking them up again."""
        labels = Labels(self._labels, catalog)
        if nodes is not None:
            labels.nodes = nodes
        return labels

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._labels)

    @overload
    def __getitem__(self, code: int) -> Hashable: ...
    @overload
    def __getitem__(self, code: slice) -> tuple[Hashable, ...]: ...
    def __getitem__(self, code: int | slice) -> Hashable:
        return self._labels[code]

    def __repr__(self) -> str:
        return f"<Labels: {len(self):,}>"

    def __reduce__(self) -> Reduced:
        return reduced("Labels", ("ordered", "catalog"), [self._labels, self.catalog])

    @property
    def code_dtype(self) -> np.dtype[Any]:
        """The narrowest signed integer that holds every code."""
        return np.min_scalar_type(-max(len(self), 1))

    @cached_property
    def objects(self) -> Array:
        return np.fromiter(self._labels, object, len(self))

    @cached_property
    def nodes(self) -> Array:
        """For each code, its node in the catalog."""
        assert self.catalog
        return self.catalog.nodes(self._labels)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._labels)

    def find(self, labels: Iterable[Hashable]) -> Array:
        """The code of each label, or -1. Failing an exact match, 7 and ' 7' find each other.

        An item with a name from a catalog is also found by its key.
        """
        labels = list(labels)
        codes = self._lookup.find(labels)
        if self.catalog and self.catalog.names and len(lacking := np.flatnonzero(codes < 0)):
            nodes = self.catalog.items([labels[place] for place in lacking.tolist()])
            codes[lacking[nodes >= 0]] = self._lookup.find(self.catalog.labels[nodes[nodes >= 0]])
        return codes

    def require(self, labels: Iterable[Hashable], option: str) -> Array:
        """The sorted codes of the labels given for `option`; an unknown label is an error."""
        wanted = list(labels)
        codes = self.find(wanted)
        for label, code in zip(wanted, codes, strict=True):
            if code < 0:
                raise OptionError(f"`{option}`: no item is named {label!r}{self._suggest(label)}")
        return np.array(sorted(set(codes)), np.int32)  # np.unique would import numpy.ma

    def in_category(self, label: Hashable) -> Array | None:
        """A flag for each code, if the label is that of one of the catalog's categories."""
        if (
            self.catalog is None
            or label not in self.catalog.categories
            or label in self._lookup.exact
        ):
            return None
        flags: Array = (self.catalog.above(self.nodes) == self.catalog.nodes([label])).any(axis=0)
        return flags

    def _suggest(self, label: Hashable) -> str:
        from difflib import get_close_matches

        known = {str(known).casefold(): known for known in self._labels}
        nearest = get_close_matches(str(label).casefold(), known, n=1, cutoff=0.3)
        return f"; the nearest is {known[nearest[0]]!r}" if nearest else ""

    def decode(self, sets: Jagged) -> list[tuple[Hashable, ...]]:
        return sets.map(self.objects).tuples()

    @cached_property
    def text_array(self) -> pa.Array:
        """Every label as Arrow text."""
        try:
            return from_strings([str(label) for label in self._labels])
        except UnicodeEncodeError as error:
            raise OutputError(
                f"Arrow and Parquet cannot hold the label {error.object!r}, which has a lone "
                "surrogate: mend the label, or use csv, jsonl or `to_pandas`"
            ) from None

    @cached_property
    def array(self) -> pa.Array:
        """Every label in its own Arrow type."""
        import pyarrow as pa

        types = set(map(type, self._labels))
        if types <= {str}:
            return self.text_array
        names = " and ".join(sorted(kind.__name__ for kind in types))
        problem = f"Arrow has no one type for these {names} labels; give them as text"
        if len(types) > 1:
            raise OutputError(problem)
        try:
            if types == {int}:
                dtype = np.uint64 if self.objects[-1] >= 2**63 else np.int64
                return from_numpy(np.array(self._labels, dtype))
            return pa.array(self._labels)
        except (OverflowError, pa.ArrowException) as error:
            raise OutputError(problem) from error

    def list_column(self, sets: Jagged) -> pa.ChunkedArray:
        """Rows of codes as Arrow lists of dictionary-encoded labels."""
        import pyarrow as pa

        chunks = []
        for start, stop in list(spans(sets.offsets, _MOST_LIST_VALUES)) or [(0, 0)]:
            part = sets if stop - start == len(sets) else sets.slice(start, stop)
            codes = from_numpy(part.values.astype(self.code_dtype, copy=False))
            items = pa.DictionaryArray.from_arrays(codes, self.array, safe=False)
            offsets = pa.py_buffer(part.offsets.astype(np.int32))
            kind = pa.list_(items.type)
            chunks.append(pa.Array.from_buffers(kind, len(part), [None, offsets], children=[items]))
        return pa.chunked_array(chunks)
