"""Each person's smoothed motion, and ids for those who come without one."""

from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.stream.ids import MADE_UP, NO_ID, count_unnamed
from covey.stream.matching import match_greedily, nearest_rows
from covey.stream.state import Stateful
from covey.stream.track_table import TrackTable

# A track is a constant-velocity Kalman filter. Both axes share its variances.
X, Y, VX, VY, _PLACE_VAR, _COVARIANCE, _SPEED_VAR, SERIAL, SIGHTINGS, _WIDTH = range(10)
_ERROR_M, _ACCELERATION, _WALK_M_S = 0.1, 0.2, 1.0
_USUAL_ERRORS = _ERROR_M**2 * np.array([[1.0, 0.0, 1.0]])
_MEMORY_S = 3.0
# A detection continues a track if it is within this many standard errors, and this many metres.
_GATE, _FARTHEST_M = 4.5, 2.0
# Each frame in which a track was missed counts against it. Otherwise two tracks could live on one
# person in a crowd, by turns, and both would be counted at a line.
_MISS_COST = 2.0


class People(NamedTuple):
    keys: Array  # as given, with those that were missing made up
    tracks: Array  # a row of the columns above for each
    # For each: 1 and the velocity, or zeros for someone who has been seen only once.
    motions: Array
    serials: Array  # The SERIAL column, as integers.


class Tracker(Stateful):
    REMEMBERED = "ledger", "n_tracks"

    def __init__(self) -> None:
        self.ledger = TrackTable(_WIDTH)
        self.n_tracks = 0

    def update(
        self, positions: Array, keys: Array, time: float, covariances: Array | None = None
    ) -> People:
        """`covariances` (n, 3) are the errors of the positions, where those are known."""
        ledger, errors = self.ledger, _USUAL_ERRORS if covariances is None else covariances
        if n_unnamed := count_unnamed(keys):
            keys, unnamed = keys.copy(), keys == NO_ID
            own = errors if covariances is None else errors[unnamed]
            variances = (own[:, :1] + own[:, 2:]) / 2
            keys[unnamed] = self._link(positions.compress(unnamed, axis=0), variances, time)
        known, tracks, seen, absent = ledger.recall(keys, time - _MEMORY_S)
        motions, serials = np.empty((len(keys), 3)), np.empty(len(keys), np.int64)
        _predict(time, seen, tracks)
        self.n_tracks = _filter(positions, errors, known, self.n_tracks, tracks, motions, serials)
        if n_unnamed:
            keys = np.where(keys == NO_ID, serials + MADE_UP, keys)
        ledger.write(keys, tracks, time, absent)
        return People(keys, tracks, motions, serials)

    def _link(self, positions: Array, variances: Array, time: float) -> Array:
        """The key of the made-up track that each position most likely continues, or NO_ID."""
        alive = self.ledger.seen >= time - _MEMORY_S
        places = (alive & (self.ledger.keys >= MADE_UP)).nonzero()[0]
        if not len(places):
            return np.full(len(positions), NO_ID)
        tracks, seen = self.ledger.rows.take(places, axis=0), self.ledger.seen[places]
        _predict(time, seen, tracks)
        nearest, gaps = nearest_rows(tracks[:, : Y + 1], positions, 4)
        variances = tracks[nearest, _PLACE_VAR] + variances
        surprise = gaps**2 / variances
        new, slot = ((surprise < _GATE**2) & (gaps < _FARTHEST_M)).nonzero()
        n_missed = (seen.max() - seen) / max(time - seen.max(), 1e-3)
        costs = surprise + 2 * np.log(variances) + _MISS_COST * n_missed[nearest]
        order = costs[new, slot].argsort(kind="stable")
        matches = match_greedily(new[order], nearest[new, slot][order], len(positions), len(places))
        return np.append(self.ledger.keys[places], NO_ID)[matches]


@kernel
def _predict(time: float, seen: Array, tracks: Array) -> None:
    for index in range(len(tracks)):
        track, dt = tracks[index], time - seen[index]
        track[X] += track[VX] * dt
        track[Y] += track[VY] * dt
        track[_PLACE_VAR] += dt * (2 * track[_COVARIANCE] + dt * track[_SPEED_VAR])
        track[_PLACE_VAR] += _ACCELERATION * dt**3 / 3
        track[_COVARIANCE] += dt * track[_SPEED_VAR] + _ACCELERATION * dt**2 / 2
        track[_SPEED_VAR] += _ACCELERATION * dt


@kernel
def _filter(
    positions: Array,
    errors: Array,
    known: Array,
    n_tracks: int,
    tracks: Array,
    motions: Array,
    serials: Array,
) -> int:
    """Correct the tracks by these positions, and start those not `known`. Return the new count."""
    for index in range(len(tracks)):
        track, x, y = tracks[index], positions[index, 0], positions[index, 1]
        error = errors[min(index, len(errors) - 1)]
        if not known[index]:
            track[X], track[Y], track[VX], track[VY] = x, y, 0, 0
            track[_PLACE_VAR] = (error[0] + error[2]) / 2
            track[_COVARIANCE], track[_SPEED_VAR] = 0, _WALK_M_S**2
            track[SERIAL], track[SIGHTINGS] = n_tracks, 1
            motions[index, 0], motions[index, 1], motions[index, 2] = 0, 0, 0
            serials[index] = n_tracks
            n_tracks += 1
            continue
        xx, xy, yy = track[_PLACE_VAR] + error[0], error[1], track[_PLACE_VAR] + error[2]
        dx, dy, determinant = x - track[X], y - track[Y], xx * yy - xy * xy
        pull_x, pull_y = (yy * dx - xy * dy) / determinant, (xx * dy - xy * dx) / determinant
        track[X] += track[_PLACE_VAR] * pull_x
        track[Y] += track[_PLACE_VAR] * pull_y
        track[VX] += track[_COVARIANCE] * pull_x
        track[VY] += track[_COVARIANCE] * pull_y
        precision = (xx + yy) / (2 * determinant)  # This is the mean of the two axes.
        place_gain, speed_gain = track[_PLACE_VAR] * precision, track[_COVARIANCE] * precision
        track[_SPEED_VAR] -= speed_gain * track[_COVARIANCE]
        track[_PLACE_VAR] *= 1 - place_gain
        track[_COVARIANCE] *= 1 - place_gain
        track[SIGHTINGS] += 1
        motions[index, 0], motions[index, 1], motions[index, 2] = 1, track[VX], track[VY]
        serials[index] = track[SERIAL]
    return n_tracks
