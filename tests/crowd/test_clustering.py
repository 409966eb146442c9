"""A frame's clusters by strips, against the general HDBSCAN and against counting all pairs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey.crowd.clustering import Clustering

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")


def any_frame(rng):
    """Crowds from thin to crushed. Rounding makes ties, duplicates and gaps of exactly 1.8 m."""
    crowds = []
    for _ in range(rng.integers(1, 5)):
        n, density = rng.integers(1, 120), rng.choice([0.2, 0.5, 1, 3, 6])
        sides = (n / density) ** 0.5 * rng.choice([0.3, 1, 3]) ** np.array([1, -1])
        crowds.append(rng.uniform(-8, 8, 2) + rng.random((n, 2)) * sides)
    places = np.concatenate(crowds)
    if step := rng.choice([0, 0, 0.01, 0.3, 0.5, 0.9]):
        places = np.round(places / step) * step
    if rng.random() < 0.2:
        places[-1] = rng.choice([-9e8, 9e8], 2)
    return rng.permutation(places + rng.choice([0, 5e6]))


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.sampled_from([2, 3, 4, 5, 5, 5, 9]))
def test_strips_give_the_labels_and_counts_of_the_general_method(seed, min_size):
    places, clustering = any_frame(np.random.default_rng(seed)), Clustering(min_size)
    labels, densities = clustering(places)
    assert labels.tolist() == clustering.by_tree(places)[0].tolist()
    counts = (np.square(places - places[:, None]).sum(axis=2) <= 1).sum(axis=1)
    assert densities == pytest.approx(counts / np.pi)


def test_strips_take_any_real_crowd_and_refuse_a_heap():
    clustering, unit = Clustering(5), np.random.default_rng(0).random((3000, 2))
    for density in 0.1, 1, 4, 10:
        assert clustering.by_strips(unit * (3000 / density) ** 0.5) is not None
    for heap in unit, unit * 0, unit[:200] * 0:
        assert clustering.by_strips(heap) is None
        assert clustering(heap)[0].tolist() == [0] * len(heap)
