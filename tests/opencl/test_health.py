import copy
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

import gpufpm
from gpufpm.cores import usable_cores
from gpufpm.opencl import cache, health, pocl_cache, selftest_process
from gpufpm.opencl.choice import choose_one

MINE = "import gpufpm; r = gpufpm.mine([[1, 2], [1]], min_count=1); print(len(r), r.run.device)"


@pytest.fixture
def device(monkeypatch, tmp_path):
    """The default device, as on its first use."""
    monkeypatch.delenv("GPUFPM_SKIP_SELFTEST", raising=False)
    monkeypatch.delenv("GPUFPM_SHAPE", raising=False)
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "gpufpm")
    monkeypatch.setattr(health, "_verdicts", {})
    monkeypatch.setattr(health, "_TESTED_BESIDE", {})
    return choose_one(None)


@pytest.fixture
def child(monkeypatch):
    """Runs `child.script` in place of the self-test, and counts the runs."""
    real = subprocess.Popen

    def run(_, **options):
        run.runs += 1
        run.process = real([sys.executable, "-S", "-c", run.script], **options)
        return run.process

    run.script, run.runs, run.process = "", 0, None
    monkeypatch.setattr(subprocess, "Popen", run)
    return run


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["search", "verify"])
def test_this_machine_has_a_device_that_passes(device, suite, tmp_path, monkeypatch, capsys):
    (tmp_path / "random.py").write_text("raise SystemExit('the user has a file of this name')")
    monkeypatch.chdir(tmp_path)
    assert health.fault_of(device, suite) is None
    assert "compiling and testing" in capsys.readouterr().err


def test_a_pass_holds_until_something_changes(device, child, monkeypatch, capsys):
    def runs_after_a_new_start(suite="search"):
        health._verdicts.clear()
        assert health.fault_of(device, suite) is None
        return child.runs

    assert [runs_after_a_new_start(), runs_after_a_new_start()] == [1, 1]
    assert capsys.readouterr().err.count("\n") == 1
    assert runs_after_a_new_start("verify") == 2
    assert health.fault_of(device, "search", 1) is None and child.runs == 3
    child.runs -= 1
    monkeypatch.setenv("GPUFPM_SHAPE", "gpu" if device.shape == "cpu" else "cpu")
    assert runs_after_a_new_start() == 3
    monkeypatch.setattr(device, "driver", "a newer one")
    assert runs_after_a_new_start() == 4
    monkeypatch.setattr(health, "_sources", lambda: "an edited kernel")
    assert runs_after_a_new_start() == 5
    monkeypatch.setattr(cache, "_processor", lambda: "the next generation")
    assert runs_after_a_new_start() == 6
    monkeypatch.setattr(sys, "prefix", "another environment")
    assert runs_after_a_new_start() == 7


def test_a_processor_that_the_driver_does_not_know_is_tested_once(device, child):
    child.script = "raise SystemExit('error: unknown target CPU')"
    fault = health.fault_of(device, "search")
    health._verdicts.clear()
    assert "unknown target CPU" in fault
    for record in cache.cache_folder().iterdir():
        os.utime(record, (0, 0))
    assert health.fault_of(device, "search").startswith(fault) and child.runs == 1
    child.script = ""
    assert list(health.check_devices([device])) == [device]
    health._verdicts.clear()
    assert health.fault_of(device, "search") is None


def next_run(device, suite="search"):
    health._verdicts.clear()
    return health.fault_of(device, suite)


POSIX = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("raise SystemExit('eclat counted wrong itemsets')", "eclat counted wrong"),
        pytest.param("import os; os.abort()", "crashed with signal 6", marks=POSIX),
        ("print('a\\nerror: no such CPU\\nb'); raise SystemExit(1)", "error: no such CPU"),
        ("import time; time.sleep(600)", "no answer in 1 seconds"),
        ("while True: pass", "no answer in 1 seconds"),
    ],
)
def test_a_failure_is_one_line_and_is_not_repeated(device, child, monkeypatch, script, cause):
    child.script = script
    if "no answer" in cause:
        monkeypatch.setattr(selftest_process, "_PATIENCE_SECONDS", 1)
    fault = health.fault_of(device, "search")
    assert cause in fault and device.name in fault and "\n" not in fault
    assert child.process.poll() is not None
    again = next_run(device)
    assert again.startswith(fault) and "devices --check" in again and child.runs == 1


