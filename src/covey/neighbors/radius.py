"""Radius queries on the kd-tree, and the rules that fold neighbours into one number a point."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.exponential import decay
from covey.compute.kernel import Array, inline, kernel, method
from covey.compute.lanes import (
    WIDTH,
    Lanes,
    Mask,
    any_lane,
    carve,
    load,
    minimum,
    scratch_rows,
    splat,
    store,
    where,
)
from covey.neighbors import walk
from covey.neighbors.index import FoldRule
from covey.neighbors.kdtree import NO_NODE, KDTree
from covey.neighbors.metrics import Metric, distances, square

term = method("term")


class Count(NamedTuple):
    """The number of neighbours, the point itself included."""

    one: float = 1.0

    def term(self, total: Lanes, near: Mask, dist: Lanes, own: Lanes, point: int) -> Lanes:
        return total + where(near, self.one, 0.0)


class WeightSum(NamedTuple):
    """The total weight of the neighbours, the point itself included."""

    weights: Array

    def term(self, total: Lanes, near: Mask, dist: Lanes, own: Lanes, point: int) -> Lanes:
        return total + where(near, self.weights[point], 0.0)


class GaussianSum(NamedTuple):
    """The sum of exp(-distance^2 / width) over the other points, when tags are positions."""

    metric: Metric
    width: float

    def term(self, total: Lanes, near: Mask, dist: Lanes, own: Lanes, point: int) -> Lanes:
        if not any_lane(near):
            return total
        weight = decay(square(self.metric, dist) * (1 / self.width))
        return total + where(near & (own != point), weight, 0.0)


class LeastAbove(NamedTuple):
    """The least reduced distance that is greater than `floor`."""

    floor: float

    def term(self, total: Lanes, near: Mask, dist: Lanes, own: Lanes, point: int) -> Lanes:
        return minimum(total, where(near & (self.floor < dist), dist, np.inf))


def fold_within(
    tree: KDTree,
    limits: float | Array,
    rule: FoldRule,
    n_jobs: int | None,
    start: float = 0.0,
    enough: float = np.nan,
    tags: Array | None = None,
) -> Array:
    """For each position, fold `rule` over the points whose reduced distance is under its limit.

    A point's search may stop once its total reaches `enough`. Equal points share a total.
    """
    totals = np.empty(len(tree.rows))
    each_limit = np.ascontiguousarray(limits, np.float64)
    n, dimension = tree.points.shape

    def search(first: int, last: int) -> None:
        work = scratch_rows(dimension + 2), walk.new_stack(tree)
        _fold(first, last, tree, rule, start, enough, *work, each_limit, tags, totals)

    # The cost of a search grows with the number of neighbours, which this guesses.
    cost = 1 + (n // 1000 if math.isnan(enough) else int(enough) // 32)
    pool.run(search, _keeping_duplicates(tree, walk.leaf_chunks(tree, cost)), n_jobs, "Densities")
    return totals


def _keeping_duplicates(tree: KDTree, chunks: Sequence[pool.Chunk]) -> Sequence[pool.Chunk]:
    """Join the chunks that part equal points, since each chunk would search for them again."""
    if len(chunks) == 1:
        return chunks
    cuts = np.array([first for first, _ in chunks[1:]])
    before, after = tree.boxes[tree.leaves[cuts - 1]], tree.boxes[tree.leaves[cuts]]
    kept = cuts[(before != after).any(axis=(1, 2))]
    return list(pairwise([0, *kept.tolist(), len(tree.leaves)]))


@inline
def _is_one_place(tree: KDTree, one: int, other: int) -> bool:
    same = True
    for axis in range(len(tree.metric.axes)):
        same &= tree.boxes[one, 0, axis] == tree.boxes[other, 1, axis]
        same &= tree.boxes[one, 1, axis] == tree.boxes[other, 0, axis]
    return same


@kernel
def _fold(
    first: int,
    last: int,
    tree: KDTree,
    rule: FoldRule,
    initial: float,
    enough: float,
    scratch: Array,
    stack: Array,
    limits: Array,
    tags: Array | None,
    totals: Array,
) -> None:
    """`limits` holds one limit for each position, or one for all."""
    dimension = len(tree.metric.axes)
    queries, spare = carve(scratch, 0, dimension), carve(scratch, dimension, 2)
    for index in range(first, last):
        home = tree.leaves[index]
        begin, stop = tree.nodes[home].start, tree.nodes[home].stop
        if index > first and _is_one_place(tree, tree.leaves[index - 1], home):
            # Searching for each of many equal points would take time quadratic in their number.
            for position in range(begin, stop):
                totals[position] = totals[begin - 1]
            continue
        for start in range(begin, stop, WIDTH):
            walk.place_queries(tree.metric, tree.points, start, stop, queries)
            for lane in range(WIDTH):
                position = min(start + lane, stop - 1)
                spare[0, lane] = 0 if tags is None else tags[position]
                spare[1, lane] = limits[min(position, len(limits) - 1)]
            own, limit, total = load(spare, 0), load(spare, 1), splat(initial)
            state = walk.begin(stack, home)
            while any_lane(limit != 0):
                leaf, state = walk.next_leaf(tree, queries, limit, stack, state)
                if leaf == NO_NODE:
                    break
                for point in range(tree.nodes[leaf].start, tree.nodes[leaf].stop):
                    dist = distances(tree.metric, queries, 0, tree.points, point)
                    total = term(rule, total, dist < limit, dist, own, point)
                limit = where(enough <= total, 0.0, limit)
            store(spare, 0, total)
            for lane in range(min(WIDTH, stop - start)):
                totals[start + lane] = spare[0, lane]
