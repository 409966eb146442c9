import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import covey
from benchmarks import labelled
from covey.estimators.scores import scores
from covey.methods.canonical import canonical
from covey.methods.dataset import Dataset
from covey.methods.kdvr import candidates, choice, communities, graphs, kdvr, merging
from covey.methods.kdvr.agreement import rand_indices
from covey.methods.kdvr.borders import DensityGraph, find_borders
from covey.methods.kdvr.voting import find_basins
from support import method_twins as twins
from support.samples import blobs, point_sets, renumbered, research_data, sample, sorted_rows


@given(
    point_sets(2, 150),
    st.integers(1, 20),
    st.sampled_from([0, 0.7, 1, 1.3, 9]),
    st.sampled_from(["adhesive", "saddle"]),
)
def test_equals_the_twin(X, k, p, merge):
    X, k = sorted_rows(X), min(k, len(X) - 1)
    found, (labels, votes, adhesive) = kdvr(X, k, p, merge), twins.kdvr(X, k, p, merge)
    assert found.votes.tolist() == votes
    assert found.centers.tolist() == [row for row, vote in enumerate(votes) if row == vote]
    assert np.array_equal(found.border_mask, found.votes < 0)
    assert np.array_equal(found.adhesive_mask, adhesive)
    assert np.array_equal(found.labels, labels)


def indexed(X):
    index = canonical(Dataset(X), None).index
    return index, index.nearest(57, None)


@pytest.mark.parametrize("k", [4, 10])
@pytest.mark.parametrize("seed", range(4))
def test_valley_merge_equals_the_twin(seed, k):
    index, lists = indexed(sample("uneven", 300, 2, seed))
    basins, depths = find_basins(index, lists, k, 1, 1), np.array([0.1, 0.3, 0.9])
    graph = DensityGraph(basins.spread, float(k), 2 * k)
    borders = find_borders(lists, basins.basin, len(basins.centers), graph)
    saddles = {(one, other): saddle for one, other, _, saddle in borders.tolist()}
    assert saddles == twins.saddles(*lists, basins.basin, basins.spread, k)
    for depth, group in zip(depths, merging.valley_merges(lists, basins, depths, 0), strict=True):
        expected = twins.valley_merge(saddles, basins.basin, basins.spread, depth)
        assert np.array_equal(renumbered(group), renumbered(expected))


def test_candidates_are_measured_as_defined():
    index, lists = indexed(sample("uneven", 250))
    found = candidates.propose(index, lists, 1, "auto", 1)
    valleys = [each.labels for each in found if each.labels.any() and not each.by_modularity]
    heights, (ends, lengths) = lists.distances[:, :10].mean(axis=1), (a[:, :40] for a in lists)
    edge_heights = np.maximum(np.maximum(heights[:, None], heights[ends]), lengths)
    measured = zip(found, choice.measures_of(index, lists, found), strict=True)
    for labels, measures in [(each.labels, measures) for each, measures in measured][::8]:
        cut, shares = labels[:, None] != labels[ends], np.bincount(labels) / len(labels)
        touches = [cut & ((labels[:, None] == c) | (labels[ends] == c)) for c in labels]
        saddles = np.array([edge_heights.min(where=mask, initial=np.inf) for mask in touches])
        assert measures[[0, 2, 3]] == pytest.approx(
            [
                np.mean([max(adjusted_rand_score(labels, other), 0) ** 2 for other in valleys]),
                1 - (shares**2).sum() - cut.mean(),
                (1 - heights / saddles).clip(0).mean(),
            ]
        )


@settings(max_examples=60)
@given(point_sets(), st.sampled_from(["auto", "adhesive", "saddle"]))
def test_every_row_is_labelled_and_predicted_as_labelled(X, merge):
    model = covey.KDVR(merge=merge).fit(X)
    assert np.array_equal(model.labels_, renumbered(model.labels_))
    assert model.labels_.min() == 0
    assert np.array_equal(model.predict(X), model.labels_)


