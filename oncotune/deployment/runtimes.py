"""The two ways to run a bundle. Each takes square pixels, and gives probabilities or maps."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from oncotune.deployment.description import BACKBONES, GRAPH, damaged, model_folder
from oncotune.platform.journal import Record
from oncotune.trainables.scoring.calibration import ClassRule

Runtime = Callable[[np.ndarray], np.ndarray]


def open_graph(file: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import. Without it, usage is uploaded.
    import onnxruntime
    from joblib import cpu_count

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = cpu_count(), 3
    try:
        return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    except Exception:  # Its errors share no base class.
        raise damaged(file) from None


def by_graph(folder: Path) -> Runtime:
    session = open_graph(folder / GRAPH)
    return lambda pixels: session.run(None, {"image": pixels})[0]


def by_torch(folder: Path, about: Record) -> Runtime:
    from oncotune.platform.stored_model import find_system
    from oncotune.trainables.ensemble import Ensemble, Member
    from oncotune.trainables.networks.pretrained import weights_from
    from oncotune.trainables.system import Task

    members = []
    for number, own in enumerate(about["members"]):
        folders = [folder / model_folder(number, model) for model in range(own["models"])]
        system = find_system(own["system"], about["own_systems"])
        system.warm_up(os.process_cpu_count() or 1)
        members.append(Member(system, own["config"], folders, own["flip"]))
    with weights_from(folder / BACKBONES):
        ensemble = Ensemble(members, Task(tuple(about["classes"]), 0, name=about["task"]))

    def run(pixels: np.ndarray) -> np.ndarray:
        with weights_from(folder / BACKBONES):
            raw = ensemble.predict(pixels)
        return raw if about["task"] == "segment" else ClassRule(**about["decision"]).calibrate(raw)

    return run
