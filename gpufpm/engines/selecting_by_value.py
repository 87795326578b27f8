"""`min_value`, and `top_k` beside it or by value. Neither can prune a search, so they follow it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpufpm.engines.job import Batch, Miner
from gpufpm.model.amounts import SumValues
from gpufpm.options.mining import Options


class ByValue(Miner):
    """The itemsets of `miner` that these options keep, with all that tie for the last place."""

    def __init__(self, miner: Miner, values_of: SumValues, options: Options) -> None:
        self._miner, self._values_of, self._options = miner, values_of, options

    def stream(self) -> Iterator[Batch]:
        least, top_k = self._options.min_value, self._options.top_k
        best, best_keys = Batch.concatenate([]), np.empty(0)
        for batch in self._miner.stream():
            values = self._values_of(batch.sets).totals()
            if least is not None:
                batch, values = batch.take(values >= least), values[values >= least]
            if top_k is None:
                yield batch
                continue
            keys = np.append(best_keys, values if self._options.by == "value" else batch.counts)
            kept = keys >= (np.partition(keys, -top_k)[-top_k] if len(keys) > top_k else -np.inf)
            best, best_keys = Batch.concatenate([best, batch]).take(kept), keys[kept]
        yield best
