"""Text that kernels/text/cells.cl cuts into cells and codes, on every core."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from gpufpm.errors import AllocationError, DeviceError, OptionError, warn
from gpufpm.model.jagged import Array, Jagged, offsets_of, ranges, spans
from gpufpm.opencl.choice import candidates, text_device, trusted
from gpufpm.opencl.device import Device, is_begun
from gpufpm.opencl.mempack import MemPack, room_for
from gpufpm.opencl.shaped import ShapedProgram, busy_groups, download, shaped_program, upload

_WORTH_OPENING = 1 << 23  # bytes, for which a device is opened before any mining needs it
PADDING = 128  # line feeds that the kernels need after the text
_IRREGULAR, _NOT_ASCII, _TABLE_FULL, _REPEATS, _LONG_ROWS = range(5)
_REPEAT = -1
_TABLE_BITS = range(14, 29, 2)
_BYTES_A_FIRST_SLOT = 32  # of text, up to a table of `_MOST_FIRST_BITS`
_MOST_FIRST_BITS = 18
_SPARE_SLOTS = 32
SPANS = {"cpu": 1 << 17, "gpu": 1 << 11}
"""The bytes of text that a work-item takes."""
_BYTES_A_ROW = {"cpu": 32, "gpu": 512}  # for work-items that take rows or cells
_LONGEST_ROW = {"cpu": 1 << 19, "gpu": 1 << 10}
"""That one work-item sorts. The host sorts longer ones."""
_CPU_ITEMS_A_LAUNCH = 512
_HOST_VALUES_AT_ONCE = 1 << 18


class Irregular(Exception):
    """Text that is left to the host, which reads it or says what is wrong with it."""


class _KernelError(Irregular, DeviceError):
    """The kernels could not be built, or did not run."""


def reading_program(device: Device) -> ShapedProgram:
    return shaped_program("text/cells.cl", device)


def reading_device(size: int, devices: Sequence[Device] | None) -> Device | None:
    """For so many bytes, the first of a run's devices or, outside a run, the default one.

    OpenCL does not survive a fork, so it is not begun here in a program that may start workers.
    """
    if devices is None:
        devices = []
        if is_begun() or (size >= _WORTH_OPENING and "multiprocessing" not in sys.modules):
            with suppress(DeviceError, OptionError):  # mining will report them
                devices = candidates(None)
    device = text_device(devices[0]) if devices else None
    return device if device and trusted(device, "cells") else None


class Slots(NamedTuple):
    """Cells as their places in a hash table."""

    found: Array
    used: Array
    texts: Jagged  # the bytes of the cell in each of `used`
    device: Device

    def table(self, codes: Array) -> Array:
        """From slots to these codes, of which there is one for each text."""
        table = np.empty(self.used.max(initial=0) + 1, np.int32)
        table[self.used] = codes
        return table

    def coded(self, codes: Array) -> Array:
        """The code of each cell. It overwrites `found`."""
        with upload(self.found, self.device) as pack:
            table = upload(self.table(codes), self.device)
            _launch_rows("recode", self.device, len(pack), pack, table)
            return pack.device2host()


class Text:
    """Whole lines on a device. `padded` ends in `PADDING` further line feeds."""

    def __init__(self, padded: Array, device: Device) -> None:
        self.device, size, span = device, len(padded) - PADDING, SPANS[device.shape]
        self._text, self._findings = upload(padded, device), _no_findings(device)
        stretches = np.empty((-(-size // span) + 1, 3), np.uint32)
        self._stretches = len(stretches) - 1
        with download(device, stretches[:-1]) as (counts,):
            self._launch("survey_lines", counts, self._findings, size, span)
        if self._checked()[_NOT_ASCII]:
            _require_utf8(padded)
        stretches[-1, 0] = size
        stretches[1:, 1:], stretches[0, 1:] = stretches[:-1, 1:].cumsum(axis=0), 0
        self.lines, self._words = stretches[-1, 1:].tolist()
        self._places = upload(stretches, device)

    def words(self) -> tuple[Slots, Array]:
        """Each word, with a blank after it; and the offsets of the lines among them."""
        found, offsets = np.empty(self._words, np.int32), np.empty(self.lines + 1, np.int64)
        with download(self.device, found, offsets) as packs:
            used, cells = self._distinct(
                lambda *table: self._launch("code_words", *table, *packs, self._places)
            )
        cells[:, 1] += 1
        return Slots(found, used, self._bytes_of(cells), self.device), offsets

    def columns(self, separator: str, width: int, wanted: Sequence[int]) -> Array:
        """For each of these ascending columns, the start and the length of each line's cell."""
        cells = np.empty((len(wanted), self.lines, 2), np.uint32)
        columns = upload(np.array(wanted, np.uint32), self.device), len(wanted), self.lines
        with download(self.device, cells) as (pack,):
            form = self._places, ord(separator), width
            self._launch("find_cells", self._findings, *form, *columns, pack)
        self._checked()
        return cells

    def slots(self, cells: Array, separator: str) -> Slots:
        """The cells of one column."""
        found, given = np.empty(len(cells), np.int32), upload(cells, self.device)
        with download(self.device, found) as (pack,):
            used, distinct = self._distinct(
                lambda *table: self._each("code_cells", given, *table, pack, given, ord(separator))
            )
        return Slots(found, used, self._bytes_of(distinct), self.device)

    def runs(self, cells: Array) -> tuple[Array, Jagged]:
        """Where each run of equal cells in one column starts, and its bytes."""
        differs, given = np.empty(len(cells), bool), upload(cells, self.device)
        with download(self.device, differs) as (pack,):
            self._each("mark_runs", given, given, pack)
        starts = np.flatnonzero(differs)
        return starts, self._bytes_of(cells.take(starts, axis=0))

    def _distinct(self, fill: Callable[..., None]) -> tuple[Array, Array]:
        """The slots in use, and their cells, once a table has been large enough."""
        likely = min((len(self._text) // _BYTES_A_FIRST_SLOT).bit_length(), _MOST_FIRST_BITS)
        for bits in _TABLE_BITS:
            if bits < min(likely, _TABLE_BITS[-1]):
                continue
            self._findings, shape = _no_findings(self.device), (2**bits + _SPARE_SLOTS, 2)
            slots = upload(np.zeros(shape, np.uint32), self.device)
            openings = np.zeros(shape if self.device.shape == "cpu" else 1, np.uint64)
            fill(self._findings, slots, upload(openings, self.device), bits)
            if not self._checked()[_TABLE_FULL]:
                cells = slots.device2host()
                used = np.flatnonzero(cells[:, 0] != 0)
                return used, cells.take(used, axis=0) - np.array([1, 0], np.uint32)
        raise Irregular

    def _bytes_of(self, cells: Array) -> Jagged:
        places, given = offsets_of(cells[:, 1]), upload(cells, self.device)
        copies = np.empty(places[-1], np.uint8)
        with download(self.device, copies) as (pack,):
            self._each("copy_cells", given, given, upload(places, self.device), pack)
        return Jagged(copies, places)

    def _each(self, kernel: str, cells: MemPack, *arguments: object) -> None:
        _launch_rows(kernel, self.device, len(cells), self._text, *arguments)

    def _launch(self, kernel: str, *arguments: object) -> None:
        _launch(kernel, self.device, self._stretches, self._text, *arguments)

    def _checked(self) -> Array:
        findings = self._findings.device2host()
        if findings[_IRREGULAR]:
            raise Irregular
        return findings


def ordered_rows(rows: Jagged, table: Array, device: Device, *, overwrite: bool = False) -> Jagged:
    """Each row's distinct entries in `table`, ascending.

    To `overwrite` the rows saves memory, but if the kernel fails they must be read again.
    """
    values = np.require(rows.values, np.int32, "W")
    ordered = Jagged(values if overwrite else np.empty_like(values), rows.offsets)
    longest = _LONGEST_ROW[device.shape]
    try:
        findings, given = _no_findings(device), upload(values, device)
        with given if overwrite else room_for(ordered.values, device) as pack:
            others = upload(rows.offsets, device), findings, upload(table, device), longest
            _launch_rows("order_rows", device, len(rows), given, pack, *others)
            pack.device2host()
        found = findings.device2host()
    except DeviceError:
        if overwrite:
            raise
        left_to_host = np.arange(len(rows))
    else:
        if not found[_REPEATS] and not found[_LONG_ROWS]:
            return ordered
        left_to_host = np.flatnonzero(rows.lengths > longest)
    _order_on_host(rows, left_to_host, table, ordered.values)
    return ordered.without(np.flatnonzero(ordered.values == _REPEAT))


def _order_on_host(rows: Jagged, which: Array, table: Array, ordered: Array) -> None:
    """What the kernel `order_rows` does, for these rows."""
    lengths = rows.lengths[which]
    for start, stop in spans(offsets_of(lengths), _HOST_VALUES_AT_ONCE):
        places = ranges(rows.offsets[which[start:stop]], lengths[start:stop])
        part = Jagged.from_lengths(table[rows.values[places]], lengths[start:stop]).sort_rows()
        repeats = (np.diff(part.values) == 0) & (np.diff(part.row_ids()) == 0)
        part.values[1:][repeats] = _REPEAT
        ordered[places] = part.values


def _no_findings(device: Device) -> MemPack:
    return upload(np.zeros(_LONG_ROWS + 1, np.uint32), device)


def _launch_rows(kernel: str, device: Device, rows: int, *arguments: object) -> None:
    span = max(SPANS[device.shape] // _BYTES_A_ROW[device.shape], 1)
    _launch(kernel, device, -(-rows // span), *arguments, rows, span)


def _launch(kernel: str, device: Device, items: int, *arguments: object) -> None:
    with _leaving_to_host():
        program = reading_program(device)
        lanes = program.lanes(kernel)
        # A GPU gets only as many work-items as it runs at once, since each may meet a long line.
        step = busy_groups(device) * lanes if device.shape == "gpu" else _CPU_ITEMS_A_LAUNCH
        for first in range(0, items, step):
            stop = min(first + step, items)
            program.launch(kernel, stop - first, first, stop, *arguments, group_size=lanes)


@contextmanager
def _leaving_to_host() -> Iterator[None]:
    """The search does not need these kernels, so their failure only costs time."""
    try:
        yield
    except AllocationError:
        raise
    except DeviceError as error:
        cause = str(error).splitlines()[0]
        warn(f"{cause}; the host does the work of its cells kernels")
        raise _KernelError(cause) from error


def _require_utf8(text: Array) -> None:
    decode = codecs.getincrementaldecoder("utf-8")().decode
    try:
        for start in range(0, len(text), 1 << 18):
            decode(text[start : start + (1 << 18)].tobytes())
    except UnicodeError:
        raise Irregular from None
