"""Several systems in one study, k-fold scoring, and comparing what they found."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import oncotune
from oncotune.platform.allocation import rank_systems
from oncotune.platform.study import alone
from oncotune.platform.study_file import gather_settings
from oncotune.platform.trial import State, Trial
from oncotune.trainables.systems import SYSTEMS
from tests.toys import Toy, ToyLearner

pytestmark = pytest.mark.usefixtures("no_ray")


@pytest.fixture
def search(toy_data, tmp_path, monkeypatch):
    monkeypatch.setitem(SYSTEMS, "weak", Toy())

    def run(out="study", **settings):
        defaults = {"system": "toy", "metric": "accuracy", "workers": 1, "trials": 1}
        return oncotune.search(toy_data, tmp_path / out, **defaults | settings)

    return run


def both(search, out="study", trials=14):
    space = {"skill": {"low": 0.6, "default": 0.7}, "weak": {"skill": {"high": 0.5}}}
    return search(out, system="weak, toy", space=space, trials=trials)


def test_every_default_goes_first_and_then_the_better_system_gets_more(search):
    study = both(search)
    assert [(t.system, t.is_default) for t in study.trials[:2]] == [("weak", True), ("toy", True)]
    assert Counter(trial.system for trial in study.trials)["toy"] >= 11
    assert [own["system"] for own in study.best()["systems"]] == ["toy", "weak"]
    assert all(study.test_of(alone(trial)) for trial in study.champions())
    assert study.best()["times_tested"] == 1


def test_a_study_of_several_systems_extends_as_if_it_had_never_stopped(search):
    both(search, trials=5)
    extended, whole = both(search), both(search, "at once")
    assert [(t.system, t.config) for t in extended.trials] == [
        (t.system, t.config) for t in whole.trials
    ]


def test_a_timed_study_shares_out_seconds():
    def trial(system, score, seconds):
        step = {"score": score, "seconds": seconds, "metrics": {"log_loss": 1}}
        return Trial(0, system, {}, False, State.COMPLETED, [step])

    trials = [trial("slow", 0.9, 100), *[trial("quick", 0.88, 1)] * 5]
    assert rank_systems(["slow", "quick"], trials, timed=True)[0] == "quick"
    assert rank_systems(["slow", "quick"], trials, timed=False)[0] == "slow"


def test_all_means_every_system_of_the_task():
    def named(**given):
        return list(gather_settings(Path("a.csv"), given).system)

    assert named(system="all") == ["transfer", "bcsf", "lstm", "bdhoa-cnn", "bilstm", "fuzzy-cnn"]
    assert named(system="all", task="segment")[:2] == ["segmenter", "unet"]
    assert named(system=["lstm", "bcsf,lstm"]) == ["lstm", "bcsf"]
    with pytest.raises(oncotune.UserError, match="unet cannot classify"):
        named(system="lstm,unet")


def test_folds_keep_groups_whole_and_score_each_image_out_of_fold(search, toy_data, monkeypatch):
    header, *rows = toy_data.read_text().splitlines()
    paired = [f"{row.rpartition(',')[0]},p{number // 2}" for number, row in enumerate(rows)]
    toy_data.write_text("\n".join([header, *paired]))
    trained, scored, step, predict = {}, [], ToyLearner.step, ToyLearner.predict

    def spy_step(learner, inputs, labels):
        trained[learner] = set(inputs.images.groups)
        return step(learner, inputs, labels)

    def spy_predict(learner, inputs):
        if learner in trained:
            assert trained[learner].isdisjoint(inputs.images.groups)
            scored.extend(pixels.tobytes() for pixels in inputs["pixels"])
        return predict(learner, inputs)

    monkeypatch.setattr(ToyLearner, "step", spy_step)
    monkeypatch.setattr(ToyLearner, "predict", spy_predict)
    study = search(folds=4, space={"habit": "peak"})
    assert len(trained) == 4 and set(Counter(scored).values()) == {3} and len(set(scored)) == 40
    assert study.best()["validation"]["accuracy"] == study.best()["test"]["accuracy"] == 0.9
    assert len(list(Path(study.best()["weights"]).glob("fold-*"))) == 4


def test_more_folds_than_groups_are_refused(search, toy_data, tmp_path):
    toy_data.write_text("\n".join(toy_data.read_text().splitlines()[:13]))
    with pytest.raises(oncotune.UserError, match="fewer folds"):
        search(folds=15)
    assert not (tmp_path / "study").exists()


def test_a_class_of_two_groups_is_named_before_five_folds_train(search, toy_data, tmp_path):
    toy_data.write_text(toy_data.read_text().replace(",dim,", ",rare,", 2))
    with pytest.raises(oncotune.UserError, match=r"'rare'.* 2 images in 2 groups"):
        search(folds=5)
    assert not (tmp_path / "study").exists()


def test_studies_on_one_split_get_paired_differences(search, command):
    good, poor = (search(f"{skill}", space={"skill": skill}) for skill in (0.8, 0.5))
    result = json.loads(command("compare", good.folder, poor.folder, "--json")[1])
    first, second = result["rows"]
    assert first["difference"] is None and result["caveats"] == []
    assert second["difference"]["metrics"]["accuracy"] == pytest.approx(-0.3)
    # The poor model errs wherever the good one does, which only pairing can see.
    assert second["difference"]["intervals"]["accuracy"][1] <= 0
    assert second["intervals"]["accuracy"][1] > first["intervals"]["accuracy"][0]
    assert result["baseline"]["test"]["auc"] == 0.5


def test_studies_on_other_splits_are_said_to_be(search, command):
    code, printed, _ = command("compare", search().folder, search("other", seed=1).folder)
    assert code == 0 and "does not share a test split" in printed and "Paired" not in printed


def test_the_systems_of_one_study_are_compared(search):
    rows = oncotune.compare(both(search).folder)["rows"]
    assert [row["name"] for row in rows] == ["final model", "toy", "weak"]
    assert rows[2]["difference"]["metrics"]["accuracy"] < 0
    assert np.mean([own["f1"] for own in rows[0]["per_class"].values()]) == rows[0]["test"]["f1"]


def test_names_stay_text_in_every_format(search, tmp_path, command):
    studies = search("=1+1 |<b>_50%").folder, search("plain").folder
    files = [tmp_path / f"table.{end}" for end in ("csv", "md", "tex")]
    assert command("compare", *studies, *(f"--out={file}" for file in files))[0] == 0
    rows = list(csv.DictReader(files[0].read_text().splitlines()))
    assert rows[0]["model"] == "'=1+1 |<b>_50%: toy" and rows[0]["metric"] == "auc"
    assert r"| =1+1 \|\<b\>\_50%: toy |" in files[1].read_text()
    assert r"\textbar{}\textless{}b\textgreater{}\_50\%" in files[2].read_text()


def test_only_its_own_tables_are_replaced(search, tmp_path, command):
    one, other, table = search().folder, search("other").folder, tmp_path / "table.md"
    assert command("compare", one, "--out", table)[0] == 0
    assert command("compare", one, other, "--out", table)[0] == 0
    table.write_text("my notes")
    code, _, errors = command("compare", one, "--out", tmp_path / "new.csv", "--out", table)
    assert code == 2 and "exists" in errors and table.read_text() == "my notes"
    assert not (tmp_path / "new.csv").exists()
    assert ".tex" in command("compare", one, "--out", tmp_path / "table.pdf")[2]


def test_a_running_study_cannot_be_compared(search):
    def compare(study):
        if study.ranking() and not study.tests:
            with pytest.raises(oncotune.UserError, match="no test scores yet"):
                oncotune.compare(study.folder)
            refused.append(study.state)

    refused = []
    search(watch=compare)
    assert refused
