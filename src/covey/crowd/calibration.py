"""From pixels to the floor, by a homography: for feet, for heads and for boxes."""

import warnings
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.crowd import polygons
from covey.errors import DataWarning, InputError

if TYPE_CHECKING:
    from covey.crowd.pose import Pose

# How far above the floor the middle of an adult's head is, and its top.
HEAD_M, STATURE_M = 1.6, 1.7
# Points that span less of the picture than this place the rest of it badly: four on an 80 x 40
# patch, clicked to 2 pixels, misjudge distances by about a fifth.
_LEAST_COVER = 0.08
_GREATEST_MISFIT_M, _FAR_M = 0.5, 50.0
# With fewer pixels than this on a square metre, the heads of a crush run into each other.
_FEWEST_PIXELS = 60
# A camera must look down on heads to tell how far away they are.
_LOWEST_CAMERA_M = 1.85
# The camera's height is asked for when its standard error changes densities by more than this.
_DENSITY_ERROR = 0.12
# A box has lost its feet when it is as wide as an adult, but shorter and squatter than one.
_WIDTHS_M, _SHORTEST_M, _SQUATTEST = (0.28, 1.0), 1.35, 2.2


class Calibration:
    """Fitted to four or more points known both in the `image`, in pixels, and on the `floor`.

    `size` is the picture's width and height, and `height` is the camera's, in metres.
    """

    def __init__(
        self,
        image: Array,
        floor: Array,
        size: Array | None = None,
        height: float | None = None,
        name: str = "calibration",
    ) -> None:
        if len(image) != len(floor) or len(image) < 4:
            raise InputError(
                f"{name}.image and {name}.floor need the same four or more points, "
                f"not {len(image)} and {len(floor)}."
            )
        for key, points in ("image", image), ("floor", floor):
            if _fit(points, points)[1] < 0.01:
                raise InputError(
                    f"{name}.{key} needs four different points with no three nearly in line."
                )
        self.image, self.floor, self.size, self.height, self.name = image, floor, size, height, name
        self.matrix = _fit(image, floor)[0]
        depths = image @ self.matrix[2, :2] + self.matrix[2, 2]
        self.matrix *= np.sign(depths[0])
        self._planes = {0.0: self.matrix}
        if (depths * depths[0] <= 0).any():
            raise InputError(f"{name}.image and {name}.floor must be in the same order.")
        misfit = np.linalg.norm(self.to_floor(image) - floor, axis=1)
        if misfit.max() > _GREATEST_MISFIT_M:
            raise InputError(
                f"{name}: the points do not lie on one floor. Point {misfit.argmax() + 1} is "
                f"{misfit.max():.1f} m from where the others put it."
            )
        self._area = float(np.sqrt(np.linalg.det(np.cov(image.T, bias=True))) * 4)
        self._warned = False
        self.check_cover(image.max(axis=0) if size is None else size)

    def for_size(self, width: float, height: float) -> "Calibration":
        """Return the calibration for pictures of this size, which must show the same view."""
        size = np.array([width, height], float)
        if self.size is not None and (self.size == size).all():
            return self
        scale = np.ones(2) if self.size is None else size / self.size
        is_outside = self.size is None and (self.image > size * 1.25).any()
        if is_outside or abs(scale[0] / scale[1] - 1) > 0.02:
            raise InputError(
                f"The picture is {width:g} x {height:g}, and the calibration is for another size. "
                f"Pick its points on this picture, and give {self.name}.size."
            )
        return Calibration(self.image * scale, self.floor, size, self.height, self.name)

    @cached_property
    def pose(self) -> "Pose":
        from covey.crowd.pose import recover_pose  # SciPy's optimisers are slow to import.

        # Without a size, the points are taken to lie around the middle of the picture.
        size = self.image.max(axis=0) + self.image.min(axis=0).clip(0)
        size = size if self.size is None else self.size
        return recover_pose(np.linalg.inv(self.matrix), self.image, self.floor, size, self.height)

    @property
    def is_too_low(self) -> bool:
        """Tell whether the camera hangs too low to see how far away a head is."""
        return self.pose.height < _LOWEST_CAMERA_M

    @property
    def needs_height(self) -> bool:
        """Tell whether the points alone leave it in doubt where heads are."""
        height, error = self.pose.height, self.pose.height_error
        if self.height is not None or self.is_too_low:
            return self.height is None
        return 2 * HEAD_M * error / (height * (height - HEAD_M)) > _DENSITY_ERROR

    def plane(self, height: float) -> Array:
        """Return the homography from pixels to the level plane at this height above the floor."""
        if height not in self._planes:
            shrink = 1 - height / max(self.pose.height, _LOWEST_CAMERA_M)
            x, y = self.pose.above * (1 - shrink)
            self._planes[height] = [[shrink, 0, x], [0, shrink, y], [0, 0, 1]] @ self.matrix
        return self._planes[height]

    def to_floor(self, pixels: Array, height: float = 0) -> Array:
        """Return the places under things at this height, or NaN at or above the horizon."""
        return _project(self.plane(height), pixels)

    def to_image(self, places: Array, height: float = 0) -> Array:
        """Return pixels, or NaN for a place behind the camera."""
        return _project(np.linalg.inv(self.plane(height)), places)

    def heads_to_floor(self, pixels: Array) -> Array:
        """Return where people stand, from their heads. Those too far away to count get NaN."""
        far_edge = self._far_edge(HEAD_M)
        is_near = pixels @ far_edge[:2] + far_edge[2] >= 0
        return np.where(is_near[:, None], self.to_floor(pixels, HEAD_M), np.nan)

    def anchors_of(self, boxes: Array) -> tuple[Array, Array]:
        """Return the pixel to place each box by, and whether it is its top and not its feet."""
        (left, top, right, bottom), feet = boxes.T, np.empty((len(boxes), 2))
        feet[:, 0], feet[:, 1] = (left + right) / 2, bottom
        # A view from above only shortens a box, so one that is slender in pixels is whole.
        is_cut = bottom - top < 1.1 * _SQUATTEST * (right - left)
        if np.count_nonzero(is_cut):
            tops = np.column_stack([feet[:, 0], top])
            is_cut[is_cut] = self._lack_feet(boxes[is_cut], feet[is_cut], tops[is_cut])
            feet[is_cut] = tops[is_cut]
        return feet, is_cut

    def _lack_feet(self, boxes: Array, feet: Array, tops: Array) -> Array:
        if self.needs_height:
            return np.zeros(len(boxes), bool)
        standing, widths = self.to_floor(feet), boxes[:, 2] - boxes[:, 0]
        # The stature is that of someone who stands at the bottom edge and reaches the top one.
        behind = self.to_floor(tops) - self.pose.above
        with np.errstate(all="ignore"):
            reach = np.hypot(*(standing - self.pose.above).T) / np.hypot(*behind.T)
            statures = self.pose.height * (1 - reach)
            corners = (self.to_floor(boxes[:, side], STATURE_M) for side in ([0, 1], [2, 1]))
            widths_m = np.hypot(*np.subtract(*corners).T)
            # From overhead, a box's top and bottom are not a person's.
            whole = feet[:, 1] - self.to_image(standing, STATURE_M)[:, 1]
            is_cut = (statures < np.minimum(_SHORTEST_M, _SQUATTEST * widths_m)) & (whole > widths)
            return is_cut & (widths_m > _WIDTHS_M[0]) & (widths_m < _WIDTHS_M[1])

    def watched_pixels(self, height: float = HEAD_M, size: Array | None = None) -> Array:
        """Return the polygon of the picture that is near enough to count in. It may be empty."""
        known = self.image.max(axis=0) if self.size is None else self.size
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (known if size is None else size)
        return polygons.clipped(corners.astype(float), self._far_edge(height))

    def view_at(self, height: float, size: Array | None = None) -> Array:
        """Return the polygon of the floor on which things at this height are watched."""
        return self.to_floor(self.watched_pixels(height, size), height)

    @property
    def view(self) -> Array:
        """The polygon of the floor on which heads are watched."""
        return self.view_at(HEAD_M)

    def _far_edge(self, height: float) -> Array:
        # A pixel covers the determinant over the cube of its homogeneous weight, in square metres.
        plane = self.plane(height)
        least = np.cbrt(abs(np.linalg.det(plane)) * _FEWEST_PIXELS)
        # The points were picked where the user means to watch, so the edge lies beyond them all.
        least = min(least, 0.9 * (self.image @ plane[2, :2] + plane[2, 2]).min())
        return plane[2] - [0, 0, least]

    def looks_like_pixels(self, polygon: Array) -> bool:
        """Whether a polygon would fit the picture, and is far from the floor in it."""
        low, high = self.floor.min(axis=0), self.floor.max(axis=0)
        gap = np.maximum(polygon.min(axis=0) - high, low - polygon.max(axis=0)).max()
        fits = polygon.min() >= 0 and polygon.max() <= 2 * self.image.max()
        return bool(fits and gap > max(_FAR_M, 3 * (high - low).max()))

    def check_cover(self, corner: Array) -> None:
        """Warn, once, if the points are a small part of a picture that reaches to `corner`."""
        if not self._warned and self._area < _LEAST_COVER * corner.prod():
            self._warned = True
            message = (
                f"The calibration points cover too little of the view: at most "
                f"{self._area / corner.prod():.0%}. Spread them out, or densities will be off."
            )
            warnings.warn(message, DataWarning, stacklevel=3)


