"""The alert rule. It reads densities, and never cluster labels.

Every square metre and every zone has the same trigger, and nothing else decides whether it fires.
An alert is a connected patch of triggered floor. A trigger that fires takes the number of the alert
that it touches, or a new one, so numbering can neither delay nor suppress anything.
"""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import filterfalse
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from covey.compute.kernel import Array, kernel
from covey.crowd import patches, polygons
from covey.crowd.density import Field
from covey.crowd.events import Count, Number, Point
from covey.crowd.site import Zone
from covey.crowd.triggers import RELEASE, Trigger
from covey.stream.state import State, Stateful

# Squares touch when they are this near. A part left this far from the rest is another crush.
_TOUCHING_M, _APART_M = 2, 5
# After an alert has eased by this much for this long, a new rise is news again.
_EASED, _EASED_S = 1.5, 30.0
# The field reaches half a metre beyond the people, so a zone that allows more does too.
_AROUND = 0.5 * np.array([[x, y] for x in (0, -1, 1) for y in (0, -1, 1)])


class Densities(NamedTuple):
    """The means of the last second."""

    field: Field
    around: Callable[[Point], float]  # Measures a place that is too thin to be in the field.
    by_zone: dict[str, float]
    # Only what is seen can be calm. None stands for all of the floor.
    seen: Callable[[Array], Array] | None
    unseen_zones: frozenset[str]


class Alert(Struct):
    number: Count
    start: Number | None  # A state of format 1 does not have it.
    position: Point
    zone: str | None
    density: Number | None = None  # None while it is not seen.
    peak: Number = 0.0
    told: Number | None = None  # The density that was last made known.
    eased_since: Number | None = None
    watched: Number = 0.0  # In seconds.


class Extent(NamedTuple):
    """The triggers of an alert."""

    squares: list[int]
    corners: list[list[int]]  # Of those squares.
    zones: list[str]


class Change(NamedTuple):
    kind: Literal["start", "worse", "end"]
    alert: Alert


