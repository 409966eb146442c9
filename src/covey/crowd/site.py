"""A site file: the camera's calibration and the zones to watch."""

import bisect
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.compute.kernel import Array
from covey.crowd import polygons
from covey.crowd.calibration import Calibration
from covey.errors import InputError
from covey.methods import checks
from covey.settings import list_of, read_settings, table_of

# People per square metre. UK event guidance treats more than this as unstable.
USUAL_MAX_DENSITY = 4.0
# Fruin's levels of service: the square feet per person below which B, C, D, E and F begin.
_SQUARE_FEET = {
    "walkway": (35, 25, 15, 10, 5),
    "stairs": (20, 15, 10, 7, 4),
    "queue": (13, 10, 7, 3, 2),
}
_LEVELS = {kind: [0.3048**-2 / each for each in feet] for kind, feet in _SQUARE_FEET.items()}
_MOST_CORNERS, _MOST_ZONES, _FARTHEST = 2000, 1000, 1e9


@dataclass(frozen=True)
class Zone:
    name: str
    polygon: Array
    area: float
    kind: str
    max_density: float
    voronoi: bool

    def level(self, density: float) -> str:
        """Fruin's level of service, from A (free) to F (jammed)."""
        return "ABCDEF"[bisect.bisect(_LEVELS[self.kind], density)]


@dataclass(frozen=True)
class Site:
    """Where a monitor looks. `Site.load` reads one from TOML; docs/crowds.md lists the keys."""

    zones: tuple[Zone, ...] = ()
    calibration: Calibration | None = None
    max_density: float = USUAL_MAX_DENSITY
    walkable: Array | None = None
    obstacles: tuple[Array, ...] = ()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        def build(settings: dict[str, Any]) -> Any:
            if not settings:
                raise InputError("it is empty. Give it a [[zone]] or a [calibration].")
            return cls.from_dict(settings)

        return read_settings(path, build)

    def outline(self) -> dict[str, Any]:
        """What a map of it needs, as plain data."""
        zones = {
            zone.name: {
                "polygon": zone.polygon.tolist(),
                "kind": zone.kind,
                "max_density": _finite(zone.max_density),
            }
            for zone in self.zones
        }
        walls = [each.tolist() for each in (self.walkable, *self.obstacles) if each is not None]
        return {"max_density": _finite(self.max_density), "zones": zones, "walls": walls}

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        """A site from a mapping with the keys of a site file."""
        optional = "zone", "calibration", "max_density", "walkable", "obstacles"
        top = table_of(settings, "the site", (), optional)
        limit = _limit(top, "max_density", USUAL_MAX_DENSITY)
        listed = list_of(top.get("zone", []), "zone", "written [[zone]]")
        if len(listed) > _MOST_ZONES:
            raise InputError(f"There are {len(listed):,} zones, and the limit is {_MOST_ZONES:,}.")
        zones = tuple(_zone(zone, number, limit) for number, zone in enumerate(listed, 1))
        names = [zone.name for zone in zones]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"zone.name {twice[0]!r} is used twice.")
        if "walkable" not in top and any(zone.voronoi for zone in zones):
            raise InputError('density = "voronoi" needs walkable, the outline of the floor.')
        calibration = None
        if "calibration" in top:
            table = table_of(top["calibration"], "calibration", ("image", "floor"), ("size",))
            size = _points([table["size"]], "calibration.size")[0] if "size" in table else None
            image, floor = (_points(table[key], f"calibration.{key}") for key in ("image", "floor"))
            calibration = Calibration(image, floor, size)
            for zone in zones:
                if calibration.looks_like_pixels(zone.polygon):
                    raise InputError(
                        f"polygon of zone {zone.name!r} lies far from the calibrated floor, and "
                        "looks like pixels. With a calibration, give it in metres."
                    )
        walkable = _polygon(top["walkable"], "walkable") if "walkable" in top else None
        obstacles = list_of(top.get("obstacles", []), "obstacles", "of polygons")
        return cls(
            zones, calibration, limit, walkable, tuple(_polygon(o, "obstacles") for o in obstacles)
        )


def _finite(limit: float) -> float | None:
    return limit if limit < np.inf else None


def _zone(settings: Any, number: int, limit: float) -> Zone:
    table = table_of(
        settings, f"zone {number}", ("name", "polygon"), ("kind", "max_density", "density")
    )
    name = table["name"]
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"name of zone {number} must be text in quotes, not {name!r}.")

    def choice(key: str, *choices: str) -> str:
        value = str(table.get(key, choices[0])).strip().lower()
        return checks.one_of(f"{key} of zone {name!r}", value, choices)

    polygon = _polygon(table["polygon"], f"polygon of zone {name!r}")
    limit = _limit(table, f"max_density of zone {name!r}", limit)
    voronoi = choice("density", "count", "voronoi") == "voronoi"
    return Zone(
        name, polygon, polygons.area(polygon), choice("kind", *_SQUARE_FEET), limit, voronoi
    )


def _limit(table: dict[str, Any], name: str, default: float) -> float:
    return checks.positive_number(name, table.get("max_density", default))


def _points(value: Any, name: str) -> Array:
    try:
        points = np.asarray(value)
    except ValueError:
        points = np.empty(0)
    if (
        points.shape[1:] != (2,)
        or points.dtype.kind not in "iuf"
        or not (np.abs(points) < _FARTHEST).all()
    ):
        raise InputError(f"{name} must be points of two numbers each, as in [[0, 0], [2, 0], ...].")
    if len(points) > _MOST_CORNERS:
        raise InputError(f"{name} has {len(points):,} points, and the limit is {_MOST_CORNERS:,}.")
    return points.astype(np.float64, "C")


def _polygon(value: Any, name: str) -> Array:
    polygon = _points(value, name)
    if polygons.crosses_itself(polygon):
        raise InputError(f"{name} crosses itself. List its corners in order around it.")
    if polygons.area(polygon) <= 1e-9 * np.ptp(polygon, axis=0).max() ** 2:
        raise InputError(
            f"{name} has no area. It needs three or more corners that are not in line."
        )
    return polygon
