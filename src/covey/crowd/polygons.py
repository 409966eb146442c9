"""Simple polygons, as arrays of corners."""

import numpy as np

from covey.compute.kernel import Array, kernel


def area(polygon: Array) -> float:
    x, y = (polygon - polygon[0]).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def crosses_itself(polygon: Array) -> bool:
    edges = np.roll(polygon, -1, axis=0) - polygon
    offsets = polygon[None] - polygon[:, None]
    sides = np.sign(edges[:, None, 0] * offsets[..., 1] - edges[:, None, 1] * offsets[..., 0])
    straddles = sides * np.roll(sides, -1, axis=1) < 0  # Edge j has an end on each side of edge i.
    return bool((straddles & straddles.T).any())


def inside(polygon: Array, points: Array) -> Array:
    """Which points are inside. One on an edge that two polygons share is in exactly one of them."""
    found = np.empty(len(points), bool)
    _cast_rays(polygon, points, found)
    return found


class Polygons:
    def __init__(self, polygons: list[Array]) -> None:
        self._corners = np.concatenate([np.empty((0, 2)), *polygons])
        self._ends = np.cumsum([0, *map(len, polygons)])

    def totals(self, points: Array, values: Array) -> Array:
        """For each polygon, the sum of the rows of `values` whose points are inside it."""
        totals = np.zeros((len(self._ends) - 1, values.shape[1]))
        _add_inside(self._corners, self._ends, points, values, np.empty(len(points), bool), totals)
        return totals


@kernel
def _add_inside(
    corners: Array, ends: Array, points: Array, values: Array, found: Array, totals: Array
) -> None:
    for polygon in range(len(totals)):
        _cast_rays(corners[ends[polygon] : ends[polygon + 1]], points, found)
        for column in range(values.shape[1]):
            total = 0.0
            for point in range(len(points)):
                total += values[point, column] if found[point] else 0.0
            totals[polygon, column] = total


@kernel
def _cast_rays(polygon: Array, points: Array, found: Array) -> None:
    for point in range(len(points)):
        found[point] = False
    for corner in range(len(polygon)):
        low, high = corner - 1, corner
        if polygon[low, 1] > polygon[high, 1]:  # Either way round, an edge then rounds the same.
            low, high = high, low
        x0, y0, x1, y1 = polygon[low, 0], polygon[low, 1], polygon[high, 0], polygon[high, 1]
        for point in range(len(points)):
            x, y = points[point, 0], points[point, 1]
            found[point] ^= (y0 <= y) & (y < y1) & ((x - x0) * (y1 - y0) < (x1 - x0) * (y - y0))
