"""DBSCAN, KDVR and density peaks beside their peers."""

from functools import partial

import numpy as np
from scipy.spatial import KDTree

import covey
from benchmarks import plain_kdvr
from benchmarks.timing import figure, median_ms, publish, verdict
from benchmarks.workloads import INPUTS


def usual_eps(X):
    """The radius at which about four points in five are core points, with `min_samples=10`."""
    return np.percentile(KDTree(X).query(X[:: len(X) // 20_000 + 1], [10])[0], 80)


def dbscan_table():
    import dbscan
    import sklearn.cluster

    def rows():
        for name in "400 x 2", "100k x 2", "235k places", "1M x 2", "200k x 3", "50k x 5":
            inputs = INPUTS[name]()
            eps = usual_eps(inputs[0])
            usual = sklearn.cluster.DBSCAN(eps, min_samples=10, n_jobs=-1)
            theirs = [
                median_ms(usual.fit, inputs),
                median_ms(partial(dbscan.DBSCAN, eps=eps, min_samples=10), inputs),
            ]
            ours = median_ms(covey.DBSCAN(eps, min_samples=10).fit, inputs)
            yield [name, *map(figure, [*theirs, ours]), *verdict(min(theirs) / ours, 2)]

    header = ["Input", "scikit-learn", "dbscan", "covey", "Over the fastest", "Target", "Met"]
    publish("dbscan", header, rows())


def kdvr_and_peaks_table():
    import pydpc

    def row(work, name, peer, their_work, target):
        inputs = INPUTS[name]()
        theirs, ours = their_work and median_ms(their_work, inputs), median_ms(work.fit, inputs)
        ends = verdict(theirs / ours, target) if target else ["-"] * 3
        return [f"`{work}`", name, peer, figure(theirs), figure(ours), *ends]

    def query(k):
        return lambda X: KDTree(X).query(X, k + 1, workers=-1)

    def rows():
        for name in "10k x 2", "200k x 2":
            yield row(covey.KDVR(30), name, "SciPy's query alone", query(30), 1)
            yield row(covey.KDVR(30), name, "NumPy and SciPy", partial(plain_kdvr.fixed, k=30), 1)
            yield row(covey.KDVR(), name, "NumPy and SciPy", plain_kdvr.over_the_grid, 1)
        yield row(
            covey.DensityPeaks(), "10k x 2", "pydpc", partial(pydpc.Cluster, autoplot=False), 50
        )
        yield row(covey.DensityPeaks(n_neighbors=30), "1M x 2", "-", None, None)

    header = ["Fit", "Input", "Peer", "Peer's time", "covey", "Ratio", "Target", "Met"]
    publish("kdvr-and-peaks", header, rows())
