"""What each released format stored still opens, whole."""

import json
import shutil
from pathlib import Path

import pytest

import oncotune
from oncotune.platform.journal import FORMAT
from tests.dashboard.conftest import PAGES, Page, search

STORED = sorted(own.parent for own in Path(__file__).parent.glob("format-*/*/settings.json"))


@pytest.fixture(params=STORED, ids=lambda own: f"{own.parent.name} {own.name}")
def stored(request, tmp_path):
    shutil.copytree(request.param.parent / "scans", tmp_path / "scans")
    return shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


def test_both_tasks_are_stored_in_the_current_format():
    current = f"format-{FORMAT}"
    assert {own.name for own in STORED if own.parent.name == current} == {"classes", "masks"}


def test_the_bundle_and_a_new_export_give_the_stored_scores(stored):
    tested = oncotune.best(stored / "study")["test"]
    oncotune.export(stored / "study", stored / "again")
    for bundle in "bundle", "again":
        scored = oncotune.evaluate(stored / bundle, stored / "scans" / "split.csv", split="test")
        assert tested and scored["metrics"] == pytest.approx(tested, rel=0.01, abs=0.002)


def test_every_page_opens(stored):
    pages = [Page(stored / "study", name) for name in PAGES]
    assert not any("cannot be shown" in page.text for page in pages)
    assert sum(len(page.pictures) for page in pages) > 5


def test_the_study_can_be_extended(stored):
    settings, before = (
        json.loads((stored / "settings.json").read_text()),
        oncotune.status(stored / "study"),
    )
    settings["trials"] += 1
    after = search(stored / "scans" / "split.csv", stored / "study", **settings).status()
    assert after["trials"][:-1] == before["trials"] and after["trials"][-1]["score"] is not None
