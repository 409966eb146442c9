"""Several phases of HDBSCAN in one compiled call, for so few points that Python would dominate.

These kernels call the same functions as a large fit does, under Euclidean distance. They return
plain tuples, which Numba hands back faster than named ones.
"""

import math
from typing import Any

import numpy as np

from covey.compute.kernel import Array, allocating_kernel
from covey.hierarchy.borders import choose_children, find_borders
from covey.hierarchy.condense import condense
from covey.hierarchy.prim import prim
from covey.hierarchy.selection import SelectionCriteria, assign_points, number_clusters, select
from covey.neighbors.core import core_distances_without_tree
from covey.neighbors.metrics import Axes, Euclidean, axes_of
from covey.neighbors.tagged import nearest_tags_without_tree

# Border points are found among all points here, so larger inputs are left to their index.
MOST_POINTS = 1000


@allocating_kernel
def connect_in_one_call(points: Array, axes: Axes, min_samples: int) -> tuple[Array, Array, Array]:
    """Core distances and Prim's algorithm. Returns the first three fields of a `SpanningTree`."""
    metric, rows = Euclidean(axes), np.empty(len(points), np.uint32)
    edges, weights = prim(points, metric, core_distances_without_tree(points, metric, min_samples))
    for edge in range(len(weights)):
        weights[edge] = math.sqrt(weights[edge])
    for row in range(len(rows)):
        rows[row] = row
    return edges, weights, rows


@allocating_kernel
def extract_in_one_call(
    points: Array,
    axes: Axes,
    edges: Array,
    weights: Array,
    rows: Array,
    order: Array,
    min_size: int,
    *given: Any,
) -> tuple[Any, ...]:
    """Condense, select and label. `given` are the fields of a `SelectionCriteria`.

    `points` go by position, and `order` sorts the spanning tree's `weights`. Returns the fields of
    the condensed tree, the selection and the border points, and then labels and probabilities.
    """
    criteria = SelectionCriteria(*given)
    tree = condense(edges, weights, order, weights[:0], min_size, criteria.max_height)
    selection = select(tree, criteria)

    borders, searches, tags, subtrees = find_borders(
        tree.clusters, tree.last_cluster, tree.last_cluster, tree.exit_height, selection.ancestor
    )
    children = np.empty(len(borders), np.uint32)
    for index in range(len(borders)):
        children[index] = tree.last_cluster[borders[index]]
    nearest_tags_without_tree(Euclidean(axes), points, points, borders, tags, searches)
    choose_children(subtrees, searches, children)

    labels, strengths = np.empty(len(rows), np.int64), np.empty(len(rows))
    assign_points(0, len(rows), tree[:], rows, selection[:], (borders, children), labels, strengths)
    number_clusters(labels, len(tree.clusters))
    return tree[:3], selection[:], (borders, children), labels, strengths


def rehearse_one_call() -> None:
    """Compile `extract_in_one_call` for points in the plane."""
    edges, rows = np.array([[0, 1]], np.uint32), np.arange(2, dtype=np.uint32)
    criteria = SelectionCriteria(False, False, 0.0, np.inf, np.inf, np.inf)
    extract_in_one_call(np.eye(2), axes_of(2), edges, np.ones(1), rows, np.arange(1), 2, *criteria)
