"""hdbscan-rs, timed in a process of its own, since its wheels are for an older Python.

$HDBSCAN_RS_PYTHON names an interpreter that has it. `make bench` sets one up.
"""

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from benchmarks.timing import DOCS, median_ms


@dataclass
class RustHDBSCAN:
    min_cluster_size: int
    min_samples: int | None = None
    metric: str = "euclidean"

    def fit_ms(self, inputs):
        return float(_ask(vars(self), inputs))


def rust_version():
    return _ask(None, None)


def _ask(settings, inputs):
    python = os.environ.get("HDBSCAN_RS_PYTHON", sys.executable)
    command, question = [python, "-m", __name__], pickle.dumps((settings, inputs))
    return subprocess.check_output(command, input=question, cwd=DOCS.parent).decode().strip()


def _answer(settings, inputs):
    from hdbscan_rs import HDBSCAN

    if settings is None:
        return version("hdbscan-rs")
    if settings["metric"] == "cosine":
        # Unit vectors order pairs as the cosine does, and let the peer use its trees.
        settings["metric"] = "euclidean"
        inputs = [X / np.linalg.norm(X, axis=1, keepdims=True) for X in inputs]
    return median_ms(lambda X: HDBSCAN(**settings).fit(X), inputs)


if __name__ == "__main__":
    print(_answer(*pickle.load(sys.stdin.buffer)))
