import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.full
def test_the_wheel_holds_a_working_command(tmp_path):
    root, source, site = Path(__file__).parent.parent, tmp_path / "source", tmp_path / "site"
    shutil.copytree(root / "oncotune", source / "oncotune")
    for name in "pyproject.toml", "README.md":
        shutil.copy(root / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", source], check=True)
    (wheel,) = source.glob("dist/*.whl")
    install = ["pip", "install", "--no-deps", "--target", site, wheel]
    subprocess.run([sys.executable, "-m", *install], check=True)

    def modules(folder):
        return {path.relative_to(folder) for path in folder.glob("oncotune/**/*.py")}

    assert modules(site) == modules(root)
    printed = subprocess.check_output(
        [sys.executable, site / "bin" / "oncotune", "demo", "--trials", "2", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
    )
    assert json.loads(printed)["test"]["auc"] > 0.8
