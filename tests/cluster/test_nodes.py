"""A head and two workers, as separate Ray nodes."""

import os
import signal
import sys
from collections import Counter

import pytest

import oncotune
from oncotune.data.phantoms import write_phantoms
from oncotune.platform.journal import HEADER, JournalReader
from oncotune.trainables.networks.pretrained import weights_file
from tests.cluster.nodes import ADDRESS, JOBS, cluster, wait_until
from tests.toys import write_toy_data

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(os.geteuid() != 0, reason="Named network namespaces need root."),
]
BROWSE = (
    "import sys; from tests.dashboard.conftest import Page; "
    "assert sys.argv[2] in Page(sys.argv[1], 'results').text"
)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden")
    write_phantoms(folder / "phantoms", patients=15, side=64)
    weights_file("convnext_atto")
    return write_toy_data(folder / "toy")


@pytest.fixture(scope="module")
def nodes(data):
    with cluster([data.parents[1]], jobs=True) as started:
        yield started


def only(nodes, *wanted):
    for name in {"first", "second"} - {*wanted}:
        nodes.kill(name)
    nodes.start_workers(*(name for name in wanted if not nodes.processes(name)))


def toy_search(data, out, trials, pause=0.0):
    options = "--system", "toy", "--trials", trials, "--set", f"space.pause={pause}"
    rules = "--set", "pruning=false", "--set", "model.rerun=false", "--set", "metric=accuracy"
    return "search", data, "--out", out, "--address", ADDRESS, *options, *rules


def records(study, event):
    found = JournalReader(study) if (study / HEADER).exists() else ()
    return [record for record in found if record["event"] == event]


def midway_on(study, node, after):
    """The worker's process id, once a trial there has saved its first step."""
    steps = [own for own in records(study, "step")[after:] if own["worker"].startswith(node)]
    return steps and steps[-1]["step"] == 1 and int(steps[-1]["worker"].split()[1])


def assert_each_trial_ran_once(study, trials):
    ends = Counter(
        own["trial"] for own in records(study, "trial_ended") if own["state"] == "completed"
    )
    assert ends == Counter(range(trials))
    assert [len(trial.steps) for trial in oncotune.load_study(study).trials] == [4] * trials


def test_a_job_trains_on_workers_that_have_no_data_or_weights(nodes, data, tmp_path):
    only(nodes, "first")
    file, out = tmp_path / "my study.yaml", tmp_path / "it's $HOME"
    space = "{regime: frozen, features: convnext_atto@48}"
    file.write_text(f"data: {data.parents[1]}/phantoms/manifest.csv\ntrials: 2\nspace: {space}\n")
    job = nodes.result("submit", file, "--address", JOBS, "--out", out)["job"]
    code, printed, _ = nodes.finish("logs", job, "--address", JOBS, "--follow")
    assert code == 0 and "Best of the study" in printed and "succeeded" in printed
    assert {own["worker"].split()[0] for own in records(out, "step")} == {"first"}
    assert oncotune.best(out)["test"]["auc"] > 0.5
    assert not list(nodes.scratch.glob("ray/session_latest/runtime_resources/*/*"))
    job = nodes.result("submit", file, "--address", JOBS, "--out", out, "--set", "trials=999")[
        "job"
    ]
    wait_until(lambda: len(records(out, "run_started")) == 2)
    assert "Stopping" in nodes.finish("stop", job, "--address", JOBS)[1]
    wait_until(lambda: oncotune.status(out)["state"] == "stopped")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(nodes.environment, "RAY_AUTH_TOKEN", "wrong")
        assert "refused the token" in nodes.finish("logs", job, "--address", JOBS)[2]


def test_late_killed_and_cut_off_workers_lose_no_trial(nodes, data, tmp_path):
    only(nodes, "first")
    study = tmp_path / "study"
    with nodes.oncotune(*toy_search(data, study, 12, pause=0.7)) as search:
        wait_until(lambda: records(study, "step"))
        nodes.start_workers("second")
        os.kill(
            wait_until(lambda: midway_on(study, "first", len(records(study, "step")) - 1)),
            signal.SIGKILL,
        )
        wait_until(lambda: records(study, "trial_resumed"))
        wait_until(lambda: midway_on(study, "second", len(records(study, "step")) - 1))
        nodes.link("second", "down")
        errors = search.communicate(timeout=300)[1]
    nodes.kill("second")
    nodes.link("second", "up")
    assert search.returncode == 0, errors
    assert len(records(study, "trial_resumed")) >= 2
    assert_each_trial_ran_once(study, 12)


def test_what_cannot_work_is_refused_before_training(nodes, data, tmp_path):
    only(nodes, "first")
    code, _, errors = nodes.finish(*toy_search(data, tmp_path / "gpu", 2), "--set", "gpus=2")
    assert code == 2 and "gpus=2. The cluster has 0" in errors
    code, _, errors = nodes.finish(*toy_search(data, unseen := data.parents[1] / "study", 2))
    assert code == 2 and "Node first (192.0.2.2)" in errors and str(unseen) in errors
    assert not records(unseen, "trial_started")


def test_a_study_in_a_bucket_outlasts_its_absence_and_a_killed_driver(nodes, data):
    only(nodes, "first")
    server, address = nodes.start_bucket()
    command = *toy_search(data, address, 4, pause=0.5), "--set", "model.rerun=true"
    with nodes.oncotune(*command) as search:
        next(line for line in search.stdout if "completed" in line)
        server.send_signal(signal.SIGSTOP)
        nodes.spawn("head", "sleep", 5).wait()
        server.send_signal(signal.SIGCONT)
        next(line for line in search.stdout if "completed" in line)
        search.kill()
    before = nodes.result("status", address)["trials"]
    assert [trial["state"] for trial in before[:2]] == ["completed"] * 2
    best = nodes.result(*command)
    after = nodes.result("status", address)
    assert after["state"] == "finished" and after["trials"][:2] == before[:2]
    assert len(after["trials"]) == 4 and best["out_of_fold"] and best["test"]
    browsing = sys.executable, "-c", BROWSE, address.replace("/first", ""), "Final model of first"
    assert nodes.spawn("head", *browsing).wait() == 0
    server.kill()


def test_a_killed_node_and_then_a_killed_head_lose_no_trial(nodes, data, tmp_path):
    only(nodes, "first", "second")
    command = toy_search(data, study := tmp_path / "study", 10, pause=0.7)
    with nodes.oncotune(*command):
        wait_until(lambda: midway_on(study, "second", len(records(study, "step")) - 1))
        nodes.kill("second")
        (resumed, *_) = wait_until(lambda: records(study, "trial_resumed"))
        wait_until(lambda: oncotune.load_study(study).trials[resumed["trial"]].finished)
        nodes.kill("head")
    assert resumed["step"] >= 1 and oncotune.status(study)["state"] == "stopped"
    only(nodes)
    nodes.start_head()
    only(nodes, "first", "second")
    nodes.result(*command)
    assert_each_trial_ran_once(study, 10)
