"""How many threads a call may use."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import LibController, ThreadpoolController


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: a count, -1 for every core, -2 for all but one, or None.

    None means every core, less any limit set by `joblib.parallel_config`, by `OMP_NUM_THREADS`
    (which joblib sets in its workers) or by threadpoolctl.
    """
    if n_jobs is None:
        return max(1, min(_cores(), *_outside_limits()))
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def _cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else sys.maxsize
    return min(allowed, _core_quota())


@functools.cache
def _core_quota() -> int:
    import joblib

    return joblib.cpu_count()  # It reads a container's CPU quota too.


def _outside_limits() -> list[int]:
    limits = [sys.maxsize]
    # Nobody can have set a limit with a library that is not imported.
    if "joblib" in sys.modules:
        from joblib.parallel import get_active_backend

        if configured := get_active_backend()[1]:
            limits.append(thread_count(configured))
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal():
        limits.append(int(outermost))
    if "threadpoolctl" in sys.modules:
        limits += [pool.num_threads or sys.maxsize for pool in _native_pools()]
    return limits


@functools.cache
def _native_pools() -> list["LibController"]:
    """The pools whose size threadpoolctl sets. A limit on BLAS alone counts only without OpenMP."""
    from threadpoolctl import ThreadpoolController

    controller = ThreadpoolController()
    return controller.select(user_api="openmp").lib_controllers or controller.lib_controllers


_lock, _limits = threading.Lock(), []  # type: ignore[var-annotated]


@functools.cache
def _blas() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, since its idle threads spin and would slow down covey's own.

    The limit applies to the whole process, so the last caller to leave lifts it.
    """
    with _lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()
