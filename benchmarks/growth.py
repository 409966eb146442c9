"""How HDBSCAN's cost grows with size and awkward data."""

import numpy as np

import covey
from benchmarks.processes import peak_bytes_per_point
from benchmarks.timing import interleaved_ms, publish
from benchmarks.workloads import mixture

N = 1_000_000


def _over(X, other):
    """The time for `other` over that for X."""
    model = covey.HDBSCAN(10)
    usual, changed = interleaved_ms([model.fit, lambda _: model.fit(other)], [X], 4)
    return changed / usual


def _rows():
    def at_most(name, value, limit):
        return [name, f"{value:.2f}", f"at most {limit}", "yes" if value <= limit else "**no**"]

    X = mixture(N, 2)
    yield at_most("Time of 10M points over 1M", _over(X, mixture(10 * N, 2)), 14)
    if peak := peak_bytes_per_point(10 * N):
        yield at_most("Peak bytes a point beyond the input, at 10M", peak, 150)
    awkward = {
        "100 copies of each point": np.tile(X[: N // 100], (100, 1)),
        "All points equal": np.ones((N, 2)),
        "A lattice": np.indices((1000, 1000)).reshape(2, -1).T.astype(float),
        "Collinear points": X[:, :1] * [1, 2],
        "Sorted rows": X[X[:, 0].argsort()],
        "Exponentially spaced points": np.geomspace([1e-100, 1e-90], [1e100, 1e90], N),
    }
    for name, points in awkward.items():
        yield at_most(f"{name}, time over ordinary data", _over(X, points), 2)


def growth_table():
    publish("growth", ["Measure", "Value", "Target", "Met"], _rows())
