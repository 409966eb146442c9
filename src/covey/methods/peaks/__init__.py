"""Density-peak clustering (Rodriguez and Laio, 2014) and three variants, on one skeleton."""

import math
from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.kernel import Array
from covey.compute.partitions import NOISE, renumber
from covey.errors import InputError
from covey.methods import checks
from covey.methods.canonical import Canonical, canonical, duplicate_groups, representatives
from covey.methods.columns import TableLike
from covey.methods.dataset import Dataset
from covey.methods.metric_spec import MetricLike, MetricParams, metric_spec
from covey.methods.nearest_label import NearestLabelIndex
from covey.methods.peaks import assignment, centers, density
from covey.methods.peaks.regions import find_regions, has_few_columns
from covey.methods.peaks.variants import VARIANTS, Peaks, VariantInput
from covey.neighbors.index import Index
from covey.neighbors.quantile import distance_quantile
from covey.neighbors.spaces.base import distances_to_all
from covey.neighbors.spaces.coordinates import Coordinates

# The paper's cutoff gives a point 2% of the data as neighbours, which takes quadratic time. Past
# 20,000 points we keep the number of neighbours fixed instead.
_NEIGHBOR_SHARE, _MOST_NEIGHBORS = 0.02, 400
# Where there are few regions, the cutoff widens until it covers this share of an average one.
_SHARE_OF_REGION = 0.2
_FEW_PLACES = 20


class PeaksResult(NamedTuple):
    """Arrays go by input row. `covey.DensityPeaks` describes them."""

    labels: Array
    rho: Array
    delta: Array
    nearest_denser: Array
    centers: Array
    halo_mask: Array
    cutoff: float | None
    label_index: NearestLabelIndex


def density_peaks(
    X: TableLike,
    n_clusters: int | None = None,
    variant: str = "dpc",
    *,
    cutoff: float | None = None,
    kernel: str = "gaussian",
    n_neighbors: int | None = None,
    min_rho: float | None = None,
    min_delta: float | None = None,
    halo: bool = False,
    metric: MetricLike = "euclidean",
    metric_params: MetricParams | None = None,
    n_jobs: int | None = None,
    approximate: bool = False,
) -> PeaksResult:
    """Cluster the rows of `X`. The parameters are those of `covey.DensityPeaks`."""
    build, k = VARIANTS[checks.one_of("variant", variant, VARIANTS)]
    checks.one_of("kernel", kernel, ("gaussian", "cutoff"))
    halo, n_jobs = checks.flag("halo", halo), checks.job_count(n_jobs)
    for name, value in ("n_clusters", n_clusters), ("n_neighbors", n_neighbors):
        if value is not None:
            checks.whole_number(name, value, 1)
    for name, bound in ("min_rho", min_rho), ("min_delta", min_delta):
        if bound is not None:
            checks.real_number(name, bound, 0)
    if cutoff is not None:
        checks.positive_number("cutoff", cutoff)
    if n_clusters is not None and (min_rho, min_delta) != (None, None):
        raise InputError("Give either n_clusters, or min_rho and min_delta, not both.")

    given = Dataset.training(
        X, metric_spec(metric, metric_params), checks.flag("approximate", approximate)
    )
    data = canonical(given, n_jobs)
    index, n, scale = data.index, len(data.rows), data.exponent
    duplicates = duplicate_groups(index, n_jobs)
    if (n_clusters or 0) > duplicates.max() + 1:
        raise InputError(f"n_clusters is too large for {duplicates.max() + 1} different rows.")
    if (n_neighbors or 0) >= n:
        raise InputError(f"n_neighbors is too large for the rows (n_samples={n}).")
    radius = regions = None
    is_automatic = (n_clusters, min_rho, min_delta) == (None, None, None) and variant != "cm"
    if is_automatic and not _repeats_few_places(duplicates.max() + 1, n):
        regions = find_regions(index, n_jobs)
    if halo or variant in ("dpc", "knn"):
        share = _neighbor_share(n, n_neighbors if variant == "dpc" else None, regions)
        radius = _radius(index, cutoff, share, scale, n_jobs)
        if (
            cutoff is None
            and kernel == "gaussian"
            and regions is not None
            and not has_few_columns(index)
        ):
            radius = density.local_width(index, radius, n_jobs)

    zero = np.zeros(1, np.int64)
    peaks = Peaks(centers.DecisionGraph(np.zeros(1), np.zeros(1), zero, zero))
    if n > 1:
        k = int(n_neighbors or min(k, n - 1))
        peaks = build(VariantInput(index, k, radius or 0.0, kernel, _unit(index), n_jobs))
    thresholds = None
    if (min_rho, min_delta) != (None, None):
        thresholds = min_rho or 0, np.ldexp(min_delta or 0.0, scale)
    # Equal rows are one place: the densest of them represents them all.
    representative = representatives(duplicates, peaks.decision.order)
    chosen = _choose_centers(index, peaks, representative, n_clusters, thresholds, regions)
    labels = _assign(peaks, chosen)[representative]
    in_halo = np.zeros(n, bool)
    if halo and radius:
        in_halo = density.halo(index, peaks.decision.rho, labels, radius, n_jobs)
        in_halo[chosen] = False
        in_halo = in_halo[representative]
    labels = np.where(in_halo, NOISE, labels)
    return _by_row(given, data, peaks, chosen, labels, in_halo, radius)


