import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.neighbors.core import core_distances, core_distances_without_tree
from covey.neighbors.kdtree import LEAF_SIZE, ROOT, build_tree, node_minima
from covey.neighbors.metrics import euclidean
from covey.neighbors.nearest import nearest
from support import twins
from support.samples import SHAPES, point_sets, sample


def tree_of(X, n_jobs=None):
    return build_tree(X, euclidean(X.shape[1]), n_jobs)


@pytest.mark.parametrize("n", [1, 33, 700, 20_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_tree_holds_every_point_in_small_leaves_with_tight_boxes(shape, n):
    X = sample(shape, n)
    tree = tree_of(X, n_jobs=3)
    assert sorted(tree.rows) == list(range(n))
    assert np.array_equal(tree.points, X[tree.rows])
    assert np.array_equal(tree.rows, tree_of(X, n_jobs=1).rows)
    leaves = tree.nodes[tree.leaves]
    assert [0, *leaves["stop"]] == [*leaves["start"], n]
    assert (leaves["stop"] - leaves["start"]).max() <= LEAF_SIZE

    minima, depth = node_minima(tree, tree.points[:, 1]), {0: 0}
    for index in range(ROOT, len(tree.nodes)):
        node = tree.nodes[index]
        points = tree.points[node["start"] : node["stop"]]
        assert np.array_equal(tree.boxes[index], [points.min(axis=0), points.max(axis=0)])
        assert minima[index] == points[:, 1].min()
        depth[index] = depth[node["parent"]] + 1
    assert tree.depth >= max(depth.values())


@given(point_sets(most=400), st.integers(1, 150))
def test_core_distances(X, k):
    k, tree = min(k, len(X)), tree_of(X)
    expected = np.sort(twins.squared_distances(X, X), axis=1)[:, k - 1]
    assert np.array_equal(core_distances(tree, k), expected[tree.rows])
    assert np.array_equal(core_distances_without_tree(X, tree.metric, k), expected)


@given(point_sets(2, 400), st.integers(1, 70))
def test_nearest_neighbours_of_own_points(X, k):
    k, tree = min(k, len(X) - 1), tree_of(X)
    found, (rows, distances) = nearest(tree, k), twins.nearest(X, k)
    assert np.array_equal(tree.rows[found.positions], rows[tree.rows])
    assert np.array_equal(found.distances, distances[tree.rows])


@given(point_sets(2, 400), st.integers(1, 40))
def test_nearest_neighbours_of_other_points(X, k):
    points, queries = X[::2], X[1::2]
    k, tree, asking = min(k, len(points)), tree_of(points), tree_of(queries)
    found, (rows, distances) = nearest(tree, k, asking), twins.nearest(points, k, queries)
    assert np.array_equal(tree.rows[found.positions], rows[asking.rows])
    assert np.array_equal(found.distances, distances[asking.rows])
