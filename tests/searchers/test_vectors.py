"""The swarms on plain vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncotune.searchers import BalancedDeerHunting, select_features
from oncotune.searchers.catalogue import SWARMS

every_swarm = pytest.mark.parametrize("kind", SWARMS.values())


@every_swarm
@given(
    st.integers(0, 999), st.integers(1, 6), st.integers(6, 15), st.integers(1, 90), st.booleans()
)
def test_the_budget_and_the_box_hold(kind, seed, dimensions, population, budget, published):
    low, rng, seen = -np.arange(dimensions), np.random.default_rng(seed), []

    def costs(points):
        assert ((low <= points) & (points <= 3)).all()
        seen.extend(np.where(rng.random(len(points)) < 0.2, np.nan, points.sum(1)))
        return seen[-len(points) :]

    swarm = kind(low, 3, budget=budget, population=population, seed=seed, published=published)
    _, cost = swarm.minimise(costs)
    assert len(seen) == budget and cost == np.nanmin([*seen, np.inf])


@every_swarm
def test_the_default_moves_do_not_care_where_the_origin_is(kind):
    def flight(offset, published=False):
        swarm = kind(offset - 1, offset + 1, budget=240, population=12, published=published)
        return swarm.minimise(lambda x: ((x - offset - 0.3) ** 2).sum(1))[0] - offset

    here, there = np.zeros(3), np.array([50.0, -20.0, 7.0])
    np.testing.assert_allclose(flight(there), flight(here), atol=1e-6)
    assert np.abs(flight(there, True) - flight(here, True)).max() > 1e-3


@every_swarm
def test_a_shifted_optimum_is_found(kind):
    target = np.array([3.0, -2.0, 1.0, -4.0, 2.0])
    best, _ = kind(np.full(5, -5), 5, budget=6000).minimise(lambda x: ((x - target) ** 2).sum(1))
    np.testing.assert_allclose(best, target, atol=0.1)


def test_bdhoa_trains_a_network_on_exclusive_or():
    x, y = np.array([[-1, -1, 1], [-1, 1, 1], [1, -1, 1], [1, 1, 1]]), np.array([-1, 1, 1, -1])

    def errors(weights):
        hidden = np.tanh(x @ weights[:, :12].reshape(-1, 3, 4))
        return ((np.einsum("anh,ah->an", hidden, weights[:, 12:]) - y) ** 2).mean(1)

    assert BalancedDeerHunting(np.full(16, -3), 3, budget=6000).minimise(errors)[1] < 0.01


@pytest.mark.parametrize("published", [False, True])
def test_mcso_keeps_the_useful_features_and_tries_each_mask_once(published):
    useful, tried = np.arange(20) % 7 == 0, []

    def error(mask):
        tried.append(mask.tobytes())
        return 1 - mask[useful].mean()

    assert (select_features(error, 20, published=published) == useful).all()
    assert len(tried) == len(set(tried)) and bytes(20) not in tried
