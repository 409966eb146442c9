"""What a detector saw in one frame. Other packages' results are read without importing them."""

import warnings
from typing import Any, Literal

import numpy as np
from msgspec import Struct, structs

from covey.compute.kernel import Array
from covey.crowd.classes import ClassRule, PersonClass
from covey.errors import DataWarning, InputError
from covey.stream.frames import frame_points

Kind = Literal["points", "heads", "boxes"]

# Boxes of two classes, such as Person and Man, that overlap by this much are one person.
_SAME_PERSON_IOU = 0.6
# A detector of both bodies and heads is counted by its heads once they are this many to a body.
_HEADS_TO_A_BODY = 1.5


class Detections(Struct, frozen=True, eq=False):
    """The people in one frame. A row of NaN is something else, and keeps the others' row numbers.

    Attributes
    ----------
    places : array
        (n, 2) for points and heads. (n, 4) for boxes, as left, top, right and bottom.
    ids : array-like of n ids, or None
    kind : {"points", "heads", "boxes"}
        Points are where people stand, in any unit. Heads and boxes are in pixels.
    size : (width, height) of the picture in pixels, or None if that is not known
    doubt : why these detections are unreliable, or None

    Examples
    --------
    >>> import covey
    >>> import numpy as np
    >>> found = covey.Detections(np.array([[40.0, 25.0], [np.nan, np.nan]]), kind="heads")
    >>> found.people().places.tolist()
    [[40.0, 25.0]]
    """

    places: Array
    ids: Any = None
    kind: Kind = "points"
    size: tuple[int, int] | None = None
    doubt: str | None = None

    def people(self) -> "Detections":
        """Return these detections without the rows that are not people."""
        kept = np.isfinite(self.places).all(axis=1)
        ids = None if self.ids is None else np.asarray(self.ids)[kept]
        return structs.replace(self, places=self.places[kept], ids=ids)


def as_detections(given: Any, ids: Any = None, person_class: PersonClass = None) -> Detections:
    """Read positions (n, 2), boxes (n, 4), `supervision.Detections` or an Ultralytics result.

    `ids` replace any that `given` has. `person_class` names or numbers the classes to count.
    """
    if isinstance(given, list) and len(given) == 1 and hasattr(given[0], "boxes"):
        given = given[0]  # Ultralytics returns a list, with a result for each image.
    if isinstance(given, Detections):
        found = _checked(given)
    elif hasattr(given, "boxes"):
        found = _from_ultralytics(given, person_class)
    elif hasattr(given, "xyxy"):
        found = _from_supervision(given, person_class)
    else:
        table = _table(given)
        return Detections(table, _array(ids), "boxes" if table.shape[1] == 4 else "points")
    return found if ids is None else structs.replace(found, ids=_array(ids))


def _checked(found: Detections) -> Detections:
    """Kernels trust shapes, and would be compiled again mid-run for each other kind of array."""
    places, width = found.places, 4 if found.kind == "boxes" else 2
    is_plain = type(places) is np.ndarray and places.dtype == np.float64 and places.flags.carray
    if is_plain and places.shape[1:] == (width,):
        return found
    places = frame_points(_array(places))
    if len(places) and places.shape[1] != width:
        raise InputError(f"Detections of {found.kind} must be (n, {width}), not {places.shape}.")
    return structs.replace(found, places=places.reshape(-1, width))


def people_among(boxes: Array, classes: Array, rule: ClassRule) -> Detections:
    """Keep the boxes that are people, once each, and make the other rows NaN."""
    bodies, heads = np.isin(classes, rule.bodies), np.isin(classes, rule.heads)
    _drop_repeats(boxes, classes, bodies)
    _drop_repeats(boxes, classes, heads)
    # In a crush the bodies are hidden, and only the heads stay in view.
    if not rule.bodies or heads.sum() > _HEADS_TO_A_BODY * bodies.sum():
        middles = (boxes[:, :2] + boxes[:, 2:]) / 2
        return Detections(np.where(heads[:, None], middles, np.nan), None, "heads")
    return Detections(np.where(bodies[:, None], boxes, np.nan), None, "boxes")


def feet_of(boxes: Array) -> Array:
    return np.column_stack(((boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]))


