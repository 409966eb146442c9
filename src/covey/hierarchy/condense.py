"""The condensed tree: the clusters that a spanning tree falls into as its edges are removed.

Edges of one weight go together, so a cluster may split more than two ways, and every minimum
spanning tree of the same points gives the same result. A *height* is an edge's weight.
"""

from typing import NamedTuple

import numpy as np

from covey.compute.integers import uint32, uint64
from covey.compute.kernel import Array, Record, driver, inline, kernel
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
    heights = adjusted_heights(edges, heights, heights[order[0]], max_height)
    capacity = 2 * (n if len(masses) else n // min_size)
    clusters, last_cluster = np.empty(capacity, CLUSTER), np.empty(n, np.uint32)
    exit_height = np.empty(n)
    work = masses.copy(), np.empty(n, np.int32), np.empty(capacity, _MERGE)
    # Numba takes a plain tuple in half the time of a named one.
    tree = clusters, last_cluster, exit_height, masses
    count = _condense(edges, heights, order, min_size, work, tree)
    return CondensedTree(clusters[:count], last_cluster, exit_height, masses)


@driver
def adjusted_heights(edges: Array, heights: Array, least: float, max_height: float) -> Array:
    """The heights with duplicates lifted from 0, and infinity above `max_height`."""
    if least > 0 and max_height == np.inf:
        return heights
    adjusted, n = np.empty(len(heights)), len(heights) + 1 if least == 0 else 0
    _adjust(edges, heights, max_height, np.empty(n, np.uint32), np.empty(n), adjusted)
    return adjusted


@kernel
def _condense(
    edges: Array,
    heights: Array,
    order: Array,
    min_size: int,
    work: tuple[Array, Array, Array],
    tree: tuple[Array, Array, Array, Array],
) -> int:
    (group_masses, links, merges), (clusters, last_cluster, exit_height, masses) = work, tree
    groups = _Groups(links, group_masses, min_size, len(masses) + 1 if len(masses) else min_size)
    count = _agglomerate(edges, heights, order, groups, exit_height, merges)
    count = _resolve_ties(count, merges, clusters)
    _place_points(groups, merges, clusters, last_cluster, exit_height)
    tally(clusters[:count], last_cluster, exit_height, masses)
    return count


@kernel
def _adjust(
    edges: Array, heights: Array, max_height: float, group: Array, lightest: Array, adjusted: Array
) -> None:
    """Raise the edges within each group of duplicates, from 0 to half the group's lightest edge.

    Otherwise repeated or rounded rows would be infinitely stable and beat every real cluster. An
    order of the edges stays valid, since a group's still come before any other that touches it.
    `group` and `lightest` are scratch space, which is empty if there are no duplicates.
    """
    for point in range(len(group)):
        group[point], lightest[point] = point, 0
    for edge in range(len(heights) if len(group) else 0):
        if heights[edge] == 0:
            one, other = find(group, edges[edge, 0]), find(group, edges[edge, 1])
            group[max(one, other)] = min(one, other)
    for edge in range(len(heights) if len(group) else 0):
        for end in range(2 if heights[edge] else 0):
            root = find(group, edges[edge, end])
            lightest[root] = min(lightest[root] or np.inf, heights[edge])
    for edge in range(len(heights)):
        adjusted[edge] = heights[edge] if heights[edge] <= max_height else np.inf
        if heights[edge] == 0:
            adjusted[edge] = min(lightest[find(group, edges[edge, 0])], max_height) / 2


# A *merge* is a cluster as it appears when edges are added one at a time. It is either a group of
# points that reaches the minimum size, or two merges that meet.
_MERGE = np.dtype(
    [
        ("height", np.float64),
        ("parent", np.uint32),
        ("newest", np.uint32),  # a union-find link towards the newest merge above it
        ("lasting", np.uint32),  # the merge that it dissolves into because of ties, or itself
        ("cluster", np.uint32),
        ("n_children", np.uint32),
    ],
    align=True,
)
_PREFETCH_DISTANCE = 12


class _Groups(NamedTuple):
    """A union-find forest of the points, whose groups each stay under the minimum size.

    It is read in random order, so all that is known of a point is packed into one `links` entry.
    An entry of 0 or more is another point of the group. A root's entry is minus the group's
    *rank*. The rank is the count of its points, until `_attach` records a merge there instead.
    """

    links: Array
    masses: Array  # by root: the group's mass; empty if each point counts as 1
    min_size: int
    first_merge: int  # the rank that stands for merge 0; it is more than any group's count


@inline
def _root(groups: _Groups, point: int) -> int:
    while groups.links[point] >= 0:  # The smaller group goes under the larger, so paths are short.
        point = uint32(groups.links[point])
    return point


@inline
def _rank(groups: _Groups, root: int) -> int:
    return -groups.links[root]


@inline
def _attach(groups: _Groups, root: int, merge: int) -> None:
    groups.links[root] = -(groups.first_merge + merge)


@inline
def _merge_of(groups: _Groups, rank: int) -> int:
    return uint32(rank - groups.first_merge)


@inline
def _agglomerate(
    edges: Array, heights: Array, order: Array, groups: _Groups, exit_height: Array, merges: Array
) -> int:
    """Add the edges from lightest to heaviest. Returns the number of merges."""
    links, masses, min_size, first_merge = groups
    for point in range(len(links)):
        links[point] = -1
    newest, count = merges["newest"], 0
    for index in range(len(order)):
        if index + 2 * _PREFETCH_DISTANCE < len(order):  # Sorted edges are scattered in memory.
            far = order[uint64(index + 2 * _PREFETCH_DISTANCE)]
            near = uint64(order[uint64(index + _PREFETCH_DISTANCE)])
            prefetch(edges, far)
            prefetch(heights, far)
            prefetch(links, edges[near, 0])
            prefetch(exit_height, edges[near, 0])
        edge = uint64(order[index])
        large, small = _root(groups, edges[edge, 0]), _root(groups, edges[edge, 1])
        if _rank(groups, small) > _rank(groups, large):
            large, small = small, large
        large_rank, small_rank = _rank(groups, large), _rank(groups, small)
        stays_small = large_rank + small_rank < min_size
        if len(masses):
            masses[large] += masses[small]
            stays_small = large_rank < first_merge and masses[large] < min_size
        if stays_small:
            links[large], links[small] = -(large_rank + small_rank), large
            continue
        if large_rank < first_merge:  # Two small groups together reach the minimum size.
            links[small] = large  # They are one if the edge is a point's own.
            _attach(groups, large, count)
            exit_height[large] = heights[edge]
        else:
            merge = find(newest, _merge_of(groups, large_rank))
            if small_rank < first_merge:  # A small group joins a merge.
                _attach(groups, small, merge)
                exit_height[small] = heights[edge]
                continue
            other = find(newest, _merge_of(groups, small_rank))
            merges[merge].parent = merges[other].parent = newest[merge] = newest[other] = count
        merges[count].height, newest[count] = heights[edge], count
        count += 1
    return count


@inline
def _resolve_ties(count: int, merges: Array, clusters: Array) -> int:
    """Turn merges into clusters, as if equal edges had been added at once. Returns their count.

    A merge as high as its parent never exists by itself, and dissolves into it. A merge that is
    left an only child is not a new cluster, but the continuation of its parent.
    """
    top = merges[count - 1]
    top.lasting, top.n_children, top.cluster = count - 1, 0, 0
    for index in range(count - 2, -1, -1):
        merge = merges[index]
        above = merges[merge.parent].lasting
        lasts = merge.height < merges[above].height
        merge.lasting, merge.n_children = (index if lasts else above), 0
        merges[above].n_children += lasts

    clusters[0].parent, clusters[0].birth, n_clusters = 0, np.inf, 1
    for index in range(count - 2, -1, -1):
        merge = merges[index]
        parent = merges[merges[merge.parent].lasting]
        merge.cluster = parent.cluster
        if merge.lasting == index and parent.n_children > 1:
            born = clusters[n_clusters]
            born.parent, born.birth = parent.cluster, parent.height
            merge.cluster = n_clusters
            n_clusters += 1
    return n_clusters


@inline
def _leave(cluster: Record, count: float, height: float) -> None:
    cluster.size += count
    cluster.death = min(cluster.death, height)
    cluster.stability, cluster.residue = add_exactly(
        cluster.stability, cluster.residue, count, 1 / height - 1 / cluster.birth
    )


@inline
def _place_points(
    groups: _Groups, merges: Array, clusters: Array, last_cluster: Array, exit_height: Array
) -> None:
    for point in range(len(last_cluster)):
        root = _root(groups, uint32(point))
        height = exit_height[point] = exit_height[root]
        cluster = merges[_merge_of(groups, _rank(groups, root))].cluster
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
