"""Overcrowding: one start and one end an episode, from density and never from cluster labels."""

from typing import Any, ClassVar

import numpy as np

from covey.compute.kernel import Array
from covey.crowd import gauges, polygons
from covey.crowd.gauges import GAUGE, RELEASE, Gauge, new_gauge
from covey.crowd.site import Site
from covey.crowd.spots import SPOT, Spotter
from covey.stream.state import Stateful

Event = dict[str, Any]

# A zone that so few more people would fill may be about to report the dense spot at it. The spot
# waits this long for that, so that the episode has one alert, under the zone's name.
_FEW_PEOPLE, _WAIT_S = 30, 3.0


class Alerts(Stateful):
    REMEMBERED = "zones", "spots", "n_alerts"
    SHAPES: ClassVar = {"zones": {str: GAUGE}, "spots": [SPOT]}

    def __init__(self, site: Site) -> None:
        self._site, self._spotter = site, Spotter(site)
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
            gauge = self.zones.get(zone.name) or self.zones.setdefault(zone.name, new_gauge())
            mean = gauges.read(gauge, by_zone[zone.name], time)
            is_calming = gauge["calm_since"] is not None
            if is_calming and crushes and polygons.inside(zone.polygon, np.array(crushes)).any():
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
            if is_open or max(spot["readings"]) >= limit * RELEASE:
                self.spots.append(spot)
        return events

    def open(self) -> list[Event]:
        """The alerts that have started and not ended."""
        zones = [({"zone": name}, gauge) for name, gauge in self.zones.items()]
        spots = [({"zone": None, "position": spot["position"]}, spot) for spot in self.spots]
        return [
            {"alert": g["alert"], **where} for where, g in zones + spots if g["alert"] is not None
        ]

    def interrupt(self) -> list[Event]:
        """Frames have stopped, so no zone will speak for the spots that wait."""
        for gauge in *self.zones.values(), *self.spots:
            gauges.interrupt(gauge)
        waiting = [spot for spot in self.spots if spot["waiting_since"] is not None]
        return [e for s in waiting for e in self._judge_spot(s, 0, set(), s["waiting_since"])]

    def _read_spots(self, positions: Array, local: Array, time: float) -> list[tuple[Gauge, float]]:
        """The known dense spots and any new ones, each with its mean load."""
        if not self.spots and local.max(initial=0) < self._site.max_density * RELEASE:
            return []
        found = []
        for spot, zones_before, load in self._spotter.follow(self.spots, positions, local, time):
            has_drifted = self._any_open(zones_before) and not self._any_open(spot["zones"])
            if has_drifted and spot["alert"] is None:  # It must now be dense by itself.
                spot.update(new_gauge())
            found.append((spot, gauges.read(spot, load, time)))
        return found

    def _any_open(self, zones: list[str]) -> bool:
        return any(self.zones[name]["alert"] is not None for name in zones if name in self.zones)

    def _judge_spot(
        self, spot: Gauge, mean: float, nearly_full: set[str], time: float
    ) -> list[Event]:
        limit = self._site.max_density
        if spot["alert"] is None and self._any_open(spot["zones"]):  # That alert stands for it.
            spot["waiting_since"] = None
            return []
        if spot["alert"] is None and spot["waiting_since"] is None and mean >= limit:
            spot["waiting_since"], spot["peak"] = time, mean
        if spot["waiting_since"] is not None:
            mean = spot["peak"] = max(spot["peak"], mean)  # It is reported even if it has passed.
            if time - spot["waiting_since"] < _WAIT_S and nearly_full.intersection(spot["zones"]):
                return []
            spot["waiting_since"] = None
        return self._switch(spot, mean, limit, time, {"zone": None, "position": spot["position"]})

    def _switch(
        self, gauge: Gauge, mean: float, limit: float, time: float, where: Event
    ) -> list[Event]:
        is_open = gauge["alert"] is not None
        if gauges.has_calmed(gauge, is_open and mean < limit * RELEASE, time):
            kind, alert, gauge["alert"] = "overcrowding_end", gauge["alert"], None
        elif mean >= limit and not is_open:
            kind, alert = "overcrowding_start", self.n_alerts
            gauge["alert"], self.n_alerts = alert, alert + 1
        else:
            return []
        density = round(mean * gauge.get("allowance", 1), 2)
        return [{"type": kind, **where, "alert": alert, "density": density}]
