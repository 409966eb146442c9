"""The simulated square as a whole site: walls, a line, a floor plan and two cameras."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from covey.compute.kernel import Array
from covey.compute.rehearsal import rehearse
from covey.crowd import simulator
from covey.crowd.coverage import Coverage
from covey.crowd.detections import Detections
from covey.crowd.events import Acknowledged, Event, FeedBack, FeedStale, OvercrowdingStart
from covey.crowd.groups import Groups
from covey.crowd.monitor import Monitor
from covey.crowd.report import Report, blank_report
from covey.crowd.site import Site
from covey.crowd.tracker import Tracker
from covey.hierarchy.fused import rehearse_one_call

WIDTH, HEIGHT = 1920, 1080
PLAN = Path(__file__).with_name("square.svg")
_CORNERS = [[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]]
_VIEWS = {
    "south": [[-6, 34], [44, 34], [41, -2], [-1, -2]],
    "north": [[-3, 43], [43, 43], [42, 24], [-2, 24]],
}
# No camera sees the passage to the station, on the east side.
SITE = simulator.SITE | {
    "name": "square",
    "warn_density": 3,
    "walkable": [[-1, -1], [41, -1], [41, 14], [49, 14], [49, 19], [41, 19], [41, 41], [-1, 41]],
    "obstacles": [[[18, 36], [22, 36], [22, 39], [18, 39]]],
    "line": [{"name": "south gate", "points": [[16, 11], [0, 11]]}],
    "camera": {
        name: {"image": _CORNERS, "floor": view, "size": [WIDTH, HEIGHT], "height": 30}
        for name, view in _VIEWS.items()
    },
    "plan": {"file": str(PLAN), "corners": [[-4, -4], [52, 44]]},
}
# The north camera is dazzled for a while, and later the network fails for both.
_DAZZLED_S, _CUT_OFF_S = (7.0, 10.0), (27.0, 28.5)
_OPERATOR_S = 2.0


def watch_square(seed: int, start: float = 0.0, n_rounds: int = 1) -> Iterator[Report]:
    """Yield the reports of the crowd's crossing, with times from `start`."""
    rehearse(rehearse_last_steps)
    site = Site.from_dict(SITE)
    monitor = Monitor(site, min_cluster_size=10)
    for lap in range(n_rounds):
        for elapsed, positions in simulator.simulate(seed):
            time = start + lap * simulator.DURATION_S + elapsed
            if _CUT_OFF_S[0] <= elapsed < _CUT_OFF_S[1]:
                if not monitor.is_stale:
                    fault = FeedStale("the network is down")
                    yield monitor.outage(time, fault, cameras=dict.fromkeys(_VIEWS, "stale"))
                continue
            seen = {
                name: _in_picture(each.to_image(positions)) for name, each in site.cameras.items()
            }
            events: list[Event] = []
            if _DAZZLED_S[0] <= elapsed < _DAZZLED_S[1]:
                del seen["north"]
            if elapsed == _DAZZLED_S[0]:
                events.append(FeedStale("dazzled by the sun", "north"))
            if elapsed == _DAZZLED_S[1]:
                events.append(FeedBack(_DAZZLED_S[1] - _DAZZLED_S[0], "north"))
            yield monitor.observe(seen, time, events=events)


def rehearse_last_steps() -> None:
    """Reach the largest kernels that a frame needs after its people have been placed."""
    rehearse_one_call()
    places, keys = np.indices((6, 6)).reshape(2, -1).T.copy() / 3, np.arange(36)
    Coverage(Site.from_dict(SITE), (), (), False).field.measure([places], 1.0)
    tracker, groups = Tracker(), Groups()
    for time in 0.0, 1.0:
        groups.update(tracker.update(places, keys, time), places, np.ones(36), 0 * keys, time)


def with_operator(reports: Iterator[Report]) -> Iterator[Report]:
    """Add the notes of a simulated operator, who acknowledges each alert after a moment."""
    due: dict[int, float] = {}
    for report in reports:
        yield report
        now = report.time or 0
        due |= {
            e.alert: now + _OPERATOR_S for e in report.events if isinstance(e, OvercrowdingStart)
        }
        for alert in [alert for alert, time in due.items() if time <= now]:
            del due[alert]
            yield blank_report(report.source, now, [Acknowledged(alert)])


def south_picture(seed: int) -> tuple[Array, Array]:
    """Return the south camera's picture of paving and people, and the pixels of their heads."""
    camera = Site.from_dict(SITE).cameras["south"]
    places = camera.to_floor(np.indices((WIDTH, HEIGHT)).T.reshape(-1, 2).astype(float))
    is_light = (places // 2).sum(axis=1).reshape(HEIGHT, WIDTH, 1) % 2 == 0
    picture = np.where(is_light, [196, 188, 170], [170, 162, 146]).astype(np.uint8)
    heads = _in_picture(camera.to_image(next(simulator.simulate(seed))[1], 1.6)).places
    for x, y in heads.astype(int):
        picture[max(y - 5, 0) : y + 5, max(x - 5, 0) : x + 5] = 50
    return picture, heads


def _in_picture(pixels: Array) -> Detections:
    is_inside = ((pixels >= 0) & (pixels <= [WIDTH, HEIGHT])).all(axis=1)
    return Detections(pixels[is_inside], None, "points", (WIDTH, HEIGHT))
