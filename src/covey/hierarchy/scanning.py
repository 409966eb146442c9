"""The spanning tree of a space that has no kd-tree, in two passes over its pairs.

The first lists each point's neighbours, which settles most edges. The second finds the lightest
edge between every two of the components that are left, and Kruskal's algorithm joins them.
"""

import threading
from typing import Any

import numpy as np

from covey.compute.integers import uint32, uint64
from covey.compute.kernel import Array, kernel
from covey.compute.partitions import find, flatten
from covey.neighbors.scan.lists import Lists, kth_and_lists
from covey.neighbors.scan.sweep import sweep
from covey.neighbors.spaces.base import Space, Tile, measure

EDGE = np.dtype([("weight", np.float64), ("one", np.uint32), ("other", np.uint32)])
_LISTED = 10
# Up to this many components, one table of their pairs serves for tiles in any order.
_MOST_TABLED = 300


def first_look(space: Space, min_samples: int, n_jobs: int | None) -> tuple[Array, Lists | None]:
    """Reduced core distances, and the lists that come with them."""
    if len(space) == 1:
        return np.zeros(1), None
    return kth_and_lists(
        space, min_samples - 1, min(_LISTED if space.is_complete else 1, len(space) - 1), n_jobs
    )


def span_by_scanning(
    space: Space, core: Array, lists: Lists | None, n_jobs: int | None
) -> tuple[Array, Array]:
    """Minimum spanning tree under mutual reachability: uint32 edges and reduced weights."""
    n = len(space)
    parent, settled = np.arange(n, dtype=np.uint32), np.empty(0, EDGE)
    if not space.is_complete:  # A graph's one tile holds all its edges.
        (tile,) = space.own_tiler.tiles(np.arange(n), np.arange(n))
        owners = tile.owners.repeat(np.diff(tile.starts))
        once = owners < tile.others
        listed = _edges(owners[once], tile.others[once], tile.bounds[once], core)
        settled = _kruskal(listed, parent, np.full(n, np.inf))
    elif n > 1:
        lists = lists or first_look(space, 1, n_jobs)[1]
        assert lists is not None
        owners, slots = np.nonzero(lists.distances < np.inf)
        listed = _edges(
            owners, lists.positions[owners, slots], lists.distances[owners, slots], core
        )
        # An edge that a point does not list is at least as long as the last that it does.
        settled = _kruskal(listed, parent, np.maximum(lists.distances[:, -1], core))
    if space.is_complete and len(settled) < n - 1:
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
    if tiler.kept and len(np.unique(component)) <= _MOST_TABLED:
        tiles = sorted(tiler.kept, key=lambda tile: (tile.owners[0], tile.others[0]))
        return _lightest_between(tiles, tiler.gauge, core, component, component, component)
    order = component.argsort(kind="stable")  # A tile then has few components.
    run_ends = component[order].searchsorted(component, "right")
    found: list[Array] = []
    held = 0

    def visit(tile: Tile) -> None:
        nonlocal held
        sides = component[tile.owners], component[tile.others]
        edges = _lightest_between([tile], tiler.gauge, core, component, *sides)
        with lock:
            found.append(edges)
            if (held := held + len(edges)) > 8 * n:  # The heaviest edge of a ring is never needed.
                found[:] = [_kruskal(np.concatenate(found), component.copy())]
                held = len(found[0])

    def later_components(owners: Array) -> Array:
        return order[run_ends[owners[0]] :]

    sweep(tiler, visit, n_jobs, "Spanning tree", order, wanted=later_components)
    return np.concatenate(found) if found else np.empty(0, EDGE)


def _lightest_between(
    tiles: list[Tile], gauge: Any, core: Array, component: Array, down: Array, across: Array
) -> Array:
    """The lightest edge from each component in `down` to each other one in `across`."""
    down, across = np.unique(down), np.unique(across)
    table = np.zeros((len(down), len(across)), EDGE)
    table["weight"] = np.where(down[:, None] == across, -np.inf, np.inf)
    for tile in tiles:
        cells = (
            down.searchsorted(component[tile.owners]),
            across.searchsorted(component[tile.others]),
        )
        _lower(tile, gauge, core, *cells, len(tiles) > 1, table)
    return table[np.isfinite(table["weight"])]


@kernel
def _lower(
    tile: Tile, gauge: Any, core: Array, rows: Array, columns: Array, is_square: bool, table: Array
) -> None:
    """`rows` and `columns` give each pair's cell. A square table is kept symmetric."""
    width = len(tile.others)
    for row in range(len(tile.owners)):
        owner, best = tile.owners[row], table[rows[row]]
        bounds = tile.bounds[row * width : (row + 1) * width]
        for column in range(uint64(width)):
            edge = best[uint64(columns[column])]
            if bounds[column] < edge.weight:
                other = tile.others[column]
                floor = max(core[owner], core[other])
                if floor < edge.weight:
                    weight = max(measure(gauge, owner, other, bounds[column]), floor)
                    if weight < edge.weight:
                        edge.weight, edge.one, edge.other = weight, uint32(owner), uint32(other)
                        if is_square:
                            table[columns[column], rows[row]] = edge
