"""The nearest point of a lower rank, such as the nearest core point, or denser point."""

import numpy as np

from covey.compute import pool
from covey.compute.integers import int64, uint32
from covey.compute.kernel import Array, inline, kernel
from covey.compute.lanes import (
    WIDTH,
    Lanes,
    Mask,
    any_lane,
    carve,
    get_lane,
    lane_bits,
    load,
    scratch_rows,
    splat,
    where,
)
from covey.neighbors import walk
from covey.neighbors.index import NONE_FOUND
from covey.neighbors.kdtree import NO_NODE, KDTree, node_minima
from covey.neighbors.metrics import box_distances, distances, expand


def nearest_lower_rank(
    tree: KDTree,
    ranks: Array,
    queries: Array,
    query_ranks: Array,
    n_jobs: int | None,
    limit: float = np.inf,
) -> tuple[Array, Array]:
    """`Index.nearest_lower_rank`. On a tie, the point whose coordinates sort first wins."""
    ranks = ranks.view(np.uint8) if ranks.dtype == bool else ranks.astype(np.float64)
    by_rank = ranks, node_minima(tree, ranks), query_ranks.astype(np.float64, copy=False)
    found = np.empty(len(queries), np.int64), np.empty(len(queries))

    def search(first: int, last: int) -> None:
        begin = int(queries.searchsorted(tree.nodes[tree.leaves[first]]["start"])) if first else 0
        work = scratch_rows(tree.points.shape[1] + 1), walk.new_stack(tree)
        _search(first, last, begin, tree, queries, by_rank, limit, *work, found)

    pool.run(search, walk.leaf_chunks(tree), n_jobs, "Nearest points")
    return found


@inline
def _improves(
    dist: Lanes, allowed: Mask, corner: Array, best: Lanes, nearest: Lanes, points: Array
) -> Mask:
    """The lanes in which something at `dist`, with coordinates from `corner` up, may win."""
    wins = allowed & (dist < best)
    ties = lane_bits(allowed & (dist == best))
    for lane in range(WIDTH if ties else 0):
        rival = int64(get_lane(nearest, lane))
        first = rival == NONE_FOUND
        for axis in range(0 if first else len(corner)):
            if corner[axis] != points[rival, axis]:
                first = corner[axis] < points[rival, axis]
                break
        if first:
            wins = wins | (allowed & (dist == best) & (nearest == rival))
    return wins


@kernel
def _search(
    first: int,
    last: int,
    stop: int,
    tree: KDTree,
    positions: Array,
    by_rank: tuple[Array, Array, Array],
    limit: float,
    scratch: Array,
    stack: Array,
    found: tuple[Array, Array],
) -> None:
    """Answer the queries in these leaves. `stop` is the number of queries in earlier ones."""
    metric, points = tree.metric, tree.points
    ranks, node_ranks, query_ranks = by_rank
    queries, spare = carve(scratch, 0, len(metric.axes)), carve(scratch, len(metric.axes), 1)
    for index in range(first, last):
        begin = stop
        while stop < len(positions) and positions[stop] < tree.nodes[tree.leaves[index]].stop:
            stop += 1
        for start in range(begin, stop, WIDTH):
            for lane in range(WIDTH):
                query = min(start + lane, stop - 1)
                walk.place_query(metric, points, positions[query], queries, lane)
                spare[0, lane] = query_ranks[query]
            own, best, nearest = load(spare, 0), splat(np.inf), splat(NONE_FOUND)
            state = walk.begin(stack, tree.leaves[index])
            while True:
                signed, state = walk.pop(tree, stack, state)
                node = uint32(signed)
                if node == NO_NODE:
                    break
                gap = box_distances(metric, queries, tree.boxes, node)
                allowed, corner = (gap < limit) & (node_ranks[node] < own), tree.boxes[node, 0]
                if not any_lane(
                    _improves(expand(metric, gap), allowed, corner, best, nearest, points)
                ):
                    continue
                if tree.nodes[node].left != NO_NODE:
                    state = walk.descend(tree, queries, stack, state, node)
                    continue
                for point in range(tree.nodes[node].start, tree.nodes[node].stop):
                    dist = distances(metric, queries, 0, points, point)
                    allowed, dist = (dist < limit) & (ranks[point] < own), expand(metric, dist)
                    wins = _improves(dist, allowed, points[point], best, nearest, points)
                    best, nearest = where(wins, dist, best), where(wins, point, nearest)
            for lane in range(min(WIDTH, stop - start)):
                found[0][start + lane] = get_lane(nearest, lane)
                found[1][start + lane] = get_lane(best, lane)
