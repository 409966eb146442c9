"""What each density-peak variant makes of the points. The rest is common to all of them."""

from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array
from covey.compute.partitions import NOISE
from covey.methods.peaks import density
from covey.methods.peaks.assignment import join_along
from covey.methods.peaks.centers import Decision, decision_graph
from covey.neighbors.index import Index
from covey.neighbors.nearest import Neighbors, complete_lists


class Setting(NamedTuple):
    tree: Index
    k: int
    cutoff: float
    kernel: str
    unit: float  # the data's widest extent: two variants' formulas assume that it is 1
    n_jobs: int | None


class Landscape(NamedTuple):
    decision: Decision
    links: Array | None = None  # (m, 2): labels spread along these first, best first
    voters: Array | None = None  # (n, k): then by the majority of these; last from the parent
    standing: Array | None = None  # centres are picked from standing 0 before 1, and 1 before 2


def dpc(setting: Setting, through: Neighbors | None = None) -> Landscape:
    tree, _, cutoff, kernel, _, n_jobs = setting
    measure = density.gaussian_density if kernel == "gaussian" else density.cutoff_density
    return Landscape(decision_graph(tree, measure(tree, cutoff, n_jobs), n_jobs, through))


def knn(setting: Setting) -> Landscape:
    return dpc(setting, complete_lists(setting.tree, setting.k, setting.n_jobs))


def nnn(setting: Setting) -> Landscape:
    tree, k, _, _, unit, n_jobs = setting
    natural, mutual = density.natural_neighbors(tree, n_jobs)
    rho = density.natural_density(natural, mutual, complete_lists(tree, k, n_jobs), unit)
    # Natural neighbours are in each other's sets, which hold their owners too.
    shared = density.shared_neighbors(natural.positions, mutual, mutual) + 2
    links = _links(tree, natural, mutual, -shared * np.exp(-natural.distances / unit))
    return Landscape(decision_graph(tree, rho, n_jobs), links)


def cm(setting: Setting) -> Landscape:
    tree, k, _, _, unit, n_jobs = setting
    lists = complete_lists(tree, k, n_jobs)
    decision = decision_graph(tree, np.exp(-lists.distances / unit).sum(axis=1), n_jobs)
    rho, delta, _, order = decision
    dense = rho >= np.quantile(rho, 0.1)
    linked = density.mutual_entries(tree, lists) & dense[:, None] & dense[lists.positions]
    shared = density.shared_neighbors(lists.positions, np.ones_like(linked), linked)
    links = _links(tree, lists, linked & (2 * shared >= k), lists.distances, -shared)

    # Of the candidates that links connect, only the one with the greatest product is a true peak.
    gamma = rho * delta
    gamma[order[0]] = np.inf
    candidates = np.flatnonzero(dense & (delta > delta.mean() + delta.std()) | (gamma == np.inf))
    candidates = candidates[np.lexsort((tree.rows[candidates], -gamma[candidates]))]
    component = join_along(links, np.full(len(rho), NOISE))
    standing = np.full(len(rho), 2)
    standing[candidates] = 1
    standing[candidates[np.unique(component[candidates], return_index=True)[1]]] = 0
    return Landscape(decision, links, lists.positions, standing)


def _links(tree: Index, lists: Neighbors, wanted: Array, *keys: Array) -> Array:
    """Each `wanted` mutual pair once, sorted by the keys from the last back, and then by row."""
    wanted = wanted & (tree.rows[:, None] < tree.rows[lists.positions])
    pairs = np.column_stack([wanted.nonzero()[0], lists.positions[wanted]])
    return pairs[np.lexsort((*tree.rows[pairs].T[::-1], *(key[wanted] for key in keys)))]


# Each variant, and its usual k.
VARIANTS = {"dpc": (dpc, 0), "knn": (knn, 7), "nnn": (nnn, 20), "cm": (cm, 20)}
