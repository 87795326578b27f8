"""The choice among stand-in devices, whose self-tests pass unless a test says otherwise."""

from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import gpufpm
from gpufpm.opencl import advice, choice
from gpufpm.opencl.choice import choose, choose_one, spares_for, text_device

POCL = "Portable Computing Language"
GPU, CPU = cl.device_type.GPU, cl.device_type.CPU
MACHINE = [
    ("Oclgrind Simulator", GPU | CPU, "Oclgrind", "21.10", 1, False),
    ("pthread-Xeon", CPU, POCL, "3.0-rc2", 64, True),
    ("llvmpipe (LLVM 15.0.6, 256 bits)", GPU, "rusticl", "22.3", 2, True),
    ("cpu-skylake-Xeon", CPU, POCL, "6.0", 64, True),
    ("Intel(R) UHD Graphics 770", GPU, "Intel(R) OpenCL", "23.1", 50, True),
    ("NVIDIA GeForce RTX 4090", GPU, "NVIDIA CUDA", "550.1", 24, False),
]


def stand_in(index, name, kind, platform, driver, gigabytes, unified):
    handle = SimpleNamespace(
        name=name,
        type=kind,
        platform=SimpleNamespace(name=platform, version=driver),
        driver_version=driver,
        vendor_id=0x10DE if "NVIDIA" in name else 0,
        max_compute_units=4,
        global_mem_size=gigabytes << 30,
        max_mem_alloc_size=1 << 28,
        host_unified_memory=unified,
    )
    return gpufpm.Device(handle, index)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    state = SimpleNamespace(broken=set(), tested=[], root=tmp_path)
    state.devices = [stand_in(index, *facts) for index, facts in enumerate(MACHINE)]

    def fault_of(device, suite):
        state.tested.append(device.index)
        return f"device {device.index} miscounts" if device.index in state.broken else None

    monkeypatch.delenv("GPUFPM_DEVICE", raising=False)
    monkeypatch.setattr(choice, "devices", lambda: state.devices)
    monkeypatch.setattr(advice, "devices", lambda: state.devices)
    monkeypatch.setattr(choice, "fault_of", fault_of)
    monkeypatch.setattr(choice, "kept_fault", lambda *_: None)
    monkeypatch.setattr(advice, "_ROOT", tmp_path)
    return state


def chosen(wanted):
    return [device.index for device in choose(wanted, "search")]


@pytest.mark.parametrize(
    ("wanted", "indices"),
    [
        (None, [3]),
        ("gpu", [5]),
        (" CPU ", [3]),
        ("host", []),
        (["host"], []),
        (1, [1]),
        (np.int64(0), [0]),
        ("4", [4]),
        ("4090", [5]),
        ("xeon", [3]),
        ("Oclgrind", [0]),
        ("3.0-rc2", [1]),
        ("15.0.6, 256", [2]),
        ("4, cpu", [4, 3]),
        (["gpu", 5, "uhd"], [5, 4]),
        ("all", [3]),
    ],
)
def test_every_form(machine, wanted, indices):
    assert chosen(wanted) == indices
    assert set(machine.tested) == set(indices)


def test_the_variable_is_only_a_default(machine, monkeypatch):
    monkeypatch.setenv("GPUFPM_DEVICE", "1,4")
    assert (chosen(None), chosen("gpu")) == ([1, 4], [5])
    monkeypatch.setenv("GPUFPM_DEVICE", "")
    assert chosen(None) == [3]


def spares(wanted):
    return [each.index for each in spares_for(wanted, choose(wanted, "search"), "search")]


def test_gpus_are_spares_of_the_cpu_unless_devices_are_named(machine):
    assert [spares(each) for each in (None, "all", "cpu", "gpu")] == [[5], [5, 4], [], []]
    assert 4 not in machine.tested
    assert text_device(machine.devices[5]).index == 3


def test_without_a_cpu_the_gpus_start_at_once(machine):
    del machine.devices[:4]
    assert (chosen(None), chosen("all"), spares(None), spares("all")) == ([5], [5, 4], [], [])
    assert text_device(machine.devices[1]).index == 5


def test_a_card_comes_before_its_copy_and_before_a_small_gpu_with_more_memory(machine):
    machine.devices[4:] = [
        stand_in(4, "NVIDIA GeForce RTX 4090", GPU, "OpenCLOn12", "1.1.0", 56, False),
        stand_in(5, "gfx1036", GPU, "AMD Accelerated Parallel Processing", "3423", 32, False),
        stand_in(6, "NVIDIA GeForce RTX 4090", GPU, "NVIDIA CUDA", "550.1", 24, False),
    ]
    for device, units in zip(machine.devices[4:], (1, 2, 128), strict=True):
        device.compute_units = units
    assert chosen("gpu") == chosen("4090") == spares(None) == [6]
    assert spares("all") == [6, 5]


