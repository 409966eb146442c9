"""Border points: those that fall out of a cluster at the very height at which it splits.

Each goes with the child that holds its nearest point, or with neither if two are equally near.
It adds nothing to that child's size or stability, so the condensed tree and the selection do not
depend on it. Tied distances make border points common in ratings, counts and binary data.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from covey.compute.integers import int64, uint32
from covey.compute.kernel import Array, driver, inline, kernel
from covey.compute.partitions import NOISE
from covey.hierarchy.condense import CondensedTree
from covey.neighbors.index import NONE_FOUND
from covey.neighbors.tagged import TAG_SEARCH, start_search

# Clusters are tagged in depth-first order, so that the tags of a subtree form a range.
_SUBTREE = np.dtype(
    [
        ("tag", np.int32),
        ("size", np.int32),  # the number of clusters in the subtree
        ("first_child", np.int32),  # where its children start in the `child` field
        ("n_children", np.int32),
        ("child", np.uint32),  # This field lists all clusters' children, in order of tag.
        ("split_height", np.float64),  # where its border points leave it, or -1 if none is wanted
    ],
    align=True,
)


class Borders(NamedTuple):
    points: Array  # int64, in rising order
    clusters: Array  # uint32: the child that each goes with, or the cluster that it fell out of


NO_BORDERS = Borders(np.empty(0, np.int64), np.empty(0, np.uint32))
# Takes some points, a tag for each point of the tree, and searches to answer as
# `Index.nearest_tags` does.
TagSearch = Callable[[Array, Array, Array], None]


def assign_borders(
    tree: CondensedTree, last_cluster: Array, exit_height: Array, selected: Array, search: TagSearch
) -> Borders:
    """The border points among some that leave `last_cluster` at `exit_height`, and their children.

    The points may be the tree's own or new ones. `selected` is as in `find_borders`.
    """
    points, searches, tags, subtrees = find_borders(
        tree.clusters, tree.last_cluster, last_cluster, exit_height, selected
    )
    clusters = last_cluster[points]
    if len(points):
        search(points, tags, searches)
        choose_children(subtrees, searches, clusters)
    return Borders(points, clusters)


@driver
def find_borders(
    clusters: Array, members: Array, last_cluster: Array, exit_height: Array, selected: Array
) -> tuple[Array, Array, Array, Array]:
    """The border points among some that leave `last_cluster` at `exit_height`, and their searches.

    Points in a `selected` cluster (see `Selection.ancestor`) are passed over, since their label is
    known. Also returns a tag for each of `members`, the last clusters of the indexed points, and
    the subtrees for `choose_children`.
    """
    subtrees, found = np.empty(len(clusters), _SUBTREE), np.empty(len(last_cluster), np.int64)
    count = _list_borders(clusters, selected, last_cluster, exit_height, subtrees, found)
    points, searches = np.empty(count, np.int64), np.empty(count, TAG_SEARCH)
    tags = np.empty(len(members) if count else 0, np.int32)
    _start_searches(subtrees, members, last_cluster, found, points, searches, tags)
    return points, searches, tags, subtrees


@kernel
def _list_borders(
    clusters: Array,
    selected: Array,
    last_cluster: Array,
    exit_height: Array,
    subtrees: Array,
    found: Array,
) -> int:
    _number_subtrees(clusters, subtrees)
    for index in range(len(clusters)):
        subtree, death = subtrees[index], clusters[index].death
        splits = subtree.n_children > 0 and death < np.inf and selected[index] == NOISE
        subtree.split_height = death if splits else -1
    count = 0
    for point in range(len(last_cluster)):
        if exit_height[point] == subtrees[last_cluster[point]].split_height:
            found[count] = point
            count += 1
    return count


@kernel
def _start_searches(
    subtrees: Array,
    members: Array,
    last_cluster: Array,
    found: Array,
    points: Array,
    searches: Array,
    tags: Array,
) -> None:
    for index in range(len(points)):
        points[index], parent = found[index], subtrees[last_cluster[found[index]]]
        start_search(searches[index], parent.tag + 1, parent.tag + parent.size - 1)
    for member in range(len(tags)):
        tags[member] = subtrees[members[member]].tag


@inline
def _number_subtrees(clusters: Array, subtrees: Array) -> None:
    for index in range(len(clusters)):
        subtrees[index].size, subtrees[index].n_children = 1, 0
    for index in range(len(clusters) - 1, 0, -1):
        parent = subtrees[clusters[index].parent]
        subtrees[index].tag = parent.size  # For now it is relative to the parent's tag.
        parent.size += subtrees[index].size
        parent.n_children += 1
    subtrees[0].tag, listed = 0, 0
    for index in range(len(clusters)):
        subtree = subtrees[index]
        listed += subtree.n_children
        subtree.first_child = listed  # It counts down as the children are listed.
        if index:
            parent = subtrees[clusters[index].parent]
            subtree.tag += parent.tag
            parent.first_child -= 1
            subtrees[parent.first_child].child = index


@kernel
def choose_children(subtrees: Array, searches: Array, clusters: Array) -> None:
    """Replace each border point's entry in `clusters` with the child that its search found."""
    for index in range(len(searches)):
        search, parent = searches[index], subtrees[clusters[index]]
        low, high = int64(parent.first_child), parent.first_child + parent.n_children
        while high - low > 1:  # Find the last child whose tag is at most the one found.
            middle = (low + high) // 2
            if subtrees[subtrees[middle].child].tag <= search.least:
                low = middle
            else:
                high = middle
        child = uint32(subtrees[low].child)
        is_alone = search.greatest < subtrees[child].tag + subtrees[child].size
        if search.least != NONE_FOUND and is_alone:
            clusters[index] = child