def _project(matrix: Array, points: Array) -> Array:
    mapped = np.array(points, float, order="C")
    _project_in_place(np.ascontiguousarray(matrix), mapped)
    return mapped


@kernel
def _project_in_place(matrix: Array, points: Array) -> None:
    for row in range(len(points)):
        x, y = points[row, 0], points[row, 1]
        weight = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2]
        for axis in range(2):
            value = matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2]
            points[row, axis] = value / weight if weight > 0 else np.nan


def _fit(source: Array, target: Array) -> tuple[Array, float]:
    """The direct linear transform, and how well the points fix it: 0 if they do not."""
    (xy, to_unit), (uv, from_unit) = _normalised(source), _normalised(target)
    blank = np.zeros_like(xy)
    equations = np.block([[xy, blank, -uv[:, :1] * xy], [blank, xy, -uv[:, 1:2] * xy]])
    _, strengths, basis = np.linalg.svd(equations)
    matrix = np.linalg.solve(from_unit, basis[-1].reshape(3, 3) @ to_unit)
    return matrix, strengths[7] / strengths[0]


def _normalised(points: Array) -> tuple[Array, Array]:
    """Homogeneous points around 0 at size 1, which keeps the fit stable, and the map to them."""
    centre = points.mean(axis=0)
    size = np.linalg.norm(points - centre, axis=1).mean() or 1
    matrix = np.array([[1, 0, -centre[0]], [0, 1, -centre[1]], [0, 0, size]]) / size
    return np.column_stack((points, np.ones(len(points)))) @ matrix.T, matrix
