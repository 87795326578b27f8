"""The table of `gpufpm devices`."""

from __future__ import annotations

import sys
from contextlib import suppress

from gpufpm.errors import Error
from gpufpm.memory import format_bytes
from gpufpm.model.display import fitted
from gpufpm.opencl.choice import first_candidate, spares_for
from gpufpm.opencl.device import Device


def device_table(listed: list[Device]) -> str:
    default, spares = [], []
    with suppress(Error):  # this table is how to fix a wrong GPUFPM_DEVICE
        default = [first] if (first := first_candidate(None)) else []
        spares = spares_for(None, default, "search")

    def notes(device: Device) -> str:
        facts = {
            "default": device in default,
            "joins long jobs": device in spares,
            "installed with gpufpm": device.is_embedded,
            "simulator, used only if named": device.is_simulator,
        }
        return ", ".join(note for note, holds in facts.items() if holds)

    columns = {
        "index": [str(device.index) for device in listed],
        "name": [device.name for device in listed],
        "kind": [device.kind for device in listed],
        "units": [str(device.compute_units) for device in listed],
        "memory": [format_bytes(device.memory) for device in listed],
        "driver": [f"{'PoCL' if d.is_pocl else d.platform} {d.driver}" for d in listed],
        "": [notes(device) for device in listed],
    }
    wrapped = ("name", "driver", "") if sys.stdout.isatty() else ()  # a pipe gets a line each
    return "\n".join(fitted(columns, ("name", "kind", "driver", ""), *wrapped))
