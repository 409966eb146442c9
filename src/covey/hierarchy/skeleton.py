"""Condensing a large spanning tree on many threads.

Most edges decide nothing about the clusters. They either join points into a group that is still too
small to be one, or attach such a group to a component that is already large enough. Threads remove
those edges from separate blocks of points. What is left is the *skeleton*: a tree a tenth the size,
whose *nodes* are the small groups. It is condensed as usual, and every point follows its node.
"""

from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.integers import uint32, uint64
from covey.compute.kernel import Array, Record, inline, kernel
from covey.compute.ordering import any_order
from covey.compute.partitions import find
from covey.hierarchy.condense import CondensedTree, adjusted_heights, condense, tally

# Smaller trees fit in the processor's cache, and are condensed directly.
FEWEST_POINTS = 24_000
# Small blocks have many edges between them, and large ones do not fit in the cache.
_SMALLEST_BLOCK, _LARGEST_BLOCK = 8192, 65_536
_NO_NODE = uint32(2**32 - 1)
_GROUP = np.dtype(
    [
        ("size", np.uint32),  # the number of its points
        ("node", np.uint32),  # its own node, or the one that it is attached to, or _NO_NODE so far
        ("anchor", np.uint32),  # the index of its anchor, once it has a node
    ]
)
# A group's *anchor* is its own node at height 0, or the node and height at which it is attached.
_ANCHOR = np.dtype([("height", np.float64), ("node", np.uint32), ("cluster", np.uint32)])


class _Skeleton(NamedTuple):
    edges: Array  # uint32 nodes
    heights: Array
    masses: Array  # by node: the points of its own group


