"""Transactions from files, dataframes, matrices and baskets in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, Unpack

import numpy as np

from gpufpm.errors import InputError, OptionError, warn
from gpufpm.model.labels import Labels
from gpufpm.model.levels import recoding
from gpufpm.model.result import Result
from gpufpm.model.steps import Steps, step
from gpufpm.model.transactions import Transactions
from gpufpm.options.catalog import check_catalog_options, without_catalog
from gpufpm.options.declaring import documenting
from gpufpm.options.reading import OF_WHOLE_BASKETS, READING, ReadOptions, Settings, check_settings
from gpufpm.reading.part import Part, Warn
from gpufpm.reading.pieces import PIECE_BYTES
from gpufpm.reading.scan import Once, Scan
from gpufpm.reading.source import Source, source_of
from gpufpm.reading.sources.cursors import fetched, is_query_result
from gpufpm.reading.sources.files import find_files, is_file_like, naming
from gpufpm.reading.sources.grid import Grid
from gpufpm.reading.sources.lists import Baskets, Matrix, is_basket
from gpufpm.reading.whole_baskets import require_aligned, with_weights, without_long


@documenting(READING)
def read(source: Any, **options: Unpack[ReadOptions]) -> Transactions:
    """Read baskets from a file, a list of files, a dataframe, a matrix or an iterable of baskets.

    Where the layout is unclear, an `InputError` shows the columns and the form of each call.
    A column is given by its name, or by its number from 1.
    """
    if isinstance(source, Scan) and not source.is_dask_frame:
        return read(source.source, **{**source.options, **options})
    notes: list[str] = []
    match = catalog_matcher(options, notes.append)
    found, steps = _read(source, without_catalog(options)), reading_steps(source, options)
    if match is not None:
        found = recoding(match(found.labels)).applied(found)
        found = replace(found, doubts=(*found.doubts, *notes))
        for note in notes:
            warn(note)
    return found if found.steps == steps else replace(found, steps=steps)


def catalog_matcher(
    options: Mapping[str, Any], warn: Warn = warn
) -> Callable[[Labels], Labels] | None:
    """Reads the catalog, if any, before the baskets. The result gives it to their labels."""
    if options.get("catalog") is None:
        check_catalog_options(options)
        return None
    from gpufpm.reading.catalog import matched, read_catalog

    catalog = read_catalog(check_catalog_options(options), check_settings(options), warn)
    return partial(matched, catalog, warn=warn)


def reading_steps(source: Any, options: Mapping[str, Any]) -> Steps:
    """Where data comes from and how it is read, whether or not that has happened yet."""
    if isinstance(source, Scan):
        return reading_steps(source.source, {**source.options, **options})
    earlier = source.steps if isinstance(source, Transactions) else ()
    done = step("read", {**options, "source": source if names_files(source) else None})
    return (*earlier, done) if done[1] else earlier


def _read(source: Any, options: Any) -> Transactions:
    settings = check_settings(options)
    source = iter(source) if isinstance(source, Once) else source
    if is_query_result(source):
        source = fetched(source)
    require_aligned(settings.weights, source)
    if isinstance(source, Transactions):
        settings.allow_only("Transactions, which are already read", *OF_WHOLE_BASKETS)
        if settings.weights is not None:
            source = with_weights(source, settings.weights)
        return without_long(source, settings.max_basket_len, warn)
    names_no_column = settings.item_column is None and settings.weight_column is None
    if isinstance(source, Result) and names_no_column:
        raise InputError(
            f"baskets are needed here, not a result ({type(source).__name__}): give the data "
            "that it was found in"
        )
    if names_files(source):
        return open_source(source, **options).on(None).read()
    if is_basket(source) and not isinstance(source, Mapping) and not _is_table(source):
        rest = iter(source)
        first = list(islice(rest, 1))
        if first and _is_table(first[0]) and len(getattr(first[0], "shape", ())) == 2:
            return _read_chunks(chain(first, rest), options)
        if first and isinstance(first[0], Transactions):
            return read(Transactions.concatenate(list(map(read, chain(first, rest)))), **options)
        source = chain(first, rest)
    return source_of([_in_memory(source, settings)], settings).read()


def names_files(source: Any) -> bool:
    """Whether this is a path, `-`, an open file, or a list of these."""
    if isinstance(source, list | tuple):
        return bool(source) and all(map(is_file_like, source))
    return is_file_like(source)


def open_source(source: Any, **options: Unpack[ReadOptions]) -> Source:
    """Resolve the layout of files, without reading more than their first rows."""
    settings = check_settings(options)
    settings.forbid("a file, which has `weight_column`", "weights")
    several = isinstance(source, list | tuple)
    try:
        found = [find_files(each, settings.encoding) for each in (source if several else [source])]
    except InputError as error:
        if several and all(isinstance(each, str) and not {".", "/"} & set(each) for each in source):
            raise InputError(f"{error}; a string is a path and never a basket") from None
        raise
    return source_of([(file.name, file) for file in chain(*found)], settings)


def open_chunks(first: Any, **options: Unpack[ReadOptions]) -> Source:
    """Resolve the layout of data in chunks from one that is not empty. See `chunk_pieces`."""
    settings = check_settings(options)
    settings.forbid("data in chunks or partitions, which has `weight_column`", "weights")
    settings.forbid("data in chunks or partitions", "skip_rows", "skip_footer")
    if not all(isinstance(cuts, Iterable) for cuts in settings.bins.values()):
        raise OptionError(
            "`bins` needs lists of edges for data in chunks or partitions, and `quantiles` does "
            "not apply to them"
        )
    source = source_of([_in_memory(first, settings)], settings, complete=False)
    bare = [replace(part, origin=Baskets([]), grid=Baskets([]), seen=None) for part in source.parts]
    return replace(source, parts=tuple(bare))


def chunk_pieces(
    model: Part,
    chunk: Any,
    place: int,
    ends: bool,
    piece_bytes: int = PIECE_BYTES,
    warn: Warn = warn,
) -> Iterator[Transactions]:
    """One chunk, read by the plan of the first."""
    _, grid = _in_memory(chunk, model.settings)
    if list(getattr(grid, "names", model.plan.names)) != list(model.plan.names):
        raise InputError("the chunks of the dataframe have different columns")
    part = replace(model, origin=grid, grid=grid, opens=False, ends=ends, place=place)
    return part.pieces(piece_bytes, warn)


def _read_chunks(chunks: Iterator[Any], options: ReadOptions) -> Transactions:
    first = next(chunks)
    chunks = (chunk for chunk in chunks if chunk.shape[0])
    if not first.shape[0]:
        first = next(chunks, first)  # an empty one still shows the columns
    source = open_chunks(first, **options)

    def pieces(piece_bytes: int, warn: Warn) -> Iterator[Transactions]:
        if not source.parts:
            return
        for place, (chunk, following) in enumerate(pairwise(chain([first], chunks, [None]))):
            ends = following is None
            yield from chunk_pieces(source.parts[0], chunk, place, ends, piece_bytes, warn)

    return source.read(pieces)


def _is_table(source: Any) -> bool:
    if isinstance(source, Grid):
        return True
    if isinstance(source, np.ndarray):
        return source.ndim == 2 or bool(source.dtype.names)
    return any(
        hasattr(source, way) for way in ("__arrow_c_stream__", "__arrow_c_array__", "tocsr", "iloc")
    )


def _in_memory(source: Any, settings: Settings) -> tuple[str, Grid]:
    """What messages call the data, and its source."""
    if _is_onehot_matrix(source, settings):
        return "", Matrix(source)
    if _is_table(source):
        from gpufpm.reading.sources.frames import frame_of

        name = "the array" if isinstance(source, np.ndarray) else "the dataframe"
        name = "the query" if isinstance(source, Grid) else name
        with naming(name):
            return name, frame_of(source).under(settings)
    if isinstance(source, Mapping):
        raise InputError("a mapping is ambiguous; give its values as baskets, or a dataframe")
    if not is_basket(source) or hasattr(source, "npartitions"):
        hint = "; collect() it first" if hasattr(source, "collect") else ""
        raise InputError(f"cannot read baskets from a {type(source).__name__}{hint}")
    return "", Baskets(source, settings.skip_rows or 0, settings.skip_footer or 0).under(settings)


def _is_onehot_matrix(source: Any, settings: Settings) -> bool:
    """In an array, numbers other than 0 and 1 leave the layout unclear."""
    if hasattr(source, "tocsr"):
        layout = ["layout"] if settings.layout == "onehot" else []
        settings.allow_only("a sparse matrix", *layout, *OF_WHOLE_BASKETS)
        return True
    if not isinstance(source, np.ndarray) or source.ndim != 2 or source.dtype.kind not in "biuf":
        return False
    if settings not in (Settings(), Settings(layout="onehot")):
        return False
    if settings.layout or source.dtype == bool or not source.size:
        return True
    cells = np.ma.filled(source, 0) if hasattr(source, "mask") else source
    return bool(np.fmin.reduce(cells, None) >= 0 and np.fmax.reduce(cells, None) <= 1)
