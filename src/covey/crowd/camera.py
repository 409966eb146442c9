"""One calibrated camera: from its detections to sightings on the floor that it sees."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.crowd.calibration import HEAD_M, STATURE_M, Calibration
from covey.crowd.detections import Detections
from covey.crowd.events import Number, Point
from covey.crowd.fusion import Sightings
from covey.errors import DataWarning
from covey.stream.state import Stateful

# Standard errors: of a box's edge, as a share of its height; of a point, in pixels; of a person's
# height; and of the calibration and the cameras' clocks together.
_BOX_ERROR, _POINT_ERROR_PX, _HEIGHT_ERROR_M, _FLOOR_ERROR_M = 0.03, 2.0, 0.08, 0.08
# Trackers follow people out of the picture by up to this share of it.
_OVERHANG = 0.25
# Figures are unreliable when at least this many people, and this share of them, have no place.
_MANY_LOST, _LOST_SHARE = 5, 0.1


class Placed(NamedTuple):
    places: Array  # By row of the detections. It is NaN for those that have no place.
    heights: Array  # How far above the floor each was seen.
    anchors: Array  # The pixels that they were placed by.
    doubt: str | None


class Camera(Stateful):
    REMEMBERED = "first_size", "size", "reach", "plane_height"
    first_size: Point | None  # A calibration without a size is for the first picture.
    size: Point | None
    reach: Point  # While the size is unknown, the picture goes at least this far.
    plane_height: Number

    def __init__(self, calibration: Calibration) -> None:
        self._given = self.calibration = calibration
        self.first_size = self.size = None
        self.reach, self.plane_height = calibration.image.max(axis=0).tolist(), 0.0
        self._has_asked = False

    def _check(self) -> None:
        self.calibration = self._given
        if self._given.size is None and self.first_size:
            self.calibration = self._given.for_size(*self.first_size)
        self.calibration = self.calibration.for_size(*self.size) if self.size else self.calibration

    @property
    def outlook(self) -> tuple[float, ...] | None:
        """This changes when the view does. It is None while the picture's size is unknown."""
        size = self.calibration.size
        return None if size is None else (*size.tolist(), self.plane_height)

    def view(self) -> Array:
        """Return the polygon of the floor that it watches, or as much of that as is known."""
        reach = np.array(self.reach) if self.calibration.size is None else None
        return self.calibration.view_at(self.plane_height, reach)

    def place(self, found: Detections) -> Placed:
        if found.size and [*found.size] != self.size:
            self.calibration = self.calibration.for_size(*found.size)
            self.size = [float(side) for side in found.size]
            self.first_size = self.first_size or self.size
        calibration, pixels = self.calibration, found.places
        if found.kind == "heads":
            self._ask_for_height()
            self.plane_height, heights = HEAD_M, np.full(len(pixels), HEAD_M)
            anchors, places = pixels, calibration.heads_to_floor(pixels)
        elif found.kind == "boxes":
            anchors, by_top = calibration.anchors_of(pixels)
            places, heights = calibration.to_floor(anchors), by_top * STATURE_M
            if np.count_nonzero(by_top):
                places[by_top] = calibration.to_floor(anchors[by_top], STATURE_M)
        else:
            anchors, places, heights = pixels, calibration.to_floor(pixels), np.zeros(len(pixels))
        width, height = (
            (math.inf, math.inf) if calibration.size is None else calibration.size.tolist()
        )
        n_people, n_lost, is_any_outside, *corner = _sift(
            pixels, anchors, width, height, found.kind == "heads", places
        )
        why = "are outside the calibrated picture" if is_any_outside else "are above the horizon"
        if n_people and max(corner) <= 1.5 and calibration.image.max() > 10:
            places[:], n_lost, why = np.nan, n_people, "are scaled from 0 to 1, and not in pixels"
        elif calibration.size is None:
            calibration.check_cover(np.minimum(corner, 1e6))
            self.reach = np.maximum(self.reach, np.minimum(corner, 1e6)).tolist()
        doubt = found.doubt or doubt_about(n_lost, n_people, why)
        if found.kind == "heads" and calibration.is_too_low:
            doubt = "the camera hangs too low to place people by their heads"
        return Placed(places, heights, anchors, doubt)

    def sightings(self, found: Detections, placed: Placed, places: Array, rows: Array) -> Sightings:
        """Return the `places` of these rows with the errors that the camera's geometry gives."""
        errors = np.full(len(found.places), _POINT_ERROR_PX)
        if found.kind == "boxes":
            errors[:] = _BOX_ERROR * (found.places[:, 3] - found.places[:, 1])
        # Those who are not placed by their feet are all placed at one height.
        calibration, above, rise = self.calibration, [0.0, 0.0], 0.0
        if height := float(placed.heights.max(initial=0)):
            above = calibration.pose.above.tolist()
            rise = _HEIGHT_ERROR_M / max(calibration.pose.height - height, 0.15)
        planes = np.array([calibration.matrix, calibration.plane(height)])
        found_on_floor = Sightings(places, np.empty((len(rows), 3)))
        _propagate_errors(
            planes, rows, placed.heights, placed.anchors, errors, (*above, rise), *found_on_floor
        )
        return found_on_floor

    def _ask_for_height(self) -> None:
        if not self._has_asked and self.calibration.needs_height:
            self._has_asked = True
            message = (
                f"The points of [{self.calibration.name}] do not show how high the camera is, so "
                f"densities may be wrong. It is taken to be {self.calibration.pose.height:.1f} m "
                "above the floor. Measure that, and add it as height."
            )
            warnings.warn(message, DataWarning, stacklevel=2)