def condense_in_blocks(
    edges: Array, heights: Array, min_size: int, max_height: float, n_jobs: int | None
) -> CondensedTree:
    """`condense` for points without masses. It is quickest if edge i is near point i."""
    n, heights = len(heights) + 1, adjusted_heights(edges, heights, heights.min(), max_height)
    blocks = pool.blocks(n, block_size := min(max(n // 48, _SMALLEST_BLOCK), _LARGEST_BLOCK))
    anchors, anchor_of, is_pinned = np.empty(n, _ANCHOR), np.empty(n, np.uint32), np.zeros(n, bool)
    n_anchors: dict[int, int] = {}

    def pin(start: int, stop: int) -> Array:
        found = np.empty(stop - start, np.int64)
        return found[: _pin(start, stop, edges, is_pinned, found)].copy()

    def reduce(start: int, stop: int) -> _Skeleton:
        size, own = stop - start, heights[start:stop]
        part = _Skeleton(np.empty((size, 2), np.uint32), np.empty(size), np.empty(size))
        given = edges[start:stop], own, any_order(own, 1), is_pinned[start:stop]
        work = np.empty(size, np.uint32), np.empty(size, _GROUP), np.empty(size)
        found = anchors[start:stop], anchor_of[start:stop]
        n_edges, n_nodes, n_anchors[start] = _reduce(start, min_size, *given, *work, part, *found)
        counts = n_edges, n_edges, n_nodes
        return _Skeleton(*(array[:count].copy() for array, count in zip(part, counts, strict=True)))

    crossing = np.concatenate(pool.gather(pin, blocks, n_jobs))
    parts = pool.gather(reduce, blocks, n_jobs, "Condensing")
    first_nodes = np.cumsum([0, *(len(part.masses) for part in parts[:-1])]).astype(np.uint32)
    ends = edges.take(crossing, axis=0)
    blocks_of_ends = ends // block_size
    nodes = anchors["node"][blocks_of_ends * block_size + anchor_of[ends]]
    between = _Skeleton(first_nodes[blocks_of_ends] + nodes, heights[crossing], heights[:0])
    for part, first_node in zip(parts, first_nodes, strict=True):
        part.edges[:] += first_node
    skeleton = _Skeleton(*map(np.concatenate, zip(*parts, between, strict=True)))
    order = any_order(skeleton.heights, n_jobs)
    small = condense(skeleton.edges, skeleton.heights, order, skeleton.masses, min_size, np.inf)
    jumps = np.empty((len(small.clusters), 2), np.uint32)
    _choose_jumps(small.clusters, jumps)

    tree = CondensedTree(small.clusters.copy(), anchor_of, np.empty(n), np.empty(0))

    def follow(start: int, stop: int) -> None:
        nodes = slice(first_nodes[start // block_size], None)
        given = (
            small.last_cluster[nodes],
            small.exit_height[nodes],
            anchors[start:][: n_anchors[start]],
        )
        _follow(small.clusters, jumps, *given, anchor_of[start:stop], tree.exit_height[start:stop])

    pool.run(follow, blocks, n_jobs)
    tally(*tree)
    return tree


@kernel
def _pin(start: int, stop: int, edges: Array, is_pinned: Array, crossing: Array) -> int:
    """List a block's edges that have an end outside it, and pin both of their ends."""
    count = 0
    for edge in range(start, min(stop, len(edges))):
        one, other = edges[edge, 0], edges[edge, 1]
        if min(one, other) < start or max(one, other) >= stop:
            is_pinned[one], is_pinned[other], crossing[count] = True, True, edge
            count += 1
    return count


@kernel
def _reduce(
    start: int,
    min_size: int,
    edges: Array,
    heights: Array,
    order: Array,
    is_pinned: Array,
    parent: Array,
    groups: Array,
    reach: Array,
    skeleton: _Skeleton,
    anchors: Array,
    anchor_of: Array,
) -> tuple[int, int, int]:
    """Add a block's own edges, lightest first. Returns the counts of edges, nodes and anchors.

    A group without a node is a whole component, so it is known to be small. A pinned point is a
    node from the start, since its component may reach outside the block. A node's `reach` is a
    lower bound on the size of its component.
    """
    n_edges, n_nodes, n_anchors, size = 0, 0, 0, uint32(len(parent))
    for point in range(size):
        parent[point], group = point, groups[point]
        group.size, group.node = 1, _NO_NODE
        if is_pinned[point]:
            skeleton.masses[n_nodes] = reach[n_nodes] = 1
            n_nodes, n_anchors = n_nodes + 1, _anchor(group, n_nodes, 0.0, anchors, n_anchors)
    for index in range(len(order)):
        edge = uint64(order[index])
        one, other = uint32(edges[edge, 0] - start), uint32(edges[edge, 1] - start)
        if max(one, other) >= size:  # An end before the block has wrapped around.
            continue
        one, other = find(parent, one), find(parent, other)
        if groups[one].node > groups[other].node:  # If either has no node, then `other` has none.
            one, other = other, one
        first, second = groups[one], groups[other]
        if first.node == _NO_NODE and first.size + second.size < min_size:
            parent[other], first.size = one, first.size + second.size
        elif first.node < second.node == _NO_NODE and reach[first.node] >= min_size:
            n_anchors = _anchor(second, first.node, heights[edge], anchors, n_anchors)
        else:
            for group in first, second:
                if group.node == _NO_NODE:
                    n_anchors = _anchor(group, n_nodes, 0.0, anchors, n_anchors)
                    skeleton.masses[n_nodes] = reach[n_nodes] = group.size
                    n_nodes += 1
            reach[first.node] = reach[second.node] = reach[first.node] + reach[second.node]
            skeleton.edges[n_edges, 0], skeleton.edges[n_edges, 1] = first.node, second.node
            skeleton.heights[n_edges] = heights[edge]
            n_edges += 1
    for point in range(size):
        anchor_of[point] = groups[find(parent, uint32(point))].anchor
    return n_edges, n_nodes, n_anchors


@inline
def _anchor(group: Record, node: int, height: float, anchors: Array, count: int) -> int:
    """Give a group the next anchor. Returns the new count of anchors."""
    group.node, group.anchor, anchor = node, count, anchors[uint64(count)]
    anchor.node, anchor.height = node, height
    return count + 1


@kernel
def _choose_jumps(clusters: Array, jumps: Array) -> None:
    """Give each cluster a far ancestor, and its own depth, so that a climb takes log time.

    These are Myers' skew-binary jump pointers: two jumps of equal length make a longer one.
    """
    jumps[0, 0], jumps[0, 1] = 0, 0
    for cluster in range(1, len(clusters)):
        parent = clusters[cluster].parent
        near = jumps[parent, 0]
        far = jumps[near, 0]
        are_equal = jumps[parent, 1] - jumps[near, 1] == jumps[near, 1] - jumps[far, 1]
        jumps[cluster, 0], jumps[cluster, 1] = far if are_equal else parent, jumps[parent, 1] + 1


@kernel
def _follow(
    clusters: Array,
    jumps: Array,
    node_cluster: Array,
    node_height: Array,
    anchors: Array,
    places: Array,
    exit_height: Array,
) -> None:
    """Turn each of `places` from a point's anchor into its last cluster, and give its exit height.

    A node's anchors come in rising order, so each climb goes on from where the last one ended.
    """
    for index in range(len(anchors)):
        anchor = anchors[index]
        node = anchor.node
        anchor.height = max(anchor.height, node_height[node])
        anchor.cluster = node_cluster[node] = _holder(
            clusters, jumps, node_cluster[node], anchor.height
        )
    for point in range(len(places)):
        anchor = anchors[places[point]]
        places[point], exit_height[point] = anchor.cluster, anchor.height


@inline
def _holder(clusters: Array, jumps: Array, cluster: int, height: float) -> int:
    """The smallest cluster at or above this one that split off at more than `height`."""
    while clusters[cluster].birth <= height and cluster != 0:
        far = jumps[cluster, 0]
        cluster = far if clusters[far].birth <= height else clusters[cluster].parent
    return cluster
