"""Which devices a run uses."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any

import pyopencl as cl

from gpufpm.errors import DeviceError, OptionError, warn
from gpufpm.opencl.advice import missing_drivers
from gpufpm.opencl.device import Device, device_of, devices, is_begun
from gpufpm.opencl.health import Suite, fault_of, kept_fault

_KINDS = ("gpu", "cpu", "accelerator")
_AUTOMATIC = ([None], ["all"])
_LONGEST_INDEX = 2  # digits; "4090" is part of a name
_FORMS = "'gpu', 'cpu', 'all', 'host', an index, part of a name, a device or a list of these"


def choose(wanted: Any, suite: Suite) -> list[Device]:
    """The devices on which a job starts, each past its self-test; none for the host.

    Unless the `device` option names them, that is the CPU, which is the soonest to open.
    """
    wishes = _wishes(wanted)
    if wishes == [None]:
        return _first_or_host(suite)
    if wishes == ["all"]:
        first = _passing(_cpus_first("all"), suite, every=False)
        # A GPU takes all the work that it can at once, so no device could join it later.
        return first if first[0].kind == "cpu" else _passing(_from(first[0]), suite, every=True)
    chosen = [device for wish in wishes if wish != "host" for device in _working(wish, suite)]
    if chosen and "host" in wishes:
        warn("the host takes no share of the work when `device` also names an OpenCL device")
    return list(dict.fromkeys(chosen))


def spares_for(wanted: Any, chosen: list[Device], suite: Suite) -> list[Device]:
    """Those that may join a CPU in a long job: by default the best GPU, and for 'all' each one."""
    wishes = _wishes(wanted)
    if wishes not in _AUTOMATIC or not chosen or chosen[0].kind != "cpu":
        return []
    distinct: list[Device] = []
    for device in _from(chosen[0]):
        if not any(_is_copy(device, other) for other in distinct):
            distinct.append(device)
    if wishes == ["all"]:
        return distinct[1:]
    gpus = [device for device in distinct if device.kind != "cpu"]
    return sorted(gpus, key=lambda gpu: bool(kept_fault(gpu, suite)))[:1]


def first_candidate(wanted: Any) -> Device | None:
    """The device on which a job would start if it works, or None for the host."""
    ranked = _cpus_first(None) if _wishes(wanted) in _AUTOMATIC else candidates(wanted)
    return ranked[0] if ranked else None


def text_device(beside: Device) -> Device:
    """Text lies in the host's memory, so a CPU reads and writes it sooner than a GPU gets it."""
    if beside.kind == "cpu":
        return beside
    cpus = (device for device in _automatic() if device.kind == "cpu")
    return next((cpu for cpu in cpus if not kept_fault(cpu, "search")), beside)


def result_device(place: str) -> Device | None:
    """For work on the result of a run, if this process has a device open that the run names."""
    used = (each for each in devices() if each.is_open and each.name in place) if is_begun() else ()
    return next(map(text_device, used), None)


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


def _cpus_first(wish: str | None) -> list[Device]:
    return sorted(_matches(wish), key=lambda device: device.kind != "cpu")


def _from(first: Device) -> list[Device]:
    """The device, and those that come after it. The earlier ones have failed."""
    ranked = _cpus_first(None)
    return ranked[ranked.index(first) :]


def _rank(device: Device) -> tuple[int, ...]:
    """Real before simulated, GPU before CPU, and the wheel last.

    Some drivers do not say that a GPU is built in, and give it the host's memory. Its few units do.
    """
    kind = device.is_simulator, _KINDS.index(device.kind)
    if device.kind != "gpu":
        return *kind, device.is_embedded
    size = -device.multiprocessors, -device.memory
    return *kind, device.is_translated, device.shares_memory, *size


def _working(wish: Any, suite: Suite) -> list[Device]:
    return _passing(_matches(wish), suite, every=wish == "all")


def _passing(ranked: list[Device], suite: Suite, every: bool) -> list[Device]:
    """The first of these that works, or `every` one."""
    chosen: list[Device] = []
    faults = []
    for device in ranked:
        if any(not every or _is_copy(device, other) for other in chosen):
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


def _is_copy(device: Device, other: Device) -> bool:
    """Two drivers for one processor would only compete for it."""
    if device.handle.platform == other.handle.platform or device.kind != other.kind:
        return False
    is_same_make = device.handle.vendor_id == other.handle.vendor_id
    return device.kind == "cpu" or (device.is_translated and is_same_make)


def _first_or_host(suite: Suite) -> list[Device]:
    devices()  # an error here, as after a fork, is no reason to go on
    try:
        return _passing(_cpus_first(None), suite, every=False)
    except DeviceError as error:
        warn(f"{error}; going on with `device='host'`, which is exact but slow")
        return []


def _none_found(kind: str) -> str:
    advice = missing_drivers(devices()) or ["install its vendor's OpenCL driver"]
    return f"no OpenCL {kind} was found: {'; '.join(advice)}"