def overlaps(boxes: Array, others: Array) -> Array:
    """Return the intersection over union, broadcast over all but the last axis."""
    low = np.maximum(boxes[..., :2], others[..., :2])
    shared = (np.minimum(boxes[..., 2:], others[..., 2:]) - low).clip(0).prod(axis=-1)
    areas = [(each[..., 2:] - each[..., :2]).prod(axis=-1) for each in (boxes, others)]
    return np.asarray(shared / np.maximum(areas[0] + areas[1] - shared, 1e-9))


def _drop_repeats(boxes: Array, classes: Array, kept: Array) -> None:
    """Clear `kept` for each box that repeats an earlier one under another class."""
    rows = np.flatnonzero(kept)
    if len(np.unique(classes[rows])) < 2:
        return
    for index, row in enumerate(rows):
        if kept[row]:
            later = rows[index + 1 :]
            later = later[classes[later] != classes[row]]
            kept[later[overlaps(boxes[later], boxes[row]) > _SAME_PERSON_IOU]] = False


def _from_ultralytics(result: Any, person_class: PersonClass) -> Detections:
    if result.boxes is None:
        raise InputError("This Ultralytics result has no upright boxes. Use a detection model.")
    boxes, names = _boxes(result.boxes.xyxy), getattr(result, "names", None) or {}
    found = Detections(boxes, None, "boxes")
    if hasattr(result.boxes, "cls"):
        rule = ClassRule.for_model(names, "The detector", person_class)
        found = people_among(boxes, np.asarray(_array(result.boxes.cls)), rule)
    shape = getattr(result, "orig_shape", None)
    size = None if shape is None else (int(shape[1]), int(shape[0]))
    return structs.replace(found, ids=_array(getattr(result.boxes, "id", None)), size=size)


def _from_supervision(given: Any, person_class: PersonClass) -> Detections:
    boxes, ids = (
        _boxes(given.xyxy),
        _array(getattr(given, "tracker_id", getattr(given, "id", None))),
    )
    numbers = _array(getattr(given, "class_id", getattr(given, "cls", None)))
    labels = (data if isinstance(data := getattr(given, "data", {}), dict) else {}).get(
        "class_name"
    )
    return structs.replace(labelled_boxes(boxes, numbers, labels, person_class), ids=ids)


def labelled_boxes(
    boxes: Array, numbers: Array | None, labels: Array | None, person_class: PersonClass
) -> Detections:
    """Pick the people among boxes that each come with a class number, a class name, or both."""
    if not len(boxes) or (numbers is None and labels is None):
        return Detections(boxes, None, "boxes")
    texts = np.asarray(numbers if labels is None else labels).astype(str)
    classes = np.unique(texts, return_inverse=True)[1] if numbers is None else np.asarray(numbers)
    names = dict(zip(classes.astype(int).tolist(), texts.tolist(), strict=True))
    rule = ClassRule.for_frame(names, numbers is not None, person_class)
    if rule.bodies or rule.heads:
        return people_among(boxes, classes, rule)
    doubt = None
    if person_class is None:
        message = f"Detections of class {texts[0]} are not counted. If they are people, name that "
        warnings.warn(f"{message}class as the person class.", DataWarning, stacklevel=7)
        if rule.is_guess:
            doubt = "the detections have unnamed classes, and none is class 0"
    return Detections(np.full_like(boxes, np.nan), None, "boxes", doubt=doubt)


def _table(given: Any) -> Array:
    table = frame_points(_array(given))
    if table.shape[1] not in (2, 4):
        raise InputError(
            f"A frame holds positions (n, 2) or boxes (n, 4) as left, top, right, bottom, "
            f"but its shape is {table.shape}."
        )
    if table.shape[1] == 4 and any(
        np.count_nonzero(table[:, end] < table[:, end - 2]) for end in (2, 3)
    ):
        raise InputError("Boxes must be left, top, right, bottom; not width and height.")
    return table


def _boxes(given: Any) -> Array:
    table = _table(given)
    return table if len(table) else np.empty((0, 4))


def _array(values: Any) -> Any:
    return values.cpu().numpy() if hasattr(values, "cpu") else values
