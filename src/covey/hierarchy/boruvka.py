"""Boruvka's algorithm on the kd-tree. Each round adds every component's lightest outgoing edge."""

import math

import numpy as np

from covey.compute import pool, progress
from covey.compute.integers import int64, uint32
from covey.compute.kernel import Array, inline, kernel
from covey.compute.lanes import (
    WIDTH,
    any_lane,
    carve,
    load,
    maximum,
    minimum,
    scratch_rows,
    splat,
    store,
    where,
)
from covey.compute.partitions import find
from covey.hierarchy.forest import (
    NO_POINT,
    RESTING,
    Forest,
    merge,
    new_forest,
    refresh_branches,
    refresh_leaves,
)
from covey.neighbors import walk
from covey.neighbors.kdtree import LEAF_SIZE, NO_NODE, KDTree
from covey.neighbors.metrics import box_distances, distances

# Scratch rows that describe the eight queries, after their coordinates.
_POINT, _COMPONENT, _LOWER_BOUND, _UPPER_BOUND, _WEIGHT, _CANDIDATE, _PRUNED_BOUND, _FIELDS = range(
    8
)
# A chunk caches the upper bounds of this many components. Nearby components have close numbers.
_CACHED_BOUNDS = 512
_FEW_COMPONENTS = 50


