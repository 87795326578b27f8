"""The kernels that deal rows to groups. The variant is the bytes of a rank."""

from __future__ import annotations

import random
from itertools import pairwise

import numpy as np

from gpufpm.model.jagged import Jagged
from gpufpm.opencl.device import Device
from gpufpm.scale.routing import joined, route
from gpufpm.selftest import expect
from gpufpm.workspace import Workspace

_ROWS = 20_000


def check(device: Device, rank_bytes: int) -> None:
    rng, items = random.Random(0), min(1 << 8 * rank_bytes - 1, 70_000) - 1
    rows = [sorted(rng.sample(range(items), rng.randint(1, 7))) for _ in range(_ROWS)]
    ranked = Jagged.from_lists(rows)
    ranked = Jagged(ranked.values.astype(np.dtype(f"i{rank_bytes}")), ranked.offsets)
    bounds = [0, items // 9, items // 2, items - 9]  # the last ranks have no group
    for whole in False, True:
        blocks = list(route(bounds, items, whole, ranked, Workspace(devices=[device], memory=0)))
        for group, (first, stop) in enumerate(pairwise(bounds)):
            known = [
                tuple(rank for rank in row if whole or rank >= first)
                for row in rows
                if any(first <= rank < stop for rank in row)
            ]
            dealt = joined(block for owner, block in blocks if owner == group)
            expect(list(dealt.tuples()) == known, "routing dealt wrong rows")
