"""The cells as an `Index`."""

from collections.abc import Callable

import numpy as np

from covey.compute import pool
from covey.compute.grouping import rows_by_label
from covey.compute.kernel import Array
from covey.compute.threads import one_blas_thread
from covey.errors import InputError
from covey.neighbors.cells import layout
from covey.neighbors.cells.lists import lists_for, own_lists
from covey.neighbors.cells.sweep import Sweep, bounds_between
from covey.neighbors.index import NONE_FOUND, FoldRule, Neighbors
from covey.neighbors.scan import within
from covey.neighbors.scan.index import ScanIndex
from covey.neighbors.scan.lists import LIST_BUDGET, NO_POINT, Lists
from covey.neighbors.spaces.base import Space, Tile, Tiler
from covey.neighbors.spaces.stored import StoredRows

# Of many equal points only this many are searched, or comparing them would take quadratic time.
_MOST_COPIES = 512
# A spanning tree is made from lists of the first length. Lists longer than the second are not held.
_LIST_LENGTH, _LONGEST_HELD = 16, 64
# Candidates kept beyond those asked for, where the very nearest point matters.
_SPARE = 3
# The points outside the probed cells are represented in sums by this many.
_LANDMARKS = 4096
# If at most one point in this many looks for a lower rank, it can afford this many cells.
FEW_QUERIES, _MANY_PROBES = 32, 8 * layout.PROBES


