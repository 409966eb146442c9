"""Connected components of chosen points, where points within a radius of each other connect."""

import numpy as np

from covey.compute import pool
from covey.compute.integers import int64, uint32
from covey.compute.kernel import Array, inline, kernel
from covey.compute.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    carve,
    first_lane,
    get_lane,
    load,
    scratch_rows,
    splat,
    where,
)
from covey.compute.partitions import find, flatten_range
from covey.neighbors import walk
from covey.neighbors.kdtree import NO_NODE, ROOT, KDTree
from covey.neighbors.metrics import box_distances, distances, fold

# A node's representative is a point that is known to be connected to all the chosen points in it.
# It is _MIXED until there is one, and _EMPTY if the node holds no chosen point.
_MIXED, _EMPTY = -1, -2


def components_within(tree: KDTree, chosen: Array, limit: float, n_jobs: int | None) -> Array:
    """For each position, a position that names its component. `limit` is reduced and exclusive.

    Threads first connect separate subtrees, each on its own. One thread then joins those up.
    """
    n, dimension = tree.points.shape
    parent, representative = np.empty(n, np.uint32), np.full(len(tree.nodes), _MIXED, np.int32)
    pieces = min(len(walk.leaf_chunks(tree)), 40)
    tops, bounds = [ROOT], [0, len(tree.leaves)]
    if pieces > 1:
        tops = _subtrees(tree, n // pieces)
        starts = tree.nodes["start"][tree.leaves].searchsorted(tree.nodes["start"][tops])
        bounds = [*starts.tolist(), len(tree.leaves)]

    def connect(piece: int, inside: bool) -> None:
        work = scratch_rows(dimension + 1), walk.new_stack(tree)
        leaves = tree.leaves[bounds[piece] : bounds[piece + 1]]
        _connect(tree, leaves, tops[piece], inside, chosen, limit, *work, parent, representative)

    each = [(piece, piece + 1) for piece in range(len(tops))]
    pool.run(lambda piece, _: connect(piece, True), each, n_jobs, "Connecting")
    for piece in range(1, len(tops)):
        connect(piece, False)
    pool.run(lambda first, last: flatten_range(first, last, parent), pool.chunks(n, n // 8), n_jobs)
    return parent


def _subtrees(tree: KDTree, size: int) -> list[int]:
    """The highest nodes that are leaves or hold at most `size` points, in order of position."""
    tops, stack = [], [ROOT]
    while stack:
        start, stop, left, *_ = tree.nodes.item(node := stack.pop())
        if left == NO_NODE or stop - start <= size:
            tops.append(node)
        else:
            stack += [left + 1, left]
    return tops


@kernel
def _connect(
    tree: KDTree,
    leaves: Array,
    top: int,
    inside: bool,
    chosen: Array,
    limit: float,
    scratch: Array,
    stack: Array,
    parent: Array,
    representative: Array,
) -> None:
    """Connect these leaves under `top` to earlier points: those `inside` it, or those outside."""
    metric = tree.metric
    queries, spare = carve(scratch, 0, len(metric.axes)), carve(scratch, len(metric.axes), 1)
    for point in range(tree.nodes[top].start, tree.nodes[top].stop if inside else uint32(0)):
        parent[point] = point
    for home in leaves:
        if not inside and _is_sheltered(tree, home, top, limit):
            continue
        begin, stop = tree.nodes[home].start, tree.nodes[home].stop
        for start in range(begin, stop, WIDTH):
            walk.place_queries(metric, tree.points, start, stop, queries)
            for lane in range(WIDTH):
                query = uint32(min(start + lane, stop - 1))
                spare[0, lane] = int64(find(parent, query)) if chosen[query] else _EMPTY
            roots = load(spare, 0)
            active = roots != _EMPTY
            state = walk.begin(stack, home) if inside else (0, top)
            while any_lane(active) and not (inside and state[0] == 0 and state[1] == top):
                signed, state = walk.pop(tree, stack, state)
                node = uint32(signed)
                if node == NO_NODE:
                    break
                if tree.nodes[node].start > begin or representative[node] == _EMPTY:
                    continue
                wanted = active & (box_distances(metric, queries, tree.boxes, node) < limit)
                if representative[node] != _MIXED:
                    wanted = wanted & (roots != find(parent, uint32(representative[node])))
                if not any_lane(wanted):
                    continue
                left = tree.nodes[node].left
                if left != NO_NODE:
                    representative[node] = _joint_representative(
                        parent, representative[left], representative[left + 1]
                    )
                    state = walk.descend(tree, queries, stack, state, node)
                    continue
                roots = _join_leaf(tree, node, queries, roots, chosen, limit, parent)
                if representative[node] == _MIXED and node != home:
                    representative[node] = _leaf_representative(tree, node, chosen, parent)
        representative[home] = _leaf_representative(tree, home, chosen, parent)
        above = int64(home)
        while above & 1 and above != (top if inside else ROOT):  # A right child ends its parent.
            joint = _joint_representative(parent, representative[above - 1], representative[above])
            above = int64(tree.nodes[above].parent)
            representative[above] = joint


@inline
def _is_sheltered(tree: KDTree, leaf: int, top: int, limit: float) -> bool:
    """Whether a leaf is out of reach of all the points before `top`, an ancestor of it.

    Some cut put each of those points on its low side, so it is no higher on that axis than any
    point under `top`.
    """
    is_sheltered = True
    for axis in range(len(tree.metric.axes)):
        depth = splat(tree.boxes[leaf, 0, axis] - tree.boxes[top, 0, axis])
        is_sheltered &= get_lane(fold(tree.metric, splat(0), depth), 0) >= limit
    return is_sheltered


@inline
def _join_leaf(
    tree: KDTree,
    leaf: int,
    queries: Array,
    roots: Lanes,
    chosen: Array,
    limit: float,
    parent: Array,
) -> Lanes:
    """Join the queries to the leaf's points that are near them. Returns their new roots."""
    for point in range(tree.nodes[leaf].start, tree.nodes[leaf].stop):
        near = distances(tree.metric, queries, 0, tree.points, point) < limit
        near = near & (roots != _EMPTY) & (roots != parent[point])
        if any_lane(near) & chosen[point]:
            root = parent[point] = find(parent, uint32(point))
            while any_lane(near & (roots != root)):
                other = uint32(get_lane(roots, first_lane(near & (roots != root))))
                root, absorbed = min(root, other), max(root, other)
                parent[absorbed] = root
                roots = where(roots == absorbed, root, roots)
    return roots


@inline
def _joint_representative(parent: Array, one: int, other: int) -> int:
    if one == _EMPTY or other == _EMPTY:
        return max(one, other)
    if min(one, other) == _MIXED or find(parent, uint32(one)) != find(parent, uint32(other)):
        return _MIXED
    return one


@inline
def _leaf_representative(tree: KDTree, leaf: int, chosen: Array, parent: Array) -> int:
    representative = _EMPTY
    for point in range(tree.nodes[leaf].start, tree.nodes[leaf].stop):
        if chosen[point]:
            root = parent[point] = find(parent, uint32(point))
            if representative != _EMPTY and representative != root:
                return _MIXED
            representative = int64(root)
    return representative
