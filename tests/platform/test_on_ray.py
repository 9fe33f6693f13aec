"""Searches on the embedded Ray, in processes of their own as users run them."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

import oncotune
from oncotune.platform import journal
from tests.toys import write_toy_data


def toy_search(data, out, *options):
    command = [sys.executable, "-m", "tests.toys", "search", data, "--out", out, "--system", "toy"]
    return [*map(str, command), "--set", "metric=accuracy", *map(str, options)]


def finish(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


def states(folder):
    exists = (folder / journal.HEADER).exists()
    return [trial["state"] for trial in oncotune.status(folder)["trials"]] if exists else []


def test_the_demo_finds_a_model_and_prints_only_its_own_lines(tmp_path):
    demo = [sys.executable, "-m", "oncotune", "demo", "--trials", "3", "--json"]
    demo += ["--set", "space={features: convnext_atto@128, size: 64, epochs: 2}"]
    ended = finish(demo, cwd=tmp_path)
    best = json.loads(ended.stdout)
    assert best["system"] == "transfer" and best["test"]["auc"] > 0.8
    assert best["intervals"]["auc"][0] <= best["test"]["auc"] <= best["intervals"]["auc"][1]
    assert ended.stderr.startswith("Audited 180 images")
    assert [line[0] for line in ended.stderr.splitlines()[1:]] == ["["] * 4


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM], ids=repr)
def test_a_stopped_search_resumes_its_trials_under_their_own_ids(toy_data, tmp_path, ending):
    out = tmp_path / "study"
    command = toy_search(toy_data, out, "--trials", 4, "--set", "space.pause=0.3")
    command += ["--set", "pruning=false"]
    # A shell's background jobs ignore Ctrl-C, and would pass that on.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with psutil.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c) as search:
        wait_until(lambda: {"completed", "running"} <= set(states(out)))
        ray_processes, killed = search.children(recursive=True), ending == signal.SIGKILL
        if killed:  # Ray's two agents then idle for a minute before they notice.
            ray_processes = [own for own in ray_processes if "Agent" not in own.cmdline()[0]]
        search.send_signal(ending)
        errors = search.stderr.read()
        assert b"Traceback" not in errors and (killed or b"again to resume" in errors)
    stopped = oncotune.status(out)
    assert stopped["state"] == "stopped" and set(states(out)) == {"completed", "interrupted"}
    _, alive = psutil.wait_procs(ray_processes, timeout=60 if killed else 20)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)

    assert finish(command).returncode == 0
    trials = oncotune.status(out)["trials"]
    assert [(t["id"], t["state"], len(t["curve"])) for t in trials] == [
        (number, "completed", 4) for number in range(4)
    ]
    assert all(t["config"] == trials[t["id"]]["config"] for t in stopped["trials"])


def test_errors_and_dead_workers_cost_only_their_own_trials(toy_data, tmp_path):
    space = {"habit": ["rise", "raise", "die"], "skill": 0.5, "optimizer": "adam"}
    study = oncotune.search(toy_data, tmp_path / "study", system="toy", trials=9, space=space)
    by_habit = {trial.config["habit"]: trial for trial in study.trials}
    assert [by_habit[habit].state for habit in space["habit"]] == ["completed", "failed", "failed"]
    assert "the toy broke" in by_habit["raise"].error


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_one_allowed_core_and_awkward_paths(tmp_path):
    data, out = write_toy_data(tmp_path / "données d'été [1]"), tmp_path / "my études [2]"
    temporary = tmp_path / ("long" * 30)
    temporary.mkdir()
    ended = finish(
        toy_search(data, out, "--trials", 3),
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    assert ended.returncode == 0, ended.stderr
    records = list(journal.JournalReader(out))
    assert (records[0]["hardware"]["cores"], records[0]["hardware"]["workers"]) == (1, 1)
    events = [record["event"] for record in records if record["event"].startswith("trial")]
    assert events == ["trial_started", "trial_ended"] * 3


def test_reading_a_study_imports_nothing_heavy(toy_data, tmp_path, no_ray):
    folder = oncotune.search(toy_data, tmp_path / "study", system="toy", trials=2).folder
    for arguments in ["--help"], ["status", folder], ["best", folder]:
        ended = finish([sys.executable, "-X", "importtime", "-m", "oncotune", *arguments])
        imported = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
        assert ended.returncode == 0 and "typer" in imported
        assert not imported & {"numpy", "ray", "torch"}
