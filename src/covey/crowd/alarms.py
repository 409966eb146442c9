"""Alerts, early warnings and zones over capacity, as the events and records of a report."""

import math

from covey.crowd.alerts import Alert, Alerts, Change, Densities
from covey.crowd.events import (
    Event,
    Number,
    OverCapacityEnd,
    OverCapacityStart,
    OvercrowdingEnd,
    OvercrowdingStart,
    OvercrowdingWorse,
    WarningEnd,
    WarningStart,
)
from covey.crowd.report import OpenAlert, OpenWarning
from covey.crowd.site import Site
from covey.crowd.triggers import Trigger
from covey.stream.state import Stateful

# A count is less noisy than a density, so its trigger is released nearer to its limit.
_COUNT_RELEASE = 0.95


class Alarms(Stateful):
    REMEMBERED = "alerts", "warnings", "over_capacity"
    over_capacity: dict[str, tuple[Trigger, Number]]  # By zone, with the time of its start.

    def __init__(self, site: Site) -> None:
        zones = site.zones
        self.alerts = Alerts(site.max_density, zones, [zone.max_density for zone in zones])
        self.warnings = Alerts(site.warn_density, zones, [zone.warn_density for zone in zones])
        self._max_counts = {z.name: z.max_count for z in zones if z.max_count is not None}
        self.over_capacity = {}

    def least_density(self, by_zone: dict[str, float]) -> float:
        return min(self.alerts.least_density(by_zone), self.warnings.least_density(by_zone))

    def judge_densities(self, now: Densities, time: float, watched: float) -> list[Event]:
        warnings = self.warnings.update(now, time, watched)
        events = [_warning_event(each) for each in warnings if each.kind != "worse"]
        return events + [
            _alert_event(each, time) for each in self.alerts.update(now, time, watched)
        ]

    def judge_counts(
        self, means: dict[str, float], unseen: frozenset[str], time: float
    ) -> list[Event]:
        events: list[Event] = []
        for name, most in self._max_counts.items():
            if round(means[name]) > most and name not in self.over_capacity:
                self.over_capacity[name] = Trigger(0), time
                events.append(OverCapacityStart(name, round(means[name]), most))
        for name, (trigger, _) in list(self.over_capacity.items()):
            count = round(means.get(name, 0))
            most = self._max_counts.get(name, count)  # The site may have lost the limit.
            is_calm = count <= math.ceil(_COUNT_RELEASE * most) and name not in unseen
            if trigger.is_released(is_calm, time):
                del self.over_capacity[name]
                events.append(OverCapacityEnd(name, count, most))
        return events

    def interrupt(self) -> None:
        self.alerts.interrupt()
        self.warnings.interrupt()
        for trigger, _ in self.over_capacity.values():
            trigger.interrupt()

    def open_alerts(self) -> list[OpenAlert]:
        found = []
        for number, (_, corners, zones) in self.alerts.extents().items():
            alert = self.alerts.open[number]
            density = None if alert.density is None else round(alert.density, 2)
            place, peak = _position(alert), round(alert.peak, 2)
            found.append(
                OpenAlert(number, alert.zone, place, density, peak, alert.start, corners, zones)
            )
        return found

    def open_warnings(self) -> list[OpenWarning]:
        dense, full = self.warnings.open.values(), self.over_capacity.items()
        return [
            *(OpenWarning("density", w.number, w.zone, _position(w), w.start) for w in dense),
            *(OpenWarning("count", None, name, None, start) for name, (_, start) in full),
        ]


def _position(alert: Alert) -> list[float]:
    return [round(value, 2) for value in alert.position]


def _alert_event(change: Change, time: float) -> Event:
    alert = change.alert
    fields = alert.zone, alert.number, round(alert.density or 0, 2), _position(alert), alert.start
    if change.kind != "end":
        return (OvercrowdingStart if change.kind == "start" else OvercrowdingWorse)(*fields)
    if alert.start is None:  # It began in a state of format 1, which does not say when.
        return OvercrowdingEnd(*fields, round(alert.peak, 2), None, None)
    unseen = round(max(time - alert.start - alert.watched, 0), 3)
    return OvercrowdingEnd(*fields, round(alert.peak, 2), round(alert.watched, 3), unseen)


def _warning_event(change: Change) -> Event:
    warning = change.alert
    density, start = round(warning.density or 0, 2), warning.start or 0
    fields = warning.zone, warning.number, density, _position(warning), start
    if change.kind == "start":
        return WarningStart(*fields)
    return WarningEnd(*fields, round(warning.peak, 2), round(warning.watched, 3))