def test_a_failure_holds_until_something_changes(device, child, monkeypatch, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    os.utime(programs, (0, 0))
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    changes = [
        (programs / "ld").touch,
        lambda: monkeypatch.setenv("POCL_ANYTHING", "1"),
        lambda: os.utime(health._record(device, "search:0"), (time.time() - 90_000,) * 2),
        lambda: list(health.check_devices([device])),
    ]
    for change in changes:
        health._record(device, "search:0").unlink(missing_ok=True)
        child.script = "raise SystemExit('ld: not found')"
        assert next_run(device)
        child.script = ""
        assert next_run(device)
        change()
        assert next_run(device) is None


@pytest.mark.parametrize(
    "script",
    [
        "raise OSError(28, 'No space left on device')",
        "raise MemoryError",
        "raise SystemExit('failed to allocate: MEM_OBJECT_ALLOCATION_FAILURE')",
        pytest.param("import os; os.kill(os.getpid(), 9)", marks=POSIX),
    ],
)
def test_a_shortage_is_not_held_against_the_device(device, child, script):
    child.script = script
    assert next_run(device)
    child.script = ""
    assert next_run(device) is None


def test_any_failure_on_a_full_disk_is_blamed_on_that(device, child, monkeypatch):
    child.script = "raise SystemExit('the build failed')"
    with monkeypatch.context() as full:
        full.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4096))
        assert "disk space" in next_run(device)
    child.script = ""
    assert next_run(device) is None


@POSIX
@pytest.mark.parametrize("number", [2, 15])
def test_an_interrupted_test_has_no_verdict(device, child, number):
    child.script = f"import signal as s; s.signal({number}, s.SIG_DFL); s.raise_signal({number})"
    with pytest.raises(gpufpm.DeviceError, match="interrupted"):
        health.fault_of(device, "search")
    child.script = ""
    assert health.fault_of(device, "search") is None


def test_time_without_a_core_does_not_count(device, child, monkeypatch):
    """The child hardly gets a core, and takes twice the time that it is allowed."""
    start = time.monotonic()
    monkeypatch.setattr(
        psutil.Process, "cpu_times", lambda _: ((time.monotonic() - start) / 200, 0)
    )
    monkeypatch.setattr(selftest_process, "_PATIENCE_SECONDS", 1)
    child.script = "import time; time.sleep(2.2)"
    assert health.fault_of(device, "search") is None


def test_a_check_blames_only_the_kernels_that_failed(device, child):
    child.script = "print('passed search:0'); raise SystemExit('wrong')"
    with pytest.raises(gpufpm.DeviceError, match=r"\(wrong\)"):
        list(health.check_devices([device]))
    child.script = ""
    assert next_run(device) is None and "wrong" in health.fault_of(device, "search", 1)
    assert child.runs == 1
    assert next_run(device, "rows") is None and child.runs == 2


def test_a_running_test_holds_up_no_other_device(device, child, tmp_path):
    slow = copy.copy(device)
    slow.name = "a slow one"
    child.script = (
        f"import os, time\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(.01)"
    )
    with ThreadPoolExecutor(2) as pool:
        waiting = pool.submit(health.fault_of, slow, "search")
        try:
            while child.process is None and not waiting.done():
                time.sleep(0.01)
            child.script = ""
            assert pool.submit(health.fault_of, device, "search").result(timeout=60) is None
            assert health.has_passed(device, "search") and not health.has_passed(slow, "search")
            assert not waiting.done()
        finally:
            (tmp_path / "go").touch()
    assert waiting.result() is None


