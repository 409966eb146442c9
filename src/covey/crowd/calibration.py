"""From pixels to the floor, by a homography."""

import warnings

import numpy as np

from covey.compute.kernel import Array
from covey.errors import DataWarning, InputError

# Points that span less of the picture than this place the rest of it badly: four on an 80 x 40
# patch, clicked to 2 pixels, misjudge distances by about a fifth.
_LEAST_COVER = 0.08
_GREATEST_MISFIT_M, _FAR_M = 0.5, 50.0


class Calibration:
    """Fitted to four or more points known both in the `image`, in pixels, and on the `floor`."""

    def __init__(self, image: Array, floor: Array, size: Array | None = None) -> None:
        if len(image) != len(floor) or len(image) < 4:
            raise InputError(
                f"calibration.image and calibration.floor need the same four or more points, "
                f"not {len(image)} and {len(floor)}."
            )
        for name, points in ("image", image), ("floor", floor):
            if _fit(points, points)[1] < 0.01:
                raise InputError(
                    f"calibration.{name} needs four different points with no three nearly in line."
                )
        self.image, self.floor, self._size = image, floor, size
        self.matrix = _fit(image, floor)[0]
        depths = image @ self.matrix[2, :2] + self.matrix[2, 2]
        self.matrix *= np.sign(depths[0])
        if (depths * depths[0] <= 0).any():
            raise InputError("calibration.image and calibration.floor must be in the same order.")
        misfit = np.linalg.norm(self.to_floor(image) - floor, axis=1)
        if misfit.max() > _GREATEST_MISFIT_M:
            raise InputError(
                f"calibration: the points do not lie on one floor. Point {misfit.argmax() + 1} is "
                f"{misfit.max():.1f} m from where the others put it."
            )
        self._area = float(np.sqrt(np.linalg.det(np.cov(image.T, bias=True))) * 4)
        self._warned = False
        self.check_cover(image.max(axis=0) if size is None else size)

    def to_floor(self, pixels: Array) -> Array:
        """Metres on the floor, or NaN for a pixel at or above the horizon."""
        return _project(self.matrix, pixels)

    def to_image(self, places: Array) -> Array:
        """Pixels, or NaN for a place behind the camera."""
        return _project(np.linalg.inv(self.matrix), places)

    def check_picture(self, width: int, height: int) -> None:
        """Points picked at another resolution would put everyone in the wrong place."""
        size = np.array([width, height])
        fits = (
            (self.image <= size * 1.25).all() if self._size is None else (self._size == size).all()
        )
        if not fits:
            raise InputError(
                f"The picture is {width} x {height}, and the calibration is for another size. "
                "Pick its points on this picture, and give calibration.size."
            )
        self.check_cover(size)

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
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return mapped[:, :2] / np.where(mapped[:, 2:] > 0, mapped[:, 2:], np.nan)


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
