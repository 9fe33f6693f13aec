"""Writes phantoms, studies and bundles in the current format: python -m tests.stored.make

Run it once for each new format. The folders of earlier formats stay as they are.
"""

import json
from pathlib import Path

import oncotune
from oncotune.data.phantoms import write_phantoms
from oncotune.platform.journal import FORMAT, segments
from tests.dashboard.conftest import search

# These have no pretrained weights, and few of their own.
SETTINGS = {
    "classes": {
        "system": "bdhoa-cnn",
        "space": {"size": 64, "cnn_size": 16, "cnn_images": 12, "generations": 10, "hunters": 10},
        "model": {"positive": "malignant"},
        "trials": 2,
    },
    "masks": {
        "system": "unet++",
        "space": {"scale": "small", "epochs": 12, "batch_size": 4},
        "model": {"rerun": False},
        "trials": 1,
    },
}

if __name__ == "__main__":
    (folder := Path(__file__).resolve().with_name(f"format-{FORMAT}")).mkdir()
    scans = folder / "scans" / "split.csv"
    oncotune.check(write_phantoms(scans.parent, patients=15, side=48), manifest=scans)
    for name, settings in SETTINGS.items():
        study = search(scans, folder / name / "study", **settings).folder
        for segment in segments(study):  # The data's path would name this machine.
            segment.write_text(segment.read_text().replace(f"{folder}/", ""))
        oncotune.export(study, folder / name / "bundle")
        (folder / name / "settings.json").write_text(json.dumps(settings))
