import io
import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import oncotune
from oncotune.dashboard.frames import to_csv, trial_frame
from oncotune.platform.custody import sole_writer
from tests.dashboard.conftest import MARKUP, PAGES, Page, cut_journal, search

EXPECTED = {
    "studies": ("Compare studies", {"race"}),
    "live": ("Trials finished", {"score against time", "states", "score curves", "timeline"}),
    "trials": ("Configuration", {"score curves", "loss curves"}),
    "search": ("Which parameters matter", {"trade-off", "parallel"}),
    "results": ("with 95% intervals", {"confusion", "ROC", "Precision and recall", "Calibration"}),
    "data": ("What the audit found", {"classes"}),
    "deploy": ("The final model", set()),
}


@pytest.mark.parametrize("study", ["classes", "masks"])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_page_has_its_parts_and_shows_markup_as_text(studies, name, study):
    page, (words, charts) = Page(studies, name, study=study), EXPECTED[name]
    assert words in page.text and charts <= page.charts.keys()
    assert "<img src=x" not in page.html + json.dumps(page.charts)
    assert not any(MARKUP in element.value for element in page.app.markdown)


def test_results_give_the_stored_test_scores_apart_from_validation(studies):
    best = oncotune.best(studies / "classes")
    page = Page(studies, "results", study="classes", versus="random", paired="yes")
    tested, validated = page.text.split("Each system's best trial")
    assert f"{best['test']['auc']:.3f}" in tested and "Paired differences from classes" in tested
    assert "aquila" in tested and "random" in tested and MARKUP in tested
    assert "Final model of classes, on 10 test images" in validated
    page.app.radio("scores").set_value("validation")
    assert "on 10 validation images" in page.redraw().text
    assert "Confusion  validation" in page.text


def test_trials_are_filtered_and_set_side_by_side(studies):
    trials = oncotune.load_study(studies / "classes").trials
    page = Page(studies, "trials", study="classes", state="completed", trial="1", beside="2")
    shown = page.app.dataframe[0].value
    assert set(shown.trial) == {t.id for t in trials if t.state == "completed"} != {*range(12)}
    assert shown.score.is_monotonic_decreasing
    assert all(f"{trials[n].config['skill']:.3g}" in page.text for n in (1, 2))
    assert [trace.get("name") for trace in page.charts["score curves"]["data"][1:]] == [
        "trial 1",
        "trial 2",
    ]


def test_a_downloaded_table_runs_no_formula(studies):
    frame = trial_frame(oncotune.load_study(studies / "classes")).assign(habit="=1+1")
    read = pd.read_csv(io.BytesIO(to_csv(frame)))
    assert set(read.habit) == {"'=1+1"} and list(read.score) == pytest.approx(list(frame.score))


def test_slices_follow_their_picker(studies):
    page = Page(studies, "search", study="classes", part="Slices", slice=["skill", "optimizer"])
    assert list(page.charts) == ["slice skill", "slice optimizer"]


def test_the_swarm_is_animated(studies):
    assert (
        len(Page(studies, "search", study="classes", part="Swarm").charts["swarm"]["frames"]) == 20
    )
    assert "No swarm" in Page(studies, "search", study="random", part="Swarm").text


def test_masks_come_worst_first_and_follow_their_controls(studies):
    page = Page(studies, "masks", study="masks")
    badness = [o for o in page.app.selectbox("case").options if o.startswith("Dice")]
    assert badness == sorted(badness, key=lambda option: option[:9]) and len(badness) > 1
    page.app.selectbox("case").select_index(page.app.selectbox("case").options.index(badness[-1]))
    image, truth, prediction, errors = page.redraw().pictures[:4]
    assert len({image, truth, prediction, errors}) == 4
    page.app.select_slider("threshold").set_value("0.05")
    assert page.redraw().pictures[:2] == [image, truth] and page.pictures[2] != prediction
    page.app.select_slider("opacity").set_value("outline")
    assert page.redraw().pictures[0] == image and page.pictures[1] != truth
    page.app.selectbox("rival").select_index(2)
    assert page.redraw().text.count(": prediction") == 2
    link = dict(page.app.query_params)
    assert Page(studies, "masks", **link).pictures == page.pictures
    page.app.radio("images").set_value("test")
    assert "Final model: prediction" in page.redraw().text


def test_a_selected_trial_and_mask_stay_when_better_trials_push_it_out(scans, tmp_path):
    pages, study = [], tmp_path / "study"

    def watch(running):
        if running.ranking() and not pages:
            pages.append(Page(study, "masks"))
            assert pages[0].app.radio("images").options == ["validation"]

    space = {"skill": {"low": 0.0, "high": 0.9, "default": 0.0}}
    search(scans, study, system="shadows", trials=8, workers=1, space=space, watch=watch)
    (page,), ranking = pages, oncotune.load_study(study).ranking()
    before = page.pictures
    assert ranking[0].id != 0
    shutil.rmtree(study / "weights" / "0")  # A default is never dropped, and any other may be.
    assert page.redraw().pictures == before and page.app.selectbox("leader").value == 0
    assert page.app.radio("images").options == ["validation", "test"]


