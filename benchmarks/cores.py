"""What more cores would gain: a model of sixteen, beside two threads measured for real."""

import time
from functools import partial
from unittest import mock

import numpy as np

import covey
from benchmarks.methods import usual_eps
from benchmarks.timing import figure, interleaved_ms, publish, verdict
from benchmarks.workloads import mixture
from covey.compute import pool

CORES = 16


def modelled(work):
    """Seconds that `work` takes on one thread, outside parallel phases, and on `CORES` by model.

    Every chunk is timed. A phase is given the greater of its longest chunk and an even share of
    their sum, and all time outside the phases is added. Memory bandwidth and the GIL are left out.
    """
    phases, run = [], pool.run

    def run_timed(task, chunks, n_jobs, stage=""):
        times = []

        def timed(start, stop):
            started = time.perf_counter()
            task(start, stop)
            times.append(time.perf_counter() - started)

        if len(chunks) == 1:
            task(*chunks[0])
        elif chunks:
            with mock.patch.object(pool, "run", run):  # A phase inside a chunk is part of it.
                run(timed, chunks, 1, stage)
            phases.append(times)

    with mock.patch.object(pool, "run", run_timed):
        started = time.perf_counter()
        work()
        total = time.perf_counter() - started
    serial = total - sum(map(sum, phases))
    return total, serial, serial + sum(max(*times, sum(times) / CORES) for times in phases)


def cores_table():
    large, medium = mixture(1_000_000, 2), mixture(200_000, 2)
    fits = {
        "HDBSCAN, 1M x 2": (partial(covey.HDBSCAN, 10), large, 8),
        "DBSCAN, 1M x 2": (partial(covey.DBSCAN, usual_eps(large), min_samples=10), large, 8),
        "KDVR, 200k x 2": (covey.KDVR, medium, None),
        "KDVR with 30 neighbours, 200k x 2": (partial(covey.KDVR, 30), medium, None),
        "Density peaks with 30 neighbours, 200k x 2": (
            partial(covey.DensityPeaks, n_neighbors=30),
            medium,
            None,
        ),
    }

    def rows():
        for name, (make, X, target) in fits.items():
            one, two = interleaved_ms([make(n_jobs=1).fit, make(n_jobs=2).fit], [X], 4, 3)
            fit = partial(make(n_jobs=CORES).fit, X)
            total, serial, many = np.median([modelled(fit) for _ in range(3)], axis=0)
            cells = [name, figure(one), f"{serial / total:.1%}"]
            if target:
                yield [*cells, *verdict(total / many, target), *verdict(one / two, 1.75, 2)]
            else:
                yield [*cells, f"{total / many:.1f}x", "-", "-", f"{one / two:.2f}x", "-", "-"]

    header = ["Fit", "One thread, ms", "Serial share", "Modelled gain on 16 cores", "Target", "Met"]
    publish("cores", [*header, "Two threads over one, measured", "Target", "Met"], rows())
