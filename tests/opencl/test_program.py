import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

import gpufpm
from gpufpm import CLProgram, LocalMemory, MemPack
from gpufpm.opencl import building

SAMPLES = Path(__file__).with_name("samples.cl")
RANGE = np.array((3, 10), [("low", "i4"), ("high", "i4")])[()]


@pytest.fixture(scope="module")
def program():
    return CLProgram(SAMPLES)


def advanced(program, size, **options):
    values = MemPack(np.arange(size, dtype=np.int32), program.device).host2device()
    program.launch("advance", size, values, size, **options)
    return (values.device2host() - np.arange(size)).tolist()


@pytest.mark.parametrize("group_size", [None, 32])
@pytest.mark.parametrize("size", [0, 1, 33, 64])
def test_any_size_launches(program, size, group_size):
    assert advanced(program, size, group_size=group_size) == [1] * size


def test_numbers_take_the_declared_type(program):
    out = MemPack.empty(5, np.int64)
    program.launch("echo", 1, out, -128, np.float32(7), 2**64 - 1, np.int32(3), RANGE)
    assert out.device2host().tolist() == [-128, 7, 2**63 - 1, 12, 7]


def test_local_memory(program):
    values = MemPack(np.arange(8, dtype=np.int32), share=True).host2device()
    program.launch("reverse_groups", 8, values, LocalMemory(16), group_size=4)
    assert values.device2host().tolist() == [3, 2, 1, 0, 7, 6, 5, 4]


@pytest.mark.parametrize(
    ("position", "argument", "cause"),
    [
        (0, np.zeros(5, np.int64), r"'long\* out' takes a MemPack, not ndarray"),
        (0, np.int64(0), "takes a MemPack"),
        (0, RANGE, "takes a MemPack"),
        (1, 128, "from -128 to 127, not 128"),
        (2, -1, "from 0 to 4294967295"),
        (2, 1.5, "whole number"),
        (2, float("nan"), "whole number"),
        (3, "7", "takes a number"),
        (3, LocalMemory(8), "takes a number"),
        (5, 4, "NumPy scalar or record"),
    ],
)
def test_a_wrong_argument_names_its_parameter(program, position, argument, cause):
    arguments = [MemPack.empty(5, np.int64), 0, 0, 0, 0.0, RANGE]
    arguments[position] = argument
    with pytest.raises(gpufpm.OptionError, match=cause):
        program.launch("echo", 1, *arguments)


def test_a_wrong_launch_is_refused(program):
    values = MemPack.empty(4, np.int32)
    too_many = program.group_limit("advance") + 1
    for cause, call, group_size in [
        ("takes 2 arguments, not 1", ("advance", 4, values), None),
        ("takes a number", ("advance", 4, values, values), None),
        ("no kernel 'advanse'; it has .*advance", ("advanse", 4), None),
        ("`size`", ("advance", -1, values, 4), None),
        ("`size`", ("advance", 2.5, values, 4), None),
        ("`group_size`", ("advance", 4, values, 4), 0),
        ("`group_size`", ("advance", 4, values, 4), too_many),
        ("takes LocalMemory", ("reverse_groups", 4, values, values), 4),
        ("bytes of local memory", ("reverse_groups", 4, values, LocalMemory(2**40)), 4),
        ("host2device", ("advance", 4, MemPack([1]), 1), None),
    ]:
        with pytest.raises(gpufpm.Error, match=cause):
            program.launch(*call, group_size=group_size)


def test_a_buffer_on_another_device_is_refused(program):
    other = gpufpm.Device(program.device.handle, 99)
    with pytest.raises(gpufpm.OptionError, match=f"on device {program.device.index}"):
        program.launch("advance", 1, MemPack.empty(1, np.int32, other), 1)


def test_each_set_of_defines_is_built_once(program, monkeypatch):
    defines = {"STEP": "(2 + FLAG)", "FLAG": True}
    assert advanced(CLProgram(SAMPLES, defines=defines), 2) == [3, 3]
    monkeypatch.delattr(cl, "Program")
    assert advanced(CLProgram(SAMPLES, defines=dict(reversed(defines.items()))), 2) == [3, 3]
    assert advanced(CLProgram(str(SAMPLES)), 2) == [1, 1]


def test_a_failed_build_shows_the_log_with_file_and_line(tmp_path):
    folder = tmp_path / "with space"
    folder.mkdir()
    (folder / "header.cl").write_text("int one(void) { return 1; }\n")
    (folder / "main.cl").write_text(
        '#include "header.cl"\n#include "../with space/header.cl"\n'
        "__kernel void broken(__global int *out) { *out = one() + mistake; }\n"
    )
    with pytest.raises(
        gpufpm.DeviceError, match=r"(?s)build main\.cl.*main\.cl:3.*mistake"
    ) as info:
        CLProgram(folder / "main.cl")
    assert "redefinition" not in str(info.value)
    with pytest.raises(gpufpm.InputError, match=r"absent\.cl"):
        CLProgram(folder / "absent.cl")


def test_a_compiler_too_old_for_the_processor_gets_advice(program, tmp_path):
    (tmp_path / "main.cl").write_text("#error unknown target CPU 'generic'\n")
    advice = "older than the processor" if program.device.is_pocl else "update its driver"
    with pytest.raises(gpufpm.DeviceError, match=advice):
        CLProgram(tmp_path / "main.cl")


def test_threads_share_a_program(program):
    def job(size):
        return all(advanced(program, size) == [1] * size for _ in range(30))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(job, [1, 33, 64, 1]))


def test_a_skipped_kernel_is_an_error(program, monkeypatch):
    class Failed:
        command_execution_status = -1

        def wait(self):
            pass

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", lambda *_: Failed())
    with pytest.raises(gpufpm.DeviceError, match="did not run advance"):
        advanced(program, 1)


def test_ctrl_c_leaves_no_kernel_running(program, monkeypatch):
    enqueue, gate, events = cl.enqueue_nd_range_kernel, cl.UserEvent(program.device.context), []
    complete = cl.command_execution_status.COMPLETE

    def held_back_and_interrupted(*arguments):
        events.append(enqueue(*arguments, wait_for=[gate]))
        threading.Timer(0.2, gate.set_status, [complete]).start()
        raise KeyboardInterrupt

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", held_back_and_interrupted)
    with pytest.raises(KeyboardInterrupt):
        advanced(program, 1)
    assert [event.command_execution_status for event in events] == [complete]


def test_a_kept_binary_serves_later_runs_unless_damaged(program, monkeypatch, tmp_path):
    entry = tmp_path / "binary"
    monkeypatch.setattr(building, "_keeps_binaries", lambda _: True)
    monkeypatch.setattr(building, "cache_entry", lambda *_: entry)
    compiled, from_source = [], building._from_source
    monkeypatch.setattr(building, "_from_source", lambda *a: compiled.append(1) or from_source(*a))

    def compilations_after_a_new_run():
        fresh = gpufpm.Device(program.device.handle, program.device.index)
        assert advanced(CLProgram(SAMPLES, fresh), 1) == [1]
        return len(compiled)

    assert [compilations_after_a_new_run(), compilations_after_a_new_run()] == [1, 1]
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [compilations_after_a_new_run(), compilations_after_a_new_run()] == [2, 2]
