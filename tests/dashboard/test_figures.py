import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import oncotune
from oncotune.dashboard.figures import base, parameters, progress, scores
from oncotune.dashboard.frames import FACTS, importances
from oncotune.dashboard.outcomes import on_validation
from oncotune.platform.history import flight_before, swarm_trials
from oncotune.searchers.space import Space
from tests.dashboard.conftest import search


@given(st.lists(st.tuples(st.integers(0, 10), st.booleans())))
def test_curves_agree_with_scikit_learn(cases):
    levels, truth = map(np.array, zip(*cases, (3, True), (6, False), strict=True))
    tally = scores.tally(levels / 10, truth)
    assert metrics.auc(*scores.roc_points(tally)) == pytest.approx(
        metrics.roc_auc_score(truth, levels)
    )
    recall, precision = scores.precision_points(tally)
    expected = metrics.average_precision_score(truth, levels)
    assert np.diff(recall, prepend=0) @ precision == pytest.approx(expected)


def test_importance_finds_what_matters_and_passes_over_noise():
    rng = np.random.default_rng(0)
    facts = pd.DataFrame(0, range(300), FACTS)
    frame = facts.assign(
        peak=rng.random(300), noise=rng.random(300), kind=rng.choice(["a", "b"], 300)
    )
    frame["momentum"] = frame.noise[::-1].reset_index(drop=True).where(frame.kind == "a")
    frame["score"] = -2 * abs(frame.peak - 0.5) + 0.3 * (frame.kind == "a")
    shares = importances(frame)
    assert list(shares.index[:2]) == ["peak", "kind"] and shares["kind"] > 0.1
    assert shares["noise"] < 0.03 and shares["momentum"] < 0.03


@given(st.integers(0, 3000))
def test_a_sample_of_many_trials_keeps_the_leaders_the_last_and_the_best_for_their_cost(count):
    rng = np.random.default_rng(count)
    frame = pd.DataFrame({"trial": range(count), "cost": rng.random(count)})
    frame["score"] = np.sort(rng.random(count))[::-1]
    drawn, front = parameters.trade_off(frame, "cost", "score").data
    assert {*frame.trial[:40], *frame.trial[-1:]} <= set(drawn.customdata)
    assert min(count, base.MOST_POINTS) <= len(drawn.x) < 1.2 * base.MOST_POINTS
    assert set(front.x) <= set(drawn.x) and set(front.x[:1]) == set(frame.cost.nsmallest(1))


def test_the_best_so_far_rises_at_every_step_that_led(originals):
    study = oncotune.load_study(originals / "classes")
    steps = sorted((step["at"], step["score"]) for own in study.trials for step in own.steps)
    records = np.unique(np.maximum.accumulate([score for _, score in steps]))
    assert np.array_equal(np.unique(progress.best_so_far(study, "red", "")["y"]), records)


def test_a_flight_is_the_one_that_chose_the_trial(originals):
    study = oncotune.load_study(originals / "classes")
    space = Space.from_json(study.header["spaces"]["toy"])
    flights = {trial: flight_before(study, trial) for trial in swarm_trials(study)[-5:]}
    for trial, rounds in flights.items():
        assert trial.config in map(space.decode, rounds[-1])
        assert not np.allclose(rounds[0], rounds[-1])


def test_a_published_swarm_moves_with_its_trials(toy_data, tmp_path):
    study = search(toy_data, tmp_path / "s", trials=11, swarm={"published": True, "population": 3})
    rounds = flight_before(study, study.trials[-1])
    space = Space.from_json(study.header["spaces"]["toy"])
    assert len(rounds) >= 2
    assert all(space.decode(agent) in [t.config for t in study.trials] for agent in rounds[-1])


def test_with_folds_each_prediction_meets_its_own_image(toy_data, tmp_path):
    study = search(toy_data, tmp_path / "study", trials=1, folds=3, space={"skill": 0.8})
    outcomes = on_validation(study, study.trials[0])
    accuracy = (outcomes.answers == outcomes.labels).mean()
    assert accuracy == pytest.approx(study.trials[0].best_step["metrics"]["accuracy"])
    assert accuracy > 0.7 and len(outcomes.rows) == 40
