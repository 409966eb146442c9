"""DBSCAN, without lists of neighbours, so that memory is linear at any `eps`."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from covey.compute import pool
from covey.compute.integers import uint64
from covey.compute.kernel import Array, kernel
from covey.compute.partitions import NOISE, renumber
from covey.methods import checks
from covey.methods.canonical import lexicographic_order
from covey.methods.columns import TableLike
from covey.methods.dataset import Dataset
from covey.methods.metric_spec import MetricLike, MetricParams, metric_spec
from covey.methods.nearest_label import NearestLabelIndex
from covey.neighbors.building import build_index
from covey.neighbors.index import NONE_FOUND, Index
from covey.neighbors.metrics import reduced_limit
from covey.neighbors.radius import Count, WeightSum
from covey.neighbors.scaling import at_radius
from covey.neighbors.spaces.base import Space
from covey.neighbors.spaces.coordinates import Coordinates


class DBSCANResult(NamedTuple):
    labels: Array  # (n,) int64: clusters are numbered by their first row, and noise is -1
    core_sample_indices: Array
    label_index: NearestLabelIndex


def dbscan(
    X: TableLike,
    eps: float = 0.5,
    min_samples: int = 5,
    sample_weight: ArrayLike | None = None,
    *,
    metric: MetricLike = "euclidean",
    metric_params: MetricParams | None = None,
    p: float | None = None,
    n_jobs: int | None = None,
) -> DBSCANResult:
    """Cluster the rows of `X`. The parameters are those of `covey.DBSCAN`."""
    radius = eps = checks.positive_number("eps", eps)
    min_samples = checks.whole_number("min_samples", min_samples, 1)
    n_jobs = checks.job_count(n_jobs)
    data = Dataset.training(X, metric_spec(metric, metric_params, p))
    n, space = data.n_rows, data.space
    weights = None if sample_weight is None else checks.sample_weights(sample_weight, n)
    if not data.is_ordinary:
        points, radius = at_radius(space.points, eps)
        space = Coordinates(points, space.metric)
    usable_weights = weights if weights is None or data.rows is None else weights[data.rows]
    index, positions = _index(space, usable_weights, n_jobs)
    rows = data.row_of(positions)

    limit = reduced_limit(index.metric, radius)
    rule = Count() if weights is None else WeightSum(weights[rows])
    least = float(min_samples)
    enough = least if weights is None or weights.min() >= 0 else np.nan
    totals = index.fold_within(limit, rule, n_jobs, enough=enough)
    core = np.empty(len(totals), bool)

    def classify(first: int, last: int) -> Array:
        found = np.empty(last - first, np.int64)
        return found[: _classify(first, last, totals, least, weights is None, core, found)]

    chunks = pool.chunks(len(totals), len(totals) // 4)
    borders = np.concatenate(pool.gather(classify, chunks, n_jobs))
    component = index.components_within(core, limit, n_jobs)
    nearest = borders
    if len(borders):
        nearest, _ = index.nearest_lower_rank(~core, borders, np.ones(len(borders)), n_jobs, limit)
    rows = rows.astype(np.uint32, copy=False)
    labels, cores, core_labels = _labelled(n, rows, core, component, borders, nearest, n_jobs)
    return DBSCANResult(labels, cores, NearestLabelIndex(data, cores, core_labels, eps))


@kernel
def _classify(
    first: int,
    last: int,
    totals: Array,
    least: float,
    are_counts: bool,
    core: Array,
    borders: Array,
) -> int:
    """Mark the core points. List the others that may have a neighbour, and return their count."""
    count = 0
    for point in range(uint64(first), uint64(last)):
        core[point], borders[count] = totals[point] >= least, point
        count += (totals[point] < least) & ((totals[point] > 1) | (not are_counts))
    return count


def _labelled(
    n_rows: int,
    rows: Array,
    core: Array,
    component: Array,
    borders: Array,
    nearest: Array,
    n_jobs: int | None,
) -> tuple[Array, Array, Array]:
    """The label of each row, the core rows, and their labels. `borders` join their `nearest`."""
    labels, is_core = np.empty(n_rows, np.int64), np.zeros(n_rows, bool)
    if n_rows > len(rows):
        labels[:] = NOISE

    def scatter(first: int, last: int) -> None:
        own = slice(*borders.searchsorted((first, last))) if last - first < len(rows) else ...
        _scatter(first, last, rows, core, component, borders[own], nearest[own], labels, is_core)

    pool.run(scatter, pool.chunks(len(rows), len(rows) // 2), n_jobs)
    renumber(labels, np.empty(len(rows), np.int32))
    chunks = pool.chunks(n_rows, n_rows // 4)
    ends = [0, *accumulate(int(np.count_nonzero(is_core[first:last])) for first, last in chunks)]
    cores, core_labels = np.empty((2, ends[-1]), np.int64)

    def list_cores(chunk: int, _: int) -> None:
        own = slice(ends[chunk], ends[chunk + 1])
        _list_cores(chunks[chunk][0], is_core, labels, cores[own], core_labels[own])

    pool.run(list_cores, pool.blocks(len(chunks), 1), n_jobs)
    return labels, cores, core_labels


@kernel
def _scatter(
    first: int,
    last: int,
    rows: Array,
    core: Array,
    component: Array,
    borders: Array,
    nearest: Array,
    labels: Array,
    is_core: Array,
) -> None:
    for point in range(uint64(first), uint64(last)):
        labels[rows[point]] = component[point] if core[point] else NOISE
        is_core[rows[point]] = core[point]
    for index in range(len(borders)):
        if nearest[index] != NONE_FOUND:
            labels[rows[borders[index]]] = component[nearest[index]]


@kernel
def _list_cores(row: int, is_core: Array, labels: Array, cores: Array, core_labels: Array) -> None:
    """Fill `cores` with the core rows from `row` on."""
    count = 0
    while count < len(cores):
        cores[count], core_labels[count] = row, labels[row]
        count += is_core[row]
        row += 1


def _index(space: Space, weights: Array | None, n_jobs: int | None) -> tuple[Index, Array]:
    """An index, and the position in `space` of each of its points.

    Sorting keeps row order out of sums of weights, and out of a scan's ties.
    """
    if weights is None and (index := build_index(space, n_jobs)).breaks_ties_by_coordinates:
        return index, index.rows
    keys = space.sort_keys()
    order = lexicographic_order(keys if weights is None else np.column_stack([keys, weights]))
    index = build_index(space.take(order), n_jobs)
    return index, order[index.rows]
