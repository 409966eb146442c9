"""The kd-tree: points reordered so that every node owns a contiguous run of them."""

from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.integers import int64, uint32, uint64
from covey.compute.kernel import Array, inline, kernel
from covey.neighbors.metrics import Metric
from covey.neighbors.splitting import fit_box, most_varied_axis, split

# Siblings are adjacent and the left one is even, so `node ^ 1` is the other.
NO_NODE, ROOT = 0, 1
LEAF_SIZE = 32
NODE = np.dtype([(field, np.uint32) for field in ("start", "stop", "left", "parent", "axis")])

# With fewer coordinates than this, threads do not pay for the extra passes.
_THREADED_SIZE = 32_768
# The top of the tree has a leaf for about every 22 points of its sample.
_LARGEST_SAMPLE = 2048
# This many points go down the top together, so that their steps overlap in time.
_BATCH = 256


class KDTree(NamedTuple):
    """A *position* indexes `points`; a *row* indexes the array the tree was built from."""

    metric: Metric
    points: Array  # (n, d) float64
    rows: Array  # (n,) uint32: the row at each position
    nodes: Array  # NODE records; parents come before children, and a leaf's `left` is NO_NODE
    boxes: Array  # (nodes, 2, d): the least and greatest coordinates in each node
    leaves: Array  # uint32 nodes, in order of position
    depth: int  # No path from the root has more nodes.


