"""How far partitions of the same points agree."""

import numpy as np

from covey.compute import pool
from covey.compute.kernel import Array, kernel
from covey.compute.partitions import renumbered


def rand_indices(partitions: list[Array], n_jobs: int | None = None) -> Array:
    """The adjusted Rand index of every two partitions, or 0 where that is negative.

    They are partitions of a sample: fewer than 65,536 points.
    """
    distinct: dict[bytes, int] = {}
    labels = [renumbered(partition).astype(np.uint16) for partition in partitions]
    which = np.array([distinct.setdefault(row.tobytes(), len(distinct)) for row in labels])
    unique = np.array(labels)[np.unique(which, return_index=True)[1]]
    by_point, (count, n) = np.ascontiguousarray(unique.T), unique.shape
    together = np.zeros((count, count))

    def compare(first: int, last: int) -> None:
        counts = np.zeros((int(unique.max()) + 1, count), np.uint16)
        for one in range(first, last):
            order = unique[one].argsort(kind="stable")
            _pairs_together(by_point, one, order, counts, together[one, : one + 1])

    pool.run(compare, pool.chunks(count, count * count * n // 256), n_jobs)
    together = np.maximum(together, together.T)
    own = together.diagonal()
    chance, most = np.outer(own, own) / (n * (n - 1) / 2), np.add.outer(own, own) / 2
    rand = np.divide(together - chance, most - chance, np.ones_like(most), where=most != chance)
    return rand.clip(0)[np.ix_(which, which)]


@kernel
def _pairs_together(labels: Array, one: int, order: Array, counts: Array, pairs: Array) -> None:
    """The pairs of points that share a cluster both in partition `one` and in each up to it.

    `labels` has a row for each point, and `order` lists the points a cluster of `one` at a time.
    """
    start = 0
    for place in range(len(order)):
        row = labels[order[place]]
        for other in range(len(pairs)):
            pairs[other] += counts[row[other], other]
            counts[row[other], other] += 1
        if place + 1 == len(order) or labels[order[place + 1], one] != row[one]:
            for point in order[start : place + 1]:
                for other in range(len(pairs)):
                    counts[labels[point, other], other] = 0
            start = place + 1
