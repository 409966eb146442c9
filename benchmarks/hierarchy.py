"""HDBSCAN and its spanning tree, beside every peer that can finish."""

from functools import partial

import numpy as np

import covey
from benchmarks import chart
from benchmarks.rust_peer import RustHDBSCAN
from benchmarks.timing import figure, median_ms, publish, verdict
from benchmarks.workloads import INPUTS

# Input: the least cluster size, and the target over the fastest full peer.
ROWS = {
    "100 x 2": (5, 3),
    "400 x 2": (5, 4),
    "800 x 2": (5, 4),
    "5k x 2": (5, 4),
    "100k x 2": (10, 5),
    "235k places": (15, 5),
    "1M x 2": (10, 8),
    "200k x 3": (10, 5),
    "50k x 5": (15, 4),
    "20k x 16": (10, 4),
    "5k x 384 embeddings": (10, 2),
}
SHAPES = {
    "120 x 2 filaments": (5, 6),
    "600 x 2 filaments": (5, 6),
    "3k x 2 filaments": (5, 6),
    "105k places": (10, 8),
    "1.2M x 2 filaments": (10, 18),
    "150k x 3 filaments": (10, 10),
    "343k x 3 point cloud": (10, 10),
    "54k x 4 diamonds": (10, 6),
    "40k x 6 filaments": (10, 6),
    "54k x 7 diamonds": (10, 6),
    "15k x 12 filaments": (10, 6),
    "11k x 16 pen digits": (10, 6),
    "4k x 512 filaments": (10, 3),
}


def _peers(size, n, dimension):
    """Each peer at its best for this input, or None where it is quadratic or not exact.

    hdbscan, fast_hdbscan and fast_plscan leave the point itself out of min_samples.
    """
    import fast_hdbscan
    import fast_plscan
    import hdbscan
    import sklearn.cluster

    wide = dimension > 30
    contrib = {"algorithm": "generic"} if wide else {"core_dist_n_jobs": -1}
    peers = {
        "hdbscan": partial(hdbscan.HDBSCAN, size, size - 1, **contrib),
        "scikit-learn": partial(
            sklearn.cluster.HDBSCAN,
            size,
            algorithm="brute" if wide else "auto",
            copy=False,
            n_jobs=-1,
        ),
        "fast_hdbscan": partial(fast_hdbscan.HDBSCAN, min_cluster_size=size, min_samples=size - 1),
        "hdbscan-rs": RustHDBSCAN(size, size),
        "fast_plscan": partial(fast_plscan.PLSCAN, min_samples=size - 1, min_cluster_size=size),
    }
    skipped = {
        "hdbscan": n > 250_000,
        "scikit-learn": n > 20_000,
        "fast_hdbscan": wide or n > 1_000_000,
        "fast_plscan": wide,
    }
    return {name: None if skipped.get(name) else make for name, make in peers.items()}


def fit_ms(make, inputs):
    if isinstance(make, RustHDBSCAN):
        return make.fit_ms(inputs)
    return make and median_ms(lambda X: make().fit(X), inputs)


def _beside_the_peers(table, chosen):
    def rows():
        for name, (size, target) in chosen.items():
            if (inputs := INPUTS[name]())[0] is None:
                continue
            inputs = list(map(np.ascontiguousarray, inputs))  # fast_hdbscan takes no other layout.
            theirs = [fit_ms(make, inputs) for make in _peers(size, *inputs[0].shape).values()]
            ours = fit_ms(partial(covey.HDBSCAN, size), inputs)
            ratio = min(filter(None, theirs)) / ours
            yield [f"{name}, {size}", *map(figure, [*theirs, ours]), *verdict(ratio, target)]

    header = ["Input, min size", *_peers(5, 1, 1), "covey", "Over the fastest", "Target", "Met"]
    publish(table, header, rows())


def hdbscan_table():
    _beside_the_peers("hdbscan", ROWS)
    chart.draw()


def shapes_table():
    _beside_the_peers("shapes", SHAPES)


def spanning_tree_table():
    from quitefastmst import mst_euclid

    def rows():
        for name, (size, _) in ROWS.items():
            inputs = INPUTS[name]()
            n, dimension = inputs[0].shape
            theirs = median_ms(partial(mst_euclid, M=size - 1), inputs)
            ours = median_ms(partial(covey.spanning_tree, min_samples=size), inputs)
            target = 2 if n >= 100_000 and dimension <= 3 else 1
            yield [f"{name}, {size}", figure(theirs), figure(ours), *verdict(theirs / ours, target)]

    header = ["Input, min_samples", "quitefastmst", "covey", "Ratio", "Target", "Met"]
    publish("spanning-tree", header, rows())