def test_a_failed_check_withdraws_the_pass(device, child):
    assert list(health.check_devices([device])) == [device]
    child.script = "raise SystemExit('wrong')"
    with pytest.raises(gpufpm.DeviceError, match="failed its self-test"):
        list(health.check_devices([device]))
    assert "wrong" in health.fault_of(device, "search")


@pytest.mark.parametrize("variable", ["GPUFPM_SHAPE", "GPUFPM_GROUP_SIZE"])
def test_a_wrong_variable_is_not_blamed_on_the_device(device, monkeypatch, variable):
    monkeypatch.setenv(variable, "large")
    with pytest.raises(gpufpm.OptionError, match=variable):
        health.fault_of(device, "search")


@pytest.mark.parametrize("cores", [1, 2])
def test_a_second_core_tests_another_suite_meanwhile(device, child, monkeypatch, cores):
    monkeypatch.setattr(health, "_TESTED_BESIDE", {"search:0": "cells:0"})
    monkeypatch.setattr(health, "usable_cores", lambda: cores)
    assert health.fault_of(device, "search") is None
    assert (child.runs, health.has_passed(device, "cells")) == (cores, cores > 1)


def test_threads_share_one_self_test(device, child):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(health.fault_of, [device] * 4, ["search"] * 4)) == [None] * 4
    assert child.runs == 1


def test_a_pass_that_cannot_be_kept_still_counts(device, child):
    cache.cache_folder().touch()
    assert health.fault_of(device, "search") is None


def test_the_self_test_can_be_skipped(device, child, monkeypatch):
    monkeypatch.setenv("GPUFPM_SKIP_SELFTEST", "1")
    assert (health.fault_of(device, "search"), child.runs) == (None, 0)


