"""Square metres of floor, each named by one integer, and the connected patches that they form."""

import functools
import math
from collections.abc import Iterable, Set

import numpy as np

from covey.compute.kernel import Array, kernel

# A square is its row times one of these, plus its column. Saved states use the second, with which a
# whole column would collide in a dictionary.
_ROW, _SAVED_ROW = 2**32 + 40_503, 2**32


def squares_of(places: Array) -> Array:
    squares = np.empty(len(places), np.int64)
    _name_squares(places, squares)
    return squares


@kernel
def _name_squares(places: Array, squares: Array) -> None:
    for row in range(len(places)):
        squares[row] = math.floor(places[row, 1]) * _ROW + math.floor(places[row, 0])


def corners_of(squares: Iterable[int]) -> Array:
    """Return the lower left corner of each square, in whole metres."""
    rows, columns = np.divmod(np.fromiter(squares, np.int64) + _ROW // 2, _ROW)
    return np.column_stack([columns - _ROW // 2, rows])


def as_saved(square: int) -> int:
    return square + (square + _ROW // 2) // _ROW * (_SAVED_ROW - _ROW)


def from_saved(square: int) -> int:
    return square + (square + _SAVED_ROW // 2) // _SAVED_ROW * (_ROW - _SAVED_ROW)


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
