"""Huddles: a few people who stand close around a spot to talk, apart from any wider crowd.

Strangers who wait stand side by side, in file or scattered. They seldom close a small ring.
"""

from itertools import combinations

import numpy as np

from covey.compute.kernel import Array, kernel
from covey.compute.partitions import find, flatten

# People who stand within the first distance belong to one knot. It is a huddle if it is this small,
# and each of them has someone within the second.
_KNOT_M, _CLOSE_M, _MOST_PEOPLE = 1.1, 0.85, 7
# It must also close on itself: links of under this length must make a ring of three or more.
_RING_M = 1.0
# Three people are in a row if two sides of their triangle add up to less than this times the third.
_FLAT = 1.3


def in_huddles(ends: Array, gaps: Array, n_people: int) -> Array:
    """Tell which pairs are within a huddle, of the pairs (m, 2) who stand, `gaps` metres apart."""
    accepted = np.zeros(len(ends), bool)
    if np.count_nonzero(gaps < _RING_M) < 3:
        return accepted
    knots = np.arange(n_people)
    _link(ends.compress(gaps < _KNOT_M, axis=0), knots)
    flatten(knots)
    sizes = np.bincount(knots, minlength=n_people)
    has_close = np.zeros(n_people, bool)
    has_close[ends.compress(gaps < _CLOSE_M, axis=0)] = True
    n_close = np.bincount(knots[has_close], minlength=n_people)
    is_small = (sizes >= 3) & (sizes <= _MOST_PEOPLE) & (n_close == sizes)
    one, other = knots[ends[:, 0]], knots[ends[:, 1]]
    for knot in np.flatnonzero(is_small):
        is_inside, is_touching = (one == knot) & (other == knot), (one == knot) | (other == knot)
        n_bystanders = len(set(ends[is_touching].ravel().tolist())) - sizes[knot]
        if n_bystanders < sizes[knot] and _has_ring(ends[is_inside], gaps[is_inside]):
            accepted |= is_inside
    return accepted


def _has_ring(ends: Array, gaps: Array) -> bool:
    """Tell whether these pairs close a ring, leaving out the long side of each flat triangle."""
    sides = dict(zip(map(frozenset, ends.tolist()), gaps.tolist(), strict=True))
    links = {pair for pair, gap in sides.items() if gap < _RING_M}
    for corners in combinations(np.unique(ends).tolist(), 3):
        pairs = map(frozenset, combinations(corners, 2))
        (a, _), (b, _), (c, longest) = sorted((sides.get(pair, np.inf), pair) for pair in pairs)
        if a + b < _FLAT * c:
            links.discard(longest)
    # A row or a tree has fewer links than people.
    return len(links) >= max(len(frozenset().union(*links)), 3)


@kernel
def _link(ends: Array, knots: Array) -> None:
    for pair in range(len(ends)):
        knots[find(knots, ends[pair, 0])] = find(knots, ends[pair, 1])