class CellIndex(ScanIndex):
    """Positions run cell by cell, and depend on the points alone. Equal points are adjacent.

    The distances that it gives are exact, but a nearer point may have been missed.
    """

    space: StoredRows

    def __init__(self, space: StoredRows, n_jobs: int | None) -> None:
        if not space.is_unchanged():
            raise InputError(
                "The fitted rows have been changed. With approximate=True a model refers to a "
                "large X without copying it, so leave X as it is, or fit a copy."
            )
        order = space.sort_keys()[:, 0].argsort(kind="stable")
        self._digests, first, which = np.unique(
            space.sort_keys()[order, 0], return_index=True, return_inverse=True
        )
        with one_blas_thread():
            self._cells = layout.find_cells(space.take(order[first]), n_jobs)
        by_cell = self._cells.probes[which, 0].argsort(kind="stable")
        super().__init__(space.take(order[by_cell]))
        self.rows = order[by_cell].astype(np.uint32)
        self._probes = self._cells.probes[which[by_cell]]
        self._earlier_copies = (np.arange(len(space)) - first[which])[by_cell]
        self._cells = self._cells._replace(probes=self._cells.probes[:, :1].copy())

    @property
    def first_copies(self) -> Array:
        """For each position, that of the first point that is equal to it."""
        return np.arange(len(self.rows)) - self._earlier_copies

    def nearest(self, k: int, n_jobs: int | None) -> Neighbors:
        return self._in_true_order(own_lists(self._sweep(k), self._probes, k, n_jobs), n_jobs)

    def nearest_to(self, queries: Space, k: int, n_jobs: int | None) -> tuple[Array, Neighbors]:
        assert isinstance(queries, StoredRows)
        found = self._in_true_order(self._lists_for(queries, k, n_jobs), n_jobs)
        return queries.rows, Neighbors(*(np.ascontiguousarray(part[:, :k]) for part in found))

    def core_distances(self, k: int, n_jobs: int | None) -> Array:
        n, core = len(self.rows), np.zeros(len(self.rows))
        if k - 1 > _LONGEST_HELD:
            for start, stop in pool.blocks(n, max(LIST_BUDGET // k, 512)):
                some = self.space.take(np.arange(start, stop))
                core[start:stop] = self._lists_for(some, k, n_jobs).distances[:, k - 1]
        elif n > 1:
            length = min(max(k - 1, _LIST_LENGTH), n - 1)
            lists = own_lists(self._sweep(length), self._probes, length, n_jobs)
            core = lists.distances[:, k - 2] if k > 1 else core
            self._lists = Lists(*(np.ascontiguousarray(part[:, :_LIST_LENGTH]) for part in lists))
        return core[self.first_copies]

    def fold_within(
        self,
        limits: float | Array,
        rule: FoldRule,
        n_jobs: int | None,
        start: float = 0.0,
        enough: float = np.nan,
        tags: Array | None = None,
    ) -> Array:
        """The rule gets float32 distances, and must give the same total in any order."""
        n = len(self.rows)
        each, totals = np.full(n, limits, np.float64), np.full(n, start)
        own = np.zeros(n) if tags is None else tags.astype(np.float64)

        def visit(cell: int, query_ids: Array, others: Array, bounds: Array) -> None:
            starts = np.arange(len(query_ids) + 1) * len(others)
            tile = Tile(query_ids, others, starts, self._reduced(bounds).ravel(), True)
            within.fold_tile(tile, Tiler.exact, rule, each, enough, own, totals)

        self._sweep().run(self.space, self._probes, visit, n_jobs)
        return totals[self.first_copies]

    def sum_over_others(self, term: Callable[[Array], Array], n_jobs: int | None) -> Array:
        """For each point, the sum of `term` of its true distances to the other points.

        The part that lies outside the cells that it probes is estimated from a sample.
        """
        space, probes, sweep = self.space, self._probes, self._sweep()
        # With a sum for each probed cell, the order in which threads reach them does not matter.
        n, near, far = len(space), np.zeros(probes.shape), np.empty(len(space))
        landmarks = np.linspace(0, n - 1, min(_LANDMARKS, n)).astype(np.int64)
        origin = layout.origin_of(space, landmarks)
        right = sweep.side(space, landmarks, origin)

        def add_up(bounds: Array, left_out: Array) -> Array:
            terms = term(self.metric.expand(self._reduced(bounds)))
            return np.asarray(terms.sum(axis=1, where=~left_out))

        def add_near(cell: int, query_ids: Array, others: Array, bounds: Array) -> None:
            slots = (probes[query_ids] == cell).argmax(axis=1)
            near[query_ids, slots] += add_up(bounds, query_ids[:, None] == others)

        def add_far(start: int, stop: int) -> None:
            is_probed = np.zeros((stop - start, len(sweep.members)), bool)
            np.put_along_axis(is_probed, probes[start:stop], True, axis=1)
            bounds = bounds_between(sweep.side(space, np.arange(start, stop), origin), right)
            far[start:stop] = add_up(bounds, is_probed[:, probes[landmarks, 0]])

        sweep.run(space, probes, add_near, n_jobs)
        with one_blas_thread():
            pool.run(add_far, pool.blocks(n, 256), n_jobs, "Densities")
        return np.asarray(near.sum(axis=1) + far * n / len(landmarks))[self.first_copies]

    def nearest_lower_rank(
        self,
        ranks: Array,
        queries: Array,
        query_ranks: Array,
        n_jobs: int | None,
        limit: float = np.inf,
    ) -> tuple[Array, Array]:
        def is_lower(ids: Array, others: Array) -> Array:
            return np.asarray(ranks[others] < query_ranks[ids, None])

        some, probes = self.space.take(queries), self._probes[queries]
        if len(queries) <= len(self.rows) // FEW_QUERIES:
            with one_blas_thread():
                probes = layout.nearest_cells(
                    self._cells.centers, some.points, _MANY_PROBES, n_jobs
                )
        lists = lists_for(self._sweep(), some, probes, 1 + _SPARE, n_jobs, is_lower)
        is_found = lists.distances[:, 0] < limit
        return (
            np.where(is_found, lists.positions[:, 0].astype(np.int64), NONE_FOUND),
            np.where(is_found, self.metric.expand(lists.distances[:, 0]), np.inf),
        )

    def nearest_tags(
        self, queries: Space, positions: Array, tags: Array, searches: Array, n_jobs: int | None
    ) -> None:
        def is_in_range(ids: Array, others: Array) -> Array:
            low, high = searches["low"][ids, None], searches["high"][ids, None]
            return np.asarray((low <= tags[others]) & (tags[others] <= high))

        assert isinstance(queries, StoredRows)
        some = queries.take(positions)
        probes = self._probes_for(some, 1, n_jobs)
        lists = lists_for(self._sweep(), some, probes, 1 + _SPARE, n_jobs, is_in_range)
        true = self.metric.expand(lists.distances)
        nearest = np.where(true == true[:, :1], lists.positions, lists.positions[:, :1])
        found = np.where(nearest == NO_POINT, NONE_FOUND, tags.take(nearest, mode="clip"))
        searches["least"], searches["greatest"] = found.min(axis=1), found.max(axis=1)
        searches["reduced"], searches["distance"] = lists.distances[:, 0], true[:, 0]

    def _sweep(self, k: int = 0) -> Sweep:
        """One that can fill lists of length k."""
        searched = np.flatnonzero(self._earlier_copies <= max(k + _SPARE, _MOST_COPIES))
        members = rows_by_label(searched, self._probes[:, 0], len(self._cells.centers))
        return Sweep(self.space, members, self._cells.scale)

    def _probes_for(self, queries: StoredRows, k: int, n_jobs: int | None) -> Array:
        """Twice as many as the index's own points have, since no point comes to meet a query."""
        count = max(2 * layout.PROBES, 8 * k // layout.CELL_SIZE)
        with one_blas_thread():
            probes = layout.nearest_cells(self._cells.centers, queries.points, count, n_jobs)
        # A query that equals a point must find it, wherever that point was put.
        twin = self._digests.searchsorted(queries.sort_keys()[:, 0]).clip(0, len(self._digests) - 1)
        home = self._cells.probes[twin]
        misses = (self._digests[twin] == queries.sort_keys()[:, 0]) & (probes != home).all(axis=1)
        probes[misses, -1:] = home[misses]
        return probes

    def _lists_for(self, queries: StoredRows, k: int, n_jobs: int | None) -> Lists:
        probes, length = self._probes_for(queries, k, n_jobs), min(k + _SPARE, len(self.rows))
        return lists_for(self._sweep(k), queries, probes, length, n_jobs)

    def _reduced(self, bounds: Array) -> Array:
        return np.multiply(bounds, self._cells.scale**-2, dtype=np.float64)

    def _in_true_order(self, lists: Lists, n_jobs: int | None) -> Neighbors:
        """The lists, changed in place to hold true distances. The lower row wins a tie."""

        def expand(start: int, stop: int) -> None:
            positions, distances = lists.positions[start:stop], lists.distances[start:stop]
            distances[:] = self.metric.expand(distances)
            tied = (distances[:, 1:] == distances[:, :-1]).any(axis=1)
            order = np.lexsort((self.rows[positions[tied]], distances[tied]))
            positions[tied] = np.take_along_axis(positions[tied], order, axis=1)

        pool.run(expand, pool.blocks(len(lists.positions), 4096), n_jobs)
        return Neighbors(*lists)
