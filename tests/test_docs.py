"""Runs the manual's commands and programs, on phantoms and with the smallest budgets."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import oncotune
from oncotune.cli.commands import app
from oncotune.data.phantoms import write_phantoms
from oncotune.platform import verbs
from oncotune.platform.history import flight_before
from oncotune.searchers.catalogue import SWARMS
from oncotune.trainables.systems import SYSTEMS
from tests.papers.test_studies import SHRUNK

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
# These need a server, and run in tests/cluster and tests/dashboard. Here they are only parsed.
SERVED = re.compile(r"^oncotune dashboard|--address|s3://")
SMALL = {name: own | {"size": 64} for name, own in SHRUNK.items()}
SMALL["transfer"] = {"features": "convnext_atto@48", "backbone": "convnext_atto"}
OWN_TUNER = """
import sys
import numpy as np
from oncotune.platform.embedded import private_ray
low, high, error_of_mask = -np.ones(3), np.ones(3), np.mean
def train(config):
    return {"loss": config["rate"]}
with private_ray():
    exec(sys.stdin.read().replace("budget=50", "budget=4"))
assert len(results) == 4 and cost < 0.01 and len(mask) == 200
"""


def blocks(page, language=""):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)
    return [text for own, text in found if own == language]


def commands(page):
    return re.findall(r"\boncotune [a-z].*", "".join(blocks(page)))


def local_commands(page):
    return [line for line in commands(page) if not SERVED.search(line)]


def arguments(line):
    return shlex.split(line, comments=True)[1:]


def small_search(data, out, **settings):
    names = list(SMALL) if settings.get("system") == "all" else ["transfer"]
    small = {"time": None, "trials": len(names), "space": {name: SMALL[name] for name in names}}
    return verbs.search(data, out, **settings | small)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_commands_parse(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        file = PAGES[page].parent / (target or page)
        assert file.exists(), target
        headings = re.findall(r"^#+ (.*)", file.read_text() if anchor else "", re.M)
        slugs = [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]
        assert not anchor or anchor in slugs, anchor
    group = typer.main.get_command(app)
    for name, *rest in map(arguments, commands(page)):
        assert group.commands[name].make_context(name, rest).params


@pytest.mark.full
@pytest.mark.parametrize("page", [page for page in PAGES if local_commands(page)])
def test_a_pages_commands_and_programs_run(page, command, no_ray, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(oncotune, "search", small_search, raising=False)
    oncotune.check(write_phantoms(Path("scans"), patients=15, side=64), manifest="scans.csv")
    shutil.copytree(write_phantoms(Path("new-scans"), 6, 64, seed=1).parent, "other-hospital")
    lines = local_commands(page)
    for study in set(re.findall(r"studies/\w+", "\n".join(lines))):
        if not any(f"--out {study}" in line for line in lines):
            small_search("scans.csv", study)
    for line in lines:
        code, printed, errors = command(*arguments(line))
        assert code == 0 and printed, f"{line}\n{errors}"
    for program in blocks(page, "python"):
        exec(program, {})


@pytest.mark.full
def test_the_searchers_programs_run(tmp_path):
    programs, home = "".join(blocks("searchers.md", "python")), {"HOME": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", OWN_TUNER],
        input=programs,
        text=True,
        env=os.environ | home,
        check=True,
    )


def test_the_example_system_and_searcher_need_only_their_entries(no_ray, tmp_path, monkeypatch):
    made = {}
    exec("".join(blocks("architecture.md", "python")), made)
    monkeypatch.setitem(SYSTEMS, "ridge", made["Ridge"]())
    monkeypatch.setitem(SWARMS, "cso", made["Pull"])  # The names were listed on import.
    scans = write_phantoms(tmp_path / "scans", patients=15, side=64)
    study = oncotune.search(scans, tmp_path / "study", system="ridge", searcher="cso", trials=8)
    assert len({trial.config["l2"] for trial in study.ranking()}) == 8
    assert flight_before(study, study.trials[-1]) and study.best()["test"]["auc"] > 0.6
