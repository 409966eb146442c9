"""The k-nearest query. Each lane gathers a batch of candidates, and a network sorts them in."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from covey.compute import pool
from covey.compute.integers import uint32, uint64
from covey.compute.kernel import Array, inline, kernel
from covey.compute.lanes import (
    WIDTH,
    Lanes,
    Mask,
    any_lane,
    carve,
    lane_bits,
    load,
    maximum,
    minimum,
    scratch_rows,
    splat,
    store,
    where,
)
from covey.compute.networks import keep_least_network
from covey.errors import InputError
from covey.neighbors import walk
from covey.neighbors.index import Index, as_space
from covey.neighbors.kdtree import NO_NODE, ROOT, KDTree, build_tree, node_minima
from covey.neighbors.metrics import GIVEN, box_distances, distances, expand
from covey.neighbors.scan.lists import LIST_BUDGET, NOBODY, kth_and_lists, scan_lists
from covey.neighbors.spaces.base import Space

# A key holds a point's row above its position, so that one value both breaks ties and names the
# point. With the lowest exponent bit added, its bits are those of a float that sorts the same way.
_POSITION_BITS, _KEY_BASE = 31, 1 << 52


class Neighbors(NamedTuple):
    """Each array is (queries, k): by the query's position in its tree, nearest first."""

    positions: Array  # uint32
    distances: Array  # true distances, since those decide what is a tie


class _Naming(NamedTuple):
    """What a search needs in order to say who the neighbours are, not only how far."""

    keys: Array  # by position
    node_keys: Array  # the least key in each node
    positions: Array  # the result


def nearest(
    tree: Index, k: int, queries: Index | None = None, n_jobs: int | None = None, keys: Any = None
) -> Neighbors:
    """The k points of `tree` nearest to each of `queries`. The lower row wins a tie.

    Without `queries`, the k nearest to each of its own points, leaving out that point itself.
    There must be k points to find. Where a graph has too few edges, the distance is infinite.
    """
    if not isinstance(tree, KDTree):
        return _by_scanning(tree, k, queries and as_space(queries), n_jobs)
    assert queries is None or isinstance(queries, KDTree)
    shape = len((queries or tree).points), k
    found = Neighbors(np.empty(shape, np.uint32), np.empty(shape))
    by_point, by_node = keys or tie_keys(tree)
    naming = _Naming(by_point, by_node, found.positions)
    _run(tree, queries, k, naming, found.distances, n_jobs)
    return found


def tie_keys(tree: Index) -> Any:
    """The `keys` that `nearest` needs. They take a pass over the tree, so are worth keeping."""
    if not isinstance(tree, KDTree):
        return None
    bits = tree.rows.astype(np.int64) << _POSITION_BITS | np.arange(len(tree.rows))
    keys = (bits + _KEY_BASE).view(np.float64)
    return keys, node_minima(tree, keys)


def _by_scanning(space: Space, k: int, asking: Space | None, n_jobs: int | None) -> Neighbors:
    """Two reduced distances may round to a tie, so a list must go on past those with its last."""
    n_queries, most = len(asking or space), len(space) - (asking is None)
    result = Neighbors(np.empty((n_queries, k), np.uint32), np.empty((n_queries, k)))
    owners, listed = None, k if space.metric is GIVEN else k + 1
    while owners is None or len(owners):
        positions, reduced = scan_lists(space, min(listed, most), asking, n_jobs, owners)
        owners = np.arange(n_queries) if owners is None else owners
        found = space.metric.expand(reduced)
        tied = ((found[:, 1:] == found[:, :-1]) & (reduced[:, 1:] != reduced[:, :-1])).any(axis=1)
        order = np.lexsort((positions[tied], found[tied]))
        positions[tied] = np.take_along_axis(positions[tied], order, axis=1)
        positions[positions == NOBODY] = 0
        result.positions[owners], result.distances[owners] = positions[:, :k], found[:, :k]
        next_up = space.metric.expand(np.nextafter(reduced[:, -1], np.inf))
        unsure = (found[:, -1] == found[:, k - 1]) & (tied | (next_up == found[:, -1]))
        owners = owners[unsure & (k < listed < most)]
        listed *= 4
    return result


def complete_lists(tree: Index, k: int, n_jobs: int | None, least: int | None = None) -> Neighbors:
    """`nearest`, cut to the length that all of a graph's points can fill: k, or else `least`."""
    lists = nearest(tree, k, None, n_jobs)
    if tree.points is not None or np.isfinite(lists.distances[:, -1]).all():
        return lists
    if (fewest := int(np.isfinite(lists.distances).sum(axis=1).min())) < (least or k):
        raise InputError(
            f"Each row needs {least or k} neighbours at a finite distance, but one has {fewest}."
        )
    return Neighbors(*(np.ascontiguousarray(part[:, :fewest]) for part in lists))


