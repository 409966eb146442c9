"""People's neighbours and spanning tree, when nothing beyond a short reach matters.

The floor is cut into strips as wide as the reach, and people are sorted along each strip. Eight
people in a row form a block. All their neighbours lie in three runs of that order: in their own
strip, and in the strips below and above. That is quicker than a kd-tree for any real crowd, but
takes quadratic time for a heap of points, so heaps are refused.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.compute.integers import int64, uint32, uint64
from covey.compute.kernel import Array, inline, kernel
from covey.compute.lanes import (
    WIDTH,
    Lanes,
    lane_bits,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from covey.compute.partitions import find

MOST_SAMPLES = 5
# A key holds a person's strip, their step along it, and their row, in this many bits each.
_BITS = 20
_STEPS_A_REACH = 8
# The limits on the work: the people in a block's runs, and the edges of a round for each person.
# Crowds of up to about 20 people a square metre stay under them.
_MOST_CANDIDATES, _MOST_EDGES = 800, 16
# Where people have over this many neighbours, the short edges are joined first, in rounds that end
# at these shares of the reach. The longer edges within what those have joined are never listed.
_MANY_NEIGHBORS, _ROUNDS = 4, (0.33, 0.57, 1.0)
# The columns of a block: its people, and then its runs in the lower, its own and the upper strip.
_START, _STOP, _RUNS = range(3)
# The rows of the scratch lanes.
_X, _Y, _CORE, _GROUP, _RESULT = range(5)
_LANE_BITS = 2**WIDTH - 1
_LOWEST_BIT = np.array([(bits & -bits).bit_length() - 1 for bits in range(2**WIDTH)], np.int8)


class Strips(NamedTuple):
    """A *position* is a place in the sorted order."""

    reach: float
    points: Array  # By position.
    rows: Array  # uint32: the row at each position.
    cores: Array  # By position: the squared core distance, which is exact if it is within reach.
    counts: Array  # By row: the people within the radius.
    n_neighbors: float  # The mean of those.
    blocks: Array


def sort_into_strips(places: Array, reach: float, radius: float, min_samples: int) -> Strips | None:
    """Return None for a heap. `radius` is at most `reach`, and there are 1 to 65,000 `places`."""
    n = len(places)
    keys, blocks = np.empty(n, np.int64), np.empty((n, _RUNS + 6), np.uint32)
    _make_keys(places, 0.999 / reach, keys)  # The slack is for rounding.
    keys.sort()
    n_blocks, n_candidates = _cut_blocks(keys, blocks)
    if n_candidates > _MOST_CANDIDATES * n_blocks:
        return None
    points, rows, cores, counts = np.empty((n, 2)), np.empty(n, np.uint32), np.empty(n), np.empty(n)
    blocks, lanes = blocks[:n_blocks], np.empty((_RESULT + 1, WIDTH))
    total = _look_around(
        places, keys, blocks, radius**2, min_samples, lanes, points, rows, cores, counts
    )
    return Strips(reach, points, rows, cores, counts, total / n, blocks)


def spanning_tree(strips: Strips) -> tuple[Array, Array] | None:
    """Return the edges and rising weights of the tree under mutual reachability, by Kruskal.

    The parts that are out of each other's reach are joined by infinite edges. None is for a heap.
    """
    reach, points, _, cores, _, n_neighbors, blocks = strips
    n, capacity = len(points), _MOST_EDGES * len(points) + WIDTH * _MOST_CANDIDATES
    edges, weights, n_edges = np.empty((n - 1, 2), np.uint32), np.empty(n - 1), 0
    pairs, lengths = np.empty((capacity, 2), np.uint32), np.empty(capacity)
    keys, hits = np.empty(capacity, np.int64), np.empty(n + 1, np.int64)
    parents, lanes = np.arange(n, dtype=np.uint32), np.empty((_RESULT + 1, WIDTH))
    for share in _ROUNDS if n_neighbors > _MANY_NEIGHBORS else _ROUNDS[-1:]:
        limit = (share * reach) ** 2 * (1 + 1e-12)  # A slightly longer edge may round to the reach.
        count = _list_edges(
            points, cores, blocks, parents, limit, lanes, hits, pairs, lengths, keys
        )
        if count < 0:
            return None
        order = keys[:count]
        order.sort()
        if not _unpack(lengths, order):
            order = lengths[:count].argsort()
        n_edges = _join(pairs, lengths, order, share == 1, parents, n_edges, edges, weights)
        if n_edges == n - 1:
            break
    return edges, weights


@kernel
def _unpack(lengths: Array, order: Array) -> bool:
    """Turn keys into indices. Tell whether the lengths rise, as they do unless some nearly tie."""
    is_rising, before = True, 0.0
    for rank in range(len(order)):
        index = order[rank] = order[rank] & (2**_BITS - 1)
        is_rising, before = is_rising & (before <= lengths[uint64(index)]), lengths[uint64(index)]
    return is_rising


@kernel
def _make_keys(places: Array, scale: float, keys: Array) -> None:
    """Clipping the keys of far places only brings them nearer together, so loses no neighbour."""
    middle, most = 2.0 ** (_BITS - 1), 2.0**_BITS - 2 * _STEPS_A_REACH
    for row in range(len(places)):
        along = (places[row, 0] - places[0, 0]) * (scale * _STEPS_A_REACH) + middle
        strip = (places[row, 1] - places[0, 1]) * scale + middle
        along, strip = min(max(along, _STEPS_A_REACH), most), min(max(strip, 1), most)
        keys[row] = (int(strip) << _BITS | int(along)) << _BITS | row


@kernel
def _cut_blocks(keys: Array, blocks: Array) -> tuple[int, int]:
    """Return the number of blocks, and of the people in all their runs."""
    n, start, n_blocks, n_candidates = len(keys), 0, 0, 0
    while start < n:
        stop, strip = min(start + WIDTH, n), keys[start] >> 2 * _BITS
        while keys[stop - 1] >> 2 * _BITS != strip:
            stop -= 1
        blocks[n_blocks, _START], blocks[n_blocks, _STOP] = start, stop
        first = (keys[start] >> _BITS) - _STEPS_A_REACH
        beyond = (keys[stop - 1] >> _BITS) + _STEPS_A_REACH + 1
        for end in range(6):
            # Each end of a run only moves on from where it was for the block before.
            position = uint64(blocks[n_blocks - 1, _RUNS + end] if n_blocks else uint32(0))
            key = ((beyond if end % 2 else first) + (end // 2 - 1) * 2**_BITS) << _BITS
            while position < uint64(n) and keys[position] < key:
                position += uint64(1)
            blocks[n_blocks, _RUNS + end] = position
            n_candidates += int64(position) * (2 * (end % 2) - 1)
        start, n_blocks = stop, n_blocks + 1
    return n_blocks, n_candidates


@inline
def _squared_distances(x: Lanes, y: Lanes, points: Array, point: int) -> Lanes:
    dx, dy = x - points[point, 0], y - points[point, 1]
    return dx * dx + dy * dy


@kernel
def _look_around(
    places: Array,
    keys: Array,
    blocks: Array,
    limit: float,
    min_samples: int,
    lanes: Array,
    points: Array,
    rows: Array,
    cores: Array,
    counts: Array,
) -> float:
    """Fill in the last four arrays, and return the sum of the counts."""
    for position in range(len(keys)):
        row = rows[position] = uint32(keys[position] & (2**_BITS - 1))
        points[position, 0], points[position, 1] = places[row, 0], places[row, 1]
    total = 0.0
    for block in range(len(blocks)):
        start, stop = blocks[block, _START], blocks[block, _STOP]
        for lane in range(WIDTH):
            position = uint32(min(start + lane, stop - 1))
            lanes[_X, lane], lanes[_Y, lane] = points[position, 0], points[position, 1]
        x, y, count = load(lanes, _X), load(lanes, _Y), splat(0.0)
        first = second = third = fourth = fifth = splat(np.inf)
        for run in range(_RUNS, _RUNS + 6, 2):
            for point in range(uint64(blocks[block, run]), uint64(blocks[block, run + 1])):
                dist = _squared_distances(x, y, points, point)
                count = count + where(dist <= limit, 1.0, 0.0)
                fifth = minimum(fifth, maximum(fourth, dist))
                fourth = minimum(fourth, maximum(third, dist))
                third = minimum(third, maximum(second, dist))
                second = minimum(second, maximum(first, dist))
                first = minimum(first, dist)
        store(lanes, _CORE, (first, second, third, fourth, fifth)[min_samples - 1])
        store(lanes, _RESULT, count)
        for lane in range(stop - start):
            cores[start + lane], counts[rows[start + lane]] = (
                lanes[_CORE, lane],
                lanes[_RESULT, lane],
            )
            total += lanes[_RESULT, lane]
    return total


@inline
def _find_hits(
    points: Array,
    cores: Array,
    block: Array,
    groups: Array,
    limit: float,
    lanes: Array,
    hits: Array,
) -> int:
    """List and count the earlier people who have edges to a block.

    A hit is such a person's position, above a bit for each lane that they have an edge to.
    """
    start, stop, n_hits = block[_START], block[_STOP], uint64(0)
    for lane in range(WIDTH):
        position = uint32(min(start + lane, stop - 1))
        lanes[_X, lane], lanes[_Y, lane] = points[position, 0], points[position, 1]
        lanes[_CORE, lane] = cores[position] if start + lane < stop else np.inf
        lanes[_GROUP, lane] = groups[position]
    x, y, group = load(lanes, _X), load(lanes, _Y), load(lanes, _GROUP)
    able = lane_bits(load(lanes, _CORE) <= limit)
    for run in range(_RUNS, _RUNS + (4 if able else 0), 2):
        first, beyond = uint64(block[run]), uint64(min(block[run + 1], stop))
        has_others = lane_bits(group != groups[start]) != 0
        for point in range(first, first if has_others else beyond):
            has_others |= groups[point] != groups[start]
        for point in range(first, beyond if has_others else first):
            is_near = _squared_distances(x, y, points, point) <= limit
            later = able & -1 << max(int64(point) + 1 - int64(start), 0)
            bits = (
                lane_bits(is_near & (group != groups[point])) & later & -int(cores[point] <= limit)
            )
            hits[n_hits] = int64(point) << WIDTH | bits
            n_hits += uint64(bits != 0)
    return n_hits


@kernel
def _list_edges(
    points: Array,
    cores: Array,
    blocks: Array,
    groups: Array,
    limit: float,
    lanes: Array,
    hits: Array,
    pairs: Array,
    lengths: Array,
    keys: Array,
) -> int:
    """List the edges between groups, up to a squared length. Count them, or give -1 if too many.

    Sorting is much quicker than `argsort`, so each gets a key: its rounded length above its index.
    """
    count, scale = uint64(0), 2.0 ** (62 - _BITS) / limit
    for block in range(len(blocks)):
        start = blocks[block, _START]
        n_hits = _find_hits(points, cores, blocks[block], groups, limit, lanes, hits)
        if count + uint64(WIDTH) * n_hits > uint64(len(lengths)):
            return -1
        index = uint64(0)
        while index < n_hits:  # Each turn takes one lane off a hit, without a branch to guess.
            hit = hits[index]
            one, other = uint32(start + _LOWEST_BIT[hit & _LANE_BITS]), uint32(hit >> WIDTH)
            dx, dy = points[one, 0] - points[other, 0], points[one, 1] - points[other, 1]
            length = max(dx * dx + dy * dy, max(cores[one], cores[other]))
            pairs[count, 0], pairs[count, 1], lengths[count] = one, other, length
            keys[count] = int(length * scale) << _BITS | int64(count)
            hits[index] = hit = hit & (hit - 1)
            index, count = index + uint64(hit & _LANE_BITS == 0), count + uint64(1)
    return int64(count)


@kernel
def _join(
    pairs: Array,
    lengths: Array,
    order: Array,
    is_last: bool,
    parents: Array,
    count: int,
    edges: Array,
    weights: Array,
) -> int:
    """Add the pairs that join two groups to the `count` edges. Leave `parents` flat."""
    for rank in range(len(order)):
        pair = uint64(order[rank])
        one, other = find(parents, pairs[pair, 0]), find(parents, pairs[pair, 1])
        if one != other:
            parents[max(one, other)] = min(one, other)
            edges[count, 0], edges[count, 1], weights[count] = (
                pairs[pair, 0],
                pairs[pair, 1],
                math.sqrt(lengths[pair]),
            )
            count += 1
    for point in range(1, len(parents)):
        parents[point] = parents[parents[point]]  # A parent comes earlier, so is flat already.
        if is_last and parents[point] == point:
            edges[count, 0], edges[count, 1], weights[count] = 0, point, np.inf
            count += 1
    return count
