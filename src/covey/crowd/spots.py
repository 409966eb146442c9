"""Dense spots: finding them among the people, and following them from frame to frame."""

import functools
from collections.abc import Iterator, Set

import numpy as np

from covey.compute.kernel import Array
from covey.crowd import polygons
from covey.crowd.gauges import GAUGE, RELEASE, Gauge, new_gauge
from covey.crowd.site import Site
from covey.shapes import MAYBE_NUMBER, NUMBER

# Dense people this near each other are one spot. Between frames that are seconds apart it may
# shuffle further than that, at 1 m/s.
_REACH_M, _LONGEST_MOVE_M = 4, 15
_BESIDE_M = 1.0
_PLACE = NUMBER, NUMBER
SPOT = GAUGE | {
    "cells": [_PLACE],  # the square metres that its people stand in
    "zones": [str],  # those that it is in or beside
    "position": _PLACE,  # of its densest person
    "allowance": NUMBER,  # the limit there, over the site's
    "waiting_since": MAYBE_NUMBER,
    "peak": NUMBER,  # while it waits
}


class Spotter:
    """A person's *load* is the density around them, less where a zone allows more than the site."""

    def __init__(self, site: Site) -> None:
        self._site = site
        # A zone with a far lower limit warns of something else, and cannot speak for a crush.
        self._zones = [zone for zone in site.zones if zone.max_density >= site.max_density / 2]
        self._polygons = polygons.Polygons([zone.polygon for zone in self._zones])
        is_lenient = any(zone.max_density > site.max_density for zone in site.zones)
        self._largest_first = sorted(site.zones if is_lenient else (), key=lambda zone: -zone.area)

    def follow(
        self, spots: list[Gauge], positions: Array, local: Array, time: float
    ) -> Iterator[tuple[Gauge, list[str], float]]:
        """Move the spots and find new ones. Gives each, its former zones and its highest load."""
        limit, allowance = self._site.max_density, np.ones(len(local))
        for zone in self._largest_first:
            allowance[polygons.inside(zone.polygon, positions)] = max(zone.max_density / limit, 1)
        load = local / allowance
        cells = positions[:, 0].round() + 1j * positions[:, 1].round()
        dense = np.flatnonzero(load >= limit * RELEASE)
        dense = dense[load[dense].argsort(kind="stable")]
        unclaimed = dict(zip(cells[dense].tolist(), dense.tolist(), strict=True))  # the densest

        def move(spot: Gauge, before: list[complex], reach: int) -> float:
            if not (mine := _claim(before, reach, unclaimed)):
                if spot["alert"] is None:  # It has thinned out, or another has taken its people.
                    return 0.0
                around = np.isin(cells, np.add.outer(before, _steps(reach)))
                return float(load.max(where=around, initial=0))
            places, worst = positions[mine], mine[load[mine].argmax()]
            beside = np.flatnonzero(self._polygons.near(places, _BESIDE_M))
            spot["cells"] = places.round().tolist()
            spot["position"] = positions[worst].round(2).tolist()
            spot["zones"] = [self._zones[index].name for index in beside]
            spot["allowance"] = float(allowance[worst])
            return float(load[worst])

        # Spots with an alert choose first, or a neighbour would raise another for their people.
        for spot in sorted(spots, key=lambda spot: spot["alert"] is None):
            elapsed = time - max(spot["times"], default=time)
            reach = min(max(int(elapsed), _REACH_M), _LONGEST_MOVE_M)
            yield spot, spot["zones"], move(spot, [complex(*c) for c in spot["cells"]], reach)
        for cell in cells[dense[::-1]].tolist() if unclaimed else ():
            if cell in unclaimed:
                spot = new_gauge() | {"waiting_since": None, "peak": 0.0}
                yield spot, [], move(spot, [cell], 0)


def _claim(cells: list[complex], reach: int, unclaimed: dict[complex, int]) -> list[int]:
    """Take the people within reach of these cells, and all who are chained to them."""
    people: list[int] = []
    while cells := _within(cells, reach, unclaimed.keys()):
        people += map(unclaimed.pop, cells)
        reach = _REACH_M
    return sorted(people)


def _within(cells: list[complex], reach: int, candidates: Set[complex]) -> list[complex]:
    """The candidates within reach of one of the cells."""
    steps = _steps(reach)
    if len(candidates) > 2 * len(cells):
        return list(candidates & {cell + step for cell in cells for step in steps})
    known = set(cells)  # From this side, the first step mostly settles it.
    return [c for c in candidates if c in known or not known.isdisjoint(map(c.__add__, steps))]


@functools.cache
def _steps(reach: int) -> list[complex]:
    side = range(-reach, reach + 1)
    steps = (complex(x, y) for x in side for y in side)
    return sorted((step for step in steps if abs(step) < reach + 0.5), key=abs)
