"""The frames of the last second, over which every density is averaged."""

import numpy as np

from covey.compute.kernel import Array
from covey.crowd.events import Count, Number
from covey.stream.state import State, Stateful

WINDOW_S = 1.0
# The window is also cut at this many frames, so that it moves on when the feed's clock is stuck.
_MOST_FRAMES = 60
# A first frame alone may be false, so nothing is judged before half a second or this many frames.
_ENOUGH_FRAMES = 13


class _Saved(Stateful):
    """A window's frames as they are saved: the people of all of them, oldest first."""

    REMEMBERED = "sightings", "counts"
    counts: list[Count]

    def __init__(self, frames: list[Array]) -> None:
        self.sightings = np.concatenate([np.empty((0, 2)), *frames])
        self.counts = list(map(len, frames))


class Window(Stateful):
    REMEMBERED = "times", "first_time", "is_ready"
    times: list[Number]

    def __init__(self) -> None:
        self.frames: list[Array] = []  # Oldest first. None of them is ever changed.
        self.times = []
        self.first_time: float | None = None
        self.is_ready = False

    def _dump(self) -> State:
        return _Saved(self.frames)._dump() | super()._dump()

    def _load(self, state: State) -> None:
        super()._load(state)
        saved = _Saved([])
        saved._load(state)
        if len(self.times) != len(saved.counts) or sum(saved.counts) != len(saved.sightings):
            raise ValueError("the window's lists differ in length")
        if not (abs(saved.sightings) < 1e10).all():
            raise ValueError("the window has a place that is out of range")
        self.frames = np.split(saved.sightings, np.cumsum(saved.counts, dtype=int))[:-1]

    def add(self, places: Array, time: float) -> None:
        """Keep `places`, which nobody may change afterwards."""
        times, n_old = self.times, max(len(self.times) + 1 - _MOST_FRAMES, 0)
        while n_old < len(times) and time - times[n_old] >= WINDOW_S - 1e-6:
            n_old += 1
        self.frames, self.times = [*self.frames[n_old:], places], [*times[n_old:], time]
        if self.first_time is None:
            self.first_time = time
        self.is_ready |= time - self.first_time >= WINDOW_S / 2 or len(self.times) >= _ENOUGH_FRAMES
