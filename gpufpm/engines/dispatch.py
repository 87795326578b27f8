"""Which miner answers a query. Engines load on first use, which keeps short runs short."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.engines.job import Miner, Query
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import baskets_in
from gpufpm.opencl.choice import choose
from gpufpm.opencl.device import Device
from gpufpm.opencl.shaped import ShapedProgram
from gpufpm.progress import Progress
from gpufpm.workspace import Method, Workspace

if TYPE_CHECKING:
    from gpufpm.counting.tallies import Tallies
    from gpufpm.model.amounts import SumValues
    from gpufpm.model.itemsets import CountSets
    from gpufpm.model.transactions import Transactions

_LONG_BASKET = 500


def miner_for(
    baskets: Jagged, codes: int, query: Query, method: Method, workspace: Workspace
) -> Miner:
    """A miner of `baskets`, whose rows hold distinct codes below `codes` in any order.

    They may be `Weighted`.
    """
    search = partial(_search, baskets, codes, method, workspace)
    if query.target.minimal and (query.include or _runs_eclat(method, workspace)):
        from gpufpm.engines.generators import Generators

        return Generators(query, search, lazy_set_counter(baskets, codes, workspace), workspace)
    return search(query)


def lazy_set_counter(baskets: Jagged, codes: int, workspace: Workspace) -> CountSets:
    """Counts any sets in `baskets`, and prepares nothing before the first call."""

    @cache
    def counter() -> CountSets:
        from gpufpm.counting.verify import set_counter

        return set_counter(baskets, codes, _for_a_pass(workspace, "verify"))

    return lambda sets: counter()(sets)


def lazy_valuer(data: Transactions, codes: int, workspace: Workspace) -> SumValues | None:
    """Gives the values of any sets in `data`, and prepares nothing before the first call."""
    if (amounts := data.amounts) is None:
        return None

    @cache
    def valuer() -> Callable[[Jagged], Array]:
        from gpufpm.counting.valuing import Valuer

        return Valuer(data, codes, _for_a_pass(workspace, "tiles"))

    return lambda sets: replace(amounts, units=Jagged(valuer()(sets), sets.offsets))


def tallies_of(
    data: Transactions, group: int | None, is_ancestor: Array, workspace: Workspace
) -> Tallies:
    """Counts by customer and by stratum, in the baskets of `data` or of one of its groups."""
    from gpufpm.counting.tallies import Tallies

    own = data if group is None else data.take(np.flatnonzero(data.group_codes == group))
    return Tallies(own, is_ancestor, _for_a_pass(workspace, "tiles"))


def _for_a_pass(workspace: Workspace, suite: str) -> Workspace:
    devices = choose(list(workspace.devices), suite) if workspace.devices else []
    return replace(workspace, devices=devices, spare_devices=(), progress=Progress())


def search_program(device: Device) -> ShapedProgram:
    """What eclat will launch first on the device."""
    if device.shape == "gpu":
        from gpufpm.engines.eclat.sweep import layout as sweep

        return sweep.program_for(device)
    from gpufpm.engines.eclat.depth_first import layout

    return layout.program_for(device)


def _runs_eclat(method: Method, workspace: Workspace) -> bool:
    return method.algorithm == "eclat" and bool(workspace.devices)


def _search(
    baskets: Jagged, codes: int, method: Method, workspace: Workspace, query: Query
) -> Miner:
    """For generators, this may find more than them."""
    if query.include:
        from gpufpm.engines.constraints import including, project

        rows = project(baskets, query)
        return including(query, baskets_in(rows), partial(_search, rows, codes, method, workspace))
    engine = partial(_engine, codes, method, workspace)
    if len(baskets.values) > _LONG_BASKET and baskets.lengths.max() > _LONG_BASKET:
        from gpufpm.engines.long_baskets import with_long_baskets

        return with_long_baskets(baskets, codes, query, engine, workspace)
    return engine(baskets, query)


def _engine(
    codes: int, method: Method, workspace: Workspace, baskets: Jagged, query: Query
) -> Miner:
    if _runs_eclat(method, workspace):
        from gpufpm.engines.eclat.miner import Eclat

        return Eclat(baskets, codes, query, workspace)
    if method.algorithm == "gnvdf":
        from gpufpm.engines.levelwise.gnvdf import Gnvdf

        return Gnvdf(baskets, codes, query, method, workspace)
    from gpufpm.engines.levelwise.apriori import Apriori

    return Apriori(baskets, codes, query, method, workspace)
