"""What is remembered about two people near each other, and the odds that they walk together."""

import math

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.crowd.huddles import in_huddles
from covey.crowd.tracker import VX, VY, X, Y

# Time seen together, then running means. The offset and the difference in velocity are vectors from
# one person to the other, so jitter cancels in their means.
_TIME, _GAP, _GAP_SQUARED, _DX, _DY, _CROWD, _DVX, _DVY, _IN_FILE = range(9)
# How far each of the two has lately gone, and 1 once they have been seen to walk or huddle.
_ONE_X, _ONE_Y, _OTHER_X, _OTHER_Y, _IS_PROVEN, WIDTH = range(9, 15)
_LONG_S, _SHORT_S, _LATELY_S = 20.0, 2.0, 5.0
# Both must lately have gone this far the same way. Jitter of 0.1 m does not add up to it.
_WALK_M = 0.4
# Two people stand if they have been near for this long, and neither has lately gone this far.
_STANDING_S, _STILL_M = 3.0, 0.7

# A logistic model's log odds for each sign, as fitted by `python -m benchmarks crowd-quality`.
# More signs fit the labelled scenes better, but a scene left out of the fit worse.
WEIGHTS = np.array(
    [
        3.14,  # always
        -3.22,  # they are drifting apart or past each other, for their speed
        -2.04,  # metres by which their mean distance is over 1
        -1.56,  # their offset has wandered
        0.88,  # they have been on the move for a while
        -0.87,  # they are far apart for how crowded it is
        -1.1,  # one walks behind the other
    ]
)


def observe(pairs: Array, elapsed: Array, ends: Array, tracks: Array, density: Array) -> Array:
    """Add a sighting to each row of `pairs`, and return its signs, a column to a weight."""
    signs = np.empty((len(pairs), len(WEIGHTS)))
    _observe(pairs, elapsed, ends, tracks, density, signs)
    return signs


def are_proven(pairs: Array, odds: Array, ends: Array, n_people: int) -> Array:
    """Tell which pairs have ever walked as companions, going by their `odds`, or been in a huddle.

    Strangers who wait side by side look just like friends who do. This updates `pairs`.
    """
    is_standing = np.empty(len(pairs), bool)
    _watch_walks(pairs, odds, is_standing)
    if len(standing := is_standing.nonzero()[0]):
        is_huddled = in_huddles(ends.take(standing, 0), pairs[standing, _GAP], n_people)
        pairs[standing[is_huddled], _IS_PROVEN] = 1
    return pairs[:, _IS_PROVEN] > 0


@kernel
def _watch_walks(pairs: Array, odds: Array, is_standing: Array) -> None:
    for index in range(len(pairs)):
        x, y = pairs[index, _ONE_X], pairs[index, _ONE_Y]
        other_x, other_y = pairs[index, _OTHER_X], pairs[index, _OTHER_Y]
        way_x, way_y = x + other_x, y + other_y
        shorter = min(x * way_x + y * way_y, other_x * way_x + other_y * way_y)
        if odds[index] > 0 and shorter > _WALK_M * math.sqrt(way_x * way_x + way_y * way_y):
            pairs[index, _IS_PROVEN] = 1
        is_still = max(x * x + y * y, other_x * other_x + other_y * other_y) < _STILL_M**2
        is_standing[index] = is_still and pairs[index, _TIME] >= _STANDING_S


@kernel
def _observe(
    pairs: Array, elapsed: Array, ends: Array, tracks: Array, density: Array, signs: Array
) -> None:
    last_elapsed, kept = 0.0, 1.0
    for index in range(len(pairs)):
        pair, one, other = pairs[index], tracks[ends[index, 0]], tracks[ends[index, 1]]
        dx, dy = other[X] - one[X], other[Y] - one[Y]
        pair[_TIME] += elapsed[index]
        long = min(elapsed[index] / min(pair[_TIME], _LONG_S), 1.0)
        short = min(elapsed[index] / min(pair[_TIME], _SHORT_S), 1.0)
        pair[_GAP] += long * (math.sqrt(dx * dx + dy * dy) - pair[_GAP])
        pair[_GAP_SQUARED] += long * (dx * dx + dy * dy - pair[_GAP_SQUARED])
        pair[_DX] += long * (dx - pair[_DX])
        pair[_DY] += long * (dy - pair[_DY])
        pair[_CROWD] += long * (
            min(density[ends[index, 0]], density[ends[index, 1]]) - pair[_CROWD]
        )
        pair[_DVX] += short * (other[VX] - one[VX] - pair[_DVX])
        pair[_DVY] += short * (other[VY] - one[VY] - pair[_DVY])
        if elapsed[index] != last_elapsed:  # Most pairs were last seen at the same time.
            last_elapsed, kept = elapsed[index], math.exp(-elapsed[index] / _LATELY_S)
        step = min(elapsed[index], 1.0)
        for axis in range(2):
            pair[_ONE_X + axis] = kept * pair[_ONE_X + axis] + step * one[VX + axis]
            pair[_OTHER_X + axis] = kept * pair[_OTHER_X + axis] + step * other[VX + axis]
        way_x, way_y = pair[_ONE_X] + pair[_OTHER_X], pair[_ONE_Y] + pair[_OTHER_Y]
        behind = abs(dx * way_x + dy * way_y) / (math.sqrt(way_x**2 + way_y**2) + 1e-9)

        speed = min(math.sqrt((one[VX] + other[VX]) ** 2 + (one[VY] + other[VY]) ** 2) / 2, 1.5)
        pair[_IN_FILE] += long * (behind * min(speed, 0.7) - pair[_IN_FILE])
        wander = math.sqrt(max(pair[_GAP_SQUARED] - pair[_DX] ** 2 - pair[_DY] ** 2, 0.0))
        signs[index, 0] = 1
        signs[index, 1] = min(math.sqrt(pair[_DVX] ** 2 + pair[_DVY] ** 2), 1.0) / (speed + 0.3)
        signs[index, 2] = max(pair[_GAP] - 1, 0.0)
        signs[index, 3] = min(wander, 1.0)
        signs[index, 4] = speed * pair[_TIME] / (pair[_TIME] + 3)
        signs[index, 5] = pair[_GAP] * pair[_CROWD]
        signs[index, 6] = min(pair[_IN_FILE], 1.5)
