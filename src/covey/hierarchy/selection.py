"""Choosing flat clusters from the condensed tree, and labelling the points."""

from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array, driver, kernel
from covey.compute.partitions import NOISE, renumber
from covey.compute.summation import add_exactly
from covey.hierarchy.condense import CondensedTree, mass_of


class Selection(NamedTuple):
    leaves_only: bool  # otherwise by excess of mass
    allow_root: bool
    epsilon: float  # clusters that split off below this height are joined again
    max_size: float  # holds against every other setting
    max_birth: float  # excess of mass passes over the clusters that split off above this height
    max_height: float  # heavier edges count as absent: pass it to `condense` too


class Choice(NamedTuple):
    holder: Array  # by cluster: the selected cluster that holds it, or NOISE
    root_density: float  # the 1 / height that a point must reach to belong to a selected root


@driver
def choose(tree: CondensedTree, selection: Selection) -> Choice:
    chosen = np.empty((2, len(tree.clusters)), np.int64)
    return Choice(chosen[0], _choose(tree, selection, np.empty((len(tree.clusters), 3)), chosen))


@driver
def label_points(tree: CondensedTree, rows: Array, choice: Choice) -> tuple[Array, Array]:
    """Labels and membership strengths, by row. `rows` gives the row of each point of `tree`."""
    labels, strengths = np.empty(len(rows), np.int64), np.empty(len(rows))
    place_points(tree, rows, choice.holder, choice.root_density, labels, strengths)
    renumber(labels, np.empty(len(tree.clusters), np.int64))
    return labels, strengths


@kernel
def _choose(tree: CondensedTree, selection: Selection, below: Array, chosen: Array) -> float:
    """Set `chosen[0]` to the holders, and return the root's density.

    A row of `below` sums the best stability under a cluster (in two parts) and counts its children.
    """
    clusters, _, exit_height, masses = tree
    leaves_only, allow_root, epsilon, max_size, max_birth, max_height = selection
    root_density = 1 / (epsilon if epsilon > 0 else clusters[0].death)
    if max_height < np.inf:
        root_density = 1 / max_height
    root_size, top = 0.0, clusters[0].death
    for point in range(len(exit_height) if allow_root else 0):
        root_size += mass_of(masses, point) * (1 / exit_height[point] >= root_density)
        top = max(top, exit_height[point])

    holder, rejoined = chosen[0], chosen[1]
    for index in range(len(clusters)):
        rejoined[index] = below[index, 0] = below[index, 1] = below[index, 2] = 0
    for index in range(len(clusters) - 1, -1, -1):
        cluster = clusters[index]
        allowed = cluster.size <= max_size if index else allow_root and root_size <= max_size
        best = below[index, 0] + below[index, 1]
        wins = below[index, 2] == 0 or (not leaves_only and cluster.stability >= best)
        wins &= leaves_only or (cluster.birth if index else top) <= max_birth
        selected = allowed and (wins or rejoined[index] != 0)
        holder[index] = index if selected else NOISE
        if index:
            above = cluster.parent
            best = cluster.stability if allowed and wins else best
            below[above, 0], below[above, 1] = add_exactly(
                below[above, 0], below[above, 1], 1, best
            )
            below[above, 2] += 1
            rejoined[above] |= cluster.birth < epsilon
    for index in range(1, len(clusters)):
        if holder[clusters[index].parent] != NOISE:
            holder[index] = holder[clusters[index].parent]
    return root_density


@kernel
def place_points(
    tree: CondensedTree,
    rows: Array,
    holder: Array,
    root_density: float,
    labels: Array,
    strengths: Array,
) -> None:
    """Give each row its selected cluster, not yet numbered as a label, and its strength."""
    clusters, last_cluster, exit_height, _ = tree
    for point in range(len(rows)):
        cluster, height = holder[last_cluster[point]], exit_height[point]
        if cluster == 0 and (1 / height < root_density or height == np.inf):
            cluster = NOISE
        strength = 0.0
        if cluster != NOISE:
            death = clusters[cluster].death
            strength = death / height if height > death else 1.0
        labels[rows[point]], strengths[rows[point]] = cluster, strength
