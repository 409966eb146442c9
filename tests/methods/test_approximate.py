import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import covey
from covey.hierarchy import joining
from covey.methods import approximation
from covey.methods.canonical import canonical
from covey.methods.dataset import Dataset
from covey.methods.metric_spec import metric_spec
from covey.methods.peaks.centers import decision_graph
from covey.neighbors.cells import layout
from covey.neighbors.radius import Count

MODELS = {
    "kdvr": lambda **settings: covey.KDVR(**settings),
    "hdbscan": lambda **settings: covey.HDBSCAN(15, 5, **settings),
    "peaks": lambda **settings: covey.DensityPeaks(**settings),
}
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


@pytest.fixture(autouse=True)
def small_cells(monkeypatch):
    """Then a few thousand rows take every path that a million do."""
    monkeypatch.setattr(approximation, "MOST_EXACT_ROWS", 100)
    monkeypatch.setattr(layout, "CELL_SIZE", 24)
    monkeypatch.setattr(layout, "_SHORTLIST", 40)
    monkeypatch.setattr(joining, "_MOST_EXACT", 100)


def clusters(n=1500, count=6, width=27, seed=0):
    """Clusters that each extend in four directions, and their classes."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(count, size=n)
    centres, axes = rng.normal(size=(count, width)) * 4, rng.normal(size=(count, 4, width)) / 2
    X = centres[classes] + np.einsum("ij,ijk->ik", rng.normal(size=(n, 4)), axes[classes])
    return X.astype(np.float32), classes


def index_of(X, metric="euclidean"):
    """The index, and the true distances between its positions."""
    data = canonical(Dataset(X, metric_spec(metric), approximate=True), 2)
    points = X[data.rows].astype(float)
    return data.index, cdist(points, points, metric)


def same_partition(one, other):
    return adjusted_rand_score(one, other) == 1 and np.array_equal(one < 0, other < 0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "sqeuclidean", "correlation"])
def test_lists_hold_true_distances_and_nearly_all_neighbours(metric):
    index, true = index_of(clusters()[0], metric)
    np.fill_diagonal(true, np.inf)
    positions, distances = index.nearest(12, 2)
    np.testing.assert_allclose(distances, np.take_along_axis(true, positions, 1), rtol=1e-8)
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(positions)) > 0).all()
    assert (distances <= np.sort(true)[:, 11:12] * (1 + 1e-8)).mean() > 0.99


def test_a_list_holds_the_nearest_of_the_points_that_were_met():
    index, true = index_of(np.random.default_rng(0).normal(size=(1500, 27)).astype(np.float32))
    probes = index._probes
    met = (probes[:, :, None] == probes[:, 0]).any(axis=1)
    true[~(met | met.T) | np.eye(len(met), dtype=bool)] = np.inf
    assert met.mean() < 0.25
    np.testing.assert_allclose(index.nearest(9, 2).distances, np.sort(true)[:, :9], rtol=1e-4)


def test_lists_longer_than_the_probed_cells_are_filled():
    index, true = index_of(clusters(900)[0])
    np.testing.assert_allclose(index.nearest(800, 2).distances, np.sort(true)[:, 1:801])
    np.testing.assert_allclose(index.core_distances(500, 2) ** 0.5, np.sort(true)[:, 499])


def test_the_other_queries_agree_with_all_pairs():
    index, true = index_of(clusters()[0])
    n = len(true)
    ranks = np.random.default_rng(0).permutation(n)
    found, gaps = index.nearest_lower_rank(ranks, np.arange(n), ranks, 2)
    lower = np.where(ranks < ranks[:, None], true, np.inf)
    assert found[ranks == 0] == -1
    assert (found == lower.argmin(axis=1)).mean() > 0.99
    np.testing.assert_allclose(gaps[ranks > 0], lower[np.arange(n), found][ranks > 0])
    assert (index.fold_within(4.0, Count(), 2) == (true < 2).sum(axis=1)).mean() > 0.99
    sums = index.sum_over_others(lambda distances: np.exp(-distances / 20), 2)
    np.testing.assert_allclose(sums, np.exp(-true / 20).sum(axis=1) - 1, rtol=0.02)


def test_every_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    X = values[np.isfinite(values)].reshape(-1, 32)
    assert np.array_equal(Dataset(X, approximate=True).space.points[:], X)


@each_model
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_it_finds_the_clusters_of_the_exact_fit(make, metric):
    X, _ = clusters()
    exact, quick = (make(metric=metric, approximate=each).fit(X) for each in (False, True))
    assert exact.labels_.max() >= 5
    assert adjusted_rand_score(exact.labels_, quick.labels_) > 0.98


@each_model
def test_row_order_threads_and_float_type_change_nothing(make):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1200, 27)) + rng.integers(2, size=(1200, 1)) * 1.2
    X = np.concatenate([X.round(), X[:200].round(), X[:1].repeat(600, axis=0)]).astype(np.float16)
    order = rng.permutation(len(X))
    labels = make(approximate=True, n_jobs=1).fit_predict(X)
    assert labels.max() > 0
    for kind in np.float32, np.float64:
        shuffled = make(approximate=True, n_jobs=3).fit_predict(X[order].astype(kind))
        assert same_partition(labels[order], shuffled)


def test_hdbscan_joins_the_parts_of_its_graph():
    X, classes = clusters(2000, 40)
    exact, quick = (covey.HDBSCAN(15, 5, approximate=each).fit(X) for each in (False, True))
    weights = [np.sort(model.clustering_.linkage.spanning.weights) for model in (exact, quick)]
    np.testing.assert_allclose(weights[1][:-39], weights[0][:-39])
    bridges = weights[1][-39:] / weights[0][-39:]
    assert 1 - 1e-12 < bridges.min() <= bridges.mean() < 1.01
    assert adjusted_rand_score(classes, quick.labels_) > 0.99


@pytest.mark.parametrize(
    "change",
    [lambda X: X * 1e30, lambda X: X * 1e-30, lambda X: X + 1e7, lambda X: X * 1e200],
)
def test_the_size_of_the_coordinates_does_not_matter(change):
    X, classes = clusters()
    X = change(X.astype(float))
    X[0] *= 1e12
    labels = covey.cluster(X, min_cluster_size=15, approximate=True)
    assert adjusted_rand_score(classes[1:], labels[1:]) > 0.99


@each_model
def test_equal_rows_are_one_cluster_or_noise(make):
    assert len(set(make(approximate=True).fit_predict(np.ones((700, 27), np.float32)))) == 1


@each_model
@pytest.mark.parametrize("params", [None, {"scale": "standard"}])
def test_saved_and_pickled_models_predict_alike(make, params, tmp_path):
    X, classes = clusters(1800)
    X[3], X[4, 2] = np.nan, np.inf
    X, new = X[:1500], X[1500:]
    with pytest.warns(covey.DataWarning, match="2 of 1,500"):
        model = make(metric="cosine", metric_params=params, approximate=True).fit(X)
    predicted = model.predict(new)
    assert model.labels_[3] == model.labels_[4] == -1
    assert adjusted_rand_score(classes[1500:], predicted) > 0.97
    assert np.array_equal(model.predict(X[5:].astype(float)), model.labels_[5:])
    assert np.array_equal(model.predict(sparse.csr_array(new[:3])), predicted[:3])
    assert len(model.predict(X[:0])) == 0
    covey.save(model, tmp_path / "model")
    for other in covey.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert other.approximate
        assert np.array_equal(other.labels_, model.labels_)
        assert np.array_equal(other.predict(new), predicted)


def test_what_follows_a_fit_is_as_for_an_exact_one():
    X = clusters(600)[0].astype(np.float16) * 30
    exact, quick = (covey.HDBSCAN(15, 5, approximate=each).fit(X) for each in (False, True))
    for name in "centroids_", "medoids_", "outlier_scores_", "probabilities_":
        np.testing.assert_allclose(getattr(quick, name), getattr(exact, name), atol=1e-9)
    assert quick.summary()[:, :5].equals(exact.summary()[:, :5])
    # DBCV breaks ties among edges by the canonical order, which differs between the two.
    assert quick.score(X) == pytest.approx(exact.score(X), abs=0.005)
    for method in "core", "full":
        branches = [m.detect_branches(branch_detection_method=method) for m in (exact, quick)]
        assert adjusted_rand_score(*(each.labels_ for each in branches)) > 0.95


def test_sample_weights_count_as_copies():
    X, _ = clusters()
    weights = np.random.default_rng(0).integers(3, size=len(X))
    exact, quick = (
        covey.cluster(X, min_cluster_size=15, sample_weight=weights, approximate=each)
        for each in (False, True)
    )
    assert adjusted_rand_score(exact, quick) > 0.99


@pytest.mark.parametrize("variant", ["knn", "nnn", "cm"])
def test_the_variants_of_density_peaks(variant):
    X, _ = clusters()
    exact, quick = (
        covey.DensityPeaks(6, variant, halo=True, approximate=each).fit_predict(X)
        for each in (False, True)
    )
    assert adjusted_rand_score(exact, quick) > 0.95


def test_points_with_many_followers_find_their_true_nearest_denser_one():
    index, distances = index_of(np.random.default_rng(0).normal(size=(1500, 27)))
    rho = -np.sort(distances, axis=1)[:, 10]
    parent = decision_graph(index, rho, 1).parent
    true = np.where(rho > rho[:, None], distances, np.inf).argmin(axis=1)
    leaders = np.setdiff1d(np.bincount(parent).argsort()[-12:], rho.argmax())
    assert np.array_equal(parent[leaders], true[leaders])


def test_a_memory_map_is_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(approximation, "MOST_COPIED_BYTES", 0)
    np.save(tmp_path / "rows.npy", clusters(6000, width=2000)[0])
    X, model = np.load(tmp_path / "rows.npy", mmap_mode="r"), covey.KDVR(approximate=True, n_jobs=1)
    model.fit(X[:300])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * X.nbytes


def test_rows_that_change_after_the_fit_give_no_wrong_labels(monkeypatch):
    X, _ = clusters()
    new, small = X[:50].copy(), covey.KDVR(approximate=True).fit(X)
    monkeypatch.setattr(approximation, "MOST_COPIED_BYTES", 0)
    large = covey.KDVR(approximate=True).fit(X)
    X *= 2
    assert np.array_equal(small.predict(new), small.labels_[:50])
    with pytest.raises(covey.InputError, match="rows have been changed"):
        large.predict(new)


@each_model
def test_a_long_exact_fit_names_the_option(make, monkeypatch):
    monkeypatch.setattr(approximation, "_LONG_FIT", 0)
    X, _ = clusters(300)
    with pytest.warns(covey.SpeedWarning, match="approximate=True"):
        make().fit(X)
    make(approximate=True).fit(X)
    with pytest.raises(covey.InputError, match="approximate must be True or False"):
        make(approximate="yes").fit(X)


def test_other_data_is_searched_exactly():
    X, _ = clusters(400)
    for rows, metric in (X[:, :5], "euclidean"), (X, "manhattan"), (sparse.csr_array(X), "cosine"):
        assert np.array_equal(
            covey.cluster(rows, metric=metric, approximate=True), covey.cluster(rows, metric=metric)
        )
