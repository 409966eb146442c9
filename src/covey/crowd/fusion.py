"""One list of people from several cameras, with nobody counted twice.

Sightings are joined, likeliest pair first, while their errors can explain the gap between them. Two
from one camera are never joined. In a crush the pairs may be the wrong ones, but nearly every
sighting finds a partner, so the densities of the cameras are combined and never added.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array, inline, kernel
from covey.compute.partitions import find
from covey.neighbors.kdtree import build_tree
from covey.neighbors.metrics import euclidean
from covey.neighbors.nearest import nearest

# The squared Mahalanobis distance up to which two sightings may be one person.
_GATE = 16.0
# Each round looks among this many neighbours. Joined sightings move, and meet others in the next.
_NEIGHBORS = 6, 12, 24
# An offer is one integer, which sorts quickly: its cost in these steps, above its pair's number.
_COST_STEPS, _PAIR_BITS = 2.0**20, 32


class Sightings(NamedTuple):
    places: Array  # (n, 2), in metres
    covariances: Array  # (n, 3): the variance of x, the covariance, and the variance of y


def fuse(cameras: list[Sightings]) -> Sightings:
    """Return one sighting for each of the people whom these cameras see."""
    cameras = [camera for camera in cameras if len(camera.places)]
    if len(cameras) < 2:
        return cameras[0] if cameras else Sightings(np.empty((0, 2)), np.empty((0, 3)))
    places, covariances = (np.concatenate(column) for column in zip(*cameras, strict=True))
    seen_by = np.repeat(1 << np.arange(len(cameras)), [len(each.places) for each in cameras])
    for n_neighbors in _NEIGHBORS:
        if len(places) < 2 or np.bitwise_and.reduce(seen_by):  # One camera sees all who are left.
            break
        tree = build_tree(places, euclidean(2))
        places, covariances, seen_by = (
            tree.points,
            covariances.take(tree.rows, 0),
            seen_by[tree.rows],
        )
        neighbors = nearest(tree, min(n_neighbors, len(places) - 1), n_jobs=1).positions
        offers, parents = np.empty(neighbors.size, np.int64), np.arange(len(places))
        offers = offers[: _price(places, covariances, seen_by, neighbors, offers)]
        offers.sort()
        _join(places, covariances, seen_by, neighbors, offers, parents)
        kept = (parents == np.arange(len(places))).nonzero()[0]
        places, covariances, seen_by = (
            places.take(kept, 0),
            covariances.take(kept, 0),
            seen_by[kept],
        )
    return Sightings(places, covariances)


@inline
def _surprise(places: Array, covariances: Array, one: int, other: int) -> tuple[float, float]:
    """Return the squared Mahalanobis distance, and the determinant of the summed covariances."""
    dx, dy = places[other, 0] - places[one, 0], places[other, 1] - places[one, 1]
    xx, xy = (
        covariances[one, 0] + covariances[other, 0],
        covariances[one, 1] + covariances[other, 1],
    )
    yy = covariances[one, 2] + covariances[other, 2]
    determinant = xx * yy - xy * xy
    return (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant, determinant


@kernel
def _price(
    places: Array, covariances: Array, seen_by: Array, neighbors: Array, offers: Array
) -> int:
    """List and count the pairs that may be joined. Each costs twice its negative log likelihood."""
    width, count = neighbors.shape[1], 0
    for one in range(len(neighbors)):
        for slot in range(width):
            other, is_listed = neighbors[one, slot], False
            for back in range(width if other < one else 0):
                is_listed |= neighbors[other, back] == one
            if is_listed or seen_by[one] & seen_by[other]:
                continue
            surprise, determinant = _surprise(places, covariances, one, other)
            if surprise < _GATE and determinant > 0:
                cost = math.floor((surprise + math.log(determinant)) * _COST_STEPS)
                offers[count] = cost * 2**_PAIR_BITS + one * width + slot
                count += 1
    return count


@kernel
def _join(
    places: Array,
    covariances: Array,
    seen_by: Array,
    neighbors: Array,
    offers: Array,
    parents: Array,
) -> None:
    width = neighbors.shape[1]
    for index in range(len(offers)):
        pair = offers[index] & (2**_PAIR_BITS - 1)
        one = find(parents, pair // width)
        other = find(parents, neighbors[pair // width, pair % width])
        surprise, determinant = _surprise(places, covariances, one, other)
        if seen_by[one] & seen_by[other] or not surprise < _GATE:
            continue
        # This is a Kalman update of the one by the other, whose gain is [[a, b], [c, d]].
        own, theirs = covariances[one], covariances[other]
        xx, xy, yy = own[0], own[1], own[2]
        sum_xx, sum_xy, sum_yy = xx + theirs[0], xy + theirs[1], yy + theirs[2]
        a, b = (xx * sum_yy - xy * sum_xy) / determinant, (xy * sum_xx - xx * sum_xy) / determinant
        c, d = (xy * sum_yy - yy * sum_xy) / determinant, (yy * sum_xx - xy * sum_xy) / determinant
        dx, dy = places[other, 0] - places[one, 0], places[other, 1] - places[one, 1]
        places[one, 0] += a * dx + b * dy
        places[one, 1] += c * dx + d * dy
        own[0], own[1], own[2] = xx - a * xx - b * xy, xy - a * xy - b * yy, yy - c * xy - d * yy
        seen_by[one] |= seen_by[other]
        parents[other] = one
