"""How long a zone has until its limit, if it goes on filling at the present rate."""

import numpy as np

from covey.crowd.events import Number
from covey.stream.state import Stateful

# The rate is the slope of a straight line through one reading a second, over this many seconds.
_HISTORY_S, _FEWEST_READINGS = 30.0, 6
# A zone is filling when that slope is this many standard errors, and has added this many people.
_SIGNIFICANT, _FEWEST_PEOPLE = 4.0, 2.0
_LONGEST_S = 3600.0


class Filling(Stateful):
    REMEMBERED = "names", "history"
    names: list[str]
    history: list[list[Number]]  # Each row holds a time, and then the people in each zone.

    def __init__(self, names: list[str]) -> None:
        self._zones, self.names, self.history = names, names, []
        self._fit()

    def _check(self) -> None:
        if self.names != self._zones:  # The site has gained or lost zones.
            self.names, self.history = self._zones, []
        if any(len(row) != len(self.names) + 1 for row in self.history):
            raise ValueError("the zones' history has the wrong shape")
        self._fit()

    def seconds_left(
        self, people: list[float], most: list[float], time: float
    ) -> list[float | None]:
        """Return the time until the `people` in each zone reach the `most` that it may hold."""
        if not self.history or time - self.history[-1][0] >= 1 - 1e-6:
            self.history = [row for row in self.history if time - row[0] < _HISTORY_S]
            self.history.append([time, *people])
            self._fit()
        left = ((a - b) / rate for a, b, rate in zip(most, people, self._rates, strict=True))
        return [round(seconds, 1) if 0 < seconds < _LONGEST_S else None for seconds in left]

    def _fit(self) -> None:
        """Find the rate of each zone in people a second, or NaN if it is not filling."""
        self._rates = [np.nan] * len(self.names)
        if len(self.history) >= _FEWEST_READINGS:
            table = np.array(self.history)
            table -= table.mean(axis=0)
            times, people = table[:, 0], table[:, 1:]
            slopes = times @ people / (times @ times)
            scatter = np.square(people - np.outer(times, slopes)).sum(axis=0) / (len(times) - 2)
            is_filling = slopes > _SIGNIFICANT * np.sqrt(scatter / (times @ times))
            is_filling &= slopes * np.ptp(times) >= _FEWEST_PEOPLE
            is_filling &= people[-1] > people[-_FEWEST_READINGS]  # It may have stopped since.
            self._rates = np.where(is_filling, slopes, np.nan).tolist()
