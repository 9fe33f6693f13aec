from pathlib import Path

import pytest

from oncotune.errors import UserError
from oncotune.platform.planning import plan_spaces
from oncotune.platform.study_file import gather_settings, parse_assignments
from oncotune.searchers.space import Choice, Range
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.system import Task

STUDY = "data: scans/é.csv\ntime: 3m\nspace:\n  learning_rate: 1e-3\n  epochs: [4, 8]\n"
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


def space_of(settings):
    (space,) = plan_spaces(settings, Task(("a", "b"), 800), Hardware(2, 0, 2)).values()
    return space.parameters


def test_paths_in_a_study_file_start_at_its_folder(
    toy_data, tmp_path, monkeypatch, no_ray, command
):
    (tmp_path / "study.yaml").write_text("data: data/manifest.csv\nsystem: toy\ntrials: 2\n")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    code, output, _ = command("search", "../study.yaml", "--out", "study")
    assert code == 0 and "Best of the study" in output
    assert (tmp_path / "elsewhere" / "study" / "study.json").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "clean.yaml").write_text(STUDY, "utf-8")
    (tmp_path / "saved.yml").write_text(STUDY.replace("/", "\\"), encoding, newline="\r\n")
    clean, saved = (gather_settings(tmp_path / name, {}) for name in ("clean.yaml", "saved.yml"))
    assert saved == clean
    assert (clean.data.path, clean.space["learning_rate"]) == (tmp_path / "scans/é.csv", 0.001)


@pytest.mark.parametrize(
    ("written", "seconds"), [("90", 90), (45, 45), ("3m", 180), ("1h30m", 5400), ("2 Min", 120)]
)
def test_durations(written, seconds):
    assert gather_settings(Path("a.csv"), {"time": written}).seconds == seconds


def test_the_budget_is_ten_minutes_unless_one_is_given():
    assert gather_settings(Path("a.csv"), {}).seconds == 600
    assert gather_settings(Path("a.csv"), {"trials": 5}).seconds is None


def test_any_part_of_the_space_can_be_overridden(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY, "utf-8")
    sets = parse_assignments(
        ["space.dropout.high=0.05", "space.size={low: 64, high: 96, step: 16}"]
    )
    space = space_of(gather_settings(tmp_path / "study.yaml", sets))
    assert isinstance(space["epochs"], Choice) and space["epochs"].choices == [4, 8]
    assert space["learning_rate"].choices == [0.001]
    assert space["dropout"].nearest(None) == space["dropout"].high == 0.05
    assert isinstance(space["size"], Range) and list(space["size"].grid(None)) == [64, 80, 96]
    assert space["size"].when == {"regime": ["tail", "full"]}


@pytest.mark.parametrize("text", ["a: " + "[" * 500, "#" * 200_000, "a: &a [1]\n" + "b: *a\n" * 50])
def test_a_study_file_past_the_limits_is_refused(tmp_path, text):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(UserError, match="limit"):
        gather_settings(tmp_path / "study.yaml", {})


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_valid(example):
    settings = gather_settings(example, {})
    assert settings.space.keys() <= space_of(settings).keys()
