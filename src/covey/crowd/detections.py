"""What detectors give, as plain arrays. Their packages are recognised by shape, never imported."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np

from covey.compute.kernel import Array
from covey.errors import DataWarning, InputError
from covey.stream.frames import frame_points

_PERSON = re.compile(r"(?i)person|people|pedestrian|human|head|^\d*$")
_WHOLE_PERSON = re.compile(r"(?i)persons?|people|pedestrians?|humans?")


class Detections(NamedTuple):
    places: Array  # (n, 2); NaN for anything that is not a person
    ids: Any
    are_boxes: bool


def as_detections(given: Any, ids: Any) -> Detections:
    """From positions (n, 2), boxes (n, 4), `supervision.Detections` or an Ultralytics result."""
    if isinstance(given, list) and len(given) == 1 and hasattr(given[0], "boxes"):
        given = given[0]  # Ultralytics returns a list, with a result for each image.
    kinds, own_ids = None, None
    if hasattr(given, "boxes"):
        names, given = getattr(given, "names", {}), given.boxes
        own_ids = getattr(given, "id", None)
        if "person" in [str(name).lower() for name in names.values()]:
            kinds = [names[int(kind)] for kind in _array(given.cls)]
    elif hasattr(given, "xyxy"):
        own_ids = getattr(given, "tracker_id", None)
        kinds = getattr(given, "data", {}).get("class_name")
    table = frame_points(_array(getattr(given, "xyxy", given)))
    if table.shape[1] not in (2, 4):
        raise InputError(
            f"A frame holds positions (n, 2) or boxes (n, 4) as left, top, right, bottom, "
            f"but its shape is {table.shape}."
        )
    are_boxes = table.shape[1] == 4
    if are_boxes:
        if (table[:, 2:] < table[:, :2]).any():
            raise InputError("Boxes must be left, top, right, bottom; not width and height.")
        table = feet_of(table)
    if kinds is not None and len(table):
        others = [not _PERSON.search(str(kind)) for kind in kinds]
        table[others] = np.nan
        if all(others):
            message = (
                f"Detections of class {kinds[0]} are not counted. If they are people, pass xyxy."
            )
            warnings.warn(message, DataWarning, stacklevel=3)
    return Detections(table, _array(own_ids if ids is None else ids), are_boxes)


def feet_of(boxes: Array) -> Array:
    return np.column_stack(((boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]))


def person_classes(names: dict[int, str], model: str) -> list[int]:
    """Which of a model's classes are people. A lone class is, whatever its name."""
    people = [int(n) for n, name in names.items() if _WHOLE_PERSON.fullmatch(str(name))]
    if not people and len(names) != 1:
        listed = ", ".join(map(str, list(names.values())[:8]))
        raise InputError(f"The detector {model} has no class for a person. It has: {listed}.")
    return people or list(map(int, names))


def _array(values: Any) -> Any:
    return values.cpu().numpy() if hasattr(values, "cpu") else values
