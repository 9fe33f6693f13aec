"""What every searcher promises, in the product and under Tune's interface."""

import heapq
import math

import numpy as np
import pytest

from oncotune.searchers.catalogue import SEARCHERS, SWARMS, SwarmSettings, make_proposer
from oncotune.searchers.proposer import Observation, used_up
from oncotune.searchers.space import Choice, Range, Space, identity

SPACE = Space(
    {
        "x": Range(-2.0, 3.0),
        "rate": Range(1e-5, 1.0, log=True),
        "layers": Range(2, 20, step=3),
        "optimizer": Choice(["adam", "sgd"]),
        "momentum": Range(0.5, 0.9, when={"optimizer": ["sgd"]}),
    }
)
ASYNCHRONOUS = list(SEARCHERS)
EVERY = [*ASYNCHRONOUS, *(f"{name} published" for name in SWARMS)]


def proposer(kind, seed=0):
    name, *published = kind.split()
    swarm = SwarmSettings(published=bool(published), population=6) if name in SWARMS else None
    return make_proposer(name, seed, swarm)


def quality(config):
    return -((config["x"] - 2) ** 2) - (math.log10(config["rate"]) + 4) ** 2 / 4


def simulate(make, trials, score=quality, space=SPACE, workers=1, seconds=lambda number: 1):
    """Gives the history, and each trial's start time. `make` is asked for each proposal."""
    history, running, starts, clock = [], [], [], 0
    while True:
        while len(running) < workers and len(history) < trials and not used_up(space, history):
            if (config := make()(space, history)) is None:
                break
            heapq.heappush(running, (clock + seconds(len(history)), len(history)))
            history.append(Observation(config, running=True))
            starts.append(clock)
        if not running:
            return history, starts
        clock, number = heapq.heappop(running)
        result = score(history[number].config)
        history[number] = Observation(history[number].config, [] if result is None else [result])


def configs(kind, trials=20, seed=0, **options):
    searcher = proposer(kind, seed)
    return [trial.config for trial in simulate(lambda: searcher, trials, **options)[0]]


@pytest.mark.parametrize("kind", EVERY)
class TestEverySearcher:
    def test_the_same_seed_gives_the_same_proposals(self, kind):
        assert configs(kind) == configs(kind) != configs(kind, seed=1)

    def test_a_new_searcher_replays_the_history_to_the_same_proposals(self, kind):
        history, _ = simulate(lambda: proposer(kind), 20)
        assert [trial.config for trial in history] == configs(kind)

    def test_proposals_are_in_bounds_new_and_conditional(self, kind):
        proposed = configs(kind, 40, score=lambda config: config["x"] + config["layers"])
        assert len(set(map(identity, proposed))) == 40
        for config in proposed:
            assert -2 <= config["x"] <= 3 and 1e-5 <= config["rate"] <= 1
            assert type(config["layers"]) is int and config["layers"] in range(2, 21, 3)
            assert ("momentum" in config) == (config["optimizer"] == "sgd")

    def test_results_may_arrive_out_of_order(self, kind):
        proposed = configs(kind, 24, workers=4, seconds=lambda number: 1 + number * 7 % 5)
        assert len(set(map(identity, proposed))) == 24

    @pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, None, 0.0, -1e308])
    def test_it_goes_on_after_any_result(self, kind, bad):
        assert len(configs(kind, 16, score=lambda c: bad if c["x"] < 1 else quality(c))) == 16
        assert len(configs(kind, 16, score=lambda c: bad)) == 16

    def test_six_configurations_run_once_each(self, kind):
        space = Space({"a": Choice(["x", "y"]), "b": Range(1, 3, step=1)})
        proposed = configs(kind, space=space, score=lambda config: config["b"], workers=4)
        assert sorted((c["a"], c["b"]) for c in proposed) == [
            (a, b) for a in "xy" for b in (1, 2, 3)
        ]

    def test_a_crash_and_a_straggler_still_end_at_ten(self, kind):
        searcher, results = proposer(kind), iter([None, *range(9)])
        history, starts = simulate(
            lambda: searcher,
            10,
            score=lambda config: next(results),
            workers=4,
            seconds=lambda number: 100 if number == 1 else 1,
        )
        assert len(history) == 10 and not any(trial.running for trial in history)
        # The papers' rules are synchronous: only they wait for a generation to end.
        assert max(starts) == (100 if "published" in kind else 2)


@pytest.mark.parametrize("kind", ASYNCHRONOUS)
def test_a_pinned_parameter_keeps_its_value(kind):
    history, _ = simulate(lambda: proposer(kind), 12)
    pinned = SPACE.pin(optimizer="sgd")
    assert all(proposer(kind, seed)(pinned, history)["optimizer"] == "sgd" for seed in range(5))


@pytest.mark.parametrize("name", SWARMS)
class TestTheDefaultMode:
    def test_it_homes_in_where_random_search_does_not(self, name):
        def best(kind):
            searcher = make_proposer(kind, 0)
            return max(trial.score for trial in simulate(lambda: searcher, 25)[0])

        assert best("random") < -0.01 < best(name)

    def test_running_trials_push_proposals_apart(self, name):
        space, searcher = Space({"x": Range(0.0, 1.0)}), make_proposer(name, 0)
        history = [Observation({"x": x}, [math.sin(9 * x)]) for x in (0, 0.3, 0.5, 0.7, 1, 0.55)]
        first = searcher(space, history)
        second = searcher(space, [*history, Observation(first, running=True)])
        assert abs(first["x"] - second["x"]) > 0.01

    def test_it_leaves_a_region_that_fails(self, name):
        searcher = make_proposer(name, 0)
        history, _ = simulate(
            lambda: searcher, 30, score=lambda c: None if c["optimizer"] == "sgd" else quality(c)
        )
        assert np.mean([trial.score is None for trial in history[10:]]) < 0.25
