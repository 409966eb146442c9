"""The kernels behind streams and groups, against plain Python."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.crowd import groups, pairs
from covey.stream.identity import Identities
from covey.stream.track_table import TrackTable
from support import twins
from support.samples import renumbered


@given(st.lists(st.lists(st.integers(-9, 9), unique=True)))
def test_a_ledger_is_a_dictionary_that_forgets(frames):
    ledger, twin = TrackTable(1), {}
    for time, keys in enumerate(frames):
        twin = {key: entry for key, entry in twin.items() if entry[1] >= time - 2}
        known, rows, seen, others = ledger.recall(np.array(keys, np.int64), time - 2.0)
        assert known.tolist() == [key in twin for key in keys]
        assert list(zip(rows[:, 0], seen, strict=True)) == [twin.get(key, (0, 0)) for key in keys]
        whole = ledger.whole_numbers(np.array(keys, np.int64), time - 2.0, 0, -1)
        assert whole.tolist() == [twin.get(key, (-1,))[0] for key in keys]
        ledger.write(np.array(keys, np.int64), rows + 1, float(time), others)
        twin |= {key: (twin.get(key, (0, 0))[0] + 1, time) for key in keys}
        assert ledger.keys.tolist() == sorted(twin)


class PlainIdentities:
    """With time counted in frames, and a hold and memory of 0."""

    def __init__(self):
        self.run, self.announced, self.origin, self.next_id, self.started = {}, set(), {}, 0, False

    def update(self, labels, owners):
        owners = [owner if owner in self.run else -1 for owner in owners]
        overlaps = Counter(pair for pair in zip(labels, owners, strict=True) if min(pair) >= 0)
        offers = sorted(
            overlaps, key=lambda o: (-overlaps[o] * (1 + (self.run[o[1]] > 0)), o[::-1])
        )

        def partner(side, value, total):
            shared = [offer for offer in offers if offer[side] == value]
            enough = shared and 2 * sum(map(overlaps.get, shared)) >= total
            return max(shared, key=overlaps.get)[1 - side] if enough else -1

        ids = {-1: -1}
        for label, owner in offers:
            if label not in ids and owner not in ids.values():
                ids[label] = owner
        for label in sorted(set(labels) - set(ids)):
            ids[label], self.run[self.next_id] = self.next_id, 0
            self.origin[self.next_id] = partner(0, label, labels.count(label))
            self.next_id += 1

        events, hidden, ended = [], set(), []
        for each, run in self.run.items():
            run = self.run[each] = max(run, 0) + 1 if each in ids.values() else min(run, 0) - 1
            if run < -3:
                into = ids[partner(1, each, owners.count(each))]
                ended.append(each)
                if each in self.announced:
                    events.append(("merge", each, into) if into >= 0 else ("disappear", each))
            elif run < 0:
                hidden.add(each)
            elif each not in self.announced and (run >= 3 or not self.started):
                origin = self.origin[each]
                split = origin in self.announced and origin in self.run
                events.append(("split", each, origin) if split else ("appear", each))
                self.announced.add(each)
        self.run, self.started = {k: v for k, v in self.run.items() if k not in ended}, True
        kept = zip(labels, owners, strict=True)
        return [
            owner if owner in hidden or label < 0 else ids[label] for label, owner in kept
        ], events


frame_runs = st.tuples(st.lists(st.integers(-1, 2), min_size=8, max_size=8), st.integers(1, 5))


@given(st.lists(frame_runs, max_size=8))
def test_identities(runs):
    fast, plain, owners = Identities(0.0, 0.0), PlainIdentities(), np.full(8, -1)
    frames = [renumbered(np.array(labels)) for labels, count in runs for _ in range(count)]
    for time, labels in enumerate(frames):
        found = fast.update(labels, owners, float(time))
        events = [tuple(event.values()) for event in found.events]
        assert (found.owners.tolist(), events) == plain.update(labels.tolist(), owners.tolist())
        owners = found.owners


@given(st.integers(2, 60), st.integers(0, 999))
def test_near_pairs(n, seed):
    rng = np.random.default_rng(seed)
    X, packed, serials = rng.uniform(0, 12, (n, 2)), rng.random(n) < 0.05, rng.permutation(n)
    lists = [row[gaps <= 3] for row, gaps in zip(*twins.nearest(X, min(6, n - 1)), strict=True)]
    free = [i for i in range(n) if not packed[[i, *lists[i]]].any()]
    expected = {tuple(sorted(serials[[i, j]])) for i in free for j in lists[i] if j in free}
    keys, ends = groups._near_pairs(X, packed, serials)
    assert list(map(tuple, serials[ends])) == sorted(expected)
    assert np.array_equal(np.divmod(keys, 2**31), serials[ends].T)


def test_the_signs_of_a_pair_come_from_its_means():
    rng, history = np.random.default_rng(0), np.zeros((1, pairs.WIDTH))
    tracks, density = rng.normal(0, 0.5, (4, 2, 9)), rng.random((4, 2))
    tracks[:, 1, 0] += 2
    for sighting in zip(tracks, density, strict=True):
        signs = pairs.observe(history, np.array([0.5]), np.array([[0, 1]]), *sighting)
    offset, drift = np.split((tracks[:, 1] - tracks[:, 0])[:, :4], 2, axis=1)
    gap, speed = np.hypot(*offset.T).mean(), np.hypot(*tracks[-1, :, 2:4].mean(axis=0))
    velocities = tracks[:, :, 2:4].mean(axis=1)
    ways = np.tril(np.exp(-0.1 * np.subtract.outer(range(4), range(4)))) @ velocities
    behind = np.abs((offset * ways).sum(axis=1)) / np.hypot(*ways.T)
    expected = [
        1,
        np.hypot(*drift.mean(axis=0)) / (speed + 0.3),
        gap - 1,
        min(offset.var(axis=0).sum() ** 0.5, 1),
        speed * 2 / 5,
        gap * density.min(axis=1).mean(),
        min((behind * np.hypot(*velocities.T).clip(max=0.7)).mean(), 1.5),
    ]
    assert signs[0] == pytest.approx(expected)
