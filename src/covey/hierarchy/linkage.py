"""A spanning tree read as single linkage."""

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.compute.partitions import NOISE, find, flatten, renumbered


def linkage(edges: Array, heights: Array) -> Array:
    """SciPy's linkage matrix of int64 `edges` that are sorted by height."""
    n = len(edges) + 1
    matrix = np.empty((n - 1, 4))
    matrix[:, 2] = heights
    _link(edges, np.arange(2 * n - 1), np.ones(2 * n - 1), matrix)
    return matrix


def components(edges: Array, masses: Array, least: float) -> Array:
    """Labels of the groups that int64 `edges` join, where those of under `least` mass are noise."""
    parent = np.arange(len(masses) + len(edges))
    sizes = np.append(masses, np.zeros(len(edges)))
    _link(edges, parent, sizes, np.empty((len(edges), 4)))
    flatten(parent)
    roots = parent[: len(masses)]
    return renumbered(np.where(sizes[roots] >= least, roots, NOISE))


@kernel
def _link(edges: Array, parent: Array, sizes: Array, matrix: Array) -> None:
    for edge in range(len(edges)):
        one, other = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
        node = parent[one] = parent[other] = len(parent) - len(edges) + edge
        matrix[edge, 0], matrix[edge, 1] = one, other
        matrix[edge, 3] = sizes[node] = sizes[one] + sizes[other]
