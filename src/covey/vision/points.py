"""From a map of expected heads to one point a head.

Each hill of the map is a candidate. Hills that are too light to be a head join the neighbour across
their highest saddle, so the count is kept where heads blur together. A hill that weighs as much as
several heads is cut into that many equal parts.
"""

import numpy as np
from scipy import ndimage

from covey.compute.kernel import Array, kernel
from covey.compute.ordering import stable_order
from covey.compute.partitions import find

# A cell that expects fewer heads than this is background.
_BACKGROUND = 0.001
# Two hills are joined if one is lighter than the first weight, or both together than the second.
_LIGHTEST, _LIGHTEST_PAIR = 0.5, 1.3
# A doubtful head in a crowd is likely a person, but one on its own is more often a post or a bag.
_LIGHTEST_ALONE = 0.8


def points_of(expected: Array) -> Array:
    """Return the points (n, 2), as column and row, with 0.5 in the middle of the first cell."""
    islands = ndimage.label(expected >= _BACKGROUND)[0]
    is_heavy = np.bincount(islands.ravel(), expected.ravel()) >= _LIGHTEST_ALONE
    is_heavy[0] = False
    padded = np.pad(np.where(is_heavy[islands], expected, 0), 1)
    weights, width = padded.ravel(), padded.shape[1]
    cells, parents = np.flatnonzero(weights), np.arange(len(weights))
    _climb(weights, width, cells, parents)
    # With no cells NumPy gives integers, for which the kernels would compile again.
    masses = np.bincount(parents[cells], weights[cells], len(weights)).astype(float)
    saddles, heights = np.empty((2 * len(cells), 2), np.int64), np.empty(2 * len(cells))
    count = _list_saddles(weights, width, cells, parents, saddles, heights)
    _join(saddles, stable_order(1 / heights[:count], 1), cells, masses, parents)
    cells = cells[masses[parents[cells]] >= _LIGHTEST]
    rows, weights = cells // width, weights[cells].astype(float)
    places = (cells - rows * width - 0.5) + 1j * (rows - 0.5)
    parts = _equal_parts(_renumbered(parents[cells]), places, weights)
    # Squared weights keep a point on its summit, whatever light hills have joined it.
    middles = _means(_renumbered(parts), places, weights**2)
    return np.column_stack([middles.real, middles.imag])


def _renumbered(groups: Array) -> Array:
    """Close the gaps between the groups' numbers."""
    return np.cumsum(np.bincount(groups) > 0)[groups] - 1


def _means(groups: Array, values: Array, weights: Array) -> Array:
    real, imaginary = (np.bincount(groups, weights * part) for part in (values.real, values.imag))
    return (real + 1j * imaginary) / np.bincount(groups, weights)


def _equal_parts(hills: Array, places: Array, weights: Array) -> Array:
    """Number the parts into which the hills are cut, each across its longest axis."""
    offsets = places - _means(hills, places, weights)[hills]
    axes = np.sqrt(_means(hills, offsets**2, weights))
    along = (offsets * axes.conj()[hills]).real
    # One key sorts by hill and then along its axis, in a fraction of the time that two take.
    order = stable_order(hills + 0.5 + along / (4 * abs(along).max(initial=1)), 1)
    masses, hills, weights = np.bincount(hills, weights), hills[order], weights[order]
    counts = np.floor(masses + 0.5).clip(1)
    before = np.cumsum(weights) - weights / 2 - (np.cumsum(masses) - masses)[hills]
    parts = np.empty_like(hills)
    parts[order] = (np.cumsum(counts) - counts)[hills] + before * (counts / masses)[hills]
    return parts


@kernel
def _climb(weights: Array, width: int, cells: Array, parents: Array) -> None:
    """Point each cell at the summit that its steepest way up leads to."""
    for cell in cells:
        for row in range(cell - width, cell + 2 * width, width):
            for other in range(row - 1, row + 2):
                if weights[other] > weights[parents[cell]]:
                    parents[cell] = other
    for cell in cells:
        parents[cell] = find(parents, cell)


@kernel
def _list_saddles(
    weights: Array, width: int, cells: Array, parents: Array, saddles: Array, heights: Array
) -> int:
    """List the pairs of adjoining cells that lie on two hills, and return their number."""
    count = 0
    for step in 1, width:
        for cell in cells:
            if parents[cell] != parents[cell + step] and weights[cell + step] > 0:
                saddles[count, 0], saddles[count, 1] = cell, cell + step
                heights[count] = min(weights[cell], weights[cell + step])
                count += 1
    return count


@kernel
def _join(saddles: Array, order: Array, cells: Array, masses: Array, parents: Array) -> None:
    for saddle in order:
        one, other = find(parents, saddles[saddle, 0]), find(parents, saddles[saddle, 1])
        is_light = min(masses[one], masses[other]) < _LIGHTEST
        if one != other and (is_light or masses[one] + masses[other] < _LIGHTEST_PAIR):
            parents[other] = one
            masses[one] += masses[other]
    for cell in cells:
        parents[cell] = find(parents, cell)
