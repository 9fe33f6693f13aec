"""Writes a study's final model as a bundle. It needs the study's folder, but not its dataset."""

import json
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from oncotune.data.images import stack
from oncotune.data.outputs import explained, refuse_full_folder
from oncotune.data.phantoms import CLASSES, draw_phantom
from oncotune.deployment import description
from oncotune.deployment.card import write_card
from oncotune.deployment.description import (
    BACKBONES,
    CARD,
    DESCRIPTION,
    GRAPH,
    model_folder,
    salted,
)
from oncotune.deployment.runtimes import open_graph
from oncotune.errors import SearchError, UserError
from oncotune.platform.journal import SPLIT, Record, damaged
from oncotune.platform.stored_model import stored_members, task_of
from oncotune.platform.study import TEST_EXTRAS, Location, Study, alone, load_study
from oncotune.trainables.ensemble import Ensemble, Member
from oncotune.trainables.hardware import detect_hardware
from oncotune.trainables.networks.pretrained import source, weights_file
from oncotune.trainables.runner import model_files
from oncotune.trainables.scoring.calibration import ClassRule, plain_rule
from oncotune.trainables.system import System

LIBRARIES = "oncotune", "torch", "timm", "kornia", "scikit-learn", "pillow", "onnxruntime"
# Rounding leaves the graph far nearer to torch than this, and a wrong operation far further.
MOST_GAP = 1e-3
PROBES = 3
# The files of learners that keep some training images' features: SVMs, kernel PCA and the like.
FEATURE_FILES = "fitted.safetensors", "reduction.safetensors"


def copy_weights(members: Sequence[Member], folder: Path) -> list[str]:
    """Gives the backbones' sources."""
    from safetensors.torch import save_file
    from timm.models import load_state_dict

    for number, member in enumerate(members):
        for model, saved in enumerate(member.folders):
            (own := folder / model_folder(number, model)).mkdir(parents=True)
            for file in model_files(saved):
                shutil.copyfile(file, own / file.name)
    backbones = sorted({name for own in members for name in own.system.backbones_of(own.config)})
    for name in backbones:
        (folder / BACKBONES).mkdir(exist_ok=True)
        save_file(
            load_state_dict(str(weights_file(name))), folder / BACKBONES / f"{name}.safetensors"
        )
    return [source(name) for name in backbones]


def probes(side: int, channels: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    greys = [np.asarray(draw_phantom(rng, CLASSES[n], side)[0])[..., None] for n in range(PROBES)]
    return np.uint8(stack(greys, channels) * np.linspace(1, 0.7, channels))


def checked_graph(ensemble: Ensemble, about: Record, file: Path) -> Record | None:
    """Writes the ONNX file, if the model is neural, and compares it with torch."""
    from oncotune.trainables.graph import write_graph

    rule = ClassRule(**about["decision"]) if about["task"] == "classify" else None
    pixels = probes(about["side"], about["channels"])
    if not (inputs := write_graph(ensemble, rule, pixels, file)):
        return None
    raw, session = ensemble.predict(pixels), open_graph(file)
    expected, gap = rule.calibrate(raw) if rule else raw, 0.0
    for rows in slice(None), slice(1):
        (found,) = session.run(None, {name: own[rows] for name, (_, own) in inputs.items()})
        gap = float(np.maximum(gap, np.abs(found - expected[rows]).max()))
    if not gap <= MOST_GAP:
        raise SearchError(
            f"The ONNX graph differs from torch by {gap:.2g}, so nothing was written."
        )
    stages = {
        name: [type(s).__name__ for s in chain] or None for name, (chain, _) in inputs.items()
    }
    return {"inputs": stages, "gap": gap}


def training_hashes(study: Study, salt: str) -> list[str]:
    """Validation images count too, since they chose and calibrated the model."""
    try:
        rows = study.document(SPLIT)["samples"]
        used = [row for row in rows if row["split"] != "test" or study.header.get("all_data")]
        return sorted({salted(salt, row["digest"]) for row in used})
    except (KeyError, TypeError):
        raise damaged(study.folder / SPLIT) from None


def describe(study: Study, model: Record, members: Sequence[Member]) -> Record:
    """It holds no pixels, file names or patient ids."""
    data, task, test = study.header["data"], task_of(study), study.test_of(model) or {}
    salt, pairs = secrets.token_hex(16), zip(model["members"], members, strict=True)
    lead = study.trials[model["members"][0]["trial"]]
    return {
        "format": description.FORMAT,
        "task": task.name,
        **{name: data[name] for name in ("classes", "side", "channels")},
        "members": [
            {name: own[name] for name in ("system", "config", "step", "flip")}
            | {"models": len(member.folders)}
            for own, member in pairs
        ],
        "own_systems": study.header["own_systems"],
        "decision": model["decision"] or asdict(plain_rule(len(task.classes))),
        "calibrated": "held_out" in model,
        "wanted": study.limits,
        "data": {name: data[name] for name in ("images", "groups", "caveats")},
        "class_counts": study.audit()["classes"] if task.name == "classify" else {},
        "all_data": study.header.get("all_data", False),
        "held_out": model.get("held_out", lead.best_step["metrics"]),
        "out_of_fold": model.get("out_of_fold", bool(task.folds)),
        "test": test.get("metrics", {}),
        "intervals": test.get("intervals", {}),
        **{name: test[name] for name in TEST_EXTRAS if name in test},
        "times_tested": study.times_tested,
        "versions": {name: version(name) for name in LIBRARIES},
        "salt": salt,
        "seen": training_hashes(study, salt),
    }


def export(
    study: Location, out: Location, *, trial: int | None = None, systems: Sequence[System] = ()
) -> dict[str, Any]:
    """Write the study's final model, or one `trial` by itself, into the new folder `out`.

    `systems` holds any of your own networks that the model has, since a study stores no code.
    """
    opened, folder = load_study(study), Path(out).expanduser().absolute()
    scored = {own.id: own for own in opened.ranking()}
    if trial is not None and trial not in scored:
        raise UserError(f"There is no scored trial {trial}. `oncotune status` lists them.")
    model = opened.model() if trial is None else alone(scored[trial])
    refuse_full_folder(folder)
    members = stored_members(opened, model, systems)
    about = describe(opened, model, members)
    cores = detect_hardware().cores
    for member in members:
        member.system.warm_up(cores)
    with explained(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".export-", dir=folder.parent)
    with scratch:  # The bundle appears whole or not at all.
        (draft := Path(scratch.name, "bundle")).mkdir()
        about["graph"] = checked_graph(Ensemble(members, task_of(opened)), about, draft / GRAPH)
        with explained(folder):
            about["pretrained"] = copy_weights(members, draft)
            files = sorted(file for file in draft.rglob("*") if file.is_file())
            about["stores_features"] = any(file.name in FEATURE_FILES for file in files)
            about["files"] = {str(file.relative_to(draft)): file.stat().st_size for file in files}
            (draft / DESCRIPTION).write_text(json.dumps(about, indent=1), encoding="utf-8")
            (draft / CARD).write_text(write_card(about), encoding="utf-8")
            draft.replace(folder)
    return {
        "bundle": str(folder),
        "models": sum(len(member.folders) for member in members),
        "megabytes": sum(about["files"].values()) / 1e6,
        "graph": about["graph"],
        "tested": bool(about["test"]),
    }
