"""Several searches as one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from gpufpm.engines.job import Batch, Miner


class Chain(Miner):
    """Miners of disjoint answers, each made when its turn comes."""

    def __init__(self, makers: Sequence[Callable[[], Miner]]) -> None:
        self._makers = makers

    def stream(self) -> Iterator[Batch]:
        for make in self._makers:
            yield from make().stream()

    def count(self) -> dict[int, int]:
        sizes = sum((Counter(make().count()) for make in self._makers), Counter[int]())
        return dict(sorted(sizes.items()))

    def collect(self, limit: int) -> Batch:
        # Each miner's own `collect` may know early that its answer is too large.
        parts: list[Batch] = []
        for make in self._makers:
            parts.append(make().collect(limit - 2 * sum(part.nbytes for part in parts)))
        return Batch.concatenate(parts)
