"""Choosing flat clusters from the condensed tree, and labelling the points."""

from typing import NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.integers import uint64
from covey.compute.kernel import Array, driver, inline, kernel
from covey.compute.partitions import NOISE, renumber
from covey.compute.summation import add_exactly
from covey.hierarchy.borders import Borders
from covey.hierarchy.condense import CondensedTree, mass_of

# What the selection knows of a cluster's children.
_DESCENDANTS = np.dtype(
    [
        ("stability", np.float64),  # the sum of the best stability in or under each child
        ("residue", np.float64),  # what rounding took from that sum
        ("count", np.int64),
        ("is_rejoined", np.bool_),  # whether they split off below epsilon
    ],
    align=True,
)


class SelectionCriteria(NamedTuple):
    leaves_only: bool  # otherwise by excess of mass
    allow_root: bool
    epsilon: float  # clusters that split off below this height are joined again
    max_size: float  # holds against every other setting
    max_birth: float  # excess of mass passes over the clusters that split off above this height
    max_height: float  # heavier edges count as absent: pass it to `condense` too


class Selection(NamedTuple):
    ancestor: Array  # by cluster: the selected cluster that it is or lies under, or NOISE
    root_density: float  # the 1 / height that a point must reach to belong to a selected root


@driver
def select(tree: CondensedTree, criteria: SelectionCriteria) -> Selection:
    n_clusters = len(tree.clusters)
    ancestor, below = np.empty(n_clusters, np.int64), np.empty(n_clusters, _DESCENDANTS)
    # Slices of named tuples are plain ones, which Numba takes in half the time.
    return Selection(ancestor, _select(tree[:], criteria[:], below, ancestor))


def assign_clusters(
    tree: CondensedTree,
    rows: Array,
    selection: Selection,
    borders: Borders,
    n_rows: int,
    n_jobs: int | None,
) -> tuple[Array, Array]:
    """Each row's selected cluster and membership strength. `rows` gives the row of each point.

    A row that is no point of the tree is noise.
    """
    clusters, strengths = np.empty(n_rows, np.int64), np.empty(n_rows)
    if n_rows > len(rows):
        clusters[:], strengths[:] = NOISE, 0.0

    def assign(first: int, last: int) -> None:
        own = slice(*borders.points.searchsorted((first, last)))
        near = borders.points[own], borders.clusters[own]
        assign_points(first, last, tree[:], rows, selection[:], near, clusters, strengths)

    pool.run(assign, pool.chunks(len(rows), len(rows) // 2), n_jobs)
    return clusters, strengths


@driver
def number_clusters(clusters: Array, n_clusters: int) -> Array:
    """Turn the rows' `clusters` into labels, in place. Returns the label of each cluster."""
    label_of = np.empty(n_clusters, np.int64)
    renumber(clusters, label_of)
    return label_of


@kernel
def _select(
    tree: tuple[Array, ...], criteria: tuple[float, ...], below: Array, ancestor: Array
) -> float:
    """Fill in `Selection.ancestor`, and return `Selection.root_density`."""
    clusters, _, exit_height, masses = tree
    leaves_only, allow_root, epsilon, max_size, max_birth, max_height = criteria
    root_density = 1 / (epsilon if epsilon > 0 else clusters[0].death)
    if max_height < np.inf:
        root_density = 1 / max_height
    root_size, top = 0.0, clusters[0].death
    for point in range(len(exit_height) if allow_root else 0):
        root_size += mass_of(masses, point) * (1 / exit_height[point] >= root_density)
        top = max(top, exit_height[point])

    for index in range(len(clusters)):
        blank = below[index]
        blank.stability, blank.residue, blank.count, blank.is_rejoined = 0, 0, 0, False
    for index in range(len(clusters) - 1, -1, -1):
        cluster, children = clusters[index], below[index]
        allowed = cluster.size <= max_size if index else allow_root and root_size <= max_size
        best = children.stability + children.residue
        wins = children.count == 0 or (not leaves_only and cluster.stability >= best)
        wins = wins and (leaves_only != 0 or (cluster.birth if index else top) <= max_birth)
        ancestor[index] = index if allowed and (wins or children.is_rejoined) else NOISE
        if index:
            siblings = below[cluster.parent]
            best = cluster.stability if allowed and wins else best
            siblings.stability, siblings.residue = add_exactly(
                siblings.stability, siblings.residue, 1, best
            )
            siblings.count += 1
            siblings.is_rejoined |= cluster.birth < epsilon
    for index in range(1, len(clusters)):
        if ancestor[clusters[index].parent] != NOISE:
            ancestor[index] = ancestor[clusters[index].parent]
    return root_density


@kernel
def assign_points(
    first: int,
    last: int,
    tree: tuple[Array, ...],
    rows: Array,
    selection: tuple[Array, float],
    borders: tuple[Array, ...],
    assigned: Array,
    strengths: Array,
) -> None:
    """`assign_clusters` for a range of points, and the `borders` that are among them."""
    (clusters, last_cluster, exit_height, _), (border_points, border_clusters) = tree, borders
    for point in range(uint64(first), uint64(last)):
        found = _membership(clusters, selection, last_cluster[point], exit_height[point])
        assigned[rows[point]], strengths[rows[point]] = found
    for index in range(len(border_points)):
        point = border_points[index]
        found = _membership(clusters, selection, border_clusters[index], exit_height[point])
        assigned[rows[point]], strengths[rows[point]] = found


@inline
def _membership(
    clusters: Array, selection: tuple[Array, float], last_cluster: int, height: float
) -> tuple[int, float]:
    """The selected cluster and the strength of a point that leaves `last_cluster` at `height`."""
    ancestor, root_density = selection
    cluster = ancestor[last_cluster]
    if cluster == NOISE or (cluster == 0 and (1 / height < root_density or height == np.inf)):
        return NOISE, 0.0
    death = clusters[cluster].death
    return cluster, death / height if height > death else 1.0
