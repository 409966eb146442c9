"""Partitions of points: union-find, and the numbering of clusters."""

import numpy as np

from covey.compute.integers import int64, uint64
from covey.compute.kernel import Array, inline, kernel

NOISE = -1


@inline
def find(parent: Array, item: int) -> int:
    """The root of `item` in a union-find forest, halving the path to it."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel
def flatten(parent: Array) -> None:
    """Point every item straight at its root."""
    for item in range(len(parent)):
        parent[item] = find(parent, parent[item])


@kernel
def flatten_range(first: int, last: int, parent: Array) -> None:
    """`flatten` for some items. It writes only those, so threads can take the others at once."""
    for item in range(uint64(first), uint64(last)):
        root = parent[item]
        while parent[root] != root:
            root = parent[root]
        parent[item] = root


@kernel
def renumber(labels: Array, number: Array) -> None:
    """Number clusters by their first row, in place. `number` gets each old label's new one."""
    for label in range(len(number)):
        number[label] = NOISE
    count = 0
    for row in range(len(labels) if len(number) else 0):
        # Noise is not a branch of its own, which would be mispredicted too often.
        is_noise = labels[row] == NOISE
        label = uint64(labels[row] + is_noise)
        if (number[label] == NOISE) > is_noise:
            number[label] = count
            count += 1
        labels[row] = number[label] | -int64(is_noise)


def renumbered(labels: Array) -> Array:
    labels = labels.astype(np.int64)
    renumber(labels, np.empty(labels.max(initial=0) + 1, np.int64))
    return labels
