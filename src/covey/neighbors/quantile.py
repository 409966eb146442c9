"""An exact quantile of all pairwise distances, found by counting instead of storing them."""

import math
import sys

import numpy as np

from covey.neighbors.index import Index, distances_to_all
from covey.neighbors.nearest import kth_distances
from covey.neighbors.radius import Count, LeastAbove, fold_within


def distance_quantile(tree: Index, share: float, n_jobs: int | None) -> float:
    """As `numpy.quantile` of the distances between n >= 2 points. If that is 0, the least above.

    It is at most the greatest finite distance, and 0 only when that is.
    """
    n = len(tree.rows)

    def pairs_up_to(reduced: float) -> int:
        limit = math.nextafter(reduced, math.inf)
        return (int(fold_within(tree, limit, Count(), n_jobs).sum()) - n) // 2

    n_pairs = n * (n - 1) // 2
    n_finite = n_pairs if tree.points is not None else pairs_up_to(sys.float_info.max)
    if tree.points is not None and (tree.points == tree.points[0]).all():
        return 0.0
    low, low_count = 0.0, pairs_up_to(0)
    if low_count == n_finite:
        return 0.0

    def least_above(reduced: float, limit: float) -> float:
        while True:
            least = fold_within(tree, limit, LeastAbove(reduced), n_jobs, np.inf).min()
            if least < np.inf:
                return float(least)
            limit *= 4

    fraction, rank = math.modf(min(share * (n_pairs - 1), n_finite - 1))
    gaps = kth_distances(tree, 2, n_jobs)
    high = float(np.median(gaps[gaps < np.inf])) * (1 + rank / n)
    if not high:
        reach = distances_to_all(tree, 0)
        high = float(tree.metric.reduce(reach.max(where=reach < np.inf, initial=0)) or 1) / n**2
    while (high_count := pairs_up_to(high)) <= rank:
        low, low_count, high = high, high_count, 2 * high

    # The wanted distance is above `low` and at most `high`, unless `low` is it. Interpolate while
    # that narrows the counts. When it stalls, ties are in the way: step to the next distance.
    stalled = False
    while low_count <= rank:
        if stalled or low_count == rank:
            low = least_above(low, 2 * high)
            low_count, stalled = pairs_up_to(low), False
            if low_count > rank:
                break
        step = (rank + 0.5 - low_count) / (high_count - low_count)
        count = pairs_up_to(guess := low + (high - low) * min(max(step, 0.02), 0.98))
        stalled = count in (low_count, high_count)
        if count <= rank:
            low, low_count = guess, count
        else:
            high, high_count = guess, count

    after = least_above(low, 2 * high) if fraction and low_count == rank + 1 else low
    before, after = tree.metric.expand(np.array([low, after]))
    quantile = before + (after - before) * fraction
    return float(quantile or tree.metric.expand(np.array(least_above(0, high))))