class Alerts(Stateful):
    """Applies the rule with one set of limits: those for alerts, or those for early warnings."""

    REMEMBERED = "squares", "zones", "open", "n_alerts"
    squares: dict[int, Trigger]
    zones: dict[str, Trigger]
    open: dict[int, Alert]

    def __init__(self, limit: float, zones: Sequence[Zone], zone_limits: Sequence[float]) -> None:
        self._limit = limit
        self._limits = {zone.name: own for zone, own in zip(zones, zone_limits, strict=True)}
        smallest_first = sorted(zones, key=lambda zone: polygons.area(zone.polygon))
        self._outlines = {zone.name: zone.polygon for zone in smallest_first}
        self._polygons = polygons.Polygons(list(self._outlines.values()))
        self._names = [*self._outlines, None]
        self._place_limits = np.maximum(
            [*(self._limits[n] for n in self._outlines), limit], float(limit)
        )
        self._zone_at = functools.lru_cache(256)(
            functools.partial(_zone_at, self._polygons, self._names)
        )
        self._is_uniform = bool((self._place_limits == limit).all())
        self.squares, self.zones, self.open, self.n_alerts = {}, {}, {}, 0
        self._extents: dict[int, Extent] | None = None  # It is cleared when a trigger changes.
        self._calming: set[int] = (
            set()
        )  # The squares that may have been calm since they were dense.

    def _dump(self) -> State:
        state = super()._dump()
        saved = (str(patches.as_saved(square)) for square in self.squares)
        return state | {"squares": dict(zip(saved, state["squares"].values(), strict=True))}

    def _load(self, state: State) -> None:
        super()._load(state)
        self.squares = {patches.from_saved(square): each for square, each in self.squares.items()}
        self._extents, self._calming = None, set(self.squares)

    def _check(self) -> None:
        numbers = {trigger.alert for trigger in (*self.squares.values(), *self.zones.values())}
        if numbers != self.open.keys() or any(n != alert.number for n, alert in self.open.items()):
            raise ValueError("the open alerts do not match their triggers")

    def least_density(self, by_zone: dict[str, float]) -> float:
        """Return the density under which the field is of no interest now."""
        limits = self._limits
        full = [limits[name] for name, mean in by_zone.items() if mean >= RELEASE * limits[name]]
        return RELEASE * min([self._limit, *full])

    def update(self, now: Densities, time: float, watched: float) -> list[Change]:
        """Fire and release the triggers. `watched` is the seconds seen since the last update."""
        field = now.field
        fired = [name for name, mean in now.by_zone.items() if mean >= self._limits[name]]
        if not (self.open or fired or field.peak >= self._limit):
            return []
        for alert in self.open.values():
            alert.watched += watched if alert.density is not None else 0
        rows, over = self._dense_squares(field)
        unseen = self._unseen_squares(now)
        if self._release(rows, unseen, now, time):
            self._part(over, time)
        had_squares = self._with_squares()
        self._fire_squares(over, rows, had_squares, time)
        for name in fired:
            self._fire_zone(name, time)
        self._read(rows, unseen, now)
        return self._changes(had_squares, time)

    def interrupt(self) -> None:
        """Note that frames have stopped."""
        for trigger in *self.squares.values(), *self.zones.values():
            trigger.interrupt()
        for alert in self.open.values():
            alert.density = None

    def extents(self) -> dict[int, Extent]:
        """Return the triggered squares and zones of each open alert. Nobody may change them."""
        if self._extents is None:
            found = self._extents = {number: Extent([], [], []) for number in self.open}
            corners = patches.corners_of(self.squares).tolist() if self.squares else []
            for (square, trigger), corner in zip(self.squares.items(), corners, strict=True):
                found[trigger.alert].squares.append(square)
                found[trigger.alert].corners.append(corner)
            for name, trigger in self.zones.items():
                found[trigger.alert].zones.append(name)
        return self._extents

    def _with_squares(self) -> set[int]:
        return {number for number, extent in self.extents().items() if extent.squares}

    def _dense_squares(self, field: Field) -> tuple[dict[int, int], list[int]]:
        """Return the field's row for each square that is not calm, and those over their limit.

        Both go from the densest down.
        """
        squares, limits = patches.squares_of(field.places), self._limits_at(field)
        order, lists = (
            _densest_first(squares, field.densities),
            np.empty((3, len(squares)), np.int64),
        )
        n_dense, n_over = _sort_out(squares, field.densities, limits, order, lists)
        dense, rows, over = lists[:, :n_dense].tolist()
        return dict(zip(dense, rows, strict=True)), over[:n_over]

    def _limits_at(self, field: Field) -> Array:
        """Return the site's limit, or that of the smallest zone around a place if it is higher."""
        if self._is_uniform:
            return self._place_limits[-1:].repeat(len(field.places))
        around = self._polygons.first_around((field.places + _AROUND[:, None]).reshape(-1, 2))
        around = around.reshape(len(_AROUND), -1)
        limits = self._place_limits[around]
        return np.where(around[0] >= 0, limits[0], limits.max(axis=0))

    def _unseen_squares(self, now: Densities) -> set[int]:
        if now.seen is None or not self.squares:
            return set()
        is_seen = now.seen(patches.corners_of(self.squares) + 0.5).tolist()
        return {square for square, seen in zip(self.squares, is_seen, strict=True) if not seen}

    def _release(
        self, dense: dict[int, int], unseen: set[int], now: Densities, time: float
    ) -> bool:
        """Release the triggers that have calmed, and tell whether a square was among them."""
        for name, trigger in list(self.zones.items()):
            is_low = now.by_zone.get(name, 0) < RELEASE * self._limits.get(name, math.inf)
            if trigger.is_released(is_low and name not in now.unseen_zones, time):
                del self.zones[name]
                self._extents = None
        calm, triggers = set(filterfalse(dense.__contains__, self.squares)) - unseen, self.squares
        # A trigger that was not calm before, and is not now, has nothing to note.
        released = [
            square
            for square in calm | self._calming
            if triggers[square].is_released(square in calm, time)
        ]
        self._calming = calm.difference(released)
        for square in released:
            del self.squares[square]
            self._extents = None
        return bool(released)

    def _part(self, over: list[int], time: float) -> None:
        """Give a new number to each crush that has come apart from the densest of its alert."""
        seeds: dict[int, list[int]] = {}
        for square in filter(self.squares.__contains__, over):
            seeds.setdefault(self.squares[square].alert, []).append(square)
        extents = self.extents()
        for number, own_seeds in seeds.items():
            own = set(extents[number].squares)
            if len(patches.patches(own_seeds, own, 1)) > 1:  # This first test is the cheaper.
                for patch in patches.patches(own_seeds, own, _APART_M)[1:]:
                    new = self._start(time)
                    for square in patch:
                        self.squares[square].alert = new

    def _fire_squares(
        self, over: list[int], dense: dict[int, int], had_squares: set[int], time: float
    ) -> None:
        if not (new := list(filterfalse(self.squares.__contains__, over))):
            return
        self._extents = None
        for square in new:
            for step in patches.steps(_TOUCHING_M):
                if neighbour := self.squares.get(square + step):
                    self.squares[square] = Trigger(neighbour.alert)
                    break
        if not (apart := {square: None for square in new if square not in self.squares}):
            return
        # Floor that is nearly at its limit connects too, so a crush that begins twice is one alert.
        with_squares = set(had_squares)
        for patch in patches.patches(apart, dense.keys() | self.squares.keys(), _TOUCHING_M):
            number = next((self.squares[s].alert for s in patch if s in self.squares), None)
            if number is None:
                number = self._alert_of_zone_at(patch, with_squares)
            number = self._start(time) if number is None else number
            with_squares.add(number)
            self.squares |= {square: Trigger(number) for square in patch if square in apart}

    def _alert_of_zone_at(self, patch: list[int], taken: set[int]) -> int | None:
        """Find a triggered zone under a patch. One alert must not stand for two crushes in it."""
        for name, trigger in self.zones.items():
            if trigger.alert not in taken and self._touch(name, patch).any():
                return trigger.alert
        return None

    def _fire_zone(self, name: str, time: float) -> None:
        if name not in self.zones:
            squares = list(self.squares)
            numbers = [
                self.squares[squares[i]].alert for i in self._touch(name, squares).nonzero()[0]
            ]
            corners = self._outlines[name]
            numbers = numbers or [
                trigger.alert
                for other, trigger in self.zones.items()
                if other in self._outlines and polygons.overlap(corners, self._outlines[other])
            ]
            self.zones[name] = Trigger(min(numbers) if numbers else self._start(time))
            self._extents = None

    def _touch(self, name: str, squares: list[int]) -> Array:
        """Tell which squares lie in a zone or right beside it."""
        if name not in self._outlines:
            return np.zeros(len(squares), bool)
        points = patches.corners_of(squares) + 0.5 + 1.5 * _AROUND[:, None]
        found = polygons.inside(self._outlines[name], points.reshape(-1, 2))
        return np.logical_or.reduce(found.reshape(len(_AROUND), -1))

    def _start(self, time: float) -> int:
        self.open[self.n_alerts] = Alert(self.n_alerts, time, [], None)
        self.n_alerts, self._extents = self.n_alerts + 1, None
        return self.n_alerts - 1

    def _read(self, dense: dict[int, int], unseen: set[int], now: Densities) -> None:
        """Bring the density and the place of each open alert up to date."""
        field, densest = now.field, dict[int, int]()
        for square, row in dense.items():
            if trigger := self.squares.get(square):
                densest.setdefault(trigger.alert, row)
                if len(densest) == len(self.open):
                    break
        hidden = {self.squares[square].alert for square in unseen if square in self.squares}
        hidden |= {self.zones[name].alert for name in now.unseen_zones & self.zones.keys()}
        for number, alert in self.open.items():
            zones = {n: now.by_zone.get(n, 0.0) for n, t in self.zones.items() if t.alert == number}
            density = max(zones.values(), default=0.0)
            if number in densest:
                density = max(density, field.densities.item(densest[number]))
                alert.position = field.places[densest[number]].tolist()
                alert.zone = self._zone_at(*alert.position)
            elif density or not alert.position:
                self._place_in_zone(alert, max(zones, key=zones.__getitem__), field)
            is_unknown = number in hidden and number not in densest and alert.told is not None
            if not (zones or is_unknown or number in densest):
                density = now.around(alert.position)
            alert.density = None if is_unknown else density
            alert.peak = max(alert.peak, density)

    def _place_in_zone(self, alert: Alert, name: str, field: Field) -> None:
        outline, alert.zone = self._outlines[name], name
        if (within := polygons.inside(outline, field.places)).any():
            places, densities = field.places[within], field.densities[within]
            alert.position = places[
                _densest_first(patches.squares_of(places), densities)[0]
            ].tolist()
        elif not alert.position:
            alert.position = polygons.middle(outline).tolist()

    def _changes(self, had_squares: set[int], time: float) -> list[Change]:
        has_squares = self._with_squares()
        triggered = has_squares | {trigger.alert for trigger in self.zones.values()}
        changes = []
        for number, alert in list(self.open.items()):
            if number not in triggered:
                changes.append(Change("end", self.open.pop(number)))
                self._extents = None
            elif alert.density is None:
                continue
            elif alert.told is None:
                alert.told = alert.density
                changes.append(Change("start", alert))
            elif number in has_squares - had_squares and alert.told < self._limit:
                alert.told = alert.density  # A zone with a low limit now holds a crush.
                changes.append(Change("worse", alert))
            elif alert.density >= alert.told + 1:
                alert.told += math.floor(alert.density - alert.told)
                changes.append(Change("worse", alert))
            elif alert.density > alert.told - _EASED:
                alert.eased_since = None
            elif alert.eased_since is None:
                alert.eased_since = time
            elif time - alert.eased_since >= _EASED_S:
                alert.told, alert.eased_since = alert.told - 1, None
        # Starts go first, so that a crush which moves on is never without an alert.
        return sorted(changes, key=lambda change: change.kind == "end")


@kernel
def _sort_out(
    squares: Array, densities: Array, limits: Array, order: Array, lists: Array
) -> tuple[int, int]:
    n_dense = n_over = 0
    for rank in range(len(order)):
        row = order[rank]
        lists[0, n_dense], lists[1, n_dense], lists[2, n_over] = squares[row], row, squares[row]
        n_dense += densities[row] / limits[row] >= RELEASE
        n_over += densities[row] / limits[row] >= 1
    return n_dense, n_over


def _zone_at(zones: polygons.Polygons, names: list[str | None], x: float, y: float) -> str | None:
    return names[zones.first_around(np.array([[x, y]]))[0]]


def _densest_first(squares: Array, densities: Array) -> Array:
    """Ties go by place, since the order of a field depends on the frames that came before."""
    return np.lexsort((squares, -densities))