@pytest.mark.parametrize("wanted", [6, -1, "radeon", "", [], [None], True, 1.0, "0,"])
def test_an_unknown_device_is_one_line(machine, wanted):
    with pytest.raises(gpufpm.OptionError, match=r"\A`device`.*'host'.*\Z"):
        chosen(wanted)


def test_a_broken_device_gives_way_to_the_next_with_a_warning(machine):
    machine.broken = {1, 3, 5}
    with pytest.warns(gpufpm.GpufpmWarning, match="miscounts; going on without it") as caught:
        assert chosen(None) == chosen("all") == [4]
    assert len(caught) == 6


def test_with_every_device_broken_only_the_default_goes_to_the_host(machine):
    machine.broken = {1, 3, 4, 5}
    with pytest.warns(gpufpm.GpufpmWarning, match="device 5 miscounts.*`device='host'`"):
        assert chosen(None) == []
    for wanted in ("gpu", 3, "all", [0, 3]):
        with pytest.raises(gpufpm.DeviceError, match="miscounts"):
            chosen(wanted)


def test_simulators_alone_are_no_device(machine):
    machine.devices = [machine.devices[0], machine.devices[2]]
    with pytest.warns(gpufpm.GpufpmWarning, match="apt install pocl-opencl-icd"):
        assert chosen(None) == []
    with pytest.raises(gpufpm.DeviceError, match="no OpenCL gpu was found"):
        chosen("gpu")


def test_the_host_beside_a_device_is_not_dropped_in_silence(machine):
    with pytest.warns(gpufpm.GpufpmWarning, match="host takes no share"):
        assert chosen(["host", 3]) == [3]


def test_own_kernels_get_one_device_and_no_self_test(machine):
    assert (choose_one(None).index, choose_one("cpu").index, machine.tested) == (5, 3, [])
    for wanted in ("all", "host", [1, 3]):
        with pytest.raises(gpufpm.OptionError, match="one OpenCL device"):
            choose_one(wanted)


def test_a_card_without_its_driver_is_named(machine):
    (machine.root / "dev").mkdir()
    (machine.root / "dev/nvidiactl").touch()
    assert advice.missing_drivers(machine.devices) == []
    del machine.devices[4:]
    with pytest.raises(gpufpm.DeviceError, match=r"OCL_ICD_FILENAMES=libnvidia-opencl\.so\.1"):
        chosen("gpu")
    card = machine.root / "sys/class/drm/renderD128/device"
    card.mkdir(parents=True)
    (card / "vendor").write_text("0x1002\n")
    assert "AMD GPU" in advice.missing_drivers(machine.devices)[1]


@pytest.mark.parametrize(
    ("index", "output", "fix"),
    [
        (1, "error: unknown target CPU 'generic'", "older than the processor; the system's PoCL"),
        (3, "error: unknown target CPU 'generic'", "older than the processor; install a newer"),
        (3, "/usr/bin/ld: cannot find -lgcc", "libc6-dev"),
        (5, "eclat counted wrong itemsets", "update its driver"),
    ],
)
def test_suggested_fixes(machine, monkeypatch, index, output, fix):
    monkeypatch.setattr("shutil.which", lambda _: "/usr/bin/ld")
    assert fix in advice.fix_for(machine.devices[index], output)


@pytest.mark.parametrize("output", ["error: unknown target CPU 'generic'", "wrong itemsets"])
def test_a_broken_wheel_alone_needs_another_driver(machine, monkeypatch, output):
    monkeypatch.setattr("shutil.which", lambda _: "/usr/bin/ld")
    del machine.devices[2:]
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    fix = advice.fix_for(machine.devices[1], output)
    assert "pip install 'gpufpm[intel]'" in fix and "apt install pocl-opencl-icd" in fix


def test_launches_are_sized_by_multiprocessors_and_not_by_execution_units(machine, monkeypatch):
    monkeypatch.setattr("gpufpm.opencl.device.core_limit", lambda: None)
    for device in machine.devices:
        device.compute_units = 512
    assert [machine.devices[index].multiprocessors for index in (3, 4, 5)] == [512, 64, 512]


def test_an_unusable_cache_folder_is_named(machine, monkeypatch):
    (machine.root / "file").touch()
    monkeypatch.setattr(advice, "cache_folder", lambda: machine.root / "file" / "cache" / "gpufpm")
    assert "XDG_CACHE_HOME" in advice.missing_drivers([])[0]
    assert "XDG_CACHE_HOME" in advice.fix_for(machine.devices[3], "")


def test_a_pyopencl_device_is_the_listed_one():
    for device in gpufpm.devices():
        platform = device.handle.platform
        assert device in [choose_one(handle) for handle in platform.get_devices()]


def test_a_sub_device_works():
    whole = choose_one(None)
    if not whole.is_pocl or whole.compute_units < 2:
        pytest.skip("needs a device that can be divided")
    handle = whole.handle.create_sub_devices([cl.device_partition_property.EQUALLY, 1])[0]
    part = choose_one(handle)
    assert (part.index, part.compute_units, choose_one(handle)) == (whole.index, 1, part)
