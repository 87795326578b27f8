"""Which devices a run uses."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any

import pyopencl as cl

from gpufpm.errors import DeviceError, OptionError, warn
from gpufpm.opencl.advice import missing_drivers
from gpufpm.opencl.device import Device, device_of, devices
from gpufpm.opencl.health import Suite, fault_of

__all__ = ["Suite", "candidates", "choose", "choose_one", "trusted"]

_KINDS = ("gpu", "cpu", "accelerator")
_LONGEST_INDEX = 2  # digits; "4090" is part of a name
_FORMS = "'gpu', 'cpu', 'all', 'host', an index, part of a name, a device or a list of these"


def choose(wanted: Any, suite: Suite) -> list[Device]:
    """The devices for the `device` option, each past its self-test; none for the host."""
    wishes = _wishes(wanted)
    if wishes == [None]:
        return _best_or_host(suite)
    chosen = [device for wish in wishes if wish != "host" for device in _working(wish, suite)]
    if chosen and "host" in wishes:
        warn("the host takes no share of the work when `device` also names an OpenCL device")
    return list(dict.fromkeys(chosen))


def choose_one(wanted: Any) -> Device:
    """One device for a caller's own buffers and kernels, which no self-test could vouch for."""
    if isinstance(wanted, Device):
        return wanted
    wishes = _wishes(wanted)
    if len(wishes) > 1 or wishes[0] in ("host", "all"):
        named = ", ".join(map(repr, wishes))
        raise OptionError(f"buffers and programs live on one OpenCL device, not on {named}")
    return _matches(wishes[0])[0]


def trusted(device: Device, suite: Suite, variant: int = 0) -> bool:
    """Whether these kernels may do work that the host could do too. If not, it warns."""
    if fault := fault_of(device, suite, variant):
        warn(f"{fault}; the host does the work of its {suite} kernels")
    return not fault


def candidates(wanted: Any) -> list[Device]:
    """Every device that the `device` option could mean, best first, whether it works or not."""
    wishes = [wish for wish in _wishes(wanted) if wish != "host"]
    return list(dict.fromkeys(device for wish in wishes for device in _matches(wish)))


def _wishes(wanted: Any) -> list[Any]:
    """The option as a list of indices, devices and lower-case words; [None] for no wish."""
    if wanted is None:
        wanted = os.environ.get("GPUFPM_DEVICE", "").strip()
        if not wanted:
            return [None]
    if isinstance(wanted, list | tuple) and wanted and None not in wanted:
        return [wish for part in wanted for wish in _wishes(part)]
    if isinstance(wanted, str) and (word := wanted.strip().lower()):
        if "," in word and not _named(word):
            return _wishes(word.split(","))
        return [int(word) if word.isdecimal() and len(word) <= _LONGEST_INDEX else word]
    if isinstance(wanted, cl.Device):
        return [device_of(wanted)]
    if isinstance(wanted, Device | Integral) and not isinstance(wanted, bool):
        return [wanted]
    raise OptionError(f"`device` is {_FORMS}, not {wanted!r}")


def _matches(wish: Any) -> list[Device]:
    """The devices that fit one wish, best first; at least one."""
    if isinstance(wish, Device):
        return [wish]
    if wish is None or wish == "all" or wish in _KINDS:
        fitting = [device for device in _automatic() if wish in (None, "all", device.kind)]
        if not fitting:
            raise DeviceError(_none_found(wish if wish in _KINDS else "device"))
        return fitting
    if isinstance(wish, str):
        fitting = _named(wish)
    else:
        fitting = [device for device in devices() if device.index == wish]
    if not fitting:
        known = ", ".join(f"{device.index} ({device.name})" for device in devices())
        choices = f"choose from {known} or 'host'" if known else _none_found("device")
        raise OptionError(f"`device`: there is no device {wish!r}; {choices}")
    return fitting


def _named(part: str) -> list[Device]:
    ranked = sorted(devices(), key=_rank)
    return [each for each in ranked if part in each.name.lower()] or [
        each for each in ranked if part in f"{each.platform} {each.driver}".lower()
    ]


def _automatic() -> list[Device]:
    return sorted((device for device in devices() if not device.is_simulator), key=_rank)


def _rank(device: Device) -> tuple[int, ...]:
    """Real before simulated, GPU before CPU, a card before a built-in GPU, the wheel last."""
    card = device.kind == "gpu" and not device.handle.host_unified_memory
    kind = _KINDS.index(device.kind)
    return device.is_simulator, kind, -device.memory if card else 0, device.is_embedded


def _working(wish: Any, suite: Suite) -> list[Device]:
    """The best device that fits the wish and works, or for 'all' each one."""
    chosen: list[Device] = []
    faults = []
    for device in _matches(wish):
        if any(wish != "all" or _same_processor(device, other) for other in chosen):
            continue
        if fault := fault_of(device, suite):
            faults.append(fault)
        else:
            chosen.append(device)
    if not chosen:
        raise DeviceError("; ".join(dict.fromkeys(faults)))
    for fault in faults:
        warn(f"{fault}; going on without it")
    return chosen


def _same_processor(one: Device, other: Device) -> bool:
    """Two drivers for the CPU would only compete for its cores."""
    return one.kind == other.kind == "cpu" and one.handle.platform != other.handle.platform


def _best_or_host(suite: Suite) -> list[Device]:
    devices()  # an error here, as after a fork, is no reason to go on
    try:
        return _working(None, suite)
    except DeviceError as error:
        warn(f"{error}; going on with `device='host'`, which is exact but slow")
        return []


def _none_found(kind: str) -> str:
    advice = missing_drivers(devices()) or ["install its vendor's OpenCL driver"]
    return f"no OpenCL {kind} was found: {'; '.join(advice)}"
