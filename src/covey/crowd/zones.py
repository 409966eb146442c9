"""What each zone holds: now, and on average over the last second."""

import operator
from collections import deque
from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array
from covey.crowd import polygons
from covey.crowd.coverage import Coverage
from covey.crowd.filling import Filling
from covey.crowd.report import ZoneReading
from covey.crowd.site import Site
from covey.crowd.window import Window
from covey.stream.state import Stateful

# Shares of people are rounded to this, so that their running totals are exact.
_LEAST_SHARE = 2.0**-26


class ZoneMeans(NamedTuple):
    counts: dict[str, float]
    densities: dict[str, float]


class Zones(Stateful):
    REMEMBERED = ("filling",)

    def __init__(self, site: Site) -> None:
        self._zones, self._names = site.zones, [zone.name for zone in site.zones]
        self._polygons = polygons.Polygons([zone.polygon for zone in site.zones])
        # For each frame of the window: each zone's count, and then the people its density rests on.
        self._recent: deque[list[float]] = deque()
        self._totals = [0.0] * 2 * len(site.zones)
        self.means, self._people = ZoneMeans({}, {}), list[float]()
        self.filling, self._voronoi = Filling(self._names), None
        if any(zone.voronoi for zone in site.zones):
            from covey.crowd.voronoi import VoronoiShares

            self._voronoi = VoronoiShares(site)

    def _check(self) -> None:
        self._recent.clear()

    def measure(
        self, window: Window, places: Array, motions: Array, coverage: Coverage, time: float
    ) -> dict[str, ZoneReading]:
        """Take in the window's newest frame, and describe it.

        `places` are where the people with these `motions` are. They may be that very frame.
        """
        if not self._zones:
            return {}
        totals = self._polygons.totals(places, motions).tolist()
        is_newest = places is window.frames[-1]
        newest = self._take(window, [each[0] for each in totals] if is_newest else None, True)
        densities = map(operator.truediv, self._people, coverage.areas, strict=True)
        self.means.densities.update(zip(self._names, densities, strict=True))
        left, readings = self.filling.seconds_left(self._people, coverage.capacities, time), {}
        for index, zone in enumerate(self._zones):
            if zone.name in coverage.unseen_zones:
                readings[zone.name] = ZoneReading(None, None, None, None)
                continue
            density = newest[len(totals) + index] / coverage.areas[index]
            _, moving, vx, vy = totals[index]
            flow = [round(vx / moving, 3), round(vy / moving, 3)] if moving else None
            readings[zone.name] = ZoneReading(
                int(newest[index]), round(density, 6), zone.level(density), flow, left[index]
            )
        return readings

    def count(self, window: Window) -> dict[str, ZoneReading]:
        """Do what `measure` does, for a frame in pixels."""
        counts = zip(self._names, self._take(window, None, False), strict=False)
        return {name: ZoneReading(int(count), None, None, None) for name, count in counts}

    def unknown(self) -> dict[str, ZoneReading]:
        return {name: ZoneReading(None, None, None, None) for name in self._names}

    def _take(self, window: Window, counts: list[float] | None, is_metric: bool) -> list[float]:
        """Bring the means up to date. `counts` are those of the newest frame, if they are known."""
        recent, frames, n = self._recent, window.frames, len(self._zones)
        if len(recent) < len(frames) - 1 or not recent:  # The window is new, or has been restored.
            recent.clear()
            recent += (self._people_in(each, None, is_metric) for each in frames[:-1])
            self._totals = [sum(frame[index] for frame in recent) for index in range(2 * n)]
        recent.append(self._people_in(frames[-1], counts, is_metric))
        totals = list(map(operator.add, self._totals, recent[-1], strict=True))
        while len(recent) > len(frames):
            totals = list(map(operator.sub, totals, recent.popleft(), strict=True))
        means = [total / len(frames) for total in totals]
        self._totals, self._people = totals, means[n:]
        self.means = ZoneMeans(dict(zip(self._names, means, strict=False)), {})
        return recent[-1]

    def _people_in(self, places: Array, counts: list[float] | None, is_metric: bool) -> list[float]:
        if counts is None:
            counts = self._polygons.totals(places, np.empty((len(places), 0)))[:, 0].tolist()
        people = counts * 2
        if self._voronoi and is_metric:
            for name, shares in self._voronoi(places).items():
                rounded = round(shares / _LEAST_SHARE) * _LEAST_SHARE
                people[len(counts) + self._names.index(name)] = rounded
        return people
