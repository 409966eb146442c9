"""Training crops: scaled, turned, and spoilt as real cameras spoil a picture."""

import cv2
import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from training import drawings, passers_by
from training.network import CELL
from training.photographs import Example

# In a smaller crop, every deep feature sees the padding, and whole pictures then go wrong.
SIDE = 512
CELLS = SIDE // CELL
SHARES = {
    "a": 0.35,
    "b": 0.3,
    "open": 0.1,
    "hats": 0.06,
    "above": 0.03,
    "ceiling": 0.05,
    "empty": 0.09,
    "blank": 0.02,
}
# A drawn scene is replaced after this many crops, on average.
REDRAW = {"open": 15, "hats": 20, "above": 40, "ceiling": 30, "empty": 6}
# Sensor noise, in colour and in grey. Drawing it anew would take longer than the rest of a crop.
_GRAIN = np.random.default_rng(0).standard_normal((2 * SIDE, 2 * SIDE, 3), dtype=np.float32)
GRAINS = _GRAIN, _GRAIN[..., [0, 0, 0]].copy()


class Crops(IterableDataset):
    """An endless supply of (picture, density, sizes, weights of the sizes)."""

    def __init__(self, part_a, part_b, people, seed):
        self.part_a, self.part_b, self.both = part_a, part_b, part_a + part_b
        self.people, self.seed = people, seed

    def __iter__(self):
        self.start(np.random.default_rng([self.seed, get_worker_info().id]))
        while True:
            yield self.crop()

    def start(self, rng):
        self.rng, part_b, people = rng, self.part_b, self.people
        brushes = [drawings.Brush(rng) for _ in range(30)]
        self.makers = {
            "above": lambda: drawings.crowd_from_above(rng, part_b, self.pick(brushes)),
            "ceiling": lambda: passers_by.under_a_wide_lens(
                rng, part_b, people, self.pick(brushes)
            ),
            "empty": lambda: Example(drawings.empty_place(rng, self.both, 0.5), np.empty((0, 3))),
            "open": lambda: passers_by.open_place(rng, self.both, people),
            "hats": lambda: drawings.with_hats(rng, self.pick(self.both), self.pick(brushes)),
        }
        self.drawn = {kind: [] for kind in self.makers}

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def drawing(self, kind):
        pool = self.drawn[kind]
        if len(pool) < 3 or self.rng.random() < 1 / REDRAW[kind]:
            pool.append(self.makers[kind]())
            del pool[:-300]
        return self.pick(pool)

    def crop(self):
        rng = self.rng
        kind = rng.choice(list(SHARES), p=list(SHARES.values()))
        if kind == "blank":
            blank = np.full((SIDE, SIDE, 3), drawings.any_colour(rng) * rng.integers(2), np.uint8)
            return spoil(rng, blank), *targets(np.empty((0, 3)))
        if kind == "open":
            example, harsh = self.drawing(kind), rng.random() < 0.7
            scale, angle = np.exp(rng.uniform(-0.3, 0.3)), rng.normal(0, 6)
        elif kind in ("above", "ceiling", "empty"):
            example, harsh = self.drawing(kind), rng.random() < 0.7
            scale, angle = np.exp(rng.uniform(-0.3, 0.5)), rng.uniform(0, 360)
            angle *= kind != "empty" or rng.random() < 0.5
            harsh &= kind != "empty" or rng.random() < 0.5
        else:
            photographs = {"a": self.part_a, "b": self.part_b}.get(kind)
            example = self.pick(photographs) if photographs else self.drawing(kind)
            harsh = kind == "hats" or rng.random() < 0.45
            widest = (-1.1 if kind == "b" else -0.5, 1.2)
            scale = np.exp(rng.uniform(*widest) if rng.random() < 0.35 else rng.normal(0, 0.22))
            is_turned = harsh and rng.random() < (0.6 if kind == "hats" else 0.25)
            angle = rng.uniform(0, 360) if is_turned else rng.normal(0, 3)
        picture, heads = cut(rng, example, scale, angle)
        return (spoil(rng, picture) if harsh else relight(rng, picture, 0.4)), *targets(heads)