def test_cases_name_the_worst_mistakes(studies):
    page = Page(studies, "cases", study="classes")
    wrong = round(
        10
        * (
            1
            - oncotune.load_study(studies / "classes").ranking()[0].best_step["metrics"]["accuracy"]
        )
    )
    assert wrong and f"gets {wrong} of 10 images wrong" in page.text
    assert page.text.count(", called ") == wrong and len(page.pictures) == 9
    assert "<img src=x" not in page.html and MARKUP in page.text


def test_suspected_copies_stand_side_by_side(studies):
    page = Page(studies, "data", study="masks")
    assert "0000.png" in page.text and "copy.png" in page.text
    assert len(page.pictures) == 2 and len(set(page.pictures)) == 1


def test_a_search_is_running_only_while_it_lives_and_hides_its_test_cases(studies):
    study = studies / "classes"
    segment, later = cut_journal(study, lambda record: record.get("trial") != 6)
    with sole_writer(study):
        page = Page(study, "live")
        assert "running" in page.text and "Time left" in page.text and "not yet" in page.text
        with segment.open("a") as file:
            file.write(later[0][:20])
        assert "running" in page.redraw().text
        assert Page(study, "cases").app.radio("images").options == ["validation"]
        assert "no test score" in Page(study, "results").text
    assert "stopped" in page.redraw().text and "resume" in page.text


@pytest.mark.parametrize(
    ("keep", "words"),
    [
        (lambda record: False, "starting"),
        (lambda record: record["event"] == "run_started", "stopped"),
        (lambda record: record["event"] != "step", "stopped"),
    ],
)
def test_a_study_with_no_score_says_so_on_every_page(studies, keep, words):
    cut_journal(studies / "masks", keep)
    for name in PAGES:
        assert words in Page(studies / "masks", name).text


def test_failures_are_explained(toy_data, tmp_path):
    study = tmp_path / "failed"
    with pytest.raises(oncotune.SearchError):
        search(toy_data, study, trials=2, space={"habit": "nan"})
    assert "Trial 0, 1: The loss or the predictions were not finite" in Page(study, "live").text
    for name in "search", "results", "cases", "deploy":
        assert "says why each one failed" in Page(study, name).text
    assert "Why trial 0 ended" in Page(study, "trials").text


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("study.json", "studies"),
        ("journal/000001.jsonl", "live"),
        ("audit.json", "data"),
        ("split.json", "masks"),
        ("previews.zip", "masks"),
    ],
)
def test_a_damaged_file_is_named(studies, file, name):
    (studies / "masks" / file).write_text("{not\nwhat it was\n")
    assert f"{file} is damaged" in Page(studies, name, study="masks").text


def test_a_study_trained_on_all_data_says_so(toy_data, tmp_path):
    search(toy_data, tmp_path / "searched", trials=2)
    oncotune.best(tmp_path / "searched", out=tmp_path / "recipe.yaml")
    oncotune.train(tmp_path / "recipe.yaml", tmp_path / "all", all_data=True)
    pages = {name: Page(tmp_path / "all", name) for name in PAGES}
    assert "by a recipe" in pages["studies"].text
    assert "no test score: trained on all the data" in pages["results"].text
    assert "--all-data" in pages["deploy"].app.code[0].value


def test_none_is_a_value_and_an_unsaved_trial_has_no_size(studies):
    study = oncotune.load_study(studies / "classes")
    study.trials[0].config["optimizer"] = None
    study.trials[1].steps[:] = [step | {"saved": False} for step in study.trials[1].steps]
    frame = trial_frame(study).set_index("trial")
    assert frame.optimizer[0] == "None"
    unsaved = {own.id for own in study.trials if not own.last_saved}
    assert unsaved and set(frame.index[frame["size (MB)"].isna()]) == unsaved


def test_an_empty_folder_says_how_to_begin(tmp_path):
    assert all("no study here yet" in Page(tmp_path, name).text for name in ("studies", "masks"))


def test_a_study_opens_from_a_bucket(studies):
    assert (
        Page(studies.as_uri(), "masks", study="masks").pictures
        == Page(studies, "masks", study="masks").pictures
    )
    address = (studies / "classes").as_uri()
    assert oncotune.best(address)["test"] == oncotune.best(studies / "classes")["test"]


def test_no_page_imports_torch_or_ray(studies):
    script = """
import sys
from streamlit.testing.v1 import AppTest
for study in "classes", "masks":
    app = AppTest.from_string(f"from oncotune.dashboard.app import draw; draw({sys.argv[1]!r})")
    app.query_params["study"] = study
    for app._page_hash in list(app.run(timeout=60)._registered_pages):
        assert not app.run(timeout=60).exception
print(sorted({"torch", "ray", "plotly"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script, studies]).strip() == b"['plotly']"
