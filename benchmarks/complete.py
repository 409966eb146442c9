"""HDBSCAN under other metrics and on wide data, and the work after a fit."""

import tracemalloc
from functools import partial
from types import SimpleNamespace

import numpy as np

import covey
from benchmarks.hierarchy import fit_ms
from benchmarks.rust_peer import RustHDBSCAN
from benchmarks.timing import figure, interleaved_ms, median_ms, publish, verdict
from benchmarks.workloads import embeddings, mixture, places


def _on_unit_vectors(make):
    return SimpleNamespace(fit=lambda X: make().fit(X / np.linalg.norm(X, axis=1, keepdims=True)))


def metrics_table():
    import hdbscan
    import sklearn.cluster
    from scipy.spatial.distance import cdist

    def peers(metric, shape):
        """Cosine orders pairs as the distance of unit vectors does, so the peers may use trees."""
        n, width = shape
        is_brute = width > 30 and metric != "precomputed"
        used = "euclidean" if metric == "cosine" else metric
        contrib = {"algorithm": "generic"} if is_brute else {"core_dist_n_jobs": -1}
        usual = {"algorithm": "brute", "copy": False} if is_brute else {"copy": True}
        found = {
            "hdbscan": partial(hdbscan.HDBSCAN, 10, 9, metric=used, **contrib),
            "scikit-learn": partial(sklearn.cluster.HDBSCAN, 10, metric=used, n_jobs=-1, **usual),
        }
        if metric == "cosine":
            found = {name: partial(_on_unit_vectors, make) for name, make in found.items()}
        found["hdbscan-rs"] = RustHDBSCAN(10, 10, metric)
        skipped = {"scikit-learn": n > 20_000, "hdbscan-rs": metric == "haversine"}
        return {name: None if skipped.get(name) else make for name, make in found.items()}

    inputs = {
        ("10k x 64 embeddings", "euclidean"): lambda: embeddings(10_000, 64),
        ("3k x 1,536 embeddings", "euclidean"): lambda: embeddings(3000, 1536),
        ("5k x 384 embeddings", "cosine"): lambda: embeddings(5000, 384),
        ("10k x 5", "cosine"): lambda: mixture(10_000, 5) - 50,
        ("59k places", "haversine"): lambda: np.radians(places()[::4]),
        ("50k x 3", "manhattan"): lambda: mixture(50_000, 3),
        ("3k x 3k", "precomputed"): lambda: cdist(*[mixture(3000, 3)] * 2),
    }

    def rows():
        for (name, metric), load in inputs.items():
            X = load()
            theirs = [fit_ms(make, [X]) for make in peers(metric, X.shape).values()]
            ours = fit_ms(partial(covey.HDBSCAN, 10, metric=metric), [X])
            ends = verdict(min(filter(None, theirs)) / ours, 2)
            yield [name, metric, *map(figure, [*theirs, ours]), *ends]

    header = ["Input", "Metric", *peers("", (0, 0)), "covey", "Over the fastest", "Target", "Met"]
    publish("metrics", header, rows())


def after_the_fit_table():
    import hdbscan

    rng = np.random.default_rng(0)
    centres = rng.uniform(0, 100, (60, 5))
    X, new = (centres[rng.integers(60, size=20_000)] + rng.normal(0, 2, (20_000, 5)) for _ in "ab")
    theirs = hdbscan.HDBSCAN(15, 14, prediction_data=True).fit(X)
    ours = covey.HDBSCAN(15).fit(X)
    works = {
        "Predict 20k new rows": (
            lambda _: hdbscan.approximate_predict(theirs, new),
            lambda _: ours.predict(new, return_probabilities=True),
            15,
        ),
        "Soft membership of all rows": (
            lambda _: hdbscan.all_points_membership_vectors(theirs),
            lambda _: ours.membership_vectors(),
            30,
        ),
        "DBCV": (
            lambda _: hdbscan.validity_index(X, theirs.labels_),
            lambda _: covey.dbcv(X, theirs.labels_),
            10,
        ),
    }

    def rows():
        for name, (*both, target) in works.items():
            times = [median_ms(work, [X]) for work in both]
            yield [name, *map(figure, times), *verdict(times[0] / times[1], target)]

    publish("after-the-fit", ["Work", "hdbscan", "covey", "Ratio", "Target", "Met"], rows())


def wide_table():
    """Where scanning overtakes the tree, and what the largest input takes."""

    def rows():
        for name, make in ("mixture", mixture), ("embeddings", embeddings):
            for n, width in (5000, 24), (5000, 64), (40_000, 24), (40_000, 64):
                works = [covey.HDBSCAN(10, algorithm=each).fit for each in ("boruvka", "auto")]
                times = interleaved_ms(works, [make(n, width)], least_rounds=2)
                yield [f"{n:,} x {width} {name}", *map(figure, times), "-"]
        X = embeddings(100_000, 384).astype(np.float32)
        tracemalloc.start()
        elapsed = median_ms(covey.HDBSCAN(10, metric="cosine").fit, [X], 1e-3)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield ["100,000 x 384 embeddings, cosine", "-", figure(elapsed), f"{peak / 1e9:.2f} GB"]

    publish("wide", ["Input", "kd-tree", "`auto`", "Peak memory beyond the input"], rows())
