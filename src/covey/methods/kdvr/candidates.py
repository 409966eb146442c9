"""The partitions among which `KDVR()` chooses, and their measures. docs/kdvr.md explains them."""

import math
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.integers import uint32
from covey.compute.kernel import Array, kernel
from covey.compute.partitions import renumbered
from covey.methods.kdvr import merging
from covey.methods.kdvr.borders import DensityGraph, find_borders
from covey.methods.kdvr.communities import merge_communities
from covey.methods.kdvr.graphs import basin_graph, neighbor_graph
from covey.methods.kdvr.voting import Basins, find_basins, mean_over_radius
from covey.neighbors.index import Index, Neighbors

K_GRID = 6, 8, 10, 14, 20, 28, 40, 57
# Depths that a valley must have, roughly in standard errors of a k-neighbour density.
_VALLEY_Z = np.array([2.5, 3.5, 5, 7, 10, 14, 20])
# The basins at the first few k are also merged by modularity, on graphs of this many neighbours.
# Shared neighbours weigh the last one, so that a few missed or chance neighbours hardly change it.
_COMMUNITY_GRAPHS = (14, False), (28, False), (40, True)
# With more points than this in a plane, moving single points costs much and changes little.
_MOST_MOVED_IN_PLANE = 2000
# Partitions are judged on one graph, whatever their own k.
_SCORING_K, _SCORING_EDGES = 10, 40


class Candidate(NamedTuple):
    k: int  # of the basins that it was made from
    by_modularity: bool
    pieces: Array  # by position. Candidates share these, which keeps them small.
    group: Array  # the cluster of each piece
    largest: float  # the share of the points in its largest cluster
    modularity: float
    depth: float

    @property
    def labels(self) -> Array:
        return self.group[self.pieces]


