"""What runs floors: threads of this process, or worker processes when there are many.

Monitors hold Python's global lock for most of a frame, so one process keeps only one core busy.
A worker takes pickles on its standard input and gives them on its standard output. It stops when
its input is closed, and so it never outlives the command.
"""

import contextlib
import contextvars
import gc
import pickle
import queue
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple, Protocol, cast

from covey.compute.threads import thread_count
from covey.watch.floor import Floor, ReaderFactory
from covey.watch.plans import FloorPlan
from covey.watch.records import Batch, Start
from covey.watch.source import Source
from covey.watch.warming import warm_monitor

# Fewer floors than this are not worth a process, which needs a second or two and 200 MB.
LEAST_FLOORS_A_WORKER = 16

# It holds the floor back while the outputs are busy, and raises queue.ShutDown after the run.
Deliver = Callable[[Batch | BaseException], None]


class Runner(Protocol):
    @property
    def is_drawing(self) -> bool:
        """Tell whether a floor is writing an annotated video."""

    def start(self, deliver: Deliver) -> None: ...

    def stop(self) -> None:
        """Ask each floor for its last batch."""

    def join(self, deadline: float) -> None:
        """Let the sources finish their frames."""


class Assignment(NamedTuple):
    plans: Sequence[FloorPlan]
    starts: Mapping[str, Start]
    saves_state: bool


class Threads:
    """A thread for each floor. Raises InputError at once if a start does not fit its plan."""

    def __init__(self, assignment: Assignment, reader: ReaderFactory = Source) -> None:
        plans, starts, saves_state = assignment
        self._floors = [Floor(plan, starts[plan.name], saves_state, reader) for plan in plans]
        if any(plan.may_be_live for plan in plans):  # No live source may wait for the compiler.
            warm_monitor()

    @property
    def is_drawing(self) -> bool:
        return any(floor.is_drawing for floor in self._floors)

    def start(self, deliver: Deliver) -> None:
        for floor in self._floors:
            # A lone floor reports its progress to whoever listens to the caller's.
            is_alone = len(self._floors) == 1
            context = contextvars.copy_context() if is_alone else contextvars.Context()
            threading.Thread(target=context.run, args=(_pump, floor, deliver), daemon=True).start()

    def stop(self) -> None:
        for floor in self._floors:
            floor.inbox.close()

    def join(self, deadline: float) -> None:
        for floor in self._floors:
            floor.inbox.join(deadline)


@contextlib.contextmanager
def sparing_the_collector() -> Iterator[None]:
    """Keep the garbage collector off all that exists now, which is mostly imported modules.

    Each of its full passes would otherwise hold up every floor for a tenth of a second.
    """
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _pump(floor: Floor, deliver: Deliver) -> None:
    with contextlib.suppress(queue.ShutDown):
        try:
            while (batch := floor.advance()).end is None:
                deliver(batch)
            deliver(batch)
        except queue.ShutDown:
            raise
        except BaseException as error:
            deliver(error)


class Worker:
    """The command's end of a process that runs `covey.watch.worker`."""

    is_drawing = False

    def __init__(self) -> None:
        # A session of its own keeps the terminal's Ctrl-C from it.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "covey.watch.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._orders = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    def assign(self, assignment: Assignment) -> None:
        self._send(assignment)

    def wait_until_ready(self) -> None:
        if isinstance(answer := self._receive(), BaseException):
            raise answer

    def start(self, deliver: Deliver) -> None:
        self._send("start")
        threading.Thread(target=self._pass_on, args=(deliver,), daemon=True).start()

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._orders.close()

    def join(self, deadline: float) -> None:
        pass

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self.stop()
        self._answers.close()

    def _send(self, order: object) -> None:
        with contextlib.suppress(OSError):  # The answer will tell that the process has gone.
            pickle.dump(order, self._orders)
            self._orders.flush()

    def _receive(self) -> Batch | BaseException | None:
        """A worker that has died ends the command, so that a supervisor restarts all of it."""
        try:
            while isinstance(answer := pickle.load(self._answers), Warning):
                warnings.warn(answer, stacklevel=1)
        except Exception:
            return OSError("A worker process has died. Go on with --resume.")
        return cast(Batch | BaseException | None, answer)

    def _pass_on(self, deliver: Deliver) -> None:
        with contextlib.suppress(queue.ShutDown):
            while isinstance(answer := self._receive(), Batch):
                deliver(answer)
            if answer is not None and not self._orders.closed:
                deliver(answer)


@contextlib.contextmanager
def open_runners(assignment: Assignment, reader: ReaderFactory) -> Iterator[list[Runner]]:
    """Give runners that are ready to start, and that have all the floors between them."""
    movable = [plan for plan in assignment.plans if reader is Source and _is_movable(plan)]
    n_workers = min(thread_count(None), len(movable) // LEAST_FLOORS_A_WORKER)
    shares = [movable[n::n_workers] for n in range(n_workers)] if n_workers > 1 else []
    moved = {plan.name for share in shares for plan in share}
    own = [plan for plan in assignment.plans if plan.name not in moved]
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(contextlib.closing(Worker())) for _ in shares]
        for worker, share in zip(workers, shares, strict=True):
            starts = {plan.name: assignment.starts[plan.name] for plan in share}
            worker.assign(Assignment(share, starts, assignment.saves_state))
        threads = Threads(assignment._replace(plans=own), reader)
        for worker in workers:
            worker.wait_until_ready()
        with sparing_the_collector():
            yield [threads, *workers]


def _is_movable(plan: FloorPlan) -> bool:
    """A detector uses every core already, and a worker lacks the command's open files."""
    return all(feed.is_named_file and not feed.is_video for feed in plan.feeds)
