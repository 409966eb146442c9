"""Lasting ids for clusters, and the events of their lives.

Each point is *owned* by the cluster that it was last in. A cluster of this frame takes the id of
the owner that it overlaps most. An id that finds no cluster is *hidden*, but its points stay its
own for a while, so it comes back if they do. Only changes that last are reported.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.compute.kernel import Array, allocating_kernel, inline, kernel
from covey.stream.state import Stateful
from covey.stream.track_table import locate

NO_CLUSTER = -1
# Whatever the clock says, a change must last this many frames. Time may be counted in frames.
_LEAST_FRAMES = 3
# The columns of the table. RUN counts frames on view in a row, or hidden if negative; SINCE is when
# that run began. ORIGIN is the cluster that it came out of.
ID, BORN, SINCE, RUN, ANNOUNCED, ORIGIN = range(6)
# The rows of a frame's offers, each of which pairs a label with a row of the table.
_NEW, _OLD, _OVERLAP, _RANK = range(4)
# The columns of a frame's tally, by row of the table. For a new or hidden id: its points, those
# that it shares with others, the most with any one, and that one.
_FATE, _POINTS, _SHARED, _MOST, _PARTNER = range(5)
_SHOWN, _HIDDEN, _DROPPED, _ENDED, _ARRIVED = range(5)
_EVENTS = {_ENDED: ("disappear", "merge", "into"), _ARRIVED: ("appear", "split", "from")}


class Assignment(NamedTuple):
    ids: Array  # by this frame's label
    ages: Array  # by this frame's label
    owners: Array  # by point, for the next frame
    hidden: Array  # the ids that may yet come back
    events: list[dict[str, Any]]


class Identities(Stateful):
    REMEMBERED = "table", "next_id", "started"

    def __init__(self, hold: float, memory: float) -> None:
        self._hold, self._memory = float(hold), float(memory)
        self.table = np.empty((0, 6))  # in order of id
        self.next_id = 0
        self.started = False

    def update(self, labels: Array, owners: Array, time: float) -> Assignment:
        """`labels` number this frame's clusters from 0; `owners` are ids. Both use -1 for none."""
        n, n_old = len(labels), len(self.table)
        old, offers = np.empty(n, np.int64), np.empty((4, n), np.int64)
        scratch = np.empty(2 * n + n_old, np.int64)
        n_labels, n_offers = _offer(self.table, labels, owners, scratch, old, offers)
        order, timing = offers[_RANK, :n_offers].argsort(), (time, self._hold, self._memory)
        self.table, self.next_id, ids, ages, owners, hidden, news = _settle(
            self.table, self.next_id, self.started, *timing, labels, n_labels, old, offers, order
        )
        self.started = True
        return Assignment(ids, ages, owners, hidden, [_event(*each) for each in news.tolist()])


def _event(cluster: int, fate: int, partner: int) -> dict[str, Any]:
    plain, related, key = _EVENTS[fate]
    event = {"type": plain, "cluster": cluster}
    return event if partner == NO_CLUSTER else event | {"type": related, key: partner}


@kernel
def _offer(
    table: Array,
    labels: Array,
    owners: Array,
    scratch: Array,
    old: Array,
    offers: Array,
) -> tuple[int, int]:
    """Set `old` to each owner's row, and list the offers. Count the labels and the offers."""
    n, n_labels = len(labels), 0
    for index in range(len(scratch)):
        scratch[index] = -1
    following, head, slot = scratch[:n], scratch[n : 2 * n], scratch[2 * n :]
    for point in range(n):
        n_labels = max(n_labels, labels[point] + 1)
        # The owner is most likely that of the last point with this label.
        last = head[labels[point]] if labels[point] >= 0 else -1
        guess = old[last] if last >= 0 else -1
        old[point] = (
            -1 if owners[point] == NO_CLUSTER else locate(table[:, ID], owners[point], guess)
        )
        if labels[point] >= 0 and old[point] >= 0:
            following[point], head[labels[point]] = head[labels[point]], point
    count = 0
    for label in range(n_labels):
        first, point = count, head[label]
        while point >= 0:
            if slot[old[point]] < first:
                offers[_NEW, count], offers[_OLD, count], offers[_OVERLAP, count] = (
                    label,
                    old[point],
                    0,
                )
                slot[old[point]], count = count, count + 1
            offers[_OVERLAP, slot[old[point]]] += 1
            point = following[point]
    for offer in range(count):
        # An id on view counts double, or two merged equals would take turns. Draws go to the older.
        weight = offers[_OVERLAP, offer] * (1 + (table[offers[_OLD, offer], RUN] > 0))
        offers[_RANK, offer] = (offers[_OLD, offer] - weight * len(table)) * n_labels + offers[
            _NEW, offer
        ]
    return n_labels, count


@allocating_kernel
def _settle(
    before: Array,
    next_id: int,
    started: bool,
    time: float,
    hold: float,
    memory: float,
    labels: Array,
    n_labels: int,
    old: Array,
    offers: Array,
    order: Array,
) -> tuple[Array, int, Array, Array, Array, Array, Array]:
    """Return the new table and next id, and an `Assignment` whose events are rows of numbers."""
    n_old, rows = len(before), np.empty(n_labels, np.int64)
    table, tally = np.empty((n_old + n_labels, 6)), np.empty((n_old + n_labels, 5), np.int64)
    n_rows = _match(offers, order, before, next_id, time, table, tally, rows)
    table = table[:n_rows]
    _tally(table, n_old, labels, old, rows, offers, order, tally)
    _advance(table, time, hold, memory, started, tally)
    ids, ages, owners = (
        np.empty(n_labels, np.int64),
        np.empty(n_labels),
        np.empty(len(old), np.int64),
    )
    _own(table, time, labels, old, rows, tally, ids, ages, owners)
    hidden, news = np.empty(n_rows, np.int64), np.empty((n_rows, 3), np.int64)
    n_kept, n_hidden, n_news = _clear_out(table, tally, hidden, news)
    next_id += n_rows - n_old
    return table[:n_kept], next_id, ids, ages, owners, hidden[:n_hidden], news[:n_news]


