"""The `data` section of a study's settings."""

from pathlib import Path

from oncotune.sections import Section


class Data(Section):
    path: Path
