"""A caller's rows under a metric: checked, copied, and made into a space."""

import sys
import warnings
from typing import Any, Self

import numpy as np

from covey.compute.kernel import Array
from covey.errors import DataWarning, InputError, NoUsableRowError
from covey.methods import checks, measures, precomputed
from covey.methods.measures import EUCLIDEAN, Measure
from covey.neighbors import metrics, scaling
from covey.neighbors.spaces.base import Space
from covey.neighbors.spaces.coordinates import Coordinates
from covey.neighbors.spaces.given import Measured
from covey.neighbors.spaces.sparse import SparseCoordinates

# Sparse rows are made dense, for the sake of the tree, up to this width or from this share filled.
_NARROW, _FULL = 64, 0.1


class Dataset:
    """`table` is a private copy of the rows, except for dense distances, which stay the caller's.

    `space` holds the usable rows. `rows` names them, or is None if all are. `is_ordinary` says that
    its coordinates, if it has any, need no scaling. New rows are measured against those `fitted`.
    """

    def __init__(self, X: Any, measure: Measure = EUCLIDEAN, fitted: Self | None = None) -> None:
        self.measure, self.is_ordinary = measure, True
        self.rows: Array | None = None
        self.space: Space
        self.table: Any
        if measure.name == "precomputed":
            self._take_distances(X, None if fitted is None else fitted.table.shape[1])
            return
        self.table = _copy_rows(X, measure, fitted)
        if not isinstance(self.table, np.ndarray):
            self._take_sparse()
        elif measure is EUCLIDEAN and scaling.all_ordinary(self.table):
            self.space = Coordinates(self.table, metrics.euclidean(self.table.shape[1]))
        else:
            self._take_dense()

    @classmethod
    def training(cls, X: Any, measure: Measure) -> Self:
        """Raises if no row is usable, and warns if some are not."""
        data = cls(X, measure)
        if data.rows is not None and not len(data.rows):
            raise NoUsableRowError(f"No row of X is finite: each holds {data.fault()}.")
        return data.warned()

    def new_rows(self, X: Any) -> Self:
        return type(self)(X, self.measure, self).warned()

    def warned(self) -> Self:
        if self.rows is not None:
            count = f"{self.n_rows - len(self.rows):,} of {self.n_rows:,}"
            message = f"{count} rows hold {self.fault()}, and are labelled noise."
            warnings.warn(message, DataWarning, stacklevel=5)
        return self

    def fault(self) -> str:
        blank = {"cosine": ", or only zeros", "correlation": ", or one value throughout"}
        return "NaN or infinity" + blank.get(self.measure.name, "")

    @property
    def n_rows(self) -> int:
        return int(self.table.shape[0])

    def row_of(self, positions: Array) -> Array:
        """The input rows of these positions in the space."""
        return positions if self.rows is None else self.rows[positions]

    def space_of(self, rows: Array) -> Space:
        """The space of these usable input rows."""
        return self.space.take(rows if self.rows is None else self.rows.searchsorted(rows))

    def exponent(self) -> int:
        """The power of two that brings the coordinates into range."""
        return 0 if self.is_ordinary else scaling.fine_exponent(self.space.points)

    def tamed(self, space: Space, exponent: int) -> Space:
        """Some of its points, scaled by this power of two and with far outliers drawn in."""
        if self.is_ordinary and not exponent:
            return space
        power = max(self.measure.params.get("p", 2), 2)
        return Coordinates(scaling.bounded(space.points, exponent, power), space.metric)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.table, self.measure)

    def _take_distances(self, X: Any, n_fitted: int | None) -> None:
        self.table = _copy_sparse(X) if is_sparse(X) else checks.real_array(X)
        precomputed.check_shape(self.table, n_fitted)
        build = precomputed.graph_space if is_sparse(X) else precomputed.matrix_space
        self.space = build(self.table, n_fitted is None)

    def _take_dense(self) -> None:
        points, finite = self.table, checks.finite_rows(self.table)
        if not self.measure.is_built_in:
            self.space = Measured(points, *self.measure)
        else:
            self.measure = measures.settled(
                self.measure, points if finite.all() else points[finite]
            )
            points = measures.embed(self.measure, points)
            finite = finite if points is self.table else checks.finite_rows(points)
            self.space = Coordinates(points, measures.kernel_metric(self.measure, points.shape[1]))
        self._keep_only(finite)
        if self.space.points is None or not len(self.space):
            return
        if not isinstance(self.space.metric, metrics.Squared):  # Those do not scale in proportion.
            power = self.measure.params.get("p", 2)
            self.is_ordinary = scaling.is_in_range(self.space.points, power)
        elif self.measure.name == "sqeuclidean" and not scaling.all_ordinary(self.space.points):
            raise InputError("Squared distances of these sizes are out of range. Use euclidean.")

    def _take_sparse(self) -> None:
        table, measure = self.table, self.measure
        owners = np.arange(table.shape[0]).repeat(np.diff(table.indptr))
        finite = np.bincount(owners, ~np.isfinite(table.data), table.shape[0]) == 0
        if not scaling.is_in_range(table.data[finite[owners], None], measure.params.get("p", 2)):
            raise InputError("X is sparse and has values too large or small to square. Rescale it.")
        if not (measure.is_built_in and measure.keeps_zeros):
            self.space = Measured(table, *measure)
        else:
            if measure.name == "cosine":
                largest = np.zeros(table.shape[0])
                np.fmax.at(largest, owners, np.abs(table.data))
                finite &= largest > 0
                table = table.copy()
                table.data /= np.where(finite, largest, 1)[owners]  # As dense rows are.
                lengths = np.sqrt(np.bincount(owners, table.data**2, table.shape[0]))
                table.data /= np.where(finite, lengths, 1)[owners]
            self.space = SparseCoordinates(table, measures.kernel_metric(measure, 1))
        self._keep_only(finite)

    def _keep_only(self, usable: Array) -> None:
        if not usable.all():
            self.rows = np.flatnonzero(usable)
            self.space = self.space.take(self.rows)


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def _copy_sparse(X: Any) -> Any:
    from scipy import sparse

    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise InputError(f"X must be a table of real numbers, not {X.dtype} of shape {X.shape}.")
    table = sparse.csr_array(X, dtype=np.float64, copy=True)
    table.check_format()
    table.sum_duplicates()
    return table


def _copy_rows(X: Any, measure: Measure, fitted: Dataset | None) -> Any:
    """New rows are kept in the same form as those that were fitted."""
    table: Any = (
        checks.copy_points(X) if type(X) is np.ndarray or not is_sparse(X) else _copy_sparse(X)
    )
    is_dense, width = isinstance(table, np.ndarray), table.shape[1]
    if fitted is None and is_dense:
        return table
    if fitted is None:
        must = measure.is_built_in and not measure.keeps_zeros
        wants_dense = must or width <= _NARROW or table.nnz >= _FULL * width * table.shape[0]
    elif width != fitted.table.shape[1]:
        raise InputError(
            f"X has {width} columns, but the fitted rows have {fitted.table.shape[1]}."
        )
    else:
        wants_dense = isinstance(fitted.table, np.ndarray)
    if is_dense == wants_dense:
        return table
    return table.toarray(order="C") if wants_dense else type(fitted.table)(table)  # type: ignore[union-attr]
