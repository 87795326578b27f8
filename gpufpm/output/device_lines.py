"""Lines of itemsets put together by kernels/text.cl."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.opencl.device import KERNELS, Device, devices
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.program import CLProgram
from gpufpm.output.texts import LabelTexts, Texts, line_spans

_ROWS_A_BLOCK = {"cpu": 1024, "gpu": 16}
_GROUP_SIZE = {"cpu": 1, "gpu": 64}
_BYTES_AT_ONCE = 1 << 23
_CODE_TYPES = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}


def device_named(name: str) -> Device | None:
    """The device that mined a result, and so has passed its self-test, if it is at hand."""
    if name in ("", "host"):
        return None
    return next((device for device in devices() if device.is_open and device.name == name), None)


def join_lines_on(
    device: Device, labels: LabelTexts, sets: Jagged, endings: Texts, picks: Array
) -> Iterator[memoryview]:
    """`join_lines` for one column of non-empty sets."""
    block_rows = _ROWS_A_BLOCK[device.shape]
    defines = {"CODE": _CODE_TYPES[sets.values.itemsize], "ROWS_A_BLOCK": block_rows}
    program = CLProgram(KERNELS / "text.cl", device, defines)
    group_size = min(_GROUP_SIZE[device.shape], program.group_limit("write_blocks"))

    def upload(*arrays: Array) -> list[MemPack]:
        return [MemPack(array, device, share=True).host2device() for array in arrays]

    label_table, ending_table = (
        upload(texts.words.values, texts.words.offsets, texts.lengths)
        for texts in (labels.texts, endings)
    )
    for start, stop in line_spans([(labels, sets)], endings, _BYTES_AT_ONCE):
        part = sets.slice(start, stop)
        blocks = -(-len(part) // block_rows)
        row_picks = picks[start:stop].astype(np.int64, copy=False)
        rows = len(part), *upload(part.values, part.offsets, row_picks), labels.codes
        with MemPack.empty(blocks, np.int64, device, share=True) as sizes:
            arguments = *rows, label_table[-1], ending_table[-1], sizes
            program.launch("measure_blocks", blocks, *arguments, group_size=group_size)
            positions = offsets_of(sizes.device2host())
        with MemPack.empty(int(positions[-1]), np.uint8, device, share=True) as text:
            arguments = *rows, *label_table, *ending_table, *upload(positions), text
            program.launch("write_blocks", blocks, *arguments, group_size=group_size)
            yield text.device2host().data
