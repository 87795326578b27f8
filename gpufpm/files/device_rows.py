"""Lines with many numbers, spelled by kernels/text/rows.cl."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from math import ceil

import numpy as np

from gpufpm.files.numerals import LONGEST_NUMERAL, Numerals
from gpufpm.files.texts import WORD, LabelTexts, Texts, line_spans
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack, room_for
from gpufpm.opencl.retry import in_halves
from gpufpm.opencl.shaped import busy_groups, download, shaped_program, upload

_SET, _WHOLE, _REAL = range(3)
_POWERS = range(-292, 325)  # of ten, by which the kernel scales a double
_GPU_BLOCK_ROWS = 2
_BYTES_AT_ONCE = 1 << 24


def spell_rows_on(
    device: Device, labels: LabelTexts, parts: Sequence[bytes | Jagged | Numerals]
) -> Iterator[memoryview]:
    """A line has these parts: bytes as they are, and its row of the others. Bytes come last."""
    program = shaped_program("text/rows.cl", device, CODE_BYTES=4)
    fields = [part for part in parts if not isinstance(part, bytes)]
    literals, kinds = _literals(parts), np.array([*map(_kind, fields)], np.uint32)
    bounds = [labels.bound(field) for field in fields if isinstance(field, Jagged)]
    fixed = int(literals.lengths.sum()) + LONGEST_NUMERAL * len(fields) + WORD
    plus = int(b"+" in Numerals(np.array([1e20])).texts()[0])  # versions of orjson differ

    def before(rows: Array | int) -> Array:
        return np.asarray(rows * fixed + sum(bound(rows) for bound in bounds))

    def uploaded(*arrays: Array) -> list[MemPack]:
        return [upload(array, device) for array in arrays]

    tables = [
        pack
        for texts in (labels.texts, literals)
        for pack in uploaded(texts.words.values, texts.words.offsets, texts.lengths)
    ]
    tables += uploaded(_powers_of_ten())

    def texts_of(lines: slice) -> list[memoryview]:
        rows, is_gpu = lines.stop - lines.start, device.shape == "gpu"
        block_rows = _GPU_BLOCK_ROWS if is_gpu else ceil(rows / busy_groups(device))
        firsts = np.arange(lines.start, lines.stop, block_rows)
        positions = before(np.append(firsts, lines.stop)) - before(lines.start)
        text, ends = np.empty(positions[-1], np.uint8), np.empty(len(firsts), np.int64)
        places, *columns = uploaded(positions, kinds, *_cells(fields, lines))
        given = rows, block_rows, len(fields), *columns, labels.codes, *tables, plus, places
        lanes = program.lanes("spell_rows")
        with room_for(text, device) as spaced:
            with download(device, ends) as (reached,):
                program.launch("spell_rows", len(ends), *given, spaced, reached, group_size=lanes)
            if not is_gpu:
                spaced.device2host()
                return [text[first:end].data for first, end in zip(positions, ends, strict=False)]
            targets = offsets_of(ends - positions[:-1])
            with download(device, joined := np.empty(targets[-1], np.uint8)) as (packed,):
                moves = spaced, places, *uploaded(targets), packed
                program.launch_groups("close_gaps", len(ends), *moves)
            return [joined.data]

    rows = len(fields[0] if isinstance(fields[0], Jagged) else fields[0].column)
    for start, stop in line_spans(before, rows, _BYTES_AT_ONCE):
        for texts in in_halves(texts_of, start, stop):
            yield from texts


def _kind(field: Jagged | Numerals) -> int:
    if isinstance(field, Jagged):
        return _SET
    return _REAL if field.column.dtype.kind == "f" else _WHOLE


def _literals(parts: Sequence[bytes | Jagged | Numerals]) -> Texts:
    """For each field what stands before it and for its odd numbers; then the end of a line."""
    literals = [b""]
    for part in parts:
        if isinstance(part, bytes):
            literals[-1] += part
        else:
            odd = (b"", b"") if isinstance(part, Jagged) else (part.infinite, part.undefined)
            literals += *odd, b""
    return Texts.from_list(literals)


def _cells(fields: Sequence[Jagged | Numerals], lines: slice) -> tuple[Array, Array]:
    """A word for each field of each line, and the codes of all the sets."""
    cells = np.empty((len(fields), lines.stop - lines.start), np.int64)
    values: list[Array] = []
    for row, field in zip(cells, fields, strict=True):
        if isinstance(field, Jagged):
            sets = field.slice(lines.start, lines.stop)
            row[:] = (sets.offsets[:-1] + sum(map(len, values))) << 32 | sets.lengths
            values.append(sets.values)
        else:
            row.view(np.float64 if _kind(field) == _REAL else np.int64)[:] = field.column[lines]
    return cells.view(np.uint64), np.concatenate(values, dtype=np.uint32, casting="unsafe")


@cache
def _powers_of_ten() -> Array:
    """The leading 128 bits of each, rounded up, as a high and a low word."""
    words = []
    for exponent in _POWERS:
        power = 10 ** abs(exponent)
        above, below = power, 1 << power.bit_length()
        if exponent < 0:
            above, below = 1 << power.bit_length() - 1, power
        words.append(divmod(-(-(above << 128) // below), 1 << 64))
    return np.array(words, np.uint64)
