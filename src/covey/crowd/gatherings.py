"""Who is with whom in a frame: clusters and walking groups, as the records of a report."""

from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import msgspec
import numpy as np

from covey.compute.kernel import Array, kernel
from covey.compute.partitions import NOISE
from covey.crowd import report, tracker
from covey.crowd.clustering import Clustering
from covey.crowd.events import Event
from covey.crowd.groups import Groups
from covey.stream.cluster_tracker import ClusterTracker, TrackedClusters
from covey.stream.state import Stateful
from covey.stream.stream import cluster_without_scale

_BY_ID = attrgetter("id")


class Gathered(NamedTuple):
    clusters: list[report.Cluster]
    groups: list[report.Group]
    events: list[Event]
    cluster_ids: list[int]  # By person, with -1 for none.
    group_ids: list[int]


class Gatherings(Stateful):
    REMEMBERED = "clusters", "groups"

    def __init__(self, min_cluster_size: int) -> None:
        self._min_cluster_size, self._clustering = min_cluster_size, Clustering(min_cluster_size)
        self.clusters, self.groups = ClusterTracker(hold=1.0, memory=1.0), Groups()
        self._last_groups: tuple[object, list[report.Group]] = None, []

    def in_pixels(self, pixels: Array, keys: Array, names: Array, time: float) -> Gathered:
        labels = cluster_without_scale(pixels, self._min_cluster_size)
        found = self.clusters.update(pixels, keys, labels, time)
        clusters, cluster_ids = _clusters(found, labels, np.zeros(len(pixels)), names)
        for cluster in clusters:
            cluster.center = cluster.velocity = cluster.density = None
        return Gathered(clusters, [], _events(found), cluster_ids, [NOISE] * len(pixels))

    def in_metres(
        self, places: Array, people: tracker.People, names: Array, time: float
    ) -> Gathered:
        labels, local = self._clustering(places)
        found = self.clusters.update(places, people.keys, labels, time)
        clusters, cluster_ids = _clusters(found, labels, local, names)
        ids = self.groups.update(people, places, local, labels, time)
        # Groups are judged only a few times a second, so their records mostly serve again.
        key = (
            ids.tobytes(),
            names.dtype,
            names.tolist() if names.dtype == object else names.tobytes(),
        )
        if key != self._last_groups[0]:
            self._last_groups = key, _groups(ids, names)
        return Gathered(clusters, self._last_groups[1], _events(found), cluster_ids, ids.tolist())


def _events(found: TrackedClusters) -> list[Event]:
    return msgspec.convert(found.events, list[Event]) if found.events else []


def _clusters(
    found: TrackedClusters, labels: Array, local: Array, names: Array
) -> tuple[list[report.Cluster], list[int]]:
    """Return the records in order of id, and each person's cluster id."""
    n, ids, sizes = len(labels), found.ids, found.sizes
    rows, cluster_ids, ends = np.empty(n, np.int64), np.empty(n, np.int64), np.empty_like(sizes)
    figures = np.empty((len(ids), 6))
    figures[:, :2], figures[:, 2:4], figures[:, 5] = found.centers, found.velocities, found.ages
    n_members = _list_members(labels, local, ids, sizes, ends, rows, cluster_ids, figures)
    members = names[rows[:n_members]].tolist()
    columns = ids.tolist(), sizes.tolist(), ends.tolist(), figures.tolist()
    clusters = [
        report.Cluster(id_, size, members[end - size : end], [x, y], [vx, vy], density, age)
        for id_, size, end, (x, y, vx, vy, density, age) in zip(*columns, strict=True)
    ]
    clusters.sort(key=_BY_ID)
    return clusters, cluster_ids.tolist()


@kernel
def _list_members(
    labels: Array,
    local: Array,
    ids: Array,
    sizes: Array,
    ends: Array,
    rows: Array,
    cluster_ids: Array,
    figures: Array,
) -> int:
    """List and count the `rows` of each label in turn. Fill in the densities, and round figures."""
    n_members = 0
    for label in range(len(ids)):
        ends[label], figures[label, 4] = n_members, 0
        n_members += sizes[label]
    for row in range(len(labels)):
        label, cluster_ids[row] = labels[row], NOISE
        if label != NOISE:
            rows[ends[label]], cluster_ids[row] = row, ids[label]
            ends[label] += 1
            figures[label, 4] += local[row] / sizes[label]
    for label in range(len(ids)):
        for column in range(figures.shape[1]):
            figures[label, column] = np.rint(figures[label, column] * 1000) / 1000
    return n_members


def _groups(ids: Array, names: Array) -> list[report.Group]:
    grouped = (ids >= 0).nonzero()[0]
    grouped = grouped[(ids[grouped] * len(ids) + grouped).argsort()]
    ids, members = ids[grouped], names[grouped].tolist()
    ends = ((ids[1:] != ids[:-1]).nonzero()[0] + 1).tolist()
    runs, numbers = pairwise([0, *ends, len(members)]), ids.tolist()
    return [report.Group(numbers[a], members[a:b]) for a, b in runs if b - a > 1]
