"""The package as users install it, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import browser_page
from tests.dashboard.test_sharing import dashboard

ROOT = Path(__file__).parent.parent


def wheel(source):
    subprocess.run([sys.executable, "-m", "build", "--wheel", source], check=True)
    (built,) = source.glob("dist/*.whl")
    return built


def git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]:
        subprocess.run([*git, *step], check=True, capture_output=True)
    return f"git+{source.as_uri()}"


def files(folder):
    found = (path for path in folder.glob("oncotune/**/*.*") if path.suffix != ".pyc")
    return {path.relative_to(folder) for path in found}


@pytest.mark.full
@pytest.mark.parametrize("packaged", [wheel, git_url])
def test_it_searches_shows_and_exports(packaged, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "oncotune", source / "oncotune")
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, source)
    install = ["pip", "install", "--no-deps", "--target", site, packaged(source)]
    subprocess.run([sys.executable, "-m", *install], check=True)
    assert files(site) == files(ROOT)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    run = partial(subprocess.check_output, text=True, **outside)
    assert str(site) in run([sys.executable, "-c", "import oncotune; print(oncotune.__file__)"])

    def result(*arguments):
        return json.loads(run([sys.executable, site / "bin" / "oncotune", *arguments, "--json"]))

    auc = result("demo", "--trials=1", "--set=space.features=convnext_atto@128")["test"]["auc"]
    assert auc > 0.8 and result("export", "studies/demo", "--out=bundle")["graph"]["gap"] < 1e-3
    with dashboard("studies", **outside) as (_, url), browser_page() as page:
        page.goto(f"{url}/live")
        expect(page.locator(".ot-tiles")).to_contain_text(f"{auc:.3f}", timeout=120_000)