def nearest_in_parts(
    tree: Index, k: int, asking: Space, n_jobs: int | None, keys: Any = None
) -> Iterator[tuple[Array, Neighbors]]:
    """`nearest`, for as many of `asking` at a time as bounds the memory. Also gives which."""
    for start, stop in pool.blocks(len(asking), max(LIST_BUDGET // k, 512)):
        which = np.arange(start, stop)
        part: Index = asking.take(which)
        if isinstance(tree, KDTree):
            part = build_tree(part.points, tree.metric, n_jobs)
        yield which[part.rows], nearest(tree, k, part, n_jobs, keys)


def kth_distances(tree: Index, k: int, n_jobs: int | None = None) -> Array:
    """Reduced distance from each position to its k-th nearest point, itself included. k >= 2."""
    if not isinstance(tree, KDTree):
        return kth_and_lists(tree, k - 1, 1, n_jobs)[0]
    reduced = np.empty((len(tree.points), 1))
    _run(tree, None, k - 1, None, reduced, n_jobs)
    return reduced[:, 0]


def _run(
    tree: KDTree,
    queries: KDTree | None,
    k: int,
    naming: _Naming | None,
    found: Array,
    n_jobs: int | None,
) -> None:
    network, asking = keep_least_network(k), queries or tree

    def search(first: int, last: int) -> None:
        scratch = scratch_rows(tree.points.shape[1] + 4 * k + 2)
        work = scratch, walk.new_stack(tree), np.empty(WIDTH, np.uint64)
        _search(first, last, tree, asking, queries is None, k, network, work, naming, found)

    pool.run(search, walk.leaf_spans(asking, 1 + k // 8), n_jobs, "Neighbours")


@kernel
def _search(
    first: int,
    last: int,
    tree: KDTree,
    asking: KDTree,
    own_points: bool,
    k: int,
    network: Array,
    work: tuple[Array, Array, Array],
    naming: _Naming | None,
    found: Array,
) -> None:
    """Fill `found` with the last of the k distances, which are reduced unless there is `naming`.

    `kept` and `keys` hold each lane's k best in order, then its batch, which ends at `ends[lane]`.
    """
    scratch, stack, ends = work
    dimension = len(tree.metric.axes)
    queries, spare = carve(scratch, 0, dimension), carve(scratch, dimension, 2)
    kept, keys = carve(scratch, dimension + 2, 2 * k), carve(scratch, dimension + 2 + 2 * k, 2 * k)
    for index in range(first, last):
        home = asking.leaves[index]
        stop = asking.nodes[home].stop
        for start in range(asking.nodes[home].start, stop, WIDTH):
            walk.place_queries(asking.metric, asking.points, start, stop, queries)
            for lane in range(WIDTH):
                spare[0, lane] = min(start + lane, stop - 1) if own_points else -1
            itself, limit, limit_key = load(spare, 0), splat(np.inf), splat(np.inf)
            _clear(kept, keys, 0, ends)
            state = walk.begin(stack, home if own_points else ROOT)
            while True:
                signed, state = walk.pop(tree, stack, state)
                node = uint32(signed)
                if node == NO_NODE:
                    break
                gap = box_distances(tree.metric, queries, tree.boxes, node)
                key = np.inf
                if naming is not None:
                    gap, key = expand(tree.metric, gap), naming.node_keys[node]
                if not any_lane(_before(gap, key, limit, limit_key)):
                    continue
                if tree.nodes[node].left != NO_NODE:
                    state = walk.descend(tree, queries, stack, state, node)
                    continue
                for point in range(tree.nodes[node].start, tree.nodes[node].stop):
                    reach = distances(tree.metric, queries, 0, tree.points, point)
                    if naming is not None:
                        reach, key = expand(tree.metric, reach), naming.keys[point]
                    others = itself != point
                    wanted = lane_bits(_before(reach, key, limit, limit_key) & others)
                    if wanted == 0:
                        continue
                    store(spare, 0, where(others, reach, np.inf))
                    store(spare, 1, where(others, key, np.inf))
                    if _append(spare, wanted, kept, keys, ends):
                        _sort_in(network, kept, keys, ends, naming)
                        limit, limit_key = load(kept, k - 1), load(keys, k - 1)
            _sort_in(network, kept, keys, ends, naming)

            skipped = k - found.shape[1]
            for lane in range(min(WIDTH, stop - start)):
                query = uint32(start + lane)
                for slot in range(found.shape[1]):
                    found[query, slot] = kept[uint64(skipped + slot), lane]
                    if naming is not None:
                        bits = np.float64(keys[slot, lane]).view(np.int64)
                        naming.positions[query, slot] = bits & ((1 << _POSITION_BITS) - 1)


@inline
def _before(reach: Lanes, key: Lanes, other_reach: Lanes, other_key: Lanes) -> Mask:
    return (reach < other_reach) | ((reach == other_reach) & (key < other_key))


@inline
def _clear(kept: Array, keys: Array, first: int, ends: Array) -> None:
    for row in range(first, len(kept)):
        store(kept, row, splat(np.inf))
        store(keys, row, splat(np.inf))
    for lane in range(WIDTH):
        ends[lane] = len(kept) // 2


@inline
def _append(candidate: Array, wanted: int, kept: Array, keys: Array, ends: Array) -> bool:
    """Add a candidate to the batches of the lanes that want it. Returns whether one is full.

    The other lanes write it too, to save a branch. It is worse than their k-th, so does no harm.
    """
    full = False
    for lane in range(WIDTH):
        end = ends[lane]
        kept[end, lane], keys[end, lane] = candidate[0, lane], candidate[1, lane]
        end = ends[lane] = end + uint64(wanted >> lane & 1)
        full |= end == uint64(len(kept))
    return full


@inline
def _sort_in(network: Array, kept: Array, keys: Array, ends: Array, naming: _Naming | None) -> None:
    for step in range(len(network)):
        low, high = network[step, 0], network[step, 1]
        one, other = load(kept, low), load(kept, high)
        store(kept, low, minimum(one, other))
        store(kept, high, maximum(one, other))
        if naming is not None:
            one_key, other_key = load(keys, low), load(keys, high)
            swap = _before(other, other_key, one, one_key)
            store(keys, low, where(swap, other_key, one_key))
            store(keys, high, where(swap, one_key, other_key))
    _clear(kept, keys, len(kept) // 2, ends)
