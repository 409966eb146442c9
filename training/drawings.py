"""Drawn scenes for what the photographs lack: views from above, hats, and places with nobody."""

import cv2
import numpy as np

from training.photographs import Example

SIDE = 512
SKINS = np.array([[235, 195, 170], [215, 165, 135], [170, 120, 90], [105, 70, 50]])
HAIRS = np.array([[20, 18, 18], [35, 28, 25], [75, 50, 35], [170, 135, 90], [170, 170, 170]])


def any_colour(rng):
    """Return a grey, a dull or a bright colour."""
    saturation = rng.choice([0.05, 0.35, 1.0]) * rng.uniform(0.6, 1)
    hsv = np.float32([[[rng.uniform(0, 360), saturation, rng.uniform(0.08, 1)]]])
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0] * 255


def hat_colour(rng):
    hsv = np.float32([[[rng.uniform(0, 360), rng.uniform(0.5, 1), rng.uniform(0.6, 1.1)]]])
    return (
        cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0] * 255 if rng.random() < 0.6 else any_colour(rng)
    )


def noise(rng, side, grain):
    coarse = rng.standard_normal((side // grain + 2,) * 2).astype(np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


class Brush:
    """Paints shaded, wrinkled ellipsoids, under one light."""

    def __init__(self, rng):
        self.rng = rng
        self.light = rng.uniform(-0.5, 0.5, 2) * rng.random()
        self.roundness, self.blur = rng.uniform(0, 0.45), rng.uniform(1, 2.5)
        self.wrinkles = [noise(rng, 512, grain) + noise(rng, 512, 2) / 2 for grain in (4, 9, 16)]

    def paint(self, canvas, centre, radii, angle, colour, roughness=0.15):
        reach = min(max(radii) * 1.25 + 2, 250)
        left, top = np.maximum(centre - reach, 0).astype(int)
        right, bottom = np.minimum(centre + reach + 1, canvas.shape[1::-1]).astype(int)
        if right <= left or bottom <= top:
            return
        x = np.arange(left, right, dtype=np.float32)[None] + np.float32(0.5 - centre[0])
        y = np.arange(top, bottom, dtype=np.float32)[:, None] + np.float32(0.5 - centre[1])
        cos, sin = np.cos(angle), np.sin(angle)
        row, column = self.rng.integers(0, 512 - np.array([bottom - top, right - left]) + 1)
        wrinkles = self.wrinkles[self.rng.integers(3)][row:, column:][: len(y), : x.shape[1]]
        radius = np.hypot((x * cos + y * sin) / radii[0], (y * cos - x * sin) / radii[1])
        radius += wrinkles * (roughness * 0.25)
        turn = np.arctan2(y, x) * self.rng.integers(2, 5) + self.rng.uniform(0, 7)
        radius *= 1 + self.rng.uniform(0, 0.12) * np.sin(turn)
        cover = np.clip((1 - radius) * min(radii) / self.blur + 0.5, 0, 1)[..., None]
        shade = 1.05 + self.roundness * (np.sqrt(np.maximum(1 - radius**2, 0)) - 1)
        shade += roughness * wrinkles * (0.3 + 1.5 * self.roundness)
        shade += (x * self.light[0] + y * self.light[1]) * (0.5 / max(radii))
        patch = canvas[top:bottom, left:right]
        patch[:] = np.clip(patch + cover * (shade[..., None] * colour - patch), 0, 255)

    def limb(self, canvas, start, end, radius, colour):
        along = end - start
        radii = (np.hypot(*along) / 2 + radius * 0.8, radius)
        self.paint(canvas, (start + end) / 2, radii, np.arctan2(along[1], along[0]), colour, 0.2)


def empty_place(rng, photographs, clutter=0.05):
    """Draw a floor with things on it: tiles, railings, boxes, lamps, round things and text.

    `clutter` is the chance of a ground so busy that people on it would be hard to see.
    """
    canvas = np.zeros((SIDE, SIDE, 3), np.float32) + any_colour(rng) * 0.4 + rng.uniform(10, 130)
    for grain in (2, 8, 40, 150):
        canvas += noise(rng, SIDE, grain)[..., None] * rng.exponential(4)
    canvas = canvas.clip(0, 255).astype(np.uint8)
    is_cluttered = rng.random() < clutter
    grounds = ["leaves", "marble", "rubble"] if is_cluttered else ["plain", "patch", "collage"]
    kind = rng.choice(grounds)
    if kind in ("patch", "collage", "rubble"):
        canvas = unpeopled_patch(rng, photographs, canvas)
    for _ in range(rng.integers(2, 9) if kind == "collage" else 0):
        outline = np.zeros((SIDE, SIDE), np.uint8)
        corners = rng.uniform(0, SIDE, 2) + rng.normal(0, rng.choice([12, 40, 200]), (5, 2))
        cv2.fillPoly(outline, [cv2.convexHull(np.int32(corners))], 1)
        cv2.copyTo(unpeopled_patch(rng, photographs, canvas), outline, canvas)
    if kind == "leaves":
        scatter_leaves(rng, canvas)
    if kind == "rubble":
        scatter_rubble(rng, canvas, photographs)
    if kind == "marble":
        canvas = marble(rng)
    for _ in range(int(rng.choice([0, 3, 12, 40, 150]))):
        draw_thing(rng, canvas)
    for _ in range(int(rng.choice([0, 4, 12]))):
        draw_furniture(rng, canvas, rng.uniform(35, 150))
    if is_cluttered and rng.random() < 0.35:  # Repeat a piece, as on wallpaper or rows of seats.
        piece = cv2.resize(canvas[:150, :150], rng.integers(16, 110, 2), None, 0, 0, cv2.INTER_AREA)
        canvas = cv2.copyMakeBorder(piece, 0, SIDE, 0, SIDE, cv2.BORDER_WRAP)[:SIDE, :SIDE].copy()
    corners = np.float32([[0, 0], [SIDE, 0], [SIDE, SIDE], [0, SIDE]])
    tilt = cv2.getPerspectiveTransform(corners, corners + np.float32(rng.normal(0, 40, (4, 2))))
    return cv2.warpPerspective(canvas, tilt, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)


def unpeopled_patch(rng, photographs, otherwise):
    """Tile a part of a photograph with no head in it or above it, where a body would show."""
    for _ in range(60):
        picture, heads = photographs[rng.integers(len(photographs))]
        side = rng.integers(70, min(340, *picture.shape[:2]))
        top, left = rng.integers(0, np.array(picture.shape[:2]) - side + 1)
        x, y, size = heads.T
        beside = (x > left - 2 * size) & (x < left + side + 2 * size)
        if not (beside & (y > top - 7 * size) & (y < top + side + size)).any():
            patch = np.rot90(
                picture[top : top + side, left : left + side], rng.choice([0, 0, 1, 2])
            )
            tile = int(min(side * np.exp(rng.uniform(-1.1, 1.2)), SIDE))
            patch = cv2.resize(patch, (tile, tile), interpolation=cv2.INTER_AREA)
            return cv2.copyMakeBorder(patch, 0, SIDE - tile, 0, SIDE - tile, cv2.BORDER_REFLECT)
    return otherwise


def marble(rng):
    """Colour and shade rough noise. It stands for stone, cloth, water and land from the air."""
    roughness, grains = rng.uniform(-0.2, 0.7), 2 ** np.arange(rng.integers(1, 4), 8)
    levels, shade = (sum(noise(rng, SIDE, g) * g**roughness for g in grains.tolist()) for _ in "ab")
    palette = np.uint8([[any_colour(rng) for _ in range(rng.integers(2, 9))]])
    table = cv2.resize(palette, (256, 1), interpolation=int(rng.integers(2)))[0]
    colours = table[cv2.normalize(levels, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)]
    return (colours * (1 + 0.25 * shade / shade.std())[..., None]).clip(0, 255).astype(np.uint8)


def scatter_leaves(rng, canvas):
    """Heap up small shapes of a few colours. They stand for foliage, gravel and goods."""
    count, smallest = rng.choice([300, 1500, 4000]), rng.uniform(1.5, 6)
    palette = np.array([any_colour(rng) for _ in range(rng.integers(1, 6))])
    colours = palette[rng.integers(len(palette), size=count)] * rng.uniform(0.3, 1.3, (count, 1))
    radii = smallest * rng.uniform(0.005, 1, (count, 1, 1)) ** -0.5
    corners = rng.uniform(0, SIDE, (count, 1, 2)) + radii * rng.normal(0, 0.8, (count, 6, 2))
    for outline, colour in zip(np.int32(corners), colours.tolist(), strict=True):
        cv2.fillConvexPoly(canvas, cv2.convexHull(outline), colour, cv2.LINE_AA)


def scatter_rubble(rng, canvas, photographs):
    """Heap up scraps of unpeopled places. They stand for far towns, shelves and machinery."""
    sources = [unpeopled_patch(rng, photographs, canvas) for _ in range(4)]
    shrink = rng.uniform(0.25, 1)
    sources = [cv2.resize(each, None, None, shrink, shrink, cv2.INTER_AREA) for each in sources]
    usual, flat = rng.uniform(3, 14), rng.uniform(0.4, 1.2)
    count = int(min(rng.uniform(0.1, 1.5) * (SIDE / usual) ** 2, 6000))
    sizes = np.int32(usual * np.exp(rng.normal(0, 0.4, (count, 2))) * [flat, 1]).clip(2, 60)
    starts = np.int32(rng.random((count, 2)) * (len(sources[0]) - sizes))
    places = np.int32(rng.random((count, 2)) * (SIDE - sizes))
    for n, (height, width, top, left, y, x) in enumerate(
        np.hstack([sizes, starts, places]).tolist()
    ):
        canvas[y : y + height, x : x + width] = sources[n % 4][top:, left:][:height, :width]
    cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.4, 1), canvas)


