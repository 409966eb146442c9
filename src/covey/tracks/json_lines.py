"""People as JSON Lines: an object for each frame, or for each sighting."""

import json
import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec
import numpy as np

from covey.compute.kernel import Array
from covey.crowd.classes import PersonClass
from covey.crowd.detections import Detections, as_detections, labelled_boxes
from covey.errors import InputError
from covey.stream.ids import as_ids
from covey.tables.opening import Input
from covey.tracks.clocks import as_seconds
from covey.tracks.frame import Frame, Skipped

Record = dict[str, Any]

# Undecodable bytes are read as this character, so that they spoil only their own line.
UNDECODABLE = "\ufffd"
_PLACE_KEYS = {"boxes": 4, "heads": 2, "points": 2, "positions": 2}


def lines_of(opened: Input) -> Iterator[str | Skipped]:
    """Yield each line as soon as it ends. The items of one JSON array count as lines."""
    opened.text.reconfigure(errors="replace")
    if opened.is_json and b"[" in opened.head.partition(b"{")[0]:
        try:
            yield from map(json.dumps, json.load(opened.text))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{opened.name} is not valid JSON: {error}.") from None
    while True:
        try:
            if not (text := opened.line()):
                return
            yield text
        except InputError as error:  # The line is too long.
            yield Skipped(str(error))


class JsonFrames:
    def __init__(
        self, name: str, fps: float | None, confidence: float | None, person_class: PersonClass
    ) -> None:
        self._name, self._fps = name, fps
        self._confidence, self._person_class = confidence, person_class
        self._count = 0

    def read(self, lines: Iterable[str | Skipped]) -> Iterator[Frame | Skipped]:
        """Yield a whole frame when its line ends, and sightings when the next frame begins."""
        held: list[Frame] = []
        held_moment = None
        for line, text in enumerate(lines, 1):
            if isinstance(text, Skipped):
                yield text
                continue
            if not text.strip():
                continue
            place = f"{self._name}, line {line}"
            try:
                record = _parse(text)
                moment = record.get("frame", record.get("time")) if "x" in record else None
                frame = self._frame(record)
            except _NotJsonError as error:
                yield Skipped(f"{place} {error}")
                continue
            except KeyError as error:
                yield Skipped(f"{place}: the key {error} is missing.")
                continue
            except (TypeError, ValueError, OverflowError) as error:
                yield Skipped(f"{place}: {str(error).rstrip('.')}.")
                continue
            if held and moment != held_moment:
                yield self._numbered(_together(held))
                held = []
            held_moment = moment
            if moment is None:
                yield self._numbered(frame)
            else:
                held.append(frame)
        if held:
            yield self._numbered(_together(held))

    def _numbered(self, frame: Frame) -> Frame:
        """Give a frame that has no number of its own the count of those before it."""
        count, self._count = self._count, self._count + 1
        if frame.number is not None:
            return frame
        by_rate = self._fps and frame.time is None
        return frame._replace(number=count, time=count / self._fps if by_rate else frame.time)

    def _frame(self, record: Record) -> Frame:
        number: Any = int(_number(record, "frame")) if "frame" in record else None
        time = _time(record) if "time" in record else None
        if self._fps and number is not None:
            time = number / self._fps
        if "x" in record:
            if number is None and time is None:
                raise KeyError("time")
            place = np.array([[record["x"], record["y"]]], np.float64).reshape(1, 2)
            return Frame(number, time, place, _id_list([record.get("id")]), None)
        key = next((key for key in _PLACE_KEYS if key in record), "positions")
        places = _places(record, key)
        ids = _ids(record.get("ids"), len(places), key)
        found = self._people(record, key, places)
        units = "px" if key in ("boxes", "heads") else None
        are_heads = key == "heads" or found.kind == "heads"
        return Frame(number, time, found.places, ids, units, _size(record), are_heads, found.doubt)

    def _people(self, record: Record, key: str, places: Array) -> Detections:
        if self._confidence and (scores := _column(record, "scores", key)) is not None:
            places[scores.astype(np.float64) < self._confidence] = np.nan
        if key != "boxes" or (classes := _column(record, "classes", key)) is None:
            return Detections(places)
        if classes.dtype.kind in "iuf":
            return labelled_boxes(places, classes.astype(np.int64), None, self._person_class)
        return labelled_boxes(places, None, classes, self._person_class)


class _NotJsonError(ValueError):
    pass


def _parse(text: str) -> Record:
    if UNDECODABLE in text:
        raise _NotJsonError("is not Unicode text. Save it as UTF-8, or name its --encoding.")
    try:
        record = {key.lower(): value for key, value in _decode(text).items()}
    except ValueError, AttributeError, RecursionError:
        raise _NotJsonError("is not one whole JSON object.") from None
    if "timestamp" in record:
        record.setdefault("time", record["timestamp"])
    return record


def _decode(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (
        msgspec.DecodeError,
        UnicodeError,
    ):  # The slower parser also takes NaN, as Python writes it.
        return json.loads(text)


def _together(sightings: list[Frame]) -> Frame:
    places = np.concatenate([each.positions for each in sightings])
    return sightings[0]._replace(positions=places, ids=as_ids([each.ids[0] for each in sightings]))


def _time(record: Record) -> float:
    if not (isinstance(text := record["time"], str) and ":" in text):
        return float(as_seconds(_number(record, "time")))
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        example = "seconds or a time like 2027-01-31T14:05:00"
        raise ValueError(f"time must be {example}, not {json.dumps(text)[:40]}") from None


def _number(record: Record, key: str) -> float:
    try:
        if math.isfinite(value := float(record[key])):
            return value
    except TypeError, ValueError:
        pass
    raise ValueError(f"{key} must be a number, not {json.dumps(record[key])[:40]}")


def _places(record: Record, key: str) -> Array:
    width, places = _PLACE_KEYS[key], np.array(record[key], np.float64)
    if places.size and places.shape[1:] != (width,):
        raise ValueError(f"{key} must be lists of {width} numbers")
    return as_detections(places).places if places.size else places.reshape(-1, width)


def _ids(ids: object, count: int, key: str) -> Any:
    if ids is not None and (not isinstance(ids, list) or len(ids) != count):
        raise ValueError(f"ids must be a list as long as {key}")
    ids = as_ids(ids)
    return _id_list(ids) if isinstance(ids, list) else ids


def _id_list(ids: list[Any]) -> list[Any]:
    if not {list, dict}.isdisjoint(map(type, ids)):
        raise ValueError("an id must be a number or text")
    return ids


def _column(record: Record, name: str, key: str) -> Array | None:
    if record.get(name) is None:
        return None
    if (values := np.array(record[name])).shape != (len(record[key]),):
        raise ValueError(f"{name} must be a list as long as {key}")
    return values


def _size(record: Record) -> tuple[int, int] | None:
    match record.get("size"):
        case [int() | float() as width, int() | float() as height] if min(width, height) >= 1:
            return int(width), int(height)
        case list():
            raise ValueError("size must be the picture's [width, height]")
    return None
