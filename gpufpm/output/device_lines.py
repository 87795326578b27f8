"""Lines of itemsets put together by kernels/text.cl."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.opencl.choice import trusted
from gpufpm.opencl.device import Device, devices
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.retry import in_halves
from gpufpm.opencl.shaped import download, shaped_program, upload
from gpufpm.output.texts import LabelTexts, Texts, line_spans

_ROWS_A_BLOCK = {"cpu": 1024, "gpu": 32}
_BYTES_AT_ONCE = 1 << 23


def device_for(name: str, labels: LabelTexts) -> Device | None:
    """The device that mined a result, if it is at hand and writes such labels rightly."""
    for device in devices() if name not in ("", "host") else ():
        if device.is_open and device.name == name:
            return device if trusted(device, "text", _code_dtype(labels).itemsize) else None
    return None


def _code_dtype(labels: LabelTexts) -> np.dtype[np.generic]:
    return np.min_scalar_type(-labels.codes)


def join_lines_on(
    device: Device, labels: LabelTexts, sets: Jagged, endings: Texts, picks: Array
) -> Iterator[memoryview]:
    """`join_lines` for one column of non-empty sets."""
    code_dtype = _code_dtype(labels)
    program = shaped_program("text.cl", device, CODE_BYTES=code_dtype.itemsize)
    block_rows = _ROWS_A_BLOCK[device.shape]

    def uploaded(*arrays: Array) -> list[MemPack]:
        return [upload(array, device) for array in arrays]

    def fill(output: Array, kernel: str, blocks: int, *arguments: object) -> Array:
        with download(device, output) as packs:
            program.launch(kernel, blocks, *arguments, *packs, group_size=program.lanes(kernel))
        return output

    label_table, ending_table = (
        uploaded(texts.words.values, texts.words.offsets, texts.lengths)
        for texts in (labels.texts, endings)
    )

    def text_of(lines: slice) -> memoryview:
        start, stop = lines.start, lines.stop
        offsets = sets.offsets[start : stop + 1]
        values = sets.values[offsets[0] : offsets[-1]].astype(code_dtype, copy=False)
        columns = uploaded(values, offsets, picks[start:stop].astype(np.int64, copy=False))
        rows = stop - start, block_rows, *columns, labels.codes
        blocks = -(-(stop - start) // block_rows)
        lengths = label_table[-1], ending_table[-1]
        sizes = fill(np.empty(blocks, np.int64), "measure_blocks", blocks, *rows, *lengths)
        positions = offsets_of(sizes)
        tables = *label_table, *ending_table, *uploaded(positions)
        return fill(np.empty(positions[-1], np.uint8), "write_blocks", blocks, *rows, *tables).data

    for start, stop in line_spans([(labels, sets)], endings, _BYTES_AT_ONCE):
        yield from in_halves(text_of, start, stop)
