"""A catalog from a file or frame with a row for each item."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from gpufpm.errors import InputError, OptionError
from gpufpm.model.catalog import NONE, Catalog
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.model.shared_sets import renumbered
from gpufpm.options.catalog import ALL_LEVELS, CatalogOptions
from gpufpm.options.reading import Settings, check_settings
from gpufpm.reading.batches import Coded
from gpufpm.reading.entries import (
    are_integers,
    cell_text,
    cell_texts,
    clean_labels,
    indices_in,
    new_index,
)
from gpufpm.reading.layouts.headers import find_header
from gpufpm.reading.messages import show
from gpufpm.reading.pieces import PIECE_BYTES
from gpufpm.reading.plan import Plan, fold, is_position
from gpufpm.reading.sources.cursors import fetched, is_query_result
from gpufpm.reading.sources.detection import open_file
from gpufpm.reading.sources.files import find_files, is_file_like, naming
from gpufpm.reading.sources.grid import Grid
from gpufpm.reading.spellings import Folding

Warn = Callable[[str], None]
_EXAMPLES = 3
_MOST_FLAGS_A_ROW = 16  # up to here, a flag for each possible number is quicker than a sort


class _Column(NamedTuple):
    name: str
    codes: Array
    """For each row, an index into `values`, or `NONE` for a blank."""
    values: list[Any]
    is_numeric: bool = False
    """Whether the values are known to be integers, which have only one spelling."""

    def cell(self, row: int) -> Any:
        return "" if self.codes[row] == NONE else self.values[self.codes[row]]

    def cells(self, rows: Array) -> tuple[Any, ...]:
        values = np.fromiter(chain(self.values, [""]), object, len(self.values) + 1)
        return tuple(values[self.codes[rows]].tolist())


def read_catalog(options: CatalogOptions, settings: Settings, warn: Warn) -> Catalog:
    """`settings` are those of the baskets, whose rules for spelling and blanks apply here too."""
    wanted = [("catalog_key", _key_column(options, settings))]
    wanted += [("name_column", column) for column in options.name_column]
    wanted += [("levels", level) for level in options.levels]
    with _about_the_catalog():
        columns, is_typed = _read_columns(options, wanted, settings.missing or ())
        folding = Folding.of(settings, is_typed)
        first_level = len(columns) - len(options.levels)
        key = _folded(columns[0], folding, warn)
        names = [_as_texts(column) for column in columns[1:first_level]]
        levels = [_folded(_as_texts(column), folding, warn) for column in columns[first_level:]]
        rows = _row_of_each_key(key, [*names, *levels])
        if settings.checks and (empty := [each.name for each in columns if not each.values]):
            raise InputError(f"column {empty[0]!r} is empty in every row; name another")
    _check_levels(levels, settings.checks)
    keys = key.cells(rows)
    levels = [level._replace(codes=level.codes[rows]) for level in levels]
    categories, ancestors = _tree(levels, len(keys))
    words = zip(*(column.cells(rows) for column in names), strict=True)
    shown = tuple(" ".join(filter(None, each)) for each in words)
    level_names = tuple(level.name for level in levels)
    catalog = Catalog(keys, shown, level_names, categories, ancestors, folding.case)
    return _with_distinct_names(catalog) if shown else catalog


def matched(catalog: Catalog, labels: Labels, warn: Warn) -> Labels:
    """The labels with the catalog, once it proves to be about them. They still await its names."""
    nodes = catalog.items(labels)
    are_mostly_lacking = 2 * (nodes == NONE).sum() > len(nodes)
    if catalog.names and are_mostly_lacking:  # the data may have the names, as saved baskets do
        nodes = catalog.nodes(labels)
    lacking = labels.objects[nodes == NONE].tolist()
    if not lacking:
        return labels.with_catalog(catalog, nodes)
    if len(lacking) == len(labels):
        raise InputError(
            f"the catalog matches no item: it has keys such as {show(catalog.keys[:_EXAMPLES])}, "
            f"and the baskets have {show(lacking[:_EXAMPLES])}; is `catalog_key` right?"
        )
    warn(
        f"the catalog lacks {len(lacking):,} of the {len(labels):,} items, such as "
        f"{show(lacking[:_EXAMPLES])}, which keep their keys and have no category"
    )
    if catalog.names and not set(catalog.names).isdisjoint(map(cell_text, lacking)):
        catalog = _with_distinct_names(catalog, lacking)
    return labels.with_catalog(catalog, nodes)


@contextmanager
def _about_the_catalog() -> Iterator[None]:
    """Errors name the catalog, and its own options in the place of those for the baskets."""
    try:
        with naming("the catalog"):
            yield
    except (InputError, OptionError) as error:
        raise type(error)(re.sub(r"`(?=sheet|encoding)", "`catalog_", str(error))) from None


def _check_levels(levels: Sequence[_Column], checks: bool) -> None:
    names = [fold(level.name) for level in levels]
    if ALL_LEVELS in names:
        raise OptionError("`levels` cannot name a column 'all', which stands for every level")
    if len(set(names)) < len(names):
        raise OptionError("`levels` names a column twice")
    for narrow, wide in pairwise(levels):
        if checks and _lies_within(wide, narrow):
            raise OptionError(
                f"`levels` lists the narrowest first, but {narrow.name!r} has "
                f"{len(narrow.values):,} values and {wide.name!r} divides them into "
                f"{len(wide.values):,}: swap the two, or give `check=False`"
            )


def _lies_within(inner: _Column, outer: _Column) -> bool:
    """Whether `inner` has more values, and most of them occur with only one of `outer`."""
    if len(inner.values) <= len(outer.values):
        return False
    is_filled = (inner.codes != NONE) & (outer.codes != NONE)
    pairs = inner.codes[is_filled].astype(np.int64) * len(outer.values) + outer.codes[is_filled]
    homes = np.bincount(np.unique(pairs) // len(outer.values))
    return 2 * int((homes == 1).sum()) > len(inner.values)


def _key_column(options: CatalogOptions, settings: Settings) -> Hashable:
    if options.catalog_key is not None:
        return options.catalog_key
    if settings.item_column is None or is_position(settings.item_column):
        raise OptionError("give `catalog_key`, the column of the catalog that matches the items")
    return settings.item_column


def _read_columns(
    options: CatalogOptions, wanted: Sequence[tuple[str, Hashable]], missing: Collection[Hashable]
) -> tuple[list[_Column], bool]:
    """Each column that an option names, and whether the source is of a kind that people type."""
    key, *others = (column for _, column in wanted)
    own = check_settings({"sheet": options.catalog_sheet, "encoding": options.catalog_encoding})
    own = replace(own, item_column=key, transaction_column=tuple(others))
    parts: list[list[Coded]] = [[] for _ in wanted]
    names, is_typed = [str(column) for _, column in wanted], False
    for grid in _grids(options.catalog, own):
        sample = grid.sample_for(own)
        if sample.unfilled or not (sample.names or sample.rows):
            continue
        plan = find_header(sample, own, None)
        places = [plan.find(column, option) for option, column in wanted]
        names = [_name(plan, at, column) for at, (_, column) in zip(places, wanted, strict=True)]
        plan = replace(plan, layout="long", keys=tuple(places[:1]), items=tuple(places))
        is_typed |= grid.typed
        for batch in filter(len, grid.batches(plan, PIECE_BYTES)):
            for at, of_column in zip(places, parts, strict=True):
                of_column.append(batch.column(at).coded())
    columns = zip(names, parts, strict=True)
    return [_joined(name, cells, missing) for name, cells in columns], is_typed


def _joined(name: str, parts: Sequence[Coded], missing: Collection[Hashable]) -> _Column:
    if len(parts) == 1 and not missing and are_integers(parts[0].values):
        return _Column(name, parts[0].codes, list(parts[0].values), is_numeric=True)
    codes, values = [np.empty(0, np.int32)], list[Any]()
    for part in parts:
        codes.append(part.codes + len(values))
        values += part.values
    return _relabelled(_Column(name, np.concatenate(codes), values), clean_labels(values, missing))


def _grids(source: Any, settings: Settings) -> list[Grid]:
    if is_query_result(source):
        source = fetched(source)
    if is_file_like(source):
        return [open_file(file, settings) for file in find_files(source, settings.encoding)]
    if not isinstance(source, Grid) and not any(
        hasattr(source, way) for way in ("__arrow_c_stream__", "__arrow_c_array__", "iloc")
    ):
        raise OptionError(f"`catalog` is a file or a dataframe, not a {type(source).__name__}")
    from gpufpm.reading.sources.frames import frame_of

    return [frame_of(source).under(settings)]


def _name(plan: Plan, at: int, given: Hashable) -> str:
    """As the option spells it, so that labels do not depend on the letter case of a header."""
    name = plan.names[at]
    return str(given if fold(given) == fold(name) else name).strip()


def _relabelled(column: _Column, values: list[Any]) -> _Column:
    """With these in the place of its values. Equal ones merge, and None is a blank."""
    if len({None, *values}) > len(values):  # as a column of keys has them
        return column._replace(values=values)
    index = new_index()
    index[None] = NONE
    table = np.append(indices_in(index, values, len(values)), NONE)
    return column._replace(codes=table[column.codes], values=list(index)[1:])


def _as_texts(column: _Column) -> _Column:
    return _relabelled(column, list(map(cell_text, column.values)))


def _folded(column: _Column, folding: Folding, warn: Warn) -> _Column:
    def count() -> Callable[[Hashable], int]:
        rows = np.bincount(column.codes[column.codes != NONE], minlength=len(column.values))
        return dict(zip(column.values, rows.tolist(), strict=True)).__getitem__

    what = f"cells of the catalog's column {column.name!r}"
    texts = [] if column.is_numeric else column.values
    if spellings := folding.spellings(texts, count, what, warn):
        return _relabelled(column, [spellings.get(value, value) for value in column.values])
    return column


def _row_of_each_key(key: _Column, facts: Sequence[_Column]) -> Array:
    """A row without a key is left out, as is one that repeats another."""
    rows = np.flatnonzero(key.codes != NONE)
    if not len(rows):
        raise InputError(f"no row has a key in column {key.name!r}")
    first = np.full(len(key.values), NONE)
    first[key.codes[rows[::-1]]] = rows[::-1]
    earlier = first[key.codes[rows]]
    for column in facts:
        differs = column.codes[rows] != column.codes[earlier]
        if differs.any():
            one, other = earlier[differs.argmax()], rows[differs.argmax()]
            raise InputError(
                f"the key {key.cell(one)!r} is listed twice, with {column.cell(one)!r} and with "
                f"{column.cell(other)!r} in column {column.name!r}; keep one row for each item"
            )
    kept: Array = rows[rows == earlier]
    return kept


def _tree(levels: Sequence[_Column], items: int) -> tuple[tuple[str, ...], Array]:
    """`Catalog.categories` and `ancestors`. A category is a name within all its wider ones."""
    of_items = np.full((len(levels), items), NONE, np.int32)
    labels: list[str] = []
    of_categories = []
    paths = np.zeros(items, np.int64)
    for depth in reversed(range(len(levels))):
        level = levels[depth]
        names = len(level.values) + 1
        distinct, paths = _ranked(paths * names + level.codes + 1, (paths.max() + 1) * names)
        some_rows = np.empty(len(distinct), np.int64)
        some_rows[paths] = np.arange(items)
        is_category = level.codes[some_rows] != NONE
        nodes = np.where(is_category, items + len(labels) + is_category.cumsum() - 1, NONE)
        of_items[depth] = nodes[paths]
        labels += _category_labels(levels[depth:], some_rows[is_category].tolist())
        of_categories.append(of_items[:, some_rows[is_category]])  # narrower rows are still blank
    return tuple(_numbered(labels)), np.hstack([of_items, *of_categories])


def _ranked(numbers: Array, bound: int) -> tuple[Array, Array]:
    """The distinct ones of some numbers below `bound`, and the place of each among them."""
    if bound > _MOST_FLAGS_A_ROW * len(numbers):
        return np.unique(numbers, return_inverse=True)
    distinct, places = renumbered(numbers, bound)
    return distinct, places.astype(np.int64)


def _category_labels(levels: Sequence[_Column], rows: Sequence[int]) -> list[str]:
    """Of the first level's category in each row. Namesakes get the wider ones that differ."""
    level, *wider = levels
    namesakes = defaultdict(list)
    for row in rows:
        namesakes[level.cell(row)].append(row)
    labels = {}
    for name, alike in namesakes.items():
        telling = [each for each in wider if len(set(each.codes[alike].tolist())) > 1]
        for row in alike:
            place = ", ".join(filter(None, (each.cell(row) for each in telling)))
            labels[row] = f"{level.name}={name} ({place})" if place else f"{level.name}={name}"
    return [labels[row] for row in rows]


def _numbered(labels: list[str]) -> list[str]:
    """For the rare label that another category has too, as `Tea (Food)` and Tea in Food would."""
    if len(set(labels)) == len(labels):
        return labels
    seen: set[str] = set()
    for place, label in enumerate(labels):
        copy = 1
        while labels[place] in seen:
            copy += 1
            labels[place] = f"{label} ({copy})"
        seen.add(labels[place])
    return labels


def _with_distinct_names(catalog: Catalog, taken: Sequence[Hashable] = ()) -> Catalog:
    """A name that would also stand for something else gets its key. A blank one is the key."""
    keys = cell_texts(catalog.keys)
    names = [name or key for name, key in zip(catalog.names, keys, strict=True)]
    others = {*keys, *catalog.categories, *map(cell_text, taken)}
    while True:
        counts = Counter(names)
        clashing = [
            item
            for item, name in enumerate(names)
            if name != keys[item] and (counts[name] > 1 or name in others)
        ]
        if not clashing:
            return replace(catalog, names=tuple(_numbered(names)))
        for item in clashing:
            names[item] = f"{names[item]} ({keys[item]})"
