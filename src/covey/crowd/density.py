"""The density field: people per square metre of floor, at every place where somebody stands.

People are counted into cells and smoothed with a Gaussian. The result is divided by the share of
that Gaussian that lies on floor, so that a wall, the edge of the view or the empty ground beside a
crowd does not dilute it. A cheap bound comes first, so that most tiles need not be measured.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covey.compute.integers import uint64
from covey.compute.kernel import Array, kernel
from covey.compute.lanes import least as least_lane
from covey.compute.lanes import load, minimum, splat, store
from covey.crowd.floor import Floor
from covey.crowd.tiles import CELL_M, GAP, NO_TILE, NODES, TILE, Tiles

# A narrower Gaussian raises false alerts in noisy crowds, and a wider one misses small crushes.
SIGMA_M = 0.65
# A cell is fully occupied when it holds this many people on average. Gaps of up to a metre between
# occupied cells are closed, and count as floor too.
OCCUPIED = 0.22
# People need room around them, so the half metre beyond the outermost counts for this much.
FRINGE = 0.2
# The estimate for a huddle or a narrow place rests on few people, so its correction is capped. The
# cap is looser where walls show that there really is no more floor.
LEAST_SHARE, LEAST_SHARE_BY_WALLS = 0.62, 0.55
LEAST_OCCUPANCY = 0.05

# A tile is worked on as a block: the tile, and the margin that the filters reach into.
_RADIUS = 8
_MARGIN = _RADIUS + 2 * GAP
_BLOCK = TILE + 2 * _MARGIN
_SQUARE = round(1 / CELL_M)
_GAUSSIAN = np.exp(-0.5 * (np.arange(-_RADIUS, _RADIUS + 1) * CELL_M / SIGMA_M) ** 2)
_GAUSSIAN = (_GAUSSIAN / _GAUSSIAN.sum()).astype(np.float32)
_IS_IN_TILE = np.pad(np.ones((TILE, TILE), bool), _MARGIN).ravel()
_MOST_CACHED_TILES = 5000
# The layers that describe the walls in a block.
_FLOOR, _DEEP_IN_WALL, _LEAST_SHARE = range(3)


class Field(NamedTuple):
    """The highest density of all, and the densest place in each square metre that was asked for."""

    peak: float
    places: Array  # (n, 2), in metres
    densities: Array


def _bounding_taps() -> Array:
    """Return a Gaussian from nodes to nodes that, interpolated, is nowhere under the true one.

    Its rows are the nodes of three tiles in a line, and its columns are those of the middle tile.
    Both Gaussians are straight between the places that are compared, so none can be missed.
    """
    nodes, cells = np.linspace(0, TILE, NODES), np.arange(TILE)
    places, shifts = np.union1d(nodes, cells), TILE * np.arange(-1, 2)[:, None, None]
    offsets = np.arange(-_RADIUS - 1, _RADIUS + 2)
    true = np.interp(shifts + places[:, None] - cells, offsets, np.pad(_GAUSSIAN, 1))
    taps = np.exp(-0.5 * ((shifts + nodes[:, None] - nodes) * CELL_M / SIGMA_M) ** 2)

    def shares(at: Array) -> Array:
        return np.maximum(1 - abs(at[:, None] - nodes) / nodes[1], 0)

    # The last factor is far more than rounding can take.
    scale = (true / (shares(places) @ taps @ shares(cells).T)).max() * 1.001
    return np.reshape(scale * taps, (3 * NODES, NODES))


_BOUNDING_TAPS = _bounding_taps()


class DensityField:
    def __init__(self, floor: Floor) -> None:
        self._floor, self._tiles = floor, Tiles()
        self._blocks = np.zeros((6, _BLOCK**2), np.float32)
        self._forget_walls()

    def measure(self, frames: Sequence[Array], least: float) -> Field:
        """Return the mean field of one or more frames, each of which is (n, 2).

        Only square metres that reach the density `least` are listed. Frames that the last call had
        too are not counted again, so they must not have been changed.
        """
        tiles = self._tiles
        tiles.hold(frames)
        self._find_walls()
        bounds, across = np.empty(tiles.n_tiles), np.empty((3 * NODES * (tiles.n_tiles + 1), NODES))
        _, _, around, people, _, coarse = tiles.arrays
        _bound(around, people, coarse, _BOUNDING_TAPS, across, bounds)
        return self._measure(bounds, least)

    def around(self, place: list[float]) -> float:
        """Return the highest density within a metre of a place in the last field, however low."""
        middles = (self._tiles.arrays.corners[: self._tiles.n_tiles] + 0.5) * (TILE * CELL_M)
        is_near = abs(middles - place) <= 1 + TILE * CELL_M / 2
        field = self._measure(np.where(is_near[:, 0] & is_near[:, 1], np.inf, 0), 1e-9)
        return float(field.densities[np.hypot(*(field.places - place).T) <= 1].max(initial=0))

    def _measure(self, bounds: Array, least: float) -> Field:
        corners, around, people, counts = self._tiles.arrays[1:5]
        n_squares, weight = len(bounds) * (TILE // _SQUARE) ** 2, 1 / self._tiles.n_frames
        places, densities = np.empty((n_squares, 2)), np.empty(n_squares)
        peak, count = _measure(
            corners, around, people, counts, weight, self._walls, self._layers, bounds, least,
            self._blocks, places, densities,
        )  # fmt: skip
        return Field(peak, places[:count], densities[:count])

    def _forget_walls(self) -> None:
        self._rows: dict[complex, int] = {}
        self._layers, self._n_layers = np.empty((1, 3, _BLOCK**2), np.float32), 0
        # By tile: its row in the layers, or -1 if no wall is near.
        self._walls, self._walls_recount = np.empty(0, np.int64), -1

    def _find_walls(self) -> None:
        """Find the walls of the tiles that are new. Those of one place are drawn only once."""
        tiles = self._tiles
        if self._walls_recount != tiles.n_recounts:
            if len(self._rows) > _MOST_CACHED_TILES + 4 * tiles.n_tiles:
                self._forget_walls()
            self._walls, self._walls_recount = self._walls[:0], tiles.n_recounts
        if len(self._walls) < tiles.n_tiles:
            corners = tiles.arrays.corners[len(self._walls) : tiles.n_tiles]
            rows = np.full(len(corners), -1)
            for index, key in enumerate((corners @ [1, 1j]).tolist() * self._floor.has_edges):
                if key not in self._rows:
                    self._rows[key] = self._draw_walls(key)
                rows[index] = self._rows[key]
            self._walls = np.concatenate([self._walls, rows])

    def _draw_walls(self, corner: complex) -> int:
        low = (np.array([corner.real, corner.imag]) * TILE - _MARGIN) * CELL_M
        if not self._floor.has_edge_in(low, low + _BLOCK * CELL_M):
            return -1
        from scipy import ndimage  # It is slow to import, and many sites have no walls.

        samples = (np.indices((2 * _BLOCK,) * 2)[::-1].reshape(2, -1).T + 0.5) * CELL_M / 2 + low
        floor = self._floor.holds(samples).reshape(_BLOCK, 2, _BLOCK, 2).mean(axis=(1, 3))
        deep = ndimage.maximum_filter(floor, 3, mode="nearest") == 0
        share = ndimage.gaussian_filter(floor, SIGMA_M / CELL_M, radius=_RADIUS)
        least = np.where(deep, LEAST_SHARE, share.clip(LEAST_SHARE_BY_WALLS, LEAST_SHARE))
        if self._n_layers == len(self._layers):
            self._layers = np.concatenate([self._layers] * 2)
        self._layers[self._n_layers] = floor.ravel(), deep.ravel(), least.ravel()
        self._n_layers += 1
        return self._n_layers - 1


@kernel
def _gather(around: Array, people: Array, counts: Array, block: Array) -> None:
    """Copy the counts of the nine tiles `around` one into a block."""
    for cell in range(_BLOCK**2):
        block[cell] = 0
    for side in range(9):
        other = around[side]
        if other == NO_TILE or not people[other]:
            continue
        left, bottom = _MARGIN + (side % 3 - 1) * TILE, _MARGIN + (side // 3 - 1) * TILE
        for y in range(max(-bottom, 0), min(_BLOCK - bottom, TILE + 1)):
            start = (bottom + y) * _BLOCK + left
            for x in range(max(-left, 0), min(_BLOCK - left, TILE + 1)):
                block[uint64(start + x)] += np.float32(counts[uint64(other), uint64(y), uint64(x)])


@kernel
def _smooth(block: Array, scratch: Array, smoothed: Array) -> None:
    """Apply the Gaussian. Only the cells of the tile itself come out right."""
    for cell in range(_MARGIN * _BLOCK, (_MARGIN + TILE) * _BLOCK):
        total = np.float32(0)
        for tap in range(2 * _RADIUS + 1):
            total += _GAUSSIAN[tap] * block[np.uint64(cell + (tap - _RADIUS) * _BLOCK)]
        scratch[cell] = total
    for cell in range(_MARGIN * _BLOCK + _RADIUS, (_MARGIN + TILE) * _BLOCK - _RADIUS):
        total = np.float32(0)
        for tap in range(2 * _RADIUS + 1):
            total += _GAUSSIAN[tap] * scratch[np.uint64(cell + tap - _RADIUS)]
        smoothed[cell] = total


@kernel
def _dilate(block: Array, scratch: Array) -> None:
    """Replace each cell by the highest within `GAP` cells. The block's rim comes out wrong."""
    for cell in range(GAP, _BLOCK**2 - GAP):
        highest = block[cell]
        for tap in range(2 * GAP + 1):
            other = block[np.uint64(cell + tap - GAP)]
            highest = other if other > highest else highest
        scratch[cell] = highest
    for cell in range(GAP * _BLOCK + GAP, (_BLOCK - GAP) * _BLOCK - GAP):
        highest = scratch[cell]
        for tap in range(2 * GAP + 1):
            other = scratch[np.uint64(cell + (tap - GAP) * _BLOCK)]
            highest = other if other > highest else highest
        block[cell] = highest


