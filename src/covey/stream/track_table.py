"""Rows of numbers remembered from frame to frame, under integer keys."""

from typing import Any, NamedTuple

import numpy as np

from covey.compute.integers import uint64
from covey.compute.kernel import Array, inline, kernel
from covey.stream.state import Stateful


class Recalled(NamedTuple):
    known: Array  # by key asked for
    rows: Array  # copies; zeros for a key that is not known
    seen: Array  # when each was written
    others: Array  # by row of the track table: whether it was not asked for


class TrackTable(Stateful):
    REMEMBERED = "keys", "rows", "seen"

    def __init__(self, width: int) -> None:
        self.keys = np.empty(0, np.int64)  # in rising order
        self.rows = np.empty((0, width))
        self.seen = np.empty(0)  # when each row was written
        self._order = np.empty(0, np.int64)  # It sorts the keys that were last written.

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        if not len(self.keys) == len(self.rows) == len(self.seen):
            raise ValueError("a track table's lists differ in length")

    def recall(self, keys: Array, since: float = -np.inf) -> Recalled:
        """The rows under these keys. Those written before `since` count as gone."""
        n = len(keys)
        known, rows, seen = np.empty(n, bool), np.empty((n, self.rows.shape[1])), np.zeros(n)
        others = np.empty(len(self.keys), bool)
        _recall(self.keys, self.rows, self.seen, keys, since, known, rows, seen, others)
        return Recalled(known, rows, seen, others)

    def whole_numbers(self, keys: Array, since: float, column: int, missing: int) -> Array:
        """One column of the rows under these keys, with `missing` for those that are not known."""
        found = np.empty(len(keys), np.int64)
        _look_up(self.keys, self.rows, self.seen, keys, since, column, missing, found)
        return found

    def write(self, keys: Array, rows: Array, time: float, kept: Array) -> None:
        """Hold these rows, and of the old ones only the `kept`, which must have other keys."""
        n, old = len(keys) + np.count_nonzero(kept), (self.keys, self.rows, self.seen)
        merged = np.empty(n, np.int64), np.empty((n, self.rows.shape[1])), np.empty(n)
        # Keys mostly come in the same order from frame to frame, which spares sorting them.
        while not _merge(*old, kept, keys, rows, self._order, time, *merged):
            self._order = keys.argsort()
        self.keys, self.rows, self.seen = merged


class AnyWidthTrackTable(TrackTable):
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
    for place in range(len(keys)):
        others[place] = seen[place] >= since
    guess = 0
    for index in range(len(wanted)):
        place = locate(keys, wanted[index], guess)
        known[index] = place >= 0 and seen[place] >= since
        if known[index]:
            found_seen[index], others[place], guess = seen[place], False, place + 1
            _copy_row(rows, place, found, index)
        else:
            for column in range(found.shape[1]):
                found[index, column] = 0


@kernel
def _look_up(
    keys: Array,
    rows: Array,
    seen: Array,
    wanted: Array,
    since: float,
    column: int,
    missing: int,
    found: Array,
) -> None:
    place = -1
    for index in range(len(wanted)):
        place = locate(keys, wanted[index], place + 1)
        found[index] = int(rows[place, column]) if place >= 0 and seen[place] >= since else missing


@inline
def _copy_row(source: Array, row: int, target: Array, place: int) -> None:
    for column in range(source.shape[1]):
        target[uint64(place), column] = source[uint64(row), column]


@kernel
def _merge(
    old_keys: Array,
    old_rows: Array,
    old_seen: Array,
    kept: Array,
    keys: Array,
    rows: Array,
    order: Array,
    time: float,
    all_keys: Array,
    all_rows: Array,
    all_seen: Array,
) -> bool:
    """Merge the new rows with the kept ones, if `order` sorts the new. Tell whether it does."""
    if len(order) != len(keys):
        return False
    for rank in range(len(order) - 1):
        if keys[uint64(order[rank])] > keys[uint64(order[rank + 1])]:
            return False
    older = newer = 0
    for place in range(len(all_keys)):
        while older < len(kept) and not kept[older]:
            older += 1
        if newer == len(keys) or (older < len(kept) and old_keys[older] < keys[order[newer]]):
            all_keys[place], all_seen[place] = old_keys[older], old_seen[older]
            _copy_row(old_rows, older, all_rows, place)
            older += 1
        else:
            all_keys[place], all_seen[place] = keys[order[newer]], time
            _copy_row(rows, order[newer], all_rows, place)
            newer += 1
    return True
