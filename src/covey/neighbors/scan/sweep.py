"""Visiting the tiles of a space on threads."""

import contextlib
from collections.abc import Callable

import numpy as np

from covey.compute import pool
from covey.compute.kernel import Array, inline
from covey.compute.threads import one_blas_thread, thread_count
from covey.neighbors.spaces.base import Space, Tile, Tiler


def sweep(
    tiler: Tiler,
    visit: Callable[[Tile], object],
    n_jobs: int | None,
    stage: str,
    owners: Array | None = None,
    once: bool = False,
    wanted: Callable[[Array], Array] | None = None,
) -> None:
    """Visit the tiles from `owners`, or all queries, to all points. One thread has a query's tiles.

    With `once` the points are the owners, and a complete space leaves out the tiles below the
    diagonal. `wanted(some owners)` gives the points to visit instead.
    """
    owners = np.arange(len(tiler.asking)) if owners is None else owners
    side, everyone = tiler.space.tile_side, np.arange(len(tiler.space))

    def strip(start: int, stop: int) -> None:
        some = owners[start:stop]
        others = wanted(some) if wanted else owners[start:] if once else everyone
        for tile in tiler.tiles(some, others):
            visit(tile)

    strips = pool.blocks(len(owners), side)
    threads = thread_count(n_jobs) if tiler.space.allows_threads else 1
    with one_blas_thread() if len(strips) > 1 else contextlib.nullcontext():
        pool.run(strip, strips, threads, stage)


def visit_rows(space: Space, visit: Callable[[slice, Array], object], n_jobs: int | None) -> None:
    """Visit the matrix of the true distances within a space, some whole rows at a time."""

    def block(start: int, stop: int) -> None:
        reduced = space.distances_from(space.take(np.arange(start, stop)))
        visit(slice(start, stop), space.metric.expand(reduced))

    parts = pool.blocks(len(space), 200_000 // len(space) + 8)
    pool.run(block, parts, n_jobs if space.allows_threads else 1, "Distances")


@inline
def row_of(tile: Tile, row: int) -> tuple[int, int, int]:
    """Where a row starts in `bounds`, where it starts in `others`, and its length."""
    start = tile.starts[row]
    return start, 0 if tile.is_dense else start, tile.starts[row + 1] - start
