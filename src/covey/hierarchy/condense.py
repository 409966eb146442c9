"""The condensed tree: the clusters that a spanning tree falls into as its edges are removed.

Edges of one weight go together, so a cluster may split more than two ways, and every minimum
spanning tree of the same points gives the same result. A *height* is an edge's weight.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.compute.integers import uint32, uint64
from covey.compute.kernel import Array, driver, inline, kernel
from covey.compute.partitions import find
from covey.compute.prefetch import prefetch
from covey.compute.summation import add_exactly

CLUSTER = np.dtype(
    [
        ("parent", np.uint32),  # The root is its own.
        ("size", np.float64),  # the mass of its points at birth
        ("birth", np.float64),  # the height at which it splits off; infinite for the root
        ("death", np.float64),  # the height at which it splits or its last points leave
        ("stability", np.float64),  # sum over its points of 1 / height on leaving - 1 / birth
        ("residue", np.float64),  # what rounding took from that sum
    ],
    align=True,
)


class CondensedTree(NamedTuple):
    clusters: Array  # CLUSTER records. The root is first, and parents come before children.
    last_cluster: Array  # by point: the smallest cluster that it belongs to
    exit_height: Array  # by point: the height at which it leaves that cluster
    masses: Array  # by point; empty if each counts as 1


@inline
def mass_of(masses: Array, point: int) -> float:
    return masses[point] if len(masses) else 1.0


@driver
def condense(
    edges: Array, heights: Array, order: Array, masses: Array, min_size: int, max_height: float
) -> CondensedTree:
    """Condense a spanning tree of at least `min_size` >= 2 points.

    `edges` is uint32 (n - 1, 2), and `order` sorts `heights`. A point whose mass is `min_size` or
    more needs an edge to itself as well, at its core distance and before its others in `order`.
    """
    n = len(masses) or len(heights) + 1
    if heights[order[0]] == 0 or max_height < np.inf:
        heights = heights.copy()
    if heights[order[0]] == 0:
        _lift_piles(edges, heights, order, max_height, np.empty(n, np.uint32), np.empty(n))
    if max_height < np.inf:
        _cut(heights, max_height)

    capacity = 2 * (n if len(masses) else n // min_size)
    clusters, last_cluster = np.empty(capacity, CLUSTER), np.empty(n, np.uint32)
    exit_height = np.empty(n)
    work = np.empty(n, np.int32), np.empty((4, capacity), np.uint32), np.empty(capacity)
    tree = CondensedTree(clusters, last_cluster, exit_height, masses)
    count = _condense(edges, heights, order, min_size, masses.copy(), *work, tree)
    return CondensedTree(clusters[:count], last_cluster, exit_height, masses)


@kernel
def _condense(
    edges: Array,
    heights: Array,
    order: Array,
    min_size: int,
    group_masses: Array,
    links: Array,
    merges: Array,
    merge_heights: Array,
    tree: CondensedTree,
) -> int:
    clusters, last_cluster, exit_height, masses = tree
    joined = len(masses) + 1 if len(masses) else min_size
    groups = min_size, joined, group_masses, links
    count = _agglomerate(edges, heights, order, groups, exit_height, merges, merge_heights)
    count = _resolve_ties(count, merges, merge_heights, clusters)
    _place_points(joined, links, merges, clusters, last_cluster, exit_height)
    tally(clusters[:count], last_cluster, exit_height, masses)
    return count


@kernel
def _cut(heights: Array, max_height: float) -> None:
    for edge in range(len(heights)):
        if heights[edge] > max_height:
            heights[edge] = np.inf


@kernel
def _lift_piles(
    edges: Array, heights: Array, order: Array, max_height: float, pile: Array, lifted: Array
) -> None:
    """Raise each pile of points joined at height 0 to half the height at which it meets the rest.

    Otherwise repeated or rounded rows would be infinitely stable and beat every real cluster.
    `order` stays valid, since a pile's edges still come before any other that touches it.
    """
    for point in range(len(pile)):
        pile[point], lifted[point] = point, 0
    for edge in order:
        one, other = find(pile, edges[edge, 0]), find(pile, edges[edge, 1])
        if heights[edge] == 0:
            pile[max(one, other)] = min(one, other)
            continue
        if lifted[one] == 0:
            lifted[one] = heights[edge] / 2
        if lifted[other] == 0:
            lifted[other] = heights[edge] / 2
    for edge in range(len(heights)):
        if heights[edge] == 0:
            heights[edge] = min(lifted[find(pile, edges[edge, 0])], max_height / 2)


# A *merge* is a cluster as it appears when edges are added one at a time: a group that reaches the
# least size, or two merges meeting. These rows of `merges` hold its parent; its union-find link
# towards the newest merge above it; then, once ties are resolved, its cluster and its count of
# children. A point's `links` entry is another point of its small group. For the group's root it is
# minus the count of its points, or from the moment that it joins a merge, minus (`joined` + that
# merge), where `joined` is more than any small group's count.
_PARENT, _NEWEST, _CLUSTER, _CHILDREN = range(4)
_AHEAD = 12


@inline
def _group_root(links: Array, point: int) -> int:
    while links[point] >= 0:  # The smaller group goes under the larger, so paths are short.
        point = uint32(links[point])
    return point


@inline
def _agglomerate(
    edges: Array,
    heights: Array,
    order: Array,
    groups: tuple[int, int, Array, Array],
    exit_height: Array,
    merges: Array,
    merge_heights: Array,
) -> int:
    """Add the edges from lightest to heaviest. Returns the number of merges."""
    min_size, joined, masses, links = groups
    for point in range(len(links)):
        links[point] = -1
    newest, count = merges[_NEWEST], 0
    for index in range(len(order)):
        if index + 2 * _AHEAD < len(order):  # Sorted by height, edges are scattered in memory.
            far, near = order[uint64(index + 2 * _AHEAD)], uint64(order[uint64(index + _AHEAD)])
            prefetch(edges, far)
            prefetch(heights, far)
            prefetch(links, edges[near, 0])
            prefetch(exit_height, edges[near, 0])
        edge = uint64(order[index])
        large, small = _group_root(links, edges[edge, 0]), _group_root(links, edges[edge, 1])
        if links[small] < links[large]:
            large, small = small, large
        large_size, small_size = -links[large], -links[small]
        stays_small = large_size + small_size < min_size
        if len(masses):
            masses[large] += masses[small]
            stays_small = large_size < joined and masses[large] < min_size
        if stays_small:
            links[large], links[small] = -(large_size + small_size), large
            continue
        if large_size < joined:
            links[small] = large  # They are one if the edge is a point's own.
            links[large] = -(joined + count)
            exit_height[large] = heights[edge]
        else:
            merge = find(newest, uint32(large_size - joined))
            if small_size < joined:
                links[small], exit_height[small] = -(joined + merge), heights[edge]
                continue
            other = find(newest, uint32(small_size - joined))
            merges[_PARENT, merge] = merges[_PARENT, other] = newest[merge] = newest[other] = count
        merge_heights[count], newest[count] = heights[edge], count
        count += 1
    return count


@inline
def _resolve_ties(count: int, merges: Array, merge_heights: Array, clusters: Array) -> int:
    """Turn merges into clusters, as if equal edges had been added at once. Returns their count.

    A merge as high as its parent never exists by itself, and dissolves into it. One that is left
    an only child is not a new cluster, but its parent going on.
    """
    parent, cluster, children = merges[_PARENT], merges[_CLUSTER], merges[_CHILDREN]
    lasting = merges[_NEWEST]  # Reused: the merge that each one dissolves into, or itself.
    top = count - 1
    lasting[top], children[top] = top, 0
    for merge in range(top - 1, -1, -1):
        above = lasting[parent[merge]]
        lasts = merge_heights[merge] < merge_heights[above]
        lasting[merge], children[merge] = (merge if lasts else above), 0
        children[above] += lasts

    cluster[top], n_clusters = 0, 1
    clusters[0].parent, clusters[0].birth = 0, np.inf
    for merge in range(top - 1, -1, -1):
        above = lasting[parent[merge]]
        cluster[merge] = cluster[above]
        if lasting[merge] == merge and children[above] > 1:
            born = clusters[n_clusters]
            born.parent, born.birth = cluster[above], merge_heights[above]
            cluster[merge] = n_clusters
            n_clusters += 1
    return n_clusters


@inline
def _leave(cluster: Any, count: float, height: float) -> None:
    cluster.size += count
    cluster.death = min(cluster.death, height)
    cluster.stability, cluster.residue = add_exactly(
        cluster.stability, cluster.residue, count, 1 / height - 1 / cluster.birth
    )


@inline
def _place_points(
    joined: int,
    links: Array,
    merges: Array,
    clusters: Array,
    last_cluster: Array,
    exit_height: Array,
) -> None:
    for point in range(len(links)):
        root = _group_root(links, uint32(point))
        height = exit_height[point] = exit_height[root]
        cluster = merges[_CLUSTER, uint32(-links[root] - joined)]
        if height == clusters[cluster].birth:  # It left in the split that made the cluster.
            cluster = clusters[cluster].parent
        last_cluster[point] = cluster


@kernel
def tally(clusters: Array, last_cluster: Array, exit_height: Array, masses: Array) -> None:
    """From where the points leave, find each cluster's size, death and stability."""
    for index in range(len(clusters)):
        blank = clusters[index]
        blank.size, blank.death, blank.stability, blank.residue = 0.0, np.inf, 0.0, 0.0
    for point in range(len(last_cluster)):
        _leave(clusters[last_cluster[point]], mass_of(masses, point), exit_height[point])
    for index in range(len(clusters) - 1, -1, -1):
        child = clusters[index]
        child.stability += child.residue
        if index:
            _leave(clusters[child.parent], child.size, child.birth)
