"""Kernel arguments, checked against the declaration. OpenCL itself checks only their size."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack

_FLOATS = {"float": np.float32, "double": np.float64}
_INTEGERS: dict[str, np.iinfo[Any]] = {
    "char": np.iinfo(np.int8),
    "uchar": np.iinfo(np.uint8),
    "short": np.iinfo(np.int16),
    "ushort": np.iinfo(np.uint16),
    "int": np.iinfo(np.int32),
    "uint": np.iinfo(np.uint32),
    "long": np.iinfo(np.int64),
    "ulong": np.iinfo(np.uint64),
}


@frozen
class LocalMemory:
    """A `__local` argument of this many bytes."""

    nbytes: int


class Parameter(NamedTuple):
    """One parameter of a kernel, as its source declares it."""

    name: str
    type: str
    is_local: bool

    def bind(self, argument: Any, device: Device) -> Any:
        """The argument as `pyopencl.Kernel.set_arg` takes it."""
        if self.is_local:
            if not isinstance(argument, LocalMemory) or argument.nbytes < 0:
                raise self._wrong("LocalMemory(nbytes)", argument)
            return cl.LocalMemory(max(argument.nbytes, 1))
        if self.type.endswith("*"):
            if not isinstance(argument, MemPack):
                raise self._wrong("a MemPack", argument)
            if argument.device is not device:
                raise self._wrong(f"a MemPack on device {device.index}", argument)
            return argument.buffer
        if self.type in _INTEGERS or self.type in _FLOATS:
            return self._number(argument).tobytes()
        # A struct, a vector or a typedef: the driver does not tell its layout.
        if not isinstance(argument, np.generic):
            raise self._wrong("a NumPy scalar or record", argument)
        return argument.tobytes()

    def _number(self, argument: Any) -> Any:
        number = argument.item() if isinstance(argument, np.generic) else argument
        if not isinstance(number, int | float):
            raise self._wrong("a number", argument)
        if self.type in _FLOATS:
            return _FLOATS[self.type](number)
        limits = _INTEGERS[self.type]
        if not limits.min <= number <= limits.max or number != int(number):
            raise self._wrong(f"a whole number from {limits.min} to {limits.max}", number)
        return limits.dtype.type(number)

    def _wrong(self, wanted: str, argument: Any) -> OptionError:
        brief = isinstance(argument, int | float | MemPack | LocalMemory)
        given = repr(argument) if brief else type(argument).__name__
        return OptionError(f"the parameter '{self.type} {self.name}' takes {wanted}, not {given}")


def parameters_of(kernel: Any) -> list[Parameter]:
    """Drivers need only answer this for a program that was built from source."""
    fact, local = cl.kernel_arg_info, cl.kernel_arg_address_qualifier.LOCAL
    return [
        Parameter(
            kernel.get_arg_info(index, fact.NAME),
            kernel.get_arg_info(index, fact.TYPE_NAME).replace("unsigned ", "u"),
            kernel.get_arg_info(index, fact.ADDRESS_QUALIFIER) == local,
        )
        for index in range(kernel.num_args)
    ]
