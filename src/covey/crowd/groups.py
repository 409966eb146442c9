"""Groups who walk together: mostly pairs, told from passers-by by how they have kept together."""

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.compute.partitions import NOISE, find, flatten, renumbered
from covey.crowd import pairs
from covey.crowd.tracker import People
from covey.neighbors.kdtree import build_tree
from covey.neighbors.metrics import euclidean
from covey.neighbors.nearest import nearest
from covey.stream.identity import NO_CLUSTER, Identities
from covey.stream.state import Stateful
from covey.stream.track_table import TrackTable

# Pairs are judged this often, whatever the frame rate: about the rate of the labelled scenes.
_INTERVAL_S = 0.35
_MEMORY_S = 4.0
_NEIGHBORS, _FARTHEST_M = 6, 3.0
# People per square metre from which walking together is no choice, so no group is claimed: around a
# person or their neighbour, and anywhere in their cluster.
_PACKED, _PACKED_CLUSTER = 2.4, 3.0
# Log odds: of two people never near enough to be judged; and added for those
# already in one group, so that it does not flicker.
_STRANGERS, _LOYALTY = -2.0, 1.0


class Groups(Stateful):
    REMEMBERED = "pairs", "members", "identities", "judged"

    def __init__(self) -> None:
        self.pairs = TrackTable(pairs.WIDTH)
        self.members = TrackTable(2)  # by person: their group's id or NO_CLUSTER, and their owner's
        self.identities = Identities(hold=0, memory=_MEMORY_S)
        self.judged: float | None = None

    def update(
        self, people: People, places: Array, density: Array, clusters: Array, time: float
    ) -> Array:
        """Each person's group id, or NO_CLUSTER."""
        if self.judged is not None and time - self.judged < _INTERVAL_S:
            return self.members.whole_numbers(people.keys, time - _MEMORY_S, 0, NO_CLUSTER)
        known, rows, _, absent = self.members.recall(people.keys, time - _MEMORY_S)
        is_continued = self.judged is not None and time - self.judged < _MEMORY_S
        self.judged = time
        crushes = np.bincount(clusters + 1, density >= _PACKED_CLUSTER)
        packed = (density >= _PACKED) | ((clusters != NOISE) & (crushes[clusters + 1] > 0))
        keys, ends = _near_pairs(places, packed, people.serials % 2**31)
        met, histories, seen, parted = self.pairs.recall(keys, time - _MEMORY_S)
        elapsed = np.where(met, time - seen, _INTERVAL_S)
        signs = pairs.observe(histories, elapsed, ends, people.tracks, density)
        odds = signs @ pairs.WEIGHTS
        may_join = pairs.are_proven(histories, odds, ends, len(known))
        # Two who have just come into view have walked in, which the next look will confirm.
        if is_continued:
            may_join |= ~(known[ends[:, 0]] | known[ends[:, 1]])
        self.pairs.write(keys, histories, time, parted)

        owners = np.where(known, rows[:, 1], NO_CLUSTER).astype(np.int64)
        one, other = owners[ends[:, 0]], owners[ends[:, 1]]
        odds += _LOYALTY * ((one == other) & (one != NO_CLUSTER))
        labels = _gather(ends, np.where(may_join, odds, np.minimum(odds, 0)), len(known))
        found = self.identities.update(labels, owners, time)
        ids = np.append(found.ids, NO_CLUSTER)[labels]
        rows[:, 0], rows[:, 1] = ids, found.owners
        self.members.write(people.keys, rows, time, absent)
        return ids


def _near_pairs(places: Array, packed: Array, serials: Array) -> tuple[Array, Array]:
    """The keys, in order, and the rows (m, 2) of people near each other and clear of any crush."""
    n = len(serials)
    keys, ends = np.empty(n * _NEIGHBORS, np.int64), np.empty((n * _NEIGHBORS, 2), np.int64)
    count = 0
    if n - np.count_nonzero(packed) > 1:
        tree = build_tree(places, euclidean(2))
        lists = nearest(tree, min(_NEIGHBORS, n - 1))
        count = _list_pairs(*lists, tree.rows, packed, serials, np.empty(n, bool), keys, ends)
    order = keys[:count].argsort()
    return keys[order], ends.take(order, axis=0)


@kernel
def _list_pairs(
    lists: Array,
    gaps: Array,
    rows: Array,
    packed: Array,
    serials: Array,
    free: Array,
    keys: Array,
    ends: Array,
) -> int:
    for point in range(len(rows)):
        free[point] = not packed[rows[point]]
        for slot in range(lists.shape[1]):
            free[point] &= not (
                packed[rows[lists[point, slot]]] & (gaps[point, slot] <= _FARTHEST_M)
            )
    count = 0
    for point in range(len(rows)):
        for slot in range(lists.shape[1]):
            other, listed_twice = lists[point, slot], False
            for back in range(lists.shape[1]):
                listed_twice |= (lists[other, back] == point) & (other < point)
            if free[point] & free[other] & (gaps[point, slot] <= _FARTHEST_M) and not listed_twice:
                swap = serials[rows[other]] < serials[rows[point]]
                low, high = rows[other if swap else point], rows[point if swap else other]
                keys[count], ends[count, 0], ends[count, 1] = (
                    serials[low] << 31 | serials[high],
                    low,
                    high,
                )
                count += 1
    return count


def _gather(ends: Array, odds: Array, n: int) -> Array:
    """Labels of groups, from the likeliest pair down. One likely pair does not chain two groups."""
    likely = (odds > 0).nonzero()[0]
    group, ring = np.arange(n), np.arange(n)
    links = np.full(n, -1), np.empty(ends.size, np.int64)
    _join(likely[(-odds[likely]).argsort()], ends.ravel(), odds, *links, group, ring)
    flatten(group)
    return renumbered(np.where(ring != np.arange(n), group, NOISE))


@kernel
def _join(
    offers: Array,
    ends: Array,
    odds: Array,
    head: Array,
    following: Array,
    group: Array,
    ring: Array,
) -> None:
    """Join two groups if the mean odds between their members are good.

    Pair p has ends 2p and 2p + 1. `head` and `following` list each person's; `ring` each group's.
    """
    for end in range(len(ends)):
        if odds[end // 2] > _STRANGERS:
            following[end], head[ends[end]] = head[ends[end]], end
    for offer in offers:
        one, other = find(group, ends[2 * offer]), find(group, ends[2 * offer + 1])
        if one == other:
            continue
        other_size, member = 1, ring[other]
        while member != other:
            other_size, member = other_size + 1, ring[member]
        total, member = 0.0, one
        while True:
            total, end = total + other_size * _STRANGERS, head[member]
            while end >= 0:
                if find(group, ends[end ^ 1]) == other:
                    total += odds[end // 2] - _STRANGERS
                end = following[end]
            member = ring[member]
            if member == one:
                break
        if total > 0:
            group[other] = one
            ring[one], ring[other] = ring[other], ring[one]
