"""No crush without an alert: random crowds, walls, zones, frame rates and outages."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import covey
from covey.crowd.density import DensityField
from covey.crowd.floor import Floor
from support import density_twin
from support.crowds import EMPTY, box, events, packed

seeds = st.integers(0, 10**6)


def turned(points, angle, about):
    cos, sin = np.cos(angle), np.sin(angle)
    return (np.array(points, float) - about) @ [[cos, sin], [-sin, cos]] + about


def any_rectangle(rng, longest):
    corner, sides = rng.uniform(-2, 10, 2), rng.uniform(1.2, longest, 2)
    return turned(box(*corner, *corner + sides), rng.uniform(0, 7), corner).tolist()


def any_walls(rng):
    site = {"obstacles": [any_rectangle(rng, 3) for _ in range(rng.integers(3))]}
    return site | ({"walkable": box(*rng.uniform(-3, 1, 2), 16, 16)} if rng.random() < 0.5 else {})


def any_zones(rng):
    return [
        {"name": f"z{n}", "polygon": any_rectangle(rng, 9), "max_density": rng.choice([1, 2.5, 4])}
        for n in range(rng.integers(1, 4))
    ]


def any_film(rng, site):
    """Up to three crowds that come, drift and go, as (time, people), with None for an outage."""
    fps, floor = rng.choice([0.5, 2, 5, 12]), density_twin.floor_of(site)
    crowds = []
    for _ in range(rng.integers(1, 4)):
        corner = rng.uniform(0, 9, 2)
        people = packed(*rng.uniform(1, 4, 2), rng.uniform(2, 8), corner)
        drift = rng.normal(0, rng.choice([0, 0.4]), 2)
        crowds.append(
            (turned(people, rng.uniform(0, 7), corner), drift, np.sort(rng.uniform(-8, 32, 2)))
        )
    time, missed, are_walls_right = 0.0, rng.choice([0, 0.15]), rng.random() < 0.8
    for step in range(24):
        time += rng.uniform(0.8, 1.2) / fps
        if rng.random() < 0.06:
            yield time, None
            time += rng.choice([0.1, 4, 100])
        present = [p + drift * step / max(fps, 2) for p, drift, (a, b) in crowds if a <= step < b]
        people = np.concatenate([EMPTY, *present])
        people = people[rng.random(len(people)) >= missed]
        people = people + rng.normal(0, 0.04, people.shape)
        yield time, people[shapely.contains_xy(floor, *people.T)] if are_walls_right else people


def watch(site, film):
    monitor = covey.Monitor(site, units="m")
    return [monitor.feed_stale(t) if p is None else monitor.update(p, t) for t, p in film]


def squares_in(report):
    return {tuple(square) for alert in report["alerts"] for square in alert["squares"]}


def last_second(film, index):
    now = film[index][0]
    return [p for t, p in film[: index + 1] if p is not None and now - t < 1]


@settings(max_examples=60)
@given(seeds)
def test_the_field_is_the_one_that_the_docs_describe(seed):
    rng = np.random.default_rng(seed)
    site = any_walls(rng)
    frames = [people for _, people in any_film(rng, site) if people is not None][8:11]
    read = covey.Site.from_dict(site)
    field = DensityField(Floor(read.walkable, read.obstacles))
    found = field.measure(frames, 1.0)
    middles, expected = density_twin.densities(frames, site)
    assert found.peak == pytest.approx(expected.max(initial=0), abs=1e-3)
    for place, density in zip(found.places, found.densities, strict=True):
        in_square = (np.floor(middles) == np.floor(place)).all(axis=1)
        assert density == pytest.approx(expected[in_square].max(), abs=1e-3)
    assert len(found.places) >= len(np.unique(np.floor(middles[expected > 1.001]), axis=0))


@settings(max_examples=40)
@given(seeds)
def test_any_place_or_zone_over_its_limit_for_a_second_lies_in_an_open_alert(seed):
    rng = np.random.default_rng(seed)
    site = any_walls(rng) | {"zone": any_zones(rng)}
    film = list(any_film(rng, site))
    first = min(time for time, people in film if people is not None)
    for index, report in enumerate(watch(site, film)):
        if film[index][1] is None or film[index][0] - first < 1:
            continue
        frames = last_second(film, index)
        middles, densities = density_twin.densities(frames, site)
        assert set(map(tuple, np.floor(middles[densities > 4.001]))) <= squares_in(report)
        triggered = {name for alert in report["alerts"] for name in alert["zones"]}
        for each in site["zone"]:
            density = density_twin.zone_density(frames, site, each["polygon"])
            assert each["name"] in triggered or density < 1.03 * each["max_density"]


@settings(max_examples=40)
@given(seeds)
def test_21_people_who_stay_in_a_square_of_2_m_are_in_an_open_alert(seed):
    """This twin only counts heads, so it shares no idea with the field."""
    rng = np.random.default_rng(seed)
    site = any_walls(rng) | {"zone": any_zones(rng)}
    film = list(any_film(rng, site))
    middles = np.indices((60, 60)).reshape(2, -1).T / 3 - 4
    for index, report in enumerate(watch(site, film)):
        if film[index][1] is not None and film[index][0] - film[1][0] >= 1:
            counts = [
                (abs(people - middles[:, None]) < 1).all(axis=2).sum(axis=1)
                for people in last_second(film, index)
            ]
            squares = np.reshape(sorted(squares_in(report)), (-1, 2)) + 0.5
            for middle in middles[np.min(counts, axis=0) >= 21]:
                assert (abs(squares - middle) <= 1.5).all(axis=1).any()


@settings(max_examples=60)
@given(seeds)
def test_zones_never_delay_or_remove_an_alert(seed):
    rng = np.random.default_rng(seed)
    site = any_walls(rng)
    film = list(any_film(rng, site))
    plain, zoned = watch(site, film), watch(site | {"zone": any_zones(rng)}, film)
    assert list(map(squares_in, plain)) == list(map(squares_in, zoned))


@settings(max_examples=60)
@given(seeds)
def test_the_events_tell_exactly_which_alerts_are_open_and_an_outage_ends_none(seed):
    rng = np.random.default_rng(seed)
    site = any_walls(rng) | {"zone": any_zones(rng)}
    told, used = set(), set()
    for report in watch(site, any_film(rng, site)):
        for event in events([report], "overcrowding_"):
            assert report["count"] is not None
            assert (
                event["alert"] not in used if event["kind"] == "start" else event["alert"] in told
            )
            used.add(event["alert"])
            told = told - {event["alert"]} if event["kind"] == "end" else told | {event["alert"]}
        assert told == {alert["alert"] for alert in report["alerts"]}


@settings(max_examples=25)
@given(seeds)
def test_a_monitor_that_is_saved_and_loaded_at_any_frame_goes_on_the_same(seed):
    rng = np.random.default_rng(seed)
    line = {"name": "gate", "points": [[0, 5], [12, 6]]}
    site = any_walls(rng) | {"zone": any_zones(rng), "warn_density": 0.9, "line": [line]}
    film, cut = list(any_film(rng, site)), rng.integers(1, 24)
    before, after = covey.Monitor(site, units="m"), covey.Monitor(site, units="m")
    reports = []
    for index, (time, people) in enumerate(film):
        if index == cut:
            after.restore(before.state())
        monitor = before if index < cut else after
        report = monitor.feed_stale(time) if people is None else monitor.update(people, time)
        reports.append(report | {"site": None})
    assert reports == [report | {"site": None} for report in watch(site, film)]
