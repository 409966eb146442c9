import shutil
import threading
import time
from fractions import Fraction
from pathlib import Path

import joblib
import numpy as np
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st

import covey
from covey.compute import lanes, ordering, pool, progress, threads
from covey.compute.kernel import kernel
from covey.compute.networks import keep_least_network
from covey.compute.summation import add_exactly
from support.processes import python


@kernel
def _use_lanes(given, out):
    a, b = lanes.load(given, 0), lanes.load(given, 1)
    lanes.store(out, 0, (a - b) * a + 2)
    lanes.store(out, 1, lanes.minimum(a, b))
    lanes.store(out, 2, lanes.maximum(a, 0.5))
    lanes.store(out, 3, lanes.where((a <= b) & (a != 1) | (b == 2), a, -7))
    lowest = lanes.first_lane(a == lanes.least(a))
    return lanes.get_lane(b, lowest), lanes.any_lane(a < b), lanes.lane_bits(a < b)


@given(st.lists(st.floats(-1e9, 1e9) | st.sampled_from([1.0, 2.0]), min_size=16, max_size=16))
def test_lanes_agree_with_numpy(values):
    a, b = rows = np.reshape(values, (2, 8))
    out = np.empty((4, 8))
    assert _use_lanes(rows, out) == (b[a.argmin()], (a < b).any(), (a < b) @ 2 ** np.arange(8))
    chosen = np.where((a <= b) & (a != 1) | (b == 2), a, -7)
    assert np.array_equal(out, [(a - b) * a + 2, np.minimum(a, b), np.maximum(a, 0.5), chosen])


@kernel
def _sum(counts, terms):
    total, residue = 0.0, 0.0
    for index in range(len(terms)):
        total, residue = add_exactly(total, residue, counts[index], terms[index])
    return total + residue


@given(st.lists(st.tuples(st.integers(1, 10**6), st.floats(1e-3, 1e3)), min_size=1))
def test_sums_are_rounded_once(pairs):
    counts, terms = map(np.array, zip(*pairs, strict=True))
    assert _sum(counts, terms) == float(sum(count * Fraction(term) for count, term in pairs))


@pytest.mark.parametrize("k", [*range(1, 35), 57, 100, 129])
def test_network_keeps_the_least_in_order(k):
    values = np.random.default_rng(k).integers(0, 3 * k, (2 * k, 200))
    values[:k].sort(axis=0)
    expected = np.sort(values, axis=0)[:k]
    for low, high in keep_least_network(k):
        values[[low, high]] = np.sort(values[[low, high]], axis=0)
    assert np.array_equal(values[:k], expected)


@given(st.integers(1, 5000), st.integers(0, 10**9))
def test_chunks_cover_the_range_once(count, work):
    chunks = pool.chunks(count, work)
    assert [item for chunk in chunks for item in range(*chunk)] == list(range(count))


def test_results_are_gathered_in_the_order_of_their_chunks():
    chunks = pool.blocks(1000, 7)
    assert pool.gather(lambda *chunk: chunk, chunks, 4) == chunks


def test_pool_uses_as_many_threads_as_asked():
    together, seen = threading.Barrier(3, timeout=60), set()

    def task(start, stop):
        together.wait()
        seen.add(threading.get_ident())

    pool.run(task, [(0, 1)] * 6, 3)
    assert len(seen) == 3


@pytest.mark.parametrize("in_caller", [True, False])
def test_pool_stops_at_an_error_and_raises_it(in_caller):
    caller, begun, running = threading.get_ident(), [], []

    def task(start, stop):
        if (threading.get_ident() == caller) == in_caller:
            raise KeyboardInterrupt
        begun.append(start)
        running.append(start)
        time.sleep(0.02)
        running.remove(start)

    with pytest.raises(KeyboardInterrupt):
        pool.run(task, [(start, start + 1) for start in range(1000)], 2)
    assert len(begun) < 500
    assert not running


def test_progress_reaches_the_listener_only_inside_the_block():
    heard = []
    with progress.listening(lambda *report: heard.append(report)):
        pool.run(lambda *chunk: None, [(0, 1), (1, 2)], 1, "Work")
    progress.report("Later", 1)
    assert heard == [("Work", 0.5), ("Work", 1.0)]


