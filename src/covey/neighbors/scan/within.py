"""The queries with a radius, by scanning. Their twins on the kd-tree say what they mean."""

import threading
from typing import Any

import numpy as np

from covey.compute.integers import uint32, uint64
from covey.compute.kernel import Array, kernel, method
from covey.compute.lanes import get_lane, splat
from covey.compute.partitions import find, flatten
from covey.neighbors.metrics import Metric, expand
from covey.neighbors.scan.sweep import row_of, sweep
from covey.neighbors.spaces.base import Space, Tile, measure

term = method("term")


def scan_fold(
    space: Space,
    limits: Array,
    rule: Any,
    n_jobs: int | None,
    start: float,
    enough: float,
    tags: Array | None,
) -> Array:
    tiler, totals = space.own_tiler, np.full(len(space), start)
    own = np.zeros(len(space)) if tags is None else tags.astype(np.float64)

    def visit(tile: Tile) -> None:
        _fold(tile, tiler.gauge, rule, limits, enough, own, totals)

    sweep(tiler, visit, n_jobs, "Densities")
    return totals


@kernel
def _fold(
    tile: Tile, gauge: Any, rule: Any, limits: Array, enough: float, tags: Array, totals: Array
) -> None:
    for row in range(len(tile.owners)):
        start, skip, length = row_of(tile, row)
        owner = tile.owners[row]
        limit, own, total = limits[owner], splat(tags[owner]), totals[owner]
        for entry in range(0 if total >= enough else length):
            bound = tile.bounds[uint64(start + entry)]
            if bound < limit:
                other = tile.others[skip + entry]
                reach = splat(measure(gauge, owner, other, bound))
                total = get_lane(term(rule, splat(total), reach < limit, reach, own, other), 0)
                if total >= enough:
                    break
        totals[owner] = total


def scan_components(space: Space, chosen: Array, limit: float, n_jobs: int | None) -> Array:
    tiler, parent = space.own_tiler, np.arange(len(space), dtype=np.uint32)
    lock = threading.Lock()

    def visit(tile: Tile) -> None:
        with lock:
            _connect(tile, tiler.gauge, chosen, limit, parent)

    sweep(tiler, visit, n_jobs, "Connecting", np.flatnonzero(chosen), once=True)
    flatten(parent)
    return parent


@kernel
def _connect(tile: Tile, gauge: Any, chosen: Array, limit: float, parent: Array) -> None:
    for row in range(len(tile.owners)):
        start, skip, length = row_of(tile, row)
        owner = tile.owners[row]
        for entry in range(length):
            bound = tile.bounds[uint64(start + entry)]
            if bound < limit:
                other = tile.others[skip + entry]
                one, two = find(parent, uint32(owner)), find(parent, uint32(other))
                if one != two and chosen[other] and measure(gauge, owner, other, bound) < limit:
                    parent[max(one, two)] = min(one, two)


def scan_outranking(
    space: Space, ranks: Array, queries: Array, query_ranks: Array, n_jobs: int | None, limit: float
) -> tuple[Array, Array]:
    """The lower position wins a tie."""
    tiler = space.own_tiler
    found = np.full(len(queries), -1), np.full(len(queries), np.inf)
    limits = np.full(len(queries), limit)

    def visit(tile: Tile) -> None:
        _outrank(tile, tiler.gauge, space.metric, ranks, queries, query_ranks, limits, found)

    sweep(tiler, visit, n_jobs, "Nearest points", np.unique(queries))
    return found


@kernel
def _outrank(
    tile: Tile,
    gauge: Any,
    metric: Metric,
    ranks: Array,
    queries: Array,
    query_ranks: Array,
    limits: Array,
    found: tuple[Array, Array],
) -> None:
    holders, bests = found
    query = 0
    for row in range(len(tile.owners)):
        start, skip, length = row_of(tile, row)
        owner = tile.owners[row]
        while queries[query] < owner:
            query += 1
        while query < len(queries) and queries[query] == owner:
            for entry in range(length):
                bound, other = tile.bounds[uint64(start + entry)], tile.others[uint64(skip + entry)]
                if not ((bound < limits[query]) & (ranks[other] < query_ranks[query])):
                    continue
                if bests[query] == 0 and other > holders[query]:
                    continue
                reach = measure(gauge, owner, other, bound)
                if reach < limits[query]:
                    true = get_lane(expand(metric, splat(reach)), 0)
                    if true < bests[query] or (true == bests[query] and other < holders[query]):
                        holders[query], bests[query] = other, true
                        # A little beyond, reduced distances may still round to the same true one.
                        limits[query] = min(limits[query], reach * (1 + 1e-14) + 5e-324)
            query += 1
