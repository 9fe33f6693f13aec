import os
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HOME
from hypothesis import settings

from oncotune.cli.commands import main
from oncotune.platform import launch
from oncotune.trainables.systems import SYSTEMS
from tests.toys import Toy, run_without_ray, write_toy_data

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """Leaves the user's stage cache alone, and lets workers import the toy system."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PYTHONPATH", str(Path(__file__).parent.parent), prepend=os.pathsep)
        yield


@pytest.fixture
def toy_data(tmp_path, monkeypatch):
    monkeypatch.setitem(SYSTEMS, "toy", Toy())
    return write_toy_data(tmp_path / "data")


@pytest.fixture
def no_ray(monkeypatch):
    """Trains in this process, for tests about everything but Ray."""
    monkeypatch.setattr(launch, "private_ray", lambda **options: nullcontext())
    monkeypatch.setattr("oncotune.platform.tuning.run_trials", run_without_ray)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `oncotune ...` in this process, and gives its exit code, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["oncotune", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run
