"""KDVR: clustering by kd-tree and voting rules (Du, Hu, Lu and Liu, 2024)."""

import functools
from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array
from covey.compute.partitions import NOISE, renumbered
from covey.errors import InputError
from covey.methods import checks
from covey.methods.canonical import Canonical, canonical, duplicate_groups, representatives
from covey.methods.columns import TableLike
from covey.methods.dataset import Dataset
from covey.methods.kdvr import dither, merging
from covey.methods.kdvr.candidates import K_GRID, propose
from covey.methods.kdvr.choice import choose, nearest_count
from covey.methods.kdvr.strength import strengths_of
from covey.methods.kdvr.voting import Basins, find_basins
from covey.methods.metric_spec import MetricLike, MetricParams, metric_spec
from covey.methods.nearest_label import NearestLabelIndex
from covey.neighbors.index import Index, Neighbors
from covey.neighbors.lists import complete_lists

# The paper's rule: a core point has more mutual neighbours than the mean.
USUAL_COEFFICIENT = 1.0


class KDVRResult(NamedTuple):
    """Arrays go by input row. `covey.KDVR` describes them."""

    labels: Array
    layers: Array
    strengths: Array
    density: Array
    votes: Array
    centers: Array
    basins: Array
    border_mask: Array
    adhesive_mask: Array
    n_neighbors: int
    label_index: NearestLabelIndex


class Partitions(NamedTuple):
    """Arrays go by position."""

    basins: Basins  # at the k of the best layer
    layers: list[Array]  # labels, from coarse to fine
    best: int
    divides_basins: bool = False  # If a layer may, core points cannot speak for the others.

    @property
    def labels(self) -> Array:
        return self.layers[self.best].astype(np.int64)


def kdvr(
    X: TableLike,
    n_neighbors: int | str = "auto",
    noise_coefficient: float | str = "auto",
    merge: str = "auto",
    *,
    n_clusters: int | None = None,
    metric: MetricLike = "euclidean",
    metric_params: MetricParams | None = None,
    n_jobs: int | None = None,
    approximate: bool = False,
) -> KDVRResult:
    """Cluster the rows of `X`. The parameters are those of `covey.KDVR`."""
    k = None if checks.is_auto(n_neighbors) else checks.whole_number("n_neighbors", n_neighbors, 1)
    coefficient = USUAL_COEFFICIENT
    if not checks.is_auto(noise_coefficient):
        coefficient = checks.real_number("noise_coefficient", noise_coefficient, 0)
    merge = checks.one_of("merge", merge, ("auto", "adhesive", "saddle"))
    if n_clusters is not None:
        n_clusters = checks.whole_number("n_clusters", n_clusters, 1)
    n_jobs = checks.job_count(n_jobs)
    approximate = checks.flag("approximate", approximate)
    given = Dataset.training(X, metric_spec(metric, metric_params), approximate)
    data = canonical(given, n_jobs)
    index, n = data.index, len(data.rows)
    if k is not None and k >= n:
        raise InputError(f"n_neighbors ({k}) must be less than the number of rows (n_samples={n}).")
    if n == 1:
        zero = np.zeros(1, np.int64)
        alone = Basins(0, np.full(1, np.nan), zero == 0, zero, zero, zero, zero)
        return _by_row(given, data, Partitions(alone, [zero], 0), zero != 0, np.ones(1))

    if k is None or n_clusters is not None:
        n_listed = max(min(K_GRID[-1], n - 1), k or 0)
        lists = complete_lists(index, n_listed, n_jobs, k or min(2, n - 1))
        found = choose_partitions(index, lists, coefficient, merge, n_jobs, k, n_clusters)
        adhesive = merging.adhesive_points(lists, found.basins, n_jobs)
    else:
        lists = complete_lists(index, k, n_jobs)
        basins = find_basins(index, lists, k, coefficient, n_jobs)
        adhesive = merging.adhesive_points(lists, basins, n_jobs)
        if merge == "saddle":
            group = merging.saddle_merge(lists, basins)
        else:
            group = merging.adhesive_merge(lists, basins, adhesive)
        found = Partitions(basins, [group[basins.basin]], 0)
    return _by_row(given, data, found, adhesive, strengths_of(lists, found.labels))


def choose_partitions(
    index: Index,
    lists: Neighbors,
    coefficient: float,
    merge: str,
    n_jobs: int | None,
    k: int | None = None,
    n_clusters: int | None = None,
    *,
    only_best: bool = False,
) -> Partitions:
    basins_at = functools.cache(lambda k: find_basins(index, lists, k, coefficient, n_jobs))
    smooth = dither.dithered(index, lists, n_jobs) if merge == "auto" else None
    judged = (
        (smooth, smooth.nearest(lists.positions.shape[1], n_jobs)) if smooth else (index, lists)
    )
    candidates = propose(*judged, coefficient, merge, n_jobs, k)
    chosen, best = choose(*judged, candidates, n_clusters, n_jobs)
    if only_best:
        chosen, best = [chosen[best]], 0
    # Either way, equal rows stay together.
    if smooth is None:
        first = representatives(duplicate_groups(index, n_jobs), index.rows.argsort())
        layers = [each.group.astype(np.int32)[each.pieces[first]] for each in chosen]
    else:
        whole = [basins_at(each.k).basin for each in chosen]
        layers = [
            dither.majority(basin[smooth.rows], each.labels)[basin]
            for basin, each in zip(whole, chosen, strict=True)
        ]
    return Partitions(basins_at(chosen[best].k), layers, best, merge == "auto" or len(layers) > 1)


def reselect(fitted: KDVRResult, n_clusters: int) -> KDVRResult:
    """The same fit, labelled by the layer with the nearest number of clusters."""
    wanted = checks.whole_number("n_clusters", n_clusters, 1)
    layer = nearest_count((fitted.layers.max(axis=1) + 1).tolist(), wanted)
    labels, known = fitted.layers[layer].astype(np.int64), fitted.label_index
    relabelled = NearestLabelIndex(known.data, known.rows, labels[known.rows])
    return fitted._replace(labels=labels, label_index=relabelled)


def _by_row(
    given: Dataset, data: Canonical, found: Partitions, adhesive: Array, strengths: Array
) -> KDVRResult:
    basins, layers = found.basins, np.empty((len(found.layers), data.n_rows), np.int32)
    with np.errstate(divide="ignore", over="ignore"):
        density = np.ldexp(basins.k / basins.spread, data.exponent)
    for layer, labels in zip(layers, found.layers, strict=True):
        layer[:] = renumbered(data.by_row(labels, NOISE))
    labels = layers[found.best].astype(np.int64)
    known = data.rows if found.divides_basins else data.rows[basins.core]
    return KDVRResult(
        labels,
        layers,
        data.by_row(strengths, 0),
        data.by_row(density, np.nan),
        data.by_row(np.where(basins.core, data.rows[basins.vote], NOISE), NOISE),
        data.rows[basins.centers],
        data.by_row(basins.core_basin, NOISE),
        data.by_row(~basins.core, False),
        data.by_row(adhesive, False),
        basins.k,
        NearestLabelIndex(given, known, labels[known]),
    )
