"""How well `KDVR()` finds known clusters, and whether its weights are overfitted."""

import itertools
from unittest import mock

import numpy as np
from sklearn.cluster import HDBSCAN

import covey
from benchmarks.labelled import FAMILIES, STRUCTURELESS, embedding_sets, generated_set, public_sets
from benchmarks.timing import publish
from covey.estimators.scores import scores
from covey.methods.kdvr import candidates, choice

# The rule was tuned on seeds 0 to 5.
FRESH_SEEDS = range(200, 212)
UCI = "cancer ecoli other_iris pendigits seeds vote vowel wbc wdbc wine zoo".split()  # noqa: SIM905
WEIGHT_GRID = [
    np.array([1.0, *weights])
    for weights in itertools.product((2.5, 4, 6), (0.35, 1), (0.5, 1, 1.3))
]


def _ari(model, X, classes):
    return scores(classes, model.fit_predict(X))["ARI"]


def _ari_by_weights(X, classes):
    """The score that each point of the grid would give in place of `choice.WEIGHTS`."""
    found, kept = [], []

    def propose_once(*arguments):
        kept[:] = kept or candidates.propose(*arguments)
        return kept

    with mock.patch("covey.methods.kdvr.propose", propose_once):
        for weights in WEIGHT_GRID:
            with mock.patch.object(choice, "WEIGHTS", weights):
                found.append(_ari(covey.KDVR(), X, classes))
    return found


def _public_rows(models):
    sets = public_sets()
    family = np.array([name.split("_")[0] if "_" in name else "paper" for name in sets])
    by_weights = np.array([_ari_by_weights(*data) for data in sets.values()])
    unseen = np.empty(len(sets))
    for name in set(family):
        unseen[family == name] = by_weights[
            family == name, by_weights[family != name].mean(0).argmax()
        ]
    table = np.column_stack(
        [[[_ari(model, *data) for model in models] for data in sets.values()], unseen]
    )
    parts = {name: family == name for name in sorted(set(family))}
    parts |= {"**all**": slice(None), "the UCI tables in paper, and iris": np.isin(list(sets), UCI)}
    for name, part in parts.items():
        rows = table[part]
        yield [name, len(rows), *(f"{value:.3f}" for value in rows.mean(axis=0))]


def _generated_rows(models):
    for family in FAMILIES:
        found = [[_ari(m, *generated_set(family, seed)) for m in models] for seed in FRESH_SEEDS]
        yield [family, *(f"{value:.3f}" for value in np.mean(found, axis=0))]


def _structureless_rows(shapes):
    for name, draw in STRUCTURELESS.items():
        rng = np.random.default_rng(FRESH_SEEDS[0])
        fits = ([covey.KDVR().fit(draw(rng, *shape)) for _ in range(40)] for shape in shapes)
        yield [name, *(sum(model.labels_.max() == 0 for model in some) for some in fits)]


def _subset(rng, X, classes, n_classes, is_uneven):
    rows = []
    for label in rng.choice(classes.max() + 1, min(n_classes, classes.max() + 1), replace=False):
        own = rng.permutation(np.flatnonzero(classes == label))[:900]
        rows += list(own[: max(12, int(len(own) * np.exp(rng.uniform(-2, 0) * is_uneven)))])
    return X[rows], classes[rows]


def _embedding_rows():
    sets, model = embedding_sets().values(), covey.KDVR(metric="cosine")
    rng = np.random.default_rng(FRESH_SEEDS[0])

    def row(name, found):
        return [name, *(f"{value:.2f}" for value in (*found, np.mean(found)))]

    yield row("The whole set", [_ari(model, *data) for data in sets])
    for count, is_uneven in itertools.product((3, 10, 40), (False, True)):
        draws = [[_subset(rng, *data, count, is_uneven) for _ in range(3)] for data in sets]
        found = [np.mean([_ari(model, *data) for data in some]) for some in draws]
        yield row(f"Up to {count} classes{', uneven' * is_uneven}", found)


def run():
    from fast_plscan import PLSCAN

    models = HDBSCAN(copy=True), PLSCAN(), covey.KDVR()
    names = ["HDBSCAN", "PLSCAN", "`KDVR()`"]
    header = ["Family", "Sets", *names, "`KDVR()`, weights from the other families"]
    publish("public", header, _public_rows(models), "kdvr.md")
    publish("generated", ["Family", *names], _generated_rows(models), "kdvr.md")
    publish("subsets", ["Rows", *embedding_sets(), "Mean"], _embedding_rows(), "embeddings.md")
    shapes = (100, 2), (300, 2), (1000, 2), (3000, 2), (20_000, 2), (1000, 1), (1000, 5), (2000, 50)
    header = ["One cluster, of 40 draws", *(f"{n:,} x {dimension}" for n, dimension in shapes)]
    publish("structureless", header, _structureless_rows(shapes), "kdvr.md")
