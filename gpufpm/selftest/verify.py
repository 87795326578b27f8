"""The kernels of apriori and gnvdf, and the counting of given itemsets."""

from __future__ import annotations

from gpufpm.counting.verify import set_counter
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.device import Device
from gpufpm.selftest import expect
from gpufpm.selftest.known import Known
from gpufpm.workspace import Method, Workspace

_METHODS = (
    Method(algorithm="apriori", verify="tidlists"),
    Method(algorithm="apriori", verify="bitmaps"),
    Method(algorithm="gnvdf"),
)


def check(device: Device, _variant: int) -> None:
    """Thousands of groups append their candidates to one list."""
    workspace = Workspace(devices=[device], memory=256 << 20)
    for known in Known.dense(), Known.sparse(600):
        for method in _METHODS:
            known.check(method, workspace)
        count_sets = set_counter(known.baskets, known.items, workspace)
        counts = count_sets(Jagged.from_lists(list(known.counts)))
        expect(counts.tolist() == list(known.counts.values()), "verification gave wrong counts")
