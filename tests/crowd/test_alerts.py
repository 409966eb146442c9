"""How alerts are numbered, named, escalated and ended."""

import numpy as np
import pytest

import covey
from support.crowds import CRUSH, EMPTY, alerts, box, events, lattice, packed, run, zone


def square(side, **changes):
    return zone(polygon=box(0, 0, side, side), **changes)


def kinds(reports):
    return [(each["kind"], each["zone"]) for each in events(reports, "overcrowding_")]


@pytest.mark.parametrize(("site", "where"), [(None, None), (zone(), "door")])
def test_one_start_and_one_end_for_each_episode(site, where):
    flicker = [CRUSH] * 15 + [EMPTY] * 10
    found = alerts(run([EMPTY] * 10 + flicker * 3 + [EMPTY] * 50 + flicker, site))
    assert [kind for _, kind, _ in found] == ["start", "end", "start"]
    assert {name for _, _, name in found} == {where}
    assert 1 <= found[0][0] <= 2


def test_one_frame_of_false_detections_raises_nothing():
    assert alerts(run([CRUSH] + [EMPTY] * 20 + [CRUSH] + [EMPTY] * 20, zone())) == []


def test_crushes_far_apart_are_separate_alerts_and_a_long_one_is_one():
    assert len(alerts(run([np.r_[CRUSH, CRUSH + 30]] * 20))) == 2
    assert len(alerts(run([np.vstack([lattice(5, 0.4, x) for x in range(0, 30, 2)])] * 20))) == 1


def test_a_rising_crush_is_told_of_at_each_further_person_and_ends_with_its_peak():
    frames = [packed(5, 5, density) for density in np.linspace(3, 9, 120)]
    reports = run(frames + [EMPTY] * 50)
    start, *worse, end = events(reports, "overcrowding_")
    assert (start["kind"], end["kind"]) == ("start", "end")
    assert [each["kind"] for each in worse] == ["worse"] * int(end["peak"] - start["density"])
    assert np.diff([each["density"] for each in [start, *worse]]) == pytest.approx(1, abs=0.2)
    assert end["peak"] == max(report["peak_density"] for report in reports) > 8.5
    assert end["duration"] == pytest.approx(end["time"] - start["time"])
    assert {each["alert"] for each in (start, *worse, end)} == {0}


def test_knots_of_people_do_not_chain_a_far_crush_to_a_door():
    knots = np.vstack([CRUSH, *(packed(1.2, 1.2, 6, (x, 0))[:8] for x in range(3, 28, 3))])
    reports = run([knots] * 20 + [np.r_[knots, packed(3, 3, 9.9, (30, 0))]] * 20, zone())
    door, far = (each for each in events(reports, "overcrowding_") if each["kind"] == "start")
    assert (door["zone"], far["zone"], far["position"][0] > 29, far["time"] < 3) == (
        "door",
        None,
        True,
        True,
    )


def test_an_alert_names_the_smallest_zone_that_holds_its_densest_place():
    zones = [{"name": str(s), "polygon": box(-s, -s, s, s)} for s in (20, 5)]
    assert alerts(run([CRUSH] * 20, {"zone": zones})) == [(0.5, "start", "5")]
    assert alerts(run([CRUSH + 10] * 20, {"zone": zones})) == [(0.5, "start", "20")]
    assert alerts(run([CRUSH + 30] * 20, {"zone": zones})) == [(0.5, "start", None)]


@pytest.mark.parametrize(("inner", "outer", "n_alerts"), [(4, 10, 1), (10, 4, 0)])
def test_the_smallest_zone_sets_the_limit(inner, outer, n_alerts):
    zones = [
        {"name": str(s), "polygon": box(-s, -s, s, s), "max_density": limit}
        for s, limit in [(5, inner), (20, outer)]
    ]
    assert len(alerts(run([CRUSH] * 50, {"zone": zones}))) == n_alerts


def test_a_zone_that_allows_more_does_not_silence_a_crush_beside_it():
    beside = CRUSH + np.array([2, 0])
    assert alerts(run([beside] * 80, zone(max_density=9))) == [(0.5, "start", None)]


def test_a_zones_alert_lasts_while_a_crush_is_left_in_it():
    reports = run([lattice(10, 0.4)] * 20 + [CRUSH] * 100 + [EMPTY] * 50, square(4))
    (_, _, where), (end, kind, _) = alerts(reports)
    assert (where, kind, end > 15) == ("door", "end", True)


