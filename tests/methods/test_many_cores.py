"""Large fits take paths of their own, so that threads can share the work."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import covey
from covey.hierarchy import skeleton
from covey.methods.hdbscan import hdbscan
from covey.neighbors.core import core_distances
from covey.neighbors.kdtree import build_tree
from covey.neighbors.metrics import euclidean
from support import twins
from support.samples import SHAPES, renumbered, sample

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")


def described(result):
    """A condensed tree in a form that does not depend on how its clusters are numbered."""
    clusters, last_cluster, exit_height, _ = result.clustering.condensed
    facts = np.column_stack([clusters[field] for field in ("size", "birth", "death", "stability")])
    return np.column_stack([facts[last_cluster], exit_height]), len(clusters)


@given(
    st.sampled_from(list(SHAPES)),
    st.sampled_from([2, 3, 5, 40, 1100]),
    st.sampled_from([1, 2, 6]),
    st.sampled_from([1, 7, 100, 1000]),
    st.sampled_from([0.2, 0.9, 1]),
)
@settings(max_examples=120)
def test_condensing_in_blocks_equals_condensing_at_once(shape, size, k, block, share):
    X = sample(shape, 1500)
    limit = np.quantile(covey.spanning_tree(X, k)[1], share, method="lower") or np.inf
    options = {"max_distance": limit if share < 1 else np.inf, "allow_single_cluster": True}
    expected = hdbscan(X, size, k, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(skeleton, "FEWEST_POINTS", 0)
        patch.setattr(skeleton, "_SMALLEST_BLOCK", block)
        patch.setattr(skeleton, "_LARGEST_BLOCK", block)
        found = hdbscan(X, size, k, n_jobs=3, **options)
    np.testing.assert_equal(described(found), described(expected))
    np.testing.assert_equal(found[:2], expected[:2])


@pytest.mark.parametrize("dimension", [1, 3, 9])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_tree_that_threads_built_finds_the_same_neighbours(shape, dimension):
    X = sample(shape, 34_000 // dimension, dimension)
    tree, probes = build_tree(X, euclidean(dimension), n_jobs=3), np.arange(0, len(X), 499)
    assert np.array_equal(tree.points, X[tree.rows])
    expected = np.sort(twins.squared_distances(tree.points[probes], X), axis=1)[:, 5]
    assert np.array_equal(core_distances(tree, 6)[probes], expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_large_fits_depend_on_neither_threads_nor_row_order(shape):
    X = sample(shape, 40_000)
    order = np.random.default_rng(0).permutation(len(X))
    edges, weights = covey.spanning_tree(X, n_jobs=1)
    np.testing.assert_equal(covey.spanning_tree(X, n_jobs=5), (edges, weights))
    for method, options in ("hdbscan", {}), ("dbscan", {"eps": np.median(weights) or 1}):
        labels = covey.cluster(X, method, n_jobs=1, **options)
        assert np.array_equal(covey.cluster(X, method, n_jobs=5, **options), labels)
        shuffled = covey.cluster(X[order], method, **options)
        assert np.array_equal(renumbered(labels[order]), shuffled)
