"""The kd-tree as an `Index`. Each query's kernel has a module of its own."""

from functools import cached_property

import numpy as np

from covey.compute.kernel import Array
from covey.neighbors import components, core, nearest, radius, ranked, tagged
from covey.neighbors.index import FoldRule, Neighbors
from covey.neighbors.kdtree import build_tree
from covey.neighbors.spaces.base import Space
from covey.neighbors.spaces.coordinates import Coordinates


class TreeIndex:
    """An index for coordinates in few dimensions. It holds a reordered copy of them."""

    breaks_ties_by_coordinates = True

    def __init__(self, space: Space, n_jobs: int | None) -> None:
        self.tree = tree = build_tree(space.points, space.metric, n_jobs)
        self.space: Space = Coordinates(tree.points, tree.metric)
        self.metric, self.rows = tree.metric, tree.rows

    def nearest(self, k: int, n_jobs: int | None) -> Neighbors:
        return nearest.nearest(self.tree, k, None, n_jobs)

    def nearest_to(self, queries: Space, k: int, n_jobs: int | None) -> tuple[Array, Neighbors]:
        # A tree of the queries puts nearby ones side by side, so that they can share a walk.
        query_tree = build_tree(queries.points, self.metric, n_jobs)
        return query_tree.rows, nearest.nearest(self.tree, k, query_tree, n_jobs, self._tie_keys)

    def core_distances(self, k: int, n_jobs: int | None) -> Array:
        return core.core_distances(self.tree, k, n_jobs)

    def fold_within(
        self,
        limits: float | Array,
        rule: FoldRule,
        n_jobs: int | None,
        start: float = 0.0,
        enough: float = np.nan,
        tags: Array | None = None,
    ) -> Array:
        return radius.fold_within(self.tree, limits, rule, n_jobs, start, enough, tags)

    def components_within(self, chosen: Array, limit: float, n_jobs: int | None) -> Array:
        return components.components_within(self.tree, chosen, limit, n_jobs)

    def nearest_lower_rank(
        self,
        ranks: Array,
        queries: Array,
        query_ranks: Array,
        n_jobs: int | None,
        limit: float = np.inf,
    ) -> tuple[Array, Array]:
        return ranked.nearest_lower_rank(self.tree, ranks, queries, query_ranks, n_jobs, limit)

    def nearest_tags(
        self, queries: Space, positions: Array, tags: Array, searches: Array, n_jobs: int | None
    ) -> None:
        tagged.nearest_tags(self.tree, queries.points[positions], tags, searches, n_jobs)

    @cached_property
    def _tie_keys(self) -> tuple[Array, Array]:
        return nearest.tie_keys(self.tree)