def test_a_zone_with_a_low_limit_tells_of_a_crush_in_it():
    frames = [lattice(10, 1)] * 10 + [np.r_[lattice(10, 1), CRUSH]] * 15
    reports = run(frames, square(10, max_density=0.5))
    assert set(kinds(reports)[1:]) == {("worse", "door")}
    assert any(4 <= each["density"] < 5 for each in events(reports, "overcrowding_worse"))


def test_a_zones_density_leaves_out_what_cannot_be_stood_on():
    site = square(4) | {"walkable": box(0, 0, 4, 3), "obstacles": [box(2, 0, 4, 2)]}
    assert run([CRUSH], site)[0]["zones"]["door"]["density"] == pytest.approx(25 / 8, rel=0.01)


def test_a_crush_that_walks_keeps_its_number():
    frames = [packed(3, 3, 6, (step / 10, 0)) for step in range(300)]
    assert [kind for _, kind, _ in alerts(run(frames))] == ["start"]


def test_the_size_of_the_site_does_not_change_a_report():
    small, huge = ({"walkable": box(-side, -side, side, side)} for side in (20, 1e6))
    reports = (run([CRUSH] * 9, site)[1:] for site in (small, huge))
    assert next(reports) == next(reports)


@pytest.mark.parametrize("site", [None, zone()])
def test_a_feed_that_is_stale_between_any_two_frames_still_ends_its_alert(site):
    monitor, reports = covey.Monitor(site, units="m"), []
    for step, frame in enumerate([CRUSH] * 3 + [EMPTY] * 4):
        reports += monitor.update(frame, 10 * step), monitor.feed_stale(10 * step + 5)
    assert [event[:2] for event in alerts(reports)] == [(10, "start"), (50, "end")]


def test_a_hole_in_time_is_reported_and_is_not_counted_as_watched():
    monitor = covey.Monitor(units="m")
    film = [(step / 10, CRUSH) for step in range(50)]
    film += [(305 + step / 10, CRUSH if step < 50 else EMPTY) for step in range(100)]
    reports = [monitor.update(people, time) for time, people in film]
    assert [each["kind"] for each in events(reports, "feed_")] == ["stale", "back"]
    [end] = events(reports, "overcrowding_end")
    assert (end["duration"], end["unseen"]) == pytest.approx((12.8, 300.1), abs=0.5)


def test_a_stuck_clock_does_not_hold_up_an_alert():
    monitor = covey.Monitor(units="m")
    reports = [monitor.update(EMPTY, step / 10) for step in range(20)]
    reports += [monitor.update(CRUSH, 2.0) for _ in range(60)]
    assert alerts(reports) == [(2.0, "start", None)]


def test_a_warning_comes_before_the_alert_and_ends_after_it():
    densities = [*np.linspace(1, 5, 80), *np.linspace(5, 1, 200)]
    reports = run([packed(6, 6, each) for each in densities], {"warn_density": 2.5})
    assert [
        each["type"]
        for each in events(reports, "")
        if "density" in each and "worse" not in each["type"]
    ] == [
        "warning_start",
        "overcrowding_start",
        "overcrowding_end",
        "warning_end",
    ]
    assert [each["kind"] for each in reports[80]["warnings"]] == ["density"]


def test_a_zone_over_its_count_has_events_of_its_own():
    people = lattice(10, 1)
    frames = [people[:30]] * 20 + [people[:31]] * 20 + [people[:25]] * 50
    reports = run(frames, square(10, max_count=30))
    start, end = events(reports, "over_capacity_")
    assert (start["count"], start["max_count"], 2 < start["time"] < 3) == (31, 30, True)
    assert (end["kind"], end["count"], alerts(reports)) == ("end", 25, [])


def test_the_time_to_a_limit_is_given_only_while_a_zone_fills():
    people, key = lattice(20, 1), "extrapolated_time_to_limit"
    frames = [people[: min(2 * second, 60)] for second in range(50)]
    readings = [r["zones"]["door"][key] for r in run(frames, square(20, max_count=100), 1)]
    assert readings[25] == pytest.approx(25, abs=0.5)
    assert readings[:5] + readings[-10:] == [None] * 15


@pytest.mark.parametrize("corner", [(-7, 3), (4, -9), (-9e8, 9e8), (9e8, -9e8)])
def test_a_square_is_saved_as_its_row_above_its_column(corner):
    monitor, restored = covey.Monitor(units="m"), covey.Monitor(units="m")
    for step in range(8):
        report = monitor.update(packed(2, 2, 7, corner), step / 10)
    state, (alert,) = monitor.state(), report["alerts"]
    saved = [int(key) for key in state["alarms"]["alerts"]["squares"]]
    assert saved == [y * 2**32 + x for x, y in alert["squares"]]
    restored.restore(state)
    assert restored.open_alerts()[0].squares == alert["squares"]
