"""Choosing among partitions without labels. docs/kdvr.md explains the rule.

The constants were set on the public and generated sets of `python -m benchmarks kdvr-quality`.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.grouping import sums_by
from covey.compute.kernel import Array
from covey.methods.kdvr.agreement import rand_indices
from covey.methods.kdvr.candidates import Candidate, intrinsic_dimension, n_columns
from covey.neighbors.index import Index, Neighbors

# Of agreement with the valleys, agreement with the communities, modularity and depth.
WEIGHTS = np.array([1.0, 4.0, 0.35, 1.0])
_BLOCK = 4096  # An approximate index reads its points only as they are needed.
# Partitions are compared on a sixth of the points, within these bounds.
_LEAST_SAMPLE, _MOST_SAMPLE = 1000, 12_000
# The data is one cluster if more than this share of the valleys put nine tenths of the points in
# one, and the best partition is shallower than this.
_ONE_CLUSTER_SHARE, _ONE_CLUSTER_DEPTH = 0.7, 0.2
# Wide data always falls into pieces. It is one cluster if the best cut has neither of these.
_LEAST_MODULARITY, _LEAST_DEPTH = 0.2, 0.01
# But it is not one cluster if it has a waist of this many standard errors.
_WAIST_Z = 3.3
# A layer has at least this many times as many clusters as the one before.
_LAYER_RATIO = 1.2
_MOST_TO_MERGE = 5000  # Merging centres takes memory for all their pairs.


class Choice(NamedTuple):
    layers: list[Candidate]  # from coarse to fine
    best: int


def choose(
    index: Index,
    lists: Neighbors,
    candidates: list[Candidate],
    n_clusters: int | None,
    n_jobs: int | None = None,
) -> Choice:
    """The best partition, and the best at each other coarseness. The first wins a draw."""
    scores = (measures_of(index, lists, candidates, n_jobs) @ WEIGHTS).round(9)
    ranked = [candidates[place] for place in (-scores).argsort(kind="stable")]
    ranked = [candidate for candidate in ranked if candidate.largest < 1]
    valleys = [candidate for candidate in candidates if not candidate.by_modularity]
    whole = max(reversed(valleys), key=lambda candidate: candidate.largest)
    whole = whole._replace(group=np.zeros_like(whole.group))
    if not ranked or n_clusters == 1:
        best = whole
    elif n_clusters is not None:
        best = _with_about(index, ranked, n_clusters)
    else:
        best = whole if _is_one_cluster(index, ranked[0], valleys) else ranked[0]
    layers = {_count(best): best}
    for candidate in ranked:
        count = _count(candidate)
        if all(max(count / other, other / count) >= _LAYER_RATIO for other in layers):
            layers[count] = candidate
    return Choice([layers[count] for count in sorted(layers)], sorted(layers).index(_count(best)))


def nearest_count(counts: list[int], wanted: int) -> int:
    """The place of the first count that is nearest by ratio."""
    return int(np.abs(np.log(np.divide(counts, wanted))).argmin())


def _with_about(index: Index, ranked: list[Candidate], wanted: int) -> Candidate:
    """The candidate with the nearest number of clusters, unless a finer one must be merged.

    That happens where clusters share no neighbours, since no candidate ever joins those.
    """
    counts = [_count(candidate) for candidate in ranked]
    near, finer = nearest_count(counts, wanted), [count for count in counts if count >= wanted]
    is_near = max(counts[near] / wanted, wanted / counts[near]) < _LAYER_RATIO
    if is_near or not finer or min(finer) > _MOST_TO_MERGE or index.space.points is None:
        return ranked[near]
    from scipy.cluster.hierarchy import fcluster, ward

    fine = ranked[counts.index(min(finer))]
    centres = _centres(index.space.points, fine.labels)
    return fine._replace(group=fcluster(ward(centres), wanted, "maxclust")[fine.group] - 1)


def _centres(points: Array, labels: Array) -> Array:
    sizes = np.bincount(labels)
    sums = sum(sums_by(labels[some], points[some], len(sizes)) for some in _blocks(points))
    return sums / sizes[:, None]


def _blocks(points: Array) -> list[slice]:
    """Rows that are kept in a narrow type are widened a block at a time."""
    return [slice(*ends) for ends in pool.blocks(len(points), _BLOCK)]


def measures_of(
    index: Index, lists: Neighbors, candidates: list[Candidate], n_jobs: int | None = None
) -> Array:
    """A row for each candidate, with a column for each of the weights."""
    size = np.clip(len(index.rows) // 6, _LEAST_SAMPLE, _MOST_SAMPLE)
    sample = np.random.default_rng(0).permutation(len(index.rows))[:size]
    rand = rand_indices([each.group[each.pieces[sample]] for each in candidates], n_jobs)
    by_modularity, largest, modularity, depth = np.transpose(
        [(each.by_modularity, each.largest, each.modularity, each.depth) for each in candidates]
    )
    valleys, communities = ((by_modularity == kind) & (largest < 1) for kind in (False, True))
    with_valleys = (rand[:, valleys] ** 2).sum(axis=1) / max(valleys.sum(), 1)
    with_communities = (rand[:, communities] ** 4).sum(axis=1) / max(communities.sum(), 1)
    # Modularity cuts a line or a sheet anywhere. So it has less say in few dimensions, and where
    # the valleys that are most agreed on are deep.
    clearness = depth[with_valleys.round(9).argmax()] if valleys.any() else 0
    say = (1 - 1 / intrinsic_dimension(index, lists)) * (1 - clearness)
    return np.column_stack([with_valleys, say * with_communities, modularity, depth])


def _count(candidate: Candidate) -> int:
    return int(candidate.group.max()) + 1


def _is_one_cluster(index: Index, best: Candidate, valleys: list[Candidate]) -> bool:
    undivided = np.mean([each.largest > 0.9 for each in valleys]) > _ONE_CLUSTER_SHARE
    # In a single column even chance gaps are deep, so depth proves nothing there.
    shallow = best.depth < _ONE_CLUSTER_DEPTH or n_columns(index) == 1
    is_arbitrary = best.modularity < _LEAST_MODULARITY and best.depth < _LEAST_DEPTH
    if not (undivided or is_arbitrary):
        return False
    waist = 0 if index.space.points is None else _waist(index.space.points, best.labels)
    # A few stray points in the tail of a cloud lie beyond a deep gap, but beyond no waist.
    is_tail = best.largest > 0.9 and waist < 0
    return bool((shallow or is_tail) and waist < _WAIST_Z)


def _waist(points: Array, labels: Array) -> float:
    """How far the points thin out along the line between the two largest clusters.

    This is in standard errors. One round or even cloud has no waist in any direction.
    """
    one, other = _centres(points, labels)[(-np.bincount(labels)).argsort(kind="stable")[:2]]
    along = np.hstack([np.einsum("ij,j->i", points[some], other - one) for some in _blocks(points)])
    along -= one @ (other - one)
    length = np.square(other - one).sum()
    counts = [(abs(along - step * length) < length / 6).sum() for step in (0, 1, 0.4, 0.5, 0.6)]
    ends, middle = min(counts[:2]), min(counts[2:])
    return float(ends - middle) / math.sqrt(ends + middle + 1)
