"""Each published move, against values worked out from its formula."""

import math

import numpy as np
import pytest
from pytest import approx

from oncotune.searchers import (
    Aquila,
    BalancedDeerHunting,
    ChickenSwarm,
    DeerHunting,
    MutationalChickenSwarm,
)
from oncotune.searchers.chicken_swarm import Hierarchy
from oncotune.searchers.swarm import LEVY_SIGMA

# Agent 0 is X = (1, 2) and its R is agent 1. B = (3, -4) is the best, S = (5, 8) next, M = (3, 2).
HUNTERS, COSTS = [[1, 2], [3, -4], [5, 8]], [9, 1, 4]
# With both normal draws at 8, a Lévy step is sigma * 8 / 8^(2/3).
LEVY = 2 * 0.696575


class Loaded:
    """Dice that always give the same uniform and normal values, and the lowest integer."""

    def __init__(self, uniform, normal=8.0):
        self.uniform, self.normal = uniform, normal

    def random(self, shape=()):
        return np.full(shape, self.uniform)[()]

    def standard_normal(self, shape):
        return np.full(shape, self.normal)

    def integers(self, low, high, size=None):
        return np.full(size or np.shape(high), low)


def placed(kind, dice, t=2, positions=HUNTERS, costs=COSTS):
    """A swarm in [-10, 30]², in generation t of 10."""
    count = len(costs)
    swarm = kind([-10, -10], 30, budget=1, population=count, published=True, start=positions)
    swarm.tell(costs)
    swarm.generations, swarm.rounds, swarm.rng = 10, 1 + (t - 1) * len(swarm.moves), dice
    return swarm


def test_the_levy_constant():
    assert approx(0.696575, abs=1e-6) == LEVY_SIGMA


def test_aquila_x1():
    # B(1 - 2/10) + (M - B) 0.25
    assert placed(Aquila, Loaded(0.25)).ask()[0] == approx([2.4, -3.2 + 1.5])


def test_aquila_x2():
    # The spiral is rho (cos - sin) at 3 pi / 2 - 0.005 d, which is rho (cos - sin) at 0.005 d.
    spiral = np.array([10.00565 * (0.9999875 - 0.00499998), 10.0113 * (0.99995 - 0.00999983)])
    expected = np.array([3, -4]) * (0.01 * LEVY + 1) + spiral * 0.75
    assert placed(Aquila, Loaded(0.75), t=6).ask()[0] == approx(expected)


def test_aquila_x3():
    # 0.1 (B - M) - 0.4 + 0.1 (40 * 0.4 - 10)
    assert placed(Aquila, Loaded(0.4), t=7).ask()[0] == approx([0.2, -0.4])


def test_aquila_x4():
    QF, G1, G2 = 8 ** (0.5 / 81), 0.5, 0.4
    rest = -G2 * 0.01 * LEVY + 0.75 * G1
    expected = [QF * 3 - G1 * 1 * 0.75 + rest, QF * -4 - G1 * 2 * 0.75 + rest]
    assert placed(Aquila, Loaded(0.75), t=8).ask()[0] == approx(expected)


def test_deer_hunting_follows_the_leader_or_the_successor_by_coordinate():
    swarm = placed(DeerHunting, Loaded(0.25))
    swarm.rv = lambda: np.tile([0.75, 0.25], (3, 1))  # L = (1.5, 0.5), and p = 0.5
    K = 0.25 * math.log(2.1) * 0.5
    assert swarm.ask()[0] == approx([3 - K * 0.5 * abs(4.5 - 1), 8 + K * 0.5 * abs(4 - 2)])


def test_deer_hunting_by_the_angle():
    cosine = math.cos(2.5 * math.pi + 1.5 * math.pi - 0.75 * math.pi / 8)
    expected = [3 - 1.5 * abs(cosine * 3 - 1), max(-4 - 1.5 * abs(cosine * -4 - 2), -10)]
    assert placed(DeerHunting, Loaded(0.75)).ask()[0] == approx(expected)


@pytest.mark.parametrize(
    ("published", "step"), [(True, [1 + 0.8 * 2, 2 + 0.8 * -6]), (False, [0.8 * 2, 0.8 * -6])]
)
def test_the_balancing_move_in_both_forms(published, step):
    swarm = placed(BalancedDeerHunting, Loaded(0.75))  # a (2r - 1) = 1.6 * 0.5
    swarm.published = published
    assert swarm.balance()[0] == approx(np.array([1, 2]) + LEVY * np.array(step), rel=1e-5)


def flock(kind, dice):
    positions = [[1, 2], [3, -4], [5, 8], [0, 1], [2, 2], [6, 0]]
    swarm = placed(kind, dice, positions=positions, costs=[1, 2, 4, 5, 6, 7])
    swarm.hierarchy = Hierarchy(*map(np.array, ([0, 1], [2, 3, 4], [5], [0, 1, 0], [3])))
    return swarm


def test_roosters():
    leader, second = flock(ChickenSwarm, Loaded(0.5, normal=0.5)).ask()[:2]
    assert leader == approx([1.5, 3])
    assert second == approx(np.array([3, -4]) * (1 + math.exp((1 - 2) / 2) * 0.5))


def test_hens():
    S1, S2 = math.exp((4 - 1) / 4), math.exp(2 - 4)
    expected = [5 + S1 * 0.5 * -4 + S2 * 0.5 * -2, 8 + S1 * 0.5 * -6 + S2 * 0.5 * -12]
    assert flock(ChickenSwarm, Loaded(0.5)).ask()[2] == approx(expected)


@pytest.mark.parametrize(("kind", "FL"), [(ChickenSwarm, 0.6), (MutationalChickenSwarm, 0.5)])
def test_chicks(kind, FL):
    assert flock(kind, Loaded(0.25)).ask()[5] == approx([6 - 6 * FL, FL])


def test_mutation_reflects_at_least_one_coordinate():
    swarm = flock(MutationalChickenSwarm, Loaded(0))
    swarm.rv = lambda: np.array([[0.9, 0.6], *[[0.1, 0.4]] * 5])
    assert swarm.mutate()[:2].tolist() == [[1, 18], [17, 24]]


def test_the_hierarchy():
    swarm = ChickenSwarm([0], 1, budget=1000, population=100, published=True)
    swarm.tell(np.arange(100)[::-1])
    roosters, hens, chicks, mates, mothers = swarm.rank()
    assert [*roosters, *hens, *chicks] == list(range(99, -1, -1))
    assert (len(roosters), len(hens), set(mates)) == (15, 70, set(range(15)))
    assert set(mothers) <= set(hens)
