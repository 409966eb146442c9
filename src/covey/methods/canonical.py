"""Input in a form that depends on the points alone, so that no tie is broken by row order."""

from dataclasses import dataclass

import numpy as np

from covey.compute.kernel import Array
from covey.methods.dataset import Dataset
from covey.neighbors.building import build_index
from covey.neighbors.index import Index


@dataclass(slots=True)
class Canonical:
    index: Index  # of the usable rows in lexicographic order, so `index.rows` breaks ties
    rows: Array  # the input row at each position
    n_rows: int  # in the input
    exponent: int  # coordinates were multiplied by 2 to this power

    def by_row(self, values: Array, missing: float) -> Array:
        """Values by position, put in input order. Rows that were not finite get `missing`."""
        result = np.full(self.n_rows, missing, values.dtype)
        result[self.rows] = values
        return result


def duplicate_groups(index: Index, n_jobs: int | None) -> Array:
    """For each position of a canonical index, a number from 0 that equal points share."""
    if index.space.points is None:
        groups = index.components_within(np.ones(len(index.rows), bool), 5e-324, n_jobs)
        return np.unique(groups, return_inverse=True)[1]
    keys = index.space.sort_keys()
    ordered = np.empty_like(keys)
    ordered[index.rows] = keys
    return np.append(0, (ordered[1:] != ordered[:-1]).any(axis=1).cumsum())[index.rows]


def representatives(duplicates: Array, order: Array) -> Array:
    """For each position, the first one in `order` that is in the same group of `duplicates`."""
    first = np.full(duplicates.max() + 1, len(order))
    np.minimum.at(first, duplicates[order], np.arange(len(order)))
    return order[first[duplicates]]


def canonical(data: Dataset, n_jobs: int | None, rows: Array | None = None) -> Canonical:
    """An index of these usable `rows` of the input, or of all."""
    exponent = data.exponent()
    space = data.rescaled(data.space if rows is None else data.space_of(rows), exponent)
    order = lexicographic_order(space.sort_keys())
    index = build_index(space.take(order), n_jobs)
    order = order[index.rows]
    return Canonical(
        index, data.row_of(order) if rows is None else rows[order], data.n_rows, exponent
    )


def lexicographic_order(points: Array) -> Array:
    """As `numpy.lexsort`, first column first, but quick where that column seldom ties."""
    order = points[:, 0].argsort()
    first = points[order, 0]
    equal = first[1:] == first[:-1]
    if equal.any():
        places = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
        tied = np.sort(order[places])
        order[places] = tied[np.lexsort(points[tied].T[::-1])]
    return order
