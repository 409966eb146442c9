"""One moment on a floor, as the map draws it."""

import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from covey.compute.kernel import Array
from covey.crowd.density import DensityField
from covey.crowd.floor import Floor
from covey.crowd.report import LineReading, OpenAlert, People, Report, SiteOutline, ZoneReading

# The heat layer leaves out square metres that are thinner than this.
_LEAST_HEAT = 0.5
# Like the alerts, the heat layer averages the last second, here over a few frames of it.
_AVERAGED_S, _AVERAGED_FRAMES = 1.0, 5
_FARTHEST = 1e9


class Mark(Struct):
    """Where an open alert is."""

    position: list[float] | None
    edges: list[tuple[int, int, int, int]]  # The outline of its square metres.
    zones: list[str]


class Motion(Struct):
    cluster: int
    size: int
    velocity: list[float] | None


class Frame(Struct):
    """Named things are lists of pairs, because JavaScript reorders keys that look like numbers."""

    time: float
    count: int | None
    unplaced: int | None
    peak: float | None
    n_clusters: int | None
    n_groups: int | None
    zones: list[tuple[str, ZoneReading]]
    lines: list[tuple[str, LineReading]]
    cameras: list[tuple[str, str]]
    marks: list[Mark]
    warnings: list[list[float]]
    people: People | None
    motions: list[Motion]
    heat: list[float]  # For each square metre in turn: its lower left corner, and its density.


class Sightings:
    """Where people have been in the last second."""

    def __init__(self) -> None:
        self._frames: deque[tuple[float, Array]] = deque(maxlen=_AVERAGED_FRAMES - 1)

    def add(self, report: Report, time: float) -> Sequence[Array]:
        """Take in a report, and return the earlier frames to average it with."""
        while self._frames and not 0 <= time - self._frames[0][0] < _AVERAGED_S:
            self._frames.popleft()
        if report.people is None:
            self._frames.clear()
            return ()
        earlier = [places for _, places in self._frames]
        if not earlier or time - self._frames[-1][0] >= _AVERAGED_S / _AVERAGED_FRAMES:
            self._frames.append((time, places_of(report.people)))
        return earlier


def places_of(people: People) -> Array:
    count = min(len(people.x), len(people.y))
    places = np.column_stack((people.x[:count], people.y[:count])).astype(np.float64)
    return places[(np.abs(places) < _FARTHEST).all(axis=1)]


class FrameMaker:
    """Makes the frames of one site. It keeps that site's walls ready for the heat layer."""

    def __init__(self, site: SiteOutline | None) -> None:
        self.site, floor = site, Floor()
        if site is not None:
            # Schema 1 does not say which of its walls is the outer one.
            walls = _polygons(site.walls if site.walkable or site.views else [])
            walkable = walls.pop(0) if site.walkable and walls else None
            floor = Floor(walkable, walls, _polygons(site.views.values()))
        self._field = DensityField(floor)

    def make(self, report: Report, time: float, earlier: Sequence[Array]) -> Frame:
        people = report.people
        is_metric = people is not None and people.units == "m"
        return Frame(
            time=time,
            count=report.count,
            unplaced=report.unplaced,
            peak=report.peak_density,
            n_clusters=len(report.clusters) if people or report.clusters else None,
            n_groups=len(report.groups) if is_metric or report.groups else None,
            zones=list(report.zones.items()),
            lines=list(report.lines.items()),
            cameras=list((report.cameras or {}).items()),
            marks=[_mark(alert) for alert in report.alerts],
            warnings=_warned_places(report),
            people=people and replace(people, id=[]),
            motions=[Motion(each.id, each.size, each.velocity) for each in report.clusters],
            heat=self._heat([*earlier, places_of(people)]) if people and is_metric else [],
        )

    def _heat(self, frames: list[Array]) -> list[float]:
        field = self._field.measure(frames, _LEAST_HEAT)
        squares = zip(field.places.tolist(), field.densities.tolist(), strict=True)
        return [v for (x, y), d in squares for v in (math.floor(x), math.floor(y), round(d, 1))]


def _polygons(outlines: Iterable[list[list[float]]]) -> list[Array]:
    return [np.array(each, float).clip(-_FARTHEST, _FARTHEST) for each in outlines if len(each) > 2]


def _warned_places(report: Report) -> list[list[float]]:
    """A warning in the midst of an alert would only cover that alert's outline."""
    alarmed = {tuple(square) for alert in report.alerts for square in alert.squares}
    places = [warning.position for warning in report.warnings if warning.position]
    return [[x, y] for x, y in places if (math.floor(x), math.floor(y)) not in alarmed]


def _mark(alert: OpenAlert) -> Mark:
    edges: set[tuple[int, int, int, int]] = set()
    for x, y in {(each[0], each[1]) for each in alert.squares if len(each) == 2}:
        # An edge that two squares share is inside the outline, and cancels out.
        edges ^= {(x, y, x + 1, y), (x, y, x, y + 1)}
        edges ^= {(x + 1, y, x + 1, y + 1), (x, y + 1, x + 1, y + 1)}
    is_whole_zone = alert.zone is not None and not alert.squares and not alert.zones
    return Mark(alert.position, sorted(edges), [str(alert.zone)] if is_whole_zone else alert.zones)
