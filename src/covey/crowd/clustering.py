"""The clusters of one frame in metres, and the density around each person."""

import math

import numpy as np

from covey.compute.kernel import Array
from covey.compute.partitions import NOISE
from covey.crowd import strips
from covey.hierarchy.fused import extract_in_one_call
from covey.methods.dataset import Dataset
from covey.methods.hdbscan.fit import fit_hdbscan
from covey.methods.hdbscan.parameters import reachability_parameters, selection_parameters
from covey.neighbors.kdtree import build_tree
from covey.neighbors.metrics import euclidean
from covey.neighbors.radius import Count, fold_within

# People within the first distance are never split apart, and nobody joins a cluster from beyond the
# second. Without a scale, HDBSCAN calls a crush noise and pairs strangers 20 m apart.
_TOGETHER_M, _APART_M = 1.0, 1.8
_LOCAL_RADIUS_M = 1.0
_LOCAL_AREA = math.pi * _LOCAL_RADIUS_M**2
# After strips, border points are found among all people, which would be slow for more than these.
_MOST_IN_STRIPS = 30_000
_AXES = euclidean(2).axes


class Clustering:
    def __init__(self, min_size: int) -> None:
        self._min_size, self._min_samples = min_size, min(min_size, strips.MOST_SAMPLES)
        self._selection = selection_parameters(
            min_size, "eom", _TOGETHER_M, True, max_distance=_APART_M
        )

    def __call__(self, places: Array) -> tuple[Array, Array]:
        """Return the labels, and the people a square metre in the circle around each person."""
        if not len(places):
            return np.empty(0, np.int64), np.empty(0)
        labels, counts = self.by_strips(places) or self.by_tree(places)
        return labels, counts / _LOCAL_AREA

    def by_strips(self, places: Array) -> tuple[Array, Array] | None:
        """Return what `by_tree` would, but sooner. None is for a frame that strips do not suit."""
        if len(places) > _MOST_IN_STRIPS:
            return None
        found = strips.sort_into_strips(places, _APART_M, _LOCAL_RADIUS_M, self._min_samples)
        if found and len(places) < self._min_size:
            return np.full(len(places), NOISE), found.counts
        if not (found and (tree := strips.spanning_tree(found))):
            return None
        order, criteria = np.arange(len(places) - 1), self._selection.criteria
        fields = extract_in_one_call(
            found.points, _AXES, *tree, found.rows, order, self._min_size, *criteria
        )
        return fields[3], found.counts

    def by_tree(self, places: Array) -> tuple[Array, Array]:
        """Return the labels, and the people in the circle around each one, who counts too."""
        tree, counts = build_tree(places, euclidean(2)), np.empty(len(places))
        counts[tree.rows] = fold_within(tree, math.nextafter(_LOCAL_RADIUS_M**2, 2), Count(), None)
        if len(places) < self._min_size:
            return np.full(len(places), NOISE), counts
        reachability = reachability_parameters(self._min_samples, 1.0, "auto")
        return fit_hdbscan(Dataset(places), reachability, self._selection).labels, counts
