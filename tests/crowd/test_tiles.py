"""The density field's shortcuts: running counts, and the bound that passes over tiles."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey.crowd.density import DensityField
from covey.crowd.floor import Floor
from support import density_twin

seeds = st.integers(0, 10**6)


def by_place(field):
    return dict(zip(map(tuple, field.places.tolist()), field.densities.tolist(), strict=True))


@settings(max_examples=10)
@given(seeds)
def test_a_field_does_not_depend_on_the_frames_that_came_before(seed):
    rng, frames = np.random.default_rng(seed), []
    floor = Floor(np.array([[-9.0, -9], [30, -7], [20, 25], [-7, 30]]))
    running = DensityField(floor)
    for step in range(30):
        people = rng.normal(step, rng.choice([0.3, 3, 25]), (rng.choice([0, 5, 200]), 2))
        frames = [*frames[rng.choice([0, 0, 1, 1, 3]) :], people]
        given = frames if rng.random() < 0.8 else frames[::2]
        found, fresh = running.measure(given, 0.3), DensityField(floor).measure(given, 0.3)
        assert (found.peak, by_place(found)) == (fresh.peak, by_place(fresh))


@settings(max_examples=100)
@given(seeds)
def test_no_square_that_reaches_the_density_asked_for_is_passed_over(seed):
    """Tight knots, anywhere in a tile, are what the coarse bound comes nearest to missing."""
    rng = np.random.default_rng(seed)
    knots = [
        rng.uniform(-9, 9, 2) + rng.normal(0, rng.choice([0, 0.2, 1]), (rng.integers(1, 30), 2))
        for _ in range(rng.integers(1, 6))
    ]
    frames, field = [np.concatenate(knots)], DensityField(Floor())
    every = by_place(field.measure(frames, 1e-30))
    for least in rng.choice(list(every.values()), 8):
        found = field.measure(frames, least)
        assert by_place(found) == {place: each for place, each in every.items() if each >= least}
    peak = density_twin.densities(frames, {})[1].max()
    assert field.measure(frames, np.inf).peak == pytest.approx(peak, rel=1e-3)


@given(seeds)
def test_the_density_around_a_place_is_that_of_the_whole_field(seed):
    rng, field = np.random.default_rng(seed), DensityField(Floor())
    frames, place = [rng.uniform(-6, 6, (150, 2))], rng.uniform(-6, 6, 2)
    every = field.measure(frames, 1e-9)
    near = every.densities[np.hypot(*(every.places - place).T) <= 1]
    assert field.around(place.tolist()) == near.max(initial=0)