def doubt_about(n_lost: int, count: int, why: str) -> str | None:
    is_many = n_lost >= max(_MANY_LOST, _LOST_SHARE * count)
    return f"{n_lost} of {count} people {why}" if is_many else None


@kernel
def _sift(
    pixels: Array, anchors: Array, width: float, height: float, are_heads: bool, places: Array
) -> tuple[int, int, bool, float, float]:
    """Take away the places of points, and of whole boxes, that lie well outside the picture.

    Return the number of people and of those who are lost, whether any is outside, and the greatest
    coordinates of their anchors. A head without a place is only too far away, and is not lost.
    """
    n_people = n_lost = 0
    is_any_outside, right, bottom, last = False, 0.0, 0.0, pixels.shape[1] - 1
    for row in range(len(pixels)):
        is_person = True
        for column in range(pixels.shape[1]):
            is_person &= math.isfinite(pixels[row, column])
        if not is_person:
            continue
        right, bottom = max(right, anchors[row, 0]), max(bottom, anchors[row, 1])
        is_outside = (
            (pixels[row, 0] > (1 + _OVERHANG) * width)
            | (pixels[row, 1] > (1 + _OVERHANG) * height)
            | (pixels[row, last - 1] < -_OVERHANG * width)
            | (pixels[row, last] < -_OVERHANG * height)
        )
        n_people, is_any_outside = n_people + 1, is_any_outside | is_outside
        if is_outside or not (are_heads or math.isfinite(places[row, 0] + places[row, 1])):
            places[row, 0], places[row, 1], n_lost = np.nan, np.nan, n_lost + 1
    return n_people, n_lost, is_any_outside, right, bottom


@kernel
def _propagate_errors(
    planes: Array,
    rows: Array,
    heights: Array,
    pixels: Array,
    errors: Array,
    lean: tuple[float, ...],
    places: Array,
    covariances: Array,
) -> None:
    """Add up the covariances of what moves a place: each axis of its pixel, and its height.

    An error in height moves it away from the place under the camera, which is the first two of
    `lean`, by the third of them for each metre that it is from there.
    """
    for index in range(len(rows)):
        row = rows[index]
        plane, rise = planes[1 if heights[row] > 0 else 0], lean[2] if heights[row] > 0 else 0.0
        weight = plane[2, 0] * pixels[row, 0] + plane[2, 1] * pixels[row, 1] + plane[2, 2]
        x, y = (places[index, 0] - lean[0]) * rise, (places[index, 1] - lean[1]) * rise
        xx, xy, yy = x * x + _FLOOR_ERROR_M**2, x * y, y * y + _FLOOR_ERROR_M**2
        for axis in range(2):
            x = (plane[0, axis] - places[index, 0] * plane[2, axis]) * errors[row] / weight
            y = (plane[1, axis] - places[index, 1] * plane[2, axis]) * errors[row] / weight
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        covariances[index, 0], covariances[index, 1], covariances[index, 2] = xx, xy, yy
