"""The prefix tree of sequential patterns: which nodes grow, and which are wanted."""

from __future__ import annotations

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.sequences.closure import judge
from gpufpm.sequences.counter import Counter, Extensions, Nodes
from gpufpm.sequences.job import SequenceQuery


class Search:
    """Its nodes have three tags: their `paths`, the `prefix_counts` of the patterns without their
    last events, and the `last_lengths` of those events.
    """

    def __init__(
        self, query: SequenceQuery, ranks: Array, counter: Counter, share: slice = slice(None)
    ) -> None:
        """`ranks` has one for each code. It searches the subtrees of a `share` of them."""
        self.query, self.counter, self._share = query, counter, share
        self.least = max(query.min_count, query.least)
        """The least count of the nodes to come. It may be raised at any time."""
        self._include, self._starts_with, self._ends_with = (
            ranks[list(codes)] for codes in (query.include, query.starts_with, query.ends_with)
        )
        codes = np.argsort(ranks)[len(ranks) - counter.items :]
        self._apart = query.apart and query.apart.take(codes)

    def roots(self) -> tuple[Nodes, Nodes]:
        """As `visit`, for the empty pattern."""
        none, every = np.zeros(1, np.uint32), np.full(1, self.counter.items, np.uint32)
        paths = np.empty((1, 0), np.min_scalar_type(2 * self.counter.items))
        tags = {"paths": paths, "prefix_counts": none, "last_lengths": none}
        empty = Nodes(0, Extensions.of(0, 0, none, 0, None), every, none, tags)
        found = self.counter.roots()
        roots = self._children(empty, found._replace(records=found.records[found.counts > 0]))
        in_share = np.zeros(self.counter.items, bool)
        in_share[self._share] = True
        return self._sorted_out(roots.take(in_share[roots.found.steps // 2]))

    def visit(self, block: Nodes, found: Extensions) -> tuple[Nodes, Nodes]:
        """From a block and its extensions, the patterns that are wanted and those to extend."""
        if not self.query.target.condensed:
            return self._sorted_out(self._children(block, found))
        counts = block.found.counts.astype(np.int64)
        absorbing = self.query.target.absorbing(counts, self.query.min_count)
        is_out = ~self._are_wanted(block)
        is_out[found.parents[found.counts >= absorbing[found.parents]]] = True
        paths = block.tags["paths"]
        tally = self.counter.witnesses(paths, np.where(is_out, -1, counts - absorbing))
        is_absorbed, is_hopeless = judge(tally, paths, self.counter.items, counts, absorbing)
        hopeful = ~is_hopeless[found.parents] & (block.length < self.query.max_len)
        children = self._children(block, found._replace(records=found.records[hopeful]))
        return block.take(~(is_out | is_absorbed)), self._sorted_out(children)[1]

    def _sorted_out(self, nodes: Nodes) -> tuple[Nodes, Nodes]:
        nodes = nodes.take(self._are_promising(nodes))
        nothing = nodes.take(slice(0, 0))
        if self.query.target.condensed:  # a node is judged once its extensions are known
            return nothing, nodes
        growing = nodes if nodes.length < self.query.max_len else nothing
        return nodes.take(self._are_wanted(nodes)), growing

    def _children(self, block: Nodes, found: Extensions) -> Nodes:
        parents, steps = found.parents.astype(np.intp), np.ascontiguousarray(found.steps)
        ranks, joins = steps >> 1, steps & 1
        paths = np.empty((len(steps), block.length + 1), block.tags["paths"].dtype)
        paths[:, :-1] = block.tags["paths"].take(parents, axis=0)
        paths[:, -1] = steps
        inherited = {name: tag.take(parents) for name, tag in block.tags.items() if tag.ndim == 1}
        own = {
            "paths": paths,
            "prefix_counts": np.where(
                joins, inherited["prefix_counts"], block.found.counts[parents]
            ),
            "last_lengths": inherited["last_lengths"] * joins + 1,
        }
        # What often follows a pattern also follows its parent, unless that is too long ago.
        bounds = block.later
        if self.query.max_gap is None:
            np.maximum.at(bounds := np.zeros_like(bounds), parents, ranks + 1)
        has_room = own["last_lengths"] < (self.query.max_event_len if self.counter.has_sets else 1)
        joint = ranks * has_room
        return Nodes(block.length + 1, found, bounds.take(parents), joint, inherited | own)

    def _are_promising(self, nodes: Nodes) -> Array:
        """Whether each, or some longer pattern that starts with it, can be wanted."""
        paths, flags = nodes.tags["paths"], nodes.found.counts >= self.least
        if not self.query.repeats:
            flags &= (paths[:, :-1] >> 1 != paths[:, -1:] >> 1).all(axis=1)
        if self._apart:
            related = self._apart.overlap(paths[:, :-1] >> 1, paths[:, -1:] >> 1)
            flags &= ~(related & _in_last_event(nodes)[:, :-1]).any(axis=1)
        if len(self._include) > (free := self.query.max_len - nodes.length):
            flags &= _lacking(self._include, paths) <= free
        if len(self._starts_with):
            lacking = _lacking(self._starts_with, paths, _in_first_event(paths))
            to_come = self._starts_with < paths[:, -1:] >> 1
            can_join = to_come.sum(axis=1) * (nodes.tags["last_lengths"] == nodes.length)
            flags &= lacking <= can_join
        return flags

    def _are_wanted(self, nodes: Nodes) -> Array:
        paths, flags = nodes.tags["paths"], np.full(len(nodes), nodes.length >= self.query.min_len)
        if len(self._include):
            flags &= _lacking(self._include, paths) == 0
        if len(self._starts_with):
            flags &= _lacking(self._starts_with, paths, _in_first_event(paths)) == 0
        if len(self._ends_with):
            flags &= _lacking(self._ends_with, paths, _in_last_event(nodes)) == 0
        return flags


def _in_first_event(paths: Array) -> Array:
    flags: Array = (paths % 2 == 0).cumsum(axis=1) == 1
    return flags


def _in_last_event(nodes: Nodes) -> Array:
    return np.arange(nodes.length, 0, -1) <= nodes.tags["last_lengths"][:, None]


def _lacking(ranks: Array, paths: Array, where: Array | bool = True) -> Array:
    """For each path, how many of the ranks are at none of these places."""
    held = (((paths >> 1 == rank) & where).any(axis=1) for rank in ranks.tolist())
    lacking: Array = len(ranks) - sum(held, np.zeros(len(paths), np.int64))
    return lacking
