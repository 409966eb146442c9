"""Embeddings: covey beside the packages made for them, and what `approximate=True` costs."""

import functools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import covey
from benchmarks.labelled import embedding_sets
from benchmarks.timing import figure, publish
from covey.estimators.scores import adjusted_rand, scores
from covey.methods.canonical import canonical
from covey.methods.dataset import Dataset
from covey.methods.metric_spec import metric_spec

PAGE, N = "embeddings.md", 140_000
_LOCAL_ROWS = 30
_GROWTH = """
import sys, time, numpy, covey
def memory(kind):
    return 1024 * int(open("/proc/self/status").read().split(kind)[1].split()[0])
X = numpy.load(sys.argv[1])
fit = getattr(covey, sys.argv[2])(metric="cosine", approximate=True).fit
fit(X[:20_000])
before, seconds = memory("VmRSS:"), []
for rows in X[: len(X) // 10], X[-len(X) // 10 :], X:
    started = time.process_time()
    fit(rows)
    seconds.append(time.process_time() - started)
print((seconds[0] + seconds[1]) / 2, seconds[2], (memory("VmHWM:") - before) / X.nbytes)
"""


@functools.cache
def _texts():
    """The real text embeddings in one array, and each one's nearest rows in its own set."""
    sets = [X.astype(np.float32) for name, (X, _) in embedding_sets().items() if name != "digits"]
    if not sets:
        raise SystemExit("No embeddings in $COVEY_DATA/embeddings. See docs/contributing.md.")
    starts = np.cumsum([0, *map(len, sets)])
    near = [
        NearestNeighbors(n_neighbors=_LOCAL_ROWS).fit(X).kneighbors(X, return_distance=False)
        for X in sets
    ]
    return np.concatenate(sets), np.concatenate([*map(np.add, near, starts[:-1], strict=True)])


