"""Following labelled points from frame to frame: who was where, and how the clusters move."""

from typing import Any, NamedTuple

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.errors import InputError
from covey.stream.identity import NO_CLUSTER, Identities
from covey.stream.ids import ANONYMOUS, NO_ID, count_unnamed
from covey.stream.matching import nearest_rows
from covey.stream.state import Stateful
from covey.stream.track_table import AnyWidthTrackTable, locate

# A point's row: its owner, how far from it a stranger may be taken for it, and its coordinates.
_OWNER, _REACH, _PLACE = range(3)
_REACH_IN_RADII = 3.0
# A cluster's totals: its points, those seen before, those with a velocity, and then the sums of
# their coordinates and of their velocities. Noise, being label -1, gets the last row.
_SIZE, _KNOWN, _MOVED, _SUMS = range(4)


class TrackedClusters(NamedTuple):
    """Arrays by this frame's label."""

    ids: Array
    sizes: Array
    centers: Array
    velocities: Array
    ages: Array
    events: list[dict[str, Any]]


class ClusterTracker(Stateful):
    REMEMBERED = "identities", "points", "motions", "n_anonymous"

    def __init__(self, hold: float, memory: float) -> None:
        self._hold, self._memory = float(hold), float(memory)
        self.identities = Identities(hold, memory)
        self.points = AnyWidthTrackTable(0)
        self.motions = AnyWidthTrackTable(
            0
        )  # by cluster id: whether it has a velocity, size, centre, velocity
        self.n_anonymous = 0

    def update(self, points: Array, keys: Array, labels: Array, time: float) -> TrackedClusters:
        """`keys` name the points, or are NO_ID. `labels` number the clusters from 0."""
        dimension, n_labels = (
            points.shape[1],
            int(labels[labels.argmax()]) + 1 if len(labels) else 0,
        )
        widths = _PLACE + dimension, 2 + 2 * dimension
        if not self.points.rows.shape[1]:
            self.points, self.motions = map(AnyWidthTrackTable, widths)
        if (self.points.rows.shape[1], self.motions.rows.shape[1]) != widths:
            raise InputError(f"The saved state is not of points in {dimension} dimensions.")
        known, past, seen, absent = self.points.recall(keys)
        owners, totals = (
            np.empty(len(points), np.int64),
            np.zeros((n_labels + 1, _SUMS + 2 * dimension)),
        )
        if _add_up(points, labels, known, past, seen, time, owners, totals):
            strangers = np.append(totals[:-1, _KNOWN] == 0, False)[labels]
            owners[strangers] = self._owners_by_place(points[strangers], absent, time)
        found = self.identities.update(labels, owners, time)

        _, motions, seen, others = self.motions.recall(found.ids)
        sizes = np.empty(n_labels, np.int64)
        _move(totals, time, seen, self._hold, motions, sizes)
        _keep_only(found.hidden, self.motions.keys, others)
        self.motions.write(found.ids, motions, time, others)
        _describe(points, labels, found.owners, motions, np.zeros(n_labels + 1), past)
        self._remember(keys, labels, past, found.hidden, absent, time)
        centers, velocities = motions[:, 2 : 2 + dimension], motions[:, 2 + dimension :]
        return TrackedClusters(found.ids, sizes, centers, velocities, found.ages, found.events)

    def interrupt(self) -> None:
        """After a gap, a cluster is likelier to be where it was than where it was heading."""
        rows = self.motions.rows
        rows[:, 1 + rows.shape[1] // 2 :] = 0

    def _owners_by_place(self, points: Array, absent: Array, time: float) -> Array:
        """The owner of the missing point that should by now be nearest, if it is near enough."""
        missing = absent & (self.points.rows[:, _OWNER] >= 0)
        rows, seen = self.points.rows[missing], self.points.seen[missing]
        if not len(rows):
            return np.full(len(points), NO_CLUSTER)
        motions = self.motions.recall(rows[:, _OWNER].astype(np.int64)).rows
        velocities = motions[:, -points.shape[1] :]
        nearest, gaps = nearest_rows(
            rows[:, _PLACE:] + velocities * (time - seen)[:, None], points, 1
        )
        closest = rows[nearest[:, 0]]
        return np.where(gaps[:, 0] <= closest[:, _REACH], closest[:, _OWNER], NO_CLUSTER)

    def _remember(
        self, keys: Array, labels: Array, rows: Array, hidden: Array, absent: Array, time: float
    ) -> None:
        table = self.points
        if np.count_nonzero(absent):
            is_shown = np.zeros(len(hidden), bool)
            _forget(
                table.keys,
                table.rows,
                table.seen,
                time,
                self._memory,
                rows,
                hidden,
                is_shown,
                absent,
            )
        if count_unnamed(keys):
            keys, unnamed = keys.copy(), (keys == NO_ID).nonzero()[0]
            keys[unnamed] = ANONYMOUS - 1 - self.n_anonymous - np.arange(len(unnamed))
            self.n_anonymous += len(unnamed)
            useful = (keys >= ANONYMOUS) | (labels >= 0)
            keys, rows = keys[useful], rows.compress(useful, axis=0)
        table.write(keys, rows, time, absent)


@kernel
def _keep_only(ids: Array, keys: Array, kept: Array) -> None:
    for row in range(len(keys)):
        kept[row] = locate(ids, keys[row], -1) >= 0


@kernel
def _forget(
    keys: Array,
    old: Array,
    seen: Array,
    time: float,
    memory: float,
    new: Array,
    hidden: Array,
    is_shown: Array,
    kept: Array,
) -> None:
    """Narrow `kept` to the named points that were seen lately, and the clusters out of sight.

    A `hidden` cluster none of whose points is in the `new` rows is kept as it was last seen.
    """
    for point in range(len(new) if len(hidden) else 0):
        place = locate(hidden, int(new[point, _OWNER]), -1)
        if place >= 0:
            is_shown[place] = True
    for row in range(len(keys)):
        if kept[row] and not (time - seen[row] <= memory and keys[row] >= ANONYMOUS):
            place = locate(hidden, int(old[row, _OWNER]), -1)
            kept[row] = place >= 0 and not is_shown[place]


@kernel
def _add_up(
    points: Array,
    labels: Array,
    known: Array,
    past: Array,
    seen: Array,
    time: float,
    owners: Array,
    totals: Array,
) -> bool:
    """Fill in `owners` and `totals`. Tell whether any cluster has none but strangers."""
    dimension = points.shape[1]
    for point in range(len(points)):
        total, moved = totals[labels[point]], known[point] and seen[point] < time
        owners[point] = past[point, _OWNER] if known[point] else NO_CLUSTER
        total[_SIZE] += 1
        total[_KNOWN] += known[point]
        total[_MOVED] += moved
        for axis in range(dimension):
            total[_SUMS + axis] += points[point, axis]
            if moved:
                step = points[point, axis] - past[point, _PLACE + axis]
                total[_SUMS + dimension + axis] += step / (time - seen[point])
    has_strangers = False
    for label in range(len(totals) - 1):
        has_strangers |= totals[label, _KNOWN] == 0
    return has_strangers


@kernel
def _move(
    totals: Array, time: float, seen: Array, hold: float, motions: Array, sizes: Array
) -> None:
    """Smooth each velocity: that of the members if they have ids, and otherwise of the centre."""
    dimension = (motions.shape[1] - 2) // 2
    for label in range(len(motions)):
        total, motion, dt = totals[label], motions[label], time - seen[label]
        sizes[label] = total[_SIZE]
        # A centre also jumps when many members come or go, which is no motion.
        steady = abs(total[_SIZE] - motion[1]) <= 0.2 * total[_SIZE] and dt > 0
        usable = total[_MOVED] > 0 or steady
        gain = dt / (dt + hold) if motion[0] and dt + hold > 0 else 1.0
        for axis in range(dimension):
            center, velocity = total[_SUMS + axis] / total[_SIZE], motion[2 + dimension + axis]
            tracked, drift = total[_SUMS + dimension + axis], center - motion[2 + axis]
            if usable:
                velocity += gain * (
                    (tracked / total[_MOVED] if total[_MOVED] else drift / dt) - velocity
                )
            motion[2 + axis], motion[2 + dimension + axis] = center, velocity
        motion[0], motion[1] = usable or motion[0] != 0, total[_SIZE]


@kernel
def _describe(
    points: Array,
    labels: Array,
    owners: Array,
    motions: Array,
    spread: Array,
    rows: Array,
) -> None:
    """Fill in each point's row for the track table."""
    for point in range(len(points)):
        for axis in range(points.shape[1]):
            rows[point, _PLACE + axis] = points[point, axis]
            if labels[point] >= 0:
                offset = points[point, axis] - motions[labels[point], 2 + axis]
                spread[labels[point]] += offset * offset
    for label in range(len(motions)):
        spread[label] = np.sqrt(spread[label] / motions[label, 1])
    for point in range(len(points)):
        rows[point, _OWNER] = owners[point]
        rows[point, _REACH] = _REACH_IN_RADII * spread[labels[point]]
