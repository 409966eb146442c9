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
# A zone that so few more people would fill may be about to report the dense spot at it. The spot
# waits this long for that, so that the episode has one alert, under the zone's name.
_FEW_PEOPLE, _WAIT_S = 30, 3.0
_GAUGE = {"times": [NUMBER], "readings": [NUMBER]} | dict.fromkeys(
    ("watched_since", "alert", "calm_since"), MAYBE_NUMBER
)
_PLACE = NUMBER, NUMBER
_SPOT = {
    "box": (_PLACE, _PLACE),
    "position": _PLACE,
    "allowance": NUMBER,
    "waiting_since": MAYBE_NUMBER,
    "peak": NUMBER,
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
        spots, events, nearly_full = self._read_spots(positions, local, time), [], set()
        limit = self._site.max_density
        crushes = [s["position"] for s, mean in spots if mean >= limit and s["alert"] is None]
        for zone in self._site.zones:
            gauge = self.zones.get(zone.name) or self.zones.setdefault(zone.name, _new_gauge())
            mean = _read(gauge, by_zone[zone.name], time)
            if crushes and polygons.inside(zone.polygon, np.array(crushes)).any():
                gauge["calm_since"] = None  # A zone can thin out around a crush.
            changes = self._switch(gauge, mean, zone.max_density, time, {"zone": zone.name})
            events += changes
            # A zone that has just ended its alert is not waited for: that would leave a gap.
            if (zone.max_density - mean) * zone.area <= _FEW_PEOPLE and not changes:
                nearly_full.add(zone.name)
        self.spots = []
        for spot, mean in spots:
            events += self._judge_spot(spot, mean, nearly_full, time)
            is_open = spot["alert"] is not None or spot["waiting_since"] is not None
            if is_open or max(spot["readings"]) >= limit * _RELEASE:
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

    def _read_spots(self, positions: Array, local: Array, time: float) -> list[tuple[Gauge, float]]:
        """The known dense spots and any new ones, each with its mean density."""
        limit = self._site.max_density
        if not self.spots and local.max(initial=0) < limit * _RELEASE:
            return []
        # Inside a zone that allows more than the site does, density counts for that much less.
        allowance = np.ones(len(local))
        for zone in self._site.zones:
            if zone.max_density > limit:
                inside = polygons.inside(zone.polygon, positions)
                allowance[inside] = np.maximum(allowance[inside], zone.max_density / limit)
        load = local / allowance
        unclaimed = load >= limit * _RELEASE
        known, found = list(self.spots), []
        while known or unclaimed.any():
            spot = known.pop(0) if known else _new_spot(positions[(load * unclaimed).argmax()])
            was_reported = self._is_reported(spot)
            reading = _claim(spot, positions, load, allowance, unclaimed)
            if was_reported and not self._is_reported(spot):  # It must now be dense by itself.
                spot.update(_new_gauge())
            found.append((spot, _read(spot, reading, time)))
        return found

    def _zones_at(self, spot: Gauge) -> list[str]:
        return [name for name, box in self._zone_boxes.items() if _touch(spot["box"], box, 1.0)]

    def _is_reported(self, spot: Gauge) -> bool:
        """Whether a zone's open alert stands for this spot."""
        gauges = (self.zones[name] for name in self._zones_at(spot) if name in self.zones)
        return spot["alert"] is None and any(gauge["alert"] is not None for gauge in gauges)

    def _judge_spot(
        self, spot: Gauge, mean: float, nearly_full: set[str], time: float
    ) -> list[Event]:
        limit = self._site.max_density
        if self._is_reported(spot):
            spot["waiting_since"] = None
            return []
        if spot["alert"] is None and spot["waiting_since"] is None and mean >= limit:
            spot["waiting_since"], spot["peak"] = time, mean
        if spot["waiting_since"] is not None:
            mean = spot["peak"] = max(spot["peak"], mean)  # It is reported even if it has passed.
            is_early = time - spot["waiting_since"] < _WAIT_S
            if is_early and nearly_full.intersection(self._zones_at(spot)):
                return []
            spot["waiting_since"] = None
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
    return _new_gauge() | {
        "box": _box(position[None]),
        "allowance": 1.0,
        "waiting_since": None,
        "peak": 0.0,
    }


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