def first_use(tmp_path, arguments=("-c", MINE), **variables):
    unset = ("GPUFPM_DEVICE", "GPUFPM_SKIP_SELFTEST", "GPUFPM_SHAPE", "POCL_CACHE_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {"XDG_CACHE_HOME": str(tmp_path), **variables}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


@pytest.fixture
def only_pocl():
    if sys.platform != "linux" or not all(device.is_pocl for device in gpufpm.devices()):
        pytest.skip("needs a Linux machine whose only driver is PoCL")


@pytest.mark.slow
def test_two_first_uses_at_once(tmp_path, only_pocl):
    with ThreadPoolExecutor(2) as pool:
        for done in pool.map(first_use, [tmp_path] * 2):
            assert done.stdout.startswith("3 ") and "host" not in done.stdout, done.stderr
    assert len(list((tmp_path / "gpufpm").iterdir())) <= 1 + len(health._TESTED_BESIDE)


@pytest.mark.slow
def test_a_damaged_cache_is_mended_and_nothing_else_is_deleted(tmp_path, only_pocl):
    assert first_use(tmp_path).returncode == 0
    ours = [*tmp_path.glob("pocl/**/program.bc"), *tmp_path.glob("pocl/**/count_items.so")]
    whole = {file: file.read_bytes() for file in ours}
    for content in whole.values():
        cuts = [0, 3, 4, 50, 3000, len(content) - 8]
        assert pocl_cache._is_whole(content)
        assert not any(pocl_cache._is_whole(content[:cut]) for cut in cuts)
        assert not pocl_cache._is_whole(content[:3000].ljust(len(content), b"\0"))
    theirs = tmp_path / "pocl/kcache/AB/CD/program.bc"
    theirs.parent.mkdir(parents=True, exist_ok=True)
    theirs.touch()
    for record_is_lost in False, True:
        for file, content in whole.items():
            file.write_bytes(content[:3000])
        if record_is_lost:
            for record in (tmp_path / "gpufpm").iterdir():
                record.write_bytes(b"")
        done = first_use(tmp_path)
        assert done.stdout.startswith("3 ") and "host" not in done.stdout, done.stderr
    # A second core has compiled the program that reads text.
    assert len(whole) == 2 + (usable_cores() > 1) and theirs.exists()

    (database,) = tmp_path.glob("pytools/*.sqlite")
    os.truncate(database, 5000)
    assert first_use(tmp_path).stderr.endswith(f"delete {database.parent}\n")


def test_without_a_device_the_host_mines(tmp_path, only_pocl):
    done = first_use(tmp_path, POCL_DEVICES="none")
    assert done.stdout == "3 host\n"
    assert "no OpenCL device was found" in done.stderr and "install" in done.stderr


def test_without_a_device_the_tests_stop_at_once(tmp_path, only_pocl):
    done = first_use(tmp_path, ["-m", "pytest", "--collect-only", __file__], POCL_DEVICES="none")
    assert (done.returncode, done.stdout) == (pytest.ExitCode.USAGE_ERROR, "")
    assert len(done.stderr.strip().splitlines()) == 1 and "install" in done.stderr


def test_without_a_cache_folder_the_host_mines(tmp_path, only_pocl):
    (tmp_path / "file").touch()
    done = first_use(tmp_path / "file")
    assert (done.stdout, "XDG_CACHE_HOME" in done.stderr) == ("3 host\n", True), done.stderr


AS_A_USER = "setpriv", "--bounding-set", "-dac_override,-dac_read_search"
NO_HOME = (
    "import os, pwd; del os.environ['HOME'], os.environ['XDG_CACHE_HOME']; pwd.getpwuid = {}.pop"
)
SPILL = (
    "import gpufpm, os, tempfile; tempfile.tempdir = os.environ['XDG_CACHE_HOME']; "
    "gpufpm.count([[1, 2]] * 9000, min_count=1, memory='100kB', device='host')"
)


@pytest.fixture
def as_a_user(monkeypatch):
    """Child processes obey file permissions, even if root starts them."""
    if os.geteuid() == 0:
        real = subprocess.run
        monkeypatch.setattr(
            subprocess, "run", lambda line, **more: real([*AS_A_USER, *line], **more)
        )


@pytest.mark.parametrize("mode", [0o500, 0o000])
def test_a_cache_that_cannot_be_written_is_named(tmp_path, only_pocl, as_a_user, mode):
    """As in a container image that keeps its caches on a read-only disk."""
    (tmp_path / "pocl/kcache").mkdir(parents=True)
    (tmp_path / "pocl/kcache").chmod(mode)
    done = first_use(tmp_path)
    (tmp_path / "pocl/kcache").chmod(0o700)
    assert (done.stdout, "XDG_CACHE_HOME" in done.stderr) == ("3 host\n", True), done.stderr


@pytest.mark.parametrize("mode", [0o500, 0o000])
def test_a_spill_folder_that_cannot_be_written_is_named(tmp_path, only_pocl, as_a_user, mode):
    tmp_path.chmod(mode)
    done = first_use(tmp_path, ["-c", SPILL])
    tmp_path.chmod(0o700)
    assert "OutputError: cannot spill to a temporary folder: Permission denied" in done.stderr


def test_a_user_without_a_home_gets_an_answer_and_advice(tmp_path, only_pocl):
    done = first_use(tmp_path, ["-c", f"{NO_HOME}; {MINE}"], POCL_CACHE_DIR=str(tmp_path))
    assert done.stdout.startswith("3 ") and "set XDG_CACHE_HOME" in done.stderr, done.stderr
    check = f"{NO_HOME}; from gpufpm.cli.main import main; main()"
    done = first_use(tmp_path, ["-c", check, "devices", "--check"], POCL_CACHE_DIR=str(tmp_path))
    assert done.returncode == 1 and "no home folder" in done.stderr, done.stderr


BUILDERS = """
import sys, threading
from gpufpm.opencl import building
from_source = building._from_source
say = lambda: print(threading.current_thread().name, file=sys.stderr)
building._from_source = lambda *given: say() or from_source(*given)
from gpufpm.cli.main import main
main()
"""


@pytest.mark.parametrize("flags", [[], ["--device", "cpu"]])
def test_the_search_is_built_ahead_once_it_has_passed(tmp_path, only_pocl, flags):
    """The file is absent, so nothing else would build it."""
    cache_home = os.environ.get("XDG_CACHE_HOME", "")
    assert first_use(cache_home).returncode == 0
    done = first_use(cache_home, ["-c", BUILDERS, "mine", tmp_path / "absent", "--top-k=1", *flags])
    assert done.returncode == 1 and "gpufpm-build" in done.stderr, done.stderr


def test_importing_opens_nothing():
    script = (
        "import pyopencl; del pyopencl.get_platforms; "
        "from gpufpm import *; import gpufpm.cli.commands; "
        "print(len(mine([[1]], min_count=1, device='host')))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "1\n", done.stderr


HANGING = """
import os, sys, time
if "gpufpm.selftest" in sys.orig_argv:  # its watch on the parent runs, and then the driver hangs
    import gpufpm.opencl.drivers
    def hang():
        open(os.path.join(os.environ["HANGING"], str(os.getpid())), "w").close()
        time.sleep(600)
    gpufpm.opencl.drivers.load_early = hang
"""
ON_A_THREAD = """
import sys, threading, gpufpm
from gpufpm.cli import commands, main
from gpufpm.opencl.health import fault_of
test = threading.Thread(target=fault_of, args=(gpufpm.devices()[0], "rows"), daemon=%s)
"""


@pytest.fixture
def hanging(tmp_path):
    """Starts Python, and returns once a self-test of its hangs. Nothing of that may be left."""
    (tmp_path / "sitecustomize.py").write_text(HANGING)
    (tmp_path / "shop.dat").write_text("1 2\n1\n")
    (marks := tmp_path / "marks").mkdir()
    environment = {name: value for name, value in os.environ.items() if "SELFTEST" not in name}
    environment |= {"HANGING": str(marks), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    environment["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    processes, tests = [], []

    def start(*arguments):
        process = subprocess.Popen(
            [sys.executable, *arguments],
            env=environment,
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        processes.append(process)
        while not any(marks.iterdir()):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        tests.extend(psutil.Process(process.pid).children())
        return process

    def is_alive(test):
        with suppress(psutil.NoSuchProcess):
            return test.status() != psutil.STATUS_ZOMBIE

    yield start
    deadline = time.monotonic() + 30
    while (orphans := list(filter(is_alive, tests))) and time.monotonic() < deadline:
        time.sleep(0.01)
    for each in *processes, *orphans:
        each.kill()
    assert not orphans and not list(tmp_path.glob("cache/gpufpm/outcome-*"))


def ends_cleanly(process, status, folder):
    errors = process.communicate(timeout=30)[1].decode()
    assert process.returncode == status and "Traceback" not in errors and "failed" not in errors
    assert not list(folder.glob("cache/pocl/kcache/gpufpm-*"))


@POSIX
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_does_not_wait_for_a_self_test(hanging, tmp_path, sign):
    process = hanging("-m", "gpufpm", "mine", "shop.dat", "--min-count", "1")
    process.send_signal(sign)
    ends_cleanly(process, 128 + sign, tmp_path)


@POSIX
def test_a_signal_does_not_wait_for_a_self_test_on_a_worker(hanging, tmp_path):
    script = "commands.program = lambda **_: test.start() or test.join(); main.main()"
    process = hanging("-c", ON_A_THREAD % False + script)
    process.terminate()
    ends_cleanly(process, 128 + signal.SIGTERM, tmp_path)


@POSIX
def test_a_self_test_in_the_background_ends_with_the_program(hanging, tmp_path):
    ends_cleanly(hanging("-c", ON_A_THREAD % True + "test.start(); sys.stdin.read()"), 0, tmp_path)


@POSIX
def test_a_killed_program_leaves_no_self_test_behind(hanging):
    process = hanging("-c", MINE)
    process.kill()
    assert process.wait() == -signal.SIGKILL
