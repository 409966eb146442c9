"""From the detections of one source or of several cameras to people on one floor."""

import warnings
from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from covey.compute.kernel import Array, kernel
from covey.crowd import polygons
from covey.crowd.camera import Camera, doubt_about
from covey.crowd.detections import Detections, feet_of
from covey.crowd.events import Number
from covey.crowd.fusion import Sightings, fuse
from covey.crowd.site import Site
from covey.crowd.units import METRES_PER_UNIT, UnitCheck
from covey.crowd.window import WINDOW_S
from covey.errors import DataWarning, InputError, UnitsWarning
from covey.methods import checks
from covey.stream.state import State, Stateful

FARTHEST_M = 1e9
# The one camera of a [calibration] has this name.
ONLY_CAMERA = "camera"


class Scene(NamedTuple):
    """The people of one moment."""

    places: Array
    units: Literal["m", "px"]
    rows: Array | None  # Their rows in the detections, unless cameras were fused.
    n_people: int  # With those who have no place.
    doubt: str | None
    absent: frozenset[str] = frozenset()  # The cameras that are not seeing.
    # The people whom only those cameras saw, less than a window ago. Without them, a camera that
    # misses every other moment would halve the mean density in its view.
    lingering: Array = np.empty((0, 2))
    covariances: Array | None = None  # The errors of the places, if cameras were fused.


class _Cameras(Stateful):
    def __init__(self, site: Site) -> None:
        calibrations = {ONLY_CAMERA: site.calibration} if site.calibration else site.cameras
        self.by_name = {name: Camera(each) for name, each in calibrations.items()}

    def _dump(self) -> State:
        return {name: camera._dump() for name, camera in self.by_name.items()}

    def _load(self, state: State) -> None:
        for name in self.by_name.keys() & state:  # The site may have gained or lost cameras.
            self.by_name[name]._load(state[name])


class _LastSightings(Stateful):
    def __init__(self) -> None:
        self.by_camera: dict[str, tuple[float, Sightings]] = {}

    def _dump(self) -> State:
        return {name: [t, np.hstack(each).tolist()] for name, (t, each) in self.by_camera.items()}

    def _load(self, state: State) -> None:
        self.by_camera = {}
        saved = msgspec.convert(state, dict[str, tuple[Number, list[list[Number]]]])
        for name, (time, rows) in saved.items():
            table = np.reshape(rows, (-1, 5))
            self.by_camera[name] = time, Sightings(table[:, :2].copy(), table[:, 2:].copy())


class Placer(Stateful):
    REMEMBERED = "units", "unit_check", "cameras", "last_sightings"
    units: Literal["m", "cm", "mm", "px"] | None

    def __init__(self, site: Site) -> None:
        self.cameras, self.unit_check = _Cameras(site), UnitCheck()
        self.last_sightings = _LastSightings()
        self.units = "px" if self.cameras.by_name else None
        self._has_told = False

    def views(self, absent: frozenset[str] = frozenset()) -> dict[str, Array]:
        """Return the floor that each camera watches, or as much of that as is known."""
        cameras = self.cameras.by_name.items() if self.units == "px" else ()
        return {name: camera.view() for name, camera in cameras if name not in absent}

    def outlooks(self) -> list[tuple[float, ...] | None]:
        cameras = self.cameras.by_name.values() if self.units == "px" else ()
        return [camera.outlook for camera in cameras]

    def one_source(self, found: Detections, time: float) -> Scene:
        if self.units is None and found.kind != "points":
            self.units = "px"
        cameras = self.cameras.by_name
        if self.units == "px" and len(cameras) > 1:
            raise InputError(
                f"The site has the cameras {', '.join(cameras)}. Say which one each set of "
                "detections is from, or give positions in metres with their units."
            )
        if self.units == "px" and cameras:
            placed = next(iter(cameras.values())).place(found)
            places, rows = _in_range(placed.places)
            return Scene(places, "m", rows, _count(found, rows), placed.doubt)
        places = feet_of(found.places) if found.kind == "boxes" else found.places
        if self.units is None and (fault := self.unit_check.observe(places, time)):
            warnings.warn(f'{fault} Pass units="cm", "mm", "px" or "m".', UnitsWarning, 4)
        scale = METRES_PER_UNIT[self.units or "m"]
        if scale is None and not self._has_told:
            self._has_told = True
            message = "Positions are pixels and the site has no calibration, so alerts are off."
            warnings.warn(f"{message} Densities are null.", DataWarning, stacklevel=4)
        places, rows = _in_range(places, scale or 1.0)
        count = _count(found, rows)
        doubt = found.doubt or doubt_about(count - len(rows), count, "are impossibly far away")
        return Scene(places, "m" if scale else "px", rows, count, doubt)

    def several_cameras(self, by_camera: Mapping[str, Detections], time: float) -> Scene:
        cameras, seen, n_unplaced, doubts = self.cameras.by_name, {}, 0, []
        for name in by_camera.keys() - cameras.keys():
            raise InputError(f"The site has no [camera.{name}]. It has: {', '.join(cameras)}.")
        self.units = "px"
        for name in filter(by_camera.__contains__, cameras):
            found = by_camera[name]
            placed = cameras[name].place(found)
            places, rows = _in_range(placed.places)
            seen[name] = cameras[name].sightings(found, placed, places, rows)
            # Another camera may have lost the same people, so these are not added up.
            n_unplaced = max(n_unplaced, _count(found, rows) - len(rows))
            if placed.doubt:
                doubts.append(f"{name}: {placed.doubt}")
        places, covariances = fuse(list(seen.values()))
        absent = frozenset(cameras.keys() - seen.keys())
        lingering = self._lingering(absent, time)
        self.last_sightings.by_camera |= {name: (time, each) for name, each in seen.items()}
        doubt = "; ".join(doubts) or None
        n_people = len(places) + n_unplaced
        return Scene(places, "m", None, n_people, doubt, absent, lingering, covariances)

    def _lingering(self, absent: frozenset[str], time: float) -> Array:
        last = self.last_sightings.by_camera
        lost = (last[name] for name in sorted(absent & last.keys()))
        places = fuse([sightings for seen, sightings in lost if time - seen < WINDOW_S]).places
        if not len(places):
            return places
        return places[~polygons.inside_any(list(self.views(absent).values()), places)]


def _in_range(places: Array, scale: float = 1.0) -> tuple[Array, Array]:
    """Return the scaled places that are finite and not impossibly far away, and their rows."""
    kept, rows = np.empty((len(places), 2)), np.empty(len(places), np.int64)
    count = _keep_near(places, scale, kept, rows)
    return (kept, rows) if count == len(places) else (kept[:count], rows[:count])


@kernel
def _keep_near(places: Array, scale: float, kept: Array, rows: Array) -> int:
    count = 0
    for row in range(len(places)):
        x, y = places[row, 0] * scale, places[row, 1] * scale
        if abs(x) < FARTHEST_M and abs(y) < FARTHEST_M:
            kept[count, 0], kept[count, 1], rows[count] = x, y, row
            count += 1
    return count


def _count(found: Detections, placed_rows: Array) -> int:
    """Count the people who were detected, whether or not they have a place."""
    if len(placed_rows) == len(found.places):
        return len(placed_rows)
    return int(np.count_nonzero(checks.finite_rows(found.places)))
