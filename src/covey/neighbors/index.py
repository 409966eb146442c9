"""What the neighbour queries search: a kd-tree where one pays, and otherwise the space itself."""

import copy
from typing import TypeAlias

import numpy as np

from covey.compute.kernel import Array
from covey.neighbors.kdtree import KDTree, build_tree
from covey.neighbors.metrics import sums_squares
from covey.neighbors.spaces.base import Space
from covey.neighbors.spaces.coordinates import Coordinates

# Both have `metric`, `rows` and `points`, though a space's `points` may be None.
Index: TypeAlias = KDTree | Space

# As measured by `python -m benchmarks wide`. Up to this width the tree always wins.
_NARROW = 20
# With fewer rows than this to a column, probing a tree takes too long beside the scan.
_WORTH_PROBING = 150


def build_index(space: Space, n_jobs: int | None, prefer_tree: bool = False) -> Index:
    """It is a copy, so the space stays as it is and keeps nothing that a search works out."""
    if not isinstance(space, Coordinates):
        return copy.copy(space)
    n, dimension = space.points.shape
    if dimension <= _NARROW or prefer_tree or not sums_squares(space.metric):
        return build_tree(space.points.copy(), space.metric, n_jobs)
    if n >= _WORTH_PROBING * dimension:
        tree = build_tree(space.points.copy(), space.metric, n_jobs)
        if _share_opened(tree) < (0.2 if dimension <= 32 else 0.1):
            return tree
    return copy.copy(space)


def _share_opened(tree: KDTree) -> float:
    """The mean share of the leaves that come as near to a point as its tenth neighbour does."""
    space = as_space(tree)
    probes = space.take(np.linspace(0, len(space) - 1, 16).astype(int))
    radii = np.partition(space.distances_from(probes), 10, axis=1)[:, 10]
    low, high = tree.boxes[tree.leaves[:: len(tree.leaves) // 1000 + 1]].swapaxes(0, 1)
    gaps = [np.square(point - point.clip(low, high)).sum(axis=1) for point in probes.points]
    return float(np.mean(gaps < radii[:, None]))


def as_space(index: Index) -> Space:
    """Its points, by position."""
    return Coordinates(index.points, index.metric) if isinstance(index, KDTree) else index


def distances_to_all(index: Index, position: int) -> Array:
    """True distances from one point."""
    space = as_space(index)
    one, everyone = space.take(np.array([position])), np.arange(len(space))
    step = len(space) if isinstance(space, Coordinates) else space.tile_side
    parts = [space.take(everyone[start : start + step]) for start in range(0, len(space), step)]
    return space.metric.expand(np.concatenate([part.distances_from(one)[0] for part in parts]))
