"""Exact frequent itemsets and association rules on any OpenCL device."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpufpm.version import __version__ as __version__

if TYPE_CHECKING:
    from gpufpm import compat as compat
    from gpufpm import plots as plots
    from gpufpm.checking import count_itemsets as count_itemsets
    from gpufpm.checking import measure_rules as measure_rules
    from gpufpm.comparing.comparing import compare as compare
    from gpufpm.errors import DeviceError as DeviceError
    from gpufpm.errors import Error as Error
    from gpufpm.errors import GpufpmWarning as GpufpmWarning
    from gpufpm.errors import InputError as InputError
    from gpufpm.errors import OptionError as OptionError
    from gpufpm.errors import OutputError as OutputError
    from gpufpm.errors import TooLargeError as TooLargeError
    from gpufpm.evaluating import evaluate as evaluate
    from gpufpm.files.html import Explorer as Explorer
    from gpufpm.files.loading import read_comparison as read_comparison
    from gpufpm.files.loading import read_itemsets as read_itemsets
    from gpufpm.files.loading import read_rules as read_rules
    from gpufpm.files.loading import read_sequences as read_sequences
    from gpufpm.files.writing import explore as explore
    from gpufpm.files.writing import write as write
    from gpufpm.finding import find_rules as find_rules
    from gpufpm.finding import stream_rules as stream_rules
    from gpufpm.mining import count as count
    from gpufpm.mining import mine as mine
    from gpufpm.mining import stream as stream
    from gpufpm.model.comparison import Comparison as Comparison
    from gpufpm.model.itemsets import Itemsets as Itemsets
    from gpufpm.model.records import Evaluation as Evaluation
    from gpufpm.model.result import Launch as Launch
    from gpufpm.model.result import Run as Run
    from gpufpm.model.sequences import Sequences as Sequences
    from gpufpm.model.transactions import Transactions as Transactions
    from gpufpm.opencl.arguments import LocalMemory as LocalMemory
    from gpufpm.opencl.device import Device as Device
    from gpufpm.opencl.device import devices as devices
    from gpufpm.opencl.mempack import MemPack as MemPack
    from gpufpm.opencl.program import CLProgram as CLProgram
    from gpufpm.overview import Overview as Overview
    from gpufpm.overview import info as info
    from gpufpm.quest import generate as generate
    from gpufpm.quest import generate_batches as generate_batches
    from gpufpm.reading.reader import read as read
    from gpufpm.reading.scan import Scan as Scan
    from gpufpm.reading.scan import scan as scan
    from gpufpm.rules.recommending import Recommendation as Recommendation
    from gpufpm.rules.recommending import Recommendations as Recommendations
    from gpufpm.rules.rule import Rule as Rule
    from gpufpm.rules.table import Rules as Rules
    from gpufpm.sequences.finding import find_sequences as find_sequences
    from gpufpm.sequences.finding import stream_sequences as stream_sequences

# Names load on first use, so that a short run pays only for the modules that it needs.
_HOMES = {
    "CLProgram": "opencl.program",
    "Comparison": "model.comparison",
    "Device": "opencl.device",
    "DeviceError": "errors",
    "Error": "errors",
    "Evaluation": "model.records",
    "Explorer": "files.html",
    "GpufpmWarning": "errors",
    "InputError": "errors",
    "Itemsets": "model.itemsets",
    "Launch": "model.result",
    "LocalMemory": "opencl.arguments",
    "MemPack": "opencl.mempack",
    "OptionError": "errors",
    "OutputError": "errors",
    "Overview": "overview",
    "Recommendation": "rules.recommending",
    "Recommendations": "rules.recommending",
    "Rule": "rules.rule",
    "Rules": "rules.table",
    "Run": "model.result",
    "Scan": "reading.scan",
    "Sequences": "model.sequences",
    "TooLargeError": "errors",
    "Transactions": "model.transactions",
    "compare": "comparing.comparing",
    "count": "mining",
    "count_itemsets": "checking",
    "devices": "opencl.device",
    "evaluate": "evaluating",
    "explore": "files.writing",
    "find_rules": "finding",
    "find_sequences": "sequences.finding",
    "generate": "quest",
    "generate_batches": "quest",
    "info": "overview",
    "measure_rules": "checking",
    "mine": "mining",
    "read": "reading.reader",
    "read_comparison": "files.loading",
    "read_itemsets": "files.loading",
    "read_rules": "files.loading",
    "read_sequences": "files.loading",
    "scan": "reading.scan",
    "stream": "mining",
    "stream_rules": "finding",
    "stream_sequences": "sequences.finding",
    "write": "files.writing",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("compat", "plots"):
        return import_module(f"{__name__}.{name}")
    if name == "_unpickle":  # every pickle asks for it here
        return import_module(f"{__name__}.pickles").unpickle
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _MovedModules:
    """Python asks this last, for a module that an old pickle names and that is there no more."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if not name.startswith(f"{__name__}."):
            return None
        return import_module(f"{__name__}.migrations").stand_in(name)


sys.meta_path.append(_MovedModules())
