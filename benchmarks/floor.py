"""How well density, line counts and fused cameras match the truth in real crowds."""

import numpy as np

import covey
from benchmarks import lines, scenes, wildtrack
from benchmarks.timing import publish

PAGE = "crowds.md"


def corridor_row(name):
    """The highest density in any 2 m slice, counted over a second, beside covey's highest."""
    frames, width = scenes.load_dense(name, 16, 0.01), int(name.split("-")[2]) / 100
    middles = np.arange(-3, 3.01, 0.25)[:, None]
    counts = [(abs(frame.positions[:, 1] - middles) < 1).sum(axis=1) for frame in frames]
    windows = np.lib.stride_tricks.sliding_window_view(np.array(counts), 16, axis=0)
    counted = windows.mean(axis=2).max() / (2 * width)
    sides = [[[x, -4], [x + 3, -4], [x + 3, 4], [x, 4]] for x in (-3, width)]
    cells = []
    for site, faults in ({"obstacles": sides}, (0, 0)), ({}, (0, 0)), ({}, (0.1, 0)):
        monitor = covey.Monitor(site, units="m")
        reports = (monitor.update(f.positions, f.time) for f in scenes.degraded(frames, *faults))
        peak = max(
            report["peak_density"] for report in reports if report["time"] >= frames[16].time
        )
        cells.append(f"{peak:.1f} ({peak - counted:+.1f})")
    return [f"`{name.split('.')[0]}`, {width:g} m wide", f"{counted:.1f}", *cells]


def line_row(name):
    (crossings, with_ids), (_, without) = (lines.count_error(name, ids, 1) for ids in (True, False))
    return [f"`{name.split('.')[0]}`", crossings, f"{with_ids:.1%}", f"{without:.1%}"]


def fusion_row():
    moda, count, _ = np.transpose([wildtrack.fusion_scores(seed) for seed in range(10, 15)])
    spread = f"{moda.mean():.3f} ({moda.min():.3f} to {moda.max():.3f})"
    return ["WILDTRACK, 7 cameras", spread, f"{count.mean() - 1:+.1%}"]


def _simulated_camera(place):
    """The matrix from metres to pixels of a camera that looks at the middle of a 10 m floor."""
    ahead = np.subtract([5, 5, 0], place)
    right = np.cross(ahead, [0, 0, 1])
    axes = np.array([right, np.cross(ahead, right), ahead], float)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return [[1100, 0, 640], [0, 1100, 360], [0, 0, 1]] @ np.c_[axes, -axes @ place]


def _pixels(matrix, places, heights):
    seen = np.c_[places, heights, np.ones(len(places))] @ matrix.T
    return seen[:, :2] / seen[:, 2:]


def _fused_crush_error(rng, density, shift, missed):
    side = round(5 * density**0.5)
    people = 2.5 + np.indices((side, side)).reshape(2, -1).T / density**0.5
    people += rng.normal(0, 0.05, people.shape)
    heights, marks = rng.normal(1.6, 0.07, len(people)), np.array([[1, 1], [9, 1], [9, 9], [1, 9]])
    places = {"south": (5, -6, 7), "west": (-6, 5, 6), "east": (17, 7, 8)}
    matrices, cameras = {name: _simulated_camera(each) for name, each in places.items()}, {}
    for name, matrix in matrices.items():
        angle = rng.uniform(0, 2 * np.pi)
        floor = marks + shift * np.array([np.cos(angle), np.sin(angle)])
        image = _pixels(matrix, marks, np.zeros(4)).round()
        cameras[name] = {
            "image": image,
            "floor": floor,
            "size": [1280, 720],
            "height": places[name][2],
        }
    monitor = covey.Monitor({"camera": cameras})
    for step in range(12):
        seen = {}
        for name, matrix in matrices.items():
            heads = _pixels(matrix, people + rng.normal(0, 0.03, people.shape), heights)
            seen[name] = covey.Detections(heads[rng.random(len(heads)) >= missed], kind="heads")
        found = monitor.update(seen, step / 10)["peak_density"]
    return found / covey.Monitor(units="m").update(people, 0)["peak_density"] - 1


def fused_crush_row(shift):
    rng, cells = np.random.default_rng(10), []
    for missed in 0, 0.1, 0.3:
        errors = [_fused_crush_error(rng, density, shift, missed) for density in (4, 6, 8) * 5]
        cells.append(f"{np.mean(errors):+z.0%} ({min(errors):+z.0%} to {max(errors):+z.0%})")
    return [f"Calibrations {shift:g} m out" if shift else "Exact calibrations", *cells]


def run():
    header = ["Run", "Counted", "Walls drawn", "No walls", "No walls, 0.1 m jitter"]
    publish("density", header, map(corridor_row, lines.CORRIDORS), PAGE)
    header = ["Scene", "Crossings", "Error with ids", "Error without"]
    publish("lines", header, map(line_row, lines.SCENES), PAGE)
    publish("fusion", ["Data", "MODA at 0.5 m", "Error of the count"], [fusion_row()], PAGE)
    header = ["Error of `peak_density`", "None missed", "Each misses 10%", "Each misses 30%"]
    publish("fused-crush", header, map(fused_crush_row, (0, 0.2)), PAGE)
