"""Checks on what a caller passes for one frame."""

import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from covey.compute.kernel import Array
from covey.compute.partitions import NOISE
from covey.errors import InputError
from covey.methods import checks
from covey.methods.columns import TableLike
from covey.stream.ids import NO_ID, count_unnamed

MOST_POINTS = 1_000_000
# Settings that need that many points, and this many more.
_NEEDS = {"min_cluster_size": 0, "min_samples": 0, "n_clusters": 0, "n_neighbors": 1}


class FitPredict(Protocol):
    def fit_predict(self, X: TableLike, /) -> ArrayLike: ...


def frame_points(points: TableLike) -> Array:
    """A float64 table, which unlike a data set may have no rows."""
    if hasattr(points, "__len__") and len(points) == 0:
        return np.empty((0, 2))
    if hasattr(points, "__len__") and len(points) > MOST_POINTS:
        raise InputError(f"A frame has {len(points):,} points, and the limit is {MOST_POINTS:,}.")
    return checks.copy_points(points)


def fewest_points(clusterer: object) -> int:
    settings = ((getattr(clusterer, name, None), more) for name, more in _NEEDS.items())
    return max([1, *(int(n) + more for n, more in settings if isinstance(n, (int, np.integer)))])


def labels_by(clusterer: FitPredict, points: TableLike) -> Array:
    """The clusterer's labels, or noise where there are too few points for its settings."""
    n = points.shape[0] if hasattr(points, "shape") else len(points)
    if n < fewest_points(clusterer):
        return np.full(n, NOISE)
    return np.asarray(clusterer.fit_predict(points))


def next_time(time: object, last: float | None) -> float:
    if not isinstance(time, (int, float, np.number)) or not math.isfinite(time):
        raise InputError(f"time must be a finite number of seconds, not {time!r}.")
    if last is not None and time < last:
        raise InputError(f"Time runs backwards, from {last:g} to {time:g}. Give frames in order.")
    return float(time)


def member_names(ids: Any, keys: Array) -> Array:
    """How reports name each point: by its id, None if it lacks one, or by row if all do."""
    n_missing = count_unnamed(keys)
    if n_missing == len(keys):
        return np.arange(len(keys))
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iuU" and not n_missing:
        return ids
    given = (value.item() if isinstance(value, np.generic) else value for value in ids)
    pairs = zip(given, keys.tolist(), strict=True)
    return np.array([None if k == NO_ID else k if k == name else name for name, k in pairs], object)
