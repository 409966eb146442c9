"""The spanning tree of a space that has no kd-tree, in two passes over its pairs.

The first lists each point's neighbours, which settles most edges. The second finds the lightest
edge between every two of the components that are left, and Kruskal's algorithm joins them.
"""

import threading
from typing import Any

import numpy as np

from covey.compute.integers import int64, uint32, uint64
from covey.compute.kernel import Array, kernel
from covey.compute.partitions import find, flatten
from covey.neighbors.scan.lists import Lists, kth_and_lists
from covey.neighbors.scan.sweep import sweep
from covey.neighbors.spaces.base import Space, Tile, measure

EDGE = np.dtype([("weight", np.float64), ("one", np.uint32), ("other", np.uint32)])
_LISTED = 12


def first_look(space: Space, min_samples: int, n_jobs: int | None) -> tuple[Array, Lists | None]:
    """Reduced core distances, and the lists that come with them."""
    if len(space) == 1:
        return np.zeros(1), None
    return kth_and_lists(space, min_samples - 1, min(_LISTED, len(space) - 1), n_jobs)


def span_by_scanning(
    space: Space, core: Array, lists: Lists | None, n_jobs: int | None
) -> tuple[Array, Array]:
    """Minimum spanning tree under mutual reachability: uint32 edges and reduced weights."""
    n = len(space)
    parent, settled = np.arange(n, dtype=np.uint32), np.empty(0, EDGE)
    if space.is_complete and n > 1:
        lists = lists or first_look(space, 1, n_jobs)[1]
        assert lists is not None
        owners, slots = np.nonzero(lists.distances < np.inf)
        listed = _edges(
            owners, lists.positions[owners, slots], lists.distances[owners, slots], core
        )
        # An edge that a point does not list is at least as long as the last that it does.
        settled = _kruskal(listed, parent, np.maximum(lists.distances[:, -1], core))
    if len(settled) < n - 1:
        settled = np.concatenate([settled, _kruskal(_bridges(space, core, parent, n_jobs), parent)])

    apart = np.flatnonzero(parent == np.arange(n))  # These are infinitely far from each other.
    tree = np.concatenate([settled, _edges(apart[1:], apart[0], np.inf, core)])
    return np.column_stack([tree["one"], tree["other"]]), tree["weight"].copy()


def _edges(one: Array, other: Any, lengths: Any, core: Array) -> Array:
    edges = np.empty(len(one), EDGE)
    edges["one"], edges["other"] = one, other
    edges["weight"] = np.maximum(lengths, np.maximum(core[one], core[other]))
    return edges


def _kruskal(edges: Array, parent: Array, floors: Array | None = None) -> Array:
    """The edges that join components of `parent`, from the lightest up. Leaves `parent` flat.

    `floors` bound, by point, the edges that are not among these. Without them the edges may come
    in any order, so their ends break ties.
    """
    if floors is None:
        order = np.lexsort((edges["other"], edges["one"], edges["weight"]))
        floors = np.full(len(parent), np.inf)
    else:
        order = edges["weight"].argsort()
    edges = edges.take(order)
    count = _join(edges, floors, parent)
    flatten(parent)
    return edges[:count].copy()


@kernel
def _join(edges: Array, floors: Array, parent: Array) -> int:
    """An edge is safe if it is surely the lightest out of one of its two components."""
    count = 0
    for index in range(len(edges)):
        edge = edges[index]
        one, other = find(parent, edge.one), find(parent, edge.other)
        if one != other and edge.weight <= max(floors[one], floors[other]):
            parent[max(one, other)] = min(one, other)
            floors[min(one, other)] = min(floors[one], floors[other])
            edges[count] = edge
            count += 1
    return count


def _bridges(space: Space, core: Array, component: Array, n_jobs: int | None) -> Array:
    """Edges among which are those that a minimum spanning tree needs between the components."""
    tiler, n, lock = space.own_tiler, len(space), threading.Lock()
    order = component.argsort(kind="stable")
    run_ends = component[order].searchsorted(component, "right")
    found: list[Array] = []
    held = 0

    def visit(tile: Tile) -> None:
        nonlocal held
        if tile.is_dense:
            edges = np.empty(len(tile.bounds), EDGE)
            groups = np.unique(component[tile.others], return_inverse=True)[1].astype(np.uint32)
            edges = edges[: _lightest(tile, tiler.gauge, core, component, groups, edges)].copy()
        else:
            edges = _edges(tile.owners.repeat(np.diff(tile.starts)), tile.others, tile.bounds, core)
            edges = edges[edges["one"] < edges["other"]]
        with lock:
            found.append(edges)
            if (held := held + len(edges)) > 8 * n:  # The heaviest edge of a ring is never needed.
                found[:] = [_kruskal(np.concatenate(found), component.copy())]
                held = len(found[0])

    def later_components(owners: Array) -> Array:
        return order[run_ends[owners[0]] :]

    sweep(tiler, visit, n_jobs, "Spanning tree", order, wanted=later_components)
    return np.concatenate(found) if found else np.empty(0, EDGE)


@kernel
def _lightest(
    tile: Tile, gauge: Any, core: Array, component: Array, groups: Array, edges: Array
) -> int:
    """The lightest edge from each component of the rows to each later one of the columns.

    Both are in order of component, and `groups` numbers those of the columns. Returns the count.
    """
    width, count, top = len(tile.others), 0, 0
    n_groups = int64(groups[width - 1]) + 1
    while top < len(tile.owners):
        own, bottom, first = component[tile.owners[top]], top, 0
        while bottom < len(tile.owners) and component[tile.owners[bottom]] == own:
            bottom += 1
        while first < width and component[tile.others[first]] <= own:
            first += 1
        best = edges[count : count + n_groups]
        for group in range(n_groups):
            best[group].weight = np.inf
        for row in range(top, bottom):
            owner, bounds = tile.owners[row], tile.bounds[row * width : (row + 1) * width]
            for column in range(uint64(first), uint64(width)):
                edge = best[groups[column]]
                if bounds[column] < edge.weight:
                    other = tile.others[column]
                    floor = max(core[owner], core[other])
                    if floor < edge.weight:
                        weight = max(measure(gauge, owner, other, bounds[column]), floor)
                        if weight < edge.weight:
                            edge.weight, edge.one, edge.other = weight, uint32(owner), uint32(other)
        for group in range(n_groups):
            if best[group].weight < np.inf:
                edges[count] = best[group]
                count += 1
        top = bottom
    return count
