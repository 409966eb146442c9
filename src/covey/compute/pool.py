"""A thread pool for kernels that release the GIL.

Numba's own threading layers either abort when called from several threads or die after `fork`.
Here the caller works beside its helpers, so a call finishes even when every helper is busy.
"""

import functools
import os
import queue
import threading
from collections.abc import Callable, Sequence
from itertools import pairwise

from covey.compute import progress
from covey.compute.threads import thread_count

Chunk = tuple[int, int]

# Waking a helper takes tens of microseconds, so a chunk should hold several times that much work.
_CHUNK_WORK = 8_192
# Enough chunks to balance 64 threads, and few enough that the Python between them does not show.
_USUAL_CHUNKS = 128
# Compiled code cannot see Ctrl-C, so even costly items come back to Python this often.
_LONGEST_CHUNK_WORK = 200_000


def chunks(count: int, work: int, usual: int = _USUAL_CHUNKS) -> Sequence[Chunk]:
    """Cut `range(count)` into chunks. `work` estimates the cost of the whole range.

    Its unit is the cost of a tree search for one coordinate of one point.
    The cuts ignore the number of threads, so that results cannot depend on it.
    """
    if work < 2 * _CHUNK_WORK:
        return ((0, count),)
    pieces = min(count, max(min(work // _CHUNK_WORK, usual), work // _LONGEST_CHUNK_WORK))
    return list(pairwise(count * piece // pieces for piece in range(pieces + 1)))


def blocks(count: int, size: int) -> Sequence[Chunk]:
    """Cut `range(count)` into chunks of this size, and a shorter one."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def run(
    task: Callable[[int, int], object], ranges: Sequence[Chunk], n_jobs: int | None, stage: str = ""
) -> None:
    """Call `task(start, stop)` on every chunk, reporting progress if the `stage` has a name."""
    if len(ranges) == 1:
        task(*ranges[0])
        return
    job = _Job(task, ranges)
    _helpers.offer(job, min(thread_count(n_jobs), len(ranges)) - 1)
    try:
        job.work(stage)
    finally:
        job.close()
    if job.error is not None:
        raise job.error


def gather[Result](
    task: Callable[[int, int], Result], ranges: Sequence[Chunk], n_jobs: int | None, stage: str = ""
) -> list[Result]:
    """As `run`, for distinct chunks whose results are wanted, in their order."""
    if len(ranges) == 1:
        return [task(*ranges[0])]
    results = {}

    def keep(start: int, stop: int) -> None:
        results[start, stop] = task(start, stop)

    run(functools.update_wrapper(keep, task), ranges, n_jobs, stage)
    return [results[chunk] for chunk in ranges]


class _Job:
    """Chunks that any number of threads take one at a time."""

    def __init__(self, task: Callable[[int, int], object], ranges: Sequence[Chunk]) -> None:
        self.error: BaseException | None = None
        self._task = task
        self._total = len(ranges)
        self._waiting = list(reversed(ranges))
        self._busy: list[threading.Lock] = []

    def work(self, stage: str = "") -> None:
        while True:
            try:
                chunk = self._waiting.pop()
            except IndexError:
                return
            self._task(*chunk)
            if stage:
                progress.report(stage, 1 - len(self._waiting) / self._total)

    def help(self) -> None:
        with (busy := threading.Lock()):
            self._busy.append(busy)
            try:
                self.work()
            except BaseException as error:
                self.error = error
                self._waiting.clear()

    def close(self) -> None:
        """Drop the chunks not begun and wait for the others. A later helper finds nothing to do."""
        self._waiting.clear()
        for busy in self._busy:
            with busy:
                pass
        del self._task  # An idle helper still holds this job, and must not hold its arrays.


class _Helpers:
    """Daemon threads shared by all callers, started when first needed."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._started = 0

    def offer(self, job: _Job, helpers: int) -> None:
        with self._lock:
            while self._started < helpers:
                try:
                    threading.Thread(target=self._serve, name="covey", daemon=True).start()
                except RuntimeError:  # No thread can start, so the caller does more of the work.
                    break
                self._started += 1
        for _ in range(min(helpers, self._started)):
            self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get().help()


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.reset)  # Threads do not survive a fork.