def boruvka(tree: KDTree, core: Array, n_jobs: int | None = None) -> tuple[Array, Array]:
    """Minimum spanning tree under mutual reachability: uint32 edges and reduced weights."""
    n, dimension = tree.points.shape
    forest = new_forest(tree)
    # Each chunk finds its bounds afresh, so there are fewer than usual.
    usual = min(max(n // 12_000, 24), 128)
    chunks = pool.chunks(len(tree.leaves), n * dimension**2, usual)
    refresh_chunks = pool.chunks(len(tree.leaves), n // 2, usual)

    def seed(first: int, last: int) -> Array:
        roots, scratch = room_for_points(first, last), scratch_rows(dimension + _FIELDS)
        return roots[: _seed(first, last, tree, core, forest, scratch, roots)]

    def room_for_points(first: int, last: int) -> Array:
        return np.empty((last - first) * LEAF_SIZE, np.uint32)

    def refresh(first: int, last: int) -> Array:
        offers = room_for_points(first, last)
        return offers[: refresh_leaves(first, last, tree, forest, offers)]

    def search(first: int, last: int) -> Array:
        scratch, bounds = scratch_rows(dimension + _FIELDS), np.empty((_CACHED_BOUNDS, 2))
        stack, offers = walk.new_stack(tree), room_for_points(first, last)
        return offers[: _search(first, last, tree, core, forest, scratch, stack, bounds, offers)]

    active = np.concatenate(pool.gather(seed, chunks, n_jobs))
    while len(active) > 1:
        progress.report("Spanning tree", 1 - math.log(len(active), n))
        offers = np.concatenate(pool.gather(refresh, refresh_chunks, n_jobs))
        refresh_branches(tree.nodes, forest, offers)
        if len(active) < _FEW_COMPONENTS and len(chunks) > 1:
            # The largest component would search longest, and the others will find it anyway.
            sample = forest.component[:: n // 64 + 1].tolist()
            forest.weights[max(active.tolist(), key=sample.count)] = RESTING
        count = merge(forest, np.concatenate(pool.gather(search, chunks, n_jobs)), active)
        if count == len(active):  # The components left are infinitely far apart.
            forest.edges[active, 0], forest.edges[active, 1] = active, active[0]
            break
        active = active[:count]

    # The last component took no edge, which leaves one slot to close.
    forest.edges[active[0]], forest.weights[active[0]] = forest.edges[-1], forest.weights[-1]
    return forest.edges[:-1], forest.weights[:-1]


@kernel
def _seed(
    first: int, last: int, tree: KDTree, core: Array, forest: Forest, scratch: Array, roots: Array
) -> int:
    """Start the forest with the edges that can be found within each leaf.

    No edge of a point is lighter than its core distance, so a denser point within that distance
    gives it a lightest edge. Going to the densest one, the first of equals, can close no cycle.
    The components are listed in `roots`, and their count is returned.
    """
    dimension, count = len(tree.metric.axes), 0
    queries, fields = carve(scratch, 0, dimension), carve(scratch, dimension, _FIELDS)
    for index in range(first, last):
        leaf = tree.nodes[tree.leaves[index]]
        for start in range(leaf.start, leaf.stop, WIDTH):
            walk.place_queries(tree.metric, tree.points, start, leaf.stop, queries)
            for lane in range(WIDTH):
                fields[_LOWER_BOUND, lane] = core[min(start + lane, leaf.stop - 1)]
            radius, densest, target = load(fields, _LOWER_BOUND), splat(np.inf), splat(-1)
            for other in range(leaf.start, leaf.stop):
                near = distances(tree.metric, queries, 0, tree.points, other) <= radius
                offer = where(near, core[other], np.inf)
                target = where(offer < densest, other, target)
                densest = minimum(offer, densest)
            store(fields, _CANDIDATE, target)
            for lane in range(min(WIDTH, leaf.stop - start)):
                point = uint32(start + lane)
                chosen = uint32(fields[_CANDIDATE, lane]) if core[point] < np.inf else point
                forest.component[point], forest.lower_bound[point] = chosen, core[point]
                forest.candidate[point] = NO_POINT
                forest.edges[point, 0], forest.edges[point, 1] = point, chosen
                forest.weights[point] = np.inf if chosen == point else core[point]
        for member in range(leaf.start, leaf.stop):
            forest.component[member] = find(forest.component, uint32(member))
            roots[count] = member
            count += forest.component[member] == member
    return count


@kernel
def _search(
    first: int,
    last: int,
    tree: KDTree,
    core: Array,
    forest: Forest,
    scratch: Array,
    stack: Array,
    bounds: Array,
    offers: Array,
) -> int:
    """Give a candidate to each point of these leaves that may hold its component's lightest edge.

    An edge found lowers the bound on its component within this chunk only. Threads that shared
    their bounds would choose among equal edges by timing. The points that lowered a bound are
    listed in `offers`, and their count is returned.
    """
    dimension, n_offers = len(tree.metric.axes), 0
    queries, fields = carve(scratch, 0, dimension), carve(scratch, dimension, _FIELDS)
    for slot in range(_CACHED_BOUNDS):
        bounds[slot, 0] = -1
    for index in range(first, last):
        leaf = tree.leaves[index]
        shared = forest.node_component[leaf]
        if shared != NO_POINT and forest.node_lower_bound[leaf] >= _upper_bound(
            forest, bounds, shared
        ):
            continue
        point, stop = int64(tree.nodes[leaf].start), tree.nodes[leaf].stop
        while point < stop:
            count = 0
            while point < stop and count < WIDTH:
                component = forest.component[point]
                bound = _upper_bound(forest, bounds, component)
                fields[_POINT, count], fields[_UPPER_BOUND, count] = point, bound
                count += (forest.lower_bound[point] < bound) & (forest.candidate[point] == NO_POINT)
                point += 1
            if count == 0:
                break
            for lane in range(WIDTH):
                query = uint32(fields[_POINT, lane if lane < count else 0])
                walk.place_query(tree.metric, tree.points, query, queries, lane)
                fields[_COMPONENT, lane] = forest.component[query]
                fields[_LOWER_BOUND, lane] = forest.lower_bound[query]
                fields[_UPPER_BOUND, lane] = fields[_UPPER_BOUND, lane if lane < count else 0]
            _walk_outwards(tree, core, forest, leaf, queries, fields, stack)
            for lane in range(count):
                offers[n_offers] = fields[_POINT, lane]
                n_offers += _record(forest, fields, lane, bounds)
    return n_offers


@inline
def _upper_bound(forest: Forest, bounds: Array, component: int) -> float:
    """The weight of the lightest outgoing edge that this chunk knows for `component`."""
    slot = uint32(component % _CACHED_BOUNDS)
    remembered, known = bounds[slot, 1], forest.weights[component]
    return remembered if bounds[slot, 0] == component else known


@inline
def _walk_outwards(
    tree: KDTree,
    core: Array,
    forest: Forest,
    home: int,
    queries: Array,
    fields: Array,
    stack: Array,
) -> None:
    """For each query find the lightest outgoing edge, unless none is under its bound.

    Also gives `_PRUNED_BOUND`, a lower bound on the edges into the nodes that were passed over.
    """
    own, lower_bound, limit = (
        load(fields, _COMPONENT),
        load(fields, _LOWER_BOUND),
        load(fields, _UPPER_BOUND),
    )
    weight, candidate, pruned_bound = splat(np.inf), splat(0), splat(np.inf)
    state = walk.begin(stack, home)
    while True:
        signed, state = walk.pop(tree, stack, state)
        node = uint32(signed)
        if node == NO_NODE:
            break
        outside = own != forest.node_component[node]
        if not any_lane(outside):
            continue
        # An edge into the node is outgoing at that end too, so the node's lower bound holds.
        gap = box_distances(tree.metric, queries, tree.boxes, node)
        gap = where(outside, maximum(gap, forest.node_lower_bound[node]), np.inf)
        if not any_lane(gap < limit):
            pruned_bound = minimum(pruned_bound, gap)
        elif tree.nodes[node].left != NO_NODE:
            state = walk.descend(tree, queries, stack, state, node)
        else:
            for other in range(tree.nodes[node].start, tree.nodes[node].stop):
                offer = maximum(distances(tree.metric, queries, 0, tree.points, other), core[other])
                offer = where(own != forest.component[other], offer, np.inf)
                candidate = where(offer < weight, other, candidate)
                weight = minimum(offer, weight)
            # A query that has reached its lower bound can find nothing lighter.
            limit = where(weight <= lower_bound, -1, minimum(limit, weight))
    store(fields, _WEIGHT, maximum(weight, lower_bound))
    store(fields, _CANDIDATE, candidate)
    store(fields, _PRUNED_BOUND, maximum(pruned_bound, lower_bound))


@inline
def _record(forest: Forest, fields: Array, lane: int, bounds: Array) -> bool:
    """Store the lower bound that the walk proved, and the edge if no pruned node could beat it.

    Returns whether that edge is the lightest that this chunk knows for its component.
    """
    point, weight = uint32(fields[_POINT, lane]), fields[_WEIGHT, lane]
    component = forest.component[point]
    settled = (weight <= fields[_PRUNED_BOUND, lane]) & (weight < np.inf)
    forest.lower_bound[point] = min(weight, fields[_PRUNED_BOUND, lane])
    forest.candidate[point] = uint32(fields[_CANDIDATE, lane]) if settled else NO_POINT
    slot = uint32(component % _CACHED_BOUNDS)
    known = _upper_bound(forest, bounds, component)
    is_lightest = settled & (weight < known)
    bounds[slot, 0], bounds[slot, 1] = component, weight if is_lightest else known
    return is_lightest
