"""Wide rows left as the caller stored them, in any float type, and read a few at a time."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numba import types

from covey.compute import pool
from covey.compute.integers import uint64
from covey.compute.kernel import Array, by_type, inline, kernel
from covey.compute.lanes import WIDTH, get_lane, load, splat
from covey.compute.prefetch import prefetch
from covey.neighbors.metrics import Metric
from covey.neighbors.spaces.base import Space, Tiler
from covey.neighbors.spaces.coordinates import Coordinates

# Rows that are held as float64 at once.
BLOCK = 1024
# Float32 coordinates are clipped to this size, so that the sums of their squares stay finite.
_LARGEST = 1e15


class _Table(NamedTuple):
    """What kernels need of the points. A point is a row of `values` times its factor."""

    values: Array  # Numba has no float16, so those are given as their bits, in uint16.
    factors: Array  # by row
    rows: Array  # by position


class LazyPoints:
    """Stands in for a float64 array of the points. Indexing it reads only the rows asked for."""

    def __init__(self, table: _Table) -> None:
        self.table, self.shape = table, (len(table.rows), table.values.shape[1])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, positions: slice | Array) -> Array:
        rows = np.ascontiguousarray(self.table.rows[positions])
        points = np.empty((len(rows), self.shape[1]))
        _read(self.table._replace(rows=rows), np.zeros(self.shape[1]), 1.0, np.inf, points)
        return points


class StoredRows(Space):
    """Points under a sum of squares. They are searched by `neighbors.cells`, approximately."""

    def __init__(self, table: _Table, digests: Array, metric: Metric) -> None:
        self.table, self.metric, self.points = table, metric, LazyPoints(table)
        self._digests = digests  # by row

    @classmethod
    def of(cls, values: Array, factors: Array, metric: Metric) -> Self:
        """The points `values * factors[:, None]`. The C-contiguous `values` are not copied."""
        values = np.asarray(values).view(np.uint16 if values.itemsize == 2 else values.dtype)
        values.flags.writeable = False  # One compilation then serves memory maps too.
        table = _Table(values, factors, np.arange(len(values)))
        return cls(table, _digests_of(LazyPoints(table)), metric)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, positions: Array) -> Self:
        table = self.table._replace(rows=self.table.rows[positions])
        return type(self)(table, self._digests, self.metric)

    def sort_keys(self) -> Array:
        """A 64-bit digest of each point. Equal points share it, and its order is as if random."""
        return self._digests[self.table.rows, None]

    def is_unchanged(self) -> bool:
        """Whether a sample of the rows is still as it was. The caller may have written to them."""
        some = self.take(np.arange(0, len(self), len(self) // BLOCK + 1))
        return np.array_equal(_digests_of(some.points), some.sort_keys()[:, 0])

    def in_memory(self) -> Coordinates:
        return Coordinates(self.points[:], self.metric)

    def distances_from(self, queries: Self) -> Array:
        found, given = np.empty((len(queries), len(self))), queries.in_memory()
        for start, stop in pool.blocks(len(self), BLOCK):
            some = Coordinates(self.points[start:stop], self.metric)
            found[:, start:stop] = some.distances_from(given)
        return found

    def tiler(self, queries: Self) -> Tiler:
        space = self.in_memory()
        return space.tiler(space if queries is self else queries.in_memory())

    def float32(self, positions: Array, origin: Array, scale: float) -> Array:
        """These points, less `origin` and times `scale`."""
        points = np.empty((len(positions), len(origin)), np.float32)
        table = self.table._replace(rows=self.table.rows[positions])
        _read(table, origin, scale, _LARGEST, points)
        return points

    def measure(self, queries: Array, positions: Array, found: Array) -> None:
        """Write the reduced distance from each float64 query to each point in its row of
        `positions`. A pair has the same bits either way round. No point is infinitely far.
        """
        gaps = np.zeros((-(-self.points.shape[1] // (2 * WIDTH)) * 2, WIDTH))
        _measure(self.table, queries, positions, gaps, gaps.reshape(-1), found)


@by_type
def _widen(value: types.Type) -> Callable[..., object]:
    """A stored value as a float64."""

    def from_half(value: int) -> float:
        # Moved to their places in a float32, the bits differ from it only in the exponent's bias.
        bits = np.uint32(np.uint32(value & 0x8000) << 16 | np.uint32(value & 0x7FFF) << 13)
        return np.float64(bits.view(np.float32)) * 2.0**112

    return from_half if value == types.uint16 else lambda value: np.float64(value)


@inline
def _prefetch_row(table: _Table, position: int) -> None:
    row = table.values[table.rows[position]]
    for axis in range(0, len(row), 64 // row.itemsize):
        prefetch(row, axis)


@kernel
def _read(table: _Table, origin: Array, scale: float, largest: float, points: Array) -> None:
    for position in range(len(points)):
        _prefetch_row(table, min(position + 2, len(points) - 1))
        row, point = table.rows[position], points[position]
        values, factor = table.values[row], table.factors[row]
        for axis in range(uint64(len(point))):
            value = (_widen(values[axis]) * factor - origin[axis]) * scale
            value = value if value < largest else largest
            point[axis] = value if value > -largest else -largest


@kernel
def _measure(
    table: _Table, queries: Array, positions: Array, gaps: Array, flat_gaps: Array, found: Array
) -> None:
    """`gaps` holds the differences of one pair, eight to a row and padded with zeros."""
    n, k = len(table.rows), positions.shape[1]
    for index in range(len(queries)):
        query = queries[index]
        for slot in range(k):
            found[index, slot] = np.inf
            if positions[index, slot] >= n:
                continue
            _prefetch_row(table, min(positions[index, min(slot + 2, k - 1)], n - 1))
            row = table.rows[positions[index, slot]]
            values, factor = table.values[row], table.factors[row]
            for axis in range(uint64(len(query))):
                flat_gaps[axis] = _widen(values[axis]) * factor - query[axis]
            even = odd = splat(0.0)
            for part in range(0, len(gaps), 2):
                one, two = load(gaps, part), load(gaps, part + 1)
                even, odd = even + one * one, odd + two * two
            total = 0.0
            for lane in range(WIDTH):
                total += get_lane(even + odd, lane)
            found[index, slot] = total


def _digests_of(points: LazyPoints) -> Array:
    digests = np.empty(len(points), np.uint64)
    for start, stop in pool.blocks(len(points), BLOCK // 8):
        block = points[start:stop]
        block += 0.0  # This turns -0.0 into 0.0.
        _digest(block.view(np.uint64), digests[start:stop])
    return digests


@kernel
def _digest(bits: Array, digests: Array) -> None:
    for index in range(len(bits)):
        digest = np.uint64(0)
        for word in bits[index]:
            # The shifts carry the sign and the exponent down, where the product spreads them.
            digest = (digest ^ word ^ (word >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> np.uint64(29)
        digests[index] = digest
