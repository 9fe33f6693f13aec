"""Gathers settings from a study file or a data path, and from overrides."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML, YAMLError, events

from oncotune.errors import UserError
from oncotune.files import read_text
from oncotune.sections import validated

if TYPE_CHECKING:
    from oncotune.platform.settings import Settings

MOST_BYTES = 100_000
MOST_DEPTH = 20
MOST_ALIASES = 20
PATHS = ("data.path", "data.root", "start_from")
TEXTS = (*PATHS, "data.columns.", "data.labels.")


def parse_yaml(text: str, source: object) -> Any:
    try:
        depth = aliases = 0
        for event in YAML(typ="safe", pure=True).parse(text):
            depth += isinstance(event, events.CollectionStartEvent)
            depth -= isinstance(event, events.CollectionEndEvent)
            aliases += isinstance(event, events.AliasEvent)
            if depth > MOST_DEPTH or aliases > MOST_ALIASES:
                raise UserError(
                    f"{source} is over the limit of {MOST_DEPTH} levels or {MOST_ALIASES} aliases. "
                    "Write it out more simply."
                )
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"Line {mark.line + 1} of {source}" if mark else source
        problem = getattr(error, "problem", error)
        raise UserError(f"{place} is not valid YAML: {problem}. Correct it.") from None


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`--set` arguments, like `space.epochs=[4, 8]`. Values are YAML, but names stay as typed."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set {assignment} has no value. Write it as --set key=value.")
        key = key.strip()
        overrides[key] = (
            value if key.startswith(TEXTS) else parse_yaml(value, f"--set {assignment}")
        )
    return overrides


def is_study_file(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def read_study_file(path: Path) -> dict[str, Any]:
    given = parse_yaml(read_text(path, MOST_BYTES), path)
    if not isinstance(given, dict):
        raise UserError(f"{path} holds no settings. Write lines like `data: manifest.csv`.")
    written, given = given, {}
    for key, value in written.items():
        if value is not None:
            override(given, str(key), value, path.parent)
    return given


def override(settings: dict[str, Any], key: str, value: Any, folder: Path) -> None:
    """Set a dotted key. Mappings are merged, and paths are taken from `folder`."""
    if key == "data" and not isinstance(value, Mapping):
        key = "data.path"
    if key in PATHS and isinstance(value, str | Path):
        value = folder / Path(str(value).replace("\\", "/")).expanduser()
    if isinstance(value, Mapping) and value:
        for inner, inner_value in value.items():
            override(settings, f"{key}.{inner}", inner_value, folder)
        return
    *sections, last = key.split(".", 2 if key.startswith("data.labels.") else -1)
    for section in sections:
        if not isinstance(settings.get(section), dict):
            settings[section] = {}
        settings = settings[section]
    settings[last] = value


def gather(source: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    source = source.expanduser().absolute()
    given = read_study_file(source) if is_study_file(source) else {"data": {"path": source}}
    for key, value in overrides.items():
        override(given, key, value, Path.cwd())
    return given


def to_settings(given: dict[str, Any]) -> "Settings":
    from oncotune.platform.settings import Settings  # Brings every system and searcher with it.

    return validated(Settings, given)


def gather_settings(source: Path, overrides: Mapping[str, Any]) -> "Settings":
    return to_settings(gather(source, overrides))
