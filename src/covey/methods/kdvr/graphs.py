"""The undirected graphs on which communities are found."""

from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.kernel import Array, kernel
from covey.methods.kdvr.borders import DensityGraph, find_borders
from covey.neighbors.index import Neighbors

_BLOCK = 16_384  # Compiled code cannot see Ctrl-C, so it returns after this many points.


class Graph(NamedTuple):
    """Each edge is listed at both of its ends. Two nodes may be joined by several."""

    starts: Array  # where each node's edges begin, and where the last one's end
    others: Array  # uint32
    weights: Array  # uint8 between points, to save memory, else float64. Empty if all are 1.
    degrees: Array  # the weight of each node's edges, with those that lie inside it


def neighbor_graph(lists: Neighbors, k: int, by_shared: bool = False) -> Graph:
    """Each point is joined to its k nearest, so mutual neighbours are joined twice.

    With `by_shared`, an edge weighs 1 more for each neighbour that its two ends share.
    """
    n = len(lists.positions)
    counts = np.bincount(lists.positions[:, :k].ravel(), minlength=n) + k
    starts, others = np.append(0, counts.cumsum()), np.empty(2 * n * k, np.uint32)
    graph = Graph(starts, others, np.empty(len(others) * by_shared, np.uint8), counts.astype(float))
    free, is_listed = starts[:-1] + k, np.zeros(n, np.uint8)
    for first, last in pool.blocks(n, _BLOCK):
        _list_edges(first, last, lists.positions, k, free, is_listed, graph)
    return graph


def basin_graph(lists: Neighbors, k: int, basin: Array) -> Graph:
    """`neighbor_graph` with a node for each basin, made without listing the points' edges."""
    sizes = np.bincount(basin)
    borders = find_borders(lists, basin, len(sizes), DensityGraph(np.zeros(len(basin)), 0.0, k))
    one, other, edges = borders["one"], borders["other"], borders["edges"].astype(float)
    ends = np.append(one, other)
    order, starts = ends.argsort(kind="stable"), np.bincount(ends, minlength=len(sizes)).cumsum()
    outward, inward = (np.bincount(end, edges, len(sizes)) for end in (one, other))
    others, weights = np.append(other, one)[order], np.tile(edges, 2)[order]
    return Graph(np.append(0, starts), others, weights, 2.0 * k * sizes - outward + inward)


@kernel
def _list_edges(
    first: int, last: int, lists: Array, k: int, free: Array, is_listed: Array, graph: Graph
) -> None:
    """A point's own k edges come first. `free` says where the next edge to it goes."""
    for point in range(first, last):
        own = lists[point, :k]
        for other in own:
            is_listed[other] = 1
        for slot in range(k):
            other = own[slot]
            here, there = graph.starts[point] + slot, free[other]
            graph.others[here], graph.others[there] = other, point
            free[other] += 1
            if len(graph.weights):
                shared = 0
                for third in lists[other, :k]:
                    shared += is_listed[third]
                graph.weights[here] = graph.weights[there] = shared + 1
                graph.degrees[point] += shared
                graph.degrees[other] += shared
        for other in own:
            is_listed[other] = 0