def build_tree(points: Array, metric: Metric, n_jobs: int | None = None) -> KDTree:
    """Index a copy of the finite, C-contiguous float64 `points`, n >= 1.

    For many points, a sample gives the top of the tree. Threads sort the points into its leaves,
    and grow a subtree from each.
    """
    n = len(points)
    if points.size < _THREADED_SIZE or n < _LARGEST_SAMPLE:
        return _grown(metric, points.copy(), np.arange(n, dtype=np.uint32))
    size = min(points.size // 256, n // 16, _LARGEST_SAMPLE)
    sample = np.arange(size) * 2_654_435_761 % n  # A fixed stride could follow a pattern of rows.
    top = _grown(metric, points[sample], sample.astype(np.uint32), splits_equal=False)
    ordered, rows, pieces = _sorted_into_leaves(top, points, n_jobs)

    def grow(start: int, stop: int) -> KDTree:
        return _grown(metric, ordered[start:stop], rows[start:stop])

    subtrees = pool.gather(grow, pieces, n_jobs, "Indexing")
    return _grafted(top._replace(points=ordered, rows=rows), subtrees, n_jobs)


def _grown(metric: Metric, points: Array, rows: Array, splits_equal: bool = True) -> KDTree:
    """The tree of `points`, which are reordered in place along with their `rows`."""
    n, dimension = points.shape
    room = n // 8 + 1  # Leaves are seldom so small that they need more.
    while True:
        nodes, boxes = np.empty(2 * room, NODE), np.empty((2 * room, 2, dimension))
        leaves = np.empty(room, np.uint32)
        count, depth = _grow(metric, points, rows, splits_equal, nodes, boxes, leaves)
        if count:
            nodes, boxes = nodes[: 2 * count], boxes[: 2 * count]
            return KDTree(metric, points, rows, nodes, boxes, leaves[:count], depth)
        room = n


@kernel
def _grow(
    metric: Metric,
    points: Array,
    rows: Array,
    splits_equal: bool,
    nodes: Array,
    boxes: Array,
    leaves: Array,
) -> tuple[int, int]:
    """Make the nodes depth first. Returns the number of leaves, or 0 if out of room, and depth."""
    root = nodes[ROOT]
    root.start, root.stop, root.parent = 0, len(points), NO_NODE
    node, n_nodes, n_leaves, level, depth = ROOT, 2, 0, 1, 1
    while node != NO_NODE:
        here = nodes[node]
        start, stop = int64(here.start), int64(here.stop)
        axis = fit_box(metric, points, start, stop, boxes, node)
        if len(metric.axes) > 3 and stop - start > LEAF_SIZE:
            axis = most_varied_axis(metric, points, start, stop, axis)
        here.axis = axis
        low, high = boxes[node, 0, axis], boxes[node, 1, axis]
        if stop - start > LEAF_SIZE and (splits_equal or low < high):
            if n_nodes == len(nodes):
                return 0, 0
            middle = split(metric, points, rows, start, stop, axis, low, high)
            left, right = nodes[n_nodes], nodes[n_nodes + 1]
            left.start, left.stop, left.parent = start, middle, node
            right.start, right.stop, right.parent = middle, stop, node
            here.left = node = n_nodes
            n_nodes += 2
            level += 1
            continue
        here.left, leaves[n_leaves] = NO_NODE, node
        n_leaves += 1
        depth = level if level > depth else depth
        while node & 1 and node != ROOT:  # A right child completes its parent.
            node = int64(nodes[node].parent)
            level -= 1
        node ^= 1
    return n_leaves, depth


def _sorted_into_leaves(
    top: KDTree, points: Array, n_jobs: int | None
) -> tuple[Array, Array, list[pool.Chunk]]:
    """The points in the order of the leaves of `top`, their rows, and each leaf's positions.

    No leaf is empty, since each gets the points of the sample that made it.
    """
    n, chunks = len(points), pool.chunks(len(points), points.size // 4)
    leaf_of, ordered, rows = np.empty(n, np.uint32), np.empty_like(points), np.empty(n, np.uint32)
    # A point at a leaf stays there, since no coordinate passes a cut at NaN.
    lefts, axes, cuts = top.nodes["left"].copy(), top.nodes["axis"].copy(), np.empty(len(top.nodes))
    cuts[ROOT:] = top.boxes[lefts[ROOT:] + 1, 0, axes[ROOT:]]
    lefts[top.leaves], cuts[top.leaves] = top.leaves, np.nan

    def locate(first: int, last: int) -> Array:
        counts = np.zeros(len(top.nodes), np.int64)
        _locate(points[first:last], lefts, axes, cuts, top.depth, leaf_of[first:last], counts)
        return counts

    # Each chunk's counts become the positions at which its points go into each leaf.
    slots = np.array(pool.gather(locate, chunks, n_jobs, "Indexing"))
    counts = slots[:, top.leaves].T
    ends = counts.cumsum().reshape(counts.shape)
    slots[:, top.leaves] = (ends - counts).T
    pieces = list(zip(slots[0, top.leaves].tolist(), ends[:, -1].tolist(), strict=True))

    def move(chunk: int, _: int) -> None:
        _move(*chunks[chunk], top.metric, points, leaf_of, slots[chunk], ordered, rows)

    pool.run(move, pool.blocks(len(chunks), 1), n_jobs)
    return ordered, rows, pieces


@kernel
def _locate(
    points: Array, lefts: Array, axes: Array, cuts: Array, depth: int, leaf_of: Array, counts: Array
) -> None:
    for start in range(0, len(points), _BATCH):
        batch = range(uint64(start), uint64(min(start + _BATCH, len(points))))
        for row in batch:
            leaf_of[row] = ROOT
        for _ in range(depth - 1):
            for row in batch:
                node = leaf_of[row]
                leaf_of[row] = lefts[node] + (points[row, axes[node]] >= cuts[node])
        for row in batch:
            counts[leaf_of[row]] += 1


@kernel
def _move(
    first: int,
    last: int,
    metric: Metric,
    points: Array,
    leaf_of: Array,
    slots: Array,
    ordered: Array,
    rows: Array,
) -> None:
    for row in range(uint64(first), uint64(last)):
        position = uint64(slots[leaf_of[row]])
        slots[leaf_of[row]], rows[position] = position + uint64(1), row
        for axis in range(len(metric.axes)):
            ordered[position, axis] = points[row, axis]


def _grafted(top: KDTree, subtrees: list[KDTree], n_jobs: int | None) -> KDTree:
    """`top`, with one of the subtrees in the place of each of its leaves."""
    sizes = [(len(each.points), len(each.nodes) - 2, len(each.leaves)) for each in subtrees]
    *offsets, (_, n_nodes, n_leaves) = np.cumsum([(0, len(top.nodes), 0), *sizes], axis=0).tolist()
    nodes, boxes = np.empty(n_nodes, NODE), np.empty((n_nodes, *top.boxes.shape[1:]))
    nodes[: len(top.nodes)], leaves = top.nodes, np.empty(n_leaves, np.uint32)

    def graft(piece: int, _: int) -> None:
        own, place = subtrees[piece], (int(top.leaves[piece]), *offsets[piece])
        _graft(own.nodes, own.boxes, own.leaves, place, nodes, boxes, leaves)

    pool.run(graft, pool.blocks(len(subtrees), 1), n_jobs)
    _enclose_children(top.nodes, nodes, boxes)
    depth = top.depth - 1 + max(each.depth for each in subtrees)
    return top._replace(nodes=nodes, boxes=boxes, leaves=leaves, depth=depth)


@kernel
def _graft(
    own_nodes: Array,
    own_boxes: Array,
    own_leaves: Array,
    place: tuple[int, ...],
    nodes: Array,
    boxes: Array,
    leaves: Array,
) -> None:
    """Copy a subtree into the whole tree, where its root becomes the node `stock`."""
    stock, first_point, first_node, first_leaf = place
    for index in range(ROOT, len(own_nodes)):
        own, new = own_nodes[index], _renumbered(index, stock, first_node)
        node = nodes[new]
        node.start, node.stop, node.axis = first_point + own.start, first_point + own.stop, own.axis
        node.left = NO_NODE if own.left == NO_NODE else _renumbered(own.left, stock, first_node)
        if index != ROOT:
            node.parent = _renumbered(own.parent, stock, first_node)
        for axis in range(boxes.shape[2]):
            boxes[new, 0, axis] = own_boxes[index, 0, axis]
            boxes[new, 1, axis] = own_boxes[index, 1, axis]
    for index in range(len(own_leaves)):
        leaves[first_leaf + index] = _renumbered(own_leaves[index], stock, first_node)


@inline
def _renumbered(node: int, stock: int, first_node: int) -> int:
    return uint32(stock if node == ROOT else first_node + node - 2)


@kernel
def _enclose_children(top_nodes: Array, nodes: Array, boxes: Array) -> None:
    """Widen the branches of the top, which so far span only its sample."""
    for node in range(len(top_nodes) - 1, NO_NODE, -1):
        left = top_nodes[node].left
        if left != NO_NODE:
            nodes[node].start, nodes[node].stop = nodes[left].start, nodes[left + 1].stop
            for axis in range(boxes.shape[2]):
                boxes[node, 0, axis] = min(boxes[left, 0, axis], boxes[left + 1, 0, axis])
                boxes[node, 1, axis] = max(boxes[left, 1, axis], boxes[left + 1, 1, axis])


def node_minima(tree: KDTree, values: Array) -> Array:
    """The least of `values`, which go by position, in each node."""
    minima = np.empty(len(tree.nodes))
    _raise_minima(tree.nodes, values, minima)
    return minima


@kernel
def _raise_minima(nodes: Array, values: Array, minima: Array) -> None:
    for node in range(len(nodes) - 1, NO_NODE, -1):
        left = nodes[node].left
        if left != NO_NODE:
            minima[node] = min(minima[left], minima[left + 1])
        else:
            least = values[nodes[node].start]
            for position in range(nodes[node].start, nodes[node].stop):
                least = min(least, values[position])
            minima[node] = least