def _repeats_few_places(n_distinct: int, n: int) -> bool:
    return n_distinct <= min(_FEW_PLACES, n // 10)


def _unit(index: Index) -> float:
    """The widest extent along an axis or, without coordinates, from one point."""
    if index.space.points is None:
        reach = distances_to_all(index.space, 0)
        return float(reach.max(where=reach < np.inf, initial=0)) or 1.0
    points = index.space.points
    blocks = (points[start:stop] for start, stop in pool.blocks(len(points), 4096))
    extremes = np.concatenate([(block.min(axis=0), block.max(axis=0)) for block in blocks])
    ends = np.zeros((2, points.shape[1]))
    ends[1, 0] = np.ptp(extremes, axis=0).max()
    return float(distances_to_all(Coordinates(ends, index.metric), 0)[1]) or 1.0


def _neighbor_share(n: int, n_neighbors: int | None, regions: Array | None) -> float:
    """The share of the other points that lie within the cutoff of an average point."""
    others, share = max(n - 1, 1), _NEIGHBOR_SHARE
    if regions is not None:
        share = max(share, _SHARE_OF_REGION / max(regions.max() + 1, 2))
    return n_neighbors / others if n_neighbors else min(share, _MOST_NEIGHBORS / others)


def _radius(
    index: Index, cutoff: float | None, share: float, scale: int, n_jobs: int | None
) -> float:
    """The cutoff in the index's units, kept to where its square is a normal number."""
    if cutoff is not None:
        return float(np.ldexp(float(cutoff), scale).clip(2.0**-480, 2.0**480))
    if len(index.rows) == 1:
        return 1.0
    return distance_quantile(index, share, n_jobs) or 1.0


def _choose_centers(
    index: Index,
    peaks: Peaks,
    representative: Array,
    count: int | None,
    thresholds: tuple[float, float] | None,
    regions: Array | None,
) -> Array:
    decision = peaks.decision
    ranked, gammas = centers.by_gamma(index, decision)
    is_representative = representative[ranked] == ranked
    ranked, gammas = ranked[is_representative], gammas[is_representative]
    if thresholds is not None:
        above = (decision.rho[ranked] > thresholds[0]) & (decision.delta[ranked] > thresholds[1])
        above[0] = True  # The densest point has nobody to follow.
        return ranked[above]
    if peaks.priority is not None:
        priority = peaks.priority[ranked]
        ranked, count = ranked[priority.argsort(kind="stable")], count or (priority == 0).sum()
    if count is None and _repeats_few_places(len(ranked), len(representative)):
        return ranked  # The rows repeat a few values, and each of those is a peak.
    if regions is not None:
        return ranked[np.isin(ranked, representative[centers.of_regions(decision, regions)])]
    return ranked[: count or centers.count_standing_out(gammas)]


def _assign(peaks: Peaks, chosen: Array) -> Array:
    decision, n = peaks.decision, len(peaks.decision.rho)
    labels = np.full(n, NOISE)
    labels[chosen] = np.arange(len(chosen))
    if peaks.links is not None:
        assignment.join_along(peaks.links, labels)
    voters = np.empty((n, 0), np.uint32) if peaks.voters is None else peaks.voters
    assignment.follow(decision.order, decision.parent, voters, np.zeros(len(chosen), int), labels)
    return labels


def _by_row(
    given: Dataset,
    data: Canonical,
    peaks: Peaks,
    chosen: Array,
    labels: Array,
    in_halo: Array,
    radius: float | None,
) -> PeaksResult:
    rho, delta, parent, _ = peaks.decision
    labels, number = data.by_row(labels, NOISE), np.empty(len(chosen), np.int64)
    renumber(labels, number)
    return PeaksResult(
        labels,
        data.by_row(rho, np.nan),
        data.by_row(np.ldexp(delta, -data.exponent), np.nan),
        data.by_row(data.rows[parent], NOISE),
        data.rows[chosen[number.argsort()]],
        data.by_row(in_halo, False),
        radius and math.ldexp(radius, -data.exponent),
        NearestLabelIndex(given, data.rows, labels[data.rows]),
    )