def enlarged(n):
    """Unit rows, each from the Gaussian that fits the neighbours of a random real embedding."""
    (real, near), rng = _texts(), np.random.default_rng(0)
    X = np.empty((n, real.shape[1]), np.float32)
    for rows in np.array_split(X, n // 500):
        weights = rng.standard_normal((len(rows), 1, _LOCAL_ROWS), np.float32) / _LOCAL_ROWS**0.5
        weights += 1 / _LOCAL_ROWS - weights.mean(axis=2, keepdims=True)
        rows[:] = (weights @ real[near[rng.integers(len(real), size=len(rows))]])[:, 0]
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return X


def _evoc(X):
    import evoc

    return evoc.EVoC().fit_predict(X)


def _evoc_rs(X):
    import evoc_rs

    # The rows have length 1, so its default metric ranks them as cosine does, and scores better.
    return evoc_rs.EVoC().fit(X).labels_


def _umap_and_hdbscan(X):
    """With BERTopic's settings."""
    import hdbscan
    import umap

    reduced = umap.UMAP(n_neighbors=15, n_components=5, min_dist=0, metric="cosine").fit_transform(
        X
    )
    return hdbscan.HDBSCAN(10).fit_predict(reduced)


def _leiden(X):
    """On 15 neighbours at resolution 1, by igraph, whose Leiden is the quickest."""
    import igraph
    from pynndescent import NNDescent

    random.seed(0)
    near = NNDescent(X, "cosine", n_neighbors=16).neighbor_graph[0][:, 1:]
    edges = np.column_stack([np.arange(len(X)).repeat(15), near.ravel()])
    graph = igraph.Graph(len(X), edges).simplify()
    return np.array(graph.community_leiden("modularity").membership)


def _covey(method, approximate, **settings):
    return functools.partial(
        covey.cluster, method=method, metric="cosine", approximate=approximate, **settings
    )


METHODS = {
    "`KDVR(approximate=True)`": _covey("kdvr", True),
    "`KDVR()`": _covey("kdvr", False),
    "evoc-rs": _evoc_rs,
    "EVoC": _evoc,
    "UMAP and hdbscan": _umap_and_hdbscan,
    "Leiden": _leiden,
}


def _without_noise(X, labels):
    """Each noise row gets the cluster of its nearest clustered row."""
    labels, is_noise = np.array(labels), labels < 0
    if is_noise.any() and not is_noise.all():
        nearest = KNeighborsClassifier(1).fit(X[~is_noise], labels[~is_noise])
        labels[is_noise] = nearest.predict(X[is_noise])
    return labels


def _quality_rows(sets):
    for name, method in METHODS.items():
        found = []
        for rows, classes in sets.values():
            X = rows.astype(np.float32)
            X /= np.linalg.norm(X, axis=1, keepdims=True)
            found.append(scores(classes, _without_noise(X, method(X)))["ARI"])
        yield [name, *(f"{value:.2f}" for value in (*found, np.mean(found)))]


def _share_found(X, k):
    """The share of the k nearest that the approximate lists hold, on about 1,000 rows."""
    data = canonical(Dataset(X, metric_spec("cosine"), approximate=True), None)
    some = np.arange(0, len(X), len(X) // 1000)
    found = data.index.nearest(k, None).distances[some]
    true = NearestNeighbors(metric="cosine").fit(X).kneighbors(X[data.rows[some]], k + 1)[0]
    return np.mean(found <= true[:, -1:] + 1e-6)


def _agreement_rows(sets):
    for k in 15, 57:
        yield [f"Of {k} neighbours, those found", *(f"{_share_found(X, k):.1%}" for X in sets)]
    for name, method, settings in (
        ("KDVR()", "kdvr", {}),
        ("HDBSCAN(10)", "hdbscan", {"min_cluster_size": 10}),
        ("DensityPeaks()", "peaks", {}),
    ):
        # Exact density peaks visit all pairs several times, which is too slow on the large set.
        found = [
            f"{adjusted_rand(*_apart(X, method, settings)):.2f}"
            if method != "peaks" or len(X) < N
            else "-"
            for X in sets
        ]
        yield [f"`{name}`, ARI against the exact fit", *found]


def _apart(X, method, settings):
    """The exact labels and the approximate ones. Each exact noise row is a class of its own."""
    exact, quick = (_covey(method, each, **settings)(X) for each in (False, True))
    return np.where(exact < 0, exact.max() + 1 + np.arange(len(X)), exact), quick


def _seconds(method, X):
    """The wall clock's seconds and the processor's, for one warm fit."""
    method(X[:: len(X) // 11_000])  # Compiles whatever needs it.
    wall, processor = time.perf_counter(), time.process_time()
    method(X)
    return time.perf_counter() - wall, time.process_time() - processor


def _all_speed_rows():
    X, first = _texts()[0], None
    for name, method in METHODS.items():
        processor = _seconds(method, X)[1]
        first = first or processor
        yield [name, figure(processor), f"{processor / first:.1f}x"]


def _large_speed_rows():
    X, first = enlarged(N), None
    for name in "`KDVR(approximate=True)`", "evoc-rs":
        wall, processor = _seconds(METHODS[name], X)
        first = first or wall
        yield [name, figure(wall), figure(processor), f"{wall / first:.1f}x"]


def _growth_row(name, path):
    command = [sys.executable, "-c", _GROWTH, path, name]
    few, many, memory = map(float, subprocess.check_output(command).split())
    return [f"`{name}`", figure(few), figure(many), f"{many / few:.1f}x", f"{memory:.2f}x"]


def _growth_rows(n):
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "rows.npy"), enlarged(n))
        for name in "KDVR", "HDBSCAN", "DensityPeaks":
            yield _growth_row(name, path)


def quality_table():
    sets = embedding_sets()
    publish("peers", ["Method", *sets, "Mean"], _quality_rows(sets), PAGE)


def agreement_table():
    sets = _texts()[0], enlarged(N)
    header = ["Measure", f"{len(sets[0]):,} real rows", f"{N:,} drawn rows"]
    publish("agreement", header, _agreement_rows(sets), PAGE)


def speed_table():
    publish(
        "all-speeds", ["Method", "Processor seconds", "Over the first"], _all_speed_rows(), PAGE
    )


def large_speed_table():
    header = ["Method", "Seconds", "Processor seconds", "Over the first"]
    publish("speed", header, _large_speed_rows(), PAGE)


def growth_table():
    header = ["Method", "100,000 rows, s", "1,000,000 rows, s", "Ratio", "Added memory over X"]
    publish("growth", header, _growth_rows(1_000_000), PAGE)