@kernel
def _bound(
    around: Array, people: Array, coarse: Array, taps: Array, across: Array, bounds: Array
) -> None:
    """Find a smoothed count that no cell of each tile exceeds.

    `across` gets each tile's rows, smoothed sideways into the tile to its right, itself and the
    tile to its left. Its last rows are scratch space.
    """
    spare = 3 * NODES * len(bounds)
    for tile in range(len(bounds)):
        for y in range(NODES if people[tile] else 0):
            right = own = left = splat(0.0)
            for x in range(NODES):
                count = coarse[tile, y, x]
                right = right + load(taps, x) * count
                own = own + load(taps, NODES + x) * count
                left = left + load(taps, 2 * NODES + x) * count
            store(across, 3 * NODES * tile + y, right)
            store(across, (3 * tile + 1) * NODES + y, own)
            store(across, (3 * tile + 2) * NODES + y, left)
    for tile in range(len(bounds)):
        for row in range(3 * NODES):
            store(across, spare + row, splat(0.0))
        for side in range(9):
            other = around[tile, side]
            if other != NO_TILE and people[other]:
                source, target = (3 * other + side % 3) * NODES, spare + side // 3 * NODES
                for y in range(NODES):
                    store(across, target + y, load(across, target + y) + load(across, source + y))
        lowest = splat(0.0)  # The sums are negated, since lanes can tell their least.
        for y in range(NODES // 2):
            lower = upper = splat(0.0)
            for row in range(3 * NODES):
                lower = lower - load(across, spare + row) * taps[row, y]
                upper = upper - load(across, spare + row) * taps[row, y + NODES // 2]
            lowest = minimum(lowest, minimum(lower, upper))
        bounds[tile] = -least_lane(lowest)


@kernel
def _occupy(counts: Array, weight: float, wall: int, layers: Array, blocks: Array) -> None:
    """Fill `blocks[3]` with the share of each cell that is floor with people on or around it."""
    scratch, occupied, trodden, empty = blocks[1], blocks[3], blocks[4], blocks[5]
    for cell in range(_BLOCK**2):
        occupied[cell] = min(counts[cell] * np.float32(weight / OCCUPIED), np.float32(1))
    if wall >= 0:
        # Where people are seen well inside a wall, the drawing is wrong and there is floor.
        for cell in range(_BLOCK**2):
            trodden[cell] = occupied[cell] * layers[wall, _DEEP_IN_WALL, cell]
        _dilate(trodden, scratch)
    _dilate(occupied, scratch)
    for cell in range(_BLOCK**2):
        empty[cell] = np.float32(1) - occupied[cell]
    _dilate(empty, scratch)  # This erodes what was dilated, and leaves the gaps closed.
    for cell in range(_BLOCK**2):
        closed = np.float32(1) - empty[cell]
        occupied[cell] = closed + np.float32(FRINGE) * (occupied[cell] - closed)
    if wall >= 0:
        for cell in range(_BLOCK**2):
            occupied[cell] = min(occupied[cell], max(layers[wall, _FLOOR, cell], trodden[cell]))


@kernel
def _measure(
    corners: Array,
    around: Array,
    people: Array,
    by_cell: Array,
    weight: float,
    walls: Array,
    layers: Array,
    bounds: Array,
    least: float,
    blocks: Array,
    places: Array,
    densities: Array,
) -> tuple[float, int]:
    """Measure each tile that could reach `least` or raise the peak, the likeliest one first."""
    counts, scratch, smoothed, occupied, shares = (
        blocks[0], blocks[1], blocks[2], blocks[3], blocks[5]
    )  # fmt: skip
    peak, n_found, first = 0.0, 0, 0
    for tile in range(len(bounds)):
        first = tile if bounds[tile] > bounds[first] else first
    for step in range(len(bounds)):
        tile = first if step == 0 else step - (step <= first)
        wall = walls[tile]
        # No smoothed count under this can matter, even with the largest correction allowed.
        lowest_share = LEAST_SHARE if wall < 0 else LEAST_SHARE_BY_WALLS
        enough = np.float32(0.9999 * min(least, peak) * lowest_share * CELL_M**2 / weight)
        if bounds[tile] <= enough:
            continue
        _gather(around[tile], people, by_cell, counts)
        _smooth(counts, scratch, smoothed)
        matters = False
        for cell in range(_MARGIN * _BLOCK, (_MARGIN + TILE) * _BLOCK):
            matters |= (smoothed[cell] > enough) & _IS_IN_TILE[cell]
        if not matters:
            continue
        _occupy(counts, weight, wall, layers, blocks)
        _smooth(occupied, scratch, shares)
        for cell in range(_MARGIN * _BLOCK, (_MARGIN + TILE) * _BLOCK):
            drawn = layers[uint64(max(wall, 0)), _LEAST_SHARE, cell]
            share = max(shares[cell], np.float32(LEAST_SHARE) if wall < 0 else drawn)
            is_floor = occupied[cell] >= LEAST_OCCUPANCY
            scratch[cell] = smoothed[cell] / share if is_floor else np.float32(0)
        for square in range((TILE // _SQUARE) ** 2):
            left, bottom = (
                square % (TILE // _SQUARE) * _SQUARE,
                square // (TILE // _SQUARE) * _SQUARE,
            )
            top, best = np.float32(0), 0
            for part in range(_SQUARE**2):
                row = _MARGIN + bottom + part // _SQUARE
                value = scratch[uint64(row * _BLOCK + _MARGIN + left + part % _SQUARE)]
                best, top = part if value > top else best, value if value > top else top
            highest = float(top) * weight / CELL_M**2
            best_x, best_y = left + best % _SQUARE, bottom + best // _SQUARE
            peak = max(peak, highest)
            if highest >= least:
                places[n_found, 0] = (corners[tile, 0] * TILE + best_x + 0.5) * CELL_M
                places[n_found, 1] = (corners[tile, 1] * TILE + best_y + 0.5) * CELL_M
                densities[n_found] = highest
                n_found += 1
    return peak, n_found
