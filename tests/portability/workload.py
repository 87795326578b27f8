"""Small jobs that between them launch every kernel, each checked against the oracle.

As a script it runs them all and prints the kernels that were launched.
"""

import io
import re
from functools import cache, partial
from unittest.mock import patch

import oracle

import gpufpm
from gpufpm.opencl.device import KERNELS
from gpufpm.output import lines

ALGORITHMS = ("eclat", "apriori", "gnvdf")
DENSE = oracle.random_baskets(1, rows=140, items=10, longest=7)
# Items so rare that they get transaction lists and no bitmaps.
SPARSE = (
    [[1, 2, 3, 4]] * 2 + [[1, 2, 3], [2, 3, 4, 5], [3, 5]] + [[6 + row // 2] for row in range(600)]
)
DATA = {"dense": (DENSE, 6), "sparse": (SPARSE, 2)}


@cache
def expected(data, **query):
    return oracle.itemsets(*DATA[data], **query)


def mine(data="dense", query=None, **method):
    baskets, min_count = DATA[data]
    found = gpufpm.mine(baskets, min_count=min_count, **(query or {}), **method)
    assert oracle.as_dict(found) == expected(data, **(query or {}))
    assert found.run.device != "host"
    return found


def count(data="dense", **method):
    baskets, min_count = DATA[data]
    assert gpufpm.count(baskets, min_count=min_count, **method) == oracle.sizes(expected(data))


def write_text(labels):
    """The type of a code, and so the kernel, depends on the number of labels."""
    found = gpufpm.mine([*DENSE, *([label] for label in range(10, labels))], min_count=25)
    on_host, on_device = io.BytesIO(), io.BytesIO()
    gpufpm.write(found, on_host)
    with patch.object(lines, "_HOST_VALUES", 0):
        gpufpm.write(found, on_device)
    assert on_device.getvalue() == on_host.getvalue()


MINING_JOBS = [
    *(partial(mine, data, algorithm=name) for name in ALGORITHMS for data in DATA),
    *(partial(count, data) for data in DATA),
    *(partial(mine, algorithm="apriori", verify=verify) for verify in ("tidlists", "bitmaps")),
    *(partial(mine, data, {"target": each}) for each in ("closed", "maximal") for data in DATA),
    partial(mine, query={"target": "generators"}),
    partial(mine, query={"top_k": 5, "min_len": 2, "max_len": 3}),
]
JOBS = [*MINING_JOBS, partial(write_text, 10), partial(write_text, 300)]


def kernel_names(source):
    return set(re.findall(r"^__kernel\b[^;{]*?\bvoid\s+(\w+)", source, re.MULTILINE))


def all_kernels():
    return kernel_names("".join(path.read_text("utf-8") for path in KERNELS.glob("*.cl")))


def run_all():
    """Returns the names of the kernels launched, and the programs that they belong to."""
    launch, launched, programs = gpufpm.CLProgram.launch, set(), set()

    def recorded(program, name, size, *arguments, **options):
        if size:
            launched.add(name)
            programs.add(program)
        launch(program, name, size, *arguments, **options)

    with patch.object(gpufpm.CLProgram, "launch", recorded):
        for job in JOBS:
            job()
    return launched, programs


if __name__ == "__main__":
    print(*run_all()[0])
