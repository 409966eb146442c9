"""Regions that each get one centre, for when the caller does not say how to choose centres.

A gap in the decision graph is reliable only for a few clusters of similar density.
"""

import numpy as np

from covey.compute.kernel import Array
from covey.compute.partitions import NOISE, renumbered
from covey.methods.kdvr import USUAL_COEFFICIENT, choose_partitions
from covey.methods.kdvr.candidates import K_GRID, n_columns
from covey.methods.peaks.assignment import join_along
from covey.neighbors.building import build_index
from covey.neighbors.index import Index, Neighbors

# With fewer points than this, KDVR has too few values of k to compare.
_LEAST_POINTS = 4 * K_GRID[0]
# An island is a component of the graph of this many neighbours. It must have this many points,
# and the nearest other point must be this many times as far as its median point's last neighbour.
_ISLAND_K, _ISLAND_SIZE, _ISLAND_GAP = 5, 9, 1.5
# Chance gaps are wider in few dimensions, so the gap must also span this many times the volume.
_ISLAND_VOLUME = 9
# With more points than this in few columns, KDVR gets a sample of this many, or one in so many.
_MOST_UNSAMPLED, _THINNING = 50_000, 10
# Islands are still sought among all of them, in lists of this length.
_ISLAND_LIST = 12


def find_regions(index: Index, n_jobs: int | None) -> Array | None:
    """Each point's region: its cluster under KDVR, unless it is on an island of its own.

    The result is None if there are too few points, or a graph has too few edges.
    """
    n = len(index.rows)
    if n < _LEAST_POINTS:
        return None
    is_sampled = n > _MOST_UNSAMPLED and has_few_columns(index)
    lists = index.nearest(_ISLAND_LIST if is_sampled else min(K_GRID[-1], n - 1), n_jobs)
    if not np.isfinite(lists.distances[:, -1]).all():
        return None
    labels = _clusters_of_sample(index, n_jobs) if is_sampled else _clusters(index, lists, n_jobs)
    least_gap = max(_ISLAND_GAP, _ISLAND_VOLUME ** (1 / n_columns(index)))
    pairs = labels * (n + 1) + _islands(lists, least_gap) + 1
    return np.unique(pairs, return_inverse=True)[1]


def has_few_columns(index: Index) -> bool:
    return n_columns(index) <= 3


def _clusters(index: Index, lists: Neighbors, n_jobs: int | None) -> Array:
    return choose_partitions(index, lists, USUAL_COEFFICIENT, "auto", n_jobs, only_best=True).labels


def _clusters_of_sample(index: Index, n_jobs: int | None) -> Array:
    """Each point takes the cluster of the nearest point in a sample."""
    n = len(index.rows)
    rows = np.random.default_rng(0).choice(n, max(_MOST_UNSAMPLED, n // _THINNING), replace=False)
    positions = index.rows.argsort()[np.sort(rows)]
    sample, labels = build_index(index.space.take(positions), n_jobs), np.full(n, NOISE)
    labels[positions[sample.rows]] = _clusters(sample, sample.nearest(K_GRID[-1], n_jobs), n_jobs)
    others = np.flatnonzero(labels == NOISE)
    nearest = index.nearest_lower_rank(labels == NOISE, others, np.ones(len(others)), n_jobs)[0]
    labels[others] = labels[nearest]
    return labels


def _islands(lists: Neighbors, least_gap: float) -> Array:
    """Each point's island, or NOISE. KDVR can overlook clusters of only a dozen points."""
    n, near = len(lists.positions), lists.positions[:, :_ISLAND_K]
    edges = np.column_stack([np.arange(n).repeat(_ISLAND_K), near.ravel()])
    part = renumbered(join_along(edges, np.full(n, NOISE)))
    if not part.any():
        return np.full(n, NOISE)
    is_outside = part[lists.positions] != part[:, None]
    gaps, reach = np.full(part.max() + 1, np.inf), lists.distances[:, _ISLAND_K - 1]
    np.minimum.at(gaps, part, lists.distances.min(axis=1, where=is_outside, initial=np.inf))
    sizes, ordered = np.bincount(part), reach[np.lexsort((reach, part))]
    typical = ordered[sizes.cumsum() - sizes // 2 - 1]
    is_island = (sizes >= _ISLAND_SIZE) & (typical > 0) & (gaps > least_gap * typical)
    return np.where(is_island[part], part, NOISE)
