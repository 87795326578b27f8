"""Exact frequent itemsets and association rules on any OpenCL device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "1.0.0"

# Names load on first use, so that a short run pays only for the modules that it needs.
_HOMES = {
    "CLProgram": "opencl.program",
    "Device": "opencl.device",
    "DeviceError": "errors",
    "Error": "errors",
    "GpufpmWarning": "errors",
    "InputError": "errors",
    "Itemsets": "model.itemsets",
    "LocalMemory": "opencl.program",
    "MemPack": "opencl.mempack",
    "OptionError": "errors",
    "OutputError": "errors",
    "Rules": "rules.table",
    "TooLargeError": "errors",
    "Transactions": "model.transactions",
    "count": "mining",
    "count_itemsets": "rules.checking",
    "devices": "opencl.device",
    "find_rules": "rules.finding",
    "generate": "quest",
    "info": "overview",
    "measure_rules": "rules.checking",
    "mine": "mining",
    "read": "formats.reading",
    "read_itemsets": "output.loading",
    "read_rules": "output.loading",
    "stream": "mining",
    "stream_rules": "rules.finding",
    "write": "output.writing",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("compat", "plots"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
