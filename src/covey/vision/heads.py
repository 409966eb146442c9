"""The head finder: one point for each person in a picture, however dense the crowd."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from covey.compute.kernel import Array
from covey.errors import InputError
from covey.extras import require
from covey.stream.matching import nearest_rows
from covey.vision.onnx import open_session
from covey.vision.points import points_of

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# The network takes sides that are multiples of its stride, and answers in cells of 4 x 4 pixels.
_STRIDE, _CELL = 32, 4
# Its loss makes it shy of half-hidden heads, and rounding to bytes loses more, so it counts low.
_GAIN = np.float32(1.1)
_MOST_PIXELS = 40_000_000
# Near heads are found in a copy of the picture that is shrunk by this much, and so on down to this
# side. A copy takes over for the heads that are this many pixels wide in it.
_SHRINK, _SMALLEST_SIDE, _LEAST_WIDTH = 3, 96, 12.0
# Widths are estimates, so the larger picture keeps heads of up to this many times that size.
_OVERLAP = 1.2
# A point within this share of a near head's width from it is that same head.
_SAME_HEAD = 0.8


def find_heads(picture: ArrayLike) -> Array:
    """Find the people in a picture by their heads. It counts people, and identifies no one.

    Parameters
    ----------
    picture : array of uint8, of shape (height, width, 3)
        In RGB order. A grey picture may have no third axis.

    Returns
    -------
    heads : array of shape (n, 2)
        The x and y of each head, in pixels from the top left corner.
    """
    rgb = _checked(picture)
    return np.minimum(_at_all_scales(rgb)[0], np.subtract(rgb.shape[1::-1], 0.5))


def _at_all_scales(rgb: Array) -> tuple[Array, Array]:
    """Return the heads and their widths, each from the scale at which it is best seen."""
    heads, widths = _look(rgb)
    if min(rgb.shape[:2]) < _SHRINK * _SMALLEST_SIDE:
        return heads, widths
    near, near_widths = (each * _SHRINK for each in _at_all_scales(_shrunk(rgb)))
    is_near = near_widths >= _SHRINK * _LEAST_WIDTH
    near, near_widths = near[is_near], near_widths[is_near]
    is_kept = widths < _OVERLAP * _SHRINK * _LEAST_WIDTH
    if len(near) and len(heads):
        rows, gaps = nearest_rows(near, heads, 1)
        is_kept &= gaps[:, 0] > _SAME_HEAD * near_widths[rows[:, 0]]
    return np.concatenate([heads[is_kept], near]), np.concatenate([widths[is_kept], near_widths])


def _shrunk(rgb: Array) -> Array:
    cv2 = require("cv2", "video", "Finding people in pictures")
    return cv2.resize(rgb, None, fx=1 / _SHRINK, fy=1 / _SHRINK, interpolation=cv2.INTER_AREA)


def _checked(picture: ArrayLike) -> Array:
    rgb = np.asarray(picture)
    rgb = np.dstack([rgb] * 3) if rgb.ndim == 2 else rgb
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] not in (3, 4) or not rgb.size:
        raise InputError(
            "A picture must be RGB bytes: uint8 of shape (height, width, 3), "
            f"not {rgb.dtype} of shape {rgb.shape}."
        )
    if rgb.shape[0] * rgb.shape[1] > _MOST_PIXELS:
        raise InputError(
            f"The picture is {rgb.shape[1]} x {rgb.shape[0]}, and the limit is "
            f"{_MOST_PIXELS:,} pixels."
        )
    return rgb[..., :3]


@functools.cache
def _network() -> "InferenceSession":
    return open_session(Path(__file__).with_name("heads.onnx"))


def _look(rgb: Array) -> tuple[Array, Array]:
    """Return the heads that the network finds at this scale, and their widths, in pixels."""
    padding = [(0, -side % _STRIDE) for side in rgb.shape[:2]] + [(0, 0)]
    expected, widths = _network().run(None, {"picture": np.pad(rgb, padding)})
    rows, columns = (-(-side // _CELL) for side in rgb.shape[:2])
    cells = points_of(expected[:rows, :columns] * _GAIN)
    # The map of widths has half as many cells each way.
    return cells * _CELL, widths[*(cells[:, ::-1] // 2).astype(int).T]
