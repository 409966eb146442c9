"""Spaces whose distances come from elsewhere: a function, a matrix or a graph."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from covey.compute.kernel import Array
from covey.errors import InputError
from covey.lazy import lazy
from covey.neighbors.spaces.base import Space, Tile, Tiler, run_or
from covey.neighbors.spaces.sparse import sparse_keys

_OF_SETS = "dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"


class _Rows(Space):
    """Chosen rows of a `table`, which is shared and never written to."""

    def __init__(self, table: Any) -> None:
        self.table, self.ids = table, np.arange(table.shape[0])

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, positions: Array) -> Self:
        taken = copy.copy(self)
        taken.ids = self.ids[positions]
        for cached in "rows", "own_tiler":
            vars(taken).pop(cached, None)
        return taken

    def distances_from(self, asking: Self) -> Array:
        found = self._look_up(asking)
        if asking.table is self.table:  # Whatever the source says, a point is where it is.
            found[np.intersect1d(asking.ids, self.ids, return_indices=True)[1:]] = 0
        return found

    @abstractmethod
    def _look_up(self, asking: Self) -> Array: ...


class Measured(_Rows):
    """Rows, dense or sparse, under one of SciPy's metrics or a function of two rows."""

    def __init__(self, table: Any, metric: Any, params: dict[str, Any]) -> None:
        super().__init__(table)
        self._metric, self._params = metric, params
        self.allows_threads = isinstance(metric, str)
        self.tile_side = min(max(4_000_000 // table.shape[1], 8), 512)

    def _dense(self) -> Array:
        rows = self.table[self.ids]
        return rows if isinstance(rows, np.ndarray) else rows.toarray()

    def sort_keys(self) -> Array:
        rows = self.table[self.ids]
        return rows if isinstance(rows, np.ndarray) else sparse_keys(rows)

    def _look_up(self, asking: Self) -> Array:
        from scipy.spatial.distance import cdist

        rows, others = asking._dense(), self._dense()
        if self._metric in _OF_SETS:
            rows, others = rows != 0, others != 0
        found = cdist(rows, others, self._metric, **self._params)
        if not found.min(initial=0) >= 0:
            # Some metrics divide 0 by 0 between two rows of zeros, which are equal.
            blank = np.outer(~rows.any(axis=1), ~others.any(axis=1))
            if self._metric == "jensenshannon":  # Proportional rows give the root of -1e-17.
                down, across = ((t.min(axis=1) >= 0) & (t.max(axis=1) > 0) for t in (rows, others))
                blank |= np.isnan(found) & np.outer(down, across)
            found[blank | ((found < 0) & (found > -1e-9))] = 0
            if not (least := found.min()) >= 0:
                raise InputError(f"The metric {self._metric!r} gave {least}, which is no distance.")
        return found


class Matrix(_Rows):
    """Dense distances. The columns are the points that were fitted; infinity means no edge."""

    def __init__(self, table: Array, is_symmetric: bool = True) -> None:
        super().__init__(table)
        self._is_symmetric = is_symmetric  # to the last bit

    def sort_keys(self) -> Array:
        keys = np.empty((len(self), 1))
        for start in range(0, len(self), step := 1_000_000 // len(self) + 1):
            some = np.arange(start, min(start + step, len(self)))
            keys[some, 0] = _hashes(self.distances_from(self.take(some))).sum(axis=1)
        return keys

    def _look_up(self, asking: Self) -> Array:
        found = _block(asking.table, asking.ids, self.ids)
        if not asking._is_symmetric:
            found = np.minimum(found, _block(asking.table, self.ids, asking.ids).T)
        return np.maximum(found, 0, dtype=np.float64, order="C")


def _block(table: Array, rows: Array, columns: Array) -> Array:
    across = run_or(columns)
    return table[run_or(rows), across] if isinstance(across, slice) else table[np.ix_(rows, across)]


class Graph(_Rows):
    """Sparse distances, as a float64 CSR array. Only what is stored is an edge, zeros included."""

    is_complete = False
    tile_side = 8192

    def sort_keys(self) -> Array:
        totals = np.append(0, _hashes(self.table.data).cumsum())
        return np.diff(totals[self.table.indptr])[self.ids, None].astype(np.float64)

    def _look_up(self, asking: Self) -> Array:
        found = np.full((len(asking), len(self)), np.inf)
        edges = asking.table[asking.ids][:, self.ids].tocoo()
        found[edges.row, edges.col] = edges.data
        return found

    def tiler(self, asking: Self) -> Tiler:
        return _Edges(self, asking)


class _Edges(Tiler):
    """A tile holds all the edges of its queries."""

    space: Graph
    asking: Graph

    @lazy
    def _edges(self) -> Any:
        return self.asking.table[self.asking.ids][:, self.space.ids]

    def tiles(self, owners: Array, others: Array) -> Iterator[Tile]:
        edges = self._edges[owners]
        ends = edges.indices.astype(np.int64), edges.indptr.astype(np.int64)
        yield Tile(owners, *ends, edges.data, False)


def _hashes(values: Array) -> Array:
    """Integers whose sum, unlike that of floats, is the same in any order."""
    return ((values + 0.0).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> 34).view(np.int64)
