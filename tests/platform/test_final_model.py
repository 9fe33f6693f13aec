"""Finalists, the choice among them, its rule, and making it again."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import expit, ndtr, softmax
from scipy.stats import binomtest

import oncotune
from oncotune.platform.finals import Finals
from oncotune.platform.members import rerun_steps
from oncotune.platform.predictions import Predictions
from oncotune.platform.trial import State, Trial
from oncotune.searchers.space import Choice, Space
from oncotune.trainables.scoring import classes
from oncotune.trainables.scoring.calibration import choose_rule, fit_calibration
from oncotune.trainables.scoring.intervals import intervals
from oncotune.trainables.system import Learner, System
from oncotune.trainables.systems import SYSTEMS

pytestmark = pytest.mark.usefixtures("no_ray")


class Eye(Learner):
    """Judges by the brightness of one band. A `lucky` one is right only on the validation split."""

    steps, fits = 1, []

    def __init__(self, band):
        self.band, self.trained_on = band, 0

    def step(self, inputs, labels):
        self.fits.append(set(inputs.images.groups))
        self.trained_on = len(labels)
        return 0.0

    def predict(self, inputs):
        if self.band == "lucky":
            self.first = getattr(Eye, "first", None) or inputs.images.digests
            Eye.first, right = self.first, inputs.images.digests == self.first
            chance = np.where(inputs.images.labels == right, 0.9, 0.1)
        else:
            chance = expit((inputs["pixels"][:, 8 * self.band :][:, :8].mean((1, 2, 3)) - 128) / 20)
        return np.column_stack([1 - chance, chance])

    def save(self, folder):
        (folder / "eye.safetensors").write_bytes(b"0" * 100_000 * (1 + (self.band == 0)))

    def load(self, folder):
        pass


class Eyes(System):
    def space(self, task, hardware, seconds):
        return Space({"band": Choice([0, 1, 2])})

    def stages(self, config):
        return {"pixels": ()}

    def learner(self, config, task, seed):
        return Eye(config["band"])

    def resolution(self, space):
        return 32


def write_bands(folder, shuffled=False, test_seed=0):
    """Each of four bands is a noisy witness to the class. `test_seed` redraws the test split."""
    folder.mkdir()
    rows = ["image,label,group,split"]
    for number in range(150):
        split = ("train", "train", "train", "val", "test")[number % 5]
        rng = np.random.default_rng([number, test_seed * (split == "test")])
        ill = rng.random() < 0.4
        tones = (113 + 30 * ill + rng.normal(0, 18, 4)).repeat(8)[:, None]
        pixels = (tones + rng.normal(0, 20, (32, 32))).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png")
        ill = rng.random() < 0.4 if shuffled else ill
        rows.append(f"{number}.png,{('well', 'worse')[int(ill)]},p{number},{split}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder / "manifest.csv"


@pytest.fixture
def search(tmp_path, monkeypatch):
    monkeypatch.setitem(SYSTEMS, "eyes", Eyes())
    monkeypatch.setattr(Eye, "fits", [])
    monkeypatch.setattr(Eye, "first", None, raising=False)
    usual = write_bands(tmp_path / "data")

    def run(out="study", data=usual, **settings):
        defaults = {"system": "eyes", "trials": 3, "workers": 1}
        return oncotune.search(data, tmp_path / out, **defaults | settings)

    return run


def test_finalists_that_err_differently_are_averaged_and_reruns_are_not_trials(search):
    study = search()
    best = study.best()
    assert len(study.trials) == 3 and len(Eye.fits) == 12
    assert [own["reruns"] for own in best["members"]] == [[1, 2, 3]] * 3
    assert (best["out_of_fold"], best["held_out_images"]) == (True, 120)
    assert best["held_out"]["auc"] > best["finalists"][0]["score"] + 0.02


def test_a_trial_that_was_lucky_on_validation_loses_out_of_fold(search):
    study = search(trials=2, space={"band": [0, "lucky"]})
    assert study.ranking()[0].config == {"band": "lucky"}
    assert study.best()["config"] == {"band": 0} and study.best()["finalists"][1]["score"] < 0.5


def test_one_model_or_a_size_limit_can_be_asked_for(search):
    (only,) = search("one", model={"ensemble": False}).best()["members"]
    assert only["reruns"] == []
    small = search("small", model={"megabytes": 0.15}).best()
    assert small["megabytes"] <= 0.15 and small["config"]["band"] != 0
    with pytest.raises(oncotune.SearchError, match=r"smallest is 0\.1 MB"):
        search("none", model={"megabytes": 0.01})


def test_the_test_split_changes_no_choice(search, tmp_path):
    one, other = search(), search("other", write_bands(tmp_path / "changed", test_seed=1))
    chosen = ["members", "decision", "held_out", "finalists", "validation"]
    assert [one.best()[key] for key in chosen] == [other.best()[key] for key in chosen]
    assert one.best()["test"] != other.best()["test"]


def test_with_shuffled_labels_the_test_interval_covers_chance(search, tmp_path):
    low, high = search(data=write_bands(tmp_path / "shuffled", True)).best()["intervals"]["auc"]
    assert low < 0.5 < high


def test_intervals_cover_the_truth_about_95_times_in_100():
    rng, groups, covered = np.random.default_rng(0), np.arange(80).repeat(2), []
    for _ in range(120):
        ill = (np.arange(80) % 2 == 0).repeat(2)
        scores = ill + 0.8 * rng.normal(size=80).repeat(2) + 0.6 * rng.normal(size=160)

        def auc(rows, scores=scores, ill=ill):
            return {"auc": classes.binary_auc(scores[rows], ill[rows])}

        low, high = intervals(auc, groups, 0)["auc"]
        covered.append(low < ndtr(0.5**0.5) < high)
    assert 0.9 <= np.mean(covered) <= 0.99


def test_a_perfect_score_is_not_called_certain():
    labels = np.repeat([0, 1], [50, 10])
    arrays = {"label": labels, "predicted": labels, "probabilities": np.eye(2)[labels]}
    ends = Predictions(arrays | {"group": np.arange(60)}, positive=1).intervals(seed=0)
    assert ends["positive_sensitivity"] == pytest.approx([binomtest(10, 10).proportion_ci().low, 1])


def test_one_patient_to_a_class_leaves_any_score_possible():
    labels, answers = np.repeat([0, 1], 3), np.array([0, 0, 1, 1, 1, 0])
    arrays = {"label": labels, "predicted": answers, "probabilities": np.eye(2)[answers]}
    assert Predictions(arrays | {"group": labels}).intervals(seed=0)["accuracy"] == [0, 1]
    assert Predictions(arrays | {"group": np.arange(6)}).intervals(seed=0)["accuracy"][0] > 0


def test_each_test_image_keeps_its_prediction_and_an_extension_is_recorded(search):
    study = search(trials=2)
    kept = Predictions.load(study.predictions(study.model()))
    assert len(kept) == 30 and kept.metrics() == study.best()["test"]
    assert study.best()["times_tested"] == 1 and search(trials=3).best()["times_tested"] == 2


def test_an_operating_point_is_met_for_the_class_that_is_named(search):
    best = search(model={"positive": "Worse", "sensitivity": 0.95}).best()
    assert 0.95 <= best["held_out"]["positive_sensitivity"] < 0.98
    assert best["test"]["positive_sensitivity"] == best["per_class"]["worse"]["sensitivity"]
    assert "positive_sensitivity" in best["intervals"]
    assert "positive_sensitivity" not in search("unstated").best()["test"]


@pytest.mark.parametrize(
    ("wanted", "named"),
    [
        ({"sensitivity": 0.9}, "which class"),
        ({"positive": "wors"}, "Did you mean 'worse'"),
        ({"positive": "worse", "sensitivity": 95}, "model.sensitivity cannot be 95"),
    ],
)
def test_a_wrong_operating_point_is_refused_before_training(search, wanted, named):
    with pytest.raises(oncotune.UserError, match=named):
        search(model=wanted)
    assert not Eye.fits


@given(st.integers(0, 10**6), st.integers(2, 4), st.floats(0.5, 1), st.booleans())
def test_a_threshold_reaches_its_target(seed, count, target, sensitive):
    rng = np.random.default_rng(seed)
    labels = np.arange(40) % count
    raw = softmax(np.eye(count)[labels] + rng.normal(size=(40, count)).round(), 1)
    kind = "sensitivity" if sensitive else "specificity"
    rule = choose_rule(raw, labels, "auc", 1, **{kind: target})
    probabilities = rule.calibrate(raw)
    scores = classes.classification_metrics(labels, probabilities, rule.classify(probabilities), 1)
    assert scores[f"positive_{kind}"] >= target - 1e-9


def test_calibration_undoes_overconfidence_and_a_wrong_prior():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 3)) * 1.5
    truth = softmax(logits, 1)
    labels = (rng.random((4000, 1)) > truth.cumsum(1)).sum(1)
    raw = softmax(2.5 * logits + [1, 0, -1], 1)
    mended = fit_calibration(raw, labels).calibrate(raw)
    assert np.abs(mended - truth).mean() < 0.015
    assert classes.calibration_error(labels, mended) < 0.03 < classes.calibration_error(labels, raw)


def test_calibration_error_by_hand():
    probabilities = np.array([[0.85, 0.15]] * 4 + [[0.45, 0.55]])
    error = classes.calibration_error(np.array([0, 0, 1, 1, 1]), probabilities)
    assert error == pytest.approx((4 * 0.35 + 0.45) / 5)


def test_reruns_are_planned_only_as_far_as_the_time_goes(search):
    study = search(trials=1)

    def trial(number, score, seconds):
        step = study.trials[0].best_step | {"score": score, "training_seconds": seconds}
        return Trial(number, "eyes", {}, number == 0, State.COMPLETED, [step])

    study.trials[:] = trial(0, 0.8, 10), trial(1, 0.9, 200), trial(2, 0.85, 20)
    study.records += 1
    finals = Finals(study, folds=3, workers=1, budget=600)
    finals.plan(seconds_left=500)
    assert [own.id for own in finals.planned] == [0, 2]
    assert not finals.is_due(seconds_left=110) and finals.is_due(seconds_left=95)


@pytest.mark.parametrize(("curve", "steps"), [([0.6, 0.9, 0.7], 2), ([0.6, 0.9, 0.89], 3)])
def test_a_rerun_stops_early_only_at_a_clear_peak(curve, steps):
    records = [{"step": n, "score": s, "metrics": {"log_loss": 0}} for n, s in enumerate(curve, 1)]
    assert rerun_steps(Trial(0, "eyes", {}, True, State.COMPLETED, records)) == steps


@pytest.mark.parametrize("ending", ["yaml", "json"])
def test_train_repeats_what_best_wrote(search, tmp_path, command, ending):
    study, recipe = (
        search(model={"positive": "worse", "specificity": 0.9}),
        tmp_path / f"r.{ending}",
    )
    assert command("best", study.folder, "--out", recipe, "--top", 2)[0] == 0
    again = json.loads(command("train", recipe, "--out", tmp_path / "again", "--json")[1])
    for key in ("test", "intervals", "decision", "held_out", "config"):
        assert again[key] == study.best()[key]
    second = oncotune.train(tmp_path / f"r-2.{ending}", tmp_path / "second").best()
    assert second["validation"] == study.ranking()[1].best_step["metrics"]
    assert command("train", recipe, "--out", tmp_path / "again")[0] == 2


def test_training_on_all_data_gives_no_test_score(search, tmp_path, command):
    oncotune.best(search().folder, out=tmp_path / "recipe.yaml")
    Eye.fits.clear()
    printed = command("train", tmp_path / "recipe.yaml", "--out", tmp_path / "all", "--all-data")[1]
    best = oncotune.best(tmp_path / "all")
    assert "no test score" in printed and best["test"] == {} and best["held_out_images"] == 150
    assert len(Eye.fits[0]) == 120


def test_a_recipe_can_be_pulled_during_a_search(search, tmp_path):
    def pull(study):
        if study.ranking() and not study.choice and not (tmp_path / "early.yaml").exists():
            oncotune.best(study.folder, out=tmp_path / "early.yaml")

    search(watch=pull)
    early = oncotune.train(tmp_path / "early.yaml", tmp_path / "early").best()
    assert early["config"] == {"band": 0} and early["test"]["auc"] > 0.6
    assert load_file(f"{early['weights']}/validation.safetensors")["probabilities"].shape == (30, 2)
