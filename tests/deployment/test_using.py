"""`predict` and `evaluate`."""

import csv
import json
import re

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

import oncotune
from oncotune.data.phantoms import write_phantoms
from tests.data.making import save_dicom


def table(file):
    return list(csv.DictReader(file.read_text().splitlines()))


@pytest.fixture
def scans(phantoms, tmp_path):
    scan = Image.open(phantoms.parent / "0000.png")
    for name in ("=cmd.png", "left/a.png", "left/a.bmp", "left/a_mask.png", "right/deep/a.png"):
        (tmp_path / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
        scan.resize((130, 70) if "deep" in name else scan.size).save(tmp_path / "scans" / name)
    (tmp_path / "scans" / "broken.png").write_text("not an image")
    return tmp_path / "scans"


def test_a_table_of_classes_survives_an_unreadable_file(classifier, scans, tmp_path, command):
    code, printed, _ = command("predict", classifier[1].folder, scans, "--out", tmp_path / "a.csv")
    rows = {row.pop("image"): row for row in table(tmp_path / "a.csv")}
    assert code == 0 and "Cannot read broken.png" in printed
    assert list(rows) == ["'=cmd.png", "broken.png", "left/a.bmp", "left/a.png", "right/deep/a.png"]
    assert rows["broken.png"]["error"] and not rows["broken.png"]["class"]
    assert rows["left/a.bmp"] == rows["left/a.png"]
    assert list(rows["left/a.png"]) == ["class", "p_benign", "p_malignant", "p_normal", "error"]


def test_two_phases_give_a_class_and_a_mask_that_mirrors_the_input(
    classifier, segmenter, scans, tmp_path, command
):
    options = "--segmenter", segmenter[1].folder, "--out", tmp_path / "out"
    assert command("predict", classifier[1].folder, scans, *options)[0] == 0
    rows = [row for row in table(tmp_path / "out" / "predictions.csv") if not row["error"]]
    assert all(row["class"] for row in rows)
    assert [row["mask"] for row in rows[1:]] == [
        "left/a.bmp_mask.png",
        "left/a.png_mask.png",
        "right/deep/a_mask.png",
    ]
    mask = np.asarray(Image.open(tmp_path / "out" / rows[-1]["mask"]))
    assert mask.shape == (70, 130) and (mask == 255).sum() == int(rows[-1]["marked_pixels"])
    assert command("predict", classifier[1].folder, scans, *options)[0] == 2


def test_predict_replaces_only_its_own_table(classifier, scans, tmp_path, command):
    arguments = "predict", classifier[1].folder, scans / "left", "--out", tmp_path / "a.csv"
    assert command(*arguments)[0] == command(*arguments)[0] == 0
    (tmp_path / "a.csv").write_text("mine")
    assert command(*arguments)[0] == 2 and (tmp_path / "a.csv").read_text() == "mine"
    assert (
        command("predict", classifier[1].folder, "nowhere.png", "--out", tmp_path / "b.csv")[0] == 2
    )


def test_a_png_its_dicom_its_colour_twin_and_its_array_agree(classifier, phantoms, tmp_path):
    file = phantoms.parent / "0002.png"
    save_dicom(tmp_path / "scan", np.asarray(Image.open(file)))
    Image.open(file).convert("RGB").save(tmp_path / "colour.png")
    twins = tmp_path / "colour.png", oncotune.data.read_image(file), tmp_path / "scan"
    first, colour, array, dicom = (own.probabilities for own in classifier[1].predict(file, *twins))
    assert [colour, array, dicom] == [pytest.approx(first, abs=1e-5)] * 3


def test_deep_dicom_gets_the_probabilities_that_it_got_in_the_study(exported, phantoms, tmp_path):
    table = phantoms.read_text()
    for name in re.findall(r"^\d+\.png", table, re.M):
        pixels = np.asarray(Image.open(phantoms.parent / name), np.uint16)
        save_dicom(tmp_path / name, pixels * 16, bits=12)
    (manifest := tmp_path / "split.csv").write_text(re.sub(r"\d+_mask\.png", "", table))
    space = {"regime": "frozen", "features": "convnext_atto@48"}
    study, bundle = exported(overrides={"data": manifest}, space=space)
    tested = sorted(tmp_path / name for name in re.findall(r"^(\d+\.png).*,test$", table, re.M))
    found = [list(own.probabilities.values()) for own in bundle.predict(tested)]
    stored = load_file(study.predictions(study.model()))["probabilities"]
    assert "grey 12-bit DICOM" in study.audit()["formats"]
    np.testing.assert_allclose(found, stored, atol=1e-4)


def test_evaluating_the_test_split_gives_the_studys_scores(
    classifier, segmenter, phantoms, command
):
    for study, bundle in classifier, segmenter:
        result = json.loads(
            command("evaluate", bundle.folder, phantoms, "--split", "test", "--json")[1]
        )
        metric = study.metric
        assert result["metrics"][metric] == pytest.approx(study.best()["test"][metric], abs=1e-3)
        assert result["trained_on"] == [] and metric in result["intervals"]


def test_training_images_are_reported_and_scored_apart(classifier, phantoms, command):
    study, bundle = classifier
    result = oncotune.evaluate(bundle.folder, phantoms)
    tested = study.header["data"]["images"]["test"]
    assert (len(result["trained_on"]), result["unseen"]["images"]) == (36 - tested, tested)
    assert result["unseen"]["metrics"]["auc"] == pytest.approx(study.best()["test"]["auc"])
    assert "was trained on" in command("evaluate", bundle.folder, phantoms)[1]


def test_classes_are_matched_by_name_and_one_may_be_absent(classifier, tmp_path, command):
    other = write_phantoms(tmp_path, patients=12, side=80, seed=1)
    whole = oncotune.evaluate(classifier[1].folder, other)
    lines = other.read_text().replace("malignant", "MALIGNANT").replace("normal", "clear")
    other.write_text(lines)
    code, _, errors = command("evaluate", classifier[1].folder, other)
    assert code == 2 and "no class 'clear'" in errors
    changes = {"data.labels": {"clear": "normal", "benign": "drop"}}
    result = oncotune.evaluate(classifier[1].folder, other, overrides=changes)
    assert result["absent_classes"] == ["benign"] and result["per_class"]["benign"]["auc"] is None
    assert result["confusion"] == [[0, 0, 0], *whole["confusion"][1:]]
    assert 0 <= result["intervals"]["auc"][0] <= result["metrics"]["auc"]
