"""An HDBSCAN fit, phase by phase."""

import math
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array
from covey.compute.ordering import any_order, stable_order
from covey.compute.rehearsal import rehearse
from covey.errors import DataWarning, InputError
from covey.hierarchy import fused, reshaping, skeleton
from covey.hierarchy.borders import NO_BORDERS, Borders, assign_borders
from covey.hierarchy.condense import CLUSTER, CondensedTree, condense
from covey.hierarchy.plan import is_tiny
from covey.hierarchy.selection import Selection, select
from covey.hierarchy.spanning import (
    NO_VALUES,
    MutualReachability,
    SpanningTree,
    build_rescaled_spanning_tree,
    build_spanning_tree,
)
from covey.methods import checks
from covey.methods.dataset import Dataset
from covey.methods.hdbscan.flat import FlatClustering
from covey.methods.hdbscan.parameters import SelectionParameters, selection_parameters
from covey.methods.hdbscan.single_linkage import SingleLinkage
from covey.neighbors.building import TREE_COLUMNS
from covey.neighbors.index import Index
from covey.neighbors.metrics import Euclidean
from covey.neighbors.spaces.base import Space


class HDBSCANResult(NamedTuple):
    labels: Array  # (n,) int64: clusters are numbered by their first row, and noise is -1
    probabilities: Array
    clustering: FlatClustering


def fit_hdbscan(
    data: Dataset,
    reachability: MutualReachability,
    parameters: SelectionParameters,
    masses: Array | None = None,
    n_jobs: int | None = None,
) -> HDBSCANResult:
    """Plan, core distances and spanning tree; then condensing, selection and labels."""
    space, (k, alpha, algorithm) = data.space, reachability
    is_small = masses is None and _suits_fused_kernels(data, k, parameters)
    if is_small and alpha == 1 and is_tiny(space, k, algorithm):
        spanning = SpanningTree(*fused.connect_in_one_call(space.points, space.metric.axes, k))
        linkage = SingleLinkage(data, reachability, None, spanning, n_jobs)
        return _extract_in_one_call(linkage, parameters, space)
    if not is_small:
        rehearse(rehearse_extraction, n_jobs)
    spanning, index = spanning_tree_of(data, reachability, masses, n_jobs)
    linkage = SingleLinkage(data, reachability, masses, spanning, n_jobs)
    if is_small and index is not None:
        result = _extract_in_one_call(linkage, parameters, index.space)
    else:
        result = extract_clusters(linkage, parameters, index)
    _warn_of_duplicates(spanning, result.labels, k)
    return result


def extract_clusters(
    linkage: SingleLinkage, parameters: SelectionParameters, index: Index | None = None
) -> HDBSCANResult:
    """The phases that follow the spanning tree. `index` is the one that built it, if at hand."""
    min_size = parameters.min_size or _most_persistent_size(linkage, parameters)
    condensed = _condense(linkage, min_size, parameters)
    selection = select(condensed, parameters.criteria)
    if parameters.n_clusters:
        selection = reshaping.select_count(condensed, selection, parameters.n_clusters)
    borders = NO_BORDERS
    if parameters.assign_borders:
        search = partial(_search_tags, linkage, index)
        borders = assign_borders(condensed, *condensed[1:3], selection.ancestor, search)
    clustering = FlatClustering(linkage, parameters, min_size, condensed, selection, borders)
    labels, probabilities, _ = clustering.label_fitted_rows()
    return HDBSCANResult(labels, probabilities, clustering)


def rehearse_extraction() -> None:
    """Reach the kernels that follow the spanning tree."""
    points = np.arange(5000, dtype=np.uint32)
    chain = SpanningTree(np.column_stack([points[:-1], points[1:]]), points[1:] % 7 + 1.0, points)
    linkage = SingleLinkage(Dataset(np.c_[points, points]), MutualReachability(5), None, chain, 1)
    for borders in False, True:  # Borders come last, as they need a tree of two dimensions.
        extract_clusters(linkage, selection_parameters(assign_borders=borders))


def spanning_tree_of(
    data: Dataset, reachability: MutualReachability, masses: Array | None, n_jobs: int | None
) -> tuple[SpanningTree, Index | None]:
    """The tree of the usable rows that have mass, and an index of its points if one was built."""
    space, rows, index = data.space, data.rows, None
    if masses is not None:
        rows = data.usable_rows()
        rows = rows[masses[rows] > 0]
        space, masses = data.space_of(rows), masses[rows]
    n, k = len(space), reachability.min_samples
    if not n:
        raise InputError("Every finite row has a sample_weight of 0.")
    if (total := n if masses is None else masses.sum()) < k:
        message = f"All rows are noise: there are {total:g}, fewer than min_samples ({k})."
        warnings.warn(message, DataWarning, stacklevel=4)
        edges = np.column_stack([space.rows[1:], np.zeros(n - 1, np.uint32)])
        tree = SpanningTree(edges, np.full(n - 1, np.inf), space.rows, np.full(n, np.inf))
    elif data.is_ordinary:
        tree, index = build_spanning_tree(space, reachability, masses, n_jobs)
    else:
        tree = build_rescaled_spanning_tree(space, reachability, masses, n_jobs)
    return tree if rows is None else tree._replace(rows=rows[tree.rows].astype(np.uint32)), index


