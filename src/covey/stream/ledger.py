"""Rows of numbers remembered from frame to frame, under integer keys."""

import functools
import hashlib
from typing import Any, NamedTuple

import numpy as np

from covey.compute.kernel import Array, inline, kernel
from covey.errors import InputError
from covey.stream.state import Stateful

# Ids map to the keys between these. Those below are for points seen once without an id, and those
# from MADE_UP on for a tracker to give out.
ANONYMOUS, MADE_UP = -(2**62), 2**62
NO_ID = -1


class Recalled(NamedTuple):
    known: Array  # by key asked for
    rows: Array  # copies; zeros for a key that is not known
    seen: Array  # when each was written
    others: Array  # by row of the ledger: whether it was not asked for


class Ledger(Stateful):
    REMEMBERED = "keys", "rows", "seen"

    def __init__(self, width: int) -> None:
        self.keys = np.empty(0, np.int64)  # in rising order
        self.rows = np.empty((0, width))
        self.seen = np.empty(0)  # when each row was written

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        if not len(self.keys) == len(self.rows) == len(self.seen):
            raise ValueError("a ledger's lists differ in length")

    def recall(self, keys: Array, since: float = -np.inf) -> Recalled:
        """The rows under these keys. Those written before `since` count as gone."""
        n = len(keys)
        found = (
            np.empty(n, bool),
            np.zeros((n, self.rows.shape[1])),
            np.zeros(n),
            self.seen >= since,
        )
        _recall(self.keys, self.rows, self.seen, keys, since, *found)
        return Recalled(*found)

    def write(self, keys: Array, rows: Array, time: float, kept: Array) -> None:
        """Hold these rows, and of the old ones only the `kept`, which must have other keys."""
        n, old = len(keys) + np.count_nonzero(kept), (self.keys, self.rows, self.seen)
        merged = np.empty(n, np.int64), np.empty((n, self.rows.shape[1])), np.empty(n)
        _merge(old, kept, keys, rows, keys.argsort(), time, merged)
        self.keys, self.rows, self.seen = merged


class OpenLedger(Ledger):
    """One whose width is settled later, so its user must check that."""

    def _fits(self, saved: tuple[int, ...], current: tuple[int, ...]) -> bool:
        return True


@inline
def locate(ordered: Array, key: int, guess: int) -> int:
    """Where `key` is in `ordered`, or -1. Keys often come in order, so a good `guess` is cheap."""
    if 0 <= guess < len(ordered) and ordered[guess] == key:
        return guess
    low, size = 0, len(ordered)
    while size > 1:
        half = size // 2
        low += half * (ordered[low + half] <= key)
        size -= half
    return low if size and ordered[low] == key else -1


@kernel
def _recall(
    keys: Array,
    rows: Array,
    seen: Array,
    wanted: Array,
    since: float,
    known: Array,
    found: Array,
    found_seen: Array,
    others: Array,
) -> None:
    guess = 0
    for index in range(len(wanted)):
        place = locate(keys, wanted[index], guess)
        known[index] = place >= 0 and seen[place] >= since
        if known[index]:
            found_seen[index], others[place], guess = seen[place], False, place + 1
            for column in range(rows.shape[1]):
                found[index, column] = rows[place, column]


@kernel
def _merge(
    old: tuple[Array, Array, Array],
    kept: Array,
    keys: Array,
    rows: Array,
    order: Array,
    time: float,
    merged: tuple[Array, Array, Array],
) -> None:
    (old_keys, old_rows, old_seen), (all_keys, all_rows, all_seen) = old, merged
    older, newer = 0, 0
    for place in range(len(all_keys)):
        while older < len(kept) and not kept[older]:
            older += 1
        if newer == len(keys) or (older < len(kept) and old_keys[older] < keys[order[newer]]):
            all_keys[place], all_seen[place], row = (
                old_keys[older],
                old_seen[older],
                old_rows[older],
            )
            older += 1
        else:
            all_keys[place], all_seen[place], row = keys[order[newer]], time, rows[order[newer]]
            newer += 1
        for column in range(len(row)):
            all_rows[place, column] = row[column]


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
    ordered = np.sort(values) if values.dtype.kind in "iu" and n else None
    if ordered is not None and ordered[0] > ANONYMOUS and ordered[-1] < MADE_UP:
        keys = values.astype(np.int64)
    else:
        keys = np.array([_key(value) for value in values.tolist()], np.int64)
        ordered = np.sort(keys)
    if (repeated := ordered[1:] == ordered[:-1]).any():
        keys[np.isin(keys, ordered[1:][repeated])] = NO_ID
    return keys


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
