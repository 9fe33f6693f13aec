"""Setbacks on one machine."""

import errno
import gc
import re
import subprocess
import time
from pathlib import Path

import pytest

import oncotune
from oncotune import bucket
from oncotune.errors import StorageError
from oncotune.platform import custody, launch, tuning
from oncotune.platform.journal import JournalReader
from oncotune.platform.placement import Placement
from oncotune.platform.trial import Trial
from oncotune.trainables import site
from oncotune.trainables.hardware import Hardware
from tests.platform.test_on_ray import toy_search
from tests.toys import ToyLearner

QUICK = {"system": "toy", "model": {"rerun": False}, "pruning": False}


def test_trials_share_logical_gpus_and_one_that_runs_out_gets_more(toy_data, tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "detect_hardware", lambda *asked: Hardware(4, 1, 4))
    space = {"habit": ["rise", "greedy"], "optimizer": ["adam", "sgd"], "skill": 0.5, "momentum": 0}
    study = oncotune.search(toy_data, tmp_path / "study", trials=4, space=space, **QUICK)
    assert [trial.state for trial in study.trials] == ["completed"] * 4
    records = list(JournalReader(study.folder))
    assert [own["event"] for own in records[1:5]] == ["trial_started"] * 4
    retried = {own["trial"] for own in records if own["event"] == "trial_resumed"}
    assert retried == {trial.id for trial in study.trials if trial.config["habit"] == "greedy"}
    assert all(step["gpu"].endswith("GPU 0") for trial in study.trials for step in trial.steps)


def test_shares_follow_measured_memory_and_a_whole_gpu_is_the_last_try():
    placement = Placement(workers=8, gpus=2)
    small, large = (Trial(n, "toy", {"regime": own}, False) for n, own in enumerate("ab"))
    for trial, used in (small, 0.1), (large, 0.22):
        placement.start(trial)
        assert not placement.retries(trial, 0, {"gpu_memory": used})
        placement.start(trial)
    assert placement.running == {(0, 0): 0.25, (1, 0): 0.5} and placement.at_once == 4
    assert placement.retries(large, 0, {"out_of_memory": True})
    placement.start(large)
    assert placement.has_room and not placement.retries(large, 0, {"out_of_memory": True})
    placement.start(large, fold=1)
    assert not placement.has_room


def test_a_gpu_that_is_not_there_is_refused(toy_data, tmp_path, command):
    code, _, error = command("search", toy_data, "--out", tmp_path / "s", "--set", "gpus=99")
    assert code == 2 and re.search(r"gpus=99. This machine has \d", error)


@pytest.mark.parametrize("address", ["127.0.0.1:1", "ray://127.0.0.1:1", "head"])
def test_an_address_with_no_ray_is_refused(toy_data, tmp_path, command, address):
    code, _, error = command("search", toy_data, "--out", tmp_path / "s", "--address", address)
    assert code == 2 and re.search("No Ray answers|HOST:PORT", error)


def test_a_node_with_other_versions_is_told_which(tmp_path):
    with custody.sole_writer(tmp_path) as token:
        own = site.Site(str(tmp_path), tmp_path / "study.lock", token)
        assert own.enter() is None
        other = site.Site(own.place, own.lock, token, {**own.versions, "torch": "1.0"})
        with pytest.raises(oncotune.UserError, match=r"torch is [\d.]+, not 1.0"):
            other.enter()


def test_a_trial_that_hangs_is_ended_and_recorded(toy_data, tmp_path):
    space = {"habit": ["rise", "hang"], "optimizer": "adam", "skill": 0.5}
    study = oncotune.search(
        toy_data, tmp_path / "s", trials=2, step_time="3s", space=space, **QUICK
    )
    assert [trial.state for trial in study.trials] == ["completed", "failed"]
    assert "step_time" in study.trials[1].error and "time.sleep" in study.trials[1].error


