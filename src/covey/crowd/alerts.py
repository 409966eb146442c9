"""Overcrowding: one start and one end an episode, from density and never from cluster labels."""

import math
from typing import Any, ClassVar

import numpy as np

from covey.compute.kernel import Array
from covey.crowd import polygons
from covey.crowd.site import Site
from covey.shapes import MAYBE_NUMBER, NUMBER
from covey.stream.state import Stateful

Event = dict[str, Any]
Gauge = dict[str, Any]

# An alert starts when the mean over the window reaches the limit. It ends when that mean has stayed
# under this share of the limit for the calm time. Jitter and missed detections would otherwise make
# one episode fire dozens of times.
_WINDOW_S, _RELEASE, _CALM_S = 1.0, 0.8, 3.0
# Dense people this near each other are one episode.
_REACH_M = 4.0
# A dense spot by a zone is the zone's to report. If the zone stays quiet this long, it is too large
# or ill-placed to see the spot, and the spot is reported by itself.
_DEFERENCE_S = 5.0
_GAUGE = {"times": [NUMBER], "readings": [NUMBER]} | dict.fromkeys(
    ("watched_since", "alert", "calm_since"), MAYBE_NUMBER
)
_PLACE = NUMBER, NUMBER
_SPOT = {
    "box": (_PLACE, _PLACE),
    "position": _PLACE,
    "allowance": NUMBER,
    "over_since": MAYBE_NUMBER,
}


class Alerts(Stateful):
    REMEMBERED = "zones", "spots", "n_alerts"
    SHAPES: ClassVar = {"zones": {str: _GAUGE}, "spots": [_GAUGE | _SPOT]}

    def __init__(self, site: Site) -> None:
        self._site = site
        self._zone_boxes = {zone.name: _box(zone.polygon) for zone in site.zones}
        self.zones: dict[str, Gauge] = {}
        self.spots: list[Gauge] = []
        self.n_alerts = 0

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        if any(len(g["times"]) != len(g["readings"]) for g in (*self.zones.values(), *self.spots)):
            raise ValueError("a gauge's lists differ in length")

    def update(
        self, positions: Array, local: Array, by_zone: dict[str, float], time: float
    ) -> list[Event]:
        """`local` is the density around each person."""
        events = []
        for zone in self._site.zones:
            gauge = self.zones.get(zone.name) or self.zones.setdefault(zone.name, _new_gauge())
            mean = _read(gauge, by_zone[zone.name], time)
            events += self._switch(gauge, mean, zone.max_density, time, {"zone": zone.name})

        if not self.spots and local.max(initial=0) < self._site.max_density * _RELEASE:
            return events

        # Inside a zone that allows more than the site does, density counts for that much less.
        limit, allowance = self._site.max_density, np.ones(len(local))
        for zone in self._site.zones:
            if zone.max_density > limit:
                inside = polygons.inside(zone.polygon, positions)
                allowance[inside] = np.maximum(allowance[inside], zone.max_density / limit)
        load = local / allowance
        unclaimed = load >= limit * _RELEASE
        spots, self.spots = self.spots, []
        while spots or unclaimed.any():
            spot = spots.pop(0) if spots else _new_spot(positions[(load * unclaimed).argmax()])
            reading = _claim(spot, positions, load, allowance, unclaimed)
            events += self._judge_spot(spot, _read(spot, reading, time), time)
            hot = max(spot["readings"]) >= limit * _RELEASE
            if spot["alert"] is not None or hot:
                self.spots.append(spot)
        return events

    def open(self) -> list[Event]:
        """The alerts that have started and not ended."""
        zones = [({"zone": name}, gauge) for name, gauge in self.zones.items()]
        spots = [({"zone": None, "position": spot.get("position")}, spot) for spot in self.spots]
        return [
            {"alert": g["alert"], **where} for where, g in zones + spots if g["alert"] is not None
        ]

    def interrupt(self) -> None:
        """Time in which nothing was seen is not calm."""
        for gauge in *self.zones.values(), *self.spots:
            gauge["calm_since"] = None

    def _judge_spot(self, spot: Gauge, mean: float, time: float) -> list[Event]:
        beside = [z for z in self._site.zones if _touch(spot["box"], self._zone_boxes[z.name], 1.0)]
        limit = self._site.max_density
        is_reported = any(self.zones[zone.name]["alert"] is not None for zone in beside)
        if is_reported and spot["alert"] is None:  # If it drifts off, it must be dense by itself.
            del spot["times"][:-1], spot["readings"][:-1]
            spot["watched_since"] = time
        if mean < limit or is_reported:
            spot["over_since"] = None
        elif spot["over_since"] is None:
            spot["over_since"] = time
        waited = spot["over_since"] is not None and time - spot["over_since"] >= _DEFERENCE_S
        if beside and spot["alert"] is None and not waited:
            return []
        return self._switch(spot, mean, limit, time, {"zone": None, "position": spot["position"]})

    def _switch(
        self, gauge: Gauge, mean: float, limit: float, time: float, where: Event
    ) -> list[Event]:
        if mean >= limit * _RELEASE or gauge["alert"] is None:
            gauge["calm_since"] = None
        elif gauge["calm_since"] is None:
            gauge["calm_since"] = time
        if gauge["alert"] is None and mean >= limit:
            kind, alert = "overcrowding_start", self.n_alerts
            gauge["alert"], self.n_alerts = alert, alert + 1
        elif gauge["calm_since"] is not None and time - gauge["calm_since"] >= _CALM_S:
            kind, alert, gauge["alert"] = "overcrowding_end", gauge["alert"], None
        else:
            return []
        return [
            {
                "type": kind,
                **where,
                "alert": alert,
                "density": round(mean * gauge.get("allowance", 1), 2),
            }
        ]


def _new_gauge() -> Gauge:
    return {"times": [], "readings": [], "watched_since": None, "alert": None, "calm_since": None}


def _new_spot(position: Array) -> Gauge:
    return _new_gauge() | {"box": _box(position[None]), "allowance": 1.0, "over_since": None}


def _read(gauge: Gauge, density: float, time: float) -> float:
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
    if time - gauge["watched_since"] < _WINDOW_S / 2:  # One frame of false detections is no crowd.
        return 0.0
    return math.fsum(readings) / len(readings)


def _claim(spot: Gauge, positions: Array, load: Array, allowance: Array, unclaimed: Array) -> float:
    """Move the spot onto the dense people chained to it. Returns the highest density there."""
    mine, box = np.zeros(len(positions), bool), spot["box"]
    while True:
        near = (
            (positions >= np.subtract(box[0], _REACH_M)) & (positions <= np.add(box[1], _REACH_M))
        ).all(axis=1)
        if not (near & unclaimed).any():
            break
        mine |= near & unclaimed
        unclaimed &= ~near
        box = _box(positions[mine])
    if mine.any():
        worst = (load * mine).argmax()
        spot["box"], spot["position"] = box, positions[worst].round(2).tolist()
        spot["allowance"] = float(allowance[worst])
    elif spot["alert"] is None:  # It has thinned out, or an older spot has taken its people.
        return 0.0
    return float(load.max(where=near | mine, initial=0))


def _box(points: Array) -> list[list[float]]:
    return [points.min(axis=0).tolist(), points.max(axis=0).tolist()]


def _touch(one: list[list[float]], other: list[list[float]], margin: float) -> bool:
    return all(
        one[0][a] - margin <= other[1][a] and other[0][a] <= one[1][a] + margin for a in (0, 1)
    )
