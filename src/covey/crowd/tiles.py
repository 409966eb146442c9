"""The people of several frames, counted into the cells of square tiles.

Only tiles near people exist, so the cost follows the people and not the size of the site. A frame
is added when it enters the window and subtracted when it leaves. Every share of a person is a
multiple of a power of two, so the sums are exact and do not depend on what came and went before.
"""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covey.compute.integers import uint32
from covey.compute.kernel import Array, inline, kernel
from covey.compute.lanes import WIDTH

CELL_M = 0.25
_TILE_BITS = 4
TILE = 2**_TILE_BITS
# A tile is also opened if somebody stands within this many cells of it.
GAP = 2
# A coarser count is kept on this many nodes a side, which run from one edge of a tile to the other.
NODES = WIDTH
NO_TILE = -1

# Places are rounded to whole steps, of which a cell has this many. A step is 15 micrometres.
_STEP_BITS = 14
_STEPS = 2**_STEP_BITS
_LEAST_CAPACITY = 64
_OWN = 4  # A tile's own place among the nine around it.


class TileArrays(NamedTuple):
    slots: Array  # A hash table of tile numbers.
    corners: Array  # By tile: its column and row in the grid of tiles.
    around: Array  # By tile: the nine tiles around it, row by row from the lower left.
    people: Array  # By tile: its sightings.
    counts: Array  # By tile: people by cell, with one more row and column for those on its edge.
    coarse: Array  # By tile: people by node.


class Tiles:
    def __init__(self) -> None:
        self.n_recounts = 0  # A tile keeps its number until this changes.
        self._frames: list[Array] = []
        self._clear(_LEAST_CAPACITY)

    @property
    def n_frames(self) -> int:
        return len(self._frames)

    def hold(self, frames: Sequence[Array]) -> None:
        """Count exactly these frames, oldest first. Those held already are known by identity."""
        held, n_gone = self._frames, 0
        while n_gone < len(held) and held[n_gone] is not frames[0]:
            n_gone += 1
        n_kept, self._frames = len(held) - n_gone, list(frames)
        has_slid = 0 < n_kept <= len(frames) and all(
            map(operator.is_, held[n_gone:], frames, strict=False)
        )
        fits = has_slid and self._count(held[:n_gone], -1) and self._count(frames[n_kept:], 1)
        # Deserted tiles are closed only by counting afresh.
        if not fits or self.n_tiles > _LEAST_CAPACITY + 4 * self._n_sightings:
            self._recount()

    def _recount(self) -> None:
        self.n_recounts += 1
        self._clear(max(len(self.arrays.corners) // 2, _LEAST_CAPACITY))
        while not self._count(self._frames, 1) or 3 * self.n_tiles > 2 * len(self.arrays.corners):
            self._clear(2 * len(self.arrays.corners))

    def _clear(self, capacity: int) -> None:
        self.n_tiles = self._n_sightings = 0
        self.arrays = TileArrays(
            np.full(8 * capacity, NO_TILE),
            np.empty((capacity, 2), np.int64),
            np.empty((capacity, 9), np.int64),
            np.zeros(capacity, np.int64),
            np.zeros((capacity, TILE + 1, TILE + 1)),
            np.zeros((capacity, NODES, NODES)),
        )

    def _count(self, frames: Sequence[Array], sign: int) -> bool:
        """Add or subtract frames, and tell whether there was room."""
        for places in frames:
            self.n_tiles = _count(places, sign, self.n_tiles, *self.arrays)
            self._n_sightings += sign * len(places)
            if self.n_tiles < 0:
                return False
        return True


@inline
def _slot_of(slots: Array, corners: Array, column: int, row: int) -> int:
    """Return the slot that holds this tile, or the free one where it belongs."""
    last = len(slots) - 1
    slot = uint32(((column * 2654435761 + row * 2246822519) >> 11) & last)
    while slots[slot] != NO_TILE:
        tile = uint32(slots[slot])
        if corners[tile, 0] == column and corners[tile, 1] == row:
            break
        slot = uint32((slot + 1) & last)
    return slot


@kernel
def _open(slots: Array, corners: Array, around: Array, tile: int, column: int, row: int) -> None:
    slots[_slot_of(slots, corners, column, row)] = tile
    corners[tile, 0], corners[tile, 1] = column, row
    for side in range(9):
        other = slots[_slot_of(slots, corners, column + side % 3 - 1, row + side // 3 - 1)]
        around[tile, side] = other
        if other != NO_TILE:
            around[other, 8 - side] = tile


@inline
def _share(table: Array, tile: int, across: int, up: int, sign: int) -> None:
    """Share one person among the four entries of a tile's table that are nearest to a place."""
    x, y = uint32(across >> _STEP_BITS), uint32(up >> _STEP_BITS)
    right, above = across & (_STEPS - 1), sign * (up & (_STEPS - 1))
    left, below = _STEPS - right, sign * _STEPS - above
    table[tile, y, x] += left * below / _STEPS**2
    table[tile, y, uint32(x + 1)] += right * below / _STEPS**2
    table[tile, uint32(y + 1), x] += left * above / _STEPS**2
    table[tile, uint32(y + 1), uint32(x + 1)] += right * above / _STEPS**2


@inline
def _side_near(steps: int) -> int:
    return int(steps >= (TILE - GAP - 1) * _STEPS) - int(steps < GAP * _STEPS)


@kernel
def _count(
    places: Array,
    sign: int,
    n_tiles: int,
    slots: Array,
    corners: Array,
    around: Array,
    people: Array,
    counts: Array,
    coarse: Array,
) -> int:
    """Return the new number of tiles, or -1 if there is no room for them."""
    for index in range(len(places)):
        if n_tiles + 4 > len(corners):
            return -1
        across = math.floor((places[index, 0] / CELL_M - 0.5) * _STEPS + 0.5)
        up = math.floor((places[index, 1] / CELL_M - 0.5) * _STEPS + 0.5)
        column, row = across >> (_TILE_BITS + _STEP_BITS), up >> (_TILE_BITS + _STEP_BITS)
        x, y = across & (TILE * _STEPS - 1), up & (TILE * _STEPS - 1)
        slot = _slot_of(slots, corners, column, row)
        if slots[slot] == NO_TILE:
            _open(slots, corners, around, n_tiles, column, row)
            n_tiles += 1
        tile = uint32(slots[slot])
        people[tile] += sign
        _share(counts, tile, x, y, sign)
        _share(coarse, tile, x * (NODES - 1) >> _TILE_BITS, y * (NODES - 1) >> _TILE_BITS, sign)
        # A closed gap between people can lie in a tile in which nobody stands.
        right, above = _side_near(x), _side_near(y)
        for corner in range(1, 4 if sign > 0 else 0):
            sideways, upwards = right * (corner & 1), above * (corner >> 1)
            if around[tile, uint32(_OWN + 3 * upwards + sideways)] == NO_TILE:
                _open(slots, corners, around, n_tiles, column + sideways, row + upwards)
                n_tiles += 1
    return n_tiles
