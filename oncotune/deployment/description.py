"""`bundle.json`: all that a bundle says of itself."""

import hashlib
import json
from pathlib import Path

from oncotune.errors import UserError
from oncotune.platform.journal import Record

FORMAT = 1
DESCRIPTION, CARD, GRAPH, BACKBONES = "bundle.json", "README.md", "model.onnx", "backbones"
KEYS = "task", "classes", "side", "channels", "members", "decision", "graph", "files", "seen"


def damaged(place: Path) -> UserError:
    return UserError(f"{place} is missing or damaged. Copy the bundle again, or export it anew.")


def salted(salt: str, digest: str) -> str:
    """Tells whether an image in hand was trained on, and matches nothing in another bundle."""
    return hashlib.sha256(f"{salt} {digest}".encode()).hexdigest()[:16]


def model_folder(member: int, model: int) -> str:
    return f"weights/{member}-{model}"


def read_description(folder: Path) -> Record:
    if not (folder / DESCRIPTION).is_file():
        fix = "Give the folder that `oncotune export` wrote."
        if (folder / "study.json").exists():
            fix = "It is a study: make a bundle from it with `oncotune export`."
        raise UserError(f"There is no bundle in {folder}. {fix}")
    try:
        about = json.loads((folder / DESCRIPTION).read_bytes())
        newer = about["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        raise damaged(folder / DESCRIPTION) from None
    if newer:
        raise UserError(f"{folder} was written by a newer Oncotune. Upgrade to open it.")
    if not about.keys() >= set(KEYS):
        raise damaged(folder / DESCRIPTION)
    for name, size in about["files"].items():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise damaged(folder / name)
    return about
