"""The monitor's time for a frame, and its memory over a long run."""

import resource
import time

import numpy as np

import covey
from benchmarks.rust_peer import RustHDBSCAN
from benchmarks.timing import figure, median_ms, publish, replace_block, verdict
from covey.crowd.voronoi import VoronoiShares


def walkers(n, n_frames, interval, seed=0):
    """Frames of n people, one to 2 square metres. Half walk in pairs, and all are jittered."""
    rng = np.random.default_rng(seed)
    side, half = (2 * n) ** 0.5, n // 4
    start, velocity = rng.uniform(0, side, (n, 2)), rng.normal(0, 0.8, (n, 2))
    start[:half], velocity[:half] = start[half : 2 * half] + 0.5, velocity[half : 2 * half]
    for frame in range(n_frames):
        free = start + velocity * frame * interval + rng.normal(0, 0.03, (n, 2))
        yield side - np.abs(free % (2 * side) - side)  # They turn back at the walls.


def crush(n, n_frames, interval, seed=0):
    """Frames of n people at 6 a square metre, who sway and shuffle along together."""
    rng = np.random.default_rng(seed)
    side = int(np.ceil(n**0.5))
    start = (np.indices((side, side)).reshape(2, -1).T[:n] + rng.uniform(0, 0.6, (n, 2))) / 6**0.5
    for time_s in np.arange(n_frames) * interval:
        sway = 0.15 * np.sin(time_s + start[:, ::-1] / 3)
        yield start + sway + [0.05 * time_s, 0] + rng.normal(0, 0.03, (n, 2))


def quarters(side):
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * side / 2
    return {"zone": [{"name": str(n), "polygon": square + shift} for n, shift in enumerate(square)]}


def _update_ms(crowd, n, interval, tracked):
    monitor, times = covey.Monitor(quarters((2 * n) ** 0.5)), []
    for frame, positions in enumerate(crowd(n, 1100 if n < 5000 else 200, interval)):
        started = time.perf_counter()
        monitor.update(positions, frame * interval, np.arange(n) if tracked else None)
        times.append(time.perf_counter() - started)
    return np.percentile(times[100:], [50, 99]) * 1000


def _voronoi_row():
    import pandas
    import pedpy

    inputs, floor = list(walkers(200, 16, 1.0)), [(-1, -1), (21, -1), (21, 21), (-1, 21)]
    zone = [(5, 5), (12, 5), (12, 12), (5, 12)]
    site = {"walkable": floor, "zone": [{"name": "zone", "polygon": zone, "density": "voronoi"}]}
    walkable, measured = pedpy.WalkableArea(floor), pedpy.MeasurementArea(zone)

    def theirs(X):
        table = pandas.DataFrame({"id": range(len(X)), "frame": 0, "x": X[:, 0], "y": X[:, 1]})
        cells = pedpy.compute_individual_voronoi_polygons(
            traj_data=pedpy.TrajectoryData(table, 1), walkable_area=walkable
        )
        pedpy.compute_voronoi_density(individual_voronoi_data=cells, measurement_area=measured)

    peer, ours = (median_ms(f, inputs) for f in (theirs, VoronoiShares(covey.Site.from_dict(site))))
    return ["Voronoi density, 200", figure(peer), figure(ours), "-", *verdict(peer / ours, 3)]


def monitor_table():
    def rows():
        for crowd, n, fps, tracked in (
            (walkers, 50, 25, 1),
            (walkers, 800, 25, 1),
            (crush, 800, 25, 1),
            (walkers, 800, 2.5, 1),
            (walkers, 800, 25, 0),
            (crush, 800, 25, 0),
            (walkers, 10_000, 25, 1),
            (crush, 10_000, 25, 1),
        ):
            theirs = RustHDBSCAN(5).fit_ms(list(crowd(n, 16, 1.0)))
            median, slow = _update_ms(crowd, n, 1 / fps, tracked)
            name = f"{n:,} {'in a crush' if crowd is crush else 'walking'}, {fps} fps"
            is_headline = (n, fps, tracked) == (800, 25, 1)
            ends = verdict(theirs / median, 2.5 if is_headline else 1)
            name += "" if tracked else ", no ids"
            yield [name, figure(theirs), figure(median), figure(slow), *ends]
            if is_headline:
                met = "yes" if slow <= 3 * median else "**no**"
                yield [
                    "- its 99th percentile over its median",
                    *"---",
                    f"{slow / median:.1f}x",
                    "at most 3x",
                    met,
                ]
        yield _voronoi_row()

    header = ["People", "Peer", "covey", "99th percentile", "Ratio", "Target", "Met"]
    publish("monitor", header, rows())


def endurance(n_frames=1_000_000):
    """A file of eight people past a zone; every ten frames the first leaves and a new one joins."""
    monitor, sizes = covey.Monitor(quarters(8), units="m"), []
    for frame in range(n_frames):
        ids = np.arange(8) + frame // 10
        monitor.update(
            np.column_stack((frame * 0.05 - ids * 0.5 + 4, ids % 2 * 0.7)), frame / 25, ids
        )
        if frame + 1 in (n_frames // 100, n_frames):
            sizes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    text = (
        f"With a new id every ten frames, peak memory is {sizes[0]:.1f} MB after "
        f"{n_frames // 100:,} frames and {sizes[1]:.1f} MB after {n_frames:,}."
    )
    print(text)
    replace_block("endurance", text)
