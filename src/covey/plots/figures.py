"""What all pictures share: a blank figure, and cluster colours."""

from typing import TYPE_CHECKING

import numpy as np

from covey.compute.kernel import Array
from covey.extras import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOISE_COLOUR = (0.72, 0.72, 0.72)


def new_figure(width: float = 8, height: float = 6) -> "Figure":
    """A figure that needs no screen and leaves pyplot's state alone. Sizes are in inches."""
    figures = require("matplotlib.figure", "plot", "A picture")
    return figures.Figure(figsize=(width, height), dpi=130, layout="constrained")


def cluster_colours(labels: Array) -> Array:
    """An RGB row for each label. A label always has the same colour, and noise is grey."""
    hue = (0.58 + labels * 0.381966) % 1  # Steps of the golden angle keep near labels apart.
    value = np.array([0.85, 0.65, 0.95])[labels % 3]
    sector = (hue[:, None] * 6 + [5, 3, 1]) % 6
    colours = value[:, None] * (1 - 0.78 * np.minimum(sector, 4 - sector).clip(0, 1))
    colours[labels < 0] = NOISE_COLOUR
    return colours
