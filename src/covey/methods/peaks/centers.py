"""From densities to centres: each point's nearest denser one, and the choice among the peaks."""

from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.compute.partitions import flatten
from covey.neighbors.cells.index import FEW_QUERIES, CellIndex
from covey.neighbors.index import NONE_FOUND, Index, Neighbors
from covey.neighbors.spaces.base import distances_to_all


class DecisionGraph(NamedTuple):
    """The decision graph, by index position."""

    rho: Array
    delta: Array  # the distance to `parent`; for the densest point, to the farthest one
    parent: Array  # the nearest denser point; the densest is its own
    order: Array  # positions, densest first; the lower row wins a tie


def decision_graph(
    index: Index, rho: Array, n_jobs: int | None, through: Neighbors | None = None
) -> DecisionGraph:
    """With `through`, the distance to a denser point may start from any of these neighbours."""
    n = len(rho)
    order, rank = np.lexsort((index.rows, -rho)), np.empty(n, np.int64)
    rank[order] = np.arange(n)
    if through is None:
        parent, delta = index.nearest_lower_rank(rank, np.arange(n), rank, n_jobs)
        if isinstance(index, CellIndex):
            _search_again(index, DecisionGraph(rho, delta, parent, order), rank, n_jobs)
    else:
        denser = rank[through.positions] < rank[:, None]
        parent = through.positions[np.arange(n), denser.argmax(axis=1)].astype(np.int64)
        delta, peaks = np.zeros(n), np.flatnonzero(~denser.any(axis=1))
        starts = np.column_stack([peaks, through.positions[peaks]])
        by_position = starts.ravel().argsort()
        queries, ranks = starts.ravel()[by_position], rank[peaks].repeat(starts.shape[1])
        found = index.nearest_lower_rank(rank, queries, ranks[by_position], n_jobs)
        ends, lengths = (part[by_position.argsort()].reshape(starts.shape) for part in found)
        best = np.arange(len(peaks)), np.lexsort((index.rows[ends], lengths))[:, 0]
        parent[peaks], delta[peaks] = ends[best], lengths[best]
    tops, reach = np.flatnonzero(parent == NONE_FOUND), distances_to_all(index.space, order[0])
    parent[tops], delta[tops] = tops, reach.max(where=reach < np.inf, initial=0)
    if len(tops) > 1:  # In a graph, a peak with no edge to a denser point follows its part's top.
        part = index.components_within(np.ones(n, bool), np.inf, n_jobs)
        parts, firsts = np.unique(part[order], return_index=True)
        parent[tops] = order[firsts][parts.searchsorted(part[tops])]
        delta[tops] = delta.max() * np.where(parent[tops] == tops, 4, 2)
    return DecisionGraph(rho, delta, parent, order)


def _search_again(
    index: CellIndex, decision: DecisionGraph, rank: Array, n_jobs: int | None
) -> None:
    """A wrong parent misleads all of a point's followers, so those with most search more cells."""
    followers = np.ones(len(rank), np.int64)
    _count_followers(decision.order, decision.parent, followers)
    leaders = np.sort(np.lexsort((rank, -followers))[: len(rank) // FEW_QUERIES])
    parent, delta = index.nearest_lower_rank(rank, leaders, rank[leaders], n_jobs)
    is_nearer = delta < decision.delta[leaders]
    decision.parent[leaders[is_nearer]] = parent[is_nearer]
    decision.delta[leaders[is_nearer]] = delta[is_nearer]


@kernel
def _count_followers(order: Array, parent: Array, followers: Array) -> None:
    for point in order[::-1]:
        if parent[point] != NONE_FOUND:
            followers[parent[point]] += followers[point]


def by_gamma(index: Index, decision: DecisionGraph) -> tuple[Array, Array]:
    """Positions by falling rho * delta, with the densest point first, and those products."""
    gamma = decision.rho * decision.delta
    ranked = np.lexsort((index.rows, -gamma))
    ranked = np.append(decision.order[0], ranked[ranked != decision.order[0]])
    return ranked, gamma[ranked]


def of_regions(decision: DecisionGraph, regions: Array) -> Array:
    """In each region, the point that most of it follows without leaving it.

    That need not be its densest point, which may be a stray on the slope of a denser region.
    """
    n, order = len(regions), decision.order
    leader = np.where(regions[decision.parent] == regions, decision.parent, np.arange(n))
    flatten(leader)
    followers = np.bincount(leader, minlength=n)
    followers[order[0]] = n  # The densest point of all has nobody to follow.
    ranked = order[(-followers[order]).argsort(kind="stable")]
    return ranked[np.unique(regions[ranked], return_index=True)[1]]


def count_standing_out(gammas: Array) -> int:
    """How many of the leading products stand clear of the rest: those above the widest gap."""
    leading = gammas[: max(int(len(gammas) ** 0.5) * 2, 2)]
    leading = leading[leading > 0]
    if len(leading) < 3:
        return max(len(leading), 1)
    logs = np.log(leading)
    logs[0] = logs[1]  # The densest point's delta is a convention, not a measure of a gap.
    return int(np.diff(logs).argmin()) + 1
