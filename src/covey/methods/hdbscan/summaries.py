"""What a fitted hierarchy says of its rows and clusters."""

import numpy as np

from covey.compute.grouping import rows_by_label
from covey.compute.kernel import Array
from covey.compute.ordering import any_order
from covey.compute.partitions import NOISE
from covey.errors import InputError
from covey.hierarchy.linkage import components
from covey.hierarchy.spanning import SpanningTree
from covey.methods import checks
from covey.methods.canonical import lexicographic_order
from covey.methods.hdbscan.reading import Placed, Reading
from covey.methods.measures import mean_place
from covey.neighbors.scan.sweep import visit_rows

CONDENSED_ROW = np.dtype(
    [("parent", np.intp), ("child", np.intp), ("lambda_val", float), ("child_size", np.intp)]
)


def outlier_scores(reading: Reading, placed: Placed) -> Array:
    """GLOSH: 1 less a row's density over the peak density of the cluster that it falls from."""
    peaks, heights = reading.peaks[placed.last_cluster], placed.exit_height
    is_lower = (peaks < heights) & (heights < np.inf)
    return 1 - np.divide(peaks, heights, out=(heights < np.inf) * 1.0, where=is_lower)


def persistence(reading: Reading) -> Array:
    """Each label's stability over its size and the greatest density in the whole tree."""
    clusters, peak = reading.tree.clusters[reading.selected], reading.peaks[0]
    if not peak:  # All rows are equal.
        return np.ones(len(clusters))
    return np.minimum(clusters["stability"] * peak / clusters["size"], 1)


def feature_rows(reading: Reading, rows: Array, name: str) -> Array:
    if reading.data.measure.name == "precomputed":
        raise AttributeError(f"Precomputed distances have no coordinates to give {name}.")
    table = reading.data.table[rows]
    return table if isinstance(table, np.ndarray) else table.toarray()


def _members(reading: Reading) -> list[tuple[Array, Array]]:
    """Each label's rows, in an order that ignores the input's, and their weights."""
    weights, result = reading.probabilities * reading.masses, []
    for rows in rows_by_label(np.flatnonzero(weights), reading.labels, len(reading.selected)):
        rows = rows[lexicographic_order(reading.data.space_of(rows).sort_keys())]
        result.append((rows, weights[rows]))
    return result


def centroids(reading: Reading) -> Array:
    width, data = feature_rows(reading, np.arange(1), "centroids").shape[1], reading.data
    places = [mean_place(data.measure, data.table[rows], w) for rows, w in _members(reading)]
    return np.reshape(places, (-1, width))


def medoid_rows(reading: Reading) -> Array:
    """For each label, the row with the least weighted sum of distances to the others."""
    data, exponent = reading.data, reading.data.exponent()

    def medoid(rows: Array, weights: Array) -> int:
        space, totals = data.tamed(data.space_of(rows), exponent), np.empty(len(rows))

        def add_up(some: slice, distances: Array) -> None:
            totals[some] = np.einsum("ij,j->i", distances, weights)

        visit_rows(space, add_up, reading.n_jobs)
        return int(rows[totals.argmin()])

    return np.array([medoid(*members) for members in _members(reading)], np.int64)


def tree_edges(spanning: SpanningTree, n_rows: int, n_jobs: int | None) -> tuple[Array, Array]:
    """Edges between input rows, lightest first. Rows that were left out join at infinity."""
    order, left_out = any_order(spanning.weights, n_jobs), np.ones(n_rows, bool)
    edges = spanning.rows.take(spanning.edges).take(order, axis=0).astype(np.int64)
    if len(spanning.rows) == n_rows:
        return edges, spanning.weights.take(order)
    left_out[spanning.rows] = False
    others = np.flatnonzero(left_out)
    extra = np.column_stack([others, np.full(len(others), spanning.rows[0])])
    return np.concatenate([edges, extra]), np.append(
        spanning.weights[order], np.full(len(others), np.inf)
    )


def cut(spanning: SpanningTree, masses: Array, distance: float, min_size: int) -> Array:
    """DBSCAN* at this distance: the components of the edges that are no heavier."""
    distance = checks.real_number("cut_distance", distance, 0)
    min_size = checks.whole_number("min_cluster_size", min_size, 1)
    kept = (spanning.weights <= distance) & (spanning.weights < np.inf)
    counted = np.zeros(len(masses))
    counted[spanning.rows] = masses[spanning.rows]
    if len(spanning.cores):  # A heavy row is a cluster by itself only from its core distance up.
        counted[spanning.rows[spanning.cores > distance]] = 0
    return components(spanning.rows[spanning.edges[kept]].astype(np.int64), counted, min_size)


def condensed_rows(reading: Reading) -> Array:
    """The hdbscan package's table: rows are 0 to n - 1, and clusters follow from the root, n."""
    clusters, own, n = reading.tree.clusters, reading.own, reading.data.n_rows
    table = np.empty(n + len(clusters) - 1, CONDENSED_ROW)
    table["parent"] = np.append(own.last_cluster, clusters["parent"][1:]).astype(np.intp) + n
    table["child"] = np.append(np.arange(n), n + np.arange(1, len(clusters)))
    with np.errstate(divide="ignore", over="ignore"):
        table["lambda_val"] = 1 / np.append(own.exit_height, clusters["birth"][1:])
    table["child_size"] = np.ceil(np.append(reading.masses, clusters["size"][1:]))
    return table[np.lexsort((table["lambda_val"], table["parent"]))]


def relative_validity(reading: Reading, spanning: SpanningTree) -> float:
    """A quick stand-in for DBCV, from the edges of the fit's own spanning tree."""
    n_labels, weights = len(reading.selected), spanning.weights[spanning.weights < np.inf]
    ends = reading.labels[spanning.rows[spanning.edges[spanning.weights < np.inf]]]
    if not n_labels or not weights.any():
        return 0.0
    clustered, same = ends != NOISE, ends[:, 0] == ends[:, 1]
    inside, between = clustered.all(axis=1) & same, clustered.all(axis=1) & ~same
    sparseness, separation = np.zeros(n_labels), np.full(n_labels, np.inf)
    np.maximum.at(sparseness, ends[inside, 0], weights[inside])
    np.minimum.at(separation, ends[between], weights[between, None])
    # A cluster with no edge to another is taken to be twice as far from them as any edge is long.
    far = weights.min(where=~same & (n_labels == 1), initial=weights.max())
    separation[np.isinf(separation)] = 2 * far
    shares = np.bincount(reading.labels + 1, reading.masses)[1:] / reading.masses.sum()
    return float(shares @ ((separation - sparseness) / np.maximum(separation, sparseness)))


def check_label(reading: Reading, label: int) -> int:
    if checks.whole_number("cluster_id", label, 0) >= len(reading.selected):
        raise InputError(f"There is no cluster {label}: there are {len(reading.selected)}.")
    return label
