import html
import json
import re
import shutil
from contextlib import nullcontext

import pytest
from streamlit.testing.v1 import AppTest

import oncotune
from oncotune.data.phantoms import write_phantoms
from oncotune.platform import launch
from oncotune.trainables.systems import SYSTEMS
from tests.toys import Toy, ToyMasks, run_without_ray, write_toy_data

PAGES = "studies", "live", "trials", "search", "results", "masks", "cases", "data", "deploy"
MARKUP = "<img src=x onerror=alert(1)>**b**"


def search(data, out, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SYSTEMS, "toy", Toy())
        patch.setitem(SYSTEMS, "shadows", ToyMasks())
        patch.setattr(launch, "private_ray", lambda **options: nullcontext())
        patch.setattr("oncotune.platform.tuning.run_trials", run_without_ray)
        return oncotune.search(data, out, **{"system": "toy", "workers": 2} | settings)


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """Phantoms, of which the first has a copy under another label."""
    manifest = write_phantoms(tmp_path_factory.mktemp("scans"), patients=15, side=64)
    for suffix in ".png", "_mask.png":
        shutil.copy(manifest.parent / f"0000{suffix}", manifest.parent / f"copy{suffix}")
    manifest.write_text(manifest.read_text() + "copy.png,malignant,copy_mask.png,p0000\n")
    return manifest


@pytest.fixture(scope="session")
def originals(scans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    data = write_toy_data(tmp_path_factory.mktemp("toy") / "data")
    data.write_text(data.read_text().replace(",dim,", f",{MARKUP},"))
    search(data, folder / "classes", trials=12)
    search(data, folder / "random", trials=3, searcher="random")
    search(scans, folder / "masks", trials=5, system="shadows")
    shutil.rmtree(data.parent)
    return folder


@pytest.fixture
def studies(originals, tmp_path):
    """Moved, and without their dataset."""
    return shutil.copytree(originals, tmp_path / "studies")


def script(place):
    from oncotune.dashboard.app import draw

    draw(place)


class Page:
    def __init__(self, place, name, **query):
        self.app = AppTest.from_function(script, args=(str(place),), default_timeout=60)
        self.app.query_params.update(query)
        self.app.run()
        pages = self.app._registered_pages  # switch_page takes only files.
        self.app._page_hash = next(k for k in pages if pages[k]["page_name"].lower() == name)
        self.redraw()

    def redraw(self):
        assert not self.app.run().exception
        return self

    @property
    def html(self):
        return "\n".join(element.proto.body for element in self.app.get("html"))

    @property
    def text(self):
        return html.unescape(re.sub(r"<[^>]*>", " ", self.html))

    @property
    def pictures(self):
        return re.findall(r'src="(data:[^"]*)"', self.html)

    @property
    def charts(self):
        specs = (json.loads(chart.proto.spec) for chart in self.app.get("plotly_chart"))
        return {spec["layout"]["meta"]: spec for spec in specs}


def cut_journal(study, keep):
    """Leaves the records up to the first for which `keep` is false."""
    (segment,) = (study / "journal").iterdir()
    lines = segment.read_text().splitlines(keepends=True)
    end = next(number for number, line in enumerate(lines) if not keep(json.loads(line)))
    segment.write_text("".join(lines[:end]))
    return segment, lines[end:]
