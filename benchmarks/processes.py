"""What only a fresh process shows: compiling, start-up and peak memory."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import figure, publish, verdict
from benchmarks.workloads import mixture

_FIRST_FIT = "import numpy, {0}; {0}.HDBSCAN().fit(numpy.random.default_rng(0).random(({1}, 2)))"
_FUNCTION = "import numpy, covey; covey.cluster(numpy.random.default_rng(0).random((5000, 2)))"
_SCRIPT = """
import sys, pandas, sklearn.cluster
table = pandas.read_csv(sys.argv[1])
model = sklearn.cluster.HDBSCAN(copy=False).fit(table[["x", "y"]])
table.assign(cluster=model.labels_, probability=model.probabilities_).to_csv(sys.stdout)
"""
_MEMORY = """
import numpy, covey
def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
X = numpy.random.default_rng(0).standard_normal(({n}, 2))
covey.HDBSCAN(10).fit(X[:20_000])
before = peak()
covey.HDBSCAN(10).fit(X)
print((peak() - before) / len(X))
"""


def _run(*arguments, **environment):
    """Seconds that Python takes with these arguments, and what it prints."""
    started = time.perf_counter()
    # Installed packages have their bytecode on disk, and a checkout gets it on its first run.
    environment = os.environ | environment | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    return time.perf_counter() - started, done.stdout


def _cold_seconds(*arguments, runs=1):
    times = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            times.append(_run(*arguments, NUMBA_CACHE_DIR=cache)[0])
    return statistics.median(times)


def _warm_seconds(*arguments, runs=5):
    return statistics.median([_run(*arguments)[0] for _ in range(runs + 1)][1:])


def peak_bytes_per_point(n):
    return float(_run("-c", _MEMORY.format(n=n))[1]) if sys.platform == "linux" else None


def script_table():
    def row(run, ours, theirs, limit):
        met = "yes" if ours <= limit * theirs else "**no**"
        return [
            run,
            figure(ours),
            figure(theirs),
            f"**{ours / theirs:.2f}**",
            f"at most {limit}",
            met,
        ]

    def rows():
        estimator, function = _FIRST_FIT.format("covey", 5000), _FUNCTION
        theirs = _warm_seconds("-c", _FIRST_FIT.format("sklearn.cluster", 5000))
        later = _warm_seconds("-c", estimator), _warm_seconds("-c", function)
        yield row(
            "The first ever, `covey.HDBSCAN`", _cold_seconds("-c", estimator, runs=3), theirs, 2.5
        )
        yield row(
            "The first ever, `covey.cluster`", _cold_seconds("-c", function, runs=3), theirs, 2.5
        )
        yield row("Later, `covey.HDBSCAN`", later[0], theirs, 1.05)
        yield row("Later, `covey.cluster`", later[1], theirs, 0.5)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            demo = "-m", "covey", "demo"
            usual = _warm_seconds(*demo, runs=3)
            yield row("The first `covey demo`, beside a later one", _cold_seconds(*demo), usual, 3)

    publish("script", ["Run", "covey, s", "Beside, s", "Ratio", "Target", "Met"], rows())


def start_up_table():
    def row(work, peer, theirs, ours, target):
        return [work, peer, figure(theirs), figure(ours), *verdict(theirs / ours, target)]

    def rows():
        for n in 100, 10_000:
            times = [
                _cold_seconds("-c", _FIRST_FIT.format(module, n))
                for module in ("fast_hdbscan", "covey")
            ]
            yield row(f"Import and first fit, compiling, {n:,} x 2", "fast_hdbscan", *times, 4)
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "points.csv"))
            np.savetxt(path, mixture(1000, 2), delimiter=",", header="x,y", comments="")
            times = (
                _warm_seconds("-c", _SCRIPT, path),
                _warm_seconds("-m", "covey", "cluster", path),
            )
        yield row("`covey cluster`, 1,000 rows, warm", "pandas and scikit-learn", *times, 1)

    header = ["Whole process", "Peer", "Peer, s", "covey, s", "Ratio", "Target", "Met"]
    publish("start-up", header, rows())
