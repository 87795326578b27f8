"""The kernels of eclat. Variants have weights, or the wide entries of very many items."""

from __future__ import annotations

from gpufpm.engines.eclat.depth_first import layout
from gpufpm.engines.eclat.layout import WEIGHTED, WIDE
from gpufpm.engines.eclat.miner import Eclat
from gpufpm.engines.job import Batch, Query
from gpufpm.opencl.device import Device
from gpufpm.opencl.shaped import busy_groups
from gpufpm.options.targets import CLOSED, FREQUENT, GENERATORS, MAXIMAL
from gpufpm.selftest import expect
from gpufpm.selftest.known import MIN_COUNT, Known
from gpufpm.workspace import Method, Workspace

_AMPLE_MEMORY = 1 << 30
_SCANT_MEMORY = 1 << 20
"""So little that a listing of the dense data takes several launches, each resuming the last."""
_LEAST_ITEMS, _MOST_ITEMS = 600, 20_000
_TOP = 50


def check(device: Device, variant: int) -> None:
    narrow = layout.MOST_NARROW_COLUMNS
    layout.MOST_NARROW_COLUMNS = 0 if variant & WIDE else narrow
    try:
        _check(device, bool(variant & WEIGHTED))
    finally:
        layout.MOST_NARROW_COLUMNS = narrow


def _check(device: Device, merged: bool) -> None:
    ample = Workspace(devices=[device], memory=_AMPLE_MEMORY)
    dense = Known.dense(merged)
    dense.check(Method(), Workspace(devices=[device], memory=_SCANT_MEMORY))
    # Several subtrees for every group that the device can run at once.
    sparse = Known.sparse(min(max(8 * busy_groups(device), _LEAST_ITEMS), _MOST_ITEMS), merged)
    for known in dense, sparse:
        for target in FREQUENT, CLOSED, MAXIMAL:
            known.check(Method(), ample, target)
        known.check_apart(Method(), ample)
        _check_candidate_generators(known, ample)
        top = Query(min_count=MIN_COUNT, top_k=_TOP)
        Eclat(known.baskets, known.items, top, ample).count()
        expect(ample.kth_count == sorted(known.counts.values())[-_TOP], "eclat made a wrong cut")


def _check_candidate_generators(known: Known, workspace: Workspace) -> None:
    """The search may find more sets than the generators; another suite's kernels filter those."""
    query = Query(min_count=MIN_COUNT, target=GENERATORS)
    batch = Batch.concatenate(list(Eclat(known.baskets, known.items, query, workspace).stream()))
    found = dict(zip(batch.sets.tuples(), batch.counts.tolist(), strict=True))
    right = known.of(GENERATORS).items() <= found.items() <= known.counts.items()
    expect(right and len(found) == len(batch.counts), "eclat listed wrong generators")
