"""Input in a form that depends on the points alone, so that no tie is broken by row order."""

from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array
from covey.methods.dataset import Dataset
from covey.neighbors.components import components_within
from covey.neighbors.index import Index, build_index


class Canonical(NamedTuple):
    tree: Index  # of the usable rows in lexicographic order, so `tree.rows` breaks ties
    rows: Array  # the input row at each position
    n_rows: int  # in the input
    exponent: int  # coordinates were multiplied by 2 to this power

    def by_row(self, values: Array, missing: float) -> Array:
        """Values by position, put in input order. Rows that were not finite get `missing`."""
        result = np.full(self.n_rows, missing, values.dtype)
        result[self.rows] = values
        return result


def pile_numbers(tree: Index, n_jobs: int | None) -> Array:
    """For each position of a canonical tree, a number from 0 that equal points share."""
    if tree.points is None:
        piles = components_within(tree, np.ones(len(tree.rows), bool), 5e-324, n_jobs)
        return np.unique(piles, return_inverse=True)[1]
    ordered = np.empty_like(tree.points)
    ordered[tree.rows] = tree.points
    return np.append(0, (ordered[1:] != ordered[:-1]).any(axis=1).cumsum())[tree.rows]


def canonical(
    data: Dataset, n_jobs: int | None, rows: Array | None = None, prefer_tree: bool = False
) -> Canonical:
    """An index of these usable `rows` of the input, or of all."""
    exponent = data.exponent()
    space = data.tamed(data.space if rows is None else data.space_of(rows), exponent)
    order = lexicographic_order(space.sort_keys())
    tree = build_index(space.take(order), n_jobs, prefer_tree)
    order = order[tree.rows]
    return Canonical(
        tree, data.row_of(order) if rows is None else rows[order], data.n_rows, exponent
    )


def lexicographic_order(points: Array) -> Array:
    """As `numpy.lexsort`, first column first, but quick where that column seldom ties."""
    order = points[:, 0].argsort()
    equal = np.diff(points[order, 0]) == 0
    if equal.any():
        places = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
        tied = np.sort(order[places])
        order[places] = tied[np.lexsort(points[tied].T[::-1])]
    return order
