"""Compiling on a second core.

Numba compiles one kernel at a time in a process. So on a first run another process *rehearses* the
last steps of the work on made-up data, and their kernels are in the cache when they are needed.
Nothing waits for it: a kernel that it has not finished is compiled as usual.
"""

import atexit
import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from covey.compute.caching import KernelCache, open_cache
from covey.compute.threads import thread_count

_considered: set[Callable[[], object]] = set()


def rehearse(steps: Callable[[], object], n_jobs: int | None = None) -> None:
    """Start the module-level function `steps` in another process, once for each empty cache."""
    if steps in _considered:
        return
    _considered.add(steps)
    cache = open_cache(steps)
    if not isinstance(cache, KernelCache) or cache.read("rehearsed") is not None:
        return
    cache.write("rehearsed", b"")
    # In a frozen or embedded program, `sys.executable` is that program.
    if thread_count(n_jobs) > 1 and Path(sys.executable or "").name.lower().startswith("python"):
        with contextlib.suppress(OSError):
            process = _start(steps)
            atexit.register(process.kill)
            # A process that nobody waits for would linger as a zombie.
            threading.Thread(target=process.wait, daemon=True).start()


def _start(steps: Callable[[], object]) -> subprocess.Popen[bytes]:
    module = steps.__module__
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {module}; {module}.{steps.__name__}()"],
        # With one thread, the rehearsal starts no rehearsal of its own.
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
