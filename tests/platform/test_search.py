"""Whole searches of the toy system, without Ray."""

import json
import shutil

import pytest

import oncotune
from oncotune.platform import planning
from oncotune.platform.recorder import LEADERS
from oncotune.searchers.catalogue import SEARCHERS
from tests.toys import Toy, ToyLearner

pytestmark = pytest.mark.usefixtures("no_ray")


@pytest.fixture
def search(toy_data, tmp_path):
    def run(out="study", **settings):
        defaults = {"system": "toy", "metric": "accuracy", "workers": 1}
        return oncotune.search(toy_data, tmp_path / out, **defaults | settings)

    return run


def configs(study):
    return [trial.config for trial in study.trials]


@pytest.mark.parametrize("searcher", SEARCHERS)
def test_momentum_appears_only_with_sgd(search, searcher):
    tried = configs(search(searcher=searcher, trials=14))
    assert {config["optimizer"] for config in tried} == {"adam", "sgd"}
    assert all(("momentum" in config) == (config["optimizer"] == "sgd") for config in tried)


def test_a_trial_means_its_best_epoch_everywhere(search, command):
    study = search(trials=1, space={"habit": "peak"})
    (trial,) = json.loads(command("status", study.folder, "--json")[1])["trials"]
    best = json.loads(command("best", study.folder, "--json")[1])
    assert (trial["curve"], trial["score"], trial["step"]) == ([0.6, 0.9, 0.7], 0.9, 2)
    assert (best["step"], best["validation"]["accuracy"], best["test"]["accuracy"]) == (2, 0.9, 0.9)


def test_a_diverged_trial_stops_at_once_and_never_wins(search):
    study = search(trials=8, searcher="random", space={"habit": ["rise", "nan"]}, pruning=False)
    diverged = [trial for trial in study.status()["trials"] if trial["config"]["habit"] == "nan"]
    assert {(t["state"], t["score"], len(t["curve"])) for t in diverged} == {("diverged", None, 1)}
    assert study.best()["config"]["habit"] == "rise"


def test_a_search_whose_trials_all_diverge_fails(toy_data, tmp_path, command):
    options = "--system", "toy", "--trials", 3, "--set", "space.habit=nan"
    code, _, errors = command("search", toy_data, "--out", tmp_path / "study", *options)
    assert code == 1
    assert "3 diverged" in errors


@pytest.mark.parametrize("searcher", SEARCHERS)
def test_extending_runs_only_the_rest_and_learns_from_the_first(search, searcher):
    first = configs(search(searcher=searcher, trials=8))
    extended = search(searcher=searcher, trials=12)
    assert configs(extended)[:8] == first
    assert configs(extended) == configs(search("at once", searcher=searcher, trials=12))
    assert sum(trial.finished for trial in extended.trials) == 12


def test_a_spent_budget_changes_nothing(search):
    folder = search(trials=3).folder

    def stored():
        files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".lock")
        return {file: file.read_bytes() for file in files}

    before = stored()
    search(trials=3)
    assert stored() == before


def test_only_the_default_and_the_leaders_keep_weights(search):
    study = search(trials=200, searcher="random", workers=2)
    kept = {(int(f.parent.name), int(f.name)) for f in study.folder.glob("weights/*/*")}
    leaders = study.trials[0], *study.ranking()[:LEADERS]
    assert kept == {(trial.id, trial.best_step["step"]) for trial in leaders}


def test_trailing_trials_are_pruned_but_never_the_default(search):
    skill = {"low": 0.0, "high": 0.8, "default": 0.0}
    study = search(trials=20, searcher="random", space={"skill": skill}, workers=2)
    pruned = [trial for trial in study.trials if trial.state == "pruned"]
    assert pruned and all(len(trial.steps) < trial.planned for trial in pruned)
    assert (study.trials[0].is_default, study.trials[0].state) == (True, "completed")


def test_a_small_space_ends_when_it_is_used_up(search):
    space = {"skill": [0.2, 0.4, 0.6], "momentum": 0.9}
    study = search(trials=20, space=space, workers=2)
    assert len({json.dumps(config) for config in configs(study)}) == len(study.trials) == 6
    assert study.state == "finished"


