"""A process that runs some of a command's floors. `runners.Worker` is the other end."""

import os
import pickle
import signal
import sys
import threading
import time
import warnings

from covey.errors import DataWarning
from covey.watch.runners import Threads, sparing_the_collector
from covey.watch.source import as_fault

# The floors have this long for their last batches, unless the command ends the process sooner.
_PARTING_S = 2.0


def main() -> None:
    # A supervisor may signal every process of the service, but the command must save it first.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders, answers, lock = sys.stdin.buffer, os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # Whatever a library prints must not get among the answers.

    def send(answer: object) -> None:
        content = pickle.dumps(answer)
        try:
            with lock:
                answers.write(content)
                answers.flush()
        except OSError:  # The command has been killed.
            os._exit(1)

    warnings.simplefilter("default", DataWarning)
    warnings.showwarning = lambda message, *_, **__: send(DataWarning(str(message)))
    try:
        threads = Threads(pickle.load(orders))
        send(None)
        pickle.load(orders)
    except Exception as error:
        send(as_fault(error))
    else:
        with sparing_the_collector():
            threads.start(send)
            orders.read()
        threads.stop()
        time.sleep(_PARTING_S)
    os._exit(0)  # A thread may still be waiting for a silent source.


if __name__ == "__main__":
    main()
