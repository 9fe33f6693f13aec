import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect
from ruamel.yaml import YAML

import oncotune
from tests.dashboard.browser import browser_page
from tests.dashboard.test_sharing import dashboard

pytestmark = pytest.mark.full
expect.set_options(timeout=120_000)


def test_a_search_is_watched_from_its_start_to_its_configuration(scans, tmp_path):
    command = [sys.executable, "-m", "oncotune", "search", scans, "--out", tmp_path / "first"]
    command += ["--system", "unet", "--trials", "3", "--set", "model.rerun=false"]
    command += ["--set", "space.epochs=3", "--set", "space.scale=small", "--set", "workers=1"]
    requested = []
    with dashboard(tmp_path) as (_, url), browser_page() as page:
        page.on("request", lambda request: requested.append(request.url))
        page.goto(url)
        expect(page.get_by_text("no study here yet")).to_be_visible()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as search:
            page.get_by_text("Open", exact=True).click(timeout=120_000)
            expect(page.get_by_text("Best score against time")).to_be_visible()
            page.get_by_role("link", name="Masks").click()
            mask = page.get_by_alt_text(": prediction")
            expect(mask).to_be_visible()
            first = mask.get_attribute("alt")
        assert search.returncode == 0
        expect(page.locator(".ot-title")).to_contain_text("finished")
        expect(mask).to_have_attribute("alt", first)
        other = 1 if first.startswith("Trial 2") else 2
        page.locator(".st-key-leader").get_by_role("combobox").click()
        page.get_by_role("option", name=f"Trial {other}").click()
        mask = page.get_by_alt_text(f"Trial {other}: prediction")
        expect(mask).to_have_js_property("naturalWidth", 384)
        expect(page).to_have_url(re.compile(f"/masks.*leader={other}"))
        drawn = mask.get_attribute("src")
        page.reload()
        expect(mask).to_have_attribute("src", drawn)
        page.get_by_role("link", name="Deploy").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download recipe.yaml").click()
        recipe = YAML().load(download.value.path())
        page.get_by_role("button", name="Make the bundle").click()
        with page.expect_download(timeout=180_000) as download:
            page.get_by_role("button", name="Download bundle.zip").click(timeout=180_000)
        shutil.unpack_archive(download.value.path(), tmp_path, "zip")
    assert recipe["members"][0]["config"] == oncotune.best(tmp_path / "first")["config"]
    (found,) = oncotune.load_bundle(tmp_path / "bundle").predict(scans.parent / "0000.png")
    assert found.mask.shape == (64, 64)
    assert len(requested) > 5 and all(own.startswith((url, "blob:")) for own in requested)


def test_a_report_draws_its_figures_with_no_request(studies, tmp_path):
    file, requested = oncotune.report(studies / "classes", out=tmp_path / "report.html"), []
    with browser_page() as page:
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", requested.append)
        page.goto(file.as_uri())
        expect(page.locator(".js-plotly-plot")).to_have_count(
            file.read_text().count("plotly-graph-div")
        )
    assert requested == [file.as_uri()]
