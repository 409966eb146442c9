"""Merging basins by modularity, from fine to coarse. This is the Louvain method, with a resolution.

In many dimensions density hardly dips between clusters, but few neighbours lie across a border.
"""

import numpy as np

from covey.compute.integers import uint32
from covey.compute.kernel import Array, kernel
from covey.compute.partitions import NOISE, renumbered
from covey.methods.kdvr.graphs import Graph

# A higher resolution charges more for a large community.
_RESOLUTIONS = 2.0 ** np.arange(6, -4.1, -0.5)
_MOST_SWEEPS = 8


def resolutions_for(n: int) -> Array:
    """Any higher ones would merge nothing, and their equal partitions would seem to agree."""
    return _RESOLUTIONS[0.7 * n**0.5 >= _RESOLUTIONS]


def merge_communities(graph: Graph, basin: Array, n_points: int) -> tuple[Array, list[Array]]:
    """Pieces that no partition divides, and for each resolution the community of each piece.

    `basin` gives each node its first community, and the result gives it its piece.
    """
    labels = renumbered(basin)
    pieces, n_pieces, levels = labels.copy(), len(labels), []
    # Only nodes with a neighbour in another community can move, or make two communities touch.
    on_border = np.ones(len(labels), bool)
    for resolution in resolutions_for(n_points):
        merged = _merge(_contracted(graph, labels, on_border), resolution)[labels]
        labels = merged.copy()
        move_nodes(graph, labels, resolution, on_border)
        moved = np.flatnonzero(labels != merged)
        distinct, new = np.unique(pieces[moved] * len(labels) + labels[moved], return_inverse=True)
        pieces[moved], n_pieces = n_pieces + new, n_pieces + len(distinct)
        levels.append((labels := renumbered(labels)).astype(np.int32))
    pieces = renumbered(pieces)
    member = np.empty(pieces.max() + 1, np.int64)
    member[pieces] = np.arange(len(pieces))
    return pieces, [level[member].astype(np.int64) for level in levels]


def move_nodes(graph: Graph, labels: Array, resolution: float, on_border: Array) -> bool:
    """Move single nodes while that raises the modularity, and tell whether any moved."""
    volumes = np.bincount(labels, graph.degrees)
    price, is_due = resolution / volumes.sum(), on_border.copy()
    return bool(_move(graph, labels, price, volumes, np.zeros(len(volumes)), is_due, on_border))


def _merge(graph: Graph, resolution: float) -> Array:
    """The community of each node. They move, are contracted, and so on until none moves."""
    communities = np.arange(len(graph.degrees))
    while True:
        labels, on_border = np.arange(len(graph.degrees)), np.ones(len(graph.degrees), bool)
        if not move_nodes(graph, labels, resolution, on_border):
            return communities
        labels = renumbered(labels)
        graph, communities = _contracted(graph, labels, on_border), labels[communities]


def _contracted(graph: Graph, labels: Array, on_border: Array) -> Graph:
    """The graph with a node for each community, without the edges inside them."""
    degrees = np.bincount(labels, graph.degrees)
    n, most = len(degrees), min(len(degrees) ** 2, len(graph.others))
    result = Graph(np.zeros(n + 1, np.int64), np.empty(most, np.uint32), np.empty(most), degrees)
    members = np.full(n, NOISE), np.empty(len(labels), np.int64)
    _contract(graph, labels, on_border, *members, np.full(n, -1), result)
    return result


@kernel
def _move(
    graph: Graph,
    labels: Array,
    price: float,
    volumes: Array,
    links: Array,
    is_due: Array,
    on_border: Array,
) -> int:
    """Each node is visited once, and again whenever a neighbour has moved."""
    n_moves, is_weighted = 0, len(graph.weights) > 0
    for _ in range(_MOST_SWEEPS):
        before = n_moves
        for node in range(len(labels)):
            if not is_due[node]:
                continue
            first, own, degree = graph.starts[node], labels[node], graph.degrees[node]
            others, n_foreign = graph.others[first : graph.starts[node + 1]], 0
            for other in others:
                n_foreign += labels[other] != own
            is_due[node], on_border[node] = False, n_foreign > 0
            if not n_foreign:
                continue
            for edge in range(len(others)):
                weight = graph.weights[first + edge] if is_weighted else 1.0
                links[uint32(labels[others[edge]])] += weight
            volumes[own] -= degree
            best, best_gain = own, links[own] - price * degree * volumes[own]
            for other in others:
                community = uint32(labels[other])
                gain = links[community] - price * degree * volumes[community]
                if gain > best_gain:
                    best, best_gain = labels[other], gain
                links[community] = 0
            labels[node] = best
            volumes[best] += degree
            if best != own:
                n_moves += 1
                for other in others:
                    is_due[other] = on_border[other] = True
        if n_moves == before:
            break
    return n_moves


@kernel
def _contract(
    graph: Graph,
    labels: Array,
    on_border: Array,
    head: Array,
    following: Array,
    slots: Array,
    result: Graph,
) -> None:
    """Visit the nodes a community at a time, so that `slots` can say where each edge is kept."""
    for node in range(len(labels) - 1, -1, -1):
        if on_border[node]:
            following[node], head[labels[node]] = head[labels[node]], node
    count, is_weighted = 0, len(graph.weights) > 0
    for own in range(len(head)):
        node = head[own]
        while node != NOISE:
            for edge in range(graph.starts[node], graph.starts[node + 1]):
                other = uint32(labels[graph.others[edge]])
                if other == own:
                    continue
                if slots[other] < result.starts[own]:
                    slots[other], result.others[count], result.weights[count] = count, other, 0
                    count += 1
                result.weights[slots[other]] += graph.weights[edge] if is_weighted else 1.0
            node = following[node]
        result.starts[own + 1] = count
