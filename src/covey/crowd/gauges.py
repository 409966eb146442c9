"""One place's density over time, as plain data: when its alert should start and end."""

import math
from typing import Any

from covey.shapes import MAYBE_NUMBER, NUMBER

Gauge = dict[str, Any]

# An alert starts when the mean over the window reaches the limit. It ends when that mean has stayed
# under this share of the limit for the calm time. Jitter and missed detections would otherwise make
# one episode fire dozens of times.
_WINDOW_S, RELEASE, _CALM_S = 1.0, 0.8, 3.0
GAUGE = {"times": [NUMBER], "readings": [NUMBER], "was_interrupted": bool} | dict.fromkeys(
    ("watched_since", "alert", "calm_since"), MAYBE_NUMBER
)


def new_gauge() -> Gauge:
    unset = dict.fromkeys(("watched_since", "alert", "calm_since"))
    return {"times": [], "readings": [], "was_interrupted": False, **unset}


def read(gauge: Gauge, density: float, time: float) -> float:
    """Add a reading, and return the mean over the window; 0 until half a window has been seen."""
    times, readings = gauge["times"], gauge["readings"]
    if times and times[-1] == time:
        del times[-1], readings[-1]
    times.append(time)
    readings.append(density)
    while time - times[0] >= _WINDOW_S:
        del times[0], readings[0]
    if gauge["watched_since"] is None:
        gauge["watched_since"] = time
    if time - gauge["watched_since"] < _WINDOW_S / 2:  # A first frame alone may be false.
        return 0.0
    return math.fsum(readings) / len(readings)


def has_calmed(gauge: Gauge, is_calm: bool, time: float) -> bool:
    """Note whether it is calm now, and say whether it has been for long enough."""
    if not is_calm:
        gauge["calm_since"], gauge["was_interrupted"] = None, False
    elif gauge["calm_since"] is None:
        gauge["calm_since"] = time
    return is_calm and time - gauge["calm_since"] >= _CALM_S


def interrupt(gauge: Gauge) -> None:
    """Time in which nothing was seen is not calm, so the count starts again.

    It does so only once, or a feed that goes stale between any two frames would never be calm.
    """
    if gauge["calm_since"] is not None and not gauge["was_interrupted"]:
        gauge["calm_since"], gauge["was_interrupted"] = None, True
