"""Checking that plain data from a file has the shape that its reader relies on."""

from typing import Any

# Numbers within range, without and with null.
NUMBER, MAYBE_NUMBER = object(), object()


def fits(value: Any, shape: Any) -> bool:
    """A shape is a type, one of the above, a list of one shape, a tuple of shapes, or a dict of
    them. In a dict, the key `str` stands for every key.
    """
    if shape is NUMBER or shape is MAYBE_NUMBER:
        is_number = isinstance(value, (int, float)) and abs(value) < 1e300
        return is_number or (value is None and shape is MAYBE_NUMBER)
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return isinstance(value, list) and len(value) == len(shape) and all(map(fits, value, shape))
    if isinstance(shape, dict) and isinstance(value, dict):
        parts = dict.fromkeys(value, shape[str]) if str in shape else shape
        return all(key in value and fits(value[key], part) for key, part in parts.items())
    if shape is int:
        return isinstance(value, int) and abs(value) < 2**60
    return not isinstance(shape, dict) and isinstance(value, shape)