def test_a_disk_that_fills_fails_no_trial(toy_data, tmp_path, no_ray, monkeypatch):
    def save(learner, folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(ToyLearner, "save", save)
        with pytest.raises(StorageError, match=r"No space left.*resume"):
            oncotune.search(toy_data, tmp_path / "study", trials=3, **QUICK)
    assert {own["state"] for own in oncotune.status(tmp_path / "study")["trials"]} == {
        "interrupted"
    }
    study = oncotune.search(toy_data, tmp_path / "study", trials=3, **QUICK)
    assert [trial.state for trial in study.trials] == ["completed"] * 3


@pytest.mark.full
def test_a_real_disk_that_fills_stops_the_search_and_it_resumes(toy_data, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    script = (
        f'mount -t tmpfs -o size=160k none {disk}; "$@"; echo "ended with $?"; '
        f'mount -o remount,size=9m {disk}; "$@" >/dev/null && cp -r {disk}/study {tmp_path}'
    )
    command = toy_search(toy_data, disk / "study", "--trials", 40)
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *command]
    ended = subprocess.run(isolated, capture_output=True, text=True, timeout=300)
    assert "ended with 1" in ended.stdout and "No space left" in ended.stderr
    assert "Traceback" not in ended.stderr
    states = [trial["state"] for trial in oncotune.status(tmp_path / "study")["trials"]]
    assert len(states) == 40 and set(states) <= {"completed", "pruned"}


@pytest.fixture
def address(tmp_path, monkeypatch):
    """A bucket's code, on a folder."""
    monkeypatch.setattr(custody, "RENEWAL_SECONDS", 0.05)
    return (tmp_path / "bucket").as_uri()


def test_a_study_in_a_bucket_extends_and_names_no_image(toy_data, tmp_path, no_ray, address):
    oncotune.search(toy_data, address, system="toy", trials=2)
    study = oncotune.search(toy_data, address, system="toy", trials=12)
    folder = tmp_path / "bucket"
    assert oncotune.status(folder) == oncotune.status(address) == study.status()
    assert len(study.trials) == 12 and oncotune.best(address)["test"]
    assert 0 < len(list(folder.glob("weights/*"))) < 8
    assert (
        not (folder / "previews.zip").exists() and ".png" not in (folder / "split.json").read_text()
    )


def test_a_live_lease_refuses_a_second_search_and_a_dead_one_does_not(
    toy_data, tmp_path, no_ray, address
):
    with (
        custody.Lease(bucket.Bucket(address)).held(),
        pytest.raises(oncotune.UserError, match="Another"),
    ):
        oncotune.search(toy_data, address, trials=1, **QUICK)
    (tmp_path / "bucket" / "study.lock").write_text("a dead search's token")
    assert oncotune.search(toy_data, address, trials=1, **QUICK).choice


def test_a_search_whose_lease_was_taken_writes_no_more(
    toy_data, tmp_path, no_ray, address, monkeypatch
):
    def usurp(study):
        if study.trials:
            Path(tmp_path, "bucket", "study.lock").write_text("another's token")

    monkeypatch.setattr(custody.Lease, "_keep_up", lambda lease: None)
    with pytest.raises(StorageError, match="taken over"):
        oncotune.search(toy_data, address, trials=2, watch=usurp, **QUICK)
    assert not oncotune.status(tmp_path / "bucket")["trials"]


def test_a_bucket_that_is_away_is_waited_for_but_not_for_ever(address, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    own, outages = bucket.Bucket(address, patient=True), iter(range(3))

    def request():
        if next(outages, None) is not None:
            raise OSError("away")
        return "back"

    assert own._ask(request) == "back"
    monkeypatch.setattr(bucket, "PATIENCE_SECONDS", 0)
    outages = iter(range(10**9))
    with pytest.raises(StorageError, match="away"):
        own._ask(request)


def test_the_driver_lets_go_of_tunes_old_trials(toy_data, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "REMEMBERED", 2)
    held = {}

    def count(study):
        if len(study.trials) in (10, 30) and len(study.trials) not in held:
            gc.collect()
            held[len(study.trials)] = sum(type(own) is tuning.TuneTrial for own in gc.get_objects())

    oncotune.search(toy_data, tmp_path / "study", trials=30, workers=1, watch=count, **QUICK)
    assert held[30] <= held[10] + 2
