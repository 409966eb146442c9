"""What every space offers."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from covey.compute.kernel import Array, method
from covey.lazy import lazy
from covey.neighbors.metrics import GIVEN, Metric


class Tile(NamedTuple):
    """Lower bounds on the reduced distances from some queries to some points."""

    owners: Array  # the queries
    others: Array  # the points: those of every row if `is_dense`, and otherwise one to a bound
    starts: Array  # where each owner's row begins in `bounds`, and where the last one ends
    bounds: Array
    is_dense: bool


class Exact(NamedTuple):
    """The gauge for tiles whose bounds are the distances themselves.

    A *gauge* turns a bound into the reduced distance, inside a kernel.
    """

    is_exact: bool = True

    def measure(self, query: int, point: int, bound: float) -> float:
        return bound

    def measure_row(self, query: int, points: Array, bounds: Array) -> None:
        """The same for several points, in place."""


measure, measure_row = method("measure"), method("measure_row")


def run_or(positions: Array) -> Any:
    """An index for these positions: a slice, which spares a copy, if they are consecutive."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(positions[0], positions[-1] + 1)
    return positions


class Space(ABC):
    """A *position* numbers one of its points. Distances are reduced, by `metric`."""

    metric: Metric = GIVEN
    points: Any = None  # an array of coordinates, if the distances come from such
    is_complete = True  # whether a tile holds every pair of its queries and points
    allows_threads = True
    tile_side = 512

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, positions: Array) -> Self:
        """The space of these points."""

    @abstractmethod
    def sort_keys(self) -> Array:
        """A row of numbers for each point that depends on the points alone, not on their order."""

    @abstractmethod
    def distances_from(self, asking: Self) -> Array:
        """A new matrix, with a row for each point of `asking` and a column for each of these."""

    def least_distances_from(self, asking: Self, starts: Array) -> Array:
        """The same, with a column for the least of each run of points that begins at `starts`."""
        return np.minimum.reduceat(self.distances_from(asking), starts, axis=1)

    def tiler(self, asking: Self) -> "Tiler":
        return Tiler(self, asking)

    @lazy
    def own_tiler(self) -> "Tiler":
        return self.tiler(self)

    @lazy
    def rows(self) -> Array:
        """As a kd-tree's: the lower breaks a tie."""
        return np.arange(len(self), dtype=np.uint32)


class Tiler:
    """Cuts the distances from the points of `asking` to those of `space` into tiles."""

    gauge: Any = Exact()

    def __init__(self, space: Space, asking: Space) -> None:
        # Copies, or a space that keeps its tiler would wait for the garbage collector.
        self.space, self.asking = copy.copy(space), copy.copy(asking)
        self.kept: list[Tile] = []  # the upper triangle, where a search had room to keep it

    def bounds(self, owners: Array, others: Array) -> Array:
        return self.space.take(others).distances_from(self.asking.take(owners))

    def tiles(self, owners: Array, others: Array) -> Iterator[Tile]:
        for start in range(0, len(others), self.space.tile_side):
            some = others[start : start + self.space.tile_side]
            starts = np.arange(len(owners) + 1) * len(some)
            yield Tile(owners, some, starts, self.bounds(owners, some).ravel(), True)
