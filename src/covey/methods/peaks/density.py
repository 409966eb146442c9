"""The densities of the density-peak variants. Arrays go by index position."""

import math
from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.compute.lanes import Lanes, Mask, maximum, where
from covey.neighbors.building import is_wide
from covey.neighbors.cells.index import CellIndex
from covey.neighbors.index import Index, Neighbors
from covey.neighbors.lists import complete_lists, mutual_entries
from covey.neighbors.metrics import reduced_limit
from covey.neighbors.radius import Count, GaussianSum
from covey.neighbors.scan.sweep import visit_rows
from covey.neighbors.spaces.stored import StoredRows

_MOST_NATURAL = 64
# A Gaussian's width is chosen among these shares of a radius, on a sample of this many points.
_WIDTHS, _WIDTH_SAMPLE = 0.98 ** np.arange(120), 2000
# It must take this share of its weight from within the radius.
_LOCAL_SHARE = 0.9
# Their distances are counted in this many steps a radius, up to this many radii.
_STEPS, _REACH = 200, 8


def cutoff_density(index: Index, cutoff: float, n_jobs: int | None) -> Array:
    """The number of other points nearer than `cutoff`."""
    limit = reduced_limit(index.metric, math.nextafter(cutoff, 0))
    return index.fold_within(limit, Count(), n_jobs) - 1


def gaussian_density(index: Index, cutoff: float, n_jobs: int | None) -> Array:
    """The sum of exp(-(distance / cutoff)^2) over the other points.

    Each sum stops where n terms together would be under 2^-54 of its nearest point's term.
    """
    n, width = len(index.rows), cutoff * cutoff

    def weigh(distances: Array) -> Array:
        with np.errstate(over="ignore", under="ignore"):
            return np.exp(-np.square(distances) / width)

    if isinstance(index, CellIndex):
        return index.sum_over_others(weigh, n_jobs)
    if is_wide(index.space):  # Nearly every pair counts, so nothing is gained by searching.
        rho = np.empty(n)

        def add_up(rows: slice, distances: Array) -> None:
            distances[np.arange(len(distances)), np.arange(n)[rows]] = np.inf
            rho[rows] = weigh(distances).sum(axis=1)

        visit_rows(index.space, add_up, n_jobs)
        return rho
    gaps, metric = index.metric.expand(index.core_distances(2, n_jobs)), index.metric
    squares = np.minimum(np.square(gaps) + width * (54 * math.log(2) + math.log(n)), 750 * width)
    limits = metric.reduce(np.sqrt(squares))
    return index.fold_within(limits, GaussianSum(metric, width), n_jobs, tags=np.arange(n))


def local_width(index: Index, radius: float, n_jobs: int | None) -> float:
    """The widest Gaussian, up to `radius`, that takes most of its weight from within `radius`.

    In many dimensions the far points are so many that a wider one only measures how central a
    point is in the whole data. Then the least change reorders the densities.
    """
    places = np.random.default_rng(0).permutation(len(index.rows))[:_WIDTH_SAMPLE]
    sample, counts = index.space.take(index.rows.argsort()[places]), []

    def count(_: slice, distances: Array) -> None:
        steps = np.minimum(distances[distances > 0] / radius, _REACH) * _STEPS
        counts.append(np.bincount(steps.astype(np.int64), minlength=_REACH * _STEPS + 1))

    visit_rows(sample.in_memory() if isinstance(sample, StoredRows) else sample, count, n_jobs)
    lengths = (np.arange(_REACH * _STEPS + 1) + 0.5) / _STEPS
    weights = np.sum(counts, axis=0) * np.exp(-np.square(lengths / _WIDTHS[:, None]))
    is_local = weights[:, :_STEPS].sum(axis=1) >= _LOCAL_SHARE * weights.sum(axis=1)
    return radius * float(_WIDTHS[is_local.argmax()])


def natural_neighbors(index: Index, n_jobs: int | None) -> tuple[Neighbors, Array]:
    """The lists of the r nearest, and which entries are mutual.

    r is the first at which nobody is left out of all lists, or no fewer are than at r - 1.
    It stops at `_MOST_NATURAL`, since a group of duplicates would take r up to that group's size.
    """
    n, longest = len(index.rows), 16
    while True:
        lists = complete_lists(index, min(longest, n - 1), n_jobs, 1)
        most = lists.positions.shape[1] if lists.positions.shape[1] < longest else _MOST_NATURAL
        listed, before = np.zeros(n, bool), n
        for r, column in enumerate(lists.positions.T, 1):
            listed[column] = True
            left_out = n - int(listed.sum())
            if left_out in (0, before) or r == min(n - 1, most):
                lists = Neighbors(*(np.ascontiguousarray(part[:, :r]) for part in lists))
                return lists, mutual_entries(index, lists)
            before = left_out
        longest *= 2


def natural_density(natural: Neighbors, mutual: Array, lists: Neighbors, unit: float) -> Array:
    """A Gaussian sum over natural neighbours, relative to the mean of that around the point."""
    own = (np.exp(-np.square(natural.distances / unit)) * mutual).sum(axis=1)
    around = own + own[lists.positions].sum(axis=1)
    return (lists.positions.shape[1] + 1) * own / np.where(around > 0, around, 1)


def shared_neighbors(lists: Array, valid: Array, wanted: Array) -> Array:
    """For each `wanted` entry of `lists`, the `valid` entries that its two points share."""
    shared = np.zeros(lists.shape, np.int32)
    _count_shared(lists, valid, wanted, np.full(len(lists), -1), shared)
    return shared


@kernel
def _count_shared(lists: Array, valid: Array, wanted: Array, mark: Array, shared: Array) -> None:
    for point in range(len(lists)):
        for slot in range(lists.shape[1]):
            if valid[point, slot]:
                mark[lists[point, slot]] = point
        for slot in range(lists.shape[1]):
            other, count = lists[point, slot], 0
            for entry in range(lists.shape[1] if wanted[point, slot] else 0):
                count += valid[other, entry] & (mark[lists[other, entry]] == point)
            shared[point, slot] = count


class _DensestForeign(NamedTuple):
    """A radius rule: the greatest density among the neighbours in other clusters."""

    labels: Array
    densities: Array

    def term(self, total: Lanes, near: Mask, dist: Lanes, own: Lanes, point: int) -> Lanes:
        return maximum(total, where(near & (own != self.labels[point]), self.densities[point], -1))


def halo(index: Index, rho: Array, labels: Array, cutoff: float, n_jobs: int | None) -> Array:
    """The points less dense than the densest place where their cluster touches another."""
    limit, rule = reduced_limit(index.metric, cutoff), _DensestForeign(labels, rho)
    foreign = index.fold_within(limit, rule, n_jobs, start=-1.0, tags=labels)
    border, touching = np.zeros(labels.max() + 1), foreign >= 0
    np.maximum.at(border, labels[touching], (rho + foreign)[touching] / 2)
    return rho < border[labels]
