"""Undoing rounding. On a grid, each group of duplicates would be a density peak of its own."""

import math

import numpy as np

from covey.compute.kernel import Array
from covey.neighbors.index import Index, Neighbors
from covey.neighbors.metrics import Squared, euclidean
from covey.neighbors.spaces.coordinates import Coordinates
from covey.neighbors.tree_index import TreeIndex

# Dither when this share of the rows has a copy, in the columns with at least this many values.
# A column with fewer is more likely a category than a rounded measurement.
_REPEATED_SHARE, _LEAST_VALUES = 0.05, 5
# With this many different rows, duplicates are also spread part of the way to their neighbours.
_LEAST_PLACES = 30
# Arithmetic leaves equal values a tolerance apart: less than 2^-30 of a column's range.
_TOLERANCE_BITS = 30


def dithered(index: Index, lists: Neighbors, n_jobs: int | None) -> Index | None:
    """The points spread evenly over their grid cells, or None if there is no need.

    The new index's rows are the positions of the old one.
    """
    if not isinstance(index, TreeIndex):
        return None
    low, high = np.quantile(
        index.space.points[:: len(index.space.points) // 500 + 1], [0.1, 0.9], axis=0
    )
    tolerance = math.ldexp(
        1, math.frexp(np.where(high > low, high - low, np.inf).min())[1] - _TOLERANCE_BITS
    )
    nearest = np.abs(index.space.points - index.space.points[lists.positions[:, 0]])
    if (nearest.max(axis=1) <= tolerance).mean() < _REPEATED_SHARE:
        return None
    points = np.round(index.space.points / tolerance) * tolerance
    gaps = [np.diff(np.unique(column)) for column in points.T]
    steps = np.array([gap.min() if len(gap) + 1 >= _LEAST_VALUES else 0 for gap in gaps])
    if not steps.any():
        return None
    distinct, which = np.unique(points, axis=0, return_inverse=True)
    # Directions and places on a globe lie on a sphere, whose axes are not those of their grid.
    metric = euclidean(len(steps)) if isinstance(index.metric, Squared) else index.metric
    is_on_sphere = metric is not index.metric and np.allclose(np.square(points).sum(axis=1), 1)
    if len(distinct) >= _LEAST_PLACES or is_on_sphere:  # Rows may be copied without being rounded.
        places, room = TreeIndex(Coordinates(distinct, metric), n_jobs), np.empty(len(distinct))
        room[places.rows] = metric.expand(places.core_distances(4, n_jobs))
        room = room[which.ravel(), None]
        steps = np.maximum(steps, room / (1 if is_on_sphere else len(steps) ** 0.5)) * (steps > 0)
    # Drawing by row keeps the result apart from how the tree happens to order its points.
    points += np.random.default_rng(0).uniform(-0.5, 0.5, points.shape)[index.rows] * steps
    if is_on_sphere:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    return TreeIndex(Coordinates(points, index.metric), n_jobs)


def majority(basin: Array, labels: Array) -> Array:
    """The commonest label in each basin."""
    pairs, counts = np.unique(basin * (labels.max() + 1) + labels, return_counts=True)
    basins, labels = np.divmod(pairs[counts.argsort(kind="stable")[::-1]], labels.max() + 1)
    return labels[np.unique(basins, return_index=True)[1]]
