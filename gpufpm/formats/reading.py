"""Transactions from files, dataframes and baskets in memory."""

from __future__ import annotations

from typing import Any, Unpack

from gpufpm.errors import InputError
from gpufpm.formats.entries import Entries
from gpufpm.formats.files import find_files, is_file_like, naming
from gpufpm.formats.numerals import parse_numerals
from gpufpm.formats.settings import ReadOptions, check_settings
from gpufpm.model.transactions import Transactions


def read(source: Any, **options: Unpack[ReadOptions]) -> Transactions:
    """Read baskets from a FIMI file or from memory."""
    settings = check_settings(options)
    if isinstance(source, Transactions):
        return source
    if is_file_like(source):
        (file,) = find_files(source, settings.encoding)
        with naming(file.name):
            text = b"".join(block.text for block in file.blocks(1 << 22))
        lines = filter(None, map(str.split, text.decode().split("\n")))
        entries = parse_numerals(text) or Entries.from_lists(list(lines))
    else:
        baskets = list(source)
        if any(isinstance(basket, str) for basket in baskets):
            raise InputError("a string is never a basket")
        entries = Entries.from_lists([list(basket) for basket in baskets]).cleaned()
    return Transactions.from_entries(entries.rows, entries.labels)
