"""Square metres of floor, each named by one integer, and the connected patches that they form."""

import functools
from collections.abc import Iterable, Set

import numpy as np

from covey.compute.kernel import Array

_ROW = 2**32


def squares_of(places: Array) -> Array:
    corners = np.floor(places).astype(np.int64)
    return corners[:, 1] * _ROW + corners[:, 0]


def corners_of(squares: Iterable[int]) -> Array:
    """Return the lower left corner of each square, in whole metres."""
    rows, columns = np.divmod(np.fromiter(squares, np.int64) + _ROW // 2, _ROW)
    return np.column_stack([columns - _ROW // 2, rows])


@functools.cache
def steps(reach: int) -> list[int]:
    """Return what to add to a square to get each one within `reach` of it, nearest first."""
    side = range(-reach, reach + 1)
    offsets = sorted((x * x + y * y, y * _ROW + x) for x in side for y in side)
    return [step for distance, step in offsets if 0 < distance <= reach * reach + 1]


def patches(seeds: Iterable[int], squares: Set[int], reach: int) -> list[list[int]]:
    """Return the patches of `squares` that hold the seeds, each listed outwards from its seed."""
    free, found, offsets = set(squares), [], steps(reach)
    for seed in seeds:
        if seed in free:
            free.remove(seed)
            patch = [seed]
            for square in patch:
                near = free.intersection([square + step for step in offsets]) if free else ()
                free.difference_update(near)
                patch += sorted(near)
            found.append(patch)
    return found
