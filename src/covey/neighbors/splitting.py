"""Cutting a run of points in two, for a node of the kd-tree."""

import numpy as np

from covey.compute.integers import int64, uint64
from covey.compute.kernel import Array, inline
from covey.neighbors.metrics import Metric

_SAMPLES = 32


@inline
def fit_box(metric: Metric, points: Array, start: int, stop: int, boxes: Array, node: int) -> int:
    """Store the box around a run of points as `boxes[node]`. Returns its widest axis."""
    widest, width = 0, 0.0
    # Two axes go together, since the time is spent waiting on each comparison.
    for one in range(0, len(metric.axes), 2):
        other = one + (one + 1 < len(metric.axes))
        low, high, other_low, other_high = np.inf, -np.inf, np.inf, -np.inf
        for position in range(uint64(start), uint64(stop)):
            x, y = points[position, one], points[position, other]
            low, high = low if low < x else x, high if high > x else x
            other_low = other_low if other_low < y else y
            other_high = other_high if other_high > y else y
        boxes[node, 0, one], boxes[node, 0, other] = low, other_low
        boxes[node, 1, one], boxes[node, 1, other] = high, other_high
        if high - low > width:
            widest, width = one, high - low
        if other_high - other_low > width:
            widest, width = other, other_high - other_low
    return widest


@inline
def most_varied_axis(metric: Metric, points: Array, start: int, stop: int, otherwise: int) -> int:
    """The axis along which a sample of a run varies most, if it varies at all.

    In many dimensions one outlier often decides which axis is widest. Cutting this one instead
    saves up to a fifth of a fit, on the real tables of `python -m benchmarks shapes`.
    """
    best, most = otherwise, 0.0
    for axis in range(len(metric.axes)):
        total, squares = 0.0, 0.0
        for sample in range(_SAMPLES):
            offset = points[_sampled(start, stop, sample), axis] - points[start, axis]
            total, squares = total + offset, squares + offset * offset
        variation = squares - total * total / _SAMPLES
        if variation > most:
            best, most = axis, variation
    return best


@inline
def _sampled(start: int, stop: int, sample: int) -> int:
    return uint64(start + (stop - start) * (2 * sample + 1) // (2 * _SAMPLES))


@inline
def split(
    metric: Metric,
    points: Array,
    rows: Array,
    start: int,
    stop: int,
    axis: int,
    low: float,
    high: float,
) -> int:
    """Partition a run that spans `low` to `high` on `axis`. Returns where the upper part starts."""
    if low == high:  # Equal points: any cut will do, and leaves stay small.
        return (start + stop) // 2

    cut = low / 2 + high / 2
    if stop - start >= 256:
        cut = _balanced(points, start, stop, axis, cut)
    if not low < cut <= high:
        cut = high

    middle = uint64(start)
    for position in range(uint64(start), uint64(stop)):  # Always swapping beats branching.
        below = points[position, uint64(axis)] < cut
        for other in range(len(metric.axes)):
            held = points[position, other]
            points[position, other] = points[middle, other]
            points[middle, other] = held
        rows[position], rows[middle] = rows[middle], rows[position]
        middle += uint64(below)
    return int64(middle)


@inline
def _balanced(points: Array, start: int, stop: int, axis: int, cut: float) -> float:
    """Move `cut` to the edge of a sample of the points, if it misses them all.

    Midpoint cuts give the fat cells that prune best, but on exponentially spaced data each would
    shave off only a few points.
    """
    low, high = np.inf, -np.inf
    for sample in range(_SAMPLES):
        value = points[_sampled(start, stop, sample), axis]
        low = value if value < low else low
        high = value if value > high else high
    if low == high:
        return cut
    return high if cut > high else (low if cut < low else cut)
