"""KDVR up to its basins: density, the mutual-neighbour test, and the vote.

Arrays go by tree position. Neighbour lists may be longer than k; their first k entries count.
"""

from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.kernel import Array, kernel
from covey.compute.partitions import NOISE, flatten
from covey.neighbors.index import Index
from covey.neighbors.nearest import Neighbors
from covey.neighbors.ranked import NONE_FOUND, nearest_outranking


class Basins(NamedTuple):
    k: int
    spread: Array  # the sum of the distances to the k neighbours; density is k over this
    core: Array  # whether the point has enough mutual neighbours; the paper calls the rest noise
    vote: Array  # the point that it votes for, or itself if it is not core
    centers: Array  # the core points that vote for themselves, in order of row
    core_basin: Array  # the index in `centers` that its votes lead to, or NOISE if it is not core
    basin: Array  # the same, with other points in the basin of their nearest core point


def find_basins(
    tree: Index, lists: Neighbors, k: int, coefficient: float, n_jobs: int | None
) -> Basins:
    n = len(tree.rows)
    spans = pool.spans(n, n * k // 8)
    spread, mutual = np.empty(n), np.empty(n, np.int64)
    farthest = lists.distances[:, k - 1].copy(), tree.rows[lists.positions[:, k - 1]]
    pool.run(
        lambda a, b: _survey(a, b, lists, k, tree.rows, *farthest, spread, mutual), spans, n_jobs
    )
    core = mutual > coefficient * (mutual.sum() / n)
    if not core.any():
        core[:] = True

    vote, anchor = np.empty(n, np.int64), np.empty(n, np.int64)
    standing = np.where(core, spread, np.inf)
    pool.run(lambda a, b: _vote(a, b, lists, k, tree.rows, standing, vote, anchor), spans, n_jobs)
    if len(stranded := np.flatnonzero(anchor == NONE_FOUND)):
        ranks = np.ones(len(stranded))
        anchor[stranded] = nearest_outranking(tree, ~core, stranded, ranks, n_jobs)[0]
        alone = np.flatnonzero(
            anchor == NONE_FOUND
        )  # In a graph, no edge may lead to a core point.
        anchor[alone], core[alone] = alone, True

    centers = np.flatnonzero(core & (vote == np.arange(n)))
    centers = centers[tree.rows[centers].argsort()]
    number, leader = np.full(n, NOISE), vote.copy()
    number[centers] = np.arange(len(centers))
    flatten(leader)
    core_basin = number[leader]
    return Basins(k, spread, core, vote, centers, core_basin, core_basin[anchor])


def mean_over_radius(lists: Neighbors, spread: Array, k: int) -> float:
    """The typical mean neighbour distance over the k-th. In d dimensions it is d / (d + 1)."""
    radius = lists.distances[:, k - 1]
    apart = radius > 0
    return float(np.median(spread[apart] / k / radius[apart])) if apart.any() else 1.0


@kernel
def _survey(
    first: int,
    last: int,
    lists: Neighbors,
    k: int,
    rows: Array,
    radius: Array,
    last_row: Array,
    spread: Array,
    mutual: Array,
) -> None:
    """A point is in another's list unless it sorts after that list's last entry."""
    for point in range(first, last):
        total, count, row = 0.0, 0, rows[point]
        for slot in range(k):
            other, distance = lists.positions[point, slot], lists.distances[point, slot]
            total += distance
            tie = (distance == radius[other]) & (row <= last_row[other])
            count += (distance < radius[other]) | tie
        spread[point], mutual[point] = total, count


@kernel
def _vote(
    first: int,
    last: int,
    lists: Neighbors,
    k: int,
    rows: Array,
    standing: Array,
    vote: Array,
    anchor: Array,
) -> None:
    """`standing` is the spread of a core point and infinite for others. The least gets the vote."""
    for point in range(first, last):
        vote[point], anchor[point] = point, point
        if standing[point] < np.inf:
            best, best_row = standing[point], rows[point]
            for slot in range(k):
                other = lists.positions[point, slot]
                if standing[other] < best or (standing[other] == best and rows[other] < best_row):
                    vote[point], best, best_row = other, standing[other], rows[other]
            continue
        anchor[point] = NONE_FOUND
        for other in lists.positions[point]:
            if standing[other] < np.inf:
                anchor[point] = other
                break