def propose(
    index: Index,
    lists: Neighbors,
    coefficient: float,
    merge: str,
    n_jobs: int | None,
    only_k: int | None = None,
) -> list[Candidate]:
    """The candidates by rising k, with those made by modularity last."""
    n, n_listed = lists.positions.shape
    ks = [k for k in K_GRID if k <= min(n // 4, n_listed)] or [min(K_GRID[0], n_listed)]
    ks = [only_k] if only_k else ks
    # Without a least distance, duplicates would be infinitely dense.
    resolution = float(lists.distances.min(where=lists.distances > 0, initial=np.inf))
    resolution = resolution if resolution < np.inf else 1.0
    heights = np.maximum(lists.distances[:, :_SCORING_K].mean(axis=1), resolution)
    graph = DensityGraph(heights, 1.0, min(_SCORING_EDGES, n_listed))
    basins_at = partial(find_basins, index, lists, coefficient=coefficient, n_jobs=1)
    ladders = [
        (k, min(graph_k, n_listed, max(n // 8, 5)), by_shared)
        for k, (graph_k, by_shared) in zip(cycle(ks), _COMMUNITY_GRAPHS, strict=False)
        if merge == "auto"
    ]

    def by_valleys(k: int) -> list[Candidate]:
        basins = basins_at(k)
        groups = np.array(_merges(index, lists, basins, merge, resolution))
        # Basins that no partition parts are measured as one piece, which has fewer borders.
        piece = _common_pieces(groups)
        groups = groups[:, np.unique(piece, return_index=True)[1]]
        return _measured(lists, graph, k, False, piece[basins.basin], list(groups))

    def by_points(k: int, graph_k: int, by_shared: bool) -> list[Candidate]:
        points = neighbor_graph(lists, graph_k, by_shared)
        return _measured(lists, graph, k, True, *merge_communities(points, basins_at(k).basin, n))

    def by_whole_basins(k: int, graph_k: int) -> list[Candidate]:
        basin = basins_at(k).basin
        nodes = basin_graph(lists, graph_k, basin)
        piece, groups = merge_communities(nodes, np.arange(len(nodes.degrees)), n)
        return _measured(lists, graph, k, True, piece[basin], groups)

    trials = [partial(by_valleys, k) for k in ks]
    if n_columns(index) <= 2 and n > _MOST_MOVED_IN_PLANE:
        trials += [partial(by_whole_basins, k, size) for k, size, shared in ladders if not shared]
    else:
        trials += [partial(by_points, *ladder) for ladder in ladders]
    found: dict[int, list[Candidate]] = {}

    def try_one(trial: int, _: int) -> None:
        found[trial] = trials[trial]()

    chunks = [(trial, trial + 1) for trial in reversed(range(len(trials)))]
    pool.run(try_one, chunks, n_jobs if n * n_listed > 10_000 else 1, "Choosing k")
    return [candidate for trial in sorted(found) for candidate in found[trial]]


def intrinsic_dimension(index: Index, lists: Neighbors) -> float:
    k = min(2 * _SCORING_K, lists.positions.shape[1])
    return min(_dimension(lists, lists.distances[:, :k].sum(axis=1), k), n_columns(index))


def n_columns(index: Index) -> float:
    return math.inf if index.space.points is None else index.space.points.shape[1]


def _dimension(lists: Neighbors, spread: Array, k: int) -> float:
    """The number of directions in which the data extends, at the scale of k neighbours."""
    ratio = min(mean_over_radius(lists, spread, k), 50 / 51)
    return max(ratio / (1 - ratio), 1)


def _merges(
    index: Index, lists: Neighbors, basins: Basins, merge: str, resolution: float
) -> list[Array]:
    if merge == "adhesive":
        return [merging.adhesive_merge(lists, basins, merging.adhesive_points(lists, basins, 1))]
    if merge == "saddle":
        return [merging.saddle_merge(lists, basins)]
    # Along a thin curve, one chance gap parts the density. In more dimensions there is a way round.
    thinness = (2 / _dimension(lists, basins.spread, basins.k)) ** 1.6 * (
        2 if n_columns(index) == 1 else 1
    )
    depths = _VALLEY_Z / 4 / basins.k**0.5 * thinness
    return list(merging.valley_merges(lists, basins, depths, resolution))


def _common_pieces(groups: Array) -> Array:
    """A number from 0 that the columns of `groups` share if they are equal."""
    piece = np.zeros(groups.shape[1], np.int64)
    for group in groups:
        piece = np.unique(piece * len(piece) + group, return_inverse=True)[1]
    return piece


def _measured(
    lists: Neighbors,
    graph: DensityGraph,
    k: int,
    by_modularity: bool,
    pieces: Array,
    groups: list[Array],
) -> list[Candidate]:
    """A candidate for each of these groupings of the pieces."""
    n, sizes, candidates = len(pieces), np.bincount(pieces), []
    borders = find_borders(lists, pieces, len(sizes), graph)
    for group in map(renumbered, groups):
        shares = np.bincount(group, sizes) / n
        saddles = np.full(len(shares), np.inf)
        cut, depth = _separation(borders, group, pieces, graph.heights, saddles)
        modularity = 1 - np.square(shares).sum() - cut / (n * graph.n_listed)
        measures = shares.max(), modularity, depth
        candidates.append(Candidate(k, by_modularity, pieces, group, *measures))
    return candidates


@kernel
def _separation(
    borders: Array, group: Array, basin: Array, heights: Array, saddles: Array
) -> tuple[int, float]:
    """The edges between clusters, and how far the mean point lies below its cluster's saddle."""
    cut = 0
    for border in borders:
        one, other = group[border.one], group[border.other]
        if one != other:
            cut += border.edges
            saddles[one] = min(saddles[one], border.saddle)
            saddles[other] = min(saddles[other], border.saddle)
    depth = 0.0
    for point in range(len(basin)):
        depth += max(1 - heights[point] / saddles[uint32(group[uint32(basin[point])])], 0.0)
    return cut, depth / len(basin)
