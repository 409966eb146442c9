"""Which floor, zones and lines are in view, given the cameras that are seeing."""

import math
from collections.abc import Sequence

import numpy as np

from covey.compute.kernel import Array
from covey.crowd import polygons
from covey.crowd.density import DensityField
from covey.crowd.floor import Floor
from covey.crowd.site import Site

# A zone or line counts as seen while it has lost less than this share of its view.
_LOST_SHARE = 0.05


class Coverage:
    """`views` are those of the cameras that are seeing, and `lost` those of the others.

    Without either, the whole floor is seen. If the views are not `whole`, they are only as much as
    is known of each, and their edges are not the floor's.
    """

    def __init__(
        self, site: Site, views: Sequence[Array], lost: Sequence[Array], whole: bool
    ) -> None:
        self._views, self._lost = views, lost
        floor = Floor(site.walkable, site.obstacles, views if whole else ())
        self.field = DensityField(floor)
        # A zone that no camera reaches has no area in view.
        areas = [floor.area_in(z.polygon) if whole else z.area for z in site.zones]
        self.unseen_zones = frozenset(
            zone.name
            for zone, area in zip(site.zones, areas, strict=True)
            if not area or (lost and self._is_lost(polygons.samples(zone.polygon, 400)))
        )
        # By zone: the square metres that its density is taken over, and the most it may hold.
        self.areas = [area or zone.area for zone, area in zip(site.zones, areas, strict=True)]
        self.capacities = [
            min(zone.max_density * area, zone.max_count or math.inf)
            for zone, area in zip(site.zones, self.areas, strict=True)
        ]
        self.unseen_lines = frozenset(
            line.name
            for line in site.lines
            if lost and self._is_lost(np.linspace(line.points[0], line.points[1], 40))
        )

    def sees(self, places: Array) -> Array:
        """Tell which places have not gone out of sight with a camera."""
        if not self._lost:
            return np.ones(len(places), bool)
        # Someone at the very edge of a view is half in it, so a square metre must be well inside.
        corners = places + 0.5 * np.array([[[-1, -1]], [[-1, 1]], [[1, -1]], [[1, 1]]])
        seen = polygons.inside_any(self._views, corners.reshape(-1, 2))
        return np.logical_and.reduce(seen.reshape(4, -1))

    def _is_lost(self, points: Array) -> bool:
        seen = polygons.inside_any(self._views, points)
        lost = ~seen & polygons.inside_any(self._lost, points)
        return bool(not seen.any() or lost.sum() > _LOST_SHARE * (seen | lost).sum())
