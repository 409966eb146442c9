"""Feeds and disks that fail, and runs that are stopped. None of it may hide a crush."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE

import pytest

import covey
from covey.outputs.lines import LineFile
from covey.watch import floor
from covey.watch.eye import Eye
from covey.watch.feeds import Feed
from support import cameras
from support.cameras import ALERTS, SITE, by_source, crush, event_types, reports, wait_for
from support.service import meanwhile, packed, piped, receiver, seen_by, write_site

RESUME = "-o", "out.jsonl", "--resume"
FRAMES = list(crush())


@pytest.fixture(autouse=True)
def door(command):
    Path("door.toml").write_text(cameras.DOOR)


def at(moment, line):
    return json.dumps(json.loads(line) | {"time": moment}) + "\n"


def has(kind):
    return lambda: wait_for(lambda: kind in event_types(reports("out.jsonl"), kind))


@pytest.mark.parametrize(
    "bad",
    [
        at(4.89, FRAMES[50]),
        at(86_400, FRAMES[50]),
        "INFO reconnecting\n",
        FRAMES[50][:99] + "\n",
        '{"time": 4.95, "positions": [[1, 2, 3]]}\n',
    ],
    ids=["early", "ahead", "log", "cut", "shape"],
)
def test_a_bad_line_of_a_pipe_is_skipped_and_counted(command, bad):
    with piped(gate=[*FRAMES[:50], bad, *FRAMES[50:]]):
        done = command("watch", "gate", *SITE, *RESUME)
    found = reports("out.jsonl")
    assert (done.status, len(found), event_types(found, "over", "feed")) == (0, 300, ALERTS)
    assert "It is skipped" in done.err
    assert "Lines skipped: 1." in done.err


def test_many_bad_lines_make_a_pipe_stale_and_fill_no_log(command):
    with piped(gate=[*FRAMES[:150], *["oops\n"] * 1000, *FRAMES[150:]]):
        done = command("watch", "gate", *SITE, *RESUME)
    kinds = event_types(reports("out.jsonl"), "over", "feed")
    assert kinds == [ALERTS[0], "feed_stale", "feed_back", ALERTS[1]]
    assert done.err.count("It is skipped") == 6


def test_one_stamp_a_day_ahead_does_not_move_the_clock_past_a_restart(command):
    for part in [*FRAMES[:50], at(86_400, FRAMES[50])], FRAMES[51:]:
        with piped(gate=part):
            assert command("watch", "gate", *SITE, *RESUME).status == 0
    found = reports("out.jsonl")
    assert (event_types(found, "over"), found[-1]["time"]) == (ALERTS, 29.9)


@pytest.mark.parametrize("is_live", [True, False])
def test_a_crush_under_a_stuck_clock_raises_an_alert(command, is_live):
    lines = [*FRAMES[:20], *(at(1.9, line) for line in FRAMES[20:200])]
    Path("file").write_text("".join(lines))
    with piped(**{"gate": lines} if is_live else {}):
        command("watch", "gate" if is_live else "file", *SITE, *RESUME)
    assert event_types(reports("out.jsonl"), "over", "feed")[:2] == ["feed_unreliable", ALERTS[0]]


def test_a_pipe_that_stalls_is_stale_and_keeps_its_alert(command):
    with piped(gate=[*FRAMES[:150], has("feed_stale"), *FRAMES[150:]]):
        command("watch", "gate", *SITE, *RESUME, "--stale-after", 0.5)
    found = reports("out.jsonl")
    assert event_types(found, "over", "feed") == [ALERTS[0], "feed_stale", "feed_back", ALERTS[1]]
    assert (found[150]["count"], found[150]["time"], len(found[150]["alerts"])) == (None, 14.9, 1)


def test_bad_lines_do_not_hide_a_silence(command):
    def chatter():
        yield FRAMES[0]
        while len(reports("out.jsonl")) < 2:
            yield from ("oops\n", lambda: time.sleep(0.2))

    with piped(gate=chatter()):
        command("watch", "gate", *RESUME, "--stale-after", 1)
    (event,) = reports("out.jsonl")[1]["events"]
    assert (event["type"], "not one whole JSON object" in event["reason"]) == ("feed_stale", True)


def test_flashing_lights_raise_one_event_and_lasting_darkness_another(command, monkeypatch):
    def fault(_, picture):
        return "it is dark" if picture.number % 2 or picture.number > 20 else None

    monkeypatch.setattr("covey.vision.health.Health.fault", fault)
    monkeypatch.setattr("covey.vision.detectors.backing.find_heads", lambda _: packed(50, 50))
    command(
        "watch", cameras.write_video("in.mkv", range(0, 4000, 100)), *RESUME, "--stale-after", 1
    )
    found = reports("out.jsonl")
    assert [line["frame"] for line in found] == [0, None, *range(2, 21, 2), None]
    assert event_types(found, "feed") == ["feed_stale", "feed_back", "feed_stale"]
    assert found[-1]["time"] == pytest.approx(3.1, abs=0.11)


def test_a_served_pipe_is_read_again_when_its_sender_returns(command):
    def send():
        for number, part in enumerate([FRAMES[:150], FRAMES[150:]]):
            wait_for(lambda: len(event_types(reports("out.jsonl"), "feed")) == number)  # noqa: B023
            Path("gate").write_text("".join(part))

    os.mkfifo("gate")
    with meanwhile(send):
        done = command("watch", "gate", *SITE, *RESUME, "--serve", "--listen", 0, "--limit", 300)
    kinds = event_types(reports("out.jsonl"), "over", "feed")
    assert (done.status, kinds) == (0, [ALERTS[0], "feed_stale", "feed_back", ALERTS[1]])


def test_a_camera_that_was_calibrated_again_forgets_its_old_view(monkeypatch):
    def eye(corner, saved):
        points = [[0, 0], [corner, 0], [90, 90], [0, 90]]
        site = covey.Site.from_dict({"calibration": {"image": points, "floor": points}})
        return Eye(Feed("in.mp4", "in", site), saved)

    restored = []
    monkeypatch.setattr(
        "covey.vision.health.Health.restore", lambda _, state: restored.append(state)
    )
    view = eye(90, None).view()
    eye(80, view)
    assert restored == []
    eye(90, view)
    assert restored == [view.health]


def test_a_pipe_without_times_has_none_when_it_is_stale(command):
    line = '{"boxes": [[1, 1, 3, 8]]}\n'
    with piped(gate=[line, line, has("feed_stale"), line]):
        command("watch", "gate", *RESUME, "--stale-after", 0.2)
    found = [(line["count"], line["time"]) for line in reports("out.jsonl")]
    assert found == [(1, None), (1, None), (None, None), (1, None)]


def test_a_hole_in_a_recording_is_marked_and_not_counted_as_watched(command):
    later = (at(json.loads(line)["time"] + 300, line) for line in FRAMES[150:])
    Path("in.jsonl").write_text("".join([*FRAMES[:150], *later]))
    command("watch", "in.jsonl", *SITE, *RESUME)
    found = reports("out.jsonl")
    assert event_types(found, "over", "feed") == [ALERTS[0], "feed_stale", "feed_back", ALERTS[1]]
    (end,) = (event for line in found for event in line["events"] if event["type"] == ALERTS[1])
    assert end["duration"] < 20
    assert end["unseen"] == pytest.approx(300, abs=0.2)


def test_frames_that_the_monitor_refuses_make_a_pipe_stale(command, monkeypatch):
    observe = floor.Monitor.observe

    def refusing(monitor, seen, moment, **named):
        if monitor.source == "gate" and 1 <= moment < 2:
            raise floor.InputError("No.")
        return observe(monitor, seen, moment, **named)

    monkeypatch.setattr(floor.Monitor, "observe", refusing)
    with piped(gate=FRAMES):
        assert "Lines skipped: 10." in command("watch", "gate", *SITE, *RESUME).err
    assert event_types(reports("out.jsonl"), "over", "feed") == ["feed_stale", "feed_back", *ALERTS]


def test_a_full_disk_stops_no_alert_and_resume_makes_the_report_whole(command, calm):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with receiver() as heard:
        arguments = "watch", *calm[0], *SITE, *RESUME, "--webhook", heard.url
        with cameras.covey(*arguments, stderr=PIPE, preexec_fn=small_disk) as run:
            assert "File too large" in run.communicate()[1]
        assert run.returncode == 1
        for name, lines in by_source("out.jsonl").items():
            assert lines == calm[1][name][: len(lines)]
        assert command(*arguments).status == 0
    assert by_source("out.jsonl") == calm[1]
    assert [each["type"] for each in heard.taken].count("report_failed") == 1
    for name in "abc":
        assert (
            event_types([{"events": [m for m in heard.taken if m["source"] == name]}], "over")
            == ALERTS
        )


def test_a_recording_with_no_other_output_stops_when_its_report_fails(command):
    done = command("watch", cameras.write_crush("in.jsonl"), "-o", "/dev/full")
    assert (done.status, "No space left" in done.err) == (1, True)


def test_a_live_report_goes_on_with_its_alerts_once_the_disk_has_room(command, monkeypatch):
    is_full, write = [False], LineFile.write

    def write_if_room(file, *arguments):
        if is_full[0]:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(file, *arguments)

    def fill():
        wait_for(lambda: len(reports("out.jsonl")) == 50)
        is_full[0] = True

    def empty():
        wait_for(lambda: {"report_failed", ALERTS[0]} <= {each["type"] for each in heard.taken})
        is_full[0] = False

    monkeypatch.setattr(LineFile, "write", write_if_room)
    with (
        receiver() as heard,
        piped(gate=[*FRAMES[:50], fill, *FRAMES[50:150], empty, *FRAMES[150:]]),
    ):
        done = command("watch", "gate", *SITE, *RESUME, "--webhook", heard.url)
    found, expected = reports("out.jsonl"), {"report_failed", *ALERTS, "report_back"}
    assert sorted(event_types(found, "over", "report")) == sorted(expected)
    assert sorted(event_types([{"events": heard.taken}], "")) == sorted(expected)
    (back,) = (each for each in heard.taken if each["type"] == "report_back")
    assert back["lost"] + sum(line["count"] is not None for line in found) == 300
    assert (done.status, "is not whole" in done.err) == (1, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_silent_feed_and_saves_it(command, number):
    arguments = "watch", "-", *SITE, *RESUME, "--stale-after", 600
    with cameras.covey(*arguments, stdin=PIPE, stderr=PIPE) as run:
        print(*FRAMES[:20], sep="", end="", file=run.stdin, flush=True)
        wait_for(lambda: len(reports("out.jsonl")) == 20)
        run.send_signal(signal.SIGHUP)
        time.sleep(0.1)
        run.send_signal(number)
        assert run.wait(20) == 128 + number
        assert "until stopped: 20 frames" in run.stderr.read()
    (path,) = Path("out.jsonl.state").glob("*.json")
    assert json.loads(path.read_text())["state"]["last"]["frame"] == 19


_COMPILED_WHILE_LIVE = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from covey.cli import main
from covey.watch.source import Source

def compiled():
    gc.unfreeze()
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {(each.__name__, str(kind)) for each in kernels for kind in each.signatures}

before, read = [], Source.read

def noting_read(source):
    before.append(None if before else compiled())
    return read(source)

Source.read = noting_read
assert main(sys.argv[1:]) == 0
late = compiled() - next(filter(None, before))
sys.exit(str(late) if late else 0)
"""


@pytest.mark.slow
def test_no_kernel_is_compiled_once_a_live_source_is_open():
    Path("door.toml").write_text(f'{cameras.DOOR}[[line]]\nname = "l"\npoints = [[0, 3], [9, 3]]')
    with_ids = (json.dumps(json.loads(line) | {"ids": list(range(36))}) + "\n" for line in FRAMES)
    views = {
        name: [
            seen_by(name, n / 5, packed(10) if 9 < n < 30 else [[n / 3, 3]]) for n in range(count)
        ]
        for name, count in (("west", 60), ("middle", 20))
    }
    with piped(gate=FRAMES, tracked=with_ids, **views):
        arguments = "watch", "gate", "tracked", write_site(views), *SITE, *RESUME
        subprocess.run([sys.executable, "-c", _COMPILED_WHILE_LIVE, *arguments], check=True)
    assert event_types(reports("out.jsonl"), "over").count(ALERTS[0]) == 3
