import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs

import covey
from benchmarks import labelled
from covey.compute import lanes
from covey.compute.exponential import decay
from covey.compute.kernel import kernel
from covey.estimators.scores import scores
from covey.methods.canonical import canonical
from covey.methods.dataset import Dataset
from covey.methods.peaks import centers, density_peaks, regions
from covey.neighbors.quantile import distance_quantile
from support import method_twins as twins
from support.samples import blobs, point_sets, research_data, sorted_rows

VARIANTS = "dpc", "knn", "nnn", "cm"


@kernel
def _decay_rows(rows):
    for row in range(len(rows)):
        lanes.store(rows, row, decay(lanes.load(rows, row)))


def test_decay_is_the_exponential():
    x = np.r_[0, np.geomspace(1e-20, 707, 7997), 709, np.inf].reshape(-1, 8)
    expected = np.where(x < 708, np.exp(-x), 0)
    _decay_rows(x)
    assert (np.abs(x - expected) <= 2 * np.spacing(expected)).all()


@given(point_sets(2, 200), st.sampled_from([0.001, 0.02, 0.3, 1]))
def test_distance_quantile(X, share):
    pairs = pdist(X)
    expected = np.quantile(pairs, share) or pairs.min(where=pairs > 0, initial=pairs.max())
    assert distance_quantile(canonical(Dataset(X), 1).index, share, 1) == pytest.approx(
        expected, rel=1e-13
    )


@pytest.mark.parametrize("variant", VARIANTS)
@given(point_sets(6, 90), st.integers(1, 5), st.sampled_from(["gaussian", "cutoff"]), st.data())
def test_equals_the_twin(variant, X, k, kernel, data):
    X = sorted_rows(X)
    count = min(data.draw(st.integers(1, 4)), len(np.unique(X, axis=0)))
    found = density_peaks(X, count, variant, n_neighbors=k, kernel=kernel)
    expected = twins.peak_density(X, variant, k, found.cutoff, kernel)
    assert np.allclose(found.rho, expected, rtol=1e-12, atol=1e-300)
    labels, delta = twins.peaks(X, found.rho, variant, k, count)
    assert np.array_equal(found.delta, delta)
    assert np.array_equal(found.labels, labels)
    assert found.labels[found.centers].tolist() == list(range(count))


def test_halo():
    X = sorted_rows(blobs() + np.random.default_rng(1).normal(size=(300, 2)) * 2.5)
    plain, found = density_peaks(X, 3, cutoff=2), density_peaks(X, 3, cutoff=2, halo=True)
    expected = twins.halo(X, plain.rho, plain.labels, plain.cutoff)
    assert 0 < expected.sum() < 250
    assert np.array_equal(found.halo_mask, expected)
    assert np.array_equal(found.labels < 0, expected)


@pytest.mark.parametrize("options", [{}, {"n_clusters": 3}, {"min_rho": 3, "min_delta": 4}])
def test_centres_by_gap_count_or_thresholds(options):
    assert np.array_equal(covey.DensityPeaks(**options).fit_predict(blobs()), np.arange(300) // 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_clusters": 2, "min_rho": 1}, "not both"), ({"n_clusters": 301}, "too large")],
)
def test_impossible_settings(options, message):
    with pytest.raises(ValueError, match=message):
        density_peaks(blobs(), **options)


@pytest.mark.parametrize(
    ("n", "count"), [(2000, 2), (300, 3), (2000, 50), (2000, 100), (1000, 100)]
)
@pytest.mark.parametrize("dimension", [2, 5])
def test_the_default_finds_separate_blobs(n, count, dimension):
    rng = np.random.default_rng(count)
    truth = np.arange(n) % count
    X = np.array(labelled._apart(rng, count, dimension, 14))[truth] + rng.normal(
        size=(n, dimension)
    )
    assert covey.DensityPeaks().fit_predict(X).tolist() == truth.tolist()


def test_the_default_finds_fifty_blobs():
    X, _ = make_blobs(2000, n_features=5, centers=50, cluster_std=0.5, random_state=0)
    assert len(covey.DensityPeaks().fit(X).centers_) == 50


@pytest.mark.parametrize("dimension", [1, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_default_finds_one_cluster_in_one_blob(dimension, seed):
    X = np.random.default_rng(seed).normal(size=(2000, dimension))
    assert len(covey.DensityPeaks().fit(X).centers_) == 1


def test_the_default_on_real_tables():
    research_data("clusters/paper/wine.csv.gz")
    names = "cancer ecoli pendigits seeds vote vowel wbc wdbc wine zoo other_iris"
    sets = map(labelled.public_sets().get, names.split())
    assert np.mean([scores(y, covey.cluster(X, "peaks"))["ARI"] for X, y in sets]) >= 0.58


def test_a_regions_centre_is_the_point_that_most_of_it_follows():
    # Point 1 is the densest of its region, but 2 follows 0 directly and takes the rest along.
    rho, parent = np.arange(6.0)[::-1], np.array([0, 0, 0, 2, 3, 2])
    decision = centers.DecisionGraph(rho, rho, parent, np.arange(6))
    assert centers.of_regions(decision, np.array([0, 1, 1, 1, 1, 1])).tolist() == [0, 2]
    assert centers.of_regions(decision, np.array([0, 1, 0, 0, 0, 0])).tolist() == [0, 1]


def test_in_many_dimensions_the_default_density_comes_from_near_points():
    X = np.random.default_rng(0).normal(size=(600, 12))
    radius = np.quantile(pairs := pdist(X), 0.1)
    weights = np.exp(-np.square(pairs / density_peaks(X).cutoff))
    assert weights[pairs < radius].sum() / weights.sum() == pytest.approx(0.91, abs=0.015)
    assert density_peaks(X, 1).cutoff == pytest.approx(np.quantile(pairs, 0.02))


def test_regions_from_a_sample_keep_a_small_island(monkeypatch):
    monkeypatch.setattr(regions, "_MOST_UNSAMPLED", 300)
    X = np.vstack([blobs(3000), np.random.default_rng(0).normal(-40, 0.3, (10, 2))])
    assert density_peaks(X).labels.tolist() == (np.arange(3010) // 1000).tolist()


@pytest.mark.parametrize("variant", VARIANTS)
def test_wide_rows_have_the_twins_density(variant):
    X = sorted_rows(blobs(90, 40))
    found = density_peaks(X, 3, variant, n_neighbors=5)
    assert np.allclose(
        found.rho, twins.peak_density(X, variant, 5, found.cutoff, "gaussian"), 1e-12, 0
    )
    assert np.array_equal(found.delta, twins.peaks(X, found.rho, variant, 5, 3)[1])
