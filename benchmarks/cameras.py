"""The pipeline around the detector, and many cameras at once."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import pets
from benchmarks.crowd import quarters, walkers
from benchmarks.timing import figure, publish, verdict
from covey.cli import main
from covey.crowd.detections import Detections
from covey.watch.warming import warm_monitor

FPS, SECONDS = 25, 20


def _watch_video(folder, *options):
    """The reports of `covey watch` on the PETS video, and the seconds that it took."""
    site, output = Path(folder, "site.toml"), Path(folder, "out.jsonl")
    site.write_text(pets.site_text())
    started = time.perf_counter()
    main(
        list(map(str, ["watch", pets.VIDEO, "--site", site, "-o", output, "--overwrite", *options]))
    )
    return list(map(json.loads, output.read_text().splitlines())), time.perf_counter() - started


def video_table():
    if not pets.VIDEO.exists():
        return print("The video is not under $COVEY_DATA.")

    def known_boxes(*_):
        boxes = iter(truth)
        return lambda image: Detections(next(boxes), None, "boxes", image.shape[1::-1])

    truth = pets.true_boxes()
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("covey.watch.eye.load_detector", known_boxes),
    ):
        rate = len(truth) / np.median([_watch_video(folder)[1] for _ in range(4)][1:])
    row = ["Decode, monitor and report", figure(rate), "200", "yes" if rate >= 200 else "**no**"]
    return publish("video", ["Work", "Frames a second", "Target", "Met"], [row])


def _write_cameras(folder, count):
    corners = [np.asarray(zone["polygon"]).tolist() for zone in quarters(200**0.5)["zone"]]
    zones = (f'[[zone]]\nname = "{n}"\npolygon = {each}\n' for n, each in enumerate(corners))
    Path(folder, "site.toml").write_text("".join(zones))
    for camera in range(count):
        with Path(folder, f"{camera}.jsonl").open("w") as file:
            for frame, places in enumerate(walkers(100, FPS * SECONDS, 1 / FPS, camera)):
                record = {
                    "time": frame / FPS,
                    "positions": places.round(2).tolist(),
                    "ids": list(range(100)),
                }
                print(json.dumps(record), file=file)


def _write_floor(folder):
    """Seven cameras around a floor of 200 people, each of which sees all of it."""
    side, site = 20, 'name = "floor"\n'
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * side
    crowds, rng = list(walkers(200, FPS * SECONDS, 1 / FPS, 0)), np.random.default_rng(0)
    for camera in range(7):
        angle = 2 * np.pi * camera / 7
        turn = 30 * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        image = (corners - side / 2) @ turn + 500
        site += f"[camera.c{camera}]\nimage = {image.tolist()}\nfloor = {corners.tolist()}\n"
        site += "size = [1000, 1000]\nheight = 30\n"
        with Path(folder, f"c{camera}.jsonl").open("w") as file:
            for frame, places in enumerate(crowds):
                feet = (places - side / 2) @ turn + 500 + rng.normal(0, 1.5, places.shape)
                boxes = np.c_[feet - [8, 50], feet + np.array([8, 0])].round(1)
                print(json.dumps({"time": frame / FPS, "boxes": boxes.tolist()}), file=file)
    Path(folder, "floor.toml").write_text(site)


def _seconds(folder, sources, *options):
    """Time a whole process, less its start-up, which is the time for one frame of each source."""

    def whole(paths):
        fixed, started = ("-o", "out.jsonl", "--overwrite"), time.perf_counter()
        command = [sys.executable, "-m", "covey", "watch", *paths, *fixed, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - started

    # These are files of their own, since even with a limit covey reads some way ahead.
    firsts = [Path(folder, "first", name) for name in sources]
    for first in firsts:
        first.parent.mkdir(exist_ok=True)
        with Path(folder, first.name).open() as file:
            first.write_text(file.readline())
    start_up = min(whole(firsts) for _ in range(2))
    return whole(sources) - start_up


def cameras_table():
    tracks, site = [f"{camera}.jsonl" for camera in range(100)], ["--site", "site.toml"]
    floor = [f"c{camera}.jsonl" for camera in range(7)]
    runs = [
        ("100, each a floor", tracks, site, 2.5),
        ("1", tracks[:1], site, None),
        ("1 on Ray", tracks[:1], [*site, "--ray", "local"], None),
        ("7 on one floor", floor, ["--site", "floor.toml"], 10),
        ("7 on one floor, `--every 5`", floor, ["--site", "floor.toml", "--every", "5"], None),
    ]

    def rows():
        warm_monitor()
        with tempfile.TemporaryDirectory() as folder:
            _write_cameras(folder, 100)
            _write_floor(folder)
            for name, sources, options, target in runs:
                seconds, report = _seconds(folder, sources, *options), Path(folder, "out.jsonl")
                n_lines, speed = report.read_bytes().count(b"\n"), SECONDS / seconds
                ends = verdict(speed, target) if target else [f"{speed:.0f}x", "-", "-"]
                size = report.stat().st_size / n_lines
                yield [name, figure(seconds / n_lines * 1000), figure(size), *ends]

    header = ["Cameras", "A report, ms", "Bytes a report", "Over real time", "Target", "Met"]
    publish("cameras", header, rows())
