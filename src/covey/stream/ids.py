"""Turns the ids that callers give their points into int64 keys."""

import functools
import hashlib
from typing import Any

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.errors import InputError

# A caller's ids map to the keys between these two. Keys below ANONYMOUS name points that came
# without an id, and keys from MADE_UP upwards are left for a tracker to give out.
ANONYMOUS, MADE_UP = -(2**62), 2**62
NO_ID = -1


def as_ids(ids: Any) -> Any:
    """A list of plain integers as an array, which is then quick to work on."""
    if type(ids) in (list, tuple, range) and set(map(type, ids)) == {int}:
        whole = np.array(ids)
        return whole if whole.dtype.kind == "i" else ids
    return ids


def as_keys(ids: Any, n: int) -> Array:
    """An int64 for each of a frame's ids. It is NO_ID for None, NaN, -1 and any id given twice."""
    if ids is None:
        return np.full(n, NO_ID)
    values = ids if isinstance(ids, np.ndarray) else np.array(ids, object)
    if values.shape != (n,):
        raise InputError(f"ids must hold one id for each of the {n} points, not {values.shape}.")
    if values.dtype.kind == "i" and _are_rising(keys := values.astype(np.int64)):
        return keys
    ordered = np.sort(values) if values.dtype.kind in "iu" and n else None
    if ordered is not None and ordered[0] > ANONYMOUS and ordered[-1] < MADE_UP:
        keys = values.astype(np.int64)
    else:
        keys = np.array([_key(value) for value in values.tolist()], np.int64)
        ordered = np.sort(keys)
    if np.count_nonzero(repeated := ordered[1:] == ordered[:-1]):
        keys[np.isin(keys, ordered[1:][repeated])] = NO_ID
    return keys


@kernel
def _are_rising(keys: Array) -> bool:
    """Ids mostly come in rising order, which shows at once that each is valid and unique."""
    before, are_rising = ANONYMOUS, True
    for index in range(len(keys)):
        before, are_rising = keys[index], are_rising & (before < keys[index])
    return are_rising and before < MADE_UP


@kernel
def count_unnamed(keys: Array) -> int:
    count = 0
    for index in range(len(keys)):
        count += keys[index] == NO_ID
    return count


def _key(value: Any) -> int:
    if value is None or str(value == value) != "True":  # pandas' NA is neither equal nor unequal.
        return NO_ID
    number = isinstance(value, (int, float, np.number))
    if number and abs(value) < MADE_UP and value == int(value):
        return int(value)
    return _digest(str(value))


@functools.lru_cache(maxsize=1 << 14)
def _digest(text: str) -> int:
    """Unlike `hash`, this is the same in every process, so a saved state stays valid."""
    return (
        int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()) >> 2
    )
