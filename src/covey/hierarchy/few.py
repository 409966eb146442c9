"""All of HDBSCAN in one compiled call, for so few points that Python would dominate."""

import math
from typing import Any

import numpy as np

from covey.compute.kernel import Array, allocating_kernel, inline
from covey.hierarchy.condense import condense
from covey.hierarchy.prim import prim
from covey.hierarchy.selection import Selection, choose, label_points
from covey.neighbors.core import core_distances_without_tree
from covey.neighbors.metrics import Euclidean, euclidean


def cluster_few(
    points: Array, min_samples: int, min_size: int, selection: Selection
) -> tuple[Array, Array]:
    """Labels and membership strengths, by Prim's algorithm and Euclidean distance."""
    # Numba takes plain tuples in half the time of named ones.
    return _cluster(points, euclidean(points.shape[1]).axes, min_samples, min_size, *selection)


@allocating_kernel
def _cluster(
    points: Array, axes: Any, min_samples: int, min_size: int, *selection: Any
) -> tuple[Array, Array]:
    n, metric = len(points), Euclidean(axes)
    edges, weights = prim(points, metric, core_distances_without_tree(points, metric, min_samples))
    for edge in range(n - 1):
        weights[edge] = math.sqrt(weights[edge])
    order, rows = np.empty(n - 1, np.int64), np.empty(n, np.uint32)
    _rank(weights, order)
    for row in range(n):
        rows[row] = row
    chosen = Selection(*selection)
    tree = condense(edges, weights, order, weights[:0], min_size, chosen.max_height)
    return label_points(tree, rows, choose(tree, chosen))


@inline
def _rank(values: Array, order: Array) -> None:
    """Argsort by counting, which vectorises, and compiles much faster than Numba's own."""
    for place in range(len(values)):
        order[place] = -1
    for index in range(len(values)):
        place, value = 0, values[index]
        for other in range(len(values)):
            place += values[other] < value
        while order[place] >= 0:
            place += 1
        order[place] = index
