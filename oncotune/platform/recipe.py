"""A final model as a file: all that `train` needs in order to make it again."""

import io
import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from oncotune.data.outputs import refuse_foreign, write_own
from oncotune.errors import UserError
from oncotune.platform.journal import Record
from oncotune.platform.study import Study, alone

FORMAT = 1
SETTINGS = "task", "metric", "seed", "folds", "model", "keep_cases"


def recipe_of(study: Study, model: Record) -> Record:
    settings, hardware = study.header["settings"], study.run["hardware"]
    return {
        "format": FORMAT,
        "data": study.run["data"],
        **{name: settings[name] for name in SETTINGS},
        "side": study.header["data"]["side"],
        "threads": max(hardware["cores"] // hardware["workers"], 1),
        "out_of_fold": model.get("out_of_fold", False),
        "members": [{k: v for k, v in own.items() if k != "trial"} for own in model["members"]],
    }


def to_text(recipe: Record, file: Path) -> str:
    if file.suffix.lower() == ".json":
        return json.dumps(recipe, indent=2) + "\n"
    if file.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"Cannot tell the format of {file}. End it with .yaml or .json.")
    writer: Any = YAML()
    text = io.StringIO()
    writer.dump(json.loads(json.dumps(recipe)), text)  # Unshares values, so there are no aliases.
    return text.getvalue()


def write_recipes(study: Study, top: int, file: Path) -> list[str]:
    models = {file: study.model()}
    for place, trial in enumerate(study.ranking()[:top], 1):
        models[file.with_stem(f"{file.stem}-{place}")] = alone(trial)
    contents = {
        own: to_text(recipe_of(study, model), own).encode() for own, model in models.items()
    }
    for own, content in contents.items():
        refuse_foreign(own, content, "recipe", "--out")
    for own, content in contents.items():
        write_own(own, content, "recipe")
    return [str(own) for own in contents]