def cut(rng, example, scale, angle):
    picture, heads = example
    extent = np.array(picture.shape[1::-1])
    half = np.minimum(SIDE / 2 / scale, extent / 2)
    centre = rng.uniform(0, extent)
    if len(heads) and rng.random() < 0.3:
        centre = heads[rng.integers(len(heads)), :2] + rng.uniform(-half, half)
    centre = centre.clip(half, extent - half)
    stretch = np.exp(rng.normal(0.02, 0.09))
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    linear = scale * np.array([[cos, -sin], [sin, cos]]) * [rng.choice([-1, 1]) * stretch, 1]
    shift = SIDE / 2 - linear @ centre
    moved = np.column_stack([heads[:, :2] @ linear.T + shift, heads[:, 2] * scale])
    # A crop that shrinks is cut larger and then averaged down, or it would alias.
    larger, method = (1, cv2.INTER_CUBIC) if scale > 0.75 else (2, cv2.INTER_LINEAR)
    matrix = np.column_stack([linear, shift + linear @ [0.5, 0.5]]) * larger - [0, 0, 0.5]
    border = drawings.any_colour(rng).tolist()
    crop = cv2.warpAffine(picture, matrix, (SIDE * larger,) * 2, flags=method, borderValue=border)
    crop = cv2.resize(crop, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    within = ((heads[:, :2] >= 0) & (heads[:, :2] <= extent)).all(axis=1)
    return crop, moved[within & ((moved[:, :2] >= 0) & (moved[:, :2] < SIDE)).all(axis=1)]


def relight(rng, picture, strength):
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.3 * strength))
    gains = np.exp(rng.normal(0, 0.25 * strength) + rng.normal(0, 0.1 * strength, 3))
    table = 255 * (levels * gains + rng.normal(0, 0.04 * strength))
    return cv2.LUT(picture, table.clip(0, 255).astype(np.uint8)[None])


def spoil(rng, picture):
    """Apply some of: odd colours, dim light, haze, blur, sensor noise, overlays, compression."""
    picture = relight(rng, picture, 1.0)
    if rng.random() < 0.12:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    elif rng.random() < 0.1:
        picture = np.ascontiguousarray(picture[..., rng.permutation(3)])
    if rng.random() < 0.3:
        gain = rng.uniform(0.15, 0.7)
        haze = rng.uniform(0, 220 * (1 - gain)) if rng.random() < 0.3 else 0
        picture = cv2.convertScaleAbs(picture, alpha=gain, beta=haze)
    if rng.random() < 0.15:
        small = cv2.resize(picture, None, None, *[rng.uniform(0.35, 0.7)] * 2, cv2.INTER_AREA)
        picture = cv2.resize(small, (SIDE, SIDE))
    elif rng.random() < 0.4:
        picture = cv2.GaussianBlur(
            picture, (0, 0), rng.uniform(0.4, 1.5), None, rng.uniform(0.4, 1.3)
        )
    if rng.random() < 0.3:
        top, left = rng.integers(0, SIDE, 2)
        grain = GRAINS[rng.integers(2)][top : top + SIDE, left : left + SIDE]
        picture = cv2.addWeighted(picture, 1, grain, rng.uniform(1, 9), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.08:
        corners = rng.integers(-60, SIDE + 60, (2, 2))
        cv2.rectangle(picture, *corners, drawings.any_colour(rng).tolist(), int(rng.integers(1, 4)))
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(18, 85))]
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
    return picture


def targets(heads):
    """Spread each head over the cells, more widely for a larger one, whose point is less sure."""
    centres, heads = np.float32((np.arange(CELLS) + 0.5) * CELL), np.float32(heads)
    deviation = np.maximum(0.16 * heads[:, 2:], 2.0)
    x, y = (bell((centres - heads[:, [i]]) / deviation) for i in (0, 1))
    x, y = x / x.sum(axis=1, keepdims=True), y / y.sum(axis=1, keepdims=True)
    density = y.T @ x
    x, y = (axis.reshape(len(heads), CELLS // 2, 2).sum(axis=2) for axis in (x, y))
    weights = y.T @ x
    sizes = (y * np.log(heads[:, 2:])).T @ x / (weights + 1e-9)
    return tuple(np.float32(np.where(a > 1e-6, a, 0)[None]) for a in (density, sizes, weights))


def bell(offsets):
    # The floor keeps the products clear of subnormal numbers, which are very slow.
    return np.exp(-0.5 * np.minimum(offsets**2, 60))
