"""Noticing a source whose frames are not moments. Its counts, and so its alerts, would be wrong."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from covey.errors import InputError
from covey.sources.frame import Frame

_FRAMES_CHECKED = 100
_SHORTEST_FRAME_S = 1 / 300


def checked_framing(frames: Iterable[Frame], name: str) -> Iterator[Frame]:
    """The same frames, unless the first show each person twice, or people at separate times."""
    before: set[str] = set()
    ever, last_time, torn = before, -math.inf, 0
    for count, frame in enumerate(frames, 1):
        if count <= _FRAMES_CHECKED:
            given = (
                [] if frame.ids is None else list(map(str, np.asarray(frame.ids, object).tolist()))
            )
            ids = [each for each in given if each not in ("-1", "None")]
            now = set(ids)
            if len(now) > 1 and len(ids) >= 2 * len(now):
                raise InputError(
                    f"{name}, frame {frame.number}: the same ids appear again and again at one "
                    "time. Give finer times, or frame numbers."
                )
            time = count if frame.time is None else frame.time
            taking_turns = bool(now & ever and before and not now & before)
            torn += taking_turns or time - last_time < _SHORTEST_FRAME_S
            if count >= 20 and torn > 0.6 * count:
                raise InputError(
                    f"{name}: people seen together have different times, so each would be counted "
                    "alone. Round the times to the frame, or add frame numbers."
                )
            last_time, before, ever = time, now, ever | now
        yield frame
