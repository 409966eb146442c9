"""What users stored with a release opens whole. Never rewrite the files under released/."""

import json
import shutil
from pathlib import Path

import pytest

import covey
from support.cameras import ALERTS, SITE, event_types, reports

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_files_open(command, release):
    shutil.copytree(release, ".", dirs_exist_ok=True)
    for name in "hdbscan", "dbscan", "kdvr", "peaks":
        model = covey.load(f"{name}.covey")
        assert model.labels_.tolist() == [0] * 12 + [1] * 12
        assert model.feature_names_in_.tolist() == ["x", "y"]
        labelled = command("predict", f"{name}.covey", "points.csv").out
        assert [int(line.split(",")[2]) for line in labelled.split()[1:]] == model.labels_.tolist()

    assert event_types(reports("out.jsonl"), "over") == ALERTS[:1]
    assert command("report", "out.jsonl", "-o", "out.html").status == 0
    assert command("watch", "in.jsonl", *SITE, "-o", "out.jsonl", "--resume").status == 0
    assert event_types(reports("out.jsonl"), "over") == ALERTS
    (end,) = (e for line in reports("out.jsonl") for e in line["events"] if e["type"] == ALERTS[1])
    ended = next(line["time"] for line in reports("out.jsonl") if end in line["events"])
    # A checkpoint that does not say when its alert began cannot say how long it lasted.
    assert end.get("duration") == (
        None if end.get("start") is None else pytest.approx(ended - end["start"])
    )
    times = [json.loads(line)["time"] for line in Path("in.jsonl").read_text().splitlines()]
    assert [line["time"] for line in reports("out.jsonl")] == times
