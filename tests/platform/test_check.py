"""The audit through the commands, and what a search does with it."""

import csv
import json
import shlex
import shutil

import pytest

import oncotune
from oncotune.data import groups
from tests.data.making import class_folders, write_table

TOY = ("--system", "toy", "--trials", 1)
pytestmark = pytest.mark.usefixtures("toy_data", "no_ray")


@pytest.fixture
def folders(tmp_path):
    return class_folders(tmp_path / "scans é", each=10)


@pytest.fixture
def leaky(tmp_path):
    root = class_folders(tmp_path / "leaky" / "train", each=8).parent
    class_folders(root / "test", each=3)
    shutil.copy(root / "train" / "benign" / "b0.png", root / "test" / "benign" / "copy.png")
    return root


def stored_split(folder):
    rows = json.loads((folder / "split.json").read_text())["samples"]
    return {row["image"]: row["split"] for row in rows}


def test_check_prints_counts_and_findings(folders, command):
    code, output, _ = command("check", folders)
    assert code == 0 and "only copies were kept apart" in output and "Ready to search 20" in output
    audit = json.loads(command("check", folders, "--json")[1])
    assert (audit["images"], audit["groups"]) == (20, 20)
    assert audit["classes"] == {"benign": 10, "malignant": 10}
    assert all({"level", "message", "files"} <= finding.keys() for finding in audit["findings"])


def test_a_search_uses_the_split_that_check_wrote(folders, tmp_path, command):
    oncotune.check(folders, manifest=folders / "manifest.csv", seed=3)
    rows = list(csv.DictReader((folders / "manifest.csv").read_text().splitlines()))
    (folders / "manifest.csv").unlink()
    _, output, _ = command("search", folders, "--out", tmp_path / "study", "--seed", 3, *TOY)
    split = stored_split(tmp_path / "study")
    assert all(split[row["image"]].startswith(row["split"]) for row in rows)
    assert "Audited 20 images" in output
    assert "only copies were kept apart" in command("best", tmp_path / "study")[1]
    assert oncotune.load_study(tmp_path / "study").audit()["findings"][0]["kind"] == "no_patients"


def test_a_study_goes_on_with_its_stored_split(folders, tmp_path, monkeypatch):
    first = oncotune.search(folders, tmp_path / "study", system="toy", trials=1)
    monkeypatch.setattr(groups, "copy_links", lambda *given: [(0, 1), (1, 2), (2, 3), (3, 4)])
    assert oncotune.search(folders, first.folder, system="toy", trials=2).header == first.header


def test_a_leak_stops_check_and_search(leaky, tmp_path, command):
    for verb in (["check"], ["search", "--out", tmp_path / "study", *TOY]):
        code, _, errors = command(*verb, leaky)
        assert code == 2 and "test/benign/copy.png" in errors and "data.leaks=move" in errors
    assert not (tmp_path / "study").exists()
    assert json.loads(command("check", leaky, "--json")[1])["findings"][0]["level"] == "error"


def test_a_kept_leak_is_said_beside_every_score(leaky, tmp_path, command):
    study = tmp_path / "study"
    _, output, _ = command("search", leaky, "--out", study, *TOY, "--set", "data.leaks=keep")
    assert all("split leaks" in line for line in output.splitlines() if "best auc" in line)
    for verb in ("status", "best"):
        assert "The split leaks" in command(verb, study)[1]
        assert json.loads(command(verb, study, "--json")[1])["leaks"] is True
    code, _, errors = command("search", leaky, "--out", study, *TOY, "--set", "data.leaks=move")
    assert code == 2 and "started differently" in errors


def test_a_moved_leak_leaves_the_test_split(leaky, tmp_path):
    study = oncotune.search(
        leaky, tmp_path / "study", system="toy", trials=1, overrides={"data.leaks": "move"}
    )
    assert stored_split(study.folder)["test/benign/copy.png"] != "test"
    assert study.best()["leaks"] is False


@pytest.mark.parametrize("heading", ["Ref #: [a]", "it's $HOME", "007"])
def test_a_suggested_setting_works_as_printed(folders, command, heading):
    rows = [[f"{label}{n}", label, f"K{n}"] for label in "bm" for n in range(10)]
    table = write_table(folders / "t.csv", [["file", "label", heading], *rows])
    suggestion = command("check", table)[2].split("If it is, add ")[1].split(". If not")[0]
    assert (
        json.loads(command("check", table, "--json", *shlex.split(suggestion))[1])["groups"] == 10
    )


def test_check_follows_a_study_file_and_names_a_misspelt_setting(folders, tmp_path, command):
    file = tmp_path / "study.yaml"
    file.write_text("data:\n  path: scans é\n  labels: {benign: 0.5}\ntrials: 4\n", "utf-8")
    assert oncotune.check(file)["classes"] == {"0.5": 10, "malignant": 10}
    assert "Did you mean 'leaks'" in command("check", file, "--set", "data.leak=move")[2]
    assert "Did you mean 'data'" in command("check", folders, "--set", "dat.leaks=move")[2]