def test_density_is_in_the_callers_units():
    X = np.array([[0.0], [1], [3], [7]])
    assert kdvr(X, 2).density.tolist() == [2 / 4, 2 / 3, 2 / 5, 2 / 10]
    assert np.array_equal(kdvr(X * 2.0**600, 2).density, kdvr(X, 2).density / 2.0**600)
    with pytest.raises(ValueError, match=r"n_neighbors \(4\) must be less"):
        kdvr(X, 4)


@pytest.mark.parametrize("shape", labelled.STRUCTURELESS)
@pytest.mark.parametrize(("n", "dimension"), [(500, 2), (3000, 2), (1000, 1)])
def test_no_structure_is_one_cluster(shape, n, dimension):
    rng = np.random.default_rng(n)
    fits = [kdvr(labelled.STRUCTURELESS[shape](rng, n, dimension)) for _ in range(10)]
    assert sum(not fit.labels.any() for fit in fits) >= 9


@pytest.mark.parametrize("family", labelled.FAMILIES)
def test_finds_generated_clusters(family):
    sets = [labelled.generated_set(family, seed) for seed in range(300, 304)]
    assert np.mean([scores(classes, kdvr(X).labels)["ARI"] for X, classes in sets]) > 0.85


def test_rounding_and_copies_do_not_shatter_clusters():
    assert np.bincount(kdvr(blobs().repeat(8, axis=0)).labels).tolist() == [800] * 3
    assert np.bincount(kdvr(blobs(3000).round()).labels).tolist() == [1000] * 3
    assert np.bincount(kdvr(np.repeat([[0, 0], [5, 5]], 100, axis=0)).labels).tolist() == [100, 100]


@pytest.mark.parametrize(
    ("name", "k", "p", "expected"),
    [
        ("cth3", 28, 0.7, 1.0),
        ("aggregation", 20, 1.0, 0.9927),
        ("d31", 40, 1.1, 0.9516),
        ("d6", 50, 0.85, 0.9995),
        ("ls3", 36, 0.7, 1.0),
        ("t7", 60, 0.95, 0.9950),
    ],
)
def test_the_papers_sets_at_the_papers_k(name, k, p, expected):
    research_data("clusters")
    X, classes = labelled.public_sets()[name]
    assert scores(classes, kdvr(X, k, p).labels)["ARI"] == pytest.approx(expected, abs=1e-4)


def test_mean_score_on_the_public_sets():
    research_data("clusters")
    found = [scores(y, kdvr(X).labels)["ARI"] for X, y in labelled.public_sets().values()]
    assert np.mean(found) >= 0.765


@pytest.mark.parametrize("width", [20, 50, 128])
def test_one_wide_gaussian_is_one_cluster(width):
    assert kdvr(np.random.default_rng(width).normal(size=(2000, width))).labels.max() == 0


