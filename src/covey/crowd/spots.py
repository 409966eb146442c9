"""Dense spots: finding them among the people, and following them from frame to frame."""

import functools
from collections.abc import Iterator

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
        self._polygons = polygons.Polygons([zone.polygon for zone in site.zones])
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
        cells = positions.round() @ np.array([1, 1j])
        dense = np.flatnonzero(load >= limit * RELEASE)
        dense = dense[load[dense].argsort(kind="stable")]
        unclaimed = dict(zip(cells[dense].tolist(), dense.tolist(), strict=True))  # the densest

        def move(spot: Gauge, around: set[complex]) -> float:
            if not (mine := _claim(around, unclaimed)):
                if spot["alert"] is None:  # It has thinned out, or another has taken its people.
                    return 0.0
                return float(load.max(where=np.isin(cells, list(around)), initial=0))
            places, worst = positions[mine], mine[load[mine].argmax()]
            beside = np.flatnonzero(self._polygons.near(places, _BESIDE_M))
            spot["cells"], spot["position"] = (
                places.round().tolist(),
                positions[worst].round(2).tolist(),
            )
            spot["zones"] = [self._site.zones[index].name for index in beside]
            spot["allowance"] = float(allowance[worst])
            return float(load[worst])

        # Spots with an alert choose first, or a neighbour would raise another for their people.
        for spot in sorted(spots, key=lambda spot: spot["alert"] is None):
            reach = min(
                max(int(time - max(spot["times"], default=time)), _REACH_M), _LONGEST_MOVE_M
            )
            yield (
                spot,
                spot["zones"],
                move(spot, _around([complex(*c) for c in spot["cells"]], reach)),
            )
        for cell in cells[dense[::-1]].tolist() if unclaimed else ():
            if cell in unclaimed:
                spot = new_gauge() | {"waiting_since": None, "peak": 0.0}
                yield spot, [], move(spot, {cell})


def _claim(cells: set[complex], unclaimed: dict[complex, int]) -> list[int]:
    """Take the people of these cells, and of all that are chained to them."""
    people: list[int] = []
    while found := [cell for cell in cells if cell in unclaimed]:
        people += map(unclaimed.pop, found)
        cells = _around(found, _REACH_M) if unclaimed else set()
    return sorted(people)


def _around(cells: list[complex], reach: int) -> set[complex]:
    steps = _steps(reach)
    return {cell + step for cell in cells for step in steps}


@functools.cache
def _steps(reach: int) -> list[complex]:
    side = range(-reach, reach + 1)
    return [complex(x, y) for x in side for y in side if x * x + y * y <= reach * (reach + 1)]
