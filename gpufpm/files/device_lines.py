"""Lines of itemsets put together by kernels/text/text.cl."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import ceil

import numpy as np

from gpufpm.files.texts import LabelTexts, Texts, line_bound, line_spans
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.retry import in_halves
from gpufpm.opencl.shaped import busy_groups, download, shaped_program, upload

_GPU_BLOCK_ROWS = 32
_BYTES_AT_ONCE = 1 << 23


def join_lines_on(
    device: Device,
    labels: LabelTexts,
    sets: Jagged,
    endings: Texts,
    picks: Array,
    first_pick: int = 0,
) -> Iterator[memoryview]:
    """`join_lines` for one column of non-empty sets. `first_pick` names the first ending."""
    code_dtype = labels.code_dtype
    program = shaped_program("text/text.cl", device, CODE_BYTES=code_dtype.itemsize)
    before = line_bound([(labels, sets)], endings)

    def uploaded(*arrays: Array) -> list[MemPack]:
        return [upload(array, device) for array in arrays]

    def fill(kernel: str, arguments: Iterable[object], *outputs: Array) -> None:
        """The last output has an entry for each block."""
        with download(device, *outputs) as packs:
            lanes = program.lanes(kernel)
            program.launch(kernel, len(outputs[-1]), *arguments, *packs, group_size=lanes)

    label_table, ending_table = (
        uploaded(texts.words.values, texts.words.offsets, texts.lengths)
        for texts in (labels.texts, endings)
    )

    def texts_of(lines: slice) -> list[memoryview]:
        start, stop = lines.start, lines.stop
        joined_up = device.shape == "gpu"
        block_rows = _GPU_BLOCK_ROWS if joined_up else ceil((stop - start) / busy_groups(device))
        firsts = np.arange(start, stop, block_rows)
        offsets = sets.offsets[start : stop + 1]
        values = sets.values[offsets[0] : offsets[-1]].astype(code_dtype, copy=False)
        columns = uploaded(values, offsets, picks[start:stop].astype(np.int64, copy=False))
        rows = stop - start, block_rows, *columns, first_pick, labels.codes
        if joined_up:
            sizes = np.empty(len(firsts), np.int64)
            fill("measure_blocks", (*rows, label_table[-1], ending_table[-1]), sizes)
            positions = offsets_of(sizes)
        else:
            positions = before(np.append(firsts, stop)) - before(start)
        text, ends = np.empty(positions[-1], np.uint8), np.empty(len(firsts), np.int64)
        fill("write_blocks", (*rows, *label_table, *ending_table, *uploaded(positions)), text, ends)
        if joined_up:
            return [text.data]
        return [text[first:end].data for first, end in zip(positions, ends, strict=False)]

    for start, stop in line_spans(before, len(sets), _BYTES_AT_ONCE):
        for texts in in_halves(texts_of, start, stop):
            yield from texts
