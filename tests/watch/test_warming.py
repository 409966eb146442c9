"""Once the monitor has been warmed, no frame of any kind reaches a new kernel.

Kernels gain a signature whether they are compiled or loaded, so the cache makes no difference.
"""

import gc
import os
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
from numba.core.dispatcher import Dispatcher

import covey
from covey.outputs.page.frames import FrameMaker
from covey.watch.warming import warm_monitor
from support.crowds import Pinhole, box, lattice, packed

CAMERAS = {"south": Pinhole((5, -6, 7), (5, 4)), "west": Pinhole((-6, 5, 6), (4, 5))}
VIEWS = {name: camera.calibration(box(1, 1, 9, 9)) for name, camera in CAMERAS.items()}
SITE = {
    "walkable": box(-20, -20, 30, 30),
    "obstacles": [box(7, 7, 8, 8)],
    "warn_density": 2,
    "zone": [
        {"name": "low", "polygon": box(0, 0, 3, 3), "max_density": 1, "max_count": 5},
        {"name": "high", "polygon": np.array(box(3, 3, 6, 6))[::-1], "max_density": 7},
    ],
    "line": [{"name": "gate", "points": [[0, 5], [9, 5]]}],
}


def signatures():
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {(each.__name__, str(kind)) for each in kernels for kind in each.signatures}


def film(rng):
    """A ring of friends who stand, as crowds of every size and shape come and go around them."""
    ring = 0.5 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) + [8, 2]
    crowds = [lattice(4, 1.6), packed(3, 3, 6), packed(5, 5, 9), np.zeros((300, 2))]
    crowds += [rng.uniform(0, side, (n, 2)) for n, side in ((1, 1), (900, 1), (2500, 2), (900, 40))]
    yield from [ring[:0], ring[:1], ring[:2]]
    for crowd in crowds + [ring[:0]] * 5:
        yield from [np.concatenate([ring, crowd])] * 2


def in_any_form(rng, places):
    places = [places, places.astype(np.float32), np.asfortranarray(places)][rng.integers(3)]
    places = places.copy(order="K")
    places.flags.writeable = rng.random() < 0.5
    return places


def any_ids(rng, n):
    kinds = None, np.arange(n), np.arange(n, dtype=np.uint16), [str(i) for i in range(n)]
    return (*kinds, [None if i % 2 else i for i in range(n)])[rng.integers(5)]


def watch_everything():
    rng = np.random.default_rng(0)

    def bare(places):
        return covey.Detections(in_any_form(rng, places), any_ids(rng, len(places)))

    def seen_by(camera, places):
        if rng.random() < 0.5:
            return covey.Detections(in_any_form(rng, camera.boxes(places, 1.0)), None, "boxes")
        pixels = in_any_form(rng, camera.heads(places).places)
        return covey.Detections(pixels, None, "heads", (1280, 720))

    def fused(places):
        return {name: seen_by(each, places) for name, each in CAMERAS.items() if rng.random() < 0.8}

    for site, units, size, see in (
        (SITE, None, 5, bare),
        ({}, "m", 2, bare),
        ({}, "cm", 80, bare),
        (SITE, "px", 5, bare),
        ({}, "px", 80, bare),
        (SITE | {"calibration": VIEWS["south"]}, None, 5, lambda p: seen_by(CAMERAS["south"], p)),
        (SITE | {"camera": VIEWS}, None, 5, fused),
    ):
        monitor, maker = covey.Monitor(site, units=units, min_cluster_size=size), FrameMaker(None)
        for step, places in enumerate(film(rng)):
            report = monitor.observe(see(places), step / 2)
            maker = FrameMaker(report.site) if report.site else maker
            maker.make(report, step / 2, [])
            if step % 9 == 8:
                monitor.restore(monitor.state())
                monitor.feed_stale()
    for units in "m", "px":
        covey.Monitor(units=units).update(rng.uniform(0, 300, (40_000, 2)), 0)


def find_crowds():
    """The network is replaced by one that sees far and near heads all over each picture."""
    rng = np.random.default_rng(0)

    def run(_, inputs):
        cells = np.array(inputs["picture"].shape[:2]) // 4
        return np.float32(rng.random(cells) ** 8), np.float32(rng.uniform(4, 30, cells // 2))

    with mock.patch("covey.vision.heads._network", return_value=SimpleNamespace(run=run)):
        for side in 40, 300, 2000:
            assert len(covey.find_heads(np.zeros((side, side, 3), np.uint8)))


def test_no_frame_reaches_a_kernel_that_warming_has_not():
    """It needs a process of its own, in which no other test has run a kernel."""
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    run = subprocess.run(
        [sys.executable, __file__], env=os.environ | {"PYTHONPATH": paths}, capture_output=True
    )
    assert run.returncode == 0, run.stderr.decode()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    warm_monitor()
    covey.find_heads(np.zeros((64, 64, 3), np.uint8))  # As each camera does before it opens.
    warmed = signatures()
    watch_everything()
    find_crowds()
    assert len(warmed) > 30
    assert signatures() == warmed, "\n".join(map(str, signatures() - warmed))
