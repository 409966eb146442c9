"""Pairing the things in this frame with those remembered."""

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.neighbors.kdtree import build_tree
from covey.neighbors.metrics import euclidean
from covey.neighbors.nearest import nearest


def match_greedily(new: Array, old: Array, n_new: int, n_old: int) -> Array:
    """For each new thing its old one, or -1. An offered pair is taken if both are still free."""
    matches = np.full(n_new, -1)
    _match(new, old, matches, np.zeros(n_old, bool))
    return matches


@kernel
def _match(new: Array, old: Array, matches: Array, taken: Array) -> None:
    for offer in range(len(new)):
        if matches[new[offer]] < 0 and not taken[old[offer]]:
            matches[new[offer]], taken[old[offer]] = old[offer], True


def _in_range(points: Array) -> Array:
    """A copy whose distances are finite, even if a wild velocity has thrown a point far out."""
    return np.fmax(np.fmin(points, 1e150), -1e150, order="C")


def nearest_rows(known: Array, points: Array, k: int) -> tuple[Array, Array]:
    """For each of `points`, the rows of the k nearest `known` ones and their distances."""
    metric, k = euclidean(points.shape[1]), min(k, len(known))
    tree, queries = (build_tree(_in_range(each), metric) for each in (known, points))
    found, back = nearest(tree, k, queries), queries.rows.argsort()
    return tree.rows.take(found.positions.take(back, 0)).astype(np.int64), found.distances.take(
        back, 0
    )
