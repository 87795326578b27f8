"""Transactions from files, dataframes, matrices and baskets in memory."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np

from gpufpm.errors import InputError, OptionError
from gpufpm.model.transactions import Transactions
from gpufpm.reading.baskets import basket_pieces, is_basket, is_onehot_array, matrix_pieces
from gpufpm.reading.files import find_files, is_file_like
from gpufpm.reading.pieces import gather
from gpufpm.reading.settings import ReadOptions, Settings, check_settings
from gpufpm.reading.settling import LabelRules
from gpufpm.reading.source import Frames, Source, source_of_files, source_of_frame


def read(source: Any, **options: Unpack[ReadOptions]) -> Transactions:
    """Read baskets from a file, a list of files, a dataframe, a matrix or an iterable of baskets.

    The layout is inferred only where the data leaves no doubt; otherwise an `InputError` states
    the options that would read it. A column is given by its name, or by its number from 1.

    Options:
        layout: "baskets", "long", "onehot" or "table".
        transaction_column: the column or columns that identify a basket in the long layout.
        item_column: the column with one item a row, or with a whole basket in each cell.
        item_separator: what separates the items within a cell.
        drop_columns: columns that hold no items.
        bins: for a table, maps a column to a number of equal bins or to a list of edges.
        max_values: for a table, the most distinct values in a column (50).
        missing: values that stand for no item ("?" in a table).
        header: whether the first row names the columns.
        skip_rows: the number of lines to skip at the top.
        separator: what separates the cells of a line.
        encoding: the encoding of a text file (UTF-8).
        sheet: the name or number of a sheet in a workbook.
        input_format: "csv", "tsv", "fimi", "spmf", "arff", "parquet" or "xlsx".
    """
    settings = check_settings(options)
    if isinstance(source, Transactions):
        settings.allow_only("Transactions, which are already read")
        return source
    if names_files(source):
        return _open(source, settings).read()
    if _is_matrix(source, settings):
        return gather(matrix_pieces(source, settings))
    if _is_frame(source, settings):
        return source_of_frame(source, settings).read()
    if isinstance(source, Mapping):
        raise InputError("a mapping is ambiguous; give its values as baskets, or a dataframe")
    if not is_basket(source):
        hint = "; collect() it first" if hasattr(source, "collect") else ""
        raise InputError(f"cannot read baskets from a {type(source).__name__}{hint}")
    return gather(basket_pieces(source, settings), LabelRules().settle)


def names_files(source: Any) -> bool:
    """Whether this is a path, `-`, an open file, or a list of these."""
    if isinstance(source, list | tuple):
        return bool(source) and all(map(is_file_like, source))
    return is_file_like(source)


def open_source(source: Any, **options: Unpack[ReadOptions]) -> Source:
    """Resolve the layout of files, without reading more than their first rows."""
    return _open(source, check_settings(options))


def open_frames(sample: Any, **options: Unpack[ReadOptions]) -> Frames:
    """Resolve the layout of many dataframes from one that is not empty."""
    settings = check_settings(options)
    if not all(isinstance(cuts, Iterable) for cuts in settings.bins.values()):
        raise OptionError("`bins` needs lists of edges for a dataframe in partitions")
    source = source_of_frame(sample, settings)
    return Frames(source.parts[0].plan, source.rules, settings)


def _open(source: Any, settings: Settings) -> Source:
    several = isinstance(source, list | tuple)
    try:
        files = [
            file
            for each in (source if several else [source])
            for file in find_files(each, settings.encoding)
        ]
    except InputError as error:
        if several and all(isinstance(each, str) and not {".", "/"} & set(each) for each in source):
            raise InputError(f"{error}; a string is a path and never a basket") from None
        raise
    return source_of_files(files, settings)


def _is_matrix(source: Any, settings: Settings) -> bool:
    if isinstance(source, np.ndarray):
        return source.ndim == 2 and is_onehot_array(source, settings)
    return hasattr(source, "tocsr")


def _is_frame(source: Any, settings: Settings) -> bool:
    if isinstance(source, np.ndarray):
        return source.ndim == 2 and settings.layout != "baskets"
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")
