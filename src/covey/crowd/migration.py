"""Brings a monitor's saved state from format 1, with its open alerts and their numbers."""

import math

import msgspec
import numpy as np
from msgspec import Struct

from covey.crowd import pairs, patches, polygons
from covey.crowd.alerts import Alert
from covey.crowd.events import Count, Number, Point
from covey.crowd.site import Site
from covey.crowd.triggers import Trigger
from covey.stream.state import State


class _Gauge(Struct):
    """Format 1 has one of these for each zone, and one for each dense spot."""

    readings: list[Number]
    alert: Count | None
    cells: list[Point] = []
    position: Point | None = None


class _Alerts(Struct):
    zones: dict[str, _Gauge]
    spots: list[_Gauge]
    n_alerts: Count


def from_format_1(old: State, new: State, site: Site) -> State:
    """Fill in `new`, which is the state of a monitor that has seen nothing."""
    new["frame"], new["tracker"] = old["frame"], old["tracker"]
    new["gatherings"] = {"clusters": old["follower"], "groups": _groups(old["groups"])}
    new["placer"] |= {"units": old["units"], "unit_check": old["check"]}
    since = old["stale_since"]
    new["continuity"] |= {"time": old["time"], "is_stale": since is not None}
    new["continuity"]["stale_since"] = None if since == math.inf else since
    new["alarms"]["alerts"] = _alerts(msgspec.convert(old["alerts"], _Alerts), site)
    return new


def _groups(old: State) -> State:
    """Format 1 remembers only the first eight numbers of a pair. It needs no further proof."""
    rows = np.reshape(old["pairs"]["rows"]["data"], (-1, 8))
    rows = np.pad(rows, [(0, 0), (0, pairs.WIDTH - 8)])
    rows[:, -1] = 1
    saved = {"shape": list(rows.shape), "data": rows.ravel().tolist()}
    return old | {"pairs": old["pairs"] | {"rows": saved}}


def _alerts(old: _Alerts, site: Site) -> State:
    middles = {zone.name: polygons.middle(zone.polygon).tolist() for zone in site.zones}
    squares: dict[int, Trigger] = {}
    zones, alerts = {}, {}
    for name, gauge in [*old.zones.items(), *((None, spot) for spot in old.spots)]:
        if (number := gauge.alert) is None:
            continue
        position = gauge.position or middles.get(name or "", [0.0, 0.0])
        peak = max(gauge.readings, default=0.0)
        alerts[number] = Alert(number, None, position, name, peak=peak, told=peak)
        if name is not None:
            zones[name] = Trigger(number)
            continue
        for square in patches.squares_of(np.array([position, *gauge.cells])).tolist():
            squares.setdefault(square, Trigger(number))
        if all(trigger.alert != number for trigger in squares.values()):
            # An earlier spot has all of its squares, but each alert needs one in order to end.
            beside = (square + step for step in patches.steps(20))
            squares[next(each for each in beside if each not in squares)] = Trigger(number)
    saved = {patches.as_saved(square): trigger for square, trigger in squares.items()}
    state = {"squares": saved, "zones": zones, "open": alerts, "n_alerts": old.n_alerts}
    return msgspec.to_builtins(state, str_keys=True)
