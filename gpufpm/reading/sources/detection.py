"""Which format a file has."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from gpufpm.errors import InputError
from gpufpm.options.reading import Settings
from gpufpm.reading.patterns import SEPARATORS, dominant_separator
from gpufpm.reading.plan import fold
from gpufpm.reading.sources.delimited import Delimited
from gpufpm.reading.sources.files import File
from gpufpm.reading.sources.fimi import is_numeric, is_spmf, open_fimi
from gpufpm.reading.sources.grid import SAMPLE_BYTES, Grid

_TEXT_OPTIONS = ("separator", "encoding")
_ROW_OPTIONS = ("header", "skip_rows")
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_SUFFIXES = {".parquet": "parquet", ".arff": "arff"}
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]*', re.IGNORECASE)
_STRUCTURED = re.compile(r"[\[{]([\[{\"'].*|[^\]}]*[\]}]?,?)|<.*>")
_QUOTED = re.compile(r'(?:^|(?<=[,;\t| ]))"[^"]*+(?:""[^"]*+)*+"', re.MULTILINE)
_OTHER_FORMATS = {
    r"^[\d ]+:\d+:[\d ]+$": "SPMF baskets with utilities",
    r" \d+:[\d.]+$": "items with their values",
    r" (\(\d+\)|#SUP: \d+)$": "itemsets with their counts",
}
_NO_SEPARATOR = "\x1f"  # separates nothing in practice
_LINES_SEEN = 200


def open_file(file: File, settings: Settings) -> Grid:
    kind = settings.input_format or _MAGIC.get(file.magic[:4]) or _SUFFIXES.get(file.suffix)
    start = 1 + (settings.skip_rows or 0)
    file = replace(file, footer=settings.skip_footer or 0)
    if kind == "xlsx":
        from gpufpm.reading.sources.excel import Excel

        settings.forbid("an Excel workbook", *_TEXT_OPTIONS)
        return Excel(file, settings.sheet, start)
    settings.forbid("anything but an Excel workbook", "sheet")
    if kind == "parquet":
        from gpufpm.reading.sources.parquet import Parquet

        settings.forbid("a Parquet file", *_TEXT_OPTIONS, "header")
        return Parquet(file, settings.layout == "table" or bool(settings.bins), start - 1)

    blocks = file.blocks(SAMPLE_BYTES, start)
    numbered = (each for block in blocks for each in enumerate(block.lines(), block.line))
    top = dict(islice((each for each in numbered if each[1].strip()), _LINES_SEEN))
    lines = [line.rstrip("\r\n") for line in top.values()]
    opening = next((line for line in lines if not line.startswith("%")), "")
    if kind == "arff" or (kind is None and re.match(r"\s*@relation\s", opening, re.IGNORECASE)):
        from gpufpm.reading.sources.arff import open_arff

        settings.forbid("an ARFF file", "separator", *_ROW_OPTIONS)
        return open_arff(file)

    separator = settings.separator
    if lines and (declared := _EXCEL_SEPARATOR_LINE.fullmatch(lines[0])):
        separator, start = separator or declared[1], min(top) + 1
    separator = separator or _separator(file, lines, settings)
    columns = settings.transaction_column or settings.item_column is not None or settings.bins
    tabular = settings.layout not in (None, "baskets", "sequences")
    if separator or columns or settings.header or tabular:
        return Delimited(file, separator or ("\t" if "\t" in "".join(lines) else " "), start)
    settings.forbid("a FIMI file", "item_separator", "max_values")
    data = [line.strip() for line in lines if not line.lstrip().startswith(("#", "%", "@"))]
    if settings.checks and not (kind or settings.layout):
        _refuse_other_formats(data)
    may_be_sequences = settings.layout == "sequences" or not (settings.layout or kind == "fimi")
    return open_fimi(file, start, lines, may_be_sequences and _mark_events(data))


def _mark_events(data: Sequence[str]) -> bool:
    """Whether lines are sequences as SPMF writes them: `1 2 -1 3 -1 -2`."""
    words = [line.split() for line in data]
    return any("-1" in each for each in words) and all(each[-1] == "-2" for each in words)


def _refuse_other_formats(data: Sequence[str]) -> None:
    """Miners have further formats of numbers between blanks, whose lines are no baskets."""
    for form, what in _OTHER_FORMATS.items():
        if data and all(re.search(form, line) for line in data):
            raise InputError(
                f"lines such as {data[0][:60]!r} are {what}, not baskets; give "
                "`input_format='fimi'` to read each word as an item"
            )


def _separator(file: File, lines: Sequence[str], settings: Settings) -> str | None:
    """None stands for blanks, as in FIMI."""
    kind = settings.input_format
    if kind in ("fimi", "spmf", "tsv") or not lines or is_spmf(lines[:3]):
        return "\t" if kind == "tsv" else None
    if settings.item_column is not None and fold(lines[0].strip('"')) == fold(settings.item_column):
        return _NO_SEPARATOR
    if kind is None and _STRUCTURED.fullmatch(lines[0].strip()):
        raise InputError(
            "this seems to be JSON, XML or printed lists; load it and give the baskets or a "
            "dataframe, or give `separator` if the brackets belong to the items"
        )
    delimited = kind == "csv" or file.suffix in _DELIMITED_SUFFIXES
    if is_numeric(lines):
        blanks = r"\d +\d" if delimited else r"\d[ \t]+\d"
        spaced = sum(bool(re.search(blanks, line)) for line in lines)
        marked = sum(not set(line).isdisjoint(",;|") for line in lines if line[0] not in "#%@")
        if spaced > marked or not (marked or delimited):
            return None
    bare = _QUOTED.sub("q", "\n".join(lines)).split("\n")
    filled = [line for line in bare if line.strip("".join(SEPARATORS) + " ")]
    separator = _regular_separator(filled) or dominant_separator(filled, "separator")
    spaced = sum(" " in line.strip() for line in lines)
    if separator is None and delimited:
        if spaced and not (settings.item_separator or all(line.startswith('"') for line in lines)):
            raise InputError(
                "only spaces could separate these items; give `separator='space'`, or "
                "`separator=','` if each line is one item"
            )
        return "\t" if file.suffix in (".tsv", ".tab") else ","
    if separator and not delimited and _may_be_within_words(separator, lines, spaced):
        raise InputError(
            f"both spaces and {separator!r} could separate items; give `input_format='fimi'` or "
            f"`separator={separator!r}`"
        )
    return separator


def _may_be_within_words(mark: str, lines: Sequence[str], spaced: int) -> bool:
    """Whether far fewer lines have the mark than a space, or all words have it, as `a|1 b|2`."""
    if 2 * sum(mark in line for line in lines) < spaced:
        return True
    words = [line.split() for line in lines]
    inside = {word[1:-1].count(mark) for row in words for word in row}
    return len(inside) == 1 and inside != {0} and max(map(len, words)) > 2


def _regular_separator(lines: Sequence[str]) -> str | None:
    """The separator that is in the most lines, if it cuts nearly all into as many cells."""
    found = {mark: [line.count(mark) for line in lines if mark in line] for mark in SEPARATORS}
    best, rival, *_ = sorted(SEPARATORS, key=lambda mark: -len(found[mark]))
    regular = max(Counter(found[best]).values(), default=0) >= 0.8 * len(lines)
    return best if regular and len(found[best]) > len(found[rival]) else None
