"""Undoing rounding. On a grid, each pile of equal rows would be a density peak of its own."""

import numpy as np

from covey.compute.kernel import Array
from covey.neighbors.index import Index
from covey.neighbors.kdtree import KDTree, build_tree
from covey.neighbors.metrics import Squared
from covey.neighbors.nearest import Neighbors, kth_distances

# Dither when this share of the rows has a copy, in the columns with at least this many values.
# A column with fewer is more likely a category than a rounded measurement.
_REPEATED_SHARE, _LEAST_VALUES = 0.05, 5
# With this many different rows, a pile is also spread at least part of the way to its neighbours.
_LEAST_PLACES = 30


def dithered(tree: Index, lists: Neighbors, n_jobs: int | None) -> KDTree | None:
    """The points spread evenly over their grid cells, or None if there is no need.

    The new tree's rows are the positions of the old one.
    """
    if not isinstance(tree, KDTree) or isinstance(tree.metric, Squared):  # No grid to go by.
        return None
    if (lists.distances[:, 0] == 0).mean() < _REPEATED_SHARE:
        return None
    gaps = [np.diff(np.unique(column)) for column in tree.points.T]
    steps = np.array([gap.min() if len(gap) + 1 >= _LEAST_VALUES else 0 for gap in gaps])
    if not steps.any():
        return None
    distinct, which = np.unique(tree.points, axis=0, return_inverse=True)
    if len(distinct) >= _LEAST_PLACES:  # Rows may be copied without being rounded.
        places, room = build_tree(distinct, tree.metric, n_jobs), np.empty(len(distinct))
        room[places.rows] = tree.metric.expand(kth_distances(places, 4, n_jobs))
        steps = np.maximum(steps, room[which.ravel(), None] / len(steps) ** 0.5) * (steps > 0)
    offsets = np.random.default_rng(0).uniform(-0.5, 0.5, tree.points.shape) * steps
    return build_tree(tree.points + offsets, tree.metric, n_jobs)


def majority(basin: Array, labels: Array) -> Array:
    """The commonest label in each basin."""
    pairs, counts = np.unique(basin * (labels.max() + 1) + labels, return_counts=True)
    basins, labels = np.divmod(pairs[counts.argsort(kind="stable")[::-1]], labels.max() + 1)
    return labels[np.unique(basins, return_index=True)[1]]