def draw_thing(rng, canvas):
    colour, place = any_colour(rng).tolist(), rng.integers(0, SIDE, 2)
    size, thickness = int(np.exp(rng.uniform(1.2, 4.6))), int(rng.choice([1, 1, 2, 3, 5]))
    kind = rng.integers(7)
    if kind == 0:
        along, step = rng.normal(0, 2 * size, 2), rng.normal(0, 12, 2)
        for start in place + np.arange(rng.integers(1, 14))[:, None] * step:
            cv2.line(canvas, np.int32(start), np.int32(start + along), colour, thickness, 16)
    elif kind == 1:
        corners = np.int32(place + rng.normal(0, size, (rng.integers(3, 6), 2)))
        cv2.fillPoly(canvas, [cv2.convexHull(corners)], colour, cv2.LINE_AA)
    elif kind == 2:
        far = place + rng.integers(-2 * size, 2 * size, 2)
        cv2.rectangle(canvas, place, far, colour, int(rng.choice([-1, thickness])))
    elif kind == 3:
        text = "".join(map(chr, rng.integers(48, 123, rng.integers(2, 14))))
        cv2.putText(canvas, text, place, int(rng.integers(5)), size / 40 + 0.3, colour, thickness)
    elif kind == 4:
        axes = (size // 2, int(size * rng.uniform(0.2, 0.6)))
        outline = int(rng.choice([-1, -1, thickness]))
        cv2.ellipse(canvas, place, axes, rng.uniform(0, 180), 0, 360, colour, outline, cv2.LINE_AA)
    elif kind == 5:
        steps = np.arange(rng.integers(2, 9)) * (size // 3 + 5)
        for x, y in place + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2):
            cv2.rectangle(canvas, (x, y), (x + size // 5 + 1, y + size // 5 + 1), colour, -1)
    else:
        x, y = np.exp(-(((np.arange(SIDE) - place[:, None]) / (size / 2 + 2)) ** 2))
        glow = np.uint8(np.outer(y, x) * rng.uniform(60, 255))
        cv2.add(canvas, cv2.merge([glow] * 3), canvas)


def draw_furniture(rng, canvas, tall):
    """Draw something upright that is as `tall` as a person: a post, a tripod, a cone or a bin."""
    colour = (any_colour(rng) * rng.choice([0.15, 0.4, 1])).tolist()
    top, height = rng.uniform(0, SIDE, 2), tall * rng.uniform(0.25, 1.4)
    foot, thickness = top + height * np.array([rng.normal(0, 0.05), 1]), int(1 + tall / 70)
    if rng.random() < 0.6:
        fork = top + (foot - top) * rng.uniform(0.1, 0.6)
        ends = foot + rng.normal(0, [height / 4, height / 15], (rng.choice([1, 3]), 2))
        for end in top, *ends:
            cv2.line(canvas, np.int32(fork), np.int32(end), colour, thickness, cv2.LINE_AA)
        corners = top + rng.normal(0, tall * rng.uniform(0.02, 0.08), (5, 2))
    else:
        across = np.array([[-1, 0], [1, 0]]) * tall * rng.uniform(0.04, 0.25)
        corners = np.vstack([top + across * rng.uniform(0.1, 1.2), foot + across])
    cv2.fillPoly(canvas, [cv2.convexHull(np.int32(corners))], colour, cv2.LINE_AA)


def standing_places(rng, half_width):
    """Scatter people over a square of floor, in metres: anything from a few to a crush."""
    spacing = rng.choice([0.36, 0.42, 0.5, 0.7, 1.2])
    steps = np.arange(-half_width, half_width, spacing)
    x, y = np.meshgrid(steps, steps)
    x[::2] += spacing / 2
    places = np.column_stack([x.ravel(), y.ravel()]) + rng.normal(0, spacing / 6, (x.size, 2))
    waves = np.sin(places @ rng.normal(0, 2 / half_width, (2, 3)) + rng.uniform(0, 7, 3)).sum(1)
    places = places[(waves > rng.uniform(-1.5, 1)) | (rng.random(len(places)) < 0.04)]
    return places[rng.random(len(places)) < rng.uniform(0.7, 1)]


def body_parts(rng, place, facing, hat, winter):
    """List a person's parts as (start, end, radius, colour) in metres, with the head last."""
    height, build = rng.normal(1.62, 0.08), rng.uniform(0.85, 1.25)
    ahead = np.array([np.cos(facing), np.sin(facing), 0])
    aside = np.array([-ahead[1], ahead[0], 0])

    def at(up, forward=0.0, sideways=0.0):
        return np.array([*place, up * height]) + forward * ahead + sideways * build * aside

    coat = any_colour(rng) * (rng.uniform(0.1, 0.5) if rng.random() < winter else 1)
    trousers, stride = any_colour(rng) * 0.4, rng.normal(0, 0.15)
    skin = SKINS[rng.choice(4, p=[0.4, 0.3, 0.2, 0.1])] * rng.uniform(0.7, 1.05)
    hair = HAIRS[rng.choice(5, p=[0.35, 0.25, 0.2, 0.12, 0.08])] if hat is None else hat
    parts = []
    for side in (-1, 1):
        elbow = at(0.66, rng.normal(0.03, 0.07), 0.25 * side)
        hand = at(rng.uniform(0.5, 0.8), rng.uniform(0, 0.3), rng.uniform(0.05, 0.27) * side)
        parts += [
            (at(0.03, stride * side, 0.1 * side), at(0.55, 0, 0.09 * side), 0.085, trousers),
            (at(0.84, 0, 0.19 * side), elbow, 0.065, coat),
            (elbow, hand, 0.05, coat if rng.random() < winter else skin),
            (hand, hand, 0.04, skin),
            (at(0.57, 0, 0.06 * side), at(0.8, 0, 0.07 * side), 0.14 * build, coat),
        ]
    parts.append((at(0.85, 0, -0.15), at(0.85, 0, 0.15), 0.11 * build, coat))
    if rng.random() < 0.4:
        colour = any_colour(rng) if rng.random() < 0.5 else coat * 1.3
        up = rng.choice([0.75, 0.9])
        parts.append((at(up, -0.13, -0.07), at(up, -0.13, 0.07), rng.uniform(0.07, 0.12), colour))
    lean = rng.normal(0.03, 0.03)
    peak = 0.11 if hat is not None and rng.random() < 0.25 else 0.01
    return [
        *parts,
        (at(0.96, lean + 0.035), at(0.99, lean + 0.035), 0.074, skin),
        (at(1.015, lean - 0.035), at(1.02, lean + 0.01), rng.uniform(0.08, 0.1), hair),
        (at(1.02, lean), at(1.02, lean + peak), 0.06, hair),
    ]


def crowd_from_above(rng, photographs, brush) -> Example:
    """Draw a crowd through a camera that looks straight down, or down at a slant."""
    canvas = empty_place(rng, photographs).astype(np.float32)
    distance, tilt = np.exp(rng.uniform(0.9, 2.6)), rng.choice([0, 0.3, 0.9]) * rng.random()
    pixels_per_metre = np.exp(rng.uniform(np.log(40), np.log(240)))
    cos, sin = np.cos(tilt), np.sin(tilt)
    rotation = np.array([[1, 0, 0], [0, -cos, -sin], [0, sin, -cos]])

    def project(point):
        x, y, depth = rotation @ (point - [0, 0, 1.6]) + [0, 0, distance]
        scale = pixels_per_metre * distance / max(depth, 0.8)
        return np.array([x, y]) * scale + SIDE / 2, scale, depth

    uniform_hat = hat_colour(rng) if rng.random() < 0.35 else None
    facing, spread, winter = rng.uniform(0, 7), rng.choice([0.4, 3]), rng.random()
    parts, heads = [], []
    for place in standing_places(rng, SIDE / pixels_per_metre * 0.6 + 0.3):
        hat = any_colour(rng) if uniform_hat is None and rng.random() < 0.2 else uniform_hat
        person = body_parts(rng, place, rng.normal(facing, spread), hat, winter)
        centre, scale, _ = project((person[-3][1] + person[-2][0] + person[-2][1]) / 3)
        if np.abs(centre - SIDE / 2).max() < SIDE / 2 + scale:
            heads.append([*centre, 0.22 * scale])
            parts += person
            foot, scale, _ = project(np.array([*place, 0]))
            shadow = canvas[tuple(np.int32(foot[::-1]).clip(0, SIDE - 1))] * 0.6
            brush.paint(canvas, foot, (0.3 * scale, 0.25 * scale), 0, shadow)
    seen = [(project(start), project(end), radius, colour) for start, end, radius, colour in parts]
    for start, end, radius, colour in sorted(seen, key=lambda part: -part[0][2] - part[1][2]):
        brush.limb(canvas, start[0], end[0], radius * (start[1] + end[1]) / 2, colour)
    return Example(canvas.astype(np.uint8), np.array(heads).reshape(-1, 3))


def with_hats(rng, example, brush) -> Example:
    """Put hats on the people of a photograph: all of one colour, as at a match, or mixed."""
    picture, colour, alike = example.picture.copy(), hat_colour(rng), rng.random() < 0.6
    for x, y, size in example.heads[example.heads[:, 2] > 6]:
        if rng.random() < 0.9:
            centre = np.array([x, y - size * rng.uniform(0, 0.25)])
            radii = size * rng.uniform([0.36, 0.28], [0.55, 0.5])
            hat = colour if alike else hat_colour(rng)
            brush.paint(picture, centre, radii, rng.normal(0, 0.3), hat, 0.08)
    return Example(picture, example.heads)