def test_thread_count_honours_outside_limits(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    assert [threads.thread_count(n_jobs) for n_jobs in (3, -1, -2, -99)] == [3, 8, 7, 1]
    with joblib.parallel_config(n_jobs=1):
        assert threads.thread_count(None) == 1
    with threadpoolctl.threadpool_limits(1):
        assert threads.thread_count(None) == 1
        assert threads.thread_count(4) == 4
    monkeypatch.setattr(threads, "_native_pools", list)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads.thread_count(None) == 8
    monkeypatch.setenv("OMP_NUM_THREADS", "3,1")
    assert threads.thread_count(None) == 3


def test_import_is_lazy():
    code = "import covey, sys; print(sorted({'numba', 'numpy', 'sklearn'} & set(sys.modules)))"
    assert python(code) == "[]"


def test_fits_work_from_many_threads_after_fork_and_at_exit():
    code = """
        import multiprocessing, threading, time
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        from covey.methods.hdbscan import hdbscan
        X = np.random.default_rng(0).normal(size=(20_000, 2))
        def fit(_=None):
            return hdbscan(X, n_jobs=3).labels.tobytes()
        first = fit()
        assert set(ThreadPoolExecutor(4).map(fit, range(8))) == {first}
        with multiprocessing.get_context("fork").Pool(2) as children:
            assert set(children.map(fit, range(4))) == {first}
        threading.Thread(target=lambda: (time.sleep(0.2), print(fit() == first))).start()
    """
    assert python(code) == "True"


@pytest.mark.parametrize("dimension", [2, 300])
def test_ctrl_c_ends_a_long_fit_and_leaves_covey_usable(dimension):
    """The signal comes from the fit's first report of progress, so no clock is involved."""
    code = f"""
        import signal
        import numpy as np
        import covey
        from covey.compute import progress
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).normal(size=({1_200_000 // dimension}, {dimension}))
        before, heard = covey.cluster(X[:2000]).tolist(), []
        def interrupt(stage, done):
            heard.append(stage)
            signal.raise_signal(signal.SIGINT)
        try:
            with progress.listening(interrupt):
                covey.cluster(X, n_jobs=3)
        except KeyboardInterrupt:
            print(heard, covey.cluster(X[:2000]).tolist() == before)
    """
    assert python(code) == f"['{'Indexing' if dimension == 2 else 'Neighbours'}'] True"


@pytest.fixture
def package_copy(tmp_path):
    """The package elsewhere, with a kernel that calls into another file."""
    home = tmp_path / "covey"
    shutil.copytree(Path(covey.__file__).parent, home, ignore=shutil.ignore_patterns("__pycache__"))
    header = "from covey.compute.kernel import inline, kernel\n"
    (home / "callee.py").write_text(f"{header}@inline\ndef value(): return 1\n")
    caller = "from covey.callee import value\n@kernel\ndef call(): return value()\n"
    (home / "caller.py").write_text(header + caller)
    return home


CALL = "from covey.caller import call; print(call(), len(call.stats.cache_hits))"


def test_cache_is_used_until_a_callee_in_another_file_changes(package_copy):
    where = {"PYTHONPATH": package_copy.parent, "PYTHONDONTWRITEBYTECODE": 1}
    assert [python(CALL, **where) for _ in range(2)] == ["1 0", "1 1"]
    callee = package_copy / "callee.py"
    callee.write_text(callee.read_text().replace("return 1", "return 2"))
    assert python(CALL, **where) == "2 0"


def test_a_file_of_the_cache_that_was_cut_short_is_replaced(package_copy, tmp_path):
    where = {"PYTHONPATH": package_copy.parent, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    python(CALL, **where)
    [stored] = (tmp_path / "cache").rglob("*.nbc")
    stored.write_bytes(stored.read_bytes()[:1000])
    assert [python(CALL, **where) for _ in range(2)] == ["1 0", "1 1"]


def test_a_rehearsal_fills_an_empty_cache_and_runs_once(package_copy, tmp_path):
    code = """
        from covey.compute import rehearsal
        from covey.caller import call, steps
        start = rehearsal._start
        rehearsal._start = lambda steps: (print(start(steps).wait(), end=" "), start(steps))[1]
        rehearsal.rehearse(steps, n_jobs=2)
        print(call(), len(call.stats.cache_hits))
    """
    with (package_copy / "caller.py").open("a") as file:
        file.write("def steps(): call()\n")
    where = {"PYTHONPATH": package_copy.parent, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    assert [python(code, **where) for _ in range(2)] == ["0 1 1", "1 1"]


def test_a_later_run_imports_neither_the_compiler_nor_scikit_learn():
    code = """
        import sys, numpy, covey
        covey.cluster(numpy.random.default_rng(0).random((5000, 2)))
        print(sorted({"numba.np.arraymath", "scipy.linalg", "sklearn"} & set(sys.modules)))
    """
    assert [python(code) for _ in range(2)][1] == "[]"


def test_kernels_run_when_no_folder_is_writable(package_copy):
    blocked = package_copy / "__pycache__"
    blocked.touch()  # A file where the folders should go stops root too.
    names = "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"
    assert python(CALL, PYTHONPATH=package_copy.parent, **dict.fromkeys(names, blocked)) == "1 0"
    assert not list(package_copy.parent.rglob("*.nbc"))


@pytest.mark.slow
def test_kernels_stay_within_their_arrays(tmp_path):
    names = (
        *("neighbors", "hdbscan", "dbscan", "kdvr", "peaks", "metrics", "after_the_fit", "index"),
        *("many_cores", "ties", "branches", "mixed", "hard_inputs", "stream", "stream_twins"),
        *("monitor", "tiles", "clustering", "alerts"),
    )
    files = [str(next(Path(__file__).parents[1].glob(f"*/test_{name}.py"))) for name in names]
    arguments = ["-qx", "-p", "no:cacheprovider", "-m", "not slow", *files]
    code = f"import pytest; print(int(pytest.main({arguments})))"
    assert python(code, NUMBA_BOUNDSCHECK=1, NUMBA_CACHE_DIR=tmp_path).endswith("\n0")


@given(st.integers(0, 999), st.sampled_from([1, 7, 3000, 300_000]), st.integers(1, 4))
@settings(max_examples=40)
def test_stable_order_is_numpys(seed, n, n_jobs):
    rng = np.random.default_rng(seed)
    values = rng.choice([0, -0.0, 5e-324, np.inf, *rng.random(n // rng.choice([1, 3, 1000]))], n)
    # Some differ only in the bits that make way for the index.
    values *= 1 + rng.integers(rng.choice([1, 5]), size=n) * 2.0**-52
    assert (ordering.stable_order(values, n_jobs) == values.argsort(kind="stable")).all()