def _most_persistent_size(linkage: SingleLinkage, parameters: SelectionParameters) -> int:
    least = max(linkage.reachability.min_samples, 2)
    return reshaping.most_persistent_size(_condense(linkage, least, parameters), least)


def _condense(
    linkage: SingleLinkage, min_size: int, parameters: SelectionParameters
) -> CondensedTree:
    edges, heights, rows, cores = linkage.spanning
    n, masses = len(rows), NO_VALUES if linkage.masses is None else linkage.masses[rows]
    if (masses.sum() if len(masses) else n) < min_size:  # Not even the root is a cluster.
        root = np.array([(0, n, np.inf, np.inf, 0, 0)], CLUSTER)
        return CondensedTree(root, np.zeros(n, np.uint32), np.full(n, np.inf), masses)
    if len(masses):
        heavy = np.flatnonzero(masses >= min_size).astype(np.uint32)
        edges = np.concatenate([np.column_stack([heavy, heavy]), edges])
        heights = np.concatenate([cores[heavy], heights])
    n_jobs, max_height = linkage.n_jobs, parameters.criteria.max_height
    if n >= skeleton.FEWEST_POINTS and not len(masses):
        tree = skeleton.condense_in_blocks(edges, heights, min_size, max_height, n_jobs)
    else:
        order = (stable_order if len(masses) else any_order)(heights, n_jobs)
        tree = condense(edges, heights, order, masses, min_size, max_height)
    if parameters.persistence:
        return reshaping.prune_by_persistence(tree, parameters.persistence)
    return tree


def _search_tags(
    linkage: SingleLinkage, index: Index | None, points: Array, tags: Array, searches: Array
) -> None:
    if index is None:
        linkage.nearest_tags(linkage.data, linkage.rows[points], tags, searches)
    else:
        index.nearest_tags(index.space, points, tags, searches, linkage.n_jobs)


def _suits_fused_kernels(data: Dataset, min_samples: int, parameters: SelectionParameters) -> bool:
    """Whether the input is small, and asks for nothing that `hierarchy.fused` lacks."""
    points = data.space.points
    min_size, criteria, persistence, n_clusters, assign_noise, assign_borders = parameters
    return (
        type(data.space.metric) is Euclidean
        and points is not None
        and 0 < min_size <= len(points) <= fused.MOST_POINTS
        and min_samples <= len(points)
        and points.shape[1] <= TREE_COLUMNS
        and data.rows is None
        and data.is_ordinary
        and criteria.max_size == math.inf
        and assign_borders
        and not (persistence or n_clusters or assign_noise)
    )


def _extract_in_one_call(
    linkage: SingleLinkage, parameters: SelectionParameters, space: Space
) -> HDBSCANResult:
    """`extract_clusters` for a small input. `space` holds the spanning tree's points."""
    (edges, weights, rows, _), size = linkage.spanning, parameters.min_size
    points, axes, order = space.points, space.metric.axes, weights.argsort()
    condensed, selection, borders, labels, probabilities = fused.extract_in_one_call(
        points, axes, edges, weights, rows, order, size, *parameters.criteria
    )
    tree = CondensedTree._make((*condensed, NO_VALUES))
    clustering = FlatClustering(
        linkage, parameters, size, tree, Selection(*selection), Borders(*borders)
    )
    return HDBSCANResult(labels, probabilities, clustering)


def _warn_of_duplicates(tree: SpanningTree, labels: Array, k: int) -> None:
    """By definition a large group of duplicates is a cluster, but that is seldom meant."""
    n_joined = len(tree.weights) - np.count_nonzero(tree.weights)
    if k == 1 or 2 * n_joined < len(tree.weights):
        return
    n_repeated = np.count_nonzero(np.bincount(tree.edges[tree.weights == 0].ravel()))
    if (n_groups := n_repeated - n_joined) >= 20 and 2 * labels.max() >= n_groups:
        message = (
            f"Most rows are duplicates, repeated {n_repeated / n_groups:.0f} times on average. "
            f"That is at least min_samples ({k}), so each group of equal rows is a cluster by "
            "itself. Raise min_samples and min_cluster_size above it."
        )
        warnings.warn(message, DataWarning, stacklevel=4)


def exact_masses(sample_weight: object, n_rows: int) -> Array | None:
    """The weights rounded up, by at most 2^-51 of their total, so that all their sums are exact."""
    if sample_weight is None:
        return None
    weights = checks.sample_weights(sample_weight, n_rows)
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, but holds {weights.min():g}.")
    exponent = 52 - math.frexp(math.fsum(weights / 2**40) * 2**40)[1]
    return np.ldexp(np.ceil(np.ldexp(weights, exponent)), -exponent)
