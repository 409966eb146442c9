import re
from pathlib import Path

import numpy as np
import pandas as pd
import pedpy
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import covey
from covey.crowd import polygons
from support.crowds import FLOOR, IMAGE, SQUARE, calibration, zone


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_site_file_in_the_docs(tmp_path, encoding):
    page = (Path(__file__).parents[2] / "docs/crowds.md").read_text("utf-8")
    (tmp_path / "site.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.S)[1], encoding)
    site = covey.Site.load(tmp_path / "site.toml")
    assert [(zone.name, zone.area, zone.kind) for zone in site.zones] == [("entrance", 4, "queue")]
    assert np.allclose(site.calibration.to_floor(np.array(IMAGE, float)), FLOOR)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"zones": []}, "no key 'zones'"),
        ({"zone": {"name": "door"}}, r"\[\[zone\]\]"),
        ({"zone": [{"name": "door"}]}, "zone 1 lacks the key 'polygon'"),
        ({"zone": zone()["zone"] * 2}, "'door' is used twice"),
        (zone(max_densty=3), "no key 'max_densty'"),
        (zone(max_density="4"), "max_density of zone 'door' must be a number"),
        (zone(kind="lift"), "kind of zone 'door' must be one of"),
        (zone(polygon=[[0, 0], [1, 1], [2, 2]]), "polygon of zone 'door' has no area"),
        (zone(polygon=[[0, 0], [3, 2], [2, 0], [0, 2]]), "crosses itself"),
        (zone(polygon=[[0, 0], [1], [2, "a"]]), "two numbers each"),
        (zone(density="voronoi"), "needs walkable"),
        (zone(warn_density=5), "warn_density of zone 'door' must be under"),
        (zone(max_count=2.5), "max_count of zone 'door' must be"),
        ({"line": [{"name": "gate", "points": SQUARE}]}, "must be its two ends"),
        ({"camera": calibration()["calibration"]}, "needs a name"),
        ({"camera": calibration()} | calibration(), "but not both"),
        (calibration(height=1), "calibration.height"),
        (calibration(image=IMAGE[:3]), "four or more"),
        (calibration(floor=[[0, 0], [4, 0], [8, 0], [0, 12]]), "calibration.floor needs"),
        (calibration(image=[IMAGE[0], *IMAGE[:3]]), "calibration.image needs"),
        (calibration(floor=[FLOOR[i] for i in (0, 1, 3, 2)]), "same order"),
        (
            calibration(image=[*IMAGE, [400, 300]], floor=[*FLOOR, [1, 1]]),
            "do not lie on one floor",
        ),
    ],
)
def test_faults_name_the_key(settings, message):
    with pytest.raises(covey.InputError, match=message):
        covey.Site.from_dict(settings)


def test_an_empty_site_file_is_refused(tmp_path):
    (tmp_path / "site.toml").touch()
    with pytest.raises(covey.InputError, match="is empty"):
        covey.Site.load(tmp_path / "site.toml")


def test_a_small_patch_of_calibration_points_is_warned_of():
    with pytest.warns(covey.DataWarning, match="too little of the view"):
        covey.Site.from_dict(calibration(image=[[360, 320], [440, 320], [435, 280], [365, 280]]))


@pytest.mark.parametrize(
    ("kind", "levels"), [("walkway", "ACEF"), ("stairs", "AADF"), ("queue", "AACE")]
)
def test_fruin_levels(kind, levels):
    [door] = covey.Site.from_dict(zone(kind=kind)).zones
    assert "".join(map(door.level, [0, 0.5, 1.5, 4])) == levels


@given(st.integers(3, 12), st.integers(0, 999))
def test_polygons_agree_with_shapely(corners, seed):
    rng = np.random.default_rng(seed)
    polygon, points = rng.random((corners, 2)), rng.random((50, 2))
    shape = shapely.Polygon(polygon)
    assert polygons.crosses_itself(polygon) != shape.is_valid
    if shape.is_valid:
        assert polygons.area(polygon) == pytest.approx(shape.area)
        assert np.array_equal(
            polygons.inside(polygon, points), shapely.contains_xy(shape, *points.T)
        )


@given(st.integers(0, 999))
def test_sums_over_many_polygons_agree_with_shapely(seed):
    rng = np.random.default_rng(seed)
    triangles, points, values = rng.random((4, 3, 2)), rng.random((50, 2)), rng.random((50, 3))
    inside = shapely.contains_xy(shapely.polygons(triangles)[:, None], *points.T)
    many = polygons.Polygons(list(triangles))
    assert many.totals(points, values) == pytest.approx(inside @ np.c_[np.ones(50), values])
    assert np.array_equal(many.first_around(points), np.where(inside.any(0), inside.argmax(0), -1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("n", [1, 2, 9, 150])
def test_voronoi_density_agrees_with_pedpy(n):
    floor = [(-3, -3), (6, -3), (6, 3), (3, 3), (3, 6), (-3, 6)]
    wall = [(-2.5, 2.5), (2.5, 2.5), (2.5, 2.7), (-2.5, 2.7)]
    walkable = pedpy.WalkableArea(floor, [wall])
    points = np.random.default_rng(n).uniform(-3, 6, (400, 2))
    points = points[shapely.contains_xy(walkable.polygon, *points.T)][:n]
    table = pd.DataFrame({"id": range(n), "frame": 0, "x": points[:, 0], "y": points[:, 1]})
    cells = pedpy.compute_individual_voronoi_polygons(
        traj_data=pedpy.TrajectoryData(table, 1), walkable_area=walkable
    )
    theirs, _ = pedpy.compute_voronoi_density(
        individual_voronoi_data=cells, measurement_area=pedpy.MeasurementArea(SQUARE)
    )
    monitor = covey.Monitor({"walkable": floor, "obstacles": [wall], **zone(density="voronoi")})
    ours = monitor.update(points, 0)["zones"]["door"]["density"]
    assert ours == pytest.approx(theirs["density"].iloc[0], abs=1e-6)
    assert monitor.update([], 1)["zones"]["door"]["density"] == 0


@pytest.mark.parametrize(
    "outline",
    [[[0, 0], [4, 4], [4, 0], [1, 1], [0, 2]], [[0, 0], [1, 1], [3, 3], [3, -1], [1, 1], [0, 2]]],
)
def test_an_outline_that_crosses_itself_at_a_corner_is_refused(outline):
    with pytest.raises(covey.InputError, match="crosses itself"):
        covey.Site.from_dict(zone(polygon=outline))


def test_an_outline_may_run_out_to_a_pillar_and_back():
    outline = [*SQUARE, [0, 0], [0.5, 0.5], [0.5, 1.5], [1.5, 1.5], [1.5, 0.5], [0.5, 0.5]]
    site = zone(polygon=outline, density="voronoi") | {"walkable": outline}
    report = covey.Monitor(site).update([[0.2, 1], [1.8, 1]], 0)
    assert report["zones"]["door"]["density"] == pytest.approx(2 / 3)


def test_a_zone_in_pixels_beside_a_calibration_is_refused():
    with pytest.raises(covey.InputError, match="looks like pixels"):
        covey.Site.from_dict(calibration() | zone(polygon=IMAGE))
    assert covey.Site.from_dict(calibration() | zone(polygon=np.add(SQUARE, 30).tolist())).zones
