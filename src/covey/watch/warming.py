"""Small runs that reach the kernels of real ones, so that those are compiled and cached."""

import functools
import warnings
from itertools import islice
from typing import Any

import numpy as np

from covey.crowd import simulator
from covey.crowd.detections import Detections
from covey.crowd.monitor import Monitor
from covey.errors import DataWarning
from covey.neighbors.building import TREE_COLUMNS

_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_SITE = simulator.SITE | {
    "warn_density": 1.5,
    "walkable": 40 * _SQUARE,
    "obstacles": [_SQUARE + 21],
    "line": [{"name": "gate", "points": [[0, 7], [40, 7]]}],
}
_SIZES = 20, 600, 3000, 35_000
_CAMERA = {"image": 800 * _SQUARE, "floor": 40 * _SQUARE, "height": 30}
_MANY_ROWS = 33_000
_QUICK: dict[str, dict[str, Any]] = {
    "dbscan": {"eps": 0.001},
    "kdvr": {"n_neighbors": 10},
    "peaks": {"n_neighbors": 10},
}


def warm_estimator(method: str, width: int, metric: str) -> None:
    from covey.storage.tables import estimator_for  # Watching needs no scikit-learn.

    rng = np.random.default_rng(0)
    X = rng.random((3200, width)) / 4 + rng.integers(3, size=(3200, 1)) / 2
    if metric == "precomputed":
        X = np.abs(X[:, :1] - X[:, 0])
    settings: list[dict[str, Any]] = [{}]
    if method == "hdbscan":
        settings += [{"min_samples": 80}, {"algorithm": "prim"}, {"algorithm": "boruvka"}]
    if method == "kdvr":
        settings += [{"n_neighbors": 10}]
    for rows in X, np.r_[X[:40], X[:40]] if metric != "precomputed" else X[:80, :80]:
        for each in settings:
            model = estimator_for(method, each | {"metric": metric}).fit(rows)
            model.predict(rows[:9])
    if metric != "precomputed" and width <= TREE_COLUMNS:  # Many rows are shared among threads.
        many = np.resize(X, (_MANY_ROWS, width)) + rng.random((_MANY_ROWS, 1)) / 100
        estimator_for(method, {"metric": metric} | _QUICK.get(method, {})).fit(many)


@functools.cache
def warm_monitor() -> None:
    """Watch crowds of every kind: few and many, calm and crushed, in metres and through cameras."""
    crush = np.indices((6, 6)).reshape(2, -1).T / 3 + 19
    friends = 0.7 * _SQUARE + 38
    walkers = [places[::4] for _, places in islice(simulator.simulate(), 12)]
    frames = [np.r_[friends, places, crush] for places in walkers]
    frames += [frames[-1][:40]] * 6 + [frames[-1][:0]]
    times = np.r_[np.arange(12) / 10, 2 + np.arange(7)]
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        monitor = Monitor(_SITE)
        fused = Monitor(_SITE | {"camera": {"a": _CAMERA, "b": _CAMERA}})
        for time, places in zip(times, frames, strict=True):
            monitor.update(places, time, np.arange(len(places)))
            feet = places * 20
            seen = {"a": Detections(feet, None, "heads", (800, 800)), "b": np.c_[feet - 9, feet]}
            fused.update(seen if time < 1 else {"a": seen["a"]}, time)
        # Pixels and heaps take the general HDBSCAN, which has other kernels for other sizes.
        scattered = np.random.default_rng(0).random((max(_SIZES), 2))
        for size in _SIZES:
            places = np.r_[scattered[:size] * size, np.zeros((100, 2))]
            for units in "px", "m":
                Monitor(units=units).update(places, 0)
        for size in _SIZES[:3]:
            Monitor(units="px", min_cluster_size=80).update(scattered[: size + 80], 0)