@inline
def _match(
    offers: Array,
    order: Array,
    before: Array,
    next_id: int,
    time: float,
    table: Array,
    tally: Array,
    rows: Array,
) -> int:
    """Give each label the row of its best offer that is free, or a new one. Count the rows."""
    n_old = len(before)
    for row in range(len(table)):
        for column in range(table.shape[1]):
            table[row, column] = before[row, column] if row < n_old else 0
        tally[row, _POINTS], tally[row, _SHARED], tally[row, _MOST] = 0, 0, 0
        tally[row, _FATE], tally[row, _PARTNER] = _HIDDEN if row < n_old else _SHOWN, NO_CLUSTER
    for label in range(len(rows)):
        rows[label] = -1
    for rank in range(len(order)):
        label, row = offers[_NEW, order[rank]], offers[_OLD, order[rank]]
        if rows[label] < 0 and tally[row, _FATE] == _HIDDEN:
            rows[label], tally[row, _FATE] = row, _SHOWN
    n_rows = n_old
    for label in range(len(rows)):
        if rows[label] < 0:
            rows[label], table[n_rows, ID], table[n_rows, BORN] = (
                n_rows,
                next_id + n_rows - n_old,
                time,
            )
            n_rows += 1
    return n_rows


@inline
def _tally(
    table: Array,
    n_old: int,
    labels: Array,
    old: Array,
    rows: Array,
    offers: Array,
    order: Array,
    tally: Array,
) -> None:
    """Find where each new cluster's points came from, and where each hidden one's went."""
    for point in range(len(labels)):
        if old[point] >= 0:
            tally[old[point], _POINTS] += 1
        if labels[point] >= 0 and rows[labels[point]] >= n_old:
            tally[rows[labels[point]], _POINTS] += 1
    for rank in range(len(order)):
        offer = order[rank]
        new, former, overlap = (
            rows[offers[_NEW, offer]],
            offers[_OLD, offer],
            offers[_OVERLAP, offer],
        )
        for row, other, asks in (
            (new, former, new >= n_old),
            (former, new, tally[former, _FATE] == _HIDDEN),
        ):
            if asks:
                tally[row, _SHARED] += overlap
                if overlap > tally[row, _MOST]:
                    tally[row, _MOST], tally[row, _PARTNER] = overlap, table[other, ID]
    for row in range(len(table)):
        if 2 * tally[row, _SHARED] < tally[row, _POINTS]:
            tally[row, _PARTNER] = NO_CLUSTER
        if row >= n_old:
            table[row, ORIGIN] = tally[row, _PARTNER]


@inline
def _advance(
    table: Array, time: float, hold: float, memory: float, started: bool, tally: Array
) -> None:
    """Settle each id's fate."""
    for row in range(len(table)):
        entry, shown = table[row], tally[row, _FATE] == _SHOWN
        if shown != (entry[RUN] > 0):
            entry[SINCE], entry[RUN] = time, 0
        entry[RUN] += 1 if shown else -1
        waited = time - entry[SINCE] + 1e-9
        if not shown and waited >= memory and -entry[RUN] > _LEAST_FRAMES:
            tally[row, _FATE] = _ENDED if entry[ANNOUNCED] else _DROPPED
        # The clusters of the first frame are no change from anything.
        lasted = (waited >= hold and entry[RUN] >= _LEAST_FRAMES) or not started
        if shown and lasted and not entry[ANNOUNCED]:
            source = locate(table[:, ID], entry[ORIGIN], -1)
            split = source >= 0 and table[source, ANNOUNCED] != 0
            entry[ANNOUNCED], tally[row, _FATE] = 1, _ARRIVED
            tally[row, _PARTNER] = entry[ORIGIN] if split else NO_CLUSTER


@inline
def _own(
    table: Array,
    time: float,
    labels: Array,
    old: Array,
    rows: Array,
    tally: Array,
    ids: Array,
    ages: Array,
    owners: Array,
) -> None:
    """Give each label its id and age, and each point its owner."""
    for label in range(len(rows)):
        ids[label], ages[label] = table[rows[label], ID], time - table[rows[label], BORN]
    for point in range(len(labels)):
        row = rows[labels[point]] if labels[point] >= 0 else old[point]
        if old[point] >= 0 and tally[old[point], _FATE] == _HIDDEN:
            row = old[point]
        owners[point] = table[row, ID] if row >= 0 else NO_CLUSTER


@inline
def _clear_out(table: Array, tally: Array, hidden: Array, news: Array) -> tuple[int, int, int]:
    """Move the rows that live on to the front, and list the hidden ids and the news. Count each."""
    n_kept = n_hidden = n_news = 0
    for row in range(len(table)):
        fate = tally[row, _FATE]
        hidden[n_hidden] = news[n_news, 0] = table[row, ID]
        news[n_news, 1], news[n_news, 2] = fate, tally[row, _PARTNER]
        for column in range(table.shape[1]):
            table[n_kept, column] = table[row, column]
        n_kept += fate != _DROPPED and fate != _ENDED
        n_hidden += fate == _HIDDEN
        n_news += fate >= _ENDED
    return n_kept, n_hidden, n_news
