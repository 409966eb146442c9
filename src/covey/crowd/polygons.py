"""Simple polygons, as arrays of corners."""

import math
from collections.abc import Sequence

import numpy as np

from covey.compute.integers import uint64
from covey.compute.kernel import Array, kernel


def area(polygon: Array) -> float:
    x, y = (polygon - polygon[0]).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def crosses_itself(polygon: Array) -> bool:
    edges = np.roll(polygon, -1, axis=0) - polygon
    offsets = polygon[None] - polygon[:, None]
    sides = np.sign(edges[:, None, 0] * offsets[..., 1] - edges[:, None, 1] * offsets[..., 0])
    straddles = sides * np.roll(sides, -1, axis=1) < 0  # Edge j has an end on each side of edge i.
    # Crossing exactly at a corner straddles nothing, but turns part of the area inside out.
    return bool((straddles & straddles.T).any()) or not math.isclose(
        area(polygon), _enclosed(polygon - polygon[0]), abs_tol=1e-9 * np.ptp(offsets) ** 2
    )


def _enclosed(polygon: Array) -> float:
    """The area that `inside` finds, summed over the level strips between the corners."""
    (x0, y0), (x1, y1) = polygon.T, np.roll(polygon, -1, axis=0).T
    levels = np.unique(y0)
    y = (levels[1:, None] + levels[:-1, None]) / 2
    spans = (y0 < y) != (y1 < y)
    cuts = np.sort(np.where(spans, x0 + (x1 - x0) * (y - y0) / np.where(spans, y1 - y0, 1), np.nan))
    return float(np.nansum(np.diff(cuts)[:, ::2], axis=1) @ np.diff(levels))


def inside(polygon: Array, points: Array) -> Array:
    """Which points are inside. One on an edge that two polygons share is in exactly one of them."""
    found = np.empty(len(points), bool)
    _cast_rays(polygon, np.ascontiguousarray(points), found)
    return found


def inside_any(outlines: Sequence[Array], points: Array) -> Array:
    found = np.zeros(len(points), bool)
    for polygon in outlines:
        found |= inside(polygon, points)
    return found


def samples(polygon: Array, count: int) -> Array:
    """Return about `count` points that cover a polygon evenly, even a thin or slanting one."""
    low, extent = polygon.min(axis=0), np.ptp(polygon, axis=0)
    tries = int(min(count * extent.prod() / area(polygon), 50 * count))
    steps = np.arange(tries) + 0.5  # A golden-ratio lattice has no rows to line up with an edge.
    points = low + np.column_stack([steps / tries, steps * (5**0.5 - 1) / 2 % 1]) * extent
    return within if len(within := points[inside(polygon, points)]) else polygon


def middle(polygon: Array) -> Array:
    """Return a point near the middle of a polygon, and inside it even if it is hollow."""
    points = samples(polygon, 200)
    return points[np.square(points - points.mean(axis=0)).sum(axis=1).argmin()].round(2)


def overlap(one: Array, other: Array) -> bool:
    """Tell whether two polygons share more than a sliver."""
    return bool(inside(one, samples(other, 200)).any() or inside(other, samples(one, 200)).any())


def clipped(polygon: Array, line: Array) -> Array:
    """Return the part of a convex polygon where `line` (a, b, c) has ax + by + c >= 0."""
    sides, corners = polygon @ line[:2] + line[2], []
    for end in range(len(polygon)):
        before, after = sides[end - 1], sides[end]
        if (before < 0) != (after < 0):
            step = (polygon[end] - polygon[end - 1]) * before / (before - after)
            corners.append(polygon[end - 1] + step)
        if after >= 0:
            corners.append(polygon[end])
    return np.reshape(corners, (-1, 2))


class Polygons:
    def __init__(self, polygons: list[Array]) -> None:
        self._corners = np.concatenate([np.empty((0, 2)), *polygons])
        self._ends = np.cumsum([0, *map(len, polygons)])

    def totals(self, points: Array, values: Array) -> Array:
        """For each polygon, count the points inside it, and then sum their rows of `values`."""
        totals = np.zeros((len(self._ends) - 1, 1 + values.shape[1]))
        found, rows = np.empty(len(points), bool), np.empty(len(points) + 1, np.uint32)
        _add_inside(self._corners, self._ends, points, values, found, rows, totals)
        return totals

    def first_around(self, points: Array) -> Array:
        """Return the number of the first polygon that holds each point, or -1."""
        first = np.full(len(points), -1)
        _find_first(self._corners, self._ends, points, np.empty(len(points), bool), first)
        return first


@kernel
def _find_first(corners: Array, ends: Array, points: Array, found: Array, first: Array) -> None:
    for polygon in range(len(ends) - 2, -1, -1):
        _cast_rays(corners[ends[polygon] : ends[polygon + 1]], points, found)
        for point in range(len(points)):
            if found[point]:
                first[point] = polygon


@kernel
def _add_inside(
    corners: Array,
    ends: Array,
    points: Array,
    values: Array,
    found: Array,
    rows: Array,
    totals: Array,
) -> None:
    for polygon in range(len(totals)):
        _cast_rays(corners[ends[polygon] : ends[polygon + 1]], points, found)
        count = 0
        for point in range(len(points)):  # Listing them without a branch spares wrong guesses.
            rows[uint64(count)] = point
            count += found[point]
        totals[polygon, 0] = count
        for column in range(values.shape[1]):
            total = 0.0
            for index in range(count):
                total += values[rows[index], column]
            totals[polygon, 1 + column] = total


@kernel
def _cast_rays(polygon: Array, points: Array, found: Array) -> None:
    for point in range(len(points)):
        found[point] = False
    for corner in range(len(polygon)):
        low, high = corner - 1, corner
        if polygon[low, 1] > polygon[high, 1]:  # Either way round, an edge then rounds the same.
            low, high = high, low
        x0, y0, x1, y1 = polygon[low, 0], polygon[low, 1], polygon[high, 0], polygon[high, 1]
        for point in range(len(points) if y0 < y1 else 0):
            x, y = points[point, 0], points[point, 1]
            found[point] ^= (y0 <= y) & (y < y1) & ((x - x0) * (y1 - y0) < (x1 - x0) * (y - y0))
