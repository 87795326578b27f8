import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from portability import workload

import gpufpm
from gpufpm.opencl.choice import choose_one

AFTER_FORK = """
import os, signal, gpufpm
from portability import workload

def attempt(use):
    if os.fork() == 0:
        signal.alarm(20)
        try:
            use()
        except gpufpm.DeviceError as error:
            print("spawn" in str(error), flush=True)
        os._exit(0)
    os.wait()

pack = gpufpm.MemPack([1]).host2device()
workload.mine()
attempt(workload.mine)
attempt(lambda: workload.mine(device=pack.device, algorithm="apriori"))
attempt(pack.device2host)
attempt(gpufpm.devices)
attempt(lambda: print(gpufpm.count([[1]], min_count=1, device="host") == {1: 1}, flush=True))
workload.mine()
"""
ON_TWO_DEVICES = """
import oracle, gpufpm
from gpufpm.opencl.choice import choose_one
from portability import workload

pair = [d for d in gpufpm.devices() if d.handle.platform == choose_one(None).handle.platform]
print(len(pair))
for algorithm in workload.ALGORITHMS:
    for data in workload.DATA:
        workload.mine(data, algorithm=algorithm, device="all")
        workload.count(data, algorithm=algorithm, device=[each.index for each in pair])
    for query in ({"target": "closed"}, {"target": "maximal"}, {"top_k": 9}):
        workload.mine(query=query, algorithm=algorithm, device=pair)

launch, used = gpufpm.CLProgram.launch, set()
gpufpm.CLProgram.launch = lambda p, *a, **k: used.add(p.device) or launch(p, *a, **k)
baskets = oracle.random_baskets(3, rows=3000, items=60, longest=25)
alone = gpufpm.count(baskets, min_count=30, device=pair[0])
print(gpufpm.count(baskets, min_count=30, device=pair) == alone, used == set(pair))
"""


def run(script, **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), **variables}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_four_threads_mine_at_once(shape):
    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(job) for job in workload.MINING_JOBS * 3]:
            future.result()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_use_after_fork_raises_and_the_host_still_works():
    assert run(AFTER_FORK) == ["True"] * 5


def test_two_devices_share_one_run():
    if not all(device.is_pocl for device in gpufpm.devices()):
        pytest.skip("needs a machine whose only driver is PoCL")
    driver = choose_one(None).name.split("-")[0]  # pthread, or cpu in later releases
    assert run(ON_TWO_DEVICES, POCL_DEVICES=f"{driver} {driver}") == ["2", "True", "True"]
