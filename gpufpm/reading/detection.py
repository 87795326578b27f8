"""Which format a file has."""

from __future__ import annotations

import re
from dataclasses import replace

from gpufpm.errors import InputError
from gpufpm.reading import separators
from gpufpm.reading.delimited import Delimited
from gpufpm.reading.files import File
from gpufpm.reading.fimi import Fimi, is_numeric, open_fimi
from gpufpm.reading.grid import Grid
from gpufpm.reading.plan import HEAD_BYTES, fold
from gpufpm.reading.settings import Settings

_TEXT_OPTIONS = ("separator", "encoding")
_ROW_OPTIONS = ("header", "skip_rows")
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_SUFFIXES = {".parquet": "parquet", ".arff": "arff"}
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_STRUCTURED = re.compile(r"\s*([\[{]([\[{\"'].*|[^\]}]*[\]}]?,?)|<.*>)\s*")
_LINES_SEEN = 500


def open_file(file: File, settings: Settings) -> tuple[Fimi | Grid, Settings]:
    """The reader for a file, and the settings with what its format implies."""
    kind = settings.input_format or _MAGIC.get(file.magic()[:4]) or _SUFFIXES.get(file.suffix)
    start = 1 + (settings.skip_rows or 0)
    if kind == "xlsx":
        from gpufpm.reading.excel import Excel

        settings.forbid("an Excel workbook", *_TEXT_OPTIONS)
        return Excel(file, settings.sheet, start), settings
    settings.forbid("anything but an Excel workbook", "sheet")
    if kind == "parquet":
        from gpufpm.reading.parquet import Parquet

        settings.forbid("a Parquet file", *_TEXT_OPTIONS, *_ROW_OPTIONS)
        return Parquet(file), settings

    blocks = (block for block in file.blocks(HEAD_BYTES // 4, start) if block.text.strip())
    top = next(blocks, None)
    lines = top.lines() if top else []
    filled = [line for line in lines if line.strip()][:_LINES_SEEN]
    opening = next((line.lstrip() for line in filled if not line.startswith("%")), "")
    if kind == "arff" or (kind is None and opening.lower().startswith("@relation")):
        from gpufpm.reading.arff import open_arff

        settings.forbid("an ARFF file", "separator", *_ROW_OPTIONS)
        layout = settings.layout or ("long" if settings.transaction_column else "table")
        missing = ("?", *(settings.missing or ()))
        return open_arff(file), replace(settings, layout=layout, missing=missing)

    separator = settings.separator
    if top and (declared := _EXCEL_SEPARATOR_LINE.fullmatch(lines[0])) and declared[1].isascii():
        separator, start = separator or declared[1], top.line + 1
    separator = separator or _separator(file, filled, settings)
    if separator is None and not _has_columns(settings):
        return open_fimi(file, settings), settings
    return Delimited(file, separator or ("\t" if "\t" in "".join(filled) else " "), start), settings


def _has_columns(settings: Settings) -> bool:
    columns = settings.transaction_column or settings.item_column is not None or settings.bins
    return bool(columns or settings.header or settings.layout not in (None, "baskets"))


def _separator(file: File, lines: list[str], settings: Settings) -> str | None:
    """None stands for blanks, as in FIMI."""
    kind = settings.input_format
    if kind in ("fimi", "spmf", "tsv"):
        return "\t" if kind == "tsv" else None
    if (
        lines
        and settings.item_column is not None
        and fold(lines[0].strip('"')) == fold(settings.item_column)
    ):
        return separators.NONE
    if lines and kind is None and _STRUCTURED.fullmatch(lines[0]):
        raise InputError(
            "this seems to be JSON, XML or printed lists; load it and give the baskets or a "
            "dataframe, or give `separator` if the brackets belong to the items"
        )
    delimited = kind == "csv" or file.suffix in _DELIMITED_SUFFIXES
    if any(line.upper().startswith(("@ITEM=", "@CONVERTED_FROM")) for line in lines[:3]):
        return None
    if is_numeric(lines):
        spaced = sum(bool(re.search(r"\d +\d", line)) for line in lines)
        tabbed = sum(bool(re.search(r"\d\t+\d", line)) for line in lines)
        marked = sum(bool(re.search(r"^[^#%@]*[,;|]", line)) for line in lines)
        if spaced + (0 if delimited else tabbed) > marked or not (marked or delimited):
            return None
    separator = separators.find_separator(lines)
    spaced = sum(" " in line.strip() for line in lines)
    if separator is None and delimited:
        if spaced and not (settings.item_separator or all(line.startswith('"') for line in lines)):
            raise InputError(
                "only spaces could separate these items; give `separator='space'`, or "
                "`separator=','` if each line is one item"
            )
        return "\t" if file.suffix in (".tsv", ".tab") else ","
    if separator and not delimited and 2 * sum(separator in line for line in lines) < spaced:
        raise InputError(
            f"both spaces and {separator!r} could separate items; give `input_format='fimi'` or "
            f"`separator={separator!r}`"
        )
    return separator