def test_a_study_starts_from_the_leaders_of_another(search):
    earlier = search("earlier", trials=10)
    leaders = [trial.config for trial in earlier.ranking()[: planning.INHERITED]]
    later = search(trials=7, seed=1, start_from=earlier.folder)
    assert configs(later)[:5] == leaders and "test images helped" in later.best()["notices"][0]
    assert not search("same split", trials=1, start_from=earlier.folder).best()["notices"]
    shutil.rmtree(earlier.folder)
    assert len(search(trials=8, seed=1, start_from=earlier.folder).trials) == 8


def test_a_published_swarm_resumes_from_the_journal(search):
    swarm = {"searcher": "chicken", "swarm": {"published": True, "population": 6}, "workers": 2}
    search(trials=9, **swarm)
    assert configs(search(trials=20, **swarm)) == configs(search("at once", trials=20, **swarm))


def test_trials_never_receive_the_test_split_and_it_is_scored_once(search, monkeypatch):
    shown, predict = [], ToyLearner.predict

    def spy(learner, inputs):
        shown.append({pixels.tobytes() for pixels in inputs["pixels"]})
        return predict(learner, inputs)

    monkeypatch.setattr(ToyLearner, "predict", spy)
    study = search(trials=4)
    models = sum(1 + len(member["reruns"]) for member in study.best()["members"])
    held_out, test = set().union(*shown[:-models]), set().union(*shown[-models:])
    assert (len(held_out), len(test)) == (40, 10) and held_out.isdisjoint(test)
    assert study.best()["times_tested"] == 1


def test_the_space_is_fixed_at_the_first_run(search, monkeypatch):
    search(trials=2)
    monkeypatch.setattr(Toy, "space", None)
    assert len(search(trials=4).trials) == 4


@pytest.mark.parametrize("change", [{"seed": 1}, {"searcher": "random"}, {"space": {"skill": 0.5}}])
def test_a_study_cannot_go_on_with_other_settings(search, change):
    search(trials=2)
    with pytest.raises(oncotune.UserError, match=f"started differently: {next(iter(change))}"):
        search(trials=4, **change)


def test_a_study_cannot_go_on_with_other_data(search, toy_data):
    search(trials=2)
    toy_data.write_text(toy_data.read_text().replace("\n0.png,dim", "\n0.png,light"))
    with pytest.raises(oncotune.UserError, match="started differently: data"):
        search(trials=4)


def test_one_study_has_one_search_at_a_time(search):
    def search_again(study):
        with pytest.raises(oncotune.UserError, match="Another search is running"):
            search(trials=1)
        seen.append(oncotune.status(study.folder)["state"])

    seen = []
    search(trials=1, watch=search_again)
    assert (seen[0], seen[-1]) == ("running", "finished")


def test_a_moved_study_opens_without_its_data(search, toy_data, tmp_path):
    study = search(trials=3)
    best, moved = study.best(), study.folder.rename(tmp_path / "moved")
    shutil.rmtree(toy_data.parent)
    assert oncotune.best(moved) | {"weights": None} == best | {"weights": None}
    assert oncotune.best(moved)["weights"].startswith(str(moved))


def test_a_half_written_record_is_passed_over_and_the_search_goes_on(search, command):
    folder = search(trials=3).folder
    with (folder / "journal" / "000001.jsonl").open("a") as segment:
        segment.write('{"format": 1, "event": "trial_sta')
    assert len(json.loads(command("status", folder, "--json")[1])["trials"]) == 3
    assert command("best", folder)[0] == 0
    assert len(oncotune.status(search(trials=5).folder)["trials"]) == 5


def test_damage_inside_the_journal_is_named(search, command):
    segment = search(trials=3).folder / "journal" / "000001.jsonl"
    segment.write_text(segment.read_text().replace('"step"', "step", 1))
    code, _, errors = command("status", segment.parent.parent)
    assert code == 2 and "Line 3" in errors


def test_a_study_from_a_newer_version_is_refused(search):
    header = search(trials=1).folder / "study.json"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"format": 99}))
    with pytest.raises(oncotune.UserError, match="newer"):
        oncotune.load_study(header.parent)


def test_a_single_trial_gets_every_core(search):
    study = search(trials=1, workers=2)
    assert study.run["hardware"]["workers"] == 1
