"""Noticing a source that splits or merges moments, whose counts and alerts would be wrong."""

import math

import numpy as np

from covey.compute.kernel import Array
from covey.errors import InputError
from covey.tracks.frame import Frame

_FRAMES_CHECKED = 100
_SHORTEST_FRAME_S = 1 / 300
# Nobody stands this near another, in metres.
_SAME_PERSON_M, _ROWS_CHECKED = 0.15, 300


class FramingCheck:
    """Refuses a source whose first frames show each person twice, or people at separate times."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._before: set[object] = set()
        self._ever: set[object] = set()
        self._last_time, self._count, self._torn = -math.inf, 0, 0

    def observe(self, frame: Frame) -> None:
        self._count += 1
        if self._count > _FRAMES_CHECKED:
            return
        if isinstance(frame.ids, np.ndarray) and frame.ids.dtype.kind == "i":
            ids = frame.ids[frame.ids != -1].tolist()
        else:
            given = [] if frame.ids is None else np.asarray(frame.ids, object).tolist()
            ids = [each for each in given if str(each) not in ("-1", "None")]
        now, time = set(ids), self._count if frame.time is None else frame.time
        elapsed = time - self._last_time
        is_rounded = frame.time is not None and time % 1 == 0 and elapsed == 1
        ids_repeat = len(now) > 1 and len(ids) >= 2 * len(now)
        if ids_repeat or (is_rounded and not now and _shows_trails(frame.positions)):
            raise InputError(
                f"{self._name}, frame {frame.number}: the same people appear again and again at "
                "one time. Give finer times, or frame numbers."
            )
        taking_turns = bool(self._before and now.isdisjoint(self._before) and now & self._ever)
        # A clock that sticks or goes back is another fault, which does not end a live source.
        self._torn += taking_turns or 0 < elapsed < _SHORTEST_FRAME_S
        if self._count >= 20 and self._torn > 0.6 * self._count:
            raise InputError(
                f"{self._name}: people seen together have different times, so each would be "
                "counted alone. Round the times to the frame, or add frame numbers."
            )
        self._last_time, self._before = time, now
        self._ever |= now


def _shows_trails(positions: Array) -> bool:
    """Tell whether most rows come again, at nearly the same place, a fixed number of rows on."""
    places = positions[:_ROWS_CHECKED]
    if len(places) < 16 or places.shape[1] != 2:
        return False
    x, y = places.T
    with np.errstate(over="ignore", invalid="ignore"):
        is_near = np.hypot(x[:, None] - x, y[:, None] - y) < _SAME_PERSON_M
    shares = [is_near.diagonal(lag).mean() for lag in range(1, len(places) // 2 + 1)]
    return bool(max(shares) > 0.8 and np.median(shares) < 0.2)