@given(st.integers(0, 999), st.integers(2, 80))
def test_rand_indices_equal_scikit_learns(seed, n):
    rng = np.random.default_rng(seed)
    partitions = [rng.integers(count, size=n) for count in (1, 2, 2, 5, n)]
    partitions.append(partitions[3] // 2)
    expected = [[max(adjusted_rand_score(a, b), 0) for b in partitions] for a in partitions]
    assert rand_indices(partitions) == pytest.approx(np.array(expected))


def matrix_of(graph):
    n = len(graph.degrees)
    matrix, ones = np.zeros((n, n)), np.arange(n).repeat(np.diff(graph.starts))
    np.add.at(matrix, (ones, graph.others), graph.weights if len(graph.weights) else 1)
    return matrix


@pytest.mark.parametrize("seed", range(3))
def test_the_graphs_are_as_defined(seed, monkeypatch):
    monkeypatch.setattr(graphs, "_BLOCK", 32)
    index, lists = indexed(sample("uneven", 90, 4, seed))
    listed = np.zeros((90, 90))
    listed[np.arange(90)[:, None], lists.positions[:, :8]] = 1
    plain, basin = listed + listed.T, find_basins(index, lists, 3, 1, 1).basin
    members = np.eye(basin.max() + 1)[basin]
    for graph, expected in (
        (graphs.neighbor_graph(lists, 8), plain),
        (graphs.neighbor_graph(lists, 8, by_shared=True), plain * (1 + listed @ listed.T)),
        (graphs.basin_graph(lists, 8, basin), members.T @ plain @ members),
    ):
        assert np.array_equal(graph.degrees, expected.sum(axis=1))
        assert np.array_equal(matrix_of(graph), expected - np.diag(expected.diagonal()))


def slow_modularity(edges, labels, resolution):
    volumes = np.bincount(labels, edges.sum(axis=1)) / edges.sum()
    return edges[labels[:, None] == labels].sum() / edges.sum() - resolution * volumes @ volumes


@pytest.mark.parametrize("seed", range(3))
def test_moves_raise_the_modularity_until_no_single_one_can(seed):
    index, lists = indexed(sample("uneven", 90, 4, seed))
    edges = np.zeros((90, 90))
    edges[np.arange(90)[:, None], lists.positions[:, :8]] = 1
    edges += edges.T
    basin, graph = find_basins(index, lists, 3, 1, 1).basin, graphs.neighbor_graph(lists, 8)
    pieces, groups = communities.merge_communities(graph, basin, 90)
    for resolution, group in zip(communities.resolutions_for(90), groups, strict=True):
        labels = group[pieces]
        before, after = (slow_modularity(edges, each, resolution) for each in (basin, labels))
        assert after >= before - 1e-12
        basin = labels.copy()
        while communities.move_nodes(graph, labels, resolution, np.ones(90, bool)):
            assert slow_modularity(edges, labels, resolution) > after
        reached = slow_modularity(edges, labels, resolution)
        for point, other in np.argwhere(edges * (labels[:, None] != labels)):
            moved = np.where(np.arange(90) == point, labels[other], labels)
            assert slow_modularity(edges, moved, resolution) <= reached + 1e-12


def nested_blobs():
    """Three far groups of four near blobs each."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 12, (3, 1, 30)) + rng.normal(0, 1.2, (3, 4, 30))
    return centres.reshape(12, 30).repeat(60, axis=0) + rng.normal(size=(720, 30))


def test_layers_go_from_coarse_to_fine_and_n_clusters_takes_the_nearest():
    X = nested_blobs()
    model = covey.KDVR().fit(X)
    counts = (model.layers_.max(axis=1) + 1).tolist()
    assert counts == sorted(set(counts))
    assert model.labels_.tolist() in model.layers_.tolist()
    for wanted in 3, 12:
        for other in model.reselect(wanted), covey.KDVR(n_clusters=wanted).fit(X):
            assert adjusted_rand_score(other.labels_, np.arange(720) // (720 // wanted)) > 0.97
            assert np.array_equal(other.predict(X), other.labels_)
    assert not covey.KDVR(n_clusters=1).fit_predict(X).any()
    at_ten = covey.KDVR(10, n_clusters=3).fit(X)
    assert (at_ten.n_neighbors_, at_ten.labels_.max() + 1) == (10, 3)


def test_strength_is_as_defined_and_is_least_for_outliers():
    X = np.vstack([nested_blobs(), np.random.default_rng(1).normal(0, 12, (10, 30))])
    model, distances = covey.KDVR().fit(X), cdist(X, X)
    near, labels = distances.argsort(axis=1)[:, 1:11], model.labels_
    spreads = np.take_along_axis(distances, near, axis=1).sum(axis=1)
    usual = np.array([spreads[labels == label].mean() for label in labels])
    expected = (labels[near] == labels[:, None]).mean(axis=1) * np.minimum(usual / spreads, 1)
    assert model.strengths_ == pytest.approx(expected)
    assert set(range(720, 730)) <= set(model.strengths_.argsort()[:20])


@pytest.mark.parametrize(("n", "dimension"), [(400, 1), (3000, 1), (400, 2), (400, 5), (1000, 20)])
def test_two_touching_clusters_with_a_waist_are_two(n, dimension):
    for seed in range(4):
        X, classes = np.random.default_rng(seed).normal(size=(n, dimension)), np.arange(n) % 2
        X[:, 0] += 4 * classes
        assert adjusted_rand_score(kdvr(X).labels, classes) > 0.7
